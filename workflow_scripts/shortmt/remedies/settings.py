"""The settings that several remedies share."""

from typing import Literal

from pydantic import Field

from shortmt.sections import Count, Fraction, Section


class Memory(Section):
    """The search for translation-memory matches."""

    floor: Fraction = 0
    """A match is used only if its similarity to the source, from 0 to 1, is above this."""
    window: Count = 10
    """In a split without document ids, search this many lines before and after the segment."""
    max_entries: Count | None = None
    """`tm-train` searches at most this many training pairs, evenly spread; by default, all."""


Utility = Literal["chrf", "ter", "both"]
RewardGoal = Literal["length", "ter"]


class Candidates(Section):
    """The n-best list that the remedies `length_reward` and `mbr` rerank."""

    beam: Count = 12
    """The beam size for the n-best list. The output of plain decoding is added to the list."""
    sharpness: float = Field(default=1, ge=0)
    """`mbr` weights each candidate by its probability to this power. At 0 the weights are equal."""


class Choice(Section):
    """The settings for reranking an n-best list, apart from the length reward."""

    mbr: Utility | None = None
    """The utility metric for MBR decoding. If None, the candidate with the highest score wins."""
    sharpness: float = 1
    """As in `candidates`."""
    case_sensitive: bool = False
    """As in `scoring`."""


Context = Literal["source", "pair", "train"]
