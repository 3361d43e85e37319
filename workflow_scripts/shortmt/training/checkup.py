"""The GPU checks that a job makes at start-up. `shortmt doctor` runs them in a subprocess."""

import json
import tempfile
from pathlib import Path
from typing import Any

import torch

import shortmt.training.fairseq.steps  # noqa: F401 (fairseq must load)
from shortmt import devices
from shortmt.systems.ctranslate2 import beam_search
from shortmt.systems.fairseq.engine import tiny_engine


def ctranslate2_problem(device: str) -> str | None:
    """Translate with a tiny model, and return an error message if CTranslate2 fails.

    Nothing short of a translation loads cuBLAS and runs CTranslate2's kernels.
    """
    with tempfile.TemporaryDirectory() as folder:
        about = tiny_engine(["word"]).convert(Path(folder))
        try:
            translator = beam_search.CTranslate2Engine(Path(folder), about, device)
            translator.search([["word"]], [4], beam=1)
        except RuntimeError as error:
            return f"CTranslate2 fails on the GPU ({error}). Set `decoding.engine` to torch."
    return None


def findings() -> dict[str, Any]:
    found: dict[str, Any] = {"torch": torch.__version__, "driver": devices.oldest_driver()}
    found |= {"names": [], "problem": None, "ctranslate2": None, "for_the_cpu": None}
    if not (torch.version.cuda or torch.version.hip):
        found["for_the_cpu"] = devices.why_none()
    try:
        # End on GPU 0, which is used for decoding.
        for number in reversed(range(devices.usable())):
            devices.take(number)
            found["names"].insert(0, torch.cuda.get_device_name(number))
    except devices.UnusableGpu as error:
        return found | {"problem": error.cause}
    if found["names"]:
        found["ctranslate2"] = beam_search.gpu_problem() or ctranslate2_problem("cuda")
    return found


def main() -> None:
    print(json.dumps(findings()))
