"""`shortmt export`: each kind of system, run from its folder after the study has gone."""

import json
import os
import shutil
import sys
from contextlib import chdir
from itertools import groupby
from pathlib import Path

import pytest
import torch

import shortmt
from helpers import Workspace, run, toy_pair, write
from mock_server import serving
from shortmt.cli import main
from shortmt.errors import UserError
from shortmt.files import checksum, read_json, read_lines
from shortmt.systems.fairseq import checkpoints
from tiny_models import tiny_model

# One process runs the study, once.
pytestmark = pytest.mark.xdist_group("export")

MANIFEST = "shortmt-export.json"
TRAINED = [
    "baseline",
    "lstm",
    "tm",
    "tm-train",
    "pbsmt",
    {"name": "reranked", "length_reward": "length", "mbr": "chrf"},
    {"name": "wrapped", "protect": True, "normalise": True, "lookup": True},
    {"name": "guarded", "guard": True, "contrastive": True},
]
# Runs a command as an install would that lacks these libraries.
WITHOUT = """
import sys
from importlib.machinery import PathFinder

find, absent = PathFinder.find_spec, {"torch", "fairseq", "snakemake", "machine", "peft"}
PathFinder.find_spec = lambda name, *rest: None if name in absent else find(name, *rest)
from shortmt.cli import main

sys.exit(max(main(["translate", "--system", one, "--input", "in"]) for one in sys.argv[1:]))
"""


def export(space, *arguments):
    space.command()
    with chdir(space.folder):
        return main(["export", "study.yaml", *map(str, arguments)])


def exported(space, systems, to):
    """Export each system, move its folder, and delete the study. Gives the study's test outputs."""
    options = ["--threads", 1, "--with-command"]
    for name in systems:
        assert export(space, name, "--out", f"out/{name}", *options) == 0, name
    wanted = {s: read_lines(space.layout.run("en-de", s, 1).hypotheses("test")) for s in systems}
    shutil.move(space.folder / "out", to)
    shutil.rmtree(space.folder)
    return wanted


@pytest.fixture(scope="module")
def trained(finished, tmp_path_factory):
    root = tmp_path_factory.mktemp("export")
    space = finished.copy(root / "study", only="en-de")
    values, test = space.values, space.values["pairs"]["en-de"]["test"]
    glossary = write(space.folder / "terms.tsv", ["en\tde", "dog\tDackel"])
    values |= {"systems": TRAINED, "analyses": [], "sweep": {}, "lookup": {"glossary": glossary}}
    values["guard"] = {"encoder": "none", "samples": 2}
    values["lstm"] = {"width": 16, "epochs": 1, "optimizer": "adam", "learning_rate": 0.02}
    values["phrase_based"] = {"max_train_pairs": 100, "max_tune_pairs": 5, "tune_rounds": 1}
    names = [one if isinstance(one, str) else one["name"] for one in TRAINED]
    space.run_here(*(f"results/toy/en-de/{name}/seed1/test.hyp.txt" for name in names))
    shutil.rmtree(space.layout.table("quality").parent)
    sources, documents = read_lines(Path(test["source"])), read_lines(Path(test["documents"]))
    return root / "moved", sources, documents, exported(space, names, root / "moved")


@pytest.fixture(scope="module")
def ready(finished, tmp_path_factory):
    """Pretrained models, and systems that a SPEC names."""
    root = tmp_path_factory.mktemp("ready")
    folder, data = root / "study", finished.layout.data("en-de")
    text = toy_pair(folder, "en-de", sizes=(24, 8, 12))
    t5 = tiny_model(folder / "t5", "t5")
    config = Path(t5, "config.json")  # Earlier releases of transformers note the model's place.
    config.write_text(json.dumps(read_json(config) | {"_name_or_path": t5}))
    state = checkpoints.load(finished.layout.run("en-de", "baseline", 1).model)
    state["cfg"]["model"].task = "translation"  # As fairseq-train would have written it.
    torch.save(state, folder / "model.pt")
    checkpoint = {"fairseq": str(folder / "model.pt"), "lowercase": True}
    checkpoint["vocabulary"] = str(shutil.copy(data.binary("plain") / "dict.src.txt", folder))
    checkpoint["bpe"] = str(shutil.copy(data.learned / "bpe.src", folder))
    write(folder / "bin" / "up.sh", ["tr a-z A-Z"])
    write(folder / "mine.py", ["def back(texts):", "    return [text[::-1] for text in texts]"])
    systems = [
        {"name": "baseline", "pretrained": {"en-de": t5}},
        {"name": "marian", "pretrained": {"en-de": tiny_model(folder / "marian", "marian")}},
        {"name": "checkpoint", "pretrained": {"en-de": checkpoint}},
        {"name": "steered", "base": "checkpoint", "contrastive": True},
        {"name": "hub", "system": f"hf:{t5}"},
        {"name": "command", "system": "command:sh bin/up.sh"},
        {"name": "function", "system": "python:mine.py:back"},
    ]
    decoding = {"max_length_ratio": 1, "max_length_extra": 2}
    study = {"name": "ready", "pairs": {"en-de": text}, "systems": systems, "decoding": decoding}
    space, names = Workspace(folder, study), [one["name"] for one in systems]
    space.run_here(*(f"results/ready/en-de/{name}/seed1/test.hyp.txt" for name in names))
    sources = read_lines(Path(text["test"]["source"]))
    return root / "moved", sources, exported(space, names, root / "moved")


@pytest.fixture
def folder(trained, tmp_path):
    """The baseline's folder, to damage at will."""
    return Path(shutil.copytree(trained[0] / "baseline", tmp_path / "folder"))


def is_as_in_the_study(system, sources, wanted):
    """In use, an output that reached the length limit is left out. The study scored it."""
    answers, used = system.answers(sources), system.translate(sources)
    assert [one.text for one in answers] == wanted
    assert all(text == one.text for one, text in zip(answers, used, strict=True) if one.whole)
    return all(wanted)


def contents(folder):
    return {file: checksum(file) for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    "name", ["baseline", "lstm", "tm-train", "pbsmt", "reranked", "wrapped", "guarded"]
)
def test_a_trained_system_gives_the_studys_test_output(trained, name):
    moved, sources, _, wanted = trained
    before = contents(moved / name)
    system = shortmt.load(moved / name, threads=1, remedies=["none"])
    assert is_as_in_the_study(system, sources, wanted[name])
    assert contents(moved / name) == before


def test_the_remedies_have_a_part_in_those_outputs(trained):
    wanted = trained[3]
    assert any("Dackel" in text for text in wanted["wrapped"])
    assert all(wanted[name] != wanted["baseline"] for name in ("tm", "tm-train", "lstm"))


def test_tm_gives_the_studys_output_for_each_document(trained):
    moved, sources, documents, wanted = trained
    system = shortmt.load(moved / "tm", threads=1, remedies=["none"])
    both = zip(documents, sources, strict=True)
    each = ([text for _, text in own] for _, own in groupby(both, lambda one: one[0]))
    found = [text for own in each for text in system.translate_document(own)]
    for source, text, scored in zip(sources, found, wanted["tm"], strict=True):
        assert text == scored or (not text and source in system.translator.task.cut_off)
    assert sum(map(bool, found)) > len(found) / 2


@pytest.mark.parametrize(
    "name", ["baseline", "marian", "checkpoint", "steered", "hub", "command", "function"]
)
def test_a_ready_system_gives_the_studys_test_output(ready, name, monkeypatch):
    moved, sources, wanted = ready
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    system = shortmt.load(
        moved / name, trust=name in ("command", "function"), threads=1, remedies=["none"]
    )
    assert is_as_in_the_study(system, sources, wanted[name])


def test_ctranslate2_needs_no_torch_and_an_lstm_says_that_it_does(trained, ready, tmp_path):
    write(tmp_path / "in", trained[1][:3])
    folders = [trained[0] / "reranked", trained[0] / "tm-train", ready[0] / "baseline"]
    done = run([sys.executable, "-c", WITHOUT, *folders, trained[0] / "lstm"], tmp_path)
    wanted = [text for one in folders for text in shortmt.load(one).translate(trained[1][:3])]
    lines = done.stdout.splitlines()
    assert [line for line in lines if line in wanted] == wanted, done.stdout
    assert done.returncode == 2 and "lstm needs torch, machine, fairseq" in lines[-1]


def test_no_folder_holds_a_path_of_this_machine(trained, ready, tmp_path_factory):
    here = tmp_path_factory.getbasetemp().parts[2].encode()  # Such as `pytest-of-me`.
    for file in (*contents(trained[0]), *contents(ready[0])):
        assert here not in file.read_bytes() and b"results/" not in file.read_bytes(), file


def test_blank_strings_and_line_breaks_are_kept(trained):
    system = shortmt.load(trained[0] / "baseline")
    (one,) = system.translate(["Cat dog house book"])
    given = ["", " ", "Cat  dog house book\r\n\nCat dog house book\n"]
    assert system.translate(given) == ["", " ", f"{one}\r\n\n{one}\n"] and not system.translate([])
    with pytest.raises(UserError, match="not one string"):
        system.translate("Cat")


def test_no_break_and_aligned_spaces_are_kept(ready):
    system = shortmt.load(ready[0] / "command", trust=True)
    assert system.translate(["size:   5\xa0kb"]) == ["SIZE:   5\xa0KB"]


def test_the_folder_is_a_spec_that_knows_its_pair(trained, folder, tmp_path, capsys):
    _, sources, _, wanted = trained
    source, out = write(tmp_path / "in", sources), tmp_path / "out"
    assert (
        main(["translate", "--system", str(folder), "--input", source, "--output", str(out)]) == 0
    )
    assert read_lines(out) == wanted["baseline"]
    assert main(["translate", "--system", str(folder), "--pair", "en-fr", "--input", source]) == 2
    assert "translates en-de, not en-fr" in capsys.readouterr().err
    options = ["--source", source, "--sample", "5", "--variants", "lower", "--json"]
    assert main(["check", "--system", str(folder), *options, "--resamples", "100"]) == 0
    text = {"source": source, "target": str(out)}
    study = {"name": "s", "pairs": {"en-de": {"dev": text, "test": text}}}
    space = Workspace(tmp_path, study | {"systems": [{"name": "ours", "system": str(folder)}]})
    space.prepare()
    assert space.stage("translate", pair="en-de", system="ours", seed=1, split="test") == 0
    assert read_lines(space.layout.run("en-de", "ours", 1).hypotheses("test")) == read_lines(out)


def test_the_advised_system_is_exported_with_its_scores(copied, tmp_path):
    advice = copied.table("advice").query("pair == 'zh-en'").set_index("verdict")["system"]
    name = advice.get("advised", "baseline")
    assert export(copied, "--pair", "zh-en", "--out", tmp_path / "out") == 0
    card = (tmp_path / "out" / "README.md").read_text()
    query = f"pair == 'zh-en' and system == '{name}' and split == 'test' and bucket == 'all'"
    row = copied.table("quality").query(query).iloc[0]
    assert f"| test | all | 80 | {name} | {row['ter']:.1f} | {row['chrf']:.1f} |" in card
    assert card.startswith(f"# {name}, zh-en") and "32 of the first 32" in card


def test_an_out_of_date_study_is_exported_only_on_request(copied, tmp_path, capsys):
    copied.values["decoding"], out = {"beam": 2}, tmp_path / "out"
    arguments = ["baseline", "--pair", "en-de", "--out", out]
    assert export(copied, *arguments) == 2 and not out.exists()
    assert "`decoding.beam` was 4 and is now 2" in capsys.readouterr().err
    assert export(copied, *arguments, "--out-of-date") == 0
    card = (out / "README.md").read_text()
    assert "out of date" in card and "| test |" not in card


def test_outdated_tables_stop_no_export(copied, tmp_path):
    copied.values["systems"].append("finetune")
    assert export(copied, "--pair", "en-de", "--out", tmp_path / "out") == 0
    card = (tmp_path / "out" / "README.md").read_text()
    assert "out of date" in card and "| test |" not in card


def test_only_an_unchanged_export_is_replaced(copied, folder, capsys, monkeypatch):
    arguments = ["upsample", "--pair", "en-de", "--out", folder]
    for name, said in (("notes.txt", "no part of"), ("README.md", "has changed")):
        was = (folder / name).read_bytes() if (folder / name).exists() else None
        write(folder / name, ["mine"])
        before = contents(folder)
        assert export(copied, *arguments) == 2 and said in capsys.readouterr().err
        assert contents(folder) == before
        (folder / name).write_bytes(was) if was else (folder / name).unlink()
    before, neighbours = contents(folder), set(folder.parent.iterdir())
    with monkeypatch.context() as patch:  # A full disk, at the last file.
        patch.setattr(
            "shortmt.study.exporting.writing.Card.lines",
            lambda _: Path("/dev/full").write_text("x"),
        )
        assert export(copied, *arguments) == 2
    assert contents(folder) == before and set(folder.parent.iterdir()) == neighbours
    assert (
        export(copied, *arguments) == 0
        and read_json(folder / MANIFEST)["job"]["system"] == "upsample"
    )
    (copied.folder / "link").symlink_to(folder)
    for out, said in {
        "results": "is not empty",
        "study.yaml": "is a file",
        "link": "is a link",
        "..": "holds the working folder",
    }.items():
        assert export(copied, *arguments[:-1], out) == 2
        assert f"{out} {said}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("system", "said"),
    [
        ({"hypotheses": {"en-de": {"test": "a.txt"}}}, "ready-made output"),
        ({"context": "pair"}, "scored with references"),
        ({"context": "train", "random_context": True}, "is a control"),
        ({"system": "command:/bin/cat"}, "names /bin/cat, which another machine would lack"),
        ({"system": "command:sh ../far.sh"}, "names ../far.sh"),
        ({"system": "command:sh keyed.sh"}, "add --with-command"),
        ({"system": "export:other"}, "an exported folder already"),
        ({"system": "python:gone.py:f"}, "gone.py is missing"),
        ({"system": "python:own.mt:f"}, "is in a package in this folder"),
    ],
)
def test_what_cannot_be_exported_is_refused(tmp_path, system, said, capsys):
    write(tmp_path / "far.sh", ["cat"])
    write(tmp_path / "study" / "own" / "mt.py", ["f = list"])
    write(tmp_path / "study" / "keyed.sh", ["API_KEY='made-up-0123456789abcdef' cat"])
    pairs = {"en-de": toy_pair(tmp_path / "study", "en-de", (2, 2, 2))}
    study = {"name": "s", "pairs": pairs, "systems": [{"name": "ours"} | system]}
    assert export(Workspace(tmp_path / "study", study), "ours", "--out", tmp_path / "out") == 2
    assert said in capsys.readouterr().err and len(list(tmp_path.iterdir())) == 2


def test_a_script_that_lacks_a_file_is_noticed_at_export(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "outer.sh", ["sh inner.sh"])
    write(tmp_path / "inner.sh", ["cat"])
    study = {"name": "s", "pairs": {"en-de": toy_pair(tmp_path, "en-de", (2, 2, 2))}}
    space = Workspace(
        tmp_path, study | {"systems": [{"name": "a", "system": "command:sh outer.sh"}]}
    )
    space.prepare()
    assert space.stage("translate", pair="en-de", system="a", seed=1, split="test") == 0
    assert export(space, "--out", "out", "--out-of-date", "--with-command") == 2
    assert not Path("out").exists()
    assert "inner.sh" in capsys.readouterr().err


def test_a_program_or_a_server_is_used_only_with_trust(ready, tmp_path, monkeypatch):
    for name in ("command", "function"):
        with pytest.raises(UserError, match=r"runs .* add --trust"):
            shortmt.load(ready[0] / name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving() as server:
        system = {"spec": f"openai:{server.url}/v1", "model": "m"}
        study = {"name": "s", "pairs": {"en-de": toy_pair(tmp_path, "en-de", (2, 2, 2))}}
        space = Workspace(tmp_path, study | {"systems": [{"name": "chat", "system": system}]})
        assert export(space, "--out", "out") == 0
        with pytest.raises(UserError, match="calls 'openai:"):
            shortmt.load(tmp_path / "out")
        assert not server.posts
        assert shortmt.load(tmp_path / "out", trust=True).translate(["Save"]) == ["SAVE"]


def edit_manifest(folder, **changes):
    (folder / MANIFEST).write_text(json.dumps(read_json(folder / MANIFEST) | changes))


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda f: (f / MANIFEST).unlink(), f"has no {MANIFEST}"),
        (lambda f: os.truncate(f / MANIFEST, 50), "is not JSON"),
        (lambda f: write(f / MANIFEST, ["[]"]), "states no `format`"),
        (lambda f: edit_manifest(f, format=2, files=0), "is in format 2, .* Upgrade shortmt"),
        (lambda f: edit_manifest(f, pair="german"), "cannot be read at `pair`"),
        (lambda f: edit_manifest(f, files={"../a": "0"}), "lies outside the folder"),
        (lambda f: edit_manifest(f, job={"later": 1}, shortmt="9.0"), "Install that release"),
        (lambda f: (f / "data/learned/bpe.src").unlink(), "bpe.src is missing"),
        (lambda f: os.truncate(f / "model/ctranslate2/model.bin", 99), "model.bin has changed"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused(folder, damage, said):
    damage(folder)
    with pytest.raises(UserError, match=said):
        shortmt.load(folder)


def test_pickled_code_in_a_folder_is_not_run(trained, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    folder = Path(shutil.copytree(trained[0] / "lstm", tmp_path / "folder"))
    torch.save({"model": Trap()}, folder / "model/model.pt")
    files = read_json(folder / MANIFEST)["files"]
    edit_manifest(folder, files=files | {"model/model.pt": checksum(folder / "model/model.pt")})
    with pytest.raises(UserError, match=r"model\.pt"):
        shortmt.load(folder).translate(["Cat"])
    assert not (tmp_path / "ran").exists()


def test_an_installed_function_is_exported_by_its_name(tmp_path, capsys):
    study = {"name": "s", "pairs": {"en-de": toy_pair(tmp_path, "en-de", (2, 2, 2))}}
    systems = [{"name": name, "system": "python:copy:copy"} for name in "ab"]
    space = Workspace(tmp_path, study | {"systems": systems})
    assert export(space, "--out", "out") == 2 and "no advice yet" in capsys.readouterr().err
    assert export(space, "b", "--out", "out") == 0
    assert shortmt.load(tmp_path / "out", trust=True).translate(["Save"]) == ["Save"]
