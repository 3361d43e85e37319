"""Pictures of an LSTM's cells: figures 2 to 4 of Shi et al. (2016)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from shortmt.report.drawing import COLOURS, panels_of

LABELLED_UP_TO = 3  # Symbols. The labels of longer strings would hide each other.


def scatter(toy: Mapping[str, Any]) -> Figure:
    """Plot the encoder's final cell states in pairs, starting with the cell that counts length."""
    strings, cells = list(toy["scatter"]), np.array(list(toy["scatter"].values()))
    order = sorted(range(cells.shape[1]), key=lambda cell: cell + 1 != toy["cell"])[:4]
    pairs = list(zip(order[::2], order[1::2], strict=False))
    figure, panels = panels_of(len(pairs), len(pairs), 4.2, margin=0)
    for axes, (x, y) in zip(panels, pairs, strict=True):
        dots = axes.scatter(cells[:, x], cells[:, y], 9, list(map(len, strings)), cmap="viridis")
        for string, point in zip(strings, cells, strict=True):
            if len(string) <= LABELLED_UP_TO or len(set(string)) == 1:
                place = (point[x], point[y])
                axes.annotate(string, place, (2, 2), textcoords="offset points", fontsize=7)
        counts = " (counts length)" if x + 1 == toy["cell"] else ""
        axes.set(xlabel=f"cell {x + 1}{counts}", ylabel=f"cell {y + 1}")
    figure.colorbar(dots, ax=panels, label="length of the string")
    return figure


def heat_maps(toy: Mapping[str, Any]) -> Figure:
    shown = toy["shown"]
    limit = max(np.abs(shown[part]).max() for part in ("encoding", "decoding"))
    cells = [
        f"cell {n} (counts)" if n == toy["cell"] else f"cell {n}"
        for n in range(1, len(shown["encoding"][0]) + 1)
    ]
    signed = {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit}
    fed = ["<S>", *shown["output"]]
    symbols, shares = ["a", "b", "<EOS>"], {"cmap": "Reds", "vmin": 0, "vmax": 1}
    maps = (
        ("encoding: cells", "encoding", ["<S>", *reversed(shown["source"])], cells, signed),
        ("decoding: cells", "decoding", fed, cells, signed),
        ("decoding: probability of the next symbol", "probabilities", fed, symbols, shares),
    )
    figure = Figure(figsize=(9, 5.6), layout="constrained")
    for axes, (title, part, inputs, rows, colours) in zip(figure.subplots(3), maps, strict=True):
        values = np.array(shown[part]).T[:, : len(inputs)]
        image = axes.imshow(values, aspect="auto", **colours)
        for (row, column), value in np.ndenumerate(values):
            ink = "white" if abs(value) > 0.6 * colours["vmax"] else "black"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=ink, size=8)
        axes.set_xticks(range(values.shape[1]), inputs[: values.shape[1]])
        axes.set_yticks(range(len(rows)), rows)
        axes.set_title(title)
        axes.grid(visible=False)
        figure.colorbar(image, ax=axes)
    figure.supxlabel("the symbol that was just fed in")
    return figure


def trajectory(path: Mapping[str, Any]) -> Figure:
    read, tokens = len(path["read"]), [*path["read"], *path["written"]]
    figure = Figure(figsize=(max(9, len(tokens) * 0.16), 4.6), layout="constrained")
    above, below = figure.subplots(2, sharex=True)
    for index, (unit, values) in enumerate(path["cells"].items()):
        above.plot(values, ".-", color=COLOURS[index % len(COLOURS)], label=f"cell {unit}")
    above.legend()
    above.set(ylabel=f"cell state, layer {path['layer']}", title="encoding, backwards | decoding")
    below.plot(range(read, len(tokens)), np.array(path["log_p_end"]) / np.log(10), "k.-")
    below.set_ylabel("log₁₀ P(end)")
    below.set_xticks(range(len(tokens)), tokens, rotation=90)
    below.set_xlabel("the subword just read | the subword about to be written")
    for axes in (above, below):
        axes.axvline(read - 0.5, color="0.3", linewidth=0.8)
    return figure
