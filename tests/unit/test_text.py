import bz2
import gzip
import io
import lzma
import tarfile
import unicodedata
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import write
from shortmt.errors import UserError
from shortmt.files import write_lines
from shortmt.formats.columns import column
from shortmt.formats.pairing import aligned
from shortmt.formats.streams import Input, unpack
from shortmt.text.cleaning import clean

LINES = ["Grüße aus Köln", "", "你好 world"]
CLEAN = "\n".join(LINES) + "\n"


def saved(folder, content, **options):
    (folder / "file").write_bytes(content)
    return Input(folder / "file", **options)


def lines_of(file):
    return [cell.text for cell in column(file, "source", ("en", "de"))]


def in_step(folder, **files):
    wanted = [(Input(Path(write(folder / name, lines))), "source") for name, lines in files.items()]
    return [tuple(cell.text for cell in row) for row in aligned(wanted, ("en", "de"))]


def tar_of(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as tar:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return out.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.rstrip().encode(),
        CLEAN.replace(" ", "\u00a0").encode(),
        unicodedata.normalize("NFD", CLEAN).encode(),
        gzip.compress(CLEAN.encode()),
        lzma.compress(CLEAN.encode()),
        bz2.compress(CLEAN.encode()),
        bz2.compress(CLEAN.encode(), compresslevel=1),
    ],
    ids=range(13),
)
def test_ways_of_saving_give_the_same_lines(tmp_path, content):
    assert lines_of(saved(tmp_path, content)) == LINES


@pytest.mark.parametrize("inside", ["\r", "\u2028", "\u2029", "\x85", "\f", "\v", "\x1c", "\t"])
def test_only_a_line_end_ends_a_line(tmp_path, inside):
    assert lines_of(saved(tmp_path, f"a{inside}b\nc\n".encode())) == ["a b", "c"]


@given(
    lines=st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\n\0")), min_size=2),
    end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_text_keeps_its_lines(tmp_path_factory, lines, end, encoding):
    content = "".join(f"x{line}{end}" for line in lines).encode(encoding)
    found = lines_of(saved(tmp_path_factory.mktemp("text"), content))
    assert found == [clean(f"x{line}") for line in lines]


def test_bytes_that_are_not_text_are_refused_with_their_line(tmp_path):
    content = "fine\nGrüße\n".encode("cp1252")
    with pytest.raises(UserError, match=r"file, line 2: .*encoding"):
        lines_of(saved(tmp_path, content))
    assert lines_of(saved(tmp_path, content, encoding="cp1252")) == ["fine", "Grüße"]


def test_a_cut_file_is_refused(tmp_path):
    with pytest.raises(UserError, match="cut short"):
        lines_of(saved(tmp_path, gzip.compress(CLEAN.encode() * 50)[:-12]))


def test_files_of_unequal_length_are_refused_with_both_counts(tmp_path):
    with pytest.raises(UserError, match=r"/a has 5, .*/b has 3"):
        in_step(tmp_path, a=["1", "", "3", "4", "5"], b=["1", "", "3"])


def test_blank_lines_are_kept_inside_and_ignored_at_the_end(tmp_path):
    rows = in_step(tmp_path, a=["1", "", "3", "", ""], b=["1", "", "", ""])
    assert rows == [("1", "1"), ("", ""), ("3", "")]


def test_a_member_is_read_in_place(tmp_path):
    archive = tar_of({"./in/a.en": b"one\n", "in/a.de.gz": gzip.compress(b"eins\n")})
    assert lines_of(saved(tmp_path, archive, member="in/a.en")) == ["one"]
    assert lines_of(saved(tmp_path, archive, member="*.de.gz")) == ["eins"]
    with pytest.raises(UserError, match=r"Did you mean 'in/a\.en'"):
        lines_of(saved(tmp_path, archive, member="a.en"))


@pytest.mark.parametrize("kind", ["tar", "zip"])
@pytest.mark.parametrize("name", ["../outside", "{}/outside"])
def test_nothing_is_unpacked_outside_its_folder(tmp_path, kind, name):
    archive = saved(tmp_path, tar_of({name.format(tmp_path): b"x"})).path
    if kind == "zip":
        with zipfile.ZipFile(archive, "w") as zipped:
            zipped.writestr(name.format(tmp_path), "x")
    with pytest.raises(UserError, match="outside its folder"):
        unpack(archive, tmp_path / "inside")
    assert not (tmp_path / "outside").exists()


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    def failing():
        yield "new"
        raise OSError

    write_lines(tmp_path / "file", ["old"])
    with pytest.raises(OSError):
        write_lines(tmp_path / "file", failing())
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"file": "old\n"}
