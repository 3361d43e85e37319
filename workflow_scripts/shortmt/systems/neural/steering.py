"""Searches that change each step's probabilities: sampling and source-contrastive decoding."""

import hashlib
import math
from collections.abc import Iterator, Sequence

import torch

from shortmt.progress import SearchProgress
from shortmt.systems.candidates import Candidate, Pools, Text, by_limit
from shortmt.systems.neural.engine import Engine, Steer

HYPOTHESES_AT_ONCE = 128
# Epsilon sampling (Hewitt et al. 2022), with the value of Freitag et al. (2023) for translation.
EPSILON = 0.02
# Where the contrast leaves a token no probability, it stays possible, so that every search ends.
FLOOR = 1e-30


def _batches(
    inputs: Sequence[Text], limits: Sequence[int], size: int
) -> Iterator[tuple[list[int], int]]:
    progress = SearchProgress(inputs)
    for limit, indices in by_limit(inputs, limits).items():
        for start in range(0, len(indices), size):
            yield indices[start : start + size], limit
            progress.translated(indices[start : start + size])


def _sampler(seeds: Sequence[str]) -> Steer:
    """Greedy search on log probabilities plus Gumbel noise draws a sample.

    Each input has a generator of its own, so that its sample does not depend on its batch.
    """
    numbers = (int.from_bytes(hashlib.sha256(seed.encode()).digest()[:7]) for seed in seeds)
    generators = [torch.Generator().manual_seed(number) for number in numbers]

    def steer(log_probs: torch.Tensor, rows: list[int]) -> torch.Tensor:
        drawn = [torch.rand(log_probs.shape[1:], generator=generators[row]) for row in rows]
        noise = -(-torch.stack(drawn).clamp(min=FLOOR).log()).log().to(log_probs.device)
        floor = log_probs.amax(-1, keepdim=True).clamp(max=math.log(EPSILON))
        return (log_probs + noise).masked_fill(log_probs < floor, -math.inf)

    return steer


def samples(
    engine: Engine, inputs: Sequence[Text], limits: Sequence[int], seeds: Sequence[str]
) -> list[Candidate]:
    found = [Candidate([], [], None) for _ in inputs]
    for batch, limit in _batches(inputs, limits, HYPOTHESES_AT_ONCE):
        steer = _sampler([seeds[index] for index in batch])
        drawn = engine.generate([inputs[index] for index in batch], [limit] * len(batch), 1, steer)
        for index, (one,) in zip(batch, drawn, strict=True):
            found[index] = Candidate(one.subwords, [], 0, one.at_limit)
    return found


def contrasted(own: torch.Tensor, other: torch.Tensor, weight: float) -> torch.Tensor:
    """log(p(token | source) - weight * p(token | other source)), after Sennrich et al. (2024)."""
    difference = (own.exp() - weight * other.exp()).clamp(min=FLOOR)
    return difference.log().masked_fill(own.isinf(), -math.inf)


def contrastive_lists(
    engine: Engine,
    inputs: Sequence[Text],
    limits: Sequence[int],
    beam: int,
    others: Sequence[Text],
    weight: float,
) -> Pools:
    """An n-best list for each input, with the contrastive scores in place of log probabilities."""

    def steer(log_probs: torch.Tensor, _: list[int]) -> torch.Tensor:
        # The second half of a batch holds the other sources. Given the same scores as the first
        # half, its searches write the same tokens, and end at the same step.
        own, other = log_probs.chunk(2)
        return contrasted(own, other, weight).repeat(2, 1, 1)

    found = [[] if text else [Candidate([], [], None)] for text in inputs]
    lists: dict[int, list[Candidate]] = {}
    for batch, limit in _batches(inputs, limits, max(1, HYPOTHESES_AT_ONCE // (2 * beam))):
        both = [texts[index] for texts in (inputs, others) for index in batch]
        lists |= zip(batch, engine.generate(both, [limit] * len(both), beam, steer), strict=False)
    rows = [(index, one.subwords) for index, some in lists.items() for one in some]
    outputs = [subwords for _, subwords in rows]
    scores = (engine.score([texts[i] for i, _ in rows], outputs) for texts in (inputs, others))
    for (index, subwords), own, other in zip(rows, *scores, strict=True):
        *steps, end = contrasted(torch.as_tensor(own), torch.as_tensor(other), weight).tolist()
        found[index].append(Candidate(subwords, steps, end, len(subwords) >= limits[index]))
    return found
