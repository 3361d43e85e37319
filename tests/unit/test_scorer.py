import random
from itertools import compress

import numpy as np
import pyter
import pytest
from sacrebleu.metrics import BLEU, CHRF, TER

from shortmt.metrics.measures import metrics_for
from shortmt.metrics.registry import Scoring
from shortmt.metrics.scorer import Scorer
from shortmt.report.examples import CUT, cut
from shortmt.text.languages import Languages
from shortmt.text.tokens import remembering_split
from shortmt.text.words import tokenizer


def scores(hypotheses, references, language="en", tokenized=False, **scoring):
    scorer = Scorer(hypotheses, references, Languages("", language), Scoring(**scoring), tokenized)
    sums = dict(scorer.records([hypotheses])[0][scorer.counts].sum()) | {
        "segments": len(hypotheses)
    }
    return {name: float(metric(sums)) for name, metric in metrics_for(sums).items()}


@pytest.mark.parametrize("seed", range(40))
def test_the_scores_are_sacrebleus(seed):
    chance = random.Random(seed)
    size, longest = chance.choice([1, 2, 20]), chance.choice([2, 5, 12])

    def lines(least):
        words = ["a", "The", "the", "cat", "sat.", "1,5", "x"]
        return [
            " ".join(chance.choices(words, k=chance.randint(least, longest))) for _ in range(size)
        ]

    hypotheses, references = lines(0), [lines(1), lines(0)][: chance.randint(1, 2)]
    found = scores(hypotheses, references, tokenized=True)
    given = [[text or None for text in texts] for texts in references]  # sacrebleu's missing one.
    for name, metric in (("bleu", BLEU()), ("chrf", CHRF()), ("ter", TER())):
        assert found[name] == pytest.approx(metric.corpus_score(hypotheses, given).score)
    types = ("over", "under", "mistranslation", "misorder")
    assert sum(found[f"{name}_ratio"] for name in types) == pytest.approx(found["ter"])


def test_ter_counts_moses_tokens():
    assert scores(["Save it!"], [["Save it."]])["ter"] == pytest.approx(100 / 3)


def test_chinese_is_scored_in_words_and_its_bleu_in_characters():
    hypothesis, reference = "老师喜欢苹果和音乐", "医生喜欢苹果和音乐"
    found = scores([hypothesis], [[reference]], "zh")
    assert found["ter"] == pytest.approx(20)
    assert found["bleu"] == pytest.approx(
        BLEU(tokenize="zh").corpus_score([hypothesis], [[reference]]).score
    )


def test_ter_does_not_exist_without_reference_tokens():
    assert np.isnan(scores(["text"], [[""]])["ter"])


def test_pyter_is_a_second_column_on_request():
    # pyter3 moves a word 60 places, which is further than sacrebleu looks.
    reference = [f"w{n}" for n in range(61)]
    hypothesis = [reference[-1], *reference[:-1]]
    lines = [" ".join(hypothesis), "extra"], [[" ".join(reference), ""]]
    assert pyter.ter(hypothesis, reference) == pytest.approx(1 / 61)
    found = scores(*lines, pyter=True)
    assert (found["ter"], found["ter_pyter"]) == pytest.approx((300 / 61, 200 / 61))
    assert "ter_pyter" not in scores(*lines)


def test_the_signature_names_the_tokeniser_and_the_case():
    signature = Scorer(
        ["a"], [["a"]], Languages("", "de"), Scoring(case_sensitive=True)
    ).signatures()["ter"]
    assert "tok:moses-de" in signature and "case:mixed" in signature


@pytest.mark.parametrize(
    ("language", "hypothesis", "reference"),
    [
        ("he", "שמור", "\u200fשמור"),
        ("fr", "Ouvrir l'application", "Ouvrir l’application"),
        ("uk", "об'єкт", "обʼєкт"),
        ("de", "Einstellungen", "Ein\u00adstel\u00adlungen"),
        ("de", "E-Mail für", "E\u2011Mail fu\u0308r"),
        ("fa", "میخواهم %s", "می\u200cخواهم \u2068%s\u2069"),
        ("th", "บันทึกไฟล์", "บันทึก\u200bไฟล์"),
        ("de", "&Beenden { $n }", "B&eenden {$n}"),
    ],
)
def test_these_differences_cost_no_edits_unless_the_text_is_tokenised(
    language, hypothesis, reference
):
    assert scores([hypothesis], [[reference]], language)["ter"] == 0
    found = scores([hypothesis], [[reference]], language, tokenized=True)
    for name, metric in (("bleu", BLEU()), ("chrf", CHRF()), ("ter", TER())):
        assert found[name] == pytest.approx(metric.corpus_score([hypothesis], [[reference]]).score)


def test_a_placeholder_is_one_edit_and_one_piece_of_the_example_browser():
    reference = "\u200e%(count)s von l’app <a href='x'>löschen</a>"
    found = scores([reference.replace("count", "Zahl")], [[reference]], "fr")
    assert found["ter"] == pytest.approx(100 / 7)
    pieces = cut(reference, remembering_split("fr")(reference)).split(CUT)
    assert pieces == ["\u200e%(count)s ", "von ", "l’", "app ", "<a href='x'>", "löschen", "</a>"]


@pytest.mark.parametrize(
    ("language", "hypothesis", "reference", "words"),
    [
        ("ja", "ファイルを保存しました。", "写真を保存しました。", 7),
        ("ko", "파일을 지금 다시 저장", "사진을 지금 다시 저장", 5),
        ("th", "บันทึกไฟล์ของคุณ", "ลบไฟล์ของคุณ", 4),
    ],
)
def test_one_wrong_word_is_one_edit_and_bleu_is_sacrebleus(language, hypothesis, reference, words):
    found = scores([hypothesis], [[reference]], language)
    assert found["ter"] == pytest.approx(100 / words)
    theirs = BLEU(trg_lang=language).corpus_score([hypothesis], [[reference]])
    assert found["bleu"] == pytest.approx(theirs.score)


def test_the_tokens_that_models_were_trained_on_stay_as_they_were():
    assert tokenizer("fr").split("l’app %s") == ["l", "’", "app", "%", "s"]
    assert tokenizer("ko").split("설정을 열기") == ["설정을", "열기"]


@pytest.mark.parametrize(
    ("language", "text"), [("ja", "3個のファイルを保存。"), ("th", "บันทึกไฟล์ ของคุณ (3.5 MB)")]
)
def test_japanese_and_thai_are_joined_as_they_were_written(language, text):
    assert tokenizer(language).join(tokenizer(language).split(text)) == text


def test_flags_know_each_lines_references_syntax_and_locale():
    sources = ["Status", "Save", "Type %s", "Type %s", "1,500"]
    references = ["Status", "Sichern", "Tippen", "%s tippen", "1,500"]
    outputs = ["Status", "Save", "Tippen", "Tippen", "1,500"]
    syntaxes = ["", "", "no-c-format", "c-format", ""]
    for locale, number in (("es", 1), ("es_MX", 0)):
        scorer = Scorer(sources, [references], Languages("en", locale), Scoring(), False, syntaxes)
        (found,) = scorer.records([outputs])
        assert found["copy"].tolist() == [0, 1, 0, 0, 0]
        assert found["placeholder"].tolist() == [0, 0, 0, 1, 0]
        assert found["number"].tolist() == [0, 0, 0, 0, number]


@pytest.mark.parametrize("seed", range(10))
def test_the_scores_against_the_first_reference_are_those_that_it_gives_alone(seed):
    chance, words = random.Random(seed), ["a", "The", "the", "cat", "sat.", "%s"]
    source, *texts = (
        [" ".join(chance.choices(words, k=chance.randint(0, 4))) for _ in range(30)]
        for _ in range(7)
    )
    references, outputs = texts[:3], texts[3:]

    def scorer(sources, own):
        return Scorer(sources, own, Languages("en", "de"), Scoring())

    (block,) = scorer(source, references).blocks(outputs, scorer(source, references[:1]))
    both = [all(pair) for pair in zip(*references[:2], strict=True)]
    source, first, *others = ([*compress(own, both)] for own in (source, *texts[:2], *outputs))
    alone = scorer(source, [first])
    for found, wanted in zip(block.of_first, alone.records(others), strict=True):
        assert found[alone.counts].equals(wanted[alone.counts])
