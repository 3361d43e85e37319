"""Calls a server with OpenAI's chat protocol, such as vLLM, llama.cpp or Ollama."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from pydantic import BaseModel, Field

from shortmt.systems.live.client import Reply
from shortmt.systems.live.prompts import Prompted, without_thoughts
from shortmt.systems.live.server import ErrorStatus, Server
from shortmt.systems.translator import Answer

CUT_OFF = ("length", "content_filter", "model_length")
FAILED = ("error", "abort")
# A 400 that is about one string: too long, or filtered by Azure, OpenAI, Alibaba or DeepSeek.
STRING_REFUSED = re.compile(
    rb"content_filter|content_policy_violation|ContentPolicyViolation|invalid_prompt"
    rb"|data_inspection_failed|Content Exists Risk|context_length_exceeded"
)


class _ContentPart(BaseModel):
    type: str
    text: str = ""


class _ChatMessage(BaseModel):
    content: str | list[_ContentPart] | None = None
    refusal: str | None = None

    @property
    def text(self) -> str | None:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.refusal or self.content


class _ChatChoice(BaseModel):
    message: _ChatMessage
    finish_reason: str | None = None


class _TokenCounts(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    choices: list[_ChatChoice] = Field(min_length=1)
    usage: _TokenCounts | None = None


class _ListedModel(BaseModel):
    id: str


class _ModelList(BaseModel):
    data: list[_ListedModel] | None


class Chat(Prompted, Server):
    """Each string has its own request, since its neighbours would give a short text context."""

    concurrency = 4
    endpoint = "chat/completions"
    wrong_address = "Check the model's name, and the URL, which usually ends in /v1."

    def authorization(self) -> str | None:
        return super().authorization() or (f"Bearer {self.key}" if self.key else None)

    @cached_property
    def _model(self) -> str | None:
        if self.spec.model or (listed := self.ask_if_offered("models")) is None:
            return self.spec.model
        names = [model.id for model in self.parsed(listed, _ModelList).data or []]
        if len(names) > 1:
            raise self.error(
                f"has {len(names):,} models. Name one with --model, or with `model` in a study: "
                f"{self.quote(', '.join(names))}"
            )
        return names[0] if names else None

    def identity(self) -> object:
        return [self._model, self.messages("")]

    def found_out(self) -> dict[str, str]:
        return {"model": self._model} if self._model else {}

    def call(self, texts: Sequence[str]) -> Iterator[Reply]:
        (text,) = texts
        extra: dict[str, Any] = self.spec.request or {}
        # OpenAI's reasoning models refuse `max_tokens`, and some servers know nothing else.
        name = "max_completion_tokens" if "max_completion_tokens" in extra else "max_tokens"
        limit = extra.get(name, self.token_limit(text))
        body = {"model": self._model, "messages": self.messages(text), name: limit}
        try:
            found = self.ask(self.endpoint, body | {"temperature": 0, "stream": False})
        except ErrorStatus as refusal:
            if refusal.status != 400 or not STRING_REFUSED.search(refusal.body):
                raise
            yield Reply({text: Answer("", whole=False)})
            return
        completion = self.parsed(found, _Completion)
        choice, usage = completion.choices[0], completion.usage or _TokenCounts()
        # Some servers say `stop` even when the limit ended the answer.
        is_at_limit = isinstance(limit, int) and 0 < limit <= (usage.completion_tokens or 0)
        is_cut = choice.finish_reason in CUT_OFF or is_at_limit or bool(choice.message.refusal)
        if choice.finish_reason in FAILED or (choice.message.text is None and not is_cut):
            raise self.error(
                f"gave no answer to {text[:80]!r}: {self.quote(found)}. Check its log."
            )
        answer = Answer(without_thoughts(choice.message.text or "", text), not is_cut)
        yield self.checked(Reply({text: answer}, usage.prompt_tokens, usage.completion_tokens))
