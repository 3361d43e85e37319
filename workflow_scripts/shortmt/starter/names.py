"""What a file's name says: its language, its side of a pair, and its split."""

import re
from pathlib import Path
from typing import NamedTuple

from shortmt.corpus.language_names import code_of
from shortmt.formats.registry import COMPRESSED, FORMATS

SPLIT_WORDS = {
    "dev": "dev|devset|newsdev|valid|validation|val|tune",
    "test": "test|testset|devtest|newstest|tst",
    "train": "train|training",
}
ANY_SPLIT = "|".join(SPLIT_WORDS.values())
SOURCE, TARGET = "source", "target"
SIDE_WORDS = {"src": SOURCE, "source": SOURCE} | dict.fromkeys(
    ("tgt", "trg", "target", "ref"), TARGET
)
PARALLEL = {".xml", *(end for known in FORMATS.values() for end in known.suffixes)} - {
    ".sgm",
    ".sgml",
}
# Each is some language's code, but far more often a kind of file.
NO_LANGUAGES = {"py", "sh", "md", "so", "ps", "ts", "mk", "as", "rm", "bak"}


class OneSide(NamedTuple):
    """A file of one language."""

    stem: Path
    """What it has in common with its counterpart."""
    language: str | None
    side: str | None


def _word(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])({words})(?![a-z])", re.IGNORECASE)


def is_parallel(file: Path) -> bool:
    return Path(COMPRESSED.sub("", file.name)).suffix.lower() in PARALLEL


def _language_at_end(name: str) -> tuple[str, str | None]:
    """The rest of a name, and the language that it ends in."""
    for pattern in (r"(.*)\.([^.]+)", r"(?:(.*)[-_])?([^-_]+)", r"()([^.]+)"):
        match = re.fullmatch(pattern, name)
        if match and match[2] not in NO_LANGUAGES and (code := code_of(match[2])):
            return match[1] or "", code
    return name, None


def one_side(file: Path) -> OneSide | None:
    """Such as train.de, train_de.txt, deu_Latn.dev, test-ref.de.sgm, train.tgt or src-val.txt."""
    if is_parallel(file):
        return None
    name = re.sub(r"\.(txt|sgml?)$", "", COMPRESSED.sub("", file.name))
    split = re.search(rf"[-._]({ANY_SPLIT})$", name, re.IGNORECASE)
    rest, language = _language_at_end(name[: split.start()] if split else name)
    marks = _word("|".join(SIDE_WORDS))
    mark = marks.search(rest)
    # With no language, only a last word tells: `source_code.py` is no text.
    if not (language or (mark and mark.end() == len(rest))):
        return None
    stem = file.parent / f"_{marks.sub('', rest)}{split[0] if split else ''}"
    return OneSide(stem, language, SIDE_WORDS[mark[0].lower()] if mark else None)


def split_of(name: str) -> str | None:
    return next((split for split, words in SPLIT_WORDS.items() if _word(words).search(name)), None)


def split_of_folder(folder: Path) -> str | None:
    """Only its whole name counts: `my-test-project` is none."""
    return split_of(folder.name) if re.fullmatch(ANY_SPLIT, folder.name.lower()) else None


def pair_in(name: str) -> list[tuple[str, str]]:
    """Each reading of two codes around a hyphen, as in train.de-en.de."""
    found = re.findall(r"(?<![a-z])(?=([a-z]{2,3})-([a-z]{2,3})(?![a-z]))", name)
    codes = ((code_of(first), code_of(second)) for first, second in found)
    return [(first, second) for first, second in codes if first and second]
