"""Exact matches in a translation memory."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from shortmt.backends.translator import Segment
from shortmt.formats.text import clean
from shortmt.messages import faults
from shortmt.remedies.lookup.reading import Entry


def _key(text: str) -> tuple[str, ...]:
    """Line breaks and tabs lay a message out, so they must match. Other white space need not."""
    pieces = re.split(r"([\n\t])", text.strip())
    pieces[::2] = map(clean, pieces[::2])
    return tuple(pieces)


class Matches:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self._found: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
        for entry in entries:
            self._found[_key(entry.source)].append(entry)

    def translation(self, segment: Segment) -> str | None:
        """The commonest translation that keeps the source's codes. The earliest wins a tie.

        Entries with the segment's own context come before all others.
        """
        text, entries = segment.text, self._found.get(_key(segment.text), [])
        context = clean(segment.context)
        own = [one for one in entries if one.context == context]
        before, after = text[: len(text) - len(text.lstrip())], text[len(text.rstrip()) :]
        ranked = (
            before + target + after
            for some in (own, entries)
            for target, _ in Counter(one.target for one in some).most_common()
        )
        return next((one for one in ranked if not faults(text, one, segment.syntax)), None)
