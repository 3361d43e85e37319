"""Fits the semantic detectors on the dev half, writes their weights, and cross-validates the fit.

    python benchmarks/semantic_fit.py DATA DJANGO

docs/metrics.md says what the two arguments are. Raise `Semantic.version` after a new fit.
"""

import random
import sys
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from semantic_labels import CORPUS, SETS, known_to, lines, messages, wrong_outputs
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold

from shortmt.files import write_json
from shortmt.metrics.flags import Context, flags_of
from shortmt.metrics.semantic.detectors import (
    WEIGHTS,
    WRONG_LANGUAGE_ABOVE,
    Allowances,
    Detector,
    Fitted,
    Linear,
    Weights,
    language_signals,
    log_odds,
    wrong_language,
)
from shortmt.metrics.semantic.embedding import Embedder
from shortmt.metrics.semantic.encoders import ENCODERS
from shortmt.metrics.semantic.signals import Measured, measure, wording
from shortmt.progress import start_logging
from shortmt.statistics.intervals import clopper_pearson
from shortmt.text.languages import codes_of, labels_of, languages_of, standard

# Each detector's signals without a reference, and the further ones with a reference.
SIGNALS = {
    "hallucination": (
        "length similarity source_covered repeats",
        "similarity_reference reference_similarity",
    ),
    "addition": (
        "length similarity worst_of_output longer_than_source",
        "worst_of_output_in_both longer_than_reference",
    ),
    "omission": (
        "length worst_of_source longer_than_source",
        "worst_lost worst_of_reference longer_than_reference",
    ),
    "severe": (
        "length similarity worst_of_output worst_of_source repeats",
        "similarity_reference reference_similarity worst_of_output_in_both worst_of_reference chrf",
    ),
}
ADEQUACY = "similarity similarity_reference output_in_reference reference_covered chrf"
# The kinds that have a flag, each with what catching one is worth: MQM's 25 points against 5.
WORTH = pd.Series({"hallucination": 5, "addition": 1, "omission": 1})
MOST_FLAGGED = 0.1  # Of correct lines, by all flags together.
SHARES = (0.15, 0.3, 0.6)  # The false alarms that another flag may have for one of `hallucination`.
LEAST_ROOM = 0.02  # What the semantic flags may add in a language whose rules use up the limit.
FOLDS = 10
WORDS_MARKED = 0.02  # Of the words of error-free translations, were they all flagged.
WRONG_LANGUAGE_PRIOR = 0.02
WORST_SCORE = -10  # A non-translation's 25 points would outweigh all else.


def unscaled(names: list[str], weights: np.ndarray, scale: pd.Series) -> dict[str, float]:
    return {
        name: round(float(one / scale[name]), 4) for name, one in zip(names, weights, strict=False)
    }


def logistic(table: pd.DataFrame, kind: str, names: list[str]) -> Linear:
    """Sets differ in how often their raters mark an error, so each has an intercept of its own.

    A second fit then calibrates the score by length, over all the sets.
    """
    signals, marked = table[names], table[kind] > 0
    scaled = (signals - signals.mean()) / signals.std()
    sets = 3 * pd.get_dummies(table["set"], dtype=float)  # Scaled up, and so hardly regularised.
    first = LogisticRegression(C=1 if kind == "hallucination" else 0.1, max_iter=1000)
    weights = unscaled(names, first.fit(scaled.join(sets), marked).coef_[0], signals.std())
    both = np.c_[signals @ pd.Series(weights), table["length"]]
    second = LogisticRegression(C=100, max_iter=1000).fit(both, marked)
    slope, by_length = second.coef_[0]
    weights = {
        name: round(slope * one + by_length * (name == "length"), 4)
        for name, one in weights.items()
    }
    return Linear(weights=weights, intercept=round(second.intercept_[0], 4))


def detector(table: pd.DataFrame, kind: str, has_reference: bool) -> Detector:
    asked = table[table[kind].notna()]
    if kind == "hallucination":
        # Only one set's raters were asked for it by name. Flagging another error is no fault.
        asked = table[(table["set"] == CORPUS) & (table["correct"] | (table[kind] > 0))]
    names = " ".join(SIGNALS[kind][: 1 + has_reference]).split()
    found = Detector(**dict(logistic(asked[asked["is_modelled"]], kind, names)))
    if kind in WORTH:
        side = "source_support" if kind == "omission" else "output_support"
        supports = [getattr(one, side) for one in table.loc[table["correct"], "measured"]]
        found.word_floor = round(float(np.quantile(np.concatenate(supports), WORDS_MARKED)), 4)
    return found


def odds_of(table: pd.DataFrame, found: dict[str, Detector]) -> pd.DataFrame:
    odds = {k: [log_odds(k, found[k], one) for one in table["measured"]] for k in WORTH.index}
    return pd.DataFrame(odds, table.index)


def thresholds_of(found: dict[str, Detector]) -> pd.Series:
    return pd.Series({kind: found[kind].threshold for kind in WORTH.index})


@cache
def limit(sources: int) -> float:
    """The highest rate in a sample of this size whose 95% interval stays below the most allowed."""
    rates = np.arange(0, MOST_FLAGGED, 0.001)
    return max((r for r in rates if clopper_pearson(r, sources)[1] <= MOST_FLAGGED), default=0)


def lowest_thresholds(sound: pd.DataFrame, odds: pd.DataFrame, shares: list[float]) -> pd.Series:
    """Lower the thresholds together until all flags reach the limit, on short lines or on all."""
    short, others = sound["short"].to_numpy(), sound["other_flag"].to_numpy()
    columns = list(zip(odds.to_numpy().T, shares, strict=True))
    for rate in np.arange(MOST_FLAGGED, 0, -0.001):
        found = np.round([np.quantile(own, 1 - rate * share) for own, share in columns], 4)
        flagged = others | (odds.to_numpy() > found).any(axis=1)
        # New lines are a sample too, which doubles the variance, as half the sample would.
        if all(own.mean() <= limit(len(own) // 2) for own in (flagged, flagged[short])):
            return pd.Series(found, odds.columns)
    raise ValueError("The rules alone flag too many of the correct lines.")


def fit_detectors(rated: pd.DataFrame, has_reference: bool) -> dict[str, Detector]:
    """Fit the weights, and then share out the false alarms so that the flags catch the most."""
    found = {kind: detector(rated, kind, has_reference) for kind in SIGNALS}
    odds, worth = odds_of(rated, found), ((rated[WORTH.index] > 0) * WORTH).max(axis=1)
    sound = rated[(rated["set"] == CORPUS) & rated["correct"]]
    choices = (
        lowest_thresholds(sound, odds.loc[sound.index], [1, *shares])
        for shares in product(SHARES, repeat=2)
    )
    best = max(choices, key=lambda own: worth[rated["other_flag"] | (odds > own).any(axis=1)].sum())
    for kind, threshold in best.items():
        found[kind].threshold = threshold
    return found


def one_word_allowance(table: pd.DataFrame, found: dict[str, Detector]) -> float:
    """Single words are less alike across languages, and the labelled sets have few."""
    interfaces = table[table["set"].str.startswith("Django")]
    odds = odds_of(interfaces, found)["hallucination"]
    high = odds.groupby(interfaces["is_one_word"]).quantile(0.95)
    return round(max(0, high[True] - high[False]), 2)


def allowances(table: pd.DataFrame, found: dict[str, Detector]) -> Allowances:
    """Raise a language's thresholds until each of its sets keeps to the limit, short lines too."""
    sound = table[table["correct"]]
    one_word = one_word_allowance(sound, found)
    above = (odds_of(sound, found) - thresholds_of(found)).max(axis=1)
    above -= one_word * sound["is_one_word"]
    by_set, by_language = ["set", "pair"], {"de": 0.0, "en": 0.0}  # The corpus's own.
    for (_, pair), own in (*sound.groupby(by_set), *sound[sound["short"]].groupby(by_set)):
        room = max(limit(own["source"].nunique()) - own["other_flag"].mean(), LEAST_ROOM)
        needed = above[own.index].mask(own["other_flag"], above.min()).quantile(1 - room)
        for language in set(map(standard, languages_of(pair))) - {"de", "en"}:
            by_language[language] = max(by_language.get(language, 0), round(needed, 2))
    return Allowances(
        one_word=one_word,
        languages=dict(sorted(by_language.items())),
        other_languages=round(np.quantile(list(by_language.values()), 0.9), 2),
    )


def held_out_flags(alone: pd.DataFrame, referenced: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """The corpus has no test half, so each tenth is flagged by a whole fit to all else."""
    corpus, is_rated = alone[alone["set"] == CORPUS], alone.index.isin(referenced.index)
    for _, rows in GroupKFold(FOLDS).split(corpus, groups=corpus["source"]):
        sources = corpus["source"].iloc[rows]
        for has_reference, table in ((False, alone[is_rated]), (True, referenced)):
            is_held_out = table["source"].isin(sources)
            found = fit_detectors(table[~is_held_out], has_reference)
            if not has_reference:
                one_word = one_word_allowance(alone, found)
            own = table[is_held_out & (table["set"] == CORPUS)]
            odds = odds_of(own, found).sub(one_word * own["is_one_word"], axis=0)
            flags = (odds > thresholds_of(found)).assign(others=own["other_flag"])
            flags["all"] = flags.any(axis=1)
            yield own.join(flags.add_prefix("by_")).assign(has_reference=has_reference)


def percent(flagged: pd.Series) -> str:
    low, high = clopper_pearson(flagged.mean(), len(flagged))
    return f"{100 * flagged.mean():.1f} [{100 * low:.1f}, {100 * high:.1f}]"


def cross_validate(alone: pd.DataFrame, referenced: pd.DataFrame) -> None:
    for has_reference, table in pd.concat(held_out_flags(alone, referenced)).groupby(
        "has_reference"
    ):
        print(f"With{'' if has_reference else 'out'} a reference, the percentage flagged:")
        shown = {
            f"{len(own)} {kind}, {bucket}": own.filter(regex="^by_").apply(percent)
            for bucket, rows in (("short", table[table["short"]]), ("all", table))
            for kind in ("correct", "hallucination", "omission")
            if len(own := rows[rows[kind] > 0])
        }
        print(pd.DataFrame(shown).T.to_string(), flush=True)


def adequacy(table: pd.DataFrame) -> Linear:
    """Predicts how much better raters score a translation than the others of its source."""
    names = ADEQUACY.split()
    rated = table[table["set"] != CORPUS].dropna(subset=["score", *names])
    values = (rated[names] / rated[names].std()).assign(score=rated["score"].clip(WORST_SCORE))
    centred = values - values.groupby([rated["set"], rated["segment"]]).transform("mean")
    fit = Ridge(100, positive=True, fit_intercept=False).fit(centred[names], centred["score"])
    weights = unscaled(names, fit.coef_, rated[names].std())
    total = sum(weights.values())  # So that the score is a weighted mean, of at most 1.
    return Linear(
        weights={name: round(one / total, 4) for name, one in weights.items()}, intercept=0
    )


def without_vectors(one: Measured) -> Measured:
    """Those of all lines would fill the memory."""
    texts = {name: getattr(one, name) for name in ("source", "output", "reference")}
    return one._replace(**{k: v._replace(vectors=(), tokens=()) for k, v in texts.items() if v})


def measured(encoder: str, table: pd.DataFrame, identifying: Linear) -> pd.DataFrame:
    """Add each line's signals, and whether a rule or `wrong_language` flags it."""
    rows = list(table[["source", "output", "references", "syntax", "pair"]].itertuples(index=False))
    texts = [[wording(text, syntax) for text in (a, b, *c)] for a, b, c, syntax, _ in rows]
    found = []
    for row, one in zip(rows, measure(Embedder(ENCODERS[encoder], "full"), texts), strict=True):
        languages = languages_of(row.pair)
        context = Context(row.syntax, *codes_of(row.pair), row.references)
        is_foreign = labels_of(languages.target) and (
            wrong_language(identifying, one, languages) > WRONG_LANGUAGE_ABOVE
        )
        found.append(
            one.signals
            | {
                "measured": without_vectors(one),
                "is_modelled": bool(one.signals) and not one.is_the_reference,
                "is_one_word": one.is_one_word,
                "other_flag": any([is_foreign, *flags_of(*row[:2], context).values()]),
            }
        )
    return table.join(pd.DataFrame(found, table.index))


def fit_encoder(name: str, every: pd.DataFrame, identifying: Linear) -> Fitted:
    table = known_to(name, every)
    alone = measured(name, table.assign(references=[()] * len(table)), identifying)
    referenced = measured(name, table[table["set"].isin(SETS)], identifying)
    detectors = fit_detectors(alone.loc[referenced.index], False)
    print(f"\n{name}")
    cross_validate(alone, referenced)
    return Fitted(
        alone=detectors,
        with_reference=fit_detectors(referenced, True),
        adequacy=adequacy(referenced),
        allowances=allowances(alone, detectors),
    )


def fit_wrong_language(django: Path) -> Linear:
    rows = []
    for language, *outputs in wrong_outputs(messages(django, "dev"), random.Random(1)):
        for is_wrong, output in enumerate(outputs):
            if signals := language_signals(wording(output), "en", language):
                rows.append(signals | {"wrong": is_wrong})
    table = pd.DataFrame(rows)
    wrong = table.pop("wrong")
    shares = np.where(wrong, WRONG_LANGUAGE_PRIOR, 1 - WRONG_LANGUAGE_PRIOR)
    fit = LogisticRegression(C=100, max_iter=1000).fit(table, wrong, sample_weight=shares)
    weights = dict(zip(table.columns, fit.coef_[0].round(4).tolist(), strict=True))
    return Linear(weights=weights, intercept=round(fit.intercept_[0], 4))


if __name__ == "__main__":
    start_logging()
    data, django = map(Path, sys.argv[1:])
    every, identifying = lines(data, django, "dev"), fit_wrong_language(django)
    encoders = {name: fit_encoder(name, every, identifying) for name in ENCODERS}
    write_json(WEIGHTS, Weights(encoders=encoders, wrong_language=identifying).model_dump())
