"""The base class of the clients, each of which calls one kind of system."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from shortmt.errors import UserError
from shortmt.systems.live.hiding import hidden, private_words
from shortmt.systems.spec import Spec
from shortmt.systems.translator import Answer, Segment, Side

LONGEST_QUOTE = 400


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
    """Whether it can be told from other systems, so that its answers may be kept on disk."""
    searches = False
    """Whether it runs a translation model itself, and so defines `searched`."""

    def __init__(self, spec: Spec, pair: str, threads: int) -> None:
        self.spec, self.pair, self.threads = spec, pair, threads
        self.name = spec.spec
        self.secrets = private_words(spec)

    @property
    def is_pinned(self) -> bool:
        """Whether `identity` covers all that it does. A script or a server may change unseen."""
        return self.spec.kind == "hf"

    @property
    def is_prompted(self) -> bool:
        """Whether it is a language model, whose answer may hold more than a translation."""
        return self.spec.kind in ("openai", "hf") and not self.searches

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

    def searched(self, segments: Sequence[Segment]) -> list[Answer]:
        """What each segment's `search` finds."""
        return [Answer("")] * len(segments)

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        return []

    def word_starts(self) -> list[str]:
        """The target vocabulary's subwords that begin a word, if they are known."""
        return []

    def quote(self, said: object) -> str:
        """What the system said, made short, printable and free of secrets."""
        words = " ".join(hidden(str(said), self.secrets).split())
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
