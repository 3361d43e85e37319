"""Runs an encoder in torch. Only a text that is not in the cache needs this module."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
import transformers
from safetensors.torch import load_file
from tokenizers import Encoding, Tokenizer

from shortmt import devices
from shortmt.metrics.semantic.encoders import Encoder, Floats, folder_of

TOKENS_AT_ONCE = {"cpu": 1500, "cuda": 30_000}


class States(NamedTuple):
    sentence: Floats
    tokens: Floats
    """A vector for each token, without the special ones."""
    spans: list[tuple[int, int]]
    """Each token's characters in the text."""


class Transformer:
    def __init__(self, encoder: Encoder) -> None:
        folder, self._layer, self._device = folder_of(encoder), encoder.layer, devices.take()
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._window = encoder.longest - self._tokenizer.num_special_tokens_to_add(False)
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        self._model = transformers.AutoModel.from_pretrained(folder).to(self._device).eval()
        self._dense = load_file(folder / encoder.dense, self._device) if encoder.dense else None

    def _windows(self, text: str) -> list[Encoding]:
        """A long text is read in pieces: cutting its end off would look like an omission."""
        whole = self._tokenizer.encode(text, add_special_tokens=False)
        whole.truncate(self._window)
        first = self._tokenizer.post_process(whole)
        return [first, *first.overflowing]

    @torch.inference_mode()
    def _run(self, windows: Sequence[Encoding]) -> Iterator[States]:
        ids = [torch.tensor(window.ids) for window in windows]
        pad = self._model.config.pad_token_id
        padded = torch.nn.utils.rnn.pad_sequence(ids, True, pad).to(self._device)
        mask = torch.nn.utils.rnn.pad_sequence([torch.ones_like(one) for one in ids], True)
        mask = mask.to(self._device)
        found = self._model(input_ids=padded, attention_mask=mask, output_hidden_states=True)
        last = found.last_hidden_state
        if self._dense:
            weight, bias = self._dense["linear.weight"], self._dense["linear.bias"]
            sentences = torch.nn.functional.linear(last[:, 0], weight, bias).tanh()
        else:
            sentences = (last * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        layer = found.hidden_states[self._layer].cpu().numpy()
        for window, sentence, tokens in zip(windows, sentences.cpu().numpy(), layer, strict=True):
            yield States(sentence, tokens[1 : len(window) - 1], window.offsets[1:-1])

    def states(self, texts: Sequence[str]) -> list[States]:
        windows = [(row, one) for row, text in enumerate(texts) for one in self._windows(text)]
        # Longest first, so that a batch has little padding. A text's windows keep their order.
        windows.sort(key=lambda one: -len(one[1]))
        parts: list[list[States]] = [[] for _ in texts]
        while windows:
            size = max(1, TOKENS_AT_ONCE[self._device] // len(windows[0][1]))
            batch, windows = windows[:size], windows[size:]
            for (row, _), found in zip(batch, self._run([one for _, one in batch]), strict=True):
                parts[row].append(found)
        return [_joined(own) for own in parts]


def _joined(windows: Sequence[States]) -> States:
    lengths = [1 + len(one.spans) for one in windows]
    return States(
        np.average([one.sentence for one in windows], axis=0, weights=lengths),
        np.concatenate([one.tokens for one in windows]),
        [span for one in windows for span in one.spans],
    )
