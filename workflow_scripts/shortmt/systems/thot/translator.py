"""Translates with a phrase-based model that Thot has built."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from machine.translation import MAX_SEGMENT_LENGTH
from machine.translation.thot import ThotSmtParameters, ThotWordAlignmentModelType
from machine.translation.thot.thot_utils import load_smt_decoder, load_smt_model

from shortmt.files import read_json
from shortmt.formats.prepared import DataFiles
from shortmt.formats.preprocessing import Restorer, prepared
from shortmt.progress import Progress
from shortmt.systems.model_files import ModelFiles
from shortmt.systems.translator import Answer, Segment, Translator

ALIGNER = ThotWordAlignmentModelType.HMM
TUNED = "decoder.json"  # The decoder's weights and its distortion limit.
CHUNK = 50


class PhraseDecoder:
    def __init__(self, folder: Path, weights: Sequence[float], reordering: int) -> None:
        parameters = ThotSmtParameters(str(folder / "tm"), str(folder / "lm"), reordering)
        parameters.model_weights = list(weights)
        self.model: Any = load_smt_model(ALIGNER, parameters)
        self._decoder: Any = load_smt_decoder(self.model, parameters)

    def translate(self, segments: Sequence[list[str]]) -> list[list[str]]:
        """Translate tokenised segments, splitting any that exceed Thot's length limit."""
        most = MAX_SEGMENT_LENGTH - 1
        pieces = [
            (row, " ".join(words[start : start + most]))
            for row, words in enumerate(segments)
            for start in range(0, len(words), most)
        ]
        outputs: list[list[str]] = [[] for _ in segments]
        progress = Progress("segments translated", len(pieces))
        for start in range(0, len(pieces), CHUNK):
            rows, texts = zip(*pieces[start : start + CHUNK], strict=True)
            for row, result in zip(rows, self._decoder.translate_batch(texts), strict=True):
                outputs[row] += result.target
            progress.advance(len(rows))
        return outputs

    def n_best(self, segments: Sequence[list[str]], size: int) -> list[list[Any]]:
        return list(self._decoder.translate_n_batch([" ".join(s) for s in segments], size))


class ThotTranslator(Translator):
    def __init__(self, pair: str, data: DataFiles, files: ModelFiles, joint: bool = True) -> None:
        self.pair, self._data, self._folder, self._joint = pair, data, files.phrase_model, joint

    @cached_property
    def _decoder(self) -> PhraseDecoder:
        return PhraseDecoder(self._folder, **read_json(self._folder / TUNED))

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        sources = [one.text for one in segments]
        words, _ = prepared(sources, self.pair, self._data, self._joint)
        return list(map(Answer, self.from_words(words, sources)))

    def from_words(self, words: Sequence[list[str]], sources: Sequence[str]) -> list[str]:
        """Translate and detokenise. `words` are the truecased tokens of the raw `sources`."""
        restorer, outputs = Restorer.of(self.pair, self._data), self._decoder.translate(words)
        return [restorer.from_words(*both) for both in zip(outputs, sources, strict=True)]
