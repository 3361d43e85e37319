"""The phrase-based back end, built on Thot."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from shortmt.sections import Count, Section
from shortmt.study.jobs import RunJob, SplitJob
from shortmt.systems.base import Backend, Task

if TYPE_CHECKING:
    from shortmt.study.job_files import JobFiles
    from shortmt.study.schema import Study


class PhraseBased(Section):
    """The phrase-based system."""

    max_train_pairs: Count | None = None
    """Train on a random sample of at most this many pairs; by default, on all pairs."""
    max_tune_pairs: Count = 300
    """Tune the feature weights on a random sample of at most this many dev pairs."""
    tune_rounds: Count = 6
    """The maximum rounds of minimum error rate training. Each decodes the tuning pairs once."""
    reordering: int = Field(default=0, ge=0)
    """The distortion limit, in source words. 0 means monotone decoding, which is fastest."""


class PhraseTrainJob(RunJob):
    version = 1
    phrase_based: PhraseBased

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        return {"phrase_based": study.phrase_based}


class PhraseDecodeJob(SplitJob):
    version = 2


class Thot(Backend):
    kind = "phrase-based"
    section = "phrase_based"

    phrase_based: bool = False
    """Train a phrase-based system in place of a neural one."""
    settings: PhraseBased = PhraseBased()
    """The phrase-based system."""

    @classmethod
    def needed_files(cls, files: JobFiles) -> list[Path]:
        return [files.owners_run.phrase_model, files.data.prepared]

    def translate(self, sources: Sequence[str], task: Task) -> list[str]:
        from shortmt.systems.raw_text import words_and_subwords
        from shortmt.systems.thot.decoder import translations

        words, _ = words_and_subwords(sources, task)
        return translations(task.job, task.place, words, sources)
