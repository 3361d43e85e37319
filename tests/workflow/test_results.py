"""What a whole study gives, with real Snakemake and real fairseq."""

import json
import sys
from pathlib import Path

import pytest
from sacrebleu.metrics import BLEU, CHRF

from helpers import run_warm
from shortmt.files import checksum, read_lines

PAIRS = ["en-de", "zh-en"]


@pytest.mark.parametrize("pair", PAIRS)
def test_the_model_learns(finished, pair):
    where = "pair == @pair and split == 'test' and bucket == 'all'"
    (copying,) = finished.table("corpus").query(where)["copy_chrf"]
    quality = finished.table("quality").query(where)
    assert len(quality) == 2 and (quality["ter"] < 25).all()
    assert (quality["chrf"] > 75).all() and copying < 30


@pytest.mark.parametrize("pair", PAIRS)
def test_scores_are_sacrebleus_on_the_users_own_references(finished, pair):
    hypotheses = read_lines(finished.layout.run(pair, "baseline", 1).hypotheses("test"))
    references = read_lines(Path(finished.values["pairs"][pair]["test"]["target"]))
    assert len(hypotheses) == 80 and all(line[0].isupper() for line in hypotheses)
    row = finished.table("quality").query(
        "pair == @pair and system == 'baseline' and split == 'test' and bucket == 'all'"
    )
    for name, metric in (("bleu", BLEU()), ("chrf", CHRF())):
        assert row[name].item() == pytest.approx(
            metric.corpus_score(hypotheses, [references]).score
        )


@pytest.mark.parametrize("pair", PAIRS)
def test_buckets_are_drawn_naturally_or_evenly(finished, pair):
    natural = finished.table("corpus").query(
        "pair == @pair and split == 'train' and bucket != 'all'"
    )
    drawn = finished.table("sampling").query("pair == @pair and bucket != 'all'").groupby("system")
    assert natural["share"].min() < 10 and natural["share"].max() > 50
    assert drawn.get_group("baseline")["share"].tolist() == pytest.approx(
        natural["share"].tolist(), abs=1
    )
    assert drawn.get_group("upsample")["share"].tolist() == pytest.approx([25] * 4, abs=1.5)


def test_systems_get_the_same_updates_of_the_same_size(finished):
    training = finished.table("training")
    assert set(training["updates"]) == {finished.values["training"]["updates"]}
    assert training["target_tokens_per_update"].tolist() == pytest.approx([400] * 4, rel=0.01)


def test_the_model_is_the_best_checkpoint_and_few_others_are_kept(finished):
    record, files = finished.training(), finished.layout.run("en-de", "baseline", 1)
    assert [record["best_update"], record["dev_loss"]] == min(
        record["dev_losses"], key=lambda x: x[1]
    )
    best, second = (update for update, _ in sorted(record["dev_losses"], key=lambda x: x[1])[:2])
    kept = {file.stem: file.samefile(files.model) for file in files.checkpoints.glob("*.pt")}
    others = dict.fromkeys(["last", f"update{second}", f"update{record['updates']}"], False)
    assert kept == others | {"best": True, f"update{best}": True}


def test_the_analyses_cover_dev(finished):
    calibration = finished.table("calibration").query("bucket == 'all'")
    assert len(calibration) == 4 and (calibration["accuracy"] > 75).all()
    uncertainty = finished.table("uncertainty").query("bucket == 'all'")
    assert len(uncertainty) == 12 and set(uncertainty["segments"]) == {60}
    assert (uncertainty["uncertainty"] > 0).all()
    verdicts = finished.table("claims").set_index("claim")["verdict"]
    assert "not-run" not in set(
        verdicts[["upsample-calibrates", "short-miscalibrated", "short-uncertain"]]
    )


def test_provenance(finished):
    found = json.loads(finished.layout.provenance.read_text())
    source, chinese = finished.values["pairs"]["zh-en"]["train"]["source"], found["pairs"]["zh-en"]
    assert chinese["sources"][source] == checksum(Path(source))
    assert chinese["trained_with"]["baseline/seed1"]["fairseq"] == "0.12.2"
    assert (
        "tok:moses-en" in chinese["signatures"]["ter"]
        and "tok:13a" in chinese["signatures"]["bleu"]
    )
    assert found["study"]["pairs"]["zh-en"]["model"]["norm"] == "pre"
    assert any("test-paper contains dev" in warning for warning in found["warnings"])


def test_run_ends_with_the_table_and_a_second_run_does_nothing(finished):
    said = run_warm([sys.executable, "-m", "shortmt", "run", "study.yaml"], finished.folder)
    assert said.returncode == 0 and "Nothing to be done" in said.stdout
    assert said.stdout.splitlines()[-1] == "Report: results/toy/report.html"
    share = finished.table("corpus")["share"][0]
    assert any(line.split()[:2] == ["[1,3]", f"{share:.1f}%"] for line in said.stdout.splitlines())
