"""A memory, a reference and a corpus take only reviewed text, and only that of the same message."""

import json
from collections import Counter

import openpyxl
import polib
import pytest

import shortmt
from shortmt.errors import UserError
from shortmt.formats.columns import column
from shortmt.formats.streams import Input
from shortmt.study.jobs import CollectJob, Names
from shortmt.study.schema.load import validate
from shortmt.study.staleness import changed_settings
from shortmt.training.corpus.collect import _Collector
from shortmt.training.corpus.settings import Corpus

RUSSIAN = (
    "nplurals=3; plural=n%10==1 && n%100!=11 ? 0 : "
    "n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2;"
)


def xliff_1(*units, language="de"):
    head = f'<xliff version="1.2"><file source-language="en" target-language="{language}"><body>'
    return f"{head}{''.join(units)}</body></file></xliff>"


def unit(source, target="", marks="", own="", key=None, more=""):
    texts = f"<source>{source}</source><target {marks}>{target}</target>"
    return f'<trans-unit id="{key or source}" {own}>{texts}{more}</trans-unit>'


def xliff_2(*segments):
    units = (
        f'<unit id="{s}"><segment {marks}><source>{s}</source><target>{t}</target></segment></unit>'
        for s, t, marks in segments
    )
    return f'<xliff version="2.0" srcLang="en" trgLang="de"><file>{"".join(units)}</file></xliff>'


def xcstrings(state):
    def string(english, german, its):
        texts = {"en": {"state": "new", "value": english}, "de": {"state": its, "value": german}}
        return {"localizations": {code: {"stringUnit": one} for code, one in texts.items()}}

    strings = {"a": string("Open", "Auf", "translated"), "b": string("Save", "Sparen", state)}
    return json.dumps({"sourceLanguage": "en", "strings": strings})


def tmx(marks):
    def one(english, german, its):
        sides = (("en", english), ("de", german))
        variants = "".join(f'<tuv xml:lang="{c}"><seg>{text}</seg></tuv>' for c, text in sides)
        return f"<tu {its}>{variants}</tu>"

    return f"<tmx><body>{one('Open', 'Auf', '')}{one('Save', 'Sparen', marks)}</body></tmx>"


def po(*entries, language="de", rule="nplurals=2; plural=n != 1;"):
    header = (
        f"Language: {language}\\nContent-Type: text/plain; charset=UTF-8\\nPlural-Forms: {rule}"
    )
    return "\n\n".join([f'msgid ""\nmsgstr "{header}\\n"', *entries]) + "\n"


def saved(folder, name, text):
    (folder / name).write_text(text, "utf-8")
    return folder / name


def machine(texts):
    return [f"{text} MT" for text in texts]


def with_memory(file, texts=("Open", "Save"), pair="en-de"):
    return shortmt.translate(pair, machine, texts, remedies={"lookup": {"memory": file}})


def in_1(marks="", own="", more=""):
    return "a.xlf", xliff_1(unit("Open", "Auf"), unit("Save", "Sparen", marks, own, more=more))


def in_2(first, second):
    return "a.xlf", xliff_2(("Open", "Auf", first), ("Save", "Sparen", second))


STATES = ("new", "needs-translation", "needs-adaptation", "needs-review-l10n", "x-machine")
QUALIFIERS = ("mt-suggestion", "leveraged-mt", "tm-suggestion", "fuzzy-match", "rejected-grammar")
DRAFTS = [
    *(in_1(f'state="{state}"') for state in STATES),
    *(in_1(f'state="translated" state-qualifier="{one}"') for one in QUALIFIERS),
    in_1('state-qualifier="mt-suggestion"'),
    in_1(own='approved="no"'),
    in_1(own='mq:status="MachineTranslated"'),
    in_1(more='<sdl:seg-defs><sdl:seg id="1" conf="Draft" origin="mt"/></sdl:seg-defs>'),
    in_2('state="translated"', 'state="initial"'),
    in_2('state="translated"', ""),
    in_2("", 'state="initial" subState="shortmt:needs-review"'),
    *(("a.xcstrings", xcstrings(state)) for state in ("new", "needs_review", "stale")),
    ("a.tmx", tmx('creationid="MT!"')),
    ("a.po", po('msgid "Open"\nmsgstr "Auf"', '#, fuzzy\nmsgid "Save"\nmsgstr "Sparen"')),
    ("a.csv", "source,target,fuzzy\nOpen,Auf,False\nSave,Sparen,True\n"),
    ("a.csv", "Source,Target,State\nOpen,Auf,translated\nSave,Sparen,needs_review\n"),
]
REVIEWED = [
    in_1('state="translated"', 'approved="no"'),
    in_1('state="translated" state-qualifier="exact-match"'),
    in_1('state="final" state-qualifier="mt-suggestion"'),
    in_1('state-qualifier="leveraged-mt"', 'approved="yes"'),
    in_2("", ""),
    in_2('state="final"', 'state="translated"'),
    ("a.xcstrings", xcstrings("translated")),
    ("a.tmx", tmx('creationid="MT!" changeid="anna"')),
]


def texts_of(path, role, languages=("en", "de")):
    return [cell.text for cell in column(Input(path), role, languages)]


@pytest.mark.parametrize("file", DRAFTS)
def test_a_draft_is_no_memory_and_no_reference_but_is_an_output(file, tmp_path):
    path = saved(tmp_path, *file)
    assert with_memory(path) == ["Auf", "Save MT"]
    assert texts_of(path, "reference") == ["Auf", ""]
    assert texts_of(path, "hypothesis") == ["Auf", "Sparen"]


@pytest.mark.parametrize("file", REVIEWED)
def test_what_is_done_is_used(file, tmp_path):
    path = saved(tmp_path, *file)
    assert with_memory(path) == texts_of(path, "reference") == ["Auf", "Sparen"]


def test_the_developers_own_text_is_no_draft(tmp_path):
    path = saved(tmp_path, "a.xcstrings", xcstrings("translated"))
    assert texts_of(path, "reference", ("de", "en")) == ["Open", "Save"]


@pytest.mark.parametrize(
    "file",
    [
        ("a.xlf", xliff_1(unit("Open", "Auf"), unit("Save"))),
        ("a.xlf", xliff_2(("Open", "Auf", ""), ("Save", "", ""))),
        ("a.po", po('msgid "Open"\nmsgstr "Auf"', 'msgid "Save"\nmsgstr ""')),
    ],
)
def test_what_shortmt_filled_is_a_draft(file, tmp_path):
    filled = tmp_path / f"filled-{file[0]}"
    shortmt.translate_file("en-de", lambda texts: ["Sparen"], saved(tmp_path, *file), filled)
    assert with_memory(filled) == ["Auf", "Save MT"]
    assert texts_of(filled, "reference") == ["Auf", ""]


@pytest.mark.parametrize("split", ["train", "test"])
def test_a_study_leaves_drafts_out_and_counts_them(split, tmp_path):
    source = [{"file": str(saved(tmp_path, *in_1('state="needs-translation"')))}]
    corpus = Corpus.model_validate({"train": source, "dev": source, "test": source})
    rows = list(_Collector("en-de", corpus, {}, dropped := Counter()).rows(split))
    assert ([one[:2] for _, one in rows], dropped) == ([("Open", "Auf")], {"unreviewed": 1})


@pytest.mark.parametrize(
    ("name", "is_stale"), [("a.xlf", True), ("a.po.gz", True), ("a.tsv", False)]
)
def test_only_a_study_of_catalogues_is_collected_again(name, is_stale):
    pairs = {"en-de": {"corpus": [{"file": name}]}}
    job = CollectJob.of(validate({"name": "s", "pairs": pairs}), Names(pair="en-de"))
    earlier = {key: value for key, value in job.resolved().items() if key != "catalogue_version"}
    assert bool(changed_settings(earlier, job)) == is_stale


def filled(folder, memory, catalogue, pair="en-de"):
    remedies = {"lookup": {"memory": saved(folder, *memory)}}
    out = folder / f"out-{catalogue[0]}"
    shortmt.translate_file(pair, machine, saved(folder, *catalogue), out, remedies=remedies)
    return out


def may(context, translation="", comment=""):
    above = f"#. {comment}\n" if comment else ""
    above += f'msgctxt "{context}"\n' if context else ""
    return f'{above}msgid "May"\nmsgstr "{translation}"'


MONTH = '<context-group><context context-type="x-gettext-msgctxt">month</context></context-group>'
MEANING = '<note from="meaning">{}</note>'


@pytest.mark.parametrize(
    "memory",
    [
        ("m.po", po(may("month", "Mai", "A label"))),
        ("m.xlf", xliff_1(unit("May", "Mai", more=MONTH))),
        ("m.xlf", xliff_1(unit("May", "Mai", more=MEANING.format("month")))),
        ("m.csv", "source,target,context\nMay,Mai,month\n"),
    ],
)
def test_a_memory_fills_only_a_message_with_the_same_msgctxt(memory, tmp_path):
    messages = [may(context, comment="A label") for context in ("month", "permission", "")]
    out = filled(tmp_path, memory, ("a.po", po(*messages)))
    assert texts_of(out, "hypothesis") == ["Mai", "May MT", "May MT"]
    units = [unit("May", key=name, more=MEANING.format(name)) for name in ("month", "permission")]
    out = filled(tmp_path, memory, ("a.xlf", xliff_1(*units)))
    assert texts_of(out, "hypothesis") == ["Mai", "May MT"]


def test_an_entry_without_a_msgctxt_and_one_with_it_are_kept_apart(tmp_path):
    out = filled(tmp_path, ("m.po", po(may("", "Darf"))), ("a.po", po(may("month"), may(""))))
    assert texts_of(out, "hypothesis") == ["May MT", "Darf"]
    assert with_memory(saved(tmp_path, "n.po", po(may("month", "Mai"))), ["May"]) == ["May MT"]


def test_entries_that_conflict_are_chosen_by_id_or_not_at_all(tmp_path):
    memory = xliff_1(unit("Open", "Öffnen", key="button"), unit("Open", "Offen", key="status"))
    wanted = xliff_1(*(unit("Open", key=key) for key in ("status", "button", "new")))
    out = filled(tmp_path, ("m.xlf", memory), ("a.xlf", wanted))
    assert texts_of(out, "hypothesis") == ["Offen", "Öffnen", "Open MT"]


def plural(*forms):
    texts = (f'msgstr[{index}] "{text}"' for index, text in enumerate(forms))
    return "\n".join(['msgid "%d file"\nmsgid_plural "%d files"', *texts])


FORMS = ["%d файл", "%d файла", "%d файлов"]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [(plural(*FORMS), FORMS), ('msgid "%d files"\nmsgstr "%d файлов"', ["%d files MT"] * 3)],
)
def test_a_plural_form_is_filled_only_from_the_same_form(entry, expected, tmp_path):
    memory, wanted = (po(one, language="ru", rule=RUSSIAN) for one in (entry, plural("", "", "")))
    out = filled(tmp_path, ("m.po", memory), ("a.po", wanted), "en-ru")
    assert list(polib.pofile(out)[0].msgstr_plural.values()) == expected


def test_xliffs_plural_forms_are_kept_apart(tmp_path):
    memory = xliff_1(unit("%d files", FORMS[1], key="a|==|plural.few"), language="ru")
    units = (unit("%d files", key=f"b|==|plural.{form}") for form in ("few", "many"))
    out = filled(tmp_path, ("m.xlf", memory), ("a.xlf", xliff_1(*units, language="ru")), "en-ru")
    assert texts_of(out, "hypothesis", ("en", "ru")) == [FORMS[1], "%d files MT"]


@pytest.mark.parametrize(
    "file",
    [
        ("a.po", po('msgid "Open"\nmsgstr "Abrir"', language="pt_PT")),
        ("a.xlf", xliff_1(unit("Open", "Abrir"), language="pt-PT")),
    ],
)
def test_another_regions_catalogue_is_no_memory_nor_reference_and_is_not_filled(file, tmp_path):
    path = saved(tmp_path, *file)
    for use in (
        lambda: with_memory(path, pair="en-pt_BR"),
        lambda: texts_of(path, "reference", ("en", "pt_BR")),
        lambda: shortmt.translate_file("en-pt_BR", machine, path, tmp_path / f"out-{file[0]}"),
    ):
        with pytest.raises(UserError, match=r"pt.PT"):
            use()
    assert with_memory(path, ["Open"], "en-pt") == ["Abrir"]


def table(name, done, value):
    return "a.csv", f"source,target,{name}\nOpen,Auf,{done}\nSave,Sparen,{value}\n"


def trados(**properties):
    said = "".join(f'<prop type="x-{name}">{value}</prop>' for name, value in properties.items())
    return "a.tmx", tmx('tuid="2"').replace('tuid="2">', f">{said}")


def beside_an_approved(marks, own):
    units = unit("Open", "Auf", own='approved="yes"'), unit("Save", "Sparen", marks, own)
    return "a.xlf", xliff_1(*units)


def nested(status):
    rows = ("Open", "Auf", "final"), ("Save", "Sparen", status)
    lines = (json.dumps({"source": s, "target": t, "meta": {"status": m}}) for s, t, m in rows)
    return "a.jsonl", "\n".join(lines)


TABLE_STATES = (
    "new",
    "initial",
    "mt-suggestion",
    "rejected",
    "Needs Review",
    "fuzzy",
    "Not reviewed",
)
MARKED = [
    *(table(name, "final", state) for name in ("state", "Status") for state in TABLE_STATES),
    table("Translation Status", "Approved", "DRAFT"),
    table("approved", "yes", "no"),
    nested("needs_review"),
    trados(ConfirmationLevel="Draft"),
    trados(ConfirmationLevel="RejectedSignOff", Origin="TM"),
    trados(Origin="MT"),
    trados(Origin="Nmt", ConfirmationLevel="Unspecified"),
    in_1(more='<sdl:seg-defs><sdl:seg id="1" origin="mt"/></sdl:seg-defs>'),
    beside_an_approved('state="translated"', 'approved="no"'),
]
UNMARKED = [
    table("state", "New York", "Ohio"),
    table("status", "200", ""),
    table("status", "Signed off", "Reviewed"),
    table("note", "draft", "new"),
    trados(Origin="TM"),
    trados(Origin="MT", ConfirmationLevel="Translated"),
    in_1(more='<sdl:seg-defs><sdl:seg id="1" conf="Translated" origin="mt"/></sdl:seg-defs>'),
    beside_an_approved('state="translated"', ""),
]


@pytest.mark.parametrize(
    ("file", "is_used"), [*((one, False) for one in MARKED), *((one, True) for one in UNMARKED)]
)
def test_a_tools_mark_decides_whether_a_translation_is_used(file, is_used, tmp_path):
    path = saved(tmp_path, *file)
    assert with_memory(path) == ["Auf", "Sparen" if is_used else "Save MT"]
    assert texts_of(path, "reference") == ["Auf", "Sparen" if is_used else ""]
    assert texts_of(path, "hypothesis") == ["Auf", "Sparen"]


def test_no_state_is_initial_where_nothing_is_done_yet(tmp_path):
    text = xliff_2(("Open", "Auf", ""), ("Save", "Sparen", 'state="initial"'))
    assert texts_of(saved(tmp_path, "a.xlf", text), "reference") == ["", ""]


def catalogue(code, node):
    strings = {"Save": {"localizations": {code: node}}}
    return "m.xcstrings", json.dumps({"sourceLanguage": "en", "strings": strings})


def string(value, state="translated"):
    return {"stringUnit": {"state": state, "value": value}}


def by_device(state):
    devices = {"mac": string("Sichern"), "other": string("Speichern", state)}
    return catalogue("de", {"variations": {"device": devices}})


def exported(mac="", other="", marks=""):
    return xliff_1(
        unit("Save", mac, key="Save|==|device.mac"),
        unit("Save", other, marks, key="Save|==|device.other"),
    )


@pytest.mark.parametrize(
    ("memory", "default"),
    [
        (by_device("needs_review"), "Save MT"),
        (by_device("translated"), "Speichern"),
        (("m.xlf", exported("Sichern", "Speichern", 'state="new"')), "Save MT"),
    ],
)
def test_a_devices_wording_fills_only_that_devices_message(memory, default, tmp_path):
    assert with_memory(saved(tmp_path, *memory), ["Save"]) == [default]
    out = filled(tmp_path, memory, ("a.xlf", exported()))
    assert texts_of(out, "hypothesis") == ["Sichern", default]


@pytest.mark.parametrize("rest", [["Save", "Sparen"], ["Save"]])
def test_a_second_sheet_without_a_header_is_not_dropped(rest, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["source", "target"])
    book.active.append(["Open", "Auf"])
    book.create_sheet("Empty")
    book.save(path := tmp_path / "a.xlsx")
    assert texts_of(path, "source") == ["Open"]
    book.create_sheet("More").append(rest)
    book.save(path)
    for use in (lambda: with_memory(path), lambda: texts_of(path, "source")):
        with pytest.raises(UserError, match="several sheets, such as 'Sheet' and 'More'"):
            use()


@pytest.mark.parametrize("role", ["reference", "hypothesis"])
@pytest.mark.parametrize(
    "file",
    [
        ("a.po", po('msgid "Save"\nmsgstr "Guardar"', language="pt_PT")),
        ("a.xlf", xliff_1(unit("Save", "Guardar"), language="pt-PT")),
        ("a.csv", "en,pt-PT\nSave,Guardar\n"),
        catalogue("pt-PT", string("Guardar")),
        ("a.tmx", tmx("").replace('"de"', '"pt-PT"', 1).replace('"de"', '"pt-AO"')),
    ],
)
def test_another_regions_text_is_not_scored(file, role, tmp_path):
    path = saved(tmp_path, *file)
    with pytest.raises(UserError, match=r"pt.PT, not pt_BR"):
        texts_of(path, role, ("en", "pt_BR"))
    assert all(texts_of(path, role, ("en", "pt")))


def test_another_regions_source_and_named_column_are_read(tmp_path):
    path, pair = saved(tmp_path, "a.csv", "en-GB,pt-PT\nSave,Guardar\n"), ("en_US", "pt_BR")
    assert texts_of(path, "source", pair) == ["Save"]
    assert next(column(Input(path, column="pt-PT"), "hypothesis", pair)).text == "Guardar"


def test_plain_text_is_not_filled_from_a_msgctxt_that_has_no_comment(tmp_path):
    memory = saved(tmp_path, "m.xlf", xliff_1(unit("May", "Mai", more=MONTH)))
    assert with_memory(memory, ["May"]) == ["May MT"]
