"""Scores and flags that compare meanings, from a multilingual sentence encoder."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import chain, starmap
from typing import Any

from shortmt import facts
from shortmt.metrics.base import Batch, Metric
from shortmt.metrics.flags import FLAGS, Flags
from shortmt.metrics.options import MetricOptions
from shortmt.metrics.semantic.embedding import embedder_of
from shortmt.metrics.semantic.encoders import ENCODERS, folder_of, require_extra, require_languages
from shortmt.metrics.sums import Statistic, mean_of
from shortmt.parallel import mapped, workers_for
from shortmt.progress import warn_once
from shortmt.spool import in_blocks
from shortmt.text.languages import labels_of

# Records hold each flag's probability under its name, and 0 or 1 under `<flag>_flag`.
SEMANTIC_FLAGS = ("hallucination", "addition", "omission", "wrong_language")
RATES = {f"{flag}_rate": f"{flag}_flag" for flag in SEMANTIC_FLAGS}
# An encoder hardly notices these faults, so they put a line in the upper half of `priority`.
PLAINLY_BROKEN = tuple(flag for flag in FLAGS if flag not in ("copy", "punctuation"))
LINES_AT_ONCE = 250  # A worker's share.


def embed_ahead(
    scoring: MetricOptions, texts: Iterable[tuple[str, str]], meanwhile: Callable[[], object]
) -> None:
    """`Embedder.embed_ahead`, for texts that will be scored. Each comes with its syntax."""
    require_extra()
    from shortmt.metrics.semantic.signals import wording

    embedder = embedder_of(ENCODERS[str(scoring.semantic)], scoring.precision)
    embedder.embed_ahead(starmap(wording, texts), meanwhile)


class Semantic(Metric):
    """docs/metrics.md describes each score and flag, and how far it agrees with people."""

    better = "higher"
    needs_reference = False
    runs_a_model = True
    version = 3
    counts = ("similarity", "priority", *SEMANTIC_FLAGS, *RATES.values())
    counts_with_reference = ("similarity_reference", "adequacy")

    def require_languages(self, scoring: MetricOptions, codes: Sequence[str]) -> None:
        require_languages(
            str(scoring.semantic),
            codes,
            "Leave out --semantic, which is `scoring.semantic` in a study, or choose other "
            "languages, as --locales does in a folder.",
        )

    def fetch(self, scoring: MetricOptions) -> None:
        folder_of(ENCODERS[str(scoring.semantic)])

    def signature(self, scoring: MetricOptions) -> str:
        encoder = ENCODERS[str(scoring.semantic)]
        model = f"{encoder.repository}@{encoder.revision[:7]}"
        precision = embedder_of(encoder, scoring.precision).precision
        return f"model:{model}|layer:{encoder.layer}|precision:{precision}|detectors:{self.version}"

    def count(self, batch: Batch) -> Mapping[str, Any]:
        require_extra()
        from shortmt.metrics.semantic.detectors import record
        from shortmt.metrics.semantic.signals import measure_with, wording

        encoder = str(batch.scoring.semantic)
        given = zip(batch.sources, batch.outputs, batch.references, batch.syntaxes, strict=True)
        lines = [
            [wording(text, syntax) for text in (source, output, *references)]
            for source, output, references, syntax in given
        ]
        left_out = set() if any(batch.references) else set(self.counts_with_reference)
        languages = (batch.source_language, batch.language)
        if not labels_of(batch.language):
            left_out |= {"wrong_language", "wrong_language_flag"}
            warn_once(
                f"The language identifier does not know '{batch.language}', so the flag "
                "`wrong_language` is left out."
            )
        embedder = embedder_of(ENCODERS[encoder], batch.scoring.precision)
        embedded = embedder.embed(chain(*lines))

        def records(some: list[list[str]]) -> list[dict[str, Any]]:
            return [record(one, encoder, languages) for one in measure_with(embedded, some)]

        shares = list(in_blocks(lines, LINES_AT_ONCE))
        rows = list(chain(*mapped(records, shares, min(len(shares), workers_for()))))
        facts.note(precision=embedder.precision)
        surface = Flags().count(batch)
        for index, row in enumerate(rows):
            if any(surface[flag][index] for flag in PLAINLY_BROKEN):
                row["priority"] = (1 + row["priority"]) / 2
        columns = (*self.counts, *self.counts_with_reference, "added_spans", "omitted_spans")
        return {name: [row[name] for row in rows] for name in columns if name not in left_out}

    def statistics(self) -> dict[str, Statistic]:
        return self.statistics_of((*self.counts, *self.counts_with_reference))

    def statistics_of(self, counts: Collection[str]) -> dict[str, Statistic]:
        scores = (name for name in ("similarity", *self.counts_with_reference) if name in counts)
        rates = {rate: mean_of(flag, 100) for rate, flag in RATES.items() if flag in counts}
        return {name: mean_of(name) for name in scores} | rates
