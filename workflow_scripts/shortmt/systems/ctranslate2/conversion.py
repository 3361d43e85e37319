"""Converts a model to CTranslate2 where possible, and caches the converted model."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from shortmt.files import checksum, read_json, whole_folder, write_json
from shortmt.progress import log
from shortmt.systems.candidates import Text
from shortmt.systems.ctranslate2.beam_search import CTranslate2Engine
from shortmt.systems.model_files import INT8

VERSION = 2
ABOUT = "shortmt.json"
# The tolerance between the original and converted models, in mean nats per subword.
LARGEST_GAP = 0.002

Sample = Callable[[int], Sequence[Text]]
"""Gives about so many typical inputs."""


def save(specification: Callable[[], Any], folder: Path) -> None:
    """Write a model, and beside it an int8 copy if it is large.

    CTranslate2 spoils a specification as it quantises, with the weights in it, so each
    copy needs its own.
    """
    from shortmt.systems.ctranslate2 import quantisation

    def write(spec: Any, to: Path, precision: str | None) -> None:
        spec.validate()
        spec.optimize(quantization=precision)
        to.mkdir(exist_ok=True)
        spec.save(str(to))

    write(specification(), folder, None)
    if (folder / "model.bin").stat().st_size >= quantisation.FEWEST_BYTES:
        quantisation.smooth((spec := specification()).decoder)
        write(spec, folder / INT8, "int8")


def _with_int8(about: dict[str, Any], folder: Path, sample: Sample) -> dict[str, Any]:
    """Keep the int8 copy only if it stays close to the model."""
    from shortmt.systems.ctranslate2 import quantisation

    if "problem" not in about and (folder / INT8).exists():
        gap = quantisation.gap(folder, about, sample(quantisation.SAMPLE))
        if gap <= quantisation.LARGEST_GAP:
            return about | {"int8_gap": round(gap, 4)}
        log.info(f"This model stays in float32: int8 moves its log probabilities by {gap:.2g}")
    shutil.rmtree(folder / INT8, ignore_errors=True)
    return about


def checked(
    about: dict[str, Any],
    folder: Path,
    engine: Any,
    inputs: Sequence[Text],
    outputs: Sequence[Text],
) -> dict[str, Any]:
    """Return `about` if the converted model scores `outputs` as `engine` does; else a `problem`."""
    copy = CTranslate2Engine(folder, about, "cpu")
    both = zip(copy.score(inputs, outputs), engine.score(inputs, outputs), strict=True)
    gaps = [abs(a - b) for ours, theirs in both for a, b in zip(ours, theirs, strict=True)]
    if (gap := sum(gaps) / max(1, len(gaps))) <= LARGEST_GAP:
        return about
    return {"problem": f"its copy's log probabilities are off by {gap:.2g}"}


def stored(folder: Path) -> dict[str, Any]:
    """The metadata of the converted model in `folder`. It is empty if there is none."""
    return read_json(folder / ABOUT) if (folder / ABOUT).exists() else {}


def _origin(source: Path) -> str:
    return f"{VERSION} {checksum(source)}"


def is_current(source: Path, folder: Path) -> bool:
    """Whether `folder` holds a conversion of `source`."""
    return stored(folder).get("made_from") == _origin(source)


def kept(
    source: Path, folder: Path, convert: Callable[[Path], dict[str, Any]], sample: Sample
) -> dict[str, Any] | None:
    """Return the metadata of the converted model in `folder`, or None if it cannot be converted.

    `convert` is called only if `folder` does not already hold a conversion of `source`.
    """
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        if is_current(source, folder):
            about = stored(folder)
        else:
            made_from = _origin(source)
            log.info("Converting the model for CTranslate2, which is done once")
            with whole_folder(folder) as draft:
                about = _with_int8(convert(draft), draft, sample) | {"made_from": made_from}
                write_json(draft / ABOUT, about)
            if "problem" in about:
                log.info("CTranslate2 cannot run this model, so torch will: %s", about["problem"])
    return None if "problem" in about else about
