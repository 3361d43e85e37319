"""How the effect behind each kind of claim is measured."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf

from shortmt.metrics.measures import REFERENCE_SCORES
from shortmt.metrics.sums import Statistic
from shortmt.remedies.registry import REMEDIES
from shortmt.statistics.counts import Mask
from shortmt.statistics.intervals import Estimate
from shortmt.statistics.plans import BASELINE, SystemPlan, as_word
from shortmt.statistics.scored import Term, notes
from shortmt.study.schema.systems import BUILT_IN, KNOBS
from shortmt.study.tables.evidence import Evidence

# What shows whether a gain in TER came from dropping words.
BESIDE_TER = ("chrf", "under_ratio", "length_ratio")


class NotRun(Exception):
    """The study lacks what a claim needs."""


def noted(estimate: Estimate, *parts: str) -> Estimate:
    return replace(estimate, note=notes(*parts, estimate.note))


class Effects:
    """Measures the effects that claims test. A difference is the first term minus the second.

    Translation scores are measured on test, and calibration and uncertainty on dev.
    """

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.used: dict[str, SystemPlan] = {}
        """The systems asked for so far, on which the current claim rests."""

    def system(self, name: str, analysis: str | None = None) -> SystemPlan:
        system = self.evidence.pair.system(name)
        if system is None:
            raise NotRun(f"the study has no system '{name}'")
        if analysis and analysis not in system.analyses:
            raise NotRun(f"the analysis '{analysis}' is not run for '{name}'")
        self.used[name] = system
        return system

    def _comparable(self, name: str, against: str, *named: str) -> str:
        """Raise `NotRun` if two systems differ in any key other than those `named`.

        Otherwise return a caveat for the reader, which may be empty.
        """
        systems = self.system(name), self.system(against)
        ready_made = [one.name for one in systems if one.kind == "ready-made"]
        # How ready-made output was produced is unknown, so two such systems' names are trusted.
        allowed = {*named, "hypotheses"} if len(ready_made) == 2 else set(named)
        if others := [key for key in systems[0].differences(systems[1]) if key not in allowed]:
            raise NotRun(
                f"'{name}' and '{against}' were not trained alike: they also differ in "
                + ", ".join(f"`{key}`" for key in others)
            )
        return notes(*(f"{one} is ready-made: its data is not checked" for one in ready_made))

    def _quality(self, name: str, sign: int = 1) -> Term:
        return Term(self.system(name), self.evidence.quality(name), sign)

    def rows(self, split: str, bucket: int | None) -> Mask:
        """A split's segments in one bucket or, for None, in all but the short one."""
        index = self.evidence.bucket
        rows: Mask = self.evidence.splits[split] & (
            index > 0 if bucket is None else index == bucket
        )
        if not rows.any():
            label = "the longer buckets" if bucket is None else self.evidence.buckets.labels[bucket]
            raise NotRun(f"{split} has no segment in {label}")
        return rows

    def gaps(
        self, split: str, *terms: Term, other: int | None = None
    ) -> Callable[[str, Statistic], Estimate]:
        """Estimates a metric on short texts, minus that on the bucket `other` or on the rest."""
        return self.evidence.gaps(self.rows(split, 0), self.rows(split, other), *terms)

    def on_short(self, split: str, name: str, metric: Statistic, *terms: Term) -> Estimate:
        draws = self.evidence.bootstrap(self.rows(split, 0))
        return self.evidence.contrast(
            draws,
            *((term.system, term.sign * metric(draws.sums(term.counts))) for term in terms),
            exposure=draws.exposures(terms[0].counts).get(name),
        )

    def change(self, metric: str, *terms: Term) -> Estimate:
        """The sum of `terms` in a score against the references, on short test texts."""
        return self.on_short("test", metric, REFERENCE_SCORES[metric], *terms)

    def beside_ter(self, *terms: Term) -> str:
        return ", ".join(f"{name} {self.change(name, *terms).effect:+.2f}" for name in BESIDE_TER)

    def by_length(self, metric: str, other: int | None = None) -> Estimate:
        gap = self.gaps("test", self._quality(BASELINE), other=other)
        return gap(metric, REFERENCE_SCORES[metric])

    def _loss_on_short(self, system: str) -> Estimate:
        """A system's TER above the baseline's: on short texts, minus that on the rest."""
        gap = self.gaps("test", self._quality(system), self._quality(BASELINE, -1))
        return gap("ter", REFERENCE_SCORES["ter"])

    def neural_gain(self) -> Estimate:
        """The baseline's gain in TER over `pbsmt`: on short texts, minus that on the rest."""
        # Neither kind of system has the other's settings, so these are no second difference.
        sections = ("phrase_based.", "model.", "training.", "decoding.")
        differences = self.system("pbsmt").differences(self.system(BASELINE))
        own = [key for key in differences if key.startswith(sections)]
        caveat = self._comparable("pbsmt", BASELINE, "phrase_based", "hypotheses", *own)
        pbsmt = self.system("pbsmt")
        if any(record["capped"] for record in self.evidence.training(pbsmt).values()):
            raise NotRun(f"pbsmt had less data than the baseline: {self.evidence.note(pbsmt)}")
        return noted(self._loss_on_short("pbsmt"), caveat)

    def as_built_in(self, system: str, against: str = BASELINE) -> str:
        """Check that `system` differs from `against` only in the built-in system's keys.

        It may also differ in how that remedy is tuned, if `against` does not use the remedy.
        Raises `NotRun` if it differs in more. Otherwise returns a caveat, which may be empty.
        """
        keys, (own, other) = BUILT_IN.get(system, {}), map(self.system, (system, against))
        knobs = {
            knob
            for remedy in REMEDIES.values()
            if (keys.keys() - other.recipe.keys()) & remedy.system_keys().keys()
            for knob in (*remedy.study_keys(), *KNOBS & remedy.system_keys().keys())
        }
        tuned = [key for key in own.differences(other) if key.partition(".")[0] in knobs]
        caveat = self._comparable(system, against, *keys, *tuned)
        stated = ", ".join(f"{k}={as_word(own.recipe.get(k))}" for k in tuned if k not in keys)
        chosen = (f"{one.name} was chosen on dev" for one in (own, other) if one.point)
        return notes(stated and f"{system} has {stated}", *chosen, caveat)

    def remedy(self, system: str, metric: str, against: str = BASELINE) -> Estimate:
        caveat = self.as_built_in(system, against)
        terms = self._quality(system), self._quality(against, -1)
        beside = self.beside_ter(*terms) if metric == "ter" else ""
        return noted(self.change(metric, *terms), beside, caveat)

    def thinning(self) -> Estimate:
        """What `thin` loses in TER on short texts, minus what it loses on the rest."""
        if (share := self.system("thin").thin) is None:
            raise NotRun("the system called 'thin' has no key `thin`")
        self.as_built_in("thin")
        return noted(self._loss_on_short("thin"), f"with {100 * share:g}% of the short pairs")

    def length_ratio(self, system: str) -> Estimate:
        plan = self.system(system)
        if plan.misnamed:
            raise NotRun(f"'{system}' is a Transformer: give it `architecture: lstm`")
        if plan.rewarded or plan.candidates:
            raise NotRun(f"a remedy chooses the output of '{system}', and so sets its length")
        draws = self.evidence.bootstrap(self.evidence.splits["test"])
        sums = draws.sums(self.evidence.quality(system))
        return draws.estimate(REFERENCE_SCORES["length_ratio"](sums))


ABOVE, BELOW = (0, inf), (-inf, 0)


@dataclass(frozen=True)
class Claim:
    statement: str
    source: str
    region: tuple[float, float]
    """The range in which the effect lies if the claim is true."""
    effect: Callable[[Effects], Estimate]
    published: str | None = None
    """The system whose TER gain the paper reports, if any. Other claims rest on its plots alone."""
    also_above_zero: Callable[[Effects], Estimate] | None = None
    """A second effect that must be positive. Either effect can contradict the claim."""

    def verdict(self, estimate: Estimate) -> str:
        low, high = self.region
        least, most = (
            (estimate.effect,) * 2 if estimate.is_certain else (estimate.low, estimate.high)
        )
        if low < least and most < high:
            return "holds"
        if most < low or high < least:
            return "contradicted"
        return "undecided"

    @property
    def expected(self) -> str:
        low, high = self.region
        if low == -inf:
            return f"below {high:g}"
        return f"above {low:g}" if high == inf else f"between {low:g} and {high:g}"
