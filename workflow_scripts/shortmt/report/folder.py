"""Writes a command's results into a folder: its tables, its figures and its page."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from shortmt.errors import UserError
from shortmt.files import text_writer
from shortmt.formats.outputs import Outputs
from shortmt.progress import counted
from shortmt.report.grid import figure
from shortmt.tsv import write_blocks
from shortmt.versions import __version__

if TYPE_CHECKING:
    import jinja2

PAGE, FIGURES = "report.html", "figures"
TEMPLATE = "report/assets/page.html"
Rows = pd.DataFrame | Iterable[pd.DataFrame]
"""A table, whole or in blocks of rows."""


def asset(name: str) -> str:
    return (files("shortmt.report") / "assets" / name).read_text(encoding="utf-8")


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("shortmt", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["figure"] = figure
    environment.globals |= {"style": asset("style.css"), "version": __version__}
    return environment


def template_of(name: str) -> "jinja2.Template":
    return _environment().get_template(name)


@dataclass
class Page:
    """One HTML file that needs no network, and the figures that are kept beside it."""

    template: str
    """Its path within the package."""
    values: dict[str, Any]
    figures: dict[str, bytes] = field(default_factory=dict)
    """The content of each, by its path within the folder."""

    def render(self) -> Iterator[str]:
        return template_of(self.template).generate(self.values)


@dataclass(frozen=True)
class ResultsFolder:
    """A folder in which only the unchanged files of the same command are ever replaced."""

    path: Path
    outputs: Outputs
    page_name: str = PAGE

    @classmethod
    def of(
        cls, command: str, path: Path | str, inputs: Iterable[Path], page_name: str = PAGE
    ) -> "ResultsFolder":
        """The folder that `--out` names. `inputs` are the files that the command reads."""
        path = Path(path)
        if path.exists() and not path.is_dir():
            raise UserError(f"{path} is a file. Give a folder for the results.")
        return cls(path, Outputs(command, "Choose another --out", inputs), page_name)

    def check(self, tables: Iterable[str], others: Iterable[str] = ()) -> None:
        """Refuse the folder if these tables, or other files, could not be written in it."""
        names = [*(f"{table}.tsv" for table in tables), *others]
        self.outputs.check(*(self.path / name for name in names))

    def write(self, tables: Mapping[str, Rows], page: Page | None = None) -> Path:
        """Write every file or, if one is in the way, none. Return the page's path."""
        self.check(tables, [self.page_name, *page.figures] if page else ())
        with self.outputs as outputs:
            # What only an earlier run wrote would pass for this run's.
            outputs.clear(self.path)
            outputs.clear(self.path / FIGURES)
            for name, rows in counted(tables.items(), "tables written", len(tables)):
                with outputs.file(self.path / f"{name}.tsv") as draft:
                    write_blocks(draft, [rows] if isinstance(rows, pd.DataFrame) else rows)
            if page:
                self._write_page(page)
        return self.path / self.page_name

    def _write_page(self, page: Page) -> None:
        for name, content in page.figures.items():
            with self.outputs.file(self.path / name) as draft:
                draft.write_bytes(content)
        with self.outputs.file(self.path / self.page_name) as draft, text_writer(draft) as out:
            out.writelines(page.render())


def forms_of(pdf: bool) -> tuple[str, ...]:
    """The page shows only SVG, and PDF takes longer than all else in a figure."""
    return ("pdf", "svg") if pdf else ("svg",)


def figure_files(
    pair: str, drawn: Iterable[str], typeset: Iterable[str] = (), pdf: bool = True
) -> list[str]:
    """The paths, within a folder, of a pair's drawings and LaTeX tables of these names."""
    names = [f"{name}.{form}" for name in drawn for form in forms_of(pdf)]
    names += (f"{name}.tex" for name in typeset)
    return [f"{FIGURES}/{pair}.{name}" for name in names]
