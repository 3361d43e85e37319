"""`protect` keeps a right answer that is terse, and no answer that has lost words."""

import re

import polib
import pytest

import shortmt

NBSP = "\u00a0"


def answering(source, answer):
    """Gives `answer` for `source` however that is masked, and anything else in capitals."""
    code = r"(X\d|10\d|%\(\w+\)s|%\w|\{\w+\})"
    pattern = code.join(map(re.escape, re.split(code, source)[::2]))

    def one(text):
        found = re.fullmatch(pattern, text)
        return answer.format(*found.groups()) if found else text.upper()

    return lambda texts: list(map(one, texts))


def filled(system, source, folder):
    catalogue = polib.POFile()
    catalogue.append(polib.POEntry(msgid=source))
    catalogue.save(folder / "in.po")
    shortmt.translate_file("en-ja", system, folder / "in.po", folder / "out.po")
    return polib.pofile(folder / "out.po")[0].msgstr


@pytest.mark.parametrize(
    ("source", "answer", "expected"),
    [
        ("%d of %d", "{}/{}", "%d/%d"),
        ("from %s to %s", "{}〜{}", "%s〜%s"),
        ("{a} is {b}", "{} — {}", "{a} — {b}"),
        ("{a} and {b}", "{}、{}", "{a}、{b}"),
        ("%(date)s at %(time)s", "{} {}", "%(date)s %(time)s"),
        ("Version number %s", "Version {}", "Version %s"),
        ("Number %d", "#{}", "#%d"),
        ("Copyright (C) %s Ann", "Copyright © {} Ann", "Copyright © %s Ann"),
    ],
)
def test_a_terse_answer_is_kept(source, answer, expected, tmp_path):
    system = answering(source, answer)
    assert shortmt.translate("en-ja", system, [source]) == [expected]
    assert filled(system, source, tmp_path) == expected


@pytest.mark.parametrize(
    ("source", "answer", "expected"),
    [
        ("from %s", "{}", "FROM %s"),
        ("from %s", "- „{}“:", "FROM %s"),
        ("Import from %s", "Import {}", "IMPORT FROM %s"),
        ("{a} deleted {b}", "{} {}.", "{a} DELETED {b}"),
        ("Django admin site %s", "Django {}", "DJANGO ADMIN SITE %s"),
    ],
)
def test_an_answer_that_cannot_be_right_gives_way_to_pieces(source, answer, expected, caplog):
    assert shortmt.translate("en-de", answering(source, answer), [source]) == [expected]
    assert "translated their pieces" in caplog.text


@pytest.mark.parametrize(
    ("unmasked", "expected"),
    [("Versionsnummer %s", "Versionsnummer %s"), ("Version number %s", "Version %s")],
)
def test_an_answer_in_doubt_gives_way_to_a_whole_one_but_not_to_a_copy(unmasked, expected):
    def system(texts):
        return [unmasked if "%s" in text else text.replace(" number", "") for text in texts]

    assert shortmt.translate("en-de", system, ["Version number %s"]) == [expected]


def test_an_option_is_joined_to_a_noun_but_not_to_its_argument():
    table = {"Use the X1 option": "Nimm die X1-Option", "Use X1 file": "Nimm X1-Datei"}
    texts = ["Use the -f option", "Use -f file"]
    found = shortmt.translate("en-de", lambda some: [table[one] for one in some], texts)
    assert found == ["Nimm die -f-Option", "Nimm -f Datei"]


@pytest.mark.parametrize("text", ["Size:~%d~MB", "Size:~10", "Open «~%s~» now", "Size: %d~MB"])
def test_a_no_break_space_after_a_mark_is_put_back(text):
    def system(texts):
        return [one.replace(NBSP, " ").replace("Size", "Größe") for one in texts]

    text = text.replace("~", NBSP)
    assert shortmt.translate("en-de", system, [text]) == [text.replace("Size", "Größe")]
