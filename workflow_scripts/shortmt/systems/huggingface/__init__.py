"""The back end for encoder-decoder models from Hugging Face."""

from __future__ import annotations

from typing import TYPE_CHECKING

from shortmt.extensions import Ability
from shortmt.systems.base import PretrainedBackend
from shortmt.systems.settings import HuggingFace

if TYPE_CHECKING:
    from shortmt.study.systems import System


class Transformers(PretrainedBackend):
    model_section = HuggingFace

    @classmethod
    def abilities_for(cls, system: System) -> set[Ability]:
        own: set[Ability] = {"training"} if system.finetune else set()
        return own.union(cls.abilities)
