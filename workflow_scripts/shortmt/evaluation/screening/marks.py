"""Finds what a tool has left in a file: subword marks, tokenisation, or a wrong encoding."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

FEWEST_LINES = 3


class Subwords(NamedTuple):
    tool: str
    mark: str
    pattern: str
    fewest: float = 1
    """How many lines must have it where the other file does not."""


SUBWORDS = (
    Subwords("BPE", "@@", r"[^\s@]@@(?!\S)"),
    Subwords("BPE", "</w>", r"\w</w>(?!\S)"),
    Subwords("SentencePiece", "▁", r"▁\w"),
    Subwords("WordPiece", "##", r"\w ##\w", FEWEST_LINES),
    Subwords("OpenNMT's tokenisation", "￭", "￭"),
    Subwords("fairseq's vocabulary", "<<unk>>", "<<unk>>"),
    Subwords("byte-level BPE", "Ġ", r" Ġ\w.* Ġ\w|[a-z]Ġ\w", np.inf),  # A Maltese letter.
    Subwords("the decoder's padding", "<pad>", "<pad>", np.inf),
    Subwords("the decoder's end marks", "</s>", "^(?!.+<s>).*</s>$", np.inf),  # Also HTML.
)
# The shares of lines on which a mark is a tool's: if the other file has it too, and if not. Under
# that it is a slip of the system's own, as in one of the outputs of WMT22.
COMMON, STRAY = 0.15, 0.005


def subwords(texts: Sequence[str], others: Sequence[str]) -> tuple[Subwords, list[int]] | None:
    """A kind of mark, and the rows that have it. `others` are the same lines in another file."""
    any_mark = re.compile("|".join(re.escape(kind.mark) for kind in SUBWORDS))
    marked = {row: text for row, text in enumerate(texts) if any_mark.search(text)}
    for kind in SUBWORDS:
        rows = [row for row, text in marked.items() if re.search(kind.pattern, text)]
        if len(rows) >= max(FEWEST_LINES, COMMON * len(texts)):
            return kind, rows
        own = [row for row in rows if kind.mark not in others[row]]
        if len(own) >= max(kind.fewest, STRAY * len(texts)):
            return kind, own
    return None


class Style(NamedTuple):
    """A way to prepare text, with a pattern for lines that show it and one for lines that don't."""

    name: str
    prepared: str
    raw: str


HAN = "[\u3040-\u30ff\u4e00-\u9fff]"
STYLES = (
    Style("tokenised", r"[.,](?<=\w .)(?!\S)", r"[.,](?<=\w.)(?!\S)"),
    Style("split into words", f"{HAN} {HAN}.* {HAN}", f"\\A(?!.* ).*{HAN}{{4}}"),
    Style("escaped, as in `&apos;`", "&(apos|quot);", "['\"]"),
)
MOST, FEW = 0.8, 0.2


def _told(prepared: int, raw: int) -> bool | None:
    if max(prepared, raw) < 2 * FEWEST_LINES or FEW < prepared / (prepared + raw) < MOST:
        return None
    return prepared > raw


def styles(texts: Collection[str]) -> dict[str, bool | None]:
    """Whether the texts are prepared in each way, or None where they don't show it."""

    def lines(pattern: str) -> int:
        return sum(map(bool, map(re.compile(pattern).search, texts)))

    found = {one.name: _told(lines(one.prepared), lines(one.raw)) for one in STYLES}
    lower = sum(text.islower() for text in texts)
    cased = sum(text != text.lower() for text in texts)
    # Many interface strings have no capital, so only a file with none at all is lower-cased.
    is_lower = _told(lower, cased)
    return found | {"in lower case": None if is_lower and cased else is_lower}


# UTF-8 that was read as one of these has a pair or a triple of odd signs for each letter.
CODE_PAGES = ("cp1252", "latin-1", "cp1250", "cp1251", "mac-roman", "cp437")
MISREAD = 0.3  # The least share of the characters beyond ASCII that must be such signs.


def _beyond_ascii(text: str) -> str:
    coded = text.encode(errors="surrogatepass")
    return coded.translate(None, bytes(range(128))).decode(errors="surrogatepass")


def misread_as(texts: Iterable[str]) -> str | None:
    """The code page in which these texts' UTF-8 was read, if it was."""
    # In Mac OS Roman, the bytes of `l’été` would pass for UTF-8.
    text = re.sub(r"’(?<=[A-Za-z]’)", "'", "\n".join(texts))
    text = re.sub("[\0-\x7f]+", " ", text)  # ASCII is the same in every page.
    restored = [
        _beyond_ascii(text.encode(page, "replace").decode("utf-8", "ignore")) for page in CODE_PAGES
    ]
    best = int(np.argmax([len(one.encode()) for one in restored]))
    is_most = len(restored[best].encode()) > MISREAD * len(_beyond_ascii(text))
    return CODE_PAGES[best] if is_most and len(restored[best]) >= FEWEST_LINES else None


def has_lost_letters(texts: Sequence[str]) -> bool:
    """Whether a decoder has put its replacement character for most of what is beyond ASCII."""
    beyond = _beyond_ascii("".join(texts))
    return beyond.count("\ufffd") >= max(FEWEST_LINES, MISREAD * len(beyond))


# What is written for a letter that ASCII lacks: `?`, or an escape of Python, JSON or HTML.
STAND_IN = re.compile(
    r"[A-Za-z]\?+[a-z]+(?![\w=])|\?\? \?\?|\\x[89a-f][\da-f]|\\u(?!00[0-7])[\da-fA-F]{4}"
    r"|&[A-Za-z](uml|acute|grave|circ|tilde|cedil);|&#(\d{3,5}|x[\da-fA-F]{2,4});"
)
MANY_STAND_INS = 0.05


def stand_in(texts: Sequence[str], others: Sequence[str]) -> str | None:
    """An example, if the texts were forced into ASCII. `others` may show the signs to be meant."""
    if not all(text.isascii() for text in texts):
        return None
    examples = [
        match[0]
        for text, other in zip_longest(texts, others, fillvalue="")
        if (match := STAND_IN.search(text)) and match[0] not in other
    ]
    return examples[0] if len(examples) >= max(FEWEST_LINES, MANY_STAND_INS * len(texts)) else None
