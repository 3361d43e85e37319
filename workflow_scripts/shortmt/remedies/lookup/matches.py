"""Exact matches in a translation memory."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from shortmt.backends.translator import Segment
from shortmt.formats.text import clean
from shortmt.messages import faults


class Matches:
    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._targets: dict[str, Counter[str]] = defaultdict(Counter)
        for source, target in pairs:
            self._targets[source][target] += 1

    def translation(self, segment: Segment) -> str | None:
        """The commonest translation that keeps the source's codes. The earliest wins a tie."""
        text = segment.text
        # Entries are read with their white space collapsed, so one would lose a message's lines.
        if "\n" in text.strip() or not (targets := self._targets.get(clean(text))):
            return None
        sound = (t for t, _ in targets.most_common() if not faults(text, t, segment.syntax))
        before, after = text[: len(text) - len(text.lstrip())], text[len(text.rstrip()) :]
        return next((before + target + after for target in sound), None)
