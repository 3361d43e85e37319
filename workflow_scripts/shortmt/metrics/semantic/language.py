"""How much more an output looks like another language than like the target language."""

from math import log

import regex

from shortmt.metrics.flags import ADDRESS
from shortmt.text import scripts
from shortmt.text.identifier import NO_LANGUAGE, identifier, labels_of

LETTER = regex.compile(r"\p{L}")
SMALLEST = 1e-6


def language_signals(text: str, source: str, target: str) -> dict[str, float]:
    """Empty for a text without letters. `source` and `target` are the languages."""
    text = " ".join(ADDRESS.sub(" ", text).split())
    if not LETTER.search(text):
        return {}
    chances = dict(identifier().rank(text))
    chances.pop(NO_LANGUAGE)
    wanted = sum(chances.pop(label) for label in labels_of(target))
    # Systems mostly go astray into the source language or into English.
    likely = [chances.get(label, 0) for label in (*labels_of(source), "en")]

    def odds(rival: float) -> float:
        return log(rival + SMALLEST) - log(wanted + SMALLEST)

    return {
        "letters": log(1 + scripts.size(text)),
        "odds_of_any": odds(max(chances.values())),
        "odds_of_likely": max(0, odds(max(likely))),
    }
