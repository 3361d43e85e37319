"""How a neural model searches for a translation."""

from typing import Literal

from pydantic import Field

from shortmt.sections import Count, Section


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
