"""What the report shows of uncertainty."""

from collections.abc import Iterator

from shortmt.analyses.uncertainty.tables import SITES
from shortmt.report.drawing import Drawing
from shortmt.report.figures import Painter

SITE_TITLES = dict(
    zip(SITES, ("encoder self-attention", "decoder self-attention", "cross-attention"), strict=True)
)


def figures(painter: Painter) -> Iterator[Drawing]:
    for metric, title, unit in (
        ("uncertainty", "Uncertainty by site", "variance of mean log probability"),
        (
            "uncertainty_change",
            "Changes in uncertainty",
            f"more than {painter.labels[painter.scored.pair.baseline.name]}",
        ),
    ):
        rows = painter.rows("analyses", metric=metric).dropna(subset="mean")
        if not rows.empty:
            figure = painter.by_bucket(rows, "site", SITE_TITLES, unit)
            caption = "On dev, with dropout at one attention site. As the paper's figure 6."
            yield Drawing(metric.replace("_", "-"), title, caption, figure)
