"""The measurements of one translation that the detectors combine.

Words are aligned by their contextual vectors, after SimAlign. Jalili Sabet et al. (2020) link two
words if each is the other's nearest. Here a word's *support* is its cosine to its nearest word, and
its *mutual support* also falls if that word has a nearer one.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, chain
from math import log
from typing import NamedTuple

import numpy as np
import regex
import sacrebleu

from shortmt.metrics.semantic.embedding import Embedded, Embedder, unit
from shortmt.metrics.semantic.encoders import Floats
from shortmt.text import messages, scripts
from shortmt.text.languages import UNSPACED

Span = tuple[int, int]
OF_A_WORD = regex.compile(r"[\p{L}\p{N}\p{M}]")
STANDS_ALONE = regex.compile(f"[{UNSPACED}]")
SOFTNESS = 0.1
LONGEST_ACRONYM = 4
# Without spaces each letter stands as a word, and letters recur anyway. So runs are compared.
UNSPACED_RUN = 3
TEXTS_REMEMBERED = 64
CHRF = sacrebleu.CHRF()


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
    kept = tokens[[index for group in groups for index in group]]
    # A sum has the direction of the mean.
    vectors = np.add.reduceat(kept, [0, *accumulate(map(len, groups))][:-1]) if groups else kept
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


class Measured(NamedTuple):
    source: Words
    output: Words
    reference: Words | None
    """The reference that is most like the output, of those that have words."""
    signals: dict[str, float]
    """Empty if the source or the output has no words."""
    output_support: Floats
    source_support: Floats

    @property
    def is_the_reference(self) -> bool:
        if not self.reference:
            return False
        return _folded(self.output.text) == _folded(self.reference.text)

    @property
    def is_one_word(self) -> bool:
        return len(self.source.spans) == 1


def wording(text: str, syntax: str = "") -> str:
    """Blank out placeholders and markup, which match on both sides whatever the words say.

    Every word keeps its position.
    """
    parts = messages.parts(text, syntax)
    is_read = ("access key", "escape")
    words = "".join(
        piece if not code or code.kind in is_read else " " * len(piece) for piece, code in parts
    )
    # The encoders cut a text in capitals into fragments, which align with nothing.
    is_shouted = words.isupper() and sum(map(str.isupper, words)) > LONGEST_ACRONYM
    return words.capitalize() if is_shouted and len(words.capitalize()) == len(words) else words


def _folded(text: str) -> list[str]:
    return scripts.words(text.casefold())


def _worst(supports: Floats) -> float:
    """A soft minimum: near the lowest value, and lower if several words are unsupported."""
    return -SOFTNESS * log(np.exp(-supports / SOFTNESS).sum())


def _longer(first: Words, second: Words) -> float:
    """The log of the ratio of two texts' lengths, damped for very short ones."""
    sizes = (scripts.size(" ".join(one.text.split())) + 3 for one in (first, second))
    return log(next(sizes) / next(sizes))


def _repeats(source: str, output: str) -> float:
    """How much more of the output than of the source has occurred in it before."""
    width = UNSPACED_RUN if STANDS_ALONE.search(source + output) else 1

    def repeated(text: str) -> float:
        words = _folded(text)
        runs = list(zip(*(words[start:] for start in range(width)), strict=False))
        return 1 - len(set(runs)) / len(runs) if runs else 0

    return max(0, repeated(output) - repeated(source))


def _measured(source: Words, output: Words, references: Sequence[Words]) -> Measured:
    worded = (one for one in references if one.spans)
    reference = max(worded, key=lambda one: float(one.sentence @ output.sentence), default=None)
    if not (source.spans and output.spans):
        nothing = (np.zeros(len(one.spans), np.float32) for one in (output, source))
        return Measured(source, output, reference, {}, *nothing)
    of_output, of_source = support(output, source).nearest, support(source, output).mutual
    signals = {
        "length": log(1 + len(source.spans)),
        "similarity": source.sentence @ output.sentence,
        "source_covered": (source.tokens @ output.tokens.T).max(1).mean(),
        "worst_of_output": _worst(of_output),
        "worst_of_source": _worst(of_source),
        "longer_than_source": _longer(output, source),
        "repeats": _repeats(source.text, output.text),
    }
    if reference:
        by_reference, of_reference = support(output, reference).nearest, support(reference, output)
        # A word that the reference leaves untranslated too, such as a particle, is no omission.
        lost = support(source, output).nearest - support(source, reference).nearest
        of_output = (of_output + by_reference) / 2
        signals |= {
            "similarity_reference": output.sentence @ reference.sentence,
            "reference_similarity": source.sentence @ reference.sentence,
            "output_in_reference": by_reference.mean(),
            "reference_covered": of_reference.nearest.mean(),
            "worst_of_output_in_both": of_output.min(),
            "worst_of_reference": _worst(of_reference.mutual),
            "worst_lost": min(0, lost.min()),
            "longer_than_reference": _longer(output, reference),
            "chrf": CHRF.sentence_score(output.text, [reference.text]).score / 100,
        }
    plain = {name: float(value) for name, value in signals.items()}
    return Measured(source, output, reference, plain, of_output, of_source)


def measure(embedder: Embedder, lines: Sequence[Sequence[str]]) -> Iterator[Measured]:
    """Measure each line, which holds the `wording` of a source, an output and any references."""
    return measure_with(embedder.embed(chain(*lines)), lines)


def measure_with(
    embedded: Mapping[str, Embedded], lines: Sequence[Sequence[str]]
) -> Iterator[Measured]:
    # The outputs of one source follow each other, and share it and its references.
    words = lru_cache(TEXTS_REMEMBERED)(lambda text: words_of(text, embedded[text]))
    for line in lines:
        source, output, *references = map(words, line)
        yield _measured(source, output, references)
