"""What jobs and `doctor` make of GPUs. None is used: nvidia-smi and torch's answers are made up."""

import os
import sys
from itertools import pairwise

import numpy as np
import pytest
import torch

from shortmt import devices, usage
from shortmt.errors import UserError
from shortmt.study.health import doctor
from shortmt.systems.ctranslate2 import beam_search
from shortmt.systems.fairseq.engine import tiny_engine
from shortmt.training import checkup
from shortmt.training.passes import pool, training_tokens
from shortmt.training.settings import Model

CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120"]
SMI = """#!/bin/sh
case $1 in
-L) echo "{listed}" ;;
*driver_version) echo {driver} ;;
*compute_cap) echo {capability} ;;
esac
"""
MISMATCH = "Failed to initialize NVML: Driver/library version mismatch"


@pytest.fixture
def node(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("SLURM", "CUDA", "SHORTMT_ST"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", str(tmp_path))

    def make(driver="580.95.05", capability=9.0, build="13.0", works=False, **more):
        listed, said = more.get("listed", "GPU 0: Card"), more.get("said", "")
        if listed:
            (tmp_path / "nvidia-smi").write_text(SMI.format(**locals()))
            (tmp_path / "nvidia-smi").chmod(0o755)

        def init():
            raise RuntimeError(said)

        monkeypatch.setattr(torch.version, "cuda", build)
        for name, answer in {
            "is_available": lambda: works,
            "device_count": lambda: 4,  # It asks the driver's NVML, and not CUDA.
            "init": init,
            "get_arch_list": lambda: CUDA_13,
            "get_device_name": lambda _=0: "Card",
            "get_device_capability": lambda _: divmod(round(10 * capability), 10),
        }.items():
            monkeypatch.setattr(torch.cuda, name, answer)
        for name, value in more.get("variables", {}).items():
            monkeypatch.setenv(name, value)

    return make


def pip(tag):
    index = f"https://download.pytorch.org/whl/{tag}"
    return f"-m pip install torch==2.13.0+{tag} --index-url {index}`"


GIVEN = {"SLURM_JOB_ID": "7", "SLURM_GPUS_ON_NODE": "4"}
FAULTS = {
    "cpu build": ({"build": None}, "is built without CUDA", pip("cu130")),
    "cpu build, V100": ({"build": None, "capability": 7.0}, "without CUDA", pip("cu126")),
    "old driver": (
        {"driver": "550.54"},
        "driver 580 or later, and this node has 550",
        pip("cu126"),
    ),
    "old driver, new card": ({"driver": "575.57", "capability": 10.0}, "has 575", pip("cu129")),
    "ancient driver": ({"driver": "470.1"}, "this node has 470", "Ask for driver 525"),
    "V100": ({"works": True, "capability": 7.0}, "no kernels for the Card", pip("cu126")),
    "no reboot": ({"listed": MISMATCH}, MISMATCH, "driver mended"),
    "container": ({"listed": "", "variables": GIVEN}, "nvidia-smi is missing", "--nv"),
    "hidden": ({"variables": GIVEN | {"CUDA_VISIBLE_DEVICES": ""}}, "hides every", "Do not set"),
    "wrong number": (
        {"said": "No CUDA GPUs are available", "variables": {"CUDA_VISIBLE_DEVICES": "9"}},
        "'9', which names none",
        "Correct it",
    ),
    "other": ({"said": "Error 802: system not yet initialized"}, "Error 802", "report the node"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_jobs_stop_with_the_cause_and_cure_that_doctor_gives(node, fault):
    settings, cause, cure = FAULTS[fault]
    node(**settings)
    problem = checkup.findings()["problem"]
    assert cause in problem and cure in problem
    for start in (devices.count, beam_search.device, lambda: tiny_engine(["a"])):
        with pytest.raises(UserError) as raised:
            start()
        assert problem in str(raised.value)


@pytest.mark.parametrize(
    ("settings", "processes"),
    [
        ({"listed": ""}, 1),
        ({"variables": {"CUDA_VISIBLE_DEVICES": "-1"}}, 1),
        ({"variables": {"SLURM_JOB_ID": "7"}}, 1),
        ({"variables": GIVEN | {"SHORTMT_STAND_IN_GPUS": "1"}}, 4),
    ],
    ids=["no gpu", "hidden on purpose", "none asked for", "stood in for"],
)
def test_the_cpu_is_used_where_no_gpu_was_meant(node, settings, processes):
    node(driver="550.54", **settings)
    assert (devices.usable(), devices.count()) == (0, processes)
    assert devices.take() == beam_search.device() == "cpu"


def test_a_gpu_that_cannot_compute_is_found_out(node, monkeypatch):
    def busy(*_, **__):
        raise RuntimeError("CUDA error: CUDA-capable device(s) is/are busy or unavailable\nMore")

    node(works=True)
    monkeypatch.setattr(torch, "ones", busy)
    assert devices.count() == 4
    with pytest.raises(UserError, match=r"busy or unavailable\). See with `nvidia-smi`"):
        devices.take()


@pytest.mark.parametrize(
    ("kernels", "capability", "runs"),
    [
        (["sm_86"], 8.9, True),
        (["sm_86"], 8.0, False),
        (["sm_86"], 9.0, False),
        (["sm_86", "compute_86"], 9.0, True),
        (["sm_90a", "sm_100f"], 10.3, True),
    ],
)
def test_which_kernels_a_card_runs(node, kernels, capability, runs):
    assert runs == (not devices.missing_kernels(kernels, "C", capability))


@pytest.mark.skipif(torch.__version__[:4] != "2.13", reason="The advice is for the locked torch")
@pytest.mark.parametrize("driver", ["535.1", "575.1", "590.1"])
@pytest.mark.parametrize("capability", [6.1, 7.0, 7.5, 8.0, 8.9, 9.0, 10.0, 12.0])
def test_the_advised_build_fits_by_torchs_own_table(node, driver, capability):
    node(driver, capability)
    tag = devices.cure().split("+cu")[1][:3]
    built = torch.cuda.PYTORCH_RELEASES_CODE_CC[f"{tag[:2]}.{tag[2]}"]["x86_64"]
    assert any(torch.cuda._code_compatible_with_device(round(10 * capability), k) for k in built)
    assert devices.DRIVERS[int(tag[:2])] <= float(driver)


def test_doctor_reports_what_its_own_process_finds(node):
    node(listed=MISMATCH)
    (finding,) = doctor.gpus(asks_slurm_for_gpus=False)
    assert finding == doctor.fault(finding.text)
    assert (MISMATCH if torch.backends.cuda.is_built() else "without CUDA") in finding.text


@pytest.mark.parametrize("cublas", [True, False])
def test_without_cublas_torch_searches_and_says_why(node, monkeypatch, cublas):
    node(works=True)
    warned = []
    monkeypatch.setattr(devices, "take", lambda *_: "cuda")
    monkeypatch.setattr(beam_search.ctranslate2, "get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(beam_search, "load_cublas", lambda: cublas)
    monkeypatch.setattr(beam_search, "warn", warned.append)
    assert beam_search.device() == ("cuda" if cublas else None)
    assert ["shortmt setup" in text for text in warned] == [True] * (not cublas)


def test_doctors_translation_runs_and_reports_a_failure(node):
    node(listed="")
    assert checkup.ctranslate2_problem("cpu") is None
    if sys.platform == "linux" and not beam_search.ctranslate2.get_cuda_device_count():
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(devices, "memory", lambda: 2**34)
            patch.setattr(devices, "free_memory", lambda: 2**34)
            assert "CTranslate2 fails on the GPU (" in checkup.ctranslate2_problem("cuda")


def test_an_engine_turns_cudnns_attention_off(node):
    node(listed="")
    torch.backends.cuda.enable_cudnn_sdp(True)
    tiny_engine(["a"])
    assert not torch.backends.cuda.cudnn_sdp_enabled()


def test_an_engine_cuts_its_batches_by_its_gpus_memory(node, monkeypatch):
    def batches(gigabytes):
        engine = tiny_engine(["a"])
        engine.device = "cuda"
        monkeypatch.setattr(devices, "memory", lambda: gigabytes * 2**30)
        return len(list(engine._batches([29] * 3000, copies=4)))

    node(listed="")
    assert batches(16) > 4 * batches(80) > 4


def test_batches_follow_the_memory_and_the_model():
    cards = [size * 2**30 for size in (16, 32, 40, 80, 141)]
    passes = [training_tokens(memory, Model(), 32000, 4096) for memory in cards]
    assert passes[0] < 2 * 4096 < passes[1] < passes[2] < passes[3] == passes[4] == 4 * 4096
    assert training_tokens(cards[3], Model(), 32000, 1024) == 4096
    for model_bytes, needs in ((250e6, 340e3), (2400e6, 2e6)):
        tokens = [usage.decoding_tokens(memory, model_bytes) for memory in cards]
        assert all(a < b for a, b in pairwise(tokens))
        assert all(m / 8 < n * needs < m / 2 for m, n in zip(cards, tokens, strict=True))


@pytest.mark.parametrize(("devices", "passes"), [(1, 3), (2, 2), (3, 1), (4, 1), (8, 1)])
def test_a_merged_update_keeps_its_pairs_in_few_and_even_passes(devices, passes):
    sizes = np.random.default_rng(1).gamma(3, 9, 5000).astype(np.int64) + 2
    drawn = np.random.default_rng(2).choice(5000, 1150)  # About 32,768 tokens, some pairs twice.
    shares = pool(np.array_split(drawn, 8), sizes, 16384, devices)
    pieces = [piece for share in shares for piece in share]
    assert sorted(np.concatenate(pieces)) == sorted(drawn)
    assert [len(share) for share in shares] == [passes] * devices
    padded = [len(piece) * sizes[piece].max() for piece in pieces]
    assert max(padded) <= min(16384, 1.15 * np.mean(padded))


def test_a_pair_beyond_the_limit_and_a_device_too_many():
    shares = pool([np.array([0, 1])], np.array([50, 3]), 10, 3)
    assert [[piece.tolist() for piece in share] for share in shares] == [[[0]], [[1]], []]
