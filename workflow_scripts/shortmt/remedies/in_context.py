"""The remedy `context`: translates a title along with its body, and keeps only the title."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from shortmt.progress import warn_once
from shortmt.remedies.base import Remedy
from shortmt.sections import Count, Section

if TYPE_CHECKING:
    from shortmt.study.job_files import JobFiles
    from shortmt.systems.translator import Segment, Translator


class InContextSettings(Section):
    """The remedy `context`."""

    longest: Count = 10
    """The most words in a text that is given its context. Longer texts are translated alone."""
    words: Count = 30
    """The context is cut to its first sentence, and to this many words."""


class InContext(Remedy):
    version = 2
    systems: ClassVar[dict[str, dict[str, Any]]] = {"context": {"in_context": True}}

    in_context: bool = False
    """Translate a title along with its body, or a string with its comment, and keep only it."""
    settings: InContextSettings = InContextSettings()
    """The remedy `context`."""

    def needed_files(self, files: JobFiles) -> list[Path]:
        return [files.data.collected]  # It has the checksums of the contexts.

    def translations(self, segments: Sequence[Segment], inner: Translator) -> list[str]:
        from shortmt.remedies.joining import joined, title_of

        how = inner.languages, self.settings.longest, self.settings.words
        whole = {
            one: one._replace(text=text, stays_whole=True)
            for one in segments
            if (text := joined(one, *how))
        }
        if not any(one.context for one in segments):
            warn_once("`context` changes nothing for strings that have no body or comment.")
        outputs = zip(whole, inner.translations(list(whole.values())), strict=True)
        found = {one: title_of(output, one, inner.languages) for one, output in outputs}
        alone = [one for one in dict.fromkeys(segments) if not found.get(one)]
        found |= zip(alone, inner.translations(alone), strict=True)
        return [found[one] for one in segments]
