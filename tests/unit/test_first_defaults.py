"""Stored settings mean what they meant when they were stored, whatever today's defaults are."""

import json

import pytest
import yaml

from shortmt import first_defaults
from shortmt.files import read_json
from shortmt.study.jobs import Names, TrainJob, TranslateJob
from shortmt.study.layout import Layout
from shortmt.study.migration import format_2
from shortmt.study.schema.load import validate
from shortmt.study.stages.registry import job_class
from shortmt.study.staleness import changed_settings
from shortmt.training.settings import Training
from stored.archives import FOLDER
from stored.write_defaults import todays_defaults

# By stage and system, as release 0.1.0 stored the jobs of every-section.yaml.
STORED = read_json(FOLDER / "format-1-jobs.json")


@pytest.fixture(scope="module")
def study():
    written = yaml.safe_load((FOLDER / "every-section.yaml").read_text())
    written["decoding"]["precision"] = "full"  # That release had no other.
    return validate(written)


@pytest.fixture
def other_default(monkeypatch):
    """As if this release had changed the default of `training.label_smoothing`."""
    with monkeypatch.context() as patch:
        patch.setattr(Training.model_fields["label_smoothing"], "default", 0.2)
        for one in (Training, TrainJob):
            one.model_rebuild(force=True)
        yield
    for one in (Training, TrainJob):
        one.model_rebuild(force=True)


def job_of(study, key):
    stage, name = key.split()
    names = Names(pair="en-de", system=name, seed=1, split="test", shard=1)
    if stage in ("retrieve", "binarize"):
        names["view"] = study.system(name).training_view
    if stage == "search":
        names["beam"] = 3
    return job_class(stage).of(study, names)


def test_the_table_has_every_key_and_no_class_that_has_gone():
    table, today = read_json(first_defaults.TABLE), todays_defaults()
    keys = [{name: set(own) for name, own in one.items()} for one in (table, today)]
    assert keys[0] == keys[1], "Run tests/stored/write_defaults.py, or rename the entry."


def test_every_stored_job_is_read_as_its_study_sets_it(study):
    for key, then in STORED.items():
        settings = format_2.upgraded(key.split()[0], 1, then, Layout.of(study.name))["settings"]
        assert changed_settings(settings, job_of(study, key)) is None, key


def test_a_stored_search_was_in_full_precision_which_is_no_longer_the_default():
    study = validate(yaml.safe_load((FOLDER / "every-section.yaml").read_text()))
    change = changed_settings(STORED["propose baseline"], job_of(study, "propose baseline"))
    assert change == '`decoding.precision` was "full" and is now "auto"'


def test_a_training_is_written_again_as_its_fingerprint_had_it(study):
    for key in (key for key in STORED if key.startswith("train ")):
        job = job_of(study, key)
        assert first_defaults.left_out(job, job.resolved()) == STORED[key]


def test_a_new_default_changes_no_stored_job_and_is_noticed(other_default):
    written = yaml.safe_load((FOLDER / "every-section.yaml").read_text())
    written["training"]["label_smoothing"] = Training().label_smoothing
    job, then = job_of(validate(written), "train baseline"), STORED["train baseline"]
    assert first_defaults.resolved(TrainJob, then)["training"]["label_smoothing"] == 0.1
    assert changed_settings(then, job) == "`training.label_smoothing` was 0.1 and is now 0.2"
    # An LSTM never read that key.
    assert not changed_settings(STORED["train lstm"], job_of(validate(written), "train lstm"))


def test_a_remedys_settings_are_read_by_the_table_too(monkeypatch):
    written = yaml.safe_load((FOLDER / "every-section.yaml").read_text())
    written["systems"].append({"name": "x", "contrastive": True})
    then = json.loads(job_of(validate(written), "translate-neural x").dump())
    then["remedies"][0]["values"] = {"contrastive": True}
    monkeypatch.setitem(first_defaults._table(), "Contrast", {"weight": 0.123})
    (remedy,) = first_defaults.resolved(TranslateJob, then)["remedies"]
    assert remedy["values"]["settings"]["weight"] == 0.123


@pytest.mark.parametrize(("test_set", "is_kept"), [("wmt21/AC", False), ("wmt14", True)])
def test_a_stored_corpus_is_collected_again_only_if_it_has_unread_references(test_set, is_kept):
    corpus = {"dev": [{"sacrebleu": "wmt13"}], "test": [{"sacrebleu": test_set}]}
    found = format_2.upgraded("collect", 3, {"pair": "en-de", "corpus": corpus}, Layout.of("s"))
    assert found["version"] == (format_2.COLLECT if is_kept else 3)
