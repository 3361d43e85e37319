"""Finds a Hugging Face model's files, in a folder or on the Hub."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from shortmt.errors import UserError
from shortmt.files import read_json
from shortmt.progress import log
from shortmt.systems.settings import HuggingFace

# The model files to read. A model's code is never downloaded.
SETTINGS = ("*.json", "*.model", "*.spm", "merges.txt")
WEIGHTS = ("*.safetensors", "pytorch_model*.bin")
CHAT_FILES = ("*.jinja", "merges.txt")  # Only a language model's tokeniser needs these.
SAFELY: Any = {"trust_remote_code": False, "local_files_only": True}


def first_line(error: Exception) -> str:
    """Of a library's message. An empty file of weights gives an error that has none."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _download(model: HuggingFace, more: Sequence[str]) -> Path:
    import huggingface_hub

    log.info("Fetching %s, unless Hugging Face's cache has it", model.huggingface)
    try:
        for weights in WEIGHTS:
            found = huggingface_hub.snapshot_download(
                model.huggingface,
                revision=model.revision,
                allow_patterns=[*SETTINGS, *more, weights],
                ignore_patterns=["*/*"],
            )
            if any(Path(found).glob(weights)):
                break
    except Exception as error:  # huggingface_hub and its HTTP client raise unrelated errors.
        raise UserError(
            f"'{model.huggingface}' is no folder, and the Hub did not give it: "
            f"{first_line(error)} Check the name, or download it on another machine and give its "
            "folder."
        ) from None
    return Path(found)


def hub_files(model: HuggingFace, more: Sequence[str] = ()) -> dict[str, Path]:
    """A model's settings and weights by name, and any files that match the patterns `more`."""
    folder = model.folder or _download(model, more)
    weights = next(filter(None, (list(folder.glob(pattern)) for pattern in WEIGHTS)), None)
    if not (weights and (folder / "config.json").is_file()):
        raise UserError(
            f"{folder} lacks config.json or the weights. Give the folder that `save_pretrained` "
            "wrote the model and its tokeniser to."
        )
    settings = (file for pattern in (*SETTINGS, *more) for file in folder.glob(pattern))
    return {file.name: file for file in sorted([*settings, *weights])}


def read_settings(file: Path) -> dict[str, Any]:
    try:
        return dict(read_json(file))
    except ValueError as error:
        raise UserError(f"{file} is not JSON ({error}). Restore it.") from None
