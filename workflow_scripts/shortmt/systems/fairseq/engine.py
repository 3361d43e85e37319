"""Beam search and forced decoding with a fairseq model."""

import math
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch

import shortmt.systems.fairseq.compat  # noqa: F401

# isort: split
from fairseq.data import Dictionary, data_utils
from fairseq.models.transformer import TransformerModel, base_architecture
from fairseq.search import BeamSearch
from fairseq.sequence_generator import SequenceGenerator
from fairseq.tasks.translation import TranslationConfig, TranslationTask

from shortmt.formats.preprocessing import SEPARATOR
from shortmt.systems.candidates import Candidate, Pools, Text
from shortmt.systems.ctranslate2 import conversion
from shortmt.systems.fairseq import checkpoints
from shortmt.systems.fairseq.checkpoints import LSTM_ARCHITECTURE
from shortmt.systems.fairseq.lstm import LstmModel
from shortmt.systems.neural.engine import SITES, Engine, Forced, Steer, dropping


def encode(subwords: Iterable[str], vocabulary: Dictionary) -> torch.Tensor:
    """The ids of the subwords and the end."""
    return torch.tensor([*map(vocabulary.index, subwords), vocabulary.eos()])


def _not_text(vocabulary: Dictionary) -> list[str]:
    marks = (vocabulary.bos_word, vocabulary.pad_word, vocabulary.unk_word, SEPARATOR)
    return [s for s in vocabulary.symbols if s in marks or s.startswith("madeupword")]


class _LimitedSearch(BeamSearch):  # type: ignore[misc]
    """Beam search with a length limit for each segment, which never outputs special tokens.

    fairseq's limit depends on the longest input in the batch, including any added context.
    """

    def __init__(self, vocabulary: Dictionary, limits: torch.Tensor, steer: Steer | None) -> None:
        super().__init__(vocabulary)
        self._limits, self._steer = limits, steer
        self._banned = [vocabulary.index(symbol) for symbol in _not_text(vocabulary)]

    def step(self, step: int, lprobs: Any, scores: Any, tokens: Any, segments: Any) -> Any:
        lprobs[:, :, self._banned] = -math.inf
        full = self._limits[segments] <= step
        if full.any():
            lprobs[full, :, : self.eos] = -math.inf
            lprobs[full, :, self.eos + 1 :] = -math.inf
        if self._steer:
            lprobs = self._steer(lprobs, segments.tolist())
        return super().step(step, lprobs, scores)


def _vocabulary(symbols: list[str]) -> Dictionary:
    vocabulary = Dictionary()
    for symbol in symbols:
        vocabulary.add_symbol(symbol)
    return vocabulary


class FairseqEngine(Engine):
    """Any fairseq model, from its class, settings, vocabularies and weights."""

    library = "fairseq"

    def __init__(
        self,
        kind: Any,
        settings: Any,
        source: list[str],
        target: list[str],
        weights: Any,
        threads: int = 1,
    ) -> None:
        super().__init__(threads)
        self.source, self.target = _vocabulary(source), _vocabulary(target)
        self.settings, self.banned, self.end = settings, _not_text(self.target), self.target.eos()
        task = TranslationTask(TranslationConfig(), self.source, self.target)
        self.model = kind.build_model(settings, task)
        if weights is not None:
            self.model.load_state_dict(weights)
        self.model.to(self.device).eval()

    def _pad(self, rows: list[torch.Tensor], **options: bool) -> Any:
        padded = data_utils.collate_tokens(rows, self.target.pad(), self.target.eos(), **options)
        return padded.to(self.device)

    def _source(self, inputs: Sequence[Text]) -> dict[str, Any]:
        rows = [encode(text, self.source) for text in inputs]
        lengths = torch.tensor([len(row) for row in rows], device=self.device)
        return {"src_tokens": self._pad(rows, left_pad=True), "src_lengths": lengths}

    def generate(
        self, inputs: Sequence[Text], limits: Sequence[int], beam: int, steer: Steer | None = None
    ) -> Pools:
        search = _LimitedSearch(self.target, torch.tensor(limits, device=self.device), steer)
        generator = SequenceGenerator(
            [self.model],
            self.target,
            beam_size=beam,
            max_len_b=max(limits),
            max_len=max(limits) + 1,
            normalize_scores=False,
            search_strategy=search,
        )
        lists = generator.generate(None, {"net_input": self._source(inputs)})
        return [
            [self._candidate(one, limit) for one in some]
            for some, limit in zip(lists, limits, strict=True)
        ]

    def _search_batches(
        self, inputs: Sequence[Text], limits: Sequence[int], beam: int
    ) -> Iterator[list[int]]:
        wanted = [index for index, text in enumerate(inputs) if text]
        for batch in self._batches([len(inputs[index]) for index in wanted], beam):
            yield [wanted[at] for at in batch]

    def _candidate(self, finished: dict[str, Any], limit: int) -> Candidate:
        *log_probs, end = finished["positional_scores"].tolist()
        subwords = [self.target[index] for index in finished["tokens"].tolist()[:-1]]
        return Candidate(subwords, log_probs, end, at_limit=len(subwords) >= limit)

    def _force(self, inputs: Sequence[Text], outputs: Sequence[Text]) -> Forced:
        rows = [encode(text, self.target) for text in outputs]
        fed = self._pad(rows, move_eos_to_beginning=True)
        logits, extra = self.model(**self._source(inputs), prev_output_tokens=fed)
        return Forced(logits.float().log_softmax(-1), self._pad(rows), extra)

    def attention_dropout(self, site: str, p: float, seed: int) -> AbstractContextManager[None]:
        half, name = SITES[site]
        modules = [
            getattr(layer, name).dropout_module for layer in getattr(self.model, half).layers
        ]
        return dropping(modules, "p", "apply_during_inference", p, seed)

    def convert(self, folder: Path) -> dict[str, Any]:
        """Convert it to CTranslate2 in `folder`. Return its metadata, or a `problem`.

        Only parts of CTranslate2's converter are used, because it loads models through
        fairseq's command line.
        """
        from ctranslate2.converters import fairseq as theirs

        positions: list[int] = []

        def specification() -> Any:
            spec, model = theirs._get_model_spec(self.settings), deepcopy(self.model).cpu()
            with torch.no_grad():
                theirs.set_transformer_encoder(spec.encoder, model.encoder)
                theirs.set_transformer_decoder(spec.decoder, model.decoder)
            spec.register_source_vocabulary(self.source.symbols)
            spec.register_target_vocabulary(self.target.symbols)
            spec.config.decoder_start_token = spec.config.eos_token
            spec.config.add_source_eos = True
            halves = spec.encoder, spec.decoder
            positions.extend(len(half.position_encodings.encodings) for half in halves)
            return spec

        try:
            conversion.save(specification, folder)
        except ValueError as error:
            return {"problem": " ".join(str(error).split())}
        return {"banned": self.banned, "positions": min(positions)}


class TrainedEngine(FairseqEngine):
    """A model that shortmt trained."""

    def __init__(self, checkpoint: Path, threads: int = 1, untrained: int | None = None) -> None:
        """With a seed as `untrained`, the model has the checkpoint's shape and fresh weights."""
        state = checkpoints.load(checkpoint)
        symbols, settings = state["extra_state"][checkpoints.OURS]["symbols"], state["cfg"]["model"]
        kind = LstmModel if settings.arch == LSTM_ARCHITECTURE else TransformerModel
        if untrained is not None:
            torch.manual_seed(untrained)
        weights = state["model"] if untrained is None else None
        super().__init__(kind, settings, symbols["src"], symbols["tgt"], weights, threads)


def tiny_engine(words: list[str]) -> FairseqEngine:
    """An untrained Transformer of one layer, for checking an install."""
    settings = Namespace(arch="transformer", encoder_layers=1, decoder_layers=1)
    settings.encoder_embed_dim = settings.encoder_ffn_embed_dim = 32
    base_architecture(settings)
    return FairseqEngine(TransformerModel, settings, words, words, None)
