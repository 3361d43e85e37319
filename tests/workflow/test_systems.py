"""The other systems and the sweep, from the jobs that Snakemake plans, on the Chinese pair."""

import copy
from pathlib import Path

import pytest

from helpers import Workspace, write
from shortmt.cli import main
from shortmt.files import read_lines

# One process runs the study, once.
pytestmark = pytest.mark.xdist_group("systems")

NEURAL = ["baseline", "upsample-tokens", "tm", "tm-pair", "tm-train"]


@pytest.fixture(scope="module")
def study(finished, tmp_path_factory):
    space = finished.copy(tmp_path_factory.mktemp("systems") / "study", only="zh-en")
    folder, values = space.folder, space.values
    references = read_lines(Path(values["pairs"]["zh-en"]["test"]["target"]))
    runs = [
        {
            "test": [
                write(folder / "a.txt", references[:30]),
                write(folder / "b.txt", references[30:]),
            ]
        },
        {"test": write(folder / "longer.txt", [f"{line} extra" for line in references])},
    ]
    values["systems"] = [*NEURAL, "pbsmt", {"name": "other", "hypotheses": {"zh-en": runs}}]
    values |= {"analyses": ["sweep"], "scoring": {"pyter": True}}
    values["phrase_based"] = {"max_train_pairs": 500, "max_tune_pairs": 20, "tune_rounds": 2}
    space.run_here()
    return space


def overall(study, table="quality"):
    return study.table(table).query("split == 'test' and bucket == 'all'").set_index("system")


def test_every_system_learns(study):
    chrf = overall(study)["chrf"]
    assert (chrf[["baseline", "upsample-tokens", "pbsmt"]] > 75).all()
    # A toy with context must first find where its source starts, which takes more updates.
    for system in ("tm", "tm-pair", "tm-train"):
        losses = study.training(system, pair="zh-en")["dev_losses"]
        assert losses[-1][1] < losses[0][1] - 0.1


def test_context_changes_neither_buckets_nor_the_size_of_updates(study):
    assert (study.table("quality").groupby(["split", "bucket"])["segments"].nunique() == 1).all()
    training = study.table("training").set_index("system").loc[NEURAL]
    assert training["target_tokens_per_update"].tolist() == pytest.approx([400] * 5, rel=0.01)
    assert training["source_tokens_per_update"].is_unique
    assert training.loc["tm", "source_tokens_per_update"] > 700
    shares = study.table("sampling").groupby("system")["share"]
    assert shares.get_group("tm").tolist() == pytest.approx(
        shares.get_group("baseline").tolist(), abs=1
    )


def test_upsample_tokens_draws_equal_tokens(study):
    tokens = study.table("sampling").query("system == 'upsample-tokens' and bucket != 'all'")[
        "tokens"
    ]
    assert (tokens / tokens.sum()).tolist() == pytest.approx([0.25] * 4, abs=0.015)


def test_the_memory_table_says_what_was_searched(study):
    table = study.table("memory").query("bucket == 'all'").set_index(["system", "split"])
    assert table.loc["tm", "searched"].to_dict() == {
        "train": "window",
        "dev": "window",
        "test": "document",
    }
    assert (
        table.loc[("tm-train", "test"), "similarity"] > table.loc[("tm", "test"), "similarity"] > 0
    )


def test_the_tables_record_the_phrase_based_systems_data(study):
    row = study.table("training").set_index("system").loc["pbsmt"]
    assert (row["train_pairs"], row["tune_pairs"]) == (500, 20)
    assert "trained on 500 of 1,500" in overall(study).loc["pbsmt", "note"]
    assert study.table("claims").set_index("claim").loc["nmt-gain-small", "verdict"] == "not-run"


def test_ready_made_runs_count_as_seeds(study):
    rows = overall(study).loc["other"]
    assert rows[["seed", "over", "under"]].to_numpy().tolist() == [[1, 0, 0], [2, 80, 0]]
    assert rows["ter_pyter"].tolist() == rows["ter"].tolist()
    assert study.table("quality").query("system == 'other' and split == 'dev'").empty


def test_ready_made_output_of_the_wrong_length_is_refused(study, capsys):
    values = copy.deepcopy(study.values)
    values["systems"][-1]["hypotheses"]["zh-en"] = {"test": str(study.folder / "a.txt")}
    job = {"pair": "zh-en", "system": "other", "seed": "1", "split": "test"}
    assert Workspace(study.folder, values).stage("adopt", **job) == 2
    assert "has 30 lines, but test has 80" in capsys.readouterr().err


def test_the_sweep_has_the_whole_grid_and_its_default_cell_is_the_systems_score(study):
    sweep = study.table("sweep")
    cells = {(split, b, a) for split in ("dev", "test") for b in (1, 4) for a in (-1, 0.6, 1)}
    assert set(sweep[["split", "beam", "alpha"]].itertuples(index=False)) == cells
    columns = ["segments", "hyp_tokens", "over", "under", "mistranslation", "misorder", "chrf"]
    quality = study.table("quality").query("system == 'baseline' and bucket == '[1,3]'")
    assert (
        sweep[sweep["default"]][columns].to_numpy().tolist() == quality[columns].to_numpy().tolist()
    )


@pytest.mark.parametrize("system", ["tm", "tm-pair", "tm-train"])
def test_translate_feeds_a_memory_system_its_context(study, system, monkeypatch, tmp_path):
    monkeypatch.chdir(study.folder)
    source, out = study.values["pairs"]["zh-en"]["dev"]["source"], tmp_path / "out"
    options = ["--system", system, "--input", source, "--output", str(out)]
    assert main(["translate", "study.yaml", *options]) == 0
    scored = read_lines(study.layout.run("zh-en", system, 1).hypotheses("dev"))
    # New text has no references, so there `tm-pair` has another memory than on dev.
    assert len(read_lines(out)) == 60 and (read_lines(out) == scored) == (system != "tm-pair")


def test_a_reranker_chooses_among_the_candidates_of_a_memory_system(study, monkeypatch, tmp_path):
    space, run = study.copy(tmp_path / "copy"), {"pair": "zh-en", "seed": 1}
    both = {"name": "both", "base": "tm-train", "length_reward": "length", "mbr": "chrf"}
    space.values["systems"].append(both)
    space.command()
    monkeypatch.chdir(space.folder)
    for split in ("dev", "test"):
        assert space.stage("propose", system="tm-train", split=split, **run) == 0
    assert space.stage("fit-reward", system="both", **run) == 0
    # On dev, a study gives each line the reward that was fitted without it.
    assert space.stage("choose", system="both", split="test", **run) == 0
    options = ["--input", space.values["pairs"]["zh-en"]["test"]["source"], "--output", "out"]
    assert main(["translate", "study.yaml", "--system", "both", *options]) == 0
    chosen, plain = (
        read_lines(space.layout.run("zh-en", name, 1).hypotheses("test"))
        for name in ("both", "tm-train")
    )
    assert read_lines(Path("out")) == chosen != plain


def test_a_remedy_that_would_disturb_a_memorys_matches_is_refused(study, monkeypatch, capsys):
    monkeypatch.chdir(study.folder)
    options = ["--system", "tm", "--input", study.values["pairs"]["zh-en"]["dev"]["source"]]
    assert main(["translate", "study.yaml", *options, "--remedy", "normalise"]) == 2
    assert "tm is fed matches from a translation memory" in capsys.readouterr().err
