"""Calls a server with LibreTranslate's protocol."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain

from pydantic import BaseModel

from shortmt.errors import suggest
from shortmt.systems.huggingface.languages import choose
from shortmt.systems.live.client import Reply
from shortmt.systems.live.server import ErrorStatus, Server
from shortmt.text.languages import codes_of, languages_of

# Older servers have codes of their own for these.
OWN_CODES = {"zt": "zh-Hant", "pb": "pt-BR"}


class _ListedLanguage(BaseModel):
    code: str
    targets: list[str] | None = None


def _code(given: str | None, wanted: str, codes: Sequence[str], key: str) -> str:
    standard = {OWN_CODES.get(code, code): code for code in codes}
    return given or standard[choose(wanted, standard, key)]


class LibreTranslate(Server):
    batch_size = 25
    endpoint = "translate"
    wrong_address = "Check that the URL is that of a LibreTranslate server."
    _most: int | None = None
    """The size of a batch, once the server has refused a larger one."""

    @cached_property
    def _languages(self) -> dict[str, str]:
        spec, wanted = self.spec, codes_of(self.pair)
        if (listed := self.ask_if_offered("languages")) is None:
            both = zip(wanted, languages_of(self.pair), strict=True)
            source, target = (one.replace("_", "-") if "_" in one else bare for one, bare in both)
            return {"source": spec.source_code or source, "target": spec.target_code or target}
        targets = {one.code: one.targets for one in self.parsed(listed, list[_ListedLanguage])}
        every = list(dict.fromkeys(chain(targets, *filter(None, targets.values()))))
        source = _code(spec.source_code, wanted.source, every, "source_code")
        target = _code(spec.target_code, wanted.target, every, "target_code")
        if (offered := targets.get(source)) is not None and target not in offered:
            raise self.error(
                f"does not translate {source} into {target}. {suggest(target, offered)}"
            )
        return {"source": source, "target": target}

    def _translate(self, texts: Sequence[str]) -> Reply:
        body = {"q": list(texts), **self._languages, "format": "text", "api_key": self.key or None}
        found = self.ask(self.endpoint, body)
        if not (isinstance(found, dict) and isinstance(found.get("translatedText"), list)):
            raise self.nonsense(found)
        return self.checked(self.paired(texts, found["translatedText"]))

    def call(self, texts: Sequence[str]) -> Iterator[Reply]:
        while texts:
            some = texts[: self._most]
            try:
                reply = self._translate(some)
            except ErrorStatus as refusal:
                # A server has limits on a request's strings and characters. It does not publish the
                # first, and reports both with 400 and a message in its own language.
                if refusal.status not in (400, 413):
                    raise
                if len(some) == 1:
                    raise ErrorStatus(
                        f"{refusal} The string was {some[0][:80]!r}.", refusal.status
                    ) from None
                self._most = len(some) // 2
                continue
            yield reply
            texts = texts[len(some) :]
