"""Tables 1 and 2 of Shi et al. (2016)."""

from collections.abc import Iterator

import pandas as pd

from shortmt.report.latex import bounds, signed
from shortmt.statistics import paper
from shortmt.statistics.intervals import over_seeds
from shortmt.study.papers import likeness
from shortmt.study.papers.results import OTHER_DATA, SHI, PaperTable, Results, RowGroup, arrowed
from shortmt.text.buckets import ALL
from shortmt.wording import plural

METHODS = {
    "single": "Individual R²",
    "greedy": "Greedy addition",
    "beam": "Beam search",
    "all": "All units",
}
FITS = {"r2": "in-sample", "r2_held_out": "held out", "r2_untrained": "untrained"}
TOP = 10
NOT_RUN = "The study has no LSTM with the analysis probe. If it has a part length, look there."
INTERVALS = (
    "Cells are chosen and fitted on dev, and held out is on test. Untrained is the same on a "
    "model before training."
)


def _probed(results: Results) -> tuple[dict[str, pd.DataFrame], str, list[str]]:
    """Each probed system's rows by its title, the mark for the published figures, and its notes."""
    probed, unlike = {}, []
    table = results.tables.get("probe", pd.DataFrame(columns=["pair", "system"]))
    for (pair, system), rows in table.groupby(["pair", "system"], sort=False):
        probed[title := f"{system}, {arrowed(str(pair))}"] = rows
        train = results.rows("corpus", pair=pair, split="train", bucket=ALL)["segments"].sum()
        if how := likeness.unlike_lstm(str(pair), int(train), rows["layer"].max(), rows["k"].max()):
            unlike.append(f"{title} {how}")
    if probed and not unlike:
        return probed, "", ["The study's data and model have the sizes of the paper's."]
    published = (
        f"{OTHER_DATA} The published figures come from other data: WMT14 En⇒Fr, with "
        f"{paper.LSTM_PAIRS:,} pairs and 2 layers of 1,000 units. They are in-sample."
    )
    return probed, OTHER_DATA, [published, f"Here, {'; '.join(unlike)}." if probed else NOT_RUN]


def _ordinal(layer: int) -> str:
    return f"{layer}{({1: 'st', 2: 'nd', 3: 'rd'}).get(layer, 'th')} layer"


def _means(label: str, cells: list["pd.Series[float]"]) -> Iterator[list[str]]:
    """A row of means over seeds, and beneath it their intervals."""
    found = [over_seeds(list(seeds)) if len(seeds) else None for seeds in cells]
    yield [label, *(signed(one.effect, ".3f") if one else "" for one in found)]
    if any(intervals := [bounds(one.low, min(one.high, 1), ".3f") if one else "" for one in found]):
        yield ["", *intervals]


def top_units(results: Results) -> PaperTable:
    probed, mark, notes = _probed(results)
    layers = range(1, max([2, *(rows["layer"].max() for rows in probed.values())]) + 1)
    blocks = []
    for title, rows in probed.items():
        size, seeds = min(TOP, rows["k"].max()), rows["seed"].nunique()
        top, body = rows[(rows["method"] == "all") | (rows["k"] == size)], list[list[str]]()
        for method, label in METHODS.items():
            own = top[top["method"] == method]
            body += _means(label, [own[own["layer"] == n][fit] for n in layers for fit in FITS])
        blocks.append(RowGroup(f"This study: {title}, {plural(seeds, 'seed')}", body))
        if size < TOP:
            notes.append(f"{title} has only {size} units.")
    if not probed:
        empty = [[label, *[""] * (len(layers) * len(FITS))] for label in METHODS.values()]
        blocks.append(RowGroup("This study", empty))
    published = [[label] for label in METHODS.values()]
    for row, method in zip(published, METHODS, strict=True):
        for stated in (paper.PROBE.get((layer, method)) for layer in layers):
            row += [f"{stated:.3f}{mark}" if stated else "", *[""] * (len(FITS) - 1)]
    caption = (
        f"R² of the length read so far, from sets of {TOP} of the encoder's cells, after table 1 "
        f"of {SHI}. {INTERVALS} Each figure is a mean over seeds, above its 95% t interval if "
        "there are several. No difference is tested."
    )
    spans = [("", 1), *((_ordinal(layer), len(FITS)) for layer in layers)]
    head = [f"Top {TOP} units by", *list(FITS.values()) * len(layers)]
    blocks.append(RowGroup(SHI, published))
    return PaperTable("Ten cells", caption, spans, head, blocks, notes, is_run=bool(probed))


def best_subsets(results: Results) -> PaperTable:
    probed, mark, notes = _probed(results)
    blocks = []
    for title, rows in probed.items():
        layer, seed = min(2, rows["layer"].max()), rows["seed"].iloc[0]
        own = rows[(rows["layer"] == layer) & (rows["method"] == "beam")]
        body = []
        for k, seeds in own[own["k"] <= len(paper.SUBSETS)].groupby("k"):
            units = str(seeds[seeds["seed"] == seed]["units"].iloc[0]).replace(",", ", ")
            for label, *cells in _means(str(k), [seeds[fit] for fit in FITS]):
                body.append([label, units if label else "", *cells])
        heading = f"This study: {title}, {_ordinal(layer)}, units of seed {seed}"
        blocks.append(RowGroup(heading, body))
    if not probed:
        empty = [[str(k + 1), *[""] * (1 + len(FITS))] for k in range(len(paper.SUBSETS))]
        blocks.append(RowGroup("This study", empty))
    published = [
        [str(len(units)), ", ".join(map(str, units)), f"{r2:.3f}{mark}", "", ""]
        for units, r2 in paper.SUBSETS.items()
    ]
    caption = (
        f"The sets of k cells that beam search finds to track length best, after table 2 of {SHI}. "
        f"{INTERVALS} Each seed has its own sets. R² is their mean, above its 95% t interval if "
        "there are several seeds. No difference is tested."
    )
    spans, head = [("", 2), ("R²", len(FITS))], ["k", "Best subset of units", *FITS.values()]
    blocks.append(RowGroup(f"{SHI}, {_ordinal(2)}", published))
    return PaperTable("The best k cells", caption, spans, head, blocks, notes, is_run=bool(probed))
