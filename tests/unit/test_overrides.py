"""A system's own settings, and grids of them, from the study file to the jobs."""

import json

import pytest

from shortmt.errors import UserError
from shortmt.study.jobs import Names
from shortmt.study.layout import Layout
from shortmt.study.plan import ProvenanceJob, plan
from shortmt.study.schema.load import load, validate
from shortmt.study.schema.study import study_in
from shortmt.study.stages.registry import job_class
from shortmt.study.stages.stage import JobFiles

FILES = {"source": "a.en", "target": "a.de"}
PAIR = {"train": FILES, "dev": FILES, "test": FILES}
HUB = {"name": "baseline", "pretrained": {"en-de": "a/model"}}
RATE = "training.learning_rate"


def study_of(*systems, first="baseline", **keys):
    return validate({"name": "s", "pairs": {"en-de": PAIR}, "systems": [first, *systems]} | keys)


def job(study, stage, system, **names):
    names = Names(pair="en-de", system=system, seed=1, split="dev") | names
    return job_class(stage).of(study, Names(names))


def trainings(study):
    return {one.name: job(study, "train", one.name).dump() for one in study.systems if one.trains}


def differences(study, name):
    (pair,) = plan(study, [])
    return pair.system(name).differences(pair.baseline)


def test_a_systems_settings_lie_over_the_pairs_and_the_studys():
    study = study_of(
        {"name": "big", "model": {"width": 64}, "training": {"learning_rate": "1e-3"}},
        pairs={"en-de": PAIR | {"model": {"width": 32, "heads": 2}}},
        model={"width": 16, "heads": 4, "feed_forward": 8},
    )
    big, baseline = (job(study, "train", name) for name in ("big", "baseline"))
    assert (big.model.width, big.model.heads, big.model.feed_forward) == (64, 2, 8)
    assert (big.training.learning_rate, baseline.model.width) == (0.001, 32)
    assert differences(study, "big") == ["model.width", RATE]


def test_a_setting_that_repeats_the_studys_is_no_difference():
    study = study_of({"name": "upsample", "training": {"warmup": 5}}, training={"warmup": 5})
    assert differences(study, "upsample") == ["sampling"]


def test_a_system_that_differs_in_decoding_alone_trains_nothing():
    study = study_of(
        {"name": "wide", "decoding": {"beam": 8}},
        {"name": "both", "base": "wide", "mbr": "chrf"},
        "mbr",
        analyses=["sweep"],
    )
    assert trainings(study) == trainings(study_of())
    wide, both, mbr = (
        job(study, "decode", "wide"),
        *(job(study, "choose", n) for n in ("both", "mbr")),
    )
    assert (wide.owner, wide.decoding.beam) == (both.owner, both.decoding.beam) == ("baseline", 8)
    assert (both.proposer, mbr.proposer) == ("both", "baseline")
    assert job(study, "propose", "both").decoding.beam == 8
    assert differences(study, "both") == ["decoding.beam", "mbr"]


def test_a_systems_beam_joins_its_own_sweep_and_reruns_no_other():
    study = study_of({"name": "tm", "decoding": {"beam": 7, "alpha": 0.7}})
    assert 7 in job(study, "sweep", "tm").beams and 0.7 in job(study, "sweep", "tm").alphas
    for name in ("baseline", "tm"):
        assert job(study, "search-all", name).beams == study_of().sweep.beams
    (pair,) = plan(study, [])
    assert list(map(pair.default_cell, pair.systems)) == [(4, 0.6), (7, 0.7)]


def test_data_that_a_systems_settings_change_is_kept_apart():
    study = study_of(
        "tm",
        "fragments",
        {"name": "picky", "context": "source", "memory": {"floor": 0.5}},
        {"name": "picky-mbr", "base": "picky", "mbr": "chrf"},
        {"name": "many", "fragments": {"share": 2}},
    )
    views = {one.name: one.training_view for one in study.systems}
    assert (views["tm"], views["fragments"]) == ("context-source", "plain-fragments")
    assert views["picky-mbr"] == views["picky"] != views["tm"]
    floors = [job(study, "retrieve", "", view=views[n]).memory.floor for n in ("tm", "picky")]
    assert floors == [0, 0.5]
    binarize = job(study, "binarize", "", view=views["many"])
    assert (binarize.input_view, binarize.with_fragments) == ("plain", True)
    assert study.cutting(binarize.fragments_variant).fragments.share == 2


def test_fine_tuning_inherits_the_bases_model_and_may_change_its_training():
    study = study_of(
        {"name": "big", "model": {"width": 64}, "training": {"updates": 100}},
        {"name": "x", "base": "big", "finetune": {"share": 0.5}, "model": {"dropout": 0.3}},
    )
    tuned = job(study, "train", "x")
    assert (tuned.model.width, tuned.model.dropout, tuned.updates(0)) == (64, 0.3, 50)


def test_a_switch_takes_its_extensions_keys_and_nested_settings():
    own = {"name": "x", "finetune": {"pretrained": {"updates": 7}}}
    study = study_of(own, first=HUB, finetune={"pretrained": {"max_tokens": 9}})
    assert study.for_system("x").finetune.pretrained.model_dump(exclude_defaults=True) == {
        "updates": 7,
        "max_tokens": 9,
    }
    thot = study_of({"name": "pbsmt", "phrase_based": {"reordering": 3}})
    assert job(thot, "phrase-train", "pbsmt").phrase_based.reordering == 3


def test_a_grid_has_stable_names_and_a_new_value_retrains_nothing():
    before = trainings(study_of({"name": "w", "grid": {"temperature": [2.0, 5], RATE: [0.001]}}))
    assert list(before)[1:] == [f"w.temperature-{n}.learning_rate-0.001" for n in (2, 5)]
    grid = {"training": {"learning_rate": [0.002, "1e-3"]}, "temperature": [5, 3, 2]}
    after = trainings(study_of({"name": "w", "grid": grid}))
    assert len(after) == 7 and before.items() < after.items()
    wider = study_of({"name": "w", "grid": grid | {"decoding.beam": [2, 8]}})
    assert trainings(wider) == after
    assert len(plan(wider, [])[0].grids["w"]) == 12


def test_names_that_are_long_or_unsafe_stay_apart():
    spec = {"spec": "openai:http://localhost/v1", "model": "m"}
    grid = {"system.prompt": ["{text} Be brief! " * 9 + end for end in "ab"]}
    names = [one.name for one in study_of({"name": "x", "system": spec, "grid": grid}).systems[1:]]
    assert len(set(names)) == 2 and all(len(n) == 64 and " " not in n for n in names)


def test_a_point_with_its_remedy_off_still_trains_nothing():
    study = study_of({"name": "x", "grid": {"mbr": [None, "chrf"]}}, first=HUB)
    assert [(one.name, one.borrows) for one in study.systems[1:]] == [
        ("x.mbr-none", True),
        ("x.mbr-chrf", True),
    ]


def test_a_built_in_system_keeps_its_meaning():
    study = study_of(
        {"name": "tm", "grid": {"memory.floor": [0.2, 0.4]}},
        {"name": "lstm", "lstm": {"width": 8}},
        {"name": "finetune", "finetune": {"share": 0.2}},
    )
    assert [one.context for one in study.systems[1:3]] == ["source"] * 2
    assert job(study, "train", "lstm").lstm.width == 8
    assert job(study, "train", "finetune").sampling == "sentences"


def test_each_point_has_a_control_that_differs_in_the_mix_alone():
    grid = {"temperature": [2, 5], "finetune.rate": [1, 2], "decoding.beam": [2, 8]}
    study = study_of({"name": "x", "grid": grid})
    assert len(trainings(study)) == 1 + 4 + 2
    (pair,) = plan(study, [])
    for point in pair.grids["x"]:
        control = pair.control(point)
        assert set(point.differences(control)) == {"base", "sampling", "temperature"}
        assert (
            pair.lineage(control)[1].recipe.get("finetune.rate", 1)
            == (point.point.values["finetune.rate"])
        )


def test_a_study_reads_back_from_its_provenance():
    study = study_of(
        {"name": "big", "model": {"width": 64}, "grid": {"decoding.beam": [2, 8]}},
        {"name": "x", "base": "big", "grid": {"finetune.rate": [1, 2], "thin": [0.5]}},
        {"name": "tm", "memory": {"floor": 0.5}, "mbr": None, "context": "source"},
        {"name": "y", "base": "tm", "decoding": {"alpha": 1}},
    )
    stated = json.loads(ProvenanceJob.of(study, Names()).dump())["study"]
    assert plan(study_in(stated), []) == plan(study, [])
    assert plan(validate(study.model_dump(exclude_unset=True, by_alias=True)), []) == plan(
        study, []
    )


def with_grid(name="x", **grid):
    return {"name": name, "grid": {key.replace("__", "."): own for key, own in grid.items()}}


@pytest.mark.parametrize(
    ("systems", "words"),
    [
        ([{"modle": {}}], ["[1].modle`", "Did you mean 'model'?"]),
        ([{"beam": 8}], ["[1].beam`", "decoding.beam"]),
        ([{"model": {"widht": 8}}], ["[1].model.widht`", "'width'"]),
        ([{"model": 8}], ["[1].model`", "mapping"]),
        ([{"model": {"width": 100}}], ["[1].model.width`", "104"]),
        ([{"prepare": {"merges": 8}}], ["[1].prepare`", "all systems share"]),
        ([{"base": "baseline", "model": {"width": 8}}], ["[1].model.width`", "remove `base`"]),
        ([{"pretrained": {"en-de": "a"}, "model": {"width": 8}}], ["width`", "used as it is"]),
        ([{"finetune": True, "model": {"width": 8}}], ["width`", "keeps the architecture"]),
        ([{"finetune": {"pretrained": {"updates": 1}}}], ["finetune.pretrained`", "study trains"]),
        ([{"architecture": "lstm", "training": {"updates": 1}}], ["updates`", "keys of `lstm`"]),
        ([{"lstm": {"width": 8}}], ["lstm.width`", "`architecture: lstm`"]),
        ([{"phrase_based": True, "decoding": {"beam": 2}}], ["beam`", "does not read"]),
        ([{"candidates": {"beam": 2}}], ["candidates.beam`", "`mbr`"]),
        ([{"memory": {"floor": 0.5}}], ["memory.floor`", "`context`"]),
        ([{"thin": 0.5, "choose_by": "ter"}], ["choose_by`", "`grid`"]),
        ([with_grid(learning_rate=[1])], ["[1].grid.learning_rate`", f"'{RATE}'"]),
        ([with_grid(temperature=2)], ["[1].grid.temperature`", "a list"]),
        ([with_grid(temperature=[2, 0.5])], ["[1].grid.temperature`", "0.5"]),
        ([with_grid(temperature=[2, 2.0])], ["[1].grid`", "repeated"]),
        ([with_grid(thin=[0.5]) | {"thin": 0.1}], ["[1].grid.thin`", "Keep one"]),
        ([with_grid(decoding__beam=list(range(1, 66)))], ["65 points", "limit is 64"]),
        ([with_grid(model__width=[64, 100])], ["[1].grid.model.width`", "104"]),
        ([with_grid(lstm__width=[8])], ["[1].grid.lstm.width`", "Transformer"]),
        ([with_grid("upsample", sampling=["tokens"])], ["[1].grid`", "something else"]),
        ([with_grid("tm", temperature=[2])], ["[1].grid`", "something else"]),
        ([with_grid(thin=[0.5, 1]), {"thin": 0.5}], ["[2]`", "twice"]),
        (
            [with_grid("w", thin=[0.5, 1]), {"base": "w", "mbr": "ter"}],
            ["[2].base`", "such as 'w.thin-0.5'"],
        ),
    ],
)
def test_a_setting_that_cannot_apply_is_refused_with_its_place(systems, words):
    with pytest.raises(UserError) as refused:
        study_of(*({"name": "x"} | system for system in systems))
    assert all(word in str(refused.value) for word in words), refused.value


def test_an_error_in_a_grid_names_its_line(tmp_path):
    text = f"""\
name: s
pairs: {json.dumps({"en-de": PAIR})}
systems:
  - {{name: a, grid: {{thin: [0.1, 0.2]}}}}
  - name: b
    grid:
      thin: [0.5]
      model.heads: [3]
"""
    (tmp_path / "s.yaml").write_text(text)
    with pytest.raises(UserError, match=r"line 8: `systems\[1\].grid.model.heads`"):
        load(tmp_path / "s.yaml")


def test_a_remedy_can_wrap_a_system_that_has_no_neural_model():
    for first in ({"name": "baseline", "system": "command:cat"}, "pbsmt"):
        base = first if isinstance(first, str) else "baseline"
        study = study_of({"name": "x", "base": base, "protect": True}, first=first)
        system = study.system("x")
        assert (system.kind, system.trains) == (study.system(base).kind, False)
        files = JobFiles(study, Layout.of("s"), Names(pair="en-de", system="x", seed=1))
        assert not any("/x/" in str(file) for file in files.backend_files)
        assert not job(study, "translate", "x").reuses


def test_wrapping_remedies_are_inherited_and_reuse_only_an_equal_search():
    study = study_of(
        "protect",
        {"name": "more", "base": "protect", "guard": True},
        {"name": "wide", "base": "protect", "decoding": {"beam": 8}},
    )
    more, wide = (job(study, "translate-neural", name) for name in ("more", "wide"))
    assert {one.name for one in more.remedies} == {"protect", "guard"}
    assert (more.owner, more.reuses, wide.reuses) == ("baseline", True, False)
