"""A finished hypothesis with its probabilities, and the choice among several."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from shortmt.files import iter_lines, write_lines
from shortmt.study.settings import Decoding

# What a score is divided by, before the power alpha, for a length that includes the end.
PENALTIES: dict[str, Callable[[int], float]] = {
    "fairseq": lambda length: length,
    "gnmt": lambda length: (5 + length) / 6,
}


@dataclass(frozen=True)
class Candidate:
    subwords: list[str]
    log_probs: list[float]
    """Natural logarithms, one for each subword. With none, `end_log_prob` is the whole total."""
    end_log_prob: float | None
    """That of the end-of-sentence token. None for a blank source, which no model saw."""
    at_limit: bool = False
    """It was ended by the length limit, not by the model."""


def length_limit(source_subwords: int, decoding: Decoding) -> int:
    return int(decoding.max_length_ratio * source_subwords) + decoding.max_length_extra


def best(candidates: Sequence[Candidate], alpha: float, penalty: str) -> Candidate:
    def score(candidate: Candidate) -> float:
        total = sum(candidate.log_probs) + (candidate.end_log_prob or 0)
        return float(total / PENALTIES[penalty](len(candidate.subwords) + 1) ** alpha)

    return max(candidates, key=score)


def write_chosen(path: Path, chosen: Iterable[Candidate]) -> None:
    write_lines(path, (json.dumps(vars(one), ensure_ascii=False) for one in chosen))


def read_chosen(path: Path) -> list[Candidate]:
    return [Candidate(**json.loads(line)) for line in iter_lines(path)]


def write_lists(path: Path, lists: dict[int, list[Candidate]]) -> None:
    """All of a search's candidates, by line number."""
    rows = ({"line": n, "candidates": [vars(one) for one in found]} for n, found in lists.items())
    write_lines(path, (json.dumps(row, ensure_ascii=False) for row in rows))


def read_lists(path: Path) -> dict[int, list[Candidate]]:
    rows = map(json.loads, iter_lines(path))
    return {row["line"]: [Candidate(**one) for one in row["candidates"]] for row in rows}
