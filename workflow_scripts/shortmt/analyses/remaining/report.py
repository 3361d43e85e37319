"""The report's figure for the probe of remaining output length."""

from collections.abc import Iterator

from shortmt.report.drawing import Drawing
from shortmt.report.figures import Painter


def figures(painter: Painter) -> Iterator[Drawing]:
    rows = painter.rows("analyses", analysis="remaining").dropna(subset="mean")
    if rows.empty:
        return
    layers = sorted(rows["layer"].unique())
    wide = min(3, len(layers) + 1)
    figure, panels = painter.line_panels(rows, len(layers) + 1, wide)
    shown = [("position and source length", layers[0], "r2_control")]
    shown += [(f"decoder layer {layer:g}", layer, "r2_held_out") for layer in layers]
    for axes, (title, layer, metric) in zip(panels, shown, strict=True):
        painter.lines(axes, rows[(rows["layer"] == layer) & (rows["metric"] == metric)], "bucket")
        axes.set(title=title, ylim=(0, 1))
    figure.supxlabel(painter.by_length)
    figure.supylabel("R² on test")
    caption = "How well each predicts the rest of the model's own output. The first is the control."
    yield Drawing("remaining", "Subwords still to come", caption, painter.finish(figure, rows))
