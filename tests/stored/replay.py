"""Runs a stored job again, and says where its results differ from the stored ones."""

import contextlib
import json
import math
import re
import shutil
from pathlib import Path

import torch

from shortmt.cli import main
from shortmt.study.layout import Layout
from shortmt.study.receipts import Receipts
from shortmt.systems.fairseq import checkpoints

LAYOUT = Layout.of("stages")
NUMBER = re.compile(r"(-?\d+\.\d+(?:e[-+]?\d+)?)")
# Another processor sums in another order. A stage that has changed differs by far more.
TOLERANCE = {"rel_tol": 2e-3, "abs_tol": 2e-4}
OF_THE_MACHINE = re.compile(r"seconds|per_second|memory_mb|versions|trained_with|^precision$")
LONGEST_REPLAYED = 20  # Updates. Over more, rounding grows until no tolerance would fit.


def receipts_in(folder):
    found = Receipts(Layout(folder / LAYOUT.folder))
    return found.behind(file for file in found.layout.folder.rglob("*"))


def replayable(folder, receipt):
    if receipt.stage != "train":
        return True
    record = next(name for name in receipt.outputs if name.endswith("training.json"))
    return json.loads((folder / LAYOUT.folder / record).read_text())["updates"] <= LONGEST_REPLAYED


def _text(file):
    if file.suffix != ".json":
        return file.read_bytes().decode(errors="surrogateescape")

    def without_the_machine(pairs):
        return {key: value for key, value in sorted(pairs) if not OF_THE_MACHINE.search(key)}

    return json.dumps(json.loads(file.read_text(), object_pairs_hook=without_the_machine), indent=0)


def _difference(then, now):
    if then.is_dir():
        names = [{f.name for f in folder.glob("[!.]*")} for folder in (then, now)]
        if names[0] != names[1]:
            return f"{now}: {sorted(names[0] ^ names[1])} came or went"
        return next(filter(None, (_difference(then / n, now / n) for n in sorted(names[0]))), None)
    if then.suffix == ".pt":
        # Adam takes a full step even where a gradient is only rounding, so single weights differ.
        a, b = (
            torch.cat([one.flatten().float() for one in checkpoints.load(file)["model"].values()])
            for file in (then, now)
        )
        same = a.shape == b.shape and (a - b).abs().median() < 1e-5
        return None if same else f"{now}: other weights"
    pieces = [NUMBER.split(_text(file)) for file in (then, now)]
    for index, (a, b) in enumerate(zip(*pieces, strict=False)):
        if a != b and not (index % 2 and math.isclose(float(a), float(b), **TOLERANCE)):
            at = next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), 0)
            a, b = (text[max(0, at - 40) :][:120] for text in (a, b))
            return f"{now}: {a!r} is now {b!r}"
    return None if len(pieces[0]) == len(pieces[1]) else f"{now}: another length"


def differences(folder: Path, scratch: Path, receipts):
    """Replays each job in a copy of `folder`, always on the stored inputs."""
    shutil.copytree(folder, scratch, dirs_exist_ok=True)
    with contextlib.chdir(scratch):
        for receipt in receipts:
            files = [LAYOUT.folder / name for name in receipt.outputs]
            for file in files:
                shutil.rmtree(file) if file.is_dir() else file.unlink()
            job = ["--folder", str(LAYOUT.folder), "--job", json.dumps(receipt.settings)]
            assert main(["stage", receipt.stage, *job]) == 0, receipt.label
            yield from filter(None, [_difference(folder / file, file) for file in files])
            for file in files:
                if file.is_dir():
                    shutil.rmtree(file)
                (shutil.copytree if (folder / file).is_dir() else shutil.copy)(folder / file, file)
