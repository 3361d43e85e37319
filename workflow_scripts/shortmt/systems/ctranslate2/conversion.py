"""Converts a model to CTranslate2 where possible, and caches the converted model."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from shortmt.files import checksum, read_json, whole_folder, write_json
from shortmt.progress import log
from shortmt.systems.candidates import Text
from shortmt.systems.ctranslate2.beam_search import CTranslate2Engine

VERSION = 1
ABOUT = "shortmt.json"
# The tolerance between the original and converted models, in mean nats per subword.
LARGEST_GAP = 0.002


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


def kept(
    source: Path, folder: Path, convert: Callable[[Path], dict[str, Any]]
) -> dict[str, Any] | None:
    """Return the metadata of the converted model in `folder`, or None if it cannot be converted.

    `convert` is called only if `folder` does not already hold a conversion of `source`.
    """
    made_from = f"{VERSION} {checksum(source)}"
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        about = stored(folder)
        if about.get("made_from") != made_from:
            with whole_folder(folder) as draft:
                about = convert(draft) | {"made_from": made_from}
                write_json(draft / ABOUT, about)
            if "problem" in about:
                log.info("CTranslate2 cannot run this model, so torch will: %s", about["problem"])
    return None if "problem" in about else about
