"""A results folder of made-up records, in which any effect can be planted."""

import numpy as np
import pandas as pd

from helpers import Workspace, write
from shortmt.analyses.uncertainty.work import SITES
from shortmt.files import write_json
from shortmt.metrics.bleu import BLEU_COUNTS
from shortmt.metrics.chrf import CHRF_COUNTS
from shortmt.metrics.flags import FLAGS
from shortmt.metrics.ter import ERROR_TYPES
from shortmt.study.schema.load import validate
from shortmt.tsv import write_table

SIZE = 240
LENGTHS = np.tile([8, 15, 25], SIZE // 3)
SHORT = LENGTHS <= 10
NO_FLAGS = dict.fromkeys(FLAGS, 0)
NOWHERE = {"file": "unused.tsv"}


class MadeUp(Workspace):
    """`plant(what, **where)` gives what to add to a rate: a number, or one for each segment."""

    def __init__(self, folder, plant=lambda what, **where: 0, pair="en-de", **keys):
        section = dict.fromkeys(("train", "dev", "test"), NOWHERE) | keys.pop("section", {})
        study = {"name": "s", "seeds": [1, 2, 3], "pairs": {pair: section}}
        super().__init__(folder, study | {"statistics": {"resamples": 200}} | keys)
        self.plant, self.pair, self.random = plant, pair, np.random.default_rng(1)
        self._data()
        for seed in range(1, 6) if "toy" in self.values.get("analyses", []) else ():
            write_json(self.layout.toy(seed), {"r2": plant("toy") + (seed - 3) / 1000})
        for system in validate(self.values).systems:
            for seed in self.values["seeds"]:
                self._run(system.name, seed)

    def _data(self):
        data, line = self.layout.data(self.pair), np.arange(SIZE)
        for split in ("train", "dev", "test"):
            lengths = np.where(line % 2, 15, LENGTHS) if split == "train" else LENGTHS
            segments = {"line": line + 1, "part": np.where(line < 90, "2014", "2015")}
            segments |= {"document": line // 6 + 1, "origin": np.where(line < 60, "en", "de")}
            segments |= {"run": 0, "words": lengths, "subwords": lengths}
            write_table(data.segments(split), pd.DataFrame(segments))
            for side in ("src", "tgt"):
                write(data.raw(split, side), [f"{side} {n + 1}" for n in line])
        for file in (data.collected, data.prepared):
            write_json(file, {"segments": dict.fromkeys(("train", "dev", "test"), SIZE)})

    def _records(self, **where):
        records = {"line": np.arange(SIZE) + 1, "ref_tokens": LENGTHS}
        for error in ERROR_TYPES:
            records[error] = self.random.binomial(LENGTHS, 0.2 + self.plant(error, **where))
        records["hyp_tokens"] = LENGTHS + records["over"] - records["under"]
        return pd.DataFrame(records | dict.fromkeys((*BLEU_COUNTS, *CHRF_COUNTS), 1) | NO_FLAGS)

    def _run(self, system, seed):
        run, analyses = self.layout.run(self.pair, system, seed), self.values.get("analyses", [])
        where = {"system": system, "seed": seed, "beam": 4, "alpha": 0.6}
        capped = bool(self.plant("capped", **where))
        record = {"capped": capped, "train_pairs": SIZE - capped, "tune_pairs": 9, "updates": 9}
        drawn = dict.fromkeys(("words", "subwords"), np.bincount(LENGTHS).tolist())
        write_json(run.training, record | {"dev_losses": [], "drawn": drawn, "warnings": []})
        write(run.hypotheses("test"), [f"{system} {n}" for n in range(SIZE)])
        for split in ("dev", "test"):
            write_table(run.records(split), self._records(split=split, **where))
            if "sweep" in analyses:
                cells = [{"beam": beam, "alpha": a} for beam in (4, 100) for a in (-1, 0.6, 1)]
                frames = [self._records(split=split, **where | c).assign(**c)[SHORT] for c in cells]
                write_table(run.sweep(split), pd.concat(frames))
        if "calibration" in analyses:
            confidence = self.random.uniform(0.7, 1, LENGTHS.sum())
            gap = np.repeat(0.3 + self.plant("gap", **where) + np.zeros(SIZE), LENGTHS)
            tokens = {"line": np.repeat(np.arange(SIZE) + 1, LENGTHS), "confidence": confidence}
            tokens |= {"end": 0, "right": (self.random.random(len(gap)) < confidence - gap) * 1}
            write_table(run.calibration, pd.DataFrame(tokens))
        if "probe" in analyses:
            sums = {"tokens": LENGTHS, "sum": LENGTHS * (LENGTHS + 1) / 2}
            sums["squares"] = sums["sum"] * (2 * LENGTHS + 1) / 3
            spread = sums["squares"].sum() - sums["sum"].sum() ** 2 / LENGTHS.sum()
            for error in ("error", "error_untrained"):
                sums[error] = self.random.exponential(self.plant(error) * spread / SIZE, SIZE)
            write_table(run.probe_records, pd.DataFrame({"line": np.arange(SIZE) + 1, **sums}))
        if "uncertainty" in analyses:
            sites = {s: self.random.exponential(0.3 + self.plant(s, **where), SIZE) for s in SITES}
            records = {"line": np.arange(SIZE) + 1, "tokens": LENGTHS, **sites}
            write_table(run.uncertainty, pd.DataFrame(records))

    def built(self, table):
        assert self.stage("table", table=table) == 0
        return self.table(table)
