"""Fine-tunes with Seq2SeqTrainer, as the translation guide of transformers sets it up.

It reads its work from the JSON file that it is given, and prints its tokens and dev loss. Unlike
the guide, it decodes nothing to validate, and leaves out `fp16`, which needs a GPU.
"""

import json
import sys
from pathlib import Path
from typing import Any

from transformers import (
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    DataCollatorForSeq2Seq,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
)

work = json.loads(Path(sys.argv[1]).read_text())
tokenizer: Any = AutoTokenizer.from_pretrained(work["model"])
model = AutoModelForSeq2SeqLM.from_pretrained(work["model"])
totals = {"target_tokens": 0.0, "dev_tokens": 0.0, "dev_loss": 0.0}


def dataset(sources: str, targets: str) -> list[dict[str, Any]]:
    texts = [Path(file).read_text("utf-8").splitlines() for file in (sources, targets)]
    inputs = [work["prefix"] + text for text in texts[0]]
    found = tokenizer(inputs, text_target=texts[1], max_length=128, truncation=True)
    return [dict(zip(found, row, strict=True)) for row in zip(*found.values(), strict=True)]


def count(module: Any, _: Any, inputs: dict[str, Any], output: Any) -> None:
    """The trainer's own dev loss is a mean over batches, and shortmt's is over tokens."""
    tokens = int(inputs["labels"].ne(-100).sum())
    totals["target_tokens" if module.training else "dev_tokens"] += tokens
    if not module.training:
        totals["dev_loss"] += tokens * float(output.loss)


model.register_forward_hook(count, with_kwargs=True)
trainer: Any = Seq2SeqTrainer(
    model=model,
    args=Seq2SeqTrainingArguments(
        output_dir="tuned",
        eval_strategy="steps",
        eval_steps=work["updates"],
        learning_rate=work["learning_rate"],
        warmup_steps=work["updates"] // 10,
        per_device_train_batch_size=work["pairs"],
        per_device_eval_batch_size=work["pairs"],
        weight_decay=0.01,
        save_total_limit=3,
        max_steps=work["updates"],
    ),
    train_dataset=dataset(*work["train"]),
    eval_dataset=dataset(*work["dev"]),
    processing_class=tokenizer,
    data_collator=DataCollatorForSeq2Seq(tokenizer=tokenizer, model=model),
)
trainer.train()
print(json.dumps(totals | {"dev_loss": totals["dev_loss"] / totals["dev_tokens"]}))
