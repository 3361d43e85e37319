"""What a human translation scores, in a study whose test set has a second reference."""

from shortmt.metrics.registry import Scoring
from shortmt.statistics.texts import RunTexts, ScoredTexts, second_against_first
from shortmt.study.tables.evidence import Evidence
from shortmt.text.languages import codes_of, languages_of


def against_first_reference(evidence: Evidence, scoring: Scoring) -> ScoredTexts | None:
    """Score the second reference and every run on test, against the first reference alone."""
    if len(evidence.test_set.references) < 2:
        return None
    pair, segments = evidence.pair, evidence.segments[evidence.splits["test"]]
    runs = [
        RunTexts(system.name, seed, evidence.test_text(system, seed))
        for system in pair.systems
        for seed in system.seeds
    ]
    return second_against_first(
        languages_of(pair.name),
        evidence.test_set,
        runs,
        evidence.buckets,
        evidence.statistics,
        scoring,
        segments[evidence.buckets.unit].tolist(),
        [str(number or "") for number in segments["document"]],
        None,
        codes_of(pair.name),
    )
