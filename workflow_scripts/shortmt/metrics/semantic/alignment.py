"""Aligns the words of two texts by their contextual vectors, after SimAlign.

Jalili Sabet et al. (2020) link two words if each is the other's nearest. Here a word's *support* is
its cosine to its nearest word, and its *mutual support* also falls if that word has a nearer one.
"""

from typing import NamedTuple

import numpy as np
import regex

from shortmt.metrics.semantic.embedding import Embedded, unit
from shortmt.metrics.semantic.encoders import Floats
from shortmt.text.languages import UNSPACED

Span = tuple[int, int]
OF_A_WORD = regex.compile(r"[\p{L}\p{N}\p{M}]")
STANDS_ALONE = regex.compile(f"[{UNSPACED}]")


class Words(NamedTuple):
    text: str
    spans: list[Span]
    vectors: Floats
    """For each word, the mean of its tokens' vectors."""
    tokens: Floats
    """The vectors of the tokens that belong to a word."""
    sentence: Floats


def words_of(text: str, embedded: Embedded) -> Words:
    """Join tokens into words, and leave punctuation out. Without spaces, a token is a word."""
    groups: list[list[int]] = []
    spans: list[Span] = []
    open_until = -1
    for index, (start, end) in enumerate(embedded.spans.tolist()):
        piece = text[start:end].lstrip()  # SentencePiece gives a token the space before it.
        start, alone = end - len(piece), STANDS_ALONE.search(piece)
        if not OF_A_WORD.search(piece):
            open_until = -1
            continue
        if start <= open_until and not alone:
            groups[-1].append(index)
            spans[-1] = (spans[-1][0], end)
        else:
            groups.append([index])
            spans.append((start, end))
        open_until = -1 if alone else end
    tokens = embedded.tokens.astype(np.float32)
    vectors = np.array([tokens[group].mean(0) for group in groups]).reshape(-1, tokens.shape[1])
    kept = tokens[[index for group in groups for index in group]]
    return Words(text, spans, unit(vectors), unit(kept), unit(embedded.sentence))


class Support(NamedTuple):
    """For each word of a text, how well the words of another text account for it."""

    nearest: Floats
    mutual: Floats


def support(own: Words, other: Words) -> Support:
    cosines = own.vectors @ other.vectors.T
    nearest = cosines.max(1)
    return Support(nearest, 2 * nearest - cosines.max(0)[cosines.argmax(1)])


def unsupported(words: Words, supports: Floats, floor: float) -> str:
    """The spans of the worst-supported word and of all below `floor`, as `0:5 12:18`."""
    chosen = (supports < floor) | (supports == supports.min())
    return " ".join("{}:{}".format(*words.spans[index]) for index in np.flatnonzero(chosen))
