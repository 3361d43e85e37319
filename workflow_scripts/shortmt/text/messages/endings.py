"""Finds the full stop, colon or ellipsis that ends a message, in each script."""

from functools import cache

import regex

from shortmt.text import messages

# Thai and Lao end a sentence with no mark.
STOPS = {"zh": "。", "ja": "。", "hy": "։", "ur": "۔", "my": "။", "km": "។", "th": "", "lo": ""}
STOPS |= dict.fromkeys(("hi", "bn", "ne", "pa", "as", "or"), "।") | {"am": "።", "ti": "።"}
STOPS |= dict.fromkeys(("bo", "dz"), "།")
COLONS = {"zh": "：", "ja": "：", "fr": " :", "km": "៖", "am": "፦", "ti": "፦", "bo": "", "dz": ""}
FINAL_MARK = regex.compile(rf"\s*[.:…．{''.join({*STOPS.values(), *COLONS.values()})}]+\Z")
CAN_TAKE_A_MARK = regex.compile(r"[\p{L}\p{N}\p{M}\p{Sc}%][)\]）”\"»」]?\Z")


@cache
def _abbreviations(language: str) -> frozenset[str]:
    from sacremoses.corpus import NonbreakingPrefixes

    listed = (line.split()[0] for line in NonbreakingPrefixes().words(language))
    return frozenset([*listed, "etc", "Sept"])


def stem_of(text: str, syntax: str, language: str) -> str | None:
    """The text before its final mark. None if another mark would change it, as after `?`."""
    stem = FINAL_MARK.sub("", text)
    last = stem.rpartition(" ")[2]
    is_abbreviation = last in _abbreviations(language) or regex.search(r"\p{L}\.\p{L}\Z", last)
    if text == f"{stem}." and is_abbreviation:
        return None
    for piece, code in reversed(messages.parts(stem, syntax)):
        if code and code.kind == "tag":
            continue
        if code and code.kind != "escape":
            return None if code.kind == "selector" else stem
        return stem if CAN_TAKE_A_MARK.search(code.name if code else piece) else None
    return None


def split_ending(text: str, syntax: str = "", language: str = "") -> tuple[str, str]:
    """The text before its final full stop, colon or ellipsis, and that mark, which may be empty."""
    stem = stem_of(text, syntax, language) or text
    return stem, text[len(stem) :]
