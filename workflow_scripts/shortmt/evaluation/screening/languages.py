"""Tells whether a file, or much of it, is in another language than it is said to be."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress, islice

from shortmt.text.languages import NO_LANGUAGE, SHORT_CODES, identifier, labels_of, tag_of

# Placeholders, options, paths and markup are English in every language.
CODE = re.compile(r"<[^<>]*>|\{[^{}]*\}|(?<!\S)\S*[%_/\\=@$]\S*|(?<!\S)-\S+|\b[A-Z\d]{2,}\b")
PIECES, PIECE = 12, 400  # The most pieces that vote, and the characters that each should have.
FEWEST_WORDS = 20
SURE, ODDS, MAJORITY = 0.5, 100, 0.8
# A single line says less than a piece, so it must be long enough, in bytes, and clearer.
LINES, SHORTEST_LINE, LINE_ODDS = 300, 25, 1000
FEWEST_LINES, LARGE_PART, MANY_COPIES = 6, 0.15, 0.15
PHRASE = 3  # Words.
WORD = re.compile(r"[\u0e00-\u0eff\u2e80-\ud7ff]{2}|[^\W\d]{2,}")


def labels_for(code: str) -> frozenset[str]:
    """The identifier's labels for a code such as `pt_BR`. It knows no romanised language."""
    language, *rest = code.split("_")
    if "Latn" in rest and tag_of(language).maximize().script != "Latn":
        return frozenset()
    return labels_of(SHORT_CODES.get(language, language))


def _wording(text: str) -> str:
    return " ".join(CODE.sub(" ", text).split())


def _clearly_other(text: str, own: frozenset[str], odds: float) -> str | None:
    chances = dict(identifier().rank(text))
    best: str = max(chances, key=chances.__getitem__)
    theirs = sum(chances[label] for label in labels_of(best))
    is_clear = theirs > max(SURE, odds * sum(chances[one] for one in own))
    return best if is_clear and best != NO_LANGUAGE else None


def other_language(texts: Sequence[str], language: str) -> str | None:
    """The language that nearly all of `texts` are in, if that is clearly not `language`."""
    step = max(1, sum(map(len, texts)) // (PIECES * PIECE))
    lines = list(map(_wording, dict.fromkeys(texts[::step])))
    whole = " ".join(lines)
    if len(set(WORD.findall(whole.lower()))) < FEWEST_WORDS or not (own := labels_for(language)):
        return None
    count, votes = min(PIECES, max(1, len(whole) // PIECE)), Counter[str]()
    for piece in range(count):
        text = whole[piece * len(whole) // count : (piece + 1) * len(whole) // count]
        if best := _clearly_other(text, own, ODDS):
            votes[best] += 1
    return votes.most_common(1)[0][0] if votes.total() >= MAJORITY * count else None


def partly_other_language(
    texts: Sequence[str], sources: Sequence[str], language: str
) -> tuple[str, int] | None:
    """Another language that many lines are clearly in, and one such row. Copies do not count."""
    if not (own := labels_for(language)):
        return None
    pairs = islice(enumerate(zip(texts, sources, strict=True)), 0, None, len(texts) // LINES + 1)
    rows = {_wording(text[:PIECE]): row for row, (text, source) in pairs if text != source}
    long = {text: row for text, row in rows.items() if len(text.encode()) >= SHORTEST_LINE}
    found = {row: _clearly_other(text, own, LINE_ODDS) for text, row in long.items()}
    for label, count in Counter(filter(None, found.values())).most_common(1):
        if count >= max(FEWEST_LINES, LARGE_PART * len(long)):
            return label, min(row for row in found if found[row] == label)
    return None


def untranslated(texts: Sequence[str], sources: Sequence[str]) -> list[int]:
    """The rows that copy a phrase, if there are many. A name or a label may rightly be copied."""
    copies, phrases = dict[str, list[int]](), set[int]()
    for row, (text, source) in enumerate(zip(texts, sources, strict=True)):
        if text == source and _is_phrase(source):
            copies.setdefault(source, []).append(row)
    if len(copies) < FEWEST_LINES:
        return []
    for source in filter(_is_phrase, compress(sources, texts)):
        phrases.add(hash(source))
        if len(copies) < MANY_COPIES * len(phrases):
            return []
    return sorted(chain(*copies.values()))


def _is_phrase(text: str) -> bool:
    """Whether it has several words that are neither names nor code."""
    words = WORD.findall(_wording(text[:PIECE]))
    return sum(word == word.lower() for word in words) >= PHRASE
