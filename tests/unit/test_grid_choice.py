"""Which point of a grid is chosen, and where it stands in, on made-up records."""

import pandas as pd
import pytest

from made_up import SHORT, MadeUp
from shortmt.errors import UserError
from shortmt.study.plan import plan
from shortmt.study.reporting.advice import advice_grid, advice_text, points_grids, points_text
from shortmt.study.schema.load import validate
from shortmt.study.tables.claims import claims
from shortmt.study.tables.evidence import Evidence
from shortmt.study.tables.grid_choice import system_for

GAIN = -0.15
WARM = {"name": "upsample", "grid": {"temperature": [2, 3, 5]}}
TWO, THREE, FIVE = (f"upsample.temperature-{value}" for value in (2, 3, 5))


def made_up(folder, systems, effects, **keys):
    """`effects` has a system's change in the rate of over-translation, on dev and on test."""

    def plant(what, system=None, split=None, seed=None, **_):
        own = effects.get((system, seed), effects.get(system))
        return own[split == "test"] if what == "over" and own else 0

    return MadeUp(folder, plant, systems=systems, **{"seeds": [1, 2]} | keys)


def chosen(space):
    table = space.built("grid")
    return table[table["chosen"] == 1]["system"].tolist()


def test_the_best_on_dev_stands_for_the_grid_and_test_has_no_say(tmp_path):
    space = made_up(tmp_path, ["baseline", WARM], {THREE: (GAIN, 0.1), FIVE: (GAIN / 2, GAIN)})
    assert chosen(space) == [THREE]
    table, written = space.table("grid").set_index("system"), space.layout.table("grid").read_text()
    dev = pd.concat(
        pd.read_csv(space.layout.run("en-de", FIVE, seed).records("dev"), sep="\t")[SHORT]
        for seed in (1, 2)
    )
    edits = dev[["over", "under", "mistranslation", "misorder"]].sum().sum()
    assert table.loc[FIVE, "short_ter"] == pytest.approx(100 * edits / (2 * 80 * 8), abs=1e-3)
    assert table.loc[TWO, "behind_low"] < 15 < table.loc[TWO, "behind_high"]
    (shown,) = points_grids(space.table("grid")).values()
    assert [row[:2] for row in shown.groups[0] if row[0]] == [["chosen", "temperature=3"]]
    assert "upsample stands for temperature=3" in next(points_text(space.table("grid")))

    advice = space.built("advice").set_index("system")
    assert list(advice.index) == ["baseline", "upsample"]
    assert advice.loc["upsample", "test_ter"] == pytest.approx(10, abs=4)
    assert advice.loc["upsample", "differs_in"] == "sampling temperature"
    assert "chosen on dev: temperature=3" in advice.loc["upsample", "note"]
    (pair,) = plan(validate(space.values), [])
    assert [system_for(space.layout, pair, name) for name in ("upsample", TWO)] == [THREE, TWO]

    for file in space.layout.folder.rglob("test.records.tsv"):
        file.unlink()
    space.built("grid")
    assert space.layout.table("grid").read_text() == written


@pytest.mark.parametrize(("rule", "point"), [("advice", THREE), ("short_ter", TWO), ("ter", FIVE)])
def test_each_rule_chooses_its_own_point(tmp_path, rule, point):
    effects = {
        TWO: (-0.2 * SHORT + 0.1 * ~SHORT, 0),
        THREE: (-0.13 * SHORT - 0.1 * ~SHORT, 0),
        FIVE: (-0.02 * SHORT - 0.2 * ~SHORT, 0),
    }
    space = made_up(tmp_path, ["baseline", WARM | {"choose_by": rule}], effects, seeds=[1, 2, 3])
    assert chosen(space) == [point]


def test_the_choice_is_over_seeds_and_is_made_even_if_no_point_qualifies(tmp_path):
    effects = {(TWO, 1): (-0.1, 0), (TWO, 2): (0.5, 0), THREE: (0.1, 0), FIVE: (0.3, 0)}
    space = made_up(tmp_path, ["baseline", WARM], effects)
    assert chosen(space) == [THREE]
    assert "no point qualifies" in space.table("grid")["note"][1]


def test_the_baselines_grid_is_chosen_first_and_others_are_judged_against_its_choice(tmp_path):
    baseline = {"name": "baseline", "grid": {"decoding.beam": [2, 8]}}
    space = made_up(tmp_path, [baseline, WARM], {"baseline.beam-8": (GAIN, 0), TWO: (GAIN / 2, 0)})
    assert chosen(space) == ["baseline.beam-8", TWO]
    assert set(space.table("grid")["verdict"].dropna()) == {"no-gain"}
    advice = space.built("advice").set_index("system")
    assert advice.loc["baseline", ["beam", "training_updates"]].tolist() == [8, 9]
    assert advice.loc["upsample", "differs_in"] == "decoding.beam sampling temperature"


def test_a_grid_that_has_not_run_has_no_point_to_translate_with(tmp_path):
    space = made_up(tmp_path, ["baseline", WARM], {}, seeds=[1])
    with pytest.raises(UserError, match="No point of the grid 'upsample'"):
        system_for(space.layout, plan(validate(space.values), [])[0], "upsample")
    assert len(space.built("corpus"))  # The data's tables wait for no training.


def test_a_claim_allows_its_remedys_settings_and_no_others(tmp_path):
    systems = [
        "baseline",
        WARM,
        "upsample-tokens",
        {"name": "tm", "memory": {"floor": 0.5}},
        {"name": "thin", "model": {"width": 64}},
    ]
    space = made_up(tmp_path, systems, {FIVE: (GAIN, GAIN)}, seeds=[1, 2, 3])
    space.built("grid")
    study = validate(space.values)
    evidence = Evidence(space.layout, plan(study, [])[0], study.buckets, study.statistics)
    rows = {row["claim"]: row for row in claims.rows(evidence)}
    assert rows["upsample-helps"]["verdict"] == "holds"
    assert "has temperature=5; upsample was chosen on dev" in rows["upsample-helps"]["note"]
    assert "tm has memory.floor=0.5" in rows["tm-helps"]["note"]
    for claim, key in (("sentences-beat-tokens", "temperature"), ("thin-hurts", "model.width")):
        assert rows[claim]["verdict"] == "not-run" and f"`{key}`" in rows[claim]["note"]


def test_a_fine_tuned_points_gain_is_stated_beside_its_own_controls(tmp_path):
    system = {"name": "finetune", "grid": {"finetune.rate": [1, 2]}}
    effects = {
        "finetune.rate-2": (GAIN, GAIN),
        "finetune-control.rate-2": (GAIN * 2 / 3, GAIN * 2 / 3),
        "finetune-control.rate-1": (0.2, 0.2),
    }
    space = made_up(tmp_path, ["baseline", system], effects, seeds=[1, 2, 3])
    assert chosen(space) == ["finetune.rate-2"]
    table = space.built("advice")
    assert table["system"].tolist() == ["baseline", "finetune", "finetune-control"]
    row = table.iloc[1]
    assert row["control"] == "finetune-control"
    assert row["test_control_ter"] == pytest.approx(-10, abs=4)
    parts = row["test_control_ter"] + row["test_beyond_control_ter"]
    assert parts == pytest.approx(row["test_ter"], abs=1e-3)
    said = f"the control has {row['test_control_ter']:+.1f} of its {row['test_ter']:+.1f} TER"
    assert said in " ".join(advice_text(table))


def test_a_gain_from_lookup_is_marked(tmp_path):
    systems = ["baseline", "finetune", {"name": "copy", "lookup": True}]
    effects = {"copy": (GAIN, GAIN), "finetune": (GAIN / 2, 0)}
    table = made_up(tmp_path, systems, effects, seeds=[1, 2, 3]).built("advice")
    assert table["lookup"].tolist() == [0, 0, 1, 0]
    said = " ".join(advice_text(table))
    assert "Use copy." in said and "The best system without `lookup` is finetune" in said
    assert advice_grid(table).groups[0][0][0] == "copy (lookup)"
