"""A finished model is never destroyed, or trained again without need, whatever is edited."""

import copy
import shutil
from pathlib import Path

import pytest

from helpers import TOY_MODEL, Workspace, jobs_in, same, toy_lines, toy_study, write
from shortmt.cli import main
from shortmt.files import checksum, read_json, write_json
from shortmt.study.cluster import attempts
from shortmt.study.models import shelf
from shortmt.systems.fairseq import checkpoints
from stored.archives import relative_pair

pytestmark = pytest.mark.xdist_group("models")

MAKING = {"train_neural", "rescore_model", "reuse_model"}
SET_ASIDE = Path("results/toy", shelf.SET_ASIDE)
MODEL = "results/toy/en-de/baseline/seed1/model.pt"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    training = {"updates": 7, "checkpoint_every": 2, "warmup": 4}
    study = toy_study(folder, pairs=(), model={"width": 16}, training=training)
    del study["sweep"]
    study["pairs"] = {"en-de": relative_pair(folder, "en-de", (300, 20, 20))}
    space = Workspace(folder, study)
    space.run_here("train")
    return space


@pytest.fixture
def space(trained, tmp_path, monkeypatch):
    copied = trained.copy(tmp_path / "copy")
    monkeypatch.chdir(copied.folder)
    return copied


def making(said):
    return {rule: count for rule, count in jobs_in(said).items() if rule in MAKING}


def model_of(space, system="baseline"):
    return checksum(space.layout.run("en-de", system, 1).model)


def set_aside(space):
    return [checksum(one.checkpoints / "best.pt") for one in shelf.set_aside_in(space.layout)]


def from_scratch(space, folder):
    """The weights and the record that the study's settings give in an empty folder."""
    other = space.copy(folder)
    shutil.rmtree(other.layout.run("en-de", "baseline", 1).folder)
    shutil.rmtree(other.layout.folder / shelf.SET_ASIDE, ignore_errors=True)
    assert other.stage("train", pair="en-de", system="baseline", seed=1) == 0
    return other.weights(), other.training()


def alike(one, other):
    keys = ("updates", "dev_losses", "best_update", "dev_loss", "drawn", "target_tokens")
    return all(one[key] == other[key] for key in keys)


def mend_dev(space):
    file = Path(space.values["pairs"]["en-de"]["dev"]["target"])
    file.write_text(file.read_text().replace("Hund", "Haus", 1))


def test_more_updates_go_on_from_the_checkpoint_and_the_earlier_model_is_kept(space, tmp_path):
    first = model_of(space)
    space.values["training"]["updates"] = 12
    assert "Models: 1 to train further." in space.run_here("train")
    weights, record = from_scratch(space, tmp_path / "fresh")
    assert space.training()["resumed_at"] == [7] and record["resumed_at"] == []
    assert same(space.weights(), weights) and alike(space.training(), record)
    assert set_aside(space) == [first]

    longer = model_of(space)
    space.values["training"]["updates"] = 7
    assert making(space.run_here("train")) == {"reuse_model": 1}
    assert model_of(space) == first and set_aside(space) == [longer]


def test_a_lower_batch_tokens_trains_nothing(space):
    space.values["training"]["batch_tokens"] = 50
    assert not space.would_run("train")


def test_a_typo_in_dev_has_the_kept_checkpoints_scored_again(space):
    before, first = space.training(), model_of(space)
    mend_dev(space)
    said = space.run_here()
    assert making(said) == {"rescore_model": 1} and "GPU-hours" in said
    record = space.training()
    assert record["rescored"] == [4, 6, 7] == [update for update, _ in record["dev_losses"]]
    assert record["dev_loss"] == min(loss for _, loss in record["dev_losses"]) != before["dev_loss"]
    assert record["earlier_dev_losses"] == before["dev_losses"] and model_of(space) == first
    provenance = read_json(space.layout.provenance)
    assert provenance["pairs"]["en-de"]["rescored"] == {"baseline/seed1": [4, 6, 7]}
    assert any("scored on it again: baseline/seed1" in text for text in provenance["warnings"])


def test_a_new_dev_set_can_choose_another_checkpoint_and_training_can_still_go_on(
    space, monkeypatch
):
    losses = iter([1.0, 2.0, 3.0] * 2)  # On the new dev set, earlier is better.
    monkeypatch.setattr("shortmt.training.loop.Loop._dev_loss", lambda *_: next(losses))
    kept = space.layout.run("en-de", "baseline", 1).checkpoints / "update4.pt"
    earliest = copy.deepcopy(checkpoints.load(kept)["model"])
    mend_dev(space)
    space.run_here("train")
    assert space.training()["best_update"] == 4 and same(space.weights(), earliest)
    space.values["training"]["updates"] = 8
    space.run_here("train")
    record = space.training()
    assert record["resumed_at"] == [7] and [point[0] for point in record["dev_losses"]] == [4, 6, 8]
    assert record["best_update"] == 4


def test_a_renamed_system_finds_its_model_and_so_does_one_that_starts_from_it(space):
    tuned = {"name": "tuned", "finetune": True}
    space.values["systems"] = ["baseline", tuned]
    space.run_here("train")
    before = [model_of(space, name) for name in ("baseline", "tuned")]
    space.values["systems"] = [
        {"name": "plain", "sampling": "natural"},
        tuned | {"name": "longer", "base": "plain"},
    ]
    said = space.run_here("train")
    assert making(said) == {"reuse_model": 2} and "GPU-hours  0\n" in said
    assert [model_of(space, name) for name in ("plain", "longer")] == before


def test_patience_reruns_only_the_runs_that_it_would_have_changed(space):
    space.values["seeds"] = [1, 2, 3]
    space.run_here("train")
    # Seed 2 would have stopped after its best checkpoint, and seed 3 before it.
    for seed, losses in ((2, [3.0, 2.0, 2.5, 2.6]), (3, [3.0, 3.5, 2.5, 2.0])):
        files = space.layout.run("en-de", "baseline", seed)
        best = (2, 4, 6, 7)[losses.index(min(losses))]
        curve = {"dev_losses": [*map(list, zip((2, 4, 6, 7), losses, strict=True))]}
        record = read_json(files.checkpoints / "finished.json") | curve
        write_json(files.checkpoints / "finished.json", record | {"best_update": best})
    space.values["training"]["patience"] = 1
    said = space.snakemake("train", "-n")
    assert making(said) == {"reuse_model": 1, "train_neural": 1} and "seed=1" not in said
    space.snakemake("results/toy/en-de/baseline/seed2/model.pt")
    record = space.training(seed=2)
    assert (record["updates"], record["stopped_early"], len(record["dev_losses"])) == (6, True, 3)
    assert record["target_tokens"] < space.training()["target_tokens"]


def test_a_new_test_set_bills_no_training_and_the_run_does_what_the_dry_run_said(space):
    first, sentences = model_of(space), [[1, 2], [3, 4, 5]]
    more = {
        side: write(Path(f"more.{language}"), toy_lines(language, sentences))
        for side, language in (("source", "en"), ("target", "de"))
    }
    pair = space.values["pairs"]["en-de"]
    pair["test"] = [pair["test"], more]
    planned = space.snakemake("train", "-n")
    assert making(planned) == {"reuse_model": 1} and "GPU-hours  0\n" in planned
    assert jobs_in(space.snakemake("train")) == jobs_in(planned)
    assert model_of(space) == first and not set_aside(space) and not space.would_run("train")


@pytest.mark.parametrize("edit", [{"model": {"width": 8}}, {"prepare": {"merges": 5}}], ids=str)
def test_any_other_edit_sets_the_model_aside_and_undoing_it_brings_it_back(space, edit):
    first, written = model_of(space), copy.deepcopy(space.values)
    space.values |= {key: space.values[key] | own for key, own in edit.items()}
    assert making(space.run_here("train")) == {"train_neural": 1}
    second = model_of(space)
    assert second != first and set_aside(space) == [first]
    space.values = written
    assert making(space.run_here("train")) == {"reuse_model": 1}
    assert model_of(space) == first and set_aside(space) == [second]


def test_clean_removes_what_is_set_aside_unless_the_next_run_needs_it(space, capsys):
    def clean(*options):
        space.command()
        assert main(["clean", "study.yaml", *options]) == 0
        return capsys.readouterr().out

    assert "Nothing is set aside" in clean()
    first = model_of(space)
    space.values["model"]["width"] = 8
    space.run_here("train")
    assert "`model.width` was 16 and is now 8" in clean("--dry-run")
    with attempts.recorded(space.layout.log("train/en-de.baseline.seed1")):
        assert main(["clean", "study.yaml"]) == 2 and "is running" in capsys.readouterr().err
    space.values["systems"] = ["upsample"]
    assert "no longer has this run" in clean("--dry-run")
    del space.values["systems"]
    space.values["model"]["width"] = 16
    assert "Kept, since" in clean() and set_aside(space) == [first]
    space.values["model"]["width"] = 8
    assert "Removed these" in clean() and not set_aside(space) and not space.would_run("train")


def test_a_model_without_its_checkpoints_outlives_snakemakes_deleting_it(space):
    first = model_of(space)
    shutil.rmtree(space.layout.run("en-de", "baseline", 1).checkpoints)
    assert making(space.snakemake("train", "-R", "binarize")) == {"reuse_model": 1}
    assert model_of(space) == first


def test_a_model_that_was_put_there_by_hand_is_set_aside_too(space, capsys):
    Path(MODEL).write_bytes(b"mine")
    space.snakemake("train", "-R", "binarize")
    assert [one.model.read_bytes() for one in shelf.set_aside_in(space.layout)] == [b"mine"]
    assert main(["clean", "study.yaml", "--dry-run"]) == 0
    assert "nothing says what it was trained with" in capsys.readouterr().out


def test_a_phrase_based_model_is_kept_and_found_too(space):
    space.values["systems"] = ["pbsmt"]
    space.values["phrase_based"] = {"max_train_pairs": 30, "max_tune_pairs": 3, "tune_rounds": 1}
    space.run_here("train")
    record = space.training("pbsmt")
    space.values["systems"] = [{"name": "moses", "phrase_based": True}]
    assert jobs_in(space.snakemake("train")).keys() == {"reuse_phrase_model", "train"}
    assert space.training("moses") == record
    assert (space.layout.run("en-de", "moses", 1).phrase_model / "decoder.json").exists()


def test_forcerun_trains_again_and_keeps_the_earlier_model(space):
    first, seconds = model_of(space), space.training()["seconds"]
    said = space.snakemake("train", "-R", "train_neural", "-n")
    assert "1 to train from the start" in said and "GPU-hours  0\n" not in said
    space.snakemake("train", "-R", "train_neural")
    assert space.training()["seconds"] != seconds and set_aside(space) == [first]
    for updates in (8, 7):  # It has been honoured, and now models come back as usual.
        space.values["training"]["updates"] = updates
        space.run_here("train")
    space.values["training"]["updates"] = 8
    assert making(space.snakemake("train", "-n")) == {"reuse_model": 1}


def test_touch_declares_results_up_to_date_and_the_provenance_says_so(space):
    first = model_of(space)
    space.values["model"]["dropout"] = 0.3
    space.snakemake("train", "--touch")
    assert not space.would_run("train")
    assert making(space.snakemake("train", "-R", "binarize")) == {"reuse_model": 1}
    space.run_here()
    assert model_of(space) == first
    assert any("--touch" in text for text in read_json(space.layout.provenance)["warnings"])
    space.values["model"]["dropout"] = TOY_MODEL["dropout"]
    space.values["systems"] = ["baseline", {"name": "other", "model": {"dropout": 0.3}}]
    said = space.snakemake("train", "-n")
    assert making(said) == {"train_neural": 1} and "system=baseline" not in said


def test_a_rejected_average_is_remembered_without_the_checkpoints(space):
    space.values["training"]["average"] = 2
    space.run_here("train")
    assert space.training()["not_averaged"] == [6, 7]
    for folder in (space.layout.run("en-de", "baseline", 1).checkpoints, SET_ASIDE):
        shutil.rmtree(folder)
    first = model_of(space)
    mend_dev(space)
    said = space.snakemake("--until", "rescore_model")
    assert making(said) == {"rescore_model": 1} and model_of(space) == first


def test_a_fine_tuned_model_follows_whichever_checkpoint_its_base_chooses(
    space, monkeypatch, capsys
):
    space.values["systems"] = ["baseline", {"name": "tuned", "finetune": True}]
    space.run_here("train")
    first, dev = model_of(space, "tuned"), Path("en-de.dev.de").read_text()
    mend_dev(space)
    losses = iter([1.0, 2.0, 3.0, 1.0])  # The base's earliest checkpoint now wins.
    monkeypatch.setattr("shortmt.training.loop.Loop._dev_loss", lambda *_: next(losses))
    assert "1 may not need it" in space.run_here("train") and model_of(space, "tuned") != first

    # Its base may come back, so `clean` must keep it too.
    Path("en-de.dev.de").write_text(dev.replace("Katze", "Haus", 1))
    assert main(["clean", "study.yaml"]) == 0 and first in set_aside(space)


def test_until_stops_the_run_and_the_forecast_there(space):
    space.values["prepare"]["merges"] = 5
    until = ("--until", "collect", "binarize", "-R", "collect")
    said = space.snakemake(*until, "-n")
    assert jobs_in(said) == {"collect": 1, "prepare": 1, "binarize": 1}
    assert "jobs       3," in said and "GPU-hours  0\n" in said
    assert jobs_in(space.snakemake(*until)) == jobs_in(said)
    assert making(space.snakemake("-n")) == {"train_neural": 1}
