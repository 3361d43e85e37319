"""A model that the study trained, which reads the subwords that the study prepared."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from shortmt.files import read_lines
from shortmt.formats.prepared import DataFiles, read_lengths
from shortmt.formats.preprocessing import Restorer
from shortmt.systems.candidates import Text
from shortmt.systems.ctranslate2 import conversion
from shortmt.systems.model_files import ModelFiles
from shortmt.systems.neural.model import Inputs, TranslationModel

if TYPE_CHECKING:  # CTranslate2 decodes without torch.
    from shortmt.systems.neural.engine import Engine


class TrainedModel(TranslationModel):
    """A model that the study trained with fairseq."""

    def __init__(
        self, pair: str, data: DataFiles, files: ModelFiles, threads: int, view: str = "plain"
    ) -> None:
        super().__init__(pair, data, files, threads)
        self.view = view

    def inputs(self, split: str) -> Inputs:
        lines = read_lines(self.data.inputs(self.view, split))
        return Inputs([line.split() for line in lines], read_lengths(self.data, split))

    def references(self, split: str) -> list[list[str]]:
        return [line.split() for line in read_lines(self.data.subwords(split, "tgt"))]

    @cached_property
    def _restorer(self) -> Restorer:
        return Restorer.of(self.pair, self.data)

    def text(self, subwords: Text, source: str) -> str:
        return self._restorer.from_subwords(subwords, source)

    def engine(self) -> "Engine":
        from shortmt.systems.fairseq.engine import Translator

        return Translator(self.files.model, self.threads)

    def converted(self) -> dict[str, Any] | None:
        return conversion.converted(self.files.model, self.files.converted)
