"""The vectors of texts. Each distinct text is embedded once, and then kept on disk."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from shortmt.disk_cache import DiskCache
from shortmt.metrics.options import Precision
from shortmt.metrics.semantic.encoders import Encoder, Floats
from shortmt.parallel import results_of, workers_for
from shortmt.progress import Progress, counted
from shortmt.spool import in_blocks

if TYPE_CHECKING:
    from shortmt.metrics.semantic.transformer import Transformer


CACHE_FORMAT = 1
TEXTS_AT_ONCE = 5000


def unit(vectors: NDArray[np.generic]) -> Floats:
    floats = vectors.astype(np.float32)
    return np.asarray(floats / np.maximum(np.linalg.norm(floats, axis=-1, keepdims=True), 1e-9))


@dataclass(frozen=True)
class Embedded:
    """A text's vectors, rounded as the cache holds them, so that a rerun gives the same scores."""

    sentence: NDArray[np.float16]
    tokens: NDArray[np.int8]
    spans: NDArray[np.int32]
    """The start and end of each token in the text."""

    @classmethod
    def rounded(cls, sentence: Floats, tokens: Floats, spans: Sequence[tuple[int, int]]) -> Self:
        # Only directions are compared, so the scale need not be kept.
        scaled = tokens * (127 / np.abs(tokens).max(initial=1e-9))
        places = np.array(spans, np.int32).reshape(-1, 2)
        return cls(unit(sentence).astype(np.float16), scaled.round().astype(np.int8), places)

    def packed(self) -> bytes:
        parts = (np.array(self.tokens.shape, np.int32), self.spans, self.sentence, self.tokens)
        return b"".join(part.tobytes() for part in parts)

    @classmethod
    def unpacked(cls, packed: bytes) -> Self:
        count, width = map(int, np.frombuffer(packed, np.int32, 2))
        spans = np.frombuffer(packed, np.int32, 2 * count, 8).reshape(count, 2)
        sentence = np.frombuffer(packed, np.float16, width, 8 + spans.nbytes)
        tokens = np.frombuffer(packed, np.int8, offset=8 + spans.nbytes + sentence.nbytes)
        return cls(sentence, tokens.reshape(count, width), spans)


class Embedder:
    def __init__(self, encoder: Encoder, precision: Precision = "auto") -> None:
        self.encoder = encoder
        self.precision = "float32" if precision == "full" else "auto"
        """The type in which the model multiplies. `auto` is settled when a text is first met."""
        self._has_forked = False

    @cached_property
    def _transformer(self) -> "Transformer":
        from shortmt.metrics.semantic.transformer import Transformer

        return Transformer(self.encoder, self.precision)

    @property
    def cache(self) -> DiskCache:
        if self.precision == "auto":
            from shortmt.metrics.semantic.transformer import fastest_dtype

            self.precision = fastest_dtype()
        encoder = self.encoder
        copy = [str(encoder.copy)] if encoder.copy else []  # A wrong copy must not spoil the Hub's.
        model = encoder.revision, encoder.layer, self.precision
        return DiskCache("embeddings", CACHE_FORMAT, *model, *copy)

    def embed(self, texts: Iterable[str]) -> dict[str, Embedded]:
        distinct, cache = dict.fromkeys(texts), self.cache
        found = {text: Embedded.unpacked(kept) for text, kept in cache.get(distinct).items()}
        if not (missing := [text for text in distinct if text not in found]):
            return found
        progress = Progress("characters embedded", sum(map(len, missing)))
        with closing(self._transformer.states(missing)) as batches:
            for states in batches:
                new = {text: Embedded.rounded(*own) for text, own in states.items()}
                cache.put({text: one.packed() for text, one in new.items()})
                found |= new
                progress.advance(sum(map(len, new)))
        return found

    def embed_ahead(self, texts: Iterable[str], meanwhile: Callable[[], object]) -> None:
        """Fill the cache from another process, if there is a core for it, during `meanwhile`.

        This process then needs no torch, so it can go on forking. That is done only once, since
        a program that comes back is better served by keeping the model.
        """

        def fill() -> str:
            for some in in_blocks(counted(texts, "texts read by the encoder"), TEXTS_AT_ONCE):
                self.embed(some)
            return self.precision

        if self._has_forked or (workers := workers_for()) < 2:
            meanwhile()
        else:
            self._has_forked = True
            (self.precision,) = results_of([fill], workers, meanwhile)


@cache
def embedder_of(encoder: Encoder, precision: Precision) -> Embedder:
    """A process loads each model once, however often it is called."""
    return Embedder(encoder, precision)
