"""All the records of one language pair, lined up by segment."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import compress, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from shortmt.errors import UserError
from shortmt.files import iter_lines, read_json, read_lines
from shortmt.formats.prepared import (
    COLUMNS,
    HELD_OUT,
    can_be_scored,
    read_segments,
    references_by_line,
)
from shortmt.progress import counted
from shortmt.statistics.counts import Counts, Mask
from shortmt.statistics.plans import READS_REFERENCES, PairPlan, SystemPlan
from shortmt.statistics.scored import Scored, TestSet, notes
from shortmt.statistics.settings import Advice, Statistics
from shortmt.study.layout import Layout, RunFiles
from shortmt.study.tables.grid_choice import with_chosen
from shortmt.text.buckets import Buckets
from shortmt.text.languages import languages_of
from shortmt.tsv import read_table

LOOKS_UP = "with `lookup`: it copies translations from a memory or a glossary"


class Evidence(Scored):
    """A study's results for one language pair. Segments are numbered through dev and then test."""

    def __init__(
        self,
        layout: Layout,
        pair: PairPlan,
        buckets: Buckets,
        statistics: Statistics,
        advice: Advice | None = None,
        with_points: bool = False,
        choices: Mapping[str, str] | None = None,
    ) -> None:
        """A grid is one system, as `with_chosen` gives it. `with_points` lists its points."""
        pair = pair if with_points else with_chosen(layout, pair, choices)
        self.advice = advice or Advice()
        self.layout, self.data = layout, layout.data(pair.name)
        frames = [self._segments(split).assign(split=split) for split in HELD_OUT]
        self.segments = segments = pd.concat(frames, ignore_index=True)
        self.sizes = {split: len(frame) for split, frame in zip(HELD_OUT, frames, strict=True)}
        # A segment with no document id counts as a separate document.
        known = segments.groupby(["split", "document"]).ngroup().to_numpy(np.int64)
        documents = np.where(segments["document"] > 0, known, -1 - np.arange(len(segments)))
        splits = self._splits(pair)
        super().__init__(pair, buckets, statistics, segments[buckets.unit], documents, splits)

    def _segments(self, split: str) -> pd.DataFrame:
        return read_segments(self.data, split)

    def _has_reference(self, split: str) -> Mask:
        firsts = [own[0] for own in references_by_line(self.data, split)]
        return can_be_scored(read_lines(self.data.raw(split, "src")), [firsts])

    def _splits(self, pair: PairPlan) -> dict[str, Mask]:
        """dev, test, the study's unions, and test by part and by original language.

        A segment that has no reference is in none of them.
        """
        scored = np.concatenate(list(map(self._has_reference, HELD_OUT)))
        column = {key: self.segments[key].to_numpy() for key in ("split", "part", "origin")}
        found: dict[str, Mask] = {split: scored & (column["split"] == split) for split in HELD_OUT}
        for name, parts in pair.combined.items():
            found[name] = np.any([found[part] for part in parts], axis=0)
        for key, prefix in (("part", "test:"), ("origin", "test:from-")):
            values = pd.unique(column[key][found["test"]])
            for value in filter(None, values if len(values) > 1 else ()):
                found[prefix + value] = found["test"] & (column[key] == value)
        return found

    def splits_of(self, *systems: SystemPlan) -> list[str]:
        shared = [split for split in HELD_OUT if all(split in s.splits for s in systems)]
        covered = self.segments["split"].isin(shared).to_numpy()
        return [name for name, rows in self.splits.items() if covered[rows].all()]

    def split_of_part(self, part: str) -> str | None:
        parts = set(self.segments["part"][self.splits["test"]])
        if part not in parts:
            return None
        return f"test:{part}" if len(parts) > 1 else "test"

    def runs(self, system: SystemPlan) -> dict[int, RunFiles]:
        return self._runs_in(system.folder or system.name, system.seeds)

    def _runs_in(self, folder: str, seeds: Iterable[int]) -> dict[int, RunFiles]:
        return {seed: self.layout.run(self.pair.name, folder, seed) for seed in seeds}

    def systems_with(self, analysis: str) -> list[SystemPlan]:
        return [system for system in self.pair.systems if analysis in system.analyses]

    def placed(self, frames: Mapping[Any, pd.DataFrame]) -> pd.DataFrame:
        """Records of several splits as one frame, indexed by segment."""
        start = {"dev": 0, "test": self.sizes["dev"]}
        placed = [
            frame.set_index(frame["line"].to_numpy(np.int64) - 1 + start[split])
            for split, frame in frames.items()
        ]
        return pd.concat(placed)

    def records(self, system: SystemPlan, seed: int) -> pd.DataFrame:
        run = self.runs(system)[seed]
        frames = {split: read_table(run.records(split)) for split in system.splits}
        for split, frame in frames.items():
            if len(frame) != self.sizes[split]:
                raise UserError(
                    f"{run.records(split)} has {len(frame):,} records, but {split} has "
                    f"{self.sizes[split]:,} segments. Delete it, and run the study again."
                )
        return self.placed(frames)

    @cached_property
    def _scored_on_test(self) -> Mask:
        return self.splits["test"][self.sizes["dev"] :]

    def test_text(self, system: SystemPlan, seed: int) -> list[str]:
        lines = read_lines(self.runs(system)[seed].hypotheses("test"))
        return list(compress(lines, self._scored_on_test))

    @cached_property
    def test_set(self) -> TestSet:  # type: ignore[override]
        rows = self._scored_on_test
        sources = list(compress(read_lines(self.data.raw("test", "src")), rows))
        by_line = compress(references_by_line(self.data, "test"), rows)
        references = list(zip_longest(*by_line, fillvalue=""))
        language = languages_of(self.pair.name).target
        return TestSet(sources, references, language, rows=np.flatnonzero(rows))

    def on_test(self, frames: Iterable[pd.DataFrame]) -> Counts:
        return self.counts([self.placed({"test": frame}) for frame in frames])

    @cached_property
    def toys(self) -> dict[int, Any]:
        return {seed: read_json(self.layout.toy(seed)) for seed in self.pair.toy_seeds}

    @cached_property
    def prepared(self) -> Any:
        return read_json(self.data.prepared)

    @cached_property
    def training_lengths(self) -> "pd.Series[int]":
        return read_segments(self.data, "train", [self.buckets.unit])[self.buckets.unit]

    def training_words(self) -> Counter[str]:
        lines = iter_lines(self.data.words("train", "tgt"))
        lines = counted(lines, "training lines counted", self.prepared["segments"]["train"])
        return Counter(word for line in lines for word in line.lower().split())

    def training(self, system: SystemPlan) -> dict[int, Any]:
        folder = system.model_folder or system.folder or system.name
        runs = self._runs_in(folder, system.seeds if system.trains else ())
        return {seed: read_json(run.training) for seed, run in runs.items()}

    def note(self, system: SystemPlan) -> str:
        chosen = f"chosen on dev: {system.point.label}" if system.point and system.folder else ""
        return notes(self._caveat(system), LOOKS_UP if system.looks_up else "", chosen)

    def _caveat(self, system: SystemPlan) -> str:
        if system.context == "pair":
            return READS_REFERENCES
        if system.kind == "phrase-based":
            record = self.training(self.pair.lineage(system)[-1])[system.seeds[0]]
            return (
                f"trained on {record['train_pairs']:,} of {self.prepared['segments']['train']:,} "
                f"pairs, tuned on {record['tune_pairs']:,}"
            )
        return ""


class ToyEvidence(Evidence):
    """The toy makes its own strings, so its tables and figures do not wait for a corpus."""

    def _segments(self, split: str) -> pd.DataFrame:
        return pd.DataFrame(columns=list(COLUMNS), dtype=int)

    def _has_reference(self, split: str) -> Mask:
        return np.empty(0, bool)
