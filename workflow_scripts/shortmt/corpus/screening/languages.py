"""Tells whether a whole file is in another language than it is said to be."""

import re
from collections import Counter
from collections.abc import Sequence

from shortmt.corpus.identifier import NO_LANGUAGE, identifier, labels_of
from shortmt.formats.language_codes import tag_of
from shortmt.study.languages import SHORT_CODES

# Placeholders, options, paths and markup are English in every language.
CODE = re.compile(r"<[^<>]*>|\{[^{}]*\}|(?<!\S)\S*[%_/\\=@$]\S*|(?<!\S)-\S+|\b[A-Z\d]{2,}\b")
PIECES, PIECE = 12, 400  # The most pieces that vote, and the characters that each should have.
FEWEST_WORDS = 20
SURE, ODDS, MAJORITY = 0.5, 100, 0.8
WORD = re.compile(r"[\u0e00-\u0eff\u2e80-\ud7ff]{2}|[^\W\d]{2,}")


def labels_for(code: str) -> frozenset[str]:
    """The identifier's labels for a code such as `pt_BR`. It knows no romanised language."""
    language, *rest = code.split("_")
    if "Latn" in rest and tag_of(language).maximize().script != "Latn":
        return frozenset()
    return labels_of(SHORT_CODES.get(language, language))


def other_language(texts: Sequence[str], language: str) -> str | None:
    """The language that nearly all of `texts` are in, if that is clearly not `language`."""
    step = max(1, sum(map(len, texts)) // (PIECES * PIECE))
    lines = [" ".join(CODE.sub(" ", text).split()) for text in dict.fromkeys(texts[::step])]
    whole = " ".join(lines)
    if len(set(WORD.findall(whole.lower()))) < FEWEST_WORDS or not (own := labels_for(language)):
        return None
    count, votes = min(PIECES, max(1, len(whole) // PIECE)), Counter[str]()
    for piece in range(count):
        text = whole[piece * len(whole) // count : (piece + 1) * len(whole) // count]
        chances = dict(identifier().rank(text))
        best = max(chances, key=chances.__getitem__)
        theirs = sum(chances[label] for label in labels_of(best))
        if best != NO_LANGUAGE and theirs > max(SURE, ODDS * sum(chances[one] for one in own)):
            votes[best] += 1
    return votes.most_common(1)[0][0] if votes.total() >= MAJORITY * count else None
