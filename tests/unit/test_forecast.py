"""The forecast's arithmetic, the sizes of a trial, and the list of what an offline pack holds."""

import re
import runpy
from collections import Counter
from dataclasses import replace
from functools import reduce
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from helpers import ROOT, toy_study
from shortmt.files import write_json
from shortmt.study.health import sizes, trial_study, workload
from shortmt.study.health.forecast import dry_run_summary, forecast
from shortmt.study.health.pending import Pending
from shortmt.study.health.runs import RunState, run_states
from shortmt.study.health.trial import Clock
from shortmt.study.layout import Layout
from shortmt.study.models.outlook import Outlook
from shortmt.study.schema.load import load, validate
from shortmt.study.staleness import Staleness

RUN = {"pair": "en-de", "system": "baseline", "seed": "1"}
TRAIN = Pending("train", RUN, Path("train.log"))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def paper():
    return load(ROOT / "config.yaml")


def timed(study, **figures):
    text = workload.text_of(study, "en-de")
    model = workload.Workload(study, "en-de", study.system("baseline"), text)
    model.keep(workload.Speed(day="2030-01-02", **figures))


def summary(study, jobs):
    return dry_run_summary(study, jobs, Outlook(study, Staleness(Layout.of(study.name))))


def test_a_trials_speed_replaces_the_assumed_one_for_that_model_alone(paper):
    assert "at an assumed 10 TFLOP/s" in forecast(paper, [TRAIN], []).basis[0]
    timed(paper, device="A GPU", processes=4, tokens_per_second=400_000, training_start=90)
    found = forecast(paper, [TRAIN], [])
    # 150,000 updates of 32,768 tokens, and 150 passes over 150,000 at a third of the cost.
    seconds = (150_000 * 32_768 + 150 * 150_000 / 3) / 400_000 + 90
    assert found.gpu_hours == pytest.approx(4 * seconds / 3600) and not found.cpu_hours
    assert "400,000 tokens a second on 4 × A GPU, measured" in found.basis[0]
    wider = paper.model_copy(update={"model": paper.model.model_copy(update={"width": 1024})})
    assert "measured by" not in forecast(wider, [TRAIN], []).basis[0]


def test_a_speed_on_the_cpu_is_never_taken_for_a_gpus(paper):
    before = forecast(paper, [TRAIN], []).gpu_hours
    timed(paper, device="CPU", processes=1, tokens_per_second=100)
    found = forecast(paper, [TRAIN], [])
    assert found.gpu_hours == before and found.cpu_hours == pytest.approx(13_674, abs=1)
    assert "1,400,000 hours" in summary(paper, [TRAIN] * 100)


def test_a_damaged_record_of_speed_is_passed_over(paper):
    timed(paper, device="A GPU", processes=1, tokens_per_second=1)
    next(workload.FOLDER.iterdir()).write_text("{")
    assert "assumed 10 TFLOP/s" in forecast(paper, [TRAIN], []).basis[0]


def test_a_dry_run_may_hold_the_length_target_and_unlisted_seeds(paper):
    lstm = Pending("train", {"pair": "en-fr", "system": "lstm", "seed": "1"}, Path("a.log"))
    text = summary(paper, [lstm, Pending("train", RUN | {"seed": "99"}, Path("b.log"))])
    assert "The LSTM" in text and "The Transformer" in text


def test_a_gpu_gets_the_papers_own_sizes_and_a_cpu_smaller_updates(paper, tmp_path):
    for on_gpu in (True, False):
        (one,) = trial_study.subjects(paper.part(), on_gpu)
        toy = validate(trial_study.toy_study(paper, [one], tmp_path / "toy", on_gpu, 40))
        ours, real = toy.pair(one.toy_pair), paper.pair(one.model.name)
        assert ours.model == real.model and ours.training.batch_tokens == real.training.batch_tokens
        assert (ours.training.tokens_per_update == real.training.tokens_per_update) == on_gpu
        assert any(trial_study.caveats(one)) != on_gpu
        counts = Counter(Path(ours.train[0].source.path).read_text().split())
        assert len(counts) == 32_000 and min(counts.values()) >= 2


@pytest.mark.parametrize(
    ("systems", "kinds"),
    [
        (["baseline", "upsample", "lstm", "pbsmt", "mbr"], ["transformer", "lstm"]),
        (["pbsmt"], ["phrase-based"]),
        ([{"name": "t5", "pretrained": {"en-de": "t5"}}, "tm"], ["pretrained", "transformer"]),
    ],
)
def test_a_trial_takes_one_model_of_each_kind(tmp_path, systems, kinds):
    study = validate(toy_study(tmp_path, systems=systems, sweep={"systems": None}))
    chosen = trial_study.subjects(study, False)
    toy = validate(trial_study.toy_study(study, chosen, tmp_path / "toy", False, 40))
    assert [system.name for system in toy.systems] == kinds and len(toy.pairs) == len(kinds)


def test_time_in_the_queue_is_kept_apart(monkeypatch):
    clock = Clock(600, 3600, _read=0)
    for now, waiting in ((5, False), (905, True), (910, False)):
        monkeypatch.setattr("time.monotonic", lambda now=now: now)
        clock.tick(waiting)
    assert str(clock) == "10 s of work, and 900 s of waiting for SLURM"


def test_a_pack_leaves_out_what_the_other_machine_has():
    wanted = runpy.run_path(str(ROOT / "envs" / "offline.py"))["wanted"]
    lock = "# A note\njieba==1\nmypy==1\nnumpy==2 ; x\npip==26\nruamel-yaml==1\ntorch==2\nyte==1"
    there = "Package Version\nnumpy   2.5\npip==20\nRuamel.YAML @ file:///a\r\n"
    assert wanted(lock, there, trial=False) == ["jieba==1", "pip==26", "yte==1"]
    assert wanted(lock, there, trial=True) == ["pip==26", "yte==1"]
    dictionaries = "ipadic==1\nmecab-ko-dic==1\npythainlp==5"  # Half of the whole pack's size.
    assert wanted(dictionaries, there, trial=True) == []


def small(pairs=578, **keys):
    corpus = {"corpus": {"file": "a.tsv"}, "expected_pairs": pairs}
    return validate({"name": "s", "pairs": {"en-de": corpus}} | keys)


def trainings(study):
    names = (system.name for system in study.systems if system.trains)
    return [Pending("train", RUN | {"system": name}, Path(name)) for name in names]


def cures(doubts):
    """The study keys that the warnings give."""
    found = {}
    for cure in re.findall(r"`([\w.]+): ([^`]+)`", " ".join(doubts)):
        *path, last = cure[0].split(".")
        inner = reduce(lambda outer, key: outer.setdefault(key, {}), path, found)
        value = yaml.safe_load(cure[1])
        inner[last] = inner.get(last, {}) | value if isinstance(value, dict) else value
    return found


HUB = {"name": "hub", "pretrained": {"en-de": "google-t5/t5-small"}}
TUNED = [HUB, {"name": "tuned", "base": "hub", "finetune": True}]


@pytest.mark.parametrize(
    ("pairs", "keys", "said"),
    [
        # 150,000 × 32,768 tokens, over 578 segments of an assumed 30.
        (578, {}, ["32,000 BPE merges", "283,460 epochs", "60M weights"]),
        (578, {"systems": ["lstm"]}, ["32,000 BPE merges", "LSTM of 64M weights"]),
        (100, {"systems": TUNED}, ["fine-tuning are 1,365 epochs"]),
        (10**7, {"training": {"updates": 1000}}, ["0.11 epochs", "warm-up of 12,000"]),
        (10**7, {"training": {"average": 200}}, ["needs 200 checkpoints"]),
    ],
)
def test_sizes_that_make_no_sense_are_named_and_their_cure_works(pairs, keys, said):
    study = small(pairs, **keys)
    doubts = sizes.doubts(study, trainings(study))
    assert len(doubts) == len(said) and all(map(str.__contains__, doubts, said))
    assert said[0] in " ".join(summary(study, trainings(study)).split())
    cure = cures(doubts)
    cured = small(pairs, **keys | {key: keys.get(key, {}) | own for key, own in cure.items()})
    assert not sizes.doubts(cured, trainings(cured))


def test_the_papers_sizes_and_a_corpus_of_unknown_size_raise_no_doubt(paper):
    assert not sizes.doubts(paper, trainings(paper)) and not sizes.doubts(small(None), [TRAIN])


def test_a_forecast_follows_each_systems_own_settings_and_grid():
    short = {"name": "short", "grid": {"training.updates": [15_000, 30_000]}}
    wide = {"name": "wide", "model": {"width": 1024}, "training": {"average": 5, "patience": 3}}
    study = small(4_000_000, systems=["baseline", short, wide])
    whole, tenth, fifth, wider = (forecast(study, [job], []) for job in trainings(study))
    assert [tenth.gpu_hours, fifth.gpu_hours] == pytest.approx(
        [whole.gpu_hours / n for n in (10, 5)]
    )
    assert wider.gpu_hours > 2 * whole.gpu_hours and "early stopping" in wider.basis[-1]
    # It keeps six sets of weights and a checkpoint the size of three. A save writes one of each.
    assert wider.gigabytes_while_training == pytest.approx(4 / 9 * wider.gigabytes)
    # A speed that was measured for one model says nothing of another.
    states = [RunState("en-de", "baseline", 2, "done", seconds_per_update=0.01, gpus=1)]
    (basis, _) = forecast(study, trainings(study), states).basis
    assert basis.count("measured 0.01") == 1 and "The Transformer of 'wide' has" in basis
    (subject,) = (
        replace(one, vocabulary=9, train_pairs=9) for one in trial_study.subjects(study, True)
    )
    toy = validate(trial_study.toy_study(study, [subject], Path("toy"), True, 40)).pair("en-de")
    assert (toy.model.width, toy.training.average, toy.training.patience) == (1024, 1, None)


def test_fine_tuning_a_pretrained_model_is_forecast_from_its_own_schedule():
    study = small(100_000, systems=TUNED)
    found = forecast(study, trainings(study), [])
    # 2,000 updates of 2,048 tokens, and 10 passes over 1,000 dev segments at a third of the cost.
    tokens = 2000 * 2048 + 10 * 30_000 / 3
    assert found.gpu_hours == pytest.approx(6 * 600e6 * tokens / 10e12 / 3600)
    assert [one.kind for one in trial_study.subjects(study, False)] == ["pretrained"]


def test_a_pretrained_models_trial_times_its_search_and_gives_a_guess_for_its_training():
    study = small(100_000, systems=TUNED)
    (subject,) = trial_study.subjects(study, False)
    subject.model.keep(workload.Speed(device="CPU", processes=1, tokens_per_second=300, day="x"))
    decoding = Pending("decode", RUN | {"system": "hub", "split": "dev"}, Path("a.log"))
    assert "searches 300 tokens a second on the CPU" in forecast(study, [decoding], []).basis[0]
    tokens = 2000 * 2048 + 10 * 30_000 / 3
    assert forecast(study, trainings(study), []).cpu_hours == pytest.approx(tokens / 100 / 3600)


def test_a_training_under_way_is_shown_by_its_note_of_progress(monkeypatch):
    study = small(seeds=[1], systems=["baseline"], training={"updates": 1000})
    files = Layout.of(study.name).run("en-de", "baseline", 1)
    note = {"update": 400, "seconds_per_update": 0.5, "dev_loss": 3, "device": "G", "processes": 2}
    write_json(files.store.progress, note)
    stored = SimpleNamespace(files=files, has_model=False)
    monkeypatch.setattr(Outlook, "way", lambda self, job: SimpleNamespace(source=stored))
    (run,) = run_states(study, [TRAIN])
    assert run == RunState("en-de", "baseline", 1, "waiting", 400, 1000, 3, 0.5, gpus=2)
    assert run.seconds_left == 300
