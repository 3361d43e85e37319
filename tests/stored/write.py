"""Writes the small study that later releases must open. Run it once for each new format."""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from helpers import Workspace, toy_pair, toy_study
from shortmt.study.stored import FORMAT


def _anonymous(entry):
    left_out = {"log", "logs", "tensorboard", "training.log", "incomplete", "auxiliary"}
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return None if left_out & set(Path(entry.name).parts) or entry.name.endswith(".pdf") else entry


with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    study = toy_study(folder, pairs=(), name="stored", model={"width": 16, "feed_forward": 16})
    text = json.dumps(toy_pair(folder, "en-de", sizes=(300, 30, 30)))
    study["pairs"] = {"en-de": json.loads(text.replace(f"{folder}/", ""))}
    study["systems"] = ["baseline", {"name": "both", "length_reward": "length", "mbr": "chrf"}]
    study["training"]["updates"], study["analyses"] = 100, ["sweep", "calibration"]
    Workspace(folder, study).snakemake()
    for file in filter(Path.is_file, folder.glob(".snakemake/metadata/**/*")):
        record = file.read_text().replace(sys.executable, "python")  # No path of the writer's.
        file.write_text(record)
    with tarfile.open(Path(__file__).with_name(f"format-{FORMAT}.tar.xz"), "x:xz") as archive:
        archive.add(folder, ".", filter=_anonymous)
