"""`shortmt status` and `shortmt doctor`, off a cluster."""

import json
import os
import re
from pathlib import Path

import pytest
import yaml

from helpers import ROOT, Workspace, toy_study
from shortmt.cli import main
from shortmt.errors import UserError
from shortmt.files import checksum, read_json, write_json
from shortmt.study.cluster import attempts
from shortmt.study.health import doctor


@pytest.fixture
def said(monkeypatch, capsys):
    def command(space, name, *options):
        space.command()
        monkeypatch.chdir(space.folder)
        status = main([name, "study.yaml", *options])
        return status, " ".join(capsys.readouterr().out.split())

    return command


def test_a_failed_seed_is_named_and_the_older_tables_are_called_stale(copied, said):
    copied.values["seeds"] = [1, 2]
    log = copied.layout.log("train/zh-en.upsample.seed2")
    with pytest.raises(UserError), attempts.recorded(log):
        raise UserError("Training diverged.")
    # As if seed 1 had been timed on four GPUs: 300 updates in an hour.
    record = copied.layout.run("en-de", "baseline", 1).training
    written = record.stat()
    write_json(record, read_json(record) | {"device": "A GPU", "processes": 4, "seconds": 3600})
    os.utime(record, ns=(written.st_atime_ns, written.st_mtime_ns))

    with attempts.recorded(copied.layout.log("train/zh-en.baseline.seed2")):
        _, text = said(copied, "status")
    assert "8 runs (4 done, 2 waiting, 1 training, 1 failed)" in text
    assert f"en-de baseline 1 done 300 of 300 {read_json(record)['dev_loss']:.3f}" in text
    assert "FAILED train zh-en.upsample.seed2: Training diverged. log: results/toy/logs/" in text
    assert re.search("out of date: .*quality", text)
    assert "48 GPU-seconds an update, the median of 1 run(s)" in text and "GPU-hours 8.1" in text
    assert "results are of the seeds [1], and the study has [1, 2]" in said(copied, "show")[1]


def test_the_full_studys_forecast_says_what_it_rests_on(tmp_path, said):
    space = Workspace(tmp_path, yaml.safe_load((ROOT / "config.yaml").read_text()))
    _, text = said(space, "status", "--config", "seeds=[1]")
    assert "14 runs (14 waiting)" in text and "60.4M weights, at an assumed" in text
    assert "20,600,000 training pairs (the study's `expected_pairs`)" in text


def test_doctor_names_each_fault_in_the_data_with_its_cure(tmp_path, server, said, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: None)
    space = Workspace(tmp_path, toy_study(tmp_path))
    pair = space.values["pairs"]["en-de"]
    file = Path(pair["train"]["source"]).rename(server.folder / "train.en")
    pair["train"]["source"] = {"url": f"{server.url}/train.en", "sha256": checksum(file)}
    status, text = said(space, "doctor")
    assert status == 0 and "train.en answers" in text and text.endswith("No faults.")

    file.unlink()
    pair["dev"]["source"] = {"path": pair["dev"]["source"], "sha256": "0" * 64}
    monkeypatch.setattr("shortmt.study.health.doctor.free_gigabytes", lambda study: 0)
    status, text = said(space, "doctor")
    assert status == 2 and text.endswith("3 fault(s).")
    for cure in ("SHORTMT_MIRROR", "Restore the file", "Free some space"):
        assert cure in text


@pytest.mark.parametrize(
    ("found", "levels", "words"),
    [
        ({"names": ["H100"] * 2}, "ok ok", "2 GPU(s): H100."),
        ({"names": ["H100"], "ctranslate2": "No cuBLAS."}, "ok FAULT", "No cuBLAS."),
        ({"for_the_cpu": "A build for the CPU."}, "FAULT", "A build for the CPU."),
        ({"driver": 580}, "note", "needs driver 580 or later"),
        (None, "FAULT", "do not load (ImportError: libcudnn)"),
    ],
)
def test_doctor_says_what_a_clusters_node_has(monkeypatch, found, levels, words):
    usual = dict.fromkeys(["problem", "names", "ctranslate2", "for_the_cpu", "driver"])
    probe = "raise ImportError('libcudnn')"
    if found:
        probe = f"print({json.dumps(usual | {'torch': '2.9'} | found)!r})"
    monkeypatch.setattr(doctor, "PROBE", probe)
    monkeypatch.setattr(doctor, "lacks_cublas", lambda: False)
    got, texts = zip(*doctor.gpus(asks_slurm_for_gpus=True), strict=True)
    assert list(got) == levels.split() and words in " ".join(texts)


def test_doctor_names_a_package_that_is_missing_or_does_not_fit(monkeypatch):
    monkeypatch.setattr(doctor, "requires", lambda _: ["numpy<1", "not-installed-here"])
    ((level, text),) = doctor.packages()
    assert level == "FAULT" and "not <1; not-installed-here is missing" in text
