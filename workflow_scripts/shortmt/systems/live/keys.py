"""Keeps a user's keys safe: from a server that may not have them, and out of error messages.

An address may come from a file that somebody sent, and an error message is logged.
"""

import os
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote, urlsplit

from shortmt.errors import UserError
from shortmt.sealing import PLAIN_PATH, SERVERS, program_of
from shortmt.systems.spec import Spec

USUAL_VARIABLES = {"openai": "OPENAI_API_KEY", "libretranslate": "LIBRETRANSLATE_API_KEY"}
ISSUERS = {"OPENAI_API_KEY": "api.openai.com", "LIBRETRANSLATE_API_KEY": "libretranslate.com"}
PORTS = {"http": 80, "https": 443}
HIDDEN = "***"
SHORTEST = 4
# A shorter word is hidden only where it stands alone, or `late` would spoil `translate`.
SHORTEST_IN_A_WORD = 8
WORD = re.compile(r"""[^\s'"`\\=:;,&|<>(){}\[\]]+""")


def address_variable(key_variable: str) -> str:
    """The variable in which the user says whose key it is, as OpenAI's own client has it."""
    return f"{key_variable.removesuffix('_API_KEY')}_BASE_URL"


def _place(address: str) -> tuple[str, str | None, int | None, str]:
    """The path counts, because the customers of a gateway share its host."""
    url = urlsplit(address.strip())
    path = url.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/translate")
    return url.scheme, url.hostname, url.port or PORTS.get(url.scheme), path


def belongs_to(key_variable: str, address: str) -> bool:
    """Whether the address is that of the key's issuer, or the one that the user has set for it."""
    place, variable = _place(address), address_variable(key_variable)
    if place[:3] == ("https", ISSUERS.get(key_variable), PORTS["https"]):
        return True
    try:
        return place == _place(os.environ.get(variable, ""))
    except ValueError:
        raise UserError(f"{variable} holds no address. Correct it, or unset it.") from None


def variable_for(spec: Spec) -> str | None:
    """The variable whose key the server is sent, if any."""
    usual = USUAL_VARIABLES[spec.kind]
    return spec.key_variable or (usual if belongs_to(usual, spec.target) else None)


def check_written_in_a_file(spec: Spec) -> None:
    """A study or an export could name any of its reader's variables, beside any address."""
    if (variable := spec.key_variable) and not belongs_to(variable, spec.target):
        raise UserError(
            f"{spec.spec} would be sent the key in {variable}, and a file alone cannot allow that. "
            f"If the key is that server's, set {address_variable(variable)} to its URL."
        )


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
