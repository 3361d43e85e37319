"""The tables `quality`, `summary`, `comparisons`, and the `gaps` of short texts."""

from collections.abc import Iterator

import numpy as np

from shortmt.metrics.bleu import TOKENIZED_BLEU
from shortmt.metrics.measures import REFERENCE_SCORES, flag_columns, lowest, metrics_for
from shortmt.metrics.sums import Sums
from shortmt.metrics.ter import ERROR_TYPES
from shortmt.statistics import paper
from shortmt.statistics.counts import Counts, Mask
from shortmt.statistics.plans import BASELINE
from shortmt.statistics.scored import Row, Scored, Term, notes, with_columns
from shortmt.text.buckets import ALL
from shortmt.text.languages import languages_of

TOTALS = ("segments", "ref_tokens", "hyp_tokens", *ERROR_TYPES)
NO_FOUR_GRAMS = "BLEU is 0 by definition: no output has four tokens"
# Every other flag and score follows these columns, in the tables of records that have it.
_FIRST = ("empty", "invented", "repetition", "runaway", "copy", "number", "placeholder")
_FLAGS = [*_FIRST, *(f"{flag}_rate" for flag in _FIRST)]
SCORES = " ".join([*TOTALS, *REFERENCE_SCORES, *_FLAGS, "at_limit", "note"])


def _bleu_note(sums: Sums, index: int) -> str:
    """Return a note if no output has a 4-gram. `index` selects a seed, or a bootstrap resample."""
    if "bleu_total4" not in sums:
        return ""
    blank = (sums["segments"][index] > 0) & (sums["bleu_total4"][index] == 0)
    return NO_FOUR_GRAMS if np.any(blank) else ""


def scores(counts: Counts, rows: Mask, note: str = "") -> Iterator[Row]:
    """For each seed, the totals and metrics of some segments."""
    sums = counts.sums(rows)
    figures = {name: sums[name] for name in (*TOTALS, "at_limit", "weight") if name in sums}
    figures |= {flag: sums[column] for flag, column in flag_columns(sums).items()}
    figures |= {name: metric(sums) for name, metric in metrics_for(sums).items()}
    for seed in range(counts.values.shape[1]):
        row = {name: float(values[seed]) for name, values in figures.items()}
        yield row | {"note": notes(note, _bleu_note(sums, seed))}


@with_columns(f"system seed split bucket {SCORES}")
def quality(scored: Scored) -> Iterator[Row]:
    for system in scored.pair.systems:
        counts, note = scored.quality(system.name), scored.note(system)
        for split in scored.splits_of(system):
            for bucket, rows in scored.by_bucket(split):
                where = {"system": system.name, "split": split, "bucket": bucket}
                for seed, row in zip(system.seeds, scores(counts, rows, note), strict=True):
                    yield where | {"seed": seed} | row


def _published(scored: Scored) -> dict[tuple[str | None, str, str, str], tuple[float, ...]]:
    """The paper's mean, and its sd if it gives one, by split, bucket, system and metric."""
    found: dict[tuple[str | None, str, str, str], tuple[float, ...]] = {
        (paper.PAPERS_SPLIT, scored.buckets.labels[0], system, metric): figures
        for system, own in paper.results(scored.pair.name, scored.buckets).items()
        for metric, figures in own.items()
    }
    if whole := paper.WHOLE.get(languages_of(scored.pair.name)):
        found[scored.split_of_part(whole[0]), ALL, BASELINE, TOKENIZED_BLEU] = whole[1:]
    return found


@with_columns("system split bucket metric mean sd seeds low high segments paper_mean paper_sd note")
def summary(scored: Scored) -> Iterator[Row]:
    published = _published(scored)
    for split in scored.splits:
        systems = [system for system in scored.pair.systems if split in scored.splits_of(system)]
        for bucket, rows in scored.by_bucket(split):
            bootstrap = scored.bootstrap(rows)
            for system in systems:
                sums, note = bootstrap.sums(scored.quality(system.name)), scored.note(system)
                exposures = bootstrap.exposures(scored.quality(system.name))
                for name, metric in metrics_for(sums).items():
                    values = metric(sums)
                    found = bootstrap.estimate(values, exposure=exposures.get(name))
                    seeds, theirs = values[0], published.get((split, bucket, system.name, name), ())
                    yield {
                        "system": system.name,
                        "split": split,
                        "bucket": bucket,
                        "metric": name,
                        "mean": found.effect,
                        "sd": seeds.std(ddof=1) if len(seeds) > 1 else np.nan,
                        "seeds": len(seeds),
                        "low": np.maximum(found.low, lowest(name)),
                        "high": found.high,
                        "segments": rows.sum(),
                        **dict(zip(("paper_mean", "paper_sd"), theirs, strict=False)),
                        "note": notes(note, _bleu_note(sums, 0) if name == "bleu" else ""),
                    }


@with_columns("system baseline split bucket metric delta low high p segments resampled note")
def comparisons(scored: Scored) -> Iterator[Row]:
    baseline = scored.pair.baseline
    others = [system for system in scored.pair.systems if system != baseline]
    for split in scored.splits_of(baseline) if others else ():
        systems = [system for system in others if split in scored.splits_of(system)]
        for bucket, rows in scored.by_bucket(split):
            bootstrap = scored.bootstrap(rows)
            # Many systems share what they are judged against.
            judges = {scored.pair.against(system).name for system in systems}
            sums_of = {name: bootstrap.sums(scored.quality(name)) for name in judges}
            exposures = bootstrap.exposures(scored.quality(baseline.name))
            for system in systems:
                against = scored.pair.against(system)
                after, before = bootstrap.sums(scored.quality(system.name)), sums_of[against.name]
                note = notes(scored.note(system), scored.note(against))
                shared = [count for count in after if count in before]
                for name, metric in metrics_for(shared).items():
                    terms = (system, metric(after)), (against, -metric(before))
                    found = scored.contrast(bootstrap, *terms, exposure=exposures.get(name))
                    blank = [_bleu_note(sums, 0) for sums in (before, after) if name == "bleu"]
                    yield {
                        "system": system.name,
                        "baseline": against.name,
                        "split": split,
                        "bucket": bucket,
                        "metric": name,
                        **found.cells("delta"),
                        "p": found.p,
                        "segments": rows.sum(),
                        "resampled": bootstrap.resampled if rows.any() else "",
                        "note": notes(note, found.note, *blank),
                    }


@with_columns("system split metric short rest delta low high p segments segments_rest note")
def gaps(scored: Scored) -> Iterator[Row]:
    for system in scored.pair.systems:
        counts = scored.quality(system.name)
        for split in scored.splits_of(system):
            short = scored.splits[split] & (scored.bucket == 0)
            rest = scored.splits[split] & ~short
            if not (short.any() and rest.any()):
                continue
            gap = scored.gaps(short, rest, Term(system, counts))
            sums = counts.sums(short), counts.sums(rest)
            for name, metric in metrics_for(counts.columns).items():
                found = gap(name, metric)
                yield {
                    "system": system.name,
                    "split": split,
                    "metric": name,
                    "short": metric(sums[0]).mean(),
                    "rest": metric(sums[1]).mean(),
                    **found.cells("delta"),
                    "p": found.p,
                    "segments": short.sum(),
                    "segments_rest": rest.sum(),
                    "note": notes(scored.note(system), found.note),
                }
