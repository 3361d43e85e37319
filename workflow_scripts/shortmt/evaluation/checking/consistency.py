"""Compares a variant's translation with the original's, allowing for the variant's own change."""

import re
import unicodedata

import regex
from rapidfuzz.distance import Indel

from shortmt.evaluation.checking.variants import CASES, ENDINGS, ORIGINAL, Variant
from shortmt.text.messages.casing import folded
from shortmt.text.messages.endings import FINAL_MARK

QUOTES = re.compile('["„“”‟«»‹›「」『』]')
# Inside a sentence, a comma or a stop may move into the quotation.
EDGE_MARKS = regex.compile(r"[\s,，、]*\Z")
GROUPING = re.compile(r"(?<=\d)[.,' ](?=\d{3}(?!\d))")


def _without_mark(text: str) -> str:
    return str(FINAL_MARK.sub("", text))


def _with_ascii_digits(text: str) -> str:
    return GROUPING.sub("", re.sub(r"\d", lambda digit: str(unicodedata.decimal(digit[0])), text))


def _exchanged(text: str, old: str, new: str) -> str:
    """Both ways, so that an output which keeps the old one differs from the original's."""
    either = "|".join(map(re.escape, sorted((old, new), key=len, reverse=True)))
    pattern = rf"(?<!\d)(?:{either})(?!\d)" if old.isdecimal() else either
    return re.sub(pattern, lambda found: old if found[0] == new else new, text)


def _in_sentence(alone: str, sentence: str, language: str) -> tuple[str, str]:
    """The translation alone, and the stretch of the sentence's translation that answers to it."""

    def plain(text: str) -> str:
        return _without_mark(EDGE_MARKS.sub("", folded(QUOTES.sub("", text), language))).strip()

    marks, wanted = [mark.start() for mark in QUOTES.finditer(sentence)], plain(alone)
    if len(marks) >= 2:
        quoted = plain(sentence[marks[0] + 1 : marks[-1]])
        # Otherwise the marks may be the string's own, and the sentence has lost its pair.
        if quoted == wanted or len(marks) >= len(QUOTES.findall(alone)) + 2:
            return wanted, quoted
    whole = plain(sentence)
    is_within = wanted and regex.search(
        rf"(?<!\p{{Cased}}){regex.escape(wanted)}(?!\p{{Cased}})", whole
    )
    return wanted, wanted if is_within else whole


def _comparable(variant: Variant, first: str, output: str, language: str) -> tuple[str, str] | None:
    if variant.name in CASES:
        return folded(first, language), folded(output, language)
    if variant.name in ENDINGS:  # A full stop makes a sentence, which starts with a capital.
        one, other = (folded(t[:1], language) + t[1:] for t in map(_without_mark, (first, output)))
        return one, other
    if variant.name == "sentence":
        return _in_sentence(first, output, language)
    if variant.name == "number":
        first, output = map(_with_ascii_digits, (first, output))
        shown = zip(variant.swapped, (first, output), strict=True)
        if not all(number in re.findall(r"\d+", text) for number, text in shown):
            # It may be spelt out, so nothing can be said unless the swap was ignored.
            return (first, "") if first and first == output else None
    return first, _exchanged(output, *variant.swapped) if variant.swapped[0] else output


def overlap(variant: Variant, first: str, output: str, language: str) -> float | None:
    """How much of the original's translation `first` a variant's `output` keeps, from 0 to 100.

    It is the share of the two texts' characters that are in their longest common subsequence.
    100 means that they are consistent, and None that they cannot be compared.
    """
    if variant.name == ORIGINAL or not (first or output):
        return None
    texts = _comparable(variant, first, output, language)
    return None if texts is None else 100 * Indel.normalized_similarity(*texts)
