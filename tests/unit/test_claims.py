import numpy as np
import pytest

from made_up import SHORT, MadeUp
from shortmt.study.plan import plan
from shortmt.study.schema.study import Study
from shortmt.study.tables.claims import CLAIMS, claims
from shortmt.study.tables.evidence import Evidence
from shortmt.tsv import read_table, write_table

STEP = 0.19
SITES = "enc-san dec-san can"
ON_SHORT = SHORT.astype(int)
# For each claim: the rates to move, where, and the way that makes it hold.
PLANTS = {
    "short-worse": ("over under", {}, +ON_SHORT),
    "nmt-gain-small": ("over under", {"system": "pbsmt"}, -ON_SHORT),
    "short-over": ("over", {}, +ON_SHORT),
    "short-mistranslation": ("mistranslation", {}, +ON_SHORT),
    "long-misorder": ("misorder", {}, -ON_SHORT),
    "beam-under": ("under", {"beam": 100, "alpha": 0.6}, +1),
    "alpha-over": ("over", {"beam": 4, "alpha": 1}, +1),
    "tuning-no-help": ("over under", {"beam": 4, "alpha": 0.6}, -1),
    "short-miscalibrated": ("gap", {}, +ON_SHORT),
    "upsample-helps": ("over under", {"system": "upsample"}, -ON_SHORT),
    "upsample-over": ("over", {"system": "upsample"}, -ON_SHORT),
    "upsample-calibrates": ("gap", {"system": "upsample"}, -ON_SHORT),
    "upsample-under": ("under", {"system": "upsample"}, +ON_SHORT),
    "sentences-beat-tokens": ("over under", {"system": "upsample-tokens"}, +ON_SHORT),
    "thin-hurts": ("over under", {"system": "thin"}, +ON_SHORT),
    "can-most-uncertain": ("can", {}, +1),
    "short-uncertain": (SITES, {}, +ON_SHORT),
    "tm-helps": ("over under", {"system": "tm"}, -ON_SHORT),
    "tm-mistranslation": ("mistranslation", {"system": "tm"}, -ON_SHORT),
    "tm-under": ("under", {"system": "tm"}, -ON_SHORT),
    "tm-certainty": (SITES, {"system": "tm"}, -ON_SHORT),
    "tm-over": ("over", {"system": "tm"}, +ON_SHORT),
}
NEEDS = {"gap": "calibration", "can": "uncertainty", SITES: "uncertainty"}


def planted(rates, place, amount):
    def plant(what, **where):
        return amount if what in rates.split() and place.items() <= where.items() else 0

    return plant


def claims_of(folder, plant=lambda what, **where: 0, **keys):
    return MadeUp(folder, plant, **keys).built("claims").set_index("claim")


@pytest.mark.parametrize(("way", "verdict"), [(1, "holds"), (-1, "contradicted")])
@pytest.mark.parametrize("claim", PLANTS)
def test_a_planted_effect_gives_its_verdict(tmp_path, claim, way, verdict):
    rates, place, direction = PLANTS[claim]
    other = place.get("system", "")
    systems = sorted({"baseline", other, other.partition("-")[0]} - {""})
    analyses = ["sweep"] if "beam" in place else [NEEDS[rates]] if rates in NEEDS else []
    plant = planted(rates, place, way * direction * STEP)
    row = claims_of(tmp_path, plant, systems=systems, analyses=analyses).loc[claim]
    assert row["verdict"] == verdict
    if (claim, verdict) == ("tuning-no-help", "holds"):  # The default is compared with itself.
        assert row["effect"] == 0 and row[["low", "high"]].isna().all()
        assert "chooses the default" in row["note"]
    else:
        assert row["low"] < row["effect"] < row["high"]


@pytest.mark.parametrize(
    ("extra", "verdict"), [(0, "holds"), (0.15, "contradicted"), (-0.15, "contradicted")]
)
def test_right_length(tmp_path, extra, verdict):
    found = claims_of(tmp_path, planted("over", {}, extra), systems=["lstm"])
    assert found.loc["right-length", "verdict"] == verdict


def test_a_transformer_that_is_called_lstm_is_no_test_of_the_lstms_length(tmp_path):
    found = claims_of(tmp_path, systems=[{"name": "lstm", "sampling": "sentences"}])
    assert "is a Transformer" in found.loc["right-length", "note"]


@pytest.mark.parametrize(
    ("r2", "verdict"), [(0.99, "holds"), (0.9, "contradicted"), (0.95, "undecided")]
)
def test_toy_counter(tmp_path, r2, verdict):
    found = claims_of(tmp_path, planted("toy", {}, r2), analyses=["toy"]).loc["toy-counter"]
    # The five seeds lie 0.001 apart: t(4) = 2.776, times a standard error of 0.000707.
    assert found[["low", "high"]].tolist() == pytest.approx(
        [r2 - 0.001963, r2 + 0.001963], abs=1e-6
    )
    assert found["verdict"] == verdict


@pytest.mark.parametrize(
    ("trained", "untrained", "verdict"),
    [(0.97, 0.5, "holds"), (0.8, 0.5, "contradicted"), (0.95, 0.99, "contradicted")],
)
def test_length_probe_needs_a_high_r2_and_a_lead(tmp_path, trained, untrained, verdict):
    def plant(what, **where):
        return {"error": 1 - trained, "error_untrained": 1 - untrained}.get(what, 0)

    found = claims_of(tmp_path, plant, systems=["lstm"], analyses=["probe"]).loc["length-probe"]
    assert found["verdict"] == verdict and found["effect"] == pytest.approx(trained, abs=0.02)


def test_every_claim_has_a_row_and_one_that_lacks_its_records_says_which(tmp_path):
    found = claims_of(tmp_path)
    assert (
        set(found.index) == set(CLAIMS) == {*PLANTS, "right-length", "toy-counter", "length-probe"}
    )
    assert found.loc["short-over", "verdict"] == "undecided"
    assert found.loc["tm-helps", "note"] == "the study has no system 'tm'"
    assert "'sweep'" in found.loc["beam-under", "note"]
    assert found[found["verdict"] == "not-run"][["effect", "low", "high"]].isna().all(axis=None)


def test_verdicts_rest_on_test_and_not_on_dev(tmp_path):
    found = claims_of(tmp_path, planted("over", {"split": "dev"}, SHORT * STEP))
    assert found.loc["short-over", "verdict"] == "undecided"


def test_tuning_chooses_on_dev_even_if_test_has_a_better_cell(tmp_path):
    def plant(what, split="", beam=0, alpha=0, **_):
        best = {"dev": (100, -1), "test": (100, 1)}.get(split)
        return -STEP * (what == "over" and (beam, alpha) == best)

    row = claims_of(tmp_path, plant, analyses=["sweep"]).loc["tuning-no-help"]
    assert "beam 100 alpha -1" in row["note"] and abs(row["effect"]) < 8


def test_cross_attention_must_lead_both_other_sites(tmp_path):
    found = claims_of(tmp_path, planted("enc-san", {}, -STEP), analyses=["uncertainty"])
    assert found.loc["can-most-uncertain", "verdict"] == "undecided"


def test_a_phrase_based_system_with_less_data_is_no_test_of_the_claim(tmp_path):
    row = claims_of(tmp_path, planted("capped", {}, 1), systems=["baseline", "pbsmt"]).loc[
        "nmt-gain-small"
    ]
    assert row["verdict"] == "not-run" and "239 of 240" in row["note"]


@pytest.mark.parametrize(("pair", "gain"), [("en-de", -2.91), ("zh-en", -2.57), ("en-fr", np.nan)])
def test_the_papers_figure_stands_beside_ours_for_its_pairs(tmp_path, pair, gain):
    assert claims_of(tmp_path, pair=pair).loc["upsample-helps", "paper"] == pytest.approx(
        gain, nan_ok=True
    )


def test_one_seed_is_said_to_leave_training_out(tmp_path):
    assert "leaves training out" in claims_of(tmp_path, seeds=[1]).loc["short-over", "note"]


def test_a_pretrained_baseline_settles_no_claim_about_training(tmp_path):
    systems = [{"name": "baseline", "pretrained": {"en-de": "unused"}}, "upsample", "thin"]
    verdicts = claims_of(tmp_path, systems=systems)["verdict"]
    assert (
        set(verdicts[["upsample-helps", "thin-hurts"]]) == {"not-run"} != {verdicts["short-over"]}
    )


@pytest.mark.parametrize(
    ("key", "value"), [("finetune", True), ("fragments", True), ("mbr", "chrf"), ("temperature", 2)]
)
def test_thinning_is_not_judged_on_a_system_that_does_more(tmp_path, key, value):
    systems = ["baseline", {"name": "thin", "thin": 0.1, key: value}]
    plant = planted("over under", {"system": "thin"}, STEP * ON_SHORT)
    row = claims_of(tmp_path, plant, systems=systems).loc["thin-hurts"]
    assert row["verdict"] == "not-run" and f"`{key}`" in row["note"]


def test_no_claim_compares_systems_that_differ_in_a_key_that_it_does_not_know(tmp_path):
    systems = ["baseline", "upsample", "upsample-tokens", "tm", "thin", "pbsmt"]
    space = MadeUp(tmp_path, systems=systems, analyses=["calibration", "uncertainty"], seeds=[1])
    study = Study.model_validate(space.values)
    (pair,) = plan(study, study.analyses)

    def not_run():
        rows = claims.rows(Evidence(space.layout, pair, study.buckets, study.statistics))
        return {row["claim"]: row["note"] for row in rows if row["verdict"] == "not-run"}

    before = not_run()
    for system in pair.systems:
        system.recipe["new_key"] = system.name
    refused = {claim: note for claim, note in not_run().items() if claim not in before}
    assert set(refused) == {claim for claim, (_, place, _) in PLANTS.items() if "system" in place}
    assert all("also differ in `new_key`" in note for note in refused.values())


@pytest.mark.parametrize("ready_made", [["upsample"], ["baseline"], ["baseline", "upsample"]])
def test_ready_made_output_settles_a_remedys_claim_only_against_its_like(tmp_path, ready_made):
    output = {"hypotheses": {"en-de": {"test": "unused"}}}
    systems = [{"name": n, **output} if n in ready_made else n for n in ("baseline", "upsample")]
    row = claims_of(tmp_path, systems=systems, seeds=[1]).loc["upsample-helps"]
    assert (row["verdict"] == "not-run") == (len(ready_made) == 1)
    assert ("`hypotheses`" if len(ready_made) == 1 else "is not checked") in row["note"]


def test_a_length_that_a_reward_was_fitted_to_is_not_the_lstms_own(tmp_path):
    systems = [{"name": "lstm", "architecture": "lstm", "length_reward": "length"}]
    assert claims_of(tmp_path, systems=systems).loc["right-length", "verdict"] == "not-run"


@pytest.mark.parametrize(("short", "has_interval"), [(1, False), (3, True)])
def test_a_few_short_segments_without_an_error_settle_nothing(tmp_path, short, has_interval):
    space = MadeUp(tmp_path, planted("misorder", {}, np.where(SHORT, -0.2, -0.17)), seeds=[1])
    file = space.layout.data("en-de").segments("test")
    lengths = np.where(SHORT & (SHORT.cumsum() <= short), 8, 15)
    write_table(file, read_table(file).assign(subwords=lengths, document=0))
    row = space.built("claims").set_index("claim").loc["long-misorder"]
    assert row["effect"] < -2 and row["verdict"] == "undecided"
    assert row["high"] > 0 if has_interval else "too few segments" in row["note"]


@pytest.mark.parametrize(
    ("claim", "keys", "note"),
    [
        ("thin-hurts", {"systems": ["baseline", {"name": "thin", "mbr": "ter"}]}, "no key `thin`"),
        (
            "short-miscalibrated",
            {"analyses": ["calibration"], "buckets": {"edges": [20]}},
            "itself the one with most training data",
        ),
    ],
)
def test_a_study_that_cannot_test_a_claim_says_why(tmp_path, claim, keys, note):
    row = claims_of(tmp_path, **keys).loc[claim]
    assert row["verdict"] == "not-run" and note in row["note"]
