"""Labels each token of a run's dev output, and gives Inf-ECE with its tables, claims and figures.

The labels follow InfECE (Wang, Tu, Shi and Liu 2020). It labels whatever tokens it is given, which
we take to mean subwords. Unlike it, we shift as sacrebleu does and not as tercom, and drop no
subword that a shift has moved.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from shortmt.analyses.calibration import CalibrateJob
from shortmt.formats.prepared import bucket_indices, references_by_line
from shortmt.formats.preprocessing import Segmenter, known_subwords
from shortmt.metrics.sums import Sums, Values, ratio
from shortmt.metrics.ter import KEPT, SHIFTED, align_all
from shortmt.statistics.counts import Counts, Mask
from shortmt.statistics.intervals import TOO_FEW, Estimate, Exposure
from shortmt.statistics.plans import SystemPlan
from shortmt.statistics.scored import Row
from shortmt.study.place import Place
from shortmt.study.tables.analyses import Measurements, by_system, unsigned_row
from shortmt.study.tables.effects import ABOVE, BELOW, Claim, Effects, NotRun, noted
from shortmt.study.tables.evidence import Evidence
from shortmt.systems.candidates import read_chosen
from shortmt.text.languages import languages_of
from shortmt.text.words import tokenizer
from shortmt.tsv import read_table, write_table

if TYPE_CHECKING:
    from shortmt.report.drawing import Drawing
    from shortmt.report.figures import Painter
    from shortmt.systems.neural.model import TranslationModel

BINS = 10  # As in Wan et al. (2022). InfECE's script has 20 unless it is told otherwise.
FLOOR_DRAWS = 200
# Buckets with fewer tokens are left out of the equal-size comparison, or they would shrink it.
FEWEST_EQUAL_TOKENS = 300


def right_tokens(output: Sequence[str], references: Sequence[Sequence[str]]) -> list[bool]:
    """Label a segment's subwords against the reference with fewest edits; the first wins a tie.

    A subword is right if TER, keeping case, matches it with the reference, shifted or not. An
    omission has no subword of its own, so the one that follows it after the shifts is wrong.
    """
    alignments = align_all([output] * len(references), references, keep_case=True)
    closest = min(alignments, key=lambda alignment: alignment.total)
    translated = set(closest.links)
    return [
        edit in (KEPT, SHIFTED) and (link == 0 or link - 1 in translated)
        for edit, link in zip(closest.edits, closest.links, strict=True)
    ]


def reference_subwords(model: TranslationModel, joint: bool) -> list[list[list[str]]]:
    """Each dev segment's references, in the subwords in which the model would write them."""
    from shortmt.systems.neural.model import PretrainedModel  # It loads CTranslate2.

    data, references = model.data, references_by_line(model.data, "dev")
    if isinstance(model, PretrainedModel):
        return [list(map(model.target_subwords, own)) for own in references]
    if all(len(own) == 1 for own in references):  # `prepare` has split it.
        return [[subwords] for subwords in model.references("dev")]
    words = tokenizer(languages_of(model.pair).target).split
    segmenter = Segmenter.of(data.learned, "tgt", known_subwords(data, joint, "tgt"))
    return [[segmenter(words(text))[1] for text in own] for own in references]


def measure(job: CalibrateJob, place: Place) -> None:
    files, wanted = place.run(job), reference_subwords(place.model(job, job.owner), job.joint)
    segments = zip(read_chosen(files.tokens("dev")), wanted, strict=True)
    rows = []
    for line, (output, references) in enumerate(segments, 1):
        labels = right_tokens(output.subwords, references)
        for right, log_prob in zip(labels, output.log_probs, strict=True):
            rows.append((line, 0, min(1.0, np.exp(log_prob)), int(right)))
        if output.end_log_prob is not None:
            rows.append((line, 1, min(1.0, np.exp(output.end_log_prob)), 0))
    columns = ["line", "end", "confidence", "right"]
    write_table(files.calibration, pd.DataFrame(rows, columns=columns))


def bin_of(confidence: ArrayLike) -> NDArray[np.int64]:
    """Return each confidence's bin. A bin includes its lower edge, and the last also includes 1."""
    return np.asarray(np.minimum(np.asarray(confidence) * BINS, BINS - 1), dtype=np.int64)


def bin_counts(tokens: pd.DataFrame, segments: int) -> pd.DataFrame:
    """For each segment and bin: its tokens, how many are right, and their summed confidence."""
    cells = (tokens["line"].to_numpy(np.int64) - 1) * BINS + bin_of(tokens["confidence"])
    weights = {"tokens": np.ones(len(tokens)), **{k: tokens[k] for k in ("right", "confidence")}}
    counts: dict[str, ArrayLike] = {}
    for name, weight in weights.items():
        table = np.bincount(cells, np.asarray(weight, float), segments * BINS).reshape(-1, BINS)
        counts |= {f"{name}{number}": table[:, number] for number in range(BINS)}
    return pd.DataFrame(counts)


def inf_ece(sums: Sums) -> Values:
    """Return the expected calibration error at inference (Inf-ECE), in percent.

    Weighting each bin's gap by its share of tokens equals dividing summed gaps by all tokens.
    """
    gaps = sum(abs(sums[f"right{n}"] - sums[f"confidence{n}"]) for n in range(BINS))
    return 100 * ratio(gaps, sum(sums[f"tokens{n}"] for n in range(BINS)))


def inf_ece_floor(confidence: Values, random: np.random.Generator) -> float:
    """The mean Inf-ECE that a perfectly calibrated model would get on these confidences."""
    if not len(confidence):
        return np.nan
    bins = bin_of(confidence)
    gaps = (
        np.abs(np.bincount(bins, (random.random(len(bins)) < confidence) - confidence)).sum()
        for _ in range(FLOOR_DRAWS)
    )
    return float(100 * sum(gaps) / FLOOR_DRAWS / len(bins))


def tokens_in(counts: Counts, rows: Mask) -> float:
    """The output tokens of some segments, as a mean over seeds."""
    sums = counts.sums(rows)
    return float(np.mean(sum(sums[f"tokens{n}"] for n in range(BINS))))


def thinned_ece(
    counts: Counts, rows: Mask, tokens: float, weights: Values, random: np.random.Generator
) -> Values:
    """Return Inf-ECE by resample and seed, after subsampling segments down to about `tokens`."""
    kept = random.random(weights.shape) < tokens / tokens_in(counts, rows)
    kept[~kept.any(axis=1)] = True
    values = inf_ece(counts.sums(rows, weights * kept))
    # Resample 0 is the point estimate, so average it over all the subsamples.
    values[0] = np.nanmean(inf_ece(counts.sums(rows, kept.astype(float))), axis=0)
    return values


def read_counts(evidence: Evidence, system: SystemPlan) -> Counts:
    tokens = (read_table(run.calibration) for run in evidence.runs(system).values())
    return evidence.counts([bin_counts(t[t["end"] == 0], evidence.sizes["dev"]) for t in tokens])


MEASURED = Measurements("calibration", read_counts)


@by_system(
    "calibration",
    "system seed bucket tokens accuracy confidence inf_ece inf_ece_floor inf_ece_equal "
    "equal_tokens end_confidence note",
)
def calibration(evidence: Evidence, system: SystemPlan) -> Iterator[Row]:
    counts = read_counts(evidence, system)
    random = np.random.default_rng(evidence.statistics.seed)
    records = {seed: read_table(run.calibration) for seed, run in evidence.runs(system).items()}
    sizes = {bucket: tokens_in(counts, rows) for bucket, rows in evidence.by_bucket("dev")}
    equal = min((n for n in sizes.values() if n >= FEWEST_EQUAL_TOKENS), default=np.inf)
    for bucket, rows in evidence.by_bucket("dev"):
        ece, at_equal = inf_ece(counts.sums(rows)), np.full(len(records), np.nan)
        if sizes[bucket] >= equal:
            ones = np.ones((evidence.statistics.resamples, rows.sum()))
            at_equal = thinned_ece(counts, rows, equal, ones, random)[0]
        for index, (seed, every) in enumerate(records.items()):
            own = every[rows[every["line"].to_numpy(np.int64) - 1]]
            tokens, ends = own[own["end"] == 0], own[own["end"] == 1]
            yield {
                "seed": seed,
                "bucket": bucket,
                "tokens": len(tokens),
                "accuracy": 100 * tokens["right"].mean(),
                "confidence": 100 * tokens["confidence"].mean(),
                "inf_ece": ece[index],
                "inf_ece_floor": inf_ece_floor(tokens["confidence"].to_numpy(), random),
                "inf_ece_equal": at_equal[index],
                "equal_tokens": round(equal) if sizes[bucket] >= equal else np.nan,
                "end_confidence": 100 * ends["confidence"].mean(),
            }


@by_system("calibration", "system seed bucket bin_low bin_high tokens accuracy confidence note")
def reliability(evidence: Evidence, system: SystemPlan) -> Iterator[Row]:
    counts = read_counts(evidence, system)
    for bucket, rows in evidence.by_bucket("dev"):
        sums = counts.sums(rows)
        for index, seed in enumerate(system.seeds):
            for n in range(BINS):
                tokens = sums[f"tokens{n}"][index]
                yield {
                    "seed": seed,
                    "bucket": bucket,
                    "bin_low": 100 * n / BINS,
                    "bin_high": 100 * (n + 1) / BINS,
                    "tokens": tokens,
                    "accuracy": 100 * float(ratio(sums[f"right{n}"][index], tokens)),
                    "confidence": 100 * float(ratio(sums[f"confidence{n}"][index], tokens)),
                }


def estimates(evidence: Evidence, system: SystemPlan) -> Iterator[Row]:
    counts = read_counts(evidence, system)
    for bucket, rows in evidence.by_bucket("dev"):
        bootstrap, where = evidence.bootstrap(rows), {"split": "dev", "bucket": bucket}
        sums = bootstrap.sums(counts)
        yield where | unsigned_row("inf_ece", bootstrap.estimate(inf_ece(sums)))
        for n in range(BINS):
            tokens = sums[f"tokens{n}"]
            for name, count, exposure in (
                ("accuracy", "right", Exposure(tokens[0].mean(), is_share=True)),
                ("confidence", "confidence", None),
            ):
                values = 100 * ratio(sums[f"{count}{n}"], tokens)
                found = bootstrap.estimate(values, exposure=exposure)
                yield where | {"bin": n + 1} | unsigned_row(name, found)


def short_miscalibration(effects: Effects) -> Estimate:
    evidence, (baseline, counts, _) = effects.evidence, MEASURED.term(effects)
    if not len(evidence.training_lengths) or baseline.pretrained:
        raise NotRun("the baseline's training data is not known")
    largest = int(np.bincount(bucket_indices(evidence.training_lengths, evidence.buckets)).argmax())
    if largest == 0:
        raise NotRun("the short bucket is itself the one with most training data")
    both = effects.rows("dev", 0), effects.rows("dev", largest)
    tokens = min(tokens_in(counts, rows) for rows in both)
    if not tokens:
        raise NotRun("the output for one of the buckets has no tokens")
    draws = evidence.bootstrap(both[0] | both[1])
    short, other = (thinned_ece(counts, r, tokens, draws.weights(r), draws.random) for r in both)
    found = draws.estimate(short - other)
    if min(draws.within(rows).units for rows in both) < 2:
        found = Estimate(found.effect, np.nan, np.nan, np.nan, TOO_FEW)
    label = evidence.buckets.labels[largest]
    return noted(found, f"against {label}, at {tokens:,.0f} tokens each")


CLAIMS = {
    "short-miscalibrated": Claim(
        "Inf-ECE is higher on short texts than in the bucket with most training data",
        "Wan, figure 4",
        ABOVE,
        short_miscalibration,
    ),
    "upsample-calibrates": Claim(
        "Upsampling lowers Inf-ECE on short texts",
        "Wan, figure 4",
        BELOW,
        lambda e: MEASURED.change(e, "upsample", "inf_ece", inf_ece),
    ),
}


def figures(painter: Painter) -> Iterator[Drawing]:
    from matplotlib.lines import Line2D

    from shortmt.report.drawing import Drawing

    rows = painter.rows("analyses", analysis="calibration", metric="inf_ece").dropna(subset="mean")
    if rows.empty:
        return
    is_crowded, trained = painter.is_crowded(rows), not painter.tables["sampling"].empty
    figure, (left, *right) = painter.line_panels(rows, 1 + trained, 1 + trained)
    buckets = [b for b in painter.scored.buckets.labels if b in set(rows["bucket"])]
    painter.lines(left, rows, "bucket", buckets)
    floors = painter.tables["calibration"].groupby(["system", "bucket"])["inf_ece_floor"].mean()
    present = painter.present(rows)
    for index, name in enumerate(present):
        places, line = np.arange(len(buckets)), ":"
        if is_crowded:
            places, line = painter.places(len(buckets), index, len(present)), "_"
        left.plot(places, floors[name][buckets], line, color=painter.style(name)["color"])
    left.set(title="Inf-ECE on dev", ylim=(0, None))
    for axes in right:
        _training_mix(painter, axes)
    figure.supxlabel(painter.by_length)
    figure.supylabel("percent")
    mark: dict[str, Any] = {"ls": "", "marker": "_"} if is_crowded else {"ls": ":"}
    floor = Line2D([], [], color="0.3", **mark), "a calibrated model's Inf-ECE"
    marks = "dashes" if is_crowded else "dotted lines"
    caption = f"The {marks} show Inf-ECE's bias in small buckets. As the paper's figure 4."
    sampled = painter.tables["sampling"][["system"]]  # Not all of them need be analysed.
    figure = painter.finish(figure, pd.concat([rows[["system"]], sampled]), floor)
    title = "Calibration and the training mix" if trained else "Calibration"
    yield Drawing("calibration", title, caption, figure)
    yield _reliability(painter, buckets)


def _training_mix(painter: Painter, axes: Any) -> None:
    every = painter.scored.buckets.labels
    natural = painter.rows("corpus", split="train").set_index("bucket")["share"][every]
    axes.bar(range(len(every)), natural, 0.9, color="0.85")
    drawn = painter.tables["sampling"].groupby(["system", "bucket"], as_index=False)["share"].mean()
    painter.lines(axes, drawn.assign(mean=drawn["share"], low=np.nan, high=np.nan), "bucket", every)
    axes.set_title("training pairs: in the data (grey) and drawn")


def _reliability(painter: Painter, buckets: list[str]) -> Drawing:
    """A panel for each bucket or, with many systems, for each system."""
    from matplotlib.lines import Line2D

    from shortmt.report.drawing import Drawing, folded, panels_of, series, style_of

    rows = painter.rows("analyses", analysis="calibration").dropna(subset=["bin", "mean"])
    if is_crowded := painter.is_crowded(rows):
        panel, line, wide = "system", "bucket", 4
        titles = {
            name: folded(painter.labels[name].replace("\n", ""), 24)
            for name in painter.present(rows)
        }
        styles = {bucket: style_of(index) for index, bucket in enumerate(buckets)}
    else:
        panel, line, wide = "bucket", "system", 3
        titles = {bucket: bucket for bucket in buckets}
        styles = {name: painter.style(name) for name in painter.present(rows)}
    figure, panels = panels_of(len(titles), wide, 2.5)
    for axes, (key, title) in zip(panels, titles.items(), strict=True):
        axes.plot([0, 100], [0, 100], color="0.6", linewidth=0.8)
        for name, own in rows[(rows[panel] == key) & rows[line].isin(styles)].groupby(line):
            x, y = (own[own["metric"] == metric] for metric in ("confidence", "accuracy"))
            series(axes, x["mean"], y, markersize=3, **styles[str(name)])
        axes.set(
            title=title, xlim=(0, 100), ylim=(0, 100), xticks=(0, 50, 100), yticks=(0, 50, 100)
        )
    figure.supxlabel("confidence, percent")
    figure.supylabel("tokens that are right, percent")
    if is_crowded:
        painter.legend(figure, *((Line2D([], [], **own), name) for name, own in styles.items()))
    else:
        painter.finish(figure, rows)
    caption = "On dev, by source length. Below the diagonal a model is overconfident."
    return Drawing("reliability", "Reliability", caption, figure)
