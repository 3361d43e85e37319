"""The overview of many locales, as a page and as text for a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from shortmt.metrics.flags import FLAGS
from shortmt.metrics.semantic import SEMANTIC_FLAGS
from shortmt.report.folder import Page
from shortmt.report.grid import VERDICTS, Grid, figure
from shortmt.report.plain_text import paragraph, wrapped
from shortmt.report.what_to_try import advice_on, to_try_text

COUNTS = ("segments", "short", "untranslated", "flagged")
SCORES = {
    "ter_short": "TER short",
    "ter_rest": "TER rest",
    "chrf_short": "chrF short",
    "chrf_rest": "chrF rest",
}
AGAINST = {"against_rest": "short against rest", "against_baseline": "short against baseline"}
LINES_FOR_EACH_FLAG = 20  # In each locale. The table has them all.
MOST_NAMED = 5
LEGEND = (
    "Each plural form is a segment. Untranslated messages are not scored. `flagged` counts the "
    "outputs that raise any flag, and a flag that none raises has no column."
)
VERDICTS_LEGEND = (
    "TER and chrF depend on the language, so compare them within a row. Each verdict is about one "
    "locale, with no correction for the number of locales."
)


def raised_flags(overview: pd.DataFrame) -> list[str]:
    """The flags that some output raises, the commonest first."""
    totals = overview.filter(items=[*FLAGS, *SEMANTIC_FLAGS]).sum()
    return list(totals[totals > 0].sort_values(ascending=False, kind="stable").index)


def _grid(overview: pd.DataFrame, texts: list[str], columns: Mapping[str, str]) -> Grid:
    def cell(name: str, value: Any) -> str:
        if name in AGAINST:
            return VERDICTS.get(value, "")
        return figure(value, ".1f") if name in SCORES else f"{value:,}" if value else "·"

    if overview["system"].nunique() > 1:
        texts = [*texts, "system"]
    columns = {name: title for name, title in columns.items() if overview[name].notna().any()}
    groups = [
        [
            [*(row[name] for name in texts), *(cell(name, row[name]) for name in columns)]
            for row in rows.to_dict("records")
        ]
        for _, rows in overview.groupby("locale", sort=False)
    ]
    names = [*texts, *columns]
    left = tuple(index for index, name in enumerate(names) if name in (*texts, *AGAINST))
    return Grid([*texts, *columns.values()], groups, left)


def _grids(overview: pd.DataFrame, texts: list[str]) -> Iterator[tuple[str, Grid, str]]:
    if overview[list(SCORES)].notna().any(axis=None):
        yield "Scores", _grid(overview, texts, SCORES | AGAINST), VERDICTS_LEGEND
    counts = {name: name for name in (*COUNTS, *raised_flags(overview))}
    yield "Flags", _grid(overview, texts, counts), LEGEND


def _few(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def _headlines(overview: pd.DataFrame) -> Iterator[str]:
    locales = overview.drop_duplicates("locale")
    segments, short, untranslated, _ = (int(locales[name].sum()) for name in COUNTS)
    yield (
        f"{len(locales):,} locale(s) have {segments:,} segments, of which {short:,} are short. "
        f"{untranslated:,} more are untranslated."
    )
    for system, rows in overview.groupby("system", sort=False):
        start = f"{system}: " if overview["system"].nunique() > 1 else ""
        for column, other in (("against_rest", "the rest"), ("against_baseline", "the baseline's")):
            for verdict in ("worse", "better"):
                if names := list(rows["locale"][rows[column] == verdict]):
                    yield f"{start}Short texts are {verdict} than {other} in {_few(names)}."
        for flag in raised_flags(rows):
            most = rows[rows[flag] > 0].sort_values(flag, ascending=False, kind="stable")
            names = [f"{name} ({n:,})" for name, n in zip(most["locale"], most[flag], strict=True)]
            yield f"{start}`{flag}` is raised on {most[flag].sum():,} output(s): {_few(names)}."
        if not raised_flags(rows):
            yield f"{start}No output raises a flag."


def locales_text(overview: pd.DataFrame) -> str:
    lines: list[str] = []
    for _, table, legend in _grids(overview, ["locale"]):
        lines += [*table.lines(), "", wrapped(legend), ""]
    lines += (wrapped(text, "- ") for text in _headlines(overview))
    lines += paragraph(to_try_text(advice_on(raised_flags(overview))))
    return "\n".join(lines)


def locales_page(
    overview: pd.DataFrame,
    flagged: pd.DataFrame,
    findings: Mapping[str, Sequence[str]],
    warnings: Sequence[str],
    short: int,
) -> Page:
    """`short` is the greatest length of a short text."""
    # The rarest flags come first, since they are the likeliest to be real faults.
    rank = {flag: -place for place, flag in enumerate(raised_flags(overview))}
    in_order = flagged.sort_values("flag", key=lambda flags: flags.map(rank), kind="stable")
    shown = in_order.groupby(["locale", "system", "flag"], sort=False).head(LINES_FOR_EACH_FLAG)
    locales = [
        {
            "name": name,
            "language": language,
            "findings": findings[name],
            "lines": shown[shown["locale"] == name].to_dict("records"),
            "flags": int((flagged["locale"] == name).sum()),
        }
        for name, language in overview[["locale", "language"]].drop_duplicates().to_numpy()
    ]
    values = {
        "headlines": list(_headlines(overview)),
        "to_try": advice_on(raised_flags(overview)),
        "grids": list(_grids(overview, ["locale", "language"])),
        "locales": locales,
        "several": overview["system"].nunique() > 1,
        "warnings": warnings,
        "short": short,
    }
    return Page("report/assets/locales.html", values)
