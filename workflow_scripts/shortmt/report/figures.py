"""The figures of Wan et al. (2022), drawn from our tables. Bars are 95% intervals."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from shortmt.report.findings import ERRORS
from shortmt.study.buckets import ALL
from shortmt.tables.evidence import READS_REFERENCES, SITES
from shortmt.tables.scored import Scored

# Okabe and Ito's colours stay apart for colour-blind readers, and the shapes do in print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv<>PXh*"
LEGEND_WIDTH = 120  # Characters.
ERROR_TITLES = {f"{error}_ratio": name for error, name in ERRORS.items()}
SITE_TITLES = dict(
    zip(SITES, ("encoder self-attention", "decoder self-attention", "cross-attention"), strict=True)
)


@dataclass(frozen=True)
class Drawing:
    name: str
    title: str
    caption: str
    figure: Figure


def _bars(rows: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """How far each interval reaches below its mean, and above."""
    return (rows["mean"] - rows["low"]).clip(lower=0), (rows["high"] - rows["mean"]).clip(lower=0)


class Painter:
    def __init__(self, scored: Scored, tables: Mapping[str, pd.DataFrame]) -> None:
        self.scored, self.tables = scored, tables
        self.systems = [system.name for system in scored.pair.systems]
        self.labels = {
            system.name: system.name + " †" * (scored.note(system) == READS_REFERENCES)
            for system in scored.pair.systems
        }
        self.short = scored.buckets.labels[0]
        self.by_length = f"source length in {scored.buckets.unit}"

    def _rows(self, table: str, **where: object) -> pd.DataFrame:
        rows = self.tables.get(table, pd.DataFrame(columns=[*where, "mean", "bucket"]))
        for column, value in where.items():
            rows = rows[rows[column] == value]
        return rows

    def _style(self, system: str) -> dict[str, Any]:
        index = self.systems.index(system)
        return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}

    def _panels(self, rows: int, columns: int, height: float = 2.7) -> tuple[Figure, list[Any]]:
        figure = Figure(figsize=(9, rows * height + 0.6), layout="constrained")
        return figure, list(figure.subplots(rows, columns, squeeze=False).flat)

    def _lines(
        self, axes: Any, rows: pd.DataFrame, x: str, ticks: Sequence[Any] | None = None
    ) -> None:
        """A line for each system, over the values of the column `x`."""
        rows = rows.dropna(subset="mean")
        if x == "bucket":
            rows = rows[rows[x] != ALL]
        ticks = list(ticks or rows[x].unique())
        present = [name for name in self.systems if name in set(rows["system"])]
        for index, name in enumerate(present):
            own = rows[rows["system"] == name].set_index(x).reindex(ticks)
            places = np.arange(len(ticks)) + (index - (len(present) - 1) / 2) * min(
                0.07, 0.5 / len(present)
            )
            axes.errorbar(places, own["mean"], _bars(own), elinewidth=0.8, **self._style(name))
        labels = [tick if isinstance(tick, str) else f"{tick:g}" for tick in ticks]
        axes.set_xticks(range(len(ticks)), labels)

    def _finish(self, figure: Figure, rows: pd.DataFrame, *more: tuple[Line2D, str]) -> Figure:
        present = [name for name in self.systems if name in set(rows["system"])]
        keys = [(Line2D([], [], **self._style(name)), self.labels[name]) for name in present]
        handles, labels = zip(*keys, *more, strict=True)
        title = f"† {READS_REFERENCES}" if any(label.endswith("†") for label in labels) else None
        columns = max(1, min(len(labels), LEGEND_WIDTH // (max(map(len, labels)) + 8)))
        figure.set_figheight(figure.get_figheight() + 0.2 * ((len(labels) - 1) // columns))
        figure.legend(handles, labels, loc="outside upper center", ncols=columns, title=title)
        return figure

    def _by_bucket(
        self, rows: pd.DataFrame, column: str, titles: Mapping[str, str], unit: str
    ) -> Figure:
        wide = 2 if len(titles) in (2, 4) else len(titles)
        figure, panels = self._panels(len(titles) // wide, wide)
        for axes, (value, title) in zip(panels, titles.items(), strict=True):
            self._lines(axes, rows[rows[column] == value], "bucket")
            axes.set_title(title)
            if column == "site" and axes is not panels[0]:  # The sites are there to be compared.
                axes.sharey(panels[0])
                axes.autoscale()
            axes.tick_params("x", labelrotation=30 * (wide > 2))
        figure.supxlabel(self.by_length)
        figure.supylabel(unit)
        return self._finish(figure, rows)

    def scores(self) -> Iterator[Drawing]:
        rows = self._rows("summary", split="test")
        if not rows[rows["metric"] == "ter"]["mean"].notna().any():
            return
        titles = {"ter": "TER (lower is better)", "chrf": "chrF (higher is better)"}
        figure = self._by_bucket(rows, "metric", titles, "percent")
        yield Drawing(
            "ter-by-length", "Quality by length", "On test. As the paper's figure 1.", figure
        )
        figure = self._by_bucket(rows, "metric", ERROR_TITLES, "edits per 100 reference words")
        caption = "On test. The four add up to TER. As the paper's figure 3."
        yield Drawing("error-types", "Error types by length", caption, figure)

    def changes(self) -> Iterator[Drawing]:
        rows = self._rows("comparisons", split="test", bucket=self.short)
        titles = {"ter": "TER", **ERROR_TITLES, "chrf": "chrF"}
        if rows.empty or not rows[rows["metric"] == "ter"]["delta"].notna().any():
            return
        names = list(rows["system"].unique())
        figure, panels = self._panels(2, 3, height=0.7 + 0.25 * len(names))
        for index, (axes, (metric, title)) in enumerate(zip(panels, titles.items(), strict=True)):
            own = rows[rows["metric"] == metric].set_index("system")
            axes.axvline(0, color="0.3", linewidth=0.8)
            for place, name in enumerate(names):
                delta, low, high = (float(own[key][name]) for key in ("delta", "low", "high"))
                axes.errorbar(
                    delta, place, xerr=[[delta - low], [high - delta]], **self._style(name)
                )
            labels = [self.labels[name] if index % 3 == 0 else "" for name in names]
            axes.set_yticks(range(len(names)), labels)
            axes.set(title=title, ylim=(len(names) - 0.5, -0.5))
        marked = any(self.labels[name].endswith("†") for name in names)
        baseline = self.scored.pair.baseline.name
        figure.supxlabel(f"points more than {baseline}" + f"   († {READS_REFERENCES})" * marked)
        caption = "On short test texts. Left is better, but for chrF. As the paper's figures 5, 7."
        yield Drawing("changes", f"Changes from {baseline}", caption, figure)

    def sweeps(self) -> Iterator[Drawing]:
        pair = self.scored.pair
        for x, fixed in (("beam", {"alpha": pair.alpha}), ("alpha", {"beam": pair.beam})):
            rows = self._rows("analyses", analysis="sweep", **fixed)
            if rows.empty:
                continue
            figure, panels = self._panels(2, 3, height=2.2)
            titles = {"ter": "TER", **ERROR_TITLES, "length_ratio": "length"}
            for axes, (metric, title) in zip(panels, titles.items(), strict=True):
                self._lines(axes, rows[rows["metric"] == metric], x, sorted(rows[x].unique()))
                axes.set_title(title)
                axes.tick_params("x", labelrotation=90 * (rows[x].nunique() > 7))
            ((other, value),) = fixed.items()
            figure.supxlabel(f"{x}, at {other} {value:g}")
            figure.supylabel("percent of reference words")
            caption = "On short test texts. As the paper's figure 2."
            yield Drawing(f"sweep-{x}", f"Errors by {x}", caption, self._finish(figure, rows))

    def calibration(self) -> Iterator[Drawing]:
        rows = self._rows("analyses", analysis="calibration", metric="inf_ece").dropna(
            subset="mean"
        )
        if rows.empty:
            return
        trained = not self.tables["sampling"].empty
        figure, (left, *right) = self._panels(1, 1 + trained)
        buckets = [b for b in self.scored.buckets.labels if b in set(rows["bucket"])]
        self._lines(left, rows, "bucket", buckets)
        floors = self.tables["calibration"].groupby(["system", "bucket"])["inf_ece_floor"].mean()
        for name in rows["system"].unique():
            left.plot(floors[name][buckets].to_numpy(), ":", color=self._style(name)["color"])
        left.set(title="Inf-ECE on dev", ylim=(0, None))
        for axes in right:
            self._training_mix(axes)
        figure.supxlabel(self.by_length)
        figure.supylabel("percent")
        floor = Line2D([], [], linestyle=":", color="0.3"), "a calibrated model's Inf-ECE"
        caption = "The dotted lines show Inf-ECE's bias in small buckets. As the paper's figure 4."
        figure = self._finish(figure, rows, floor)
        title = "Calibration" + " and the training mix" * trained
        yield Drawing("calibration", title, caption, figure)
        yield self._reliability(buckets)

    def _training_mix(self, axes: Any) -> None:
        every = self.scored.buckets.labels
        natural = self._rows("corpus", split="train").set_index("bucket")["share"][every]
        axes.bar(range(len(every)), natural, color="0.85")
        drawn = (
            self.tables["sampling"].groupby(["system", "bucket"], as_index=False)["share"].mean()
        )
        self._lines(
            axes, drawn.assign(mean=drawn["share"], low=np.nan, high=np.nan), "bucket", every
        )
        axes.set_title("training pairs: in the data (grey) and drawn")

    def _reliability(self, buckets: list[str]) -> Drawing:
        rows = self._rows("analyses", analysis="calibration").dropna(subset=["bin", "mean"])
        figure, panels = self._panels(-(-len(buckets) // 3), 3, height=2.5)
        for axes, bucket in zip(panels, buckets, strict=False):
            axes.plot([0, 100], [0, 100], color="0.6", linewidth=0.8)
            for name, own in rows[rows["bucket"] == bucket].groupby("system"):
                x, y = (own[own["metric"] == metric] for metric in ("confidence", "accuracy"))
                axes.errorbar(
                    x["mean"], y["mean"], _bars(y), elinewidth=0.6, **self._style(str(name))
                )
            axes.set(title=bucket, xlim=(0, 100), ylim=(0, 100))
        for axes in panels[len(buckets) :]:
            axes.remove()
        figure.supxlabel("confidence, percent")
        figure.supylabel("tokens that are right, percent")
        caption = "On dev, by source length. Below the diagonal a model is overconfident."
        return Drawing("reliability", "Reliability", caption, self._finish(figure, rows))

    def uncertainty(self) -> Iterator[Drawing]:
        for metric, title, unit in (
            ("uncertainty", "Uncertainty by site", "variance of mean log probability"),
            (
                "uncertainty_change",
                "Changes in uncertainty",
                f"more than {self.scored.pair.baseline.name}",
            ),
        ):
            rows = self._rows("analyses", metric=metric).dropna(subset="mean")
            if not rows.empty:
                figure = self._by_bucket(rows, "site", SITE_TITLES, unit)
                caption = "On dev, with dropout at one attention site. As the paper's figure 6."
                yield Drawing(metric.replace("_", "-"), title, caption, figure)

    def all(self) -> Iterator[Drawing]:
        parts: list[Callable[[], Iterator[Drawing]]]
        parts = [self.scores, self.changes, self.sweeps, self.calibration, self.uncertainty]
        return (drawing for part in parts for drawing in part())
