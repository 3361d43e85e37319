"""Fills a catalogue's empty messages with a system's translations, if they keep their codes."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from shortmt.errors import UserError
from shortmt.formats import unread
from shortmt.formats.filling import Catalogue, Edit, Wanted
from shortmt.formats.po_filling import open_po
from shortmt.formats.registry import FORMATS, format_of, read_rows, start_of, suffix_of
from shortmt.formats.roles import is_header
from shortmt.formats.streams import Input
from shortmt.formats.xliff_filling import open_xliff
from shortmt.progress import log
from shortmt.remedies.masking import STYLES, Broken, Message
from shortmt.systems.translator import Segment, Translator
from shortmt.text.countable import check_length
from shortmt.text.languages import codes_of, languages_of
from shortmt.text.messages import check_size, faults

WRITERS = {"po": open_po, "xliff": open_xliff}


class Refusal(NamedTuple):
    line: int
    source: str
    reason: str


class Filled(NamedTuple):
    content: bytes
    filled: int
    kept: int
    """The number of messages that had a translation already."""
    left_empty: list[Refusal]


def format_to_write(file: Input, output: Path | None) -> str:
    """Return `text`, `po` or `xliff`. Refuse a file that translating would corrupt."""
    name = format_of(file)
    if name == "text" and not file.format:
        unread.refuse(unread.STRUCTURED, file, suffix_of(file), start := start_of(file))
        name = "tsv" if is_header(start.partition("\n")[0].strip().split("\t"), None) else name
    elif name in ("tsv", "csv") and all(len(row.cells) == 1 for row in read_rows(file)):
        name = "text"
    if name not in ("text", *WRITERS):
        raise UserError(
            f"{file} is in the format {name}, which translate cannot fill. Convert it to PO or "
            "XLIFF or, if it is plain text, add --format text."
        )
    ending = output.suffix.lower() if output else ""
    promised = next((one for one, known in FORMATS.items() if ending in known.suffixes), name)
    if name != promised and (name in WRITERS or promised in (*WRITERS, "mo")):
        raise UserError(
            f"{output} would be in the format {name}, as {file} is, and not {promised}. Give "
            "--output another suffix."
        )
    return name


def _translations(
    wanted: Sequence[Wanted],
    catalogue: Catalogue,
    translator: Translator,
    check: Callable[[str, int], None],
) -> tuple[dict[Wanted, str], dict[Wanted, str]]:
    """Return the sound translations, and for each other text what was wrong with the last try."""
    done, reasons, outputs = dict[Wanted, str](), dict[Wanted, str](), dict[Segment, str]()
    whole = {
        one: Segment(one.source, one.comment, one.syntax, identity=one.identity) for one in wanted
    }
    for one, segment in whole.items():
        if (text := translator.stored(segment)) and not catalogue.unwritable(text):
            done[one] = text
    if done:
        log.info(f"Found {len(done):,} texts in the translation memory")
    for style in STYLES:
        messages = {
            one: Message(one.source, one.syntax, style) for one in wanted if one not in done
        }
        # A line is only part of a message, so its format flags may not hold for it.
        # Without its id, a line that several messages share is translated once.
        lines = {
            one: [
                Segment(t, one.comment, identity=one.identity._replace(key="")) for t in its.sources
            ]
            for one, its in messages.items()
        }
        places = {line: one.line for one, some in lines.items() for line in some}
        new = [line for line in places if line not in outputs]
        for line in new:
            check(line.text, places[line])
        if new:
            again = " again, with stand-ins for their codes" if style else ""
            log.info(f"Translating {len(new):,} texts{again}")
            outputs |= zip(new, translator.translations(new), strict=True)
        for one, message in messages.items():
            try:
                text = message.translation({line.text: outputs[line] for line in lines[one]})
                if wrong := faults(one.source, text, one.syntax) or catalogue.unwritable(text):
                    raise Broken(wrong if isinstance(wrong, str) else wrong[0])
                done[one] = text
            except Broken as broken:
                reasons[one] = str(broken)
    return done, reasons


def fill(file: Input, translator: Translator) -> Filled:
    """Fill a PO or XLIFF file."""
    pair = translator.pair
    catalogue = WRITERS[format_of(file)](file, codes_of(pair))

    def check(text: str, line: int) -> None:
        check_length(text, languages_of(pair).source, file, line)

    wanted = [one for gap in catalogue.gaps for one in gap.texts]
    for one in wanted:
        check_size(one.source, file, one.line)
    done, reasons = _translations(wanted, catalogue, translator, check)
    edits, left_empty = list[Edit](), []
    for gap in catalogue.gaps:
        # A message with only some of its plural forms would show nothing for the other numbers.
        failed = next((one for one in gap.texts if one not in done), None)
        if failed:
            left_empty.append(Refusal(failed.line, failed.source, reasons[failed]))
        edits += gap.edits(None if failed else [done[one] for one in gap.texts])
    filled = len(catalogue.gaps) - len(left_empty)
    return Filled(catalogue.write(edits), filled, catalogue.translated, left_empty)


def account(found: Filled, file: Input) -> Iterator[str]:
    """Lines that say what was filled, and what was not."""
    for line, source, reason in found.left_empty:
        yield f"{file}, line {line}: left empty, because {reason}: {source!r}"
    yield (
        f"Filled {found.filled:,} message(s) and marked them for review, kept {found.kept:,} "
        f"translation(s), and left {len(found.left_empty):,} empty."
    )
