"""Has a model go over its own outputs, if its vocabulary lacks letters of the target language."""

from collections.abc import Callable, Sequence
from functools import cached_property

from shortmt.systems.translator import Answer, Respelled, Segment, Translator, Wrapper
from shortmt.systems.vocabulary import listed, unwritable


class WithAllLetters(Wrapper):
    def __init__(self, inner: Translator, warn: Callable[[str], None]) -> None:
        super().__init__(inner)
        self._warn = warn

    @cached_property
    def _letters(self) -> list[str]:
        return unwritable(self) if self.searches else []

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        return list(map(Answer, self._texts(segments)))

    def _texts(self, segments: Sequence[Segment]) -> list[str]:
        outputs = self.inner.translations(segments)
        rows = [row for row, output in enumerate(outputs) if output.strip()]
        if not (rows and self._letters):
            return outputs
        asked = [segments[row]._replace(search=Respelled(outputs[row])) for row in rows]
        for row, output in zip(rows, self.inner.translations(asked), strict=True):
            outputs[row] = output
        if lost := [segments[n].text for n in rows if not (outputs[n] or segments[n].is_spare)]:
            self._warn(
                f"{len(lost):,} answer(s) need a letter that the model cannot write, such as "
                f"{listed(self._letters)}, and are left out. The first is to {lost[0][:80]!r}. "
                "Use a model whose vocabulary covers the language."
            )
        return outputs
