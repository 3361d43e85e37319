"""`shortmt translate` fills PO and XLIFF files, and changes nothing else in them."""

import codecs
import re
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from shortmt import UserError, open_system
from shortmt.formats.gettext import po_entries
from shortmt.formats.plurals import usual_header
from shortmt.formats.registry import read_rows
from shortmt.formats.streams import Input
from shortmt.formats.translatable import format_to_write

HEADER = r"""# A title.
msgid ""
msgstr ""
"Content-Type: text/plain; charset=UTF-8\n"
"Language: de\n"
"Plural-Forms: nplurals=2; plural=(n != 1);\n"

"""
TEMPLATE = r"""#, fuzzy
msgid ""
msgstr ""
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; "
"plural=EXPRESSION;\n"

"""
# `«before|after»` marks each change.
MESSAGES = r"""#  A translator's   note
#. For translators
#: app.py:1 app.py:22
«|#, fuzzy
»msgctxt "menu"
msgid "Open"
msgstr "«|ÖPEN»"

msgid   "Close"
msgstr  "Schlie" "ßen"

#,fuzzy
#| msgid "Quit"
msgid "Quit now"
msgstr "Beenden"

«|#, fuzzy
»#| msgid "Old"
msgid "\nSay \"yes\"\tnow\n"
msgstr ""«|
"\n"
"SAY \"YES\"\tNÖW\n"»

#, c-format
#~ msgid "Gone"
#~ msgstr ""

«|#, fuzzy
»msgid "Back "
msgstr "«|BACK »"

#,«| fuzzy,» python-format
msgid "One file in %(place)s"
msgid_plural "%(count)d files in %(place)s"
msgstr[0] "«|ÖNE FILE IN %(place)s»"
msgstr[1] "«|%(count)d FILES IN %(place)s»"

«|#, fuzzy
»msgid "day"
msgid_plural "days"
msgstr[0] "Tag"
msgstr[1] "«|DAYS»"
"""
XLIFF_1 = """<?xml version='1.0' encoding='UTF-8'?>
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
 <file original="ü" source-language="en"  datatype='html'«| target-language="de"»><body>
  <!-- <target/> -->
  <trans-unit id="1">
   <source>Open <g id="1">the <x id="2" equiv-text="a>b"/> file</g> &amp; go</source>«|
   <target REVIEW>ÖPEN <g id="1">THE <x id="2" equiv-text="a>b"/> FILE</g> &amp; GÖ</target>»
   <note>Stays</note>
   <alt-trans><source>Open</source><target>Auf</target></alt-trans>
  </trans-unit>
  <trans-unit id="2"><source>A <bpt id="1">&lt;b></bpt>big<ept id="1">&lt;/b></ept> one</source>
   <target xml:lang='de'«/>| REVIEW>A <bpt id="1">&lt;b></bpt>BIG<ept id="1">&lt;/b></ept> ÖNE\
</target>»</trans-unit>
  <trans-unit id="3"><source>Close</source><target state="final">Zu</target></trans-unit>
  <trans-unit id="4"><source>Use <mrk mtype="protected">git</mrk></source>
   <target «state="new">Use|REVIEW>USE» <mrk mtype="protected">git</mrk></target></trans-unit>
  <group translate="no">
   <trans-unit id="5"><source>Brand</source></trans-unit>
   <trans-unit id="6" translate="yes"><source><![CDATA[a < b]]></source>\
«|<target REVIEW>A &lt; B</target>»</trans-unit>
  </group>
  <trans-unit id="7"><source>Yes</source><seg-source><mrk mtype="seg" mid="1">Yes</mrk></seg-source>
   <target«><mrk mtype="seg" mid="1"/>| REVIEW><mrk mtype="seg" mid="1">YES</mrk>»</target>
  </trans-unit>
 </body></file>
 <file original="b" source-language="en" target-language="fr"><body>
  <trans-unit id="1"><source>Open</source></trans-unit>
 </body></file>
</xliff>
""".replace("REVIEW", 'state="needs-review-translation" state-qualifier="mt-suggestion"')
XLIFF_2 = """<x:xliff xmlns:x="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"\
«| trgLang="de"»>
 <x:file id="f"><x:unit id="1">
  <x:originalData><x:data id="d">%s</x:data></x:originalData>
  <x:segment«| REVIEW»><x:source xml:space="preserve"> Hi <x:pc id="1"><x:ph id="2" dataRef="d"/>\
 you</x:pc></x:source>«|<x:target xml:space="preserve"> HI <x:pc id="1"><x:ph id="2" dataRef="d"/>\
 YÖU</x:pc></x:target>»</x:segment>
  <x:ignorable><x:source> </x:source></x:ignorable>
  <x:segment state="reviewed"><x:source>Bye</x:source><x:target>Ade</x:target></x:segment>
  <x:segment«| REVIEW»><x:source>See <x:sm id="m" translate="no"/>git<x:em startRef="m"/>\
</x:source>\
«|<x:target>SEE <x:sm id="m" translate="no"/>git<x:em startRef="m"/></x:target>»</x:segment>
 </x:unit></x:file>
</x:xliff>
""".replace("REVIEW", 'state="initial" subState="shortmt:needs-review"')


def shouting(lines):
    """A stand-in system, which ruins any code that it is shown."""
    assert all(line and line == " ".join(line.split()) for line in lines)
    return [line.upper().replace("O", "Ö") for line in lines]


def sides(marked):
    return [re.sub("«([^|]*)\\|([^»]*)»", side, marked) for side in (r"\1", r"\2")]


@pytest.fixture
def filled(tmp_path):
    def run(content, name="in.po", pair="en-de", system=shouting):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        output = tmp_path / f"out{Path(name).suffix}"
        *refusals, totals = open_system(system, pair).translate_file(tmp_path / name, output).notes
        return SimpleNamespace(content=output.read_bytes(), left_empty=refusals, totals=totals)

    return run


@pytest.fixture
def translation(filled, tmp_path):
    def run(source, system=shouting, flags=""):
        found = filled(f'{HEADER}#, {flags}\nmsgid "{source}"\nmsgstr ""\n', system=system)
        text = po_entries(Input(tmp_path / "out.po"))[1].translations[0]
        return text or re.search("because (.*): '", found.left_empty[0], re.DOTALL)[1]

    return run


@pytest.mark.parametrize(
    ("name", "marked", "counts"),
    [
        ("in.po", HEADER + MESSAGES, (5, 2)),
        ("in.xlf", XLIFF_1, (5, 1)),
        ("in.xlf", XLIFF_2, (2, 1)),
    ],
    ids=["po", "xliff-1.2", "xliff-2"],
)
@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: codecs.BOM_UTF16_BE + text.rstrip().encode("utf-16-be"),
        lambda text: text.replace("UTF-8", "ISO-8859-1").encode(
            "latin-1" if "UTF-8" in text else "utf-8"
        ),
    ],
)
def test_only_the_translations_and_their_marks_change(filled, name, marked, counts, saved):
    before, after = map(saved, sides(marked))
    found = filled(before, name)
    assert found.content == after and not found.left_empty
    assert tuple(map(int, re.findall(r"\d+", found.totals))) == (*counts, 0)
    assert filled(after, name).content == after


PLURALS = """#, c-format
msgid "One file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""

#, python-format
msgid "One book"
msgid_plural "%d books"
msgstr[0] ""
msgstr[1] ""
"""


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("de", ["ÖNE FILE", "%d FILES"]),
        ("ja", ["%d FILES"]),
        ("ru", ["%d FILES"] * 3),  # Its first form is also that of 21.
        ("ar", ["%d FILES", "ÖNE FILE", *["%d FILES"] * 4]),
        ("pt_BR", ["ÖNE FILE", "%d FILES"]),
    ],
)
@pytest.mark.parametrize("header", [TEMPLATE, "", HEADER.replace(": de", ": ")])
def test_a_template_gets_the_languages_plural_forms(filled, tmp_path, language, forms, header):
    filled(header + PLURALS, "in.pot", f"en-{language}")
    first, files, _ = po_entries(Input(tmp_path / "out.pot"))
    assert list(files.translations.values()) == forms
    assert f"nplurals={len(forms)};" in first.translations[0]
    assert "charset=UTF-8\n" in first.translations[0]
    assert (f"Language: {language}\n" in first.translations[0]) == bool(header)


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")
@pytest.mark.parametrize("language", ["de", "ja", "ru", "ar"])
def test_msgfmt_accepts_the_result(filled, tmp_path, language):
    body = sides(MESSAGES)[0].replace('"Tag"', '""')
    assert not filled(f"{TEMPLATE}{body}\n{PLURALS}", pair=f"en-{language}").left_empty
    command = ["msgfmt", "--check", "--use-fuzzy", "-o", tmp_path / "out.mo", tmp_path / "out.po"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "ÖPEN" in [row.cells["target"] for row in read_rows(Input(tmp_path / "out.mo"))]


def test_a_language_without_a_known_rule_is_not_guessed_at(filled):
    assert usual_header("id") == "nplurals=1; plural=0;"
    with pytest.raises(UserError, match="Give the file a Plural-Forms header"):
        filled(TEMPLATE + PLURALS, pair="en-tlh")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Delete %(count)s of %(total)s?", "DELETE %(count)s ÖF %(total)s?"),
        ("<a href='x'>Read</a> it, {name}", "<a href='x'>READ</a> IT, {name}"),
        ("<b>Bold</b>", "<b>BÖLD</b>"),
        ("%dpx wide", "%dPX WIDE"),
        ("Key X1 is %s", "KEY X1 IS %s"),
        ("%Y-%m-%d", "%Y-%m-%d"),
        ("Save &as...", "SAVE &AS..."),
        ("&Open", "&ÖPEN"),
        ("{n, plural, one {# day} other {# days}}", "{n, plural, one {# DAY} other {# DAYS}}"),
    ],
)
def test_codes_survive_a_system_that_would_change_them(translation, source, expected):
    assert translation(source) == expected


def test_an_access_key_follows_a_label_in_another_script(translation):
    assert translation("&Open...", lambda _: ["開く..."]) == "開く(&O)..."


def backwards(lines):
    return [" ".join(line.split()[::-1]) for line in lines]


@pytest.mark.parametrize(
    ("source", "system", "reason"),
    [
        ("Hello %s", lambda lines: ["Hallo"] * len(lines), "%s is lost"),
        ("Hello %s", lambda lines: [f"{line} {line}" for line in lines], "%s is repeated"),
        ("Hello %s", lambda lines: [f"{line} %d" for line in lines], "%d is not in the source"),
        ("Hello %s", lambda lines: [f"{line} 5%" for line in lines], "it has a stray %"),
        ("Copy %s to %s", backwards, "its unnumbered placeholders change places"),
        ("A <b> big </b> one", backwards, "its tags are in the wrong order"),
    ],
)
def test_a_broken_output_is_never_written(translation, source, system, reason):
    assert translation(source, system, "c-format").startswith(reason)


def test_a_system_that_gives_only_blanks_fills_nothing(translation):
    with pytest.raises(UserError, match="with a blank"):
        translation("Hello", lambda lines: [""] * len(lines), "c-format")


def test_named_placeholders_may_change_places(translation):
    assert translation("%(a)s to %(b)s", backwards, "python-format") == "%(b)s to %(a)s"


def test_one_broken_form_leaves_the_whole_message_as_it_was(filled, tmp_path):
    found = filled(HEADER + PLURALS, system=lambda lines: ["Datei"] * len(lines))
    assert found.content.decode() == HEADER + PLURALS
    (first, _), total = found.left_empty, found.totals
    assert first == f"{tmp_path}/in.po, line 11: left empty, because %d is lost: '%d files'"
    assert total.startswith("Filled 0 message(s)") and total.endswith("left 2 empty.")


def test_an_inline_code_that_is_respelt_is_not_written_as_text(filled):
    before = sides(XLIFF_1)[0]
    found = filled(before, "in.xlf", system=lambda lines: [t.replace("/>", " />") for t in lines])
    assert not found.left_empty and b"code" not in found.content


def test_a_catalogue_in_ascii_becomes_utf_8(filled):
    content = HEADER.replace("UTF-8", "ASCII") + 'msgid "Open"\nmsgstr ""\n'
    written = filled(content, system=lambda _: ["Öffnen"]).content.decode()
    assert "charset=UTF-8" in written and 'msgstr "Öffnen"' in written


def test_a_character_that_the_encoding_lacks_is_not_written(filled):
    content = HEADER.replace("UTF-8", "ISO-8859-1") + 'msgid "Yes"\nmsgstr ""\n'
    found = filled(content, system=lambda _: ["„Ja“"])
    assert found.content == content.encode() and "msgconv" in found.left_empty[0]


@pytest.mark.parametrize(
    ("content", "name", "pair", "message"),
    [
        (HEADER, "in.po", "en-fr", "Language: de"),
        (HEADER.replace(": de", ": zh_TW"), "in.po", "en-zh_CN", "Language: zh_TW"),
        (sides(XLIFF_2)[1], "in.xlf", "en-fr", "from en into de"),
        (sides(XLIFF_2)[0], "in.xlf", "fr-de", "from en into any language"),
        (HEADER + 'msgid "Open\n', "in.po", "en-de", "line 8: this is not valid PO"),
        ("", "in.po", "en-de", "holds no message"),
        ("<tmx/>", "in.xlf", "en-de", "not XLIFF"),
    ],
)
def test_a_catalogue_that_does_not_fit_is_refused(filled, content, name, pair, message):
    with pytest.raises(UserError, match=message):
        filled(content, name, pair)


@pytest.mark.parametrize(
    ("name", "content", "output", "expected"),
    [
        ("piped", HEADER, None, "po"),
        ("a.pot", HEADER, "b.po", "po"),
        ("a.tsv", "Open\nClose\n", "b.txt", "text"),
        ("a.po", HEADER, "b.mo", "another suffix"),
        ("a.txt", "Open\n", "b.po", "another suffix"),
        ("a.tsv", "open\tOpen\n", None, "format tsv"),
        ("a.json", '{\n "open": "Open"\n}', None, "format json"),
        ("a.properties", "open=Open\n", None, "format properties"),
        ("strings.xml", "<resources></resources>", None, "format android"),
        ("en.yml", "open: Open\n", None, "unsupported kind of catalogue"),
    ],
)
def test_only_text_po_and_xliff_are_translated(tmp_path, name, content, output, expected):
    (tmp_path / name).write_text(content)
    arguments = Input(tmp_path / name), output and Path(output)
    if expected in ("po", "text"):
        assert format_to_write(*arguments) == expected
    else:
        with pytest.raises(UserError, match=expected):
            format_to_write(*arguments)


def test_a_hexadecimal_escape_may_have_one_digit(tmp_path):
    (path := tmp_path / "a.po").write_text('msgid "a\\x9\\xc3\\xbc\\xa"\nmsgstr ""\n')
    assert [entry.msgid for entry in po_entries(Input(path))] == ["a\tü\n"]
