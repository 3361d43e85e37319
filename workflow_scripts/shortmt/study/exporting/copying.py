"""Copies all that a system needs into an exported folder.

That is the files of the user's that a remedy, a plug-in or a SPEC names, and then the study's own:
the model, and what prepares text for it.
"""

import json
import os
import re
import shutil
from pathlib import Path

from shortmt.errors import UserError
from shortmt.extensions import Configured, Extension
from shortmt.files import read_json, write_json, write_lines
from shortmt.formats.prepared import DataFiles
from shortmt.formats.preprocessing import known_subwords
from shortmt.remedies.registry import REMEDIES
from shortmt.study.jobs import TranslateJob
from shortmt.study.place import Place
from shortmt.systems.exported import Extra, FolderLayout, with_strings
from shortmt.systems.huggingface.files import CHAT_FILES, hub_files
from shortmt.systems.live.named_files import files_of
from shortmt.systems.model_files import ModelFiles
from shortmt.systems.neural.model import HUB_WEIGHTS, PretrainedModel
from shortmt.systems.registry import BACKENDS
from shortmt.systems.spec import Spec

ABSOLUTE = re.compile(r"""(?<![^\s"'=<>;|&(])(?:~|/(?!dev/))[^\s"';|&<>)]+""")
LICENCES = ("LICEN[CS]E*", "NOTICE*", "COPYING*")
# transformers notes in these where it once found the model.
WITH_PATHS = ("config.json", "tokenizer_config.json", "generation_config.json")
OF_TRAINING = ("trainer_state.json", "adapter_config.json")


def _copy(file: Path, to: Path) -> Path:
    """Copy the content of a file, which may be a link into Hugging Face's cache."""
    to.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copyfile(file, to))


def _copy_hub_model(files: dict[str, Path], to: Path, with_weights: bool) -> list[Path]:
    """Copy a Hugging Face model's `files`, and any licence that lies beside them."""
    licences = (one for pattern in LICENCES for one in files["config.json"].parent.glob(pattern))
    copies = [
        _copy(file, to / file.name)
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


# The user's files.


def _with_own_files(extension: Extension, layout: FolderLayout) -> Configured:
    """Copy an extension's local files, and return its keys for those copies."""
    one, files = extension.configured(), [file.expanduser() for file in extension.local_files()]
    copied: set[Path] = set()
    places: dict[Path, Path] = {}

    def moved(text: str) -> str:
        named = Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises for `~nobody`.)
        if not (own := [file for file in files if text and file.is_relative_to(named)]):
            return text
        # Numbered, because two files in different folders may have one name.
        numbered = layout.folder / "files" / one.name / str(len(places) + 1)
        place = places.setdefault(named, numbered / named.name)
        for file in own:
            _copy(file, place / file.relative_to(named))
        copied.update(own)
        return layout.stored_path(place)

    values = with_strings(one.values, moved)
    for file in (file for file in files if file not in copied):
        raise UserError(
            f"`{one.name}` reads {file}, but none of its keys names that file, so a copy would not "
            "be found. This system cannot be exported."
        )
    return one.model_copy(update={"values": values})


def _copy_script(file: Path, to: Path) -> Path:
    shutil.copymode(file, _copy(file, to))
    return to


def _copy_command(spec: Spec, layout: FolderLayout) -> None:
    """The command stays as it is, and is run among the copies of its files."""
    files = files_of(spec)
    on_path = {shutil.which(file.name) for file in files if str(file) not in spec.target}
    own = [file for file in files if str(file) not in on_path]
    outside = [str(file) for file in own if file.is_absolute() or ".." in file.parts]
    paths = ABSOLUTE.findall(spec.target)
    outside += [path for path in paths if os.path.exists(os.path.expanduser(path))]  # noqa: PTH110, PTH111
    if outside:
        raise UserError(
            f"The command names {outside[0]}, which another machine would lack. Keep its files "
            "under the study's folder and name them from there, or put a program on the PATH."
        )
    for file in own:
        _copy_script(file, layout.program / file)


def _with_own_module(spec: Spec, layout: FolderLayout) -> Spec:
    """A module of one file is copied. One that is installed must be installed where it is run."""
    module, _, name = spec.target.rpartition(":")
    files = files_of(spec)
    if module.endswith(".py") and not files:
        raise UserError(f"{module} is missing, so the system cannot be exported. Restore it.")
    if module.endswith(".py") or files == [Path.cwd() / f"{module}.py"]:
        place = _copy_script(files[0], layout.program / files[0].name)
        return spec.model_copy(update={"spec": f"python:{layout.stored_path(place)}:{name}"})
    if Path(module.partition(".")[0]).is_dir():
        raise UserError(
            f"{module} is in a package in this folder, and only a module of one file can be "
            "copied. Install the package with pip, and export from another folder."
        )
    return spec


def _refuse_if_private(spec: Spec, layout: FolderLayout) -> None:
    """Refuse to pass on, unasked, what could hold a key. Nothing can tell whether it does."""
    if spec.kind == "command":
        what = "the command" + (" and the files that it names" if layout.program.exists() else "")
    elif layout.program.exists():
        what = "the function's module"
    elif spec.is_sealed:
        what = "the whole URL and `request`"
    else:
        return
    raise UserError(
        f"An export of {spec.spec} would hold {what}, with any key that is written there. If "
        "there is none, or the folder's users may have it, add --with-command."
    )


def _with_own_program(spec: Spec, layout: FolderLayout) -> Spec:
    """Copy what a SPEC names, and return the SPEC for those copies. A server stays where it is."""
    if spec.kind == "export":
        raise UserError(
            f"{spec.target} is an exported folder already. Copy that, or export a system of the "
            "study that it came from."
        )
    if spec.kind == "hf":
        _copy_hub_model(hub_files(spec.hub_model, CHAT_FILES), layout.hub_model, with_weights=True)
        own = {"spec": f"hf:{layout.stored_path(layout.hub_model)}", "revision": None}
        return spec.model_copy(update=own)
    if spec.kind == "command":
        _copy_command(spec, layout)
    return _with_own_module(spec, layout) if spec.kind == "python" else spec


def copy_named(job: TranslateJob, layout: FolderLayout, with_command: bool) -> TranslateJob:
    """Copy the files that the job's settings name, and return the job for those copies."""
    own = tuple(_with_own_files(one.load(REMEDIES).for_export(), layout) for one in job.remedies)
    job = job.model_copy(update={"remedies": own})
    if job.retrieve and job.retrieve.plug_in:
        prefixing = _with_own_files(job.retrieve.remedy().for_export(), layout)
        retrieve = job.retrieve.model_copy(update={"plug_in": prefixing})
        job = job.model_copy(update={"retrieve": retrieve})
    if job.spec:
        spec = _with_own_program(job.spec, layout)
        if not with_command:
            _refuse_if_private(job.spec, layout)
        return job.with_spec(spec)
    return job.model_copy(update={"backend": _with_own_files(job.backend.load(BACKENDS), layout)})


# The study's files.


def _copy_pretrained(model: PretrainedModel, layout: FolderLayout, with_weights: bool) -> None:
    about, to = model.about, ModelFiles(layout.model)
    files = {name: Path(file["path"]) for name, file in about["files"].items()}
    if "huggingface" in about["model"]:
        copies = {one.name: one for one in _copy_hub_model(files, layout.hub_model, with_weights)}
        own = {"huggingface": hub_name(about["model"]["huggingface"])}
    else:
        del files["fairseq"]
        copies = {key: _copy(file, to.folder / key / file.name) for key, file in files.items()}
        own = {key: layout.stored_path(file) for key, file in copies.items()}
        own["fairseq"] = layout.stored_path(to.model)
    listed = {name: {"path": layout.stored_path(file)} for name, file in copies.items()}
    write_json(to.pretrained, about | {"model": about["model"] | own, "files": listed})


def _copy_model(job: TranslateJob, place: Place, layout: FolderLayout, needs_torch: bool) -> bool:
    """Copy the model for CTranslate2, for torch, or both. Return whether it needs torch to run."""
    model, to = place.model(job, job.owner), ModelFiles(layout.model)
    converted = job.decoding.engine == "ctranslate2" and model.converted()
    with_weights = needs_torch or not converted
    if converted:
        for file in filter(Path.is_file, model.files.converted.rglob("[!.]*")):
            _copy(file, to.converted / file.relative_to(model.files.converted))
    if isinstance(model, PretrainedModel):
        _copy_pretrained(model, layout, with_weights)
    if with_weights and not layout.hub_model.exists():
        from shortmt.systems.fairseq.safe_loading import save

        save(model.engine(), to.model)
    return with_weights


def _copy_preparation(job: TranslateJob, data: DataFiles, to: DataFiles) -> None:
    """Copy what turns raw text into the study's subwords, and its output into text again."""
    for name in ("bpe.src", "lowercase.src"):
        _copy(data.learned / name, to.learned / name)
    known = sorted(known_subwords(data, bool(job.joint)))
    write_lines(to.binary("plain") / "dict.src.txt", (f"{subword} 1" for subword in known))
    write_json(to.prepared, {"truecased": read_json(data.prepared)["truecased"]})


def _copy_run(
    job: TranslateJob, place: Place, layout: FolderLayout, with_torch: bool
) -> list[Extra]:
    """Copy the model and what it has learnt from the data. Return the extras that they need."""
    kind, run, to = job.backend.load(BACKENDS).kind, place.run(job), ModelFiles(layout.model)
    if job.is_fitted:
        fitted = read_json(run.rewards)
        write_json(layout.rewards, {key: value for key, value in fitted.items() if key != "dev"})
    # Without a fitted remedy, a pretrained model has no use for the study's subwords.
    if job.joint is not None and (job.is_fitted or not (job.pretrained or kind == "external")):
        _copy_preparation(job, place.data(job), layout.data)
    if kind == "phrase-based":
        for file in filter(Path.is_file, run.phrase_model.glob("[!.]*")):
            _copy(file, to.phrase_model / file.name)
        return ["train"]
    if kind != "neural":
        return ["hf"] if job.spec and job.spec.kind == "hf" else []
    if not _copy_model(job, place, layout, with_torch):
        return ["run"]
    return ["train"] if to.model.exists() else ["run", "hf"]


def copy_results(
    job: TranslateJob, place: Place, layout: FolderLayout, with_torch: bool
) -> list[Extra]:
    """Copy what the model and its remedies need of the study. Return the extras that run them."""
    remedies, data = job.every_remedy(), place.data(job)
    extras = _copy_run(job, place, layout, with_torch or any(one.needs_torch for one in remedies))
    for remedy in remedies:
        for file in remedy.needed_files(data, job.joint is not None):
            _copy(file, layout.data.folder / file.relative_to(data.folder))
        extras += remedy.extras
    return extras
