"""Chooses the size of a training pass, in tokens, from a GPU's memory."""

from shortmt.training.settings import Model
from shortmt.usage import SHARE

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
