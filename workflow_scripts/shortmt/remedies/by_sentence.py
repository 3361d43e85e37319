"""Gives a system a text sentence by sentence where it needs that, and joins the answers."""

from collections.abc import Sequence
from itertools import islice

import regex

from shortmt import progress
from shortmt.errors import UserError
from shortmt.systems.translator import Around, Respelled, Segment, Spelt
from shortmt.systems.vocabulary import listed
from shortmt.text import messages
from shortmt.text.scripts import size
from shortmt.text.sentences import (
    CLOSERS,
    WIDE_PAUSES,
    WIDE_STOPS,
    End,
    middle_pause,
    sentence_ends,
)
from shortmt.text.tokens import source_length

MOST_WORDS = 200  # In one sentence. Translation models are trained on few that are longer.
# Ratios of an answer's length to its source's. People's translations are seldom under the first,
# and never under the second (docs/results.md).
SUSPECT = 0.7
TOO_SHORT = 0.4
SHORTEST_JUDGED = 100  # In letters. The ratio of a shorter text says little.
ENDS_WIDE = regex.compile(rf"[{WIDE_STOPS}{WIDE_PAUSES}][{CLOSERS}]*\Z")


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


def _is_long(one: Segment) -> bool:
    return size(" ".join(messages.plain(one.text, one.syntax).split())) >= SHORTEST_JUDGED


def _lacks_one(whole: str, outputs: Sequence[str]) -> bool:
    """Whether `whole` has lost one of the pieces `outputs`, and not only run two together."""
    sizes = [size(output.strip()) for output in outputs]
    return size(whole.strip()) <= sum(sizes) - min(sizes) / 2


class BySentence(Around):
    """Goes between a system and its remedies, wherever text is translated for use.

    A translation model that shortmt runs is given single sentences. Any other system may gain from
    the whole text, so it is asked by sentence only if its answer has lost one.
    """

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

    def _in_pieces(self, texts: Sequence[tuple[Segment, list[End]]]) -> list[list[str]]:
        """The outputs for the pieces of each text. Their order is kept, since `tm` reads it."""
        pieces = [list(map(one.saying, _pieces(one.text, ends))) for one, ends in texts]
        outputs = iter(self._with_none_lost([one for some in pieces for one in some]))
        return [list(islice(outputs, len(some))) for some in pieces]

    def _cuts_to_try(self, one: Segment, output: str) -> list[End]:
        """Where to cut a text and ask again, if its output may have lost a part."""
        is_short = size(output) < SUSPECT * size(one.text)
        ends = self._ends(one)
        if likely := [end for end in ends if not end.after_initial]:
            kept = list(sentence_ends(output, self.languages.target, one.syntax))
            return likely if is_short or len(kept) < len(likely) else []
        if is_short and ends:
            return ends
        may_cut = self.inner.is_model and not (one.stays_whole or one.is_spare)
        if is_short and may_cut and _is_long(one):
            return middle_pause(one.text, one.syntax)
        return []

    def _unless_too_short(self, segments: Sequence[Segment], outputs: Sequence[str]) -> list[str]:
        """A model that cannot manage a long sentence stops early, as if it had finished."""
        both = list(zip(segments, outputs, strict=True))
        short = {one for one, out in both if 0 < size(out) < TOO_SHORT * size(one.text)}
        short = set(filter(_is_long, short))
        if named := [s.text for s in segments if s in short and not (s.is_spare or s.stays_whole)]:
            self.warn(
                f"{len(named):,} answer(s) are too short to be whole, and are left out. The first "
                f"is to {named[0][:80]!r}. Break it into shorter sentences."
            )
        return ["" if one in short else output for one, output in both]

    def _with_all_letters(self, segments: Sequence[Segment]) -> list[str]:
        """Have a model go over its own outputs, if its vocabulary lacks letters that they need."""
        if not self.inner.is_model:
            return self.inner.translations(segments)
        answers = self.inner.answers(segments)
        outputs = self.inner.translations_in(answers, segments)
        doubted = (row for row, one in enumerate(answers) if not isinstance(one, Spelt))
        rows = [row for row in doubted if outputs[row].strip()]
        if not (rows and self.unwritable):
            return outputs
        asked = [segments[row]._replace(search=Respelled(outputs[row])) for row in rows]
        for row, output in zip(rows, self.inner.translations(asked), strict=True):
            outputs[row] = output
        if lost := [segments[n].text for n in rows if not (outputs[n] or segments[n].is_spare)]:
            self.warn(
                f"{len(lost):,} answer(s) need a letter that the model cannot write, such as "
                f"{listed(self.unwritable)}, and are left out. The first is to {lost[0][:80]!r}. "
                "Use a model whose vocabulary covers the language."
            )
        return outputs

    def _with_none_lost(self, segments: Sequence[Segment]) -> list[str]:
        if not segments:
            return []
        if self.inner.is_model:
            for one in segments:
                self._check(one)
        outputs = self._with_all_letters(segments)
        cuts = list(map(self._cuts_to_try, segments, outputs))
        rows = [row for row, ends in enumerate(cuts) if ends]
        again = self._in_pieces([(segments[row], cuts[row]) for row in rows])
        for row, own in zip(rows, again, strict=True):
            if not all(own) or _lacks_one(outputs[row], own):
                outputs[row] = _joined(segments[row].text, cuts[row], own)
        return self._unless_too_short(segments, outputs)

    def translations(self, segments: Sequence[Segment]) -> list[str]:
        if not self.inner.is_model:
            return self._with_none_lost(segments)
        texts = [(one, [end for end in self._ends(one) if end.is_sure]) for one in segments]
        if cut := sum(bool(ends) for one, ends in texts if not one.search):
            progress.log.info(f"Translating {cut:,} text(s) by sentence; a study scores them whole")
        both = zip(texts, self._in_pieces(texts), strict=True)
        return [_joined(one.text, ends, own) for (one, ends), own in both]
