"""What the report shows of the beam and alpha sweep."""

from collections.abc import Iterator

from shortmt.report.drawing import Drawing
from shortmt.report.figures import Painter
from shortmt.report.names import EDIT_TITLES


def figures(painter: Painter) -> Iterator[Drawing]:
    pair = painter.scored.pair
    swept = painter.rows("analyses", analysis="sweep")
    if swept.empty:
        return
    cells = {system.name: pair.default_cell(system) for system in pair.systems}
    for x, other, place in (("beam", "alpha", 1), ("alpha", "beam", 0)):
        rows = swept[swept[other] == swept["system"].map({n: c[place] for n, c in cells.items()})]
        figure, panels = painter.line_panels(rows, 6, 3, height=2.2)
        titles = {"ter": "TER", **EDIT_TITLES, "length_ratio": "length"}
        for axes, (metric, title) in zip(panels, titles.items(), strict=True):
            painter.lines(axes, rows[rows["metric"] == metric], x, sorted(rows[x].unique()))
            axes.set_title(title)
            if rows[x].nunique() > 7 and not painter.is_crowded(rows):
                axes.tick_params("x", labelrotation=90)
        first, *more = rows[other].unique()
        figure.supxlabel(
            f"{x}, at each system's own {other}" if more else f"{x}, at {other} {first:g}"
        )
        figure.supylabel("percent of reference words")
        caption = "On short test texts. As the paper's figure 2."
        yield Drawing(f"sweep-{x}", f"Errors by {x}", caption, painter.finish(figure, rows))
