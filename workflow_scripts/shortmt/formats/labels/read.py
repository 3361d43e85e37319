"""`read_labels`: tells the forms of labels apart, and reads any of them."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from shortmt.errors import UserError
from shortmt.formats.labels import mqm, sheets, table
from shortmt.formats.labels.metrics_task import MetricsTask
from shortmt.formats.labels.table import open_table
from shortmt.formats.labels.tidy import Labels, Row, averaged, chosen_pair
from shortmt.formats.streams import Input, unpack
from shortmt.formats.text import check_encoding
from shortmt.text.cleaning import clean

ARCHIVES = (".tar", ".tgz", ".zip")


def _table(
    file: Input, pair: str | None, references: Sequence[str], protocol: str | None
) -> Labels:
    if protocol:
        raise UserError(f"{file} is a table, with one kind of score. Leave out --protocol.")
    names, every = open_table(file)
    rows: list[Row] = list(every)
    if "pair" in names and rows:
        pair = chosen_pair(pair, (clean(row["pair"]) for _, row in rows), file, "labels")
        rows = [(place, row) for place, row in rows if clean(row["pair"]) == pair]
    if {"category", "severity"} <= set(names):
        ratings = mqm.ratings(rows, references, file)
    else:
        ratings = table.ratings(names, rows, references, file)
    return Labels(averaged(ratings, file), pair, [file.path])


def _sheets(path: Path, key: Path, pair: str | None, encoding: str | None) -> Labels:
    scored = sheets.read_ratings([path], key, encoding)
    rated = averaged(sheets.ratings(scored, [path], encoding), path)
    pair = chosen_pair(pair, scored["pair"], key, "labels")
    return Labels(rated, pair, [key, *sheets.sheets_in([path])])


def read_labels(
    path: Path | str,
    pair: str | None = None,
    *,
    references: Sequence[str] = (),
    key: Path | str | None = None,
    protocol: str | None = None,
    encoding: str | None = None,
) -> Labels:
    """Read people's labels, in any form of docs/human-evaluation.md.

    Args:
        path: A table, a test set of mt-metrics-eval as a folder or an archive, or rating sheets.
        pair: The languages, such as `en-de`. It chooses among labels of several pairs.
        references: The names of the references to score against. By default all are used.
        key: The key that `rating-sheets` wrote. By default, `FOLDER.key.tsv` if that exists.
        protocol: Which of a test set's human scores to read, such as `mqm`, `esa` or `da-sqm`.
        encoding: The encoding of every file that has no byte-order mark.

    Raises:
        UserError: For a mistake in the input. The message says where it is and how to fix it.
    """
    check_encoding(encoding)
    path = Path(path)
    beside = Path(f"{path.resolve()}.key.tsv")
    if key or (path.is_dir() and beside.is_file()):
        if references or protocol:
            raise UserError("Rating sheets take no --reference or --protocol. Leave it out.")
        return _sheets(path, Path(key or beside), pair, encoding)
    with tempfile.TemporaryDirectory() as scratch:
        folder = path
        if path.is_file() and any(suffix.lower() in ARCHIVES for suffix in path.suffixes):
            unpack(path, folder := Path(scratch))
            # WMT publishes some tables alone in an archive.
            files = [one for one in folder.rglob("[!.]*") if one.is_file()]
            if len(files) == 1:
                file = Input(files[0], encoding=encoding, shown_as=str(path))
                return replace(_table(file, pair, references, protocol), files=[path])
        if folder.is_dir():
            task = MetricsTask(folder, str(path), pair, encoding)
            return Labels(averaged(task.ratings(references, protocol), path), task.pair, [path])
    return _table(Input(path, encoding=encoding), pair, references, protocol)
