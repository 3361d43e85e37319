"""The measurements of one translation that the detectors combine."""

from collections.abc import Iterator, Sequence
from math import log
from typing import NamedTuple

import numpy as np
import sacrebleu

from shortmt.metrics.semantic.alignment import STANDS_ALONE, Words, support, words_of
from shortmt.metrics.semantic.embedding import Embedder
from shortmt.metrics.semantic.encoders import Floats
from shortmt.text import messages, scripts

SOFTNESS = 0.1
LONGEST_ACRONYM = 4
# Without spaces each letter stands as a word, and letters recur anyway. So runs are compared.
UNSPACED_RUN = 3
CHRF = sacrebleu.CHRF()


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
    embedded = embedder.embed(text for line in lines for text in line)
    for line in lines:
        source, output, *references = (words_of(text, embedded[text]) for text in line)
        yield _measured(source, output, references)
