"""What `translate` and `check` do when no remedy, or no setting of one, is named."""

import json

import pytest

import shortmt
from shortmt import first_defaults
from shortmt.cli import main
from shortmt.errors import UserError
from shortmt.remedies.registry import REMEDIES
from shortmt.study.jobs import Names, TranslateJob
from shortmt.study.schema.load import validate
from shortmt.study.staleness import changed_settings

WRECKER = ["--pair", "en-de", "--no-cache", "--system", "command:tr -d '{}'"]


def wrecking(texts):
    return [text.replace("{", "").replace("}", "") for text in texts]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], "Open {name}"),
        (["--remedy", "normalise"], "Open {name}"),
        (["--remedy", "protect", "protect.literals=false"], "Open {name}"),
        (["--memory", "terms.tsv"], "Open {name}"),
        (["--glossary", "terms.tsv"], "Open {name}"),
        (["--remedy", "none"], "Open name"),
        (["--remedy", "none", "--memory", "terms.tsv"], "Open name"),
    ],
)
def test_translate_protects_unless_told_not_to(options, expected, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").write_text("Open {name}\n")
    (tmp_path / "terms.tsv").write_text("en\tde\nslug\tKurztitel\n")
    assert main(["translate", *WRECKER, "--input", "in", *options]) == 0
    assert capsys.readouterr().out == f"{expected}\n"


@pytest.mark.parametrize(
    ("remedies", "expected"),
    [((), "Open {name}"), ({"normalise": {}}, "Open {name}"), (["none"], "Open name")],
)
def test_python_protects_unless_told_not_to(remedies, expected, tmp_path):
    assert shortmt.translate("en-de", wrecking, ["Open {name}"], remedies=remedies) == [expected]
    (source := tmp_path / "in").write_text("Open {name}\n")
    shortmt.translate_file("en-de", wrecking, source, tmp_path / "out", remedies=remedies)
    assert (tmp_path / "out").read_text() == f"{expected}\n"


@pytest.mark.parametrize("remedies", [(), ["none"]])
def test_check_and_open_system_take_the_bare_system(remedies):
    opened = shortmt.open_system(wrecking, "en-de", remedies=remedies)
    assert opened.translate(["Open {name}"]) == ["Open name"]
    found = shortmt.check("en-de", wrecking, ["Open {name}"], resamples=100, remedies=remedies)
    assert found.segments["flags"].str.contains("placeholder").any()


def test_guard_votes_and_loads_no_encoder(monkeypatch):
    monkeypatch.setattr("shortmt.metrics.semantic.encoders.folder_of", None)
    answers = {"Save file": "ja ja ja ja ja", "save file": "Akte sparen"}

    def system(texts):
        return [answers.get(text, "Datei speichern") for text in texts]

    assert shortmt.translate("en-de", system, ["Save file"], remedies="guard") == [
        "Datei speichern"
    ]


@pytest.mark.parametrize("reads_flags", [False, True])
def test_check_warns_of_any_remedy_that_reads_the_flags(reads_flags, monkeypatch):
    monkeypatch.setattr(REMEDIES["normalise"], "reads_flags", reads_flags)
    found = shortmt.check("en-de", list, ["Open"], resamples=100, remedies=["protect", "normalise"])
    assert any("has `normalise`, which chooses" in text for text in found.warnings) == reads_flags


def test_an_exported_guard_names_its_encoders_files(tmp_path, monkeypatch):
    monkeypatch.setattr("shortmt.metrics.semantic.encoders.folder_of", lambda model: tmp_path)
    voting, encoding = (REMEDIES["guard"](settings={"encoder": one}) for one in ("none", "small"))
    assert (voting.for_export().local_files(), voting.extras) == ([], [])
    files = encoding.for_export().local_files()
    assert files and all(file.is_relative_to(tmp_path) for file in files)
    assert encoding.extras == ["semantic"]


@pytest.mark.parametrize(
    ("pair", "settings", "message"),
    [
        ("en-de", {"flags": "omission"}, "Set its `encoder` to labse"),
        ("en-de", {"encoder_folder": "copy"}, "but no `encoder`"),
        ("en-de", {"encoder": "small", "encoder_folder": "nowhere"}, "lacks config.json.*to none"),
        ("en-ta", {"encoder": "small"}, "Use the encoder `labse`"),
        ("en-mi", {"encoder": "labse", "flags": "wrong_language"}, "identifier does not know"),
    ],
)
def test_guard_refuses_what_it_could_not_judge(pair, settings, message):
    with pytest.raises(UserError, match=message):
        shortmt.translate(pair, wrecking, ["Open"], remedies={"guard": settings})


def test_python_is_told_of_a_string_that_protect_gives_up_on():
    def inventing(texts):
        return [f"{text} %s" if text == "Open" else text for text in texts]

    found = shortmt.translate("en-de", inventing, ["Close", "Open", " "])
    assert found == ["Close", "", " "]
    assert found.warnings == [
        "1 of 3 strings have no translation, and are empty. The first is 'Open'."
    ]


def test_none_takes_no_settings():
    with pytest.raises(UserError, match="has no settings"):
        shortmt.translate("en-de", wrecking, ["Open"], remedies={"none": {"literals": False}})


@pytest.mark.parametrize(
    ("name", "key", "earlier"), [("guard", "encoder", "small"), ("contrastive", "weight", 0.7)]
)
def test_a_stored_job_keeps_the_default_that_it_ran_with(name, key, earlier):
    pairs = {"en-de": {"corpus": {"file": "a.tsv"}}}
    study = validate({"name": "s", "pairs": pairs, "systems": ["baseline", name]})
    job = TranslateJob.of(study, Names(pair="en-de", system=name, seed=1, split="test"))
    stored = json.loads(job.dump())
    stored["remedies"][0]["values"] = {name: True}  # Earlier formats left defaults out.
    (remedy,) = first_defaults.stored_job(TranslateJob, stored).remedies
    assert remedy.values["settings"][key] == earlier
    assert f"was {earlier}" in changed_settings(stored, job).replace('"', "")


def test_guard_reads_a_copy_of_its_encoder_and_asks_no_hub(tmp_path, monkeypatch):
    def unreachable(*arguments, **options):
        raise OSError("No route")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    with pytest.raises(UserError, match=r"could not be downloaded: No route.*HF_HUB_CACHE"):
        shortmt.open_system(wrecking, "en-de", remedies={"guard": {"encoder": "small"}})
    guard = REMEDIES["guard"](settings={"encoder": "small", "encoder_folder": tmp_path})
    for file in guard.local_files():
        file.touch()
    assert guard.for_export().settings.encoder_folder == tmp_path


def test_fetch_downloads_the_encoder_of_each_guard(tmp_path, monkeypatch):
    fetched = []
    monkeypatch.setattr("shortmt.metrics.semantic.encoders.folder_of", fetched.append)
    monkeypatch.setattr("shortmt.cli.fetch.complete", lambda: None)
    monkeypatch.setattr("shortmt.cli.fetch.call", lambda command, quietly: 0)  # Snakemake.
    monkeypatch.chdir(tmp_path)
    systems = ["baseline", "guard", {"name": "own", "guard": {"encoder": "labse"}}]
    study = {"name": "s", "pairs": {"en-de": {"corpus": {"file": "a.tsv"}}}, "systems": systems}
    (tmp_path / "study.yaml").write_text(json.dumps(study))
    assert main(["fetch", "study.yaml"]) == 0
    assert [one.repository for one in fetched] == ["sentence-transformers/LaBSE"]
