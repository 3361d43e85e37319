"""Keeps what a system was given out of its error messages, which are logged."""

import os
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote, urlsplit

from shortmt.sealing import PLAIN_PATH, SERVERS, program_of
from shortmt.systems.spec import Spec

HIDDEN = "***"
SHORTEST = 4
# A shorter word is hidden only where it stands alone, or `late` would spoil `translate`.
SHORTEST_IN_A_WORD = 8
WORD = re.compile(r"""[^\s'"`\\=:;,&|<>(){}\[\]]+""")


def _is_path(text: str) -> bool:
    return os.path.exists(os.path.expanduser(text))  # noqa: PTH110, PTH111 (Path's can raise.)


def _of_command(command: str) -> Iterator[str]:
    """Its words, but for its program, its files and the names of its long options."""
    for word in WORD.findall(f"{command} {os.path.expandvars(command)}"):
        is_program = word.rpartition("/")[2] == program_of(command)
        if not (is_program or _is_path(word) or re.fullmatch("--[a-z-]+", word)):
            yield from (word, word[2:]) if word.startswith("-") else (word,)  # As in `-kKEY`.


def _of_server(spec: Spec) -> Iterator[str]:
    url = urlsplit(spec.target)
    yield from filter(None, [url.username, url.password])
    yield from (part for part in url.path.split("/") if not PLAIN_PATH.fullmatch(f"/{part}"))
    yield from (field.partition("=")[2] or field for field in url.query.split("&"))
    for name, value in spec.request_fields.items():
        if value != (spec.request or {})[name]:
            yield from WORD.findall(str(value))


def private_words(spec: Spec) -> list[str]:
    """All that a system could echo and that its sealed name leaves out."""
    found: list[str] = []
    if spec.kind in SERVERS:
        found += (form for word in _of_server(spec) for form in (word, unquote(word)))
    if spec.kind == "command":
        found += _of_command(spec.target)
    if spec.kind in ("command", "python"):  # These may have read any variable.
        values = (value.strip() for value in os.environ.values())
        found += (one for one in values if len(one) >= SHORTEST_IN_A_WORD and not _is_path(one))
    return found


def hidden(text: str, words: Iterable[str]) -> str:
    for word in sorted({word for word in words if len(word) >= SHORTEST}, key=len, reverse=True):
        form = "{}" if len(word) >= SHORTEST_IN_A_WORD else r"(?<!\w){}(?!\w)"
        text = re.sub(form.format(re.escape(word)), HIDDEN, text)
    return text
