import random

import pytest
from sacrebleu.metrics.lib_ter import translation_edit_rate

from oracle import align, counts, sacrebleu_edits


@pytest.mark.parametrize(
    ("hypothesis", "reference", "expected", "edits", "links"),
    [
        ("save the file now", "save the file", (1, 0, 0, 0), "kkko", [0, 1, 2, -1]),
        ("save file", "save the file", (0, 1, 0, 0), "kk", [0, 2]),
        ("save a file", "save the file", (0, 0, 1, 0), "kmk", [0, 1, 2]),
        ("d e a b c", "a b c d e", (0, 0, 0, 1), "sskkk", [3, 4, 0, 1, 2]),
        ("Save", "save", (0, 0, 0, 0), "k", [0]),
        ("", "two words", (0, 2, 0, 0), "", []),
        ("two words", "", (2, 0, 0, 0), "oo", [-1, -1]),
        ("", "", (0, 0, 0, 0), "", []),
    ],
)
def test_cases_worked_by_hand(hypothesis, reference, expected, edits, links):
    found = align(hypothesis.split(), reference.split())
    assert (counts(found), found.edits, found.links) == (expected, edits, links)


def test_case_can_be_kept():
    assert counts(align(["Save"], ["save"], keep_case=True)) == (0, 0, 1, 0)


def cases():
    chance = random.Random(7)

    def words(length, kinds):
        return [str(chance.randrange(kinds)) for _ in range(length)]

    for _ in range(300):
        kinds = chance.choice([2, 4, 12])
        yield words(chance.randrange(12), kinds), words(chance.randrange(12), kinds)
    yield words(40, 2), words(40, 2)  # Reaches the limit on shifts tried.
    yield words(2, 30), words(140, 30)  # Widens the band.
    yield words(130, 60), words(4, 60)
    yield words(30, 40), words(90, 40)
    for size in (63, 64, 65):  # Either side of what fits in a machine word.
        yield words(30, 20), words(size, 20)
    long = words(90, 500)
    yield long[70:] + long[:70], long  # Beyond the band, and the limits on a shift.
    yield long[:20] + long[45:60] + long[20:45] + long[60:], long


def test_the_edits_are_sacrebleus():
    for hypothesis, reference in cases():
        found = align(hypothesis, reference)
        assert counts(found) == sacrebleu_edits(hypothesis, reference), (hypothesis, reference)
        assert found.total == translation_edit_rate(hypothesis, reference)[0]
        linked = [link for link in found.links if link >= 0]
        assert len(set(linked)) == len(linked) == len(reference) - found.under
        for word, edit, link in zip(hypothesis, found.edits, found.links, strict=True):
            assert (edit in "ks") == (link >= 0 and reference[link] == word)
