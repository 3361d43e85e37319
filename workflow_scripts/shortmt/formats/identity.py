"""What tells a catalogue's message from others that have the same source text."""

import re
from typing import NamedTuple
from xml.etree.ElementTree import Element


class Identity(NamedTuple):
    msgctxt: str = ""
    """gettext's `msgctxt`, or its like. A text under another one is another message."""
    key: str = ""
    """Its id, where that is not its text."""
    numbers: tuple[float, ...] = ()
    """Those of its plural form, if the message has other forms with the same source."""
    is_description: bool = False
    """Whether `msgctxt` comes from a field that people also use for notes."""


# The end of a plural form's id, as gettext's converters and Xcode write it.
FORM_IN_ID = re.compile(r"(\[\d\])$|(?:plural\.|/)(zero|one|two|few|many|other)(?::dict/:string)?$")
DEVICE_IN_ID = re.compile(r"\|==\|(device\.(?!other)\w+)")
CONTEXT_TYPES = ("msgctxt", "x-plural-form")


def of_xliff(unit: Element) -> Identity:
    """Angular calls a msgctxt a meaning. A plural form is a unit of its own, and counts as one."""
    key = unit.get("id", "")
    contexts = (
        c for c in unit.iter("context") if c.get("context-type", "").endswith(CONTEXT_TYPES)
    )
    meanings = (n for n in unit.iter("note") if "meaning" in (n.get("from"), n.get("category")))
    names = [one.text or "" for one in (*contexts, *meanings)]
    if form := FORM_IN_ID.search(key):
        names.append(form[1] or form[2])
    return Identity(" ".join(names + DEVICE_IN_ID.findall(key)), key)
