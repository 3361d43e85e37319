"""Limits hold while a file is read. They are lowered here, so that small files can pass them."""

import bz2
import gzip
import io
import lzma
import sys
import tracemalloc
import zipfile
from itertools import islice
from pathlib import Path

import openpyxl
import pytest

from helpers import Workspace, write
from shortmt.cli import main
from shortmt.errors import UserError
from shortmt.files import read_json, read_lines
from shortmt.formats import sizes, spreadsheet
from shortmt.formats.columns import column
from shortmt.formats.pairing import aligned
from shortmt.formats.streams import Input

LIMIT = 200_000
LONG, LINES = "ab " * 2_000_000, ("ab " * 100 + "\n") * 20_000
TMX = '<tmx><body>\n<tu><tuv lang="de"><seg>'
XLIFF = (
    "<xliff><file>{}<body><trans-unit id='1'><target>x</target></trans-unit></body></file></xliff>"
)


@pytest.fixture(autouse=True)
def low_limits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sizes, "MAX_CHARACTERS", LIMIT)
    monkeypatch.setattr(sizes, "MAX_UNPACKED_BYTES", 1_000_000)


def saved(name, content, **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Input(Path(name), **options)


def endless(name, text, compress=gzip.compress):
    """A reader that went on to its end would say that it is cut short."""
    return saved(name, compress(text.encode())[:-4])


def texts_in(file):
    return [cell.text for cell in column(file, "reference", ("en", "de"))]


STARTS = {
    "line.txt": ("fine\n", LONG),
    "cr.txt": ("fine\r", LONG),
    "line ends lost.txt": ("fine\n", LINES.replace("\n", "\r")),
    "line.tsv": ("source\ttarget\nx\t", LONG),
    "line.csv": ("source,target\nx,", LONG),
    "row.csv": ("source,target\n", ('"' + "ab " * 100 + '\n",') * 20_000),
    "line.jsonl": ('{"target": "x"}\n{"target": "', LONG),
    "line.tmx": (TMX, LONG),
    "lines.tmx": (TMX, LINES),
    "attribute.tmx": ('<tmx>\n<tu id="', LONG),
    "comment.tmx": ("<tmx>\n<!--", LONG),
    "line.sgm": ("<refset>\n<seg>", LONG),
    "lines.sgm": ("<refset>\n<seg>", LINES),
    "line.po": ('msgid "x"\nmsgstr "', LONG),
    "lines.po": ('#\nmsgid "x"\nmsgstr ""\n', ('"' + "ab " * 100 + '"\n') * 20_000),
}


@pytest.mark.parametrize("name", STARTS)
def test_every_format_stops_at_the_limit(name):
    with pytest.raises(UserError, match=f"{name}, line 2: .* limit of 200,000 characters"):
        texts_in(endless(name, "".join(STARTS[name])))


@pytest.mark.parametrize("compress", [bz2.compress, lzma.compress])
def test_every_compression_stops_at_the_limit(compress):
    with pytest.raises(UserError, match=r"line 1: .* limit"):
        texts_in(endless("file", "a" * len(LONG), compress))


@pytest.mark.parametrize(
    ("method", "said"), [(zipfile.ZIP_DEFLATED, "line 1"), (zipfile.ZIP_LZMA, "once unpacked")]
)
def test_a_member_of_an_archive(method, said):
    with zipfile.ZipFile("all.zip", "w", method) as archive:
        archive.writestr("text", LONG[:1_500_000])
    with pytest.raises(UserError, match=said):
        texts_in(Input(Path("all.zip"), "text"))


def test_a_compiled_catalogue():
    with pytest.raises(UserError, match="limit of 1 MB once unpacked"):
        texts_in(endless("file.mo", LONG))


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.tsv", "\t" * 150_000, "100,000 columns"),
        ("a.jsonl", "[" * 5000 + "]" * 5000, "nested too deeply"),
    ],
    ids=["wide", "deep"],
)
def test_a_row_that_is_short_but_takes_much_room(name, text, said):
    with pytest.raises(UserError, match=f"line 1: .*{said}"):
        texts_in(saved(name, text))


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("a.tmx", '<tmx><body><tu><tuv lang="de"><seg>{1}</seg></tuv></tu></body></tmx>'),
        ("a.sgm", "<refset><doc><seg>{1}</seg></doc></refset>"),
    ],
)
def test_markup_needs_no_line_ends(name, form):
    start, end = form.split("{1}")
    between = '</seg></tuv></tu><tu><tuv lang="de"><seg>' if "tmx" in name else "</seg><seg>"
    texts = [f"{number} {'wörter ' * 200}".strip() for number in range(1000)]
    assert texts_in(saved(name, start + between.join(texts) + end)) == texts


def test_a_document_that_is_embedded_in_xliff_is_passed_over():
    embedded = f"<header><internal-file>{LONG}</internal-file></header>"
    assert texts_in(saved("a.xlf", XLIFF.format(embedded))) == ["x"]


def test_xml_that_has_changed_is_read_again():
    for text in "xy":
        assert texts_in(saved("a.xlf", XLIFF.format("").replace(">x<", f">{text}<"))) == [text]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", ""])
def test_a_line_at_the_limit_is_read(end):
    file = saved("file", ("x" * LIMIT + end) * (2 if end else 1))
    # As a reference, it would be over the limit on a segment.
    assert [cell.text for cell in column(file, "hypothesis", ("en", "de"))][-1] == "x" * LIMIT


def test_standard_input_is_not_read_to_its_end(monkeypatch, capsys):
    piped = io.BytesIO(LONG.encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
    assert main(["diagnose", "--pair", "en-de", "--source", "-", "--system", "a=-"]) == 2
    assert "standard input, line 1" in capsys.readouterr().err and piped.tell() < len(LONG) / 2


def test_diagnose_stops_at_the_first_segment_that_is_too_long(capsys):
    endless("file", ("ab " * 3000 + "\n") * 600)
    assert main(["diagnose", "--pair", "en-de", "--source", "file", "--system", "file"]) == 2
    assert "line 1: this segment is over the limit of 2,000 tokens" in capsys.readouterr().err


def test_blank_lines_take_no_memory_while_they_wait():
    file = saved("file", "x\n" + "\n" * 30_000 + "y\n")
    rows = aligned([(file, "source")], ("en", "de"))
    next(rows)
    tracemalloc.start()
    lines = [cell.line for (cell,) in islice(rows, 2)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500_000 and lines + [cell.line for (cell,) in rows] == list(range(2, 30_003))


def test_training_drops_a_line_that_held_out_text_is_refused_for(tmp_path, capsys):
    def split(name, middle):
        source = write(tmp_path / f"{name}.en", [middle, "one", middle, "two"])
        return {"source": source, "target": write(tmp_path / f"{name}.de", "abcd")}

    long, short = split("long", LONG[: 3 * LIMIT]), split("short", "fine")
    values = {"name": "s", "pairs": {"en-de": {"train": long, "dev": short, "test": short}}}
    data = Workspace(tmp_path, values).prepare()
    assert read_lines(data.words("train", "tgt")) == ["b", "d"]
    assert read_json(data.prepared)["dropped"]["train"] == {"too-long": 2}
    values["pairs"]["en-de"]["test"] = long
    assert Workspace(tmp_path, values).stage("collect", pair="en-de") == 2
    assert "long.en, line 1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        ({f"C{row}": f"{row} {LONG[:30_000]}" for row in range(1, 50)}, "once unpacked"),
        ({"Z1048576": "stray"}, "row 1048576, column 26"),
    ],
)
def test_a_workbook_that_would_fill_memory(cells, said):
    book = openpyxl.Workbook()
    for place, text in ({"A1": "item", "B1": "score"} | cells).items():
        book.active[place] = text
    book.save("sheet.xlsx")
    with pytest.raises(UserError, match=said):
        next(spreadsheet.rows(Input(Path("sheet.xlsx")), ("item", "score")))


@pytest.mark.parametrize("is_filled", [False, True])
def test_an_ods_sheet_is_judged_by_its_furthest_filled_cell(is_filled):
    cell = '<table:table-cell office:value-type="string"><text:p>score</text:p></table:table-cell>'
    gap = '<table:table-cell table:number-columns-repeated="24"/>'
    rows = f"<table:table-row>{cell}{gap}</table:table-row>"
    rows += f'<table:table-row table:number-rows-repeated="999998">{gap}</table:table-row>'
    rows += f"<table:table-row>{gap}{cell * is_filled}</table:table-row>"
    with zipfile.ZipFile("sheet.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="a">{rows}</table:table>')
    found = spreadsheet.rows(Input(Path("sheet.ods")), ["score"])
    if is_filled:
        with pytest.raises(UserError, match="row 1000000, column 25"):
            next(found)
    else:
        assert list(found) == []


def test_a_far_cell_that_is_only_formatted_does_no_harm():
    book = openpyxl.Workbook()
    for row in (["item", "score"], ["k1", "2"]):
        book.active.append(row)
    book.active["Z1048576"].number_format = "@"
    book.save("sheet.xlsx")
    assert list(spreadsheet.rows(Input(Path("sheet.xlsx")), ["score"])) == [(2, {"score": "2"})]
