"""The files of a diagnosis's folder, and whether they may be written."""

from collections.abc import Iterable
from pathlib import Path

from shortmt.errors import UserError
from shortmt.formats.outputs import Outputs, written_with
from shortmt.report.earlier import WRITTEN, is_of_report

PAGE, FIGURES = "report.html", "figures"
# Each table, and how its header starts, by which it is known in a folder without checksums.
TABLES = {
    "quality.tsv": "pair\tsystem\tseed\tsplit\tbucket\tsegments\t",
    "summary.tsv": "pair\tsystem\tsplit\tbucket\tmetric\tmean\t",
    "comparisons.tsv": "pair\tsystem\tbaseline\tsplit\tbucket\tmetric\t",
    "segments.tsv": "system\tseed\tline\tbucket\t",
    "human.tsv": "pair\tsystem\tsplit\tbucket\tmetric\tmean\t",
    "gaps.tsv": "pair\tsystem\tsplit\tmetric\tshort\trest\t",
    "phrases.tsv": "pair\tsystem\tseed\tkind\twords\tphrase\t",
    "word_accuracy.tsv": "pair\tsystem\tbucket\tfrequency\t",
    "raters.tsv": "pair\tsystem\tbucket\terror\tjudge\t",
    "review.tsv": "pair\trank\tsystem\tseed\tline\t",
    "power.tsv": "pair\tsystem\tbaseline\tmetric\tdifference\t",
}
# The tables that a diagnosis of a folder of locales writes instead.
OF_LOCALES = ("locales.tsv", "flagged.tsv")


def outputs_in(folder: Path, inputs: Iterable[Path]) -> Outputs:
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give a folder for the results.")

    def unrecorded(path: Path) -> bool:
        if path.parent == folder and path.name in TABLES:
            return written_with(path, folder / FIGURES / WRITTEN, TABLES[path.name])
        return is_of_report(path, folder / PAGE, folder / FIGURES, "Diagnosis")

    return Outputs("diagnose", "Choose another --out", inputs, unrecorded)


def check_folder(
    folder: Path,
    inputs: Iterable[Path],
    pair: str,
    references: int,
    systems: int,
    semantic: bool = False,
    labelled: bool = False,
) -> None:
    """Before anything is scored, refuse a folder in which the results could not be written."""
    optional = {"human.tsv": references > 1, "raters.tsv": labelled}
    tables = [name for name in TABLES if optional.get(name, True)]
    drawn = ["ter-by-length", "error-types", "word-accuracy"] if references else []
    drawn += ["meaning-by-length", "semantic-flags"] * semantic
    typeset = ["short-texts.test.tex", "gaps.tex"] * bool(drawn)
    drawn += ["gaps", *["changes"] * (systems > 1)] * bool(drawn)
    drawn += ["raters"] * labelled
    figures = [*(f"{name}.{form}" for name in drawn for form in ("pdf", "svg")), *typeset]
    outputs_in(folder, inputs).check(
        *(folder / name for name in (*tables, PAGE)),
        *(folder / FIGURES / f"{pair}.{name}" for name in figures),
    )
