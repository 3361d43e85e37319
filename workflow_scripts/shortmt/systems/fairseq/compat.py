"""Every workaround that fairseq 0.12.2 needs on today's Python and torch.

Import this module before any of fairseq's.
"""

import argparse
import dataclasses
import inspect
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch

# Copies of an encoder layer's weights, which only the fused path reads.
SPARE_WEIGHTS = [
    f"{layer}_{kind}"
    for layer in ("in_proj", "out_proj", "fc1", "fc2")
    for kind in ("weight", "bias")
]


@contextmanager
def _hashable_configs() -> Iterator[None]:
    """Since Python 3.11 a dataclass default must be hashable, and fairseq's configs are not."""
    real = dataclasses.dataclass

    def dataclass(cls: Any = None, /, **keywords: Any) -> Any:
        if cls is None:
            return lambda later: dataclass(later, **keywords)
        made = real(cls, **keywords)
        if made.__hash__ is None and made.__module__.startswith("fairseq."):
            made.__hash__ = object.__hash__
        return made

    dataclasses.dataclass = dataclass
    try:
        yield
    finally:
        dataclasses.dataclass = real


@contextmanager
def _without(package: str) -> Iterator[None]:
    """Hide `package` from imports. fairseq would load tensorboardX for an unused progress bar."""
    hidden = sys.modules.setdefault(package, None) is None  # type: ignore[arg-type]
    try:
        yield
    finally:
        if hidden:
            del sys.modules[package]


# fairseq calls much that torch and Hydra have deprecated, and users can do nothing about it.
warnings.filterwarnings("ignore", module=r"(fairseq|fairseq_cli|hydra)(\.|$)")
warnings.filterwarnings("ignore", message=r"\s*'.*' is validated against ConfigStore")
warnings.filterwarnings("ignore", message="Support for mismatched key_padding_mask")
logging.getLogger("fairseq").setLevel(logging.WARNING)

with _hashable_configs(), _without("tensorboardX"), warnings.catch_warnings(action="ignore"):
    from fairseq import options, trainer
    from fairseq.dataclass.utils import convert_namespace_to_omegaconf
    from fairseq.modules import SinusoidalPositionalEmbedding
    from fairseq.modules.transformer_layer import TransformerEncoderLayerBase
    from fairseq.optim.adam import Adam

# The one class in a checkpoint that torch's safe loader does not know.
torch.serialization.add_safe_globals([argparse.Namespace])


def training_config(arguments: list[str], **overrides: object) -> Any:
    parsed = options.parse_args_and_arch(options.get_training_parser(), arguments)
    # fairseq takes --bf16 to mean a TPU.
    vars(parsed).update(overrides, tpu=False)
    return convert_namespace_to_omegaconf(parsed)


def _remove_fused_path() -> None:
    """Disable the encoder's fused fast path, which crashes and has no dropout.

    fairseq takes that path in a post-norm encoder that was loaded from a checkpoint.
    """
    build = TransformerEncoderLayerBase.__init__

    def build_plain(self: Any, *args: Any, **keywords: Any) -> None:
        build(self, *args, **keywords)
        self.can_use_fastpath = False
        for name in SPARE_WEIGHTS:
            delattr(self, name)

    TransformerEncoderLayerBase.__init__ = build_plain
    del TransformerEncoderLayerBase._load_from_state_dict  # It only fills the spare weights.


def _clear_dummy_buffer() -> None:
    """Zero the positional embedding's dummy buffer whenever a model is saved.

    fairseq leaves the buffer uninitialised, so the checkpoints of equal models would differ.
    """
    build = SinusoidalPositionalEmbedding.__init__

    def clear(module: Any, *_: Any) -> None:
        module._float_tensor.zero_()

    def build_cleared(self: Any, *args: Any, **keywords: Any) -> None:
        build(self, *args, **keywords)
        self.register_state_dict_pre_hook(clear)

    SinusoidalPositionalEmbedding.__init__ = build_cleared


def _spare_the_compiler() -> None:
    """Unwrap the methods that torch hides from its compiler, which takes a second to load."""
    for name in ("add_param_group", "zero_grad", "state_dict", "load_state_dict"):
        setattr(Adam, name, inspect.unwrap(getattr(Adam, name)))


# After a NaN, fairseq runs the batch again under hooks that crash today's torch and hide the cause.
trainer.NanDetector = nullcontext
_remove_fused_path()
_clear_dummy_buffer()
_spare_the_compiler()
