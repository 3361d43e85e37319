"""The `uncertainty` stage: Monte Carlo dropout on one site's attention weights at a time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shortmt.analyses.uncertainty import Uncertainty, UncertaintyJob
from shortmt.progress import counted
from shortmt.study.place import Place
from shortmt.systems.candidates import Text, read_chosen
from shortmt.systems.neural.engine import SITES, Engine
from shortmt.text.hashes import internal_seed
from shortmt.tsv import write_table


def uncertainty(
    translator: Engine,
    inputs: Sequence[Text],
    outputs: Sequence[Text],
    site: str,
    settings: Uncertainty,
    seed: int,
) -> NDArray[np.float64]:
    """Return, for each segment, the variance over passes of its mean log probability per token."""
    means = np.empty((settings.passes, len(inputs)))
    with translator.attention_dropout(site, settings.dropout, internal_seed(seed, site)):
        for row in counted(means, f"passes at {site}", settings.passes):
            row[:] = [scores.mean() for scores in translator.score(inputs, outputs)]
    # Taking away the first pass makes the variance of equal passes exactly 0.
    variances: NDArray[np.float64] = (means - means[0]).var(axis=0, ddof=1)
    return variances


def run(job: UncertaintyJob, place: Place) -> None:
    model, files = place.model(job), place.run(job)
    inputs = model.inputs("dev").subwords
    if job.uncertainty.text == "output":
        outputs = [candidate.subwords for candidate in read_chosen(files.tokens("dev"))]
    else:
        outputs = model.references("dev")
    translator = model.engine()
    records = pd.DataFrame({"line": range(1, len(inputs) + 1)})
    records["tokens"] = [len(output) + 1 for output in outputs]
    seen = [bool(text) for text in inputs]  # A blank source is never given to the model.
    for site in SITES:
        values = uncertainty(translator, inputs, outputs, site, job.uncertainty, job.seed)
        records[site] = np.where(seen, values, np.nan)
    translator.note_usage()
    write_table(files.uncertainty, records)
