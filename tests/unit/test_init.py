import gzip
import random
from pathlib import Path

import numpy as np
import pytest
import yaml

from helpers import ROOT, Workspace, toy_lines, write
from shortmt.cli import main
from shortmt.files import read_json, read_lines
from shortmt.formats.prepared import references_by_line
from shortmt.study.layout import Layout
from shortmt.study.new_study.file_discovery import find
from shortmt.study.new_study.study_file import bucket_edges
from shortmt.study.schema.load import load, validate
from shortmt.training.fitting import LARGE, MEDIUM, SMALL, lstm, settings

CHANCE = random.Random(1)
SENTENCES = [CHANCE.choices(range(14), k=CHANCE.randint(3, 14)) for _ in range(300)]
TEXT = {code: toy_lines(code, SENTENCES) for code in ("en", "de", "fr", "zh")}
SECOND = [f"{text} auch" for text in TEXT["de"]]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def splits_of(found):
    return {split: [source.written() for source in own] for split, own in found.splits.items()}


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
        ("dev-docs.train.de-en.tgt", "dev-docs.train.de-en.src", "en-de", "en-de", "train"),
        ("heldOut_en-US.txt", "heldOut_fr_CA.txt", None, "en-fr", "test"),
        ("myEval.en", "myEval.ceb", "en-ceb", "en-ceb", "test"),
        ("en/valid.txt", "de/valid.txt", None, "en-de", "dev"),
    ],
)
def test_other_ways_to_name_a_language(source, target, given, pair, split):
    for name in (source, target, "source_code.py", "a.en.bak", "ids.tsv", "vocab.en"):
        write(Path(name), ["text"])
    found = find([Path()], given)
    assert (found.pair, splits_of(found)) == (pair, {split: [{"source": source, "target": target}]})
    assert found.left_out == [*map(Path, ("a.en.bak", "ids.tsv", "source_code.py", "vocab.en"))]


def test_two_named_files_belong_together_whatever_they_are_called():
    files("original.fr", "translated.de")
    assert main(["init"]) == 2
    assert collected("original.fr", "translated.de")[0] == "fr-de"


def test_a_folder_names_a_split_only_beside_others():
    files(
        *(
            f"{split}/text.{code}"
            for split in ("train/news", "test_set", "old")
            for code in ("en", "de")
        )
    )
    assert collected() == ("en-de", {"dev": 150, "test": 150, "train": 300})
    assert list(find([Path("test_set")], None).splits) == ["train"]


def table(name, header, *columns):
    """A column is a language's text, or `n` for the numbers of the rows."""
    cells = (TEXT.get(column, map(str, range(300))) for column in columns)
    write(Path(name), [*header, *map("\t".join, zip(*cells, strict=True))])


def catalogue(name, code):
    entries = (f'msgid "{a}"\nmsgstr "{b}"\n' for a, b in zip(TEXT["en"], TEXT[code], strict=True))
    write(Path(name), ['msgid ""', 'msgstr ""', f'"Language: {code}\\n"', "", *entries])


def languages_collected(*arguments):
    """Of each side, the languages that its lines are in."""
    pair, _ = collected(*arguments)
    raw = Path("results/study", pair, "data/raw")
    sides = (read_lines(raw / f"train.{side}") for side in ("src", "tgt"))
    by_line = {line: code for code, lines in TEXT.items() for line in lines}
    return [{by_line.get(line) for line in lines} for lines in sides]


@pytest.mark.parametrize(
    ("name", "header", "columns", "arguments"),
    [
        ("a.tsv", ["deu\teng"], "de en", ""),
        ("a.tsv", ["A title\t", "\t", "German\tEnglish"], "de en", ""),
        ("a.tsv", ["Deutsch\tEnglish"], "de en", "--pair en-de"),
        ("a.tsv", ["id\ttext_de\ttext_en"], "n de en", ""),
        ("a.tsv", ["target_text\tsource_text"], "de en", "--pair en-de"),
        ("a.tsv", ["line_no\tmt\tis_new\tref\tsrc"], "n fr n de en", "--pair en-de"),
        ("a.de-en.tsv", [], "de en", "--pair en-de"),
        ("a.tsv", ["body.tgt\tbody.src"], "de en", "--pair en-de"),
        ("a.de-en.tsv", ["source\ttarget"], "de en", "--pair en-de"),
        ("a.tsv", [], "n de en", "--pair en-de --columns 3 2"),
    ],
)
def test_a_tables_header_or_name_says_which_column_is_the_source(name, header, columns, arguments):
    table(name, header, *columns.split())
    assert languages_collected(*arguments.split()) == [{"en"}, {"de"}]


@pytest.mark.parametrize(
    ("header", "columns", "said"),
    [
        ([], "n de en", "--columns SOURCE TARGET"),
        (["Deutsch\tEnglisch"], "de en", "1 (Deutsch), 2 (Englisch)"),
        (["en\tde_DE\tde_CH"], "en de de", "--columns SOURCE TARGET"),
        ([], "en n", "the target is not text"),
        (["en\tfr"], "en fr", "None of the files is in the languages of en-de"),
    ],
)
def test_a_table_that_leaves_a_doubt_is_refused(header, columns, said, capsys):
    table("a.tsv", header, *columns.split())
    assert main(["init", "--pair", "en-de"]) == 2 and said in capsys.readouterr().err


@pytest.mark.parametrize("pair", ["en-de", "de-en"])
def test_files_in_other_languages_are_left_out_and_named(pair, capsys):
    for code in ("de", "fr"):
        catalogue(f"{code}/LC_MESSAGES/app.po", code)
    table("a.en-fr.tsv", [], "en", "fr")
    files("older/a.en")
    assert languages_collected("--pair", pair) == [{code} for code in pair.split("-")]
    assert "Left out: a.en-fr.tsv, fr/LC_MESSAGES/app.po, older\n" in capsys.readouterr().out


def test_an_encoding_is_given_to_every_file():
    files("b.en", "b.fr")
    Path("b.fr").write_bytes(Path("b.fr").read_text().encode("cp1252"))
    (old,) = find([Path("b.en"), Path("b.fr")], None, "cp1252").splits["train"]
    assert old.written() == {
        "source": {"path": "b.en", "encoding": "cp1252"},
        "target": {"path": "b.fr", "encoding": "cp1252"},
    }
    assert languages_collected("--encoding", "cp1252") == [{"en"}, {"fr"}]


def test_repeats_that_the_study_drops_do_not_set_the_buckets():
    for code in ("en", "de"):
        write(Path(f"a.{code}"), TEXT[code] + ["OK"] * 2000)
    assert main(["init"]) == 0
    assert yaml.safe_load(Path("study.yaml").read_text())["buckets"]["edges"] == [10]


def test_a_test_set_that_is_in_training_gets_a_warning(capsys):
    files("all.en", "all.de", "test.en", "test.de")
    assert main(["init"]) == 0
    assert "Warning: 100% of the sources of test are in train" in capsys.readouterr().out


def test_another_studys_results_are_not_taken_over(capsys):
    files("a.en", "a.de")
    Path("results/study").mkdir(parents=True)
    assert main(["init"]) == 2 and "--name" in capsys.readouterr().err
    assert main(["init", "--name", "study"]) == 0


@pytest.mark.parametrize(
    ("names", "arguments", "said"),
    [
        ([], [], "There is no corpus"),
        (["a.en", "a.de", "a.fr"], [], "name the languages de, en, fr. Say which two"),
        (["a.en", "a.de", "b.en"], [], "b.en has no counterpart of the same name in 'de'"),
        (["a.en", "a.de"], ["--pair", "ende"], "not a language pair"),
        (["test.en", "test.de"], [], "all the text is dev or test"),
        (["a.en", "a.de"], ["--pair", "en-eng"], "one language twice"),
        (["a.en", "a.de"], ["--out", "a.en"], "exists already"),
        (["a.en", "a.de"], ["--name", "a b"], "not safe"),
        (["a.en", "a.de"], ["a.en", "b.de"], "There is no b.de"),
        (["a.en", "widen"], ["a.en", "widen"], "widen does not say its language"),
        (["a.en", "a.de"], ["--columns", "1", "2"], "--columns is for a file that holds both"),
        (["a.en", "a.de"], ["--columns", "1", "1"], "the source and the target are the same"),
        (["a.en", "a.de"], ["--slurm", "--out", "slurm/config.yaml"], "keeps the profile"),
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
    assert bucket_edges(np.array(lengths), segments) == wanted


def test_the_model_grows_with_the_corpus_only_on_a_gpu():
    base = {"name": "s", "pairs": {"en-de": {"corpus": {"file": "a.tsv"}}}}
    for on_gpu, widths in ((False, [128] * 4), (True, [128, 256, 512, 512])):
        studies = [validate(base | settings(10**n, 20 * 10**n, on_gpu)) for n in (3, 5, 6, 7)]
        assert [study.model.width for study in studies] == widths
        assert studies[-1].training.updates == (150_000 if on_gpu else 3000)


def test_a_system_gets_the_pairs_as_dev_and_test_and_no_training(capsys):
    files("strings.en", "strings.de")
    spec = "command:sed 's/#: /{x}/'"
    pair, sizes = collected("--system", spec, "--batch-size", "7", "strings.en", "strings.de")
    assert pair == "en-de" and sizes["dev"] + sizes["test"] == 300 and not sizes.get("train")
    study = yaml.safe_load(Path("study.yaml").read_text())
    assert study["systems"] == [{"name": "baseline", "system": {"spec": spec, "batch_size": 7}}]
    assert study.keys().isdisjoint(["training", "model", "seeds"])
    said = capsys.readouterr().out
    assert "dev and test: 300 pairs" in said and "makes no sense" not in said


def test_a_system_is_not_given_the_training_set(capsys):
    files(*(f"{split}.{code}" for split in ("train", "dev", "test") for code in ("en", "de")))
    _, sizes = collected("--system", "hf:google-t5/t5-small")
    assert (sizes["dev"], sizes["test"], sizes.get("train", 0)) == (300, 300, 0)
    assert "Left out: train.en, train.de" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--system", "t5-small"], "names no kind of system"),
        (["--system", ""], "names no kind of system"),
        (["--system", "mt -k hunter2"], "names no kind of system"),
        (["--system", "command:cat", "--hardware", "gpu"], "trains none"),
        (["--system", "command:cat", "--paper"], "trains none"),
        (["--full-size"], "Add --paper"),
        (["--run", "--slurm"], "use `shortmt run` afterwards"),
        (["--beam", "2"], "Give that with --system"),
    ],
)
def test_a_mistake_in_a_system_is_explained(arguments, said, capsys):
    files("strings.en", "strings.de")
    assert main(["init", *arguments]) == 2 and not Path("study.yaml").exists()
    printed = "".join(capsys.readouterr())
    assert said in printed and "hunter2" not in printed


def test_training_on_a_few_pairs_is_said_to_make_no_sense(capsys):
    files("strings.en", "strings.de")
    assert main(["init"]) == 0
    warning = " ".join(capsys.readouterr().out.partition("Warning: It makes no sense")[2].split())
    assert "`shortmt init --system SPEC`" in warning
    assert "# It makes no sense to train on" in Path("study.yaml").read_text()


def with_splits(name, labels, header="en\tde\tSplit", delimiter="\t"):
    rows = map("\t".join, zip(TEXT["en"], TEXT["de"], labels, strict=True))
    write(Path(name), [row.replace("\t", delimiter) for row in (*[header] * bool(header), *rows)])


LABELS = ["train"] * 240 + ["Validation", "dev"] * 10 + ["test ", "TEST"] * 20


@pytest.mark.parametrize(
    ("name", "header", "delimiter", "arguments"),
    [
        ("test.tsv", "en\tde\tSplit", "\t", []),
        ("a.csv", "source\ttarget\tsubset", ";", ["--pair", "en-de"]),
        ("a.tsv", "", "\t", ["--pair", "en-de", "--columns", "1", "2"]),
    ],
)
def test_a_split_column_assigns_the_rows(name, header, delimiter, arguments):
    with_splits(name, LABELS, header, delimiter)
    assert collected(*arguments)[1] == {"train": 240, "dev": 20, "test": 40}
    assert read_lines(Path("results/study/en-de/data/raw/dev.tgt")) == TEXT["de"][240:260]


@pytest.mark.parametrize(("label", "said"), [("pretrain", "has 'pretrain'"), ("", "is empty")])
def test_an_unknown_split_is_named_with_its_line(label, said, capsys):
    with_splits("a.tsv", [*LABELS[:250], label, *LABELS[251:]])
    assert main(["init"]) == 2 and not Path("study.yaml").exists()
    assert f"a.tsv, line 252: the column 'Split' {said}" in capsys.readouterr().err


def test_a_column_of_folds_that_is_called_split_is_ignored(capsys):
    with_splits("a.tsv", [str(row % 5) for row in range(len(LABELS))])
    assert written().pairs["en-de"].corpus
    assert "'Split' of a.tsv does not say train, dev or test" in capsys.readouterr().err


def written(*arguments):
    assert main(["init", *arguments]) == 0
    return validate(yaml.safe_load(Path("study.yaml").read_text()))


def test_the_papers_study_is_whole_and_sized_to_the_corpus(capsys):
    files("a.en", "a.de")
    study, paper = written("--paper"), load(ROOT / "config.yaml")
    assert study.systems[:7] == paper.systems and study.seeds == paper.seeds
    assert set(study.analyses) == {*paper.analyses, *paper.length.analyses}
    assert (study.sweep, study.uncertainty) == (paper.sweep, paper.uncertainty)
    assert study.for_system("lstm").pair("en-de").decoding == paper.pair("en-fr").decoding
    text = Path("study.yaml").read_text()
    assert "updates: 300  # paper: 150000" in text and "width: 128  # paper: 1000" in text
    assert "clip_norm: 1\n" in text  # Wan et al. give none.
    assert "max_entries: 100000  # not in the papers" in text
    assert capsys.readouterr().out.count("Warning") == 1  # Of the few pairs, and of no size.


def test_the_full_size_is_the_papers_for_that_pair_and_is_said_to_make_no_sense(capsys):
    files("a.zh", "a.en")
    ours = written("--pair", "zh-en", "--paper", "--full-size").pair("zh-en")
    theirs = load(ROOT / "config.yaml").pair("zh-en")
    keys = dict.fromkeys(("model", "training", "decoding", "lstm"), True)
    keys["prepare"] = {"merges", "joint", "truecase", "max_tokens"}
    assert ours.model_dump(include=keys) == theirs.model_dump(include=keys)
    said = " ".join(capsys.readouterr().out.split())
    assert "GPU-hours for 30 run(s)" in said and "`prepare.merges: 200`" in said


def test_toy_size_samples_a_large_corpus():
    many = [CHANCE.choices(range(14), k=8) for _ in range(1500)]
    for code in ("en", "de"):
        write(Path(f"train.{code}"), toy_lines(code, many))
    files("test.en", "test.de")
    sizes = collected("--toy")[1]
    assert (sizes["train"], sizes["dev"] + sizes["test"]) == (1000, 180)


def test_run_carries_on_only_with_the_study_that_it_wrote(monkeypatch, capsys):
    files("a.en", "a.de")
    ran = []
    monkeypatch.setattr("shortmt.cli.init.run_study", lambda study: ran.append(study) or 7)
    assert main(["init", "--toy", "--run"]) == 7
    Path("results/study").mkdir(parents=True)
    Path("study.yaml").write_text("# Another comment.\n" + Path("study.yaml").read_text())
    assert main(["init", "--toy", "--run"]) == 7 and main(["init", "--run"]) == 2
    assert ran == ["study.yaml"] * 2 and "`shortmt run study.yaml`" in capsys.readouterr().err


def asking(*pairs):
    return [word for pair in pairs for word in ("--pair", pair)]


def read_by(study):
    """The files of each pair's training text, source first."""
    return {
        name: [file.path for one in pair.train or pair.corpus for file in one.files().values()]
        for name, pair in study.pairs.items()
    }


@pytest.mark.parametrize(
    ("first", "second", "paths"),
    [
        ("train.en train.de", "train.zh train.en", ""),
        ("news.en news.de", "web.zh web.en", ""),
        ("news.en news.de", "web.zh web.en", "news.en web.en news.de web.zh"),
        ("train.en-de.en train.en-de.de", "train.en-zh.zh train.en-zh.en", ""),
        ("en-de/train.en en-de/train.de", "zh-en/train.zh zh-en/train.en", ""),
        ("a/train.en a/train.de", "b/train.zh b/train.en", "a b"),
    ],
)
def test_two_pairs_each_get_their_own_files(first, second, paths, capsys):
    files(*first.split(), *second.split())
    study = written(*asking("en-de", "zh-en", "en-de"), *paths.split())
    assert read_by(study) == {"en-de": first.split(), "zh-en": second.split()}
    said = capsys.readouterr().out
    assert "trains 18 neural models" in said and "Left out" not in said


def test_two_pairs_share_a_table_and_only_what_neither_reads_is_left_out(capsys):
    table("a.tsv", ["en\tde\tfr"], "en", "de", "fr")
    table("b.en-de.tsv", [], "en", "de")
    table("c.en-zh.tsv", [], "en", "zh")
    study = written(*asking("en-de", "fr-en"))
    assert read_by(study) == {"en-de": ["a.tsv", "b.en-de.tsv"], "fr-en": ["a.tsv"]}
    columns = study.pairs["fr-en"].corpus[0].columns
    assert (columns.source, columns.target) == ("fr", "en")
    assert "Left out: c.en-zh.tsv\n" in capsys.readouterr().out


def test_files_that_name_no_language_need_their_pairs_name_or_folder(capsys):
    table("a.tsv", [], "en", "de")
    assert main(["init", *asking("en-de", "en-fr")]) == 2
    assert (
        "en-de would read column 2 of a.tsv as 'de', and en-fr as 'fr'" in capsys.readouterr().err
    )
    Path("en-de").mkdir()
    Path("a.tsv").rename("en-de/a.tsv")
    for side, code in (("src", "en"), ("tgt", "fr")):
        write(Path(f"en-fr/train.{side}"), TEXT[code])
    wanted = {"en-de": ["en-de/a.tsv"], "en-fr": ["en-fr/train.src", "en-fr/train.tgt"]}
    assert read_by(written(*asking("en-de", "en-fr"))) == wanted


def test_both_directions_share_the_training_text_and_keep_their_own_test_sets():
    stems = ("train.de-en", "test.de-en", "test.en-de")
    files(*(f"{stem}.{code}" for stem in stems for code in ("en", "de")))
    pairs = written(*asking("en-de", "de-en")).pairs
    for name, pair in pairs.items():
        assert [one.source.path for one in pair.train] == [f"train.de-en.{name[:2]}"]
        assert [one.source.path for one in pair.halves] == [f"test.{name}.{name[:2]}"]
    assert list(pairs) == ["en-de", "de-en"]


def test_a_pair_without_files_is_refused(capsys):
    files("a.en", "a.de")
    assert main(["init", *asking("en-de", "en-fr")]) == 2 and not Path("study.yaml").exists()
    assert "None of the files is in the languages of en-fr" in capsys.readouterr().err


@pytest.mark.parametrize("options", ["", "--paper", "--paper --full-size", "--paper --toy"])
def test_each_of_two_pairs_gets_the_settings_that_it_would_get_alone(options):
    files("a.zh", "a.en")
    many = [CHANCE.choices(range(14), k=8) for _ in range(6500)]
    for code in ("en", "de"):
        write(Path(f"b.{code}"), toy_lines(code, many))
    alone = {}
    for name, stem in (("zh-en", "a"), ("en-de", "b")):
        own = map(str, Path().glob(f"{stem}.*"))
        alone[name] = written(*options.split(), "--pair", name, *own).pair(name).model_dump()
        Path("study.yaml").unlink()
    both = written(*options.split(), *asking(*alone))
    assert {name: both.pair(name).model_dump() for name in both.pairs} == alone


def test_a_system_is_given_both_pairs_unless_an_option_names_one_language(capsys):
    files("a.en", "a.de", "a.fr")
    arguments = ["--system", "hf:some/model", *asking("en-de", "en-fr")]
    assert main(["init", *arguments, "--target-code", "deu"]) == 2
    assert "--target-code names one language" in capsys.readouterr().err
    assert list(written(*arguments, "--source-code", "eng").pairs) == ["en-de", "en-fr"]
    assert "translate 600 texts" in capsys.readouterr().out


def references_collected(*arguments):
    """The references of the first test segment, in a study of the files."""
    pair, _ = collected(*arguments)
    return references_by_line(Layout.of("study").data(pair), "test")[0]


@pytest.mark.parametrize(
    "names",
    [
        "test.en-de.src.en test.en-de.ref.A.de test.en-de.ref.B.de",
        "test.en test.de test.refB.de",
        "test.en test.ref.de test.ref2.de",
        "test.src test.ref0 test.ref1",
        "test/source.en test/reference-a.de test/reference-b.de",
    ],
)
def test_every_file_of_references_is_kept(names, capsys):
    files("train.en", "train.de", "dev.en", "dev.de")
    source, first, second = map(Path, names.split())
    write(source, TEXT["en"])
    write(first, TEXT["de"])
    write(second, SECOND)
    assert references_collected("--pair", "en-de") == (TEXT["de"][0], SECOND[0])
    said = capsys.readouterr().out
    assert f"2 references: {first}, {second}" in said and "Left out" not in said


def test_numbered_files_with_sources_of_their_own_are_separate_texts():
    files("src1.en", "ref1.de", "src2.en", "ref2.de", "src.en", "ref.de")
    wanted = [{"source": f"src{n}.en", "target": f"ref{n}.de"} for n in ("", 1, 2)]
    assert splits_of(find([Path()], None)) == {"train": wanted}


@pytest.mark.parametrize(
    "header", ["source\tref:A\tref:B", "src\tref1\tref2", "source\treference\tReference 2"]
)
def test_every_column_of_references_is_kept(header):
    files("train.en", "train.de", "dev.en", "dev.de")
    rows = zip(map(str, range(300)), TEXT["en"], TEXT["de"], SECOND, strict=True)
    write(Path("test.tsv"), [f"id\t{header}", *map("\t".join, rows)])
    assert references_collected("--pair", "en-de") == (TEXT["de"][0], SECOND[0])


@pytest.mark.parametrize("header", ["en\tde\tref2", "my_src\tmy_tgt_a\tmy_tgt_b"])
def test_a_second_translation_whose_role_is_unclear_is_refused(header, capsys):
    table("a.tsv", [header], "en", "de", "de")
    assert main(["init", "--pair", "en-de"]) == 2 and "--columns" in capsys.readouterr().err


def test_references_are_trained_on_unless_dev_and_test_are_cut_from_them():
    files("a.src.en", "a.ref.A.de", "a.ref.B.de")
    assert len(references_collected()) == 2
    Path("study.yaml").unlink()
    files("test.en", "test.de")
    wanted = ["a.src.en", "a.ref.A.de", "a.src.en", "a.ref.B.de"]
    assert read_by(written("--name", "other")) == {"en-de": wanted}


@pytest.mark.parametrize(
    ("sizes", "said"),
    [
        ({"train": 5}, "has 5 distinct pairs to train on"),
        ({"train": 300, "test": 1}, "test has under two segments"),
        ({"train": 300, "test": 0}, "holds no text with a translation"),
    ],
)
def test_too_little_text_is_refused(sizes, said, capsys):
    for split, size in sizes.items():
        for code in ("en", "de"):
            write(Path(f"{split}.{code}"), TEXT[code][:size])
    assert main(["init"]) == 2 and said in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "text", "arguments", "said"),
    [
        ("b.tsv", "", ["a.en", "a.de", "b.tsv"], "b.tsv holds no text"),
        ("a.deu", "Katze", ["--pair", "en-de"], "look like the same text"),
        ("b.json", "{", [], "name the files that are"),
    ],
)
def test_a_further_file_that_cannot_be_used_is_named(name, text, arguments, said, capsys):
    files("a.en", "a.de")
    Path(name).write_text(text)
    assert main(["init", *arguments]) == 2 and said in capsys.readouterr().err


def test_a_test_set_that_repeats_itself_gets_a_warning(capsys):
    for code in ("en", "de"):
        write(Path(f"train.{code}"), TEXT[code][20:])
        write(Path(f"test.{code}"), TEXT[code][:20] * 2)
    assert main(["init"]) == 0 and "50% of test repeats its other lines" in capsys.readouterr().out


def test_the_lstm_grows_with_the_corpus_only_on_a_gpu():
    sizes = (SMALL - 1, SMALL, MEDIUM, LARGE)
    assert [lstm(pairs, on_gpu=True).get("width") for pairs in sizes] == [128, 256, 512, None]
    assert {lstm(pairs, on_gpu=False)["width"] for pairs in sizes} == {128}


def test_a_large_corpus_is_sampled_evenly_for_its_buckets(monkeypatch):
    for code in ("en", "de"):
        write(Path(f"a.{code}"), sorted(TEXT[code], key=len))
    assert main(["init"]) == 0
    monkeypatch.setattr("shortmt.study.new_study.corpus_size.SAMPLE", 50)
    assert main(["init", "--out", "sampled.yaml"]) == 0
    assert load(Path("sampled.yaml")).buckets == load(Path("study.yaml")).buckets
