"""Replaces what could be a key in a SPEC or a URL by a hash, so that no output can hold one.

Nothing can tell a key from another word. So a SPEC is sealed as it is read, and whatever logs or
stores it has only the sealed name. The text stays here, for the code that calls the system.
"""

import hashlib
import json
import os
import re
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from shortmt.errors import UserError

HANDED_ON = "SHORTMT_SEALED"
SERVERS = ("openai", "libretranslate")
MARK = re.compile(r"#[0-9a-f]{12}")
# Fields of a request whose values the protocols fix. They shape the answers, so outputs state them.
PLAIN_FIELDS = ("reasoning_effort", "verbosity", "service_tier", "format")
# Some services take the key as a part of the path, so only the protocols' own words are shown.
PLAIN_PATH = re.compile(r"(/(api|openai|v\d(beta)?|chat|completions|translate))*/?")
# A word of the shell, unless it holds a substitution or an escape, which could hide its end.
_WORD = r"""(?:[^\s'"\\`$(){};&|<>]|\$\w|'[^']*'|"(?:[^"\\`$]|\$\w)*")*+"""
_BEFORE = rf"(?:export +)?\w+={_WORD}(?:\s*(?:;|&&))?|env|cd +{_WORD} *(?:&&|;|\|\| exit;)"
PROGRAM = re.compile(rf"(?:(?:{_BEFORE})\s+)*+(?:[\w.~/+-]*/)?(\w[\w.+-]*)(?=$|[\s;&|<>])")

_texts: dict[str, str] = {}


@cache
def _mark(text: str) -> str:
    """The hash is slow, because a quick one would let a reader try out short passwords."""
    given = text.encode(errors="surrogatepass")
    return "#" + hashlib.scrypt(given, salt=b"shortmt", n=2**14, r=8, p=1, dklen=6).hex()


def _seal(text: str, shown: str = "") -> str:
    _texts[name := shown + _mark(text)] = text
    return name


def _is_sealed(text: object) -> bool:
    return isinstance(text, str) and bool(re.fullmatch(rf"[^\s#]*{MARK.pattern}", text))


def program_of(command: str) -> str:
    """The name of a command's first program, or `sh` if only a shell could find it."""
    return found[1] if (found := PROGRAM.match(command)) else "sh"


def sealed_spec(spec: str) -> str:
    """Such as `command:curl#5d41402abc4b`. A bare program or address is its own name."""
    kind, _, target = spec.partition(":")
    if _is_sealed(spec):
        return spec
    if kind == "command" and not re.fullmatch(r"[\w.~/+-]+", target):
        return _seal(spec, f"command:{program_of(target)}")
    if kind in SERVERS:
        url = urlsplit(target)
        path = url.path if PLAIN_PATH.fullmatch(url.path) else ""
        shown = f"{kind}:{url.scheme}://{url.netloc.rpartition('@')[2]}{path}"
        return spec if shown == spec else _seal(spec, shown)
    return spec


def sealed_url(url: str) -> str:
    """A download's address, without its login and its query. Any other text stays as it is."""
    shown = re.sub(r"^(https?://)(?:[^/?#]*@)?([^?#]*).*", r"\1\2", url, flags=re.I | re.S)
    return url if shown == url or _is_sealed(url) else _seal(url, shown)


def sealed_request(fields: dict[str, Any]) -> dict[str, Any]:
    """Seal each field that holds any text. Numbers, such as a temperature, stay."""
    found = dict(fields)
    for name, value in fields.items():
        text = json.dumps(value, sort_keys=True)
        if '"' in text and not (name in PLAIN_FIELDS or _is_sealed(value)):
            found[name] = _seal(text)
    return found


def sealed_settings(stored: Any) -> Any:
    """Stored settings with every SPEC and URL in them sealed, which earlier releases did not do."""
    if isinstance(stored, list):
        return list(map(sealed_settings, stored))
    if not isinstance(stored, dict):
        return stored
    if isinstance(stored.get("url"), str):
        return stored | {"url": sealed_url(stored["url"])}
    if not isinstance(stored.get("spec"), str):
        return {key: sealed_settings(value) for key, value in stored.items()}
    request = {"request": sealed_request(stored["request"])} if stored.get("request") else {}
    return stored | {"spec": sealed_spec(stored["spec"])} | request


def _known() -> dict[str, str]:
    return dict(json.loads(os.environ.get(HANDED_ON, "{}"))) | _texts


def can_open(text: str) -> bool:
    """Whether all that is sealed in `text` can be opened in this process."""
    return set(MARK.findall(text)) <= set(MARK.findall(" ".join(_known())))


def opened(name: str) -> str:
    if not _is_sealed(name):
        return name
    if name not in (known := _known()):
        raise UserError(
            f"{name} is only a name, with a hash in the place of what could hold a key. Give the "
            "SPEC, the URL or the option in full, or give a job its study file with --study."
        )
    return known[name]


def opened_request(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        name: json.loads(opened(value)) if _is_sealed(value) else value
        for name, value in fields.items()
    }


def hand_on() -> None:
    """Let a study's jobs open its SPECs. A job's command line is logged, but not its variables."""
    if _texts:
        os.environ[HANDED_ON] = json.dumps(_known())
