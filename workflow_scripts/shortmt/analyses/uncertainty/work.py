"""Monte Carlo dropout on one site's attention weights at a time, and what it shows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shortmt.analyses.uncertainty import UncertaintyJob
from shortmt.metrics.sums import Statistic, Sums, Values, mean_of
from shortmt.progress import counted
from shortmt.statistics.counts import Counts
from shortmt.statistics.intervals import Estimate
from shortmt.statistics.plans import SystemPlan
from shortmt.statistics.scored import Row
from shortmt.study.place import Place
from shortmt.study.tables.analyses import (
    Measurements,
    by_system,
)
from shortmt.study.tables.effects import ABOVE, BELOW, Claim, Effects, noted
from shortmt.study.tables.evidence import Evidence
from shortmt.systems.candidates import Text, read_chosen
from shortmt.text.hashes import internal_seed
from shortmt.tsv import read_table, write_table

if TYPE_CHECKING:
    from shortmt.report.drawing import Drawing
    from shortmt.report.figures import Painter
    from shortmt.systems.neural.engine import Engine

SITES = {
    "enc-san": "encoder self-attention",
    "dec-san": "decoder self-attention",
    "can": "cross-attention",
}


def variances(
    engine: Engine,
    inputs: Sequence[Text],
    outputs: Sequence[Text],
    site: str,
    dropout: float,
    passes: int,
    seed: int,
) -> NDArray[np.float64]:
    """Return, for each segment, the variance over passes of its mean log probability per token."""
    means = np.empty((passes, len(inputs)))
    with engine.attention_dropout(site, dropout, internal_seed(seed, site)):
        for row in counted(means, f"passes at {site}", passes):
            row[:] = [scores.mean() for scores in engine.score(inputs, outputs)]
    # Taking away the first pass makes the variance of equal passes exactly 0.
    found: NDArray[np.float64] = (means - means[0]).var(axis=0, ddof=1)
    return found


def measure(job: UncertaintyJob, place: Place) -> None:
    model, files, own = place.model(job), place.run(job), job.uncertainty
    inputs = model.inputs("dev").subwords
    if own.text == "output":
        outputs = [candidate.subwords for candidate in read_chosen(files.tokens("dev"))]
    else:
        outputs = model.references("dev")
    engine = model.engine()
    records = pd.DataFrame({"line": range(1, len(inputs) + 1)})
    records["tokens"] = [len(output) + 1 for output in outputs]
    seen = list(map(bool, inputs))  # A blank source is never given to the model.
    for site in SITES:
        values = variances(engine, inputs, outputs, site, own.dropout, own.passes, job.seed)
        records[site] = np.where(seen, values, np.nan)
    engine.note_usage()
    write_table(files.uncertainty, records)


def read_counts(evidence: Evidence, system: SystemPlan) -> Counts:
    """Return each site's uncertainty and, as `<site> x tokens`, that times the token count."""
    seeds = []
    for run in evidence.runs(system).values():
        frame = evidence.placed({"dev": read_table(run.uncertainty)}).dropna()
        seeds.append(frame.assign(**{f"{s} x tokens": frame[s] * frame["tokens"] for s in SITES}))
    return evidence.counts(seeds)


MEASURED = Measurements("uncertainty", read_counts)


@by_system("uncertainty", "system seed site bucket segments uncertainty uncertainty_x_tokens note")
def uncertainty(evidence: Evidence, system: SystemPlan) -> Iterator[Row]:
    counts = read_counts(evidence, system)
    for index, seed in enumerate(system.seeds):
        for site in SITES:
            for bucket, rows in evidence.by_bucket("dev"):
                sums = {name: values[index] for name, values in counts.sums(rows).items()}
                yield {
                    "seed": seed,
                    "site": site,
                    "bucket": bucket,
                    "segments": sums["segments"],
                    "uncertainty": float(mean_of(site)(sums)),
                    "uncertainty_x_tokens": float(mean_of(f"{site} x tokens")(sums)),
                }


def estimates(evidence: Evidence, system: SystemPlan) -> Iterator[Row]:
    metrics = [("uncertainty", mean_of(site), {"site": site}) for site in SITES]
    return MEASURED.estimates(evidence, system, "dev", metrics)


def _mean_of(*columns: str) -> Statistic:
    def mean(sums: Sums) -> Values:
        return np.asarray(np.mean([mean_of(column)(sums) for column in columns], axis=0))

    return mean


UNCERTAINTY = _mean_of(*SITES)


def cross_attention_lead(effects: Effects) -> Estimate:
    """Estimate cross-attention's uncertainty minus that of the higher self-attention site.

    The claim holds only if cross-attention exceeds both sites, and fails if it is below either.
    """
    counts = MEASURED.term(effects).counts
    draws = effects.evidence.bootstrap(effects.evidence.splits["dev"])
    means = {site: mean_of(site)(draws.sums(counts)) for site in SITES}
    leads = [draws.estimate(means["can"] - means[site]) for site in SITES if site != "can"]
    least = min(leads, key=lambda lead: lead.effect)
    low, high = np.min([(lead.low, lead.high) for lead in leads], axis=0)
    return replace(least, low=float(low), high=float(high))


def short_uncertainty(effects: Effects) -> Estimate:
    gap = effects.gaps("dev", MEASURED.term(effects))
    scaled = gap("uncertainty_x_tokens", _mean_of(*(f"{site} x tokens" for site in SITES)))
    found = gap("uncertainty", UNCERTAINTY)
    return noted(found, f"multiplied by the number of tokens: {scaled}")


CLAIMS = {
    "can-most-uncertain": Claim(
        "Cross-attention gives the highest uncertainty of the three sites",
        "Wan, figure 6",
        ABOVE,
        cross_attention_lead,
    ),
    "short-uncertain": Claim(
        "Short texts are more uncertain than the rest",
        "Wan, figure 6",
        ABOVE,
        short_uncertainty,
    ),
    "tm-certainty": Claim(
        "Memory lowers uncertainty on short texts",
        "Wan, figure 6",
        BELOW,
        lambda e: MEASURED.change(e, "tm", "uncertainty", UNCERTAINTY),
    ),
}


def figures(painter: Painter) -> Iterator[Drawing]:
    from shortmt.report.drawing import Drawing

    baseline = painter.labels[painter.scored.pair.baseline.name]
    for metric, title, unit in (
        ("uncertainty", "Uncertainty by site", "variance of mean log probability"),
        ("uncertainty_change", "Changes in uncertainty", f"more than {baseline}"),
    ):
        rows = painter.rows("analyses", metric=metric).dropna(subset="mean")
        if not rows.empty:
            figure = painter.by_bucket(rows, "site", SITES, unit)
            caption = "On dev, with dropout at one attention site. As the paper's figure 6."
            yield Drawing(metric.replace("_", "-"), title, caption, figure)
