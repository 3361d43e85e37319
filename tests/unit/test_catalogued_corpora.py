"""Corpora from the catalogue of mtdata, with a made-up entry on a local server."""

from types import SimpleNamespace

import pytest

from collecting import attempt, collected
from helpers import write
from shortmt.formats.corpora.mtdata_sets import MtdataReader

MTDATA = {"mtdata": "A-b-1-deu-eng"}


@pytest.fixture
def splits(tmp_path):
    return {name: {"file": write(tmp_path / "other.tsv", ["a\tb"])} for name in ("train", "dev")}


@pytest.fixture
def entry(server, monkeypatch):
    write(server.folder / "a.tsv", ["Nein\tNo\tJa\tYes"])
    found = SimpleNamespace(url=f"{server.url}/a.tsv", ext="tsv", in_ext=None, in_paths=None)
    found.did = SimpleNamespace(langs=["deu", "eng"])
    monkeypatch.setattr(MtdataReader, "entry", found)
    return found


@pytest.mark.parametrize(("columns", "wanted"), [(None, ("No", "Nein")), ((2, 3), ("Yes", "Ja"))])
def test_a_table_is_read_from_the_columns_that_mtdata_names(
    tmp_path, splits, entry, columns, wanted
):
    entry.cols = columns
    assert collected(tmp_path, splits | {"test": MTDATA}).pairs("test") == [wanted]


def test_another_format_is_refused_before_its_download(tmp_path, splits, entry, server, capsys):
    entry.ext = "tmx"
    assert (attempt(tmp_path, splits | {"test": MTDATA})[0], server.requests) == (2, [])
    assert "comes as tmx" in capsys.readouterr().err


def test_one_checksum_cannot_serve_several_downloads(tmp_path, splits, entry, capsys):
    entry.ext, entry.url = "txt", [entry.url] * 2
    assert attempt(tmp_path, splits | {"test": MTDATA | {"sha256": "0" * 64}})[0] == 2
    assert "several downloads" in capsys.readouterr().err
