"""Puts back the letters that a model's vocabulary lacks: t5-small has no Ä, and writes `nderung`.

In training, such a letter was the unknown token, which a search bans. Forced decoding shows where
the model still expects that token, and which letter fits there.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import regex

from shortmt.formats.preprocessing import CONTINUES
from shortmt.systems.candidates import Text
from shortmt.systems.neural.model import PretrainedModel

Score = Callable[[Sequence[Text], Sequence[Text]], Sequence[Any]]
UNLIKELY = math.log(0.1)  # A subword that took the unknown token's place is less probable.
WORD_START = regex.compile(r"(?r)\p{L}*\Z")
SMALL_INITIAL = regex.compile(r"\b\p{Ll}")
# A word with a capital of its own lacks no letter before it, but at most a quotation mark.
REST_OF_WORD = regex.compile(r"(?!\p{Lu}\p{Ll})\p{L}+")


class Hole(NamedTuple):
    """Where a letter may be missing: before the character `at` of output number `row`."""

    row: int
    at: int


class Respeller:
    def __init__(self, model: PretrainedModel, score: Score, inputs: Sequence[Text]) -> None:
        self._split, self._letters = model.target_subwords, model.unwritable
        self._score, self._inputs = score, inputs

    def _totals(self, texts: Sequence[tuple[int, str]]) -> list[float]:
        inputs = [self._inputs[row] for row, _ in texts]
        return list(map(sum, self._score(inputs, [self._split(text) for _, text in texts])))

    def _with_capitals(self, texts: Sequence[str]) -> list[str]:
        """A model may write a small letter in the place of the capital that it lacks."""
        holes = [
            Hole(row, word.start())
            for row, text in enumerate(texts)
            for word in SMALL_INITIAL.finditer(text)
            if word[0].upper() in self._letters
        ]
        own = self._totals([(row, texts[row]) for row, _ in holes])
        raised = self._totals([(row, _raised(texts[row], at)) for row, at in holes])
        found = list(texts)
        for (row, at), before, after in zip(holes, own, raised, strict=True):
            found[row] = _raised(found[row], at) if after > before else found[row]
        return found

    def _doubtful(self, row: int, text: str, log_probs: Sequence[float]) -> Iterator[Hole]:
        at = 0
        for subword, log_prob in zip(self._split(text), log_probs, strict=False):
            piece = subword.removeprefix("▁").removesuffix(CONTINUES)
            if (at := text.find(piece, at)) < 0:
                return
            if piece and log_prob < UNLIKELY and REST_OF_WORD.match(text, at):
                yield Hole(row, at)
            at += len(piece)

    def _holes(self, texts: Sequence[str]) -> list[Hole]:
        """Where the model likes a text better with the unknown token. A word has one at most."""
        scores = self._score(self._inputs, list(map(self._split, texts)))
        holes = [p for n, text in enumerate(texts) for p in self._doubtful(n, text, scores[n])]
        filled = [(n, texts[n][:at] + self._letters[0] + texts[n][at:]) for n, at in holes]
        by_word = {}
        for total, (row, at) in sorted(zip(self._totals(filled), holes, strict=True)):
            if total > sum(scores[row]):
                by_word[row, WORD_START.search(texts[row][:at]).start()] = Hole(row, at)
        return sorted(by_word.values())

    def _choices(self, text: str, at: int) -> list[str]:
        """The letters that could stand there, if the model can tell them apart."""
        before = text[:at][-1:]
        wants_small = before.islower() or (before.isupper() and text[at].islower())
        fitting = [c for c in self._letters if (c.islower() if wants_small else c.isupper())]
        told = [letter for letter in fitting if letter.lower() not in self._letters]
        return told or (fitting if len(fitting) == 1 else [])

    def respelled(self, texts: Sequence[str]) -> list[str]:
        """Each text with its lost letters. It is empty if a letter is lost that cannot be told."""
        texts = self._with_capitals(texts)
        choices = {one: self._choices(texts[one.row], one.at) for one in self._holes(texts)}
        # The model may know the word with a small letter: `änderung` is likelier than `önderung`.
        small = [
            (row, texts[row][:at] + letter.lower() + _word_lowered(texts[row][at:]))
            for (row, at), letters in choices.items()
            for letter in letters
        ]
        totals, chosen = iter(self._totals(small)), {}
        for hole, letters in choices.items():
            scored = zip(islice(totals, len(letters)), letters, strict=True)
            chosen[hole] = max(scored)[1] if letters else ""
        found = list(texts)
        for (row, at), letter in reversed(chosen.items()):
            found[row] = letter and found[row] and found[row][:at] + letter + found[row][at:]
        return found


def _raised(text: str, at: int) -> str:
    return text[:at] + text[at].upper() + text[at + 1 :]


def _word_lowered(text: str) -> str:
    return str(REST_OF_WORD.sub(lambda word: word[0].lower(), text, count=1))
