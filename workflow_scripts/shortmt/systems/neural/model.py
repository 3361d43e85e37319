"""Base classes for a system's model, trained or pretrained, with its subword segmentation."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from shortmt import facts
from shortmt.errors import UserError
from shortmt.files import checksum, read_json, read_lines
from shortmt.formats.prepared import DataFiles
from shortmt.progress import log, warn, warn_once
from shortmt.systems import vocabulary
from shortmt.systems.candidates import Text, length_limit
from shortmt.systems.ctranslate2 import CTranslate2, beam_search, conversion
from shortmt.systems.model_files import ModelFiles
from shortmt.systems.settings import Decoding

if TYPE_CHECKING:
    from shortmt.systems.neural.engine import Engine

T = TypeVar("T")
Side = Literal["source", "target"]


class Inputs(NamedTuple):
    subwords: list[list[str]]
    """The model's full input, with any context or prefix. Empty for a blank source."""
    lengths: list[int]
    """Each source's length in subwords, without context or prefix."""

    def only(self, rows: Sequence[int]) -> "Inputs":
        return Inputs([self.subwords[row] for row in rows], [self.lengths[row] for row in rows])


class TranslationModel(ABC):
    _last_library = ""

    def __init__(self, pair: str, data: DataFiles, files: ModelFiles, threads: int) -> None:
        self.pair, self.data, self.files, self.threads = pair, data, files, threads

    @property
    def positions(self) -> int | None:
        """The maximum subwords in an input or output, or None if there is no limit."""
        return None

    @abstractmethod
    def inputs(self, split: str) -> Inputs: ...

    @abstractmethod
    def references(self, split: str) -> list[list[str]]: ...

    @abstractmethod
    def text(self, subwords: Text, source: str) -> str: ...

    @abstractmethod
    def engine(self) -> "Engine":
        """Load the model in the library that it was trained with."""

    @abstractmethod
    def converted(self) -> dict[str, Any] | None:
        """Convert the model to CTranslate2 if needed. Return its metadata, or None on failure."""

    def check_length(self, text: Text, where: str) -> None:
        if self.positions and len(text) >= self.positions:
            raise UserError(
                f"{where}: it has {len(text):,} subwords, and the model can take "
                f"{self.positions - 1:,}. Split it into shorter sentences."
            )

    def check_lengths(self, texts: Sequence[Text], where: object) -> None:
        for line, text in enumerate(texts, 1):
            self.check_length(text, f"{where}, line {line}")

    def searching(
        self,
        inputs: Inputs,
        decoding: Decoding,
        work: Callable[[Any, list[list[str]], list[int]], T],
    ) -> T:
        """Return `work(translator, subwords, length limits)`.

        The translator is CTranslate2 if `decoding.engine` asks for it and it can run the model.
        Otherwise it is the model's torch engine.
        """
        limits = [length_limit(length, decoding) for length in inputs.lengths]
        if self.positions:
            limits = [min(limit, self.positions - 4) for limit in limits]

        def run(translator: Any, library: str) -> T:
            if library != self._last_library:  # A remedy may search many times.
                log.info("Searching with %s", library)
            self._last_library = library
            began = time.monotonic()
            found = work(translator, inputs.subwords, limits)
            facts.note(search_seconds=f"{time.monotonic() - began:.3f}")
            translator.note_usage()
            return found

        if decoding.engine == "ctranslate2":
            longest = max([0, *limits, *map(len, inputs.subwords)])
            try:
                if searcher := CTranslate2.searcher(self, longest):
                    return run(searcher, "CTranslate2")
            # CTranslate2 has separate kernels and memory, so torch may still work.
            except RuntimeError as error:
                if beam_search.device() == "cpu":
                    raise
                warn(f"CTranslate2 failed on the GPU ({error}), so torch decodes.")
        engine = self.engine()
        return run(engine, engine.library)


class PretrainedModel(TranslationModel):
    """A model from outside the study. It tokenises raw text itself, without the study's BPE."""

    @cached_property
    def about(self) -> Any:
        """The metadata that the `obtain` stage wrote, after verifying the files' checksums."""
        about = read_json(self.files.pretrained)
        for name, file in about["files"].items():
            if not Path(file["path"]).is_file() or checksum(Path(file["path"])) != file["sha256"]:
                raise UserError(
                    f"The model's {name}, {file['path']}, has gone or changed. Delete "
                    f"{self.files.pretrained}, and run the study again."
                )
        return about

    @property
    def positions(self) -> int | None:
        found: int | None = self.about.get("positions")
        return found

    @abstractmethod
    def encode(self, sources: Sequence[str]) -> Inputs: ...

    @abstractmethod
    def target_subwords(self, text: str) -> list[str]: ...

    @abstractmethod
    def convert(self, folder: Path) -> dict[str, Any]: ...

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        """Those of the `characters` that one side's vocabulary cannot spell."""
        return []

    def name_lost_characters(self, sources: Sequence[str], scored: bool = True) -> None:
        """An output that is for use, and not `scored`, gets its lost letters back."""
        lost = self.lacking(vocabulary.characters_of(sources), "source")
        unwritable = vocabulary.unwritable(self) if scored else []
        model = self.about["model"]
        name = model.get("huggingface") or model["fairseq"]
        for message in vocabulary.warnings(name, sources, lost, unwritable):
            warn_once(message)
            facts.warn(message)

    def inputs(self, split: str) -> Inputs:
        sources = read_lines(self.data.raw(split, "src"))
        self.name_lost_characters(sources)
        found = self.encode(sources)
        self.check_lengths(found.subwords, self.data.raw(split, "src"))
        return found

    def references(self, split: str) -> list[list[str]]:
        found = list(map(self.target_subwords, read_lines(self.data.raw(split, "tgt"))))
        self.check_lengths([[*text, "", ""] for text in found], self.data.raw(split, "tgt"))
        return found

    def converted(self) -> dict[str, Any] | None:
        return conversion.kept(self.files.pretrained, self.files.converted, self._checked_copy)

    def some_pairs(self) -> list[tuple[str, str]]:
        sources, references = (read_lines(self.data.raw("dev", side)) for side in ("src", "tgt"))
        return [both for both in zip(sources, references, strict=True) if all(both)][:8]

    def _checked_copy(self, folder: Path) -> dict[str, Any]:
        """Convert the model, and check that it scores a few dev pairs as the original does.

        The check is needed because the converter silently ignores settings that it does not know.
        """
        about = self.convert(folder)
        if "problem" in about:
            return about
        some = self.some_pairs()
        inputs = self.encode([source[:200] for source, _ in some]).subwords
        outputs = [self.target_subwords(reference[:200]) for _, reference in some]
        return conversion.checked(about, folder, self.engine(), inputs, outputs)
