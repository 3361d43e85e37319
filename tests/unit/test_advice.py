"""Which system is advised, on made-up records with planted effects."""

import pytest

from helpers import write
from made_up import SHORT, SIZE, MadeUp
from shortmt.metrics.chrf import CHRF_COUNTS
from shortmt.report.findings import against_the_baseline
from shortmt.report.grid import difference_grids
from shortmt.report.latex import latex_tables
from shortmt.report.power import power_section
from shortmt.study.reporting.advice import advice_text
from shortmt.study.reporting.terminal import before_and_after
from shortmt.text.buckets import Buckets
from shortmt.tsv import read_table, write_table

GAIN = -0.15


def advised(folder, effects, spoil_chrf=(), **keys):
    """`effects` has each system's change in the rate of over-translation, on dev and on test."""

    def plant(what, system=None, split=None, **_):
        return effects[system][split == "test"] if what == "over" and system in effects else 0

    space = MadeUp(folder, plant, systems=["baseline", *effects], **keys)
    for system in spoil_chrf:
        file = space.layout.run("en-de", system, 1).records("dev")
        write_table(file, read_table(file).assign(**{CHRF_COUNTS[2]: 0}))
    table = space.built("advice")
    return table.set_index("system"), " ".join(advice_text(table))


def test_the_best_on_dev_is_advised_whatever_test_says(tmp_path):
    table, said = advised(tmp_path, {"tm": (GAIN, 0.1), "upsample": (GAIN / 2, GAIN)})
    assert table["verdict"].tolist() == ["baseline", "advised", "eligible"]
    assert table.loc["tm", "test_ter"] == pytest.approx(10, abs=3)
    assert said.startswith("Use tm.") and "Test does not confirm its gain" in said
    assert f"by {table.loc['tm', 'test_ter']:+.1f} (95% interval" in said


def test_a_gain_that_costs_chrf_or_the_long_texts_is_not_advised(tmp_path):
    effects = {"tm": (GAIN, 0), "upsample": (GAIN * SHORT + 0.05 * ~SHORT, 0), "thin": (GAIN, 0)}
    table, said = advised(tmp_path, effects | {"fragments": (0.1, GAIN)}, spoil_chrf=["tm"])
    assert table["verdict"].tolist()[1:] == [
        "loses-chrf",
        "may-lose-overall",
        "experiment",
        "no-gain",
    ]
    assert said.startswith("No remedy helps: keep baseline.") and "0.3 TER" in said


@pytest.mark.parametrize(
    ("column", "spoiled", "verdict"),
    [
        ("adequacy", 0.7, "loses-meaning"),
        ("hallucination_flag", 1, "loses-meaning"),
        ("adequacy", 0.9, "advised"),
    ],
)
def test_a_gain_that_costs_meaning_is_not_advised(tmp_path, column, spoiled, verdict):
    def plant(what, system=None, **_):
        return GAIN * (what == "over" and system == "tm")

    space = MadeUp(tmp_path, plant, systems=["baseline", "tm"], scoring={"semantic": "small"})
    for file in space.layout.folder.glob("en-de/*/seed*/*.records.tsv"):
        records = read_table(file).assign(adequacy=0.8, hallucination_flag=0)
        if file.parts[-3] == "tm":
            records.loc[SHORT, column] = spoiled
        write_table(file, records)
    table = space.built("advice")
    assert table["verdict"].tolist() == ["baseline", verdict]
    assert "lose no chrF or adequacy" in " ".join(advice_text(table))


def test_a_gain_that_seeds_leave_in_doubt_is_not_called_none(tmp_path):
    def plant(what, system=None, seed=0, **_):
        return -0.05 * seed * (what == "over" and system == "tm")

    table = MadeUp(tmp_path, plant, systems=["baseline", "tm"], seeds=[1, 3]).built("advice")
    said = " ".join(advice_text(table))
    assert said.startswith("No remedy helps for certain") and "The nearest is tm" in said


def test_the_margin_is_the_studys(tmp_path):
    effects = {"upsample": (GAIN * SHORT + 0.05 * ~SHORT, GAIN)}
    table, said = advised(tmp_path, effects, advice={"margin": 8})
    assert table.loc["upsample", "verdict"] == "advised"
    assert "8 TER" in said and "not confirm" not in said


def test_seeds_are_paired_only_with_the_model_that_a_system_builds_on(tmp_path):
    def plant(what, system=None, seed=0, **_):
        return 0.15 * seed - 0.1 * (system != "baseline") if what == "over" else 0

    table = MadeUp(tmp_path, plant, systems=["baseline", "mbr", "tm"]).built("comparisons")
    rows = table.query("split == 'test' and bucket == 'all' and metric == 'ter'").set_index(
        "system"
    )
    assert rows.loc["mbr", "high"] < -5 and rows.loc["tm", "high"] > 5


def test_a_system_that_reads_references_is_never_advised(tmp_path):
    table, said = advised(tmp_path, {"tm-pair": (GAIN, GAIN), "tm": (GAIN / 2, 0)})
    assert table.loc["tm-pair", "verdict"] == "reads-references" and said.startswith("Use tm.")


def test_the_analyses_pair_seeds_as_the_comparisons_do(tmp_path):
    def plant(what, system=None, seed=0, **_):
        return (seed - 1) ** 2 / 2 + 1.5 * (system != "baseline") if what == "can" else 0

    space = MadeUp(
        tmp_path, plant, systems=["baseline", "finetune", "tm"], analyses=["uncertainty"]
    )
    where = "metric == 'uncertainty_change' and site == 'can' and bucket == 'all'"
    low = space.built("analyses").query(where).set_index("system")["low"]
    assert low["finetune"] > 0 > low["tm"]


def test_the_gain_of_a_recipe_is_credited_to_none_of_its_parts(tmp_path):
    table, said = advised(tmp_path, {"finetune": (GAIN, GAIN), "mbr": (0, 0)})
    assert table["differs_in"].tolist()[1:] == ["finetune sampling", "mbr", "finetune"]
    assert "several keys (finetune, sampling)" in said


def tuned(folder, own, control):
    """`finetune` and its control, each with a change in the rate of over-translation."""
    effects = {"finetune": own, "finetune-control": control}

    def plant(what, system=None, **_):
        return effects.get(system, 0) if what == "over" else 0

    return MadeUp(folder, plant, systems=["baseline", "finetune"])


@pytest.mark.parametrize(
    ("own", "control", "verdicts", "against", "words"),
    [
        (GAIN, GAIN / 3, ["advised", "eligible"], "finetune-control", "its own remedies add -"),
        (GAIN / 2, GAIN, ["no-gain", "advised"], "finetune-control", "Use finetune-control."),
        (0.1, 0.3, ["no-gain", "no-gain"], "baseline", "No remedy helps: keep baseline."),
        # It has the lowest TER on short texts and would qualify against the baseline.
        (
            -0.2 * SHORT - 0.05 * ~SHORT,
            GAIN,
            ["may-lose-overall", "advised"],
            "finetune-control",
            "does not qualify against its control, finetune-control (may lose overall)",
        ),
    ],
)
def test_a_longer_training_must_qualify_against_its_control(
    tmp_path, own, control, verdicts, against, words
):
    table = tuned(tmp_path, own, control).built("advice")
    assert table["verdict"].tolist()[1:] == verdicts
    assert table["judged_against"].tolist()[1:] == [against, "baseline"]
    assert words in " ".join(advice_text(table))


def test_every_comparison_of_a_longer_training_is_with_its_control(tmp_path):
    space = tuned(tmp_path, GAIN / 3, GAIN)
    tables = {name: space.built(name) for name in ("summary", "comparisons", "power")}
    for name in ("comparisons", "power"):
        against = dict(tables[name][["system", "baseline"]].to_numpy())
        assert against == {"finetune": "finetune-control", "finetune-control": "baseline"}
    rows = tables["comparisons"].query("split == 'test' and bucket == 'all' and metric == 'ter'")
    assert rows["delta"].tolist() == pytest.approx([10, -15], abs=2)
    said = " ".join(against_the_baseline(tables["comparisons"], "[1,10]", {}))
    assert "than the control finetune-control: " in said and "than baseline: " in said
    grid = difference_grids(tables["comparisons"], "[1,10]")["Overall quality"]
    assert [row[1] for row in [grid.head, *grid.groups[0]]] == ["against", *against.values()]
    assert "against baseline, or its control" in power_section(tables["power"])["legend"]
    assert "For finetune, a mark" in dict(latex_tables(tables, "[1,10]"))["short-texts.test"]


def test_the_terminal_shows_the_advised_systems_best_and_worst_short_outputs(tmp_path):
    def plant(what, system=None, **_):
        return GAIN * (what == "over" and system == "tm")

    space = MadeUp(tmp_path, plant, systems=["baseline", "tm"])
    tables = space.built("advice"), space.built("summary")
    for name, spoiled in (("baseline", 3), ("tm", 6)):  # Every third row is short.
        run = space.layout.run("en-de", name, 1)
        write(run.hypotheses("test"), [f"{name} {row}" for row in range(SIZE)])
        records = read_table(run.records("test"))
        records.loc[spoiled, list(CHRF_COUNTS[2::3])] = 0  # No n-gram of this output matches.
        write_table(run.records("test"), records)
    said = list(before_and_after(space.layout, *tables, Buckets(), 1, {}))
    assert "Before (baseline) and after (tm)" in said[0] and "TER" in said[1]
    shown = [line.split()[1:] for line in said if line.startswith(("    before", "    after"))]
    assert shown[:2] == [["baseline", "3"], ["tm", "3"]]
    assert shown[-2:] == [["baseline", "6"], ["tm", "6"]]
