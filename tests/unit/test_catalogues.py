"""Software catalogues, read as the programs that use them read them."""

import gettext
import json
import shutil
from pathlib import Path

import openpyxl
import polib
import pytest

import shortmt
from shortmt.errors import UserError
from shortmt.formats.pairing import aligned
from shortmt.formats.plurals import gettext_forms
from shortmt.formats.streams import Input
from shortmt.text.languages import codes_of

CASES = Path(__file__).parents[1] / "catalogues"
RUSSIAN = "n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, text):
    Path(name).write_text(text if isinstance(text, str) else json.dumps(text, indent=1), "utf-8")
    return name


def read(pair, source, *translations):
    """The texts of a source, a reference and any systems, row by row."""
    names = [source, *(translations or [source])]
    roles = ["source", "reference", *["hypothesis"] * (len(names) - 2)]
    files = [Input(Path(name), every_form=True) for name in names]
    rows = aligned(list(zip(files, roles, strict=True)), codes_of(pair))
    return [tuple(cell.text for cell in row) for row in rows]


def po(body, language="de", rule="nplurals=2; plural=n != 1;"):
    return f'msgid ""\nmsgstr "Language: {language}\\nPlural-Forms: {rule}\\n"\n\n{body}\n'


def plural(*forms):
    lines = (f'msgstr[{index}] "{text}"\n' for index, text in enumerate(forms))
    return f'msgid "One file"\nmsgid_plural "%d files"\n{"".join(lines)}'


def diagnose_case(name, pair, source="", target=""):
    file, copy = CASES / name, shutil.copy(CASES / name, f"copy-{name}")
    systems = {"copy": copy + target}
    return shortmt.diagnose(pair, f"{file}{source}", systems, f"{file}{target}", resamples=100)


@pytest.mark.parametrize(
    ("case", "sources", "flags"),
    [
        ("default-comment.po en-de", ["Colour scheme"], ""),
        ("bare-comment.po en-de", ["Open"], ""),
        ("plural.po en-ru", ["%d files"] * 3, ""),
        ("system-dependent.mo en-de", ["Open", "Read %<PRIu64> bytes"], ""),
        ("language-header.csv en-hi ::1 ::2", ["Open", "Close"], ""),
        ("mixed-regions.tmx en-de", ["Color", "Centre"], ""),
        ("lost-code.xlf en-de", ['Press <g id="1">Save</g>'], "placeholder"),
    ],
)
def test_a_reported_case(case, sources, flags):
    found = diagnose_case(*case.split())
    assert found.scored.test_set.sources == sources
    assert set(found.segments["flags"]) == {flags}
    assert set(found.quality["ter"].dropna()) == {0}


def test_the_reported_case_of_another_order():
    reference, system = CASES / "order-reference.tsv", f"{CASES}/order-system.tsv::target"
    (run,) = shortmt.diagnose("en-de", reference, system, reference, resamples=100).scored.runs
    assert run.texts == ["Öffnen", "Schließen", "Speichern"]
    assert [line for _, line in run.places] == [3, 4, 2]


def test_the_reported_case_of_another_language():
    with pytest.raises(UserError, match=r"french\.po says that its translations are in fr, not de"):
        diagnose_case("french.po", "en-de")


@pytest.mark.parametrize(
    ("declared", "pair", "is_refused"),
    [
        *((one, "en-de", True) for one in ("fr_FR", "French", "fra", "ast", "sr@latin")),
        *((one, "en-de", False) for one in ("", "LL", "de_AT.UTF-8", "German", "de-DE")),
        ("zh_TW", "en-zh-Hans", True),
        ("sr@latin", "en-sr-Cyrl", True),
        ("zh_TW", "en-zh-Hant", False),
        ("zh_TW", "en-zh", False),
        ("nb", "en-no", False),
    ],
)
def test_a_catalogues_language_is_checked(declared, pair, is_refused):
    file = save("a.po", po('msgid "a"\nmsgstr "b"', declared))
    if is_refused:
        with pytest.raises(UserError, match="Correct the pair"):
            read(pair, file)
    else:
        assert read(pair, file) == [("a", "b")]


def test_a_catalogue_in_another_language_may_give_the_source():
    assert read("en-de", CASES / "french.po", save("de", "Öffnen\n")) == [("Open", "Öffnen")]


@pytest.mark.parametrize(
    "body",
    [
        '#.note\n#:a.c:1\n#,c-format\n#|msgid "Opn"\nmsgid "Open"\nmsgstr "Öffnen"\n#end',
        'msgid"Open" msgstr"Öff" "nen" # remark',
        'msgid\n"Open"\nmsgstr\n\n""\n  "Öff\\\nnen"',
        'domain "app"\nmsgid "Op\\x65n"\nmsgstr "\\303\\226ffnen"',
        '#. Default: "x"\n#~msgid "Old"\n#~msgstr "Alt"\nmsgid "Open"\nmsgstr "Öffnen"',
        '#. Default: "Open"\nmsgid "label_open"\nmsgstr "Öffnen"',
        '#. Translators: a setting. Default: "off"\nmsgid "Open"\nmsgstr "Öffnen"',
    ],
    ids=range(7),
)
def test_po_is_read_as_msgfmt_reads_it(body):
    assert read("en-de", save("a.po", po(body))) == [("Open", "Öffnen")]


def test_in_plones_catalogues_any_msgid_is_a_key():
    body = '#. Default: "Open it"\nmsgid "Open"\nmsgstr "Öffnen"'
    assert read("en-de", save("a.po", po(body, "de\\nDomain: plone"))) == [("Open it", "Öffnen")]


@pytest.mark.parametrize(
    ("language", "rule", "singulars"),
    [
        ("de", "nplurals=2; plural=n != 1;", [1, 0]),
        ("fr", "nplurals=2; plural=n > 1;", [1, 0]),
        ("ja", "nplurals=1; plural=0;", [0]),
        ("ru", f"nplurals=3; plural={RUSSIAN};", [0, 0, 0]),
        ("ar", "nplurals=4; plural=n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : 3;", [0, 1, 0, 0]),
        ("pl", "nplurals=INTEGER; plural=EXPRESSION;", [1, 0, 0]),
    ],
)
def test_each_plural_form_has_the_source_for_its_numbers(language, rule, singulars):
    forms = [f"form {index}" for index in range(len(singulars))]
    file = save("a.po", po(plural(*forms), language, rule))
    template = save("a.pot", plural("", ""))
    polib.pofile(file).save_as_mofile("a.mo")
    sources = ["One file" if is_singular else "%d files" for is_singular in singulars]
    wanted = list(zip(sources, forms, forms, strict=True))
    assert read(f"en-{language}", template, file, "a.mo") == wanted


def test_a_form_stands_for_the_numbers_that_gettext_gives_it():
    chosen = gettext.c2py(RUSSIAN)
    for index, form in enumerate(gettext_forms(f"nplurals=3; plural={RUSSIAN};", "ru", 3)):
        assert {chosen(number) for number in form.numbers} == {index}


def test_catalogues_with_different_plural_rules_are_paired_by_number():
    old = save("old.po", po(plural("un", "des"), "fr", "nplurals=2; plural=n > 1;"))
    rule = "nplurals=3; plural=n < 2 ? 0 : n % 1000000 == 0 ? 1 : 2;"
    new = save("new.po", po(plural("un", "de", "des"), "fr", rule))
    assert [row[1:] for row in read("en-fr", old, old, new)] == [
        ("un", "un"),
        ("des", "des"),
        ("des", "de"),
    ]


def test_each_line_has_its_syntax():
    body = f'#, fuzzy, python-format\n{plural("Eine Datei", "%d Dateien")}\nmsgid "a"\nmsgstr "b"'
    found = shortmt.diagnose("en-de", save("a.po", po(body)), "a.po", resamples=100)
    wanted = ["python-format plural few-numbers", "python-format plural", ""]
    assert found.scored.test_set.syntaxes == wanted
    assert [line for _, line in found.scored.runs[0].places] == [7, 8, 11]


def test_a_study_still_reads_the_first_form_alone():
    file = Input(CASES / "plural.po")
    (row,) = aligned([(file, "source"), (file, "reference")], ("en", "ru"))
    assert [cell.text for cell in row] == ["One file", "%d файл"]


def tmx(*units):
    variant = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'
    body = ("".join(variant.format(*pair) for pair in unit.items()) for unit in units)
    return save("a.tmx", f"<tmx><body><tu>{'</tu><tu>'.join(body)}</tu></body></tmx>")


def test_native_code_in_tmx_is_one_tag():
    bold = '<bpt i="{0}" x="7">{{\\b </bpt>{1}<ept i="{0}">}}</ept>'
    file = tmx(
        {"en": bold.format(1, "Go"), "de": bold.format(2, "Los")},
        {"de": "<ph>%2</ph> vor <ph>%1</ph>", "en": "<ph>%1</ph> after <ph>%2</ph>"},
        {"en": '<it pos="begin">&lt;a title="<sub>Help</sub>"></it>Go', "de": "<hi>Los</hi>"},
    )
    assert read("en-de", file) == [
        ('<bpt id="7"/>Go<ept id="7"/>', '<bpt id="7"/>Los<ept id="7"/>'),
        ('<ph id="1"/> after <ph id="2"/>', '<ph id="2"/> vor <ph id="1"/>'),
        ('<it id="1"/> Help Go', "Los"),
    ]


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ('<ph id="1">&lt;img alt="a cat"/></ph>a', '<ph id="1"/>a'),
        ('<x id="n" equiv-text="{{ n }}"/> <mrk mtype="term">a</mrk>', '<x id="n"/> a'),
        ('<pc id="1">a<cp hex="0041"/></pc>', '<pc id="1">aA</pc>'),
        ('<sc id="1"/>a<sm id="m"/><ec startRef="1"/>', '<sc id="1"/>a<ec id="1"/>'),
    ],
)
def test_an_inline_code_in_xliff_is_one_tag(written, text):
    unit = f'<unit id="1"><segment><source>{written}</source></segment></unit>'
    assert read("en-de", save("a.xlf", f"<xliff><file>{unit}</file></xliff>")) == [(text, "")]


def test_the_nearest_translate_attribute_decides():
    def unit(name, translate=""):
        return f'<trans-unit id="{name}" {translate}><source>{name}</source></trans-unit>'

    no, yes = 'translate="no"', 'translate="yes"'
    inner = f"{unit('a')}{unit('b', yes)}<group {yes}>{unit('c')}{unit('d', no)}</group>"
    body = f"<file><group {no}>{inner}</group>{unit('e')}</file><file {no}>{unit('f')}</file>"
    assert [row[0] for row in read("en-de", save("a.xlf", f"<xliff>{body}</xliff>"))] == list("bce")


def test_a_translation_memory_with_several_regions():
    file = tmx({"en": "a", "pt-BR": "br", "pt-PT": "pt"}, {"EN-GB": "b", "pt-PT": "só"})
    assert read("en-pt-BR", file) == [("a", "br")]
    assert read("en-pt-PT", file) == [("a", "pt"), ("b", "só")]
    with pytest.raises(UserError, match=r"pt-br, pt-pt\. Say which"):
        read("en-pt", file)


ANDROID = """<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
<string name="go">{go}</string><string name="id" translatable="false">x</string>
<string name="same">@string/go</string><color name="red">#f00</color>
<plurals name="files">{forms}</plurals></resources>"""
STRINGSDICT = """<plist><dict><key>files</key><dict>
<key>NSStringLocalizedFormatKey</key><string>%#@n@</string><key>n</key><dict>
<key>NSStringFormatSpecTypeKey</key><string>NSStringPluralRuleType</string>{forms}
</dict></dict></dict></plist>"""
ENGLISH = {"one": "One file", "other": "%d files"}
POLISH = {"one": "Jeden plik", "few": "%d pliki", "many": "%d plików", "other": "%d pliku"}


def each(pattern, forms):
    return "".join(pattern.format(*pair) for pair in forms.items())


WITH_PLURALS = {
    "xml": lambda forms: ANDROID.format(
        go="@null", forms=each('<item quantity="{}">{}</item>', forms)
    ),
    "stringsdict": lambda forms: STRINGSDICT.format(
        forms=each("<key>{}</key><string>{}</string>", forms)
    ),
    "ftl": lambda forms: (
        "files = { $n ->\n%s}\n"  # noqa: UP031
        % each("  [{}] {}\n", forms).replace("[other", "*[other")
    ),
    "json": lambda forms: {"menu": {f"files_{name}": text for name, text in forms.items()}},
    "nested.json": lambda forms: {"files": forms},
}


@pytest.mark.parametrize("kind", WITH_PLURALS)
def test_every_plural_form_of_a_resource_is_scored(kind):
    partial = {name: POLISH[name] for name in ("other", "one")}
    files = {"en": ENGLISH, "pl": POLISH, "mt": partial}
    names = [save(f"{name}.{kind}", WITH_PLURALS[kind](forms)) for name, forms in files.items()]
    assert read("en-pl", *names) == [
        ("One file", "Jeden plik", "Jeden plik"),
        *(("%d files", POLISH[name], "%d pliku") for name in ("few", "many", "other")),
    ]
    assert read("en-ru", *names[:2])[0] == ("%d files", "Jeden plik")  # It is for 21 too.
    assert read("pl-en", *names[1::-1]) == [("Jeden plik", "One file"), ("%d pliki", "%d files")]


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        (
            "a.xml",
            ANDROID.format(
                go='"It\\\'s" <b>\\u00e9</b>\\n<xliff:g id="n">%1$s</xliff:g> \\"a\\"', forms=""
            ),
            ['It\'s <b>é</b> %1$s "a"'],
        ),
        (
            "a.strings",
            '/* "x" = "y"; */ "a" = "\\"A\\"\\n\\Ud83d\\Ude00; // no"; // c\nb\n= B;\n"C";',
            ['"A" 😀; // no', "B", "C"],
        ),
        ("a.properties", "# c\na=old\nb : two \\\n  lines\na Gr\\u00fcße", ["Grüße", "two lines"]),
        (
            "a.ftl",
            "# c\n-app = Fox\n  .gender = m\na = Open { -app }\n  .title = Hi { $user }\n",
            ["Fox", "Open { -app }", "Hi { $user }"],
        ),
        ("a.json", '{"a": {"b": "B", "n": 1, "c": ["C", "D"]}, "e": "E"}', ["B", "C", "D", "E"]),
        ("a.json", {"a": {"message": "A", "description": "note"}}, ["A"]),
        ("a.json", {"step_one": "A", "step_two": "B", "other": "C"}, ["A", "B", "C"]),
        ("a.arb", {"@@locale": "en", "a": "A", "@a": {"description": "note"}}, ["A"]),
    ],
    ids=range(8),
)
def test_a_resource_gives_the_texts_that_its_program_shows(name, content, texts):
    other = save(f"b{name}", content)
    assert read("en-de", save(name, content), other) == [(text, text) for text in texts]


def test_resources_are_matched_by_key():
    source = save("en.properties", "a=A\nb=B\nc=C\n")
    reference = save("de.json", {"c": "c", "old": "?", "a": "a"})
    assert read("en-de", source, reference, save("mt.strings", '"a" = "x"; "b" = "y";')) == [
        ("A", "a", "x"),
        ("B", "", "y"),  # It is not scored, but its flags count.
        ("C", "c", ""),
    ]
    exported = table("de.tsv", "Key|German", "c|c", "b|b", "a|a")
    assert read("en-de", source, exported) == [("A", "a"), ("B", "b"), ("C", "c")]
    with pytest.raises(UserError, match="has none of the keys"):
        read("en-de", source, save("other.properties", "z=Z\n"))


def test_a_string_catalogue_holds_every_language():
    def unit(text):
        return {"stringUnit": {"state": "translated", "value": text}}

    def varied(forms):
        return {"variations": {"plural": {name: unit(text) for name, text in forms.items()}}}

    strings = {
        "Open": {"localizations": {"de": unit("Öffnen"), "pl": unit("Otwórz")}},
        "New": {},
        "Brand": {"shouldTranslate": False},
        "files": {"localizations": {"en": varied(ENGLISH), "pl": varied(POLISH)}},
    }
    file = save("a.xcstrings", {"sourceLanguage": "en", "strings": strings})
    assert read("en-pl", file) == [
        ("Open", "Otwórz"),
        ("New", ""),
        *zip(["One file", *["%d files"] * 3], POLISH.values(), strict=True),
    ]
    with pytest.raises(UserError, match="de, en, pl, and none is fr"):
        read("en-fr", file)


def test_a_workbook_is_a_table():
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Strings")
    for row in (["Export"], [], [None, "German", "English"], [None, "Ja", "Yes"], [], [None, 5, 5]):
        sheet.append(row)
    book.save("a.xlsx")
    assert read("en-de", "a.xlsx") == [("Yes", "Ja"), ("5", "5")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.po", 'msgid "a"\nmsgstr "b\n\nmsgid "c"\nmsgstr "d"', "line 2: this is not valid PO"),
        ("a.po", 'msgid "a"\nmsgid "b"\nmsgstr "c"', "line 2: this is not valid PO"),
        ("a.po", '\nmsgid "a"', "line 2: this is not valid PO"),
        ("a.mo", "text", "not a valid MO file"),
        ("a.strings", '"a" = "b";\n"c" = "d"\n"e" = "f";', "line 2: this is not of the form"),
        ("a.properties", "a=b\nc=C:\\users", r"line 2: \\users is not a valid escape"),
        ("a.ftl", "a = b\nc = { $d\n", "line 2: this is not valid Fluent"),
        ("a.json", '{\n"a": "b",\n}', "line [23]: this is not JSON"),
        ("a.json", '[\n{"source": "a", "target": "b"}\n]', "is a list of rows"),
        ("a.xcstrings", '{"strings": []}', "not a string catalogue"),
        ("a.xlsx", "text", "damaged|cannot be read"),
    ],
    ids=range(11),
)
def test_a_broken_catalogue_is_refused_with_its_place(name, content, message):
    with pytest.raises(UserError, match=message):
        read("en-de", save(name, content))


def table(name, *rows):
    return save(name, "".join(f"{row.replace('|', chr(9))}\n" for row in rows))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.tsv", "en\tmt\nOpen…\tB\nOpen\tA\n"),
        ("b.tsv", "id\tsource\toutput\n1\tOpen…\tB\n2\tOpen\tA\n"),
        ("b.tsv", "source\toutput\nopen\tA\nopen ...\tB\n"),
        ("b.jsonl", '{"src": "Open…", "hyp": "B"}\n{"src": "Open", "hyp": "A"}\n'),
        ("b.po", 'msgid "Open…"\nmsgstr "B"\nmsgid "Open"\nmsgstr "A"\n'),
        ("b.out", "S-0\tO@@ pen\nH-0\t-1\tA\nS-1\t<unk> …\nH-1\t-1\tB\n"),
    ],
    ids=range(6),
)
def test_files_that_hold_the_source_are_paired_by_it(name, content):
    first = table("a.tsv", "id|source|target", "1|Open|a", "2|Open…|b")
    wanted = [("Open", "a", "A"), ("Open…", "b", "B")]
    assert read("en-de", first, first, save(name, content)) == wanted
    assert read("en-de", save("plain", "Open\nOpen…\n\n"), first, name) == wanted


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["Open|A", "Shut|B", "Open|C"], "line 3, has the source 'Shut', but a.tsv, line 3"),
        (["Close|B", "Open|C", "Open|A"], "lines 3 and 4 have the same one"),
    ],
)
def test_sources_that_cannot_be_paired_are_refused(rows, message):
    first = table("a.tsv", "source|target", "Open|a", "Close|b", "Open|c")
    with pytest.raises(UserError, match=message):
        read("en-de", first, first, table("b.tsv", "source|target", *rows))


def test_a_unit_whose_source_has_changed_is_refused():
    unit = '<xliff><file><trans-unit id="1"><source>{}</source><target>x</target></trans-unit>'
    a, b = (save(f"{text}.xlf", f"{unit.format(text)}</file></xliff>") for text in ("On", "Off"))
    with pytest.raises(UserError, match="has the source 'Off'"):
        read("en-de", a, a, b)
