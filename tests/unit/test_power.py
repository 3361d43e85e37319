"""The seeds and segments that a difference needs: against statsmodels, and by simulation."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import stdtrit

import simulation
from made_up import MadeUp
from shortmt.cli import main
from shortmt.statistics.power import NO_SEEDS, NO_SEGMENTS, ONE_SEED, Goal, Variances

ONLY_SEEDS = Variances(5, 1000, 1000, 2, variance_test=0, variance_seeds=2, variance_both=0)
ONLY_TEST = Variances(1, 100, 100, 1, variance_test=0.01, variance_seeds=0, variance_both=0)


def test_with_seeds_alone_it_is_the_two_sample_t_test():
    """The figures are those of TTestIndPower in statsmodels 0.15, with the wrong sign left out."""
    assert ONLY_SEEDS.power(Goal(1), 5, 1000) == pytest.approx(0.2859, abs=1e-4)
    assert [ONLY_SEEDS.seeds_needed(Goal(d)) for d in (0.2, 0.5, 0.8)] == [394, 64, 26]
    assert NO_SEGMENTS in ONLY_SEEDS.needs(Goal(0.5))["note"]


def test_with_segments_alone_it_is_the_paired_t_test():
    """statsmodels' TTestPower needs 198.2 pairs for 0.2, and with 100 pairs detects 0.2829."""
    row = ONLY_TEST.needs(Goal(0.2))
    assert (row["segments_needed"], row["note"]) == (200, ONE_SEED) and "seeds_needed" not in row
    assert ONLY_TEST.detectable(Goal(0)) == pytest.approx(0.2829, abs=1e-4)


def test_where_neither_suffices_alone_both_together_do():
    found, goal = replace(ONLY_SEEDS, variance_test=0.5), Goal(1)
    row = found.needs(goal)
    assert row["note"] == f"{NO_SEGMENTS}; {NO_SEEDS}"
    assert np.isnan([row["seeds_needed"], row["segments_needed"]]).all()
    assert 0.8 <= found.power(goal, row["joint_seeds"], row["joint_segments"]) < 0.81


@pytest.mark.parametrize("paired", [False, True], ids=["trained apart", "built on the baseline"])
def test_the_planned_design_reaches_its_power_under_the_projects_test(paired):
    seeds, segments, found = simulation.planned_power(120, 0.5, 1.6, paired, pilots=20)
    assert seeds >= 3 and segments > 300
    assert 69 < found < 91  # Three standard errors.


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    def plant(what, system="", seed=0, **where):
        return 0.02 * seed * (what == "over") * (1 + (system == "upsample"))

    made_up = MadeUp(tmp_path_factory.mktemp("power"), plant, systems=["baseline", "upsample"])
    made_up.built("power")
    return made_up


def test_the_variances_add_up_to_those_of_the_comparisons_interval(study):
    where = "split == 'test' and bucket == '[1,10]' and metric == 'over_ratio'"
    ((delta, high),) = study.built("comparisons").query(where)[["delta", "high"]].to_numpy()
    found = Variances.in_row(study.table("power").query("metric == 'over_ratio'").iloc[0])
    _, variance, freedom = found.spread(3, 80)
    assert found.variance_seeds > 0 and found.variance_both > 0
    assert stdtrit(freedom, 0.975) * variance**0.5 == pytest.approx(high - delta, rel=0.02)


def test_the_command_repeats_the_table_and_plans_for_other_goals(study, capsys):
    def planned(*options):
        assert main(["power", str(study.layout.folder), "--json", *options]) == 0
        (row,) = json.loads(capsys.readouterr().out)
        return row

    stored = study.table("power").query("metric == 'ter' and difference == 2").iloc[0]
    keys = ["power", "detectable", "joint_seeds", "joint_segments"]
    assert [planned("--difference", "-2")[key] for key in keys] == pytest.approx(list(stored[keys]))
    for stricter in (["--power", "90"], ["--comparisons", "14"]):
        assert planned("--difference", "2", *stricter)["joint_seeds"] > stored["joint_seeds"]
    assert main(["power", str(study.layout.folder), "--difference", "0.5", "--metric", "TER"]) == 0
    said = capsys.readouterr().out
    assert "a difference of 0.5 in TER" in said and "none suffices" in said and "rough" in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--difference", "0"], "other than 0"),
        (["--difference", "1", "--power", "0.8"], "in percent"),
        (["--difference", "1", "--metric", "blue"], "Did you mean 'bleu'?"),
    ],
)
def test_a_mistake_is_named(study, capsys, options, message):
    assert main(["power", str(study.layout.folder), *options]) == 2
    assert message in capsys.readouterr().err
