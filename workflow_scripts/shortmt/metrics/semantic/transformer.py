"""Runs an encoder in torch."""

from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import Encoding, Tokenizer

from shortmt import devices
from shortmt.metrics.semantic.bert import Bert
from shortmt.metrics.semantic.encoders import Encoder, Floats, folder_of

TOKENS_AT_ONCE = {"cpu": 1000, "cuda": 30_000}
Window = tuple[str, Encoding]
"""A text, and a piece of it that the model can read at once."""


class States(NamedTuple):
    sentence: Floats
    tokens: Floats
    """A vector for each token, without the special ones."""
    spans: list[tuple[int, int]]
    """Each token's characters in the text."""


def fastest_dtype() -> str:
    """bfloat16 where the device has it. Where torch emulates it, float32 is faster."""
    on_gpu = devices.take() == "cuda"
    has_it = torch.cuda.is_bf16_supported(False) if on_gpu else devices.has_bfloat16()
    return "bfloat16" if has_it else "float32"


class Transformer:
    def __init__(self, encoder: Encoder, dtype: str) -> None:
        folder, self._layer, self._device = folder_of(encoder), encoder.layer, devices.take()
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._window = encoder.longest - self._tokenizer.num_special_tokens_to_add(False)
        self._model = Bert(folder, self._device, getattr(torch, dtype))
        self._dense = load_file(folder / encoder.dense, self._device) if encoder.dense else None

    def _windows(self, text: str) -> list[Encoding]:
        """A long text is read in pieces: cutting its end off would look like an omission."""
        whole = self._tokenizer.encode(text, add_special_tokens=False)
        whole.truncate(self._window)
        first = self._tokenizer.post_process(whole)
        return [first, *first.overflowing]

    @torch.inference_mode()
    def _run(self, windows: Sequence[Encoding]) -> list[States]:
        lengths = list(map(len, windows))
        for depth, last in enumerate(self._model.hidden_states([one.ids for one in windows])):
            if depth == self._layer:
                layer = torch.split(last.cpu(), lengths)
        if self._dense:
            weight, bias = self._dense["linear.weight"], self._dense["linear.bias"]
            firsts = torch.stack([own[0] for own in torch.split(last, lengths)])
            sentences = torch.nn.functional.linear(firsts, weight, bias).tanh()
        else:
            sentences = torch.stack([own.mean(0) for own in torch.split(last, lengths)])
        return [
            States(sentence, tokens.numpy()[1:-1], window.offsets[1:-1])
            for window, sentence, tokens in zip(
                windows, sentences.cpu().numpy(), layer, strict=True
            )
        ]

    def _batches(self, windows: list[Window]) -> Iterator[list[Window]]:
        windows.sort(key=lambda one: -len(one[1]))  # A text's windows keep their order.
        start = 0
        while start < len(windows):
            size = max(1, TOKENS_AT_ONCE[self._device] // len(windows[start][1]))
            yield windows[start : (start := start + size)]

    def states(self, texts: Iterable[str]) -> Generator[dict[str, States], None, None]:
        """The states of distinct texts, a batch at a time."""
        windows = [(text, one) for text in texts for one in self._windows(text)]
        wanted, batches = Counter(text for text, _ in windows), list(self._batches(windows))
        parts = defaultdict[str, list[States]](list)
        with _mapping(len(batches) if self._device == "cpu" else 1) as mapped:
            found = mapped(self._run, ([one for _, one in batch] for batch in batches))
            for batch, states in zip(batches, found, strict=True):
                for (text, _), own in zip(batch, states, strict=True):
                    parts[text].append(own)
                whole = [text for text, own in parts.items() if len(own) == wanted[text]]
                yield {text: _joined(parts.pop(text)) for text in whole}


@contextmanager
def _mapping(batches: int) -> Iterator[Callable[..., Iterator[list[States]]]]:
    """A `map` that gives each core a batch. Cores that share one would wait for each other."""
    threads = torch.get_num_threads()
    if (workers := min(threads, batches)) < 2:
        yield map
        return
    pool = ThreadPoolExecutor(workers, "encoder", torch.set_num_threads, (threads // workers,))
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)  # The workers' number has become that of any new thread.


def _joined(windows: Sequence[States]) -> States:
    lengths = [1 + len(one.spans) for one in windows]
    return States(
        np.average([one.sentence for one in windows], axis=0, weights=lengths),
        np.concatenate([one.tokens for one in windows]),
        [span for one in windows for span in one.spans],
    )
