"""The pairs that `case` adds, and fragments as raw text."""

import pytest

from shortmt.formats.pieces import spelled
from shortmt.remedies.case import Case, CaseCopies

INNER = ("It is not a file", "Es ist nicht die Datei")


def copies(pairs, pair="en-de", **shares):
    settings = Case(**{"lower": 0, "capitals": 0, "unpunctuated": 0} | shares)
    return list(CaseCopies(case=True, settings=settings).added_to(pair, iter(pairs)))


@pytest.mark.parametrize(
    ("kind", "given", "copy"),
    [
        ("lower", ("Not Found", "Nicht gefunden"), ("not found", "nicht gefunden")),
        ("lower", ("Open %(Name)s", "Datei %(Name)s"), ("open %(Name)s", "Datei %(Name)s")),
        ("lower", ("PDF Missing", "Nicht da"), ("PDF missing", "Nicht da")),
        ("lower", ("NOT FOUND", "NICHT GEFUNDEN"), None),
        ("lower", ("not found", "Nicht gefunden"), None),
        ("capitals", ("Size {n}", "Größe {n}"), ("SIZE {n}", "GRÖSSE {n}")),
        ("capitals", ("<b>Go</b> %s", "<b>Los</b> %s"), ("<b>GO</b> %s", "<b>LOS</b> %s")),
        ("capitals", ("OK", "Gut"), None),
        ("unpunctuated", ("Saved %d.", "%d gesichert."), ("Saved %d", "%d gesichert")),
        ("unpunctuated", ("Print...", "Drucken …"), ("Print", "Drucken")),
        ("unpunctuated", ("Wait.", "Warte!"), None),
        ("unpunctuated", ("Sure?", "Sicher?"), None),
        ("unpunctuated", ("Cats etc.", "Katzen usw."), None),
    ],
)
def test_a_copy(kind, given, copy):
    others = copies([INNER], **{kind: 1})
    assert [one for one in copies([given, INNER], **{kind: 1}) if one not in others] == (
        [copy] if copy else []
    )


def test_each_language_has_its_own_case_and_marks():
    assert copies([("Print", "Bitir")], "en-tr", capitals=1) == [("PRINT", "BİTİR")]
    assert copies([("Name:", "Nom :")], "en-fr", unpunctuated=1) == [("Name", "Nom")]
    assert copies([("好。", "Good.")], "zh-en", lower=1, capitals=1, unpunctuated=1) == [
        ("好", "Good")
    ]


def test_a_share_is_drawn_whatever_the_order():
    pairs = [(f"File {n}", f"Datei {n}") for n in range(1000)]
    found = copies(pairs, capitals=0.2)
    assert 160 < len(found) < 240 and found == copies(pairs[::-1], capitals=0.2)[::-1]


@pytest.mark.parametrize(
    ("words", "line", "text"),
    [
        ("open % s now", "Open %s now, please", "open %s now"),
        ("l' eau .", "Voici l'eau froide.", "l'eau."),
        ("eau !", "Voici l'eau froide !", "eau !"),
        ("in to", "Go into it, and log in to it", "in to"),
        ("DIE GRÖSSE", "Ändere die Größe nun", "DIE GRÖSSE"),
        ("熊猫 小狗", "房子熊猫小狗", "熊猫小狗"),
        ("s now", "Open %s now", None),
        ("OPEN % S NOW", "Open %s now", None),
        ("name", "Open {name} now", None),
        ("other", "Open it now", None),
    ],
)
def test_a_fragment_is_spelled_as_its_line_has_it(words, line, text):
    assert spelled(words.split(), line) == text
