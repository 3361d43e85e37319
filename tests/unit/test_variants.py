"""The variants that `check` makes, and when their translations count as consistent."""

import pytest

from shortmt.evaluation.checking.strings import _bundled
from shortmt.evaluation.checking.variants import VARIANTS, Variant, overlap, variants_of
from shortmt.text.languages import languages_of


def made(text, syntax="", pair="en-de"):
    return {one.name: one.text for one in variants_of(text, syntax, languages_of(pair))}


def test_every_variant_of_one_message():
    assert made("Copy 5 files to %(folder)s:", "python-format") == {
        "original": "Copy 5 files to %(folder)s:",
        "capitals": "COPY 5 FILES TO %(folder)s:",
        "title": "Copy 5 Files To %(folder)s:",
        "lower": "copy 5 files to %(folder)s:",
        "stop": "Copy 5 files to %(folder)s.",
        "ellipsis": "Copy 5 files to %(folder)s…",
        "bare": "Copy 5 files to %(folder)s",
        "space": " Copy 5 files to %(folder)s: ",
        "number": "Copy 4 files to %(folder)s:",
        "placeholder": "Copy 5 files to %(value)s:",
        "sentence": 'Then she said "Copy 5 files to %(folder)s:" and left the room.',
    }


@pytest.mark.parametrize(
    ("text", "pair", "name", "expected"),
    [
        ("Save", "en-de", "title", None),
        ("Why?", "en-de", "stop", None),
        ("a.m.", "en-de", "bare", None),
        ("a.m.", "en-de", "capitals", "A.M."),
        ("Jan.", "en-de", "colon", None),
        ("<b>Done.</b>", "en-de", "stop", None),
        ("<b>Done</b>", "en-de", "capitals", "<b>DONE</b>"),
        ("Wait...", "en-de", "bare", "Wait"),
        ("Sold in the US", "en-de", "lower", "sold in the US"),
        ("DID YOU KNOW", "en-de", "title", "Did You Know"),
        ("it's on my iPhone", "en-de", "title", "It's On My iPhone"),
        ("Sa&ve file", "en-de", "title", "Sa&ve File"),
        ("Tom &amp; Jo", "en-de", "capitals", "TOM &amp; JO"),
        (
            "Edit app.json at https://a.org/b",
            "en-de",
            "capitals",
            "EDIT app.json AT https://a.org/b",
        ),
        ("{n, plural, one {# cat} other {# cats}}", "en-de", "stop", None),
        ("{n, plural, =2 {2 cats} other {# cats}}", "en-de", "number", None),
        ("%Y-%m-%d", "en-de", "lower", None),
        ("1 file", "en-de", "number", None),
        ("2 files", "en-de", "number", "3 files"),
        ("5 files", "en-ru", "number", "6 files"),  # Russian has another form for 4.
        ("Step 3 of 2", "en-de", "number", "Step 4 of 2"),
        ("UTF-8 at 10:30, v2.5, the 3rd, 1,500 or 2-4", "en-de", "number", None),
        ("Hi {name}, bye {name}", "en-de", "placeholder", "Hi {value}, bye {value}"),
        ("The {name} value", "en-de", "placeholder", "The {item} value"),
        ("%s items", "en-de", "placeholder", "%1$s items"),
        ("%s and %s", "en-de", "placeholder", None),
        ("{} items", "en-de", "placeholder", "{0} items"),
        ("5 files", "en-tpi", "number", "4 files"),  # CLDR has no plural rules for Tok Pisin.
        ("2 files", "en-ar", "number", None),  # Only 2 takes the dual.
        ("&Straße", "de-en", "capitals", None),  # The access key would move.
        ("<br>", "en-de", "stop", None),
        ("{0} of {1}", "en-de", "placeholder", "{2} of {1}"),
        ("bilgi", "tr-en", "capitals", "BİLGİ"),
        ("άνοιγμα", "el-en", "capitals", "ΑΝΟΙΓΜΑ"),
        ("打开文件", "zh-en", "capitals", None),
        ("打开文件", "zh-en", "stop", "打开文件。"),
        ("打开3个文件", "zh-en", "number", "打开2个文件"),
        ("खोलें", "hi-en", "stop", "खोलें।"),
        ("เปิด", "th-en", "stop", None),
        ("Nom", "fr-en", "colon", "Nom :"),
    ],
)
def test_a_variant_is_made_only_where_it_keeps_the_meaning(text, pair, name, expected):
    assert made(text, pair=pair).get(name) == expected


def test_the_bundled_strings_give_every_variant_and_no_text_twice():
    texts = [string.text for string in _bundled("en")]
    found = list(map(made, texts))
    assert len(set(texts)) == len(texts)
    assert all(len(set(one.values())) == len(one) for one in found)
    assert min(sum(name in one for one in found) for name in VARIANTS) >= 9


@pytest.mark.parametrize(
    ("name", "swapped", "first", "output", "consistent"),
    [
        ("capitals", (), "Größe", "GRÖSSE", True),
        ("capitals", (), "Größe", "SIZE", False),
        ("capitals", (), "Größe", "GRÖSSE.", False),
        ("stop", (), "öffnen", "Öffnen.", True),
        ("stop", (), "打开", "打开。", True),
        ("stop", (), "Datei öffnen", "DATEI ÖFFNEN.", False),
        ("stop", (), "Protokoll", "- Protokoll.", False),
        ("colon", (), "Nom", "Nom :", True),
        ("bare", (), "Protokoll.", "Protokoll (", False),
        ("ellipsis", (), "Laden", "Laden ...", True),
        ("space", (), "Datei", "datei", False),
        ("space", (), "Datei", "", False),
        ("space", (), "", "", None),
        ("number", ("5", "4"), "5 von 15", "4 von 15", True),
        ("number", ("5", "4"), "٥ ملفات", "٤ ملفات", True),
        ("number", ("1500", "1499"), "1.500 Dateien", "1499 Dateien", True),
        ("number", ("5", "4"), "5 Dateien", "4 Akten", False),
        ("number", ("5", "4"), "5 Dateien", "5 Dateien", False),
        ("number", ("5", "4"), "fünf Dateien", "vier Dateien", None),
        ("placeholder", ("{a}", "{value}"), "Hallo {a}", "Hallo {value}", True),
        ("placeholder", ("{a}", "{value}"), "Hallo {a}", "Hallo {a}", False),
        ("placeholder", ("{a}", "{value}"), "Hallo {a}", "Hallo {Wert}", False),
        ("sentence", (), "Gute Nacht.", "Dann sagte sie „gute Nacht“ und ging.", True),
        ("sentence", (), "Merci", "Elle a dit « merci, » et est partie.", True),
        ("sentence", (), "Nacht", "Dann sagte sie „gute Nacht“ und ging.", False),
        ("sentence", (), "Danke", "Dann sagte sie danke und ging.", True),
        ("sentence", (), "Ja", "Dann sagte sie Januar und ging.", False),
        ("sentence", (), "„A“ fehlt", 'Dann sagte sie "„A“ fehlt" und ging.', True),
        ("sentence", (), "„A“ fehlt", "Dann sagte sie, „A“ fehlt, und ging.", True),
        ("sentence", (), "", "Dann sagte sie danke und ging.", False),
    ],
)
def test_only_a_variants_own_change_is_allowed(name, swapped, first, output, consistent):
    found = overlap(Variant(name, "", swapped or ("", "")), first, output, "de")
    assert (found if found is None else found == 100) is consistent


def test_the_overlap_is_the_share_of_common_characters():
    # `Dat` and `e` are common: 2 * 4 of 5 + 5 characters.
    assert overlap(Variant("space", ""), "Datei", "Daten", "de") == pytest.approx(80)
