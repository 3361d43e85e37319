"""What clusters do to a training, and what must follow."""

import re
import shlex
import signal
import subprocess
import sys
import time

import pytest
import slurm_node
from on_cluster import megabytes, release

from helpers import same
from shortmt.files import checksum
from shortmt.formats.corpora.download import RETRIES
from shortmt.study.cluster import slurm
from shortmt.study.cluster.slurm import ask
from shortmt.systems.fairseq import checkpoints


def status_of(space):
    done = space.shortmt("status")
    assert done.returncode == 0, done.stdout
    return " ".join(done.stdout.split())


# It waits longest, so it comes early.
def test_time_limits_and_a_requeue_use_no_retry_and_no_second_job(cluster, unbroken):
    space = cluster().edit_profile(gpus=2).ready_to_train()
    text = (space.profile / "config.yaml").read_text()
    (space.profile / "config.yaml").write_text(text.replace("gpu: 2", "gpu: 2\n    runtime: 3m"))
    space.start("train", "--retries", "0")

    space.held_in_training(1)
    (job,) = space.jobs()
    ask("scontrol", "requeue", job["id"])
    for start in (2, 3):
        held = space.held_in_training(start)
        space.until(lambda: slurm.time_of(job["id"])[1] < 88, pause=1)
        release(held)

    space.ends()
    log = space.files().history.read_text()
    assert log.count("nears its time limit") >= 2 and len(space.jobs()) == 1
    assert re.search(r"train 1 [\d,]+ MB [\d,]+ MB", status_of(space))
    assert same(space.weights("upsample"), unbroken(processes=2))


@pytest.mark.parametrize(("fault", "cause"), [("cut", "broke off after"), ("sum", "is expected")])
def test_a_bad_download_is_named_and_a_rerun_mends_it(cluster, server, fault, cause):
    space = cluster()
    served, train = server.folder / "train.en", space.values["pairs"]["en-de"]["train"]
    whole = (space.folder / "en-de.train.en").read_bytes()
    train["source"] = {
        "url": f"{server.url}/train.en",
        "sha256": checksum(space.folder / "en-de.train.en"),
    }
    served.write_bytes(whole[:-1] if fault == "sum" else whole)
    server.faults += ["cut"] * (1 + RETRIES) if fault == "cut" else []
    target = "results/toy/en-de/data/downloads.json"

    space.start(target, "--retries", "0").ends(well=False)
    assert cause in status_of(space) and not list(space.layout.downloads.rglob("*train.en*"))
    served.write_bytes(whole)
    space.start(target).ends()
    assert [file.read_bytes() for file in space.layout.downloads.rglob("train.en")] == [whole]


def test_submitit_spans_nodes_requeues_itself_and_is_found_again(cluster, unbroken):
    space = cluster(launcher="submitit").edit_profile(nodes=2).ready_to_train()
    space.start("train", "--retries", "0")

    held = space.held_in_training(1)
    (job,) = space.jobs()
    assert len(held) == 2 and job["nodes"] == "2"
    space.kill_snakemake()
    space.start("train", "--retries", "0")
    log = space.files().history
    space.until(lambda: "Found this run's job" in log.read_text())
    ask("scontrol", "requeue", job["id"])

    for start in (2, 3):
        held = space.held_in_training(start)
        # Three minutes left is inside the time at which the job asked to be warned.
        ask("scontrol", "update", f"JobId={job['id']}", "TimeLimit=3")
        output = space.files().submitit / f"{job['id']}_0_log.out"
        space.until(lambda: output.read_text().count("Calling checkpoint") == start - 1)  # noqa: B023
        ask("scontrol", "update", f"JobId={job['id']}", "TimeLimit=60")
        release(held)

    space.ends()
    assert [one["id"] for one in space.jobs()] == [job["id"]]
    assert len(space.training("upsample")["resumed_at"]) == 3
    # Snakemake's benchmark is of the process that waited, so no peak is shown.
    assert f"train 1 {megabytes(job['memory']):,.0f} MB" in status_of(space)
    assert same(space.weights("upsample"), unbroken(processes=2))


def test_a_retry_resumes_after_scancel_and_after_kill_even_in_a_checkpoint(cluster, unbroken):
    space = cluster().edit_profile().ready_to_train()
    store = space.files().checkpoints
    space.start("train")

    space.held_in_training(1)
    ask("scancel", space.jobs()[0]["id"])

    (trainer,) = space.held_in_training(2)
    assert "Stopped and saved after update" in space.files().history.read_text()
    trainer.kill()

    (trainer,) = space.held_in_training(3)
    while not list(store.glob(".*.pt.*.part")):
        trainer.resume()
        space.until(lambda: list(store.glob(".*.pt.*.part")), pause=0.0005)
        trainer.suspend()
        time.sleep(0.1)
    trainer.kill()

    space.ends()
    jobs = space.jobs()
    assert [job["state"] for job in jobs] == ["CANCELLED", "FAILED", "FAILED", "COMPLETED"]
    memory = [int(job["memory"].removesuffix("M")) for job in jobs if job["memory"][-1] == "M"]
    assert len(memory) > 1 and memory == sorted(set(memory))
    assert same(space.weights("upsample"), unbroken(processes=1))
    assert not list(store.glob(".*.part"))


def test_a_killed_snakemake_redoes_nothing_and_leaves_one_writer(cluster):
    space = cluster(seeds=[1, 2]).edit_profile().ready_to_train()
    space.start("train")
    first = space.held_in_training(1, seed=1)
    space.held_in_training(1, seed=2)
    space.kill_snakemake()
    assert "(2 training). Snakemake was stopped" in status_of(space)
    release(first)
    space.until(lambda: space.jobs("upsample_1")[0]["state"] == "COMPLETED", pause=0.5)
    written = space.files().training.stat().st_mtime_ns

    space.start("train").ends()
    assert [job["state"] for job in space.jobs("upsample_1")] == ["COMPLETED"]
    assert [job["state"] for job in space.jobs("upsample_2")] == ["CANCELLED", "COMPLETED"]
    assert space.files().training.stat().st_mtime_ns == written
    assert len(space.training("upsample", 2)["resumed_at"]) == 1

    # No Snakemake saw seed 1 end, and still its settings are on record.
    space.values["training"] = space.values["training"] | {"learning_rate": 0.001}
    assert space.would_run("train")["train_neural"] == 2


def test_a_seed_that_diverges_stops_no_other_and_enters_no_table(cluster):
    space = cluster(seeds=[1, 2]).edit_profile().ready_to_train()
    last = space.files(2).checkpoints / "last.pt"
    with subprocess.Popen(space.train_here(seed=2), cwd=space.folder) as training:
        space.until(last.exists)
        training.send_signal(signal.SIGTERM)
    state = checkpoints.load(last)
    state["model"]["decoder.layers.0.fc1.bias"][0] = float("nan")
    checkpoints.save(last, state)

    space.start("--retries", "1").ends(well=False)
    assert space.files().records("test").exists() and not space.files(2).model.exists()
    assert {file.stem for file in space.layout.folder.glob("tables/*")} == {"corpus", "preparation"}
    said = status_of(space)
    assert "(1 done, 1 failed)" in said
    assert "FAILED train en-de.upsample.seed2: Training diverged at update" in said
    assert "log: results/toy/logs/train/en-de.upsample.seed2.log" in said


def test_a_full_disk_is_named_and_a_rerun_mends_it(cluster, unbroken):
    disk = slurm_node.HOME / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", disk], check=True)
    space = cluster().edit_profile()
    (space.folder / "results").symlink_to(disk)
    space.ready_to_train()

    space.start("train", "--retries", "0")
    held = space.held_in_training(1)
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(30 << 20))
    with (disk / "filler").open("r+b") as filler:  # Room for small files, and not for a model.
        filler.truncate(filler.seek(0, 2) - 100_000)
    release(held)
    space.ends(well=False)
    assert ".pt: No space left on device. Free some space" in status_of(space)
    assert not space.files().model.exists() and not list(disk.rglob("*.part"))

    (disk / "filler").unlink()
    space.start("train").ends()
    assert same(space.weights("upsample"), unbroken(processes=1))


def test_a_job_over_its_memory_is_killed_and_a_retry_gets_more(cluster):
    space = cluster().edit_profile()
    # Snakemake reads a resource as an expression. Importing torch takes more than the first amount.
    growing = "train_neural:mem_mb=250 if attempt == 1 else 3000"
    space.ready_to_train().start("train", "--set-resources", growing).ends()

    killed, retried = space.jobs()
    assert (killed["memory"], retried["memory"]) == ("250M", "3000M")
    assert killed["state"] != "COMPLETED" == retried["state"]
    (log,) = space.folder.glob(f".snakemake/slurm_logs/**/{killed['id']}.log")
    assert "exceeded memory limit" in log.read_text()
    peak = re.search(r"train 1 ([\d,]+) MB 3,000 MB", status_of(space))[1]
    assert int(peak.replace(",", "")) > 250


def test_the_cost_models_own_retry_recovers_from_a_kill_for_memory(cluster):
    """The job's shell holds more than the first request allows, and less than the second."""
    space = cluster().edit_profile()
    hog = "import time; held = b'x' * (1700 << 20); time.sleep(9)"
    target = space.layout.data("en-de").collected.relative_to(space.folder)
    space.start(target, "--precommand", shlex.join([sys.executable, "-c", hog])).ends()

    killed, retried = space.jobs()
    assert megabytes(killed["memory"]) < 1700 < megabytes(retried["memory"])
    assert killed["state"] != "COMPLETED" == retried["state"]
