"""Copies a run's model, and what prepares text for it, into an exported folder."""

import json
import shutil
from pathlib import Path

from shortmt.files import read_json, write_json, write_lines
from shortmt.formats.prepared import DataFiles
from shortmt.formats.preprocessing import known_subwords
from shortmt.study.jobs import TranslateJob
from shortmt.study.place import Place
from shortmt.systems.exported import Extra, FolderLayout, stored_path
from shortmt.systems.model_files import ModelFiles
from shortmt.systems.neural.model import HUB_WEIGHTS, PretrainedModel
from shortmt.systems.registry import BACKENDS

LICENCES = ("LICEN[CS]E*", "NOTICE*", "COPYING*")
# transformers notes in these where it once found the model.
WITH_PATHS = ("config.json", "tokenizer_config.json", "generation_config.json")
OF_TRAINING = ("trainer_state.json", "adapter_config.json")


def copy(file: Path, to: Path) -> Path:
    """Copy the content of a file, which may be a link into Hugging Face's cache."""
    to.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copyfile(file, to))


def copy_hub_model(files: dict[str, Path], to: Path, with_weights: bool) -> list[Path]:
    """Copy a Hugging Face model's `files`, and any licence that lies beside them."""
    licences = (one for pattern in LICENCES for one in files["config.json"].parent.glob(pattern))
    copies = [
        copy(file, to / file.name)
        for file in (*files.values(), *filter(Path.is_file, licences))
        if (with_weights or not file.name.endswith(HUB_WEIGHTS)) and file.name not in OF_TRAINING
    ]
    for file in (file for file in copies if file.name in WITH_PATHS):
        settings = read_json(file)
        paths = [
            key
            for key, value in settings.items()
            if key.endswith(("path", "file", "dir", "spm")) and isinstance(value, str)
        ]
        if paths:  # The order of the keys is kept, and so is a file that needs no change.
            kept = {key: value for key, value in settings.items() if key not in paths}
            file.write_text(json.dumps(kept, indent=2), encoding="utf-8")
    return copies


def hub_name(name: str) -> str:
    """A model's name on the Hub or, if it came from a folder, only that folder's own name."""
    path = Path(name).expanduser()
    return path.resolve().name if path.is_absolute() or path.exists() else name


def _copy_pretrained(model: PretrainedModel, to: ModelFiles, folder: Path, weights: bool) -> None:
    about = model.about
    files = {name: Path(file["path"]) for name, file in about["files"].items()}
    if "huggingface" in about["model"]:
        copies = {one.name: one for one in copy_hub_model(files, to.folder / "hub", weights)}
        own = {"huggingface": hub_name(about["model"]["huggingface"])}
    else:
        del files["fairseq"]
        copies = {key: copy(file, to.folder / key / file.name) for key, file in files.items()}
        own = {key: stored_path(file, folder) for key, file in copies.items()}
        own["fairseq"] = stored_path(to.model, folder)
    listed = {name: {"path": stored_path(file, folder)} for name, file in copies.items()}
    write_json(to.pretrained, about | {"model": about["model"] | own, "files": listed})


def _copy_model(job: TranslateJob, source: Place, target: FolderLayout, needs_torch: bool) -> bool:
    """Copy the model for CTranslate2, for torch, or both. Return whether it needs torch to run."""
    model, to = source.model(job, job.owner), ModelFiles(target.model)
    converted = job.decoding.engine == "ctranslate2" and model.converted()
    with_weights = needs_torch or not converted
    if converted:
        for file in model.files.converted.glob("[!.]*"):
            copy(file, to.converted / file.name)
    if isinstance(model, PretrainedModel):
        _copy_pretrained(model, to, target.folder, with_weights)
    if with_weights and not target.hub_model.exists():
        from shortmt.systems.fairseq.safe_loading import save

        save(model.engine(), to.model)
    return with_weights


def _copy_preparation(job: TranslateJob, data: DataFiles, to: DataFiles) -> None:
    """Copy what turns raw text into the study's subwords, and its output into text again."""
    for name in ("bpe.src", "lowercase.src"):
        copy(data.learned / name, to.learned / name)
    known = sorted(known_subwords(data, bool(job.joint)))
    write_lines(to.binary("plain") / "dict.src.txt", (f"{subword} 1" for subword in known))
    write_json(to.prepared, {"truecased": read_json(data.prepared)["truecased"]})


def copy_run(
    job: TranslateJob, source: Place, target: FolderLayout, with_torch: bool
) -> list[Extra]:
    """Copy the study's own files, and return the extras that are needed to run them."""
    kind, run, to = job.backend.load(BACKENDS).kind, source.run(job), ModelFiles(target.model)
    if job.is_fitted:
        fitted = read_json(run.rewards)
        write_json(target.rewards, {key: value for key, value in fitted.items() if key != "dev"})
    # Without a fitted remedy, a pretrained model has no use for the study's subwords.
    if job.joint is not None and (job.is_fitted or not (job.pretrained or kind == "external")):
        _copy_preparation(job, source.data(job), target.data)
    if kind == "phrase-based":
        for file in filter(Path.is_file, run.phrase_model.glob("[!.]*")):
            copy(file, to.phrase_model / file.name)
        return ["train"]
    if kind != "neural":
        return ["hf"] if job.spec and job.spec.kind == "hf" else []
    if not _copy_model(job, source, target, with_torch):
        return ["run"]
    return ["train"] if to.model.exists() else ["run", "hf"]
