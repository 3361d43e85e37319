"""Which systems may be fine-tuned, and the controls that they get."""

import pytest

from shortmt.errors import UserError
from shortmt.study.jobs import Names, TrainJob
from shortmt.study.plan import plan
from shortmt.study.schema.load import validate
from shortmt.study.schema.study import study_in
from shortmt.study.schema.systems import lacks_its_remedy

READY = {"name": "baseline", "pretrained": {"en-de": "a/model"}}
TUNED = {"name": "tuned", "finetune": True}
CHECKPOINT = {"en-de": {"fairseq": "model.pt", "vocabulary": "dict.txt"}}


def study_of(*systems, **keys):
    pairs = {"en-de": {"corpus": {"file": "a.tsv"}}}
    return validate({"name": "s", "pairs": pairs, "systems": list(systems)} | keys)


def job_of(study, system):
    return TrainJob.of(study, Names(pair="en-de", system=system, seed=1))


@pytest.mark.parametrize(
    "mix", [{"case": True}, {"fragments": True}, {"temperature": 2}, {"thin": 0.5}]
)
def test_a_changed_mix_gets_a_control_that_is_alike_in_all_else(mix):
    same = TUNED | {"lora": 4, "protect": True}
    study = study_of(READY, same | mix)
    (pair,) = plan(study, [])
    assert pair.control(pair.system("tuned")).name == "tuned-control"
    natural = job_of(study_of(READY, same | {"name": "tuned-control"}), "tuned-control")
    assert job_of(study, "tuned-control") == natural
    assert study_in(study.model_dump(mode="json")).systems == study.systems


def test_a_listed_control_serves_and_one_serves_many():
    listed = study_of(READY, TUNED | {"case": True}, TUNED | {"name": "plain"})
    assert [one.name for one in listed.systems] == ["baseline", "tuned", "plain"]
    others = [TUNED | {"name": "b", "thin": 0.5}, TUNED | {"name": "c", "thin": 0.5, "lora": 2}]
    names = [one.name for one in study_of(READY, TUNED | {"case": True}, *others).systems]
    assert names[4:] == ["tuned-control", "c-control"]


def controls_in(*systems):
    """Each system's control, and the names of the systems that are trained."""
    study = study_of(*systems)
    assert study_in(study.model_dump(mode="json")).systems == study.systems
    (pair,) = plan(study, [])
    trained = [one.name for one in pair.systems if one.trains]
    return {one.name: pair.control(one).name for one in pair.systems if one.control}, trained


def test_a_model_from_scratch_gets_a_control_and_the_others_stay_as_they_are():
    assert controls_in("baseline", "upsample", "finetune") == (
        {"finetune": "finetune-control"},
        ["baseline", "upsample", "finetune", "finetune-control"],
    )
    study = study_of("baseline", "finetune")
    own, control = job_of(study, "finetune"), job_of(study, "finetune-control")
    assert own.updates(0) == control.updates(0)
    assert (own.sampling, control.sampling, control.base) == ("sentences", "natural", "baseline")
    assert (
        controls_in("baseline", TUNED, "mbr", {"name": "x", "base": "tuned", "mbr": "ter"})[0] == {}
    )


def test_a_remedy_on_top_is_also_on_top_of_the_control_and_trains_nothing():
    on_top = {"name": "top", "base": "finetune", "length_reward": "ter", "mbr": "both"}
    controls, trained = controls_in("baseline", "finetune", on_top, TUNED)
    assert controls == {"finetune": "tuned", "top": "top-control"}
    assert trained == ["baseline", "finetune", "tuned"]
    control = study_of("baseline", "finetune", on_top, TUNED).system("top-control")
    assert control.own_keys == {"base": "tuned", "length_reward": "ter", "mbr": "both"}


@pytest.mark.parametrize("mix", [{}, {"fragments": True}])
@pytest.mark.parametrize(
    ("base", "start"), [("finetune", "finetune-control"), ("upsample", "baseline")]
)
def test_a_chain_is_judged_against_one_with_no_remedy_in_any_step(base, start, mix):
    systems = "baseline", base, TUNED | {"base": base} | mix
    assert controls_in(*systems)[0]["tuned"] == "tuned-chain-control"
    control = study_of(*systems).system("tuned-chain-control")
    assert control.own_keys == {"base": start, "finetune": True}


def test_a_grid_on_a_fine_tuned_model_and_a_system_on_a_point_get_controls():
    grid = {"name": "g", "base": "finetune", "grid": {"mbr": ["chrf", "ter"]}}
    controls, trained = controls_in("baseline", "finetune", grid)
    assert controls["g.mbr-ter"] == "g-control.mbr-ter" and len(trained) == 3
    grid = {"name": "finetune", "grid": {"finetune.rate": [1, 2]}}
    on_top = {"name": "top", "base": "finetune.rate-2", "mbr": "ter"}
    assert controls_in("baseline", grid, on_top)[0]["top"] == "top-control"
    assert (
        study_of("baseline", grid, on_top).system("top-control").base == "finetune-control.rate-2"
    )


def test_a_control_takes_no_listed_systems_name():
    taken = {"name": "finetune-control", "finetune": {"share": 0.5}}
    assert controls_in("baseline", "finetune", taken)[0] == {"finetune": "finetune-control2"}


def test_only_the_remedies_that_change_the_models_input_reach_training():
    tuned = job_of(study_of(READY, TUNED | {"protect": True, "guard": True}), "tuned")
    assert [one.name for one in tuned.tuning.presenting] == ["protect"]
    reusing = {"name": "x", "base": "tuned", "guard": True}
    assert study_of(READY, TUNED | {"normalise": True}, reusing).system("x").normalise


def test_a_model_from_scratch_ignores_the_settings_for_pretrained_ones():
    changed = study_of("baseline", TUNED, finetune={"pretrained": {"updates": 5}})
    assert job_of(changed, "tuned") == job_of(study_of("baseline", TUNED), "tuned")


@pytest.mark.parametrize(
    ("systems", "words"),
    [
        ([READY | {"pretrained": CHECKPOINT}, TUNED], "fairseq checkpoint from outside"),
        (["baseline", TUNED | {"lora": 4}], "LoRA needs a `pretrained` base"),
        ([READY, {"name": "x", "lora": 4}], "needs `finetune: true`"),
        ([READY | {"name": "t5", "finetune": True}], "`base: t5` and `finetune: true`"),
        ([READY, TUNED | {"context": "source"}], "`systems[1].context`"),
    ],
)
def test_a_mistake_is_refused(systems, words):
    with pytest.raises(UserError) as refused:
        study_of(*systems)
    assert words in str(refused.value)


def test_fine_tuning_needs_training_text():
    with pytest.raises(UserError, match="`train` is missing, and 'tuned' needs it"):
        study_of(READY, TUNED, pairs={"en-de": {"halves": {"file": "a.tsv"}}})


LONGER = {"training": {"updates": 300_000}}


@pytest.mark.parametrize("remedy", [{"sampling": "sentences"}, {"context": "source"}])
def test_a_remedy_with_updates_of_its_own_gets_a_control_and_so_does_what_decodes_with_it(remedy):
    long, voted = (
        {"name": "long"} | remedy | LONGER,
        {"name": "voted", "base": "long", "mbr": "chrf"},
    )
    study = study_of("baseline", long, voted)
    assert study_in(study.model_dump(mode="json")).systems == study.systems
    (pair,) = plan(study, [])
    controls = {one.name: one.control for one in pair.systems if one.control}
    assert controls == {"long": "long-control", "voted": "voted-control"}
    plain = study_of("baseline", {"name": "long-control"} | LONGER)
    assert job_of(study, "long-control") == job_of(plain, "long-control")
    assert study.owner("voted-control").name == "long-control"


def test_no_control_is_added_where_the_baseline_trains_as_long():
    study = study_of({"name": "baseline"} | LONGER, {"name": "upsample"} | LONGER)
    assert [(one.name, one.control) for one in plan(study, [])[0].systems] == [
        ("baseline", None),
        ("upsample", None),
    ]


@pytest.mark.parametrize(
    ("system", "key"),
    [
        ({"name": "length-reward", "mbr": "chrf"}, "length_reward"),
        ({"name": "guard", "protect": True}, "guard"),
        ({"name": "guard", "protect": True, "guard": True}, None),
        ({"name": "context", "in_context": True}, None),
    ],
)
def test_a_system_that_only_bears_a_remedys_name_is_found(system, key):
    assert lacks_its_remedy(study_of("baseline", system).systems[1].model_dump()) == key
