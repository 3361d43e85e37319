"""The base class of models that run in torch, with batching and forced decoding."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from shortmt import devices, usage
from shortmt.devices import use_threads
from shortmt.progress import Progress, SearchProgress
from shortmt.systems.batching import in_batches
from shortmt.systems.candidates import Candidate, Pools, Text, with_probabilities

Steer = Callable[[torch.Tensor, list[int]], torch.Tensor]
"""Changes log probabilities of the shape (input, hypothesis, vocabulary). It is also told which
inputs these are, since a search may drop those that have ended."""
# Where each site's attention modules are: the half of the model, and fairseq's name for them.
SITES = {
    "enc-san": ("encoder", "self_attn"),
    "dec-san": ("decoder", "self_attn"),
    "can": ("decoder", "encoder_attn"),
}
BATCH_TOKENS = {"cpu": 6000, "cuda": 128_000}  # A GPU gets fewer if its memory is too small.


class Forced(NamedTuple):
    """The result of forced decoding for a batch, including each end-of-sentence token."""

    log_probs: torch.Tensor
    """Natural-log probabilities, with the shape (segment, position, vocabulary)."""
    symbols: torch.Tensor
    """The id of the forced token at each position."""
    extra: Any = None


@contextmanager
def dropping(modules: Sequence[Any], rate: str, switch: str, p: float, seed: int) -> Iterator[None]:
    """Temporarily enable dropout with probability `p` in `modules` only.

    `rate` and `switch` name the attributes that hold a module's probability and its on/off flag.
    """
    trained_with = getattr(modules[0], rate)

    def set_all(value: float, on: bool) -> None:
        for module in modules:
            setattr(module, rate, value)
            setattr(module, switch, on)

    torch.manual_seed(seed)
    set_all(p, True)
    try:
        yield
    finally:
        set_all(trained_with, False)


class Engine(ABC):
    library: str
    precision = "float32"
    model: Any
    end: int
    """The id of the end-of-sentence token."""

    def __init__(self, threads: int) -> None:
        use_threads(threads)
        self.device = devices.take()

    @cached_property
    def _batch_tokens(self) -> int:
        if self.device == "cpu":
            return BATCH_TOKENS["cpu"]
        weights = sum(one.nbytes for one in self.model.parameters())
        return min(BATCH_TOKENS["cuda"], usage.decoding_tokens(devices.memory(), weights))

    def note_usage(self) -> None:
        usage.note(self.library, self.device)

    @abstractmethod
    def generate(
        self, inputs: Sequence[Text], limits: Sequence[int], beam: int, steer: Steer | None = None
    ) -> Pools:
        """Beam search on one batch. With `steer`, which changes each step, its scores are void."""

    @abstractmethod
    def _search_batches(
        self, inputs: Sequence[Text], limits: Sequence[int], beam: int
    ) -> Iterator[list[int]]:
        """The indices of the inputs that are not blank, in batches that `generate` can take."""

    @abstractmethod
    def attention_dropout(self, site: str, p: float, seed: int) -> AbstractContextManager[None]:
        """Switch on dropout for the attention weights of one site, and nowhere else."""

    @abstractmethod
    def _force(self, inputs: Sequence[Text], outputs: Sequence[Text]) -> Forced: ...

    def _batches(self, sizes: Sequence[int], copies: int = 1) -> Iterator[list[int]]:
        """Yield batches of indices of similar-sized segments, leaving room for `copies` of each."""
        order = sorted(range(len(sizes)), key=sizes.__getitem__)
        return in_batches(order, sizes, lambda size: self._batch_tokens // ((size + 1) * copies))

    def search(self, inputs: Sequence[Text], limits: Sequence[int], beam: int) -> Pools:
        """Return an n-best list for each input, in order, with no length penalty applied."""
        found = [[Candidate([], [], None)] for _ in inputs]  # A blank stays a blank.
        progress = SearchProgress(inputs)
        for batch in self._search_batches(inputs, limits, beam):
            lists = self.generate([inputs[i] for i in batch], [limits[i] for i in batch], beam)
            for index, some in zip(batch, lists, strict=True):
                found[index] = some
            progress.translated(batch)
        return found

    @torch.no_grad()
    def forced(
        self, inputs: Sequence[Text], outputs: Sequence[Text]
    ) -> Iterator[tuple[list[int], Forced]]:
        sizes = [max(len(a), len(b)) for a, b in zip(inputs, outputs, strict=True)]
        for batch in self._batches(sizes, copies=4):
            yield batch, self._force([inputs[i] for i in batch], [outputs[i] for i in batch])

    def score(
        self, inputs: Sequence[Text], outputs: Sequence[Text], of_the_end: bool = False
    ) -> list[NDArray[np.float64]]:
        """Return the log probability of each output's subwords and end-of-sentence token.

        With `of_the_end`, return the log probability of the end-of-sentence token at every
        position.
        """
        scores, progress = [np.empty(0)] * len(inputs), Progress("segments scored", len(inputs))
        for batch, (log_probs, symbols, _) in self.forced(inputs, outputs):
            wanted = torch.full_like(symbols, self.end) if of_the_end else symbols
            chosen = log_probs.gather(2, wanted.unsqueeze(2)).cpu().double().numpy()
            for index, values in zip(batch, chosen, strict=True):
                scores[index] = values[: len(outputs[index]) + 1, 0]
            progress.advance(len(batch))
        return scores

    def with_probabilities(
        self, inputs: Sequence[Text], chosen: Sequence[Candidate]
    ) -> list[Candidate]:
        """The candidates, each with the probability of every subword."""
        return with_probabilities(self.score, inputs, chosen)
