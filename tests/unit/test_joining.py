import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from helpers import public_data
from shortmt.files import read_lines
from shortmt.formats.preprocessing import Restorer
from shortmt.text.cleaning import clean
from shortmt.text.words import tokenizer

WRITTEN = {
    "en": [
        "It doesn’t, and they’re O’Neill’s at five o’clock.",
        "The teachers’ union was goin’ strong in the ’90s.",
        "She said: “Call it ‘the cat’s toy’, please.” Then “he” left.",
        "and that was all,” he said, “for now.",
        'He called it "fine". It is," she said, "not."',
        "It's the dogs' bowl, a 'real' one.",
        "The dogs' and cats' bowl is 'real'.",
        "From 1914–1918 – a long time — at 19:15, and/or 24/7",
        "See https://example.org/a_b or write to me@example.org",
        "AT&T paid US$5 for R&D & more at 20°C, Acme® says…",
        "Ask @ann about #cats, C++ and <b> or #FIRST_NAME#",
    ],
    "de": [
        "Er sagte: „Geht’s um ‚Hans‘?“ Dann ging’s los.",
        "Die „Black Power“-Bewegung und das »Schwarze Loch« oder «so».",
        "Klaus’ Haus ist 5 € teurer als Women's Day.",
        "das war alles.“",
        "Weiter »",
    ],
    "fr": [
        "L’homme qu’il a vu aujourd’hui n’est pas l'ami d’O’Brien.",
        "Il a dit : « C’est 5 € de trop ! »",
        "Le “mot” jusqu’à 2020",
    ],
    "it": ["L’amico dell’anno è «qui»."],
    "nl": ["Twee auto's en drie foto’s"],
    "sv": ["Han sa ”hej” och gick."],
    "uk": ["М'ясо і п’ять «слів»"],
}


def round_trip(text, language):
    return tokenizer(language).join(tokenizer(language).split(text))


@pytest.mark.parametrize(
    ("language", "text"), [(code, text) for code, texts in WRITTEN.items() for text in texts]
)
def test_text_comes_back_as_it_was_written(language, text):
    assert round_trip(text, language) == text


def test_the_tokens_that_models_read_still_stand_apart():
    assert " ".join(tokenizer("en").split("“It doesn’t”, 1–2")) == "“ It doesn ’ t ” , 1 – 2"


@given(
    words=st.lists(st.text("aslO1.,:'\"’‘“”„«»´/_#*<>€-– 中", max_size=2)),
    language=st.sampled_from(list(WRITTEN)),
)
def test_joining_changes_nothing_but_spaces(words, language):
    text = tokenizer(language).join(words)
    assert text.replace(" ", "") == "".join(words).replace(" ", "")
    assert text == " ".join(text.split())


def test_a_studys_subwords_are_joined_alike():
    subwords = ["“", "it", "do@@", "esn", "’", "t", "”", "."]
    assert Restorer("zh-en", truecased=True).from_subwords(subwords, "不") == "“It doesn’t”."


@pytest.mark.parametrize(
    ("folder", "name", "language"),
    [
        ("wmt22", "zh-en.ref.A.en", "en"),
        ("wmt22", "en-de.ref.A.de", "de"),
        ("ntrex", "newstest2019-src.eng.txt", "en"),
        ("ntrex", "newstest2019-ref.deu.txt", "de"),
        ("ntrex", "newstest2019-ref.fra.txt", "fr"),
    ],
)
def test_a_reference_scores_99_against_its_round_trip(folder, name, language):
    references = list(map(clean, read_lines(public_data(folder) / name)))
    back = [round_trip(text, language) for text in references]
    assert sacrebleu.corpus_bleu(back, [references]).score >= 99
