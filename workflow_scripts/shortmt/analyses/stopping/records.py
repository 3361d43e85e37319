"""The `stopping` stage: measures end-of-sentence probabilities and output lengths on test."""

import numpy as np
import pandas as pd

from shortmt.analyses.stopping import StoppingJob
from shortmt.study.place import Place
from shortmt.systems.candidates import read_chosen
from shortmt.tsv import write_table


def stopping(job: StoppingJob, place: Place) -> None:
    model, files = place.model(job), place.run(job)
    inputs, references = model.inputs("test").subwords, model.references("test")
    wanted = np.array([len(reference) for reference in references])
    engine = model.engine()
    ends = list(map(np.exp, engine.score(inputs, references, of_the_end=True)))
    engine.note_usage()
    at_end = [own[-1] for own in ends]
    log_going_on = [np.log(np.maximum(1 - own[:-1], 1e-300)).sum() for own in ends]
    written = np.array([len(one.subwords) for one in read_chosen(files.tokens("test"))])
    records = pd.DataFrame({"line": np.arange(len(inputs)) + 1, "p_end": at_end})
    records["p_early"] = -np.expm1(log_going_on)
    records["runs_past"], records["stops_short"] = (written > wanted) * 1, (written < wanted) * 1
    # A blank source is never given to the model.
    write_table(files.stopping, records[[bool(text) for text in inputs]])
