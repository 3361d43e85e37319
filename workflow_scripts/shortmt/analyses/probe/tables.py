"""The table rows and claims on the length probe."""

from collections.abc import Callable, Iterator
from math import inf

from shortmt.analyses.regression import r2_of
from shortmt.metrics.sums import Values
from shortmt.statistics.counts import Counts
from shortmt.statistics.intervals import Estimate
from shortmt.statistics.plans import SystemPlan
from shortmt.statistics.scored import Row, Table
from shortmt.study.tables.effects import Claim, Effects, noted
from shortmt.study.tables.evidence import Evidence
from shortmt.tsv import read_table


def read_counts(evidence: Evidence, system: SystemPlan) -> Counts:
    return evidence.on_test(read_table(run.probe_records) for run in evidence.runs(system).values())


def probe(evidence: Evidence) -> Iterator[Row]:
    for system in evidence.systems_with("probe"):
        for seed, run in evidence.runs(system).items():
            for row in read_table(run.probe).to_dict("records"):
                yield {"system": system.name, "seed": seed} | {str(k): v for k, v in row.items()}


def _ten_cells(effects: Effects, effect: Callable[[Values, Values], Values]) -> Estimate:
    """Estimate `effect(trained R², untrained R²)` for the ten-cell probe on test."""
    counts = read_counts(effects.evidence, effects.system("lstm", "probe"))
    draws = effects.evidence.bootstrap(effects.evidence.splits["test"])
    sums = draws.sums(counts)
    return draws.estimate(effect(r2_of("error")(sums), r2_of("error_untrained")(sums)))


def held_out_r2(effects: Effects) -> Estimate:
    found = _ten_cells(effects, lambda trained, untrained: trained)
    return noted(found, f"more than the untrained control: {probe_lead(effects)}")


def probe_lead(effects: Effects) -> Estimate:
    return _ten_cells(effects, lambda trained, untrained: trained - untrained)


CLAIMS = {
    "length-probe": Claim(
        "Ten cells predict length with held-out R² above 0.9, and better than untrained ones",
        "Shi, table 1",
        (0.9, inf),
        held_out_r2,
        also_above_zero=probe_lead,
    ),
}


TABLES = {
    "probe": Table(probe, "system seed layer method k r2 r2_held_out r2_untrained units"),
}
