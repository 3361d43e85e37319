"""The `remaining` stage: predicts the number of subwords still to come from decoder states."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shortmt.analyses.regression import Moments, predict, validated_fit
from shortmt.analyses.remaining import RemainingJob
from shortmt.files import read_lines
from shortmt.formats.prepared import bucket_indices, read_segments
from shortmt.metrics.sums import Values
from shortmt.study.place import Place
from shortmt.systems.candidates import read_chosen
from shortmt.systems.fairseq.engine import TrainedEngine
from shortmt.systems.fairseq.states import decoder_states
from shortmt.tsv import write_table

FOLDS = 5
FEWEST_TO_FIT = 20  # Dev segments in a bucket.
CONTROLS = 5


def _observed(
    job: RemainingJob, place: Place, translator: TrainedEngine, split: str
) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64], Values, Values]]:
    """Yield the probe's data for the tokens of the model's output, by batch.

    Each token has its segment, its bucket, the number of subwords still to come, and each layer's
    state followed by the control features (position and source length).
    """
    data, chosen = place.data(job), read_chosen(place.run(job).tokens(split))
    segments, lines = read_segments(data, split), read_lines(data.inputs(job.view, split))
    # Skip outputs that the length limit truncated, because their true length is unknown.
    rows = np.flatnonzero(
        [bool(line) and not c.at_limit for line, c in zip(lines, chosen, strict=True)]
    )
    buckets = bucket_indices(segments[job.buckets.unit], job.buckets)
    lengths = np.array([len(one.subwords) for one in chosen])
    inputs, outputs = [lines[row].split() for row in rows], [chosen[row].subwords for row in rows]
    for tokens in decoder_states(translator, inputs, outputs):
        segment, at = rows[tokens.segment], tokens.position.astype(float)
        source = segments["subwords"].to_numpy(float)[segment]
        control = np.column_stack([at, source, at**2, at * source, source**2])
        states = np.array([np.hstack([layer, control]) for layer in tokens.states])
        yield segment, buckets[segment], lengths[segment] - at, states


def remaining(job: RemainingJob, place: Place) -> None:
    """Fit probes on dev and score them on test, per bucket so that long texts do not dominate."""
    translator = TrainedEngine(place.run(job).model, place.threads)
    layers, width = len(translator.model.decoder.layers), translator.model.decoder.embed_dim
    folds: dict[int, list[list[Moments]]] = defaultdict(
        lambda: [[Moments(width + CONTROLS) for _ in range(FOLDS)] for _ in range(layers)]
    )
    seen: dict[int, dict[int, int]] = defaultdict(dict)  # By bucket, each segment's fold.
    for segment, bucket, to_come, states in _observed(job, place, translator, "dev"):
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
    for segment, bucket, to_come, states in _observed(job, place, translator, "test"):
        for (b, layer), fitted in weights.items():
            if (own := bucket == b).any():
                wanted = to_come[own]
                errors = [(predict(w, states[layer][own]) - wanted) ** 2 for w in fitted.values()]
                values = (layer + 1, segment[own] + 1, 1, wanted, wanted**2, *errors)
                frame = pd.DataFrame(dict(zip(columns, values, strict=True)))
                frames.append(frame.groupby(columns[:2], as_index=False).sum())
    records = pd.concat(frames) if frames else pd.DataFrame(columns=columns)
    translator.note_usage()
    write_table(place.run(job).remaining, records.sort_values(columns[:2]))
