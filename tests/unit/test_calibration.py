import math

import numpy as np
import pandas as pd
import pytest

from helpers import Workspace, toy_study, write
from shortmt.analyses.calibration.work import (
    bin_counts,
    bin_of,
    inf_ece,
    inf_ece_floor,
    right_tokens,
)
from shortmt.files import read_lines, write_json
from shortmt.systems.candidates import Candidate, best, write_chosen


def ece(confidence, right):
    tokens = pd.DataFrame({"line": 1, "confidence": confidence, "right": right})
    return float(inf_ece(bin_counts(tokens, 1).sum()))


@pytest.mark.parametrize(
    ("confidence", "right", "expected"),
    [
        ([0.75] * 4, [1, 1, 1, 0], 0),
        ([1.0, 1.0], [0, 0], 100),
        # 3/5 * |2/3 - 0.95| + 2/5 * |1/2 - 0.25|: by each bin's share, not by the number of bins.
        ([0.92, 0.95, 0.98, 0.22, 0.28], [1, 1, 0, 1, 0], 27),
        # Gaps of opposite sign in different bins do not cancel.
        ([0.45, 0.55], [1, 0], 55),
    ],
)
def test_cases_worked_by_hand(confidence, right, expected):
    assert ece(confidence, right) == pytest.approx(expected)


def test_bin_edges():
    assert bin_of([0, 0.099, 0.1, 0.9, 1]).tolist() == [0, 0, 1, 9, 9]


def test_the_floor_is_what_a_calibrated_model_scores():
    random = np.random.default_rng(1)
    # Of two tokens at 0.5, none or both are right half of the time, for a gap of 50.
    assert inf_ece_floor(np.array([0.5, 0.5]), random) == pytest.approx(25, abs=5)
    assert inf_ece_floor(random.random(300), random) == pytest.approx(6, abs=0.7)
    assert inf_ece_floor(random.random(20_000), random) == pytest.approx(0.7, abs=0.1)


# Each output's labels are those that InfECE's run.sh gives with tercom 0.8.0, where 1 is its `C`.
LABELLED = {
    "nothing to edit": ("a b c", "a b c", "111"),
    "a substitution": ("a x c", "a b c", "101"),
    "an extra token": ("a x b c", "a b c", "1011"),
    "a shifted token is right": ("d a b c", "a b c d", "1111"),
    "so is a shifted span": ("d e f a b c", "a b c d e f", "111111"),
    "the token after an omission is wrong": ("a c d", "a b c d", "101"),
    "only one, however much is omitted": ("a e f", "a b c d e f", "101"),
    "an omission at the start": ("b c", "a b c", "01"),
    "an omission at the end marks nothing": ("a b", "a b c", "11"),
    "the token after it once shifted": ("e f a b c", "a b c d e f", "01111"),
    "case counts": ("Sie sind da", "sie sind da", "011"),
    "a wrong word may have a right subword": ("das Haus@@ tür", "das Haus@@ dach", "110"),
    "a subword is not the word that it spells": ("das Haus@@ tür", "das Haus", "100"),
    "an empty reference": ("a b", "", "00"),
    "an empty output": ("", "a b", ""),
}


def labels(output, *references):
    found = right_tokens(output.split(), [one.split() for one in references])
    return "".join(str(int(right)) for right in found)


@pytest.mark.parametrize(("output", "reference", "wanted"), LABELLED.values(), ids=LABELLED)
def test_labels_are_those_of_infece(output, reference, wanted):
    assert labels(output, reference) == wanted


def test_the_reference_with_fewest_edits_gives_all_the_labels():
    assert labels("a b c d", "a x y d", "z b c d") == labels("a b c d", "z b c d") == "0111"
    assert labels("a b c", "x b c", "a b x") == "011"  # The first wins a tie.
    assert labels("a b", "a b c d e", "a x") == "10"  # Omissions are edits too.


def test_the_stage_compares_subwords_and_the_end_stands_apart(tmp_path):
    space = Workspace(tmp_path, {"name": "s", "pairs": {"en-de": {"corpus": {"file": "unused"}}}})
    data = space.layout.data("en-de")
    write_json(data.collected, {})
    write(data.raw("dev", "src"), ["One two three four", "Empty"])
    write(data.raw("dev", "tgt"), ["Eins zwei drei vier", "Leer"])
    write(data.subwords("dev", "tgt"), ["ei@@ ns zw@@ ei drei vier", "leer"])
    subwords = ["vier", "ei@@", "ns", "zw@@", "ölf", "Drei"]
    output = Candidate(subwords, [math.log(n / 10) for n in range(1, 7)], math.log(0.25))
    run = space.layout.run("en-de", "baseline", 1)
    write_chosen(run.tokens("dev"), [output, Candidate([], [], None)])
    assert space.stage("calibrate", pair="en-de", system="baseline", seed="1") == 0
    found = pd.read_csv(run.calibration, sep="\t")
    assert found["right"][:-1].tolist() == [1, 1, 1, 1, 0, 0]
    assert found["end"].tolist() == [0] * 6 + [1]
    assert found["confidence"].tolist() == pytest.approx([n / 10 for n in range(1, 7)] + [0.25])


@pytest.mark.parametrize("joint", [True, False])
def test_a_second_reference_is_split_as_the_first_would_be(tmp_path, joint):
    study = toy_study(tmp_path, prepare={"merges": 20, "joint": joint})
    space, dev = Workspace(tmp_path, study), study["pairs"]["en-de"]["dev"]
    prepared = [line.split() for line in read_lines(space.prepare().subwords("dev", "tgt"))]
    assert any(subword.endswith("@@") for subword in prepared[0])
    write(tmp_path / "other.de", ["???"] * len(prepared))
    dev["target"] = [str(tmp_path / "other.de"), dev["target"]]
    space.prepare()
    run = space.layout.run("en-de", "baseline", 1)
    write_chosen(run.tokens("dev"), (Candidate(own, [-1] * len(own), None) for own in prepared))
    assert space.stage("calibrate", pair="en-de", system="baseline", seed="1") == 0
    assert pd.read_csv(run.calibration, sep="\t")["right"].tolist() == [1] * sum(map(len, prepared))


@pytest.mark.parametrize(
    ("alpha", "penalty", "length"),
    [(0, "fairseq", 1), (1, "fairseq", 3), (1, "gnmt", 1), (2, "gnmt", 3)],
)
def test_alpha_ranks_finished_hypotheses(alpha, penalty, length):
    # Totals of -2 and -3, over lengths of 2 and 4 with the end; or over 7/6 and 9/6.
    found = [Candidate(["a"], [-1], -1), Candidate(["a"] * 3, [-1, -1, -1], 0)]
    assert len(best(found, alpha, penalty).subwords) == length
