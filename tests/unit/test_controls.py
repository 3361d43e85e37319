"""Which systems may be fine-tuned, and the controls that they get."""

import pytest
import yaml

from shortmt.errors import UserError
from shortmt.study.controls import missing_controls
from shortmt.study.jobs import Names, TrainJob
from shortmt.study.load import validate
from shortmt.study.plan import plan
from shortmt.study.stored import study_in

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


def test_a_study_that_ran_before_gets_a_warning_whose_line_mends_it():
    study = study_of("baseline", "finetune")
    (warning,) = missing_controls(study.systems)
    assert len(study.systems) == 2
    line = yaml.safe_load(warning.partition("`systems`: ")[2])
    assert not list(missing_controls(study_of("baseline", "finetune", line).systems))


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
        ([READY, TUNED | {"case": True}, {"name": "tuned-control", "mbr": "ter"}], "Rename one"),
    ],
)
def test_a_mistake_is_refused(systems, words):
    with pytest.raises(UserError) as refused:
        study_of(*systems)
    assert words in str(refused.value)


def test_fine_tuning_needs_training_text():
    with pytest.raises(UserError, match="`train` is missing, and 'tuned' needs it"):
        study_of(READY, TUNED, pairs={"en-de": {"halves": {"file": "a.tsv"}}})
