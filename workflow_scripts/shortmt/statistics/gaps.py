"""The table `gaps`: each system's figures on short texts against its figures on the rest."""

from collections.abc import Iterator

from shortmt.metrics.measures import metrics_for
from shortmt.statistics.scored import Row, Scored, Term, notes

COLUMNS = "system split metric short rest delta low high p segments segments_rest note"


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
                    "delta": found.effect,
                    "low": found.low,
                    "high": found.high,
                    "p": found.p,
                    "segments": short.sum(),
                    "segments_rest": rest.sum(),
                    "note": notes(scored.note(system), found.note),
                }
