"""No cell of a table starts a spreadsheet's formula, whichever column it is in."""

import csv
from pathlib import Path

import pandas as pd
import pytest

from helpers import write
from shortmt.cli import main
from shortmt.tsv import read_table, write_table

TEXTS = ["=1+1", "+A1", "-A1", "@SUM(A1)", " \t=1", "'=1", "a\r=1", "a\n=1", "a\t=1", "plain"]


def formulas_in(path):
    with path.open(newline="", encoding="utf-8") as lines:
        cells = [cell for row in csv.reader(lines, delimiter="\t") for cell in row]
    return [cell for cell in cells if cell.lstrip().startswith(("=", "+", "@", "-A"))]


@pytest.mark.parametrize("kind", ["str", "object", "category"])
def test_any_cell_or_header_is_marked_as_text_and_read_back_whole(tmp_path, kind):
    table = pd.DataFrame({"=metric": -1.5, "any": pd.Series([*TEXTS, None], dtype=kind)})
    write_table(path := tmp_path / "table.tsv", table)
    assert not formulas_in(path) and b"\n-1.5\tplain\n-1.5\t\n" in path.read_bytes()
    found = read_table(path)
    assert list(found["any"][:-1]) == TEXTS and list(found["=metric"]) == [-1.5] * len(table)


def test_the_name_of_a_checked_file_is_no_formula(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(Path("=1+1.txt"), ["Save file"])
    options = ["--source", "=1+1.txt", "--variants", "lower", "--no-cache", "--out", "out"]
    assert main(["check", "--pair", "en-de", "--system", "command:cat", *options]) == 0
    assert not [cell for table in Path("out").glob("*.tsv") for cell in formulas_in(table)]
    assert set(read_table(Path("out/segments.tsv"))["file"]) == {"=1+1.txt"}
