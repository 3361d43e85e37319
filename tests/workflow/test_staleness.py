"""Results are judged by what they were made with, wherever they are copied, and none is lost."""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import yaml

from helpers import ROOT, Workspace, jobs_in, made_once, run, run_warm, toy_study
from shortmt.cli import main
from shortmt.files import checksum, read_json
from shortmt.study.receipts import FORMAT
from shortmt.systems.settings import Decoding
from stored.archives import unpack

AT_THE_END = {"table", "provenance", "page", "all"}
SCORING = {"score", "sweep", "calibrate"}
SEARCHING = {"decode_neural", "search", "propose", "fit_reward", "choose"}
TRAINING = {"prepare", "binarize", "train_neural"}


def carried_off(name, folder):
    """A stored study as people copy one: without `.snakemake`, and with its dates in any order."""
    unpack(name, folder)
    shutil.rmtree(folder / ".snakemake", ignore_errors=True)
    chance = random.Random(1)
    for file in sorted(folder.rglob("*")):
        os.utime(file, (0, chance.uniform(1e9, 1.5e9)))
    return Workspace(folder, yaml.safe_load((folder / "study.yaml").read_text()))


@pytest.fixture(scope="module")
def up_to_date(tmp_path_factory):
    """The newest stored study, after any corrections that this release makes."""

    def correct(folder):
        space = carried_off(f"format-{FORMAT}", folder)
        assert not jobs_in(space.snakemake()).keys() & TRAINING
        shutil.rmtree(folder / ".snakemake")
        return space.values

    return Workspace(*made_once(tmp_path_factory, "stored", correct))


@pytest.fixture
def copy(up_to_date, tmp_path, monkeypatch):
    space = up_to_date.copy(tmp_path / "elsewhere")
    monkeypatch.chdir(space.folder)
    return space


@pytest.mark.parametrize(
    ("change", "rerun"),
    [
        ({}, set()),
        ({"statistics": {"resamples": 300}}, AT_THE_END),
        ({"scoring": {"pyter": True}}, AT_THE_END | {"score", "sweep"}),
        (
            {"candidates": {"beam": 5}},
            AT_THE_END | {"propose", "fit_reward", "choose", "score", "calibrate"},
        ),
        ({"decoding": {"beam": 2}}, AT_THE_END | SCORING | SEARCHING),
        ({"training": {"updates": 101}}, AT_THE_END | SCORING | SEARCHING | {"train_neural"}),
    ],
    ids=lambda value: next(iter(value), "nothing") if isinstance(value, dict) else "",
)
def test_a_copy_reruns_exactly_what_a_setting_touches(copy, change, rerun):
    for section, keys in change.items():
        copy.values[section] = copy.values.get(section, {}) | keys
    assert copy.would_run().keys() == rerun


def test_an_edit_that_keeps_a_corpus_size_and_date_is_noticed(copy):
    file = Path("en-de.train.de")
    before = file.stat()
    file.write_text(file.read_text().replace("Hund", "Haus"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    said = copy.snakemake("-n")
    assert file.stat().st_size == before.st_size and "en-de.train.de has changed" in said
    assert jobs_in(said).keys() >= TRAINING and "GPU-hours" in said.partition("dry-run")[2]


def test_a_job_that_is_run_by_hand_counts_only_with_the_printed_command(tmp_path):
    space = Workspace(tmp_path, toy_study(tmp_path))
    space.run_here("results/toy/en-de/data/prepared.json")
    assert space.would_run("data").keys() == {"table", "data"}
    assert space.stage("collect", pair="en-de") == 0  # Without `--inputs` and `--outputs`.
    assert space.would_run("data").keys() == {"collect", "prepare", "table", "data"}


def test_a_copy_of_format_1_follows_new_settings_and_says_what_ran(tmp_path):
    space = carried_off("format-1", tmp_path)
    assert not space.would_run().keys() & {"collect", *TRAINING}
    assert read_json(space.layout.format) == {"format": 1}  # A dry run upgrades nothing.
    space.values["training"]["updates"] = 110
    space.values |= {"decoding": {"beam": 2}, "analyses": []}
    space.values["systems"][1] = {"name": "x", "hypotheses": {"en-de": {"test": "en-de.test.de"}}}
    assert "was 4 and is now 2" in " ".join(space.shortmt("show").stdout.split())

    ran = jobs_in(space.snakemake())
    assert ran["train_neural"] == 1 and "prepare" not in ran and space.training()["updates"] == 110
    provenance = read_json(space.layout.provenance)
    jobs = {group["stage"]: group for group in provenance["jobs"]}
    assert jobs["train"]["settings"]["training"]["updates"] == 110
    assert jobs["decode"]["settings"]["decoding"] == Decoding(beam=2).model_dump()
    assert provenance["pairs"]["en-de"]["searched_with"] == {"baseline/seed1": "ctranslate2"}
    assert jobs["prepare"]["inferred_from"] == "provenance.json"
    assert not space.would_run() and read_json(space.layout.format) == {"format": FORMAT}


def test_a_provenance_that_its_checkpoints_contradict_is_not_believed(tmp_path):
    """Format 1 could state new settings beside an old model."""
    space = carried_off("format-1", tmp_path)
    file = space.layout.provenance
    file.write_text(file.read_text().replace('"updates": 100,', '"updates": 110,'))
    space.values["training"]["updates"] = 110
    assert space.would_run().keys() & TRAINING == {"train_neural"}


def test_a_stored_study_that_is_now_refused_vouches_for_nothing(tmp_path):
    space = carried_off("format-1", tmp_path)
    file = space.layout.provenance
    file.write_text(file.read_text().replace('"updates": 100,', '"updates": 0,'))
    assert "prepare" in space.would_run() and "out of date" in space.shortmt("show").stdout


def test_provenance_tells_of_other_settings_and_of_edits_by_hand(copy):
    copy.layout.run("en-de", "baseline", 1).hypotheses("test").write_text("Mine\n" * 30)
    copy.values["decoding"] = {"beam": 2}
    assert copy.stage("provenance") == 0
    warnings = " ".join(read_json(copy.layout.provenance)["warnings"])
    assert "baseline/seed1/test.hyp.txt was changed after shortmt wrote it" in warnings
    assert "did not run as this study is set: `decoding.beam` was 4 and is now 2" in warnings


@pytest.mark.parametrize(
    "command",
    [
        "show",
        "rating-sheets --segments 2 --out {} --out-of-date",
        "translate --input en-de.test.en --output {}",
    ],
)
def test_a_command_that_reads_results_says_when_they_are_out_of_date(copy, command, capsys):
    def said(out):
        copy.command()
        name, *options = command.format(out).split()
        assert main([name, "study.yaml", *options]) == 0
        return " ".join(" ".join(capsys.readouterr()).split())

    assert "out of date" not in said("first")
    copy.values["training"]["updates"] = 101
    assert "(train en-de baseline seed1: `training.updates` was 100 and is now 101)" in said("next")


@pytest.mark.parametrize("command", ["rating-sheets --out sheets", "power --difference 1"])
def test_nobody_rates_or_plans_from_results_that_are_out_of_date(copy, command, capsys):
    copy.values["training"]["updates"] = 101
    copy.command()
    name, *options = command.split()
    assert main([name, "study.yaml", *options]) == 2
    assert "out of date" in capsys.readouterr().err and not (copy.folder / "sheets").exists()


@pytest.mark.parametrize("stored", [1, FORMAT])
def test_a_second_study_of_the_same_name_replaces_nothing(tmp_path, stored):
    space = carried_off(f"format-{stored}", tmp_path)
    model = space.layout.run("en-de", "baseline", 1).model
    before = checksum(model)
    text = (tmp_path / "study.yaml").read_text().replace("en-de.train.", "en-de.dev.")
    (tmp_path / "other.yaml").write_text(text)
    done = run_warm([sys.executable, "-m", "shortmt", "run", "other.yaml"], tmp_path)
    assert done.returncode == 2 and checksum(model) == before
    assert "other.yaml has the same `name` as study.yaml" in done.stdout
    assert "Give other.yaml another `name`" in done.stdout


def test_a_study_file_can_be_renamed(copy):
    copy.values["decoding"] = {"beam": 2}
    copy.command()
    Path("study.yaml").rename("renamed.yaml")
    done = run_warm(
        [sys.executable, "-m", "shortmt", "run", "renamed.yaml", "--", "-n"], copy.folder
    )
    assert done.returncode == 0 and "decode_neural" in jobs_in(done.stdout)


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=["KILL", "TERM"])
def test_killing_shortmt_alone_stops_its_training_and_a_rerun_resumes(copy, number):
    copy.values["training"] |= {"updates": 10**6}
    copy.command()
    files = copy.layout.run("en-de", "baseline", 1)
    shutil.rmtree(files.folder)
    command = [sys.executable, "-m", "shortmt", "run", "study.yaml", "train"]
    for started in (
        (files.checkpoints / "last.pt").exists,
        lambda: "Resuming after" in files.history.read_text(),
    ):
        with subprocess.Popen(command) as shortmt:
            try:
                wait_until(lambda: shortmt.poll() is not None or started())  # noqa: B023
                family = psutil.Process(shortmt.pid).children(recursive=True)
                second = run(command, copy.folder)
            finally:
                shortmt.send_signal(number)
        assert second.returncode == 2 and "is already running in this folder" in second.stdout
        _, alive = psutil.wait_procs(family, timeout=120)
        assert len(family) > 1 and all(one.status() == psutil.STATUS_ZOMBIE for one in alive)


@pytest.mark.parametrize("locked", [".", "results"])
def test_a_read_only_folder_is_a_plain_error_and_can_be_shown(copy, locked):
    copy.values["statistics"]["resamples"] = 300
    copy.command()
    # Root writes anywhere, unless it gives that right up.
    rights = ["--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    shortmt = [*["setpriv", *rights] * (os.geteuid() == 0), sys.executable, "-m", "shortmt"]
    subprocess.run(["chmod", "-R", "a-w", locked], check=True)
    done, shown = (run([*shortmt, name, "study.yaml"], copy.folder) for name in ("run", "show"))
    subprocess.run(["chmod", "-R", "u+w", locked], check=True)
    assert done.returncode == 2 and re.fullmatch("shortmt: .* is read-only.*\n", done.stdout)
    assert shown.returncode == 0 and "out of date" in shown.stdout


def test_after_fetch_nothing_needs_the_network(tmp_path, server):
    space = Workspace(tmp_path, toy_study(tmp_path))
    train = space.values["pairs"]["en-de"]["train"]
    file = Path(train["source"]).rename(server.folder / "train.en")
    train["source"] = {"url": f"{server.url}/train.en", "sha256": checksum(file)}
    assert space.shortmt("fetch").returncode == 0 and server.requests == ["/train.en"]
    assert not space.layout.data("en-de").collected.exists()

    shutil.rmtree(space.layout.downloads)  # As in a copy that left the large files behind.
    assert space.shortmt("fetch").returncode == 0 and len(server.requests) == 2
    assert not space.would_run().keys() & {"fetch", "obtain"}
    file.unlink()
    space.snakemake("results/toy/en-de/data/collected.json")
    assert len(server.requests) == 2


def test_fetch_covers_pretrained_models(tmp_path):
    space = Workspace(tmp_path, yaml.safe_load((ROOT / "studies/pretrained.yaml").read_text()))
    assert space.would_run("downloads") == {"fetch": 1, "obtain": 1, "downloads": 1}


def test_an_input_that_no_rule_makes_does_not_leave_old_results_looking_current(copy):
    faulty = [
        "from shortmt.cli.workflow.wiring import Wiring",
        "Wiring.local_files = lambda self, stage: [self.layout.folder / 'unmade.txt']",
        f"include: {str(ROOT / 'Snakefile')!r}",
    ]
    (copy.folder / "Faulty").write_text("\n".join(faulty))
    command = copy.command("all", "-n")
    command[command.index("--snakefile") + 1] = "Faulty"
    done = run(command, copy.folder)
    assert done.returncode == 2, done.stdout
    assert "unmade.txt, which no rule makes" in " ".join(done.stdout.split())
