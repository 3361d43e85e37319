"""The back ends whose models shortmt runs itself, and which class opens a model's folder.

Every command that reads a study imports this module, so the models' libraries are loaded late.
"""

from typing import TYPE_CHECKING, ClassVar

from shortmt.extensions import Ability, Architecture, Keys
from shortmt.files import read_json
from shortmt.formats.prepared import DataFiles
from shortmt.sections import Section
from shortmt.systems.base import Backend, Task
from shortmt.systems.model_files import ModelFiles
from shortmt.systems.settings import FairseqCheckpoint, HuggingFace

if TYPE_CHECKING:
    from shortmt.systems.neural.model import TranslationModel
    from shortmt.systems.neural.translator import NeuralTranslator


def open_model(
    pair: str,
    data: DataFiles,
    files: ModelFiles,
    threads: int,
    *,
    pretrained: bool,
    view: str = "plain",
    joint: bool = True,
    exported: bool = False,
) -> "TranslationModel":
    """The model in `files`. Its weights are not read yet."""
    if not pretrained:
        from shortmt.systems.fairseq.trained import TrainedModel

        return TrainedModel(pair, data, files, threads, exported, view, joint)
    if "huggingface" in read_json(files.pretrained)["model"]:
        from shortmt.systems.huggingface.model import HuggingFaceModel

        return HuggingFaceModel(pair, data, files, threads, exported)
    from shortmt.systems.fairseq.pretrained import FairseqModel

    return FairseqModel(pair, data, files, threads, exported)


class NeuralBackend(Backend):
    """A back end whose model shortmt runs itself, so that analyses can read its subwords."""

    kind = "neural"

    def open(self, task: Task) -> "NeuralTranslator":
        from shortmt.systems.neural.translator import NeuralTranslator

        model = open_model(
            task.pair,
            task.data,
            ModelFiles(task.folder),
            task.threads,
            pretrained=task.pretrained,
            view=task.view,
            joint=bool(task.joint),
            exported=task.exported,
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
