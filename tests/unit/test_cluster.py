import math
import time
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from helpers import toy_study
from shortmt.cli.workflow import rehearsal, slurm_executor
from shortmt.errors import UserError
from shortmt.study.cluster import attempts, costs, slurm
from shortmt.study.health import doctor
from shortmt.study.health.trial import Trial
from shortmt.study.schema.load import validate


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0:07", 7), ("1:02:03", 3723), ("2-00:00:01", 172801), ("UNLIMITED", math.inf)],
)
def test_slurms_times(text, seconds):
    assert slurm.seconds(text) == seconds


@pytest.mark.parametrize(
    "stage", ["collect", "tokenize", "learn", "segment", "prepare", "binarize", "retrieve"]
)
def test_requests_follow_the_data_and_grow_on_a_retry(tmp_path, monkeypatch, stage):
    monkeypatch.chdir(tmp_path)
    values = toy_study(tmp_path)
    where = {"pair": "en-de", "split": "train", "view": "context-train"}
    small = costs.request(costs.cost(validate(values), stage, where), stage, 1)
    values["pairs"]["en-de"]["expected_pairs"] = 20_000_000
    large = costs.cost(validate(values), stage, where)
    first, second = (costs.request(large, stage, attempt) for attempt in (1, 2))
    assert all(small[key] < first[key] < second[key] for key in ("mem_mb", "runtime"))


def test_an_attempt_is_running_only_while_its_process_lives(tmp_path):
    log = tmp_path / "job.log"
    assert attempts.latest(log) is None
    with pytest.raises(KeyboardInterrupt), attempts.recorded(log):
        assert attempts.latest(log).state == "running"
        raise KeyboardInterrupt
    assert attempts.latest(log).state == "stopped"


@pytest.mark.parametrize(
    ("settings", "levels"),
    [
        ({"MinJobAge": "300 sec"}, ["ok"]),
        ({"MinJobAge": "0 sec"}, ["ok"]),
        ({"MinJobAge": "10 sec"}, ["ok", "FAULT"]),
        ({"MinJobAge": "10 sec", "AccountingStorageType": "x/slurmdbd"}, ["ok"]),
        ({"PreemptMode": "CANCEL"}, ["ok", "note"]),
    ],
)
def test_doctor_knows_the_settings_under_which_jobs_are_lost(tmp_path, settings, levels):
    found = doctor._settings(validate(toy_study(tmp_path)), settings)
    assert [finding.level for finding in found] == levels


@pytest.mark.parametrize(
    ("reason", "waits"),
    [
        ("AssocMaxSubmitJobLimit", True),
        ("QOSMaxSubmitJobPerUserLimit", True),
        ("AssocGrpSubmitJobsLimit", True),
        ("QOSMaxWallDurationPerJobLimit", False),
    ],
)
def test_only_a_limit_on_the_queue_is_waited_for(reason, waits):
    refusal = slurm.JobRefused(
        f"sbatch: error: {reason}\nsbatch: error: Batch job submission failed: Job violates "
        "accounting/QOS policy (job submit limit, user's size and/or time limits)\n"
    )
    assert refusal.full_queue == (reason if waits else None) and reason in str(refusal)


@pytest.mark.parametrize(
    ("resources", "options"),
    [
        ({}, "--nodes=1"),
        ({"nodes": 1, "gpu": 2}, "--gpus=2"),  # The plugin has given the count of nodes.
        ({"gpu": 4, "gpu_model": "a100-80gb"}, "--nodes=1 --gpus=a100-80gb:4"),
        ({"gpu": 0, "gpu_model": "a100"}, "--nodes=1"),
        ({"gres": "gpu:v100-32:2"}, "--nodes=1 --gres=gpu:v100-32:2"),
    ],
)
def test_a_job_asks_for_one_node_and_any_type_of_gpu(resources, options):
    assert slurm_executor._placement(resources) == options


def test_a_profile_that_asks_for_two_nodes_is_told_the_way():
    with pytest.raises(UserError, match="launcher: submitit"):
        slurm_executor._placement({"nodes": 2, "gpu": 4})


def test_a_job_that_slurm_does_not_know_is_waited_for_and_then_failed(tmp_path):
    executor, aux = Mock(), {"slurm_logfile": tmp_path / "7.log", "seen": time.monotonic()}
    job = SimpleNamespace(external_jobid="7", aux=aux)
    assert not slurm_executor.Executor._settle(executor, job, None)
    aux["seen"] -= slurm_executor.SECONDS_UNKNOWN + 1
    assert slurm_executor.Executor._settle(executor, job, None)
    assert executor.report_job_error.called and not executor.report_job_success.called


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("jobs: 1", False),
        ("set-resources: {train_neural: {gpu: 0}, decode_neural: {gpu: 1}}", False),
        ("set-resources: {train_neural: {gpu: '2'}}", True),
        ("set-resources: ['train_neural:gpu=4']", True),
        ("set-resources: {train_neural: {gpu: 'a100:2'}}", "Give the type as `gpu_model`"),
        ("set-resources: {train_neural: 1}", "cannot be read as a profile"),
        ("- jobs", "Start from profiles/slurm/config.yaml"),
    ],
)
def test_doctor_reads_a_profile_as_snakemake_does(tmp_path, text, expected):
    (tmp_path / "config.yaml").write_text(text)
    if isinstance(expected, bool):
        assert doctor.asks_for_gpus(tmp_path) is expected
    else:
        with pytest.raises(UserError, match=expected):
            doctor.asks_for_gpus(tmp_path)


def test_a_rehearsal_names_the_request_that_slurm_would_refuse(monkeypatch):
    options = """--threads 2 --submit '{"mem_mb": 9000, "runtime": 60}'"""
    job = SimpleNamespace(rules=["train_neural"], params=SimpleNamespace(options=options))
    sent = Mock(side_effect=[None, slurm.JobRefused("sbatch: error: Too much memory")])
    monkeypatch.setattr("shortmt.study.stages.submit.rehearse", sent)
    submission = rehearsal._through_submitit(job)
    assert rehearsal._verdict(job, *submission) is None
    sent.assert_called_with(slurm.Request(mem_mb=9000, runtime=60), 2)
    level, text = rehearsal._verdict(job, *submission)
    assert level == "FAULT" and "train_neural (mem_mb=9000 runtime=60 " in text
    assert "threads=2): Too much memory." in text


def test_a_trial_shortens_its_training_job_and_keeps_the_profiles_resources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config.yaml").write_text("set-resources: {train_neural: {gpu: 2}}")
    trial = Trial(validate(toy_study(tmp_path)), lambda *_: ["snakemake"], tmp_path, on_gpu=False)
    trial.watch = Mock()
    trial._snakemake("train", [])
    command = " ".join(trial.watch.run.call_args.args[0])
    asked = "--set-resources train_neural:runtime=20 train_neural:gpu=2"
    assert command.endswith(f"--profile {tmp_path} {asked}") and "--retries 0" in command
