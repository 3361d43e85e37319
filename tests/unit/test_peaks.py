"""The peaks and requests that `shortmt status` shows."""

import pytest

from shortmt.study.cluster import attempts
from shortmt.study.cluster.slurm import Request
from shortmt.study.health.status import Peak, peak_lines, peak_of


@pytest.fixture
def ran(tmp_path, monkeypatch):
    """Records a job whose largest process took 100 MB, and gives its log."""
    monkeypatch.setattr(attempts, "_largest_process_mb", lambda: 100)

    def run(name, sampled, submitted=None, **variables):
        log = tmp_path / f"{name}.log"
        with monkeypatch.context() as patch:
            for variable in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE"):
                patch.setenv(f"SLURM_{variable}", str(variables.get(variable, 0)))
            with attempts.recorded(log, name.partition(".")[0], submitted):
                pass
        attempts.benchmark_beside(log).write_text(f"s\tmax_rss\n1.5\t{sampled}\n")
        return log

    return run


def shown(folder):
    return " ".join(" ".join(peak_lines(folder)).split())


@pytest.mark.parametrize(("sampled", "peak"), [(700.5, 700.5), (20, 100), ("NA", 100)])
def test_the_peak_is_the_larger_of_the_two_measurements(ran, sampled, peak):
    assert peak_of(ran("train", sampled, MEM_PER_NODE=900)) == Peak("train", peak, 900)


def test_a_request_for_each_core_is_multiplied_out(ran):
    assert peak_of(ran("score", 1, MEM_PER_CPU=500, CPUS_ON_NODE=4)).requested == 2000


def test_a_stage_is_shown_by_the_job_nearest_to_its_request_and_a_tight_one_is_named(ran, tmp_path):
    ran("decode.large", 5000, MEM_PER_NODE=9000)
    ran("score", 300)
    assert shown(tmp_path).endswith("decode 1 5,000 MB 9,000 MB score 1 300 MB")
    ran("decode.tight", 1400, MEM_PER_NODE=1500)
    said = shown(tmp_path)
    assert "decode 2 1,400 MB 1,500 MB" in said and "may kill their next jobs: decode." in said


def test_a_process_that_waits_for_submitit_is_not_taken_for_the_training(ran):
    log = ran("train", 80, Request(mem_mb=50_000, runtime=60))
    assert peak_of(log) == Peak("train", None, 50_000)


def test_an_earlier_attempts_benchmark_is_not_shown(ran):
    log = ran("train", 700)
    with attempts.recorded(log, "train"):
        assert peak_of(log) is None
    assert peak_of(log).megabytes == 100


def test_a_study_from_before_benchmarks_shows_nothing(tmp_path):
    (tmp_path / ".old.state").write_text('{"state": "done"}')
    assert attempts.latest(tmp_path / "old.log").state == "done" and not shown(tmp_path)


def test_a_jobs_own_peak_is_in_megabytes(tmp_path):
    with attempts.recorded(tmp_path / "job.log", "score"):
        held = b"x" * (200 << 20)
    assert len(held) >> 20 < peak_of(tmp_path / "job.log").megabytes < 20_000
