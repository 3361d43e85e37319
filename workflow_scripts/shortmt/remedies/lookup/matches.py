"""Exact matches in a translation memory."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from shortmt.remedies.lookup.reading import Entry
from shortmt.systems.translator import Segment
from shortmt.text.cleaning import clean
from shortmt.text.messages import faults


def _key(text: str) -> tuple[str, ...]:
    """Line breaks and tabs lay a message out, so they must match. Other white space need not."""
    pieces = re.split(r"([\n\t])", text.strip())
    pieces[::2] = map(clean, pieces[::2])
    return tuple(pieces)


def _is_same_message(entry: Entry, segment: Segment) -> bool:
    """Whether an entry with the segment's text also has its msgctxt and its plural form."""
    theirs, ours = entry.identity, segment.identity
    if ours is None:  # Plain text has no msgctxt, but may have been given one as its context.
        is_open = not theirs.msgctxt or theirs.is_description
        is_given = bool(entry.context) and entry.context == clean(segment.context)
        return not theirs.numbers and (is_open or is_given)
    is_same_form = {*ours.numbers} <= {*theirs.numbers} if ours.numbers else not theirs.numbers
    return is_same_form and clean(theirs.msgctxt) == clean(ours.msgctxt)


def _commonest(entries: list[Entry]) -> str | None:
    """The earliest wins a tie, unless notes or ids show that the texts serve different ends."""
    ranked = Counter(one.target for one in entries).most_common()
    tied = {target for target, count in ranked if count == ranked[0][1]}
    uses = {(one.context, one.identity.key) for one in entries if one.target in tied}
    return None if len(tied) > 1 and len(uses) > 1 else ranked[0][0]


class Matches:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self._found: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
        for entry in entries:
            self._found[_key(entry.source)].append(entry)

    def translation(self, segment: Segment) -> str | None:
        """The commonest translation of the same message that keeps the source's codes.

        Entries with the segment's own id come first, and then those with its own context.
        """
        text, context = segment.text, clean(segment.context)
        before, after = text[: len(text) - len(text.lstrip())], text[len(text.rstrip()) :]
        entries = [one for one in self._found.get(_key(text), []) if _is_same_message(one, segment)]
        targets = {one.target for one in entries}
        sound = {one for one in targets if not faults(text, before + one + after, segment.syntax)}
        entries = [one for one in entries if one.target in sound]
        key = segment.identity and segment.identity.key
        closest = (
            [one for one in entries if key and one.identity.key == key]
            or [one for one in entries if one.context == context]
            or entries
        )
        found = _commonest(closest) if closest else None
        return found and before + found + after
