"""The readers of people's labels, held to the figures that were published with the labels."""

import pytest

from helpers import public_data
from shortmt.formats.labels.read import read_labels

# From the README of github.com/google/wmt-mqm-human-evaluation.
TED_EN_DE = {"ref": 0.91, "Facebook-AI": 1.06, "Online-W": 1.12, "UEdin": 1.77, "Nemo": 2.14}


def test_ted_systems_have_their_published_mqm_scores():
    table = read_labels(public_data("mqm-ted") / "mqm_ted_ende.tsv.xz").table
    penalties = -table.groupby("system")["score"].mean()
    assert penalties[list(TED_EN_DE)].to_dict() == pytest.approx(TED_EN_DE, abs=0.005)


def test_wmt23s_spans_agree_with_its_scores():
    table = read_labels(public_data("mqm-wmt23") / "wmt23.tar.xz", "en-de").table
    assert len(table) == 13 * 460
    assert ((table["score"] == 0) == (table["errors"] == 0)).all()
    assert (table["score"] <= -5 * table["severe"]).all()


def test_the_hallucination_corpus_has_its_stated_count():
    table = read_labels(public_data("hallucinations") / "annotated_half.csv").table
    assert (len(table), table["hallucination"].sum()) == (1713, 152)
