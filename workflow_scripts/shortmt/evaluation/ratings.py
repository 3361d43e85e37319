"""Human evaluation: writes blind, shuffled rating sheets, and sums up the raters' scores.

A key file maps each row of a sheet to its systems. `formats.labels.sheets` reads both back.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Font
from openpyxl.worksheet.datavalidation import DataValidation

from shortmt.errors import UserError
from shortmt.formats.labels.sheets import COLUMNS
from shortmt.formats.outputs import Outputs
from shortmt.metrics.sums import Values, ratio
from shortmt.statistics.intervals import Bootstrap
from shortmt.statistics.plans import SystemPlan
from shortmt.statistics.scored import Scored
from shortmt.statistics.settings import Statistics
from shortmt.tsv import write_table

SCALE = {
    4: "expresses all that the reference does",
    3: "expresses most of it",
    2: "expresses a little of it",
    1: "expresses none of it",
}
WIDTHS = (12, 40, 40, 40, 8)  # Of `COLUMNS`, in characters.


@dataclass(frozen=True)
class Item:
    line: int
    texts: tuple[str, str, str]
    """Source, reference and translation. Several references have a line each."""
    runs: list[tuple[str, int]]
    """Each system and seed that gave this translation. It is rated once, for all of them."""


def choose_items(
    scored: Scored, systems: list[SystemPlan], segments: int, random: np.random.Generator
) -> list[list[Item]]:
    """Sample short test segments, and return the distinct translations of each."""
    sources, by_line = scored.test_set.sources, zip(*scored.test_set.references, strict=True)
    references = ["\n".join(dict.fromkeys(filter(None, own))) for own in by_line]
    short = np.flatnonzero(scored.short_test[scored.splits["test"]])
    rows = [row for row in short if references[row]]
    if not rows:
        raise UserError(f"{scored.pair.name} has no short test segment. Widen the first bucket.")
    outputs = {}
    for system in systems:
        seed = scored.median_seed(system)
        outputs[system.name, seed] = scored.test_text(system, seed)
    groups = []
    for row in random.permutation(rows)[:segments].tolist():
        runs: dict[str, list[tuple[str, int]]] = {}
        for run, texts in outputs.items():
            runs.setdefault(texts[row], []).append(run)
        line, given = scored.test_set.line(row), (sources[row], references[row])
        groups.append([Item(line, (*given, text), found) for text, found in runs.items()])
    return groups


def _write_sheet(path: Path, rows: list[tuple[str, ...]]) -> None:
    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "ratings", "A2"
    for number, row in enumerate([COLUMNS, *rows], 1):
        for column, text in enumerate(row, 1):
            cell = sheet.cell(number, column, ILLEGAL_CHARACTERS_RE.sub(" ", text))
            # Text stays text: `=1+1` is not run, and `1/2` does not become a date.
            cell.data_type, cell.number_format = "s", "@"
            cell.alignment = Alignment(wrap_text=True, vertical="top")
            cell.font = Font(bold=number == 1)
    for letter, width in zip("ABCDE", WIDTHS, strict=True):
        sheet.column_dimensions[letter].width = width
    check = DataValidation(type="whole", operator="between", formula1="1", formula2="4")
    check.error, check.showErrorMessage = "Give a whole number from 1 to 4.", True
    check.add(f"E2:E{len(rows) + 1}")
    sheet.add_data_validation(check)

    guide = book.create_sheet("instructions")
    guide.column_dimensions["B"].width = 60
    guide.append(["score", "How well does the translation express the reference?"])
    for score, meaning in SCALE.items():
        guide.append([score, f"It {meaning}."])
    book.save(path)


def sheet_outputs(folder: Path, key: Path) -> Outputs:
    """Refuse paths that are in use. Sheets may have been filled in, so none is ever replaced."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is in use, and may hold ratings. Choose another --out.")
    if key.exists():
        raise UserError(f"{key} exists, and other sheets may need it. Choose another --key.")
    if key.resolve().is_relative_to(folder.resolve()):
        raise UserError(
            f"The key {key} would go to the raters with {folder}. Choose another --key."
        )
    outputs = Outputs(None, "Choose another --out or --key")
    outputs.check(folder / "rater01.xlsx", key)
    return outputs


def write_sheets(
    groups: list[list[Item]],
    pair: str,
    systems: list[str],
    raters: int,
    folder: Path,
    key: Path,
    random: np.random.Generator,
) -> None:
    outputs = sheet_outputs(folder, key)
    # Each id belongs to one rater's row, so a renamed sheet still identifies its rater. The
    # ids are not seeded, so that sheets cannot be read with the key of another round.
    needed = raters * sum(map(len, groups))
    ids = (f"k{n + 10**7}" for n in np.random.default_rng().choice(9 * 10**7, needed, False))
    entries, order = [], {system: index for index, system in enumerate(systems)}
    with outputs:
        for number in range(1, raters + 1):
            rater, rows = f"rater{number:02}", []
            # A segment's translations stay together, so that they are judged by one standard.
            for group in (groups[index] for index in random.permutation(len(groups))):
                for item in (group[index] for index in random.permutation(len(group))):
                    name = next(ids)
                    rows.append((name, *item.texts))
                    entries += [(name, rater, pair, item.line, *run) for run in item.runs]
            with outputs.file(folder / f"{rater}.xlsx") as draft:
                _write_sheet(draft, rows)
        columns = ["item", "rater", "pair", "line", "system", "seed"]
        table = pd.DataFrame(entries, columns=columns)
        # Keep the order of the systems, since the first is the baseline for the others.
        table = table.sort_values("system", key=lambda s: s.map(order), kind="stable")
        with outputs.file(key) as draft:
            write_table(draft, table)


def krippendorff_alpha(scores: Values) -> float:
    """Krippendorff's alpha for ordinal scores from 1 to 4, by unit and rater. NaN means unrated."""
    counts = np.stack([(scores == value).sum(axis=1) for value in range(1, 5)], axis=1)
    counts = counts[counts.sum(axis=1) > 1]
    totals = counts.sum(axis=0)
    ranks = np.cumsum(totals) - totals / 2
    distances = np.subtract.outer(ranks, ranks) ** 2
    observed = (((counts @ distances) * counts).sum(axis=1) / (counts.sum(axis=1) - 1)).sum()
    return float(1 - ratio(observed * (totals.sum() - 1), totals @ distances @ totals))


def agreement(ratings: pd.DataFrame) -> dict[str, float]:
    # An output that several systems share was rated once, and counts once.
    once = ratings.drop_duplicates("item")
    scores = once.pivot(index=["line", "system"], columns="rater", values="score").to_numpy(float)
    given = (~np.isnan(scores)).sum(axis=1)
    same = (scores[:, :, None] == scores[:, None, :]).sum() - given.sum()
    return {
        "raters": int((~np.isnan(scores)).any(axis=0).sum()),
        "outputs": int((given > 1).sum()),
        "krippendorff_alpha": krippendorff_alpha(scores),
        "exact_agreement": 100 * float(ratio(same, (given * (given - 1)).sum())),
    }


def means(ratings: pd.DataFrame) -> pd.DataFrame:
    """Each system's mean score and difference from the first, with 95% confidence intervals.

    Segments are resampled, and raters are treated as a study's seeds are.
    """
    rated = ratings.dropna(subset="score")
    lines, raters = rated["line"].unique(), rated["rater"].unique()
    systems = list(ratings["system"].unique())
    draws = Bootstrap(np.ones(len(lines), dtype=bool), np.arange(len(lines)), Statistics())
    weights = draws.weights(np.ones(len(lines), dtype=bool))

    def grid(system: str) -> Values:
        own = rated[rated["system"] == system].pivot(index="line", columns="rater", values="score")
        return own.reindex(index=lines, columns=raters).to_numpy(float)

    def estimate(scores: Values, *names: str) -> dict[str, float]:
        scores = scores[:, ~np.isnan(scores).all(axis=0)]
        if not scores.size:
            return {}
        totals, given = weights @ np.nan_to_num(scores), weights @ ~np.isnan(scores)
        whole = given.sum(axis=1, keepdims=True)
        mean = ratio(totals.sum(axis=1, keepdims=True), whole)
        # Each rater's influence on the pooled mean. With full sheets, that rater's own mean.
        found = draws.estimate(mean + scores.shape[1] * ratio(totals - mean * given, whole))
        low, high = np.clip([found.low, found.high], *((-3, 3) if "p" in names else (1, 4)))
        return dict(zip(names, (found.effect, low, high, found.p), strict=False))

    rows: list[dict[str, Any]] = []
    for system in systems:
        scores = grid(system)
        row = {"pair": ratings["pair"].iloc[0], "system": system, "baseline": systems[0]}
        row |= {"ratings": (~np.isnan(scores)).sum(), **estimate(scores, "mean", "low", "high")}
        if system != systems[0]:
            row |= estimate(scores - grid(systems[0]), "delta", "delta_low", "delta_high", "p")
        rows.append(row)
    columns = "pair system ratings mean low high baseline delta delta_low delta_high p"
    return pd.DataFrame(rows, columns=columns.split())
