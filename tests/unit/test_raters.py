"""People's errors beside TER's, and how labels are matched to a diagnosis's lines."""

import numpy as np
import pytest

from shortmt.errors import UserError
from shortmt.evaluation.diagnosis.raters import rater_errors
from shortmt.formats.labels.matching import match_systems
from shortmt.formats.labels.tidy import Labels, Rating, averaged
from shortmt.metrics.registry import Scoring
from shortmt.statistics.scored import TestSet
from shortmt.statistics.settings import Statistics
from shortmt.statistics.texts import Options, RunTexts, ScoredTexts
from shortmt.text.buckets import Buckets
from shortmt.text.languages import Languages

# Forty sources of two words, and forty of five.
SOURCES = [f"s{n} a" + " b c d" * (n >= 40) for n in range(80)]
RIGHT = [source.replace("s", "t") for source in SOURCES]
WORDY = [f"{text} x y" if n < 20 else text for n, text in enumerate(RIGHT)]


def labels(system, outputs, lines, additions=()):
    figures = [{"addition": n in additions, "score": -5 * (n in additions)} for n in range(80)]
    ratings = (Rating(system, n, "", SOURCES[n], outputs[n], figures[n]) for n in lines)
    return Labels(averaged(ratings, "labels"))


@pytest.fixture(scope="module")
def scored():
    return ScoredTexts(
        Languages("en", "de"),
        TestSet(SOURCES, [RIGHT], None),
        [RunTexts("old", 1, RIGHT), RunTexts("new", 1, WORDY)],
        Options(Buckets(edges=[2, 3], unit="words"), Statistics(resamples=100), Scoring()),
        [len(source.split()) for source in SOURCES],
    )


def test_errors_are_counted_on_the_rated_lines_alone(scored):
    old, new = labels("old", RIGHT, range(80)), labels("new", WORDY, range(5, 80), range(5, 19))
    found = rater_errors(scored, old, new)
    table = found.table.set_index(["system", "bucket", "error", "judge", "per"])
    expected = {
        ("new", "[1,2]", "addition", "raters", "100 words"): 100 * 14 / 70,
        ("new", "[1,2]", "addition", "raters", "100 segments"): 100 * 14 / 35,
        ("new", "[1,2]", "addition", "ter", "100 words"): 100 * 30 / 70,
        ("new", "[1,2]", "score", "raters", "segment"): -2,
        ("new", "[3,3]", "addition", "raters", "100 words"): np.nan,
        ("new", "short-rest", "addition", "raters", "100 words"): 20,
        ("all systems", "all", "addition", "raters", "100 words"): 100 * 14 / 550,
    }
    np.testing.assert_allclose(table["mean"][list(expected)], list(expected.values()))
    # No event in 200 words has Garwood's interval.
    high = table["high"]["new", "rest", "addition", "raters", "100 words"]
    assert high == pytest.approx(-100 * np.log(0.025) / 200)
    assert set(found.table["error"]) == {"addition", "score"}
    assert (
        "found more additions per word on short texts than on the rest: 9.33" in found.findings[0]
    )
    assert found.findings[0].endswith("Systems with clearly more on short texts: new.")
    assert found.findings[1].startswith(
        "People scored these worse than old on short texts: new by -2"
    )
    assert not found.warnings


def test_what_did_not_match_is_said(scored):
    given = labels("old", WORDY, range(15, 80)), labels("other", SOURCES, range(80))
    given[0].table.loc[64, "source"] = "elsewhere"
    assert rater_errors(scored, *given).warnings == [
        "No line matches 6 of old's 65 rated translations. These are left out: 5 with another "
        "output, as on line 16, and 1 with a source that is not among the lines.",
        "The labels have no system with the name or the outputs of new. Did you mean 'other'?",
        "The labels of these systems are not used: other.",
    ]
    with pytest.raises(UserError, match="No rated translation"):
        rater_errors(scored, given[1])


def test_a_renamed_system_is_found_by_its_rated_seed_but_shared_lines_are_not_borrowed():
    table = labels("X", WORDY, range(80)).table
    spaced = [text.replace(" ", "  ") for text in WORDY]
    matches, _ = match_systems(table, SOURCES, {"old": [RIGHT], "new": [RIGHT, spaced]})
    assert list(matches) == ["new"]
    assert matches["new"].run == 1
    assert list(matches["new"].rows) == list(range(80))


def test_a_label_counts_once_for_a_line_that_recurs():
    table = labels("a", RIGHT, [0]).table
    matches, _ = match_systems(table, SOURCES[:1] * 2, {"a": [RIGHT[:1] * 2]})
    assert list(matches["a"].rows) == [0, -1]


def test_labels_of_short_lines_alone_are_not_compared_by_length(scored):
    found = rater_errors(scored, labels("old", RIGHT, range(40)), labels("new", WORDY, range(40)))
    assert "all short or all longer" in found.findings[0]
    assert "not clearly better or worse than old on short texts: new" in found.findings[-1]


def test_labels_with_scores_alone_say_nothing_of_errors(scored):
    given = labels("old", RIGHT, range(80))
    found = rater_errors(scored, Labels(given.table.assign(addition=np.nan)))
    assert (set(found.table["error"]), found.findings) == ({"score"}, [])
