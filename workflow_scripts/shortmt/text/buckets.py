"""Length buckets. Bucket 0 holds the short texts."""

from bisect import bisect_left
from itertools import pairwise
from typing import Literal

from pydantic import Field, field_validator

from shortmt.sections import Count, Section

ALL = "all"
DEFAULT_EDGES = (10, 20, 30, 40, 50)
Unit = Literal["subwords", "words"]


class Buckets(Section):
    """How segments are grouped by the length of their source."""

    edges: list[Count] = Field(default=list(DEFAULT_EDGES), min_length=1)
    """The greatest source length in each bucket. One more bucket takes all longer segments."""
    unit: Unit = "subwords"
    """The unit of source length: `subwords`, or `words` (Moses or jieba tokens)."""

    @field_validator("edges")
    @classmethod
    def _rising(cls, edges: list[int]) -> list[int]:
        if any(low >= high for low, high in pairwise(edges)):
            raise ValueError(f"the edges must rise. Did you mean {sorted(set(edges))}?")
        return edges

    @property
    def labels(self) -> list[str]:
        closed = [f"[{low + 1},{high}]" for low, high in pairwise([0, *self.edges])]
        return [*closed, f"[{self.edges[-1] + 1},inf)"]

    def index(self, length: int) -> int:
        return bisect_left(self.edges, length)
