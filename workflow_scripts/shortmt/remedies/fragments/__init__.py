"""The remedy `fragments`: adds short training pairs that are cut out of long ones."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field

from shortmt.files import iter_lines
from shortmt.formats.prepared import SIDES, DataFiles
from shortmt.remedies.base import Remedy
from shortmt.sections import Count, Section
from shortmt.study.jobs import PairJob, short_bucket
from shortmt.text.buckets import Buckets

if TYPE_CHECKING:
    from shortmt.formats.pieces import Piece
    from shortmt.study.schema.study import Study


Share = Annotated[float, Field(ge=0, le=1)]


class Fragments(Section):
    """Short training pairs that are cut from long ones."""

    share: float = Field(default=0.25, gt=0)
    """The maximum number of fragments, as a share of the number of training pairs."""
    min_words: Count = 1
    """The minimum source words in a fragment. The maximum is the short bucket's upper edge."""
    punctuated: Share = 0.5
    """The share of fragments that get their sentence's final punctuation. The rest have none."""
    recased: Share = 0.1
    """The share of fragments that are changed to lower case, title case or upper case."""
    max_pairs: Count = 500_000
    """Cut fragments from at most this many training pairs, evenly spaced through the corpus."""


class FragmentsJob(PairJob):
    version = 1
    fragments: Fragments
    short: Buckets
    variant: str = ""
    """Tells apart the fragments of systems with settings of their own."""

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        own = study.cutting(wildcards.get("variant", ""))
        return {"fragments": own.fragments, "short": short_bucket(study)}


class AddFragments(Remedy):
    """Adds fragments to the training data.

    Word alignment is slow, so a separate stage cuts the fragments once for all systems.
    """

    built_into = "fragments"
    systems: ClassVar[dict[str, dict[str, Any]]] = {"fragments": {"fragments": True}}

    fragments: bool = False
    """Add short training pairs that are cut from long ones."""
    settings: Fragments = Fragments()
    """The remedy `fragments`."""

    def pieces(self, data: DataFiles) -> Iterator[Piece]:
        from shortmt.formats.pieces import Piece

        _, *table = (row.split("\t") for row in iter_lines(data.fragments("tsv")))
        texts = (iter_lines(data.fragments(side)) for side in SIDES)
        for (line, words, _), source, target in zip(table, *texts, strict=True):
            yield Piece(int(line), int(words), source.split(), target.split())
