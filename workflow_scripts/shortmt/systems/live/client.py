"""The base class of the systems that a SPEC names, which are slow to call or paid for.

A subclass makes one `call`. This class cuts the texts into batches, keeps the answers, counts what
was used, and asks again where an answer was blank.
"""

import json
import re
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from multiprocessing.pool import ThreadPool
from threading import Lock
from typing import Any

from shortmt import facts
from shortmt.disk_cache import DiskCache
from shortmt.errors import UserError
from shortmt.progress import Progress, log
from shortmt.systems.live.keys import hidden, private_words
from shortmt.systems.spec import Spec
from shortmt.systems.translator import LINE_BREAKS, SURROGATE, Answer, Segment, Spelt, Translator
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
LONGEST_QUOTE = 400
CACHE_VERSION = 2  # Raise this when a change to a client changes its answers.
SECONDS_TO_RESUME = 24 * 60 * 60  # The longer a run has rested, the likelier its system changed.
UNFINISHED = "unfinished"


@dataclass(frozen=True)
class Reply:
    """What one call gave. The numbers of tokens are None if the system does not tell them."""

    answers: dict[str, Answer]
    """By source."""
    input_tokens: int | None = None
    output_tokens: int | None = None


def _written(answer: Answer) -> bytes:
    return json.dumps([*answer, "spelt"] if isinstance(answer, Spelt) else answer).encode()


def _read(value: bytes) -> Answer:
    text, whole, *is_spelt = json.loads(value)
    return (Spelt if is_spelt else Answer)(text, whole)


class AnswerCache:
    """Keeps answers on disk. With `lasts`, any later run may reuse them, or else only a rerun."""

    def __init__(self, identity: object, lasts: bool) -> None:
        self._identity, self.lasts = identity, lasts
        self._opened: list[DiskCache] = []

    def open(self, texts: Sequence[str]) -> dict[str, Answer]:
        """Start to keep the answers to `texts`, and return those that are there."""
        if self.lasts:
            self._opened = [DiskCache("answers", CACHE_VERSION, self._identity)]
        else:
            self._opened.append(DiskCache(UNFINISHED, CACHE_VERSION, self._identity, texts))
            for file in self._opened[-1].path.parent.glob(f"{UNFINISHED}-*.sqlite"):
                with suppress(OSError):  # Another run may delete it first.
                    if time.time() - file.stat().st_mtime > SECONDS_TO_RESUME:
                        file.unlink()
        kept = self._opened[-1].get(texts)
        return {text: _read(value) for text, value in kept.items()}

    def put(self, answers: Mapping[str, Answer]) -> None:
        self._opened[-1].put({text: _written(one) for text, one in answers.items()})

    def finish(self) -> None:
        for one in () if self.lasts else self._opened:
            one.path.unlink(missing_ok=True)
        self._opened = []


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


class Client(Translator):
    batch_size = 1
    concurrency = 1
    takes_line_breaks = False
    """If not, each line of a string is translated alone."""
    is_identifiable = True
    """Whether it can be told from other systems, so that its answers may be kept on disk."""
    is_pinned = False
    """Whether `identity` covers all that it does. A script or a server may change unseen."""

    def __init__(self, spec: Spec, pair: str, threads: int) -> None:
        self.spec, self.pair, self.threads = spec, pair, threads
        self.name = spec.spec
        self.secrets = private_words(spec)
        self._known: dict[str, Answer] = {}
        self._answered: str | None = None
        """A string that has had an answer, with which to test whether the system is down."""
        self._lock = Lock()
        self._gave_blanks = False
        self._gave_translations: bool | None = None
        """None until it has been asked for some."""

    # What each kind of system defines, or builds on.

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

    def without_talk(self, outputs: list[str], texts: Sequence[str]) -> list[str]:
        """The translations in its outputs for `texts`. Only a language model writes more."""
        return outputs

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

    # What every translator has.

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        """A blank text is not sent, and nor is one whose answer is known."""
        texts = [one.text for one in segments]
        split = [[text] if self.takes_line_breaks else LINE_BREAKS.split(text) for text in texts]
        asked = dict.fromkeys(piece for pieces in split for piece in pieces if piece.strip())
        if new := [piece for piece in asked if piece not in self._known]:
            self.name_lost_characters(new)
            self._fetch(new)
        found = []
        for pieces in split:
            parts = [self._known[piece] if piece.strip() else Answer(piece) for piece in pieces]
            if len(parts) == 1:  # It may be of a subclass.
                found += parts
            else:
                found.append(Answer("".join(p.text for p in parts), all(p.whole for p in parts)))
        if cut := [text for text, answer in zip(texts, found, strict=True) if not answer.whole]:
            self.warn(
                f"{self.name} was cut off in {len(cut):,} of {len(found):,} answers, first "
                f"in that to {cut[0][:80]!r}. Either a server's filter refused them, or it needs "
                "more room: then raise `max_tokens`."
            )
        return found

    def translations_in(self, answers: Sequence[Answer], segments: Sequence[Segment]) -> list[str]:
        if not all(answer.whole for answer in answers):
            self.warn("An answer that was cut off is no translation, so it is not used.")
        outputs = [answer.text if answer.whole else "" for answer in answers]
        found = self.without_talk(outputs, [one.text for one in segments])
        self._gave_translations = self._gave_translations or any(found)
        return found

    @contextmanager
    def run(self) -> Iterator[None]:
        """If a run fails, only the cache keeps its answers, for a rerun of the same."""
        try:
            yield
            if self._known and self._cache:
                self._cache.finish()
        finally:
            lasting = self._known if self._is_known else {}
            self._known = {text: one for text, one in lasting.items() if self._is_final(one)}
        log.info("%s: %s", self.name, self.usage)
        facts.note(usage=json.dumps(self.usage.counts()))
        facts.warn(*self.warnings)

    def settings(self) -> dict[str, Any]:
        return {"spec": self.name, **self._options, **self.found_out()}

    def seems_broken(self) -> bool:
        return self._gave_blanks or self._gave_translations is False

    # From texts to calls, and back.

    @property
    def _options(self) -> dict[str, Any]:
        return self.spec.model_dump(mode="json", exclude=SHAPE_NO_ANSWER, exclude_defaults=True)

    @cached_property
    def _cache(self) -> AnswerCache | None:
        if not (self.spec.cache and self.is_identifiable):
            return None
        named = self.spec.spec, json.dumps(self._options, sort_keys=True), codes_of(self.pair)
        return AnswerCache([*named, self.identity()], self._is_known)

    @property
    def _is_known(self) -> bool:
        return self.is_pinned or self.spec.revision is not None

    def _is_final(self, answer: Answer) -> bool:
        """Whether there is no point in asking again in a later run."""
        return self.is_pinned or answer.is_usable

    def _keep(self, reply: Reply) -> None:
        if any(SURROGATE.search(answer.text) for answer in reply.answers.values()):
            raise self.error("gave text that is not valid Unicode. Mend the system.")
        with self._lock:
            self.usage.calls += 1
            self.usage.translated += len(reply.answers)
            self.usage.add_tokens(reply.input_tokens, reply.output_tokens)
            self._known |= reply.answers
            if self._cache:
                self._cache.put({t: a for t, a in reply.answers.items() if self._is_final(a)})

    def _ask(self, texts: Sequence[str]) -> None:
        size = self.spec.batch_size or self.batch_size
        batches = [texts[start : start + size] for start in range(0, len(texts), size)]
        progress = Progress("strings translated", len(texts))
        errors: list[UserError] = []

        def ask(batch: Sequence[str]) -> None:
            # After an error no call starts, but those that are open are paid for, and so are kept.
            try:
                for reply in () if errors else self.call(batch):
                    self._keep(reply)
                    with self._lock:
                        progress.advance(len(reply.answers))
            except UserError as error:
                errors.append(error)

        _run_all(ask, batches, self.spec.concurrency or self.concurrency)
        if errors:
            raise errors[0]

    def _ask_again_for_blanks(self, texts: Sequence[str]) -> None:
        """Tell a system that is down from one that has no translation for some strings."""
        blank = [text for text in texts if self._known[text].is_blank and WORDING.search(text)]
        if not blank or self.is_pinned:
            return
        self._ask(blank)
        if not (blank := [text for text in blank if self._known[text].is_blank]):
            return
        answered = (text for text, one in self._known.items() if one.is_usable)
        probe = next(answered, self._answered)
        # Only a first batch is a fair sample: a remedy sends again what has failed.
        is_most = self._answered is None and len(blank) > max(FEW, len(texts) / 2)
        # The probe's answer is not kept. It only shows whether the system still works.
        if is_most or not probe or next(self.call([probe])).answers[probe].is_blank:
            raise self.error(
                f"answered {len(blank):,} of {len(texts):,} strings with a blank, twice. "
                "It seems to be down. Check it, and run again."
            )

    def _fetch(self, new: Sequence[str]) -> None:
        kept = self._cache.open(new) if self._cache else {}
        if kept and not self._is_known:
            log.info(f"Resuming an unfinished run, which had {len(kept):,} answers")
        self._known |= kept
        self.usage.cache_hits += len(kept)
        try:
            self._ask(self.in_order([text for text in new if text not in kept]))
            self._ask_again_for_blanks(new)
        except UserError as error:
            count = sum(map(self._is_final, self._known.values()))
            if not (self._cache and count):
                raise
            so_far = f"The answers so far ({count:,}) are kept, so a rerun goes on from here."
            raise UserError(f"{error} {so_far}") from error.__cause__
        self._answered = next((t for t in new if self._known[t].is_usable), self._answered)
        self._gave_blanks |= any(self._known[text].is_blank for text in new)
        self.usage.cut_off += sum(not self._known[text].whole for text in new)
