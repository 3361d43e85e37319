"""Scored translations of one test set: the common input of a study's and a diagnosis's tables."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from itertools import compress
from multiprocessing.pool import ThreadPool
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from shortmt.formats.prepared import bucket_indices
from shortmt.metrics.measures import REFERENCE_SCORES, flag_columns
from shortmt.metrics.sums import Statistic, Sums, Values
from shortmt.parallel import workers_for
from shortmt.progress import counted
from shortmt.spool import Spool
from shortmt.statistics.counts import Counts, Mask
from shortmt.statistics.intervals import Bootstrap, Estimate, Exposure, allowing_for
from shortmt.statistics.plans import PairPlan, SystemPlan
from shortmt.statistics.settings import Statistics
from shortmt.text.buckets import ALL, Buckets
from shortmt.text.languages import Languages, codes_of
from shortmt.text.tokens import remembering_tokens

Row = dict[str, Any]


@dataclass(frozen=True)
class TestSet:
    __test__ = False  # Despite its name, it is nothing for pytest to run.

    sources: Sequence[str]
    references: Sequence[Sequence[str]]
    """Any number of reference translations, each with one line for each source."""
    tokenizer: str | None
    """The language whose tokeniser splits the translations, or None if already tokenised."""
    syntaxes: Sequence[str] = ()
    """Each source's message syntax, such as `c-format`, where a catalogue states it."""
    rows: NDArray[np.intp] | None = None
    """Each segment's place in its file, from 0, if those with no reference are left out."""

    def line(self, row: int) -> int:
        """A segment's number in its file, from 1."""
        return 1 + (row if self.rows is None else int(self.rows[row]))

    def first_references(self, forms: Sequence[Sequence[str]] = ()) -> Iterator[str]:
        """For each segment, its first reference that is not blank, or its form in `forms`."""
        lines = zip(*self.references, strict=True), zip(*forms or self.references, strict=True)
        return (next(compress(own, texts), "") for texts, own in zip(*lines, strict=True))


class Term(NamedTuple):
    """One system's counts, with the sign that they have in an effect."""

    system: SystemPlan
    counts: Counts
    sign: int = 1


class Scored(ABC):
    test_set: TestSet
    weights: Values | None = None
    """Each test line's weight, if any were given."""

    def __init__(
        self,
        pair: PairPlan,
        buckets: Buckets,
        statistics: Statistics,
        lengths: ArrayLike,
        documents: NDArray[np.int64],
        splits: dict[str, Mask],
    ) -> None:
        self.pair, self.buckets, self.statistics = pair, buckets, statistics
        self.lengths, self.bucket = np.asarray(lengths), bucket_indices(lengths, buckets)
        self.documents = documents
        self.splits = splits
        self._qualities: dict[str, Counts] = {}

    @abstractmethod
    def records(self, system: SystemPlan, seed: int) -> pd.DataFrame:
        """One run's records, indexed by segment."""

    @abstractmethod
    def test_text(self, system: SystemPlan, seed: int) -> Sequence[str]:
        """One run's translation of the split `test`."""

    def _tokens(self, texts: Iterable[str]) -> Sequence[str]:
        tokens = remembering_tokens(self.test_set.tokenizer)
        return Spool(tokens(text).packed for text in texts)

    def output_tokens(self, system: SystemPlan, seed: int) -> Sequence[str]:
        """The tokens of `test_text` that TER counts, packed."""
        return self._tokens(self.test_text(system, seed))

    @cached_property
    def reference_tokens(self) -> Sequence[Sequence[str]]:
        return list(map(self._tokens, self.test_set.references))

    @cached_property
    def codes(self) -> Languages:
        """The pair's full codes, such as `de_CH`, by which numbers are read."""
        return codes_of(self.pair.name)

    @property
    def flags(self) -> dict[str, str]:
        """The flags that were counted, each with its column in the records."""
        return flag_columns(self.quality(self.pair.baseline.name).columns)

    def record_blocks(self, system: SystemPlan, seed: int) -> Iterator[pd.DataFrame]:
        """One run's records on the split `test`, in blocks that are indexed by line, from 0."""
        rows = np.flatnonzero(self.splits["test"])
        yield self.records(system, seed).loc[rows].reset_index(drop=True)

    def note(self, system: SystemPlan) -> str:
        """Return a caveat to show beside all of this system's results, or an empty string."""
        return ""

    def splits_of(self, *systems: SystemPlan) -> list[str]:
        """The splits that all of these systems have translated in full."""
        return list(self.splits)

    def split_of_part(self, part: str) -> str | None:
        """The split that holds just this part of test, if there is one."""
        return None

    def training_words(self) -> Counter[str]:
        """How often each word occurs in the training text, if that is known."""
        return Counter()

    def counts(self, seeds: Sequence[pd.DataFrame | Iterable[pd.DataFrame]]) -> Counts:
        return Counts.of(seeds, len(self.bucket))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_qualities": {}}  # They may be on disk, and are soon made again.

    def quality(self, name: str) -> Counts:
        """The counts of the system of this name."""
        if name not in self._qualities:
            self._qualities[name] = self._quality(name)
        return self._qualities[name]

    def _quality(self, name: str) -> Counts:
        system = next(system for system in self.pair.systems if system.name == name)
        return self.counts([self.records(system, seed) for seed in system.seeds])

    @property
    def short_test(self) -> Mask:
        rows: Mask = self.splits["test"] & (self.bucket == 0)
        return rows

    def by_bucket(self, split: str) -> Iterator[tuple[str, Mask]]:
        for index, label in enumerate(self.buckets.labels):
            yield label, self.splits[split] & (self.bucket == index)
        yield ALL, self.splits[split]

    def bootstrap(self, rows: Mask) -> Bootstrap:
        return Bootstrap(rows, self.documents, self.statistics)

    @property
    def workers(self) -> int:
        """How many processes should share the work on the tables."""
        return workers_for(len(self.bucket) * len(self.pair.runs))

    def prepare(self, threads: int, meanwhile: Callable[[], object]) -> None:
        """Work out what all tables need, so that workers inherit it, and call `meanwhile`."""
        buckets = sorted((rows for _, rows in self.by_bucket("test")), key=np.sum, reverse=True)
        distinct = {int(rows.sum()): rows for rows in buckets}
        # numpy draws without holding Python's lock, and Ctrl-C does not wait for these threads.
        with ThreadPool(threads) as pool:
            drawing = pool.imap(self.bootstrap, distinct.values())
            for system in self.pair.systems:
                self.quality(system.name)
            import_module("scipy.special")
            meanwhile()
            list(counted(drawing, "buckets resampled", len(distinct)))
            pool.close()
            pool.join()

    def by_model(self, *terms: tuple[SystemPlan, Values]) -> list[Values]:
        """Add up the signed `terms` of systems that derive from the same trained model.

        Each has the shape (resample, seed). So seeds are paired for such systems, and no others.
        """
        sums: dict[str, Values] = {}
        for system, values in terms:
            model = self.pair.lineage(system)[-1].name
            sums[model] = sums.get(model, 0) + values
        return list(sums.values())

    def contrast(
        self, draws: Bootstrap, *terms: tuple[SystemPlan, Values], exposure: Exposure | None = None
    ) -> Estimate:
        """Estimate the sum of signed `terms`."""
        models = self.by_model(*terms)
        return draws.estimate(*models, exposure=exposure, is_difference=len(terms) > 1)

    def change(
        self,
        draws: Bootstrap,
        system: SystemPlan,
        after: Values,
        before: Values,
        exposure: Exposure | None = None,
    ) -> Estimate:
        """Estimate a system's change from the baseline: `after` minus `before`."""
        terms = (system, after), (self.pair.baseline, -before)
        return self.contrast(draws, *terms, exposure=exposure)

    def gaps(self, first: Mask, second: Mask, *terms: Term) -> Callable[[str, Statistic], Estimate]:
        """Return a function that estimates a metric on the `first` segments minus the `second`."""
        draws = self.bootstrap(first | second)
        groups = [draws.within(rows) for rows in (first, second)]
        sums = [[group.sums(term.counts) for term in terms] for group in groups]
        exposures = [group.exposures(terms[0].counts) for group in groups]

        def gap(name: str, metric: Statistic) -> Estimate:
            def signed(sign: int, own: Sequence[Sums]) -> list[tuple[SystemPlan, Values]]:
                pairs = zip(terms, own, strict=True)
                return [(term.system, sign * term.sign * metric(one)) for term, one in pairs]

            apart = (
                self.contrast(group, *signed(1, own), exposure=among.get(name))
                for group, own, among in zip(groups, sums, exposures, strict=True)
            )
            together = self.contrast(draws, *signed(1, sums[0]), *signed(-1, sums[1]))
            return allowing_for(together, *apart)

        return gap

    def median_seed(self, system: SystemPlan) -> int:
        """Return the seed with the median TER on short test texts; of two, the better."""
        sums = self.quality(system.name).sums(self.short_test)
        if "ref_tokens" not in sums:
            return system.seeds[0]
        order = np.argsort(REFERENCE_SCORES["ter"](sums), kind="stable")
        return system.seeds[int(order[(len(order) - 1) // 2])]


def notes(*parts: str) -> str:
    return "; ".join(dict.fromkeys(filter(None, parts)))


class Table(NamedTuple):
    rows: Callable[[Any], Iterable[Row]]
    columns: str
    """The columns after `pair`, which are written even for an empty table. Rows may add others."""

    def frame(self, pairs: Iterable[Scored]) -> pd.DataFrame:
        rows = pd.DataFrame({"pair": p.pair.name} | row for p in pairs for row in self.rows(p))
        return rows.reindex(columns=list(dict.fromkeys(["pair", *self.columns.split(), *rows])))


def with_columns(columns: str) -> Callable[[Callable[[Any], Iterable[Row]]], Table]:
    """Make a `Table` of a function that yields one pair's rows."""
    return partial(Table, columns=columns)


def tables_in(*modules: ModuleType) -> dict[str, Table]:
    """The tables that these modules define, by name."""
    defined = (item for module in modules for item in vars(module).items())
    return {name: value for name, value in defined if isinstance(value, Table)}
