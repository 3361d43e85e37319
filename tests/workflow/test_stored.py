"""Studies that earlier releases wrote. Never write one of these archives anew."""

from pathlib import Path

import pandas as pd
import pytest
import yaml

import shortmt
from helpers import Workspace, jobs_in
from shortmt.cli import main
from shortmt.errors import UserError
from shortmt.files import checksum, read_json, read_lines, write_json
from shortmt.statistics.intervals import PER_SEGMENT, PER_WORD
from shortmt.study.figures import report_outputs
from shortmt.study.receipts import FORMAT
from shortmt.systems.candidates import read_chosen
from shortmt.systems.fairseq.engine import TrainedEngine
from stored.archives import unpack

MAKING = {"train_neural", "rescore_model", "reuse_model"}
CLAIMS_ON_COUNTS = [
    "short-worse",
    "short-over",
    "short-mistranslation",
    "long-misorder",
    "beam-under",
    "alpha-over",
]


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, tmp_path, monkeypatch):
    unpack(f"format-{request.param}", tmp_path)
    monkeypatch.chdir(tmp_path)
    space = Workspace(tmp_path, yaml.safe_load((tmp_path / "study.yaml").read_text()))
    assert read_json(space.layout.format) == {"format": request.param}
    return space


def test_nothing_is_trained_again_but_a_new_setting_is_still_noticed(stored):
    assert not stored.would_run().keys() & {"prepare", "binarize", "train_neural"}
    stored.values["training"]["updates"] += 1
    assert "train_neural" in stored.would_run()


def models_in(space):
    return {str(file): checksum(file) for file in space.layout.folder.glob("*/*/*/model.pt")}


def test_a_run_upgrades_it_and_leaves_its_models_untouched(stored):
    before = models_in(stored)
    assert not jobs_in(stored.snakemake("train")) and before == models_in(stored) != {}
    assert not jobs_in(stored.snakemake("results/stored/tables/training.tsv")).keys() & MAKING
    assert read_json(stored.layout.format) == {"format": FORMAT} and before == models_in(stored)
    receipt = read_json(stored.layout.run("en-de", "baseline", 1).folder / "jobs/train.json")
    assert receipt["format"] == FORMAT and receipt["settings"]["training"]["label_smoothing"] == 0.1


@pytest.mark.parametrize("stored", [1], indirect=True)
def test_the_first_run_records_a_report_of_format_1_but_no_file_of_the_users(stored):
    figures = stored.layout.figures
    own, mine = [stored.layout.report, *figures.glob("*.svg")], figures / "en-de.mine.svg"
    mine.write_text("mine")
    with pytest.raises(UserError, match="no record"):
        report_outputs().check(*own)
    stored.snakemake("results/stored/tables/training.tsv")
    report_outputs().check(*own)
    with pytest.raises(UserError, match="no record"):
        report_outputs().check(mine)
    assert not (figures / ".written").exists()


def test_its_model_is_found_if_the_first_run_follows_a_rename_and_a_new_test_set(stored):
    (before,) = models_in(stored).values()
    stored.values |= {"systems": [{"name": "plain", "sampling": "natural"}], "sweep": {}}
    stored.values["pairs"]["en-de"]["test"] = stored.values["pairs"]["en-de"]["dev"]
    assert jobs_in(stored.snakemake("train")).keys() & MAKING == {"reuse_model"}
    assert checksum(stored.layout.run("en-de", "plain", 1).model) == before


@pytest.fixture
def models(tmp_path, monkeypatch):
    """Of format 2: an average, a fine-tuned model, half a training, and an export of format 1."""
    unpack("format-2-models", tmp_path)
    monkeypatch.chdir(tmp_path)
    return Workspace(tmp_path, yaml.safe_load((tmp_path / "study.yaml").read_text()))


def test_half_a_training_goes_on_and_a_new_dev_set_trains_no_finished_model(models):
    before = models_in(models)
    file = models.folder / "en-de.dev.de"
    file.write_text(file.read_text().replace("Hund", "Haus"))
    ran = jobs_in(models.snakemake("train"))
    assert (ran["rescore_model"], ran["train_neural"]) == (3, 1)
    assert before.items() < models_in(models).items()
    assert models.training("upsample")["resumed_at"] == [4]
    assert models.training("averaged")["averaged"] == [6, 8] and not models.would_run("train")


def test_an_export_of_format_1_translates(models):
    # The toy's outputs reach the length limit, so `translate` would leave them out.
    system = shortmt.load(models.folder / "exported", remedies=["none"])
    outputs = [one.text for one in system.answers(read_lines(Path("en-de.test.en")))]
    assert outputs == read_lines(models.layout.run("en-de", "safe", 1).hypotheses("test"))


def check_intervals(name, then, now):
    """Asserts how intervals may differ from the stored ones, and then takes them over.

    Format 1 had no exact bounds for rare events, and gave a width of 0 where nothing varied.
    """
    for low in then.columns[then.columns.str.fullmatch("(.*_)?low") & (then.columns != "bin_low")]:
        high = low.replace("low", "high")
        if name == "claims":
            counted = then["claim"].isin(CLAIMS_ON_COUNTS)
        elif name == "advice":
            counted = pd.Series(low.split("_")[1] in ("ter", "under", "overall"), then.index)
        else:
            counted = then["metric"].isin([*PER_SEGMENT, *PER_WORD, "accuracy"])
        flat = then[low] == then[high]
        assert not (now[low] >= now[high]).any()
        assert (then[low].notna() & now[low].isna()).equals(flat & ~counted)
        same = ~flat & ~counted
        pd.testing.assert_frame_equal(now.loc[same, [low, high]], then.loc[same, [low, high]])
        # The others only widen, but that a share now stops at 100%.
        old = then.loc[counted, [low, high]].dropna()
        if "metric" in then:
            shares = ~then.loc[old.index, "metric"].isin(PER_WORD)
            old[shares] = old[shares].clip(-100, 100)
        assert (now[low][old.index] <= old[low]).all() and (now[high][old.index] >= old[high]).all()
        then[[low, high]] = now[[low, high]]


def add_convergence_caveat(then):
    """The stored model's dev loss was still falling, and each row that rests on it now says so."""
    ran = then["verdict"] != "not-run"
    notes = then["note"].astype("str").fillna("")
    then["note"] = notes.mask(ran, (notes + "; not converged: baseline").str.removeprefix("; "))


@pytest.mark.parametrize("stored", [FORMAT], indirect=True)
def test_the_latest_formats_records_give_exactly_its_tables(stored):
    for file in sorted(stored.layout.table("quality").parent.iterdir()):
        then = stored.table(file.stem)
        assert stored.stage("table", table=file.stem) == 0
        pd.testing.assert_frame_equal(stored.table(file.stem)[then.columns], then)


@pytest.mark.parametrize("stored", [1, 2], indirect=True)
def test_its_records_give_the_same_tables(stored):
    for file in sorted(stored.layout.table("quality").parent.iterdir()):
        then = stored.table(file.stem)
        assert stored.stage("table", table=file.stem) == 0
        now = stored.table(file.stem)
        if file.stem == "claims":  # A release may add some.
            now = now[now["claim"].isin(then["claim"])].reset_index(drop=True)
        if file.stem in ("advice", "claims"):
            add_convergence_caveat(then)
        check_intervals(file.stem, then, now)
        if file.stem in ("comparisons", "claims"):  # They now say why an effect has no interval.
            bare = now["low"].isna() & now["effect" if "effect" in now else "delta"].notna()
            assert now["note"][bare].str.contains("no interval|too few|chooses the default").all()
            then.loc[bare, "note"] = now["note"]
        pd.testing.assert_frame_equal(now[then.columns], then)


def test_its_results_show_and_its_model_runs(stored, capfd):
    run, data = stored.layout.run("en-de", "baseline", 1), stored.layout.data("en-de")
    inputs, chosen = read_lines(data.subwords("dev", "src")), read_chosen(run.tokens("dev"))
    scores = TrainedEngine(run.model).score([*map(str.split, inputs)], [c.subwords for c in chosen])
    assert list(map(sum, scores)) == pytest.approx([one.log_prob for one in chosen], abs=1e-3)
    assert main(["translate", "study.yaml", "--system", "both", "--input", "en-de.test.en"]) == 0
    assert len(capfd.readouterr().out.splitlines()) == 30
    assert main(["show", "study.yaml"]) == 0 and "stored, en-de" in capfd.readouterr().out


@pytest.mark.parametrize("stored", [1, 2], indirect=True)  # Their records lack a later flag.
def test_show_gives_the_flags_that_were_counted_and_what_to_try(stored, capsys):
    assert main(["show", "study.yaml"]) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert "Never raised: " in said and "placeholder" in said and "chatter" not in said
    assert "What to try: " in said and "replaced words Try `lookup` with a glossary" in said


def test_a_newer_format_is_refused(stored, capsys):
    write_json(stored.layout.format, {"format": FORMAT + 1})
    assert main(["show", "study.yaml"]) == 2 and "Upgrade shortmt" in capsys.readouterr().err
    done = stored.shortmt("run")
    assert done.returncode == 2 and "Upgrade shortmt" in done.stdout
