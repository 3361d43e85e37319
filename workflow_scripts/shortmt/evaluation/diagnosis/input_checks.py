"""Checks a diagnosis's files before anything is scored."""

from collections.abc import Sequence
from typing import NamedTuple

from shortmt.evaluation.diagnosis.inputs import Columns, Given
from shortmt.evaluation.screening import Side, doubts
from shortmt.formats.doubts import Doubt, Overruling
from shortmt.formats.roles import Role
from shortmt.formats.streams import Input
from shortmt.text.languages import Languages, without_varieties


class Screening(NamedTuple):
    """What the checks leave for the outputs to record, and for a gate to know."""

    overruling: Overruling = Overruling()
    overruled: Sequence[Doubt] = ()
    unchecked: Sequence[Doubt] = ()
    """The catalogues and locales that could not be scored. A gate does not pass over them."""


def screened(
    codes: Languages,
    given: Given,
    columns: Columns,
    tokenized: bool,
    overruling: Overruling,
    locale: str = "",
) -> list[Doubt]:
    """Refuse files that would give wrong scores. Return the doubts that are overruled."""
    languages = without_varieties(codes)

    def side(name: str, file: Input, role: Role) -> Side:
        texts = columns.measured(file, role, languages[role != "source"], tokenized)
        return Side(name, texts, columns.places(file, role))

    source = side("The source", given.source, "source")
    references = [
        side(f"Reference {n}" if len(given.references) > 1 else "The reference", file, "reference")
        for n, file in enumerate(given.references, 1)
    ]
    outputs = [
        side(f"{name} (file {seed})" if len(files) > 1 else name, file, "hypothesis")
        for name, files in given.outputs.items()
        for seed, file in enumerate(files, 1)
    ]
    found = doubts(codes, source, references, outputs)
    return overruling.settle(doubt._replace(locale=locale) for doubt in found)
