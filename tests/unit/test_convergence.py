"""The rules on a dev-loss curve, and what the results say of them."""

from types import SimpleNamespace

import pytest

from shortmt.statistics.plans import PairPlan, SystemPlan
from shortmt.study.tables.convergence import Trainings, caveat
from shortmt.training.convergence import best_updates, has_converged, late_fall, out_of_patience


def curve(*losses, every=100):
    return [[every * n, loss] for n, loss in enumerate(losses, 1)]


@pytest.mark.parametrize(
    ("losses", "patience", "stops_at"),
    [
        ((5, 4, 4.1, 3.9, 4, 4, 1), 2, 6),
        ((5, 4, 4.1, 3.9), 1, 3),
        ((5, 5, 5), 2, 3),
        ((5, 6, 5.5, 5.2), 3, 4),
        ((5, 4, 3), 1, None),
        ((5, 6, 7), None, None),
    ],
)
def test_patience_counts_the_validations_since_the_lowest_loss(losses, patience, stops_at):
    ends = (n for n in range(len(losses) + 1) if out_of_patience(curve(*losses[:n]), patience))
    assert next(ends, None) == stops_at


def test_the_best_checkpoints_are_in_order_and_a_tie_goes_to_the_earlier():
    assert best_updates(curve(5, 3, 4, 2, 3, 4), 4) == [200, 300, 400, 500]


@pytest.mark.parametrize(
    ("points", "fall", "converged"),
    [
        (curve(5, 4, 3.5, 3.25), 0.2, False),  # At update 320 the line is at 3.45.
        (curve(5, 4, 3.5, 3.25, 3.24), 0.01, True),
        (curve(5, 3, 3.5, 4, 3.1), 0, True),  # It only recovers from a rise.
        (curve(5), None, None),
        ([[1000, 4], [1100, 3.99]], None, None),
        ([[1000, 4], [1100, 3.9]], 0.1, False),
        ([], None, None),
    ],
)
def test_a_run_has_converged_if_its_last_fifth_gained_little(points, fall, converged):
    assert (late_fall(points), has_converged(points)) == (pytest.approx(fall), converged)


def trained(**systems):
    """Each system is its base, and a list of losses for each seed. Ten would be a full run."""
    plans, records = [], {name: {} for name in systems}
    for name, (base, *seeds) in systems.items():
        plans.append(SystemPlan(name=name, seeds=[1, 2], splits=[], base=base, borrows=not seeds))
        for seed, losses in enumerate(seeds, 1):
            record = {"dev_losses": curve(*losses), "updates": 100 * len(losses)}
            records[name][seed] = record | ({"stopped_early": True} if 2 < len(losses) < 10 else {})
    pair = PairPlan(name="en-de", systems=plans)
    warnings = Trainings(pair, plans, lambda one: records[one.name].values()).warnings()
    return SimpleNamespace(pair=pair, training=lambda one: records[one.name]), list(warnings)


FLAT, FALLING, STOPPED = [3] * 10, [4 - n / 10 for n in range(10)], [4, 3, 3, 3]


def test_a_system_inherits_the_caveat_of_the_model_that_it_uses():
    evidence, warnings = trained(
        baseline=(None, FALLING, FLAT),
        flat=(None, FLAT, FLAT),
        mbr=("baseline",),
        finetune=("flat", [3], [3]),
    )
    said = [caveat(evidence, system) for system in evidence.pair.systems]
    assert said == ["not converged: baseline", "", "not converged: baseline", ""]
    (warning,) = warnings
    assert "baseline (by 0.200, in 1 of 2 seeds)" in warning and "`training.updates`" in warning


def test_unequal_updates_are_named_only_where_early_stopping_caused_them():
    evidence, warnings = trained(
        baseline=(None, FLAT, STOPPED),
        alike=(None, FLAT, STOPPED),
        full=(None, FLAT, FLAT),
        once=(None, [3], [3]),
    )
    baseline, alike, full, once = evidence.pair.systems
    assert caveat(evidence, baseline, alike) == caveat(evidence, full, once) == ""
    assert caveat(evidence, baseline, full) == (
        "early stopping gave unequal updates: baseline 400 to 1,000, full 1,000"
    )
    unknown, unequal = warnings
    assert "have converged: once." in unknown and "remove `patience`" in unequal
