"""The back ends for fairseq: models that the study trains, and checkpoints from elsewhere."""

from __future__ import annotations

from typing import TYPE_CHECKING

from shortmt.extensions import Ability, Architecture
from shortmt.systems.base import NeuralBackend, PretrainedBackend
from shortmt.systems.settings import FairseqCheckpoint

if TYPE_CHECKING:
    from shortmt.study.systems import System


class Fairseq(NeuralBackend):
    """The default back end, which trains a model for any system that chooses no other."""

    abilities = ("text", "n-best", "probabilities", "training")

    architecture: Architecture = "transformer"
    """`transformer` (configured under `model` and `training`) or `lstm` (under `lstm`)."""

    @classmethod
    def abilities_for(cls, system: System) -> set[Ability]:
        own: set[Ability] = {"cells"} if system.architecture == "lstm" else {"dropout", "states"}
        return own.union(cls.abilities)


class PretrainedFairseq(PretrainedBackend):
    model_section = FairseqCheckpoint
