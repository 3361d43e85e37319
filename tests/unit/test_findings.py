"""Verdicts, short against the rest, the commonest edits, word accuracy and the review list."""

import csv

import numpy as np
import pandas as pd
import pytest
from sacrebleu import CHRF

import shortmt
from helpers import write
from shortmt.report.findings import against_the_baseline, against_the_rest
from shortmt.report.review import review_text
from shortmt.report.terminal import diagnosis_text
from shortmt.report.verdicts import trusted, verdicts
from shortmt.tsv import read_table, write_table

SHORT = "[1,10]"


def differences(**systems):
    """Rows of `comparisons`. Each difference has an interval of 1 to either side."""
    rows = [
        {"system": system, "metric": metric, "delta": delta, "low": delta - 1, "high": delta + 1}
        | {"p": 1e-6 if abs(delta) > 1 else 0.5}
        for system, deltas in systems.items()
        for metric, delta in deltas.items()
    ]
    return pd.DataFrame(rows).assign(baseline="old", split="test", bucket=SHORT, note=np.nan)


@pytest.fixture
def diagnose(tmp_path):
    def diagnose(source, references, weights=None, **systems):
        def file(name, lines):
            return write(tmp_path / name, lines)

        return shortmt.diagnose(
            "de-en",
            file("source", source),
            {name: file(name, lines) for name, lines in systems.items()},
            [file(f"reference{n}", lines) for n, lines in enumerate(references)],
            weights=weights and file("weights", weights),
            tokenized=True,
            edges=[3],
            resamples=100,
        )

    return diagnose


@pytest.mark.parametrize(
    ("deltas", "expected"),
    [
        ({"chrf": 2, "bleu": 2, "ter": -2}, "better"),
        ({"chrf": -2, "bleu": -0.5, "ter": 2}, "worse"),
        ({"chrf": -2, "bleu": 2, "ter": -2}, "disagree"),
        ({"chrf": -0.5, "bleu": -2, "ter": 2}, "disagree"),
        ({"chrf": 2, "bleu": 0.5, "ter": -0.5}, "disagree"),
        ({"chrf": 2, "bleu": 2, "ter": 0.5}, "disagree"),
        ({"chrf": -2, "ter": 2, "score_COMET-22": 2}, "disagree"),
        ({"chrf": -2, "ter": 2, "score_latency": 2}, "worse"),
        ({"chrf": -2, "ter": 2, "similarity": 2}, "worse"),
        ({"chrf": 0.5, "ter": 0.5, "over_ratio": 5}, "unclear"),
        ({"score_cometkiwi": 2}, "one-metric"),
    ],
    ids=str,
)
def test_better_or_worse_needs_the_metrics_to_agree(deltas, expected):
    assert verdicts(differences(new=deltas)) == {"new": expected}


def test_a_verdict_allows_for_the_number_of_systems():
    same = {"chrf": 2, "ter": -2}
    assert verdicts(differences(a=same).assign(p=0.03)) == {"a": "better"}
    both = differences(a=same, b=same).assign(p=0.03)
    assert verdicts(both) == {"a": "unclear", "b": "unclear"}
    assert next(against_the_baseline(both, SHORT, {})).endswith("allows for 2 comparisons.")


def test_a_disagreement_leads_with_the_metric_that_people_agree_with():
    assert trusted(["ter", "similarity", "chrf", "adequacy", "score_comet", "length_ratio"]) == [
        "score_comet",
        "adequacy",
        "chrf",
        "ter",
    ]
    deltas = {"ter": -3, "chrf": -2, "under_ratio": 4, "length_ratio": -9}
    assert list(against_the_baseline(differences(new=deltas), SHORT, {"new": "it is small"})) == [
        "On short texts, the metrics disagree on whether new is better or worse than old: chrF, "
        "which of these tends to agree best with people, finds it worse (-2.0, 95% interval -3.0 "
        "to -1.0); TER finds it better (-3.0). The gain in TER may come from dropping words: "
        "missing words (under-translation) +4.0, length -9.0. Note on new: it is small."
    ]


def test_fifteen_systems_are_all_named_in_a_few_sentences():
    systems = {
        f"s{n:02}": {"chrf": -2 - n, "ter": (2, -2, 0)[n % 3], "under_ratio": 2 * (n > 0)}
        for n in range(15)
    }
    gaps = differences(**systems).drop(columns="bucket").assign(short=50, rest=52)
    first, worse, split, kinds = against_the_rest(gaps, "s00", "10 words")
    assert "s00 is worse than on the rest: chrF 50.0 against 52.0 (-2.0, 95%" in first
    assert "s12, s09, s06 and s03 are worse than on the rest: chrF -14.0 to -5.0" in worse
    assert "finds them worse (-16.0 to -3.0); TER finds 5 of them better (-2.0)" in split
    assert all(name in first + worse + split for name in systems)
    assert "more missing words (under-translation, +2.0) in 14 of 15 systems." in kinds


def test_every_system_has_its_gap_between_short_texts_and_the_rest(diagnose):
    source = ["x y", "x y z x y"] * 60
    right = [f"a{n} b" if n % 2 == 0 else f"a{n} b c d e" for n in range(120)]
    wordy = [f"{line} now" if n % 4 == 0 else line for n, line in enumerate(right)]
    terse = [line.removesuffix(" e") if n % 4 == 1 else line for n, line in enumerate(right)]
    found = diagnose(source, [right], wordy=wordy, terse=terse)
    ter = found.gaps.query("metric == 'ter'").set_index("system")
    # 30 extra words in 120 short ones; 30 missing words in 300 long ones.
    assert ter[["short", "rest", "delta"]].to_numpy().tolist() == [[25, 0, 25], [0, 10, -10]]
    assert 0 < ter["low"]["wordy"] < 25 < ter["high"]["wordy"] and ter["high"]["terse"] < 0
    # chrF has no interval where one side is perfect throughout, which leaves TER alone.
    assert found.as_json()["verdicts"] == {
        "rest": {"wordy": "one-metric", "terse": "one-metric"},
        "baseline": {"terse": "better"},
    }


def test_the_commonest_edits_worked_on_paper(diagnose):
    rows = [
        ("Save it", "Save it thank you all"),
        ("Open it", "Open it Thank you all"),
        ("Close it", "Close it thank you"),
        ("Quit the big game", "Quit game"),
        ("Sign in now", "Log on now"),
        ("A long one", "A long one thank you"),
    ]
    reference, output = zip(*rows, strict=True)
    source = ["x"] * 5 + ["x y z w"]
    found = diagnose(source, [reference], old=[*reference[:4], *output[4:]], new=output).phrases
    columns = ["kind", "phrase", "replacement", "count", "baseline_count", "first_line"]
    assert found.query("system == 'new'")[columns].to_numpy().tolist() == [
        ["added", "thank", "", 3, 0, 1],
        ["added", "you", "", 3, 0, 1],
        ["added", "all", "", 2, 0, 1],
        ["added", "thank you", "", 3, 0, 1],
        ["added", "thank you all", "", 2, 0, 1],  # `you all` occurs only inside it.
        ["dropped", "big", "", 1, 0, 4],
        ["dropped", "the", "", 1, 0, 4],
        ["dropped", "the big", "", 1, 0, 4],
        ["changed", "in", "on", 1, 1, 5],
        ["changed", "Sign", "Log", 1, 1, 5],
        ["changed", "Sign in", "Log on", 1, 1, 5],
    ]


def test_edits_are_of_the_closest_reference_and_ranked_by_weight(diagnose):
    references = [["a b", "a b", "a b"], ["p q r", "p q r", "p q r"]]
    found = diagnose(["x"] * 3, references, [1, 1, 5], new=["a", "a", "p q"]).phrases
    columns = ["phrase", "count", "occurrences", "weight"]
    assert found[columns].to_numpy().tolist() == [["r", 1, 1, 5], ["b", 2, 2, 2]]


def test_nothing_is_said_of_short_texts_that_weigh_nothing(diagnose):
    found = diagnose(["x", "x y z w"], [["a", "b"]], [0, 1], new=["", "b"])
    assert found.findings == [
        "Every short text has the weight 0, so there is nothing to say of them."
    ]


def test_word_accuracy_worked_on_paper(diagnose):
    """`the` occurs three times in the reference, `cat` twice, and `sat` and `dog` once."""
    reference = ["The cat sat", "the dog", "the cat"]
    found = diagnose(["x", "x", "x y z w"], [reference], new=["cat the the", "a dog", "the cat"])
    table = found.word_accuracy.set_index(["bucket", "frequency"])
    columns = ["reference_words", "output_words", "matches", "precision", "recall", "f1"]
    expected = {
        (SHORT.replace("10", "3"), "3"): [2, 2, 1, 50, 50, 50],
        ("all", "0"): [0, 1, 0, 0, np.nan, np.nan],
        ("all", "1"): [2, 1, 1, 100, 50, 200 / 3],
        ("all", "2"): [2, 2, 2, 100, 100, 100],
        ("all", "3"): [3, 3, 2, 200 / 3, 200 / 3, 200 / 3],
    }
    for key, figures in expected.items():
        assert [table[c][key] for c in columns] == pytest.approx(figures, nan_ok=True)
    assert set(table["counted_in"]) == {"reference"}


def test_the_review_list_has_flagged_lines_first_and_then_the_lowest_chrf(diagnose):
    source = ["Gut", "Schön", "Seite 3", "Leer", "Toll", "Nichts"]
    reference = ["Good", "Very nice", "Page 3", "Blank", "Great", ""]
    output = ["Good", "Very fine", "Page 4", "", "Wow", "Nothing"]
    review = diagnose(source, [reference], new=output).review
    assert review["line"].tolist() == [4, 3, 5, 2] and review["rank"].tolist() == [1, 2, 3, 4]
    score = CHRF().sentence_score("Very fine", ["Very nice"]).score
    assert review["chrf"].iloc[-1] == pytest.approx(score)
    assert review["reason"].tolist()[::3] == ["empty; chrF 0", f"no flag; chrF {score:.0f}"]
    assert diagnose(source, [], new=output).review["line"].tolist() == [3, 4]
    assert list(review_text(diagnose(source[:1], [reference[:1]], new=output[:1]).review)) == []


def test_users_text_is_text_in_a_spreadsheet_and_a_terminal(diagnose, tmp_path):
    texts = ["=1+1", "-5", "@home", "+ more", "'=quoted", "'plain", "NA", 'say "hi"']
    review = diagnose(texts, [["other"] * len(texts)], new=texts).review
    write_table(tmp_path / "review.tsv", review)
    with (tmp_path / "review.tsv").open(newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter="\t") for cell in row]
    assert "'=1+1" in cells and not any(cell.startswith(tuple("=+-@")) for cell in cells)
    assert sorted(read_table(tmp_path / "review.tsv")["output"]) == sorted(texts)
    assert "\x1b" not in "".join(review_text(review.assign(output="\x1b[2J")))


def test_peoples_labels_reach_every_output(tmp_path):
    source = [f"kurz {n}" if n % 2 else f"{n} ist ein viel längerer Satz" for n in range(40)]
    output = [f"short {n} now" if n % 2 else f"{n} is a far longer sentence" for n in range(40)]
    rows = [
        f"mine\td\t{n}\tr\t{source[n]}\t"
        + (
            f"short {n} <v>now</v>\tAccuracy/Addition\tMinor"
            if n % 2
            else f"{output[n]}\tNo-error\tNo-error"
        )
        for n in range(40)
    ]
    head = "system\tdoc\tseg_id\trater\tsource\ttarget\tcategory\tseverity"
    found = shortmt.diagnose(
        "de-en",
        write(tmp_path / "source", source),
        {"mine": write(tmp_path / "mine", output)},
        human=write(tmp_path / "mqm.tsv", [head, *rows]),
        edges=[3],
        resamples=100,
    )
    assert "people found more additions" in found.findings[0] and found.human is None
    assert len(found.as_json()["raters"]) == len(found.raters) > 0
    said = diagnosis_text(found.tables(), found.findings)
    assert ["[1,3]", "20", "50.00", "0.00", "0.00", "-1.00"] in map(str.split, said.splitlines())
    page = found.write(tmp_path / "out")
    assert "<h3>What people found</h3>" in page.read_text()
    assert len(read_table(page.with_name("raters.tsv"))) == len(found.raters)
    assert "people: additions" in (page.parent / "figures/de-en.raters.svg").read_text()
