"""Tells a draft, which its file marks as not yet reviewed, from a translation to rely on."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple
from xml.etree.ElementTree import Element

REVIEW_THEM = "Approve them in your translation tool, or give reviewed translations."
APPROVED = ("final", "signed-off", "reviewed")
# Every other state of XLIFF 1.2 and 2 asks for work, and a tool's own one cannot be known.
DONE = ("translated", *APPROVED)
OUR_SUBSTATE = "shortmt:needs-review"
# The qualifiers of XLIFF 1.2 for a machine's text, another source's text, and a rejected one.
UNCHECKED = ("mt-suggestion", "leveraged-mt", "tm-suggestion", "fuzzy-match", "id-match", "reject")
TRADOS_DRAFTS = ("Draft", "RejectedTranslation", "RejectedSignOff")
TRADOS_DONE = ("Translated", "ApprovedTranslation", "ApprovedSignOff")
TRADOS_MACHINE = re.compile("[an]?mt|(adaptive)?machinetranslation|automatic-?translation", re.I)
MEMOQ_DRAFTS = ("NotStarted", "PartiallyEdited", "PreTranslated", "MachineTranslated", "Rejected")
TMX_MACHINE = "MT!"
STATE_COLUMN = re.compile(r"(translation|target|review|approval)?(state|status)|statequalifier")
# A table's `state` may be Ohio and its `status` 200, so only the words for a draft count.
DRAFT_STARTS = (*UNCHECKED, *TRADOS_DRAFTS, *MEMOQ_DRAFTS, "needs", "pending", "waiting", "machine")
DRAFT_WORDS = ("new", "initial", "fuzzy", "stale", "mt", "todo", "in review", "to review")
NOT_DONE = "(un|not)(translated|reviewed|approved|confirmed|verified)"


class Workflow(NamedTuple):
    """Which marks an XLIFF file uses. Only then does a missing or default one say anything."""

    has_states: bool
    """Many tools write no state in XLIFF 2, even on finished translations."""
    has_approvals: bool
    """Where reviews are switched off, Weblate writes `approved="no"` on finished translations."""


def workflow_of(root: Element) -> Workflow:
    # The state that shortmt gives to what it fills says nothing about the other segments.
    states = (
        one.get("state")
        for one in root.iter("segment")
        if one.get("subState") != OUR_SUBSTATE or one.get("state") in DONE
    )
    return Workflow(any(states), root.find(".//trans-unit[@approved='yes']") is not None)


def _in_trados(level: str, origin: str) -> bool:
    is_machines = bool(TRADOS_MACHINE.fullmatch(origin))
    return level in TRADOS_DRAFTS or (is_machines and level not in TRADOS_DONE)


def in_xliff(segment: Element, workflow: Workflow) -> bool:
    """`segment` is a `trans-unit` of XLIFF 1.2, or a `segment` of XLIFF 2."""
    if (target := segment.find("target")) is None:
        return False
    state = target.get("state") or segment.get("state")
    if state and state not in DONE:
        return True
    if state in APPROVED or segment.get("approved") == "yes":
        return False
    in_trados = segment.findall("seg-defs/seg")
    return (
        (not state and workflow.has_states)
        or (segment.get("approved") == "no" and (not state or workflow.has_approvals))
        or target.get("state-qualifier", "").startswith(UNCHECKED)
        or segment.get("subState") == OUR_SUBSTATE
        or segment.get("status") in MEMOQ_DRAFTS
        or any(_in_trados(one.get("conf", ""), one.get("origin", "")) for one in in_trados)
    )


def in_tmx(*parts: Element) -> bool:
    """Whether a unit or one of its variants is unconfirmed, or was last written by a machine."""
    for part in parts:
        said = {p.get("type", "").lower(): (p.text or "").strip() for p in part.findall("prop")}
        if _in_trados(said.get("x-confirmationlevel", ""), said.get("x-origin", "")):
            return True
    return any((one.get("changeid") or one.get("creationid")) == TMX_MACHINE for one in parts)


def _bare(text: str) -> str:
    """`Needs Review`, `needs_review` and `needs-review` are one word."""
    return re.sub(r"[\s_-]", "", text.lower())


DRAFT_STATE = re.compile(
    "|".join([*(f"{_bare(start)}.*" for start in DRAFT_STARTS), *map(_bare, DRAFT_WORDS), NOT_DONE])
)
YES, NO = re.compile("fuzzy|true|yes|1"), re.compile("false|no|0")
FLAG_COLUMNS = {"fuzzy": YES, "needsreview": YES, "approved": NO, "reviewed": NO}


@lru_cache(16)
def _marks(names: tuple[str, ...]) -> dict[str, re.Pattern[str]]:
    """The columns that can mark a draft, each with the values that do."""
    own = {name: _bare(name.rpartition(".")[2]) for name in names}  # JSON's keys may be nested.
    states = {name: DRAFT_STATE for name in names if STATE_COLUMN.fullmatch(own[name])}
    return states | {name: FLAG_COLUMNS[own[name]] for name in names if own[name] in FLAG_COLUMNS}


def in_table(cells: Mapping[str, str]) -> bool:
    """A catalogue that was saved as a table keeps its marks in a column."""
    return any(says.fullmatch(_bare(cells[name])) for name, says in _marks(tuple(cells)).items())
