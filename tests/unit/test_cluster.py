import math

import pytest

from helpers import toy_study
from shortmt.cluster import attempts, costs, slurm
from shortmt.health import site
from shortmt.study.load import validate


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
        ({"MinJobAge": "10 sec"}, ["ok", "FAULT"]),
        ({"MinJobAge": "10 sec", "AccountingStorageType": "x/slurmdbd"}, ["ok", "note"]),
        ({"PreemptMode": "CANCEL"}, ["ok", "FAULT"]),
    ],
)
def test_doctor_knows_the_settings_under_which_snakemake_would_hang(tmp_path, settings, levels):
    found = site._settings(validate(toy_study(tmp_path)), settings)
    assert [finding.level for finding in found] == levels
