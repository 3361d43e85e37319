"""The report's figures on scores, after Wan et al. (2022). Bars are 95% confidence intervals."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from shortmt.metrics.measures import better
from shortmt.report.drawing import (
    COLOURS,
    MARKERS,
    Drawing,
    folded,
    panels_of,
    series,
    style_of,
    tick_labels,
)
from shortmt.report.grid import FALSE_ALARMS, SEMANTIC_HEADINGS
from shortmt.report.names import EDIT_TITLES
from shortmt.report.names import title as title_of
from shortmt.report.raters import TAKEN_FOR, overall, shown
from shortmt.report.verdicts import neural, on_short_test, trusted
from shortmt.report.words import COUNTED_IN, bands_in
from shortmt.statistics.plans import READS_REFERENCES
from shortmt.statistics.scored import Scored
from shortmt.text.buckets import ALL
from shortmt.tsv import rows_where

LEGEND_WIDTH = 120  # Characters.
MOST_LINES = 5  # With more systems, lines hide each other, and the systems stand side by side.


def _with_direction(metric: str) -> str:
    return f"{title_of(metric)} ({better(metric)} is better)"


class Painter:
    """Draws the figures on scores, and provides colours, panels and legends for the analyses."""

    def __init__(
        self, scored: Scored, tables: Mapping[str, pd.DataFrame], order: Sequence[str] = ()
    ) -> None:
        """`order` names all systems, so that each keeps its colour if only some are shown."""
        self.scored, self.tables, pair = scored, tables, scored.pair
        self.systems = list(dict.fromkeys([*order, *(system.name for system in pair.systems)]))
        self.labels = {
            system.name: folded(system.name) + (" †" if system.context == "pair" else "")
            for system in (*pair.unlisted, *pair.systems)
        }
        self.short = scored.buckets.labels[0]
        self.by_length = f"source length in {scored.buckets.unit}"

    def rows(self, table: str, **where: object) -> pd.DataFrame:
        absent = pd.DataFrame(columns=list({*where, "metric", "mean", "bucket"}))
        return rows_where(self.tables.get(table, absent), **where)

    def style(self, system: str) -> dict[str, Any]:
        return style_of(self.systems.index(system))

    def present(self, rows: pd.DataFrame) -> list[str]:
        """The systems that have any of these rows, in their order."""
        names = set(rows["system"])
        return [name for name in self.systems if name in names]

    def is_crowded(self, rows: pd.DataFrame) -> bool:
        return len(self.present(rows)) > MOST_LINES

    def panels(self, rows: int, columns: int, height: float = 2.7) -> tuple[Figure, list[Any]]:
        return panels_of(rows * columns, columns, height)

    def line_panels(
        self, rows: pd.DataFrame, count: int, wide: int, height: float = 2.7
    ) -> tuple[Figure, list[Any]]:
        """`count` panels for `lines`, `wide` abreast. Many systems need the figure's full width."""
        return panels_of(count, 1, 2.1) if self.is_crowded(rows) else panels_of(count, wide, height)

    @staticmethod
    def places(ticks: int, index: int, systems: int) -> Any:
        """Where one of several systems stands at each tick, so that their bars stay apart."""
        step = 0.8 / systems if systems > MOST_LINES else 0.07
        return np.arange(ticks) + (index - (systems - 1) / 2) * step

    def lines(
        self, axes: Any, rows: pd.DataFrame, x: str, ticks: Sequence[Any] | None = None
    ) -> None:
        """A line for each system, over the values of the column `x`.

        Many systems get points instead, in the legend's order, and a rule at the first one's level.
        """
        rows = rows.dropna(subset="mean")
        if x == "bucket":
            rows = rows[rows[x] != ALL]
        ticks, present = list(ticks or rows[x].unique()), self.present(rows)
        is_crowded, middles = self.is_crowded(rows), np.arange(len(ticks))
        by_system = dict(list(rows[[x, "mean", "low", "high"]].groupby(rows["system"])))
        for index, name in enumerate(present):
            own = by_system[name].set_index(x).reindex(ticks)
            places = self.places(len(ticks), index, len(present))
            style = self.style(name) | {"linestyle": "" if is_crowded else "-"}
            series(axes, places, own, markersize=min(4.5, 480 / len(ticks) / len(present)), **style)
            if is_crowded and not index:
                edges, level = np.add.outer(middles, [-0.45, 0.45, np.nan]).ravel(), own["mean"]
                axes.plot(edges, np.repeat(level, 3), color="0.55", linewidth=0.7, zorder=1)
        axes.set_xticks(middles, tick_labels(ticks))
        if is_crowded:
            axes.grid(visible=False, axis="x")
            axes.set_xlim(-0.5, len(ticks) - 0.5)
            for middle in middles[1::2]:
                axes.axvspan(middle - 0.5, middle + 0.5, color="0.96", zorder=0, linewidth=0)

    def finish(self, figure: Figure, rows: pd.DataFrame, *more: tuple[Line2D, str]) -> Figure:
        """Add a legend of the systems in `rows`, and of `more`."""
        line: Any = "" if self.is_crowded(rows) else "-"
        keys = [
            (Line2D([], [], linestyle=line, **self.style(name)), self.labels[name])
            for name in self.present(rows)
        ]
        return self.legend(figure, *keys, *more)

    def legend(self, figure: Figure, *keys: tuple[Any, str]) -> Figure:
        handles, labels = zip(*keys, strict=True)
        title = f"† {READS_REFERENCES}" if any(label.endswith("†") for label in labels) else None
        lines = [label.splitlines() for label in labels]

        def columns_of(count: int) -> list[list[str]]:
            parts = np.array_split(np.arange(len(labels)), count)  # As Matplotlib fills them.
            return [[line for index in part for line in lines[index]] for part in parts]

        def fits(count: int) -> bool:
            return sum(max(map(len, column)) + 8 for column in columns_of(count)) <= LEGEND_WIDTH

        count = max(filter(fits, range(1, len(labels) + 1)), default=1)
        further_lines = max(map(len, columns_of(count))) - 1 + bool(title)
        figure.set_figheight(figure.get_figheight() + 0.2 * further_lines)
        figure.legend(handles, labels, loc="outside upper center", ncols=count, title=title)
        return figure

    def by_bucket(
        self, rows: pd.DataFrame, column: str, titles: Mapping[str, str], unit: str
    ) -> Figure:
        wide = 2 if len(titles) in (2, 4) else min(3, len(titles))
        figure, panels = self.line_panels(rows, len(titles), wide)
        for axes, (value, title) in zip(panels, titles.items(), strict=True):
            self.lines(axes, rows[rows[column] == value], "bucket")
            axes.set_title(title)
            # A shared axis makes the sites comparable.
            if column == "site" and axes is not panels[0]:
                axes.sharey(panels[0])
                axes.autoscale(axis="y")
            if wide > 2 and not self.is_crowded(rows):
                axes.tick_params("x", labelrotation=30)
        figure.supxlabel(self.by_length)
        figure.supylabel(unit)
        return self.finish(figure, rows)

    def _if_scored(self) -> pd.DataFrame | None:
        rows = self.rows("summary", split="test")
        return rows if rows[rows["metric"] == "ter"]["mean"].notna().any() else None

    def scores(self) -> Iterator[Drawing]:
        if (rows := self._if_scored()) is None:
            return
        titles = {"ter": "TER (lower is better)", "chrf": "chrF (higher is better)"}
        figure = self.by_bucket(rows, "metric", titles, "percent")
        yield Drawing(
            "ter-by-length", "Quality by length", "On test. As the paper's figure 1.", figure
        )

    def edits(self) -> Iterator[Drawing]:
        if (rows := self._if_scored()) is None:
            return
        figure = self.by_bucket(rows, "metric", EDIT_TITLES, "edits per 100 reference words")
        caption = "On test. The four add up to TER. As the paper's figure 3."
        yield Drawing("error-types", "TER's edits by length", caption, figure)

    def meaning(self) -> Iterator[Drawing]:
        rows = self.rows("summary", split="test")
        present = set(rows.dropna(subset="mean")["metric"])
        if scores := neural(present)[:4]:
            figure = self.by_bucket(
                rows, "metric", {m: _with_direction(m) for m in scores}, "score"
            )
            yield Drawing("meaning-by-length", "Meaning by length", "On test.", figure)
        if flags := {name: flag for name, flag in SEMANTIC_HEADINGS.items() if name in present}:
            figure = self.by_bucket(rows, "metric", flags, "percent of segments")
            caption = f"On test. {FALSE_ALARMS}"
            yield Drawing("semantic-flags", "Semantic flags by length", caption, figure)

    def raters(self) -> Iterator[Drawing]:
        table, buckets = self.rows("raters"), self.scored.buckets.labels
        if table.empty:
            return
        rows = shown(table[table["system"] == overall(table)])
        rows = rows[rows["bucket"].isin(buckets)].dropna(subset="mean")
        if (is_counted := rows["error"].isin(list(TAKEN_FOR))).any():
            rows = rows[is_counted]
        if rows.empty:
            return
        ticks = [bucket for bucket in buckets if bucket in set(rows["bucket"])]
        figure, panels = self.panels(rows["judge"].nunique(), rows["error"].nunique(), 2.3)
        groups = rows.sort_values("judge", kind="stable").groupby("heading", sort=False)
        for axes, (heading, own) in zip(panels, groups, strict=True):
            is_ter, error = own["judge"].iloc[0] == "ter", own["error"].iloc[0]
            places = own["bucket"].map(ticks.index)
            style = {"color": COLOURS[is_ter], "marker": MARKERS[is_ter]}
            series(axes, places, own, **style)
            axes.set_xticks(range(len(ticks)), ticks, rotation=30)
            title = EDIT_TITLES[f"{TAKEN_FOR[error]}_ratio"] if is_ter else str(heading)
            axes.set_title(f"{'TER' if is_ter else 'people'}: {title}", fontsize=9)
            axes.set_ylim(bottom=0 if is_counted.any() else None)
        figure.supxlabel(self.by_length)
        figure.supylabel("for each 100 source words" if is_counted.any() else "mean score")
        caption = f"On the rated lines of {overall(table)}."
        yield Drawing("raters", "What people found, by length", caption, figure)

    def word_accuracy(self) -> Iterator[Drawing]:
        rows = self.rows("word_accuracy")
        if rows.empty or not (bands := bands_in(rows)):
            return
        figure, panels = self.line_panels(rows, 2, 2)
        for axes, bucket in zip(panels, (self.short, ALL), strict=True):
            own = rows[rows["bucket"] == bucket].rename(columns={"f1": "mean"})
            self.lines(axes, own, "frequency", bands)
            axes.set_title("all texts" if bucket == ALL else "short texts")
            axes.tick_params("x", labelrotation=0 if self.is_crowded(rows) else 30)
        panels[1].sharey(panels[0])
        panels[1].autoscale(axis="y")
        figure.supxlabel(f"times that the word occurs in {COUNTED_IN[rows['counted_in'].iloc[0]]}")
        figure.supylabel("F, in percent")
        caption = "On test, against the first reference. As in compare-mt."
        yield Drawing(
            "word-accuracy", "Word accuracy by frequency", caption, self.finish(figure, rows)
        )

    def differences(self, table: str, unit: str) -> Figure | None:
        """A panel for each metric, with a bar for each system's row of `gaps` or `comparisons`."""
        if table not in self.tables:
            return None
        rows = on_short_test(self.tables[table], self.short).dropna(subset="delta")
        present = set(rows["metric"])
        titles = {m: _with_direction(m) for m in trusted(present) if m != "bleu"}
        kinds = EDIT_TITLES if "ter" in present else SEMANTIC_HEADINGS
        titles |= {metric: name for metric, name in kinds.items() if metric in present}
        if not titles:
            return None
        names, wide = list(rows["system"].unique()), min(3, len(titles))
        # A name of several lines takes as much more room.
        heights = np.array([1 + 0.7 * self.labels[name].count("\n") for name in names])
        places = np.cumsum(heights) - heights / 2
        figure, panels = panels_of(len(titles), wide, 0.7 + 0.2 * heights.sum())
        for index, (axes, (metric, title)) in enumerate(zip(panels, titles.items(), strict=True)):
            own = rows[rows["metric"] == metric].set_index("system").reindex(names)
            colours = [self.style(name)["color"] for name in names]
            axes.axvline(0, color="0.3", linewidth=0.8)
            axes.hlines(places, own["low"], own["high"], colours, linewidth=1.2)
            axes.scatter(own["delta"], places, 20, colours, zorder=3)
            # Ticks are slow to draw, so only the panels that name the systems have any.
            labels = [] if index % wide else [self.labels[name] for name in names]
            axes.set_yticks(places[: len(labels)], labels)
            axes.grid(visible=False, axis="y")
            across = axes.get_yaxis_transform()
            axes.hlines(places, 0, 1, "0.92", linewidth=0.8, transform=across, zorder=0)
            axes.locator_params("x", nbins=4)
            is_narrow = wide == 3 and max(map(len, names)) > 12
            axes.set_title(title.replace(" (", "\n(") if is_narrow else title)
            axes.set_ylim(heights.sum(), 0)
        if any(self.labels[name].endswith("†") for name in names):
            unit += f"   († {READS_REFERENCES})"
        figure.supxlabel(unit)
        return figure

    def gaps(self) -> Iterator[Drawing]:
        if figure := self.differences("gaps", "points more on short texts than on the rest"):
            caption = "On test."
            if self.scored.test_set.references:
                caption += " TER's edits are for each 100 reference words."
            yield Drawing("gaps", "Short texts against the rest", caption, figure)

    def changes(self) -> Iterator[Drawing]:
        pair = self.scored.pair
        baseline = pair.baseline.name
        unit = f"points more than {folded(baseline, 90)}"
        if any(map(pair.control, pair.systems)):
            unit += ", or than the system's control if it has one"
        if figure := self.differences("comparisons", unit):
            caption = "On short test texts. As the paper's figures 5 and 7."
            yield Drawing("changes", f"Changes from {baseline}", caption, figure)

    def on_scores(self) -> Iterator[Drawing]:
        for draw in ON_SCORES:
            yield from draw(self)


ON_SCORES = (
    Painter.raters,
    Painter.meaning,
    Painter.scores,
    Painter.edits,
    Painter.gaps,
    Painter.changes,
    Painter.word_accuracy,
)
