"""A Hugging Face model that is set up for fine-tuning, in full or with LoRA."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.utils.rnn import pad_sequence

from shortmt.systems.huggingface.engine import fixed_weights
from shortmt.systems.huggingface.model import HuggingFaceModel
from shortmt.training import bfloat16
from shortmt.training.loop import Weights
from shortmt.training.loss import cross_entropy

Numbers = NDArray[np.int32]

IGNORED = -100  # The label of a place that has no loss.
# Besides `nn.Dropout`, the models keep dropout rates as plain numbers under these names.
RATES = ("dropout", "activation_dropout", "attention_dropout")


def _set_dropout(model: torch.nn.Module, rate: float) -> None:
    """Set the dropout of activations and attention. LayerDrop stays as the model has it."""
    for path, module in model.named_modules():
        if path.endswith("token_dropout"):  # NLLB-MoE scales by this rate when it translates.
            continue
        for name in ("p",) if isinstance(module, torch.nn.Dropout) else RATES:
            if isinstance(getattr(module, name, None), int | float):
                setattr(module, name, rate)


def _with_lora(model: Any, rank: int) -> Any:
    import peft

    # The output layer may share its weights with the embeddings, and peft overlooks FSMT's.
    outputs = model.get_output_embeddings(), getattr(model.get_decoder(), "output_projection", None)
    layers = [
        name
        for name, module in model.named_modules()
        if isinstance(module, torch.nn.Linear) and module not in outputs
    ]
    config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=layers)
    return peft.get_peft_model(model, config)


def _hold_row(table: torch.Tensor, row: int) -> None:
    """Keep one row of an embedding table as it is."""

    def without(table: torch.Tensor) -> None:
        if table.grad is not None:
            table.grad[row] = 0

    table.register_post_accumulate_grad_hook(without)  # type: ignore[no-untyped-call]


class Trainable:
    def __init__(self, base: HuggingFaceModel, lora: int | None, dropout: float | None) -> None:
        """LoRA's weights are drawn from torch's generator, so seed that first."""
        engine = base.load()
        self.device, self._lora, model = engine.device, lora, engine.model
        self._pad, self._end = base.tokenizer.pad_token_id, engine.end
        self._start = engine.start
        # Loading a model makes every weight trainable.
        for weight in fixed_weights(model).values():
            weight.requires_grad_(False)
        if dropout is not None:
            _set_dropout(model, dropout)
        if model.config.model_type == "marian":
            # Marian starts from the padding's embedding, which CTranslate2 takes to be zero.
            _hold_row(model.get_decoder().embed_tokens.weight, self._start[0])
        self.model = _with_lora(model, lora) if lora else model
        self.trained = {name: w for name, w in self.model.named_parameters() if w.requires_grad}

    def on_cpu(self, cpu_precision: str) -> str:
        """Set the model up for a CPU, and return the precision that it multiplies in there."""
        output = self.model.get_output_embeddings()
        for table in self.model.modules():
            # Its few rows of gradient are then added to the output layer's, with no table of zeros.
            if isinstance(table, torch.nn.Embedding) and isinstance(output, torch.nn.Linear):
                table.sparse = table.weight is output.weight
        if (precision := bfloat16.precision(cpu_precision, output.weight.shape[1])) == "bf16":
            bfloat16.use_in(self.model, [output])
        return precision

    def _padded(self, rows: Sequence[Sequence[int]], pad: int) -> torch.Tensor:
        tensors = [torch.tensor(row) for row in rows]
        return pad_sequence(tensors, batch_first=True, padding_value=pad).to(self.device)

    def loss(
        self, sources: Sequence[Numbers], targets: Sequence[Numbers], smoothing: float = 0
    ) -> torch.Tensor:
        """The cross-entropy in nats, summed over the targets' subwords and their end marks."""
        outputs = [target.tolist() for target in targets]
        logits = self.model(
            input_ids=self._padded([source.tolist() for source in sources], self._pad),
            attention_mask=self._padded([[1] * len(source) for source in sources], 0),
            decoder_input_ids=self._padded([self._start + row for row in outputs], self._end),
            use_cache=False,
        ).logits
        given = [IGNORED] * (len(self._start) - 1)  # The target language's token is not predicted.
        labels = self._padded([[*given, *row, self._end] for row in outputs], IGNORED)
        return cross_entropy(logits, labels, IGNORED, smoothing / logits.shape[-1])[0]

    def weights(self) -> Weights:
        """The weights that training changes. With LoRA these are few."""
        return {name: weight.detach() for name, weight in self.trained.items()}

    def merged(self) -> Weights:
        """All weights, as a model without LoRA reads them. No more training may follow."""
        model = self.model.merge_and_unload() if self._lora else self.model
        return dict(model.cpu().state_dict())
