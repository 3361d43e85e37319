"""The papers' tables and figures, on made-up records in which the effects are known."""

import re
from dataclasses import replace

import pandas as pd
import pytest

from made_up import MadeUp
from shortmt.report.drawing import folded, styled
from shortmt.report.latex import CLEAR, escape
from shortmt.report.verdicts import clear_changes
from shortmt.study.papers import likeness, shi_tables, wan_figures, wan_tables
from shortmt.study.papers.results import Results
from shortmt.study.plan import plan
from shortmt.study.schema.load import validate
from shortmt.text.buckets import Buckets


def plant(what, system="", **where):
    return -0.2 * (what == "over" and system == "upsample")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    section = {"combined": {"test-paper": ["dev", "test"]}}
    folder, systems = tmp_path_factory.mktemp("papers"), ["baseline", "upsample"]
    made_up = MadeUp(folder, plant, systems=systems, section=section)
    tables = {name: made_up.built(name) for name in ("corpus", "summary", "comparisons")}
    study = validate(made_up.values)
    return Results(made_up.layout, plan(study, []), study.buckets, study.statistics, tables)


def test_table_3_sets_the_published_scores_beneath_ours(results):
    table = wan_tables.upsampling(results)
    ours, with_dev, theirs = (block.rows for block in table.blocks)
    short = {"split": "test", "bucket": "[1,10]", "metric": "ter", "system": "upsample"}
    score, change = (results.rows(name, **short).iloc[0] for name in ("summary", "comparisons"))
    assert [row[3].replace("−", "-") for row in ours[2:]] == [
        f"{score['mean']:.2f} ± {score['sd']:.2f}",
        f"[{score['low']:.2f}, {score['high']:.2f}]",
        f"{change['delta']:+.2f}{CLEAR}",
        f"[{change['low']:+.2f}, {change['high']:+.2f}]",
    ]
    assert CLEAR not in ours[4][1] + with_dev[4][3] and "not corrected" in table.caption
    assert {cell for row in ours for cell in row[4:]} == {""}  # Neither Zh⇒En nor raters.
    assert {row[2] for row in ours} == {""}  # These records have no counts for tokenised BLEU.
    assert table.head[1:4] == ["sacreBLEU↑", "tok. BLEU↑", "TER↓"]
    published = ["", "32.13 ± 0.19‡", "51.26 ± 0.15‡", "", "20.44 ± 0.14‡", "63.14 ± 0.18‡"]
    assert theirs[1] == ["Up.", *published, "3.11"] and theirs[2][3] == "−2.91‡"
    assert "240 training pairs against 4.56M" in " ".join(table.notes)


def test_what_was_not_run_is_empty_and_noted(results):
    table = wan_tables.memory(results)
    assert [row for row in table.blocks[0].rows if row[0] == "TM"] == [["TM", *[""] * 7]]
    assert "En⇒De: the study has no system tm." in table.notes and not table.is_run
    for table in (shi_tables.top_units(results), shi_tables.best_subsets(results)):
        assert not any(cell for row in table.blocks[0].rows for cell in row[1:])
        assert shi_tables.NOT_RUN in table.notes


def test_a_mark_allows_for_the_number_of_systems():
    where = {"split": "test", "bucket": "short", "metric": "ter", "delta": 1, "note": ""}
    rows = pd.DataFrame({"system": list("abc"), "p": [0.001, 0.03, 0.5], **where})
    assert clear_changes(rows, "short") == {("a", "ter")}
    assert clear_changes(rows[:2], "short") == {("a", "ter"), ("b", "ter")}


def test_only_the_papers_sizes_go_unmarked(results):
    sizes = {"train": 4_500_000, "dev": 3000, "test": 8171, "test-paper": 11171}
    corpus = pd.DataFrame({"split": list(sizes), "bucket": "all", "segments": list(sizes.values())})
    assert likeness.unlike("en-de", corpus, Buckets()) == ""
    assert "8,171 test segments" in likeness.unlike("en-de", corpus[:3], Buckets())
    assert "10 words" in likeness.unlike("en-de", corpus, Buckets(unit="words"))
    ours, theirs = (block.rows for block in wan_tables.corpus(results).blocks)
    assert ours[3] == ["ST", "160", "1,280", "", ""]
    assert theirs[0] == ["Train", "4.56M‡", "132M‡", "20.6M‡", "485M‡"]


def test_shis_tables_average_the_seeds(results):
    rows = [
        {"seed": seed, "layer": layer, "method": method, "k": k, "units": f"{seed},7"}
        | {"r2": layer / 4 + k / 100 + seed / 1000, "r2_held_out": 0.2, "r2_untrained": 0.1}
        for seed in (1, 3)
        for layer in (1, 2)
        for method, k in (("all", 16), ("single", 10), ("greedy", 10), ("beam", 2), ("beam", 10))
    ]
    probe = pd.DataFrame(rows).assign(pair="en-de", system="lstm")
    probed = replace(results, tables={**results.tables, "probe": probe})
    ours, theirs = (block.rows for block in shi_tables.top_units(probed).blocks)
    assert ours[0] == ["Individual R²", "0.352", "0.200", "0.100", "0.602", "0.200", "0.100"]
    assert ours[1][1] == "[0.339, 0.365]"  # The t quantile of 12.7, times 0.001.
    assert theirs[0] == ["Individual R²", "0.868‡", "", "", "0.947‡", "", ""]
    ours, theirs = (block.rows for block in shi_tables.best_subsets(probed).blocks)
    assert (ours[0][:3], theirs[1][:3]) == (["2", "1, 7", "0.522"], ["2", "334, 109", "0.936‡"])


def test_figure_5_marks_the_planted_change_alone(results):
    with styled():
        (axes,) = wan_figures.upsampling(results).figure.axes
    rows = results.rows("summary", split="test", bucket="[1,10]", metric="over_ratio")
    assert [bars[0].get_height() for bars in axes.containers] == rows["mean"].tolist()
    assert [n for n, text in enumerate(axes.texts) if text.get_text().endswith("*")] == [4]


def test_names_stay_text():
    assert escape("a--b\n\n*[x]_%") == r"a-{}-b  {*}{[}x{]}\_\%"
    name = "warm.learning_rate-0.0005.temperature-2." + "x" * 40
    lines = folded(name).splitlines()
    assert "".join(lines) == name and max(map(len, lines)) <= 32
    assert not any(re.match(r"\d", line) for line in lines)
