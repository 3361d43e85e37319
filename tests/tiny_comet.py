"""Builds tiny COMET models from a config, and scores with COMET alone. Needs COMET's Python.

    python tests/tiny_comet.py FOLDER

It reads FOLDER/segments.json, and writes a folder for each model and FOLDER/scores.json.
"""

import json
import string
import sys
from pathlib import Path

import comet
import pytorch_lightning
import tokenizers
import torch
import transformers
import yaml
from comet.models import RegressionMetric, UnifiedMetric


def write_encoder(folder):
    """An XLM-R whose subwords are single characters."""
    symbols = ["<s>", "<pad>", "</s>", "<unk>", "▁", *string.ascii_letters, *"äöüß.,!"]
    pieces = tokenizers.Tokenizer(tokenizers.models.Unigram([(s, -1.0) for s in symbols], 3))
    pieces.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    pieces.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer = transformers.XLMRobertaTokenizerFast(tokenizer_object=pieces)
    tokenizer.save_pretrained(folder)
    transformers.XLMRobertaConfig(
        vocab_size=len(tokenizer),
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=16,
        max_position_embeddings=130,
        initializer_range=0.5,
    ).save_pretrained(folder)


def write_model(folder, model, without=None):
    """The layout of Unbabel's models on the Hub."""
    (folder / "checkpoints").mkdir(parents=True)
    (folder / "hparams.yaml").write_text(yaml.safe_dump(dict(model.hparams)))
    checkpoint = {
        "state_dict": {key: value for key, value in model.state_dict().items() if key != without},
        "hyper_parameters": dict(model.hparams),
        "pytorch-lightning_version": pytorch_lightning.__version__,
    }
    torch.save(checkpoint, folder / "checkpoints" / "model.ckpt")
    return folder / "checkpoints" / "model.ckpt"


def main(folder):
    torch.manual_seed(1)
    write_encoder(folder / "encoder")
    shape = {
        "pretrained_model": str(folder / "encoder"),
        "load_pretrained_weights": False,
        "hidden_sizes": [8],
    }
    positive = shape | {"final_activation": "Sigmoid"}
    models = {
        "comet": RegressionMetric(**positive),
        "cometkiwi": UnifiedMetric(**positive, input_segments=["mt", "src"], word_layer=2),
        "negative": RegressionMetric(**shape),
    }
    models["negative"].estimator.ff[-1].bias.data.fill_(-5)
    write_model(folder / "incomplete", models["comet"], without="estimator.ff.0.weight")
    segments = json.loads((folder / "segments.json").read_text())
    scores = {}
    for name, model in models.items():
        loaded = comet.load_from_checkpoint(write_model(folder / name, model))
        scores[name] = loaded.predict(segments, gpus=0, progress_bar=False).scores
    (folder / "scores.json").write_text(json.dumps(scores))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
