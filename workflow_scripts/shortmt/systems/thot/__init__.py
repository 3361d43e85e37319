"""The phrase-based back end, built on Thot."""

from pydantic import Field

from shortmt.sections import Count, Section
from shortmt.systems.base import Backend, Task
from shortmt.systems.model_files import ModelFiles
from shortmt.systems.translator import Translator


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


class Thot(Backend):
    kind = "phrase-based"
    section = "phrase_based"

    phrase_based: bool = False
    """Train a phrase-based system in place of a neural one."""
    settings: PhraseBased = PhraseBased()
    """The phrase-based system."""

    def open(self, task: Task) -> Translator:
        from shortmt.systems.thot.translator import ThotTranslator

        return ThotTranslator(task.pair, task.data, ModelFiles(task.folder), bool(task.joint))
