"""What a file's name says: its language, its side of a pair, and its split."""

import re
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from shortmt.formats.corpora.files import SPLIT
from shortmt.formats.registry import COMPRESSED, FORMATS, suffix_of
from shortmt.formats.streams import Input
from shortmt.text.languages import code_of

SOURCE, TARGET = "source", "target"
SIDE = re.compile(
    r"(?<![a-z])(?:(?P<source>src|source)|(?P<target>tgt|trg|target|ref))(?![a-z])", re.I
)
# One of several references: ref.A, refB, ref_b, ref0 or reference-2.
REFERENCE = re.compile(
    r"(?<![A-Za-z])(?i:ref(?:erence)?)(?:[-._ ]?(?:\d+|[A-Z])|[-._ ][a-z])?(?![A-Za-z\d])"
)
# `init` does not search workbooks and apps' resources, since few of them are corpora.
SEARCHED = ("tsv", "csv", "jsonl", "tmx", "xliff", "po", "mo")
PARALLEL = {end for name in SEARCHED for end in FORMATS[name].suffixes}
# Each is some language's code, but far more often a kind of file.
NO_LANGUAGES = {"py", "sh", "md", "so", "ps", "ts", "mk", "as", "rm", "bak"}
NO_TEXT = re.compile(r"(vocab|dict|codes)\.")  # What other tools leave beside a corpus.
WITH_REGION = "[a-z]{2,3}[-_][A-Z][A-Za-z]{1,3}"


class OneSide(NamedTuple):
    """A file of one language."""

    stem: Path
    """The part of the path that the file shares with its counterpart in the other language."""
    language: str | None
    side: str | None
    family: Path
    """The stem without a reference's label, which ref.A.de and ref.B.de share with src.en."""


def _language(word: str, asked_for: Container[str]) -> str | None:
    return word if word in asked_for else None if word in NO_LANGUAGES else code_of(word)


def language_of_folder(folder: Path, asked_for: Container[str] = ()) -> str | None:
    is_one_word = re.fullmatch(f"[A-Za-z]+|{WITH_REGION}", folder.name)
    return _language(folder.name, asked_for) if is_one_word else None


def _language_at_end(name: str, asked_for: Container[str]) -> tuple[str, str | None]:
    """The rest of a name, and the language that it ends in."""
    for pattern in (r"(.*)\.([^.]+)", f"(?:(.*)[-_])?({WITH_REGION})", r"(?:(.*)[-_])?([^-_]+)"):
        if (match := re.fullmatch(pattern, name)) and (code := _language(match[2], asked_for)):
            return match[1] or "", code
    return name, None


def one_side(file: Path, asked_for: Container[str] = ()) -> OneSide | None:
    """Parse the name of a monolingual file, or return None.

    Examples: train.de, deu_Latn.dev, test-ref.de.sgm, train.tgt, src-val.txt and de/train.txt.
    """
    suffix = suffix_of(Input(file))
    if suffix in PARALLEL or NO_TEXT.match(file.name):
        return None
    name = re.sub(r"\.(txt|sgml?)$", "", COMPRESSED.sub("", file.name))
    split = re.search(f"[-._](?:{SPLIT})$", name, re.IGNORECASE)
    rest, language = _language_at_end(name[: split.start()] if split else name, asked_for)
    mark, reference = SIDE.search(rest), REFERENCE.search(rest)
    # Without a language, `src` or `tgt` must come last: `source_code.py` is not a corpus.
    is_last = any(one and one.end() == len(rest) for one in (mark, reference))
    if language or is_last:
        side = mark.lastgroup if mark else TARGET if reference else None
        end = split[0] if split else ""
        words = re.findall(r"[^\W_]+", SIDE.sub("", REFERENCE.sub("", rest)) + end)
        stem, family = (
            file.parent / f"_{one}" for one in (SIDE.sub("", rest) + end, ".".join(words))
        )
        return OneSide(stem, language, side, family)
    if suffix == ".txt" and (language := language_of_folder(file.parent, asked_for)):
        family = file.parent.with_name(REFERENCE.sub("", name).strip("-._") or name)
        return OneSide(file.parent.with_name(name), language, None, family)
    return None


def split_of(name: str) -> str | None:
    """The split that a name mentions. The last mention wins: dev-docs.train.en is `train`."""
    words = re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()
    found = list(re.finditer(f"(?<![a-z])(?:{SPLIT})(?![a-z])", words))
    return found[-1].lastgroup if found else None


def is_split(folder: Path) -> bool:
    """Whether a folder's whole name is that of a split. `my-test-project` is not."""
    return bool(re.fullmatch(f"(?:{SPLIT})(?:[-_ ]?(?:set|data))?", folder.name.lower()))


def pairs_in(name: str) -> list[tuple[str, str]]:
    """Every pair of adjacent language codes in a file name, as in train.de-en.tsv."""
    found = re.findall(r"(?<![a-z])(?=([a-z]{2,3})[-_]([a-z]{2,3})(?![a-z]))", name)
    codes = ((code_of(first), code_of(second)) for first, second in found)
    return [(first, second) for first, second in codes if first and second and first != second]
