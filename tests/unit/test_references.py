import copy
import json
import tarfile

import pytest
import sacrebleu
from sacrebleu.dataset import DATASETS

from collecting import attempt, collected
from helpers import Workspace, write
from shortmt.errors import UserError
from shortmt.files import checksum, read_json
from shortmt.formats.prepared import read_references, references_by_line
from shortmt.metrics.measures import REFERENCE_SCORES
from shortmt.metrics.registry import Scoring
from shortmt.metrics.scorer import Scorer
from shortmt.study.migration.format_2 import has_unread_references
from shortmt.study.schema.load import validate
from shortmt.study.stages.score import signatures
from shortmt.systems.candidates import Candidate, write_lists
from shortmt.text.languages import Languages
from shortmt.tsv import read_table

ROWS = [("One", "Eins", "Ein"), ("Two", "Zwei", "Zwo")]
BOTH = [row[1:] for row in ROWS]


def plain(folder, name, column):
    return write(folder / name, [row[column] for row in ROWS])


def table(folder, *heads):
    return write(folder / "t.tsv", map("\t".join, [heads, *ROWS]))


def xml(folder, translators="AB"):
    def text(tag, attributes, column):
        segments = "".join(f'<seg id="{n}">{row[column]}</seg>' for n, row in enumerate(ROWS, 1))
        return f"<{tag} {attributes}><p>{segments}</p></{tag}>"

    references = [
        text("ref", f'lang="de" translator="{who}"', n) for n, who in enumerate(translators, 1)
    ]
    parts = [text("src", 'lang="en"', 0), *references]
    lines = ['<dataset id="t"><doc id="d" origlang="en">', *parts, "</doc></dataset>"]
    return write(folder / "t.xml", lines)


def sgml(column, kind="refset", who="ref"):
    segments = (f'<seg id="{n}">{row[column]}</seg>' for n, row in enumerate(ROWS, 1))
    head = f'<doc sysid="{who}" docid="d" genre="news" origlang="en">'
    return [f"<{kind}>", head, *segments, "</doc>", f"</{kind}>"]


def json_lines(folder):
    rows = (dict(zip(("source", "ref:A", "ref:B"), row, strict=True)) for row in ROWS)
    return write(folder / "t.jsonl", map(json.dumps, rows))


NAMED = {
    "files": lambda at: {
        "source": plain(at, "s", 0),
        "target": [plain(at, "a", 1), {"path": plain(at, "b", 2)}],
    },
    "columns": lambda at: {
        "file": table(at, "en", "first", "second"),
        "columns": {"source": "en", "target": ["first", "second"]},
    },
}
BROUGHT = {
    "labelled columns": lambda at: {"file": table(at, "source", "ref:A", "ref:B")},
    "json lines": lambda at: {"file": json_lines(at)},
    "xml": lambda at: {"file": xml(at)},
    "xml as target": lambda at: {"source": plain(at, "s", 0), "target": xml(at)},
    "sgml": lambda at: {
        "source": write(at / "s.sgm", sgml(0, "srcset")),
        "target": write(at / "r.sgm", sgml(1, who="A") + sgml(2, who="B")),
    },
}


def one_reference(folder):
    return {"source": plain(folder, "s", 0), "target": plain(folder, "a", 1)}


def is_unread(found):
    return has_unread_references(validate(found.space.values).pair("en-de"), "en-de", found.data)


@pytest.mark.parametrize("kind", NAMED | BROUGHT)
def test_every_kind_of_source_gives_all_its_references(tmp_path, kind):
    source = (NAMED | BROUGHT)[kind](tmp_path)
    found = collected(tmp_path, {"train": one_reference(tmp_path), "dev": source, "test": source})
    for split in ("dev", "test"):
        assert references_by_line(found.data, split) == BOTH
        assert found.pairs(split) == [row[:2] for row in ROWS]
    assert is_unread(found) == (kind in BROUGHT)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("wmt21/AC", BOTH), ("wmt21/C", [("Ein",), ("Zwo",)]), ("wmt20/tworefs", BOTH)],
)
def test_a_sacrebleu_set_has_the_references_that_sacrebleu_uses(
    tmp_path, monkeypatch, name, expected
):
    entry = copy.copy(DATASETS[name])
    with tarfile.open(tmp_path / "test.tgz", "w:gz") as tar:
        for column, member in enumerate(entry.langpairs["en-de"]):
            is_xml = member.endswith(".xml")
            tar.add(
                xml(tmp_path, "AC") if is_xml else write(tmp_path / "member", sgml(column)), member
            )
    entry.data, entry.md5 = entry.data[:1], [checksum(tmp_path / "test.tgz", "md5")]
    monkeypatch.setitem(DATASETS, name, entry)
    keys = dict.fromkeys(("train", "dev"), one_reference(tmp_path)) | {"test": {"sacrebleu": name}}
    found = collected(tmp_path, keys, mirror=tmp_path)
    assert references_by_line(found.data, "test") == expected
    assert is_unread(found) == (expected == BOTH)


@pytest.mark.parametrize("key", ["halves", "corpus"])
def test_references_follow_their_segment_into_its_split(tmp_path, key):
    rows = ["source\tref:A\tref:B", *(f"s{n}\ta{n}\tb{n}" for n in range(90))]
    keys = {key: {"file": write(tmp_path / "t.tsv", rows), "sample": 60}}
    others = {"train": one_reference(tmp_path)}
    found = collected(
        tmp_path, keys | (others if key == "halves" else {"hold_out": {"dev": 5, "test": 5}})
    )
    for split in ("dev", "test"):
        expected = [(f"a{text[1:]}", f"b{text[1:]}") for text in found.sources(split)]
        assert references_by_line(found.data, split) == expected != []
    assert read_json(found.data.collected)["references"].keys() == {"dev", "test"}


def test_a_second_reference_changes_nothing_that_a_model_reads(tmp_path):
    def files(target):
        source = {"file": xml(tmp_path), "columns": {"source": "source", "target": target}}
        found = collected(
            tmp_path, {"train": [{"file": xml(tmp_path)}] * 2, "dev": source, "test": source}
        )
        assert not is_unread(found) and found.space.stage("prepare", pair="en-de") == 0
        every = (file for file in found.data.folder.rglob("*.*") if "jobs" not in file.parts)
        return {file.name + file.parent.name: file.read_bytes() for file in every}

    one, two = files("A"), files(["A", "B"])
    changed = {name for name in two if one.get(name) != two[name]}
    assert changed == {
        "collected.jsondata",
        "prepared.jsondata",
        "dev.referencesraw",
        "test.referencesraw",
    }
    assert files(["A"]) == one


def test_parts_with_different_numbers_of_references_score_as_in_sacrebleu(tmp_path):
    texts = ["a b c d e f g", "a b c x", "b c d e f y z w v"]
    files = [write(tmp_path / f"r{n}", [text]) for n, text in enumerate(texts)]
    source = write(tmp_path / "source", ["One"])
    parts = [{"source": source, "target": files[:count]} for count in (1, 2, 3)]
    data = collected(tmp_path, {"train": parts[0], "dev": parts[1], "test": parts}).data
    outputs = ["a b c", "a b c d e", "b c d e f y"]
    scorer = Scorer(["One"] * 3, read_references(data, "test"), Languages("", "de"), Scoring())
    sums = scorer.records([outputs])[0][scorer.counts].assign(segments=1).sum()
    theirs = [[texts[0]] * 3, [None, texts[1], texts[1]], [None, None, texts[2]]]
    said = signatures(data, "en-de", Scoring())
    for name, metric in (
        ("bleu", sacrebleu.BLEU()),
        ("chrf", sacrebleu.CHRF()),
        ("ter", sacrebleu.TER()),
    ):
        assert REFERENCE_SCORES[name](sums) == pytest.approx(
            metric.corpus_score(outputs, theirs).score
        )
        assert name == "ter" or said[name] == metric.get_signature().format()
        assert said[name].startswith("nrefs:var|") and said[f"{name} on dev"].startswith("nrefs:2|")


def test_a_reference_of_another_length_is_refused(tmp_path, capsys):
    source = one_reference(tmp_path)
    both = source | {"target": [source["target"], write(tmp_path / "short", ["Ein"])]}
    assert attempt(tmp_path, {"train": source, "dev": source, "test": both})[0] == 2
    assert "short has 1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("split", "target", "said"),
    [
        ("train", ["a", "b"], r"train\[0\]`: training takes one target"),
        ("test", [], r"test\[0\].target`: this list is empty"),
        ("test", ["a", "a"], r"test\[0\].target\[1\]`: .* listed twice"),
        ("test", ["a", {"pth": "b"}], r"test\[0\].target\[1\].pth`: unknown key"),
        ("test", {"pth": "b"}, r"test\[0\].target.pth`: unknown key"),
    ],
)
def test_a_mistake_in_the_targets_has_one_message(split, target, said):
    keys = {key: {"source": "s", "target": "a"} for key in ("train", "dev", "test")}
    with pytest.raises(UserError, match=said) as refused:
        validate(
            {"name": "s", "pairs": {"en-de": keys | {split: {"source": "s", "target": target}}}}
        )
    assert "\n" not in str(refused.value)


@pytest.mark.parametrize(("count", "edits", "is_rewarded"), [(1, 2, False), (2, 0, True)])
def test_the_sweep_and_the_length_reward_use_every_reference(tmp_path, count, edits, is_rewarded):
    texts = {"source": "Cat", "first": "Katze", "second": "Eine kleine Katze"}
    source, *targets = (write(tmp_path / name, [text] * 30) for name, text in texts.items())
    held_out = {"source": source, "target": targets[:count]}
    keys = {"train": {"source": source, "target": targets[0]}, "dev": held_out, "test": held_out}
    values = {
        "name": "s",
        "pairs": {"en-de": keys},
        "systems": ["baseline", {"name": "rewarded", "length_reward": "ter"}],
        "sweep": {"beams": [4], "alphas": [0.6]},
    }
    space, names = Workspace(tmp_path, values), {"pair": "en-de", "seed": 1}
    space.prepare()

    def lists(*outputs):
        found = [Candidate(text.split(), [], -n, text=text) for n, text in enumerate(outputs, 1)]
        return dict.fromkeys(range(1, 31), found)

    run = space.layout.run("en-de", "baseline", 1)
    write_lists(run.candidates("dev", 4), lists(texts["second"]))
    assert space.stage("sweep", system="baseline", split="dev", **names) == 0
    assert set(read_table(run.sweep("dev"))["over"]) == {edits}

    # Only the second reference shows the longer output to be better.
    write_lists(run.pool("dev"), lists("Eine Katze", texts["second"]))
    assert space.stage("fit-reward", system="rewarded", **names) == 0
    reward = read_json(space.layout.run("en-de", "rewarded", 1).rewards)["rewards"][0]
    assert (reward is not None and reward > 0) == is_rewarded
