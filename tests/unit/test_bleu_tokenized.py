"""Tokenised BLEU is that of the scripts of its time, and is labelled beside the paper's."""

import pytest

import shortmt
from helpers import public_data, write
from made_up import MadeUp
from shortmt.files import read_lines
from shortmt.metrics.bleu import TOKENIZED_COUNTS, tokens
from shortmt.report.grid import grid, score_headings
from shortmt.report.latex import latex_tables
from shortmt.study.papers import wan_tables
from shortmt.study.papers.likeness import beside_the_paper
from shortmt.study.papers.results import Results
from shortmt.study.plan import plan
from shortmt.study.schema.load import validate
from shortmt.tsv import read_table, write_table


def overall(pair, source, output, references, **options):
    found = shortmt.diagnose(pair, source, {"s": output}, references, resamples=100, **options)
    return found.quality.query("bucket == 'all'").iloc[0]


# From Moses' tokenizer.perl, the compound split of fairseq's compound_split_bleu.sh for German, and
# multi-bleu.perl, which prints two decimals.
@pytest.mark.parametrize(
    ("pair", "system", "references", "expected"),
    [
        ("en-de", "Online-A", "A", 37.20),
        ("en-de", "Online-A", "AB", 50.98),
        ("zh-en", "Online-B", "A", 28.41),
    ],
)
def test_it_is_multi_bleus_on_wmt22(pair, system, references, expected):
    folder, (source, target) = public_data("wmt22"), pair.split("-")
    files = folder / f"{pair}.src.{source}", folder / f"{pair}.hyp.{system}.{target}"
    theirs = [folder / f"{pair}.ref.{name}.{target}" for name in references]
    row = overall(pair, *files, theirs, metrics=["bleu_tokenized"])
    assert row["bleu_tokenized"] == pytest.approx(expected, abs=0.005)


def test_only_german_compounds_are_split_and_as_perl_splits_them():
    text = "Verkehrs-U-Bahn Verkehrs-Ü-Wagen, Ein- und - aus"
    assert " ".join(tokens(text, "de")).replace("##AT##-##AT##", "+") == (
        "Verkehrs + U-Bahn Verkehrs + Ü + Wagen , Ein- und - aus"
    )
    assert tokens("rich-text format.", "en") == ["rich-text", "format", "."]


def test_it_is_not_smoothed_and_diagnose_computes_it_only_when_asked():
    texts = "en-de", ["a b c d e"], ["Das ist kein Haus hier"], ["Das ist ein Haus hier"]
    row = overall(*texts, metrics=["bleu_tokenized"])
    assert row["bleu_tokenized"] == 0 < row["bleu"]
    assert "bleu_tokenized" not in overall(*texts)


@pytest.mark.parametrize(("pair", "has_it"), [("en-de", True), ("zh-en", True), ("en-fr", False)])
def test_a_study_computes_it_for_the_papers_pairs(tmp_path, pair, has_it):
    ready = {"name": "baseline", "hypotheses": {pair: {"test": "unused.txt"}}}
    space = MadeUp(tmp_path, pair=pair, seeds=[1], systems=[ready])
    run = space.layout.run(pair, "baseline", 1)
    write(run.hypotheses("test"), read_lines(space.layout.data(pair).raw("test", "tgt")))
    assert space.stage("score", pair=pair, system="baseline", seed=1, split="test") == 0
    assert (set(TOKENIZED_COUNTS) <= set(read_table(run.records("test")))) == has_it


@pytest.mark.parametrize(("part", "split"), [("2014", "test:newstest2014"), (".+", "test")])
def test_the_papers_figures_stand_beside_it_and_both_kinds_are_named(tmp_path, part, split):
    section = {"combined": {"test-paper": ["dev", "test"]}}
    space = MadeUp(tmp_path, seeds=[1], systems=["baseline", "upsample"], section=section)
    file = space.layout.data("en-de").segments("test")
    segments = read_table(file).astype({"part": str})
    write_table(file, segments.replace({"part": {part: "newstest2014"}}, regex=True))
    counts = {count: 1 if "match" in count else 4 for count in TOKENIZED_COUNTS}  # This gives 25.
    for file in space.layout.folder.rglob("*.records.tsv"):
        write_table(file, read_table(file).assign(**counts))
    tables = {name: space.built(name) for name in ("corpus", "summary", "comparisons")}

    summary = tables["summary"].query("system == 'baseline' and metric != 'ter'")
    published = summary.dropna(subset="paper_mean")[["split", "bucket", "metric", "paper_mean"]]
    assert sorted(published.to_numpy().tolist()) == sorted(
        [[split, "all", "bleu_tokenized", 28.01], ["test-paper", "[1,10]", "bleu_tokenized", 30.51]]
    )
    (said,) = beside_the_paper(tables["summary"], tables["corpus"])
    assert "sacreBLEU 100.00 and tokenised, compound-split BLEU 25.00" in said and "28.01" in said

    study = validate(space.values)
    results = Results(space.layout, plan(study, []), study.buckets, study.statistics, tables)
    table = wan_tables.upsampling(results)
    assert table.blocks[0].rows[0][1:3] == ["100.00", "25.00"] and said in table.notes
    assert table.blocks[-1].rows[0][1:3] == ["", "30.51 ± 0.17‡"]
    assert "sacreBLEU & tok. BLEU" in dict(latex_tables(tables, "[1,10]"))["short-texts.test-paper"]
    shown = grid(summary, "test", score_headings(summary))
    assert dict(zip(shown.head, shown.groups[0][0], strict=True))["tok. BLEU"] == "25.0"
    assert "sacreBLEU" in shown.head and "Moses tokens" in shown.notes[0]
