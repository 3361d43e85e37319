"""Starting and stopping Snakemake, and what is mended in its scheduler."""

import os
import signal
import subprocess
import sys
import threading
import tomllib

import pytest
import yaml
from snakemake.scheduling.job_scheduler import JobScheduler

from helpers import ROOT, toy_study, write
from shortmt.cli.workflow import patches
from shortmt.cli.workflow.launch import _prepare_scheduler
from shortmt.cli.workflow.process import call, snakemake_command
from shortmt.errors import UserError
from shortmt.study.cluster.launches import ERRORS
from shortmt.study.health.pending import pending_jobs

# Stands for a Snakemake that still has something to say after a signal.
CHILD = """
import signal, sys
signals = {signal.SIGINT, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, signals)
print("[job] started", flush=True)
print("[job] saved after", signal.sigwait(signals).name, flush=True)
sys.exit(1)
"""
CALL = "import sys, shortmt.cli.workflow.process as p; sys.exit(p.call(sys.argv[1:], True))"


@pytest.fixture
def scheduler(monkeypatch):
    for name in ("_schedule_reevalutation", "exit_gracefully"):
        monkeypatch.setattr(JobScheduler, name, getattr(JobScheduler, name))  # Undone afterwards.
    made = JobScheduler.__new__(JobScheduler)
    made._open_jobs, made._lock = threading.Semaphore(0), threading.Lock()
    return made


def test_the_tested_releases_are_the_pinned_and_installed_ones():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = {f"{name}=={release}" for name, release in patches.TESTED.items()}
    assert pins <= set(project["optional-dependencies"]["train"])
    patches.require_tested_releases()


@pytest.mark.parametrize("package", patches.TESTED)
def test_another_release_is_refused_with_the_cure(package, monkeypatch, capsys):
    monkeypatch.setattr(patches, "version", (patches.TESTED | {package: "99"}).get)
    with pytest.raises(SystemExit, match="2"):
        _prepare_scheduler(None)
    said = " ".join(capsys.readouterr().err.split())
    assert f"only with {package} " in said and "finds 99. Run: pip install snakemake==" in said


def test_many_rounds_set_one_timer_and_the_next_round_another(scheduler):
    patches.keep_one_timer()
    for _ in range(2):
        for _ in range(5):
            scheduler._schedule_reevalutation(0.2)
        assert scheduler._open_jobs.acquire(timeout=30)
    assert not scheduler._open_jobs.acquire(timeout=0.2)


def test_sigterm_is_answered_while_the_scheduler_holds_its_lock(scheduler):
    patches.answer_sigterm_apart()
    with scheduler._lock:
        handler = threading.Thread(target=scheduler.exit_gracefully)
        handler.start()
        handler.join(30)
        assert not handler.is_alive()
    assert scheduler._open_jobs.acquire(timeout=30) and scheduler._user_kill == "graceful"


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]
)
def test_a_run_that_is_stopped_waits_for_snakemake(send, number):
    command = [sys.executable, "-c", CALL, sys.executable, "-c", CHILD]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        assert run.stderr.readline() == "[job] started\n"
        send(run.pid, number)
        said = run.stderr.read()
    assert run.returncode == 128 + number
    assert said.startswith(f"[job] saved after {number.name}\nStopped.")


ROUTED = """
from shortmt.cli.workflow.process import route_messages
route_messages()
rule good:
    output: "good.txt"
    shell: "echo '[job] at work' >&2; echo chatter; touch {output}"
rule bad:
    shell: "exit 1"
"""


def test_a_quiet_run_shows_progress_and_keeps_the_rest_for_a_failure(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(ERRORS, "errors.txt")
    write(tmp_path / "Snakefile", [ROUTED])

    def said(rule):
        status = call([sys.executable, "-m", "snakemake", rule, "--cores", "1"], quietly=True)
        return status, capsys.readouterr().err

    assert said("good") == (0, "[job] at work\n1 of 1 steps (100%) done\n")
    assert said("good")[1].startswith("Nothing to be done")
    assert not (tmp_path / "errors.txt").read_text()
    status, text = said("bad")
    assert status == 1 and "exit 1" in text and "Complete log" in text and "Select jobs" not in text
    assert "exit 1" in (tmp_path / "errors.txt").read_text()


def test_the_pending_jobs_come_as_data_whatever_snakemake_prints(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = write(tmp_path / "study.yaml", [yaml.safe_dump(toy_study(tmp_path))])
    jobs = pending_jobs([*snakemake_command(file, "train"), "--quiet", "all"])
    stages = {job.stage: job for job in jobs}
    assert stages.keys() == {"fetch", "collect", "prepare", "binarize", "train"}
    assert stages["binarize"].wildcards == {"pair": "en-de", "view": "plain"}
    assert str(stages["collect"].log) == "results/toy/logs/collect/en-de.log"
    with pytest.raises(UserError, match=r"^[^\n]*`seeds`"):
        pending_jobs([*snakemake_command(file), "--config", "seeds=none"])
