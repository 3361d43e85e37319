"""From a user's text to its translation. `shortmt translate`, `check` and the API all come here.

A string's way:

1. `formats.translatable` reads it, from a text file or a catalogue.
2. `remedies.wrapping` has put the remedies around the system. Each may change the string, and last
   `BySentence` cuts it into sentences.
3. The bare system translates it. That is a `systems.translator.Translator`, of any kind.
4. The answer returns through the remedies, which may change it, or ask again.
5. `formats.translatable` writes it.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from shortmt.errors import UserError
from shortmt.formats import translatable
from shortmt.formats.streams import Input
from shortmt.formats.translatable import Translated
from shortmt.metrics.flags import empty
from shortmt.metrics.options import Precision
from shortmt.parallel import cores
from shortmt.remedies.base import Remedy
from shortmt.remedies.catalogues import sound_translations
from shortmt.remedies.recipe import Export, OpenFolder
from shortmt.remedies.registry import Named, for_translating, remedies_named
from shortmt.remedies.wrapping import remedied, remedies_around
from shortmt.systems.exported import pair_of
from shortmt.systems.live import open_client
from shortmt.systems.live.function import Function, GivenFunction, spec_of
from shortmt.systems.spec import Spec, checked_spec
from shortmt.systems.translator import SURROGATE, Answer, Segment, Translator
from shortmt.text import messages
from shortmt.text.cleaning import one_line
from shortmt.text.languages import codes_of

SpecOrFunction: TypeAlias = str | Spec | Function


class Translations(list[str]):
    """A list with one translation for each text."""

    usage: dict[str, int]
    """The calls, strings, cache hits and, if the system tells them, tokens."""
    warnings: list[str]
    """Such as the strings that are left empty, and the characters that the model lacks."""


class TranslatedFile(NamedTuple):
    notes: list[str]
    """Each line or message that was left empty and, for a catalogue, the totals."""
    usage: dict[str, int]
    warnings: list[str]
    failed: bool
    """Whether a line of text is lost, or a message stays empty since the system seems broken."""


def _segments(
    texts: Iterable[str | Segment], contexts: Iterable[str] | None = None
) -> list[Segment]:
    """Check the strings that a program has given."""
    if isinstance(texts, str):
        raise UserError("Give a list of strings to translate, not one string.")
    segments = []
    for number, given in enumerate(texts, 1):
        segment = given if isinstance(given, Segment) else Segment(given)
        if not isinstance(segment.text, str) or SURROGATE.search(segment.text):
            raise UserError(f"String {number:,} is not text, but {given!r:.80}. Correct it.")
        if limit := messages.exceeded(segment.text):
            raise messages.over_limit(f"String {number:,}", limit)
        segments.append(segment)
    if contexts is None:
        return segments
    if len(bodies := _segments(contexts)) != len(segments):
        raise UserError(
            f"There are {len(bodies):,} contexts for {len(segments):,} strings. Give one "
            "for each, which may be empty."
        )
    return [Segment(one.text, body.text) for one, body in zip(segments, bodies, strict=True)]


class OpenSystem:
    """A system with its remedies, ready to translate one pair. `open_system` makes it."""

    def __init__(self, wrap: Callable[[bool], Translator], added: Sequence[Remedy]) -> None:
        """`wrap(scored)` gives the system with all its remedies. The user has `added` some."""
        self._wrap, self._added = wrap, added
        self.translator = translator = wrap(False)
        self.pair, self.usage = translator.pair, translator.usage
        self.warnings = translator.warnings
        """What has been logged about lost characters and answers that were cut off."""

    @property
    def settings(self) -> dict[str, Any]:
        """The SPEC, and all else that shapes the answers, as JSON that holds no secret."""
        used = [one.configured().model_dump() for one in self._added]
        return self.translator.settings() | ({"remedies": used} if used else {})

    def translate(self, texts: Iterable[str], contexts: Iterable[str] | None = None) -> list[str]:
        """One translation for each text. It is empty, with a warning, if the system gave none.

        `contexts` has the body or comment of each text, for the remedy `context`.
        """
        segments = _segments(texts, contexts)
        with self.translator.run():
            return self.translator.translations(segments)

    def answers(self, texts: Iterable[str | Segment]) -> list[Answer]:
        """One answer for each text, to be measured. With no remedy added, it stands as it came."""
        segments = _segments(texts)
        with self._measured.run():
            found = self._measured.answers(segments)
        self._measured.name_unwritable_letters()
        return found

    @cached_property
    def _measured(self) -> Translator:
        """Added remedies are measured as they are used, and a system alone as a study scores it."""
        return self.translator if self._added else self._wrap(True)

    def translate_file(
        self,
        source: Path | None,
        output: Path | None,
        format: str | None = None,
        encoding: str | None = None,
        context: Path | None = None,
    ) -> TranslatedFile:
        """As the function `translate_file` does. The output is written whole or not at all."""
        also_read = [context] if context else []
        for remedy in remedies_around(self.translator):
            also_read += remedy.local_files()
        outputs = translatable.checked_outputs(source, output, also_read)
        with self.translator.run(), translatable.opened_input(source, format, encoding) as file:
            is_text = translatable.format_to_write(file, output) == "text"
            found = self._text_file(file, context) if is_text else self._catalogue(file, context)
            translatable.write_output(found.content, output, outputs)
        # A lost line is a hole in the text, but for an empty message a program shows the source.
        failed = bool(found.left_empty) and (is_text or self.translator.seems_broken())
        return TranslatedFile(found.notes, self.usage.counts(), self.warnings, failed)

    def _text_file(self, file: Input, context: Path | None) -> Translated:
        lines = translatable.source_lines(file, self.translator.languages.source)
        segments = list(map(Segment, lines, translatable.context_lines(context, file, len(lines))))
        both = zip(lines, self.translator.translations(segments), strict=True)
        outputs = [line and one_line(text) for line, text in both]
        notes = [
            f"{file}, line {number}: left empty, with no translation: {line[:80]!r}"
            for number, (line, text) in enumerate(zip(lines, outputs, strict=True), 1)
            if empty(line, text)
        ]
        # Always write UTF-8: an escaped character would be a wrong translation.
        return Translated("".join(f"{text}\n" for text in outputs).encode(), notes, len(notes))

    def _catalogue(self, file: Input, context: Path | None) -> Translated:
        if context:
            raise UserError(f"The comments in {file} are its context. Remove --context.")
        catalogue = translatable.open_catalogue(file, self.pair)
        done, reasons = sound_translations(catalogue, self.translator, file)
        return translatable.filled(file, catalogue, done, reasons)


class ExportedSystem(OpenSystem):
    """The system in a folder that `shortmt export` wrote. `load` makes it."""

    def __init__(self, spec: Spec, pair: str, threads: int, added: Sequence[Remedy]) -> None:
        """The remedies `added` join the folder's own, and amend any of the same name."""
        self._folder = OpenFolder(spec, pair, threads)
        super().__init__(partial(Export, self._folder, added), added)

    def translate_document(self, texts: Iterable[str]) -> list[str]:
        """Translate the segments of one document. `tm` looks for each one's match in all of it."""
        segments = _segments(texts)
        translator = self.translator
        remedies = (*self._folder.recipe.every_remedy(), *self._added)
        if any(one.overrides("for_document") for one in remedies):
            # A segment may be cut into sentences, but into no more than it has characters.
            size = sum(len(one.text) + 1 for one in segments) + 1
            translator = Export(self._folder, self._added, document=size)
        with translator.run():
            return translator.translations(segments)


def open_system(
    spec: SpecOrFunction,
    pair: str,
    *,
    threads: int | None = None,
    remedies: Named = (),
    **options: Any,
) -> OpenSystem:
    """Open a SPEC, or a function from a list of strings to a list of their translations.

    `options` are the keys of `Spec`. `threads` is for a model that runs in this process.
    `remedies` is a list of names, or maps each name to its settings.
    """
    try:
        codes_of(pair)
    except ValueError as error:
        raise UserError(str(error)) from None
    threads, chosen = threads or cores(), remedies_named(remedies)
    if callable(spec):
        bare: Translator = GivenFunction(spec, checked_spec(spec_of(spec), options), pair, threads)
    else:
        if isinstance(spec, Spec):
            options = spec.model_dump(exclude={"spec"}) | options
            spec = spec.spec
        checked = checked_spec(spec, options)
        if checked.folder:
            return ExportedSystem(checked, pair, threads, chosen)
        bare = open_client(checked, pair, threads)
    return OpenSystem(partial(remedied, bare, chosen), chosen)


def load(
    folder: str | PathLike[str],
    *,
    trust: bool = False,
    threads: int | None = None,
    remedies: Named = (),
    precision: Precision | None = None,
) -> ExportedSystem:
    """Open a folder that `shortmt export` wrote. Its method `translate` takes a list of strings.

    Args:
        folder: The folder, which is only read.
        trust: Let it run the command or function, or call the server, that it names.
        threads: For its model. By default, one for each core.
        remedies: More than the folder's own, as for `translate`. `protect` is added unless `none`
            is among them.
        precision: `full` keeps its model in float32, and `auto` allows int8. By default, as in
            its study.

    Raises:
        UserError: If the folder is damaged, too new, or needs trust or a missing library.
    """
    options = {"trust": trust or None, "precision": precision}
    spec = checked_spec(f"export:{os.fspath(folder)}", options)
    added = remedies_named(for_translating(remedies, False))
    return ExportedSystem(spec, pair_of(spec), threads or cores(), added)


def translate(
    pair: str,
    system: SpecOrFunction,
    texts: Iterable[str],
    *,
    remedies: Named = (),
    contexts: Iterable[str] | None = None,
    **options: Any,
) -> Translations:
    """Translate strings. A blank one stays as it is, and one with no sound translation is empty.

    Args:
        pair: The languages, such as `en-de`.
        system: A SPEC such as `hf:google-t5/t5-small`, or a function from a list of strings to a
            list of their translations.
        texts: The strings.
        remedies: A list of names such as `normalise`, or a mapping from each name to its settings.
            `protect` is added unless `none` is among them.
        contexts: The body or comment of each string. This switches the remedy `context` on.
        options: The options of docs/check.md, such as `model` or `prompt`.

    Raises:
        UserError: For a mistake in the input, or a system that fails.
    """
    remedies = for_translating(remedies, contexts is not None)
    opened = open_system(system, pair, remedies=remedies, **options)
    sources = [one.text for one in _segments(texts)]
    found = Translations(opened.translate(sources, contexts))
    found.usage, found.warnings = opened.usage.counts(), opened.warnings
    both = zip(sources, found, strict=True)
    if lost := [source for source, output in both if source.strip() and not output.strip()]:
        found.warnings.append(
            f"{len(lost):,} of {len(sources):,} strings have no translation, and are empty. The "
            f"first is {lost[0][:80]!r}."
        )
    return found


def translate_file(
    pair: str,
    system: SpecOrFunction,
    source: str | PathLike[str] | None,
    output: str | PathLike[str] | None,
    *,
    format: str | None = None,
    encoding: str | None = None,
    remedies: Named = (),
    context: str | PathLike[str] | None = None,
    **options: Any,
) -> TranslatedFile:
    """Translate a text file line by line, or fill the empty messages of a PO or XLIFF file.

    `pair`, `system`, `remedies` and `options` are as for `translate`.

    Args:
        source: The file to read, which is never changed. None stands for standard input.
        output: The file to write. None stands for standard output.
        format: `text`, `po` or `xliff`, if the source's suffix and content mislead.
        encoding: The source's encoding, if it is neither UTF-8 nor UTF-16.
        context: A file with the body of each line of a text file. It switches `context` on.
    """
    remedies = for_translating(remedies, context is not None)
    opened = open_system(system, pair, remedies=remedies, **options)
    given, written, bodies = (None if f is None else Path(f) for f in (source, output, context))
    return opened.translate_file(given, written, format, encoding, bodies)
