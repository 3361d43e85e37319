"""The table `advice`, which recommends a system. The choice uses dev; test is only reported."""

from collections.abc import Iterator

import numpy as np

from shortmt.metrics.semantic import RATES
from shortmt.records.metrics import metrics_for
from shortmt.study.controls import control_keys
from shortmt.study.plan import PairPlan, SystemPlan
from shortmt.tables.convergence import caveat
from shortmt.tables.evidence import Evidence
from shortmt.tables.scored import Row, notes

# Each change from the baseline: its metric, and whether it is on short texts alone.
CHANGES = {
    "ter": ("ter", True),
    "chrf": ("chrf", True),
    "under": ("under_ratio", True),
    "length": ("length_ratio", True),
    "overall": ("ter", False),
}
# The neural metrics that have a say, if the study computes them.
OF_MEANING = ("comet", "cometkiwi", "adequacy")
FIGURES = [
    f"{split}_{name}{end}"
    for split in ("dev", "test")
    for name in CHANGES
    for end in ("", "_low", "_high")
]
# The verdicts on systems that are not remedies which a user could put to work.
UNFIT = ("experiment", "reads-references")
NO_CONTROL = "no control: longer training alone may explain a gain"


def changes(evidence: Evidence, system: SystemPlan, baseline: SystemPlan) -> Row:
    """A system's changes from `baseline`, with intervals, on each split that both translate."""
    row = dict.fromkeys(FIGURES, np.nan)
    metrics = metrics_for(evidence.quality(system.name).columns)
    wanted = CHANGES | {name: (name, True) for name in (*OF_MEANING, *RATES) if name in metrics}
    for split in {"dev", "test"} & set(evidence.splits_of(system, baseline)):
        for short in (True, False):
            rows = evidence.splits[split]
            draws = evidence.bootstrap(rows & (evidence.bucket == 0) if short else rows)
            after, before = (draws.sums(evidence.quality(one.name)) for one in (system, baseline))
            exposures = draws.exposures(evidence.quality(baseline.name))
            for name in (name for name in wanted if wanted[name][1] == short):
                metric, key = metrics[wanted[name][0]], f"{split}_{name}"
                terms = (system, metric(after)), (baseline, -metric(before))
                found = evidence.contrast(draws, *terms, exposure=exposures.get(wanted[name][0]))
                row |= {key: found.effect, f"{key}_low": found.low, f"{key}_high": found.high}
    return row


def _beside_control(evidence: Evidence, system: SystemPlan) -> Row:
    """The control's change in TER on short texts, and what the system's mix of pairs adds to it.

    A system that reuses a fine-tuned model may have no control. That of its base then serves.
    """
    pair = evidence.pair
    if not pair.control(system) and system.borrows:
        system = pair.lineage(system)[1]
    if not (control := pair.control(system)) or system not in pair.systems:
        return {}
    own, beyond = (
        changes(evidence, control, evidence.pair.baseline),
        changes(evidence, system, control),
    )
    row: Row = {"control": control.name}
    for split in ("dev", "test"):
        row[f"{split}_control_ter"] = own[f"{split}_ter"]
        for end in ("", "_low", "_high"):
            row[f"{split}_beyond_control_ter{end}"] = beyond[f"{split}_ter{end}"]
    return row


def losses_of_meaning(row: Row, split: str) -> list[str]:
    """The neural metrics that fall on short texts, and the semantic flags that clearly rise."""
    falling = [name for name in OF_MEANING if row.get(f"{split}_{name}", 0) < 0]
    return falling + [name for name in RATES if row.get(f"{split}_{name}_low", 0) > 0]


def verdict(lineage: list[SystemPlan], row: Row, margin: float) -> str:
    if any(one.is_experiment for one in lineage):
        return "experiment"
    if lineage[0].context == "pair":
        return "reads-references"
    if np.isnan(row["dev_ter"]):
        return "not-on-dev"
    if not row["dev_ter"] < 0:
        return "no-gain"
    if row["dev_chrf"] < 0:
        return "loses-chrf"
    if losses_of_meaning(row, "dev"):
        return "loses-meaning"
    return "eligible" if row["dev_overall_high"] <= margin else "may-lose-overall"


def _cost(evidence: Evidence, system: SystemPlan) -> Row:
    """Return a system's beam size and training cost per seed, including its base systems'."""
    records = [evidence.training(one).values() for one in evidence.pair.lineage(system)]
    neural, (beam, _) = system.kind == "neural", evidence.pair.default_cell(system)
    cost: Row = {"beam": max(system.candidates, beam) if neural else np.nan}
    for key in ("updates", "seconds"):
        means = (np.mean([one.get(key, np.nan) for one in own]) for own in records if own)
        cost[f"training_{key}"] = (
            np.nan if system.kind in ("ready-made", "external") else sum(means)
        )
    return cost


def _has_one_seed(pair: PairPlan, system: SystemPlan) -> bool:
    """Whether more seeds would show how far training varies. A model used as it came has none."""
    as_it_came = system.pretrained and not any(one.trains for one in pair.lineage(system))
    return len(system.seeds) == 1 and not as_it_came


def advice(evidence: Evidence) -> Iterator[Row]:
    pair, margin = evidence.pair, evidence.advice.margin
    baseline = pair.baseline
    rows: list[Row] = []
    for system in pair.systems:
        row: Row = {"system": system.name, "baseline": baseline.name, "verdict": "baseline"}
        if system != baseline:
            row |= changes(evidence, system, baseline)
            row["verdict"] = verdict(pair.lineage(system), row, margin)
            row["differs_in"] = " ".join(system.differences(baseline))
            row |= _beside_control(evidence, system)
        if any(one.looks_up for one in pair.systems):
            row["lookup"] = int(system.looks_up)
        one_seed = any(_has_one_seed(pair, one) for one in (system, baseline))
        note = notes(
            evidence.note(system),
            "one seed: intervals leave training out" * one_seed,
            NO_CONTROL * ("control" not in row and control_keys(system.recipe) is not None),
            caveat(evidence, system, baseline),
        )
        rows.append(row | _cost(evidence, system) | {"margin": margin, "note": note})
    if eligible := [row for row in rows if row["verdict"] == "eligible"]:
        min(eligible, key=lambda row: row["dev_ter"])["verdict"] = "advised"
    yield from rows
