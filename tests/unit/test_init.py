import gzip
import random
from pathlib import Path

import numpy as np
import pytest
import yaml

from helpers import Workspace, toy_lines, write
from shortmt.cli import main
from shortmt.files import read_json, read_lines
from shortmt.starter.finding import find
from shortmt.starter.sizing import edges, settings
from shortmt.study.load import validate

CHANCE = random.Random(1)
SENTENCES = [CHANCE.choices(range(14), k=CHANCE.randint(3, 14)) for _ in range(300)]
TEXT = {code: toy_lines(code, SENTENCES) for code in ("en", "de", "fr", "zh")}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files(*names):
    for name in names:
        write(Path(name), TEXT[next(code for code in TEXT if name.endswith(code))])


def collected(*arguments):
    """What the study that `init` writes makes of the files."""
    assert main(["init", *arguments]) == 0
    space = Workspace(Path.cwd(), yaml.safe_load(Path("study.yaml").read_text()))
    (pair,) = space.values["pairs"]
    assert space.stage("fetch", pair=pair) == space.stage("collect", pair=pair) == 0
    return pair, read_json(space.layout.data(pair).collected)["segments"]


def test_splits_are_found_by_name_in_a_folder_with_odd_characters():
    files(
        *(
            f"my data: #1/{split}.{code}"
            for split in ("train", "val", "test")
            for code in ("de", "en")
        )
    )
    packed = Path("my data: #1/train.de")
    packed.with_name("train.de.gz").write_bytes(gzip.compress(packed.read_bytes()))
    packed.unlink()
    write(Path("my data: #1/run.sh"), ["not text"])
    assert collected("my data: #1") == ("en-de", {"dev": 300, "test": 300, "train": 300})


def test_splits_are_made_if_there_are_none():
    write(
        Path("pairs.tsv"),
        ["German\tFrench", *map("\t".join, zip(TEXT["de"], TEXT["fr"], strict=True))],
    )
    pair, sizes = collected()
    assert pair == "de-fr" and 29 <= sizes["dev"] < 40 and 29 <= sizes["test"] < 40


def test_one_held_out_set_is_halved():
    files("train.zh-en.zh", "train.zh-en.en", "tst.zh", "tst.en")
    assert collected() == ("zh-en", {"dev": 150, "test": 150, "train": 300})


@pytest.mark.parametrize(
    ("source", "target", "given", "pair", "split"),
    [
        ("a_en.txt", "a_de.txt", None, "en-de", "train"),
        ("english.txt", "Swedish.txt", None, "en-sv", "train"),
        ("a.eng", "a.de-DE", None, "en-de", "train"),
        ("a.spa", "a.eng", "spa-eng", "spa-eng", "train"),
        ("eng_Latn.devtest", "ell_Grek.devtest", None, "en-el", "test"),
        ("newsdev2017-src.zh.sgm", "newsdev2017-ref.en.sgm", None, "zh-en", "dev"),
        ("a.en-de-src.de", "a.en-de-ref.en", None, "de-en", "train"),
        ("src-val.txt", "tgt-val.txt", "fr-de", "fr-de", "dev"),
        ("test.source", "test.target", "fr-de", "fr-de", "test"),
    ],
)
def test_other_ways_to_name_a_language(source, target, given, pair, split):
    for name in (source, target, "source_code.py", "a.en.bak", "ids.tsv"):
        write(Path(name), ["text"])
    found = find([Path()], given)
    assert (found.pair, found.splits) == (pair, {split: [{"source": source, "target": target}]})
    assert found.left_out == [Path("a.en.bak"), Path("ids.tsv"), Path("source_code.py")]


def test_two_named_files_belong_together_whatever_they_are_called():
    files("original.fr", "translated.de")
    assert main(["init"]) == 2
    assert collected("original.fr", "translated.de")[0] == "fr-de"


def test_a_folder_names_a_split_only_beside_others():
    files(*(f"{split}/text.{code}" for split in ("train", "test", "old") for code in ("en", "de")))
    assert collected() == ("en-de", {"dev": 150, "test": 150, "train": 300})
    assert list(find([Path("test")], None).splits) == ["train"]


@pytest.mark.parametrize("header", ["deu\teng", "Swedish\tEnglish", "de\ten"])
def test_a_header_decides_which_column_is_the_source(header, capsys):
    write(Path("a.tsv"), [header, *map("\t".join, zip(TEXT["de"], TEXT["en"], strict=True))])
    pair, _ = collected()
    assert f"train: 300 pairs\n  {TEXT['en'][0][:20]}" in capsys.readouterr().out
    assert set(read_lines(Path("results/study", pair, "data/raw/train.src"))) < set(TEXT["en"])


@pytest.mark.parametrize(
    ("names", "arguments", "said"),
    [
        ([], [], "There is no corpus"),
        (["a.en", "a.de", "a.fr"], [], "name the languages de, en, fr. Say which two"),
        (["a.en", "a.de", "b.en"], [], "b.en has no counterpart of the same name in 'de'"),
        (["a.en", "a.de"], ["--pair", "ende"], "not a language pair"),
        (["test.en", "test.de"], [], "all the files are dev or test"),
        (["a.en", "a.de"], ["--pair", "en-eng"], "one language twice"),
        (["a.en", "a.de"], ["--out", "a.en"], "exists already"),
        (["a.en", "a.de"], ["--name", "a b"], "not safe"),
    ],
)
def test_a_mistake_is_explained_and_nothing_is_written(names, arguments, said, capsys):
    files(*names)
    assert main(["init", *arguments]) == 2 and said in capsys.readouterr().err
    assert sorted(file.name for file in Path().iterdir()) == sorted(names)


def test_slurm_gets_a_profile_and_a_model_for_gpus():
    files("a.en", "a.de")
    assert main(["init", "--slurm"]) == 0 and "on a GPU" in Path("study.yaml").read_text()
    assert yaml.safe_load(Path("slurm/config.yaml").read_text())["executor"] == "slurm"


@pytest.mark.parametrize(
    ("lengths", "segments", "wanted"),
    [
        (range(1, 61), 3000, [10, 20, 30, 40, 50]),
        (range(1, 61), 100, [20, 40]),
        (range(1, 10), 1000, [3]),
        (range(21, 51), 1000, [30, 40]),
    ],
)
def test_buckets_are_the_papers_where_they_can_be_filled(lengths, segments, wanted):
    assert edges(np.array(lengths), segments) == wanted


def test_the_model_grows_with_the_corpus_only_on_a_gpu():
    base = {"name": "s", "pairs": {"en-de": {"corpus": {"file": "a.tsv"}}}}
    for on_gpu, widths in ((False, [128] * 4), (True, [128, 256, 512, 512])):
        studies = [validate(base | settings(10**n, 20 * 10**n, on_gpu)) for n in (3, 5, 6, 7)]
        assert [study.model.width for study in studies] == widths
        assert studies[-1].training.updates == (150_000 if on_gpu else 3000)
