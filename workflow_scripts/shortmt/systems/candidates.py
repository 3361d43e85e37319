"""A hypothesis with its log probabilities, and functions to rank, write and read n-best lists."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from shortmt.files import iter_lines, write_lines
from shortmt.systems.settings import Decoding

Text = Sequence[str]

# The length penalties. A log probability is divided by `penalty(length) ** alpha`, where the length
# includes the end-of-sentence token.
PENALTIES: dict[str, Callable[[int], float]] = {
    "fairseq": lambda length: length,
    "gnmt": lambda length: (5 + length) / 6,
}


@dataclass(frozen=True)
class Candidate:
    subwords: list[str]
    log_probs: list[float]
    """The natural-log probability of each subword. If empty, `end_log_prob` holds the total."""
    end_log_prob: float | None
    """The end-of-sentence log probability. None for a blank source, which is not decoded."""
    at_limit: bool = False
    """Whether the length limit, and not the model, ended the hypothesis."""
    text: str | None = None
    """The detokenised text. It is stored only if a later stage needs it."""
    is_unhindered: bool = field(default=False, compare=False)
    """Whether its search is known to have wanted no banned symbol, such as <unk>. Not stored."""

    @property
    def log_prob(self) -> float:
        return sum(self.log_probs) + (self.end_log_prob or 0)


Pools = list[list[Candidate]]
"""An n-best list for each segment."""


def length_limit(source_subwords: int, decoding: Decoding) -> int:
    return int(decoding.max_length_ratio * source_subwords) + decoding.max_length_extra


def by_limit(inputs: Sequence[Text], limits: Sequence[int]) -> dict[int, list[int]]:
    """Group non-blank inputs' indices by length limit, for decoders with one limit per batch."""
    found = defaultdict(list)
    for index in (index for index, text in enumerate(inputs) if text):
        found[limits[index]].append(index)
    return found


def with_probabilities(
    score: Callable[[Sequence[Text], Sequence[Text]], Iterable[Iterable[float]]],
    inputs: Sequence[Text],
    chosen: Sequence[Candidate],
) -> list[Candidate]:
    """Return `chosen`, with any missing per-subword log probabilities filled in by `score`."""
    whole = list(chosen)
    bare = [i for i, text in enumerate(inputs) if text and not chosen[i].log_probs]
    scores = score([inputs[i] for i in bare], [chosen[i].subwords for i in bare])
    for index, values in zip(bare, scores, strict=True):
        *log_probs, end = map(float, values)
        whole[index] = replace(chosen[index], log_probs=log_probs, end_log_prob=end)
    return whole


def best(candidates: Sequence[Candidate], alpha: float, penalty: str) -> Candidate:
    def score(candidate: Candidate) -> float:
        return float(candidate.log_prob / PENALTIES[penalty](len(candidate.subwords) + 1) ** alpha)

    return max(candidates, key=score)


def _stored(candidate: Candidate) -> dict[str, Any]:
    left_out = ("is_unhindered", "text") if candidate.text is None else ("is_unhindered",)
    return {key: value for key, value in vars(candidate).items() if key not in left_out}


def write_chosen(path: Path, chosen: Iterable[Candidate]) -> None:
    write_lines(path, (json.dumps(_stored(one), ensure_ascii=False) for one in chosen))


def read_chosen(path: Path) -> list[Candidate]:
    return [Candidate(**json.loads(line)) for line in iter_lines(path)]


def write_lists(path: Path, lists: dict[int, list[Candidate]]) -> None:
    """Write n-best lists, keyed by line number, as JSON Lines."""
    rows = ({"line": n, "candidates": list(map(_stored, found))} for n, found in lists.items())
    write_lines(path, (json.dumps(row, ensure_ascii=False) for row in rows))


def read_lists(path: Path) -> dict[int, list[Candidate]]:
    rows = map(json.loads, iter_lines(path))
    return {row["line"]: [Candidate(**one) for one in row["candidates"]] for row in rows}
