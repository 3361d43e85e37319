"""How the effect behind each kind of claim is measured."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from shortmt.corpus.segments import bucket_indices
from shortmt.records.calibration import inf_ece
from shortmt.records.metrics import METRICS, Metric, Sums, Values, mean_of
from shortmt.study.plan import SystemPlan
from shortmt.study.systems import BASELINE
from shortmt.tables.confidence import thinned_ece, tokens_in
from shortmt.tables.counts import Counts, Mask
from shortmt.tables.evidence import SITES, Evidence
from shortmt.tables.intervals import Estimate, over_seeds
from shortmt.tables.length import r2_of
from shortmt.tables.scored import notes

# What shows whether a gain in TER came from dropping words.
BESIDE_TER = ("chrf", "under_ratio", "length_ratio")


class NotRun(Exception):
    """The study lacks what a claim needs."""


def _noted(estimate: Estimate, *parts: str) -> Estimate:
    return replace(estimate, note=notes(*parts, estimate.note))


def _mean_of(*columns: str) -> Metric:
    def mean(sums: Sums) -> Values:
        return np.asarray(np.mean([mean_of(column)(sums) for column in columns], axis=0))

    return mean


UNCERTAINTY = _mean_of(*SITES)


class Effects:
    """An effect is the first thing named minus the second. Scores are on test, the rest on dev."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self._cells = cache(self._read_cells)

    def _system(self, name: str, analysis: str | None = None) -> SystemPlan:
        system = self.evidence.pair.system(name)
        if system is None:
            raise NotRun(f"the study has no system '{name}'")
        if analysis and analysis not in system.analyses:
            raise NotRun(f"the analysis '{analysis}' is not run for '{name}'")
        return system

    def _trained_alike(self, name: str, against: str = BASELINE) -> SystemPlan:
        """A claim about training needs two systems that differ in nothing else."""
        if any(self._system(one).pretrained for one in (name, against)):
            raise NotRun(f"'{name}' and '{against}' were not trained alike: one is pretrained")
        return self._system(name)

    def _quality(self, name: str) -> Counts:
        return self.evidence.quality(self._system(name).name)

    def _rows(self, split: str, bucket: int | None) -> Mask:
        """A split's segments in one bucket or, for None, in all but the short one."""
        index = self.evidence.bucket
        rows: Mask = self.evidence.splits[split] & (
            index > 0 if bucket is None else index == bucket
        )
        if not rows.any():
            label = "the longer buckets" if bucket is None else self.evidence.buckets.labels[bucket]
            raise NotRun(f"{split} has no segment in {label}")
        return rows

    def _short_minus(
        self, split: str, other: int | None, metric: Metric, *systems: tuple[int, Counts]
    ) -> Estimate:
        short, rest = self._rows(split, 0), self._rows(split, other)
        draws = self.evidence.bootstrap(short | rest)
        return draws.estimate(
            *(
                sign * (metric(draws.sums(counts, short)) - metric(draws.sums(counts, rest)))
                for sign, counts in systems
            )
        )

    def _on_short(self, split: str, metric: Metric, first: Counts, second: Counts) -> Estimate:
        draws = self.evidence.bootstrap(self._rows(split, 0))
        return draws.estimate(metric(draws.sums(first)), -metric(draws.sums(second)))

    def _beside_ter(self, change: Callable[[Metric], Estimate]) -> str:
        return ", ".join(f"{name} {change(METRICS[name]).effect:+.2f}" for name in BESIDE_TER)

    def by_length(self, metric: str, other: int | None = None) -> Estimate:
        return self._short_minus("test", other, METRICS[metric], (1, self._quality(BASELINE)))

    def neural_gain(self) -> Estimate:
        """The baseline's gain in TER over `pbsmt`: on short texts, minus that on the rest."""
        pbsmt = self._trained_alike("pbsmt")
        if any(record["capped"] for record in self.evidence.training(pbsmt).values()):
            raise NotRun(f"pbsmt had less data than the baseline: {self.evidence.note(pbsmt)}")
        systems = (1, self._quality("pbsmt")), (-1, self._quality(BASELINE))
        caveat = (
            "pbsmt is ready-made: its data is not checked" if pbsmt.kind == "ready-made" else ""
        )
        return _noted(self._short_minus("test", None, METRICS["ter"], *systems), caveat)

    def remedy(self, system: str, metric: str, against: str = BASELINE) -> Estimate:
        self._trained_alike(system, against)

        def change(measure: Metric) -> Estimate:
            return self._on_short("test", measure, self._quality(system), self._quality(against))

        return _noted(change(METRICS[metric]), self._beside_ter(change) if metric == "ter" else "")

    def thinning(self) -> Estimate:
        """What `thin` loses in TER on short texts, minus what it loses on the rest."""
        thin = self._trained_alike("thin")
        if thin.thin is None:
            raise NotRun("the system called 'thin' has no key `thin`")
        systems = (1, self._quality("thin")), (-1, self._quality(BASELINE))
        found = self._short_minus("test", None, METRICS["ter"], *systems)
        return _noted(found, f"with {100 * thin.thin:g}% of the short pairs")

    def _read_cells(self) -> list[dict[tuple[int, float], pd.DataFrame]]:
        """The baseline's sweep, for each seed."""
        runs = self.evidence.runs(self._system(BASELINE, "sweep"))
        self._rows("test", 0)
        return [self.evidence.sweep(run) for run in runs.values()]

    def _between_cells(
        self, metric: Metric, first: list[tuple[int, float]], second: list[tuple[int, float]]
    ) -> Estimate:
        """Both cells come from the same model, so here the seeds are paired."""
        draws = self.evidence.bootstrap(self._rows("test", 0))
        a, b = (
            self.evidence.counts([seed[cell] for seed, cell in zip(self._cells(), c, strict=True)])
            for c in (first, second)
        )
        return draws.estimate(metric(draws.sums(a)) - metric(draws.sums(b)))

    def _cell_minus(
        self, metric: str, first: tuple[int, float], second: tuple[int, float]
    ) -> Estimate:
        if first == second:
            raise NotRun("the sweep has no second cell to compare")
        seeds = len(self._cells())
        found = self._between_cells(METRICS[metric], [first] * seeds, [second] * seeds)
        return _noted(
            found, "beam {}, alpha {:g} against beam {}, alpha {:g}".format(*first, *second)
        )

    def widest_beam(self) -> Estimate:
        pair, widest = self.evidence.pair, max(beam for beam, _ in self._cells()[0])
        return self._cell_minus("under_ratio", (widest, pair.alpha), (pair.beam, pair.alpha))

    def alpha_range(self) -> Estimate:
        beam, alphas = self.evidence.pair.beam, [alpha for _, alpha in self._cells()[0]]
        return self._cell_minus("over_ratio", (beam, max(alphas)), (beam, min(alphas)))

    def tuning_gain(self) -> Estimate:
        """How much lower test TER is in the cell that each seed's dev TER chooses."""
        default, dev = (self.evidence.pair.beam, self.evidence.pair.alpha), self._rows("dev", 0)
        if len(self._cells()[0]) < 2:
            raise NotRun("the sweep has no second cell to compare")
        chosen = []
        for cells in self._cells():
            ter = {
                cell: METRICS["ter"](self.evidence.counts([records]).sums(dev))[0]
                for cell, records in cells.items()
            }
            chosen.append(min([default, *ter], key=ter.__getitem__))  # The default wins a tie.
        defaults = [default] * len(chosen)
        beside = self._beside_ter(lambda metric: self._between_cells(metric, chosen, defaults))
        cells_chosen = ", ".join(f"beam {beam} alpha {alpha:g}" for beam, alpha in chosen)
        found = self._between_cells(METRICS["ter"], defaults, chosen)
        return _noted(found, f"chosen on dev: {cells_chosen}", f"chosen minus default: {beside}")

    def short_miscalibration(self) -> Estimate:
        evidence = self.evidence
        counts = evidence.calibration(self._system(BASELINE, "calibration"))
        if not len(evidence.training_lengths) or self._system(BASELINE).pretrained:
            raise NotRun("the baseline's training data is not known")
        largest = int(
            np.bincount(bucket_indices(evidence.training_lengths, evidence.buckets)).argmax()
        )
        if largest == 0:
            raise NotRun("the short bucket is itself the one with most training data")
        both = self._rows("dev", 0), self._rows("dev", largest)
        tokens = min(tokens_in(counts, rows) for rows in both)
        if not tokens:
            raise NotRun("the output for one of the buckets has no tokens")
        draws = evidence.bootstrap(both[0] | both[1])
        short, other = (
            thinned_ece(counts, r, tokens, draws.weights(r), draws.random) for r in both
        )
        label = evidence.buckets.labels[largest]
        return _noted(
            draws.estimate(short - other), f"against {label}, at {tokens:,.0f} tokens each"
        )

    def calibration_change(self, system: str) -> Estimate:
        self._trained_alike(system)
        plans = (self._system(name, "calibration") for name in (system, BASELINE))
        return self._on_short("dev", inf_ece, *map(self.evidence.calibration, plans))

    def _uncertainty(self, system: str) -> Counts:
        return self.evidence.uncertainty(self._system(system, "uncertainty"))

    def cross_attention_lead(self) -> Estimate:
        """Its lead over the next site. To lead it must lead both; to trail, one is enough."""
        counts = self._uncertainty(BASELINE)
        draws = self.evidence.bootstrap(self.evidence.splits["dev"])
        means = {site: mean_of(site)(draws.sums(counts)) for site in SITES}
        leads = [draws.estimate(means["can"] - means[site]) for site in SITES if site != "can"]
        least = min(leads, key=lambda lead: lead.effect)
        return replace(least, low=min(x.low for x in leads), high=min(x.high for x in leads))

    def short_uncertainty(self) -> Estimate:
        system = (1, self._uncertainty(BASELINE))
        scaled = self._short_minus("dev", None, _mean_of(*(f"{s} x tokens" for s in SITES)), system)
        found = self._short_minus("dev", None, UNCERTAINTY, system)
        return _noted(found, f"multiplied by the number of tokens: {scaled}")

    def uncertainty_change(self, system: str) -> Estimate:
        self._trained_alike(system)
        return self._on_short("dev", UNCERTAINTY, *map(self._uncertainty, (system, BASELINE)))

    def length_ratio(self, system: str) -> Estimate:
        if self._system(system).misnamed:
            raise NotRun(f"'{system}' is a Transformer: give it `architecture: lstm`")
        draws = self.evidence.bootstrap(self.evidence.splits["test"])
        return draws.estimate(METRICS["length_ratio"](draws.sums(self._quality(system))))

    def toy_counter(self) -> Estimate:
        if not self.evidence.toys:
            raise NotRun("the analysis 'toy' is not run")
        return over_seeds([toy["r2"] for toy in self.evidence.toys.values()])

    def _ten_cells(self, effect: Callable[[Values, Values], Values]) -> Estimate:
        """`effect` takes the held-out R² of the trained model, and of the untrained."""
        counts = self.evidence.probe(self._system("lstm", "probe"))
        draws = self.evidence.bootstrap(self.evidence.splits["test"])
        sums = draws.sums(counts)
        return draws.estimate(effect(r2_of("error")(sums), r2_of("error_untrained")(sums)))

    def probe(self) -> Estimate:
        found = self._ten_cells(lambda trained, untrained: trained)
        return _noted(found, f"more than the untrained control: {self.probe_lead()}")

    def probe_lead(self) -> Estimate:
        return self._ten_cells(lambda trained, untrained: trained - untrained)
