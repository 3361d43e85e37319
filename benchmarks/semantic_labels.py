"""The translations on which the semantic detectors are fitted and tested."""

import hashlib
import random
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pandas as pd
from false_alarms import translations

from shortmt.formats.labels.read import read_labels
from shortmt.formats.labels.tidy import Labels
from shortmt.metrics.known_languages import unknown_to
from shortmt.metrics.semantic.encoders import ENCODERS
from shortmt.text.cleaning import clean
from shortmt.text.languages import codes_of, languages_of, tag_of
from shortmt.text.scripts import words
from shortmt.text.tokens import source_length

# Each set's file, pair and reference. TED's first Zh-En reference is rated below every system.
SETS = {
    "hallucinations": ("hallucinations/annotated_half.csv", "de-en", ()),
    "TED En-De": ("mqm-ted/mqm_ted_ende.tsv.xz", "en-de", ("ref",)),
    "TED Zh-En": ("mqm-ted/mqm_ted_zhen.tsv.xz", "zh-en", ("refB",)),
    "WMT23 En-De": ("mqm-wmt23/wmt23.tar.xz", "en-de", ("refA",)),
    "WMT23 He-En": ("mqm-wmt23/wmt23.tar.xz", "he-en", ("refB",)),
}
CORPUS = "hallucinations"
# People's translations: the pair, the source, the output and any reference.
NTREX = "ntrex/newstest2019-src.eng.txt ntrex/newstest2019-ref."
HUMAN = {
    "WMT22 En-De": "en-de wmt22/en-de.src.en wmt22/en-de.ref.A.de wmt22/en-de.ref.B.de",
    "WMT22 Zh-En": "zh-en wmt22/zh-en.src.zh wmt22/zh-en.ref.A.en wmt22/zh-en.ref.B.en",
    "NTREX En-De": f"en-de {NTREX}deu.txt",
    "NTREX En-Fr": f"en-fr {NTREX}fra.txt",
    "NTREX En-Zh": f"en-zh {NTREX}zho-CN.txt",
}
MOST_SHORT, MOST_LONGER = 300, 200  # Of each such set, since embedding is slow.
MESSAGES = {"dev": 300, "test": 120}  # Of Django, in each language.
# The locales of Django on which `wrong_language` is fitted and tested.
LANGUAGES = {
    "dev": "ar cs de es fi fr hi id it ja ko nl pl pt ru sv tr uk",
    "test": "bg ca da el et fa he hr hu lt nb ro sk sl ta th vi zh_Hans",
}
catalogues = cache(translations)


def _digest(source: str) -> bytes:
    return hashlib.sha256(source.encode()).digest()


def _half(source: str) -> str:
    return ("dev", "test")[_digest(source)[0] % 2]


def _is_used(source: str, half: str, pair: str) -> bool:
    """A source's checksum chooses its half. Long texts are slow to embed, so a quarter is used.

    The hallucinations are already such a half of their corpus, and all fall to dev.
    """
    digest = _digest(source)
    length = len(words(source)) / (1.5 if pair == "zh-en" else 1)
    sampled = pair != "he-en" and digest[1] % 4 == 0 and length <= 100
    return _half(source) == half and (pair == "de-en" or length <= 16 or sampled)


def labelled(data: Path, half: str) -> Iterator[tuple[str, Labels]]:
    for name, (file, pair, references) in SETS.items():
        labels = read_labels(data / file, pair, references=references)
        used = labels.table["source"].map(lambda source, pair=pair: _is_used(source, half, pair))
        yield name, labels.where(used & ~labels.table["is_human"])


def _described(table: pd.DataFrame, name: str, pair: str) -> pd.DataFrame:
    """Add the columns that all sets share. A person's translation counts as correct."""
    table = table.assign(set=name, pair=pair, syntax=table.get("syntax", ""))
    texts = zip(table["source"], table["syntax"], strict=True)
    short = [source_length(text, languages_of(pair).source, syntax) <= 10 for text, syntax in texts]
    correct = (table["errors"] == 0) | (table["score"] == 0) if "errors" in table else True
    return table.assign(short=short, correct=correct)


def _interfaces(django: Path, half: str) -> Iterator[pd.DataFrame]:
    """Django's messages in each language. A message is in the same half in all of them."""
    for locale, rows in catalogues(django).items():
        if not tag_of(locale).territory:
            own = sorted((r for r in rows if _half(r[0]) == half), key=lambda r: _digest(r[0])[1:])
            table = pd.DataFrame(own[: MESSAGES[half]], columns=["source", "output", "syntax"])
            table["references"] = [()] * len(table)
            yield _described(table, f"Django {locale}", f"en-{locale}")


def _human(data: Path, half: str) -> Iterator[pd.DataFrame]:
    for name, (pair, *files) in ((name, own.split()) for name, own in HUMAN.items()):
        texts = (map(clean, (data / file).read_text("utf-8-sig").splitlines()) for file in files)
        rows = {a: (a, b, tuple(c)) for a, b, *c in zip(*texts, strict=True)}
        drawn = [rows[source] for source in sorted(rows, key=_digest)]
        table = pd.DataFrame(drawn, columns=["source", "output", "references"])
        table = _described(table, name, pair)
        for own in (table[table["short"]][:MOST_SHORT], table[~table["short"]][:MOST_LONGER]):
            yield own[own["source"].map(_half) == half]


def lines(data: Path, django: Path, half: str) -> pd.DataFrame:
    """Every translation of one half, labelled or by a person."""
    rated = ((name, one.table) for name, one in labelled(data, half) if len(one.table))
    tables = [_described(table, name, SETS[name][1]) for name, table in rated]
    return pd.concat([*tables, *_human(data, half), *_interfaces(django, half)], ignore_index=True)


def known_to(encoder: str, table: pd.DataFrame) -> pd.DataFrame:
    known = ENCODERS[encoder].languages
    return table[[not unknown_to(known, codes_of(pair)) for pair in table["pair"]]]


def messages(django: Path, half: str) -> dict[str, list[tuple[str, str]]]:
    """Django's English messages with their translations, by language."""
    return {
        locale.partition("_")[0]: [row[:2] for row in catalogues(django)[locale]]
        for locale in LANGUAGES[half].split()
    }


def wrong_outputs(
    translated: dict[str, list[tuple[str, str]]], chance: random.Random
) -> Iterator[tuple[str, str, str]]:
    """A language, a right output and a made-up wrong one: the source, or a third language's."""
    for language, pairs in translated.items():
        others = [text for other, own in translated.items() if other != language for _, text in own]
        for source, text in chance.sample(pairs, min(len(pairs), 400)):
            is_copied = chance.random() < 0.5 and source != text
            yield language, text, source if is_copied else chance.choice(others)
