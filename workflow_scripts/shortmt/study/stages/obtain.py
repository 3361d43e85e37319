"""The `obtain` stage: finds or downloads a pretrained model, and records its files' checksums.

A fine-tuned model passes through here too, so that later stages treat it as any pretrained model.
"""

import shutil
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from shortmt.files import checksum, link_or_copy, whole_folder, write_json
from shortmt.study.jobs import ObtainJob
from shortmt.study.place import Place
from shortmt.systems.huggingface.files import SETTINGS, hub_files
from shortmt.systems.settings import HuggingFace

TUNED = "huggingface"  # The folder of a fine-tuned model, in its run's.


def _listed(files: dict[str, Path]) -> dict[str, dict[str, str]]:
    return {name: {"path": str(file), "sha256": checksum(file)} for name, file in files.items()}


def _assemble(job: ObtainJob, place: Place, origin: str) -> None:
    """Make a whole model of fine-tuned weights, and of the original's settings and tokeniser."""
    from shortmt.systems.huggingface.model import HuggingFaceModel

    run, first = place.run(job), place.layout.run(job.pair, origin, 1)
    about = HuggingFaceModel(job.pair, place.data(job), first, place.threads).about
    with whole_folder(tuned := run.folder / TUNED) as draft:
        for name, file in about["files"].items():
            is_setting = any(fnmatch(name, pattern) for pattern in SETTINGS)
            if is_setting and not name.endswith(".index.json"):  # That lists the old weights.
                shutil.copyfile(file["path"], draft / name)
        link_or_copy(run.model, draft / "pytorch_model.bin")
    files = _listed({file.name: file for file in sorted(tuned.iterdir())})
    write_json(run.pretrained, about | {"files": files, "finetuned": True})


def obtain(job: ObtainJob, place: Place) -> None:
    if job.origin:
        return _assemble(job, place, job.origin)
    model = job.model
    if isinstance(model, HuggingFace):
        files = hub_files(model)
    else:
        files = {key: Path(path).expanduser() for key, path in model.paths.items()}
    about: dict[str, Any] = {"model": model.model_dump(), "files": _listed(files)}
    if isinstance(model, HuggingFace):
        from shortmt.systems.huggingface.model import feeding

        folder = files["config.json"].parent
        about |= feeding(model, folder, job.pair)
        about |= {} if model.folder else {"commit": folder.name}
    write_json(place.run(job).pretrained, about)
