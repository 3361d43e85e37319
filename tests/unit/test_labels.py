"""Each form of people's labels gives the values that were worked out on paper."""

import csv
import json
import lzma
import shutil

import numpy as np
import openpyxl
import pytest

from helpers import write
from shortmt.errors import UserError
from shortmt.formats.labels.read import read_labels

HEADER = "system doc doc_id seg_id rater source target category severity"
MQM = [
    "A|d|1|1|r1|Good  day|Guten <v>schönen</v> Tag|Accuracy/Addition|Major",
    "A|d|1|1|r1|Good  day|Guten schönen Tag<v></v>|Fluency/Punctuation|Minor",
    "A|d|1|1|r2|Good  day|Guten schönen Tag|No-error|No-error",
    "B|d|1|1|r1|Good  <v>day</v>|Guten|Accuracy/Omission|Minor",
    "ref-A|d|1|1|r1|Good  day|Guten Tag|No-error|No-error",
    'A|d|2|2|r1|"Stop|<v>"Banane</v>|Non-translation!|Major',
    'B|d|2|2|r1|<v>"Stop</v>|"Stop|Source issue|Major',
    'B|d|2|2|r1|"Stop|<v>"Stop</v>|Accuracy/Source language fragment|Critical',
    'B|d|2|2|r1|"Stop|<v>"Stop</v>|Style/Awkward|Neutral',
    'B|d|2|2|r1|"Stop|"Stpo|Found|HOTW-test',
    'ref-A|d|2|2|r1|"Stop|"Halt|Accuracy/Creative Reinterpretation|Minor',
]


def table(path, header, rows):
    write(path, ["\t".join(header.split()), *(row.replace("|", "\t") for row in rows)])
    return path


def test_mqm_has_wmts_weights_averaged_over_raters(tmp_path):
    found = read_labels(table(tmp_path / "mqm.tsv", HEADER, MQM)).table
    expected = {
        "system": ["A", "B", "ref-A"] * 2,
        "segment": [1, 1, 1, 2, 2, 2],
        "raters": [2, 1, 1, 1, 1, 1],
        "score": [-2.55, -1, 0, -25, -5, 0],
        "errors": [1, 1, 0, 1, 1, 0],
        "severe": [0.5, 0, 0, 1, 1, 0],
        "addition": [0.5, 0, 0, 0, 0, 0],
        "omission": [0, 1, 0, 0, 0, 0],
        "hallucination": [0, 0, 0, 1, 0, 0],
        "wrong_language": [0, 0, 0, 0, 1, 0],
        "is_human": [False, False, True] * 2,
        "references": [("Guten Tag",), ("Guten Tag",), (), ('"Halt',), ('"Halt',), ()],
    }
    assert found[list(expected)].to_dict("list") == expected
    assert found["output"][0][slice(*found["added"][0][0])] == "schönen"
    assert found["source"][1][slice(*found["omitted"][1][0])] == "day"


def test_mqm_is_the_same_in_each_years_columns_and_as_a_spreadsheet_saves_it(tmp_path):
    plain = table(tmp_path / "mqm.tsv", HEADER, MQM)
    later = "system doc docSegId globalSegId rater source target category severity metadata #Docs"
    table(tmp_path / "later.tsv", later, [f'{row}|{{"a": "b"}}' for row in MQM])
    (tmp_path / "packed.tsv.xz").write_bytes(lzma.compress(plain.read_bytes()))
    shutil.make_archive(tmp_path / "alone", "gztar", tmp_path, "mqm.tsv")
    rows = [["Ratings"], HEADER.title().split(), *(row.split("|") for row in MQM)]
    for name, delimiter in (("excel.csv", ";"), ("excel.txt", "\t")):
        with (tmp_path / name).open("w", encoding="utf-16", newline="") as out:
            csv.writer(out, delimiter=delimiter).writerows(rows)
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([int(cell) if cell.isdigit() else cell for cell in row])
    book.save(tmp_path / "book.xlsx")
    expected = read_labels(plain).table
    for path in tmp_path.iterdir():
        assert read_labels(path).table.equals(expected), path.name


def test_mqm_may_have_blank_rows_repeated_headers_and_unrated_rows(tmp_path, caplog):
    rows = ["a|x|No-error|", "|||", "source|target|category|severity", "b|y||"]
    found = read_labels(table(tmp_path / "t.tsv", "source target category severity", rows)).table
    assert found[["source", "score"]].to_numpy().tolist() == [["a", 0]]
    assert "line 5: a row with no category or severity counts as unrated" in caplog.text


def test_any_system_can_be_named_as_the_reference(tmp_path):
    path = table(tmp_path / "mqm.tsv", HEADER, MQM)
    found = read_labels(path, references=["B"]).table
    assert found["references"][0] == ("Guten",)
    assert list(found["is_human"][:3]) == [False, True, True]
    with pytest.raises(UserError, match=r"no reference 'refA'. Did you mean 'ref-A'"):
        read_labels(path, references=["refA"])


def test_a_blank_label_is_unrated_and_raters_are_averaged(tmp_path):
    rows = ["a|x|r|80|yes|no", "a|x|r|60,5|no|0", "a|y|r|10|no|", "b|z|r|||", "c|z||5|FALSE|0"]
    found = read_labels(table(tmp_path / "t.tsv", "src mt ref ESA addition Omissions", rows))
    assert found.kinds == ["addition", "omission"]
    assert list(found.table["segment"]) == [1, 2, 3]
    assert list(found.table["references"]) == [("r",), ("r",), ()]
    np.testing.assert_equal(
        found.table[["score", "addition", "omission", "errors"]].to_numpy(),
        [[70.25, 0.5, 0, 0.5], [10, 0, np.nan, np.nan], [5, 0, 0, 0]],
    )
    assert list(found.where([False, False, True]).table["source"]) == ["c"]


def test_three_kinds_of_hallucination_are_one_label(tmp_path):
    header = ",src,mt,ref,repetitions,named-entities,omission,strong-unsupport,full-unsupport"
    rows = ['0,"a, b",x,r,1,0,0,1,0', "1,b,x,r,0,1,0,0,0", "2,c,x,r,0,0,0,0,0"]
    found = read_labels(write(tmp_path / "h.csv", [header, *rows])).table
    assert found[["hallucination", "errors"]].to_numpy().tolist() == [[1, 1], [0, 1], [0, 0]]


def test_a_region_chooses_between_pairs_of_the_same_languages(tmp_path):
    rows = ["en-zh_CN|Network|网络|1", "en-zh_TW|Network|網路|2"]
    file = table(tmp_path / "t.tsv", "lp source output score", rows)
    assert list(read_labels(file, "en-zh-TW").table["output"]) == ["網路"]
    with pytest.raises(UserError, match="Choose --pair from en-zh_CN, en-zh_TW"):
        read_labels(file, "en-zh")


def test_a_pair_that_is_no_code_is_chosen_by_its_name(tmp_path):
    path = table(tmp_path / "t.tsv", "lp src mt score", ["German|a|x|1", "French|a|y|2"])
    assert list(read_labels(path, "French").table["output"]) == ["y"]


def test_a_table_of_several_pairs_needs_one_to_be_chosen(tmp_path):
    path = table(tmp_path / "t.tsv", "lp src mt score", ["en-de|a|x|1", "en-fr|a|y|2"])
    assert list(read_labels(path, "EN-FR").table["output"]) == ["y"]
    with pytest.raises(UserError, match="Choose --pair from en-de, en-fr"):
        read_labels(path)


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("source output", "a|b", "no column of labels"),
        ("one two", "a|b", "no header with the columns `source` and `output`"),
        ("source output score score", "a|b|1|2", "two columns are 'score'"),
        ("source output score", "a|b|good", "line 2: `score` is 'good'"),
        ("source output score", "a|b|c|1", "line 2: 4 columns"),
        ("system source output score", "Total|||9", "line 2 has labels but no texts"),
        ("source output score", "a|b|", "no rated translation"),
        ("source output addition", "a|b|maybe", "line 2: `addition` is 'maybe'. Write yes, no"),
        ("source target category severity", "a|b|Other|Bad", "line 2: the severity is 'Bad'"),
        ("source output addition", "a|b|-1", "line 2: `addition` is '-1'"),
        ("system source output score", "|a|b|1", "line 2: the system is empty"),
    ],
)
def test_a_mistake_is_named(tmp_path, header, row, message):
    with pytest.raises(UserError, match=message):
        read_labels(table(tmp_path / "t.tsv", header, [row]))


@pytest.fixture
def task(tmp_path):
    error = {"start": 5, "end": 8, "category": "accuracy/omission", "severity": "major"}
    marked = json.dumps({"errors": [error | {"is_source_error": True}]})
    esa = json.dumps({"errors": [error | {"category": None}]})
    files = {
        "sources/en-de.txt": ["One  two", "Three"],
        "documents/en-de.docs": ["news\td1", "news\td2"],
        "references/en-de.refA.txt": ["Eins zwei", "Drei"],
        "system-outputs/en-de/A.txt": ["Eins", "Drei"],
        "system-outputs/en-de/B.txt": ["Eins zwei", "Vier"],
        "human-scores/en-de.mqm.seg.score": ["A\t-5", "A\tNone", "B\t-0.0", "B\t-1"],
        "human-scores/en-de.mqm.merged.seg.rating": [f"A\t{marked}\tr1", "A\tNone"],
        "human-scores/en-de.esa.seg.score": ["A\t40", "A\tNone"],
        "human-scores/en-de.esa.merged.seg.rating": [f"A\t{esa}", "A\tNone"],
        "metric-scores/en-de/COMET-refA.seg.score": ["B\t0.9", "B\t0.2", "A\t0.5", "A\t1"],
    }
    for name, lines in files.items():
        (tmp_path / "wmt" / name).parent.mkdir(parents=True, exist_ok=True)
        write(tmp_path / "wmt" / name, lines)
    return tmp_path / "wmt"


def test_the_metrics_tasks_unrated_segments_are_not_zero(task):
    labels = read_labels(task)
    found = labels.table
    assert labels.pair == "en-de"
    assert list(found["output"]) == ["Eins", "Eins zwei", "Vier"]
    assert found["source"][0][slice(*found["omitted"][0][0])] == "two"
    np.testing.assert_equal(
        found[["score", "omission", "score_COMET-refA"]].to_numpy(),
        [[-5, 1, 0.5], [0, np.nan, 0.9], [-1, np.nan, 0.2]],
    )
    for form in ("zip", "xztar"):
        archive = shutil.make_archive(task.parent / "packed", form, task.parent, "wmt")
        assert read_labels(archive).table.equals(found)


def test_esa_has_severities_but_no_categories(task):
    found = read_labels(task, protocol="esa")
    assert found.kinds == ["severe"]
    assert found.table[["score", "severe"]].to_numpy().tolist() == [[40, 1]]


def test_scores_that_are_out_of_step_are_refused(task):
    write(task / "metric-scores/en-de/COMET-refA.seg.score", ["A\t0.5"])
    with pytest.raises(
        UserError, match=r"COMET-refA.seg.score: A has 1 lines, and the source has 2"
    ):
        read_labels(task)
    with pytest.raises(UserError, match="no human scores for en-fr"):
        read_labels(task, "en-fr")


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [
        ("human-scores/en-de.mqm.merged.seg.rating", ["A\t[]"], "line 1 is not a rating"),
        ("human-scores/en-de.mqm.seg.score", ["A"], "line 1: write a system, a tab"),
        ("inner/human-scores/en-de.mqm.seg.score", [], "several test sets: inner, wmt"),
    ],
)
def test_a_damaged_test_set_is_refused(task, name, lines, message):
    write(task / name, lines)
    with pytest.raises(UserError, match=message):
        read_labels(task)


def test_a_protocol_must_be_one_that_the_labels_have(task):
    with pytest.raises(UserError, match=r"no scores 'mmq'"):
        read_labels(task, protocol="mmq")
    with pytest.raises(UserError, match="is a table, with one kind of score"):
        read_labels(table(task / "t.tsv", HEADER, MQM), protocol="mqm")
    for old, new in (("mqm", "da"), ("esa", "sqm")):
        scores = task / "human-scores" / f"en-de.{old}.seg.score"
        scores.rename(scores.with_name(f"en-de.{new}.seg.score"))
    with pytest.raises(UserError, match="Choose --protocol from da, sqm"):
        read_labels(task)


def test_a_system_that_nobody_rated_needs_no_outputs(task):
    write(task / "human-scores/en-de.mqm.seg.score", ["B\t0", "B\t-1", "C\tNone", "C\tNone"])
    assert set(read_labels(task).table["system"]) == {"B"}


def test_a_last_row_of_totals_is_not_a_rating(tmp_path):
    with pytest.raises(UserError, match="line 3 looks like a total"):
        read_labels(table(tmp_path / "t.tsv", "source output score", ["a|x|1", "Total||1"]))
    moved = table(tmp_path / "t.tsv", "source output score", ["Total||1", "a|x|1"])
    assert len(read_labels(moved).table) == 2


def test_a_tsv_with_commas_is_refused_with_the_cure(tmp_path):
    with pytest.raises(UserError, match=r"end its name in \.csv"):
        read_labels(write(tmp_path / "t.tsv", ["source,output,score", "a,x,1"]))
