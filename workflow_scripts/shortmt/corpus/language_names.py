"""Tells which language a word in a file's name or header stands for, by mtdata's ISO 639 tables."""

import logging
import re
from collections import defaultdict
from functools import cache
from itertools import islice

from shortmt.formats.delimited import HEADER_WITHIN
from shortmt.formats.registry import read_rows
from shortmt.formats.roles import KNOWN
from shortmt.formats.streams import Input
from shortmt.formats.text import clean
from shortmt.study.languages import SHORT_CODES


@cache
def _codes() -> dict[str, str]:
    """Only languages that have a code of two letters: with the rest, most words would name one."""
    from mtdata.iso.iso639_1 import ISO693_1_to_3
    from mtdata.iso.iso639_2 import CODES3

    logging.getLogger().setLevel(logging.WARNING)  # mtdata lowers it.
    found = {word: code for code, long in ISO693_1_to_3.items() for word in (code, long)}
    for long, (name, code, _) in CODES3.items():
        if code:
            found |= dict.fromkeys((code, long, name.lower()), code)
    return found | {"greek": "el"} | SHORT_CODES


def code_of(word: str) -> str | None:
    """`de`, `deu`, `ger`, `de-DE`, `deu_Latn` or `German`, as `de`."""
    return _codes().get(re.sub(r"[-_][a-z]{2,4}$", "", word.strip().lower()))


def heads_of(file: Input) -> list[str]:
    """A file's names for its columns; or, if it seems to have none, its first row below a title."""
    heads: list[str] = []
    for row in islice(read_rows(file), HEADER_WITHIN):
        heads = list(map(clean, row.cells.values() if "1" in row.cells else row.cells))
        if len(heads) == 1 or sum(map(bool, heads)) > 1:
            break
    return heads


def by_language(heads: list[str]) -> dict[str, list[str]]:
    """Those that name a language, as `de`, `text_de` or `translation.de` do, by its code."""
    found = defaultdict(list)
    for head in heads:
        # `id` and `mt` are hardly ever Indonesian and Maltese.
        words = (word for word in (head, re.split("[._]", head)[-1]) if word.lower() not in KNOWN)
        if code := next(filter(None, map(code_of, words)), None):
            found[code].append(head)
    return dict(found)
