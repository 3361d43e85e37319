"""Loads py3langid's model. Unpacking it takes most of a second, so it is kept in the cache."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from py3langid.langid import MODEL_DIR, MODEL_FILE, LanguageIdentifier

from shortmt.disk_cache import DiskCache
from shortmt.files import checksum, whole

# The arguments of `LanguageIdentifier`, which it keeps under the same names.
PARTS = ("nb_ptc", "nb_pc", "nb_classes", "tk_nextmove", "tk_output", "tk_row")


def _files() -> list[Path]:
    folder = DiskCache("py3langid", checksum(MODEL_DIR / MODEL_FILE)).folder()
    return [folder / f"{part}.npy" for part in PARTS]


def load() -> Any:
    with suppress(OSError, ValueError, EOFError):
        arrays = (np.asarray(np.load(file, mmap_mode="r")) for file in _files())
        weights, priors, labels, moves, features, rows = arrays
        walk = moves.data, features.data  # These give Python's own integers, which are quicker.
        return LanguageIdentifier(weights, priors, labels.tolist(), *walk, True, tk_row=rows.data)
    model = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    with suppress(OSError):  # Without a cache, each process unpacks it.
        for part, file in zip(PARTS, _files(), strict=True):
            with whole(file) as draft, draft.open("wb") as out:
                np.save(out, getattr(model, part))
    return model
