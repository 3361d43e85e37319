"""A large diagnosis works in blocks and on disk, and that changes no result."""

import copy
import random

import numpy as np
import pandas as pd
import pytest

import shortmt
from shortmt import spool
from shortmt.evaluation.segments import segment_blocks
from shortmt.metrics.flags import FLAGS, Context, flags_of
from shortmt.report.examples import CUT, examples
from shortmt.report.review import IN_PAGE, worst_lines
from shortmt.statistics import intervals
from shortmt.tsv import write_blocks, write_table

LINES = 48
TINY = {
    "evaluation.diagnosis.result.MANY_LINES": 10,
    "spool.ITEMS_AT_ONCE": 19,
    "spool.PACKED_IN_MEMORY": 1,
    "spool.ARRAY_IN_MEMORY": 0,
    "metrics.scorer.TEXTS_AT_ONCE": 29,
    "metrics.scorer.BATCHES_IN_A_BLOCK": 2,
    "statistics.counts.ROWS_AT_ONCE": 11,
    "statistics.intervals.SEGMENTS_AT_ONCE": 13,
    "statistics.intervals.RESAMPLES_AT_ONCE": 7,
    "statistics.review.ROWS_AT_ONCE": 5,
    "tsv.ROWS_AT_ONCE": 5,
}


def diagnosis():
    chance, words = (
        random.Random(1),
        ["der", "Die", "das", "Haus", "Baum", "ist", "war", "rot", "alt", "hier"],
    )
    references = [chance.choices(words, k=chance.randint(2, 14)) for _ in range(LINES)]

    def outputs(blank):
        lines = [[chance.choice([w, w, w, "neu", "so gut wie"]) for w in own] for own in references]
        return ["" if n in blank else " ".join(own) for n, own in enumerate(lines)]

    systems = {"old": [outputs({3, 40})], "new": [outputs(()), outputs({44})]}
    intervals._draws.cache_clear()
    return shortmt.diagnose(
        "en-de",
        [" ".join(f"w{chr(97 + n)}" for n in range(len(own))) for own in references],
        systems,
        [" ".join(own) for own in references],
        edges=[10],
        documents=[f"d{n % 24}" for n in range(LINES)],
        weights=[n % 5 / 4 for n in range(LINES)],
        scores={"mine": {k: [list(range(LINES))] * len(runs) for k, runs in systems.items()}},
        tokenized=True,
        resamples=100,
    )


@pytest.fixture(scope="module")
def both():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("shortmt.statistics.review.MOST_UNFLAGGED", 4)
        patch.setattr("shortmt.statistics.phrases.MOST_LISTED", 3)
        whole = diagnosis()
        for name, size in TINY.items():
            patch.setattr(f"shortmt.{name}", size)
        in_blocks = diagnosis()
    intervals._draws.cache_clear()
    return whole, in_blocks


def test_the_size_of_a_block_changes_no_result(both, tmp_path):
    whole, in_blocks = both
    assert isinstance(in_blocks.scored.quality("new").values, spool.ArrayOnDisk)
    assert len(list(segment_blocks(in_blocks.scored))) == 3 * 3
    shown = in_blocks.tables_to_show()["review"]
    assert worst_lines(shown, IN_PAGE) == worst_lines(whole.review, IN_PAGE)
    assert len(shown) < len(whole.review)
    for name, table in whole.tables().items():
        assert len(table), name
        pd.testing.assert_frame_equal(in_blocks.tables()[name], table, check_exact=True, obj=name)
    assert (in_blocks.findings, in_blocks.warnings) == (whole.findings, whole.warnings)
    assert examples(in_blocks.scored) == examples(whole.scored)
    write_table(tmp_path / "whole", whole.segments)
    write_blocks(tmp_path / "blocks", segment_blocks(in_blocks.scored))
    assert (tmp_path / "blocks").read_bytes() == (tmp_path / "whole").read_bytes()
    lines = in_blocks.gate(forbid=["empty"]).forbidden["line"]
    assert lines.tolist() == [4, 41, 45]


def test_the_draws_are_numpys(monkeypatch):
    monkeypatch.setattr(spool, "ARRAY_IN_MEMORY", 0)
    draws, state = intervals._draws.__wrapped__(1500, 120, 3)
    random = np.random.default_rng(3)
    wanted = random.multinomial(1500, np.full(1500, 1 / 1500), 120)
    assert np.array_equal(draws[:].T, [np.ones(1500), *wanted])
    assert state == random.bit_generator.state


@pytest.mark.parametrize("unit", [0.5, 1 / 3, 100_001])
def test_bootstrap_sums_have_double_precision(unit):
    chance = np.random.default_rng(1)
    draws, counts = chance.integers(0, 6, (300, 4), np.uint8), chance.integers(0, 9, (300, 1, 2))
    wanted = np.tensordot(draws.astype(float), unit * counts.astype(float), (0, 0))
    assert np.array_equal(intervals._weighted_sums(draws, unit * counts.astype(float)), wanted)


def test_a_long_report_holds_the_flagged_lines_and_some_of_each_bucket(both, monkeypatch):
    scored, whole = both[1].scored, examples(both[0].scored)
    monkeypatch.setattr("shortmt.report.examples.MOST_TEXTS", 4 * 24)
    some = examples(scored)
    assert (len(some["lines"]), some["total"]) == (24, LINES)
    assert {3, 40} < set(some["lines"]) and min(np.bincount(some["bucket"])) >= 6
    for ours, theirs in zip(some["systems"], whole["systems"], strict=True):
        for column in ("text", "flags", "edits", "links", "over"):
            assert ours[column] == [theirs[column][line] for line in some["lines"]]
    wanted = [scored.test_set.references[0][line] for line in some["lines"]]
    assert [text.replace(CUT, "") for text in some["references"][0]] == wanted


@pytest.mark.parametrize("size", [0, 1, 3, 4, 10])
def test_a_spool_reads_as_a_list(size):
    items = [f"ü{n}" for n in range(size)]
    kept = spool.Spool(items, per_block=3)
    assert kept == items == list(kept) == copy.deepcopy(kept) and kept != [*items, "more"]
    assert [kept[n] for n in range(-size, size)] == items * 2 and kept[1::2] == items[1::2]
    with pytest.raises(IndexError):
        kept[size]
    kept.append("last")
    assert kept[-1] == "last" and kept[:-1] == items


def test_flags_that_were_remembered_are_those_of_each_flag_itself():
    texts = ["Open the file", "Öffnen.", "April", "Herr Präsident!", "Übersetzung: Öffnen", ""]
    for source in texts:
        for output in texts:
            for references in [(), *((text,) for text in texts)]:
                context = Context("", "en", "de", references)
                wanted = {name: flag(source, output, context) for name, flag in FLAGS.items()}
                assert flags_of(source, output, context) == wanted
