"""A second copy of a converted model, in int8, which a CPU runs faster."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from shortmt.systems.candidates import Text, best
from shortmt.systems.ctranslate2.beam_search import CTranslate2Engine

# A smaller model spends its time outside matrix products, and gains little.
FEWEST_BYTES = 4_000_000
SAMPLE, SAMPLE_LIMIT = 32, 40  # How many inputs it is tried on, and the subwords in an output.
# The mean change in nats per subword. It is 0.014 in t5-small, and 0.04 without `smooth`, which
# costs a third of a point of chrF.
LARGEST_GAP = 0.03


def _array(weights: Any) -> Any:
    return np.asarray(weights.detach() if hasattr(weights, "detach") else weights, np.float32)


def smooth(decoder: Any) -> None:
    """Rescale the last norm against the output layer, which leaves the probabilities as they are.

    Most of int8's error arises there: a few of the norm's channels are so large that the others
    round to nothing. This is SmoothQuant (Xiao et al. 2023), with the norm's gains in place of
    measured activations.
    """
    norm = getattr(decoder, "layer_norm", None) or decoder.layer[-1].ffn.layer_norm
    gains, weights = _array(norm.gamma), _array(decoder.projection.weight)
    if len(gains) != weights.shape[1] or hasattr(decoder, "project_out"):
        return  # Another layer stands between them.
    weights = weights - weights.mean(axis=0)  # A softmax ignores what all logits share.
    scales = np.sqrt(np.maximum(abs(gains), 1e-4) / np.maximum(weights.std(axis=0), 1e-4))
    decoder.projection.weight, norm.gamma = weights * scales, gains / scales
    if hasattr(norm, "beta"):
        norm.beta = _array(norm.beta) / scales


def gap(folder: Path, about: dict[str, Any], inputs: Sequence[Text]) -> float:
    """How far the copy's log probabilities are from the model's, on the model's own outputs."""
    full, copy = (CTranslate2Engine(folder, about, "cpu", int8=one) for one in (False, True))
    inputs = [text for text in inputs if 0 < len(text) < full.positions - 1]
    found = full.search(inputs, [min(SAMPLE_LIMIT, full.positions - 4)] * len(inputs), beam=1)
    outputs = [best(some, 0, "fairseq").subwords for some in found]
    ours, theirs = (np.concatenate([[], *one.score(inputs, outputs)]) for one in (copy, full))
    return float(abs(ours - theirs).mean()) if inputs else np.inf
