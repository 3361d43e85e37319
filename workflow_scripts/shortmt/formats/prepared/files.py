"""The files of a prepared corpus."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Side = Literal["src", "tgt"]
SIDES: tuple[Side, ...] = ("src", "tgt")


@dataclass(frozen=True)
class DataFiles:
    """A pair's corpus, prepared once for all systems."""

    folder: Path
    variant: str = ""
    """Tells apart the fragments of systems that cut them with settings of their own."""

    def with_variant(self, variant: str) -> "DataFiles":
        return DataFiles(self.folder, variant)

    @property
    def downloads(self) -> Path:
        return self.folder / "downloads.json"

    def raw(self, split: str, side: str) -> Path:
        """Clean text; the side `meta` has each line's part, document and original language."""
        return self.folder / "raw" / f"{split}.{side}"

    @property
    def collected(self) -> Path:
        return self.folder / "collected.json"

    def words(self, split: str, side: str) -> Path:
        return self.folder / "words" / f"{split}.{side}"

    def subwords(self, split: str, side: str) -> Path:
        return self.folder / "subwords" / f"{split}.{side}"

    def segments(self, split: str) -> Path:
        return self.folder / f"{split}.segments.tsv"

    @property
    def learned(self) -> Path:
        """The truecasing lists and BPE merges."""
        return self.folder / "learned"

    def tokenized_shard(self, shard: int | str) -> Path:
        return self.folder / "shards" / f"words{shard}"

    @property
    def learned_from_shards(self) -> Path:
        return self.folder / "shards" / "learned"

    def segmented_shard(self, shard: int | str) -> Path:
        return self.folder / "shards" / f"subwords{shard}"

    @property
    def prepared(self) -> Path:
        return self.folder / "prepared.json"

    def inputs(self, view: str, split: str) -> Path:
        """The file of model inputs: each source's subwords, preceded by any context."""
        if view == "plain":
            return self.subwords(split, "src")
        return self.folder / view / f"{split}.src"

    def matches(self, view: str, split: str) -> Path:
        return self.folder / view / f"{split}.matches.tsv"

    def fragments(self, side: str) -> Path:
        """The subwords of fragments cut from training pairs. The side `tsv` has their lengths."""
        return self.folder / f"fragments{self.variant}" / f"train.{side}"

    def binary(self, view: str) -> Path:
        return self.folder / "binary" / view


HeldOut = Literal["dev", "test"]
HELD_OUT: tuple[HeldOut, ...] = ("dev", "test")
SPLITS = ("train", *HELD_OUT)
