"""The semantic scores, beside the plain similarity of sentence-transformers."""

import os
from pathlib import Path
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray
from semantic_labels import SETS
from sklearn.metrics import roc_auc_score
from timing import SCALE, agree, compare, public_data, timed

from shortmt.formats.labels.read import read_labels
from shortmt.metrics.semantic.detectors import record
from shortmt.metrics.semantic.embedding import Embedder
from shortmt.metrics.semantic.encoders import ENCODERS, folder_of
from shortmt.metrics.semantic.signals import measure, wording

ENCODER = "small"


def _ours(lines: list[list[str]]) -> NDArray[np.float64]:
    measured = measure(Embedder(ENCODERS[ENCODER]), lines)
    return np.array([record(one, ENCODER, None)["similarity"] for one in measured])


def _plain(lines: list[list[str]]) -> NDArray[np.float64]:
    from sentence_transformers import SentenceTransformer

    encoder = ENCODERS[ENCODER]
    model = SentenceTransformer(encoder.repository, revision=encoder.revision, device="cpu")
    sides = (
        model.encode(list(side), normalize_embeddings=True) for side in zip(*lines, strict=True)
    )
    return np.asarray(np.multiply(*sides).sum(axis=1), float)


def semantic(scratch: Path) -> None:
    """Every system's rated translations of some TED segments, as `diagnose` would meet them."""
    file, pair, references = SETS["TED En-De"]
    folder, name = file.split("/")
    table = read_labels(public_data(folder) / name, pair, references=references).table
    table = table[table["source"].isin(table["source"].unique()[: int(200 * SCALE)])]
    lines = [
        [wording(a), wording(b)] for a, b in zip(table["source"], table["output"], strict=True)
    ]
    folder_of(ENCODERS[ENCODER])
    _plain(lines[:1])  # Neither side is timed while it downloads, or imports torch.
    with patch.dict(os.environ, SHORTMT_CACHE=str(scratch)):
        (ours, found), (again, _) = (timed(lambda: _ours(lines)) for _ in range(2))
    peer, wanted = timed(lambda: _plain(lines))
    is_sound = table["errors"] == 0
    areas = [roc_auc_score(is_sound, scores) for scores in (found, wanted)]
    same = agree(
        abs(areas[0] - areas[1]) < 0.002,
        f"the same AUC for faultless translations, {areas[0]:.3f} and {areas[1]:.3f}",
    )
    distinct = len({text for line in lines for text in line})
    size = f"{len(lines):,} translations with {distinct:,} distinct texts"
    compare("semantic", ours, peer, 3, f"{same}, on {size}; from the cache, {again:.2g} s")
