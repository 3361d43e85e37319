"""The settings of neural models: how they search, and where a pretrained one comes from."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from shortmt.errors import suggest
from shortmt.metrics.options import Precision
from shortmt.sections import BadKey, Count, Section, kind_of

Text = Annotated[str, Field(min_length=1)]


class Decoding(Section):
    """Beam search."""

    beam: Count = 4
    """Beam size."""
    alpha: float = Field(default=0.6, ge=-10, le=10)
    """Exponent of the length penalty."""
    length_penalty: Literal["fairseq", "gnmt"] = "fairseq"
    """Divide a score by length^alpha (`fairseq`) or by ((5 + length) / 6)^alpha (`gnmt`)."""
    max_length_ratio: float = Field(default=2, ge=0)
    """An output's length limit, in subwords, is this times the source's plus `max_length_extra`."""
    max_length_extra: Count = 20
    """The subwords added to an output's length limit. See `max_length_ratio`."""
    engine: Literal["ctranslate2", "torch", "fairseq"] = "ctranslate2"
    """The library that runs beam search. `torch` (or `fairseq`) means the model's own library."""
    precision: Precision = "auto"
    """`auto` lets a CPU run a large model in int8, if that changes little. `full` is float32."""


class HuggingFace(Section):
    """A Hugging Face encoder-decoder, such as Marian or NLLB. A bare string is its name."""

    huggingface: Text
    """The model's name on the Hugging Face Hub, or its folder. Remote code is never run."""
    revision: Text | None = None
    """A commit, tag or branch on the Hub. Give a commit to keep the study reproducible."""
    prefix: str | None = None
    """Text put before each source. By default, the model's task prefix or language tag."""
    source_code: Text | None = None
    """The model's own source language code, such as `eng_Latn`. By default, from the pair."""
    target_code: Text | None = None
    """The model's own target language code, such as `deu_Latn`. By default, from the pair."""

    @property
    def folder(self) -> Path | None:
        path = Path(self.huggingface).expanduser()
        return path if path.is_dir() else None


class FairseqCheckpoint(Section):
    """A Transformer trained with fairseq, and the preprocessing that it was trained with."""

    fairseq: Text
    """The checkpoint file. Only its weights and settings are read."""
    vocabulary: Text
    """The source vocabulary: fairseq's `dict.*.txt`."""
    target_vocabulary: Text | None = None
    """The target vocabulary, if it differs from `vocabulary`."""
    bpe: Text | None = None
    """The source BPE codes, from subword-nmt or fastBPE. Omit for a word-level model."""
    target_bpe: Text | None = None
    """The target BPE codes, if they differ from `bpe`."""
    sentencepiece: Text | None = None
    """A SentencePiece model for both languages, in place of `bpe`."""
    tokenizer: Literal["moses", "none"] | None = None
    """The tokeniser. By default `moses` (jieba for Chinese), or `none` with `sentencepiece`."""
    lowercase: bool = False
    """The model was trained on lowercased text. Its output gets its initial capital back."""
    truecased: bool = False
    """The model expects truecased text. A first word is lowercased if that adds no subwords."""

    @property
    def paths(self) -> dict[str, str]:
        keys = ("fairseq", "vocabulary", "target_vocabulary", "bpe", "target_bpe", "sentencepiece")
        return {key: getattr(self, key) for key in keys if getattr(self, key)}

    @model_validator(mode="after")
    def _one_kind_of_subwords(self) -> Self:
        if self.bpe and self.sentencepiece:
            raise BadKey("give either `bpe` or `sentencepiece`.", "sentencepiece")
        if self.target_bpe and not self.bpe:
            raise BadKey("this needs `bpe` too.", "target_bpe")
        return self


# The key that identifies each kind of model.
KINDS: dict[str, type[Section]] = {"huggingface": HuggingFace, "fairseq": FairseqCheckpoint}


def _kind(written: Any) -> str | None:
    return kind_of(written, KINDS)


def _has_kind(written: Any) -> Any:
    if isinstance(written, str):
        return {"huggingface": written}
    if isinstance(written, Section) or (isinstance(written, dict) and _kind(written)):
        return written
    first = next(iter(written), "") if isinstance(written, dict) else written
    raise ValueError(f"a model is a mapping with the key that marks it. {suggest(first, KINDS)}")


Pretrained = Annotated[
    Annotated[HuggingFace, Tag("HuggingFace")]
    | Annotated[FairseqCheckpoint, Tag("FairseqCheckpoint")],
    Discriminator(_kind),
    BeforeValidator(_has_kind),
]
