"""`halves` makes a dev set that resembles the test set."""

from collections import Counter

import pytest

from helpers import Workspace
from shortmt.errors import UserError
from shortmt.files import read_lines
from shortmt.formats.corpora.base import SegmentPair
from shortmt.study.jobs import CollectJob, Names
from shortmt.study.layout import Layout
from shortmt.study.migration import format_2
from shortmt.study.schema.load import validate
from shortmt.training.corpus.holdout import halves

NAMES = [f"Language{number}" for number in range(100)]
SENTENCES = [f"Enter a valid value in field {number} of this form." for number in range(200)]


def divided(sources, documents=None, **options):
    pairs = zip(sources, documents or [""] * len(sources), strict=True)
    rows = [("part", SegmentPair(source, "x", document)) for source, document in pairs]
    return [split for split, _ in halves(rows, "en-de", **options)]


def test_a_block_of_like_strings_is_shared():
    splits = divided(NAMES + SENTENCES)
    assert Counter(splits[:100]) == {"dev": 50, "test": 50} and splits.count("dev") == 150


def test_lengths_that_alternate_do_not_follow_the_split():
    splits = divided([text for pair in zip(NAMES, SENTENCES, strict=False) for text in pair])
    assert splits[::2].count("dev") == 50


def test_a_repeated_string_stays_on_one_side():
    splits = divided(["Save", "Open", "save…", "Shut", "SAVE"])
    assert len(set(splits[::2])) == 1


def test_long_text_without_ids_is_dealt_in_runs():
    splits = divided([f"Sentence {number:04}" for number in range(2000)])
    assert splits == (["dev"] * 10 + ["test"] * 10) * 100


def test_documents_stay_whole_and_each_side_gets_each_kind():
    sources = [text for n in range(20) for text in (SENTENCES if n % 2 else NAMES)[n * 5 :][:5]]
    splits = divided(sources, [f"d{line // 5}" for line in range(100)])
    assert all(len(set(splits[start : start + 5])) == 1 for start in range(0, 100, 5))
    assert splits[::10].count("dev") == 5


def test_the_cut_in_the_middle_can_still_be_had():
    assert divided(NAMES[:7], in_order=True) == ["dev"] * 3 + ["test"] * 4


def test_the_files_of_a_catalogue_are_not_documents(tmp_path):
    unit = '<trans-unit id="{0}"><source>{0}</source><target>{0}!</target></trans-unit>'
    files = (
        f'<file original="f{number}"><body>{"".join(map(unit.format, texts))}</body></file>'
        for number, texts in enumerate((NAMES, SENTENCES))
    )
    (tmp_path / "all.xlf").write_text(f'<xliff version="1.2">{"".join(files)}</xliff>')
    systems = [{"name": "baseline", "pretrained": {"en-de": "unused"}}]
    pairs = {"en-de": {"halves": {"file": str(tmp_path / "all.xlf")}, "overrule": ["language"]}}
    data = Workspace(tmp_path, {"name": "s", "systems": systems, "pairs": pairs}).prepare()
    dev = read_lines(data.raw("dev", "src"))
    assert (len(dev), len(set(dev) & set(NAMES))) == (150, 50)


@pytest.mark.parametrize(
    ("keys", "is_kept"),
    [({}, False), ({"train": {"file": "train.tsv"}}, True), ({"halves_in_order": True}, True)],
)
def test_a_stored_split_is_kept_where_a_new_one_would_cost_training(keys, is_kept):
    systems = [{"name": "baseline", "pretrained": {"en-de": "unused"}}]
    pairs = {"en-de": {"halves": {"file": "all.tsv"}} | keys}
    job = CollectJob.of(
        validate({"name": "s", "systems": systems, "pairs": pairs}), Names(pair="en-de")
    )
    upgraded = [
        format_2.upgraded("collect", version, job.resolved(), Layout.of("s")) for version in (1, 2)
    ]
    assert [one["version"] == format_2.COLLECT for one in upgraded] == [is_kept] * 2
    assert job.corpus.halves_in_order == ("halves_in_order" in keys)


def test_in_order_each_whole_document_goes_to_the_smaller_split():
    splits = divided(NAMES[:7], "aaabbcd", in_order=True)
    assert splits == ["dev"] * 3 + ["test"] * 3 + ["dev"]


def test_one_segment_cannot_be_halved():
    with pytest.raises(UserError, match="too few segments for both dev and test"):
        divided(["Save"])
