import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shortmt.metrics.flags import Context, flags_of
from shortmt.report.examples import CUT, cut
from shortmt.text import messages
from shortmt.text.tokens import remembering_tokens, source_length

FILES = "{n, plural, one {# file} other {# files}}"
NESTED = "{g, select, male {{n, plural, one {He has {x}} other {He has # {x}}}} other {They}}"
FLUENT = "{ $n -> [one] One tab *[other] { $n } tabs }"

KEPT = [
    ("%@ liked %ld photos", "%2$ld Fotos gefallen %1$@", ""),
    ("%d of %i", "%i von %d", ""),
    ("%5.2f MB", "%.2f MB", ""),
    ("%*d left", "noch %*d", "c-format"),
    ("%d%% done", "%%%d tamamlandı", ""),
    ("%dpx wide", "%d px breit", ""),
    ("%d times", "%dmal", ""),
    ("%s files", "%s个文件", ""),
    ("%(a)s and %(b)s", "%(b)s, %(a)s und nochmals %(b)s", ""),
    ("%1 of %2", "%2 içinde %1", ""),
    ("%L1% done", "%%L1 tamam", ""),
    ("%Ln file(s)", "%n Dateien", "qt-plural-format"),
    ("5% off", "%5 indirim", ""),
    ("1% off", "%1 indirim", ""),
    ("%5 indirim", "5% off", ""),
    ("20% discount", "20 % de remise", ""),
    ("a 5% share", "ein 5%iger Anteil", ""),
    ("50%-off sale", "Rabatt von 50 %", ""),
    ("100% sure", "100 %sicher", ""),
    ("See https://example.org/a%20file", "Siehe die Hilfe", ""),
    ("%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M", ""),
    ("%b %d", "%d. %b", ""),
    ("Type %s here", "Hier tippen", "no-c-format"),
    ("Use {file} for %s", "{Datei} für %s", "c-format"),
    ("{} of {}", "{1} içinde {0}", ""),
    ("{0:N2} on {1:MM/dd/yyyy}", "{0:N2} am {1:dd.MM.yyyy}", ""),
    ("{{literal}} {a}", "{{wörtlich}} {a}", "python-brace-format"),
    ("{0,number,integer} on {1,date,short}", "{0, number} am {1, date, long}", ""),
    ("{red, green}", "{rot, grün}", ""),
    ("Hi {{name}}", "Hallo {{ name }}", ""),
    ("%{count} by ${user}", "${user}: %{count}", ""),
    ("It costs $5", "Es kostet 5 $", ""),
    (FILES, "{n, plural, one {# файл} few {# файла} many {# файлов} other {# файла}}", ""),
    (FILES, "{n, plural, =0 {Nichts} one {Eine Datei} other {{n} Dateien}}", ""),
    (FILES, "{n} 个文件", ""),
    ("{n} files", "{n, plural, one {# Datei} other {# Dateien}}", ""),
    ("{n, plural, other {${n}}}", "{n, plural, other {# $}}", ""),
    (NESTED, "{g, select, male {{n, plural, one {Er: {x}} other {Er: # {x}}}} other {Sie}}", ""),
    (FLUENT, "{ $n -> [one] { $n } karta [few] { $n } karty *[many] { $n } kart }", ""),
    (FLUENT, "{$n} 个标签页", "fluent"),
    ("About { -brand }", 'O { -brand(case: "loc") }', ""),
    ("{ NUMBER($n) } left", "noch { $n }", ""),
    ("{ -a } ran", "{ -a.gender -> [f] { -a } běžela *[m] { -a } běžel }", "fluent"),
    ("<b>A</b> or <i>B</i>", "<i>B</i> oder <b>A</b>", ""),
    ("A<br>B", "A<br />C", ""),
    ('<a href="/en/help" id="x">Help</a>', "<a id='x' href='/de/help'>Hilfe</a>", ""),
    ("<a %s>Help</a>", "<a %s>Hilfe</a>", ""),
    ("{}st", "{}<sup>er</sup>", ""),
    ("run <input> <output file>", "run <Eingabe> <Ziel Datei>", ""),
    ("a < b and c > d", "a kleiner b", ""),
    ("Cut &amp; paste", "Ausschneiden und einfügen", ""),
    ("R&D at AT&T", "Forschung", ""),
    ("Tom&Jerry", "Tom und Jerry", ""),
    ("&Save", "保存(&S)", ""),
    ("Save _As", "S_peichern unter", ""),
    ("Set user_name", "Benutzernamen setzen", ""),
    ("One file", "%d Datei", "c-format plural few-numbers"),
    ("One file in %s", "%d Datei in %s", "c-format plural few-numbers"),
    ("%(count)s of %(name)s", "Eins von %(name)s", "python-format plural few-numbers"),
    ("Cannot open %s: %m", "%m beim Öffnen von %s", "c-format"),
    ("Bad name %(name)a", "Falscher Name %(name)s", "python-format"),
    ("Done%n%s", "Fertig: %s", "java-printf-format"),
    ('Type { "{" } here', 'Hier { "{" } tippen', "fluent"),
    ("50% of it", "%50'si", ""),
    ("1.5% off", "%1,5 indirim", ""),
    ("7 mod 2", "7%2", ""),
    ("Up by 5%, so it is", "Um 5%,so ist es", ""),
    ("{0,choice,0#no file|1#a file}", "{0,choice,0#rien|1#qu''un fichier}", "java-format"),
]
BROKEN = [
    ("%@ liked it", "gefällt es", ""),
    ("%ld bytes", "%d Bytes", ""),
    ("Cannot open %s: %m", "Fehler bei %s", "c-format"),
    ("%.2f MB", "%.1f MB", ""),
    ("%s and %s", "%s und %2$s", ""),
    ("%s and %s", "%s und", ""),
    ("%1$s has %2$d", "%2$s hat %1$d", ""),
    ("%s files", "% s Dateien", ""),
    ("%s files", "％s 个文件", ""),
    ("%s files", "%\u200fs", ""),
    ("%d%% done", "%d% fertig", ""),
    ("%(n)s files", "%(n) Dateien", ""),
    ("%s of %s", "%2$s von %1$s", "python-format"),
    ("%<PRIu64> bytes", "Bytes", "c-format"),
    ("% d left", "übrig", "c-format"),
    ("Files", "%s Dateien", ""),
    ("%1 files", "1% Dateien", ""),
    ("%1 of %2", "%1 von %1", ""),
    ("%Y-%m-%d", "JJJJ-MM-TT", ""),
    ("%#@files@ left", "%#@Dateien@ übrig", ""),
    ("%count% files", "%Anzahl% Dateien", ""),
    ("Hi {name}", "Hallo { name }", ""),
    ("Hi {name}", "Hallo {name} {name}", ""),
    ("Hi {name}", "Hallo {name}}", ""),
    ("{0:N2} left", "{0} übrig", ""),
    ("{0,number} files", "{0,Zahl} Dateien", ""),
    ("{d, date, short}", "{d, date, kurz}", ""),
    ("the {0}", "l'{0}", "java-format"),
    ("the {app}", "l'{app}", "icu"),
    ("Hi {{name}}", "Hallo {name}", ""),
    ("Hi {{- user.name}}", "Hallo {{- Nutzer.name}}", ""),
    ("Hi %{name}", "Hallo {name}", ""),
    ("Hi #{name}", "Hallo #{Name}", ""),
    ("Hi ${name}", "Hallo $ {name}", ""),
    ("Hi $name", "Hallo", ""),
    ("Hi $USER$", "Hallo $NUTZER$", ""),
    ("About &brandName;", "Über &Marke;", ""),
    (FILES, "{n, plural, eins {# Datei} other {# Dateien}}", ""),
    (FILES, "{n, plural, one {# Datei}}", ""),
    (FILES, "{n, plural, one {# Datei} other {Dateien}}", ""),
    (FILES, "{n, plural, one {# файл} few {файла} other {# файла}}", ""),
    (FILES, "{n, plural, one {# Datei} other {# Dateien}", ""),
    (FILES, "{m, plural, one {# Datei} other {# Dateien}}", ""),
    (FILES, "Dateien", ""),
    (NESTED, NESTED.replace("male", "männlich"), ""),
    (NESTED, NESTED.replace("He has {x}", "Er hat"), ""),
    (FLUENT, "{ $n -> [one] Ein Tab [other] { $n } Tabs }", ""),
    (FLUENT, "{ $n -> [eins] Ein Tab *[andere] { $n } Tabs }", ""),
    (FLUENT, "{ $n -> [one] Ein Tab *[other] Tabs }", ""),
    ("About { -brand }", "Über { -marke }", ""),
    ("See { menu-save }", "Siehe { menü }", "fluent"),
    ("<b>New</b>", "</b>Neu<b>", ""),
    ("<b><i>New</i></b>", "<b><i>Neu</b></i>", ""),
    ("<0>New</0>", "<1>Neu</1>", ""),
    ("<link>Help</link>", "<Verweis>Hilfe</Verweis>", ""),
    ('<a href="/help">Help</a>', '<a href="/hilfe">Hilfe</a>', ""),
    ('<a href="/x">Help</a>', "<a href=„/x“>Hilfe</a>", ""),
    ('<a title="By {who}">Help</a>', '<a title="Von">Hilfe</a>', ""),
    ("[b]New[/b]", "Neu", ""),
    ('Press <ph id="1"/>', 'Drücke <ph id="2"/>', "xliff"),
    ('<bpt id="1"/>A<ept id="1"/>', '<ept id="1"/>B<bpt id="1"/>', "xliff"),
    ("&Save", "Speichern", ""),
    ("_File", "Datei", ""),
    ("保存(&S)", "Save", ""),
    ("%d files", "файл", "c-format plural"),
    ("%(count)s of %(name)s", "%(count)s von", "python-format plural few-numbers"),
    ("%d file in %s", "Eine Datei in %s", "c-format plural few-numbers"),
]


@pytest.mark.parametrize(("source", "output", "syntax"), KEPT)
def test_a_translator_may_do_this(source, output, syntax):
    assert messages.faults(source, output, syntax) == []


@pytest.mark.parametrize(("source", "output", "syntax"), BROKEN)
def test_this_breaks_a_message(source, output, syntax):
    assert messages.breaks(source, output, syntax)


def test_a_fault_names_the_placeholder():
    assert messages.faults("%(n)d of {x}", "von {x}") == ["%(n)d is lost or changed"]


def test_a_fluent_literal_reads_as_its_text():
    assert messages.plain('Type { "#" } here', "fluent") == "Type # here"


def test_the_parts_of_a_message():
    parts = messages.parts('&Open <a href="%s">{n}</a> 5%%')
    assert [(text, code and code.kind) for text, code in parts] == [
        ("&", "access key"),
        ("Open ", None),
        ('<a href="%s">', "tag"),
        ("{n}", "variable"),
        ("</a>", "tag"),
        (" 5", None),
        ("%%", "escape"),
    ]


def test_a_person_reads_one_branch_at_a_time():
    assert messages.plain("E&xit &amp; save %s") == "Exit & save"
    assert messages.readings(NESTED, placeholder="_") == ["They", "He has _ _", "He has _"]
    assert messages.readings(FLUENT, placeholder="_") == ["_ tabs", "One tab"]


@pytest.mark.parametrize(
    ("text", "language", "syntax", "length"),
    [
        ("Delete %(count)s of %(total)s files?", "en", "", 6),
        ("Delete %(count)s of %(total)s files?", None, "", 5),
        ('<a href="/a b">{0, number, integer}</a>', "en", "", 3),
        ("Hello { $user }", "en", "", 2),
        (f"You have {FILES}", "en", "", 4),
        ("Save &As", "en", "", 2),
        ("Type %s", "en", "no-c-format", 3),
        ("保存(&S)", "zh", "", 1),
        ("ファイルを保存", "ja", "", 3),
        ("설정을 저장", "ko", "", 3),
        ("บันทึกไฟล์ ของคุณ", "th", "", 4),
        ("မြန်မာစာ", "my", "", 3),
        ("कुकी की नीति", "hi", "", 3),
        ("ශ්\u200dරී ලංකා", "si", "", 2),
        ("می\u200cخواهم", "fa", "", 1),
        ("ọ̀rọ̀ aṣínà", "yo", "", 2),
        ("об'єкт", "uk", "", 1),
    ],
)
def test_lengths(text, language, syntax, length):
    assert source_length(text, language, syntax) == length


PIECES = [
    *"%{}<>/$#&_[]*'\"’\u200f\x01 ,.:;=-é1٢",
    "%s",
    "%1$d",
    "%1",
    "{a}",
    "<b>",
    "</b>",
    "&#0;",
]
PIECES += [
    "{n, plural,",
    "other {",
    "{ $n ->",
    "*[other]",
    "&amp;",
    "&shy;",
    "万",
    " million",
    "ab",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(TEXTS, TEXTS, st.sampled_from(["", "c-format few-numbers", "icu", "fluent"]))
def test_any_text_is_parsed_and_nothing_of_it_is_lost(source, output, syntax):
    assert "".join(piece for piece, _ in messages.parts(source, syntax)) == source
    assert set(flags_of(source, output, Context(syntax, "en", "de")).values()) <= {0, 1}
    written, compared = remembering_tokens("en")(source)
    assert len(written) == len(compared)
    assert len(cut(source, written).split(CUT)) == max(len(written), 1)
