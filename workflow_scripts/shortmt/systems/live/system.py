"""Translates with the system that a SPEC names."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from shortmt.errors import UserError
from shortmt.progress import log, warn
from shortmt.registry import load
from shortmt.remedies.by_sentence import BySentence
from shortmt.remedies.named import Named, remedies_named
from shortmt.remedies.wrapping import remedied
from shortmt.study.schema.load import explain
from shortmt.systems import vocabulary
from shortmt.systems.live.asking import SURROGATE, Asker
from shortmt.systems.live.client import Client
from shortmt.systems.live.function import Function, GivenFunction, spec_of
from shortmt.systems.spec import Spec
from shortmt.systems.translator import Answer, Segment, Side, Translator, split_searches
from shortmt.text import messages
from shortmt.text.languages import codes_of

if TYPE_CHECKING:
    from shortmt.remedies.base import Remedy

CLIENTS = {
    "command": "systems.live.command:Command",
    "openai": "systems.live.chat:Chat",
    "libretranslate": "systems.live.libretranslate:LibreTranslate",
    "hf": "systems.live.hub:open_model",
    "python": "systems.live.function:NamedFunction",
}
# All that `str.splitlines` breaks at, since the user's command may read its input that way.
LINE_BREAKS = re.compile("([\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+)")


class LiveSystem:
    """A system that is ready to translate one pair. `open_system` makes it."""

    def __init__(self, client: Client, remedies: Sequence["Remedy"] = ()) -> None:
        self._client, self.spec, self.pair = client, client.spec, client.pair
        self._asker = Asker(client)
        self.usage, self.run = self._asker.usage, self._asker.run
        self.warnings: list[str] = []
        """What has been logged about lost characters and answers that were cut off."""
        self._gave_translations: bool | None = None
        """None until it has been asked for some."""
        self._remedies = list(remedies)
        self.translator = remedied(BySentence(_Bare(self, client), self._warn), self._remedies)
        """The system with its remedies, for segments that have a context or a known syntax."""

    @property
    def description(self) -> str:
        """The SPEC, without any password or key."""
        return self._client.name

    @property
    def settings(self) -> dict[str, Any]:
        """The SPEC, and all else that shapes the answers, as JSON that holds no secret."""
        used = [one.configured().model_dump() for one in self._remedies]
        found = {"spec": self.description, **self._asker.options, **self._client.found_out()}
        return found | ({"remedies": used} if used else {})

    @property
    def seems_broken(self) -> bool:
        """Whether it has given a blank for no reason, or has refused every string."""
        return self._asker.gave_blanks or self._gave_translations is False

    def lost_characters(self, texts: Iterable[str]) -> list[str]:
        """The characters of `texts` that the model's vocabulary lacks, the commonest first."""
        return self._client.lacking(vocabulary.characters_of(texts), "source")

    def unwritable_letters(self) -> list[str]:
        """The letters of the target language that the model's vocabulary lacks."""
        return vocabulary.unwritable(self.translator)

    def _warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            warn(message)

    def log_usage(self) -> None:
        log.info("%s: %s", self.description, self.usage)

    def answers(self, texts: Iterable[str | Segment]) -> list[Answer]:
        """One answer for each text, which says whether it is whole. A blank text is not sent.

        Without remedies, an answer stands as the system gave it. Remedies see only translations.
        """
        segments = list(segments_of(texts))
        if self._remedies:
            return list(map(Answer, self._translations(segments)))
        with self.run():
            found = self.bare_answers([one.text for one in segments])
        # Only here: a translation for use has its lost letters put back.
        for message in vocabulary.warnings(self.description, (), (), self.unwritable_letters()):
            self._warn(message)
        return found

    def bare_answers(self, texts: Sequence[str]) -> list[Answer]:
        """The answers of the system itself, with no remedy."""
        split = [[t] if self._client.takes_line_breaks else LINE_BREAKS.split(t) for t in texts]
        asked = [piece for pieces in split for piece in pieces if piece.strip()]
        if new := self._asker.unasked(asked):
            lost = self.lost_characters(new)
            for message in vocabulary.warnings(self.description, new, lost, ()):
                self._warn(message)
        known, found = self._asker.answers(asked), []
        for pieces in split:
            parts = [known[piece] if piece.strip() else Answer(piece) for piece in pieces]
            found.append(Answer("".join(p.text for p in parts), all(p.whole for p in parts)))
        if cut := ["".join(p) for p, answer in zip(split, found, strict=True) if not answer.whole]:
            self._warn(
                f"{self.description} was cut off in {len(cut):,} of {len(found):,} answers, first "
                f"in that to {cut[0][:80]!r}. Either a server's filter refused them, or it needs "
                "more room: then raise `max_tokens`."
            )
        return found

    def translate(self, texts: Iterable[str], contexts: Iterable[str] | None = None) -> list[str]:
        """One translation for each text. It is empty, with a warning, if the system gave none.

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
        return self._translations(segments)

    def _translations(self, segments: Sequence[Segment]) -> list[str]:
        with self.run():
            return self.translator.translations(segments)

    def translations_in(self, answers: Sequence[Answer], texts: Sequence[str]) -> list[str]:
        """The translation that each of the system's own answers holds, or an empty string."""
        if not all(answer.whole for answer in answers):
            self._warn("An answer that was cut off is no translation, so it is not used.")
        found = [answer.text if answer.whole else "" for answer in answers]
        if self._client.is_prompted:
            found = self._without_talk(found, texts)
        self._gave_translations = self._gave_translations or any(found)
        return found

    def _without_talk(self, outputs: Sequence[str], texts: Sequence[str]) -> list[str]:
        from shortmt.systems.live.chat_answers import translation_in

        pairs, codes = list(zip(outputs, texts, strict=True)), codes_of(self.pair)
        found = [translation_in(*pair, codes) for pair in pairs]
        if talk := [pair for pair, kept in zip(pairs, found, strict=True) if pair[0] and not kept]:
            self._warn(
                f"{self.description} refused or talked in {len(talk):,} of {len(found):,} answers, "
                f"which are not used. To {talk[0][1][:80]!r} it said {talk[0][0][:80]!r}."
            )
        return found


class _Bare(Translator):
    def __init__(self, system: LiveSystem, client: Client) -> None:
        self._system, self._client = system, client
        self.pair, self.searches = client.pair, client.searches

    def _usual(self, segments: Sequence[Segment]) -> list[Answer]:
        texts = [one.text for one in segments]
        return list(
            map(Answer, self._system.translations_in(self._system.bare_answers(texts), texts))
        )

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        return split_searches(segments, self._usual, self._client.searched)

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        return self._client.lacking(characters, side)

    def word_starts(self) -> list[str]:
        return self._client.word_starts()


def segments_of(texts: Iterable[str | Segment]) -> Iterator[Segment]:
    if isinstance(texts, str):
        raise UserError("Give a list of strings to translate, not one string.")
    for number, given in enumerate(texts, 1):
        segment = given if isinstance(given, Segment) else Segment(given)
        if not isinstance(segment.text, str) or SURROGATE.search(segment.text):
            raise UserError(f"String {number:,} is not text, but {given!r:.80}. Correct it.")
        if limit := messages.exceeded(segment.text):
            raise messages.over_limit(f"String {number:,}", limit)
        yield segment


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
        exported: LiveSystem = load("systems.exported.system:ExportedSystem")(
            checked, pair, threads, chosen
        )
        return exported
    return LiveSystem(load(CLIENTS[checked.kind])(checked, pair, threads), chosen)
