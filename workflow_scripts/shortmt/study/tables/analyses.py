"""The `analyses` table: each analysis over all seeds, with intervals."""

from collections.abc import Iterator

import numpy as np

from shortmt.statistics.intervals import Estimate
from shortmt.statistics.scored import Row
from shortmt.study.analyses import ANALYSES
from shortmt.study.tables.evidence import Evidence


def signed_row(metric: str, found: Estimate) -> Row:
    return {"metric": metric, "mean": found.effect, "low": found.low, "high": found.high}


def unsigned_row(metric: str, found: Estimate) -> Row:
    """Return a table row for a non-negative metric, with its confidence interval clipped at 0."""
    return signed_row(metric, found) | {"low": np.maximum(found.low, 0)}


def analyses(evidence: Evidence) -> Iterator[Row]:
    for analysis, kind in ANALYSES.items():
        for system in evidence.systems_with(analysis):
            about = {"analysis": analysis, "system": system.name, "note": evidence.note(system)}
            yield from (about | row for row in kind.estimates(evidence, system))
