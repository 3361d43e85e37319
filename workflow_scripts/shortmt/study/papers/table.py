"""A table in a paper's layout, which the page shows and which is written as LaTeX."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from shortmt.report.latex import escape, floating, table_row


class RowGroup(NamedTuple):
    heading: str
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class PaperTable:
    """Every string is plain text."""

    title: str
    caption: str
    spans: Sequence[tuple[str, int]]
    """The headings above `head`, each with its number of columns."""
    head: Sequence[str]
    blocks: Sequence[RowGroup]
    notes: Sequence[str]
    is_text: bool = False
    """Whether its two columns hold labels and sentences, in place of figures."""
    is_run: bool = True
    """False if the study lacks what the table is about."""

    @property
    def width(self) -> int:
        return len(self.head) or 2

    def _tabular(self) -> Iterator[str]:
        sentences = r"p{0.22\linewidth}p{0.7\linewidth}"
        yield rf"\begin{{tabular}}{{{sentences if self.is_text else 'l' + 'c' * (self.width - 1)}}}"
        yield r"\toprule"
        if self.spans:
            cells = (rf"\multicolumn{{{n}}}{{c}}{{{escape(text)}}}" for text, n in self.spans)
            yield " & ".join(cells) + r" \\"
            start = 1
            for text, count in self.spans:
                if text:
                    yield rf"\cmidrule(lr){{{start}-{start + count - 1}}}"
                start += count
        if self.head:
            yield " & ".join(map(escape, self.head)) + r" \\"
        for index, block in enumerate(self.blocks):
            if index or self.head:
                yield r"\midrule"
            yield rf"\multicolumn{{{self.width}}}{{l}}{{\emph{{{escape(block.heading)}}}}} \\"
            yield from map(table_row, block.rows)
        yield from (r"\bottomrule", r"\end{tabular}")

    def latex(self, stem: str) -> str:
        # The table shrinks only if it is wider than the text.
        fitted = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        body = [fitted, "\n".join(self._tabular()) + "}"]
        if self.notes:
            notes = " ".join(map(escape, self.notes))
            body += [r"\par\smallskip", rf"\parbox{{\linewidth}}{{\footnotesize {notes}}}"]
        return floating("table", stem, self.caption, body)
