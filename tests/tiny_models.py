"""Pretrained models of each family, built from their configs at a size that loads at once."""

import json
from functools import partial
from string import ascii_letters

import sentencepiece
import torch
import transformers
from transformers.convert_slow_tokenizer import bytes_to_unicode

from helpers import LEXICON

SHAPE = {"d_model": 16, "max_position_embeddings": 64, "init_std": 0.3}
GERMAN = f"{ascii_letters}äöüÄÖÜß"
T5_SHAPE = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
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
        **T5_SHAPE,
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


def _letters(marks, symbols):
    return {s: n for n, s in enumerate([*marks.split(), *sorted(set("".join(symbols)))])}


def _nllb(folder, file, symbols):
    vocabulary = _letters("<s> <pad> </s> <unk>", symbols)
    tokenizer = transformers.NllbTokenizer(vocab=vocabulary, merges=[])
    return tokenizer, _m2m_model(len(tokenizer))


def _nllb_moe(folder, file, symbols):
    tokenizer, _ = _nllb(folder, file, symbols)
    experts = {"num_experts": 2, "encoder_sparse_step": 1, "decoder_sparse_step": 1}
    config = transformers.NllbMoeConfig(vocab_size=len(tokenizer), **SHAPE, **experts)
    return tokenizer, transformers.NllbMoeForConditionalGeneration(config)


def _mbart(folder, file, symbols, kind):
    """As published, mBART-50 starts from `</s>`, and a fine-tuned mBART-25 from its target."""
    marks = "<unk> <s> </s>" if "50" in kind else "<s> <pad> </s> <unk>"  # Each class's own order.
    symbols = dict.fromkeys([*marks.split(), *symbols, *GERMAN])
    scored = [(symbol, -1.0) for symbol in symbols]
    tokenizer = getattr(transformers, kind)(vocab=scored)
    first = tokenizer.convert_tokens_to_ids("</s>" if "50" in kind else "de_DE")
    config = transformers.MBartConfig(
        vocab_size=len(tokenizer), decoder_start_token_id=first, scale_embedding=True, **SHAPE
    )
    config.normalize_before = True  # The published configs have it, and CTranslate2 reads it.
    return tokenizer, transformers.MBartForConditionalGeneration(config)


def _fsmt(folder, file, symbols):
    """Each language has a vocabulary of its own, as English and Russian have."""
    letters = sorted(GERMAN)
    symbols = [letter + end for letter in letters for end in ("", "</w>")]
    files = [folder / name for name in ("source.json", "target.json", "merges.txt")]
    for one, own in zip(files, (symbols, ["at", *reversed(symbols)]), strict=False):
        marks = ["<s>", "<pad>", "</s>", "<unk>"]
        one.write_text(json.dumps({s: n for n, s in enumerate([*marks, *own])}))
    files[2].write_text("q q\n")
    tokenizer = transformers.FSMTTokenizer(["en", "de"], *map(str, files))
    sizes = {"src_vocab_size": len(symbols) + 4, "tgt_vocab_size": len(symbols) + 5}
    config = transformers.FSMTConfig(langs=["en", "de"], **sizes, **SHAPE)
    return tokenizer, transformers.FSMTForConditionalGeneration(config)


def _seamless(folder, file, symbols, kind):
    """It reads Malay, which it does not write."""
    codes = ["eng", "deu", "fra", "cmn", "cmn_Hant", "zlm"]
    tokenizer = transformers.SeamlessM4TTokenizer(
        vocab=_letters("<pad> <unk> <s> </s>", symbols),
        additional_special_tokens=[f"__{code}__" for code in codes],
    )
    shape = {key: value for key, value in SHAPE.items() if key not in ("d_model", "init_std")}
    config = getattr(transformers, f"{kind}Config")(
        vocab_size=len(tokenizer), hidden_size=16, initializer_range=0.3, **shape
    )
    model = getattr(transformers, f"{kind}ForTextToText")(config)
    model.generation_config._from_model_config = False
    model.generation_config.text_decoder_lang_to_code_id = {
        code: tokenizer.convert_tokens_to_ids(f"__{code}__") for code in codes[:-1]
    }
    return tokenizer, model


def _madlad(folder, file, symbols):
    """Its special tokens are in another order than T5's."""
    tags = "de nl NL en en_xx_simple hi hi_Latn pt fr fr_CA zh zh_Hant sr sh no translate"
    symbols = ["<unk>", "<s>", "</s>", *(f"<2{tag}>" for tag in tags.split()), *symbols]
    scored = [(symbol, -1.0) for symbol in symbols]
    tokenizer = transformers.T5Tokenizer(vocab=scored, extra_ids=0, pad_token="<s>")
    marks = {"decoder_start_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    config = transformers.T5Config(vocab_size=len(tokenizer), **T5_SHAPE, **marks)
    return tokenizer, transformers.T5ForConditionalGeneration(config)


def _umt5(folder, file, symbols):
    tokenizer, _ = _t5(folder, file, symbols)
    config = transformers.UMT5Config(vocab_size=len(tokenizer), **T5_SHAPE)
    return tokenizer, transformers.UMT5ForConditionalGeneration(config)


def _bart(folder, file, symbols):
    bytes_ = bytes_to_unicode().values()
    vocabulary = _letters("<s> <pad> </s> <unk> <mask>", bytes_)
    tokenizer = transformers.BartTokenizer(vocab=vocabulary, merges=[])
    config = transformers.BartConfig(vocab_size=len(tokenizer), **SHAPE)
    return tokenizer, transformers.BartForConditionalGeneration(config)


FAMILIES = {"t5": _t5, "marian": _marian, "m2m": _m2m, "nllb": _nllb}
OTHERS = {
    "mbart25": partial(_mbart, kind="MBartTokenizer"),
    "mbart50": partial(_mbart, kind="MBart50Tokenizer"),
    "fsmt": _fsmt,
    "nllb-moe": _nllb_moe,
    "seamless": partial(_seamless, kind="SeamlessM4T"),
    "seamless2": partial(_seamless, kind="SeamlessM4Tv2"),
    "madlad": _madlad,
    "umt5": _umt5,
    "bart": _bart,
}


def _teach_to_end(tokenizer, model):
    """A random model writes on to any limit, and `translate` leaves such an output out."""
    optimizer = torch.optim.Adam(model.parameters(), 0.03)
    batch = tokenizer(f"to de: {LEXICON['en']}", text_target="Katze", return_tensors="pt")
    for _ in range(40):
        optimizer.zero_grad()
        model.eval()(**batch).loss.backward()
        optimizer.step()


def tiny_model(folder, family, ends=False):
    torch.manual_seed(1)
    scratch = folder.with_name(f"{folder.name} parts")
    parts = (FAMILIES | OTHERS)[family](scratch, *pieces(scratch))
    if ends:
        _teach_to_end(*parts)
    for part in parts:
        part.save_pretrained(folder)
    return str(folder)
