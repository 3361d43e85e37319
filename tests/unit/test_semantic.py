"""Word alignment and the detectors, on vectors that are written by hand."""

import re
from math import exp, log

import numpy as np
import pytest

from shortmt.disk_cache import DiskCache
from shortmt.errors import UserError
from shortmt.metrics.flags import punctuation
from shortmt.metrics.semantic import encoders
from shortmt.metrics.semantic.detectors import fitted, record
from shortmt.metrics.semantic.embedding import Embedded
from shortmt.metrics.semantic.signals import measure, support, unsupported, wording, words_of

MEANINGS = ["open öffnen", "file datei", "new neue", "president präsident", "thanks danke", "."]


def embedded(text):
    """Each meaning is an axis, so two words have the cosine 1 if they mean the same, or else 0."""
    found = list(re.finditer(r"\w+|\.", text))
    axes = [[one[0].lower() in words.split() for words in MEANINGS] for one in found]
    tokens = np.array(axes, np.float32).reshape(-1, len(MEANINGS))
    return Embedded.rounded(tokens.sum(0), tokens, [one.span() for one in found])


class ByHand:
    def embed(self, texts):
        return {text: embedded(text) for text in texts}


def measured(*line):
    (found,) = measure(ByHand(), [[wording(text) for text in line]])
    return found


def test_the_signals_are_those_worked_on_paper():
    found = measured("Open new file.", "Datei öffnen Präsident danke", "Neue Datei öffnen")
    assert found.output_support.tolist() == [1, 1, 0, 0]
    wanted = {
        "length": log(4),
        "similarity": 2 / 4,  # Two of four tokens on each side.
        "source_covered": 2 / 3,
        "worst_of_output": -0.1 * log(2 * exp(-10) + 2),
        "longer_than_source": log((28 + 3) / (14 + 3)),
        "output_in_reference": 2 / 4,
        "reference_covered": 2 / 3,
        "worst_lost": -1,
        "repeats": 0,
    }
    assert {name: found.signals[name] for name in wanted} == pytest.approx(wanted, abs=1e-3)


def test_a_word_whose_partner_prefers_another_has_less_mutual_support():
    tokens = np.array([[1, 0], [0.6, 0.8]], np.float32)
    own = words_of("a b", Embedded.rounded(tokens[0], tokens, [(0, 1), (2, 3)]))
    other = words_of("c", Embedded.rounded(tokens[0], tokens[:1], [(0, 1)]))
    found = support(own, other)
    assert found.nearest == pytest.approx([1, 0.6], abs=0.01)
    assert found.mutual == pytest.approx([1, 0.2], abs=0.01)
    assert unsupported(own, found.mutual, floor=0) == "2:3"


@pytest.mark.parametrize(
    ("pieces", "words"),
    [
        (["Hand", "buch", " ", "lesen", "!"], ["Handbuch", "lesen"]),
        (["Hand", "buch", " les", "en"], ["Handbuch", "lesen"]),
        (["打", "开", "PDF", "文件"], ["打", "开", "PDF", "文件"]),
        (["कुक", "ी", " ", "नीति"], ["कुकी", "नीति"]),
        (["…"], []),
    ],
)
def test_tokens_are_joined_into_words(pieces, words):
    text, ends = "".join(pieces), np.cumsum(list(map(len, pieces))).tolist()
    spans = list(zip([0, *ends], ends, strict=False))
    vectors = np.eye(len(pieces), dtype=np.float32)
    found = words_of(text, Embedded.rounded(vectors[0], vectors, spans))
    assert [text[start:end] for start, end in found.spans] == words


def test_added_and_omitted_words_are_marked_in_the_text_as_it_was_written():
    source, output = "<b>Open</b> new file %s", "😀 %s Datei öffnen Präsident"
    found = record(measured(source, output), "labse", None)

    def marked(text, column):
        return [text[slice(*map(int, span.split(":")))] for span in found[column].split()]

    assert marked(output, "added_spans") == ["Präsident"]
    assert marked(source, "omitted_spans") == ["new"]


@pytest.mark.parametrize("encoder", encoders.ENCODERS)
@pytest.mark.parametrize(
    ("line", "flags", "similarity"),
    [
        (("Open file", "Datei öffnen"), set(), 1),
        (("OPEN FILE", "Datei öffnen", ""), set(), 1),
        (("Open file", ""), {"omission"}, 0),
        (("Open file", "%s"), {"omission"}, 0),
        (("", "Danke"), {"hallucination", "addition"}, 0),
        (("%s", "%s"), set(), 1),
        (("Open file", "Danke", "Datei öffnen", "danke."), set(), 0),
    ],
)
def test_the_plain_cases(encoder, line, flags, similarity):
    found = record(measured(*line), encoder, None)
    raised = {name[:-5] for name in found if name.endswith("_flag") and found[name]}
    assert raised == flags
    assert found["similarity"] == pytest.approx(similarity, abs=1e-3)


@pytest.mark.parametrize("encoder", encoders.ENCODERS)
def test_a_flag_needs_more_evidence_where_correct_text_looks_less_alike(encoder):
    """In Thai, whichever side it is on, in a language that was not measured, and for one word."""
    weights = fitted().encoders[encoder]
    detector = weights.alone["hallucination"]

    def is_raised(source, languages):
        found = measured(source, "Danke")
        lacking = detector.threshold + 0.01 - detector.score(found.signals)
        found.signals["similarity"] += lacking / detector.weights["similarity"]
        return record(found, encoder, languages)["hallucination_flag"]

    assert is_raised("Open file", ("en", "de"))
    assert not is_raised("Open", ("en", "de"))
    assert not any(
        is_raised("Open file", pair) for pair in (("en", "th"), ("tha", "de"), ("en", "gu"))
    )


def test_letters_that_recur_in_a_script_without_spaces_are_no_loop():
    sentence = "กรุณากรอกรายการการจอง"
    assert measured("Open file", sentence).signals["repeats"] < 0.2
    assert measured("Open file", sentence * 3).signals["repeats"] > 0.6
    assert (
        measured("打开这个文件的新版", "the new form of the file of the day").signals["repeats"]
        == 0
    )


@pytest.mark.parametrize(
    ("source", "output", "is_raised"),
    [
        ("(Der Saal lacht laut.)", "(The hall laughs loudly)", False),
        ("(Der Saal lacht laut.)", "(Does the hall laugh?)", True),
        ("Der Saal lacht (sehr laut.)", "The hall laughs (very loudly)", True),
        ("(freiwillig)", "(optional.)", True),
    ],
)
def test_a_remark_in_brackets_may_lose_its_stop(source, output, is_raised):
    assert punctuation(source, output) == is_raised


def test_adequacy_is_at_most_one_and_follows_the_nearest_reference():
    for weights in fitted().encoders.values():
        assert sum(weights.adequacy.weights.values()) == pytest.approx(1, abs=1e-3)
    scores = [
        record(measured("Open file", output, "Danke", "Datei öffnen"), "labse", None)["adequacy"]
        for output in ("", "Präsident", "Datei", "Datei öffnen")
    ]
    assert scores == sorted(set(scores)) and scores[0] == 0
    assert scores[-1] == pytest.approx(1, abs=2e-3)


def test_wording_keeps_every_position():
    assert wording("DELETE %(count)s FILES") == "DELETE           FILES".capitalize()
    assert wording("USA") == "USA"
    assert len(wording("İSTANBUL İÇİN")) == len("İSTANBUL İÇİN")


@pytest.mark.parametrize("text", ["Open new file.", ""])
def test_the_cache_gives_back_the_same_vectors(text):
    before, cache = embedded(text), DiskCache("test", 1)
    cache.put({text: before.packed()})
    after = Embedded.unpacked(cache.get([text, "another"])[text])
    assert all(np.array_equal(one, vars(after)[name]) for name, one in vars(before).items())
    assert DiskCache("test", 2).get([text]) == {}


def test_a_damaged_cache_is_named():
    cache = DiskCache("damaged")
    cache.path.write_text("Not a database. " * 100)
    with pytest.raises(UserError, match=f"{cache.path.name}.*delete it"):
        cache.get(["a"])


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(encoders, "find_spec", lambda name: name != "torch")
    with pytest.raises(UserError, match=r"need torch\..*extra `semantic`"):
        encoders.folder_of(encoders.ENCODERS["small"])
