"""Checks a diagnosis's texts, and scores them. Segments that have no reference are set apart."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple, TypeVar

import numpy as np

from shortmt.errors import UserError
from shortmt.evaluation.inputs import AlignedTexts, Given, number, weight
from shortmt.evaluation.screening import Side, doubts
from shortmt.formats.doubts import Doubt, Overruling
from shortmt.formats.prepared import can_be_scored
from shortmt.formats.roles import Role
from shortmt.formats.streams import Input
from shortmt.metrics.registry import Scoring
from shortmt.progress import counted
from shortmt.spool import Spool
from shortmt.statistics.counts import Mask
from shortmt.statistics.intervals import effective_size
from shortmt.statistics.scored import TestSet
from shortmt.statistics.texts import Options, RunTexts, ScoredTexts
from shortmt.text.countable import MAX_TOKENS, too_long
from shortmt.text.languages import Languages, without_varieties
from shortmt.text.words import source_length

T = TypeVar("T")
FEWEST_EFFECTIVE = 30


def effective_short(scored: ScoredTexts) -> float:
    """How many equally weighted segments the short ones are worth (Kish's effective size)."""
    if scored.weights is None:
        return int(scored.short_test.sum())
    short = scored.weights[scored.short_test]
    return effective_size(short) if short.any() else 0


class Segments(NamedTuple):
    scored: ScoredTexts
    unreferenced: ScoredTexts | None
    """The segments that have no reference. Only their flags are counted, for a gate."""

    def warnings(self) -> Iterator[str]:
        scored, rest = self
        if rest:
            count, first = len(rest.bucket), rest.test_set.line(0)
            yield (
                f"{count:,} of {count + len(scored.bucket):,} segments have no reference, and are "
                f"left out of every figure. The first is segment {first}."
            )
        effective = effective_short(scored)
        if 0 < effective < min(FEWEST_EFFECTIVE, scored.short_test.sum() / 2):
            yield (
                "A few lines carry most of the weight: the short texts count as about "
                f"{effective:.0f} lines, so their intervals are rough."
            )


def screened(
    codes: Languages,
    given: Given,
    columns: AlignedTexts,
    tokenized: bool,
    overruling: Overruling,
    locale: str = "",
) -> list[Doubt]:
    """Refuse files that would give wrong scores. Return the doubts that are overruled."""
    languages = without_varieties(codes)

    def side(name: str, file: Input, role: Role) -> Side:
        texts = columns.measured(file, role, languages[role != "source"], tokenized)
        return Side(name, texts, columns.places[file, role])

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


def _check_for_pyter(
    texts: Sequence[str], places: Sequence[tuple[str, int]], language: str | None
) -> None:
    """pyter's time grows faster than the square of an output's length."""
    for text, (file, line) in zip(texts, places, strict=True):
        if too_long(text, language):
            raise UserError(
                f"{file}, line {line}: this output is over pyter's limit of {MAX_TOKENS:,} tokens. "
                "Leave out --pyter."
            )


def _scored(
    codes: Languages, given: Given, columns: AlignedTexts, options: Options, rows: Mask, note: str
) -> ScoredTexts:
    languages, tokenized, is_whole = without_varieties(codes), options.tokenized, rows.all()

    def kept(values: Iterable[T]) -> Sequence[T]:
        if is_whole and isinstance(values, Sequence):
            return values
        return Spool(compress(values, rows))

    def run(name: str, seed: int, file: Input) -> RunTexts:
        tools = given.scores.get((name, seed), {})
        scores = {tool: kept(columns.converted(one, number)) for tool, one in tools.items()}
        texts, places = columns.texts[file, "hypothesis"], columns.places[file, "hypothesis"]
        if options.scoring.pyter:
            _check_for_pyter(texts, places, None if tokenized else languages.target)
        return RunTexts(name, seed, kept(texts), scores, kept(places))

    test_set = TestSet(
        kept(columns.texts[given.source, "source"]),
        [kept(columns.texts[file, "reference"]) for file in given.references],
        None if tokenized else languages.target,
        kept(columns.syntaxes),
        None if is_whole else np.flatnonzero(rows),
    )
    runs = [
        run(name, seed, file)
        for name, files in given.outputs.items()
        for seed, file in enumerate(files, 1)
    ]
    shares = np.array([*columns.converted(given.weights, weight)])[rows] if given.weights else None
    if shares is not None and not shares.any():
        raise UserError(
            f"{given.weights}: every weight is 0. Give how often each line is asked for."
        )
    sources = counted(
        zip(test_set.sources, test_set.syntaxes, strict=True),
        "sources measured",
        len(test_set.sources),
    )
    splitter = None if tokenized else languages.source
    return ScoredTexts(
        codes,
        test_set,
        runs,
        options,
        lengths=[source_length(text, splitter, syntax) for text, syntax in sources],
        documents=kept(columns.texts[given.documents, "document"]) if given.documents else None,
        labels=kept(columns.texts[given.labels, "value"]) if given.labels else None,
        weights=shares,
        caveat=note,
    )


def score(
    codes: Languages,
    given: Given,
    columns: AlignedTexts,
    options: Options,
    overruled: Sequence[Doubt],
) -> Segments:
    sources = columns.texts[given.source, "source"]
    references = [columns.texts[file, "reference"] for file in given.references]
    rows = can_be_scored(sources, references)
    checks = ", ".join(dict.fromkeys(doubt.check for doubt in overruled))
    scored = _scored(codes, given, columns, options, rows, checks and f"overruled: {checks}")
    if rows.all():
        return Segments(scored, None)
    only_flags = options._replace(scoring=Scoring(semantic=options.scoring.semantic))
    bare = Given(given.source, [], given.outputs)
    return Segments(scored, _scored(codes, bare, columns, only_flags, ~rows, ""))
