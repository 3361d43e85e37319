"""A neural model's files and subwords: what a `NeuralTranslator` needs to know of it."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from shortmt import facts
from shortmt.errors import UserError
from shortmt.files import checksum, read_json, read_lines
from shortmt.formats.prepared import DataFiles
from shortmt.progress import warn_once
from shortmt.systems.candidates import Text
from shortmt.systems.ctranslate2 import conversion
from shortmt.systems.exported import resolved
from shortmt.systems.model_files import ModelFiles
from shortmt.systems.vocabulary import HasVocabulary

if TYPE_CHECKING:  # CTranslate2 decodes without torch.
    from shortmt.systems.neural.engine import Engine

HUB_WEIGHTS = (".safetensors", ".bin", ".index.json")


class Inputs(NamedTuple):
    """Source texts, as a model is fed them."""

    sources: Sequence[str]
    subwords: list[list[str]]
    """The model's full input, with any context or prefix. Empty for a blank source."""
    lengths: list[int]
    """Each source's length in subwords, without context or prefix."""

    def only(self, rows: Sequence[int]) -> "Inputs":
        return Inputs(
            [self.sources[row] for row in rows],
            [self.subwords[row] for row in rows],
            [self.lengths[row] for row in rows],
        )


@dataclass
class TranslationModel(HasVocabulary):
    pair: str
    data: DataFiles
    files: ModelFiles
    threads: int
    exported: bool = False
    """If so, its folder is only read, and the manifest has vouched for the files."""
    view: str = "plain"
    """The form of the prepared inputs that a trained model is fed."""
    joint: bool = True
    """Whether both sides of a trained model share a BPE."""

    @property
    def positions(self) -> int | None:
        """The maximum subwords in an input or output, or None if there is no limit."""
        return None

    @abstractmethod
    def encode(self, sources: Sequence[str]) -> Inputs:
        """Split new text, which must be clean."""

    @abstractmethod
    def inputs(self, split: str) -> Inputs:
        """The sources of dev or test."""

    @abstractmethod
    def references(self, split: str) -> list[list[str]]: ...

    @abstractmethod
    def text(self, subwords: Text, source: str) -> str:
        """An output as text. Its case may follow that of the `source`."""

    def warn(self, message: str) -> None:
        warn_once(message)
        facts.warn(message)

    @abstractmethod
    def load(self) -> "Engine":
        """Load the original weights, in the library that they were trained with."""

    @abstractmethod
    def _converted(self) -> dict[str, Any] | None: ...

    @abstractmethod
    def some_inputs(self, count: int) -> list[list[str]]:
        """A sample on which to try a quantised copy."""

    def engine(self) -> "Engine":
        """The model in torch. An exported folder may hold it in a smaller form, or not at all."""
        if not self.exported:
            return self.load()
        if self.files.model.exists():
            from shortmt.systems.fairseq import safe_loading

            return safe_loading.load(self.files.model, self.threads)
        if not any(file.name.endswith(HUB_WEIGHTS) for file in self.files.folder.glob("hub/*")):
            raise UserError(
                f"{self.files.folder.parent} holds the model only for CTranslate2, which cannot "
                "serve here. Break up any sentence of hundreds of subwords, and hide a GPU "
                "that fails with CUDA_VISIBLE_DEVICES=''. To sample or to decode contrastively, "
                "export the system again with --with-torch."
            )
        return self.load()

    def converted(self) -> dict[str, Any] | None:
        """Convert the model to CTranslate2 if needed. Return its metadata, or None on failure."""
        if self.exported:
            return conversion.stored(self.files.converted) or None
        return self._converted()

    def check_length(self, text: Text, where: str) -> None:
        if self.positions and len(text) >= self.positions:
            raise UserError(
                f"{where}: it has {len(text):,} subwords, and the model can take "
                f"{self.positions - 1:,}. Split it into shorter sentences."
            )


class PretrainedModel(TranslationModel):
    """A model from outside the study. It tokenises raw text itself, without the study's BPE."""

    @cached_property
    def about(self) -> Any:
        """What was recorded when the model was obtained, once its files' checksums are verified."""
        about = read_json(self.files.pretrained)
        if self.exported:
            return resolved(about, self.files.folder.parent)
        for name, file in about["files"].items():
            if not Path(file["path"]).is_file() or checksum(Path(file["path"])) != file["sha256"]:
                raise UserError(
                    f"The model's {name}, {file['path']}, has gone or changed. Delete "
                    f"{self.files.pretrained}, and run the study again."
                )
        return about

    @cached_property
    def name(self) -> str:  # type: ignore[override]
        """A trained model has none, since it has seen its languages' letters."""
        return str(self.about["model"].get("huggingface") or self.about["model"]["fairseq"])

    @property
    def positions(self) -> int | None:
        found: int | None = self.about.get("positions")
        return found

    @abstractmethod
    def target_subwords(self, text: str) -> list[str]: ...

    @abstractmethod
    def convert(self, folder: Path) -> dict[str, Any]:
        """Convert the model into `folder`. Return its metadata, or a `problem` if that fails."""

    def _check_lengths(self, texts: Iterable[Text], file: Path) -> None:
        for line, text in enumerate(texts, 1):
            self.check_length(text, f"{file}, line {line}")

    def inputs(self, split: str) -> Inputs:
        file = self.data.raw(split, "src")
        found = self.encode(read_lines(file))
        self.name_lost_characters(found.sources)
        self.name_unwritable_letters()
        self._check_lengths(found.subwords, file)
        return found

    def references(self, split: str) -> list[list[str]]:
        file = self.data.raw(split, "tgt")
        found = list(map(self.target_subwords, read_lines(file)))
        # The decoder may be given two tokens before the text.
        self._check_lengths((["", "", *text] for text in found), file)
        return found

    def _converted(self) -> dict[str, Any] | None:
        source, folder = self.files.pretrained, self.files.converted
        return conversion.kept(source, folder, self._checked_copy, self.some_inputs)

    def some_inputs(self, count: int) -> list[list[str]]:
        sources = read_lines(self.data.raw("dev", "src"))[:count]
        return self.encode([source[:200] for source in sources]).subwords

    def _some_pairs(self) -> list[tuple[str, str]]:
        sources, references = (read_lines(self.data.raw("dev", side)) for side in ("src", "tgt"))
        return [both for both in zip(sources, references, strict=True) if all(both)][:8]

    def _checked_copy(self, folder: Path) -> dict[str, Any]:
        """Convert the model, and check that it scores a few dev pairs as the original does.

        The check is needed because the converter silently ignores settings that it does not know.
        """
        about = self.convert(folder)
        if "problem" in about:
            return about
        some = self._some_pairs()
        inputs = self.encode([source[:200] for source, _ in some]).subwords
        outputs = [self.target_subwords(reference[:200]) for _, reference in some]
        return conversion.checked(about, folder, self.load(), inputs, outputs)
