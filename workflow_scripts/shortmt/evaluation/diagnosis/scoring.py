"""Checks a diagnosis's texts, and scores them. Segments that have no reference are set apart."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from shortmt.errors import UserError
from shortmt.evaluation.inputs import AlignedTexts, Given, number, weight
from shortmt.evaluation.screening import Side, doubts
from shortmt.formats.doubts import Doubt, Overruling
from shortmt.formats.prepared import can_be_scored
from shortmt.formats.roles import TEXT_ROLES, Role
from shortmt.formats.streams import Input
from shortmt.metrics.registry import Scoring
from shortmt.metrics.scorer import load_tools
from shortmt.metrics.semantic import embed_ahead
from shortmt.progress import counted
from shortmt.spool import Spool
from shortmt.statistics.counts import Mask
from shortmt.statistics.intervals import effective_size
from shortmt.statistics.scored import TestSet
from shortmt.statistics.texts import Options, RunTexts, ScoredTexts
from shortmt.text.countable import MAX_TOKENS, too_long
from shortmt.text.languages import Languages, without_varieties
from shortmt.text.tokens import source_length

T = TypeVar("T")
FEWEST_EFFECTIVE = 30


def effective_short(scored: ScoredTexts) -> float:
    """How many equally weighted segments the short ones are worth (Kish's effective size)."""
    if scored.weights is None:
        return int(scored.short_test.sum())
    short = scored.weights[scored.short_test]
    return effective_size(short) if short.any() else 0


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


@dataclass(frozen=True)
class PairTexts:
    """One pair's files, read and aligned, and how they are to be measured."""

    codes: Languages
    given: Given
    columns: AlignedTexts
    options: Options

    @property
    def size(self) -> int:
        """The number of outputs."""
        return len(self.columns.syntaxes) * sum(map(len, self.given.outputs.values()))

    def embed_ahead(self, meanwhile: Callable[[], object]) -> None:
        """Let the encoder of the semantic scores start on the texts, during `meanwhile`."""
        self.options.scoring.require_languages(self.codes)
        columns = (own for (_, role), own in self.columns.texts.items() if role in TEXT_ROLES)
        lines = zip(zip(*columns, strict=True), self.columns.syntaxes, strict=True)
        texts = ((text, syntax) for line, syntax in lines for text in dict.fromkeys(line))
        embed_ahead(self.options.scoring, texts, meanwhile)

    @cached_property
    def _lengths(self) -> NDArray[np.int64]:
        sources = self.columns.texts[self.given.source, "source"]
        language = None if self.options.tokenized else without_varieties(self.codes).source
        measured = counted(sources, "sources measured", len(sources))
        both = zip(measured, self.columns.syntaxes, strict=True)
        return np.fromiter((source_length(text, language, syntax) for text, syntax in both), int)

    def screened(self, overruling: Overruling, locale: str = "") -> list[Doubt]:
        """Refuse files that would give wrong scores. Return the doubts that are overruled."""
        given, languages = self.given, without_varieties(self.codes)

        def side(name: str, file: Input, role: Role) -> Side:
            language = languages.source if role == "source" else languages.target
            texts = self.columns.measured(file, role, language, self.options.tokenized)
            return Side(name, texts, self.columns.places[file, role])

        source, several = side("The source", given.source, "source"), len(given.references) > 1
        references = [
            side(f"Reference {n}" if several else "The reference", file, "reference")
            for n, file in enumerate(given.references, 1)
        ]
        outputs = [
            side(f"{name} (file {seed})" if len(files) > 1 else name, file, "hypothesis")
            for name, files in given.outputs.items()
            for seed, file in enumerate(files, 1)
        ]

        def meanwhile() -> object:
            load_tools(None if self.options.tokenized else languages.target, bool(references))
            return self._lengths

        with closing(doubts(self.codes, source, references, outputs, meanwhile)) as found:
            return overruling.settle(doubt._replace(locale=locale) for doubt in found)

    def scored(self, overruled: Sequence[Doubt]) -> tuple[ScoredTexts, ScoredTexts | None]:
        """The segments that can be scored, and any others, of which only the flags are counted."""
        given, texts, options = self.given, self.columns.texts, self.options
        references = [texts[file, "reference"] for file in given.references]
        rows = can_be_scored(texts[given.source, "source"], references)
        checks = ", ".join(dict.fromkeys(doubt.check for doubt in overruled))
        scored = self._scored(rows, self._lengths, checks and f"overruled: {checks}")
        if rows.all():
            return scored, None
        encoder = Scoring(semantic=options.scoring.semantic, precision=options.scoring.precision)
        only_flags = options._replace(scoring=encoder)
        bare = replace(self, given=Given(given.source, [], given.outputs), options=only_flags)
        return scored, bare._scored(~rows, self._lengths, "")

    def _scored(self, rows: Mask, lengths: NDArray[np.int64], note: str) -> ScoredTexts:
        codes, given, columns, options = self.codes, self.given, self.columns, self.options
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
        shares = None
        if given.weights:
            shares = np.array([*columns.converted(given.weights, weight)])[rows]
            if not shares.any():
                cure = "Give how often each line is asked for."
                raise UserError(f"{given.weights}: every weight is 0. {cure}")
        return ScoredTexts(
            codes,
            test_set,
            runs,
            options,
            lengths=lengths[rows].tolist(),
            documents=kept(columns.texts[given.documents, "document"]) if given.documents else None,
            labels=kept(columns.texts[given.labels, "value"]) if given.labels else None,
            weights=shares,
            caveat=note,
            with_human=True,
        )


def cautions(scored: ScoredTexts, unreferenced: ScoredTexts | None) -> Iterator[str]:
    """Warn where the figures rest on fewer lines than were given."""
    if unreferenced:
        count, first = len(unreferenced.bucket), unreferenced.test_set.line(0)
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
