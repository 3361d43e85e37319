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
tokens = []


def dataset(sources: str, targets: str) -> list[dict[str, Any]]:
    texts = [Path(file).read_text("utf-8").splitlines() for file in (sources, targets)]
    inputs = [work["prefix"] + text for text in texts[0]]
    found = tokenizer(inputs, text_target=texts[1], max_length=128, truncation=True)
    return [dict(zip(found, row, strict=True)) for row in zip(*found.values(), strict=True)]


def count(module: Any, _: Any, inputs: dict[str, Any]) -> None:
    if module.training:
        tokens.append(int(inputs["labels"].ne(-100).sum()))


model.register_forward_pre_hook(count, with_kwargs=True)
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
loss = next(one["eval_loss"] for one in trainer.state.log_history if "eval_loss" in one)
print(json.dumps({"target_tokens": sum(tokens), "dev_loss": loss}))
