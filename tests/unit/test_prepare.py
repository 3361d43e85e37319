import random
from collections import Counter

import pytest

from helpers import Workspace, toy_lines, toy_study, write
from shortmt.errors import UserError
from shortmt.files import read_json, read_lines
from shortmt.formats.prepared import read_segments
from shortmt.formats.preprocessing import Restorer, join_subwords
from shortmt.text import casing
from shortmt.training.corpus import checks

AWKWARD = [
    "a\rb",
    "a\u2028b",
    "a\x85b",
    "a\tb",
    "a@@ b",
    "@@",
    "&amp; &lt;",
    "a | b ||| c",
    "<unk> </s>",
]


def study_of(folder, pair="en-de", prepare=None, **splits):
    section = {
        split: {
            key: write(folder / f"{split}.{key}", [row[side] for row in rows])
            for side, key in enumerate(("source", "target"))
        }
        for split, rows in splits.items()
    }
    values = {"name": "s", "pairs": {pair: section}, "prepare": {"merges": 50} | (prepare or {})}
    return Workspace(folder, values)


@pytest.mark.parametrize("pair", ["en-de", "zh-en"])
def test_lines_stay_aligned_whatever_they_hold(tmp_path, pair):
    # Each line ends in its number, and the awkward text is on one side at a time.
    rows = [pair for text in AWKWARD for pair in ((text, "plain"), ("plain", text))]
    rows = [(f"{source} {n}", f"{target} {n}") for n, (source, target) in enumerate(rows)]
    space = study_of(tmp_path, pair, train=rows, dev=rows, test=rows)
    space.values["pairs"][pair]["overrule"] = ["subwords"]  # One of the texts has `@@`.
    data = space.prepare(pair)
    for split in ("train", "dev", "test"):
        for side in ("src", "tgt"):
            words = [
                join_subwords(line.split())[0] for line in read_lines(data.subwords(split, side))
            ]
            assert [line[-1] for line in words] == [str(n) for n in range(len(rows))]
            assert words == [line.split() for line in read_lines(data.words(split, side))]
            assert not {"<unk>", "</s>"} & {word for line in words for word in line}
    assert "".join(read_lines(data.words("test", "tgt"))[13].split()) == "&amp;&lt;13"


def test_lines_out_of_step_are_caught(tmp_path):
    data = Workspace(tmp_path, toy_study(tmp_path)).prepare()
    lines = read_lines(data.subwords("test", "tgt"))
    write(data.subwords("test", "tgt"), [lines[0], *lines[2:], lines[1]])
    with pytest.raises(UserError, match="line 2 does not spell"):
        checks.same_text(data, "test")
    write(data.subwords("test", "tgt"), lines[1:])
    with pytest.raises(UserError, match=r"has 80, .* has 79"):
        checks.in_step(data.subwords("test", "src"), data.subwords("test", "tgt"))


def test_only_training_pairs_are_dropped_and_each_is_counted(tmp_path):
    rows = [
        ("one one", "eins eins"),
        ("", "leer"),
        ("empty", ""),
        ("one " * 9, "eins"),
        ("one", "eins"),
    ]
    data = study_of(tmp_path, prepare={"max_tokens": 8}, train=rows, dev=rows, test=rows).prepare()
    report = read_json(data.prepared)
    assert report["segments"] == {"train": 2, "dev": 5, "test": 5}
    assert report["dropped"]["train"] == {"empty": 2, "too-long": 1}
    assert read_segments(data, "train")["line"].tolist() == [1, 5]
    assert read_segments(data, "test")["words"].tolist() == [2, 0, 1, 9, 1]


def test_nothing_is_learned_from_dev_or_test(tmp_path):
    train = [("The cat saw the dog", "Der Hund sah der Katze zu")] * 3
    learned = []
    for name, held in (("a", "cat"), ("b", "zebra zebra The The The The")):
        rows = [(held, held)] * 50
        data = study_of(tmp_path / name, train=train, dev=rows, test=rows).prepare()
        learned.append({file.name: file.read_text() for file in data.learned.iterdir()})
    assert learned[0] == learned[1]
    assert "the" in learned[0]["lowercase.src"].split()


@pytest.mark.parametrize("joint", [True, False])
def test_joint_and_separate_subwords(tmp_path, joint):
    data = Workspace(tmp_path, toy_study(tmp_path, prepare={"joint": joint})).prepare()
    source, target = ((data.learned / f"bpe.{side}").read_text() for side in ("src", "tgt"))
    assert (source == target) == joint == ("K" in source)


def test_overlap_is_counted_and_warned_of(tmp_path, capsys):
    a, b, c, d = [(f"word {n}", f"Wort {n}") for n in range(4)]
    data = study_of(tmp_path, train=[a, b], dev=[c], test=[a, a, c, d]).prepare()
    assert read_json(data.prepared)["overlaps"] == {
        "dev": {"train": 0},
        "test": {"train": 2, "dev": 1},
    }
    assert "2 of the 4 test segments have a source that is also in train" in capsys.readouterr().err


def test_held_out_text_is_whole_runs_and_does_not_leak(tmp_path):
    chance = random.Random(1)
    texts = list(dict.fromkeys(toy_lines("en", [chance.sample(range(14), 3) for _ in range(400)])))
    alike = [f"{text.upper()}!" for text in texts]
    rows = [f"{text}\tline {n}" for n, text in enumerate(texts + alike)]
    pair = {
        "corpus": {"file": write(tmp_path / "all.tsv", rows)},
        "hold_out": {"dev": 25, "test": 50},
    }
    data = Workspace(tmp_path, {"name": "s", "pairs": {"en-de": pair}}).prepare()
    numbers = {
        split: [int(line.split()[1]) for line in read_lines(data.raw(split, "tgt"))]
        for split in ("train", "dev", "test")
    }
    assert sorted(n for split in numbers.values() for n in split) == list(range(len(texts)))
    assert 25 <= len(numbers["dev"]) < 35 and 50 <= len(numbers["test"]) < 60
    runs = [{n // 10 for n in split} for split in numbers.values()]
    assert sum(map(len, runs)) == len(set.union(*runs))
    assert read_segments(data, "test")["document"].nunique() == len(runs[2])
    assert read_json(data.prepared)["dropped"]["sources"] == {"duplicate": len(texts)}


def test_truecasing_changes_only_a_first_word_that_is_usually_lower():
    lines = ["They saw the Sea and the sea in Paris", "We like the town of Paris"]
    lower = casing.usually_lower(casing.count_forms(line.split() for line in lines))
    assert casing.truecase(["(", "The", "The"], lower) == ["(", "the", "The"]
    assert casing.truecase(["Paris"], lower) == ["Paris"]
    assert casing.truecase(["THE"], lower) == ["THE"]
    assert casing.usually_lower(Counter({"sie": 2, "Sie": 3})) == set()


@pytest.mark.parametrize(
    ("pair", "source", "subwords", "text"),
    [
        ("en-de", "Save it.", "spei@@ chern . dann", "Speichern. dann"),
        ("en-de", "save", "spei@@ chern", "speichern"),
        ("en-de", "file", "Datei", "Datei"),
        ("en-de", '"Yes" or', '" ja " und / oder', '"Ja" und/oder'),
        ("en-de", "3 men", "drei Männer", "Drei Männer"),
        ("en-de", "The iPhone", "iPhone", "iPhone"),
        ("en-de", "Cut", "halb@@", "Halb"),
        ("en-de", "", "", ""),
        ("zh-en", "iPhone很好", "it 's good", "It's good"),
        ("en-zh", "Open", "打开 web page 。", "打开web page。"),
    ],
)
def test_output_is_recased_and_detokenised(pair, source, subwords, text):
    assert Restorer(pair, truecased=True).from_subwords(subwords.split(), source) == text


def test_round_trips_are_counted(tmp_path):
    rows = [("Yes, it is.", "Ja, es ist so."), ("Next", "weiter"), ("Sum", "A+B")]
    data = study_of(tmp_path, train=rows * 2, dev=rows[:1], test=rows).prepare()
    assert read_json(data.prepared)["round_trips"] == {"dev": 1, "test": 1}


@pytest.mark.parametrize(("ids", "dev"), [(None, "aceg"), ("1112312", "abcf"), ("1111111", "aceg")])
def test_halves_keep_documents_whole_and_deal_out_other_lines(tmp_path, ids, dev):
    text = {side: write(tmp_path / side, "abcdefg") for side in ("source", "target")}
    text |= {"documents": write(tmp_path / "ids", ids)} if ids else {}
    systems = [{"name": "baseline", "pretrained": {"en-de": "unused"}}]
    study = {"name": "s", "systems": systems, "pairs": {"en-de": {"halves": text}}}
    data = Workspace(tmp_path, study).prepare()
    found = ["".join(read_lines(data.raw(split, "src"))) for split in ("train", "dev", "test")]
    assert found == ["", dev, "".join(letter for letter in "abcdefg" if letter not in dev)]


@pytest.mark.parametrize(
    ("splits", "stage", "said"),
    [
        ({"train": []}, "collect", "holds no text"),
        ({"train": [("Cat " * 300, "Katze")]}, "prepare", "every training pair was dropped"),
        ({"test": [("Cat", ""), ("Dog", "")]}, "collect", "every reference of test is empty"),
    ],
)
def test_a_split_with_nothing_to_use_is_refused(tmp_path, capsys, splits, stage, said):
    rows = [("Cat dog", "Katze Hund"), ("River", "Fluss")]
    space = study_of(tmp_path, **dict.fromkeys(("train", "dev", "test"), rows) | splits)
    failed = next(one for one in ("fetch", "collect", "prepare") if space.stage(one, pair="en-de"))
    assert failed == stage and said in capsys.readouterr().err
