"""Translates with the system that a SPEC names, in batches and through a cache."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from multiprocessing.pool import ThreadPool
from threading import Lock
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from shortmt.backends import vocabulary
from shortmt.backends.live.client import Answer, Client, Reply
from shortmt.backends.live.function import Function, GivenFunction, spec_of
from shortmt.backends.translator import Segment, Side, Translator, remedied, split_searches
from shortmt.disk_cache import DiskCache
from shortmt.errors import UserError
from shortmt.progress import Progress, log, warn
from shortmt.registry import load
from shortmt.study.languages import codes_of
from shortmt.study.load import explain
from shortmt.study.named_remedies import Named, remedies_named
from shortmt.study.spec import Spec

if TYPE_CHECKING:
    from shortmt.remedies.base import Remedy

CLIENTS = {
    "command": "backends.live.command:Command",
    "openai": "backends.live.chat:Chat",
    "libretranslate": "backends.live.libretranslate:LibreTranslate",
    "hf": "backends.live.hub:open_model",
    "python": "backends.live.function:NamedFunction",
}
CACHE_VERSION = 1  # Raise this when a change to a client changes its answers.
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
# All that `str.splitlines` breaks at, since the user's command may read its input that way.
LINE_BREAKS = re.compile("([\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+)")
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


class LiveSystem:
    """A system that is ready to translate one pair. `open_system` makes it."""

    def __init__(self, client: Client, remedies: Sequence["Remedy"] = ()) -> None:
        self._client, self.spec, self.pair = client, client.spec, client.pair
        self.usage = Usage()
        self.warnings: list[str] = []
        """What has been logged about lost characters and answers that were cut off."""
        self._known: dict[str, Answer] = {}
        self._lock = Lock()
        self._remedies = list(remedies)
        self.translator = remedied(_Bare(self, client), self._remedies)
        """The system with its remedies, for segments that have a context or a known syntax."""

    @property
    def description(self) -> str:
        """The SPEC, without any password or key."""
        return self._client.name

    @property
    def settings(self) -> dict[str, Any]:
        """The SPEC, and all else that shapes the answers, as JSON that holds no secret."""
        used = [one.configured().model_dump() for one in self._remedies]
        found = {"spec": self.description, **self._options, **self._client.found_out()}
        return found | ({"remedies": used} if used else {})

    @property
    def _options(self) -> dict[str, Any]:
        return self.spec.model_dump(mode="json", exclude=SHAPE_NO_ANSWER, exclude_defaults=True)

    @cached_property
    def _cache(self) -> DiskCache | None:
        if not (self.spec.cache and self._client.is_identifiable):
            return None
        named = self.description, json.dumps(self._options, sort_keys=True), codes_of(self.pair)
        return DiskCache("answers", CACHE_VERSION, *named, self._client.identity())

    def lost_characters(self, texts: Iterable[str]) -> list[str]:
        """The characters of `texts` that the model's vocabulary lacks, the commonest first."""
        return self._client.lost_characters(vocabulary.characters_of(texts))

    def unwritable_letters(self) -> list[str]:
        """The letters of the target language that the model's vocabulary lacks."""
        return self._client.unwritable_characters(vocabulary.alphabet(codes_of(self.pair).target))

    def _warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            warn(message)

    def log_usage(self) -> None:
        log.info("%s: %s", self.description, self.usage)

    def _keep(self, reply: Reply) -> None:
        if any(SURROGATE.search(answer.text) for answer in reply.answers.values()):
            raise self._client.error("gave text that is not valid Unicode. Mend the system.")
        with self._lock:
            self.usage.add(reply)
            self._known |= reply.answers
            if self._cache:
                self._cache.put(
                    {text: json.dumps(one).encode() for text, one in reply.answers.items()}
                )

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
        if errors and self._cache and self._known:
            kept = (
                f"The answers so far ({len(self._known):,}) are kept, so a rerun goes on from here."
            )
            raise UserError(f"{errors[0]} {kept}") from errors[0].__cause__
        if errors:
            raise errors[0]

    def _fetch(self, texts: Sequence[str]) -> None:
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            lacking = self.lost_characters(new), self.unwritable_letters()
            for message in vocabulary.warnings(self.description, new, *lacking):
                self._warn(message)
            kept = self._cache.get(new) if self._cache else {}
            self._known |= {text: Answer(*json.loads(value)) for text, value in kept.items()}
            self.usage.cache_hits += len(kept)
            self._ask(self._client.in_order([text for text in new if text not in kept]))
            self.usage.cut_off += sum(not self._known[text].whole for text in new)

    def answers(self, texts: Iterable[str | Segment]) -> list[Answer]:
        """One answer for each text, which says whether it is whole. A blank text is not sent.

        Remedies treat an answer that was cut off as an empty one.
        """
        segments = list(segments_of(texts))
        if self._remedies:
            return list(map(Answer, self.translator.translations(segments)))
        return self.bare_answers([one.text for one in segments])

    def bare_answers(self, texts: Sequence[str]) -> list[Answer]:
        """The answers of the system itself, with no remedy."""
        split = [[t] if self._client.takes_line_breaks else LINE_BREAKS.split(t) for t in texts]
        self._fetch([piece for pieces in split for piece in pieces if piece.strip()])
        found = []
        for pieces in split:
            parts = [self._known[piece] if piece.strip() else Answer(piece) for piece in pieces]
            found.append(Answer("".join(p.text for p in parts), all(p.whole for p in parts)))
        if cut := ["".join(p) for p, answer in zip(split, found, strict=True) if not answer.whole]:
            self._warn(
                f"{self.description} was cut off in {len(cut):,} of {len(found):,} answers, first "
                f"in that to {cut[0][:80]!r}. If it needs more room, raise `max_tokens`."
            )
        return found

    def translate(self, texts: Iterable[str], contexts: Iterable[str] | None = None) -> list[str]:
        """One translation for each text. It is empty, with a warning, if the answer was cut off.

        `contexts` has the body or comment of each text, for the remedy `context`.
        """
        segments = list(segments_of(texts))
        if contexts is not None:
            bodies = [one.text for one in segments_of(contexts)]
            if len(bodies) != len(segments):
                raise UserError(
                    f"There are {len(bodies):,} contexts for {len(segments):,} strings. Give one "
                    "for each, which may be empty."
                )
            segments = [Segment(one.text, body) for one, body in zip(segments, bodies, strict=True)]
        return self.whole_texts(self.answers(segments))

    def whole_texts(self, answers: Sequence[Answer]) -> list[str]:
        if not all(answer.whole for answer in answers):
            self._warn("An answer that was cut off is no translation, so its place is left empty.")
        return [answer.text if answer.whole else "" for answer in answers]


class _Bare(Translator):
    def __init__(self, system: LiveSystem, client: Client) -> None:
        self._system, self._client = system, client
        self.pair, self.searches = client.pair, client.searches

    def _usual(self, texts: Sequence[str]) -> list[str]:
        return self._system.whole_texts(self._system.bare_answers(texts))

    def translations(self, segments: Sequence[Segment]) -> list[str]:
        return split_searches(segments, self._usual, self._client.searched)

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        if side == "source":
            return self._client.lost_characters(characters)
        return self._client.unwritable_characters(characters)

    def word_starts(self) -> list[str]:
        return self._client.word_starts()


def segments_of(texts: Iterable[str | Segment]) -> Iterator[Segment]:
    if isinstance(texts, str):
        raise UserError("Give a list of strings to translate, not one string.")
    for number, given in enumerate(texts, 1):
        segment = given if isinstance(given, Segment) else Segment(given)
        if not isinstance(segment.text, str) or SURROGATE.search(segment.text):
            raise UserError(f"String {number:,} is not text, but {given!r:.80}. Correct it.")
        yield segment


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


def open_system(
    spec: str | Spec | Function,
    pair: str,
    *,
    threads: int | None = None,
    remedies: Named = (),
    **options: Any,
) -> LiveSystem:
    """Open a SPEC, or a function from a list of strings to a list of their translations.

    `options` are the keys of `Spec`. `threads` is for a model that runs in this process.
    `remedies` is a list of names, or maps each name to its settings.
    """
    try:
        codes_of(pair)
    except ValueError as error:
        raise UserError(str(error)) from None
    threads = threads or os.cpu_count() or 1
    chosen = remedies_named(remedies)
    if callable(spec):
        checked = checked_spec(spec_of(spec), options)
        return LiveSystem(GivenFunction(spec, checked, pair, threads), chosen)
    if isinstance(spec, Spec):
        options = spec.model_dump(exclude={"spec"}) | options
        spec = spec.spec
    checked = checked_spec(spec, options)
    if checked.folder:  # It runs a study's job, whose code lies in later layers.
        exported: LiveSystem = load("exporting.system:ExportedSystem")(
            checked, pair, threads, chosen
        )
        return exported
    return LiveSystem(load(CLIENTS[checked.kind])(checked, pair, threads), chosen)
