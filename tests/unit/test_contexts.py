import pytest

from collecting import collected
from helpers import write
from shortmt.errors import UserError
from shortmt.files import read_json, write_json

PO = """\
#. Translators: a verb,
#. on a button
msgctxt "menu"
msgid "Open"
msgstr "Öffnen"

# A translator's remark, which may quote the translation.
msgid "Save"
msgstr "Speichern"

#. Default: "May"
msgctxt "month"
msgid "label_may"
msgstr "Mai"
"""
XLIFF_1 = """<xliff version="1.2"><file source-language="en" target-language="de"><body>
<trans-unit id="1"><source>Open</source><target>Öffnen</target><note>a verb</note>
<note annotates="target">Öffnen is fine</note><note from="translator">Öffnen?</note></trans-unit>
</body></file></xliff>"""
XLIFF_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en" trgLang="de">
<file id="f"><unit id="1"><notes><note>a verb</note></notes>
<segment><source>Open</source><target>Öffnen</target></segment></unit></file></xliff>"""
TMX = """<tmx><body><tu><note>a verb</note><tuv xml:lang="en"><seg>Open</seg></tuv>
<tuv xml:lang="de"><note>Öffnen is fine</note><seg>Öffnen</seg></tuv></tu></body></tmx>"""
TABLE = 'source,target,Context,body\nOpen,Öffnen,"a\tverb,\nhere",B\nSave,Speichern,,\n'


def with_test(folder, name, content, **keys):
    other = {"file": write(folder / "other.tsv", ["a\tb"])}
    test = [other, {"file": write(folder / name, [content]), **keys}]
    return collected(folder, {"train": other, "dev": other, "test": test})


@pytest.mark.parametrize(
    ("name", "content", "columns", "expected"),
    [
        ("de.po", PO, {}, ["a verb, on a button", "", "month"]),
        ("de.xlf", XLIFF_1, {}, ["a verb"]),
        ("de.xlf", XLIFF_2, {}, ["a verb"]),
        ("de.tmx", TMX, {}, ["a verb"]),
        ("t.csv", TABLE, {}, ["a verb, here", ""]),
        ("t.csv", TABLE, {"context": "body"}, ["B", ""]),
        ("t.tsv", "Open\tÖffnen\ta verb", {"context": 3}, ["a verb"]),
        (
            "t.jsonl",
            '{"en": "a", "de": "b"}\n{"en": "c", "de": "d", "context": "e"}',
            {},
            ["", "e"],
        ),
        # A column of that name is no context where it is one of the two texts.
        ("t.csv", TABLE, {"source": "Context", "target": "target"}, ["", ""]),
        ("t.csv", TABLE, {"source": "source", "target": "Context"}, ["", ""]),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 9 else "",
)
def test_each_line_has_its_context(tmp_path, name, content, columns, expected):
    found = with_test(tmp_path, name, content, columns=columns)
    assert (found.contexts("test"), found.contexts("train")) == (["", *expected], [""])


def test_a_study_stored_without_contexts_has_none(tmp_path):
    found = with_test(tmp_path, "de.po", PO)
    summary = read_json(found.data.collected)
    del summary["contexts"]
    write_json(found.data.collected, summary)
    assert found.contexts("test") == [""] * 4


def test_contexts_that_were_lost_are_not_read_as_none(tmp_path):
    found = with_test(tmp_path, "de.po", PO)
    found.data.raw("test", "context").unlink()
    with pytest.raises(UserError, match="has gone or changed"):
        found.contexts("test")


def test_earlier_contexts_do_not_outlive_their_text(tmp_path):
    with_test(tmp_path, "de.po", PO)
    found = with_test(tmp_path, "t.tsv", "Open\tÖffnen")
    assert found.contexts("test") == ["", ""]
    assert not found.data.raw("test", "context").exists()
