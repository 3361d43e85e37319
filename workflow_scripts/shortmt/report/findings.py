"""A few plain sentences on what the tables show. Every number in them comes from the records.

Most are on two kinds of difference: short texts from the rest, and systems from the baseline.
With many systems, those with one verdict share a sentence.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from shortmt.metrics.measures import FLAG_RATES, REFERENCE_SCORES, flag_columns, metrics_for
from shortmt.metrics.semantic import SEMANTIC_FLAGS
from shortmt.metrics.sums import Statistic, mean_of, total_weight
from shortmt.report.grid import FALSE_ALARMS
from shortmt.report.names import EDIT_TITLES, EDITS, MOST_NAMED, PAPERS_NAMES, listed, number, title
from shortmt.report.verdicts import is_clear, on_short_test, verdicts, votes
from shortmt.statistics.counts import Mask
from shortmt.statistics.intervals import cannot_be_judged
from shortmt.statistics.plans import SystemPlan
from shortmt.statistics.scored import Scored
from shortmt.wording import inflected

WORDS = {1: "better", -1: "worse"}
# What is said of each verdict, in the order of the sentences.
SENTENCES = {
    "better": "{who} {verb} better than {than}",
    "worse": "{who} {verb} worse than {than}",
    "disagree": "the metrics disagree on whether {who} {verb} better or worse than {than}",
    "one-metric": "only one metric can judge {who}, which is too little to say better or worse "
    "than {than}",
    "unclear": "{who} {verb} not clearly better or worse than {than}",
    "too-few": "there are too few segments, or too few that differ, to say whether {who} {verb} "
    "better or worse than {than}",
}
BY_METRIC = ("disagree", "one-metric")  # With these, each metric's own finding is given.


def _size(rows: pd.DataFrame, has_interval: bool = False) -> str:
    """One metric's difference for one system, or its range over several."""
    row = rows.iloc[0]

    def signed(value: float) -> str:
        return number(row["metric"], value, "+")

    if len(rows) > 1:
        return " to ".join(dict.fromkeys(map(signed, (rows["delta"].min(), rows["delta"].max()))))
    if not has_interval or pd.isna(row["low"]):
        return signed(row["delta"])
    return f"{signed(row['delta'])}, 95% interval {signed(row['low'])} to {signed(row['high'])}"


def _figure(rows: pd.DataFrame, has_interval: bool) -> str:
    metric, row, size = rows["metric"].iloc[0], rows.iloc[0], _size(rows, has_interval)
    if len(rows) == 1 and "rest" in rows:
        both = " against ".join(number(metric, row[side]) for side in ("short", "rest"))
        return f"{title(metric)} {both} ({size})"
    delta, _, interval = size.partition(", ")
    return f"{title(metric)} {delta} ({interval})" if interval else f"{title(metric)} {delta}"


def _figures(rows: pd.DataFrame) -> str:
    by_metric = enumerate(rows.groupby("metric", sort=False))
    return listed([_figure(own, has_interval=not place) for place, (_, own) in by_metric])


def _opinions(rows: pd.DataFrame) -> str:
    """What each metric finds, the one that agrees best with people first."""
    parts, several = [], rows["system"].nunique() > 1
    is_choice = rows["metric"].nunique() > 1
    for place, (metric, own) in enumerate(rows.groupby("metric", sort=False)):
        found = []
        for leans, word in WORDS.items():
            if len(some := own[own["clear"] & (own["leans"] == leans)]):
                whom = "them" if several else "it"
                if len(some) < len(own):
                    whom = f"{len(some)} of {whom}"
                found.append(f"{whom} {word} ({_size(some, not place)})")
        otherwise = (
            "too little to judge by" if cannot_be_judged(own).all() else "no clear difference"
        )
        said = listed(found) if found else f"{otherwise} ({_size(own, not place)})"
        name = title(str(metric))
        if is_choice and not place:
            name += ", which of these tends to agree best with people,"
        parts.append(f"{name} finds {said}")
    return "; ".join(parts)


def _sentence(verdict: str, rows: pd.DataFrame, than: str, where: str, systems: int) -> str:
    """`than` and `where` hold the comparison, such as `baseline` and `short texts`."""
    names = list(rows["system"].unique())
    who, verb = listed(names), inflected(len(names), "is", "are")
    said = SENTENCES[verdict].format(who=who, verb=verb, than=than)
    text = f"On {where}, {said}: {_opinions(rows) if verdict in BY_METRIC else _figures(rows)}."
    # Explain why a difference is not clear although its own interval leaves out 0.
    lost = ~rows["clear"] & (rows["low"] * rows["high"] > 0)
    if systems > 1 and lost.any() and verdict not in WORDS.values():
        text += f" This allows for {systems} comparisons."
    return text


def _groups(rows: pd.DataFrame, alone: Sequence[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """The votes for each sentence: of each system in `alone`, and then of the rest by verdict."""
    cast, found = votes(rows), verdicts(rows)
    for name in filter(found.__contains__, alone):
        yield found[name], cast[cast["system"] == name]
    if cast.empty:
        return
    first = cast[(cast["metric"] == cast["metric"].iloc[0]) & ~cast["system"].isin(alone)]
    first = first.iloc[np.argsort(-first["delta"].abs().to_numpy(), kind="stable")]
    for verdict in SENTENCES:
        own = first[first["system"].map(found) == verdict]
        # Where the metrics disagree, systems go together only if the first sees them alike.
        sides = own["leans"] * own["clear"] * (verdict in BY_METRIC)
        for _, some in reversed(list(own.groupby(sides))):
            yield verdict, pd.concat(cast[cast["system"] == name] for name in some["system"])


def _whose(some: pd.DataFrame, systems: int) -> str:
    if len(some) == systems:
        return {1: "", 2: " in both systems"}.get(systems, f" in all {systems} systems")
    if len(some) <= MOST_NAMED:
        return f" in {listed(list(some['system']))}"
    return f" in {len(some)} of {systems} systems"


def _more_and_fewer(rows: pd.DataFrame, names: dict[str, tuple[str, str]]) -> list[str]:
    """The clear differences in the metrics of `names`, each with a noun and an aside."""
    rows = rows[rows["metric"].isin(list(names))].dropna(subset="delta")
    clear, parts = rows[is_clear(rows)], []
    for (metric, is_more), some in clear.groupby([clear["metric"], clear["delta"] > 0]):
        (noun, aside), whose = names[str(metric)], _whose(some, rows["system"].nunique())
        text = f"{'more' if is_more else 'fewer'} {noun} ({aside}{_size(some)}){whose}"
        parts.append((-some["delta"].mean(), text))
    return [text for _, text in sorted(parts)]


def _kinds_of_error(rows: pd.DataFrame) -> Iterator[str]:
    edits = {f"{key}_ratio": (f"{EDITS[key]} words", f"{PAPERS_NAMES[key]}, ") for key in EDITS}
    if parts := _more_and_fewer(rows, edits):
        yield (
            f"For each 100 reference words, short texts have {listed(parts)}. These are TER's "
            "edits, which count a fair paraphrase too; they are not additions or omissions of "
            "meaning."
        )
    elif rows[rows["metric"].isin(list(edits))]["delta"].notna().any():
        yield "No type of TER's edits differs clearly between short texts and the rest."
    flags = {f"{flag}_rate": (f"{flag} flags", "") for flag in SEMANTIC_FLAGS}
    if parts := _more_and_fewer(rows, flags):
        yield f"For each 100 segments, short texts have {listed(parts)}."
    elif rows["metric"].isin(list(flags)).any():
        yield "No semantic flag is clearly more or less common on short texts than on the rest."


def against_the_rest(gaps: pd.DataFrame, baseline: str | None, limit: str) -> Iterator[str]:
    """`limit` is the greatest length of a short text, such as `10 words`."""
    rows = on_short_test(gaps, "")
    systems = sorted(rows["system"].unique(), key=lambda name: name != baseline)
    where = f"short texts (up to {limit})"
    for verdict, some in _groups(rows, systems if len(systems) <= 2 else systems[:1]):
        yield _sentence(verdict, some, "on the rest", where, len(systems))
        where = "short texts"
    yield from _kinds_of_error(rows)


def _dropping(own: pd.DataFrame) -> str:
    """TER rewards leaving words out, so a gain in TER alone is suspect."""
    delta = own.set_index("metric")["delta"]
    if not ("ter" in delta and delta["ter"] < 0 < delta["under_ratio"] and delta["chrf"] < 0):
        return ""
    return (
        f" The gain in TER may come from dropping words: {EDIT_TITLES['under_ratio']} "
        f"{delta['under_ratio']:+.1f}, length {delta['length_ratio']:+.1f}."
    )


def against_the_baseline(
    comparisons: pd.DataFrame, short: str, caveats: dict[str, str]
) -> Iterator[str]:
    """`short` is the first bucket's label, and `caveats` has a note for some of the systems."""
    rows = on_short_test(comparisons, short)
    systems = list(rows["system"].unique())
    groups = _groups(rows, systems if len(systems) <= MOST_NAMED else ())
    apart = ((v, own) for v, group in groups for own in group.groupby("baseline", sort=False))
    for verdict, (against, some) in apart:
        names = list(some["system"].unique())
        # A control is itself among the systems, and the baseline is not.
        than = f"the control {against}" if against in systems else str(against)
        said = _sentence(verdict, some, than, "short texts", len(systems))
        if len(names) == 1 and verdict == "disagree":
            said += _dropping(rows[rows["system"] == names[0]])
        yield said + "".join(f" Note on {n}: {caveats[n]}." for n in names if caveats.get(n))


def _mean(scored: Scored, system: SystemPlan, metric: Statistic, rows: Mask) -> float:
    return float(metric(scored.quality(system.name).sums(rows)).mean())


def _only_short(scored: Scored, limit: str) -> Iterator[str]:
    system, short = scored.pair.baseline, scored.short_test
    if scored.test_set.references and not (scored.splits["test"] & ~short).any():
        chrf, ter = (
            _mean(scored, system, REFERENCE_SCORES[name], short) for name in ("chrf", "ter")
        )
        if not np.isnan(ter):
            yield (
                f"There are only short texts (up to {limit}): {system.name} has chrF {chrf:.1f} "
                f"and TER {ter:.1f}."
            )


def _flags(scored: Scored) -> Iterator[str]:
    short, found = scored.short_test, []
    for system in scored.pair.systems:
        columns = flag_columns(scored.quality(system.name).columns)
        rates = {f: _mean(scored, system, mean_of(c, 100), short) for f, c in columns.items()}
        raised = sorted((flag for flag in rates if rates[flag] > 0), key=lambda flag: -rates[flag])
        if raised:
            parts = [f"{flag} on {rates[flag]:.2g}%".replace("1e+02", "100") for flag in raised]
            text = f"Flags on {system.name}'s short texts: {listed(parts)}."
            found.append((sum(rates.values()), system, text))
    if not found:
        yield "No flag is raised on any short text."
        return
    # Report only the baseline, and the system with the most flags.
    worst = max(found, key=lambda one: one[0])[1]
    yield from (text for _, system, text in found if system in (scored.pair.baseline, worst))
    if columns.keys() & set(SEMANTIC_FLAGS):
        yield FALSE_ALARMS


def findings(scored: Scored, comparisons: pd.DataFrame, gaps: pd.DataFrame) -> list[str]:
    limit = f"{scored.buckets.edges[0]} {scored.buckets.unit}"
    if not scored.short_test.any():
        return [f"No source has {limit} or fewer, so there is nothing to say of short texts."]
    baseline = scored.quality(scored.pair.baseline.name)
    if not total_weight(baseline.sums(scored.short_test)).any():
        return ["Every short text has the weight 0, so there is nothing to say of them."]
    caveats = {system.name: scored.note(system) for system in scored.pair.systems}
    said = [
        *_only_short(scored, limit),
        *against_the_rest(gaps, scored.pair.baseline.name, limit),
        *against_the_baseline(comparisons, scored.buckets.labels[0], caveats),
    ]
    if not scored.test_set.references:
        scores = metrics_for(baseline.columns).keys() - FLAG_RATES.keys()
        lacking = "there is no chrF, BLEU or TER" if scores else "only the flags are counted"
        said.insert(0, f"There is no reference, so {lacking}.")
    return [*said, *_flags(scored)]


def human_floor(against_first: Scored) -> list[str]:
    """Return a sentence that compares the second reference's TER with the systems' TER.

    `against_first` is scored on the first reference alone, with the second as its baseline system.
    """
    ter = {
        system.name: _mean(against_first, system, REFERENCE_SCORES["ter"], against_first.short_test)
        for system in against_first.pair.systems
    }
    human = ter.pop(against_first.pair.baseline.name)
    if np.isnan(human):
        return []
    low, high = min(ter.values()), max(ter.values())
    systems = (
        f"the systems get {low:.1f} to {high:.1f}" if len(ter) > 1 else f"the system gets {low:.1f}"
    )
    return [
        f"Against the first reference alone, the second gets TER {human:.1f} on short texts, and "
        f"{systems}: TER counts a fair paraphrase as an error."
    ]
