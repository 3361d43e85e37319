"""The table `advice`, which recommends a system. The choice uses dev; test is only reported."""

from collections.abc import Iterator

import numpy as np

from shortmt.metrics.measures import metrics_for
from shortmt.metrics.semantic import RATES
from shortmt.statistics.plans import PairPlan, SystemPlan
from shortmt.statistics.scored import Row, notes, with_columns
from shortmt.study.tables.convergence import caveat
from shortmt.study.tables.evidence import Evidence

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
BEYOND = "beyond_control"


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
                row |= found.cells(key, f"{key}_")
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


def judged(evidence: Evidence, system: SystemPlan, baseline: SystemPlan) -> Row:
    """A system's changes from the baseline and from any control, and the verdict on them.

    The verdict is that against the control. Only a system that qualifies there can still fail
    against the baseline, since fine-tuning may harm both.
    """
    lineage, margin = evidence.pair.lineage(system), evidence.advice.margin
    row = changes(evidence, system, baseline)
    found, against = verdict(lineage, row, margin), baseline
    if control := evidence.pair.control(system):
        beyond = changes(evidence, system, control)
        row["control"] = control.name
        for split in ("dev", "test"):
            row[f"{split}_control_ter"] = row[f"{split}_ter"] - beyond[f"{split}_ter"]
        row |= {key.replace("_", f"_{BEYOND}_", 1): value for key, value in beyond.items()}
        if (own := verdict(lineage, beyond, margin)) != "eligible" or found == "eligible":
            found, against = own, control
    return row | {"verdict": found, "judged_against": against.name}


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


@with_columns(
    f"system baseline verdict {' '.join(FIGURES)} training_updates training_seconds "
    "beam margin note differs_in judged_against"
)
def advice(evidence: Evidence) -> Iterator[Row]:
    pair, margin = evidence.pair, evidence.advice.margin
    baseline = pair.baseline
    rows: list[Row] = []
    for system in pair.systems:
        row: Row = {"system": system.name, "baseline": baseline.name, "verdict": "baseline"}
        if system != baseline:
            row |= judged(evidence, system, baseline)
            row["differs_in"] = " ".join(system.differences(baseline))
        if any(one.looks_up for one in pair.systems):
            row["lookup"] = int(system.looks_up)
        one_seed = any(_has_one_seed(pair, one) for one in (system, baseline))
        note = notes(
            evidence.note(system),
            "one seed: intervals leave training out" if one_seed else "",
            caveat(evidence, system, pair.against(system), baseline),
        )
        rows.append(row | _cost(evidence, system) | {"margin": margin, "note": note})
    if eligible := [row for row in rows if row["verdict"] == "eligible"]:
        min(eligible, key=lambda row: row["dev_ter"])["verdict"] = "advised"
    yield from rows
