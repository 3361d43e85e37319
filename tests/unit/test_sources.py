import copy
import gzip
import tarfile
import zipfile

import polib
import pytest
from sacrebleu.dataset import DATASETS

from helpers import Workspace, write
from samples import PAIRS, SAMPLES
from shortmt.files import checksum, read_json, read_lines


def collect(folder, source, pair="en-de", mirror=None):
    """The rows of a source, given as a study's test split, and the reasons for what it dropped."""
    other = {"file": write(folder / "other.tsv", ["a\tb"])}
    space = Workspace(
        folder, {"name": "s", "pairs": {pair: {"train": other, "dev": other, "test": source}}}
    )
    assert space.stage("fetch", "--mirror", str(mirror or folder), pair=pair) == 0
    assert space.stage("collect", pair=pair) == 0
    data = space.layout.data(pair)
    rows = zip(
        *(read_lines(data.raw("test", side)) for side in ("src", "tgt", "meta")), strict=True
    )
    return [(s, t, *meta.split("\t")) for s, t, meta in rows], read_json(data.collected)["dropped"]


def test_a_compressed_tsv_from_a_url(server, tmp_path):
    file = server.folder / "ui.tsv.gz"
    file.write_bytes(gzip.compress(b"menu\tSpeichern\tSave\n"))
    source = {
        "file": {"url": f"{server.url}/ui.tsv.gz", "sha256": checksum(file)},
        "columns": {"source": 3, "target": 2, "document": 1},
    }
    (tmp_path / "empty").mkdir()
    rows, _ = collect(tmp_path, source, mirror=tmp_path / "empty")
    assert (rows, server.requests) == ([("Save", "Speichern", "ui", "menu", "")], ["/ui.tsv.gz"])


def test_a_local_file_with_another_checksum_is_refused(tmp_path, capsys):
    source = {"file": {"path": write(tmp_path / "a.tsv", ["a\tb"]), "sha256": "0" * 64}}
    space = Workspace(tmp_path, {"name": "s", "pairs": {"en-de": {"corpus": source}}})
    assert (space.stage("fetch", pair="en-de"), space.stage("collect", pair="en-de")) == (0, 2)
    assert "where the study expects 000" in capsys.readouterr().err


def test_a_sacrebleu_set_keeps_its_documents_and_original_language(tmp_path, monkeypatch):
    entry = copy.copy(DATASETS["wmt15"])
    with tarfile.open(tmp_path / "test.tgz", "w:gz") as tar:
        for member, texts in zip(entry.langpairs["en-de"], ("One Two", "Eins Zwei"), strict=True):
            lines = [
                f'<doc sysid="ref" docid="d{n}" genre="news" origlang="{origin}">\n'
                f'<seg id="1">{text}</seg>\n</doc>'
                for n, (text, origin) in enumerate(zip(texts.split(), ("en", "de"), strict=True))
            ]
            tar.add(write(tmp_path / "member", lines), member)
    entry.md5 = [checksum(tmp_path / "test.tgz", "md5")]
    monkeypatch.setitem(DATASETS, "wmt15", entry)
    rows, _ = collect(tmp_path, {"sacrebleu": "wmt15"})
    assert rows == [("One", "Eins", "wmt15", "d0", "en"), ("Two", "Zwei", "wmt15", "d1", "de")]


PO = r"""
msgid ""
msgstr "Content-Type: text/plain; charset=UTF-8\n"

msgid "Save"
msgstr "保存"

#. Default: "Your name"
msgid "label_name"
msgstr "你的名字"

msgid "One file"
msgid_plural "Many files"
msgstr[0] "文件"

msgid "Hello %(name)s"
msgstr "你好 %(name)s"

#, fuzzy
msgid "A guess"
msgstr "猜"

msgid "Not yet"
msgstr ""

#~ msgid "Gone"
#~ msgstr "走了"
"""


@pytest.fixture
def wheel(tmp_path):
    """A wheel with a PO catalogue, a compiled one, and another locale that must not be read."""
    compiled = polib.POFile()
    compiled.append(polib.POEntry(msgid="Open", msgstr="打开"))
    file = tmp_path / "my_app-1.0-py3-none-any.whl"
    with zipfile.ZipFile(file, "w") as out:
        out.writestr("app/locale/zh_Hans/LC_MESSAGES/main.po", PO)
        out.writestr("app/locale/zh_Hans/LC_MESSAGES/main.mo", polib.pofile(PO).to_binary())
        out.writestr("app/locale/zh_Hant/LC_MESSAGES/main.po", PO.replace("保存", "儲存"))
        out.writestr("app/locale/zh_CN/LC_MESSAGES/more.mo", compiled.to_binary())
        out.writestr(
            "my_app-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: my-app\nVersion: 1.0"
        )
        out.writestr("my_app-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    return {"wheel": "My.App==1.0", "sha256": checksum(file)}


def test_a_wheels_messages(tmp_path, wheel):
    rows, dropped = collect(tmp_path, wheel, "zh-en")
    assert {row[:2]: row[3] for row in rows} == {
        ("保存", "Save"): "app/locale/main",
        ("你的名字", "Your name"): "app/locale/main",
        ("文件", "One file"): "app/locale/main",
        ("打开", "Open"): "app/locale/more",
    }
    assert dropped == {"markup": 1, "untranslated": 2}


def test_a_wheel_comes_through_pip(tmp_path, wheel, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    (tmp_path / "empty").mkdir()
    rows, _ = collect(tmp_path, wheel | {"keep_markup": True}, "en-zh", mirror=tmp_path / "empty")
    assert ("Hello %(name)s", "你好 %(name)s") in [row[:2] for row in rows]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_study_reads_every_format(tmp_path, name):
    (tmp_path / name).write_text(SAMPLES[name], encoding="utf-8")
    rows, _ = collect(tmp_path, {"file": str(tmp_path / name)})
    assert [row[:2] for row in rows] == PAIRS


def test_a_table_with_no_header_is_source_and_target(tmp_path):
    rows, _ = collect(tmp_path, {"file": write(tmp_path / "a.tsv", ["Source\tQuelle", "Yes\tJa"])})
    assert [row[:2] for row in rows] == [("Source", "Quelle"), ("Yes", "Ja")]


def test_an_unusual_header_in_another_order_is_not_passed_over(tmp_path, capsys):
    for name in ("Swedish", "text_sv"):
        file = write(tmp_path / "a.tsv", ["A title\t", f"{name}\teng", "Ja\tYes"])
        assert [row[:2] for row in collect(tmp_path, {"file": file}, "en-sv")[0]] == [("Yes", "Ja")]
    file = write(tmp_path / "a.tsv", ["A title\t", "body_sv\teng", "Ja\tYes"])
    with pytest.raises(AssertionError, match="assert 2 == 0"):
        collect(tmp_path, {"file": file}, "en-sv")
    assert "seems to have the header body_sv, eng" in capsys.readouterr().err
    columns = {"source": "eng", "target": "body_sv"}
    assert collect(tmp_path, {"file": file, "columns": columns}, "en-sv")[0][0][:2] == ("Yes", "Ja")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a " * 2001 + "\tb", "line 1: this segment is over the limit"),
        ("保存文件\tSave", "looks like"),
    ],
    ids=["long", "script"],
)
def test_test_text_that_cannot_be_measured_is_refused(tmp_path, capsys, line, message):
    with pytest.raises(AssertionError, match="assert 2 == 0"):
        collect(tmp_path, {"file": write(tmp_path / "a.tsv", [line])})
    assert message in capsys.readouterr().err


def test_a_pairs_script_chooses_the_wheels_locale(tmp_path, wheel):
    rows, _ = collect(tmp_path, wheel, "en-zh_Hant")
    assert rows[0][:2] == ("Save", "儲存")


def test_a_mirrors_file_that_changed_after_fetching_is_not_read(server, tmp_path, capsys):
    write(file := tmp_path / "a.tsv", ["Save\tSpeichern"])
    source = {"file": {"url": f"{server.url}/a.tsv", "sha256": checksum(file)}}
    space = Workspace(tmp_path, {"name": "s", "pairs": {"en-de": {"corpus": source}}})
    assert space.stage("fetch", "--mirror", str(tmp_path), pair="en-de") == 0
    write(file, ["Save\tSparen"])
    assert space.stage("collect", pair="en-de") == 2
    assert "has gone or changed since it was fetched" in capsys.readouterr().err
