"""Tells a draft, which its file marks as not yet reviewed, from a translation to rely on."""

from collections.abc import Mapping
from xml.etree.ElementTree import Element

APPROVED = ("final", "signed-off", "reviewed")
# Every other state of XLIFF 1.2 and 2 asks for work, and a tool's own one cannot be known.
DONE = ("translated", *APPROVED)
OUR_SUBSTATE = "shortmt:needs-review"
# The qualifiers of XLIFF 1.2 for a machine's text, another source's text, and a rejected one.
UNCHECKED = ("mt-suggestion", "leveraged-mt", "tm-suggestion", "fuzzy-match", "id-match", "reject")
TRADOS_DRAFTS = ("Draft", "RejectedTranslation", "RejectedSignOff")
MEMOQ_DRAFTS = ("NotStarted", "PartiallyEdited", "PreTranslated", "MachineTranslated", "Rejected")
TMX_MACHINE = "MT!"
MARK_COLUMNS = {"fuzzy", "Fuzzy", "FUZZY", "state", "State", "STATE"}


def tracks_states(root: Element) -> bool:
    """Whether a segment of XLIFF 2 that has no state is `initial`, as the standard says.

    Many tools write no state at all, even on finished translations.
    """
    return any(segment.get("state") in DONE for segment in root.iter("segment"))


def in_xliff(segment: Element, has_states: bool) -> bool:
    """`segment` is a `trans-unit` of XLIFF 1.2, or a `segment` of XLIFF 2."""
    if (target := segment.find("target")) is None:
        return False
    state = target.get("state") or segment.get("state")
    if state and state not in DONE:
        return True
    if state in APPROVED or segment.get("approved") == "yes":
        return False
    return (
        (not state and (has_states or segment.get("approved") == "no"))
        or target.get("state-qualifier", "").startswith(UNCHECKED)
        or segment.get("subState") == OUR_SUBSTATE
        or segment.get("status") in MEMOQ_DRAFTS
        or any(one.get("conf") in TRADOS_DRAFTS for one in segment.findall("seg-defs/seg"))
    )


def in_tmx(*parts: Element) -> bool:
    """Whether a machine was the last to write a unit, or one of its variants."""
    return any((one.get("changeid") or one.get("creationid")) == TMX_MACHINE for one in parts)


def in_table(cells: Mapping[str, str]) -> bool:
    """A catalogue that was saved as a table keeps its marks in a column."""
    marks = {n.lower(): cells[n].strip().lower() for n in cells.keys() & MARK_COLUMNS}
    is_fuzzy = marks.get("fuzzy") in ("fuzzy", "true", "yes", "1")
    return is_fuzzy or marks.get("state", "").startswith(("needs-", "needs_"))
