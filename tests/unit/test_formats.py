import csv
import gzip
import io
import json
import unicodedata
from xml.sax.saxutils import escape

import polib
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samples import PAIRS, SAMPLES
from shortmt.errors import UserError
from shortmt.formats.columns import column
from shortmt.formats.pairing import aligned
from shortmt.formats.streams import Input
from shortmt.text.cleaning import clean

LANGUAGES = ("en", "de")


def saved(folder, name, content, **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Input(folder / name, **options)


def pairs_in(source, reference=None):
    rows = aligned([(source, "source"), (reference or source, "reference")], LANGUAGES)
    return [tuple(cell.text for cell in row) for row in rows]


def texts_in(file, role="hypothesis"):
    return [cell.text for cell in column(file, role, LANGUAGES)]


SAVINGS = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "blank lines at the end": lambda text: f"{text}\n\n".encode(),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
    "other spaces": lambda text: (
        text.replace("Alle ", "Alle\u00a0").replace("Save ", "Save\u2028").encode()
    ),
    "stray breaks": lambda text: (
        text.replace("Alle ", "Alle\x85").replace("Save ", "Save\r").encode()
    ),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_however_it_is_saved(tmp_path, name, saving):
    assert pairs_in(saved(tmp_path, name, SAVINGS[saving](SAMPLES[name]))) == PAIRS


@pytest.mark.parametrize("name", sorted(SAMPLES.keys() - {"a.tsv", "a.csv"}))
def test_a_format_is_told_from_its_content(tmp_path, name):
    assert pairs_in(saved(tmp_path, "nameless", SAMPLES[name])) == PAIRS


@pytest.mark.parametrize("name", ["a.tmx", "a.po"])
def test_a_file_may_name_its_own_encoding(tmp_path, name):
    content = SAMPLES[name].replace("utf-8", "ISO-8859-1").encode("latin-1")
    assert pairs_in(saved(tmp_path, name, content)) == PAIRS


@pytest.mark.parametrize(
    "line", ['{"name"} is missing', "<b>Save</b>", "a, b\tc", "# 1", "H-2 visa"]
)
def test_plain_text_is_not_taken_for_anything_else(tmp_path, line):
    assert texts_in(saved(tmp_path, "a.en", f"{line}\n{line}\n")) == [clean(line)] * 2


def as_table(rows, **options):
    out = io.StringIO()
    csv.writer(out, **options).writerows(rows)
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.csv", {"delimiter": ";"}),
        ("a.csv", {"quoting": csv.QUOTE_ALL}),
        ("a.csv", {"delimiter": "\t"}),
        ("a.csv", {"delimiter": "\t", "quoting": csv.QUOTE_ALL}),
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, name, options):
    rows = [
        ["My export"],
        ["", "", ""],
        [" Source", "Target ", ""],
        *([*p, ""] for p in PAIRS),
        ["", "", ""],
    ]
    assert pairs_in(saved(tmp_path, name, as_table(rows, **options))) == PAIRS


def test_quotes_in_a_corpus_tsv_are_text(tmp_path):
    file = saved(tmp_path, "a.tsv", '"Yes," he said\t"Ja\n"No"\tNein"\n', column=2)
    assert texts_in(file) == ['"Ja', 'Nein"']


def test_a_numbered_column_leaves_out_a_header(tmp_path):
    assert texts_in(saved(tmp_path, "a.tsv", SAMPLES["a.tsv"], column=3)) == [b for _, b in PAIRS]


def test_a_blank_line_in_a_single_column_is_a_segment(tmp_path):
    assert texts_in(saved(tmp_path, "a.csv", "hypothesis\nein\n\ndrei\n")) == ["ein", "", "drei"]


def test_fairseqs_output_comes_in_input_order(tmp_path):
    assert texts_in(saved(tmp_path, "out", SAMPLES["generate.txt"])) == ["Alle", "Grüß", ""]


def test_a_system_in_wmt_xml_is_chosen_by_name(tmp_path):
    assert texts_in(saved(tmp_path, "a.xml", SAMPLES["a.xml"], column="Second")) == ["A", "B", "C"]


def test_files_with_ids_are_put_in_one_order(tmp_path):
    header, *entries = SAMPLES["a.po"].split("\n\n")
    first = saved(tmp_path, "a.po", SAMPLES["a.po"])
    assert pairs_in(first, saved(tmp_path, "b.po", "\n\n".join([header, *entries[::-1]]))) == PAIRS
    with pytest.raises(UserError, match=r"b\.po has no segment '0\.50'"):
        pairs_in(first, saved(tmp_path, "b.po", "\n\n".join([header, *entries[:2]])))


TMX = '<tmx><body><tu><tuv xml:lang="de"><seg>{}</seg></tuv></tu></body></tmx>'


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        (
            "a.tmx",
            '<!DOCTYPE tmx [\n<!ENTITY a "aaa">]>' + TMX.format("&a;"),
            {},
            "line 2: it defines",
        ),
        (
            "a.tmx",
            '<!DOCTYPE tmx [<!ENTITY a SYSTEM "other.txt">]>' + TMX.format("&a;"),
            {},
            "it defines",
        ),
        ("a.tmx", '\n<!DOCTYPE tmx SYSTEM "other.dtd">' + TMX, {}, "line 2: it refers to"),
        (
            "a.tmx",
            '<!DOCTYPE tmx SYSTEM "tmx14.dtd">' + TMX.format("&nbsp;"),
            {},
            "uses the entity",
        ),
        ("a.tmx", TMX.format('<xi:include href="other.txt"/>'), {}, "refers to 'other.txt'"),
        ("a.tmx", "\n" + TMX.format("a & b"), {}, "line 2: this is not well-formed"),
        ("a.xml", "<html/>", {}, "not WMT's, TMX or XLIFF"),
        ("a.xml", SAMPLES["a.xml"], {}, "hyp:first, hyp:second. Say which"),
        (
            "a.xml",
            SAMPLES["a.xml"].replace('<seg id="3"/>', ""),
            {"column": "first"},
            "has no 'hyp:first'",
        ),
        (
            "a.sgm",
            '<tstset>\n<seg id="1">a\n<seg id="2">b</seg>',
            {},
            "line 2: this <seg> is never",
        ),
        ("a.tsv", "a\tb\nc\td\te\n", {"column": 2}, "line 2: 3 columns"),
        ("a.tsv", "a\tb\n", {"column": 3}, "column 3 is asked for"),
        ("a.tsv", "a\tb\n", {}, "Say which is the hypothesis"),
        ("a.tsv", SAMPLES["a.tsv"], {"column": "targte"}, "Did you mean 'target'"),
        ("a.csv", 'id,hyp\n1,"open\n2,b\n', {}, "line 2: the quotes do not match"),
        ("a.jsonl", '{"hyp": "a"}\n{"hyp": \n', {}, "line 2: this is not JSON"),
        ("a.jsonl", '{"hyp": "a"}\n{"other": "b"}\n', {}, "line 2: this segment has no 'hyp'"),
        ("a.po", 'msgid "a"\nnonsense\n', {}, "line 2: this is not valid PO"),
        ("a.out", "S-0\ta\nH-0\t-1\ta\nS-0\tb\n", {}, "line 3: S-0 is there twice"),
        ("a.sgm", "<tstset><seg id=1>a</seg>\n<seg id=1>b</seg>", {}, "line 2: .* already"),
        ("a.sgm", "<srcset><seg id=1>a</seg>", {}, "Say which is the hypothesis"),
        ("a.xlf", '<xliff><file source-language="de"/></xliff>', {}, "not en-de"),
        ("a.out", "H-0\t-1\ta\nH-2\t-1\tc\n", {}, "no line H-1"),
        ("a.xml", SAMPLES["a.xml"].replace('lang="en"', 'lang="fr"'), {}, "the source is in fr"),
    ],
    ids=range(24),
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, name, content, options, message):
    with pytest.raises(UserError, match=message):
        texts_in(saved(tmp_path, name, content, **options))


def as_po(pairs):
    catalogue = polib.POFile(wrapwidth=0)
    catalogue.extend(polib.POEntry(msgid=a, msgstr=b) for a, b in pairs)
    return "\n".join(
        f'msgid "{polib.escape(e.msgid)}"\nmsgstr "{polib.escape(e.msgstr)}"\n' for e in catalogue
    )


def as_xliff(pairs):
    units = (
        f"<trans-unit><source>{escape(a)}</source><target>{escape(b)}</target></trans-unit>"
        for a, b in pairs
    )
    return f"<xliff><file>{''.join(units)}</file></xliff>"


WRITERS = {
    "a.csv": lambda pairs: as_table([("source", "target"), *pairs]),
    "b.csv": lambda pairs: as_table([("source", "target"), *pairs], delimiter=";"),
    "c.csv": lambda pairs: as_table([("source", "target"), *pairs], delimiter="\t"),
    "a.jsonl": lambda pairs: "".join(
        json.dumps({"src": a, "ref": b}, ensure_ascii=False) + "\n" for a, b in pairs
    ),
    "a.po": as_po,
    "a.xlf": as_xliff,
}
TEXTS = st.text("ab \"',;\t\n\\<>&é好\u2028\x85", max_size=8).map("x{}".format)


@pytest.mark.parametrize("name", WRITERS)
@given(pairs=st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=4))
def test_any_text_comes_back_from_any_format(tmp_path_factory, name, pairs):
    file = saved(tmp_path_factory.getbasetemp(), name, WRITERS[name](pairs))
    assert pairs_in(file) == [(clean(a), clean(b)) for a, b in pairs]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.tsv", "Open\tAuf\nSource\tText\nShut\tZu\n", ["Auf", "Text", "Zu"]),
        ("a.tsv", "It\tEs\nShut\tZu\n", ["Es", "Zu"]),
        ("a.csv", "en-US,German,notes\nYes,Ja,\n", ["Ja"]),
        ("a.csv", 'Yes,"J\na"\rNo,Nein\rOn,An\r', ["J a", "Nein", "An"]),
    ],
    ids=range(4),
)
def test_no_row_of_a_table_is_lost_merged_or_invented(tmp_path, name, content, expected):
    assert texts_in(saved(tmp_path, name, content, column=2)) == expected


def test_the_same_ids_in_another_order_are_matched(tmp_path):
    source = saved(tmp_path, "a.csv", "id,source\n1,Yes\n2,No\n")
    for ids, expected in (((2, 1), ("Yes", "Ja")), ((0, 1), ("Yes", "Nein"))):
        lines = '{"id": %d, "ref": "Nein"}\n{"id": %d, "ref": "Ja"}\n' % ids  # noqa: UP031
        assert pairs_in(source, saved(tmp_path, "b.jsonl", lines))[0] == expected


def test_xliff_ids_belong_to_their_file(tmp_path):
    part = '<file original="{0}"><trans-unit id="1"><source>{0}</source>'
    part += "<target>{0}!</target></trans-unit></file>"
    a, b = (
        saved(tmp_path, f"{order}.xlf", f"<xliff>{''.join(map(part.format, order))}</xliff>")
        for order in ("xy", "yx")
    )
    assert pairs_in(a, b) == [("x", "x!"), ("y", "y!")]


def test_other_languages_in_a_file_are_passed_over(tmp_path):
    french = '<ref lang="fr" translator="A"><seg id="1">Oui</seg></ref><hyp '
    assert pairs_in(saved(tmp_path, "a.xml", SAMPLES["a.xml"].replace("<hyp ", french, 1))) == PAIRS
    unit = '<body><tu><tuv xml:lang="en-US"><seg>Alone</seg></tuv></tu>'
    assert pairs_in(saved(tmp_path, "a.tmx", SAMPLES["a.tmx"].replace("<body>", unit))) == PAIRS


@pytest.mark.parametrize(
    ("content", "unquoted"),
    [
        ('Yes\t"J\na"\nNo\tNein\n', ["J a", "Nein"]),
        ('Yes\t"J\ta"\n', ["J a"]),
        ('1\t"Ja"\n2\t"Nein"\n', ["Ja", "Nein"]),
        ("No\tNein\n" * 6000 + 'Yes\t"Ja, gut"\n', [*["Nein"] * 6000, "Ja, gut"]),
        ('Yes\t"Ja"\n' + 'No\t"Ne\nin"\n' * 3000, ["Ja", *["Ne in"] * 3000]),
    ],
    ids=["line break", "tab", "all quoted", "late", "open at the sample's end"],
)
def test_a_tsv_that_may_be_quoted_is_refused_and_read_as_csv(tmp_path, content, unquoted):
    with pytest.raises(UserError, match=r"line \d+: its quotes may be text.*`csv`.*`plain-tsv`"):
        texts_in(saved(tmp_path, "a.tsv", content, column=2))
    assert texts_in(saved(tmp_path, "a.csv", content, column=2)) == unquoted


@pytest.mark.parametrize("before", [0, 6000])
def test_a_tsv_with_an_escaped_quote_is_read_as_it_was_saved(tmp_path, before):
    content = "No\tNein\n" * before + 'Yes\t"Sag ""Ja"""\nSo\t"So,\nso"\nOh\tAch\n'
    expected = [*["Nein"] * before, 'Sag "Ja"', "So, so", "Ach"]
    assert texts_in(saved(tmp_path, "a.tsv", content, column=2)) == expected


def test_a_plain_tsv_keeps_every_quote(tmp_path):
    content = '"I came.\tIch kam.\nI won."\t"Ich siegte."\n'
    file = saved(tmp_path, "a.tsv", content, column=2, format="plain-tsv")
    assert texts_in(file) == ["Ich kam.", '"Ich siegte."']


@pytest.mark.parametrize("content", ["Yes, sir;Ja\nNo, sir;Nein\n", "Yes\tJa\nNo\tNein\n"])
def test_the_comma_loses_a_tie_of_separators(tmp_path, content):
    assert texts_in(saved(tmp_path, "a.csv", content, column=2)) == ["Ja", "Nein"]


@pytest.mark.parametrize("name", ["a.csv", "a.dat"])
@pytest.mark.parametrize(
    "content",
    [
        "Yes\tplease;Ja\nNo;Nein\n",
        "Yes\tplease,Ja\rNo,Nein\r",
        "Yes; sir\tJa\nNo; sir\tNein\n",
    ],
)
def test_one_rule_finds_the_separator_whatever_the_files_name(tmp_path, name, content):
    assert texts_in(saved(tmp_path, name, content, column=2)) == ["Ja", "Nein"]


def test_a_stray_quote_does_not_hide_the_tabs_of_a_corpus(tmp_path):
    content = 'Yes, sir\t"Ja\nNo, sir\tNein\nWell, then\tGut\n'
    assert texts_in(saved(tmp_path, "a.txt", content, column=2)) == ['"Ja', "Nein", "Gut"]


def test_utf_8_is_not_read_in_another_encoding(tmp_path):
    late = "plain\n" * 200_000 + "Grüße\n"
    with pytest.raises(UserError, match="valid UTF-8, but its encoding is given as cp1252"):
        texts_in(saved(tmp_path, "a.de", late, encoding="cp1252"))
    assert texts_in(saved(tmp_path, "a.de", "plain\n", encoding="cp1252")) == ["plain"]


def test_escaped_bytes_must_fit_a_catalogues_charset(tmp_path):
    with pytest.raises(UserError, match="line 2: its escaped bytes are not utf-8"):
        pairs_in(saved(tmp_path, "a.po", 'msgid "Open"\nmsgstr "\\326ffnen"\n'))


@pytest.mark.parametrize(("name", "declared"), [("a.tmx", "utf-16"), ("a.po", "CHARSET")])
def test_an_impossible_declared_encoding_is_ignored(tmp_path, name, declared):
    assert pairs_in(saved(tmp_path, name, SAMPLES[name].replace("utf-8", declared))) == PAIRS


def test_utf_16_without_a_byte_order_mark_is_little_endian(tmp_path):
    file = saved(tmp_path, "a.de", "Grüße\n".encode("utf-16-le"), encoding="utf-16")
    assert texts_in(file) == ["Grüße"]


@pytest.mark.parametrize(
    ("name", "content", "wanted"),
    [
        ("a.json", '{"n": "File", "n_plural": "Files"}', [("n", "one"), ("n", "other")]),
        ("de.json", '{"de": {"menu": {"open": "Auf"}}}', [("menu.open", None)]),
        ("a.strings", '"k" = "a"; "k" = "b";', [("k", None)]),
    ],
)
def test_the_keys_and_forms_of_an_apps_resources(tmp_path, name, content, wanted):
    cells = column(saved(tmp_path, name, content), "source", ("en", "de"))
    assert [(cell.key, cell.form and cell.form.name) for cell in cells] == wanted


def test_a_list_in_json_lines_gives_numbered_columns(tmp_path):
    content = '{"source": "Yes", "ref": ["Ja", "Doch"]}\n'
    assert texts_in(saved(tmp_path, "a.jsonl", content, column="ref:2")) == ["Doch"]


def test_a_substitution_in_a_string_catalogue_is_a_message_of_its_own(tmp_path):
    def texts(whole, part):
        plural = {"plural": {"other": {"stringUnit": {"value": part}}}}
        parts = {"n": {"formatSpecifier": "lld", "variations": plural}}
        return {"stringUnit": {"value": whole}, "substitutions": parts}

    both = {"en": texts("Copy %#@n@", "%arg files"), "de": texts("%#@n@ kopieren", "%arg Dateien")}
    content = json.dumps({"sourceLanguage": "en", "strings": {"k": {"localizations": both}}})
    found = pairs_in(saved(tmp_path, "a.xcstrings", content))
    assert found == [("Copy %@", "%@ kopieren"), ("%lld files", "%lld Dateien")]


def test_xliff_files_in_other_languages_are_left_out(tmp_path, caplog):
    part = '<file source-language="en" target-language="{0}"><trans-unit id="1">'
    part += "<source>Yes</source><target>{1}</target></trans-unit></file>"
    content = f"<xliff>{part.format('fr', 'Oui')}{part.format('de', 'Ja')}</xliff>"
    assert pairs_in(saved(tmp_path, "a.xlf", content)) == [("Yes", "Ja")]
    assert "1 <file> in other languages" in caplog.text


def test_keys_that_have_no_reference_are_left_out(tmp_path, caplog):
    source = saved(tmp_path, "en.json", '{"a": "Yes", "b": "No"}')
    assert pairs_in(source, saved(tmp_path, "de.json", '{"b": "Nein"}')) == [("No", "Nein")]
    assert "1 keys that have no reference" in caplog.text


@pytest.mark.parametrize("length", [1, 100_000])
def test_a_json_file_may_have_a_row_on_each_line(tmp_path, length):
    rows = [{"note": "x" * length, "hyp": "Ja"}, {"note": "", "hyp": "Nein"}]
    assert texts_in(saved(tmp_path, "a.json", "\n".join(map(json.dumps, rows)))) == ["Ja", "Nein"]
