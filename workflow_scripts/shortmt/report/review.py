"""The top of the table `review`, for the page and the terminal."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from shortmt.report.names import MOST_NAMED, listed
from shortmt.report.plain_text import WIDTH
from shortmt.tsv import rows_where

IN_PAGE, IN_TERMINAL = 10, 5


def worst_rows(review: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """From the table's blocks, every row of the lines that are shown."""
    lines: list[int] = []
    found = []
    for block in review:
        lines = list(dict.fromkeys([*lines, *block["line"].unique()[:IN_PAGE]]))[:IN_PAGE]
        found.append(block[block["line"].isin(lines)])
    return pd.concat(found, ignore_index=True)


def worst_lines(review: pd.DataFrame, most: int) -> list[dict[str, Any]]:
    """The first lines, each with its worst output and the systems that gave that output.

    A line is shown once, or one hard source would fill the list with its many translations.
    """
    review = review.fillna(dict.fromkeys(("source", "output", "reference_text"), ""))
    found = []
    for row in review.drop_duplicates("line")[:most].to_dict("records"):
        same = rows_where(review, line=row["line"], output=row["output"])
        names = list(same["system"].unique())
        if len(names) > MOST_NAMED:
            names[MOST_NAMED - 1 :] = [f"{len(names) - MOST_NAMED + 1} more"]
        found.append({str(key): value for key, value in row.items()} | {"systems": listed(names)})
    return found


def order_of(review: pd.DataFrame) -> str:
    if "priority" in review:
        return "by their semantic priority"
    return "by their flags, and then by chrF" if "chrf" in review else "by their flags"


def _one_line(text: str) -> str:
    """A terminal would obey a control character in a user's text."""
    text = "".join(c if c.isprintable() else " " for c in text)
    return text if len(text) <= WIDTH else f"{text[: WIDTH - 1]}…"


def review_text(review: pd.DataFrame) -> Iterator[str]:
    lines = worst_lines(review, IN_TERMINAL)
    if lines:
        yield f"The lines most worth a look, {order_of(review)}:"
    for row in lines:
        yield _one_line(f"  Line {row['line']}, {row['systems']}: {row['reason']}")
        for side in ("source", "output"):
            yield _one_line(f"    {side}  {row[side] or '(empty)'}")
