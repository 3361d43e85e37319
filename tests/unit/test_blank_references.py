"""A segment with no reference is left out and counted, by `diagnose` and by a study."""

from contextlib import chdir

import pandas as pd
import pytest

import shortmt
from helpers import Workspace, write
from parallel_text import BAD, ENGLISH, GERMAN, GOOD, shifted
from shortmt.files import read_json, read_lines

HALF = [text * (n % 2) for n, text in enumerate(GERMAN)]
FIGURES = ["segments", "ter", "chrf", "bleu", "length_ratio", "punctuation_rate"]


def diagnose(references, outputs=BAD, sources=ENGLISH, **options):
    return shortmt.diagnose("en-de", sources, {"a": outputs}, references, resamples=100, **options)


def test_the_scores_are_those_of_the_other_lines_which_keep_their_numbers():
    found = diagnose(HALF, weights=list(range(80)))
    alone = diagnose(GERMAN[1::2], BAD[1::2], ENGLISH[1::2], weights=list(range(1, 80, 2)))
    pd.testing.assert_frame_equal(found.summary, alone.summary)
    assert found.as_json()["without_reference"] == 40 and "40 of 80 segments" in found.warnings[0]
    assert found.segments["line"].tolist() == list(range(2, 81, 2))
    assert [BAD[line - 1] for line in found.review["line"]] == found.review["output"].tolist()
    assert (found.phrases["first_line"] == 2 * alone.phrases["first_line"]).all()


def test_a_forbidden_flag_is_found_on_a_line_with_no_reference():
    result = diagnose(HALF, [*GOOD[:2], "", *GOOD[3:]]).gate(forbid=["empty"])
    assert result.failed and result.forbidden["line"].tolist() == [3]


@pytest.mark.parametrize("references", [[HALF, GERMAN], [GERMAN, HALF]], ids=["first", "second"])
def test_a_blank_among_several_references_counts_for_nothing(references):
    outputs = [text.split()[0] if n % 3 else "Qq" for n, text in enumerate(GOOD)]
    found, alone = diagnose(references, outputs), diagnose(GERMAN, outputs)
    pd.testing.assert_frame_equal(found.quality[FIGURES], alone.quality[FIGURES])
    pd.testing.assert_frame_equal(found.word_accuracy, alone.word_accuracy)


def study(folder, reference=GERMAN, output=BAD, **keys):
    text = {"source": write(folder / "en", ENGLISH), "target": write(folder / "de", reference)}
    runs = {"en-de": dict.fromkeys(("dev", "test"), write(folder / "mt", output))}
    values = {
        "name": "s",
        "pairs": {"en-de": {"dev": text, "test": text, **keys}},
        "systems": [{"name": "baseline", "hypotheses": runs}],
        "buckets": {"unit": "words", "edges": [10]},
        "analyses": [],
        "statistics": {"resamples": 100},
    }
    return Workspace(folder, values)


def test_a_study_translates_such_segments_but_scores_none(tmp_path):
    space = study(tmp_path, [text or "#N/A" * (n % 4 == 0) for n, text in enumerate(HALF)])
    space.run_here()
    assert read_lines(space.layout.run("en-de", "baseline", 1).hypotheses("test")) == BAD
    wanted = diagnose(HALF, edges=[10]).quality.set_index("bucket").loc["all", FIGURES].tolist()
    whole = space.table("quality").query("bucket == 'all'")
    assert whole[FIGURES].to_numpy().tolist() == [pytest.approx(wanted, abs=1e-3)] * 2
    review = space.table("review")
    assert [BAD[line - 1] for line in review["line"]] == review["output"].tolist()
    said = " ".join(read_json(space.layout.provenance)["warnings"])
    assert "40 of the 80 test segments have no reference" in said


@pytest.mark.parametrize("faulty", ["reference", "output"])
def test_a_study_refuses_a_shifted_file_unless_that_is_overruled(tmp_path, capsys, faulty):
    def statuses(**keys):
        space = study(tmp_path, **{faulty: shifted(GERMAN)}, **keys)
        with chdir(tmp_path):
            yield from (space.stage(stage, pair="en-de") for stage in ("fetch", "collect"))
            yield space.stage("adopt", pair="en-de", system="baseline", seed="1", split="test")

    assert next(filter(None, statuses())) == 2
    assert "add `overrule: [alignment]` to the pair en-de" in capsys.readouterr().err
    assert not any(statuses(overrule=["alignment"]))
    assert "The check `alignment` is overruled" in capsys.readouterr().err


def test_a_study_whose_references_are_all_drafts_names_the_cure(tmp_path, capsys):
    entries = dict(zip(ENGLISH, GERMAN, strict=True)).items()
    drafts = write(
        tmp_path / "de.po", (f'#, fuzzy\nmsgid "{a}"\nmsgstr "{b}"\n' for a, b in entries)
    )
    space = study(tmp_path, test={"file": drafts})
    with chdir(tmp_path):
        assert [space.stage(stage, pair="en-de") for stage in ("fetch", "collect")] == [0, 2]
    assert "holds only drafts. Approve them" in capsys.readouterr().err
