"""The remedy `protect`: hides what a model would damage behind stand-ins, and puts it back."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from shortmt.remedies.base import Remedy
from shortmt.sections import Section

if TYPE_CHECKING:
    from shortmt.systems.translator import Segment, Translator


class Protecting(Section):
    """The remedy `protect`."""

    literals: bool = True
    """Also protect addresses, paths, identifiers, a command's options and text in backticks."""


class Protect(Remedy):
    version = 2
    systems: ClassVar[dict[str, dict[str, Any]]] = {"protect": {"protect": True}}

    protect: bool = False
    """Mask placeholders, markup and characters that the model lacks, and put them back."""
    settings: Protecting = Protecting()
    """The remedy `protect`."""

    def translations(self, segments: Sequence[Segment], inner: Translator) -> list[str]:
        from shortmt.remedies.protect.attempts import translations

        return translations(segments, inner, self.settings.literals)

    def presented(
        self, pairs: Iterable[tuple[str, str]], model: Translator
    ) -> Iterable[tuple[str, str]]:
        from shortmt.remedies.protect.pairs import masked_pairs

        return masked_pairs(pairs, model, self.settings.literals)
