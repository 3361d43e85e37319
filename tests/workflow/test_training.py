"""Training is repeatable, survives a kill, and never builds on a stale checkpoint."""

import copy
import os
import shutil
import signal
import subprocess
import threading
import time
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import torch
from filelock import FileLock
from tensorboardX.proto.event_pb2 import Event

import small_gpu
from helpers import Workspace, same, toy_study, write
from shortmt import devices, facts
from shortmt.errors import UserError
from shortmt.files import read_json, read_lines
from shortmt.study.cluster import attempts
from shortmt.systems.fairseq import checkpoints
from shortmt.systems.fairseq.engine import FairseqEngine, encode
from shortmt.training.fairseq import kernels, packing
from shortmt.training.fairseq.arguments import fairseq_arguments
from shortmt.training.fairseq.steps import FairseqSteps, collate
from shortmt.training.loop import Loop
from shortmt.training.passes import training_bytes
from shortmt.training.settings import Model

# isort: split
from fairseq.models.transformer import TransformerModel, base_architecture
from fairseq.optim.adam import Adam
from fairseq.tasks.translation import TranslationConfig, TranslationTask
from fairseq.trainer import Trainer

RUN = {"pair": "en-de", "system": "upsample", "seed": "1"}


def weights(space, seed=1):
    return space.weights("upsample", seed)


def wake_when_told(space):
    """A launch removes a dead one's note just after it has signalled that one's jobs."""
    (note,) = space.folder.glob(".snakemake/shortmt/*.json")
    pid = attempts.latest(space.layout.log("train/en-de.upsample.seed1")).pid
    while note.exists():
        time.sleep(0.05)
    os.killpg(os.getpgid(pid), signal.SIGCONT)


@pytest.mark.parametrize("killed", ["everything", "snakemake"])
def test_a_killed_run_resumes_and_ends_on_the_same_weights(finished, copied, killed):
    files = copied.layout.run("en-de", "upsample", 1)
    shutil.rmtree(files.folder)
    target = files.model.relative_to(copied.folder)
    with subprocess.Popen(
        copied.command(target), cwd=copied.folder, start_new_session=True
    ) as first:
        deadline = time.monotonic() + 300
        while not (files.checkpoints / "last.pt").exists():
            assert first.poll() is None and time.monotonic() < deadline
            time.sleep(0.02)
        if killed == "everything":
            os.killpg(first.pid, signal.SIGKILL)
        else:  # Its training lives on, and is held until the next Snakemake tells it to stop.
            os.killpg(first.pid, signal.SIGSTOP)
            first.kill()
            threading.Thread(target=wake_when_told, args=(copied,), daemon=True).start()
    assert not files.model.exists()
    (files.checkpoints / ".last.pt.0123abcd.part").write_bytes(b"half a checkpoint")

    copied.snakemake(target)
    resumed, unbroken = copied.training("upsample"), finished.training("upsample")
    assert len(resumed["resumed_at"]) == 1 and not list(files.checkpoints.glob("*.part"))
    assert same(weights(copied), weights(finished))
    assert all(resumed[key] == unbroken[key] for key in ("drawn", "dev_losses", "target_tokens"))


@pytest.fixture
def brief(tmp_path):
    """A study of a few updates, ready to train in this process."""
    training = {"updates": 6, "checkpoint_every": 2, "tokens_per_update": 600}
    study = toy_study(tmp_path, systems=["baseline", "upsample"], training=training)
    space = Workspace(tmp_path, study)
    space.prepare()
    assert space.stage("binarize", pair="en-de", view="plain") == 0
    return space


def train(space, *options, **wildcards):
    assert space.stage("train", *options, **RUN | wildcards) == 0
    return space.training("upsample", wildcards.get("seed", 1))


def interrupt(space, monkeypatch, name="last.pt", saves=1):
    """Stop a training just after it has saved the file `name` that many times."""
    save, saved = checkpoints.save, []

    def save_and_stop(path, state):
        save(path, state)
        saved.append(path.name)
        if saved.count(name) == saves:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "save", save_and_stop)
        assert space.stage("train", **RUN) == 130


def test_a_dev_segment_with_no_reference_is_not_in_the_dev_loss(brief, tmp_path):
    (folder := tmp_path / "more").mkdir()
    more = Workspace(folder, copy.deepcopy(brief.values))
    dev = more.values["pairs"]["en-de"]["dev"]
    for side, text in {"source": "Dog cat", "target": ""}.items():
        dev[side] = write(folder / side, [*[text] * 20, *read_lines(Path(dev[side]))])
    more.prepare()
    assert more.stage("binarize", pair="en-de", view="plain") == 0
    assert dict(train(more)["dev_losses"]) == pytest.approx(dict(train(brief)["dev_losses"]))


def test_a_resumed_run_equals_an_unbroken_one_in_every_tensor(brief, monkeypatch):
    train(brief)
    unbroken = {name: tensor.clone() for name, tensor in weights(brief).items()}
    shutil.rmtree(brief.layout.run("en-de", "upsample", 1).folder)
    interrupt(brief, monkeypatch)
    train(brief)
    assert same(weights(brief), unbroken)


@pytest.mark.parametrize("section", ["training", "lstm"])
def test_early_stopping_and_averaging_end_alike_wherever_a_run_is_killed(
    brief, monkeypatch, section
):
    keys = {"checkpoint_every": 1, "patience": 2, "average": 2}
    if section == "lstm":
        brief.values["systems"][1] = {"name": "small", "architecture": "lstm"}
        keys |= {"width": 8, "layers": 1, "batch": 16}
    brief.values[section] = brief.values.get(section, {}) | keys | {"learning_rate": 0.1}
    brief.values["training"]["updates"] = 20
    system = {"training": "upsample", "lstm": "small"}[section]
    monkeypatch.setitem(RUN, "system", system)
    files, seen, held = brief.layout.run("en-de", system, 1), {}, []
    curve = [5.0, 4.0, 4.5, 3.0, 4.2, 3.0]  # Update 6 only equals the best, so patience ends.

    def scripted(self):
        state, update = self.steps.model.state_dict(), self.record["updates"]
        seen.setdefault(update, {name: tensor.clone() for name, tensor in state.items()})
        held.append(len(list(files.checkpoints.glob("update*.pt"))))
        return curve[update - 1]

    monkeypatch.setattr(Loop, "_dev_loss", scripted)
    monkeypatch.setattr(FairseqSteps, "dev_loss", lambda _: 2.9)  # Of the average.
    assert brief.stage("train", **RUN) == 0
    record, unbroken = brief.training(system), copy.deepcopy(brief.weights(system))
    assert (record["updates"], record["stopped_early"], record["best_update"]) == (6, True, 4)
    assert record["averaged"] == [4, 6] and max(held) == 3
    assert not same(seen[4], seen[6])
    torch.testing.assert_close(dict(unbroken), {n: (seen[4][n] + seen[6][n]) / 2 for n in seen[4]})
    kept = {file.stem for file in files.checkpoints.glob("*.pt")}
    assert kept == {"best", "last", "update4", "update6"}

    shutil.rmtree(files.folder)
    # Between two files of a checkpoint, after the last checkpoint, and after the average.
    for name, saves in (("update4.pt", 1), ("last.pt", 3), ("best.pt", 1)):
        interrupt(brief, monkeypatch, name, saves)
    assert brief.stage("train", **RUN) == 0
    resumed = brief.training(system)
    assert resumed["resumed_at"] == [3, 6] and same(brief.weights(system), unbroken)
    assert all(resumed[key] == record[key] for key in ("dev_losses", "averaged", "stopped_early"))


def test_a_signal_saves_at_once_and_changes_nothing(brief, monkeypatch):
    unbroken = train(brief), {name: tensor.clone() for name, tensor in weights(brief).items()}
    files, step = brief.layout.run("en-de", "upsample", 1), Loop._update
    shutil.rmtree(files.folder)

    def signalled(self):
        signal.raise_signal(signal.SIGTERM)
        return step(self)

    with monkeypatch.context() as patch:
        patch.setattr(Loop, "_update", signalled)
        assert [brief.stage("train", **RUN) for _ in range(3)] == [2, 2, 2]
    record = train(brief)
    assert record["resumed_at"] == [1, 2, 3] and record["dev_losses"] == unbroken[0]["dev_losses"]
    assert same(weights(brief), unbroken[1])

    events = [e for file in sorted(files.tensorboard.iterdir()) for e in events_in(file)]
    plotted = {
        e.step: v.simple_value for e in events for v in e.summary.value if v.tag == "dev/loss"
    }
    assert plotted == pytest.approx(dict(record["dev_losses"]))


def test_the_rate_counts_updates_alone_and_survives_a_resume(brief, monkeypatch):
    """On a clock of the test's own, a start's first update takes 100 s, any other 2 s, and a
    validation 1,000 s."""
    now, tokens, step, validate = [0.0], {}, Loop._update, Loop._validate

    def timed_step(self):
        before, loss = self.record["target_tokens"], step(self)
        update = self.record["updates"]
        tokens[update] = self.record["target_tokens"] - before
        now[0] += 100 if update in (1, 3) else 2
        return loss

    def timed_validation(self):
        now[0] += 1000
        return validate(self)

    monkeypatch.setattr("shortmt.training.loop.time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(Loop, "_update", timed_step)
    monkeypatch.setattr(Loop, "_validate", timed_validation)
    interrupt(brief, monkeypatch)
    with facts.collected() as noted:
        record = train(brief)
    progress = read_json(brief.layout.run("en-de", "upsample", 1).checkpoints / "progress.json")
    for found in (record, progress):
        assert found["tokens_per_second"] == sum(tokens[n] for n in (2, 4, 5, 6)) / 8
        assert found["tokens_per_update"] == sum(tokens.values()) / 6
        assert psutil.Process().memory_info().rss / 2**21 < found["peak_memory_mb"] < 50_000
    peak = str(record["peak_memory_mb"])
    assert noted == {
        "engine": "fairseq",
        "precision": "fp32",
        "device": "CPU",
        "peak_memory_mb": peak,
    }


def test_a_checkpoint_that_holds_no_rate_resumes(brief, monkeypatch):
    interrupt(brief, monkeypatch)
    last = brief.layout.run("en-de", "upsample", 1).checkpoints / "last.pt"
    state = checkpoints.load(last)
    del state["extra_state"][checkpoints.OURS]["pace"]
    checkpoints.save(last, state)
    record = train(brief)
    assert record["resumed_at"] == [2] and record["tokens_per_second"] > 0


def events_in(file):
    """A record is its length in 8 bytes, a checksum in 4, the event, and another checksum."""
    with file.open("rb") as records:
        while head := records.read(12):
            yield Event.FromString(records.read(int.from_bytes(head[:8], "little") + 4)[:-4])


def test_another_seed_gives_other_weights_and_draws(brief):
    assert train(brief)["drawn"] != train(brief, seed="2")["drawn"]
    assert not same(weights(brief), weights(brief, 2))


@pytest.mark.parametrize("change", ["nothing", "settings", "data"])
def test_only_an_unchanged_run_resumes(brief, monkeypatch, change):
    interrupt(brief, monkeypatch)
    if change == "settings":
        brief.values["training"]["learning_rate"] = 0.001
    if change == "data":
        file = Path(brief.values["pairs"]["en-de"]["train"]["target"])
        file.write_text(file.read_text().replace("Hund Haus", "Haus Hund", 1))
        brief.prepare()
        assert brief.stage("binarize", pair="en-de", view="plain") == 0
    assert train(brief)["resumed_at"] == ([2] if change == "nothing" else [])


def test_a_finished_run_is_not_trained_again_when_its_output_was_deleted(brief):
    record = train(brief)
    brief.layout.run("en-de", "upsample", 1).model.unlink()
    assert train(brief) == record and weights(brief)


def test_a_forced_training_that_dies_before_its_first_checkpoint_is_not_forgotten(
    brief, monkeypatch
):
    first = train(brief)
    (brief.layout.run("en-de", "upsample", 1).checkpoints / "afresh").touch()
    for _ in range(2):
        interrupt(brief, monkeypatch, "update2.pt")
    assert train(brief)["seconds"] != first["seconds"]


def test_two_processes_make_the_same_updates_as_one(brief, tmp_path, monkeypatch):
    # They meet at a file, whose path has letters that an address would escape.
    (meeting := tmp_path / "café #1").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(meeting))
    # Three batches an update cannot be shared evenly by two. Without dropout the losses must agree.
    brief.values["model"] |= {"dropout": 0, "attention_dropout": 0, "activation_dropout": 0}
    brief.values["training"]["average"] = 4
    one = train(brief)
    assert "only 3 can be" in one["warnings"][-1]
    shutil.rmtree(brief.layout.run("en-de", "upsample", 1).folder)
    two = train(brief, "--processes", "2")
    assert (two["processes"], two["target_tokens"], two["drawn"]) == (
        2,
        one["target_tokens"],
        one["drawn"],
    )
    assert dict(two["dev_losses"]) == pytest.approx(dict(one["dev_losses"]), abs=1e-4)
    assert two["averaged_dev_loss"] == pytest.approx(one["averaged_dev_loss"], abs=1e-4)


def test_an_average_that_is_worse_than_the_best_checkpoint_is_not_used(brief):
    train(brief)
    best = copy.deepcopy(weights(brief))
    shutil.rmtree(brief.layout.run("en-de", "upsample", 1).folder)
    brief.values["training"]["average"] = 3
    record = train(brief)
    assert record["averaged_dev_loss"] > record["dev_loss"] and "averaged" not in record
    assert same(weights(brief), best)


@pytest.mark.parametrize("processes", ["1", "2"])
def test_out_of_memory_a_pass_is_split_and_the_updates_stay_the_same(brief, monkeypatch, processes):
    brief.values["model"] |= {"dropout": 0, "attention_dropout": 0, "activation_dropout": 0}
    roomy = train(brief)
    files = brief.layout.run("en-de", "upsample", 1)
    shutil.rmtree(files.folder)
    monkeypatch.setattr(small_gpu.CRITERION, "forward", small_gpu.holding(60))
    monkeypatch.setattr("shortmt.training.team._spawned", small_gpu.spawned)
    tight = train(brief, "--processes", processes)
    assert "Out of memory, so a pass now has at most" in files.history.read_text()
    assert all(tight[key] == roomy[key] for key in ("target_tokens", "drawn"))
    assert dict(tight["dev_losses"]) == pytest.approx(dict(roomy["dev_losses"]), abs=1e-4)


def test_a_gpu_that_holds_no_pair_is_a_plain_error(brief, monkeypatch, capsys):
    monkeypatch.setattr(small_gpu.CRITERION, "forward", small_gpu.holding(1))
    assert brief.stage("train", **RUN) == 2 and "on a single pair" in capsys.readouterr().err


def test_a_lower_batch_tokens_resumes_with_the_same_updates(brief, monkeypatch):
    unbroken = train(brief)
    shutil.rmtree(brief.layout.run("en-de", "upsample", 1).folder)
    interrupt(brief, monkeypatch)
    brief.values["training"]["batch_tokens"] = 40
    monkeypatch.setattr(small_gpu.CRITERION, "forward", small_gpu.holding(80, ValueError))
    record = train(brief)
    assert record["resumed_at"] == [2] and record["drawn"] == unbroken["drawn"]


def test_a_large_gpus_merged_passes_make_the_same_updates(brief, monkeypatch):
    brief.values["model"] |= {"dropout": 0, "attention_dropout": 0, "activation_dropout": 0}
    passes, train_step = [], Trainer.train_step

    def counted(self, samples, **options):
        passes.append(len(samples))
        return train_step(self, samples, **options)

    monkeypatch.setattr(Trainer, "train_step", counted)
    apart = train(brief)
    shutil.rmtree(brief.layout.run("en-de", "upsample", 1).folder)
    pass_tokens = FairseqSteps._pass_tokens

    def as_on_a_gpu(self):
        with monkeypatch.context() as patch:
            patch.setattr(self, "device", "cuda")
            patch.setattr("shortmt.devices.memory", lambda: 80 * 2**30)
            return pass_tokens(self)

    monkeypatch.setattr(FairseqSteps, "_pass_tokens", as_on_a_gpu)
    merged = train(brief)
    assert max(passes[6:]) < min(passes[:6])
    assert all(merged[key] == apart[key] for key in ("target_tokens", "drawn"))
    assert dict(merged["dev_losses"]) == pytest.approx(dict(apart["dev_losses"]), abs=1e-4)


@pytest.mark.parametrize("has_ended", [False, True])
def test_on_several_gpus_checkpoints_are_scored_on_the_gpu(brief, monkeypatch, has_ended):
    """With several processes, only fairseq's wrapper of the model moves it to its device."""
    if has_ended:
        train(brief)
    else:
        interrupt(brief, monkeypatch)
    dev = brief.values["pairs"]["en-de"]["dev"]
    for side, file in dev.items():
        dev[side] = write(brief.folder / f"fewer.{side}", read_lines(Path(file))[:-1])
    brief.prepare()
    assert brief.stage("binarize", pair="en-de", view="plain") == 0
    is_moved, dev_loss = [], FairseqSteps.dev_loss

    def watched(self):
        is_moved.append(self.trainer._wrapped_model is not None)
        return dev_loss(self)

    monkeypatch.setattr(FairseqSteps, "dev_loss", watched)
    assert train(brief)["rescored"] and is_moved and all(is_moved)


def test_the_kernels_make_the_updates_that_fairseqs_own_do(brief, monkeypatch):
    ours = train(brief)
    shutil.rmtree(brief.layout.run(**RUN).folder)
    for name in ("fuse_loss", "fuse_adam"):
        monkeypatch.setattr(kernels, name, lambda _: None)
    assert dict(train(brief)["dev_losses"]) == pytest.approx(dict(ours["dev_losses"]), abs=1e-4)


@pytest.mark.parametrize("pre_norm", [False, True])
def test_packed_batches_have_the_loss_and_gradient_of_separate_ones(pre_norm):
    settings = Namespace(encoder_layers=2, decoder_layers=2, encoder_embed_dim=32)
    settings.encoder_normalize_before = settings.decoder_normalize_before = pre_norm
    base_architecture(settings)
    torch.manual_seed(1)
    engine = FairseqEngine(TransformerModel, settings, [*"abcdef"], [*"abcdef"], None)

    def sample(*pairs):
        sources, targets = zip(*pairs, strict=True)
        rows = [encode(text, engine.target) for text in targets]
        fed = {"prev_output_tokens": engine._pad(rows, move_eos_to_beginning=True)}
        counts = {"nsentences": len(rows), "ntokens": sum(map(len, rows))}
        return counts | {"net_input": engine._source(sources) | fed, "target": engine._pad(rows)}

    def gradient(*samples):
        criterion = small_gpu.CRITERION(SimpleNamespace(target_dictionary=engine.target), False, 0)
        loss = sum(criterion(engine.model, one)[0] for one in samples)
        return loss, torch.autograd.grad(loss, list(engine.model.parameters()))

    samples = sample(("abc", "d"), ("f", "eda")), sample(("abcde" * 4, "fb" * 9), ("ca", "b" * 17))
    apart = gradient(*samples)
    packing.Packing(engine.model, torch.nn.functional.linear)
    torch.testing.assert_close(gradient(packing.packed(samples)), apart, rtol=1e-4, atol=1e-4)


def test_the_fused_step_is_fairseqs_where_gradients_are_tiny_or_missing():
    both = [[torch.nn.Parameter(torch.ones(3)) for _ in range(2)] for _ in range(2)]
    optimizers = [Adam(weights, lr=0.1, weight_decay=0.1) for weights in both]
    kernels.fuse_adam(optimizers[0])
    for step in range(1, 4):
        for weights, optimizer in zip(both, optimizers, strict=True):
            weights[0].grad = torch.tensor([1e-8, -1e-7, step])
            weights[1].grad = None if step == 2 else torch.full([3], 1 / step)
            optimizer.step()
    torch.testing.assert_close(*both)
    torch.testing.assert_close(*(one.state_dict()["state"] for one in optimizers))


def test_bfloat16_trains_alike_resumes_exactly_and_is_recorded(brief, monkeypatch, with_bfloat16):
    with facts.collected() as noted:
        mixed = train(brief)
    unbroken = copy.deepcopy(weights(brief))
    shutil.rmtree(brief.layout.run(**RUN).folder)
    interrupt(brief, monkeypatch)
    assert train(brief)["precision"] == noted["precision"] == "bf16"
    assert same(weights(brief), unbroken)

    brief.values["training"]["cpu_precision"] = "fp32"
    full = train(brief)
    assert full["precision"] == "fp32" and not same(weights(brief), unbroken)
    assert dict(mixed["dev_losses"]) == pytest.approx(dict(full["dev_losses"]), abs=0.02)


def test_two_processes_train_in_bfloat16_as_one_does(brief):
    if not devices.has_bfloat16():
        pytest.skip("This CPU has no bfloat16, and a patch would not reach the processes.")
    brief.values["model"] |= {"width": 128, "dropout": 0}
    brief.values["model"] |= {"attention_dropout": 0, "activation_dropout": 0}
    one = train(brief)
    shutil.rmtree(brief.layout.run(**RUN).folder)
    two = train(brief, "--processes", "2")
    assert two["precision"] == "bf16"
    assert dict(two["dev_losses"]) == pytest.approx(dict(one["dev_losses"]), abs=0.01)


def test_a_checkpoint_that_names_no_precision_goes_on_in_bfloat16(brief, monkeypatch, request):
    interrupt(brief, monkeypatch)
    state = copy.deepcopy(checkpoints.load(last := brief.layout.run(**RUN).store.last))
    del state["extra_state"][checkpoints.OURS]["record"]["precision"]
    checkpoints.save(last, state)
    request.getfixturevalue("with_bfloat16")
    record = train(brief)
    assert record["resumed_at"] == [2] and record["precision"] == "fp32, bf16"


def test_batches_are_those_of_fairseqs_collater(brief):
    folder = brief.layout.data("en-de").binary("plain")
    config = TranslationConfig(data=str(folder), source_lang="src", target_lang="tgt")
    config.dataset_impl, config.required_seq_len_multiple = "mmap", 1
    task = TranslationTask.setup_task(config)
    task.load_dataset("train")
    pairs = task.dataset("train")
    for size in (1, 2, 300):
        indices = np.random.default_rng(size).choice(len(pairs), size)
        theirs = pairs.collater([pairs[int(index)] for index in indices])
        torch.testing.assert_close(collate(pairs, indices), theirs, rtol=0, atol=0)


def test_a_token_needs_no_more_memory_than_passes_are_sized_for():
    """Against the tensors that autograd really keeps, in Transformer-base's shape."""
    shape, kept = Model(encoder_layers=1, decoder_layers=1), {}
    settings = Namespace(encoder_layers=1, decoder_layers=1, attention_dropout=0.1)
    settings.activation_dropout = 0.1
    base_architecture(settings)
    words = list(map(str, range(1000)))
    translator = FairseqEngine(TransformerModel, settings, words, words, None)
    weights = {one.data_ptr() for one in translator.model.train().parameters()}

    def keep(tensor):
        storage = tensor.untyped_storage()
        kept[storage.data_ptr()] = 0 if storage.data_ptr() in weights else storage.nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        forced = translator._force([words[:49]] * 8, [words[:49]] * 8)
    each = sum(kept.values()) / forced.symbols.numel()
    assert each < training_bytes(shape, 1000) < 2 * each


def test_a_training_given_gpus_that_it_cannot_use_stops(brief, monkeypatch, capsys):
    monkeypatch.setenv("SLURM_GPUS_ON_NODE", "4")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)  # As when the driver is too old.
    assert brief.stage("train", **RUN) == 2
    said = capsys.readouterr().err
    assert "4 GPU(s), and it cannot use them" in said and "Training on" not in said

    monkeypatch.delenv("SLURM_GPUS_ON_NODE")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    torch.backends.cuda.enable_cudnn_sdp(True)
    assert train(brief)["device"] == "CPU" and not torch.backends.cuda.cudnn_sdp_enabled()
    assert "Training on the CPU, in 1 process" in capsys.readouterr().err


def test_a_loss_that_is_not_a_number_is_a_plain_error(brief, capsys):
    brief.values["training"]["learning_rate"] = 1e30
    assert brief.stage("train", **RUN) == 2
    assert "Lower `training.learning_rate`" in capsys.readouterr().err
    assert not brief.layout.run("en-de", "upsample", 1).model.exists()


def test_two_jobs_never_train_in_one_folder(brief, capsys):
    with FileLock(brief.layout.run("en-de", "upsample", 1).folder / ".lock"):
        assert brief.stage("train", **RUN) == 2
    assert "Another job" in capsys.readouterr().err


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
def test_a_gpus_precision_trains_and_resumes_on_the_cpu_too(brief, monkeypatch, capsys, precision):
    brief.values["training"]["gpu_precision"] = precision
    without_gpu = ["--fp16-init-scale=1", "--fp16-no-flatten-grads"]
    with monkeypatch.context() as patch:
        # fairseq needs a GPU to flatten gradients, and to handle an overflow.
        patch.setattr(
            "shortmt.training.fairseq.steps.fairseq_arguments",
            lambda *given: [*fairseq_arguments(*given[:3], True), *without_gpu],
        )
        interrupt(brief, monkeypatch)
        with pytest.MonkeyPatch.context() as plain:
            plain.setattr("shortmt.training.fairseq.steps.fairseq_arguments", fairseq_arguments)
            assert brief.stage("train", **RUN) == 2
            assert "in another precision" in capsys.readouterr().err
        record = train(brief)
    assert record["resumed_at"] == [2] and record["best_update"] == 6


@pytest.mark.parametrize("size", [0, 9_000, 90_000])
def test_a_checkpoint_that_a_copy_has_cut_short_is_named(tmp_path, size):
    checkpoints.save(file := tmp_path / "last.pt", {"model": torch.zeros(30_000)})
    os.truncate(file, size)
    with pytest.raises(UserError, match=r"last\.pt is damaged"):
        checkpoints.load(file)


def test_a_full_disk_is_not_hidden_in_an_error_of_torchs(monkeypatch):
    monkeypatch.setattr(checkpoints, "whole", nullcontext)
    with pytest.raises(OSError, match="No space left"):
        checkpoints.save(Path("/dev/full"), {"model": torch.zeros(10_000)})
