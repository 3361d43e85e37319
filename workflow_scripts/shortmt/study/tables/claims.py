"""The papers' claims, and the `claims` table with a verdict on each."""

from collections.abc import Iterator
from dataclasses import replace

from shortmt.registry import merged
from shortmt.statistics import paper
from shortmt.statistics.plans import BASELINE
from shortmt.statistics.scored import Row, notes, with_columns
from shortmt.study.analysis_base import ANALYSES
from shortmt.study.tables.convergence import caveat
from shortmt.study.tables.effects import ABOVE, BELOW, Claim, Effects, NotRun
from shortmt.study.tables.evidence import Evidence

_ON_SCORES = {
    "short-worse": Claim(
        "Neural TER is higher on short texts than in the next bucket",
        "Wan, figure 1",
        ABOVE,
        lambda e: e.by_length("ter", other=1),
    ),
    "nmt-gain-small": Claim(
        "Neural beats phrase-based by less TER on short texts than on the rest",
        "Wan, figure 1",
        BELOW,
        Effects.neural_gain,
    ),
    "short-over": Claim(
        "Short texts are over-translated more than the rest",
        "Wan, figure 3",
        ABOVE,
        lambda e: e.by_length("over_ratio"),
    ),
    "short-mistranslation": Claim(
        "Short texts are mistranslated more than the rest",
        "Wan, figure 3",
        ABOVE,
        lambda e: e.by_length("mistranslation_ratio"),
    ),
    "long-misorder": Claim(
        "Short texts are misordered less than the rest",
        "Wan, figure 3",
        BELOW,
        lambda e: e.by_length("misorder_ratio"),
    ),
    "upsample-helps": Claim(
        "Upsampling lowers TER on short texts",
        "Wan, table 3",
        BELOW,
        lambda e: e.remedy("upsample", "ter"),
        published="upsample",
    ),
    "upsample-over": Claim(
        "Upsampling lowers over-translation of short texts",
        "Wan, figure 5",
        BELOW,
        lambda e: e.remedy("upsample", "over_ratio"),
    ),
    "upsample-under": Claim(
        "Upsampling raises under-translation of short texts",
        "Wan, figure 5",
        ABOVE,
        lambda e: e.remedy("upsample", "under_ratio"),
    ),
    "sentences-beat-tokens": Claim(
        "Balancing sentences gives lower TER on short texts than balancing tokens",
        "Wan, footnote 6",
        BELOW,
        lambda e: e.remedy("upsample", "ter", against="upsample-tokens"),
    ),
    "thin-hurts": Claim(
        "Fewer short training pairs raise TER on short texts more than on the rest",
        "Wan's explanation",
        ABOVE,
        Effects.thinning,
    ),
    "tm-helps": Claim(
        "Memory lowers TER on short texts",
        "Wan, table 4",
        BELOW,
        lambda e: e.remedy("tm", "ter"),
        published="tm",
    ),
    "tm-mistranslation": Claim(
        "Memory lowers mistranslation of short texts",
        "Wan, figure 7",
        BELOW,
        lambda e: e.remedy("tm", "mistranslation_ratio"),
    ),
    "tm-under": Claim(
        "Memory lowers under-translation of short texts",
        "Wan, figure 7",
        BELOW,
        lambda e: e.remedy("tm", "under_ratio"),
    ),
    "tm-over": Claim(
        "Memory raises over-translation of short texts",
        "Wan, figure 7",
        ABOVE,
        lambda e: e.remedy("tm", "over_ratio"),
    ),
    "right-length": Claim(
        "The LSTM's output is within 5% of the reference's length",
        "Shi",
        (95, 105),
        lambda e: e.length_ratio("lstm"),
    ),
}
# The papers' claims come in the order in which the papers make them, and any others after.
_ORDER = """
    short-worse nmt-gain-small short-over short-mistranslation long-misorder beam-under
    alpha-over tuning-no-help short-miscalibrated upsample-helps upsample-over
    upsample-calibrates upsample-under sentences-beat-tokens thin-hurts can-most-uncertain
    short-uncertain tm-helps tm-mistranslation tm-under tm-certainty tm-over right-length
    toy-counter length-probe
""".split()  # noqa: SIM905
_EVERY = merged("claim", [_ON_SCORES, *(analysis.claims() for analysis in ANALYSES.values())])
CLAIMS = {name: _EVERY[name] for name in (*_ORDER, *_EVERY)}


@with_columns("claim effect low high verdict expected paper statement source note")
def claims(evidence: Evidence) -> Iterator[Row]:
    effects, published = Effects(evidence), paper.results(evidence.pair.name, evidence.buckets)
    # Installing a plug-in must not change the tables of a study that does not use it.
    unused = (a for a in ANALYSES if a not in ANALYSES.built_in and not evidence.systems_with(a))
    hidden = {name for analysis in unused for name in ANALYSES[analysis].claims()}
    for name, claim in CLAIMS.items():
        if name in hidden:
            continue
        row: Row = {"claim": name, "expected": claim.expected}
        row |= {"statement": claim.statement, "source": claim.source}
        if published and claim.published:
            row["paper"] = published[claim.published]["ter"][0] - published[BASELINE]["ter"][0]
        effects.used.clear()
        try:
            found = claim.effect(effects)
        except NotRun as reason:
            yield row | {"verdict": "not-run", "note": str(reason)}
        else:
            verdicts = [claim.verdict(found)]
            if claim.also_above_zero:
                verdicts.append(
                    replace(claim, region=ABOVE).verdict(claim.also_above_zero(effects))
                )
            verdict = min(verdicts, key=("contradicted", "undecided", "holds").index)
            note = notes(found.note, caveat(evidence, *effects.used.values()))
            yield row | found.cells("effect") | {"verdict": verdict, "note": note}
