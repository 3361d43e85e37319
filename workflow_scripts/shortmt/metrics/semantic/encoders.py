"""The multilingual sentence encoders, and their download. This module loads no torch."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shortmt.errors import UserError
from shortmt.metrics.known_languages import LABSE, MINILM, unknown_to
from shortmt.progress import log

EXTRA = ("torch", "transformers")
FILES = ("config.json", "tokenizer.json", "model.safetensors")


Floats = NDArray[np.float32]


class Encoder(NamedTuple):
    repository: str
    revision: str
    """The detectors' weights were fitted to this commit of the model."""
    megabytes: int
    layer: int
    """The layer whose token vectors align words."""
    longest: int
    """The most tokens that the model was trained to read at once."""
    languages: str
    """The codes of the languages that it knows."""
    dense: str = ""
    """The file of a layer that makes the sentence's vector from the first token's. Without one,
    the sentence's vector is the mean of the tokens'."""
    copy: Path | None = None
    """A folder with the model's files, to read in place of the Hub's."""

    @property
    def files(self) -> list[str]:
        return [*FILES, *filter(None, [self.dense])]


ENCODERS = {
    "labse": Encoder(
        "sentence-transformers/LaBSE",
        "836121a0533e5664b21c7aacc5d22951f2b8b25b",
        megabytes=1900,
        layer=8,
        longest=256,
        languages=LABSE,
        dense="2_Dense/model.safetensors",
    ),
    "small": Encoder(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        megabytes=480,
        layer=6,
        longest=128,
        languages=MINILM,
    ),
}


def require_languages(name: str, codes: Sequence[str], otherwise: str) -> None:
    """Refuse a language that the encoder `name` does not know. `otherwise` is the last cure."""
    if not (unknown := unknown_to(ENCODERS[name].languages, codes)):
        return
    able = [other for other, one in ENCODERS.items() if not unknown_to(one.languages, codes)]
    cure = f"Use the encoder `{able[0]}`." if able else f"No encoder knows them all. {otherwise}"
    raise UserError(
        f"The encoder `{name}` does not know {', '.join(unknown)}, and would take correct "
        f"translations for hallucinations. {cure}"
    )


def require_extra() -> None:
    if missing := [name for name in EXTRA if not find_spec(name)]:
        raise UserError(
            f"The semantic scores need {', '.join(missing)}. Install shortmt with its extra "
            "`semantic`, as docs/install.md shows."
        )


def folder_of(encoder: Encoder) -> Path:
    """Return the encoder's folder in Hugging Face's cache. Only missing files need the network."""
    require_extra()
    if encoder.copy:
        if lost := next((f for f in encoder.files if not (encoder.copy / f).is_file()), None):
            raise UserError(f"{encoder.copy} lacks {lost}. Give a copy of {encoder.repository}.")
        return encoder.copy
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    name, revision, files = encoder.repository, encoder.revision, encoder.files
    if not all(try_to_load_from_cache(name, file, revision=revision) for file in files):
        log.info("Downloading %s (%s MB), which is needed only once", name, encoder.megabytes)
    try:
        paths = [hf_hub_download(name, file, revision=revision) for file in files]
    except Exception as error:  # huggingface_hub and its HTTP client raise unrelated errors.
        raise UserError(
            f"The encoder {name} could not be downloaded: {str(error).strip().splitlines()[0]} "
            f"On a machine with a network, run `hf download {name} --revision {revision} "
            "--cache-dir FOLDER`, copy that folder here, and set HF_HUB_CACHE to it."
        ) from None
    return Path(paths[0]).parent
