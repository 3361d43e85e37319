"""Which words of a text are a glossary's terms."""

import pytest

import shortmt

TERMS = {
    "IT": "EDV",
    "US": "USA",
    "API": "Schnittstelle",
    "May": "Mai",
    "Invoice": "Rechnung",
    "LaTeX": "Satzsystem",
    "Shopping cart": "Warenkorb",
    "IT desk": "Hotline",
    "slug": "Kurztitel",
}


def translated(folder, text, terms=None, system=list, pair="en-de", **remedies):
    rows = terms or TERMS.items()
    (file := folder / "terms.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in rows), "utf-8")
    return shortmt.translate(
        pair, system, [text], remedies={"lookup": {"glossary": file}, **remedies}
    )[0]


@pytest.mark.parametrize("remedies", [{}, {"normalise": {}, "protect": {}}])
@pytest.mark.parametrize(
    "text",
    [
        "Save it now",
        "Tell us what you may need",
        "It works",
        "May I help you?",
        "Done. May we ask?",
        "You May Also Like It",
        "Items that May Expire",
        "Contact Us",
        "CONTACT US",
        "SAVE IT NOW",
        "IT MAY FAIL",
        "Warning: DO NOT DELETE IT",
        "<b>May</b> we ask?",
        "Gloves of latex",
    ],
)
def test_an_everyday_word_is_no_term(text, remedies, tmp_path):
    assert translated(tmp_path, text, **remedies).lower() == text.lower()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ask IT if it works", "Ask EDV if it works"),
        ("IT Department", "EDV Department"),
        ("Ship to the US", "Ship to the USA"),
        ("May", "Mai"),
        ("IT", "EDV"),
        ("May 2024", "Mai 2024"),
        ("May I pay in May?", "May I pay in Mai?"),
        ("Invoice not found", "Rechnung not found"),
        ("Open Invoice", "Open Rechnung"),
        ("NEW API KEY", "NEW SCHNITTSTELLE KEY"),
        ("Empty the shopping cart", "Empty the Warenkorb"),
        ("Call the IT Desk", "Call the Hotline"),
        ("Empty the shopping\u00a0cart", "Empty the Warenkorb"),
        ("Edit Slug", "Edit Kurztitel"),
        ("{n, plural, one {A slug} other {Many}}", "{n, plural, one {A Kurztitel} other {Many}}"),
    ],
)
def test_a_term_is_found(text, expected, tmp_path):
    assert translated(tmp_path, text) == expected


def test_terms_that_differ_in_case_keep_their_own_translations(tmp_path):
    terms = [("Turkey", "Türkei"), ("turkey", "Pute")]
    assert translated(tmp_path, "a turkey from Turkey", terms) == "a Pute from Türkei"


def test_a_short_word_of_another_language_is_no_acronym(tmp_path):
    terms = [("ES", "Spain")]
    for text, expected in (
        ("SPEICHERE ES", "SPEICHERE ES"),
        ("Es geht nach ES", "Es geht nach Spain"),
    ):
        assert translated(tmp_path, text, terms, pair="de-en") == expected


def test_any_of_a_terms_translations_will_do(tmp_path):
    terms = [("open", "öffnen"), ("open", "offen")]
    assert translated(tmp_path, "is open", terms, lambda texts: ["ist offen"]) == "ist offen"


def test_an_output_that_cannot_be_held_to_the_glossary_is_not_given(tmp_path):
    assert not translated(tmp_path, "New slug", system=lambda texts: ["Neue Schnecke"])
