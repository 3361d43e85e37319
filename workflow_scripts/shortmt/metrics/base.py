"""The base classes of metrics."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shortmt.errors import UserError
from shortmt.metrics.options import MetricOptions
from shortmt.metrics.sums import Statistic, Sums, Values, mean_of

T = TypeVar("T")


class Lines(NamedTuple):
    """How a list of texts is laid out: each line's references, and then its translations."""

    firsts: NDArray[np.int64]
    """The index of each line's first text, followed by the total number of texts."""
    references: int

    @property
    def translations(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each translation's place among the texts, and the places of its references."""
        first = np.repeat(self.firsts[:-1], np.diff(self.firsts))
        own = np.flatnonzero(np.arange(len(first)) - first >= self.references)
        return own, first[own, None] + np.arange(self.references)


@dataclass(frozen=True)
class Batch:
    """Some distinct translations to score. A metric gives one number for each of `outputs`."""

    sources: Sequence[str]
    """The source of each output."""
    language: str
    """The target language, such as `de`."""
    scoring: MetricOptions
    split: Callable[[str], Sequence[str]]
    """Splits a text in the target language into the words that TER counts."""
    texts: Sequence[str]
    """The outputs and references together, as the compiled metrics take them."""
    lines: Lines
    """Says which of `texts` belong together."""
    source_language: str
    """Empty if it is not known."""
    syntaxes: Sequence[str]
    """Each source's message syntax, such as `c-format`. Empty where no catalogue states one."""
    compared: Callable[[str], Sequence[str]]
    """Like `split`, but without the differences that cost no edit, such as invisible marks."""
    locales: tuple[str, str]
    """The pair's full codes, such as `en` and `de_CH`."""
    fuller: "Batch | None" = None
    """The batch from which `against_first` made this one."""

    def against_first(self) -> "Batch":
        """The same outputs, with the first reference alone."""
        firsts, own = self.lines.firsts, self.lines.translations[0]
        kept = np.union1d(firsts[:-1], own)
        texts = [self.texts[index] for index in kept.tolist()]
        return replace(self, texts=texts, lines=Lines(kept.searchsorted(firsts), 1), fuller=self)

    @cached_property
    def _known(self) -> dict[object, object]:
        return {}

    def once(self, compare: Callable[["Batch"], T]) -> T:
        """`compare` of this batch or the fuller one. Heed only this batch's references in it."""
        batch = self.fuller or self
        if compare not in batch._known:
            batch._known[compare] = compare(batch)
        return cast(T, batch._known[compare])

    @cached_property
    def outputs(self) -> list[str]:
        return [self.texts[index] for index in self.lines.translations[0].tolist()]

    @cached_property
    def references(self) -> list[list[str]]:
        """All the references of each output. A blank one is left out if the line has another."""
        found, count = list[list[str]](), self.lines.references
        for first, end in pairwise(self.lines.firsts.tolist()):
            own = list(self.texts[first : first + count])
            found += map(list, [list(filter(str.strip, own)) or own] * (end - first - count))
        return found


class Metric:
    """A function of counts that are summed over segments, as BLEU is.

    Summing is what gives it a value in every bucket, confidence intervals and comparisons.
    """

    name: ClassVar[str]
    """The metric's name in the registry and in tables."""
    better: ClassVar[Literal["lower", "higher"] | None]
    """Whether `lower` or `higher` values are better, or None for neither."""
    counts: ClassVar[tuple[str, ...]] = ()
    """The columns of a segment's record that `count` fills."""
    counts_with_reference: ClassVar[tuple[str, ...]] = ()
    """Further columns, which `count` fills only where there is a reference."""
    runs_a_model: ClassVar[bool] = False
    """Whether it runs a neural model, so that a study scores on a GPU."""
    needs_reference: ClassVar[bool] = True
    always: ClassVar[bool] = False
    """If false, the metric is computed only when `scoring.metrics` or `--metric` names it."""
    version: ClassVar[int] = 1
    """Increase this when a code change alters the results, so that studies are scored again."""

    def count(self, batch: Batch) -> Mapping[str, Any]:
        """Map each name in `counts` to one number for each output in `batch`."""
        raise NotImplementedError

    def value(self, sums: Sums) -> Values:
        """Compute the metric from `sums`: the counts and `segments`, as same-shape arrays."""
        raise NotImplementedError

    def statistics(self) -> dict[str, Statistic]:
        """Return the statistics to report, by name. A metric such as TER has several."""
        return {self.name: self.value}

    def statistics_of(self, counts: Collection[str]) -> dict[str, Statistic]:
        """Those of `statistics` that records with these columns can give."""
        return self.statistics() if set(counts_of(self)) <= set(counts) else {}

    def local_files(self, scoring: MetricOptions) -> list[Path]:
        """The user's files that the scores depend on, such as a checkpoint."""
        return []

    def require_languages(self, scoring: MetricOptions, codes: Sequence[str]) -> None:
        """Raise a UserError if the metric cannot judge one of these languages, such as `pt_BR`."""

    def fetch(self, scoring: MetricOptions) -> None:
        """Download what the metric needs. A study calls this first, as its jobs may be offline."""

    def signature(self, scoring: MetricOptions) -> str:
        """What a reader needs to reproduce the figures, such as a model's name. May be empty."""
        return ""


class SegmentMetric(Metric):
    """A score for each segment, of which the tables give the mean."""

    def score(self, batch: Batch) -> ArrayLike:
        """A number for each output."""
        raise NotImplementedError

    def count(self, batch: Batch) -> Mapping[str, Any]:
        scores = np.asarray(self.score(batch), dtype=float)
        if scores.shape != (len(batch.outputs),) or not np.isfinite(scores).all():
            raise UserError(f"The metric `{self.name}` must give one finite score for each output.")
        return {self.name: scores}

    def value(self, sums: Sums) -> Values:
        return mean_of(self.name)(sums)


def counts_of(metric: Metric) -> tuple[str, ...]:
    return (metric.name,) if isinstance(metric, SegmentMetric) else metric.counts
