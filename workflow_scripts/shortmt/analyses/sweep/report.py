"""What the report shows of the beam and alpha sweep."""

from collections.abc import Iterator

from shortmt.report.figures import ERROR_TITLES, Drawing, Painter


def figures(painter: Painter) -> Iterator[Drawing]:
    pair = painter.scored.pair
    for x, fixed in (("beam", {"alpha": pair.alpha}), ("alpha", {"beam": pair.beam})):
        rows = painter.rows("analyses", analysis="sweep", **fixed)
        if rows.empty:
            continue
        figure, panels = painter.line_panels(rows, 6, 3, height=2.2)
        titles = {"ter": "TER", **ERROR_TITLES, "length_ratio": "length"}
        for axes, (metric, title) in zip(panels, titles.items(), strict=True):
            painter.lines(axes, rows[rows["metric"] == metric], x, sorted(rows[x].unique()))
            axes.set_title(title)
            if rows[x].nunique() > 7 and not painter.is_crowded(rows):
                axes.tick_params("x", labelrotation=90)
        ((other, value),) = fixed.items()
        figure.supxlabel(f"{x}, at {other} {value:g}")
        figure.supylabel("percent of reference words")
        caption = "On short test texts. As the paper's figure 2."
        yield Drawing(f"sweep-{x}", f"Errors by {x}", caption, painter.finish(figure, rows))
