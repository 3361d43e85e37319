"""Writes stages.tar.xz: a job of every stage, with its inputs and results.

Run it after you have raised a stage's version. It refuses results that have changed without that.
"""

import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from helpers import Workspace, toy_study
from shortmt.study.stages.registry import job_class
from stored import replay
from stored.archives import FOLDER, pack, relative_pair, unpack
from tiny_models import tiny_model

ARCHIVE = FOLDER / "stages.tar.xz"


def study_of_every_stage(folder):
    study = toy_study(folder, pairs=(), name="stages", model={"width": 24, "feed_forward": 24})
    study["pairs"] = {
        pair: relative_pair(folder, pair, (300, 24, 24)) for pair in ("en-de", "zh-en")
    }
    study["pairs"]["zh-en"] |= {"prepare": {"shards": 2}, "training": {"updates": 10}}
    tiny_model(folder / "t5", "t5")
    shutil.rmtree(folder / "t5 parts")
    study["systems"] = [
        "baseline",
        "lstm",
        "pbsmt",
        {"name": "tuned", "finetune": True, "fragments": True, "sampling": "sentences"},
        {"name": "both", "length_reward": "length", "mbr": "chrf"},
        {"name": "theirs", "hypotheses": {"en-de": {"test": "en-de.test.en"}}},
    ]
    study["length"] = {
        "pairs": ["zh-en"],
        "analyses": [],
        "systems": [
            "baseline",
            "tm",
            {"name": "t5", "pretrained": {"zh-en": {"huggingface": "t5", "prefix": ""}}},
        ],
    }
    study["training"]["updates"] = 200
    study["analyses"] = [
        "sweep",
        "calibration",
        "uncertainty",
        "toy",
        "probe",
        "remaining",
        "stopping",
    ]
    study["lstm"] = {"width": 16, "epochs": 1, "batch": 32}
    study["toy"] = {"seeds": [1], "epochs": 1}
    study["fragments"] = {"share": 0.1}
    study["uncertainty"] = {"systems": ["baseline"]}
    study["phrase_based"] = {"max_train_pairs": 100, "max_tune_pairs": 10, "tune_rounds": 1}
    return study


def translate_by_hand(space):
    """These stages need a plug-in or a large model, so here they run on copies of other runs."""
    for stage, system in (("translate", "pbsmt"), ("translate-neural", "both")):
        for name in ("baseline", system):
            runs = (space.layout.run("en-de", name, seed).folder for seed in (1, 2))
            shutil.copytree(*runs, ignore=shutil.ignore_patterns("jobs"), dirs_exist_ok=True)
        output = ["--outputs", f"en-de/{system}/seed2/test.hyp.txt"]
        assert space.stage(stage, *output, pair="en-de", system=system, seed=2, split="test") == 0
    output = ["--outputs", "en-de/pbsmt/seed2/test.records.tsv"]
    named = {"pair": "en-de", "system": "pbsmt", "seed": 2, "split": "test"}
    assert space.stage("score-neural", *output, **named) == 0


with tempfile.TemporaryDirectory() as scratch:
    old, copy, new = (Path(scratch, name) for name in ("old", "copy", "new"))
    if ARCHIVE.exists():
        unpack("stages", old)
        unraised = [
            one
            for one in replay.receipts_in(old)
            if one.version == job_class(one.stage).version and replay.replayable(old, one)
        ]
        if changed := list(replay.differences(old, copy, unraised)):
            sys.exit("\n".join([*changed, "Raise the version of each stage that wrote these."]))
    new.mkdir()
    results = replay.LAYOUT.folder
    space = Workspace(new, study_of_every_stage(new))
    space.snakemake(
        "all",
        results / "en-de/baseline/seed1/sweep/test.beam3.jsonl",
        results / "zh-en/tm/seed1/model.pt",
        results / "zh-en/t5/seed1/test.hyp.txt",
        "--notemp",
    )
    translate_by_hand(space)
    # The report draws every figure again, so only one that is asked for by its path is stored.
    for figures in list(new.rglob("figures")):
        shutil.rmtree(figures)
    space.snakemake(results / "figures/wan-table2.tex", "--notemp")
    pack(new, ARCHIVE, "w", left_out=[".snakemake", "checkpoints", "ctranslate2"])
