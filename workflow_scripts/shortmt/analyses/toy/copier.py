"""Trains and measures Shi et al.'s small LSTM that copies strings of `a` and `b`.

It stands apart from `work.py` because its class needs torch as soon as it is imported.
"""

from itertools import product
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from shortmt import usage
from shortmt.analyses.toy import Toy, ToyJob
from shortmt.devices import use_threads
from shortmt.files import write_json
from shortmt.progress import counted, log
from shortmt.study.place import Place
from shortmt.text.hashes import internal_seed

SYMBOLS = "ab"
MARK = len(SYMBOLS)  # <S> as an input, and <EOS> as an output.
IGNORED = -100
SHOWN, LONG = "ababbb", "b" * 28  # The strings that the paper discusses.
TRIED_AT_EACH_LENGTH = 256


def _padded(rows: list[list[int]], filler: int) -> Tensor:
    """Pad `rows` with `filler`, into a tensor of the shape (step, string)."""
    width = max(map(len, rows))
    return torch.tensor([row + [filler] * (width - len(row)) for row in rows]).T


def _numbers(strings: list[str]) -> list[list[int]]:
    return [[SYMBOLS.index(symbol) for symbol in string] for string in strings]


class Copier(nn.Module):
    def __init__(self, units: int) -> None:
        super().__init__()
        self.read, self.write = nn.Embedding(MARK + 1, units), nn.Embedding(MARK + 1, units)
        self.encoder, self.decoder = nn.LSTM(units, units), nn.LSTM(units, units)
        self.output = nn.Linear(units, MARK + 1)

    def encode(self, strings: list[str]) -> tuple[Tensor, Tensor]:
        rows = [[MARK, *reversed(row)] for row in _numbers(strings)]
        lengths = torch.tensor([len(row) for row in rows])
        embedded = self.read(_padded(rows, MARK))
        packed = nn.utils.rnn.pack_padded_sequence(embedded, lengths, enforce_sorted=False)
        hidden, cell = self.encoder(packed)[1]
        return hidden, cell

    def loss(self, strings: list[str]) -> Tensor:
        """Return the cross-entropy, summed within each string and averaged over the strings."""
        rows = _numbers(strings)
        given = self.write(_padded([[MARK, *row] for row in rows], MARK))
        logits = self.output(self.decoder(given, self.encode(strings))[0])
        wanted = _padded([[*row, MARK] for row in rows], IGNORED)
        total = nn.functional.cross_entropy(logits.flatten(0, 1), wanted.flatten(), reduction="sum")
        return total / len(strings)

    @torch.no_grad()
    def copy(self, strings: list[str]) -> tuple[list[str], Tensor, Tensor]:
        """The greedy outputs; and by step and string, the decoder's cells and probabilities."""
        state, last = self.encode(strings), torch.full((1, len(strings)), MARK)
        cells, chances = [], []
        for _ in range(2 * max(map(len, strings)) + 10):
            hidden, state = self.decoder(self.write(last), state)
            cells.append(state[1][0])
            chances.append(self.output(hidden[0]).softmax(-1))
            last = chances[-1].argmax(-1)[None]
        written = torch.stack(chances).argmax(-1).T.tolist()
        texts = ["".join(f"{SYMBOLS}."[n] for n in row).partition(".")[0] for row in written]
        return texts, torch.stack(cells), torch.stack(chances)

    @torch.no_grad()
    def cells(self, strings: list[str]) -> NDArray[np.float64]:
        """Return the encoder's final cell states, with the shape (string, unit)."""
        return self.encode(strings)[1][0].double().numpy()


def _draw(lengths: list[int], random: np.random.Generator) -> list[str]:
    return ["".join(random.choice(list(SYMBOLS), length)) for length in lengths]


def _sample(toy: Toy, random: np.random.Generator) -> list[str]:
    return _draw(random.integers(1, toy.longest + 1, toy.strings).tolist(), random)


def train(toy: Toy, strings: list[str], random: np.random.Generator) -> Copier:
    torch.manual_seed(int(random.integers(2**31)))
    model = Copier(toy.units)
    optimiser = torch.optim.SGD(model.parameters(), toy.learning_rate)
    for _ in counted(range(toy.epochs), "epochs", toy.epochs):
        order = random.permutation(len(strings))
        for start in range(0, len(order), toy.batch):
            optimiser.zero_grad()
            model.loss([strings[n] for n in order[start : start + toy.batch]]).backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(model.parameters(), toy.clip_norm)
            optimiser.step()
    return model


def counter(
    seen: NDArray[np.float64], lengths: list[int], fresh: NDArray[np.float64], truth: list[int]
) -> dict[str, float]:
    """Return the cell that best tracks length in `seen`, with its R² and slope on `fresh`."""

    def r2(cells: NDArray[np.float64], wanted: list[int]) -> float:
        return float(np.corrcoef(cells, wanted)[0, 1] ** 2) if np.ptp(cells) else 0

    cell = int(np.argmax([r2(column, lengths) for column in seen.T]))
    step = float(np.polyfit(truth, fresh[:, cell], 1)[0])
    return {"cell": cell + 1, "r2": r2(fresh[:, cell], truth), "step": step}


def _every(length: int) -> list[str]:
    return ["".join(symbols) for symbols in product(SYMBOLS, repeat=length)]


def _by_length(model: Copier, length: int, random: np.random.Generator) -> dict[str, int]:
    few = len(SYMBOLS) ** length <= TRIED_AT_EACH_LENGTH
    strings = _every(length) if few else _draw([length] * TRIED_AT_EACH_LENGTH, random)
    pairs = list(zip(strings, model.copy(strings)[0], strict=True))
    return {
        "length": length,
        "strings": len(strings),
        "content_right": sum(wanted == got for wanted, got in pairs),
        "length_right": sum(len(wanted) == len(got) for wanted, got in pairs),
    }


def _pictures(model: Copier, toy: Toy) -> dict[str, Any]:
    scattered = [
        string for length in range(1, min(toy.longest, 9) + 1) for string in _every(length)
    ]
    (output,), cells, chances = model.copy([SHOWN])
    # The source is read backwards, so the state after n symbols is that of its last n.
    read = [SHOWN[len(SHOWN) - count :] for count in range(len(SHOWN) + 1)]
    return {
        "scatter": dict(zip(scattered, model.cells(scattered).round(3).tolist(), strict=True)),
        "shown": {
            "source": SHOWN,
            "output": output,
            "encoding": model.cells(read).tolist(),
            "decoding": cells[: len(output) + 1, 0].tolist(),
            "probabilities": chances[: len(output) + 1, 0].tolist(),
        },
    }


def measure(job: ToyJob, place: Place) -> None:
    use_threads(1)
    toy, random = job.toy, np.random.default_rng(internal_seed(job.seed, "toy"))
    strings, fresh = _sample(toy, random), _sample(toy, random)
    model = train(toy, strings, random)
    found: dict[str, Any] = counter(
        model.cells(strings), list(map(len, strings)), model.cells(fresh), list(map(len, fresh))
    )
    found["copy_of_28"] = len(model.copy([LONG])[0][0])
    found["trained_up_to"] = toy.longest
    found["lengths"] = [_by_length(model, n, random) for n in range(1, toy.tested_up_to + 1)]
    usage.note("torch", "cpu")
    write_json(place.layout.toy(job.seed), found | _pictures(model, toy))
    log.info(
        "Cell {cell} counts length, with R² {r2:.3f} and a step of {step:+.2f}".format(**found)
    )
