"""The int8 copy of a model, and what else spares `translate` time."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import chdir

import numpy as np
import pytest

from shortmt import facts, load, open_system, translate
from shortmt.cli import main
from shortmt.files import read_lines, write_json
from shortmt.study.exporting import writing
from shortmt.systems.ctranslate2 import conversion, quantisation
from shortmt.systems.ctranslate2.beam_search import ISA_VARIABLE, CTranslate2Engine
from shortmt.systems.fairseq.engine import TrainedEngine
from shortmt.systems.huggingface.model import LooseModel, feeding
from shortmt.systems.model_files import INT8
from shortmt.systems.settings import HuggingFace
from tiny_models import tiny_model

pytestmark = pytest.mark.xdist_group("pretrained")

SOURCES = ["cat dog house river", "book"]
DECODE = {"pair": "en-de", "system": "baseline", "seed": "1", "split": "dev"}


@pytest.fixture(autouse=True)
def every_model_is_large(monkeypatch):
    monkeypatch.setattr(quantisation, "FEWEST_BYTES", 0)


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SHORTMT_CACHE", str(tmp_path / "cache"))


def gap_with_outliers(tmp_path, family):
    """Of a model whose last norm has two large channels, as t5-small's has."""
    import torch
    import transformers

    folder = tmp_path / "model"
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(tiny_model(folder, family))
    decoder = model.get_decoder()
    own = (getattr(decoder, name, None) for name in ("final_layer_norm", "layer_norm"))
    norm = next(filter(None, own), None) or decoder.layers[-1].final_layer_norm
    with torch.no_grad():
        norm.weight[:2] *= 50
        model.get_output_embeddings().weight[:, :2] /= 50
        if getattr(norm, "bias", None) is not None:
            norm.bias += 0.5
    model.save_pretrained(folder)
    about = feeding(HuggingFace(huggingface=str(folder)), folder, "en-de")
    return LooseModel(about, folder, "en-de", 1, tmp_path).converted()["int8_gap"]


@pytest.mark.parametrize("family", ["t5", "marian", "m2m"])
def test_smoothing_brings_int8_closer_to_the_model(tmp_path, family, monkeypatch):
    monkeypatch.setattr(quantisation, "LARGEST_GAP", np.inf)
    smoothed = gap_with_outliers(tmp_path / "smoothed", family)
    monkeypatch.setattr(quantisation, "smooth", lambda decoder: None)
    assert 0 < smoothed < gap_with_outliers(tmp_path / "plain", family) / 2


@pytest.mark.parametrize("pair", ["en-de", "zh-en"], ids=["post-norm", "pre-norm"])
def test_smoothing_alone_changes_no_probability(finished, pair, tmp_path, monkeypatch):
    save = conversion.save

    def smoothed_save(specification, folder):
        def smoothed():
            before = np.array((spec := specification()).decoder.projection.weight)
            quantisation.smooth(spec.decoder)
            assert not np.allclose(before, spec.decoder.projection.weight, atol=0.01)
            return spec

        save(smoothed, folder)

    engine = TrainedEngine(finished.layout.run(pair, "baseline", 1).model)
    data = finished.layout.data(pair)
    both = [[t.split() for t in read_lines(data.subwords("dev", side))] for side in ("src", "tgt")]
    monkeypatch.setattr(conversion, "save", smoothed_save)
    copy = CTranslate2Engine(tmp_path, engine.convert(tmp_path), "cpu")
    ours, wanted = (np.concatenate(one.score(*both)) for one in (copy, engine))
    assert ours == pytest.approx(wanted, abs=1e-3)


def test_a_study_decodes_in_int8_unless_it_is_told_not_to_and_records_which(copied):
    files, found = copied.layout.run("en-de", "baseline", 1), {}
    before = read_lines(files.hypotheses("dev"))
    shutil.rmtree(files.converted)
    for precision in ("auto", "full"):
        copied.values["decoding"] = {"precision": precision}
        with facts.collected() as noted:
            assert copied.stage("decode", **DECODE) == 0
        found[noted["precision"]] = (
            read_lines(files.hypotheses("dev")),
            files.tokens("dev").read_text(),
        )
    assert list(found) == ["int8", "float32"] and found["float32"][0] == before
    assert found["int8"][1] != found["float32"][1]
    assert np.mean([a == b for a, b in zip(found["int8"][0], before, strict=True)]) > 0.9


def test_a_model_that_int8_changes_too_much_stays_in_float32(copied, monkeypatch):
    files = copied.layout.run("en-de", "baseline", 1)
    shutil.rmtree(files.converted)
    monkeypatch.setattr(
        quantisation, "smooth", lambda d: setattr(d.projection, "weight", d.projection.weight / 2)
    )
    with facts.collected() as noted:
        assert copied.stage("decode", **DECODE) == 0
    assert noted["precision"] == "float32" and not (files.converted / INT8).exists()


def test_answers_in_one_precision_are_not_reused_for_the_other(tmp_path, own_cache, monkeypatch):
    monkeypatch.setattr(quantisation, "LARGEST_GAP", np.inf)
    spec, seen = f"hf:{tiny_model(tmp_path / 'model', 't5')}", []
    for options in ({}, {"precision": "full"}, {}):
        system = open_system(spec, "en-de", max_tokens=4, **options)
        system.answers(SOURCES)
        seen.append((system.settings["precision"], system.usage.cache_hits))
    assert seen == [("int8", 0), ("float32", 0), ("int8", 2)]


@pytest.mark.parametrize("family", ["t5", "nllb"])
def test_a_second_run_needs_neither_transformers_nor_torch(tmp_path, own_cache, family):
    spec = f"hf:{tiny_model(tmp_path / 'model', family, ends=True)}"
    first = translate("en-de", spec, SOURCES, cache=False)
    code = f"""if True:
        import json, sys, shortmt
        found = shortmt.translate("en-de", {spec!r}, {SOURCES!r}, cache=False)
        print(json.dumps([found, sorted({{"torch", "transformers"}} & sys.modules.keys())]))"""
    assert any(first) and json.loads(subprocess.check_output([sys.executable, "-c", code])) == [
        first,
        [],
    ]


def test_a_changed_prefix_or_source_language_reaches_the_saved_tokeniser(tmp_path, own_cache):
    folders = {name: tiny_model(tmp_path / name, name) for name in ("t5", "nllb")}

    def fed(family, **options):
        client = open_system(f"hf:{folders[family]}", "en-de", **options).translator
        while hasattr(client, "inner"):
            client = client.inner
        assert client._model.converted()
        return client._model.encode(["cat"]).subwords[0]

    assert len(fed("t5")) > len(fed("t5", prefix="")) < len(fed("t5"))
    codes = ({}, {"source_code": "deu_Latn"}, {})
    assert [fed("nllb", **one)[0] for one in codes] == ["eng_Latn", "deu_Latn", "eng_Latn"]


def test_in_int8_an_input_gets_the_same_scores_among_any_others(finished, tmp_path):
    about = TrainedEngine(finished.layout.run("en-de", "baseline", 1).model).convert(tmp_path)
    lines = read_lines(finished.layout.data("en-de").subwords("dev", "src"))
    inputs = [line.split() for line in lines]
    one, two = (CTranslate2Engine(tmp_path, about, "cpu", n, int8=True) for n in (1, 2))
    batches = two._batches(inputs, [60] * len(inputs), 4)
    assert any(len({len(inputs[row]) for row in rows}) > 1 for rows in batches)
    alone = [one.search([text], [60], 4)[0] for text in inputs]
    assert two.search(inputs, [60] * len(inputs), 4) == alone


@pytest.mark.parametrize("chosen", [None, "GENERIC"])
def test_no_child_inherits_a_choice_of_instructions_but_the_users(finished, monkeypatch, chosen):
    folder = finished.layout.run("en-de", "baseline", 1).converted
    monkeypatch.delenv(ISA_VARIABLE, raising=False)
    CTranslate2Engine(folder, conversion.stored(folder), "cpu")  # The first settles them.
    if chosen:
        monkeypatch.setenv(ISA_VARIABLE, chosen)
        CTranslate2Engine(folder, conversion.stored(folder), "cpu")
    assert os.environ.get(ISA_VARIABLE) == chosen


def test_an_export_holds_both_copies_and_is_refused_only_for_more_than_rounding(
    copied, tmp_path, monkeypatch, capsys
):
    files = copied.layout.run("en-de", "baseline", 1)
    shutil.rmtree(files.converted)

    def exports(name, change):
        outputs = list(map(change, read_lines(files.hypotheses("test"))))
        monkeypatch.setattr(writing, "read_lines", lambda _: outputs)
        with chdir(copied.folder):
            options = ["--pair", "en-de", "--out", str(tmp_path / name), "--threads", "1"]
            return main(["export", "study.yaml", "baseline", *options]) == 0

    assert exports("near", lambda text: text + "e")
    assert not exports("far", lambda text: text[::-1])
    assert "otherwise than the study did" in capsys.readouterr().err
    for precision, wanted in ((None, "int8"), ("full", "float32")):
        with facts.collected() as noted:
            system = load(tmp_path / "near", precision=precision)
            assert system.translate(["Cat dog house book"])
        assert noted["precision"] == system.settings["precision"] == wanted
    # The study had decoded before its model got an int8 copy.
    assert "For these scores the model ran in float32." in (tmp_path / "near/README.md").read_text()
    assert "decoding: <code>precision:float32</code>" in copied.layout.report.read_text()
    shutil.rmtree(files.converted / INT8)  # As for a model that is small, or that int8 harms.
    about = conversion.stored(files.converted)
    del about["int8_gap"]
    write_json(files.converted / conversion.ABOUT, about)
    assert not exports("in float32", lambda text: text + "e")
