"""Checks a study's dev and test sets, and outputs that were made for them elsewhere."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from shortmt import facts
from shortmt.errors import UserError
from shortmt.evaluation.screening import Side, doubts, doubts_of_outputs
from shortmt.files import read_lines
from shortmt.formats.doubts import Doubt, Overruling
from shortmt.formats.prepared import DataFiles, can_be_scored, references_by_line
from shortmt.progress import warn
from shortmt.text.languages import codes_of


def _sides(data: DataFiles, split: str) -> tuple[Side, list[Side]]:
    columns = list(zip_longest(*references_by_line(data, split), fillvalue=""))
    names = ["The reference", *(f"Reference {n}" for n in range(2, len(columns) + 1))]
    references = [Side(name, texts) for name, texts in zip(names, columns, strict=False)]
    return Side("The source", read_lines(data.raw(split, "src"))), references


def _report(pair: str, text: str) -> None:
    warn(f"{pair}: {text}")
    facts.warn(text)


def _settle(found: Iterable[Doubt], pair: str, split: str, overrule: Sequence[str]) -> None:
    overruling = Overruling(overrule, f"add `overrule: [{{}}]` to the pair {pair}")
    placed = (doubt._replace(message=f"In {split}: {doubt.message}") for doubt in found)
    for doubt in overruling.settle(placed):
        _report(pair, doubt.warning)


def check_split(data: DataFiles, pair: str, split: str, overrule: Sequence[str]) -> None:
    source, references = _sides(data, split)
    left_out = ~can_be_scored(source.texts, [one.texts for one in references])
    if left_out.any() and not any(references[0].texts):
        raise UserError(f"{pair}: every reference of {split} is empty. Check the file.")
    _settle(doubts(codes_of(pair), source, references), pair, split, overrule)
    if count := int(left_out.sum()):
        said = f"{count:,} of the {len(left_out):,} {split} segments have no reference."
        _report(pair, f"{said} They are translated, but left out of every score.")


def check_output(
    data: DataFiles, pair: str, split: str, output: Side, overrule: Sequence[str]
) -> None:
    found = doubts_of_outputs(codes_of(pair), *_sides(data, split), [output])
    _settle(found, pair, split, overrule)
