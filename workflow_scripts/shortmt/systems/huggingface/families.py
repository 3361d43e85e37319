"""How each family of encoder-decoders is told which languages to translate.

A model that is told wrongly still writes fluent text, so any doubt is an error.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from shortmt.errors import UserError, suggest
from shortmt.systems.huggingface.languages import candidates, choose, covers
from shortmt.systems.settings import HuggingFace
from shortmt.text.languages import codes_of

Steering = dict[str, Any]
"""Any of these keys. `prefix` is text before each source, and `source_code` is for the tokeniser.
The decoder is given the token `first`, or else the model's own, and then the tokens of `start`."""

T5_TASK = re.compile(r"translation_(\w+)_to_(\w+)")
MARIAN_TAG = re.compile(r">>([\w-]+)<<")
# MADLAD's vocabulary also has tags such as <2NL>, <2Latn> and <2translate>, which are no languages.
MADLAD_TAG = re.compile(r"<2([a-z]{2,3}(?:_[A-Z][a-z]{3})?(?:_[A-Z]{2})?)>")
# Only their model cards say these things, so such models are known by name.
FROM_ENGLISH = ("mbart-large-50-one-to-many-mmt", "wmt21-dense-24-wide-en-x")
INTO_ENGLISH = ("mbart-large-50-many-to-one-mmt", "wmt21-dense-24-wide-x-en")
UNTRAINED = ("mbart-large-50", "mbart-large-cc25")
OWN_TOKENISER = ("small100",)


@dataclass(frozen=True)
class Asked:
    """A model, and the pair that it is asked for."""

    model: HuggingFace
    pair: str
    config: Mapping[str, Any]
    """config.json, and over it generation_config.json."""
    tokenizer: Any

    @property
    def name(self) -> str:
        return PurePath(self.model.huggingface).name.lower()

    def error(self, said: str) -> UserError:
        return UserError(f"{self.model.huggingface} {said}")

    def token(self, key: str) -> str | None:
        """The token whose id the config gives under `key`."""
        number = self.config.get(key)
        return None if number is None else str(self.tokenizer.convert_ids_to_tokens(number))

    def code(self, side: str, codes: Collection[str], **how: Any) -> str:
        """The one of the model's `codes` that the user has stated, or else that fits the pair."""
        key, wanted = f"{side}_code", getattr(codes_of(self.pair), side)
        code: str = getattr(self.model, key) or choose(wanted, codes, key, **how)
        if code not in codes:
            raise UserError(
                f"The model has no language '{code}'. Set `{key}`. {suggest(code, codes)}"
            )
        return code

    def refuse_codes(self) -> None:
        if self.model.source_code or self.model.target_code:
            raise self.error("takes no language codes. Use `prefix` in their place.")


def _tags(tokenizer: Any, pattern: re.Pattern[str]) -> list[str]:
    return [tag[1] for tag in map(pattern.fullmatch, tokenizer.get_vocab()) if tag]


def _tag_prefix(asked: Asked, tags: Collection[str], form: str) -> str:
    """The target language's tag, for a model that reads it at the start of each source."""
    stated, forms = asked.model.prefix, [form.format(tag) for tag in tags]
    if stated is None:
        return form.format(choose(codes_of(asked.pair).target, tags, "prefix", f"{form} ")) + " "
    if stated and not any(tag in stated for tag in forms):
        raise asked.error(
            f"needs one of its language tags, and the `prefix` {stated!r} has none. Remove the "
            f"`prefix`, or correct it. {suggest(stated.strip(), forms)}"
        )
    return stated


def _check_made_for(asked: Asked, made_for: Mapping[str, str | None], prefix: str) -> None:
    """Refuse another pair than the model's own. Stating the prefix settles a mere doubt."""
    for side, declared in made_for.items():
        wanted = getattr(codes_of(asked.pair), side)
        verdict = covers(declared, wanted) if declared else True
        said = f"has the {side} language '{declared}', which"
        if verdict is False:
            raise asked.error(f"{said} is not that of {asked.pair}. Choose another model.")
        if verdict is None and asked.model.prefix is None:
            raise asked.error(
                f"{said} may not cover '{wanted}'. If it does, set its `prefix` to {prefix!r}."
            )


def _t5(asked: Asked) -> Steering:
    asked.refuse_codes()
    if len(tags := _tags(asked.tokenizer, MADLAD_TAG)) > 1:
        return {"prefix": _tag_prefix(asked, tags, "<2{}>")}
    if asked.model.prefix is not None:
        return {}
    tasks, (source, target) = asked.config.get("task_specific_params") or {}, codes_of(asked.pair)
    prefixes = {
        (task[1], task[2]): tasks[task[0]].get("prefix")
        for task in map(T5_TASK.fullmatch, tasks)
        if task
    }
    sources = candidates(source, {first for first, _ in prefixes})
    targets = candidates(target, {second for first, second in prefixes if [first] == sources})
    if len(targets) == 1 and (prefix := prefixes[sources[0], targets[0]]):
        return {"prefix": prefix}
    raise asked.error(
        f"does not say how to ask it for {asked.pair}. Set its `prefix` to the one that its model "
        "card gives, or to '' if it takes none."
    )


def _marian(asked: Asked) -> Steering:
    asked.refuse_codes()
    tokenizer, prefix = asked.tokenizer, asked.model.prefix or ""
    made_for = {side: getattr(tokenizer, f"{side}_lang", None) for side in ("source", "target")}
    if len(tags := _tags(tokenizer, MARIAN_TAG)) > 1:
        prefix = _tag_prefix(asked, tags, ">>{}<<")
        del made_for["target"]
    _check_made_for(asked, made_for, prefix)
    return {"prefix": prefix}


def _fsmt(asked: Asked) -> Steering:
    asked.refuse_codes()
    made_for = {"source": asked.tokenizer.src_lang, "target": asked.tokenizer.tgt_lang}
    _check_made_for(asked, made_for, "")
    return {}


def _by_tokens(asked: Asked, tokens: Mapping[str, str], **how: Any) -> Steering:
    """For a model whose decoder is given the target language's token. `tokens` is by code."""
    if asked.name in OWN_TOKENISER:
        raise asked.error(
            "takes its languages through code of its own, which shortmt never runs. Call it from a "
            "function, and name that with `python:`."
        )
    source, target = (asked.code(side, tokens, **how) for side in ("source", "target"))
    if asked.name in UNTRAINED and not asked.model.target_code:
        raise asked.error(
            "was not trained to translate. To fine-tune it, set `source_code` to "
            f"{source} and `target_code` to {target}. Otherwise choose another model."
        )
    for side, names in (("source", FROM_ENGLISH), ("target", INTO_ENGLISH)):
        if asked.name in names and not getattr(asked.model, f"{side}_code"):
            _check_made_for(asked, {side: "en"}, "")
    own = {asked.token(key) for key in ("forced_bos_token_id", "decoder_start_token_id")}
    for other in own.intersection(tokens.values()) - {tokens[target]}:
        if not asked.model.target_code:
            raise asked.error(
                f"is set up to write {other}, and not {target}. Choose another model, or set "
                f"`target_code` to {target} if it was trained for that too."
            )
    return {"source_code": source, "start": [tokens[target]]}


def _m2m(asked: Asked) -> Steering:
    """M2M-100, NLLB and NLLB-MoE."""
    own = getattr(asked.tokenizer, "lang_code_to_token", None)
    return _by_tokens(asked, own or {t: t for t in asked.tokenizer.get_added_vocab() if "_" in t})


def _mbart(asked: Asked) -> Steering:
    tokenizer = asked.tokenizer
    if not hasattr(tokenizer, "lang_code_to_id"):  # Other models borrow the architecture.
        return _unknown(asked)
    tokens = {t: t for t in (*tokenizer.lang_code_to_id, *tokenizer.get_added_vocab()) if "_" in t}
    # The second half of a code is not the region that it looks like: Arabic is ar_AR.
    found = _by_tokens(asked, tokens, meaning=lambda code: code.partition("_")[0])
    if tokenizer.prefix_tokens:  # mBART-50 puts the language first, and mBART-25 last.
        return found | {"first": tokenizer.eos_token}
    source, (target,) = found["source_code"], found["start"]
    is_own_source = asked.model.source_code or source == tokenizer.src_lang
    is_own_target = asked.model.target_code or target == asked.token("decoder_start_token_id")
    if not (is_own_source and is_own_target):
        raise asked.error(
            "is an mBART-25, which translates only a pair that it was fine-tuned for. If that is "
            f"{asked.pair}, set `source_code` to {source} and `target_code` to {target}."
        )
    return {"source_code": source, "first": target}


def _seamless(asked: Asked) -> Steering:
    tokenizer = asked.tokenizer
    tokens = {t[2:-2]: t for t in tokenizer.get_added_vocab() if re.fullmatch(r"__\w+__", t)}
    # It reads more languages than it writes, and `generate` takes the target's id from this table.
    written = asked.config.get("text_decoder_lang_to_code_id")
    targets = {c: tokenizer.convert_ids_to_tokens(n) for c, n in (written or {}).items()} or tokens
    source, target = asked.code("source", tokens), asked.code("target", targets)
    return {"source_code": source, "start": [targets[target]]}


def _unknown(asked: Asked) -> Steering:
    """Follow what the user states, and the marks that the model's tokeniser puts on a target."""
    model, tokenizer, found = asked.model, asked.tokenizer, {}
    said = f"is of the type '{asked.config.get('model_type')}', and shortmt does not know"
    if hasattr(tokenizer, "src_lang"):
        if not (model.source_code and model.target_code):
            raise asked.error(
                f"{said} its language codes. Set `source_code` and `target_code` to the tokens "
                "that its model card gives."
            )
        tokens = tokenizer.all_special_tokens
        tokenizer.src_lang = found["source_code"] = asked.code("source", tokens)
        tokenizer.tgt_lang = asked.code("target", tokens)
    else:
        asked.refuse_codes()
        if model.prefix is None:
            raise asked.error(
                f"{said} how to ask it for {asked.pair}. Set its `prefix` to the one that its "
                "model card gives, or to '' if it takes none."
            )
    marks = tokenizer.convert_ids_to_tokens(tokenizer(text_target="")["input_ids"])
    end = marks.index(end_of(tokenizer)) if end_of(tokenizer) in marks else len(marks)
    if after := marks[end + 1 :]:  # As with mBART-25, the decoder starts from the last label.
        return found | {"first": after[-1]}
    start = [mark for mark in marks[:end] if mark != asked.token("decoder_start_token_id")]
    return found | {"start": start or list(filter(None, [asked.token("forced_bos_token_id")]))}


FAMILIES: dict[str, Callable[[Asked], Steering]] = {
    **dict.fromkeys(("t5", "mt5", "umt5"), _t5),
    "marian": _marian,
    "fsmt": _fsmt,
    **dict.fromkeys(("m2m_100", "nllb-moe"), _m2m),
    "mbart": _mbart,
    **dict.fromkeys(("seamless_m4t", "seamless_m4t_v2"), _seamless),
}


def end_of(tokenizer: Any) -> str:
    """The token that ends a text. FSMT's tokeniser calls it a separator."""
    return str(tokenizer.eos_token or tokenizer.sep_token)


def steering(asked: Asked) -> Steering:
    own = FAMILIES.get(asked.config.get("model_type", ""), _unknown)(asked)
    return {"prefix": asked.model.prefix or "", "start": []} | own


def reads_prompts(model_type: str, tokenizer: Any) -> bool:
    """Whether words can tell a model its languages. A mere translator would translate them."""
    if FAMILIES.get(model_type) is _t5:
        return len(_tags(tokenizer, MADLAD_TAG)) < 2
    return model_type != "marian" and not hasattr(tokenizer, "src_lang")
