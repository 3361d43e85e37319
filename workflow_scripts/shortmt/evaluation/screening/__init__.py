"""Finds mistakes in a test set's files that would give wrong scores without causing an error.

A system that is only bad is no such mistake. It may be blank, copy its source, or say anything.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

from shortmt.evaluation.screening import marks
from shortmt.evaluation.screening.languages import (
    labels_for,
    other_language,
    partly_other_language,
    untranslated,
)
from shortmt.evaluation.screening.shifts import (
    RareWords,
    Shift,
    are_unrelated,
    find_shift,
    likeness,
    rare_words,
)
from shortmt.formats.doubts import Doubt
from shortmt.parallel import mapped, workers_for
from shortmt.progress import counted
from shortmt.spool import in_blocks
from shortmt.text.languages import Languages, tag_of, without_varieties

SAMPLE = 2000  # Lines, for what shows all over a file.
CHECKED_AT_ONCE = 50_000  # One process checks so many outputs in about a second.
NEARER = 0.1  # How much more an output must resemble the source than the reference.

Check = Callable[[], Iterable[Doubt]]


@dataclass(frozen=True)
class Side:
    """One file's texts, with the name by which a sentence about it starts."""

    name: str
    texts: Sequence[str]
    places: Sequence[tuple[str, int]] = ()
    is_in_step: bool = False
    """For an output, whether each line is known to be the system's answer to its source."""

    @cached_property
    def sample(self) -> list[str]:
        return list(islice(self.texts, 0, None, len(self.texts) // SAMPLE + 1))

    @cached_property
    def rare_words(self) -> RareWords:
        return rare_words(self.texts)

    def shift_from(self, other: "Side", same_language: bool) -> Shift | None:
        return find_shift(self.texts, other.texts, same_language, other.rare_words)

    def line(self, row: int) -> str:
        if not self.places:
            return f"line {row + 1}"
        file, line = self.places[row]
        return f"line {line}" if self.places[0][0] == self.places[-1][0] else f"{file}, line {line}"


def _subwords(side: Side, other: Side) -> Iterator[Doubt]:
    if found := marks.subwords(side.texts, other.texts):
        kind, rows = found
        yield Doubt(
            "subwords",
            f"{side.name} has `{kind.mark}` on {len(rows):,} of {len(side.texts):,} lines, the "
            f"first being {side.line(rows[0])}. Undo {kind.tool}, or give the original file.",
        )


def _encoding(side: Side, is_output: bool, others: Sequence[str] = ()) -> Iterator[Doubt]:
    if page := marks.misread_as(side.sample):
        said = f"seems to be UTF-8 that was read as {page}, as in `Ã¤` for `ä`"
    elif not is_output and marks.has_lost_letters(side.sample):  # An output gets a flag for it.
        said = "has `\ufffd` in place of its letters"
    elif not is_output and (example := marks.stand_in(side.sample, others)):
        said = f"has `?` or escapes in place of its letters, as in `{example}`"
    else:
        return
    yield Doubt("encoding", f"{side.name} {said}. Save the original file again, as UTF-8.")


def _tokenization(translations: Sequence[Side], source: Side) -> Iterator[Doubt]:
    copies = set(source.sample)  # These show how the source was prepared.
    styled = [(side.name, marks.styles(set(side.sample) - copies)) for side in translations]
    for style in styled[0][1] if styled else ():
        prepared, raw = ([n for n, own in styled if own[style] is way] for way in (True, False))
        if prepared and raw:
            yield Doubt(
                "tokenization",
                f"{prepared[0]} is {style}, but {_within(raw[0])} is not. Give every translation "
                "as raw text, or prepare them all alike.",
            )


def _within(name: str) -> str:
    return name.replace("The ", "the ", 1) if name.startswith("The ") else name


def _language(side: Side, language: str, allowed: str = "") -> Iterator[Doubt]:
    found = other_language(side.sample, language)
    if found and not (allowed and found in labels_for(allowed)):
        yield Doubt(
            "language",
            f"{side.name} seems to be in {tag_of(found).display_name()}, but its language is given "
            f"as '{language}'. Correct the pair, or the order of the files.",
        )


def _partly_foreign(side: Side, source: Side, languages: Languages) -> Iterator[Doubt]:
    """A reference of which only a part is in the target language."""
    cure = "Translate those lines, or make them blank so that they are left out."
    if len(set(without_varieties(languages))) > 1 and (
        rows := untranslated(side.texts, source.texts)
    ):
        said = f"copies the source on {len(rows):,} lines of several words"
        yield Doubt("language", f"{side.name} {said}, the first being {side.line(rows[0])}. {cure}")
    elif found := partly_other_language(side.texts, source.texts, languages.target):
        said = f"seems to be partly in {tag_of(found[0]).display_name()}"
        yield Doubt("language", f"{side.name} {said}, as on {side.line(found[1])}. {cure}")


def _is_nearer_the_source(output: Side, source: Side, reference: Side) -> bool:
    """Whether the output resembles the source more than the reference, where it is no copy."""
    rows = zip(output.sample, source.sample, reference.sample, strict=True)
    changed = [row for row in rows if all(row) and row[0] != row[1]]
    if len(changed) < max(marks.FEWEST_LINES, len(output.sample) / 10):
        return False
    ours, *others = zip(*changed, strict=True)
    to_source, to_reference = (likeness(ours, texts) for texts in others)
    return bool((to_source - to_reference).mean() > NEARER)


def _swapped(
    languages: Languages, source: Side, reference: Side, outputs: Sequence[Side]
) -> Iterator[Doubt]:
    if len(set(without_varieties(languages))) == 1:  # Then the source is nearly a translation.
        return
    if not all(_is_nearer_the_source(output, source, reference) for output in outputs):
        return
    # If the source is plainly in its own language, the systems only fail to translate it.
    if other_language(source.sample, languages.target) not in labels_for(languages.source):
        yield Doubt(
            "swapped",
            "The source and the reference seem swapped: the output is more like the source than "
            "like the reference. Check the order of the files.",
        )


def _shift(side: Side, shift: Shift, other: str) -> Doubt:
    start = (
        f"{side.name} seems out of step from about {side.line(shift.first - 1)} to "
        f"{side.line(shift.last - 1)}: its lines fit"
    )
    if shift.offset == 0:
        said = f"other lines of the {other} better than their own. Put them in its order."
    else:
        count, down = abs(shift.offset), shift.offset > 0
        said = (
            f"the {other} {count} further {'down' if down else 'up'} better than their own. "
            f"Look there for {'a line that is' if count == 1 else f'{count} lines that are'} "
            f"{'missing' if down else 'extra'}."
        )
    return Doubt("alignment", f"{start} {said}")


def out_of_step(side: Side, source: Side, reference: Side | None) -> Iterator[Doubt]:
    if reference and (shift := side.shift_from(reference, True)):
        yield _shift(side, shift, "reference")
    # Where the reference is blank, only the source can show a shift.
    elif not (reference and all(reference.texts)) and (shift := side.shift_from(source, False)):
        yield _shift(side, shift, "source")


def _of_reference(side: Side, source: Side) -> Iterator[Doubt]:
    if shift := side.shift_from(source, False):
        yield _shift(side, shift, "source")
    elif are_unrelated(side.texts, source.texts):
        yield Doubt(
            "alignment",
            f"{side.name} does not seem to translate the source: the lengths of their lines are "
            "unrelated. Check that both are of one test set, and in one order.",
        )


def _against(side: Side, other: Side, name: str) -> Iterator[Doubt]:
    if shift := side.shift_from(other, True):
        yield _shift(side, shift, name)


def _language_of_reference(side: Side, source: Side, languages: Languages) -> Iterable[Doubt]:
    return list(_language(side, languages.target)) or _partly_foreign(side, source, languages)


def _checks_of_outputs(
    languages: Languages, source: Side, references: Sequence[Side], outputs: Sequence[Side]
) -> Iterator[Check]:
    for side in outputs:
        yield partial(_subwords, side, source)
        yield partial(_encoding, side, is_output=True)
        # A reference shows an output in another language to be bad, and a flag shows a copy.
        if not references:
            yield partial(_language, side, languages.target, allowed=languages.source)
    if references:  # The flags alone are the same either way.
        yield partial(_tokenization, [references[0], *outputs], source)
    outputs = [side for side in outputs if not side.is_in_step]
    for side in outputs:
        yield partial(out_of_step, side, source, references[0] if references else None)
    # Without a reference, another output shows a small shift far better than the source does.
    for side in () if references else outputs[1:]:
        yield partial(_against, side, outputs[0], "baseline")


def doubts_of_outputs(
    languages: Languages, source: Side, references: Sequence[Side], outputs: Sequence[Side]
) -> Iterator[Doubt]:
    """What seems wrong with the outputs, given that the other files are right."""
    for check in _checks_of_outputs(languages, source, references, outputs):
        yield from check()


def _checks_of_inputs(
    languages: Languages, source: Side, references: Sequence[Side], outputs: Sequence[Side]
) -> Iterator[Check]:
    yield partial(_subwords, source, references[0] if references else source)
    yield partial(_encoding, source, False, references[0].sample if references else ())
    for side in references:
        yield partial(_subwords, side, source)
        yield partial(_encoding, side, False, source.sample)
    if references and outputs:
        yield partial(_swapped, languages, source, references[0], outputs)
    yield partial(_language, source, languages.source)
    for side in references:
        yield partial(_language_of_reference, side, source, languages)
    yield partial(_tokenization, references, source)
    for side in references:
        yield partial(_of_reference, side, source)
    for side in references[1:]:
        yield partial(_against, side, references[0], "first reference")


def doubts(
    languages: Languages,
    source: Side,
    references: Sequence[Side] = (),
    outputs: Sequence[Side] = (),
    meanwhile: Callable[[], object] = tuple,
) -> Generator[Doubt, None, None]:
    """What seems wrong with any of the files. A doubt that could cause another comes before it.

    If other processes do the checks, this one calls `meanwhile`.
    """
    first = list(_checks_of_inputs(languages, source, references, outputs))
    size = len(source.texts) * len(outputs)
    if (workers := workers_for(size)) < 2:
        meanwhile = tuple
    last = list(_checks_of_outputs(languages, source, references, outputs))
    groups = [[one] for one in (*first, *last)]
    if workers > 1 and size < CHECKED_AT_ONCE:  # Until `meanwhile` is done, each gets only one.
        groups = [first, *in_blocks(last, len(last) // (workers - 1) + 1)]
    found = mapped(lambda some: [d for check in some for d in check()], groups, workers, meanwhile)
    with closing(found):
        for some in counted(found, "checks made", len(groups)):
            yield from some
