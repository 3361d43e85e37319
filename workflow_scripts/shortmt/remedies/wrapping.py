"""Puts sentence splitting and remedies around a bare system, for every command and for a study."""

from collections.abc import Iterator, Sequence

from shortmt.remedies.base import Remedy
from shortmt.remedies.by_sentence import BySentence
from shortmt.systems.translator import Answer, Around, Segment, Translator, Wrapper
from shortmt.text.cleaning import clean


class Remedied(Around):
    """A translator with one remedy around it."""

    def __init__(self, remedy: Remedy, inner: Translator) -> None:
        super().__init__(inner)
        self.remedy = remedy
        remedy.prepare(inner)

    def translations(self, segments: Sequence[Segment]) -> list[str]:
        return self.remedy.translations(segments, self.inner) if segments else []


def remedies_around(translator: Translator) -> Iterator[Remedy]:
    """The remedies that are around its bare system, the outermost first."""
    while isinstance(translator, Wrapper):
        if isinstance(translator, Remedied):
            yield translator.remedy
        translator = translator.inner


class AsScored(Wrapper):
    """Gives a system each segment whole, and lets an output stand although it was cut off."""

    def translations(self, segments: Sequence[Segment]) -> list[str]:
        answers = [Answer(one.text) for one in self.inner.answers(segments)]
        self.inner.name_unwritable_letters()
        return self.inner.translations_in(answers, segments)


def remedied(bare: Translator, remedies: Sequence[Remedy], scored: bool = False) -> Translator:
    """Put `remedies` around a bare system, the first outermost.

    Text for use is translated by sentence. Text that is `scored`, as a study's is, goes whole.
    """
    translator: Translator = AsScored(bare) if scored else BySentence(bare)
    for remedy in reversed(remedies):
        translator = Remedied(remedy, translator)
    return translator


def as_lines(translator: Translator, segments: Sequence[Segment]) -> list[str]:
    """One line for each segment. A line break inside an output would misalign all later lines."""
    outputs = translator.translations(segments)
    return [one.text and clean(text) for one, text in zip(segments, outputs, strict=True)]
