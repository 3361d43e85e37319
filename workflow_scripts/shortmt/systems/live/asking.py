"""Gets a client's answers: in batches, through the cache, and again where they were blank."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from multiprocessing.pool import ThreadPool
from threading import Lock
from typing import Any

from shortmt.errors import UserError
from shortmt.progress import Progress, log
from shortmt.systems.live.cache import AnswerCache
from shortmt.systems.live.client import Client, Reply
from shortmt.systems.translator import Answer
from shortmt.text.languages import codes_of

SHAPE_NO_ANSWER = {
    "spec",
    "key_variable",
    "batch_size",
    "concurrency",
    "timeout",
    "retries",
    "cache",
    "trust",
}
FEW = 5  # So many blank answers may be most of a small input by chance.
WORDING = re.compile(r"[^\W\d_]")
SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass
class Usage:
    """What a system has been asked for since it was opened."""

    calls: int = 0
    """Requests that were answered, runs of a command, or batches of a model or function."""
    translated: int = 0
    """Distinct strings that the system translated."""
    cache_hits: int = 0
    """Distinct strings whose answers an earlier run had kept."""
    cut_off: int = 0
    """Distinct strings whose answers are not whole."""
    input_tokens: int | None = None
    """None if the system told no numbers of tokens."""
    output_tokens: int | None = None

    def add(self, reply: Reply) -> None:
        self.calls += 1
        self.translated += len(reply.answers)
        for side in ("input_tokens", "output_tokens"):
            if (tokens := getattr(reply, side)) is not None:
                setattr(self, side, (getattr(self, side) or 0) + tokens)

    def counts(self) -> dict[str, int]:
        return {name: count for name, count in asdict(self).items() if count is not None}

    def __str__(self) -> str:
        strings = f"{self.translated:,} string{'s' * (self.translated != 1)}"
        text = f"{strings} translated in {self.calls:,} call{'s' * (self.calls != 1)}"
        if self.input_tokens is not None and self.output_tokens is not None:
            text += f", with {self.input_tokens:,} tokens in and {self.output_tokens:,} out"
        return f"{text}; {self.cache_hits:,} from the cache"


class Asker:
    def __init__(self, client: Client) -> None:
        self._client, self.spec, self.pair = client, client.spec, client.pair
        self.usage = Usage()
        self._known: dict[str, Answer] = {}
        self._answered: str | None = None
        """A string that has had an answer, with which to test whether the system is down."""
        self._lock = Lock()
        self.gave_blanks = False

    @property
    def options(self) -> dict[str, Any]:
        return self.spec.model_dump(mode="json", exclude=SHAPE_NO_ANSWER, exclude_defaults=True)

    @cached_property
    def _cache(self) -> AnswerCache | None:
        if not (self.spec.cache and self._client.is_identifiable):
            return None
        named = self.spec.spec, json.dumps(self.options, sort_keys=True), codes_of(self.pair)
        return AnswerCache([*named, self._client.identity()], self._is_known)

    @property
    def _is_known(self) -> bool:
        return self._client.is_pinned or self.spec.revision is not None

    def _is_final(self, answer: Answer) -> bool:
        """Whether there is no point in asking again in a later run."""
        return self._client.is_pinned or answer.is_usable

    def _keep(self, reply: Reply) -> None:
        if any(SURROGATE.search(answer.text) for answer in reply.answers.values()):
            raise self._client.error("gave text that is not valid Unicode. Mend the system.")
        with self._lock:
            self.usage.add(reply)
            self._known |= reply.answers
            if self._cache:
                self._cache.put({t: a for t, a in reply.answers.items() if self._is_final(a)})

    def _ask(self, texts: Sequence[str]) -> None:
        size = self.spec.batch_size or self._client.batch_size
        batches = [texts[start : start + size] for start in range(0, len(texts), size)]
        progress = Progress("strings translated", len(texts))
        errors: list[UserError] = []

        def ask(batch: Sequence[str]) -> None:
            # After an error no call starts, but those that are open are paid for, and so are kept.
            try:
                for reply in () if errors else self._client.call(batch):
                    self._keep(reply)
                    with self._lock:
                        progress.advance(len(reply.answers))
            except UserError as error:
                errors.append(error)

        _run_all(ask, batches, self.spec.concurrency or self._client.concurrency)
        if errors:
            raise errors[0]

    def _ask_again_for_blanks(self, texts: Sequence[str]) -> None:
        """Tell a system that is down from one that has no translation for some strings."""
        blank = [text for text in texts if self._known[text].is_blank and WORDING.search(text)]
        if not blank or self._client.is_pinned:
            return
        self._ask(blank)
        if not (blank := [text for text in blank if self._known[text].is_blank]):
            return
        answered = (text for text, one in self._known.items() if one.is_usable)
        probe = next(answered, self._answered)
        # Only a first batch is a fair sample: a remedy sends again what has failed.
        is_most = self._answered is None and len(blank) > max(FEW, len(texts) / 2)
        # The probe's answer is not kept. It only shows whether the system still works.
        if is_most or not probe or next(self._client.call([probe])).answers[probe].is_blank:
            raise self._client.error(
                f"answered {len(blank):,} of {len(texts):,} strings with a blank, twice. "
                "It seems to be down. Check it, and run again."
            )

    def unasked(self, texts: Sequence[str]) -> list[str]:
        return [text for text in dict.fromkeys(texts) if text not in self._known]

    def answers(self, texts: Sequence[str]) -> dict[str, Answer]:
        """The answer to each of the texts, none of which is blank."""
        if new := self.unasked(texts):
            self._fetch(new)
        return {text: self._known[text] for text in texts}

    def _fetch(self, new: Sequence[str]) -> None:
        kept = self._cache.open(new) if self._cache else {}
        if kept and not self._is_known:
            log.info(f"Resuming an unfinished run, which had {len(kept):,} answers")
        self._known |= kept
        self.usage.cache_hits += len(kept)
        try:
            self._ask(self._client.in_order([text for text in new if text not in kept]))
            self._ask_again_for_blanks(new)
        except UserError as error:
            count = sum(map(self._is_final, self._known.values()))
            if not (self._cache and count):
                raise
            so_far = f"The answers so far ({count:,}) are kept, so a rerun goes on from here."
            raise UserError(f"{error} {so_far}") from error.__cause__
        self._answered = next((t for t in new if self._known[t].is_usable), self._answered)
        self.gave_blanks |= any(self._known[text].is_blank for text in new)
        self.usage.cut_off += sum(not self._known[text].whole for text in new)

    @contextmanager
    def run(self) -> Iterator[None]:
        """One run. If it fails, only the cache keeps its answers, for a rerun of the same."""
        try:
            yield
            if self._known and self._cache:
                self._cache.finish()
        finally:
            self._known = {
                text: one
                for text, one in self._known.items()
                if self._is_known and self._is_final(one)
            }


def _run_all(
    work: Callable[[Sequence[str]], None], batches: list[Sequence[str]], at_once: int
) -> None:
    if at_once == 1 or len(batches) < 2:
        for batch in batches:
            work(batch)
        return
    work(batches[0])  # Alone, so that a wrong key or address costs one request.
    # This pool's threads are daemons, so Ctrl-C does not wait for a slow server.
    with ThreadPool(at_once) as pool:
        pool.map(work, batches[1:], chunksize=1)
