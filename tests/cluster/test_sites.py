"""Clusters that are set up, or busy, in ways that trip a launch up."""

import os
import re
import signal
from contextlib import ExitStack, suppress

import pytest
import slurm_node
from slurm_node import GPU_MODEL, NODES

from shortmt.study.cluster.slurm import NoAnswer, ask

LAUNCHERS = pytest.mark.parametrize("launcher", ["snakemake", "submitit"])
ONE_SMALL_JOB = "results/toy/en-de/data/collected.json"
# What a job asks for, as `scontrol show job` names it.
ASKED = re.compile(
    r"\b(Account|QOS|Partition|TimeLimit|Requeue|Features|Num\w+|CPUs/Task|TRES|ReqTRES"
    r"|Min\w+|TresPer\w+|CpusPerTres|NtasksPerN:B:S:C)=(\S+)"
)
# Stands before sbatch. It answers a test as usual, and also puts that job in the queue, on hold.
KEEP_TESTS = """#!/bin/bash
if [[ ${@: -1} == *.sh ]]; then script=$(cat "${@: -1}"); set --; else script=$(cat); fi
grep -v -e --test-only <<< "$script" | /usr/bin/sbatch --hold "${@/--test-only/--hold}" > /dev/null
/usr/bin/sbatch "$@" <<< "$script"
"""


@pytest.fixture
def site(monkeypatch):
    """Starts a cluster for this test alone. It must be named before the fixture `cluster`."""
    with ExitStack() as stack:

        def start(name, **settings):
            conf = stack.enter_context(slurm_node.controller(f"{name}{os.getpid()}", **settings))
            monkeypatch.setenv("SLURM_CONF", str(conf))
            stack.callback(ask, "scancel", "--user=root")

        yield start


def someone_submits(*options, command="sleep 9000"):
    words = ["--parsable", "--chdir=/", "--output=/dev/null", "--mem=99", f"--wrap={command}"]
    return ask("sbatch", *words, *options).strip()


def nodes_of(job):
    return ask("squeue", "-ah", "--states=all", f"--jobs={job}", "--format=%N").strip()


def request_of(job):
    return dict(ASKED.findall(ask("scontrol", "show", "job", job["id"])))


def on_slurm(space):
    done = space.shortmt("doctor", "--profile", space.profile)
    return " ".join(done.stdout.partition("\nSLURM\n")[2].split())


@LAUNCHERS
def test_a_training_waits_for_one_node_and_doctor_tests_its_very_request(
    site, cluster, launcher, tmp_path, monkeypatch
):
    site(f"busy{launcher}")
    space = cluster(launcher=launcher).edit_profile(gpus=4).ready_to_train()
    others = [someone_submits("--gpus=6", f"--nodelist={node}") for node in NODES]
    space.until(lambda: all(map(nodes_of, others)), pause=0.5)
    # With two GPUs free on each node, SLURM spreads a job that asks as the plugin alone would.
    spread = someone_submits("--gpus=4", "--cpus-per-task=1", command="true")
    assert space.until(lambda: nodes_of(spread), pause=0.5) == "node[1-2]"

    (tmp_path / "sbatch").write_text(KEEP_TESTS)
    (tmp_path / "sbatch").chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
        assert "ok `sbatch --test-only` accepts each" in on_slurm(space)
    tests = space.jobs()
    assert not space.files().folder.exists()

    space.start("train", "--retries", "0")
    (job,) = space.until(lambda: space.jobs()[len(tests) :], pause=0.5)
    asked = request_of(job)
    assert f"{GPU_MODEL}:4" in asked.get("TresPerJob", "") + asked.get("TresPerNode", "")
    assert asked["NumNodes"] == "1-1" and asked in map(request_of, tests)
    assert "(1 queued)" in space.shortmt("status").stdout and not nodes_of(job["id"])

    ask("scancel", others[1])
    assert space.until(lambda: nodes_of(job["id"]), pause=0.5) == NODES[1]
    assert request_of(job)["NumCPUs"] == "16"


def test_jobs_that_the_queue_has_forgotten_are_found_in_accounting(site, cluster):
    site("forgetful", MinJobAge=0)  # SLURM 22.05 takes this for two seconds.
    space = cluster().edit_profile()
    ask("scontrol", "update", "PartitionName=cpu", "State=DOWN")
    space.start(ONE_SMALL_JOB, "--retries", "1", "--slurm-status-command", "sacct")

    def unseen(end):
        (job,) = space.until(space.jobs, pause=0.5)
        space.main.send_signal(signal.SIGSTOP)
        end(job["id"])
        space.until(lambda: not space.jobs(), pause=1)
        space.main.send_signal(signal.SIGCONT)
        return job["id"]

    first = unseen(lambda job: ask("scancel", job))
    unseen(lambda job: ask("scontrol", "update", "PartitionName=cpu", "State=UP"))
    space.ends()
    assert ask("sacct", "-XnP", f"--jobs={first}", "--format=State") == "CANCELLED by 0\n"
    assert f"SLURM job {first} ended as CANCELLED" in space.said.read_text()


@LAUNCHERS
def test_a_full_queue_is_waited_out_with_no_retry(cluster, launcher):
    account = f"{launcher}{os.getpid()}"
    slurm_node.add_account(account, "MaxSubmitJobs=1")
    space = cluster(launcher=launcher, training={"updates": 2})
    space.edit_profile(account=account).ready_to_train()
    other = space.until(lambda: _taken(f"--account={account}", "--hold"), pause=0.5)

    space.start("train", "--retries", "0")
    waits = "takes no more jobs for now (AssocMaxSubmitJobLimit)"
    space.until(lambda: waits in space.said.read_text(), pause=0.5)
    said = on_slurm(space)
    assert "note SLURM takes no more of your jobs" in said and "FAULT" not in said
    assert not space.jobs()

    ask("scancel", other)
    space.ends()
    assert [job["state"] for job in space.jobs()] == ["COMPLETED"]
    assert not list(space.files().submitit.glob("?" * 32 + ".pkl"))


def _taken(*options):
    """The controller hears of a new account a moment after it is made."""
    with suppress(NoAnswer):
        return someone_submits(*options)


def test_a_launch_from_inside_a_job_outlives_preemption_without_accounting(
    site, cluster, monkeypatch
):
    site("bare", accounting=False, PreemptType="preempt/partition_prio", PreemptMode="CANCEL")
    ask("scontrol", "create", "PartitionName=urgent", "Nodes=ALL", "PriorityTier=9")
    space = cluster().edit_profile()
    with monkeypatch.context() as patch:
        patch.setenv("SLURM_JOB_ID", someone_submits("--hold"))
        patch.setenv("SQUEUE_PARTITION", "urgent")
        linger = "until [ -e go ]; do sleep 1; done"
        space.start(ONE_SMALL_JOB, "--retries", "1", "--precommand", linger)
    space.until(lambda: [job for job in space.jobs() if job["state"] == "RUNNING"], pause=0.5)
    someone_submits("--partition=urgent", "--nodes=2", "--cpus-per-task=64", command="true")
    space.until(lambda: len(space.jobs()) == 2, pause=0.5)
    (space.folder / "go").touch()
    space.ends()
    assert [job["state"] for job in space.jobs()] == ["PREEMPTED", "COMPLETED"]
