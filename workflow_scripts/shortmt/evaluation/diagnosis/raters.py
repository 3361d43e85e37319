"""People's additions, omissions and mistranslations by length, beside TER's on the same lines."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shortmt.errors import UserError
from shortmt.formats.labels.matching import match_systems
from shortmt.formats.labels.tidy import Labels
from shortmt.metrics.sums import Sums, Values, ratio
from shortmt.report.names import EDITS
from shortmt.report.raters import GAP, TAKEN_FOR
from shortmt.statistics.counts import Counts, Mask
from shortmt.statistics.intervals import Bootstrap, Estimate, Exposure, allowing_for, are_clear
from shortmt.statistics.texts import ScoredTexts
from shortmt.tsv import rows_where

POOLED, REST = "all systems", "rest"
UNITS = {"100 words": "words", "100 segments": "translations"}
COLUMNS = "pair system bucket error judge per translations count mean low high p note"
NOTHING = Estimate(np.nan, np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class RaterErrors:
    table: pd.DataFrame
    findings: list[str]
    warnings: list[str]
    """What could not be matched."""


@dataclass(frozen=True)
class _Frequency:
    """A count for each 100 words or segments, or else a mean score."""

    judge: str
    per: str

    @property
    def unit(self) -> str:
        return UNITS.get(self.per, "translations")

    def values(self, sums: Sums) -> Values:
        return (100 if self.per in UNITS else 1) * ratio(sums[self.judge], sums[self.unit])

    def estimate(self, draws: Bootstrap, sums: Sums) -> Estimate:
        trials = float(sums[self.unit][0, 0])
        if not trials:
            return NOTHING
        exposure = Exposure(trials, False) if self.per in UNITS else None
        return draws.estimate(self.values(sums), exposure=exposure)


def _by_line(scored: ScoredTexts, rated: pd.DataFrame, records: pd.DataFrame, error: str) -> Any:
    """One system's counts for each line. They are 0 where people were not asked about `error`."""
    frame = pd.DataFrame({"translations": 1, "words": scored.lengths, "raters": rated[error]})
    if error in TAKEN_FOR and "ref_tokens" in records:
        frame["ter"] = records[TAKEN_FOR[error]].to_numpy()
    return frame.where(frame["raters"].notna(), 0, axis=0)


def _rows(scored: ScoredTexts, frame: pd.DataFrame, error: str) -> Iterator[dict[str, Any]]:
    counts, rated = Counts.of([frame], len(frame)), frame["translations"].to_numpy() > 0
    judges = [judge for judge in ("raters", "ter") if judge in frame]
    rates = [
        _Frequency(j, per) for j in judges for per in (UNITS if error in TAKEN_FOR else ["segment"])
    ]
    short, rest = rated & scored.short_test, rated & ~scored.short_test

    def row(bucket: str, rate: _Frequency, lines: Mask, found: Estimate) -> dict[str, Any]:
        is_counted = error in TAKEN_FOR and bucket != GAP and lines.any()
        return {
            "bucket": bucket,
            "error": error,
            "judge": rate.judge,
            "per": rate.per,
            "translations": int(frame["translations"][lines].sum()),
            "count": frame[rate.judge][lines].sum() if is_counted else np.nan,
            **found.cells("mean"),
            "p": found.p if bucket == GAP else np.nan,
            "note": found.note if np.isnan(found.low) else "",
        }

    for bucket, lines in (*scored.by_bucket("test"), (REST, rest)):
        draws = scored.bootstrap(lines & rated)
        sums = draws.sums(counts)
        yield from (row(bucket, one, lines & rated, one.estimate(draws, sums)) for one in rates)
    draws = scored.bootstrap(rated)
    groups = [(group, group.sums(counts)) for group in map(draws.within, (short, rest))]
    for rate in rates:
        gap = NOTHING
        if short.any() and rest.any():
            together = draws.estimate(rate.values(groups[0][1]) - rate.values(groups[1][1]))
            gap = allowing_for(together, *(rate.estimate(*group) for group in groups))
        yield row(GAP, rate, rated, gap)


def _verdicts(gaps: pd.DataFrame) -> list[str]:
    """`more`, `fewer` or an empty string for each row, after Holm's correction."""
    return list(np.where(are_clear(gaps["p"]), np.where(gaps["mean"] > 0, "more", "fewer"), ""))


def _short_against_rest(scored: ScoredTexts, table: pd.DataFrame) -> Iterator[str]:
    rows = table[table["error"].isin(list(TAKEN_FOR))]
    if rows.empty:
        return
    system, short = rows["system"].iloc[-1], scored.buckets.labels[0]
    whose = "Over all rated systems" if system == POOLED else f"For {system}"
    means = rows[rows["system"] == system].set_index(["error", "judge", "per", "bucket"])["mean"]
    gaps = rows_where(rows, bucket=GAP, judge="raters", per="100 words")
    own = gaps[gaps["system"] == system].dropna(subset="mean")
    if own.empty:
        yield "The rated lines are all short or all longer, so they cannot be compared by length."

    def both(error: str, judge: str, per: str) -> str:
        return " against ".join(f"{means[error, judge, per, one]:.2f}" for one in (short, REST))

    for gap, verdict in zip(own.to_dict("records"), _verdicts(own), strict=True):
        error = gap["error"]
        interval = f"95% interval {gap['low']:+.2f} to {gap['high']:+.2f}"
        said = (
            f"{whose}, people found {verdict or 'not clearly more or fewer'} {error}s per word on "
            f"short texts than on the rest: {both(error, 'raters', '100 words')} per 100 source "
            f"words ({gap['mean']:+.2f}, {'no interval' if np.isnan(gap['low']) else interval}), "
            f"and {both(error, 'raters', '100 segments')} per 100 segments."
        )
        if (error, "ter", "100 words", short) in means.index:
            said += (
                f" On the same lines, TER counts {both(error, 'ter', '100 words')} "
                f"{EDITS[TAKEN_FOR[error]]} words per 100 source words."
            )
        single = gaps[(gaps["error"] == error) & (gaps["system"] != system)]
        for word in ("more", "fewer"):
            if names := list(single["system"][[one == word for one in _verdicts(single)]]):
                said += f" Systems with clearly {word} on short texts: {', '.join(names)}."
        yield said


def _ranking(scored: ScoredTexts, rated: dict[str, pd.DataFrame]) -> Iterator[str]:
    """Compare each system's human score with the first's, on short lines rated for both."""
    (baseline, first), *others = rated.items()
    found = {}
    for system, own in others:
        change = (own["score"] - first["score"]).to_numpy()
        if (lines := scored.short_test & ~np.isnan(change)).any():
            draws = scored.bootstrap(lines)
            weights = draws.weights(lines)
            means = weights @ change[lines] / weights.sum(axis=1)
            found[system] = draws.estimate(means[:, None], is_difference=True)
    groups: dict[str, list[str]] = {}
    clear = are_clear(one.p for one in found.values())
    for (system, one), is_clear in zip(found.items(), clear, strict=True):
        if is_clear:
            verdict = "better than" if one.effect > 0 else "worse than"
            groups.setdefault(verdict, []).append(f"{system} by {one}")
        else:
            groups.setdefault("not clearly better or worse than", []).append(system)
    for verdict, systems in sorted(groups.items()):
        yield f"People scored these {verdict} {baseline} on short texts: {', '.join(systems)}."


def rater_errors(scored: ScoredTexts, *labels: Labels) -> RaterErrors:
    """Match people's labels to a diagnosis's lines, and count their errors by system and length.

    Raises:
        UserError: If no label matches any line.
    """
    given = pd.concat([one.table for one in labels], ignore_index=True)
    outputs = {
        system.name: [scored.test_text(system, seed) for seed in system.seeds]
        for system in scored.pair.systems
    }
    matches, warnings = match_systems(given, scored.test_set.sources, outputs)
    if not matches:
        files = ", ".join(str(one.files[0]) for one in labels if one.files) or "the labels"
        raise UserError(
            f"No rated translation in {files} is among the outputs. Check that the labels are for "
            "these texts, and name the systems as they do.\n" + "\n".join(warnings)
        )
    rated, records = {}, {}
    for system in (one for one in scored.pair.systems if one.name in matches):
        seed, rows = matches[system.name]
        rated[system.name] = given[["score", *TAKEN_FOR]].reindex(rows).reset_index(drop=True)
        records[system.name] = scored.records(system, system.seeds[seed])
    errors = [
        e for e in (*TAKEN_FOR, "score") if any(one[e].notna().any() for one in rated.values())
    ]
    if not errors:
        warnings.append("The labels have no scores, additions, omissions or mistranslations.")
    frames = {s: {e: _by_line(scored, rated[s], records[s], e) for e in errors} for s in rated}
    if len(frames) > 1:
        frames[POOLED] = {error: sum(own[error] for own in frames.values()) for error in errors}
    table = pd.DataFrame(
        [
            {"pair": scored.pair.name, "system": system, **row}
            for system, own in frames.items()
            for error, frame in own.items()
            for row in _rows(scored, frame, error)
        ],
        columns=COLUMNS.split(),
    )
    findings = [*_short_against_rest(scored, table), *_ranking(scored, rated)]
    return RaterErrors(table, findings, warnings)
