"""Tells which language a word in a file's name or header stands for."""

import re
from collections import defaultdict
from itertools import islice

from shortmt.formats.delimited import HEADER_WITHIN
from shortmt.formats.registry import read_rows
from shortmt.formats.roles import KNOWN
from shortmt.formats.streams import Input
from shortmt.formats.text import clean
from shortmt.text.language_codes import short_code
from shortmt.text.languages import SHORT_CODES


def code_of(word: str) -> str | None:
    """Return a language's short code: `de` for `deu`, `ger`, `de-DE`, `deu_Latn` or `German`."""
    return SHORT_CODES.get(re.sub(r"[-_][a-z]{2,4}$", "", word.strip().lower())) or short_code(word)


def heads_of(file: Input) -> list[str]:
    """Return a file's column names or, if it has no header, its first row after any title."""
    heads: list[str] = []
    for row in islice(read_rows(file), HEADER_WITHIN):
        heads = list(map(clean, row.cells.values() if "1" in row.cells else row.cells))
        if len(heads) == 1 or sum(map(bool, heads)) > 1:
            break
    return heads


def by_language(heads: list[str]) -> dict[str, list[str]]:
    """Group column names such as `de`, `text_de` or `translation.de` by their language code."""
    found = defaultdict(list)
    for head in heads:
        # `id` and `mt` are hardly ever Indonesian and Maltese.
        words = (word for word in (head, re.split("[._]", head)[-1]) if word.lower() not in KNOWN)
        if code := next(filter(None, map(code_of, words)), None):
            found[code].append(head)
    return dict(found)
