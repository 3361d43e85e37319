"""fairseq checkpoints from elsewhere, read without running any code that they contain or name.

`save` writes one that holds only what translation needs, for an exported folder.
"""

import pickle
import re
from argparse import Namespace
from pathlib import Path
from typing import Any

import torch

from shortmt.systems.fairseq.compat import SPARE_WEIGHTS

# isort: split
from fairseq.models import ARCH_CONFIG_REGISTRY, ARCH_MODEL_REGISTRY
from fairseq.models.transformer import TransformerModel

from shortmt.errors import UserError
from shortmt.systems.fairseq import checkpoints
from shortmt.systems.fairseq.checkpoints import LSTM_ARCHITECTURE
from shortmt.systems.fairseq.engine import FairseqEngine
from shortmt.systems.fairseq.lstm import LstmModel
from shortmt.text.languages import codes_of, differs

SPARE = re.compile(rf"encoder\.layers\.\d+\.({'|'.join(SPARE_WEIGHTS)})")
# The only string settings kept. Others can make fairseq read files, or even call `eval`.
TEXT_SETTINGS = ("arch", "activation_fn", "encoder_layers_to_keep", "decoder_layers_to_keep")
TRAINING_ONLY = dict.fromkeys(("checkpoint_activations", "offload_activations"), False)


class _Ignored:
    """A placeholder for any other class in a checkpoint, such as training meters."""

    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    def __setstate__(self, _: Any) -> None:
        pass


def load_safely(path: Path) -> Any:
    stand_ins: dict[str, Any] = {}
    while True:
        try:
            with torch.serialization.safe_globals(
                [(kind, name) for name, kind in stand_ins.items()]
            ):
                return torch.load(path, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, IndexError, KeyError) as error:
            named = re.search(r"GLOBAL (\S+) was not an allowed global", str(error))
            if not named or named[1] in stand_ins:
                raise UserError(
                    f"{path} is not a checkpoint that can be read without running code from it. "
                    "Give one that fairseq-train wrote."
                ) from None
            stand_ins[named[1]] = type("Ignored", (_Ignored,), {})


def plain_settings(settings: Namespace) -> dict[str, Any]:
    return {
        key: value
        for key, value in vars(settings).items()
        if isinstance(value, int | float) or (key in TEXT_SETTINGS and isinstance(value, str))
    }


def _stored_settings(state: Any) -> Any:
    """Return a checkpoint's model settings, from `args` (older fairseq) or `cfg` (newer)."""
    whole = state if isinstance(state, dict) else {}
    config = whole.get("cfg") if isinstance(whole.get("cfg"), dict) else {}
    return whole.get("args") or (config or {}).get("model")


def check_pair(state: Any, path: Path, pair: str) -> None:
    """Refuse a checkpoint that was trained for other languages. Names such as `src` say nothing."""
    own = [str(getattr(_stored_settings(state), f"{s}_lang", "")) for s in ("source", "target")]
    if any(map(differs, own, codes_of(pair))):
        raise UserError(f"{path} is from {own[0]} into {own[1]}, not {pair}. Choose another model.")


def _settings(state: Any, path: Path) -> Namespace:
    settings = _stored_settings(state)
    kind = getattr(settings, "arch", None)
    task = getattr(settings, "task", "translation")
    if ARCH_MODEL_REGISTRY.get(kind) is not TransformerModel or task != "translation":
        raise UserError(
            f"{path} is not a plain Transformer from fairseq-train (its architecture is {kind}, "
            f"and its task {task}). Translate with it yourself, and give that as `hypotheses`."
        )
    if getattr(settings, "adaptive_softmax_cutoff", None) is not None:
        raise UserError(f"{path} has an adaptive softmax. Give its output as `hypotheses`.")
    found = Namespace(**plain_settings(settings) | TRAINING_ONLY)
    ARCH_CONFIG_REGISTRY[kind](found)
    return found


class CheckpointEngine(FairseqEngine):
    def __init__(
        self, checkpoint: Path, source: list[str], target: list[str], threads: int, state: Any
    ) -> None:
        """`state` is the content of `checkpoint`."""
        settings = _settings(state, checkpoint)
        try:
            weights = {name: w for name, w in state["model"].items() if not SPARE.fullmatch(name)}
            for half, symbols in (("encoder", source), ("decoder", target)):
                if (rows := len(weights[f"{half}.embed_tokens.weight"])) != len(symbols):
                    raise UserError(
                        f"The {half} in {checkpoint} has {rows:,} symbols, and its vocabulary "
                        f"gives {len(symbols):,}. Give the dict.*.txt that it was trained with."
                    )
            super().__init__(TransformerModel, settings, source, target, weights, threads)
        except (UserError, torch.OutOfMemoryError):
            raise
        except Exception as error:  # fairseq also raises plain `Exception`.
            raise UserError(
                f"The weights in {checkpoint} do not fit its own settings "
                f"({' '.join(str(error).split())[:200]}). Give a whole checkpoint."
            ) from None


def save(engine: Any, path: Path) -> None:
    """Save a fairseq engine's model, without the state of its training or any path."""
    state = {
        "args": Namespace(**plain_settings(engine.settings)),
        "model": engine.model.cpu().state_dict(),
        "symbols": [engine.source.symbols, engine.target.symbols],
    }
    checkpoints.save(path, state)


def load(path: Path, threads: int) -> FairseqEngine:
    """Open what `save` wrote."""
    state = load_safely(path)
    source, target = state["symbols"]
    if state["args"].arch != LSTM_ARCHITECTURE:
        return CheckpointEngine(path, source, target, threads, state)
    settings = Namespace(**plain_settings(state["args"]))
    return FairseqEngine(LstmModel, settings, source, target, state["model"], threads)
