"""Chooses batch sizes, in tokens, from a GPU's memory.

Python's overhead is the same for a batch of any size, so a fast GPU idles on small batches. The
bytes per token are only estimates, so batches get just a share of the memory.
"""

from shortmt.training.settings import Model

SHARE = 1 / 3
# The largest forward pass, as a multiple of `training.batch_tokens`. A larger one would only add
# padding. The cap also ensures that lowering that setting fixes an out-of-memory error.
LARGEST_PASS = 4


def training_bytes(model: Model, vocabulary: int) -> int:
    """Estimate the bytes that one token needs for the backward pass, in float32.

    This counts the activations, and the logits and log probabilities with their gradients.
    """
    layers = model.encoder_layers + model.decoder_layers
    return 4 * (4 * vocabulary + layers * (20 * model.width + 3 * model.feed_forward))


def training_tokens(memory: int, model: Model, vocabulary: int, batch_tokens: int) -> int:
    """Return the maximum tokens in one forward pass, including padding."""
    fit = int(SHARE * memory / training_bytes(model, vocabulary))
    return min(fit, LARGEST_PASS * batch_tokens)


def decoding_tokens(memory: int, model_bytes: int) -> int:
    """Return the maximum source tokens in a decoding batch, counting each once per hypothesis.

    A token needs memory for logits and for cached keys and values. Both grow with the model: about
    340 kB for Transformer-base (250 MB), and 2 MB for the smallest NLLB (2.4 GB).
    """
    each = 200_000 + model_bytes / 1000
    return max(1, int(SHARE * (memory - model_bytes) / each))
