"""The remedy `upsample`: draws training pairs evenly from the length buckets."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field

from shortmt.extensions import Keys
from shortmt.remedies.base import Remedy
from shortmt.remedies.settings import Sampling
from shortmt.sections import BadKey

if TYPE_CHECKING:
    from shortmt.study.jobs import TrainJob


class Upsampling(Remedy):
    built_into = "train"
    systems: ClassVar[dict[str, dict[str, Any]]] = {
        "upsample": {"sampling": "sentences"},
        "upsample-tokens": {"sampling": "tokens"},
        "temperature": {"sampling": "sentences", "temperature": 2},
    }

    sampling: Sampling = "natural"
    """Keep the `natural` length mix, or draw equal `sentences` or `tokens` from every bucket."""
    temperature: float | None = Field(default=None, ge=1)
    """The sampling temperature: 1 keeps the natural mix, and higher values even out the buckets."""

    @classmethod
    def check(cls, system: Keys) -> None:
        if system.temperature and system.sampling == "natural":
            raise BadKey("this needs `sampling: sentences` or `tokens`.", "temperature")

    @classmethod
    def in_training(cls, job: TrainJob) -> Self | None:
        natural = job.sampling == "natural"
        return None if natural else cls(sampling=job.sampling, temperature=job.temperature)

    def training_options(self, options: dict[str, object], job: TrainJob) -> dict[str, object]:
        return options | {"balance": self.sampling, "balance-temperature": self.temperature or 0}
