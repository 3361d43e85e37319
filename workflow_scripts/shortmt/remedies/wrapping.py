"""Puts sentence splitting and remedies around a bare system."""

from collections.abc import Sequence
from pathlib import Path

from shortmt.remedies.base import Remedy
from shortmt.systems.translator import Answer, Segment, Translator, Wrapper


class Remedied(Wrapper):
    """A translator with one remedy around it."""

    def __init__(self, remedy: Remedy, inner: Translator) -> None:
        super().__init__(inner)
        self.remedy = remedy
        remedy.prepare(inner)

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        return list(map(Answer, self.remedy.translations(segments, self.inner))) if segments else []

    def stored(self, segment: Segment) -> str | None:
        return self.remedy.stored(segment) or self.inner.stored(segment)

    def local_files(self) -> list[Path]:
        return [*self.remedy.local_files(), *self.inner.local_files()]

    def uses(self, remedy: str) -> bool:
        return self.remedy.name == remedy or self.inner.uses(remedy)


def remedied(translator: Translator, remedies: Sequence[Remedy]) -> Translator:
    """Put `remedies` around a translator, the first outermost."""
    for remedy in reversed(remedies):
        translator = Remedied(remedy, translator)
    return translator
