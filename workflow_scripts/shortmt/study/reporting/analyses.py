"""Collects the sentences and tables that the analyses add to the report."""

from collections.abc import Iterator, Mapping

import pandas as pd

from shortmt.report.grid import Grid
from shortmt.statistics.scored import Scored
from shortmt.study.analyses import ANALYSES


def analysis_grids(tables: Mapping[str, pd.DataFrame]) -> dict[str, Grid]:
    every = (analysis.grids(tables) for analysis in ANALYSES.values())
    return {title: grid for grids in every for title, grid in grids.items()}


def analysis_findings(scored: Scored, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    for analysis in ANALYSES.values():
        yield from analysis.findings(scored, tables)
