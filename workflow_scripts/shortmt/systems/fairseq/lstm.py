"""The translator of Shi et al. (2016), as the fairseq model `shortmt_lstm`.

The decoder is not fairseq's own, which feeds its last output back in even without attention.
"""

from collections.abc import Iterator
from typing import Any

import torch

import shortmt.systems.fairseq.compat  # noqa: F401

# isort: split
from fairseq.models import (
    FairseqEncoderDecoderModel,
    FairseqIncrementalDecoder,
    register_model,
    register_model_architecture,
)
from fairseq.models.lstm import LSTM, Embedding, Linear, LSTMEncoder

from shortmt.systems.fairseq.checkpoints import LSTM_ARCHITECTURE

Tensor = torch.Tensor


class ReversingEncoder(LSTMEncoder):  # type: ignore[misc]
    """Reads the source in reverse. The end-of-sentence token comes first, as the paper's <S>."""

    def forward(self, src_tokens: Tensor, src_lengths: Tensor, **_: Any) -> Any:
        # Flipping also takes the padding from the left, where fairseq puts it, to the right.
        return super().forward(src_tokens.flip(1), src_lengths, enforce_sorted=False)

    def steps(self, src_tokens: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield the hidden and cell states after each token, shaped (layer, segment, unit)."""
        state = None
        for embedded in self.embed_tokens(src_tokens.flip(1)).unbind(1):
            _, state = self.lstm(embedded[None], state)
            yield state


class PlainDecoder(FairseqIncrementalDecoder):  # type: ignore[misc]
    def __init__(self, vocabulary: Any, width: int, layers: int, dropout: float) -> None:
        super().__init__(vocabulary)
        self.embed_tokens = Embedding(len(vocabulary), width, vocabulary.pad())
        self.lstm = LSTM(width, width, num_layers=layers, dropout=dropout * (layers > 1))
        self.dropout, self.output = torch.nn.Dropout(dropout), Linear(width, len(vocabulary))

    def forward(
        self, prev_output_tokens: Tensor, encoder_out: Any, incremental_state: Any = None, **_: Any
    ) -> tuple[Tensor, None]:
        state = self.get_incremental_state(incremental_state, "state")
        if state is not None:
            prev_output_tokens = prev_output_tokens[:, -1:]
        embedded = self.dropout(self.embed_tokens(prev_output_tokens)).transpose(0, 1)
        hidden, state = self.lstm(embedded, state or encoder_out[1:3])
        self.set_incremental_state(incremental_state, "state", state)
        return self.output(self.dropout(hidden.transpose(0, 1))), None

    def reorder_incremental_state(self, incremental_state: Any, new_order: Tensor) -> None:
        if state := self.get_incremental_state(incremental_state, "state"):
            moved = tuple(part.index_select(1, new_order) for part in state)
            self.set_incremental_state(incremental_state, "state", moved)


@register_model(LSTM_ARCHITECTURE)
class LstmModel(FairseqEncoderDecoderModel):  # type: ignore[misc]
    @staticmethod
    def add_args(parser: Any) -> None:
        parser.add_argument("--lstm-layers", type=int)
        parser.add_argument("--lstm-width", type=int)
        parser.add_argument("--dropout", type=float)

    @classmethod
    def build_model(cls, args: Any, task: Any) -> "LstmModel":
        width, layers, dropout = args.lstm_width, args.lstm_layers, args.dropout
        source = task.source_dictionary
        encoder = ReversingEncoder(source, width, width, layers, dropout, dropout, left_pad=False)
        return cls(encoder, PlainDecoder(task.target_dictionary, width, layers, dropout))


# fairseq wants a function that fills in defaults, and every setting is always given.
register_model_architecture(LSTM_ARCHITECTURE, LSTM_ARCHITECTURE)(lambda args: None)
