"""The remedies from the jobs that Snakemake plans, and `shortmt translate` with what they made."""

import io
import shutil
import sys
from pathlib import Path

import pytest

from helpers import Workspace, same, toy_lines, write
from shortmt.cli import main
from shortmt.files import read_json, read_lines
from shortmt.formats.preprocessing import join_subwords

# One process runs the study, once.
pytestmark = pytest.mark.xdist_group("remedies")

SYSTEMS = [
    "baseline",
    "finetune",
    {"name": "all", "finetune": True, "fragments": True, "thin": 0.1, "temperature": 2},
    {"name": "both", "base": "finetune", "length_reward": "ter", "mbr": "both"},
]


@pytest.fixture(scope="module")
def study(finished, tmp_path_factory):
    space = finished.copy(tmp_path_factory.mktemp("remedies") / "study", only="en-de")
    space.values |= {"systems": SYSTEMS, "analyses": [], "fragments": {"share": 0.1, "recased": 0}}
    space.run_here()
    return space


def test_fine_tuning_starts_from_the_baseline_at_a_tenth_of_the_updates(study):
    training = study.table("training").set_index("system")
    assert training["updates"].to_dict() == {"baseline": 300} | dict.fromkeys(
        ("finetune", "all", "finetune-control"), 30
    )
    assert training.loc["finetune", "dev_loss"] < study.training()["dev_losses"][-2][1]
    assert not same(study.weights("finetune"), study.weights())
    costs = study.table("advice").set_index("system")
    assert costs.loc["both", ["training_updates", "beam"]].tolist() == [330, 12]


def test_fragments_are_short_new_and_true_translations(study):
    data = study.layout.data("en-de")
    words = dict(
        zip(
            *(toy_lines(code, [range(14)])[0].lower().split() for code in ("en", "de")), strict=True
        )
    )
    sources, targets = (
        [
            " ".join(join_subwords(line.split())[0]).lower()
            for line in read_lines(data.fragments(side))
        ]
        for side in ("src", "tgt")
    )
    assert len(set(sources)) == 150 and max(len(text.split()) for text in sources) == 3
    assert targets == [" ".join(map(words.get, text.split())) for text in sources]
    assert not set(sources) & set(read_lines(data.words("train", "src")))
    short = study.table("corpus").query("split == 'train'")["segments"].iloc[0]
    assert study.training("all")["train_pairs"] == 1500 - short + round(short / 10) + 150


def test_rewards_never_see_test(study, tmp_path):
    shutil.copytree(study.folder / "results", tmp_path / "results")
    other = Workspace(tmp_path, study.values)
    for file in (
        *other.layout.folder.rglob("test.*"),
        other.layout.run("en-de", "both", 1).rewards,
    ):
        file.unlink()
    assert other.stage("fit-reward", pair="en-de", system="both", seed=1) == 0
    ours, theirs = (read_json(s.layout.run("en-de", "both", 1).rewards) for s in (study, other))
    table = study.table("rewards").query("system == 'both'")
    is_none = table["note"].fillna("").str.startswith("none")
    assert table["reward"].isna().equals(is_none)
    shown = [None if none else one for one, none in zip(table["reward"], is_none, strict=True)]
    assert ours == theirs and shown == ours["rewards"]


def test_a_new_baseline_is_fine_tuned_anew(study, tmp_path):
    shutil.copytree(study.folder / "results", tmp_path / "results")
    other = Workspace(tmp_path, study.values)
    run = {"pair": "en-de", "system": "finetune", "seed": 1}
    shutil.copy(
        other.layout.run("en-de", "upsample", 1).model,
        other.layout.run("en-de", "baseline", 1).model,
    )
    assert other.stage("train", **run) == 0
    assert not same(other.weights("finetune"), study.weights("finetune"))


@pytest.mark.parametrize("system", ["baseline", "both"])
def test_translate_writes_what_the_study_scored(study, system, monkeypatch, tmp_path):
    monkeypatch.chdir(study.folder)
    source, out = study.values["pairs"]["en-de"]["test"]["source"], tmp_path / "out"
    assert (
        main(
            ["translate", "study.yaml", "--system", system, "--input", source, "--output", str(out)]
        )
        == 0
    )
    assert read_lines(out) == read_lines(study.layout.run("en-de", system, 1).hypotheses("test"))


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        (
            "\ufeffCat dog house book\r\n\r\n \t\r\ncat\u2028dog house book",
            "Katze Hund Haus Buch\n\n\nKatze Hund Haus Buch\n",
        ),
        ("\n\n", "\n\n"),
        ("", ""),
    ],
)
def test_translate_gives_a_line_for_each_line(study, given, wanted, monkeypatch, capfd):
    monkeypatch.chdir(study.folder)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given.encode())))
    assert main(["translate", "study.yaml", "--system", "both"]) == 0
    assert capfd.readouterr().out == wanted


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--system", "bot"], "Did you mean 'both'?"),
        (["--system", "both", "--seed", "2"], "seed2/model.pt is missing. Make it: shortmt run"),
        (["--input", "in.txt", "--output", "in.txt"], "the input itself"),
        (["--input", "in.txt"], "in.txt, line 2: this segment is over the limit"),
    ],
)
def test_translate_explains_a_mistake(study, options, said, monkeypatch, capsys):
    monkeypatch.chdir(study.folder)
    write(Path("in.txt"), ["cat", "dog " * 3000])
    assert main(["translate", "study.yaml", *options]) == 2
    assert said in capsys.readouterr().err
