"""The limits on one message, far above any real one. Past them, parsing it would take too long."""

import re

from shortmt.errors import UserError

MAX_CHARACTERS = 100_000
MAX_CODES = 1000
CODES = f"{MAX_CODES:,} placeholders and tags"
DEEPEST = 50
# Codes are counted without parsing, by the signs that start them.
CODE_START = re.compile(r"[{<#]|[%$&](?=\S)|\[[\w./-]++\]|\\\(")
BRACE = re.compile("[{}]")


def _is_too_deep(text: str) -> bool:
    depth = 0
    for brace in BRACE.findall(text):
        if (depth := max(depth + (1 if brace == "{" else -1), 0)) > DEEPEST:
            return True
    return False


def exceeded(text: str) -> str | None:
    """The limit that `text` is over, if there is one."""
    if len(text) <= DEEPEST:
        return None
    if len(text) > MAX_CHARACTERS:
        return f"{MAX_CHARACTERS:,} characters"
    if len(text) > MAX_CODES and len(CODE_START.findall(text)) > MAX_CODES:
        return CODES
    if text.count("{") > DEEPEST and _is_too_deep(text):
        return f"{DEEPEST} levels of braces"
    return None


def over_limit(place: str, limit: str) -> UserError:
    return UserError(
        f"{place}: this segment is over the limit of {limit}. Split it into shorter ones, or "
        "check that the file's line ends have not been lost."
    )


def check_size(text: str, file: object, line: int) -> None:
    if limit := exceeded(text):
        raise over_limit(f"{file}, line {line}", limit)
