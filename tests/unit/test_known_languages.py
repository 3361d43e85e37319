"""A model is never asked to judge a language that it does not know. No test here loads one."""

import pytest

import shortmt
from helpers import Workspace, jobs_in, run, toy_study, write
from shortmt.cli import main
from shortmt.metrics.known_languages import LABSE, MINILM, XLM_R, unknown_to


@pytest.fixture(autouse=True)
def no_model(monkeypatch):
    def fail(*arguments):
        pytest.fail("A model was asked for.")

    monkeypatch.setattr("shortmt.metrics.semantic.embedder_of", fail)
    monkeypatch.setattr("shortmt.metrics.comet.comet_process", fail)


@pytest.fixture
def lines(tmp_path):
    return write(tmp_path / "source.txt", ["Open the file"]), write(tmp_path / "out.txt", ["கோப்பு"])


@pytest.mark.parametrize("known", [LABSE, MINILM, XLM_R])
def test_a_language_is_known_by_any_code_but_only_in_its_script(known):
    spellings = [
        "de_CH",
        "de_formal",
        "deu_Latn",
        "ger",
        "pt_BR",
        "zh_TW",
        "cmn",
        "nb",
        "arb",
        "iw",
    ]
    strangers = ["gsw", "ckb", "ru_Latn", "ku_Arab", "qaa", "src"]
    assert unknown_to(known, [*spellings, *strangers]) == strangers


def test_the_default_encoder_knows_all_that_the_small_one_does():
    assert not unknown_to(LABSE, MINILM.split())


@pytest.mark.parametrize(
    ("pair", "encoder", "message"),
    [
        ("en-ta", ["small"], "`small` does not know ta, and would"),
        ("ta-en", ["small"], "Use the encoder `labse`."),
        ("en-ckb", ["small"], "No encoder knows them all. Leave out --semantic"),
        ("en-uz_Cyrl", [], "`labse` does not know uz_Cyrl"),
    ],
)
def test_diagnose_refuses_a_language_that_the_encoder_lacks(lines, capsys, pair, encoder, message):
    given = ["--pair", pair, "--source", lines[0], "--system", lines[1]]
    assert main(["diagnose", *given, "--semantic", *encoder]) == 2
    assert message in capsys.readouterr().err


def test_meta_evaluate_refuses_it_too(tmp_path):
    rows = ["source\toutput\thallucination", "Open\tதிற\tno", "Save\tகோப்பு\tyes"]
    with pytest.raises(shortmt.UserError, match="`small` does not know ta"):
        shortmt.meta_evaluate(write(tmp_path / "a.tsv", rows), pair="en-ta", semantic="small")


def test_comet_refuses_a_language_that_its_encoder_lacks(lines):
    with pytest.raises(shortmt.UserError, match=r"does not know yo,.*--cometkiwi-model"):
        shortmt.diagnose("en-yo", lines[0], {"a": lines[1]}, metrics=["cometkiwi"])


@pytest.mark.parametrize(
    ("encoder", "stopped_by"),
    [
        ("xlm-roberta-large", shortmt.UserError),
        ("microsoft/infoxlm-large", shortmt.UserError),
        ("Davlan/afro-xlmr-large", pytest.fail.Exception),
    ],
)
def test_a_local_checkpoint_knows_the_languages_of_its_encoder(
    lines, tmp_path, encoder, stopped_by
):
    write(tmp_path / "mine" / "hparams.yaml", ["layer: mix", f"pretrained_model: {encoder}"])
    with pytest.raises(stopped_by, match=r"does not know yo|was asked for"):
        shortmt.diagnose("en-yo", lines[0], {"a": lines[1]}, cometkiwi_model=str(tmp_path / "mine"))


def test_a_folder_is_refused_before_any_locale_is_scored(tmp_path):
    for locale in ("de", "ta", "te"):
        write(tmp_path / locale / "LC_MESSAGES" / "app.po", ['msgid "File"', 'msgstr "Datei"'])
    with pytest.raises(shortmt.UserError, match="`small` does not know ta, te,"):
        shortmt.diagnose_locales(tmp_path, semantic="small")


def test_check_is_refused_before_anything_is_translated(lines):
    def system(texts):
        pytest.fail("The system was asked.")

    with pytest.raises(shortmt.UserError, match="`small` does not know ta"):
        shortmt.check("en-ta", system, lines[0], semantic="small")


def test_a_study_is_refused_before_any_job_runs(tmp_path):
    study = toy_study(tmp_path, scoring={"semantic": "small"})
    space = Workspace(tmp_path, study | {"pairs": {"en-ta": study["pairs"]["en-de"]}})
    done = run(space.command(), tmp_path)
    assert done.returncode and "`small` does not know ta" in done.stdout
    assert not jobs_in(done.stdout)
