"""A SPEC, which names a system that shortmt calls, and the options of that system."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue, ValidationError, model_validator

from shortmt import sealing
from shortmt.errors import UserError, suggest
from shortmt.metrics.options import Precision
from shortmt.sealing import SERVERS
from shortmt.sections import BadKey, Count, Section, explain
from shortmt.systems.settings import HuggingFace, Text

EXAMPLES = {
    "command": "command:./translate.sh",
    "openai": "openai:http://localhost:8080/v1",
    "libretranslate": "libretranslate:http://localhost:5000",
    "hf": "hf:google-t5/t5-small",
    "python": "python:my_module:translate",
    "export": "export:./my-system",
}
# The options that only some kinds of system take.
ONLY_FOR = {
    "model": ("openai",),
    "prompt": ("openai", "hf"),
    "max_tokens": ("openai", "hf"),
    "request": SERVERS,
    "prefix": ("hf",),
    "beam": ("hf",),
    "precision": ("hf", "export"),
    "source_code": ("hf", "libretranslate"),
    "target_code": ("hf", "libretranslate"),
    "key_variable": SERVERS,
    "batch_size": ("command", "libretranslate", "hf", "python"),
    "concurrency": SERVERS,
    "timeout": ("command", *SERVERS),
    "retries": SERVERS,
    "trust": ("export",),
}


def _is_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False


def _checked_spec(spec: str) -> str:
    kind, colon, target = (part.strip() for part in spec.partition(":"))
    if not colon or kind not in EXAMPLES:
        if os.path.isdir(os.path.expanduser(spec)):  # noqa: PTH111, PTH112 (Path's can raise.)
            return f"export:{spec}"
        forms = ", ".join(EXAMPLES.values())
        near = f" {suggest(kind, EXAMPLES).partition(' Valid')[0]}" if colon else ""
        near = " Put `openai:` or `libretranslate:` before it." if _is_url(spec) else near
        near = near if colon else " Nor is it an exported folder."
        # More than a folder's name may be a command with its key.
        shown = repr(spec) if re.fullmatch(r"[\w.~/+-]*", spec) else "this"
        raise ValueError(f"{shown} names no kind of system.{near} A SPEC looks like {forms}.")
    is_function = re.fullmatch(r".+:[^\W\d][\w.]*", target)
    if (
        not target
        or (kind in SERVERS and not _is_url(target))
        or (kind == "python" and not is_function)
    ):
        raise ValueError(f"this is not a whole SPEC. Write it like {EXAMPLES[kind]}.")
    return sealing.sealed_spec(f"{kind}:{target}")


def _holds_text(prompt: str) -> str:
    if "{text}" not in prompt:
        raise ValueError("the prompt has no {text}. Put that where the string to translate goes.")
    return prompt


def _variable_name(name: str) -> str:
    # The value is not shown, because the usual mistake is to give the key itself.
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("give the name of an environment variable, in capitals, and not the key.")
    return name


class Spec(Section):
    """A command, server, model, function or exported folder. A bare string is its `spec`."""

    spec: Annotated[str, AfterValidator(_checked_spec)]
    """`command:CMD`, `openai:URL`, `libretranslate:URL`, `hf:NAME`, `python:MOD:NAME`, or a DIR."""
    model: Text | None = None
    """The model that a chat server is asked for. By default, the only one that it lists."""
    prompt: Annotated[str, AfterValidator(_holds_text)] | None = None
    """A language model's prompt, with `{text}`, and the languages as `{source}` and `{target}`."""
    max_tokens: Count | None = None
    """The most tokens in an answer. By default, the limit grows with the source's length."""
    request: Annotated[dict[str, JsonValue], AfterValidator(sealing.sealed_request)] | None = None
    """More fields for the JSON of each request to a server. A field that is null is left out."""
    revision: Text | None = None
    """For `hf`, a commit, tag or branch. Otherwise a label, under which answers are reused."""
    prefix: str | None = None
    """Text put before each source of an encoder-decoder. By default, T5's or Marian's own."""
    beam: Count | None = None
    """The beam size. By default 4, or 1 for a model that is prompted."""
    precision: Precision | None = None
    """As `decoding.precision`, for a model. By default `auto`, or an export's own."""
    source_code: Text | None = None
    """The system's own code for the source language. By default, from the pair."""
    target_code: Text | None = None
    """The system's own code for the target language. By default, from the pair."""
    key_variable: Annotated[str, AfterValidator(_variable_name)] | None = None
    """The variable that holds the key. By default `OPENAI_API_KEY` or `LIBRETRANSLATE_API_KEY`."""
    batch_size: Count | None = None
    """The most strings in one call. The default depends on the kind of system."""
    concurrency: Annotated[int, Field(ge=1, le=256)] | None = None
    """How many requests are open at once. By default 4 for `openai`, and 1 for `libretranslate`."""
    timeout: Annotated[float, Field(gt=0, le=1e6)] | None = None
    """The seconds that one call may take. By default 120 for a server, and 600 for a command."""
    retries: Annotated[int, Field(ge=0)] | None = None
    """How often a request is repeated if the server is busy or fails. By default, 4."""
    cache: bool = True
    """Whether answers are kept on disk, to resume a run or for a known `revision`."""
    trust: bool | None = None
    """Let an exported folder run the command or function, or call the server, that it names."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"spec": written} if isinstance(written, str) else written

    @property
    def kind(self) -> str:
        return self.spec.partition(":")[0]

    @property
    def target(self) -> str:
        """What follows the kind, in full. It may hold a key, so outputs show `spec` instead."""
        return sealing.opened(self.spec).partition(":")[2]

    @property
    def request_fields(self) -> dict[str, Any]:
        """`request` in full, which may hold a key too."""
        return sealing.opened_request(self.request or {})

    def in_full(self) -> dict[str, Any]:
        """The keys that are sealed, as the user gave them. Every dump has them sealed."""
        request = {"request": self.request_fields} if self.request else {}
        return {"spec": f"{self.kind}:{self.target}"} | request

    @property
    def is_sealed(self) -> bool:
        return any(getattr(self, key) != value for key, value in self.in_full().items())

    @property
    def folder(self) -> Path | None:
        """The exported folder that the SPEC names, if it names one."""
        return Path(self.target).expanduser() if self.kind == "export" else None

    @property
    def hub_model(self) -> HuggingFace:
        """The model that an `hf:` SPEC names."""
        keys = self.model_dump(include={"revision", "prefix", "source_code", "target_code"})
        return HuggingFace(huggingface=self.target, **keys)

    @property
    def needs_trust(self) -> bool:
        """Whether a folder exported from this system would run a program or call a server."""
        return self.kind != "hf"

    def as_written(self, in_full: bool = True) -> Any:
        """The value of a system's key `system` in a study file."""
        keys = self.model_dump(mode="json", exclude_defaults=True)
        keys |= self.in_full() if in_full else {}
        return keys if len(keys) > 1 else keys["spec"]

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        for key, kinds in ONLY_FOR.items():
            if getattr(self, key) is not None and self.kind not in kinds:
                takers = " and ".join(f"`{kind}:`" for kind in kinds)
                raise BadKey(f"this is for {takers}, not for `{self.kind}:`. Remove it.", key)
        for field in self.request or {}:
            if field in ("messages", "model", "stream", "n", "q", "source", "target"):
                raise BadKey(f"shortmt sets `{field}` itself. Remove it.", "request")
        return self


def is_spec(text: str) -> bool:
    """Whether `text` is meant as a SPEC. The name of a study's system has no colon or slash."""
    return ":" in text or "/" in text


def checked_spec(
    spec: str, options: dict[str, Any], label: Callable[[str], str] = "`{}`".format
) -> Spec:
    """Validate a SPEC and its options. `label` gives the name of an option in an error message."""
    try:
        return Spec.model_validate({"spec": spec, **options})
    except ValidationError as invalid:
        problems = map(explain, invalid.errors())
        raise UserError(
            "\n".join(f"{label(str(key[0]))}: {text}" for key, text in problems)
        ) from None
