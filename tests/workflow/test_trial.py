"""`shortmt doctor --trial`, without SLURM."""

import re
import signal
import subprocess
import sys
import time

import psutil
import pytest

from helpers import PATIENCE, Workspace, toy_study
from shortmt.cli import main
from shortmt.study.health import trial


@pytest.fixture
def tried(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(trial, "TIMED_SHARE", 0)

    def command(*options, **keys):
        space = Workspace(tmp_path, toy_study(tmp_path, **keys))
        space.command()
        status = main(["doctor", "study.yaml", "--trial", "--local", *options])
        return space, status, " ".join(capsys.readouterr().out.split())

    return command


def left_running(folder):
    return [
        one.info["cmdline"]
        for one in psutil.process_iter(["cwd", "cmdline"])
        if one.info["cwd"] == str(folder) and "trial-" in " ".join(one.info["cmdline"] or [])
    ]


def test_a_trial_stops_and_resumes_each_model_and_later_forecasts_use_its_speed(tried, tmp_path):
    lstm = {"width": 16, "batch": 16, "layers": 1}
    space, status, text = tried("--minutes", "30", systems=["baseline", "lstm"], lstm=lstm)
    assert status == 0, text
    stops = re.findall(r"saved a checkpoint after update ([\d,]+)", text)
    assert len(stops) == 2 and stops == re.findall(r"went on from update ([\d,]+)", text)
    assert text.count("ok decode:") == 2 and text.count("ok uncertainty:") == 1
    assert [path.name for path in (tmp_path / "results").iterdir()] == ["_trials"]

    speed = re.search(r"Transformer runs at ([\d,]+) tokens a second on the CPU", text)[1]
    measured = f"trains at {speed} tokens a second on the CPU, measured by the trial"
    for said in (text, space.shortmt("status").stdout, space.snakemake("-n")):
        assert measured in " ".join(said.split()) and "with no GPU" in said


def test_a_step_that_fails_is_named_with_its_cause_and_log(tried, tmp_path):
    _, status, text = tried(training={"learning_rate": 1e30, "warmup": 1})
    assert status == 2
    found = re.search(
        r"FAULT The step `train en-de\S+` failed: Training diverged.* Log: (\S+)", text
    )
    assert "diverged" in (tmp_path / found[1]).read_text()
    assert not (tmp_path / "results" / "_trials").exists() and not left_running(tmp_path)


def test_a_trial_that_outlasts_its_limit_is_ended(tried, tmp_path, monkeypatch):
    clock = trial.Clock
    monkeypatch.setattr(trial, "Clock", lambda limit, waiting: clock(1, waiting))
    _, status, text = tried()
    assert status == 2 and "Allow it more with --minutes" in text and not left_running(tmp_path)


def test_a_study_of_ready_made_output_has_a_trial_too(tried):
    outputs = {"name": "given", "hypotheses": {"en-de": {"test": "en-de.test.de"}}}
    _, status, text = tried(systems=[outputs], sweep={"systems": None})
    assert status == 0 and "ok adopt: en-de's ready-made system" in text and "GPU-hours 0 " in text


def test_a_trial_that_is_interrupted_leaves_nothing(tmp_path):
    Workspace(tmp_path, toy_study(tmp_path)).command()
    words = [sys.executable, "-m", "shortmt", "doctor", "study.yaml", "--trial", "--local"]
    with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.DEVNULL) as doctor:
        while not any(tmp_path.glob("results/trial-*/*/*/seed1/checkpoints/progress.json")):
            assert doctor.poll() is None
            time.sleep(0.1)
        assert left_running(tmp_path)
        doctor.send_signal(signal.SIGTERM)
        assert doctor.wait(PATIENCE) == 128 + signal.SIGTERM
    assert not left_running(tmp_path) and not any((tmp_path / "results").iterdir())
