"""What tells a catalogue's message from others that have the same source text."""

from typing import NamedTuple


class Identity(NamedTuple):
    msgctxt: str = ""
    """gettext's `msgctxt`, or its like. A text under another one is another message."""
    key: str = ""
    """Its id, where that is not its text."""
    numbers: tuple[float, ...] = ()
    """Those of its plural form, if the message has other forms with the same source."""
