"""The `calibrate` stage, which labels each token of a run's dev output."""

import numpy as np
import pandas as pd

from shortmt.analyses.calibration import CalibrateJob
from shortmt.analyses.calibration.labels import reference_subwords, right_tokens
from shortmt.study.place import Place
from shortmt.systems.candidates import read_chosen
from shortmt.tsv import write_table


def run(job: CalibrateJob, place: Place) -> None:
    files = place.run(job)
    segments = zip(read_chosen(files.tokens("dev")), reference_subwords(job, place), strict=True)
    rows = []
    for line, (output, references) in enumerate(segments, 1):
        labels = right_tokens(output.subwords, references)
        for right, log_prob in zip(labels, output.log_probs, strict=True):
            rows.append((line, 0, min(1.0, np.exp(log_prob)), int(right)))
        if output.end_log_prob is not None:
            rows.append((line, 1, min(1.0, np.exp(output.end_log_prob)), 0))
    columns = ["line", "end", "confidence", "right"]
    write_table(files.calibration, pd.DataFrame(rows, columns=columns))
