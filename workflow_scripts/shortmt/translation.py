"""`translate` and `translate_file`: translating with a SPEC or a function, and no study."""

from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from shortmt.formats.translating import write_translation
from shortmt.remedies.named import Named, for_translating
from shortmt.systems.live.system import open_system, segments_of
from shortmt.systems.spec import Spec

System: TypeAlias = "str | Spec | Callable[[list[str]], Sequence[str]]"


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


def translate(
    pair: str,
    system: System,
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
        options: The options of docs/systems.md, such as `model` or `prompt`.

    Raises:
        UserError: For a mistake in the input, or a system that fails.
    """
    remedies = for_translating(remedies, contexts is not None)
    opened = open_system(system, pair, remedies=remedies, **options)
    sources = [one.text for one in segments_of(texts)]
    found = Translations(opened.translate(sources, contexts))
    found.usage, found.warnings = opened.usage.counts(), opened.warnings
    both = zip(sources, found, strict=True)
    if empty := [source for source, output in both if source.strip() and not output.strip()]:
        found.warnings.append(
            f"{len(empty):,} of {len(sources):,} strings have no translation, and are empty. The "
            f"first is {empty[0][:80]!r}."
        )
    return found


def translate_file(
    pair: str,
    system: System,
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

    Args:
        pair: The languages, such as `en-de`.
        system: A SPEC or a function, as for `translate`.
        source: The file to read, which is never changed. None stands for standard input.
        output: The file to write. None stands for standard output.
        format: `text`, `po` or `xliff`, if the source's suffix and content mislead.
        encoding: The source's encoding, if it is neither UTF-8 nor UTF-16.
        remedies: A list of names such as `normalise`, or a mapping from each name to its settings.
            `protect` is added unless `none` is among them.
        context: A file with the body of each line of a text file. It switches `context` on.
        options: The options of docs/systems.md, such as `model` or `prompt`.
    """
    remedies = for_translating(remedies, context is not None)
    opened = open_system(system, pair, remedies=remedies, **options)
    given, written, bodies = (None if f is None else Path(f) for f in (source, output, context))
    with opened.run():
        found = write_translation(given, written, opened.translator, format, encoding, bodies)
    opened.log_usage()
    failed = bool(found.lost_lines or (found.empty_messages and opened.seems_broken))
    return TranslatedFile(found.notes, opened.usage.counts(), opened.warnings, failed)
