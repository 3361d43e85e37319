"""The report's figures on how a model knows when to stop."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.lines import Line2D

from shortmt.files import read_json
from shortmt.report import cell_figures
from shortmt.report.figures import COLOURS, Drawing, Painter
from shortmt.report.length import METHODS
from shortmt.tables.evidence import Evidence

STOPPING = {
    "p_end": "P(end) where the reference ends",
    "p_early": "P(end) anywhere before that",
    "runs_past": "outputs that run past it",
    "stops_short": "outputs that stop short",
}


class LengthPainter(Painter):
    def _toy(self, evidence: Evidence) -> Iterator[Drawing]:
        if not len(self._rows("toy")):
            return
        ranked = self.tables["toy"].sort_values("r2")["seed"].tolist()
        seed = ranked[len(ranked) // 2]
        toy, which = evidence.toys[seed], f"Seed {seed}, whose R² is the median."
        if len(toy["shown"]["encoding"][0]) > 1:
            caption = f"{which} Every string, once it is encoded. As Shi et al.'s figure 2."
            yield Drawing("toy-cells", "The toy's cells", caption, cell_figures.scatter(toy))
        caption = (
            f"{which} It writes “{' '.join(toy['shown']['output'])}”. As Shi et al.'s figure 3."
        )
        yield Drawing("toy-steps", "The toy on “a b a b b b”", caption, cell_figures.heat_maps(toy))
        figure, panels = self._panels(1, 2)
        for axes, what in zip(panels, ("content", "length"), strict=True):
            for index, (number, rows) in enumerate(self.tables["copying"].groupby("seed")):
                style = {"color": COLOURS[index % len(COLOURS)], "label": f"seed {number}"}
                axes.plot(rows["length"], rows[f"{what}_right"], **style)
            axes.axvline(toy["trained_up_to"] + 0.5, color="0.3", linewidth=0.8)
            axes.set(title=f"{what} right", ylim=(-3, 103))
        panels[0].legend()
        figure.supxlabel("length of the string")
        figure.supylabel("percent of strings")
        caption = "It trained on the lengths to the left of the line."
        yield Drawing("toy-lengths", "The toy at each length", caption, figure)

    def _probe(self, name: str, rows: pd.DataFrame) -> Drawing:
        figure, panels = self._panels(1, rows["layer"].nunique(), height=3)
        for axes, (layer, own) in zip(panels, rows.groupby("layer"), strict=True):
            means = own.groupby(["method", "k"])[["r2_held_out", "r2_untrained"]].mean()
            for method, colour in zip(METHODS, ("0.3", *COLOURS), strict=False):
                for column, line in (("r2_held_out", "-"), ("r2_untrained", ":")):
                    values = means[column][method]
                    if method == "all":
                        axes.axhline(values.iloc[0], color=colour, linestyle=line)
                    else:
                        axes.plot(values.index, values, line, color=colour, marker=".")
            axes.set(title=f"layer {layer}", ylim=(0, 1.02))
        keys = [Line2D([], [], color=colour) for colour in ("0.3", *COLOURS[:3])]
        keys.append(Line2D([], [], color="0.3", linestyle=":"))
        labels = [*(text.removeprefix("ten, ") for text in METHODS.values()), "untrained"]
        figure.legend(keys, labels, loc="outside upper center", ncols=len(labels))
        figure.supxlabel("cells")
        figure.supylabel("R² on test")
        caption = "The length read so far, from cells chosen on dev. A mean over seeds."
        return Drawing(f"probe-{name}", f"The length probe of {name}", caption, figure)

    def _lstms(self, evidence: Evidence) -> Iterator[Drawing]:
        for system in evidence.systems_with("probe"):
            yield self._probe(system.name, self._rows("probe", system=system.name))
            seed = evidence.median_seed(system)
            for number, path in enumerate(read_json(evidence.runs(system)[seed].trajectories), 1):
                caption = (
                    f"Seed {seed} turns “{path['source']}” into “{path['translation']}”. As Shi et "
                    "al.'s figure 4."
                )
                name, title = f"trajectory-{system.name}-{number}", f"Cells of {system.name}"
                yield Drawing(name, title, caption, cell_figures.trajectory(path))

    def _length_ratio(self) -> Iterator[Drawing]:
        rows = self._rows("summary", split="test", metric="length_ratio")
        if {"probe", "stopping"} & self.tables.keys() or "lstm" in self.systems:
            figure = self._by_bucket(
                rows, "metric", {"length_ratio": ""}, "percent of the reference"
            )
            figure.axes[0].axhspan(95, 105, color="0.92", zorder=0)
            caption = "On test, in words. The band is within 5% of the reference."
            yield Drawing("length-ratio", "Length of the output", caption, figure)

    def _stopping(self) -> Iterator[Drawing]:
        rows = self._rows("analyses", analysis="stopping").dropna(subset="mean")
        if not rows.empty:
            figure = self._by_bucket(rows, "metric", STOPPING, "percent")
            for axes in figure.axes:
                axes.set_ylim(0, 100)
            caption = "On test. Above, the model is fed the reference; below, it writes freely."
            yield Drawing("stopping", "Where models stop", caption, figure)

    def _remaining(self) -> Iterator[Drawing]:
        rows = self._rows("analyses", analysis="remaining").dropna(subset="mean")
        if rows.empty:
            return
        layers = sorted(rows["layer"].unique())
        wide = min(3, len(layers) + 1)
        figure, panels = self._panels(len(layers) // wide + 1, wide)
        shown = [("position and source length", layers[0], "r2_control")]
        shown += [(f"decoder layer {layer:g}", layer, "r2_held_out") for layer in layers]
        for axes, (title, layer, metric) in zip(panels, shown, strict=False):
            self._lines(axes, rows[(rows["layer"] == layer) & (rows["metric"] == metric)], "bucket")
            axes.set(title=title, ylim=(0, 1))
        for axes in panels[len(shown) :]:
            axes.remove()
        figure.supxlabel(self.by_length)
        figure.supylabel("R² on test")
        caption = (
            "How well each predicts the rest of the model's own output. The first is the control."
        )
        yield Drawing("remaining", "Subwords still to come", caption, self._finish(figure, rows))

    def all(self) -> Iterator[Drawing]:
        yield from super().all()
        if isinstance(self.scored, Evidence):
            yield from self._length_ratio()
            yield from self._stopping()
            yield from self._remaining()
            yield from self._lstms(self.scored)
            yield from self._toy(self.scored)
