"""`--semantic` with the real small encoder, in a diagnosis and in a study."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

import shortmt
from helpers import public_data, run, write
from shortmt.cli import main
from shortmt.metrics.semantic.embedding import Embedder, embedder_of, unit
from shortmt.metrics.semantic.encoders import ENCODERS, folder_of
from shortmt.metrics.semantic.transformer import TOKENS_AT_ONCE, Transformer, fastest_dtype

pytestmark = pytest.mark.xdist_group("semantic")  # One process loads the encoder, once.

# A source, its reference, a faulty output, and the flag that the fault must raise.
LINES = [
    ("Save your changes", "Änderungen speichern", "Herr Präsident, meine Damen!", "hallucination"),
    (
        "The dog sleeps in the garden",
        "Der Hund schläft im Garten",
        "Der Hund schläft im Garten neben einem gelben Traktor aus Finnland",
        "addition",
    ),
    (
        "Delete the account and all photos of your family",
        "Das Konto und alle Fotos Ihrer Familie löschen",
        "Das Konto löschen",
        "omission",
    ),
    (
        "The file could not be opened",
        "Die Datei ließ sich nicht öffnen",
        "Le fichier n'a pas pu être ouvert",
        "wrong_language",
    ),
]
SOUND = [
    "Speichern Sie Ihre Änderungen",
    "Der Hund schläft in dem Garten",
    "Löschen Sie das Konto und alle Fotos Ihrer Familie",
    "Die Datei konnte nicht geöffnet werden",
]
SOURCES, REFERENCES, FAULTY, RAISED = map(list, zip(*LINES, strict=True))


@pytest.fixture(autouse=True, scope="module")
def folder():
    try:
        return folder_of(ENCODERS["small"])
    except shortmt.UserError as error:
        pytest.skip(str(error))


@pytest.fixture
def options(tmp_path):
    texts = {"source": SOURCES, "sound": SOUND, "faulty": FAULTY, "reference": REFERENCES}
    file = {name: write(tmp_path / f"{name}.txt", lines) for name, lines in texts.items()}
    return [
        *("diagnose", "--pair", "en-de", "--source", file["source"], "--semantic", "small"),
        *("--system", f"sound={file['sound']}", "--system", f"faulty={file['faulty']}"),
        *("--out", str(tmp_path / "out"), "--reference", file["reference"]),
    ]


@pytest.mark.parametrize("has_reference", [True, False])
def test_each_fault_raises_its_flag(options, tmp_path, has_reference):
    assert main(options if has_reference else options[:-2]) == 0
    table = pd.read_csv(tmp_path / "out" / "segments.tsv", sep="\t").fillna({"flags": ""})
    sound, faulty = (table[table["system"] == name] for name in ("sound", "faulty"))
    assert not any(sound["flags"])
    for line, flag in enumerate(RAISED):
        assert flag in faulty["flags"].iloc[line].split(",")
        assert faulty[flag].iloc[line] > sound[flag].iloc[line]
    assert ("adequacy" in table) == has_reference
    review = pd.read_csv(tmp_path / "out" / "review.tsv", sep="\t")
    assert set(review["output"][:4]) == set(FAULTY)


def test_a_second_run_embeds_nothing_and_gives_the_same(options, capsys, monkeypatch):
    assert main([*options, "--json"]) == 0
    first = capsys.readouterr().out
    monkeypatch.setattr(embedder_of(ENCODERS["small"], "auto"), "_transformer", None)
    assert main([*options, "--json"]) == 0
    assert capsys.readouterr().out == first
    assert "MiniLM" in json.loads(first)["signatures"]["semantic"]


def test_another_process_embeds_and_a_diagnosis_is_the_same(options, tmp_path):
    code = """if True:
        import sys
        from shortmt import cli, parallel
        parallel.cores = lambda: 2
        assert cli.main(sys.argv[1:]) == 0 and "torch" not in sys.modules"""
    cache, table = str(tmp_path / "cache"), tmp_path / "out" / "segments.tsv"
    done = run([sys.executable, "-c", code, *options], tmp_path, SHORTMT_CACHE=cache)
    assert done.returncode == 0, done.stdout
    forked = pd.read_csv(table, sep="\t")
    assert main(options) == 0
    pd.testing.assert_frame_equal(forked, pd.read_csv(table, sep="\t"), atol=0.02)


def states_of(transformer, texts):
    found = {text: own for batch in transformer.states(texts) for text, own in batch.items()}
    return [found[text] for text in texts]


def test_threads_share_the_batches_and_end_with_them(monkeypatch, request):
    texts = [*SOURCES, "Ein Satz mit Wörtern. " * 40 + "Ende"]
    transformer = embedder_of(ENCODERS["small"], "full")._transformer
    together, running = states_of(transformer, texts), threading.active_count()
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)
    monkeypatch.setitem(TOKENS_AT_ONCE, "cpu", 1)
    for ours, theirs in zip(states_of(transformer, texts), together, strict=True):
        np.testing.assert_allclose(ours.tokens, theirs.tokens, atol=1e-4)
    next(batches := transformer.states(texts))
    assert threading.active_count() == running + 2
    batches.close()
    assert threading.active_count() == running
    with ThreadPoolExecutor() as pool:
        assert pool.submit(torch.get_num_threads).result() == 2


def test_the_vectors_are_the_models_own(folder, monkeypatch):
    """Also beside other texts, and for a text that is longer than the model reads at once."""
    texts = ["Open the file", "Datei", "Ein Satz mit Wörtern. " * 40 + "Ende"]
    transformer = embedder_of(ENCODERS["small"], "full")._transformer
    found = states_of(transformer, texts)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"))
    model = transformers.AutoModel.from_pretrained(folder)
    with torch.inference_mode():
        alone = model(**tokenizer(texts[1], return_tensors="pt"), output_hidden_states=True)
    np.testing.assert_allclose(found[1].sentence, alone.last_hidden_state[0].mean(0), atol=1e-4)
    layer = alone.hidden_states[ENCODERS["small"].layer]
    np.testing.assert_allclose(found[1].tokens, layer[0, 1:-1], atol=1e-4)
    spans = found[2].spans
    assert len(spans) > ENCODERS["small"].longest
    assert spans == sorted(spans) and spans[-1][1] == len(texts[2])
    # LaBSE's last layer has the form of BERT's pooler.
    dense = model.pooler.dense.state_dict(prefix="linear.")
    monkeypatch.setattr(transformer, "_dense", dense)
    np.testing.assert_allclose(
        states_of(transformer, texts[:2])[1].sentence, alone.pooler_output[0], atol=1e-4
    )


def test_bfloat16_hardly_changes_a_vector_and_nor_do_its_neighbours():
    texts, reduced = [*SOURCES, *FAULTY], Transformer(ENCODERS["small"], "bfloat16")
    exact = states_of(embedder_of(ENCODERS["small"], "full")._transformer, texts)
    for text, ours, theirs in zip(texts, states_of(reduced, texts), exact, strict=True):
        assert not np.array_equal(ours.sentence, theirs.sentence)
        for other in (theirs, *states_of(reduced, [text])):
            assert unit(ours.sentence) @ unit(other.sentence) > 0.9995
            assert (unit(ours.tokens) * unit(other.tokens)).sum(1).min() > 0.9995


@pytest.mark.parametrize("has_bfloat16", [True, False])
def test_each_precision_has_a_cache_of_its_own(monkeypatch, has_bfloat16):
    monkeypatch.setattr("shortmt.devices.take", lambda: "cpu")
    monkeypatch.setattr("shortmt.devices.has_bfloat16", lambda: has_bfloat16)
    auto, full = (Embedder(ENCODERS["small"], precision) for precision in ("auto", "full"))
    assert (auto.cache.path != full.cache.path) == has_bfloat16
    assert (auto.precision, full.precision) == (("float32", "bfloat16")[has_bfloat16], "float32")


def test_the_signature_has_the_precision(options, capsys):
    for given, dtype in (([], fastest_dtype()), (["--precision", "full"], "float32")):
        assert main([*options, *given, "--json"]) == 0
        assert (
            f"precision:{dtype}|" in json.loads(capsys.readouterr().out)["signatures"]["semantic"]
        )


def test_check_gives_its_precision_to_the_encoder_though_no_system_takes_it(tmp_path, capsys):
    given = ["check", "--pair", "en-de", "--system", "command:cat", "--precision", "full", "--json"]
    given += ["--source", write(tmp_path / "source", SOURCES), "--variants", "lower"]
    assert main([*given, "--semantic", "small"]) == 0
    assert "precision:float32" in json.loads(capsys.readouterr().out)["signatures"]["semantic"]
    assert main(given) == 2


@pytest.mark.parametrize("line", range(len(LINES)), ids=RAISED)
def test_guard_replaces_an_output_that_raises_a_semantic_flag(line):
    def system(texts):
        return [FAULTY[line] if text == SOURCES[line] else SOUND[line] for text in texts]

    def guarded(flag):
        settings = {"encoder": "small", "flags": flag}
        return shortmt.translate("en-de", system, [SOURCES[line]], remedies={"guard": settings})

    assert (guarded(RAISED[line]), guarded("empty")) == ([SOUND[line]], [FAULTY[line]])


def test_with_an_encoder_guard_goes_by_meaning_and_loads_it_once(monkeypatch):
    def system(texts):
        table = {SOURCES[1]: "ja ja ja ja ja", SOURCES[1].lower(): SOUND[1]}
        return [table.get(text, "Die Steuer steigt im Mai") for text in texts]

    # The majority is wrong.
    assert shortmt.translate("en-de", system, SOURCES[1:2], remedies="guard") != SOUND[1:2]
    opened = shortmt.open_system(system, "en-de", remedies={"guard": {"encoder": "small"}})
    monkeypatch.setattr("shortmt.disk_cache.DiskCache.get", lambda cache, keys: {})
    assert opened.translate(SOURCES[1:2]) == SOUND[1:2]
    monkeypatch.setattr("shortmt.metrics.semantic.transformer.Transformer", None)
    assert opened.translate(SOURCES[1:2]) == SOUND[1:2]


def test_a_language_that_cannot_be_identified_has_no_such_flag(tmp_path, monkeypatch):
    # Only the large encoder knows a language that the identifier does not.
    monkeypatch.setitem(ENCODERS, "small", ENCODERS["small"]._replace(languages="en mi"))
    source, output = (write(tmp_path / name, SOURCES) for name in ("source", "output"))
    found = shortmt.diagnose("en-mi", source, {"a": output}, semantic="small")
    metrics = set(found.summary["metric"])
    assert "hallucination_rate" in metrics and "wrong_language_rate" not in metrics
    assert "wrong_language" not in found.segments
    checked = shortmt.check("en-mi", {"a": list, "b": list}, source, semantic="small")
    with pytest.raises(shortmt.UserError, match="`wrong_language` cannot be counted in this pair"):
        checked.gate(fail_on=["wrong_language", "empty"])


def test_real_hallucinations_are_caught():
    """A guard against a broken signal. The weights were fitted on these, so it measures nothing."""
    labels = shortmt.read_labels(public_data("hallucinations") / "annotated_half.csv", "de-en")
    sample = labels.where((labels.table["source"].str.len() < 45) & (labels.table.index % 3 == 0))
    table = shortmt.meta_evaluate(sample, semantic="small", resamples=100).agreement
    own = table.query("bucket == 'all' and label in ('hallucination', 'errors')")
    values = own.set_index(["label", "statistic", "metric"])["value"].sort_index()
    recall = values["hallucination", "recall"]
    assert recall["hallucination_flag"] > 0.6 > recall["any_surface_flag"]
    assert values["errors", "false_alarms", "hallucination_flag"] < 0.12


def share_flagged(pair, sources, outputs, folder):
    files = write(folder / "source.txt", sources), write(folder / "output.txt", outputs)
    found = shortmt.diagnose(pair, files[0], {"a": files[1]}, semantic="small", resamples=100)
    return (found.segments["flags"] != "").mean()


def test_all_flags_together_mark_at_most_a_tenth_of_correct_lines(tmp_path):
    """A guard against thresholds that do not fit the signals, which were fitted on these lines."""
    table = shortmt.read_labels(public_data("hallucinations") / "annotated_half.csv", "de-en").table
    sound = table[(table["errors"] == 0) & (table["source"].str.count(" ") < 9)]
    assert share_flagged("de-en", sound["source"], sound["output"], tmp_path) <= 0.1


def test_so_they_do_of_short_human_translations_that_no_fit_has_seen(tmp_path):
    names = ("newstest2019-src.eng.txt", "newstest2019-ref.deu.txt")
    texts = ((public_data("ntrex") / name).read_text("utf-8").splitlines() for name in names)
    short = [pair for pair in zip(*texts, strict=True) if pair[0].count(" ") < 9]
    assert share_flagged("en-de", *zip(*short, strict=True), tmp_path) <= 0.1


def test_a_study_scores_anew_and_trains_nothing(finished, tmp_path):
    space = finished.copy(tmp_path / "copy", only="en-de")
    space.values["scoring"] = {"semantic": "small"}
    planned = space.would_run()
    assert set(planned) == {"score_neural", "table", "provenance", "page", "all"}
    space.run_here()
    summary = (
        space.table("summary").query("split == 'test' and bucket == 'all'").set_index("metric")
    )
    assert (summary.loc["adequacy", "low"] < summary.loc["adequacy", "high"]).all()
    assert summary.loc["omission_rate", "mean"].between(0, 100).all()
    assert space.table("advice")["dev_adequacy"].notna().sum() == 1
    assert "adequacy" in space.layout.report.read_text()
    assert f'"precision": "{fastest_dtype()}"' in space.layout.provenance.read_text()
    assert f"|precision:{fastest_dtype()}|" in space.layout.report.read_text()
    del space.values["scoring"]
    assert space.would_run()["score"] == planned["score_neural"]
