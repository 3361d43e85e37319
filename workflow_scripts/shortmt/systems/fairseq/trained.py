"""A model that shortmt trained with fairseq, which reads the subwords of a prepared corpus."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortmt.files import read_lines
from shortmt.formats.prepared import read_lengths
from shortmt.formats.preprocessing import CONTINUES, SEPARATOR, Restorer, prepared
from shortmt.systems.candidates import Text
from shortmt.systems.ctranslate2 import conversion
from shortmt.systems.ctranslate2.beam_search import symbols_in
from shortmt.systems.neural.model import Inputs, TranslationModel
from shortmt.systems.vocabulary import Side

if TYPE_CHECKING:
    from shortmt.systems.fairseq.engine import TrainedEngine


@dataclass
class TrainedModel(TranslationModel):
    _characters: dict[Side, set[str]] = field(default_factory=dict, init=False)

    def encode(self, sources: Sequence[str]) -> Inputs:
        _, subwords = prepared(sources, self.pair, self.data, self.joint)
        return Inputs(sources, subwords, list(map(len, subwords)))

    def inputs(self, split: str) -> Inputs:
        subwords = [line.split() for line in read_lines(self.data.inputs(self.view, split))]
        sources = read_lines(self.data.raw(split, "src"))
        return Inputs(sources, subwords, read_lengths(self.data, split))

    def references(self, split: str) -> list[list[str]]:
        return [line.split() for line in read_lines(self.data.subwords(split, "tgt"))]

    @cached_property
    def _restorer(self) -> Restorer:
        return Restorer.of(self.pair, self.data)

    def text(self, subwords: Text, source: str) -> str:
        return self._restorer.from_subwords(subwords, source)

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        if side not in self._characters:
            self._characters[side] = self._known_characters(side)
        return [one for one in characters if one not in self._characters[side]]

    def _known_characters(self, side: Side) -> set[str]:
        """The characters of a vocabulary, in either case since it may be truecased."""
        if self.converted():
            symbols = symbols_in(self.files.converted, side)
        else:
            symbols = getattr(self.engine(), side).symbols
        # The first four are <s>, <pad>, </s> and <unk>.
        text = "".join(one.removesuffix(CONTINUES) for one in symbols[4:] if one != SEPARATOR)
        return {*text, *text.upper()}

    def load(self) -> "TrainedEngine":
        from shortmt.systems.fairseq.engine import TrainedEngine

        return TrainedEngine(self.files.model, self.threads)

    def _converted(self) -> dict[str, Any] | None:
        return self.converted_from(self.files.model)

    def converted_from(self, checkpoint: Path) -> dict[str, Any] | None:
        """The metadata of a checkpoint's copy for CTranslate2, which is made if there is none."""

        def convert(draft: Path) -> dict[str, Any]:
            from shortmt.systems.fairseq.engine import TrainedEngine

            return TrainedEngine(checkpoint, self.threads).convert(draft)

        return conversion.kept(checkpoint, self.files.converted, convert, self.some_inputs)

    def some_inputs(self, count: int) -> list[list[str]]:
        return [line.split() for line in read_lines(self.data.subwords("dev", "src"))[:count]]
