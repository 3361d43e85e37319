"""Text in any amount, in which no line comes twice and new words never stop coming.

Words are drawn independently, by Zipf's law, from a million made-up ones. So caches fill as on real
text, and a line's nearest neighbour is further away than it would be there.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

WORDS = 1_000_000
ONSETS = ["", *"bdfghklmnprstvwz", "ch", "sch", "st", "tr", "pl", "gr", "th"]
RHYMES = [vowel + end for vowel in [*"aeiouäé", "ei", "ou"] for end in ["", "", *"nrstl", "ng"]]
# What is done to a word, and how often.
FORMS = {
    "{}": 0.87,
    "{},": 0.06,
    "{}'s": 0.01,
    '"{}"': 0.01,
    "({})": 0.005,
    "{}.": 0.01,
    "{}:": 0.005,
    "{}-": 0.01,
    "3,5{}": 0.002,
}


@cache
def _language(seed: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(seed)
    syllables = random.permutation([onset + rhyme for onset in ONSETS for rhyme in RHYMES])
    ranks = np.arange(1, WORDS + 1)
    sizes = 1 + np.minimum(3, np.log(ranks) / np.log(60) + random.random(WORDS) / 2).astype(int)
    drawn = syllables[(random.random((WORDS, 4)) ** 2 * len(syllables)).astype(int)].tolist()
    words = ["".join(parts[:size]) for parts, size in zip(drawn, sizes, strict=True)]
    words[100::7] = [word.capitalize() for word in words[100::7]]
    chances = (
        1 / (ranks + 2.7) ** np.where(ranks < 8000, 1, 1.6) * np.where(ranks < 8000, 1, 8000**0.6)
    )
    return np.array(words, dtype=object), np.cumsum(chances / chances.sum())


def sentences(count: int, language: int, seed: int = 0) -> Iterator[list[str]]:
    """Of about 22 words. With one `seed`, two languages get the same lengths."""
    (words, chances), lengths = _language(language), np.random.default_rng(seed)
    random = np.random.default_rng([language, seed, 1])
    for start in range(0, count, 10_000):
        ends = np.cumsum(
            1 + lengths.gamma(2.8, 7.6, min(10_000, count - start)).astype(int)
        ).tolist()
        drawn = words[np.searchsorted(chances[:-1], random.random(ends[-1]))].tolist()
        yield from (drawn[begin:end] for begin, end in zip([0, *ends], ends, strict=False))


def lines(count: int, language: int, seed: int = 0) -> Iterator[str]:
    random, forms = np.random.default_rng([language, seed, 2]), list(FORMS)[1:]
    chances = np.array(list(FORMS.values())[1:])
    marks = (
        form
        for _ in iter(int, 1)
        for form in random.choice(forms, 10_000, p=chances / chances.sum()).tolist()
    )
    gaps = (gap for _ in iter(int, 1) for gap in random.geometric(1 - FORMS["{}"], 10_000).tolist())
    at = 0
    for words in sentences(count, language, seed):
        while at < len(words):
            words[at] = next(marks).format(words[at])
            at += next(gaps)
        at -= len(words)
        text = " ".join(words)
        yield f"{text[0].upper()}{text[1:]}."


def write(path: Path, texts: Iterator[str]) -> str:
    with path.open("w", encoding="utf-8") as out:
        out.writelines(f"{text}\n" for text in texts)
    return str(path)
