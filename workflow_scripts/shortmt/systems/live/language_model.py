"""Prompts a Hugging Face language model in this process. Remote code is never run."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers
from jinja2 import TemplateError

from shortmt import devices
from shortmt.devices import use_threads
from shortmt.files import read_json
from shortmt.systems.huggingface.engine import load_weights
from shortmt.systems.huggingface.families import Asked, reads_prompts
from shortmt.systems.huggingface.files import SAFELY, first_line
from shortmt.systems.huggingface.tokenizer import load_tokenizer
from shortmt.systems.live.client import Reply
from shortmt.systems.live.hub import HubClient
from shortmt.systems.live.prompts import Prompted, without_thoughts
from shortmt.systems.spec import Spec
from shortmt.systems.translator import Answer
from shortmt.systems.vocabulary import Side, made_unknown

# TranslateGemma's chat template lists its languages, and writes the instructions itself.
LISTED_LANGUAGE = re.compile(r"""["']([a-z]{2,3}(?:-\w+)*)["']\s*:\s*["']""")
TRANSLATEGEMMA_INPUT = 2048  # Its model card's limit in tokens, far below its config's.


class LanguageModel(Prompted, HubClient):
    """A model with a chat template is sent messages. Any other continues its prompt for a line."""

    batch_size = 16

    def __init__(self, spec: Spec, pair: str, threads: int, files: dict[str, Path]) -> None:
        super().__init__(spec, pair, threads, files)
        self._tokenizer, config = load_tokenizer(self.folder), read_json(files["config.json"])
        if not reads_prompts(config.get("model_type"), self._tokenizer) and spec.prompt:
            raise self.error(
                "only translates, and a prompt would not tell it the languages. Remove the prompt."
            )
        self._languages = self._template_languages(config)
        self.takes_line_breaks = self._chats = bool(self._tokenizer.chat_template)
        if not (self._chats or spec.prompt):
            cure = "Give it a prompt, such as 'Translate into {target}: {text}'."
            if config.get("is_encoder_decoder"):
                cure = (
                    "Set the `prefix` that its model card gives, or '' if it takes none, or else "
                    "its `source_code` and `target_code`."
                )
            raise self.error(
                f"is of the type '{config.get('model_type')}' and has no chat template, so shortmt "
                f"does not know how to ask it for {pair}. {cure}"
            )
        self.control_tokens = self._tokenizer.all_special_tokens

    def _refuse_options(self, reason: str, *keys: str) -> None:
        for key in (key for key in keys if getattr(self.spec, key) is not None):
            raise self.error(f"{reason}, so it takes no `{key}`. Remove that.")

    def _template_languages(self, config: dict[str, Any]) -> dict[str, str]:
        """The codes that TranslateGemma's template asks for. Other models take none."""
        template = str(self._tokenizer.chat_template)
        if "target_lang_code" not in template:
            self._refuse_options("is prompted", "prefix", "source_code", "target_code")
            return {}
        self._refuse_options("has a template of its own for translating", "prefix", "prompt")
        asked = Asked(self.spec.hub_model, self.pair, config, self._tokenizer)
        codes = set(LISTED_LANGUAGE.findall(template))
        return {f"{side}_lang_code": asked.code(side, codes) for side in ("source", "target")}

    def messages(self, text: str) -> list[dict[str, Any]]:
        if not self._languages:
            return super().messages(text)
        part = {"type": "text", "text": self.filled("{text}", text), **self._languages}
        return [{"role": "user", "content": [part]}]

    def identity(self) -> object:
        return [self.contents, self.messages("")]

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        split = (self._tokenizer(one, add_special_tokens=False)["input_ids"] for one in characters)
        return made_unknown(characters, split, self._tokenizer.unk_token_id)

    @cached_property
    def _model(self) -> Any:
        use_threads(self.threads)
        device = devices.take()
        try:
            config = transformers.AutoConfig.from_pretrained(self.folder, **SAFELY)
            loader: Any = transformers.AutoModelForCausalLM
            loader = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else loader
            dtype = torch.float32 if device == "cpu" else "auto"
            model = load_weights(loader, self.folder, dtype=dtype)
        except Exception as error:  # safetensors, pickle and torch raise unrelated errors.
            said = self.quote(first_line(error))
            raise self.error(
                f"cannot be loaded ({said}). Give a model that generates text."
            ) from None
        # The model's own settings, such as sampling, would make answers differ from run to run.
        own, eos = model.generation_config, self._tokenizer.eos_token_id
        ends = [*own.eos_token_id] if isinstance(own.eos_token_id, list) else [own.eos_token_id]
        if self._languages:
            ends.append(self._tokenizer.convert_tokens_to_ids("<end_of_turn>"))
        ends = [end for end in dict.fromkeys([*ends, eos]) if end is not None]
        if not (self._chats or config.is_encoder_decoder):
            pieces = self._tokenizer.batch_decode([[n] for n in range(len(self._tokenizer))])
            ends += [number for number, piece in enumerate(pieces) if "\n" in piece]
        pad = self._tokenizer.pad_token_id
        model.generation_config = transformers.GenerationConfig(  # type: ignore[no-untyped-call]
            decoder_start_token_id=own.decoder_start_token_id,
            forced_bos_token_id=own.forced_bos_token_id,
            eos_token_id=ends,
            pad_token_id=ends[0] if pad is None else pad,
            num_beams=self.spec.beam or 1,
        )
        return model.to(device).eval()

    def _numbers(self, text: str) -> list[int]:
        messages = self.messages(text)
        if not self._chats:
            return list(self._tokenizer(messages[0]["content"])["input_ids"])
        try:
            chat = self._tokenizer.apply_chat_template(
                messages, add_generation_prompt=True, return_dict=True, enable_thinking=False
            )
        except TemplateError as error:
            said = self.quote(error)
            raise self.error(
                f"refuses the messages ({said}). Give it a prompt of your own."
            ) from None
        return list(chat["input_ids"])

    def _room(self, text: str, prompt: Sequence[int]) -> int:
        """How many tokens the model's positions leave for the answer."""
        config = self._model.config.get_text_config()
        positions = getattr(config, "max_position_embeddings", None) or 1 << 30
        most = min(positions - 1, TRANSLATEGEMMA_INPUT) if self._languages else positions - 1
        if len(prompt) > most:
            raise self.error(
                f"can take {most:,} tokens, and the prompt for {text[:80]!r} has "
                f"{len(prompt):,}. Split it into sentences."
            )
        return int(positions - (1 if self._model.config.is_encoder_decoder else len(prompt)))

    def _generate(self, prompts: Sequence[list[int]], limit: int) -> list[list[int]]:
        model, width = self._model, max(map(len, prompts))
        continues = not model.config.is_encoder_decoder

        def padded(rows: Sequence[list[int]], pad: int) -> torch.Tensor:
            tensors = [torch.tensor(row, device=model.device) for row in rows]
            side = "left" if continues else "right"
            return torch.nn.utils.rnn.pad_sequence(tensors, True, pad, side)

        found = model.generate(
            input_ids=padded(prompts, model.generation_config.pad_token_id),
            attention_mask=padded([[1] * len(row) for row in prompts], 0),
            max_new_tokens=limit,
        )
        return list(found[:, width if continues else 1 :].tolist())

    def call(self, texts: Sequence[str]) -> Iterator[Reply]:
        prompts = list(map(self._numbers, texts))
        rooms = list(map(self._room, texts, prompts))
        limits = list(map(min, rooms, map(self.token_limit, texts)))
        if max(limits) > min(rooms):  # A long prompt would shorten its neighbours' answers.
            for text in texts:
                yield from self.call([text])
            return
        rows, answers, written = self._generate(prompts, max(limits)), {}, 0
        ends = set(self._model.generation_config.eos_token_id)
        for text, row, limit in zip(texts, rows, limits, strict=True):
            end = next((at + 1 for at, number in enumerate(row[:limit]) if number in ends), None)
            numbers = row[: end or limit]
            answer = self._tokenizer.decode(
                numbers, skip_special_tokens=True, clean_up_tokenization_spaces=False
            )
            answer = answer if self._chats else answer.partition("\n")[0]
            # Decoding drops the unknown token. Some tokenisers also use it as the end, the last.
            is_whole = end is not None and self._tokenizer.unk_token_id not in numbers[:-1]
            answers[text] = Answer(without_thoughts(answer, text), is_whole)
            written += len(numbers)
        yield Reply(answers, sum(map(len, prompts)), written)
