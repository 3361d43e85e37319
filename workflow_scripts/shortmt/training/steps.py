"""What the training loop needs of a library: `fairseq.steps` and `pretrained.steps` provide it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import torch

from shortmt.errors import UserError
from shortmt.remedies.base import Remedy
from shortmt.remedies.mix import Indices
from shortmt.training.batches import Batches, Position
from shortmt.training.checkpoints import Checkpoints
from shortmt.training.convergence import Record
from shortmt.training.settings import TrainingSettings
from shortmt.training.team import Team

Weights = dict[str, torch.Tensor]


class Update(NamedTuple):
    loss: float
    """In nats per target token."""
    learning_rate: float


class Bookmark(NamedTuple):
    """What the last checkpoint holds for the loop, beside the weights and the optimiser's state."""

    record: Record
    position: Position
    pace: dict[str, Any] | None


@dataclass
class Steps(ABC):
    """A model with its optimiser and its pairs, in one process of a team.

    All processes call `update` and `dev_loss` together. Only the first one saves.
    """

    is_pretrained: ClassVar[bool]
    """Whether the model comes from elsewhere. Then it is a candidate as it came, so that a worse
    one is never kept. And its learning rate falls to 0, so that no longer training can go on from
    its checkpoints, and only the best of them is kept."""

    settings: TrainingSettings
    remedies: Sequence[Remedy]
    store: Checkpoints
    team: Team
    device: str
    """`cpu` or `cuda`."""

    @abstractmethod
    def batches(self) -> Batches:
        """The training pairs. Choosing among stored checkpoints does without them."""

    @abstractmethod
    def update(self, batches: list[Indices], number: int) -> Update | None:
        """Make the update `number`, counted from 1. Return None if fp16 overflowed instead."""

    @abstractmethod
    def dev_loss(self) -> float:
        """The cross-entropy on dev in nats per target token, smoothed as in training."""

    @abstractmethod
    def diverged(self) -> UserError:
        """The error for a loss that is no number, with its cure."""

    @abstractmethod
    def save_weights(self, file: Path) -> None: ...

    @abstractmethod
    def weights_in(self, file: Path) -> Weights:
        """Read what `save_weights` or `save_model` wrote."""

    @abstractmethod
    def restore(self, weights: Weights) -> None: ...

    @abstractmethod
    def save(self, bookmark: Bookmark) -> None:
        """Write `store.last`, with all that training needs to go on."""

    @abstractmethod
    def bookmark(self) -> Bookmark:
        """Read `store.last`, and raise `UserError` if training cannot go on from it here."""

    @abstractmethod
    def resume(self) -> None:
        """Take the weights and the optimiser's state from `store.last`."""

    @abstractmethod
    def save_model(self) -> None:
        """Write `store.best`, the model to translate with. No more training may follow."""

    def warnings(self) -> list[str]:
        """What the user should know about the pairs."""
        return []

    def conclude(self, record: Record) -> None:  # noqa: B027 (it is optional)
        """Add what only this library knows to the record of a training that has its model."""
