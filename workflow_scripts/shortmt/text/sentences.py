"""Cuts a pair of paragraphs into pairs of sentences, where that can be done without an aligner."""

import re
from functools import cache

import regex

END = regex.compile(r"(?<=[.!?][\"'”“»«)]?) (?=[\"'„“»«(¿¡]?[\p{Lu}\p{Lo}])|(?<=[。！？]) ?(?=\w)")
# A sentence's share of its paragraph may differ by this factor between the two languages.
MOST_SKEW = 1.5


@cache
def abbreviations(language: str) -> frozenset[str]:
    from sacremoses.corpus import NonbreakingPrefixes

    return frozenset(NonbreakingPrefixes().words(language))


def _sentences(paragraph: str, language: str) -> list[str]:
    found: list[str] = []
    for piece in END.split(paragraph):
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
