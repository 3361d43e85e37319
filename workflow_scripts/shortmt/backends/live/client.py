"""The base class of the clients, each of which calls one kind of system."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from shortmt.backends.translator import Segment
from shortmt.errors import UserError
from shortmt.study.spec import HIDDEN, Spec, names_a_secret, secrets_in, without_secrets

LONGEST_QUOTE = 400


class Answer(NamedTuple):
    text: str
    whole: bool = True
    """False if a length limit or a server's filter cut the answer off."""


@dataclass(frozen=True)
class Reply:
    """What one call gave. The numbers of tokens are None if the system does not tell them."""

    answers: dict[str, Answer]
    """By source."""
    input_tokens: int | None = None
    output_tokens: int | None = None


class Client(ABC):
    batch_size = 1
    concurrency = 1
    takes_line_breaks = False
    """If not, each line of a string is translated alone."""
    is_identifiable = True
    """Whether a change to the system would be noticed, so that its answers may be cached."""
    searches = False
    """Whether it runs a translation model itself, and so defines `searched`."""

    def __init__(self, spec: Spec, pair: str, threads: int) -> None:
        self.spec, self.pair, self.threads = spec, pair, threads
        self.name = without_secrets(spec.spec)
        self.secrets = secrets_in(spec.spec)

    def identity(self) -> Any:
        """What the answers depend on beside the SPEC, its options and the pair, as JSON."""
        return None

    def found_out(self) -> dict[str, str]:
        """What the user did not state and may want to cite, such as a model's commit."""
        return {}

    def in_order(self, texts: list[str]) -> list[str]:
        """The order in which the texts are best cut into batches."""
        return texts

    @abstractmethod
    def call(self, texts: Sequence[str]) -> Iterator[Reply]:
        """Translate distinct texts, none of them blank. Yield a reply for each call made."""

    def searched(self, segments: Sequence[Segment]) -> list[str]:
        """What each segment's `search` finds."""
        return [""] * len(segments)

    def lost_characters(self, characters: Sequence[str]) -> list[str]:
        """Those of the `characters` that the system cannot read, if that can be known."""
        return []

    def unwritable_characters(self, characters: Sequence[str]) -> list[str]:
        return []

    def word_starts(self) -> list[str]:
        """The target vocabulary's subwords that begin a word, if they are known."""
        return []

    def hide(self, text: str) -> str:
        # A command or a function may have read any key, and may show it when it fails.
        keys = (key for name, key in os.environ.items() if names_a_secret(name) and len(key) > 7)
        for secret in sorted([*self.secrets, *keys], key=len, reverse=True):
            text = text.replace(secret, HIDDEN)
        return text

    def quote(self, said: object) -> str:
        """What the system said, made short, printable and free of secrets."""
        words = " ".join(self.hide(str(said)).split())
        text = "".join(filter(str.isprintable, words))
        return text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "…"

    def error(self, problem: str) -> UserError:
        return UserError(f"{self.name} {problem}")

    def paired(self, texts: Sequence[str], outputs: Sequence[object]) -> Reply:
        """The reply that `outputs` make, which must be one string for each text."""
        if len(outputs) != len(texts):
            raise self.error(
                f"gave {len(outputs):,} answers for {len(texts):,} strings, the first of which is "
                f"{texts[0][:80]!r}. It must give one for each."
            )
        answers = {}
        for text, output in zip(texts, outputs, strict=True):
            if not isinstance(output, str):
                shown = self.quote(repr(output))
                raise self.error(f"gave {shown} for {text[:80]!r}. It must give a string.")
            answers[text] = Answer(output)
        return Reply(answers)
