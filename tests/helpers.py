"""Made-up corpora, and ways to run the product on them."""

import copy
import json
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
import yaml
from filelock import FileLock
from snakemake.iocontainers import Wildcards

import warm
from shortmt.cli import main
from shortmt.study.layout import Layout
from shortmt.study.schema.load import validate
from shortmt.study.stages.registry import job_class
from shortmt.systems.fairseq import checkpoints

ROOT = Path(__file__).resolve().parents[1]
# Only to end a hang. On two slow cores, a sound study on the cluster takes over ten minutes.
PATIENCE = 1800
# Public data that is not part of the project. Tests that need it are skipped without it.
PUBLIC_DATA = (
    [Path(os.environ["SHORTMT_TEST_DATA"])]
    if "SHORTMT_TEST_DATA" in os.environ
    else [ROOT / "data", ROOT.parent / "shared" / "data"]
)

LEXICON = {
    "en": "cat dog house river book teacher apple city doctor music train garden window friend",
    "de": "Katze Hund Haus Fluss Buch Lehrer Apfel Stadt Arzt Musik Zug Garten Fenster Freund",
    "fr": "chat chien maison fleuve livre maître pomme ville médecin musique rame jardin baie ami",
    "zh": "熊猫 小狗 房子 河流 书本 老师 苹果 城市 医生 音乐 火车 花园 窗户 朋友",
}
TOY_EDGES = [3, 6, 9]
TOY_MODEL = {
    "encoder_layers": 1,
    "decoder_layers": 1,
    "width": 64,
    "feed_forward": 64,
    "heads": 4,
    "dropout": 0.05,
}


def public_data(name):
    for folder in PUBLIC_DATA:
        if (folder / name).is_dir():
            return folder / name
    pytest.skip(f"{name} is not at hand: set SHORTMT_TEST_DATA to the folder that holds it")


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())
    return str(path)


def toy_lines(language, sentences):
    words = LEXICON[language].split()
    if language == "zh":
        return ["".join(words[n] for n in sentence) for sentence in sentences]
    lines = (" ".join(words[n] for n in sentence) for sentence in sentences)
    return [line[0].upper() + line[1:] for line in lines]


def toy_pair(folder, pair, sizes=(1500, 60, 80)):
    """A word-for-word language, in which short texts are the fewest. Gives the pair's section."""
    chance, section = random.Random(pair), {}
    lengths = [2, 3, *[4, 5, 6] * 4, *[7, 8, 9] * 2, 10]
    for split, size in zip(("train", "dev", "test"), sizes, strict=True):
        sentences = [chance.sample(range(14), chance.choice(lengths)) for _ in range(size)]
        source, target = (
            write(folder / f"{pair}.{split}.{language}", toy_lines(language, sentences))
            for language in pair.split("-")
        )
        section[split] = {"source": source, "target": target}
        if split == "test":
            ids = [f"story {line // 8}" for line in range(size)]
            section[split]["documents"] = write(folder / f"{pair}.{split}.ids", ids)
    return section


def toy_study(folder, pairs=("en-de",), **keys):
    study = {
        "name": "toy",
        "pairs": {pair: toy_pair(folder, pair) for pair in pairs},
        "buckets": {"edges": TOY_EDGES, "unit": "words"},
        "prepare": {"merges": 200},
        "model": dict(TOY_MODEL),
        "training": {
            "updates": 300,
            "tokens_per_update": 400,
            "batch_tokens": 200,
            "learning_rate": 0.008,
            "warmup": 40,
            "checkpoint_every": 50,
        },
        "sweep": {"beams": [1], "alphas": [-1, 1], "systems": ["baseline"]},
        "statistics": {"resamples": 200},
    }
    for key, value in keys.items():
        study[key] = study[key] | value if isinstance(study.get(key), dict) else value
    return study


class Workspace:
    """A folder with a study in it."""

    def __init__(self, folder, study):
        self.folder, self.values = folder, study
        self.layout = Layout(folder / "results" / study["name"])

    def copy(self, folder, only=None):
        """With `only`, the copy's study has just that pair."""
        shutil.copytree(self.folder, folder)
        values = copy.deepcopy(self.values)
        return Workspace(
            folder, values | {"pairs": {only: values["pairs"][only]}} if only else values
        )

    def stage_arguments(self, stage, **wildcards):
        job = job_class(stage).of(validate(self.values), Wildcards(fromdict=wildcards))
        return ["stage", stage, "--folder", str(self.layout.folder), "--job", job.dump()]

    def stage(self, stage, *options, **wildcards):
        """Run one job in this process, as a rule would, and give its exit status."""
        return main([*self.stage_arguments(stage, **wildcards), *options])

    def prepare(self, pair="en-de"):
        for stage in ("fetch", "collect", "prepare"):
            assert self.stage(stage, pair=pair) == 0
        return self.layout.data(pair)

    def command(self, *arguments):
        (self.folder / "study.yaml").write_text(yaml.safe_dump(self.values, sort_keys=False))
        cores = [] if "--profile" in arguments else ["-c2"]
        fixed = ["--snakefile", str(ROOT / "Snakefile"), "--configfile", "study.yaml", *cores]
        return [sys.executable, "-m", "snakemake", *map(str, arguments), *fixed]

    def snakemake(self, *arguments):
        is_on_slurm = "--profile" in arguments and "-n" not in arguments  # It must see its jobs.
        done = (run if is_on_slurm else run_warm)(self.command(*arguments), self.folder)
        assert done.returncode == 0, done.stdout[-5000:]
        return done.stdout

    def run_here(self, *targets):
        """Run what Snakemake plans, in this process, which loads the large libraries only once.

        Gives what the dry run said.
        """
        plan = self.snakemake(*targets, "-n", "-p")
        with chdir(self.folder):
            for command in re.findall(r"-m shortmt (stage .*)", plan):
                assert main(shlex.split(command)) == 0, command
        assert not self.would_run(*targets)  # Each job wrote the files that its rule promises.
        return plan

    def shortmt(self, command, *arguments, **environment):
        self.command()
        words = [sys.executable, "-m", "shortmt", command, "study.yaml", *map(str, arguments)]
        # `doctor` looks at the install, and its trial signals and measures jobs.
        return (run if command == "doctor" else run_warm)(words, self.folder, **environment)

    def weights(self, system="baseline", seed=1, pair="en-de"):
        return checkpoints.load(self.layout.run(pair, system, seed).model)["model"]

    def would_run(self, *arguments):
        """The jobs of a dry run, by rule."""
        return jobs_in(self.snakemake(*arguments, "-n"))

    def table(self, name):
        return pd.read_csv(self.layout.table(name), sep="\t")

    def training(self, system="baseline", seed=1, pair="en-de"):
        return json.loads(self.layout.run(pair, system, seed).training.read_text())


def made_once(tmp_path_factory, name, make):
    """A folder that `make` fills, and the JSON value that it gives, for all test processes to read.

    The first process that needs it makes it, and the others wait.
    """
    own = tmp_path_factory.getbasetemp()
    note = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / f"{name}.json"
    with FileLock(note.with_suffix(".lock")):
        if not note.exists():
            folder = tmp_path_factory.mktemp(name)
            note.write_text(json.dumps([str(folder), make(folder)]))
    folder, value = json.loads(note.read_text())
    return Path(folder), value


def run(command, folder, **environment):
    return subprocess.run(
        command,
        cwd=folder,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE,
        check=False,
    )


def run_warm(command, folder, **environment):
    """With Snakemake and shortmt already loaded. `warm.py` says which tests cannot use it."""
    return run(command, folder, **warm.environment(), **environment)


def same(a, b):
    """Whether two models are equal in every tensor."""
    return a.keys() == b.keys() and all(a[name].equal(b[name]) for name in a)


def jobs_in(output):
    return Counter(re.findall(r"^ *(?:local)?rule (\w+):", output, re.MULTILINE))
