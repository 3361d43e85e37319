"""Fine-tuning a pretrained model: whole studies, each family, resuming, and the mixes of pairs."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path
from threading import Barrier

import numpy as np
import pytest
import torch
import transformers
from accelerate import Accelerator
from accelerate.state import AcceleratorState

from helpers import Workspace, same, toy_pair, toy_study, write
from shortmt import first_defaults
from shortmt.files import checksum, read_json, read_lines
from shortmt.formats.prepared import SIDES
from shortmt.remedies.base import Remedy
from shortmt.remedies.finetune import PretrainedTuning
from shortmt.study.jobs import DecodeJob, Names, TrainJob
from shortmt.study.migration import format_2
from shortmt.study.models import shelf
from shortmt.study.models.origin import Origin
from shortmt.study.place import Place
from shortmt.study.plan import download_lists
from shortmt.study.schema.load import validate
from shortmt.study.stages import train
from shortmt.study.staleness import Staleness
from shortmt.systems.fairseq import checkpoints
from shortmt.text.buckets import Buckets
from shortmt.training.loop import Loop
from shortmt.training.pretrained import pairs as pairs_module
from shortmt.training.pretrained import steps
from shortmt.training.pretrained.pairs import UNSPELLABLE
from shortmt.training.pretrained.trainable import Trainable
from shortmt.training.settings import Model, Training, TrainingSettings, TuningSettings
from shortmt.training.stopping import Stop
from shortmt.training.team import Team
from tiny_models import tiny_model

# One process imports transformers and peft, once.
pytestmark = pytest.mark.xdist_group("pretrained")

RUN = {"pair": "en-de", "system": "tuned", "seed": 1}
SETTINGS = {
    "updates": 12,
    "tokens_per_update": 200,
    "batch_tokens": 100,
    "checkpoint_every": 4,
    "learning_rate": 0.01,
    "lora_learning_rate": 0.01,
}


def study_of(folder, family="t5", text=None, settings=(), **keys):
    model = tiny_model(folder / "a model", family)
    study = {
        "name": "tuning",
        "pairs": {"en-de": text or toy_pair(folder, "en-de", sizes=(60, 12, 12))},
        "systems": [
            {"name": "baseline", "pretrained": {"en-de": model}},
            {"name": "tuned", "finetune": True, **keys},
        ],
        "finetune": {"pretrained": SETTINGS | dict(settings)},
        "buckets": {"edges": [3], "unit": "words"},
        "prepare": {"merges": 200},
        "decoding": {"beam": 1, "max_length_ratio": 0, "max_length_extra": 6},
        "statistics": {"resamples": 100},
    }
    return Workspace(folder, study)


def ready(folder, *arguments, **keys):
    space = study_of(folder, *arguments, **keys)
    space.prepare()
    assert space.stage("obtain", **RUN | {"system": "baseline"}) == 0
    return space


def weights(space, system="tuned", seed=1):
    return checkpoints.load(space.layout.run("en-de", system, seed).model)


def opened(space, system="tuned"):
    job = DecodeJob.of(validate(space.values), Names(RUN, system=system, split="dev"))
    return Place(space.layout).model(job, job.owner)


def started(space, *rank_and_size):
    job = TrainJob.of(validate(space.values), Names(RUN))
    shelf.claim(space.layout, job)
    return train._steps(job, Place(space.layout), Team(*rank_and_size), None)


def loss_on_dev(model):
    """By the engine that the analyses use, which shares no code with training's loss."""
    scores = model.engine().score(model.inputs("dev").subwords, model.references("dev"))
    return -sum(float(sum(one)) for one in scores) / sum(map(len, scores))


@pytest.mark.parametrize(
    ("family", "lora"), [("t5", None), ("t5", 2), ("marian", None), ("m2m", 2), ("nllb", None)]
)
def test_the_tuned_model_opens_as_any_other_and_has_the_recorded_loss(tmp_path, family, lora):
    space = ready(tmp_path, family, lora=lora)
    assert space.stage("train", **RUN) == space.stage("obtain", **RUN) == 0
    record, model, base = space.training("tuned"), opened(space), opened(space, "baseline")
    assert loss_on_dev(base) == pytest.approx(record["starting_dev_loss"], abs=1e-4)
    assert loss_on_dev(model) == pytest.approx(record["dev_loss"], abs=1e-4)
    assert record["left_out"]["dev"] == {} and record["dev_loss"] < record["starting_dev_loss"]
    assert model.converted() is not None  # CTranslate2's copy scores as the original does.
    before, after = (one.engine().model.state_dict() for one in (base, model))
    changed = [name for name in before if not before[name].equal(after[name])]
    assert changed and any("shared" in name for name in changed) == (lora is None)
    assert [file.name for file in space.layout.run(**RUN).checkpoints.glob("*.pt")] == ["best.pt"]


@pytest.mark.parametrize("lora", [None, 2])
def test_a_new_dev_set_has_the_tuned_model_scored_again_and_not_trained(tmp_path, lora):
    space = ready(tmp_path, lora=lora)
    assert space.stage("train", **RUN) == 0
    before, model = space.training("tuned"), space.layout.run(**RUN).model.read_bytes()
    dev = Path(space.values["pairs"]["en-de"]["dev"]["target"])
    dev.write_text(dev.read_text().replace("Hund", "Haus"))
    space.prepare()
    assert space.stage("train", "--only", "reuse", **RUN) == 2
    assert space.stage("train", "--only", "rescore", **RUN) == space.stage("obtain", **RUN) == 0
    record = space.training("tuned")
    assert (
        record["rescored"] == [before["best_update"]] and record["dev_loss"] != before["dev_loss"]
    )
    assert loss_on_dev(opened(space)) == pytest.approx(record["dev_loss"], abs=1e-4)
    assert space.layout.run(**RUN).model.read_bytes() == model


def test_out_of_memory_a_pass_is_split_and_the_updates_stay_the_same(tmp_path, monkeypatch):
    space = ready(tmp_path / "roomy")
    space.values["finetune"]["pretrained"]["dropout"] = 0
    tight, loss, sizes = space.copy(tmp_path / "tight"), Trainable.loss, []
    assert space.stage("train", **RUN) == 0

    def in_little_memory(self, sources, *more):
        sizes.append(len(sources))
        if len(sources) > 3:
            raise torch.OutOfMemoryError
        return loss(self, sources, *more)

    monkeypatch.setattr(Trainable, "loss", in_little_memory)
    assert tight.stage("train", **RUN) == 0 and max(sizes) > 3
    losses = [dict(one.training("tuned")["dev_losses"]) for one in (tight, space)]
    assert losses[0] == pytest.approx(losses[1], abs=1e-3)


def after_update(monkeypatch, number, act):
    real = Loop._update

    def update(self):
        found = real(self)
        if self.record["updates"] == number:
            act()
        return found

    monkeypatch.setattr(Loop, "_update", update)


class Killed(BaseException):
    pass


def kill():
    raise Killed


@pytest.mark.parametrize("lora", [None, 2])
def test_a_stopped_or_killed_run_ends_as_an_unbroken_one(tmp_path, monkeypatch, lora):
    space = ready(tmp_path / "whole", lora=lora, sampling="sentences")
    broken, real_save = space.copy(tmp_path / "broken"), checkpoints.save
    assert space.stage("train", **RUN) == 0
    with monkeypatch.context() as patch:  # As SLURM pre-empts a job.
        after_update(patch, 3, lambda: os.kill(os.getpid(), signal.SIGTERM))
        assert broken.stage("train", **RUN) != 0
    with monkeypatch.context() as patch, pytest.raises(Killed):
        after_update(patch, 6, kill)
        broken.stage("train", **RUN)
    for fatal in ("last.pt", "best.pt"):  # Between the files of one checkpoint, and at the end.
        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(
                checkpoints,
                "save",
                lambda p, s, f=fatal: kill() if p.name == f else real_save(p, s),
            )
            broken.stage("train", **RUN)
    assert broken.stage("train", **RUN) == 0
    assert same(weights(space), weights(broken))
    whole, resumed = space.training("tuned"), broken.training("tuned")
    assert resumed["resumed_at"] == [3, 4, 12] and whole["resumed_at"] == []
    for key in ("dev_losses", "best_update", "drawn", "target_tokens", "starting_dev_loss"):
        assert whole[key] == resumed[key]
    assert sum(whole["drawn"]["words"]) > 2 * whole["train_pairs"]  # It crossed epochs.


@pytest.mark.parametrize(("before", "update", "loss"), [(9, 8, 6), (5, 0, 5)])
def test_the_checkpoint_with_the_lowest_dev_loss_is_kept(
    tmp_path, monkeypatch, before, update, loss
):
    """The model as it came is one of them."""
    space, seen = ready(tmp_path), []
    losses = iter([before, 7, 6, 8])

    def dev_loss(self):
        seen.append({name: weight.clone() for name, weight in self.model.weights().items()})
        return next(losses)

    monkeypatch.setattr(steps.PretrainedSteps, "dev_loss", dev_loss)
    assert space.stage("train", **RUN) == 0
    record, kept = space.training("tuned"), weights(space)
    assert (record["best_update"], record["dev_loss"], record["updates"]) == (update, loss, 12)
    found = [same(one, {name: kept[name] for name in one}) for one in seen]
    assert found == [at == update for at in (0, 4, 8, 12)]
    assert any("is kept as it came" in one for one in record["warnings"]) == (update == 0)
    assert space.stage("obtain", **RUN) == space.stage("table", table="training") == 0


def test_a_marian_whose_positions_were_trained_opens_but_is_not_resumed(
    tmp_path, monkeypatch, capsys
):
    space = ready(tmp_path / "whole", "marian")
    broken = space.copy(tmp_path / "broken")
    with monkeypatch.context() as patch:  # As earlier releases trained it.
        patch.setattr("shortmt.training.pretrained.trainable.fixed_weights", lambda _: {})
        assert space.stage("train", **RUN) == 0
        after_update(patch, 6, kill)
        with pytest.raises(Killed):
            broken.stage("train", **RUN)
    assert broken.stage("train", **RUN) == 2 and "Delete it" in capsys.readouterr().err
    (broken.layout.run(**RUN).checkpoints / "last.pt").unlink()
    assert broken.stage("train", **RUN) == 0
    dev = Path(space.values["pairs"]["en-de"]["dev"]["target"])
    dev.write_text(dev.read_text().replace("Hund", "Haus"))
    space.prepare()
    assert space.stage("train", "--only", "rescore", **RUN) == space.stage("obtain", **RUN) == 0
    recorded = space.training("tuned")["dev_loss"]
    assert loss_on_dev(opened(space)) == pytest.approx(recorded, abs=1e-4)


def test_an_update_is_the_one_that_transformers_own_loss_gives(tmp_path):
    space = ready(tmp_path, settings={"dropout": 0})
    tuning = started(space)
    batches = tuning.batches().next()
    ours = tuning.update(batches, 1).loss
    rows = [row for batch in batches for row in batch]
    sources, targets = (read_lines(space.layout.data("en-de").raw("train", s)) for s in SIDES)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "a model")
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "a model").eval()
    given = tokenizer(
        ["to de: " + sources[row] for row in rows],
        text_target=[targets[row] for row in rows],
        padding=True,
        return_tensors="pt",
    )
    given["labels"][given["labels"] == tokenizer.pad_token_id] = -100
    (theirs := model(**given).loss).backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
    assert ours == pytest.approx(theirs.item(), abs=1e-4)
    for name, weight in model.named_parameters():
        assert torch.allclose(tuning.model.trained[name].grad, weight.grad, atol=1e-5), name


def test_the_rate_rises_for_a_tenth_and_then_falls():
    rates = [steps.learning_rate(19, update, 20) for update in range(1, 21)]
    assert rates == pytest.approx([9.5, *range(19, 0, -1)])
    assert steps.learning_rate(3, 1, 1) == 3


@pytest.fixture
def mixed_precision(monkeypatch):
    """Switches a GPU's precision on. accelerate allows a process only one, and the CPU no fp16."""

    def use(precision):
        def accelerator(**options):
            made = Accelerator(**options | {"mixed_precision": precision})
            if precision == "fp16":
                scaling = options["kwargs_handlers"][0].to_kwargs()
                made.native_amp, made.scaler = True, torch.amp.GradScaler("cpu", **scaling)
            return made

        AcceleratorState._reset_state(True)
        monkeypatch.setattr(steps, "Accelerator", accelerator)

    monkeypatch.setattr(steps, "FIRST_SCALE", 2.0**26)  # So high that fp16 overflows at first.
    yield use
    AcceleratorState._reset_state(True)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_mixed_precision_gives_nearly_the_same_gradient(tmp_path, mixed_precision, precision):
    space, gradients = ready(tmp_path, settings={"dropout": 0}), []
    for one in ("no", precision):
        mixed_precision(one)
        tuning = started(space)
        batches = tuning.batches().next()
        while not tuning.update(batches, 1):
            pass
        gradients.append(torch.cat([w.grad.flatten() for w in tuning.model.trained.values()]))
    assert 0 < (gradients[0] - gradients[1]).norm() < 0.1 * gradients[0].norm()
    assert (1 < tuning._scale < 2**26) == (precision == "fp16")


@pytest.mark.parametrize(("family", "lora"), [("t5", None), ("t5", 2), ("marian", None)])
def test_bfloat16_on_a_cpu_gives_nearly_the_same_gradient(tmp_path, with_bfloat16, family, lora):
    space, gradients = ready(tmp_path, family, settings={"dropout": 0}, lora=lora), {}
    for setting in ("auto", "fp32"):
        space.values["finetune"]["pretrained"]["cpu_precision"] = setting
        tuning = started(space)
        tuning.update(tuning.batches().next(), 1)
        trained = tuning.model.trained.values()
        gradients[tuning.precision] = torch.cat([weight.grad.flatten() for weight in trained])
    assert 0 < (gradients["bf16"] - gradients["fp32"]).norm() < 0.1 * gradients["fp32"].norm()


def test_fp16_resumes_with_the_scale_that_it_had_found(tmp_path, monkeypatch, mixed_precision):
    mixed_precision("fp16")
    space = ready(tmp_path / "whole", settings={"updates": 4})
    broken = space.copy(tmp_path / "broken")
    assert space.stage("train", **RUN) == 0
    with monkeypatch.context() as patch:
        after_update(patch, 2, lambda: os.kill(os.getpid(), signal.SIGTERM))
        assert broken.stage("train", **RUN) != 0
    assert broken.stage("train", **RUN) == 0
    assert broken.training("tuned")["best_update"] == 4 and same(weights(space), weights(broken))


def test_two_ranks_make_the_updates_of_one(tmp_path, monkeypatch):
    """Threads stand in for processes, each of which would take seconds to import transformers."""
    space, barrier, sent = ready(tmp_path, settings={"dropout": 0, "updates": 4}), Barrier(2), []

    def all_reduce(values, _):
        sent.append(values.clone())
        barrier.wait(60)
        values.copy_(sent[-1] + sent[-2])
        barrier.wait(60)

    def run(loop):
        loop.run(Stop(), tmp_path / "tensorboard")

    monkeypatch.setattr(torch.distributed, "all_reduce", all_reduce)
    monkeypatch.setattr(torch.distributed, "barrier", lambda: barrier.wait(60))
    one, *two = (Loop(started(space, *team)) for team in ((0, 1), (0, 2), (1, 2)))
    run(one)
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(run, two))
    assert same(two[0].steps.model.weights(), two[1].steps.model.weights())
    for key in ("starting_dev_loss", "dev_loss"):
        assert two[0].record[key] == pytest.approx(one.record[key], abs=1e-3)


def test_a_model_is_tuned_on_pairs_from_anywhere_with_no_job(tmp_path):
    base, tuning = opened(ready(tmp_path), "baseline"), TuningSettings(settings=SETTINGS)
    settings = TrainingSettings(
        seed=1, joint=True, model=Model(), training=Training(), buckets=Buckets(), tuning=tuning
    )
    raw = [pairs_module.RawPair(("cat dog", "Katze Hund"), 2, 2)] * 20
    pairs = pairs_module.encoded(raw, "training", tuning.settings, [], base)
    (folder := tmp_path / "checkpoints").mkdir()
    loop = Loop(steps.PretrainedSteps(settings, [], base, pairs, pairs, folder, Team()))
    loop.run(Stop(), tmp_path / "tensorboard")
    assert loop.store.has_model and loop.record["dev_loss"] < loop.record["starting_dev_loss"]


def test_divergence_is_reported_with_its_cure(tmp_path, capsys):
    space = ready(tmp_path, settings={"learning_rate": 1e38})
    assert space.stage("train", **RUN) == 2
    assert "Lower `finetune.pretrained.learning_rate`" in capsys.readouterr().err


def with_pairs(folder, pairs):
    text = toy_pair(folder, "en-de", sizes=(40, 8, 8))
    for split in ("train", "dev"):
        for key, lines in zip(("source", "target"), zip(*pairs[split], strict=True), strict=True):
            file = folder / text[split][key]
            write(file, [*read_lines(file), *lines])
    return text


ODD = {
    "train": [("cat {name}", "Katze {name}"), ("dog", "Hund ✓"), ("cat " * 40, "Katze " * 40)],
    "dev": [("dog {name}", "Hund {name}")],
}


def test_pairs_that_the_model_cannot_take_are_counted(tmp_path):
    space = ready(tmp_path, "t5", with_pairs(tmp_path, ODD), {"updates": 1, "max_tokens": 79})
    assert space.stage("train", **RUN) == 0
    record = space.training("tuned")
    assert record["left_out"] == {
        "train": {UNSPELLABLE: 2, "of more than 79 subwords": 1},
        "dev": {UNSPELLABLE: 1},
    }
    assert record["train_pairs"] == 40
    assert record["warnings"][0].startswith("2 of 43 training pairs are left out")
    assert record["warnings"][0].endswith("({ } ✓).")


def test_pairs_are_given_as_protect_and_normalise_present_them(tmp_path):
    """The tiny vocabulary has no digits for a stand-in, so its tokeniser is not asked."""
    keys = {"protect": True, "normalise": {"forms": ["sentence"]}}
    space = ready(tmp_path, "t5", with_pairs(tmp_path, ODD), **keys)
    remedies = TrainJob.of(validate(space.values), Names(RUN)).applied()
    given = [("open %(name)s", "%(name)s öffnen"), ("open %(name)s", "öffnen")]
    (source, target), broken = pairs_module._presented(remedies, opened(space, "baseline"), given)
    assert source.startswith("Open ") and "%" not in source + target and not any(broken)
    assert source.split()[1].rstrip(".") == target.split()[0]


def test_a_plug_ins_pairs_are_added_and_its_sources_rewritten(tmp_path):
    class Plugged(Remedy):
        name = "plugged"

        def added_pairs(self, pairs):
            return [("Cat Dog", "Katze Hund") for _ in pairs]

        def rewrite_source(self, source):
            return source.lower()

    space = ready(tmp_path)
    model = opened(space, "baseline")
    found = pairs_module.training_pairs(PretrainedTuning(max_pairs=20), [Plugged()], model)
    assert (found.given, len(found), found.lengths["words"][-1]) == (20, 40, 2)
    shown = model.tokenizer.decode(found.sources[-1].tolist(), skip_special_tokens=True)
    assert shown == "to de: cat dog"


def test_changed_data_or_settings_start_afresh_but_a_moved_model_does_not(tmp_path):
    space = ready(tmp_path)

    def mark():
        job = TrainJob.of(validate(space.values), Names(RUN))
        return Origin.of(job, Staleness(space.layout)).mark

    marks = [mark()]
    moved = (tmp_path / "a model").rename(tmp_path / "moved")
    space.values["systems"][0]["pretrained"]["en-de"] = str(moved)
    space.values |= {"training": {"updates": 7}, "model": {"width": 8}}
    space.values["finetune"]["pretrained"]["lora_learning_rate"] = 0.5
    assert space.stage("obtain", **RUN | {"system": "baseline"}) == 0
    assert mark() == marks[0]
    space.values["finetune"]["pretrained"]["updates"] += 1
    marks.append(mark())
    write(space.layout.data("en-de").raw("dev", "tgt"), ["Katze"] * 12)
    assert len({*marks, mark()}) == 3


def test_balancing_and_thinning_change_what_is_drawn(tmp_path):
    space, shares = ready(tmp_path, text=toy_pair(tmp_path, "en-de", sizes=(300, 8, 8))), []
    for keys in ({"thin": 0.1}, {}, {"temperature": 2}, {"sampling": "sentences"}):
        space.values["systems"][1] = {"name": "tuned", "finetune": True, **keys}
        tuning = started(space)
        drawn, batches = [], tuning.batches()
        while batches.position.epoch == 1:
            drawn += [row for batch in batches.next() for row in batch]
        shares.append((tuning.pairs.lengths["words"][drawn] <= 3).mean())
    natural = (tuning.pairs.lengths["words"] <= 3).mean()
    root = natural**0.5 / (natural**0.5 + (1 - natural) ** 0.5)
    assert shares == pytest.approx([natural / 10, natural, root, 0.5], abs=0.03)


def test_case_adds_only_copies_that_a_model_from_scratch_can_spell(tmp_path):
    study = toy_study(tmp_path, systems=["baseline", "case"], case={"lower": 1, "capitals": 1})
    study["pairs"]["en-de"] = toy_pair(tmp_path, "en-de", sizes=(50, 4, 4))
    space, view = Workspace(tmp_path, study), validate(study).system("case").training_view
    binary = space.prepare().binary(view)
    assert space.stage("binarize", pair="en-de", view=view) == 0
    # Each pair has a copy in lower case. The toy vocabulary has no words in capitals.
    assert len(np.load(binary / "train.words.npy")) == 100


def test_a_whole_study_with_a_control_and_systems_that_reuse_the_tuned_model(tmp_path):
    space = study_of(tmp_path, settings={"updates": 4}, case=True, fragments=True, protect=True)
    space.values["seeds"] = [2]
    space.values["systems"] += [
        {"name": "guarded", "base": "tuned", "guard": True},
        {"name": "again", "base": "tuned", "finetune": True, "lora": 2},
    ]
    assert set(map(str, download_lists(validate(space.values)))) == {
        f"results/tuning/en-de/{file}"
        for file in ("data/downloads.json", "baseline/seed1/pretrained.json")
    }
    guarded = space.layout.run("en-de", "guarded", 2).hypotheses("dev")
    targets = (space.layout.table("training"), space.layout.table("sampling"), guarded)
    space.run_here(*(one.relative_to(tmp_path) for one in targets))
    table = space.table("training").set_index("system")
    assert set(table.index) == {"tuned", "tuned-control", "again", "again-chain-control"}
    assert (set(table["updates"]), set(table["seed"])) == ({4}, {2})
    assert table["train_pairs"]["tuned"] > 75 and table["train_pairs"]["tuned-control"] == 60
    start = space.training("again", 2)["starting_dev_loss"]
    assert start == pytest.approx(space.training("tuned", 2)["dev_loss"], abs=1e-5)
    short = space.table("sampling").query("bucket == '[1,3]'").set_index("system")["share"]
    assert short["tuned"] > 2 * short["tuned-control"] > 0
    assert len(read_lines(guarded)) == 12


def test_a_corpus_with_no_pair_that_the_model_can_take_is_refused(tmp_path, capsys):
    assert ready(tmp_path, settings={"max_tokens": 2}).stage("train", **RUN) == 2
    assert "none of the 60 training pairs can be used" in capsys.readouterr().err


def test_a_new_dev_set_in_mid_tuning_also_has_the_starting_model_scored_again(
    tmp_path, monkeypatch
):
    space = ready(tmp_path, settings={"updates": 3, "checkpoint_every": 1})
    with monkeypatch.context() as patch, pytest.raises(Killed):
        after_update(patch, 2, kill)
        space.stage("train", **RUN)
    dev = Path(space.values["pairs"]["en-de"]["dev"]["target"])
    dev.write_text(dev.read_text().replace("Hund", "Haus"))
    space.prepare()
    assert space.stage("train", **RUN) == 0
    record, start = space.training("tuned"), loss_on_dev(opened(space, "baseline"))
    assert record["resumed_at"] == record["rescored"] == [1]
    assert record["starting_dev_loss"] == pytest.approx(start, abs=1e-4)


@pytest.mark.parametrize("remedy", ["protect", "normalise"])
def test_a_model_that_format_2_tuned_under_a_remedy_is_still_recognised(tmp_path, remedy):
    space = ready(tmp_path, **{remedy: True})
    job, data = TrainJob.of(validate(space.values), Names(RUN)), space.layout.data("en-de")
    stored = first_defaults.left_out(job, job.resolved())
    stored["tuning"]["presenting"][0]["version"] = 1
    assert format_2.upgraded("train", 1, stored, space.layout)["settings"] == job.resolved()

    # An unfinished training has no receipt, only this fingerprint.
    about = read_json(space.layout.run("en-de", "baseline", 1).pretrained)
    about["files"] = [file["sha256"] for file in about["files"].values()]
    about = {key: value for key, value in about.items() if key not in ("model", "commit")}
    read = [
        data.segments("train"),
        *(data.raw(s, side) for s in ("train", "dev") for side in SIDES),
    ]
    settings = json.dumps(stored, sort_keys=True, separators=(",", ":"))
    mark = sha256(f"1 {settings} {about} {''.join(map(checksum, read))}".encode()).hexdigest()
    write(space.layout.run(**RUN).checkpoints / "fingerprint", [mark])
    assert format_2.fingerprint_agrees(job, space.layout)
    write(data.raw("train", "tgt"), ["Other"])
    assert format_2.fingerprint_agrees(job, space.layout) is False
