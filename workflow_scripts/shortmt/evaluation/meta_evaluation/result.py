"""The result of a meta-evaluation, and its files."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from shortmt.errors import UserError
from shortmt.files import write_lines
from shortmt.formats.doubts import Doubt
from shortmt.formats.outputs import Outputs
from shortmt.tsv import write_table

AGREEMENT, TRANSLATIONS = "agreement.tsv", "translations.tsv"
PAGE, FIGURE = "agreement.html", "agreement.svg"


def checked_outputs(folder: Path, inputs: Iterable[Path]) -> Outputs:
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give a folder for the results.")
    outputs = Outputs("meta-evaluate", "Choose another --out", inputs)
    outputs.check(*(folder / name for name in (AGREEMENT, TRANSLATIONS, PAGE, FIGURE)))
    return outputs


@dataclass(frozen=True)
class MetaEvaluation:
    """The tables have the columns of docs/meta-evaluate.md. A figure that does not exist is NaN."""

    agreement: pd.DataFrame
    """A row for each bucket, metric, label and statistic, with its 95% confidence interval."""
    translations: pd.DataFrame
    """Each translation's texts, people's labels and the metrics' values."""
    warnings: list[str]
    signatures: dict[str, str]
    inputs: Sequence[Path] = field(default=(), repr=False)
    overruled: Sequence[Doubt] = ()

    def as_json(self) -> dict[str, Any]:
        """The warnings, the signatures and the table `agreement`. NaN becomes None."""
        rows = json.loads(self.agreement.to_json(orient="records"))
        said = {"warnings": self.warnings, "overruled": [one._asdict() for one in self.overruled]}
        return said | {"signatures": self.signatures, "agreement": rows}

    def write(self, folder: Path | str) -> Path:
        """Write the tables, the figure and the page into `folder`, and give the page's path."""
        from shortmt.evaluation.meta_evaluation.page import (
            draw,  # Drawing is slow to import.
            page,  # Drawing is slow to import.
        )

        folder, figure = Path(folder), draw(self.agreement)
        tables = {AGREEMENT: self.agreement, TRANSLATIONS: self.translations}
        with checked_outputs(folder, self.inputs) as outputs:
            for name, table in tables.items():
                with outputs.file(folder / name) as draft:
                    write_table(draft, table)
            for name, text in ((FIGURE, figure), (PAGE, page(self, figure))):
                with outputs.file(folder / name) as draft:
                    write_lines(draft, [text])
        return folder / PAGE
