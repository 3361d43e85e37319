"""What all figures share: their style, their marks, and how they are saved."""

import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any, BinaryIO

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.typing import ArrayLike

# Okabe and Ito's colours stay apart for colour-blind readers, and the shapes do in print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv<>PXh*"
NAME_WIDTH = 32  # Characters.
STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.titley": 1,  # Or Matplotlib measures every axis again, to look for a title's place.
    "figure.labelsize": 10,
    "font.size": 9,
    "grid.color": "0.92",
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,
    "savefig.format": "svg",  # The layout then measures texts as the drawing does, with no pixels.
    # Keep text as text: the reader's fonts cover scripts that Matplotlib's lack.
    "svg.fonttype": "none",
    "svg.hashsalt": "shortmt",
    "text.parse_math": False,  # A `$` in a system's name is text.
}
DATES = {"pdf": "CreationDate", "svg": "Date"}


@dataclass(frozen=True)
class Drawing:
    name: str
    title: str
    caption: str
    figure: Figure


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def panels_of(
    count: int, wide: int, height: float, width: float = 9, margin: float = 0.6
) -> tuple[Figure, list[Any]]:
    """`count` panels, `wide` abreast. Each row is `height` inches high, and a legend `margin`."""
    rows = ceil(count / wide)
    figure = Figure(figsize=(width, rows * height + margin), layout="constrained")
    panels = list(figure.subplots(rows, wide, squeeze=False).flat)
    for axes in panels[count:]:
        axes.remove()
    return figure, panels[:count]


def style_of(index: int) -> dict[str, Any]:
    """A colour and a shape. When the colours are used a second time, the shapes are hollow."""
    colour, is_hollow = COLOURS[index % len(COLOURS)], index // len(COLOURS) % 2
    marker = MARKERS[index % len(MARKERS)]
    return {"color": colour, "marker": marker, "markerfacecolor": "white" if is_hollow else colour}


def folded(name: str, width: int = NAME_WIDTH) -> str:
    """Break a long name into lines. It is never cut short, since names often differ at the end."""
    lines = [""]
    for part in re.split(r"(?<=[.\-/ ])(?!\d)", name):
        for piece in textwrap.wrap(part, width, drop_whitespace=False):
            if len(lines[-1] + piece) > width:
                lines.append("")
            lines[-1] += piece
    return "\n".join(lines)


def error_bars(rows: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """How far each interval reaches below its mean, and above."""
    return (rows["mean"] - rows["low"]).clip(lower=0), (rows["high"] - rows["mean"]).clip(lower=0)


def intervals(axes: Any, places: ArrayLike, rows: pd.DataFrame, colour: str) -> None:
    """Upright bars from `low` to `high`, as one broken line, which is quicker than `errorbar`."""
    ends = np.column_stack([rows["low"], rows["high"], np.full(len(rows), np.nan)])
    axes.plot(np.repeat(places, 3), ends.ravel(), color=colour, linewidth=0.8)


def series(axes: Any, places: ArrayLike, rows: pd.DataFrame, **style: Any) -> None:
    """The `mean` of each row, with its interval."""
    intervals(axes, places, rows, style["color"])
    axes.plot(places, rows["mean"].to_numpy(float), **style)


def tick_labels(ticks: list[Any]) -> list[str]:
    return [tick if isinstance(tick, str) else f"{tick:g}" for tick in ticks]


def save(figure: Figure, file: Path | BinaryIO, form: str) -> None:
    """Write a figure with no date in it. The layout is slow, so it is worked out only once.

    A PDF must be written before any other form.
    """
    if engine := figure.get_layout_engine():
        for text in figure.findobj(Text) if form == "pdf" else ():
            text.set_fontfeatures(["-liga"])  # One ligature makes a PDF embed its font twice.
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
            if not axis.get_label_text():  # Or every tick is measured again, to place no label.
                axis.set_label_coords(0.5, 0.5)
        engine.execute(figure)
        figure.set_layout_engine(None)
    figure.savefig(file, format=form, metadata={DATES[form]: None})
