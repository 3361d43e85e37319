"""Samples, whole groups, and splits that share no source."""

import zipfile
from collections import Counter
from itertools import product

import pytest

from collecting import attempt, collected
from helpers import write
from shortmt.errors import UserError
from shortmt.files import checksum
from shortmt.formats.corpora.base import SegmentPair
from shortmt.formats.corpora.settings import Sample
from shortmt.study.schema.load import validate
from shortmt.training.corpus.selection import sampled

SHORT = [f"short {n}" for n in range(60)]
# Nine words between spaces, which are eleven tokens.
LONG = [f"one, two three four five six seven eight {n}!" for n in range(20)]


def sample_of(texts, **keys):
    dropped = Counter()
    taken = sampled((SegmentPair(text, "x") for text in texts), Sample(**keys), "en", dropped)
    sources = [segment.source for segment in taken]
    assert dropped["not-sampled"] == len(texts) - len(sources)
    return sources


def test_a_sample_has_its_counts_of_short_and_long_in_the_sources_order():
    texts = SHORT + LONG
    taken = sample_of(texts * 2, short=10, long=5)
    assert (len(set(taken) & set(SHORT)), len(set(taken) & set(LONG)), len(taken)) == (10, 5, 15)
    assert taken == sorted(taken, key=texts.index)
    assert sample_of(texts, short=0) == sample_of(texts, short=0, long=99) == LONG
    assert sample_of(texts, long=0, edge=11) == texts
    assert len(sample_of(texts, size=70)) == 70


def test_a_sample_depends_on_its_seed_and_not_on_the_order():
    taken = set(sample_of(SHORT, size=10))
    assert taken == set(sample_of(SHORT[::-1], size=10)) != set(sample_of(SHORT, size=10, seed=2))
    assert taken < set(sample_of(SHORT, size=20))


@pytest.mark.parametrize("sample", [{}, {"size": 5, "long": 1}, {"short": 0, "long": 0}, 0, True])
def test_a_sample_that_is_unclear_or_empty_is_refused(sample):
    with pytest.raises(UserError, match="sample"):
        validate({"name": "s", "pairs": {"en-de": {"corpus": {"file": "a", "sample": sample}}}})


def table(folder, name, sources):
    return {"file": write(folder / f"{name}.tsv", [f"{text}\tx" for text in sources])}


def test_disjoint_splits_leave_test_whole(tmp_path, capsys):
    keys = {
        "train": table(tmp_path, "train", ["save", "Close…", "Print"]),
        "dev": table(tmp_path, "dev", ["Close", "Save"]),
        "test": table(tmp_path, "test", ["Save", "Save"]),
    }

    def splits(**more):
        found = collected(tmp_path, keys | more)
        return [found.sources(split) for split in keys], found.dropped

    as_given = [["save", "Close…", "Print"], ["Close", "Save"], ["Save", "Save"]], {}
    apart = [["Print"], ["Close"], ["Save", "Save"]], {"also-in-test": 2, "also-in-dev": 1}
    with_sample = {"train": keys["train"] | {"sample": 9}}
    assert splits() == splits(**with_sample, disjoint=False) == as_given
    assert splits(disjoint=True) == splits(**with_sample) == apart
    assert attempt(tmp_path, keys | {"dev": keys["test"], "disjoint": True})[0] == 2
    assert "every source of dev is also in test" in capsys.readouterr().err


def wheel(folder, project):
    path = folder / f"{project}-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for catalogue in "ab":
            messages = (f'msgid "{project} {catalogue}{n}"\nmsgstr "x"\n' for n in range(3))
            archive.writestr(f"de/LC_MESSAGES/{catalogue}.po", "".join(messages))
    return {"wheel": f"{project}==1.0", "sha256": checksum(path)}


def groups_of(folder, corpus, seed):
    keys = {"corpus": corpus, "hold_out": {"dev": 2, "test": 7, "by_group": True, "seed": seed}}
    found = collected(folder, keys, mirror=folder)
    splits = map(found.sources, ("train", "dev", "test"))
    return [Counter(text.split()[0] for text in sources) for sources in splits]


@pytest.mark.parametrize("kind", ["wheels", "documents"])
def test_whole_projects_or_documents_are_held_out(tmp_path, kind):
    if kind == "wheels":
        corpus = [wheel(tmp_path, project) for project in "pqrst"]
    else:  # A document's lines need not follow each other.
        rows = [f"{name} {n}\tx\t{name}" for n, name in product(range(6), "pqrst")]
        corpus = {"file": write(tmp_path / "c.tsv", ["source\ttarget\tdocument", *rows])}
    splits = groups_of(tmp_path, corpus, 1)
    assert [list(split.values()) for split in splits] == [[6, 6], [6], [6, 6]]
    assert splits == groups_of(tmp_path, corpus, 1) != groups_of(tmp_path, corpus, 2)


def test_too_few_groups_are_refused(tmp_path, capsys):
    corpus = [table(tmp_path, "short", SHORT), table(tmp_path, "long", LONG)]
    keys = {"corpus": corpus, "hold_out": {"dev": 1, "test": 1, "by_group": True}}
    assert attempt(tmp_path, keys)[0] == 2
    assert "has 2 projects or documents, and none is left for train" in capsys.readouterr().err
