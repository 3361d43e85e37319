"""What every command does with a mistake in its options, and with a failure of its own."""

import os
import shlex
import sys
from pathlib import Path

import pytest
import yaml

from helpers import write
from shortmt.cli import main, parse

TEXT = {"corpus": {"file": "a.tsv"}}
READY = {"name": "theirs", "hypotheses": {"en-de": {"test": "a.de"}}}
STUDIES = {
    "one": {"systems": ["baseline", "upsample"]},
    "two": {"pairs": {"en-de": TEXT, "en-fr": TEXT}, "systems": ["baseline", "lstm"]},
    "ready": {"systems": [READY]},
}
CAT = "--system command:cat --pair en-de"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """Studies that have not been run, and files to translate."""
    monkeypatch.chdir(tmp_path)
    for name, keys in STUDIES.items():
        study = {"name": name, "pairs": {"en-de": TEXT}} | keys
        Path(f"{name}.yaml").write_text(yaml.safe_dump(study))
    write(Path("a.en"), ["Save"])
    write(Path("a.de"), ["Speichern"])
    write(Path("a.po"), ['msgid "Save"', 'msgstr ""'])
    write(Path("edited/power.tsv"), ["pair", "en-de"])


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("show one.yml", "neither a file nor a bundled study. Did you mean 'one.yaml'?"),
        ("show demo", "results/demo/"),
        ("show one.yaml --colour", "unrecognized arguments: --colour"),
        ("status one.yaml --config seeds", "--config: "),
        ("doctor one.yaml --minutes 0", "'0' is not a whole number of 1 or more"),
        ("doctor one.yaml --minutes 5", "Add --trial"),
        ("export two.yaml --out o", "Choose --pair from en-de, en-fr"),
        ("export two.yaml --out o --pair en-fi", "the study has no 'en-fi'"),
        ("translate ready.yaml --input a.en", "no system that can translate new text"),
        ("translate --system command:cat --input a.en", "as in --pair en-de"),
        ("translate --system export:nowhere --input a.en", "nowhere is no folder"),
        (f"translate {CAT} --input a.po --output b.po --context a.en", "Remove --context"),
        (f"translate {CAT} --input a.en --remedy guard.samples", "NAME.KEY=VALUE"),
        (f"translate {CAT} --input a.en --request temperature=1", "not a JSON object"),
        (f"translate {CAT} --input a.en --prompt x --prompt-file a.en", "either --prompt or"),
        (f"check {CAT} --system command:cat --source a.en", "Two systems would be called"),
        ("diagnose --pair en-de --source a.en --system a.de --lower-is-better t", "to --fail-on"),
        ("diagnose --pair en-de --source a.en --system a.de --locales de", "among a folder's"),
        ("diagnose --pair en-de --source a.en --system a.de --scores t", "TOOL NAME=FILE"),
        ("meta-evaluate a.tsv --pair en-de --scores t", "--scores TOOL FILE"),
        ("power . --difference 1", "has no power.tsv"),
        ("power edited/power.tsv --difference 1", "Give the folder"),
        ("power edited --difference 1", "is not as shortmt wrote it"),
        ("power one.yaml --difference 1", "`shortmt run one.yaml` writes it"),
        ("rating-sheets one.yaml --out o --system upsampel", "Did you mean 'upsample'?"),
        ("rating-sheets one.yaml --out o", "Finish the study first"),
        ("trajectory one.yaml Cat", "has no LSTM"),
        ("trajectory two.yaml Cat", "--pair en-de --system lstm; --pair en-fr --system lstm"),
        ("trajectory two.yaml Cat --pair en-de --out a.txt", "end its name in"),
        ("trajectory two.yaml Cat --pair en-de", "Make it: shortmt run two.yaml results/two/"),
        ("stage trian --folder r --job {}", "Did you mean 'train'?"),
        ("stage train --folder r --job {}", "--job is not valid"),
    ],
)
def test_a_mistake_is_explained_and_nothing_is_written(command, said, capsys):
    before = set(Path().rglob("*"))
    try:
        status = main(shlex.split(command))
    except SystemExit as refusal:  # argparse's way out.
        status = refusal.code
    assert status == 2 and said in capsys.readouterr().err
    assert set(Path().rglob("*")) == before


def test_a_reader_that_has_seen_enough_ends_a_command_quietly(monkeypatch, capsys):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe:
        monkeypatch.setattr(sys, "stdout", pipe)
        assert main(["translate", *CAT.split(), "--input", "a.en"]) == 141
    assert "Broken pipe" not in capsys.readouterr().err


def test_a_bug_keeps_its_traceback_and_has_a_status_of_its_own(monkeypatch, capsys):
    monkeypatch.setattr("shortmt.study.schema.load.load", lambda *_: 1 / 0)
    assert main(["show", "one.yaml"]) == 3 and "ZeroDivisionError" in capsys.readouterr().err


def test_the_commands_that_the_demo_suggests_parse(monkeypatch, capsys):
    monkeypatch.setattr("shortmt.cli.demo.run_study", lambda *_, **__: 0)
    assert main(["demo"]) == 0
    export, translate = (
        parse(line.partition("shortmt ")[2].split())
        for line in capsys.readouterr().out.splitlines()[-2:]
    )
    assert export.study == "demo" and str(export.out) == translate.system


@pytest.mark.parametrize("text", ["{", "[]", '{"format": "new"}'])
def test_a_damaged_record_of_the_results_format_is_named(text, capsys):
    write(Path("results/one/format.json"), [text])
    assert main(["show", "one.yaml"]) == 2 and "format.json is damaged" in capsys.readouterr().err
