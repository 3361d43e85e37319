"""Predicts from decoder states how many subwords are still to come, and shows how well."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shortmt.analyses.regression import Moments, predict, r2_of, validated_fit
from shortmt.analyses.remaining import RemainingJob
from shortmt.formats.prepared import bucket_indices, read_segments
from shortmt.metrics.sums import Values
from shortmt.statistics.counts import Counts
from shortmt.statistics.plans import SystemPlan
from shortmt.statistics.scored import Row, notes
from shortmt.study.layout import RunFiles
from shortmt.study.place import Place
from shortmt.study.tables.analyses import by_system, rows_by_seed, signed_row
from shortmt.study.tables.evidence import Evidence
from shortmt.systems.candidates import read_chosen
from shortmt.text.buckets import Buckets
from shortmt.tsv import read_table, write_table

if TYPE_CHECKING:
    from shortmt.report.drawing import Drawing
    from shortmt.report.figures import Painter
    from shortmt.systems.fairseq.engine import TrainedEngine
    from shortmt.systems.neural.model import TranslationModel

FOLDS = 5
FEWEST_TO_FIT = 20  # Dev segments in a bucket.
CONTROLS = 5
LEFT_OUT = "outputs cut at the limit, and buckets with too little of dev to fit on"
REMAINING = {
    "r2_held_out": r2_of("error"),
    "r2_control": r2_of("error_control"),
    "r2_with_control": r2_of("error_with_control"),
}


def _observed(
    model: TranslationModel, engine: TrainedEngine, files: RunFiles, buckets: Buckets, split: str
) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64], Values, Values]]:
    """Yield the probe's data for the tokens of the model's output, by batch.

    Each token has its segment, its bucket, the number of subwords still to come, and each layer's
    state followed by the control features (position and source length).
    """
    from shortmt.systems.fairseq.states import decoder_states

    chosen, fed = read_chosen(files.tokens(split)), model.inputs(split).subwords
    segments = read_segments(model.data, split)
    # Skip outputs that the length limit truncated, because their true length is unknown.
    rows = np.flatnonzero(
        [bool(text) and not c.at_limit for text, c in zip(fed, chosen, strict=True)]
    )
    bucket = bucket_indices(segments[buckets.unit], buckets)
    lengths = np.array([len(one.subwords) for one in chosen])
    inputs, outputs = [fed[row] for row in rows], [chosen[row].subwords for row in rows]
    for tokens in decoder_states(engine, inputs, outputs):
        segment, at = rows[tokens.segment], tokens.position.astype(float)
        source = segments["subwords"].to_numpy(float)[segment]
        control = np.column_stack([at, source, at**2, at * source, source**2])
        states = np.array([np.hstack([layer, control]) for layer in tokens.states])
        yield segment, bucket[segment], lengths[segment] - at, states


def measure(job: RemainingJob, place: Place) -> None:
    """Fit probes on dev and score them on test, per bucket so that long texts do not dominate."""
    from shortmt.systems.fairseq.engine import TrainedEngine

    model, files, buckets = place.model(job), place.run(job), job.buckets
    engine = TrainedEngine(files.model, model.threads)
    layers, width = len(engine.model.decoder.layers), engine.model.decoder.embed_dim
    folds: dict[int, list[list[Moments]]] = defaultdict(
        lambda: [[Moments(width + CONTROLS) for _ in range(FOLDS)] for _ in range(layers)]
    )
    seen: dict[int, dict[int, int]] = defaultdict(dict)  # By bucket, each segment's fold.
    for segment, bucket, to_come, states in _observed(model, engine, files, buckets, "dev"):
        places = zip(bucket.tolist(), segment.tolist(), strict=True)
        fold = np.array([seen[b].setdefault(s, len(seen[b]) % FOLDS) for b, s in places])
        for b, f in set(zip(bucket.tolist(), fold.tolist(), strict=True)):
            own = (bucket == b) & (fold == f)
            for layer in range(layers):
                folds[b][layer][f].add(states[layer][own], to_come[own])

    both = range(width + CONTROLS)
    probes = {"error": both[:width], "error_with_control": both, "error_control": both[width:]}
    weights = {
        (b, layer): {name: validated_fit(folds[b][layer], units) for name, units in probes.items()}
        for b in folds
        for layer in range(layers)
        if len(seen[b]) >= FEWEST_TO_FIT
    }
    columns = ["layer", "line", "tokens", "sum", "squares", *probes]
    frames = []
    for segment, bucket, to_come, states in _observed(model, engine, files, buckets, "test"):
        for (b, layer), fitted in weights.items():
            if (own := bucket == b).any():
                wanted = to_come[own]
                errors = [(predict(w, states[layer][own]) - wanted) ** 2 for w in fitted.values()]
                values = (layer + 1, segment[own] + 1, 1, wanted, wanted**2, *errors)
                frame = pd.DataFrame(dict(zip(columns, values, strict=True)))
                frames.append(frame.groupby(columns[:2], as_index=False).sum())
    records = pd.concat(frames) if frames else pd.DataFrame(columns=columns)
    engine.note_usage()
    write_table(files.remaining, records.sort_values(columns[:2]))


def read_counts(evidence: Evidence, system: SystemPlan) -> dict[int, Counts]:
    """Return a system's counts for each decoder layer."""
    seeds = [read_table(run.remaining).set_index("layer") for run in evidence.runs(system).values()]
    layers = sorted({int(layer) for frame in seeds for layer in frame.index})
    return {n: evidence.on_test(frame[frame.index == n] for frame in seeds) for n in layers}


@by_system("remaining", f"system seed layer bucket segments tokens {' '.join(REMAINING)} note")
def remaining(evidence: Evidence, system: SystemPlan) -> Iterator[Row]:
    for layer, counts in read_counts(evidence, system).items():
        sizes = {bucket: rows.sum() for bucket, rows in evidence.by_bucket("test")}
        for row in rows_by_seed(evidence, system, counts, REMAINING):
            left_out = sizes[row["bucket"]] - round(row["segments"])
            lacking = f"leaves out {left_out} segment(s): {LEFT_OUT}" if left_out else ""
            yield row | {"layer": layer, "note": notes(evidence.note(system), lacking)}


def estimates(evidence: Evidence, system: SystemPlan) -> Iterator[Row]:
    layers = read_counts(evidence, system)
    for bucket, rows in evidence.by_bucket("test"):
        bootstrap = evidence.bootstrap(rows)
        for layer, counts in layers.items():
            sums = bootstrap.sums(counts)
            partial = (sums["segments"][0] < rows.sum()).any()
            lacking = f"leaves out {LEFT_OUT}" if partial else ""
            noted = {"note": notes(evidence.note(system), lacking)}
            r2 = {name: metric(sums) for name, metric in REMAINING.items()}
            r2["r2_gain"] = r2["r2_with_control"] - r2["r2_control"]
            for name, values in r2.items():
                row = signed_row(name, bootstrap.estimate(values))  # R² can be below 0.
                yield {"split": "test", "bucket": bucket, "layer": layer} | row | noted


def figures(painter: Painter) -> Iterator[Drawing]:
    from shortmt.report.drawing import Drawing

    rows = painter.rows("analyses", analysis="remaining").dropna(subset="mean")
    if rows.empty:
        return
    layers = sorted(rows["layer"].unique())
    wide = min(3, len(layers) + 1)
    figure, panels = painter.line_panels(rows, len(layers) + 1, wide)
    shown = [("position and source length", layers[0], "r2_control")]
    shown += [(f"decoder layer {layer:g}", layer, "r2_held_out") for layer in layers]
    for axes, (title, layer, metric) in zip(panels, shown, strict=True):
        painter.lines(axes, rows[(rows["layer"] == layer) & (rows["metric"] == metric)], "bucket")
        axes.set(title=title, ylim=(0, 1))
    figure.supxlabel(painter.by_length)
    figure.supylabel("R² on test")
    caption = "How well each predicts the rest of the model's own output. The first is the control."
    yield Drawing("remaining", "Subwords still to come", caption, painter.finish(figure, rows))
