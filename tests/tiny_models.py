"""Pretrained models of each family, built from their configs at a size that loads at once."""

import json

import sentencepiece
import torch
import transformers

from helpers import LEXICON

SHAPE = {"d_model": 16, "max_position_embeddings": 64, "init_std": 0.3}
for half in ("encoder", "decoder"):
    SHAPE |= {f"{half}_layers": 1, f"{half}_attention_heads": 2, f"{half}_ffn_dim": 16}


def pieces(folder):
    """A SentencePiece model of the toy languages, and its symbols."""
    folder.mkdir(parents=True, exist_ok=True)
    texts = [LEXICON["en"], LEXICON["de"], LEXICON["en"].title(), "to de:"] * 9
    with (folder / "pieces.model").open("wb") as file:  # Given a path, it would store that too.
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts),
            model_writer=file,
            vocab_size=120,
            hard_vocab_limit=False,
            minloglevel=2,
        )
    model = sentencepiece.SentencePieceProcessor(model_file=str(folder / "pieces.model"))
    return str(folder / "pieces.model"), [model.id_to_piece(n) for n in range(3, len(model))]


def _numbered(folder, symbols):
    (folder / "vocab.json").write_text(json.dumps({s: n for n, s in enumerate(symbols)}))
    return str(folder / "vocab.json")


def _t5(folder, file, symbols):
    scored = [(symbol, -1.0) for symbol in ("<pad>", "</s>", "<unk>", *symbols)]
    tokenizer = transformers.T5Tokenizer(vocab=scored, extra_ids=2)
    config = transformers.T5Config(
        vocab_size=len(tokenizer) + 3,
        **{"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2},
        decoder_start_token_id=0,
        task_specific_params={"translation_en_to_de": {"prefix": "to de: "}},
    )
    return tokenizer, transformers.T5ForConditionalGeneration(config)


def _marian(folder, file, symbols):
    vocabulary = _numbered(folder, ["</s>", "<unk>", *symbols, "<pad>"])
    tokenizer, pad = transformers.MarianTokenizer(file, file, vocabulary), len(symbols) + 2
    config = transformers.MarianConfig(
        vocab_size=pad + 1, pad_token_id=pad, decoder_start_token_id=pad, **SHAPE
    )
    model = transformers.MarianMTModel(config)
    model.final_logits_bias[0, pad] = -20  # A trained one never writes its padding either.
    return tokenizer, model


def _m2m_model(size):
    config = transformers.M2M100Config(vocab_size=size, **SHAPE)
    return transformers.M2M100ForConditionalGeneration(config)


def _m2m(folder, file, symbols):
    vocabulary = _numbered(folder, ["<s>", "<pad>", "</s>", "<unk>", *symbols])
    return transformers.M2M100Tokenizer(vocabulary, file), _m2m_model(len(symbols) + 4 + 108)


def _nllb(folder, file, symbols):
    letters = ["<s>", "<pad>", "</s>", "<unk>", *sorted(set("".join(symbols)))]
    tokenizer = transformers.NllbTokenizer(vocab={s: n for n, s in enumerate(letters)}, merges=[])
    return tokenizer, _m2m_model(len(tokenizer))


FAMILIES = {"t5": _t5, "marian": _marian, "m2m": _m2m, "nllb": _nllb}


def tiny_model(folder, family):
    torch.manual_seed(1)
    scratch = folder.with_name(f"{folder.name} parts")
    for part in FAMILIES[family](scratch, *pieces(scratch)):
        part.save_pretrained(folder)
    return str(folder)
