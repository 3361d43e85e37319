"""Tables as LaTeX for the booktabs package, and how text and figures are written in them."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from shortmt.metrics.bleu import TOKENIZED_BLEU
from shortmt.report.grid import SEMANTIC_HEADINGS, difference_grids
from shortmt.report.names import BLEUS_LEGEND, BOTH_BLEUS, EDIT_TITLES, listed, title
from shortmt.report.verdicts import clear_changes, neural
from shortmt.statistics.paper import PAPERS_SPLIT

NOTE_WIDTH = 90  # Characters.
CLEAR = "∗"  # Not the asterisk, which a system's name may have.
CLEAR_MEANS = (
    "with p < 0.05, in a two-sided t test that adds the variance between seeds to that of a paired "
    "bootstrap"
)
MARKS_LEGEND = (
    f"{CLEAR} marks a difference from the baseline {CLEAR_MEANS}, after Holm's correction for all "
    "the systems compared on that metric. Intervals are not corrected."
)
SPECIAL = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "−": "$-$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "⇒": r"$\Rightarrow$",
    "²": "$^2$",
    "‡": r"$^\ddagger$",
    CLEAR: "$^*$",
    # After a row's end, these would be read as its arguments.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
METRICS = {
    "ter": "TER",
    "chrf": "chrF",
    "under_ratio": "Missing (under)",
    "length_ratio": "Length",
}


def escape(text: str) -> str:
    # A blank line would end the paragraph, and two hyphens would become a dash.
    escaped = "".join(SPECIAL.get(one, one) for one in re.sub(r"[\s\x00-\x1f\x7f]", " ", text))
    return re.sub(r"-(?=-)", "-{}", escaped)


def signed(value: float, form: str) -> str:
    """A number with a real minus sign."""
    return format(value, form).replace("-", "−")


def mean_and_sd(mean: float, sd: float, form: str = ".2f") -> str:
    if pd.isna(mean):
        return ""
    return signed(mean, form) if pd.isna(sd) else f"{signed(mean, form)} ± {sd:{form}}"


def marked(text: str, is_clear: bool) -> str:
    return text + CLEAR if is_clear else text


def bounds(low: float, high: float, form: str) -> str:
    return "" if pd.isna(low) else f"[{signed(low, form)}, {signed(high, form)}]"


def floating(kind: str, stem: str, caption: str, body: Sequence[str]) -> str:
    """A `table` or a `figure`, with a label such as `tab:wan-table3`."""
    titled = [rf"\caption{{{escape(caption)}}}", rf"\label{{{kind[:3]}:{stem}}}"]
    parts = [*titled, r"\medskip", *body] if kind == "table" else [*body, *titled]
    start = ["% This needs the packages booktabs and graphicx.", rf"\begin{{{kind}}}[htbp]"]
    return "\n".join([*start, r"\centering", *parts, rf"\end{{{kind}}}"])


def _heading(text: str) -> str:
    """The paper's name for an edit goes on a second line, or the table would not fit a page."""
    if text not in EDIT_TITLES.values():
        return escape(text)
    return rf"\shortstack[r]{{{text}}}".replace(" (", r"\\(")


def table_row(cells: Sequence[str]) -> str:
    """A row with no label holds the intervals of the row above, in small type."""
    size = "" if cells[0] else r"\scriptsize "
    return " & ".join(cell and size + escape(cell) for cell in cells) + r" \\"


def tabular(rows: Sequence[Sequence[str]], notes: Sequence[str] = ()) -> str:
    head = " & ".join(map(_heading, rows[0])) + r" \\"
    body = [table_row(row) for row in rows[1:]]
    width = len(rows[0])
    lines = (line for note in notes for line in textwrap.wrap(note, NOTE_WIDTH))
    below = [rf"\multicolumn{{{width}}}{{l}}{{\footnotesize {escape(line)}}} \\" for line in lines]
    start = rf"\begin{{tabular}}{{l{'r' * (width - 1)}}}"
    return "\n".join(
        [start, r"\toprule", head, r"\midrule", *body, r"\bottomrule", *below, r"\end{tabular}"]
    )


def _controls(comparisons: pd.DataFrame) -> Iterator[str]:
    controlled = comparisons[comparisons["baseline"].isin(comparisons["system"])]
    for control, own in controlled.groupby("baseline", sort=False):
        names = listed(list(own["system"].unique()))
        yield f"For {names}, a mark is for the difference from the control {control}."


def _short_texts(tables: Mapping[str, pd.DataFrame], short: str) -> Iterator[tuple[str, str]]:
    """Every system's scores on short texts, each above its interval."""
    summary = tables["summary"]
    present = set(summary["metric"])
    summary = summary[summary["bucket"] == short]
    for split, some in summary[summary["split"].isin(["test", PAPERS_SPLIT])].groupby("split"):
        has_both = split == PAPERS_SPLIT and TOKENIZED_BLEU in present
        percents = (BOTH_BLEUS if has_both else {"bleu": "BLEU"}) | METRICS | SEMANTIC_HEADINGS
        headings = {name: title(name) for name in neural(present)}
        headings |= {name: text for name, text in percents.items() if name in present}
        if not headings:
            return
        forms = {m: ".2f" if m in percents else ".3f" for m in headings}
        is_tested = split == "test" and len(tables.get("comparisons", ())) > 0
        clear = clear_changes(tables["comparisons"], short) if is_tested else set()
        rows, notes = [["System", *headings.values()]], [BLEUS_LEGEND] if has_both else []
        for system, own in some.groupby("system", sort=False):
            of = {row["metric"]: row for row in own.to_dict("records")}
            scores = (
                marked(mean_and_sd(of[m]["mean"], of[m]["sd"], form), (system, m) in clear)
                for m, form in forms.items()
            )
            rows.append([str(system), *scores])
            if any(cells := [bounds(of[m]["low"], of[m]["high"], f) for m, f in forms.items()]):
                rows.append(["", *cells])
            if isinstance(note := of.get("bleu", {}).get("note"), str) and note:
                notes.append(f"{system}: {note}.")
        legend = "Means over seeds, ± their standard deviation, above 95% intervals."
        if is_tested:
            notes += [f"{legend} {MARKS_LEGEND}", *_controls(tables["comparisons"])]
        else:
            notes.append(legend)
        yield f"short-texts.{split}", tabular(rows, notes)


def latex_tables(tables: Mapping[str, pd.DataFrame], short: str) -> Iterator[tuple[str, str]]:
    """Each table of one pair's scores that can be made from `tables`, with its name."""
    if "summary" in tables:
        yield from _short_texts(tables, short)
    if "gaps" in tables and (grids := difference_grids(tables["gaps"], short)):
        note = "short texts minus the rest, with 95% intervals."
        tabulars = (tabular(one.rows, [f"{kind}: {note}"]) for kind, one in grids.items())
        yield "gaps", "\n\n".join(tabulars)
