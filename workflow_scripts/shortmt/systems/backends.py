"""The built-in back ends: the keys that choose each, and the class that then translates.

Every command that reads a study imports this module, so the models' libraries are loaded late.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import BeforeValidator, Field

from shortmt.extensions import Ability, Architecture, Keys
from shortmt.files import read_json
from shortmt.formats.corpora.settings import File, as_list
from shortmt.sections import Count, Section
from shortmt.systems.base import Backend, Task
from shortmt.systems.live import open_client
from shortmt.systems.live.keys import check_written_in_a_file
from shortmt.systems.live.named_files import files_of
from shortmt.systems.model_files import ModelFiles
from shortmt.systems.settings import FairseqCheckpoint, HuggingFace
from shortmt.systems.spec import Spec
from shortmt.systems.translator import Translator

if TYPE_CHECKING:
    from shortmt.systems.neural.model import TranslationModel
    from shortmt.systems.neural.translator import NeuralTranslator


def _model_class(files: ModelFiles, pretrained: bool) -> "type[TranslationModel]":
    if not pretrained:
        from shortmt.systems.fairseq.trained import TrainedModel

        return TrainedModel
    if "huggingface" in read_json(files.pretrained)["model"]:
        from shortmt.systems.huggingface.model import HuggingFaceModel

        return HuggingFaceModel
    from shortmt.systems.fairseq.pretrained import FairseqModel

    return FairseqModel


class NeuralBackend(Backend):
    """A back end whose model shortmt runs itself, so that analyses can read its subwords."""

    kind = "neural"

    def open(self, task: Task) -> "NeuralTranslator":
        """The weights are read only when a search needs them."""
        from shortmt.systems.neural.translator import NeuralTranslator

        files = ModelFiles(task.folder)
        model = _model_class(files, task.pretrained)(
            task.pair, task.data, files, task.threads, task.exported, task.view, bool(task.joint)
        )
        return NeuralTranslator(model, task.decoding, task.where)


class Fairseq(NeuralBackend):
    """The default back end, which trains a model for any system that chooses no other."""

    abilities = ("text", "n-best", "probabilities", "training")

    architecture: Architecture = "transformer"
    """`transformer` (configured under `model` and `training`) or `lstm` (under `lstm`)."""

    @classmethod
    def abilities_for(cls, system: Keys) -> set[Ability]:
        own: set[Ability] = {"cells"} if system.architecture == "lstm" else {"dropout", "states"}
        return own.union(cls.abilities)


class PretrainedBackend(NeuralBackend):
    """A back end for one kind of model that a system can name under `pretrained`."""

    abilities = ("text", "n-best", "probabilities", "dropout")
    model_section: ClassVar[type[Section]]

    @classmethod
    def serves(cls, system: Keys, pair: str | None) -> bool:
        models = (
            model for name, model in (system.pretrained or {}).items() if pair in (name, None)
        )
        return any(isinstance(model, cls.model_section) for model in models)


class PretrainedFairseq(PretrainedBackend):
    model_section = FairseqCheckpoint


class Transformers(PretrainedBackend):
    model_section = HuggingFace

    @classmethod
    def abilities_for(cls, system: Keys) -> set[Ability]:
        own: set[Ability] = {"training"} if system.continues else set()
        return own.union(cls.abilities)


Files = Annotated[list[File], BeforeValidator(as_list)]


class ReadyMade(Section):
    """One run's output, as plain detokenised text with a line for each segment."""

    test: Files = Field(min_length=1)
    """The translation of the test set: one file, or several that are concatenated in order."""
    dev: Files = Field(default=[])
    """The translation of the dev set: one file, or several that are concatenated in order."""


class ReadyMadeFiles(Backend):
    kind = "ready-made"
    abilities = ()

    hypotheses: dict[str, Annotated[list[ReadyMade], BeforeValidator(as_list)]] | None = None
    """Existing translations to score, by language pair. Each run in a list counts as a seed."""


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


class Live(Backend):
    version = 2
    system: Spec | None = None
    """A command, server, hub model or Python function that translates, as a SPEC with options."""

    def local_files(self) -> list[Path]:
        assert self.system
        return files_of(self.system)

    def open(self, task: Task) -> Translator:
        assert self.system
        check_written_in_a_file(self.system)
        return open_client(self.system, task.pair, task.threads)
