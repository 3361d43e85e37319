"""Reads and writes checkpoints."""

import errno
from argparse import Namespace
from pathlib import Path
from typing import Any

from shortmt.errors import UserError
from shortmt.files import whole

OURS = "shortmt"  # Our key in a checkpoint's `extra_state`.
LSTM_ARCHITECTURE = "shortmt_lstm"


def load(path: Path) -> dict[str, Any]:
    import torch  # Only here and in `save`, so that a login node can look at a run without it.

    # The one class in a checkpoint that torch's safe loader does not know.
    torch.serialization.add_safe_globals([Namespace])
    try:
        state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except (RuntimeError, OSError) as error:
        # In a file that was cut very short, torch seeks to before its start, which gives EINVAL.
        if isinstance(error, OSError) and error.errno != errno.EINVAL:
            raise
        raise UserError(
            f"{path} is damaged ({error}). Delete its run's folder to train it again."
        ) from None
    return state


def save(path: Path, state: dict[str, Any]) -> None:
    import torch

    with whole(path) as draft, draft.open("wb") as out:
        try:
            torch.save(state, out)
        except RuntimeError as error:  # torch wraps a full disk's OSError in a RuntimeError.
            if isinstance(error.__context__, OSError):
                raise error.__context__ from None
            raise
