"""The remedies that need no training, around stand-in systems whose faults are known."""

import re

import polib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shortmt
from shortmt.cli import main
from shortmt.errors import UserError
from shortmt.remedies.registry import remedies_named
from shortmt.remedies.wrapping import remedied
from shortmt.systems.translator import Answer, Contrasted, Ranked, Segment, Translator
from shortmt.text.messages import faults

VOTING = {"guard": {}}


class Fake(Translator):
    def __init__(self, translate, pair="en-de", lacks="", starts=(), searches=False):
        self.translate, self.pair, self.searches = translate, pair, searches
        self.lacks, self.starts, self.asked = lacks, starts, []

    def answers(self, segments):
        self.asked += segments
        return [Answer(self.translate(one)) for one in segments]

    def lacking(self, characters, side):
        return [one for one in characters if one in self.lacks]

    def word_starts(self):
        return list(self.starts)

    @property
    def seen(self):
        return [one.text for one in self.asked]


def by_table(table, **options):
    return Fake(lambda one: table[one.text], **options)


def run(system, remedies, *texts):
    segments = [text if isinstance(text, Segment) else Segment(text) for text in texts]
    return remedied(system, remedies_named(remedies), scored=True).translations(segments)


def wrecking(one):
    """Keeps stand-ins, and ruins every code."""
    return re.sub(r"[%{}<>~_`]", "", one.text).replace("file", "Datei")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Open %(file)s as a file", "Open %(file)s as a Datei"),
        ("<b>{file}</b> is a <i>file</i>", "<b>{file}</b> is a <i>Datei</i>"),
        (
            "{n, plural, one {# file} other {# files}}",
            "{n, plural, one {# Datei} other {# Dateis}}",
        ),
        ("A file\n  in ~/my/file.txt", "A Datei\n  in ~/my/file.txt"),
        ("Set file_name or `a file`", "Set file_name or `a file`"),
        ("X1 is a file of %s", "X1 is a Datei of %s"),
        ("%s: %d", "%s: %d"),
        ("", ""),
    ],
)
def test_protect_brings_codes_and_literals_back(source, expected):
    assert run(Fake(wrecking), ["protect"], source) == [expected]


def test_protect_hides_what_the_vocabulary_lacks_and_the_words_it_is_in():
    system = Fake(lambda one: one.text.replace("to", "nach"), lacks="Ł→")
    assert run(system, ["protect"], "Go → to Łódź") == ["Go → nach Łódź"]
    assert system.seen == ["Go X1 to X2"]


def test_protect_translates_in_pieces_for_a_system_that_loses_every_stand_in():
    system = Fake(lambda one: re.sub(r"X?\d+", "", one.text).upper().strip())
    assert run(system, ["protect"], "Move %s to %s now") == ["MOVE %s TO %s NOW"]


def test_protect_never_swaps_unnumbered_placeholders():
    system = Fake(lambda one: " ".join(reversed(one.text.split())))
    assert run(system, ["protect"], "%s has %d") == ["%s has %d"]


def test_protect_gives_nothing_rather_than_an_invented_placeholder(caplog):
    assert run(Fake(lambda one: f"{one.text} %s"), ["protect"], "Open") == [""]
    assert "no sound translation of 1 string" in caplog.text


PIECES = ["file", "Open", " ", " ", "%(a)s", "{b}", "<b>x</b>", ".", ":", "X1", "101", "\n", "→"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=7), st.sampled_from(["drop", "twice", "wreck"]))
def test_no_system_can_break_a_placeholder_through_the_remedies(pieces, fault):
    source = "".join(pieces)
    how = {"drop": lambda one: one.text[2:], "twice": lambda one: f"{one.text} {one.text}"}
    remedies = {"protect": {}, "normalise": {}, **VOTING}
    (output,) = run(Fake(how.get(fault, wrecking), lacks="→"), remedies, source)
    if fault == "wreck":  # This system keeps stand-ins, so all of the text comes back.
        assert output.casefold() == source.replace("file", "Datei").casefold()
    if fault == "drop" and not output:  # It can lose a whole line, and the text is refused.
        return
    assert all((name in output) == (name in source) for name in ("%(a)s", "{b}"))  # May repeat.
    assert all(output.count(tag) == source.count(tag) for tag in ("<b>", "</b>"))
    assert bool(output) == bool(source) and not faults(source, output)


def test_protect_puts_back_a_capital_that_the_model_cannot_write():
    table = {"Save changes": "nderungen speichern", "All countries": "Alle nder und Länder"}
    system = by_table(table, lacks="ÄÖ", starts=["änder", "speich", "Länder", "alle", "und"])
    assert run(system, ["protect"], "Save changes") == ["Änderungen speichern"]
    system.starts = ["speich", "alle"]  # Nothing now says what is missing.
    assert run(system, ["protect"], *table) == list(table.values())


def test_training_pairs_get_the_stand_ins_of_their_source():
    (protect,) = remedies_named(["protect"])
    pairs = [("{a} after {b}", "{b} vor {a}"), ("Open %s", "Öffnen"), ("Plain", "Schlicht")]
    expected = [("X1 after X2", "X2 vor X1"), ("", ""), ("Plain", "Schlicht")]
    assert list(protect.presented(pairs, Fake(None))) == expected


@pytest.mark.parametrize(
    ("form", "source", "shown", "answer", "expected"),
    [
        ("lower", "Save File:", "save file", "datei speichern.", "Datei speichern:"),
        ("lower", "SAVE FILE", "save file", "Datei speichern", "DATEI SPEICHERN"),
        ("lower", "Sign up with Django…", "sign up with Django", "bei Django", "Bei Django…"),
        (
            "lower",
            "Add Django User",
            "add django user",
            "neuer django Nutzer",
            "Neuer Django Nutzer",
        ),
        ("lower", "URL of it", "URL of it", "URL davon", "URL davon"),
        ("lower", "Cats etc.", "cats etc.", "Katzen usw.", "Katzen usw."),
        ("sentence", "save file", "Save file.", "Datei speichern.", "Datei speichern"),
        ("sentence", "All cats", "All cats.", "Katzen usw.", "Katzen usw."),
        ("item", "Save file", "- Save file", "– Datei speichern", "Datei speichern"),
        (
            "carrier",
            "Save",
            'Then she said "Save" and left the room.',
            "Sie: „Sichern“.",
            "Sichern",
        ),
        ("lower", "Limit (Gb)", "limit (gb)", "Grenze (gb)", "Grenze (Gb)"),
        ("lower", "Send 10 Mb", "send 10 mb", "10 mb senden", "10 Mb senden"),
        ("lower", "Add A Column B", "add a column b", "a la Spalte b", "A la Spalte B"),
        ("lower", "Column A", "column a", "Spalte a", "Spalte A"),
        ("lower", "_Open File", "_open file", "_datei öffnen", "_Datei öffnen"),
        ("lower", " Name: ", "name", "Name", " Name: "),
        ("item", "-5 degrees", "-5 degrees", "-5 Grad", "-5 Grad"),
        ("lower", "Are you sure?", "Are you sure?", "Sicher?", "Sicher?"),
        ("lower", "It is saved.", "It is saved.", "Es ist gesichert", "Es ist gesichert"),
        ("lower", "A b c d e f g h i j k", "A b c d e f g h i j k", "lang", "lang"),
    ],
)
def test_normalise_presents_a_fragment_and_restores_its_form(form, source, shown, answer, expected):
    assert run(by_table({shown: answer}), {"normalise": {"forms": form}}, source) == [expected]


def test_normalise_follows_the_target_language():
    how = {"normalise": {"forms": "sentence"}}
    french = by_table({"Name.": "Nom."}, pair="en-fr")
    assert run(french, how, "name", "Name:") == ["nom", "Nom\u00a0:"]
    assert run(by_table({"Name.": "名称。"}, pair="en-zh"), how, "Name:") == ["名称："]


def test_normalise_falls_back_on_the_plain_text_if_the_carrier_is_lost():
    system = Fake(lambda one: "Sichern" if one.text == "Save" else "Sie ging.")
    assert run(system, {"normalise": {"forms": "carrier"}}, "Save") == ["Sichern"]


def test_several_forms_vote_and_a_lone_copy_cannot_win():
    table = {"show all": "show all", "Show all.": "Alle zeigen.", "- Show all": "- Alle zeigen"}
    how = {"normalise": {"forms": "lower,sentence,item"}}
    assert run(by_table(table), how, "Show all") == ["Alle zeigen"]


def test_guard_leaves_an_unflagged_line_alone_and_asks_nothing_more():
    system = by_table({"Save file": "Datei speichern"}, searches=True)
    assert run(system, VOTING, "Save file") == ["Datei speichern"]
    assert system.asked == [Segment("Save file")]


def test_guard_takes_a_variant_of_the_input_that_raises_no_flag():
    system = Fake(lambda one: "Datei speichern" if one.text == "save file" else "ja ja ja ja ja")
    assert run(system, VOTING, "Save file") == ["Datei speichern"]


def test_guard_takes_a_wider_beam_through_the_remedies_inside_it():
    def translate(one):
        return "Seite X1 von 12" if one.search == Ranked(12, 3) else "Seite X1"

    remedies = {"protect": {}, "normalise": {}, **VOTING}
    assert run(Fake(translate, searches=True), remedies, "Page %s of 12") == ["Seite %s von 12"]


def test_guard_keeps_an_output_that_nothing_beats_and_a_name_that_is_always_copied():
    assert run(Fake(lambda _: "Seite"), VOTING, "Page 12") == ["Seite"]
    system = Fake(lambda one: "Bachstelze" if one.search else one.text, searches=True)
    assert run(system, VOTING, "Wagtail") == ["Wagtail"]


def test_context_translates_a_title_with_its_body_and_keeps_the_title():
    table = {"bank tools. It maps rivers.": "Ufer-Werkzeuge. Es kartiert Flüsse.", "bank": "Bank"}
    title = Segment("bank tools", "<p>It maps rivers. It is free.</p>")
    assert run(by_table(table), ["context"], title, "bank") == ["Ufer-Werkzeuge", "Bank"]


@pytest.mark.parametrize("merged", ["Werkzeuge, die Flüsse kartieren.", "Es " * 20 + "geht. Ja."])
def test_context_translates_alone_where_the_title_cannot_be_found(merged):
    system = Fake(lambda one: "Werkzeuge" if one.text == "tools" else merged)
    assert run(system, ["context"], Segment("tools", "It maps rivers.")) == ["Werkzeuge"]


def test_contrastive_pairs_each_short_line_with_another_whatever_their_order():
    def contrasts(*texts):
        system = Fake(lambda one: one.text, searches=True)
        run(system, ["contrastive"], *texts)
        return {one.text: one.search for one in system.asked}

    found = contrasts("a", "b", "c", "w " * 11)
    assert found == contrasts("w " * 11, "c", "a", "b")
    assert found.pop("w " * 11) is None
    assert sorted(found.values()) == [Contrasted(text, 0.1) for text in "abc"]
    assert all(text != search.source for text, search in found.items())


@pytest.fixture
def files(tmp_path):
    memory = "en\tde\nOpen\tOffen\nOpen\tÖffnen\nOpen\tÖffnen\nPage %s\tSeite\n"
    (tmp_path / "memory.tsv").write_text(memory, "utf-8")
    (tmp_path / "terms.csv").write_text("slug,Kurztitel\nroot page,Startseite\nroot,Wurzel\n")
    return {"memory": tmp_path / "memory.tsv", "glossary": tmp_path / "terms.csv"}


def test_lookup_takes_the_commonest_sound_match_and_asks_the_system_for_the_rest(files):
    system = Fake(lambda one: one.text.upper())
    found = run(system, {"lookup": files}, "Open", "open", "Page %s")
    assert (found, system.seen) == (["Öffnen", "OPEN", "PAGE %S"], ["open", "Page %s"])


def test_lookup_forces_a_term_only_where_the_system_misses_it(files):
    table = {
        "New slug": "Neue Schnecke",
        "New Y1": "Neuer Y1",
        "Slugs": "Schnecken",
        "The slug": "Des Kurztitels",
        "Root page of {slug}": "Wurzelseite von {slug}",
        "Y1 of Y2": "Y1 von Y2",
    }
    sources = [text for text in table if "Y1" not in text]
    expected = ["Neuer Kurztitel", "Schnecken", "Des Kurztitels", "Startseite von {slug}"]
    assert run(by_table(table), {"lookup": files}, *sources) == expected


def test_a_glossary_leaves_addresses_paths_and_options_alone(files):
    source = "Slug at https://a.org/slug/b, slug@a.org, /etc/slug/a, slug.txt, --slug or `slug a`"
    assert run(Fake(lambda one: one.text), {"lookup": files}, source) == [f"Kurztitel{source[4:]}"]


def test_a_glossary_finds_turkish_capitals(tmp_path):
    (terms := tmp_path / "terms.csv").write_text("iptal,cancel\nışık,light\n", "utf-8")
    system = Fake(lambda one: one.text, pair="tr-en")
    found = run(system, {"lookup": {"glossary": terms}}, "İptal et", "Işık aç")
    assert found == ["Cancel et", "Light aç"]


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.csv", "Term,Part of speech,Translation\nOpen,verb,Öffnen\n", "utf-8"),
        ("a.csv", "Term;Definition;German\r\nOpen;To show;Öffnen\r\n", "cp1252"),
        ("a.csv", "Our glossary,\n,\nTerm,Translation\nOpen,Öffnen\n", "utf-8"),
        ("a.tsv", "# Exported: 2020-08-09\nTerm\tTranslation\nOpen\tÖffnen\n", "utf-8"),
        ("a.csv", "German term,English term\nÖffnen,Open\n", "utf-8-sig"),
        ("a.csv", "Source,Translation\nOpen,Öffnen\n", "utf-8"),
        ("a.txt", "Open\tÖffnen\r\n", "utf-16"),
    ],
)
def test_a_table_is_read_as_people_save_it(name, text, encoding, tmp_path, capsys):
    (tmp_path / name).write_bytes(text.encode(encoding))
    (tmp_path / "in").write_text("Open\nTerm\n")
    files = ["--input", str(tmp_path / "in"), "--memory", str(tmp_path / name)]
    named = ["--encoding", encoding] if encoding == "cp1252" else []
    assert main(["translate", *SYSTEM, *files, *named]) == 0
    assert capsys.readouterr().out == "Öffnen\nTerm\n"


@pytest.mark.parametrize(
    "text", ["1,Open,Öffnen\n", "Deutsches Wort,English\nÖffnen,Open\n", "Open\n"]
)
def test_a_table_whose_columns_could_be_mistaken_is_refused(text, tmp_path):
    (memory := tmp_path / "a.csv").write_text(text, "utf-8")
    with pytest.raises(UserError, match="cannot tell the languages"):
        run(Fake(None), {"lookup": {"memory": memory}}, "Open")


def test_a_catalogue_as_its_own_memory_comes_back_but_for_what_is_fuzzy(tmp_path):
    header = 'msgid ""\nmsgstr "Language: de\\nPlural-Forms: nplurals=2; plural=n != 1;\\n"\n'
    entries = [
        'msgid "Open"\nmsgstr "Öffnen"',
        'msgctxt "status"\nmsgid "Open"\nmsgstr "Offen"',
        'msgid "%d file"\nmsgid_plural "%d files"\nmsgstr[0] "%d Datei"\nmsgstr[1] "%d Dateien"',
        'msgid "Name\\tSize\\nSum"\nmsgstr "Name\\tGröße\\nSumme\u00a0€"',
        '#, fuzzy\nmsgid "Delete"\nmsgstr "Kopieren"',
    ]
    old, new, out = (tmp_path / f"{name}.po" for name in ("old", "new", "out"))
    old.write_text("\n\n".join([header, *entries]), "utf-8")
    empty = re.sub(r'(msgstr\S*) ".*"', r'\1 ""', "\n\n".join(entries))
    new.write_text(f"{header}\n{empty}\n", "utf-8")
    remedies = {"lookup": {"memory": old}}
    shortmt.translate_file(
        "en-de", lambda texts: ["Löschen"] * len(texts), new, out, remedies=remedies
    )
    found, wanted = ([(e.msgstr, e.msgstr_plural) for e in polib.pofile(f)] for f in (out, old))
    assert found == [*wanted[:-1], ("Löschen", {})]


def test_a_remedy_that_is_named_again_keeps_its_stored_settings():
    def amended(name, stored, given):
        (old,), (new,) = (remedies_named({name: settings}) for settings in (stored, given))
        return new.amending(old).settings

    both = amended("lookup", {"memory": "a", "glossary": "b"}, {"glossary": "c"})
    assert [list(map(str, some)) for some in (both.memory, both.glossary)] == [["a"], ["c", "b"]]
    assert amended("normalise", {"forms": "item"}, {}).forms == ("item",)
    assert (
        str(
            amended(
                "guard", {"encoder": "small", "encoder_folder": "e"}, {"beam": 4}
            ).encoder_folder
        )
        == "e"
    )
    assert (
        amended(
            "guard", {"encoder": "small", "encoder_folder": "e"}, {"encoder": "labse"}
        ).encoder_folder
        is None
    )


def test_contexts_switch_their_remedy_on():
    table = {"bank. A river.": "Ufer. Ein Fluss."}
    found = shortmt.translate(
        "en-de", lambda texts: [table[t] for t in texts], ["bank"], contexts=["A river."]
    )
    assert found == ["Ufer"]


@pytest.mark.parametrize(
    ("form", "lacks", "expected"),
    [
        ("lower", "", ("open the file", "Öffne die Datei")),
        ("lower", "Ö", ("open the file", "öffne die Datei")),
        (
            "carrier",
            "",
            (
                'Then she said "Open the file" and left the room.',
                "Dann sagte sie „Öffne die Datei“ und verließ das Zimmer.",
            ),
        ),
    ],
)
def test_training_pairs_are_normalised_on_both_sides(form, lacks, expected):
    (normalise,) = remedies_named({"normalise": {"forms": form}})
    pairs = [("Open the file:", "Öffne die Datei:")]
    assert list(normalise.presented(pairs, Fake(None, lacks=lacks))) == [expected]


def test_a_carrier_needs_a_sentence_in_the_sources_language():
    with pytest.raises(UserError, match="no carrier sentence in 'fi'"):
        run(Fake(None, "fi-de"), {"normalise": {"forms": "carrier"}}, "Avaa")


@pytest.mark.parametrize("content", ["", "en\tde\nOpen\t\n"])
def test_a_memory_with_no_translation_is_refused(tmp_path, content):
    (tmp_path / "a.tsv").write_text(content)
    with pytest.raises(UserError, match=r"a\.tsv has no translated entry for en-de"):
        run(Fake(None), {"lookup": {"memory": tmp_path / "a.tsv"}}, "Open")


def test_check_says_that_flags_cannot_judge_guard():
    found = shortmt.check("en-de", list, ["Open file"], resamples=100, remedies=VOTING)
    assert any("judge it by references" in text for text in found.warnings)


@pytest.mark.parametrize(
    ("remedies", "message"),
    [
        (["protct"], "no remedy 'protct'. Did you mean 'protect'"),
        (["upsample"], "needs a study"),
        (["lookup"], "nothing to look in"),
        ({"lookup": {"memory": "nowhere.tmx"}}, "no file nowhere.tmx"),
        (["contrastive"], "needs each token's probability"),
        ({"normalise": {"forms": "upper"}}, "normalise.forms: "),
        ({"guard": {"encoder": "none", "flags": "omission"}}, "needs an `encoder`"),
    ],
)
def test_a_remedy_that_cannot_work_is_refused_before_anything_is_translated(remedies, message):
    asked = []
    with pytest.raises(UserError, match=message):
        shortmt.translate("en-de", asked.append, ["Open"], remedies=remedies)
    assert not asked


SYSTEM = ["--pair", "en-de", "--no-cache", "--system", "command:tr -d '%{}' | sed s/ile/ILE/"]


def test_translate_takes_remedies_and_their_files(files, tmp_path, capsys):
    (tmp_path / "in.txt").write_text("Open\n\nFile {name}:\nbank\n")
    (tmp_path / "bodies.txt").write_text("\n\n\nA river.\n")
    command = ["translate", *SYSTEM, "--input", str(tmp_path / "in.txt")]
    command += ["--memory", str(files["memory"]), "--context", str(tmp_path / "bodies.txt")]
    assert main([*command, "--remedy", "normalise.forms=sentence", "protect"]) == 0
    assert capsys.readouterr().out == "Öffnen\n\nFILE {name}:\nBank\n"
    assert main([*command, "--output", str(files["memory"])]) == 2
    (tmp_path / "bodies.txt").write_text("A river.\n")
    assert main(command) == 2
    assert "has 1 lines" in capsys.readouterr().err


def test_a_catalogue_is_filled_from_the_memory_and_with_its_comments(files, tmp_path):
    entries = 'msgid "Open"\nmsgstr ""\n\n#. A river.\nmsgid "bank"\nmsgstr ""\n'
    (tmp_path / "in.po").write_text(entries)
    table = {"bank. A river.": "Ufer. Ein Fluss."}
    remedies = {"context": {}, "lookup": files}
    where = tmp_path / "in.po", tmp_path / "out.po"
    shortmt.translate_file(
        "en-de", lambda texts: [table[t] for t in texts], *where, remedies=remedies
    )
    assert re.findall('msgstr "(.+)"', where[1].read_text("utf-8")) == ["Öffnen", "Ufer"]


def test_check_shows_what_a_remedy_removes():
    def broken(**options):
        def system(texts):
            return [wrecking(Segment(text)) for text in texts]

        found = shortmt.check("en-de", system, ["Open file {name}"], resamples=100, **options)
        return found.segments["flags"].str.contains("placeholder").sum()

    assert broken() > 0 == broken(remedies=["protect"])
