"""A study with two references gives the figures of `diagnose` and of sacrebleu."""

import numpy as np
import pandas as pd
import pytest
import sacrebleu

import shortmt
from helpers import Workspace, public_data, write
from shortmt.files import read_json, read_lines
from shortmt.text.cleaning import clean
from shortmt.text.tokens import remembering_tokens

# One bucket has all segments: a study counts `doesn’t` as three words, and `diagnose` as two.
EDGES = [500]


def study_of(folder, source, references, output):
    text = {"source": str(source), "target": list(map(str, references))}
    runs = {"en-de": dict.fromkeys(("dev", "test"), str(output))}
    values = {
        "name": "s",
        "pairs": {"en-de": {"dev": text, "test": text}},
        "systems": [{"name": "baseline", "hypotheses": runs}],
        "buckets": {"unit": "words", "edges": EDGES},
        "analyses": [],
        "statistics": {"resamples": 100},
    }
    return Workspace(folder, values)


def test_wmt22_with_both_references(tmp_path):
    folder = public_data("wmt22")
    source, output = folder / "en-de.src.en", folder / "en-de.hyp.Online-B.de"
    references = [folder / f"en-de.ref.{who}.de" for who in "AB"]
    space = study_of(tmp_path, source, references, output)
    space.run_here()
    diagnosis = shortmt.diagnose(
        "en-de", source, {"baseline": output}, references, edges=EDGES, metrics=["bleu_tokenized"]
    )
    ours, theirs = (
        table[table["split"] == "test"].set_index(["bucket", "metric"])["mean"].sort_index()
        for table in (space.table("summary"), diagnosis.summary)
    )
    pd.testing.assert_series_equal(ours, theirs, atol=1e-3)

    outputs, *both = (list(map(clean, read_lines(file))) for file in (output, *references))
    signatures = read_json(space.layout.provenance)["pairs"]["en-de"]["signatures"]
    assert signatures == diagnosis.signatures
    for name, metric in (("bleu", sacrebleu.BLEU()), ("chrf", sacrebleu.CHRF())):
        assert ours["all", name] == pytest.approx(
            metric.corpus_score(outputs, both).score, abs=1e-3
        )
        assert signatures[name] == metric.get_signature().format()
    tokens = remembering_tokens("de")
    outputs, *both = ([" ".join(tokens(text).compared) for text in own] for own in (outputs, *both))
    ter = sacrebleu.TER().corpus_score(outputs, both).score
    assert ours["all", "ter"] == pytest.approx(ter, abs=1e-3)

    page = space.layout.report.read_text()
    (floor,) = (text for text in diagnosis.findings if "first reference alone" in text)
    assert floor in page and "What a human translation scores" in page


def test_an_edit_to_the_second_reference_is_scored(tmp_path):
    lines = {"en": "Cat {}", "a": "Die Katze {}", "b": "Ein Kater {}", "out": "Eine Mieze {}"}
    files = {
        name: write(tmp_path / name, map(text.format, range(9))) for name, text in lines.items()
    }
    space = study_of(tmp_path, files["en"], [files["a"], files["b"]], files["out"])
    records = space.layout.run("en-de", "baseline", 1).records("test")
    for substituted in (2, 0):
        space.run_here(records.relative_to(tmp_path))
        assert np.all(pd.read_csv(records, sep="\t")["mistranslation"] == substituted)
        write(tmp_path / "b", read_lines(tmp_path / "out"))
