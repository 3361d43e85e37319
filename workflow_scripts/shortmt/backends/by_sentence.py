"""Gives a system a text sentence by sentence where it needs that, and joins the answers."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import regex

from shortmt import messages, progress
from shortmt.backends.lost_letters import WithAllLetters
from shortmt.backends.sentence_ends import CLOSERS, WIDE_STOPS, End, sentence_ends
from shortmt.backends.translator import Segment, Translator, Wrapper
from shortmt.corpus.words import source_length
from shortmt.errors import UserError
from shortmt.metrics.scripts import size

MOST_WORDS = 200  # In one sentence. Translation models are trained on none that is longer.
# Ratios of an answer's length to its source's. docs/sentences.md says how often people's are lower.
SUSPECT = 0.7
TOO_SHORT = 0.4
SHORTEST_JUDGED = 100  # In letters. The ratio of a shorter text says little.
ENDS_WIDE = regex.compile(rf"[{WIDE_STOPS}][{CLOSERS}]*\Z")


def _pieces(text: str, ends: Sequence[End]) -> list[str]:
    starts, stops = [0, *(end.stop for end in ends)], [*(end.start for end in ends), None]
    return [text[start:stop] for start, stop in zip(starts, stops, strict=True)]


def _joined(text: str, ends: Sequence[End], outputs: Sequence[str]) -> str:
    """The translation of `text` from those of its pieces. It is empty if any of them is."""
    if not ends:
        return outputs[0]
    if not all(map(str.strip, outputs)):
        return ""
    parts = [text[: len(text) - len(text.lstrip())]]
    for source, end, output in zip(_pieces(text, ends), ends, outputs, strict=False):
        gap, is_wide = text[end.start : end.stop], bool(ENDS_WIDE.search(output.strip()))
        if is_wide != bool(ENDS_WIDE.search(source)) and not gap.strip(" "):
            gap = "" if is_wide else gap or " "
        parts += output.strip(), gap
    return "".join([*parts, outputs[-1].strip(), text[len(text.rstrip()) :]])


def _ratio(output: str, one: Segment) -> float:
    return size(output) / max(1, size(one.text))


def _lacks_one(whole: str, outputs: Sequence[str]) -> bool:
    """Whether `whole` has lost one of the sentences `outputs`, and not only run two together."""
    sizes = [size(output.strip()) for output in outputs]
    return size(whole.strip()) <= sum(sizes) - min(sizes) / 2


class BySentence(Wrapper):
    """Goes between a system and its remedies, wherever text is translated for use.

    A translation model that shortmt runs is given single sentences. Any other system may gain from
    the whole text, so it is asked by sentence only if its answer has lost one.
    """

    def __init__(self, inner: Translator, warn: Callable[[str], None] = progress.warn) -> None:
        super().__init__(WithAllLetters(inner, warn))
        self._warn = warn

    def _ends(self, one: Segment) -> list[End]:
        ends = sentence_ends(one.text, self.languages.source, one.syntax)
        return [] if one.stays_whole else list(ends)

    def _check(self, one: Segment) -> None:
        count = len(one.text) > MOST_WORDS and source_length(one.text, self.languages.source)
        if count > MOST_WORDS:
            raise UserError(
                f"The sentence that starts {one.text[:80]!r} has {count:,} words, and a "
                f"translation model can take {MOST_WORDS}. Break it up with full stops."
            )

    def _cut(
        self,
        texts: Iterable[tuple[Segment, Sequence[End]]],
        translate: Callable[[Sequence[Segment]], Sequence[str]],
    ) -> list[list[str]]:
        """The outputs for the pieces of each text. Their order is kept, since `tm` reads it."""
        pieces = [list(map(one.saying, _pieces(one.text, ends))) for one, ends in texts]
        outputs = iter(translate([one for some in pieces for one in some]) if pieces else ())
        return [list(islice(outputs, len(some))) for some in pieces]

    def _is_suspect(self, one: Segment, ends: Sequence[End], output: str) -> bool:
        kept = sentence_ends(output, self.languages.target, one.syntax)
        return bool(ends) and (len(list(kept)) < len(ends) or _ratio(output, one) < SUSPECT)

    def _unless_too_short(self, segments: Sequence[Segment], outputs: Sequence[str]) -> list[str]:
        """A model that cannot manage a long sentence stops early, as if it had finished."""
        short = {
            one: None
            for one, output in zip(segments, outputs, strict=True)
            if output and _ratio(output, one) < TOO_SHORT
            if size(" ".join(messages.plain(one.text, one.syntax).split())) >= SHORTEST_JUDGED
        }
        if named := [one.text for one in short if not one.is_spare]:
            self._warn(
                f"{len(named):,} answer(s) are too short to be whole, and are left out. The first "
                f"is to {named[0][:80]!r}. Break it into shorter sentences."
            )
        return ["" if one in short else out for one, out in zip(segments, outputs, strict=True)]

    def _asked(self, segments: Sequence[Segment]) -> list[str]:
        return self._unless_too_short(segments, self.inner.translations(segments))

    def _with_none_lost(self, segments: Sequence[Segment]) -> list[str]:
        if self.searches:
            for one in segments:
                self._check(one)
        outputs, ends = self.inner.translations(segments), list(map(self._ends, segments))
        rows = [n for n, one in enumerate(segments) if self._is_suspect(one, ends[n], outputs[n])]
        again = self._cut(((segments[row], ends[row]) for row in rows), self._asked)
        for row, own in zip(rows, again, strict=True):
            if not all(own) or _lacks_one(outputs[row], own):
                outputs[row] = _joined(segments[row].text, ends[row], own)
        return self._unless_too_short(segments, outputs)

    def translations(self, segments: Sequence[Segment]) -> list[str]:
        if not self.searches:
            return self._with_none_lost(segments)
        texts = [(one, [end for end in self._ends(one) if end.is_sure]) for one in segments]
        if cut := sum(bool(ends) for one, ends in texts if not one.search):
            progress.log.info(f"Translating {cut:,} text(s) by sentence; a study scores them whole")
        outputs = self._cut(texts, self._with_none_lost)
        return [
            _joined(one.text, ends, own) for (one, ends), own in zip(texts, outputs, strict=True)
        ]
