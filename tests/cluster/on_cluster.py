"""A tiny study that goes through the SLURM profile, and ways to do harm to it."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from slurm_node import GPU_MODEL

from helpers import PATIENCE, ROOT, Workspace, toy_study
from shortmt.study.cluster.slurm import ask

OFTEN = ("--slurm-init-seconds-before-status-checks", "1")
TRAINING = {"updates": 160, "tokens_per_update": 200, "batch_tokens": 100, "checkpoint_every": 20}


class OnCluster(Workspace):
    def __init__(self, folder, study=None, **keys):
        keys = {"systems": ["upsample"], "training": TRAINING, "sweep": {"systems": None}} | keys
        super().__init__(folder, study or toy_study(folder, **keys))
        self.profile, self.main, self.said = ROOT / "slurm", None, folder / "snakemake.log"
        # People install into folders with spaces too, and jobs' scripts name their Python.
        (environment := folder.with_name(f"{folder.name} env")).symlink_to(sys.prefix)
        self.python = environment / "bin" / Path(sys.executable).name

    def edit_profile(self, gpus=1, nodes=None, partition="gpu", account="ours"):
        """Copy the profile, and fill in the lines that the manual points to."""
        text = (ROOT / "profiles/slurm/config.yaml").read_text()
        for old, new in {
            "# slurm_account: my-account": f"slurm_account: {account}",
            "# slurm_partition: cpu": "slurm_partition: cpu",
            "# slurm_partition: gpu": f"slurm_partition: {partition}",
            "# gpu_model: a100": f"gpu_model: {GPU_MODEL}",
            "gpu: 4": f"gpu: {gpus}",
            "# submitit_nodes: 2": f"submitit_nodes: {nodes}" if nodes else "",
        }.items():
            assert text.count(old) == 1
            text = text.replace(old, new)
        self.profile = self.folder / "profile"
        self.profile.mkdir(exist_ok=True)
        (self.profile / "config.yaml").write_text(text)
        return self

    def files(self, seed=1):
        return self.layout.run("en-de", "upsample", seed)

    def train_here(self, *options, seed=1):
        stage = self.stage_arguments("train", pair="en-de", system="upsample", seed=str(seed))
        return [sys.executable, "-m", "shortmt", *stage, *options]

    def ready_to_train(self):
        """Leaves the training as the only job of the target `train`."""
        self.run_here(self.layout.data("en-de").binary("plain").relative_to(self.folder))
        return self

    def start(self, *arguments):
        command = self.command(*arguments, "--profile", self.profile)
        with self.said.open("a") as out:
            self.main = subprocess.Popen(
                [self.python, *command[1:], *OFTEN],
                cwd=self.folder,
                stdout=out,
                stderr=out,
                start_new_session=True,
            )
        return self

    def story(self):
        logs = [self.said, *self.layout.folder.rglob("training.log")]
        logs += [*self.folder.glob(".snakemake/slurm_logs/**/*.log")]
        logs += self.layout.folder.rglob("*_log.out")
        return "\n".join(f"--- {log}\n{log.read_text()[-2500:]}" for log in logs)

    def ends(self, well=True, patience=PATIENCE):
        with suppress(subprocess.TimeoutExpired):
            self.main.wait(patience)
        assert self.main.returncode == (0 if well else 1), self.story()

    def kill_snakemake(self):
        with suppress(ProcessLookupError):
            os.killpg(self.main.pid, signal.SIGKILL)
        self.main.wait()
        self.main = None

    def until(self, condition, pause=0.02):
        deadline = time.monotonic() + PATIENCE
        while not (found := condition()):
            alive = self.main is None or self.main.poll() is None
            assert alive and time.monotonic() < deadline, self.story()
            time.sleep(pause)
        return found

    def jobs(self, about=""):
        """Every job that was ever submitted from this folder, oldest first."""
        columns = ("id", "state", "partition", "gpus", "memory", "nodes", "about", "folder")
        shown = (
            "JobID:|,State:|,Partition:|,tres-per-job:|,MinMemory:|,NumNodes:|,Comment:|,WorkDir:"
        )
        listed = ask("squeue", "-ah", "--states=all", "--sort=i", f"--Format={shown}").splitlines()
        every = [dict(zip(columns, line.split("|"), strict=True)) for line in listed]
        return [job for job in every if job["folder"] == str(self.folder) and about in job["about"]]

    def trainers(self, seed=1):
        """The processes that hold a run's model."""
        found = []
        for process in psutil.process_iter(["cmdline", "cwd"]):
            words = process.info["cmdline"] or []
            ours = f'"seed":{seed},' in "".join(words) or "submitit.core._submit" in words
            python = words and "python" in words[0] and "--submit" not in words
            if python and ours and process.info["cwd"] == str(self.folder):
                with suppress(psutil.Error):
                    spawned = [
                        c for c in process.children() if "spawn_main" in "".join(c.cmdline())
                    ]
                    found += spawned or [process]
        return found

    def held_in_training(self, start, seed=1):
        """Wait for the `start`th start to make an update, and hold its processes still."""
        events = self.files(seed).tensorboard
        # Each start has a file of its own, which is first written after its first update.
        self.until(lambda: sum(f.stat().st_size > 0 for f in events.glob("events.*")) >= start)
        held = self.trainers(seed)
        for process in held:
            process.suspend()
        progress = json.loads((self.files(seed).checkpoints / "progress.json").read_text())
        assert held and progress["update"] < self.values["training"]["updates"]
        return held

    def close(self):
        if self.main:
            self.kill_snakemake()
        for job in self.jobs():
            subprocess.run(["scancel", job["id"]], capture_output=True, check=False)


def release(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.resume()


def megabytes(text):
    """An amount of memory as SLURM prints it."""
    return float(text[:-1]) * 1024 ** ("KMGT".index(text[-1]) - 1) if text[-1:].isalpha() else 0
