import pytest
import yaml

from collecting import attempt, collected
from helpers import ROOT, write
from shortmt.errors import UserError
from shortmt.files import read_lines, write_json
from shortmt.study.health.obstacles import text_fault
from shortmt.study.layout import Layout
from shortmt.study.schema.load import validate

KEPT = [
    ("你好", "Hello"),
    ("你好", "Hi"),
    ("您好", "Hello"),
    ("你好", "hello"),
    ("用 iPhone 打电话", "Call with an iPhone"),
    ("好", "a b c d e f g h i"),
]
LOPSIDED = ("好", "a b c d e f g h i j")
WRONG_SCRIPT = [("Hello", "Hello"), ("1.", "1."), ("你好", "Hello 你好")]
EVERY = [*KEPT, KEPT[0], (" 你好", "Hello "), *WRONG_SCRIPT, LOPSIDED, ("", "Hi"), ("", "Hi")]
CLEAN = {"clean": {"duplicates": True, "wrong_script": True}}


def source(folder, name, rows):
    return {"file": write(folder / f"{name}.tsv", ["zh\ten", *map("\t".join, rows)])}


def splits(folder, train=EVERY, held_out=EVERY):
    held = source(folder, "held", held_out)
    return {"train": source(folder, "train", train), "dev": held, "test": held}


@pytest.mark.parametrize("shards", [1, 2])
def test_each_reason_is_counted_and_dev_and_test_stay_whole(tmp_path, shards):
    keys = splits(tmp_path) | CLEAN | {"prepare": {"max_ratio": 9, "merges": 5, "shards": shards}}
    space = collected(tmp_path, keys, "zh-en").space
    numbers = [{"shard": shard} for shard in range(1, shards + 1)]
    for stage, jobs in (("tokenize", numbers), ("learn", [{}]), ("segment", numbers)):
        for names in jobs if shards > 1 else ():
            assert space.stage(stage, pair="zh-en", **names) == 0
    assert space.stage("prepare", pair="zh-en") == space.stage("table", table="preparation") == 0
    facts = space.table("preparation").set_index(["split", "fact"])["segments"]
    assert {key: count for key, count in facts.items() if key[1].startswith(("dr", "kept"))} == {
        ("sources", "dropped-duplicate-pair"): 2,
        ("sources", "dropped-wrong-script"): 3,
        ("train", "dropped-length-ratio"): 1,
        ("train", "dropped-empty"): 2,
        ("train", "kept"): len(KEPT),
        ("dev", "kept"): len(EVERY),
        ("test", "kept"): len(EVERY),
    }
    targets = read_lines(space.layout.data("zh-en").words("train", "tgt"))
    assert [text.lower() for text in targets] == [target.lower() for _, target in KEPT]


def test_nothing_is_cleaned_unless_the_study_asks(tmp_path):
    found = collected(tmp_path, splits(tmp_path), "zh-en")
    assert (len(found.pairs("train")), found.dropped) == (len(EVERY), {})


def test_repeats_are_found_across_sources_whatever_dev_and_test_hold(tmp_path):
    for name, held_out in (("same", KEPT), ("other", [("再见", "Bye")])):
        keys = splits(tmp_path / name, held_out=held_out) | CLEAN
        keys["train"] = [source(tmp_path, "a", KEPT[:4]), source(tmp_path, "b", KEPT)]
        found = collected(tmp_path / name, keys, "zh-en")
        assert (found.pairs("train"), found.dropped) == (KEPT, {"duplicate-pair": 4})


def test_the_held_out_part_of_a_corpus_is_not_cleaned(tmp_path):
    rows = [(f"第{n}" if n % 2 else f"No. {n}", f"No. {n}") for n in range(100)]
    keys = {"corpus": source(tmp_path, "all", rows), "hold_out": {"dev": 10, "test": 10}}
    plain = collected(tmp_path / "plain", keys, "zh-en")
    clean = collected(tmp_path / "clean", keys | CLEAN, "zh-en")
    assert all(clean.pairs(split) == plain.pairs(split) for split in ("dev", "test"))
    assert clean.pairs("train") == [pair for pair in plain.pairs("train") if "第" in pair[0]]


def test_a_script_that_both_languages_use_may_be_on_both_sides(tmp_path):
    rows = ["東京へ\t去东京", "東京\t东京", "東京\t东京へ", "Tokyo\t东京"]
    text, held = ({"file": write(tmp_path / f"{n}.tsv", rows[:n])} for n in (4, 1))
    found = collected(tmp_path, {"train": text, "dev": held, "test": held} | CLEAN, "ja-zh")
    assert found.sources("train") == ["東京へ", "東京"]


def test_swapped_sides_are_named(tmp_path, capsys):
    keys = splits(tmp_path, train=[pair[::-1] for pair in KEPT]) | CLEAN
    assert attempt(tmp_path, keys, "zh-en")[0] == 2
    assert "drops all 6 training pairs" in capsys.readouterr().err


def test_scripts_cannot_tell_english_from_german(tmp_path):
    with pytest.raises(UserError, match=r"`pairs.en-de.clean.wrong_script`: .* Remove it"):
        validate({"name": "s", "pairs": {"en-de": splits(tmp_path) | CLEAN}})


@pytest.mark.parametrize(
    ("pair", "found", "stops"),
    [
        ("zh-en", 25_134_743, True),  # The three corpora as they come.
        ("zh-en", 16_113_000, True),  # Without CWMT.
        ("zh-en", 20_100_000, False),  # The paper's other figure.
        ("zh-en", 17_800_000, False),  # After the strictest usual recipe.
        ("en-de", 4_508_785, False),
    ],
)
def test_the_sizes_at_which_the_papers_study_stops(tmp_path, monkeypatch, pair, found, stops):
    monkeypatch.chdir(tmp_path)
    study = validate(yaml.safe_load((ROOT / "config.yaml").read_text()))
    assert text_fault(study, pair) is None
    prepared = Layout.of(study.name).data(pair).prepared
    write_json(prepared, {"segments": {"train": found}, "overlaps": {}})
    fault = text_fault(study, pair)
    assert (fault is not None) == stops
    assert not stops or (f"{found:,}" in fault and "20,600,000" in fault)


def test_the_papers_study_cleans_chinese_and_leaves_german():
    study = validate(yaml.safe_load((ROOT / "config.yaml").read_text()))
    chinese, german = study.pair("zh-en"), study.pair("en-de")
    assert (chinese.clean.model_dump(), chinese.prepare.max_ratio) == (CLEAN["clean"], 9)
    assert not (any(german.clean.model_dump().values()) or german.prepare.max_ratio)
