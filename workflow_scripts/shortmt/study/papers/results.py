"""What the papers' tables and figures share: the results that they read, and a table's layout."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from shortmt.report.latex import CLEAR, CLEAR_MEANS, escape, floating, table_row
from shortmt.report.verdicts import clear_changes
from shortmt.statistics.plans import PairPlan
from shortmt.statistics.settings import Statistics
from shortmt.study.layout import Layout
from shortmt.study.tables import convergence
from shortmt.study.tables.effects import Effects, NotRun
from shortmt.study.tables.evidence import Evidence, ToyEvidence
from shortmt.text.buckets import Buckets
from shortmt.tsv import rows_where

WAN, SHI = "Wan et al. (2022)", "Shi et al. (2016)"
OTHER_DATA = "‡"
MARKS_LEGEND = (
    f"{CLEAR} marks a difference from the baseline {CLEAR_MEANS}. The paper names this comparison "
    "beforehand, so it is not corrected for the study's other systems."
)


@dataclass
class Results:
    layout: Layout
    pairs: Sequence[PairPlan]
    buckets: Buckets
    statistics: Statistics
    tables: Mapping[str, pd.DataFrame]
    choices: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For each pair, the grids' chosen points, if they are not those of the table `grid`."""
    _evidence: dict[str, Evidence] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [pair.name for pair in self.pairs]

    @property
    def short(self) -> str:
        return self.buckets.labels[0]

    def evidence(self, pair: str) -> Evidence:
        if pair not in self._evidence:
            plan = self.pairs[self.names.index(pair)]
            kind = Evidence if plan.systems else ToyEvidence
            settings = self.layout, plan, self.buckets, self.statistics
            self._evidence[pair] = kind(*settings, choices=self.choices.get(pair))
        return self._evidence[pair]

    def of_pair(self, pair: str) -> dict[str, pd.DataFrame]:
        """One pair's rows of each table. The toy belongs to no pair, and goes with the first."""
        own = {name: t[t["pair"] == pair] for name, t in self.tables.items() if "pair" in t}
        return dict(self.tables) | own if pair == self.names[0] else own

    def rows(self, table: str, **where: object) -> pd.DataFrame:
        return rows_where(self.tables[table], **where)

    def baseline(self, pair: str) -> str:
        return self.evidence(pair).pair.baseline.name

    @cached_property
    def clear(self) -> set[tuple[str, str, str]]:
        """The pairs, systems and metrics with a clear change on short test texts.

        Each system is tested on its own, so that a mark rests only on the runs that are shown.
        """
        apart = self.tables["comparisons"].groupby(["pair", "system"])
        return {(str(p), *one) for (p, _), rows in apart for one in clear_changes(rows, self.short)}

    def caveats(self, pair: str, name: str | None = None, is_remedy: bool = True) -> Iterator[str]:
        """What a reader must know of the baseline, and of the system `name` beside it."""
        evidence = self.evidence(pair)
        baseline, system = evidence.pair.baseline, evidence.pair.system(name or "")
        shown = [baseline, system] if system and system != baseline else [baseline]
        said = [f"the study has no system {name}"] if name and not system else []
        if baseline.name != "baseline":
            said.append(f"the baseline is {baseline.name}")
        for one in shown:
            if note := evidence.note(one):
                said.append(f"{one.name}: {note}")
        if system and is_remedy:
            try:
                said.append(Effects(evidence).as_built_in(system.name, baseline.name))
            except NotRun as unlike:
                said.append(str(unlike).replace("`", "").replace("'", ""))
        said.append(convergence.caveat(evidence, *shown))
        if any(said):
            yield f"{arrowed(pair)}: {'; '.join(dict.fromkeys(filter(None, said)))}."


def arrowed(pair: str) -> str:
    """A pair as Wan et al. write it, such as En⇒De."""
    return "⇒".join(code[:1].upper() + code[1:] for code in pair.split("-"))


class RowGroup(NamedTuple):
    heading: str
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class PaperTable:
    """A table for the page and for LaTeX. Every string is plain text."""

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
