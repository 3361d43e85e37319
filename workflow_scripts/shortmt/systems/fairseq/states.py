"""Extracts a model's internal states during encoding and forced decoding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from shortmt.progress import Progress
from shortmt.systems.candidates import Text
from shortmt.systems.fairseq.engine import TrainedEngine, encode

States = NDArray[np.float32]


@dataclass(frozen=True)
class TokenStates:
    """One batch's tokens."""

    segment: NDArray[np.int64]
    position: NDArray[np.int64]
    """How many subwords have been read, or written."""
    states: States
    """The states, with the shape (layer, token, unit)."""


def _kept(batch: list[int], keep: NDArray[np.bool_], states: torch.Tensor) -> TokenStates:
    """Filter `states` (layer, segment, position, unit) by the mask `keep` (segment, position)."""
    rows, positions = keep.nonzero()
    return TokenStates(
        np.array(batch)[rows], positions, states.float().cpu().numpy()[:, rows, positions]
    )


@torch.no_grad()
def encoder_cells(engine: TrainedEngine, inputs: Sequence[Text]) -> Iterator[TokenStates]:
    """An LSTM's cell states after each subword of each input."""
    progress = Progress("segments read", len(inputs))
    for batch in engine._batches([len(text) for text in inputs], copies=2):
        source = engine._source([inputs[index] for index in batch])
        steps = engine.model.encoder.steps(source["src_tokens"])
        cells = torch.stack([cell for _, cell in steps], dim=2)
        read = np.arange(cells.shape[2])
        yield _kept(
            batch, (read > 0) & (read < source["src_lengths"].cpu().numpy()[:, None]), cells
        )
        progress.advance(len(batch))


@torch.no_grad()
def decoder_states(
    engine: TrainedEngine, inputs: Sequence[Text], outputs: Sequence[Text]
) -> Iterator[TokenStates]:
    """Each decoder layer's output as a Transformer is forced through `outputs`, and their ends."""
    progress = Progress("segments scored", len(inputs))
    for batch, (_, symbols, extra) in engine.forced(inputs, outputs):
        keep = np.arange(symbols.shape[1]) <= np.array([len(outputs[i]) for i in batch])[:, None]
        # The first of fairseq's inner states is the embedding.
        yield _kept(batch, keep, torch.stack(extra["inner_states"][1:]).transpose(1, 2))
        progress.advance(len(batch))


@torch.no_grad()
def lstm_path(
    engine: TrainedEngine, source: Text, output: Text
) -> tuple[States, States, list[float]]:
    """Trace an LSTM through one sentence pair.

    Returns the encoder's and the decoder's cell states, each shaped (step, layer, unit), and the
    log probability of the end-of-sentence token at each decoding step.
    """
    model, vocabulary = engine.model, engine.target
    steps = list(model.encoder.steps(engine._source([source])["src_tokens"]))
    state, cells, ends = steps[-1], [], []
    for token in encode(output, vocabulary).roll(1).to(engine.device):
        hidden, state = model.decoder.lstm(model.decoder.embed_tokens(token)[None, None], state)
        cells.append(state[1])
        ends.append(float(model.decoder.output(hidden).log_softmax(-1)[0, 0, vocabulary.eos()]))
    encoding, decoding = (torch.stack(part)[:, :, 0] for part in ([c for _, c in steps], cells))
    return encoding.cpu().numpy(), decoding.cpu().numpy(), ends
