"""Runs a Hugging Face model with transformers, configured to decode as fairseq does."""

import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from torch.nn.utils.rnn import pad_sequence

from shortmt.errors import UserError
from shortmt.systems.candidates import Candidate, Pools, Text, by_limit
from shortmt.systems.huggingface.files import SAFELY, first_line
from shortmt.systems.neural.engine import Engine, Forced, Steer, dropping

CROSS_ATTENTION = ("encoder_attn", "EncDecAttention", "cross_attention")


def _site(name: str) -> str:
    if {"encoder", "text_encoder"} & set(name.split(".")):
        return "enc-san"
    return "can" if name.endswith(CROSS_ATTENTION) else "dec-san"


def fixed_weights(model: torch.nn.Module) -> dict[str, torch.nn.Parameter]:
    """The sinusoidal positions, which are computed and never trained, by name."""
    return {
        name: weight
        for prefix, module in model.named_modules()
        if "Sinusoidal" in type(module).__name__
        for name, weight in module.named_parameters(prefix)
    }


def load_weights(loader: Any, folder: Path, **options: Any) -> Any:
    """Refuse a model that lacks some, since transformers would fill them at random."""
    model, loaded = loader.from_pretrained(folder, output_loading_info=True, **options, **SAFELY)
    if missing := set(loaded["missing_keys"]) - fixed_weights(model).keys():
        raise ValueError(f"it lacks {min(missing)}")
    return model


class Symbols(NamedTuple):
    """What the engine must know of the model's tokeniser."""

    source: dict[str, int]
    target: dict[str, int]
    written: set[str]
    """The symbols that an output may hold."""
    end: str
    pad: int
    first: str | None
    """The decoder's first token, if it is not the one that the model's settings name."""
    start: list[str]
    """The tokens that the decoder is given after that, such as the target language's."""


@dataclass
class _Allowed:
    """A logits processor that bans special tokens and empty outputs, and enforces the limit."""

    banned: torch.Tensor
    end: int
    start: int
    limit: int
    beam: int
    steer: Steer | None = None

    def __call__(self, written: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        step, is_end = written.shape[1] - self.start, torch.zeros_like(self.banned)
        is_end[self.end] = True
        banned = ~is_end if step >= self.limit else self.banned | (is_end & (step == 0))
        if not self.steer:
            return scores.masked_fill(banned, -math.inf)
        # Greedy search hands over logits, and beam search log probabilities.
        allowed = scores.log_softmax(-1).masked_fill(banned, -math.inf)
        by_input = allowed.reshape(-1, self.beam, allowed.shape[-1])
        return self.steer(by_input, list(range(len(by_input)))).flatten(0, 1)


class HuggingFaceEngine(Engine):
    library = "transformers"

    def __init__(self, folder: Path, symbols: Symbols, threads: int) -> None:
        super().__init__(threads)
        # Only eager attention applies dropout to attention weights in the same way everywhere.
        options = {"attn_implementation": "eager", "dtype": torch.float32}
        try:
            self.model = load_weights(transformers.AutoModelForSeq2SeqLM, folder, **options)
        except Exception as error:  # safetensors, pickle and torch raise unrelated errors.
            said = first_line(error)
            raise UserError(
                f"The model in {folder} cannot be loaded ({said}). Save or fetch it again."
            ) from None
        self.model.to(self.device).eval()
        self._source, self._target = symbols.source, symbols.target
        self._symbols = {number: symbol for symbol, number in self._target.items()}
        self.end = self._target[symbols.end]
        self._pad = symbols.pad
        self.start = [self._first(symbols.first), *(self._target[one] for one in symbols.start)]
        """The ids that the decoder is given before it writes."""
        self.model.config.decoder_start_token_id = self.start[0]  # CTranslate2 reads it there.
        size = len(self.model.get_output_embeddings().weight)
        self._banned = torch.ones(size, dtype=torch.bool)
        self._banned[[self._target[symbol] for symbol in symbols.written]] = False
        # Discard the model's generation settings, such as a ban on repeated n-grams, which would
        # silently change the search.
        self.model.generation_config = transformers.GenerationConfig(  # type: ignore[no-untyped-call]
            decoder_start_token_id=self.start[0], eos_token_id=self.end, pad_token_id=self._pad
        )

    def _first(self, stated: str | None) -> int:
        own = self.model.generation_config
        found = (
            self._target.get(stated) if stated else None,
            own.decoder_start_token_id,
            getattr(self.model.config, "decoder_start_token_id", None),
            own.bos_token_id,
            self._pad,
        )
        return int(next(number for number in found if number is not None))

    def _padded(self, rows: Sequence[Sequence[int]], pad: int) -> torch.Tensor:
        tensors = [torch.tensor(row, device=self.device) for row in rows]
        return pad_sequence(tensors, batch_first=True, padding_value=pad)

    def _encoder_inputs(self, inputs: Sequence[Text]) -> dict[str, torch.Tensor]:
        rows = [[self._source[symbol] for symbol in text] or [self._pad] for text in inputs]
        mask = self._padded([[1] * len(row) for row in rows], 0)
        return {"input_ids": self._padded(rows, self._pad), "attention_mask": mask}

    def _force(self, inputs: Sequence[Text], outputs: Sequence[Text]) -> Forced:
        rows = [[self._target[symbol] for symbol in text] for text in outputs]
        fed = self._padded([self.start + row for row in rows], self.end)
        logits = self.model(**self._encoder_inputs(inputs), decoder_input_ids=fed, use_cache=False)
        # The token of the target language is given, so its probability does not count.
        log_probs = logits.logits[:, len(self.start) - 1 :].log_softmax(-1)
        return Forced(log_probs, self._padded([[*row, self.end] for row in rows], self.end))

    def generate(
        self, inputs: Sequence[Text], limits: Sequence[int], beam: int, steer: Steer | None = None
    ) -> Pools:
        (limit,) = set(limits)
        # With `early_stopping`, the length penalty no longer decides when the search ends.
        options = {"early_stopping": True, "length_penalty": 0} if beam > 1 else {}
        allowed = _Allowed(
            self._banned.to(self.device), self.end, len(self.start), limit, beam, steer
        )
        rows = self.model.generate(
            **self._encoder_inputs(inputs),
            decoder_input_ids=self._padded([self.start] * len(inputs), self._pad),
            num_beams=beam,
            num_return_sequences=beam,
            max_new_tokens=limit + 1,
            logits_processor=transformers.LogitsProcessorList([allowed]),
            **options,
        )
        found = []
        for row in rows[:, len(self.start) :].tolist():
            subwords = [self._symbols[number] for number in row[: row.index(self.end)]]
            found.append(Candidate(subwords, [], 0, at_limit=len(subwords) >= limit))
        if not steer:
            found = self.with_probabilities([text for text in inputs for _ in range(beam)], found)
        return [found[start : start + beam] for start in range(0, len(found), beam)]

    def _search_batches(
        self, inputs: Sequence[Text], limits: Sequence[int], beam: int
    ) -> Iterator[list[int]]:
        for indices in by_limit(inputs, limits).values():
            for batch in self._batches([len(inputs[index]) for index in indices], 2 * beam):
                yield [indices[at] for at in batch]

    def attention_dropout(self, site: str, p: float, seed: int) -> AbstractContextManager[None]:
        modules = [
            module
            for name, module in self.model.named_modules()
            if hasattr(module, "q_proj") or hasattr(module, "q")
            if _site(name) == site
        ]
        if not (modules and isinstance(getattr(modules[0], "dropout", None), int | float)):
            raise UserError(
                f"shortmt cannot switch on dropout in a model of the type "
                f"'{self.model.config.model_type}'. Remove `uncertainty` from `analyses`."
            )
        return dropping(modules, "dropout", "training", p, seed)
