"""Cuts text into sentences, for a system to translate or for a corpus to align.

`sentence_ends` asks sentencex, which knows each language's abbreviations, and says how sure each
cut is. `sentence_pairs` has a plainer rule, which must not change: corpora were cut by it.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import regex
import sentencex

from shortmt.text import messages
from shortmt.text.endings import abbreviations
from shortmt.text.marks import marks
from shortmt.text.scripts import size

WIDE_STOPS = marks(".!?", "wide", "other wide")  # These need no space after them.
PAUSES, WIDE_PAUSES = marks(",:", "latin", "arabic"), marks(",:", "wide")
CLOSERS = r"\p{Pe}\p{Pf}\"'“«"
# sentencex never cuts inside these, and a whole paragraph may be a quotation.
ENCLOSING = regex.compile(r"(?<=\w)['’](?=\w)(*SKIP)(*FAIL)|[\p{Ps}\p{Pe}\p{Pi}\p{Pf}\"'<>]")
WORD = regex.compile(r"\p{L}[\p{L}\p{M}]|\p{Lo}")
VERBATIM = regex.compile(r"(?<!`)`++[^`]++`++")
# From a sentence's last mark to the next sentence. French has a space before its closing quote.
GAP = regex.compile(
    rf"(?<!\s)(?:(?<=[{WIDE_STOPS}])(?!(?<=\d．)\d)[\p{{Pe}}\p{{Pf}}]*+(?P<gap>\s*+)"
    rf"|(?:[{CLOSERS}*_]|\s»(?=\s))*+(?P<gap>\s++))(?=\S)"
)
PAUSE = regex.compile(
    rf"(?:(?:[{PAUSES}][{CLOSERS}]*+|\s[-–—])(?P<gap>\s++)"
    rf"|[{WIDE_PAUSES}](?!\d)(?P<gap>\s*+))(?=\S)"
)
INITIAL = regex.compile(r"(?r)\b\p{L}\.\Z")
MAY_GO_ON = regex.compile(rf"(?r)(?:\.\.|…|(?<!\S)\d\d?\.|[?!][{CLOSERS}]+)\Z")
QUOTATIVE = "と"  # It goes on with a Japanese sentence after a quotation.
SHORTEST_SURE = 15  # In letters. A shorter sentence may be an abbreviation, as in `Max. Size`.
LONGEST_DOUBTFUL = 200  # After so many letters, a loss is likelier than a wrong cut.
PLAIN_END = regex.compile(
    rf"(?<=[{marks('.!?', 'latin')}][\"'”“»«)]?) (?=[\"'„“»«(¿¡]?[\p{{Lu}}\p{{Lo}}])"
    rf"|(?<=[{marks('.!?', 'wide')}]) ?(?=\w)"
)
# A sentence's share of its paragraph may differ by this factor between the two languages.
MOST_SKEW = 1.5


class End(NamedTuple):
    """The white space between two sentences, which may be empty."""

    start: int
    stop: int
    is_sure: bool
    """If not, the mark may end an abbreviation that sentencex lacks, or a quoted phrase."""
    after_initial: bool = False
    """As in `J. Smith`. Few sentences end so."""


def _without_codes(text: str, syntax: str) -> str:
    """`text` with, for each character of a code, a letter, or a bracket if the code is a tag."""
    letters, opened = list(text), None
    for code in messages.codes(text, syntax):
        start = code.start if opened is None else opened
        opened = code.start if code.branches else None  # A plural's branches stay together.
        if code.kind != "access key":
            filler = ")" if code.kind == "tag" and start == code.start else "X"
            letters[start : code.end] = filler * (code.end - start)
    return str(VERBATIM.sub(lambda found: "X" * len(found[0]), "".join(letters)))


def _is_sure(sentence: str, following: str) -> bool:
    if size(sentence) > LONGEST_DOUBTFUL:
        return True
    if size(sentence) < SHORTEST_SURE or MAY_GO_ON.search(sentence):
        return False
    return not (following.islower() or following.isdigit() or following == QUOTATIVE)


def _ends_in_abbreviation(text: str, language: str) -> bool:
    """Moses lists some that sentencex lacks, such as `Ms.` and German's `19.`"""
    last = text.rpartition(" ")[2]
    return last.endswith(".") and last[:-1] in abbreviations(language) and not INITIAL.search(last)


def sentence_ends(text: str, language: str, syntax: str = "") -> Iterator[End]:
    """Where each sentence but the last ends. That is never inside a code, a word or an address."""
    shown, start = _without_codes(text, syntax), 0
    bare = ENCLOSING.sub(" ", shown)
    words = [word.start() for word in WORD.finditer(bare)]
    for found in sentencex.get_sentence_boundaries(language, bare):
        mark = found["start_index"] + len(found["text"].rstrip())
        # What has no word, such as a list's number, an emoji or a stand-in, is no sentence.
        has_words = bisect_left(words, start) < bisect_left(words, mark) < len(words)
        gap = has_words and GAP.match(shown, mark)
        if gap and not _ends_in_abbreviation(bare[start:mark], language):
            sentence, start = shown[start : gap.start("gap")], gap.end()
            initial = bool(INITIAL.search(sentence))
            is_sure = not initial and _is_sure(sentence, shown[start])
            yield End(gap.start("gap"), start, is_sure, initial)


def middle_pause(text: str, syntax: str = "") -> list[End]:
    """The end of the clause that is nearest the middle of a sentence, if it has any."""
    found = PAUSE.finditer(_without_codes(text, syntax))
    pauses = (End(one.start("gap"), one.end(), False) for one in found)
    return sorted(pauses, key=lambda end: abs(end.start - len(text) / 2))[:1]


def _sentences(paragraph: str, language: str) -> list[str]:
    found: list[str] = []
    for piece in PLAIN_END.split(paragraph):
        last = re.search(r"([\w.]+)\.$", found[-1]) if found else None
        if last and last[1] in abbreviations(language):
            found[-1] += f" {piece}"
        else:
            found.append(piece)
    return found


def sentence_pairs(source: str, target: str, languages: tuple[str, str]) -> list[tuple[str, str]]:
    """The pairs of sentences, if both sides have equally many, of like lengths. Else the whole."""
    sources, targets = _sentences(source, languages[0]), _sentences(target, languages[1])
    if len(sources) == len(targets):
        pairs = list(zip(sources, targets, strict=True))
        skews = (len(own) * len(target) / (len(other) * len(source)) for own, other in pairs)
        if all(1 / MOST_SKEW <= skew <= MOST_SKEW for skew in skews):
            return pairs
    return [(source, target)]
