"""A checkpoint that holds only what translation needs, and that is safe to take from anyone."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from shortmt.systems.fairseq import checkpoints
from shortmt.systems.fairseq.engine import FairseqEngine
from shortmt.systems.fairseq.lstm import LstmModel
from shortmt.systems.fairseq.pretrained_engine import (
    PretrainedTranslator,
    load_safely,
    plain_settings,
)
from shortmt.training.fairseq.arguments import LSTM_ARCHITECTURE


def save(engine: Any, path: Path) -> None:
    """Save a fairseq engine's model, without the state of its training or any path."""
    state = {
        "args": Namespace(**plain_settings(engine.settings)),
        "model": engine.model.cpu().state_dict(),
        "symbols": [engine.source.symbols, engine.target.symbols],
    }
    checkpoints.save(path, state)


def load(path: Path, threads: int) -> FairseqEngine:
    state = load_safely(path)
    source, target = state["symbols"]
    if state["args"].arch != LSTM_ARCHITECTURE:
        return PretrainedTranslator(path, source, target, threads, state)
    settings = Namespace(**plain_settings(state["args"]))
    return FairseqEngine(LstmModel, settings, source, target, state["model"], threads)
