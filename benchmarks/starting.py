"""A job's start-up: whole jobs that need no torch, on so little text that little else is timed."""

import sys
from pathlib import Path
from typing import Any

from preparing import made_up_study
from timing import run, stage

GOAL_SECONDS = 1


def start_up(scratch: Path) -> None:
    study = made_up_study(scratch, 20, held_out=10, merges=20)
    held_out = study["pairs"]["en-de"]
    outputs = {"en-de": {split: held_out[split]["target"] for split in ("dev", "test")}}
    study |= {"seeds": [1], "systems": ["baseline", "tm", {"name": "given", "hypotheses": outputs}]}
    pair: dict[str, Any] = {"pair": "en-de"}
    of_a_run = pair | {"system": "given", "seed": 1, "split": "test"}
    jobs = {
        "fetch": pair,
        "collect": pair,
        "prepare": pair,
        "binarize": pair | {"view": "plain"},
        "retrieve": pair | {"view": "context-source", "split": "test"},
        "adopt": of_a_run,
        "score": of_a_run,
    }
    bare = sorted(run([sys.executable, "-c", "pass"]).seconds for _ in range(3))[1]
    print(f"start-up: Python alone takes {bare:.2f} s")
    for name, names in jobs.items():
        # The median of five leaves out a first run that compiles.
        seconds = sorted(stage(study, scratch, name, **names).seconds for _ in range(5))[2]
        verdict = "met" if seconds < GOAL_SECONDS else "MISSED"
        print(f"  {name}: {seconds:.2f} s ({GOAL_SECONDS} s {verdict})", flush=True)
