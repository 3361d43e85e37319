import random
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from helpers import Workspace, toy_pair, toy_study, write
from shortmt.files import read_lines
from shortmt.remedies.memory import prefix_of
from shortmt.remedies.memory.matching import NONE, Pool


def distance(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (x != y)))
    return row[-1]


def brute_force(query, pool, floor=0):
    """The place of the best match among (place, words) pairs."""
    scored = [
        (1 - Fraction(distance(query, words), max(len(query), len(words))), -place)
        for place, words in pool
        if words != query
    ]
    similarity, place = max(scored, default=(0, 0))
    return -place if similarity > floor else NONE


@pytest.mark.parametrize("floor", [0, 0.5])
def test_the_search_is_exact(floor, monkeypatch):
    monkeypatch.setattr("shortmt.remedies.memory.matching.CELLS", 1000)
    chance = random.Random(3)
    pool = [chance.choices("abcd", k=chance.randrange(7)) for _ in range(80)] + [list("ab" * 40)]
    queries = pool + [chance.choices("abxy", k=chance.randrange(7)) for _ in range(40)]
    found = Pool(pool, floor).search(queries)
    assert found.index.tolist() == [brute_force(query, enumerate(pool), floor) for query in queries]


def test_neither_a_segment_nor_its_duplicate_is_its_match_and_the_earliest_wins():
    pool = [text.split() for text in ("a b c d", "a b c d", "a b c x", "a b c y", "z")]
    found = Pool(pool).search(pool)
    assert found.index.tolist() == [2, 2, 0, 0, NONE]
    assert found.similarity[:4].tolist() == [0.75] * 4


@pytest.mark.parametrize(
    ("limit", "expected"),
    [(9, "a <sep> b <sep> x y"), (5, "a <sep> x y"), (4, "a <sep> x y"), (3, "x y"), (1, "x y")],
)
def test_context_is_cut_and_the_source_never_is(limit, expected):
    assert [*prefix_of(["x", "y"], ["a", "<sep>", "b"], limit), "x", "y"] == expected.split()


@pytest.fixture
def space(tmp_path):
    systems = [
        "tm",
        "tm-pair",
        "tm-train",
        {"name": "control", "context": "source", "random_context": True},
        {"name": "train-control", "context": "train", "random_context": True},
    ]
    study = toy_study(tmp_path, systems=["baseline", *systems], memory={"window": 3})
    study["pairs"]["en-de"] = toy_pair(tmp_path, "en-de", (300, 20, 40))
    space = Workspace(tmp_path, study)
    space.prepare()
    return space


def retrieved(space, view, split):
    assert space.stage("retrieve", pair="en-de", view=view, split=split) == 0
    data = space.layout.data("en-de")
    table = pd.read_csv(data.matches(view, split), sep="\t")
    return (table["match"].fillna(0).astype(int) - 1).tolist(), read_lines(data.inputs(view, split))


@pytest.mark.parametrize(
    ("view", "split", "pool_split", "near", "fed"),
    [
        ("context-source", "test", "test", lambda a, b: a // 8 == b // 8, ["src"]),
        ("context-source", "train", "train", lambda a, b: abs(a - b) <= 3, ["src"]),
        ("context-pair", "test", "test", lambda a, b: a // 8 == b // 8, ["src", "tgt"]),
        ("context-train", "dev", "train", lambda a, b: True, ["tgt"]),
    ],
)
def test_each_system_searches_and_feeds_what_it_should(space, view, split, pool_split, near, fed):
    data = space.layout.data("en-de")
    matches, inputs = retrieved(space, view, split)
    queries, pool = (
        [line.split() for line in read_lines(data.words(s, "src"))] for s in (split, pool_split)
    )
    assert matches == [
        brute_force(query, [(n, words) for n, words in enumerate(pool) if near(row, n)])
        for row, query in enumerate(queries)
    ]
    sides = [read_lines(data.subwords(pool_split, side)) for side in fed]
    for match, text, source in zip(
        matches, inputs, read_lines(data.subwords(split, "src")), strict=True
    ):
        assert text.split(" <sep> ") == [*(side[match] for side in sides if match != NONE), source]


def test_references_play_no_part_in_the_search(space):
    before = retrieved(space, "context-train", "test")
    data = space.layout.data("en-de")
    for files in (data.words, data.subwords, data.raw):
        write(files("test", "tgt"), ["other"] * 40)
    assert retrieved(space, "context-train", "test") == before


def test_the_control_feeds_another_segment_of_the_document_at_random(space):
    true, control = (
        np.array(retrieved(space, v, "test")[0])
        for v in ("context-source", "context-source-random")
    )
    rows = np.flatnonzero(true != NONE)
    assert np.array_equal(control == NONE, true == NONE) and (control != true).mean() > 0.5
    assert (control[rows] // 8 == rows // 8).all() and (control[rows] != rows).all()


def test_the_control_of_tm_train_feeds_a_training_pair_at_random(space):
    true, _ = retrieved(space, "context-train", "dev")
    control, inputs = retrieved(space, "context-train-random", "dev")
    targets = read_lines(space.layout.data("en-de").subwords("train", "tgt"))
    assert NONE not in control and np.not_equal(control, true).mean() > 0.5
    assert [text.split(" <sep> ")[0] for text in inputs] == [targets[row] for row in control]


def test_the_table_says_how_often_the_context_is_the_reference(tmp_path):
    rows = ["open file\tDatei auf", "open files\tDatei auf", "open door\tTür auf", "unlike\tanders"]
    splits = {
        split: {"file": write(tmp_path / "a.tsv", rows)} for split in ("train", "dev", "test")
    }
    space = Workspace(tmp_path, {"name": "s", "pairs": {"en-de": splits}, "systems": ["tm-train"]})
    space.prepare()
    for split in splits:
        retrieved(space, "context-train", split)
    assert space.stage("table", table="memory") == 0
    row = space.table("memory").query("split == 'test' and bucket == 'all'").iloc[0]
    assert row[["match_rate", "similarity", "equals_reference"]].tolist() == [75, 0.5, 50]


@pytest.mark.parametrize(("header", "searched"), [("document", "document"), ("other", "run")])
def test_runs_of_a_corpus_with_no_ids_are_not_called_documents(tmp_path, header, searched):
    rows = [f"source\ttarget\t{header}", *(f"word {n}\tWort {n}\tstory" for n in range(50))]
    pair = {"corpus": {"file": write(tmp_path / "a.tsv", rows)}, "hold_out": {"dev": 5, "test": 5}}
    space = Workspace(tmp_path, {"name": "s", "pairs": {"en-de": pair}, "systems": ["tm"]})
    data = space.prepare()
    retrieved(space, "context-source", "test")
    assert set(pd.read_csv(data.matches("context-source", "test"), sep="\t")["searched"]) == {
        searched
    }
