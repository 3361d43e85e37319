"""Tells which language a word in a file's name or header stands for, by mtdata's ISO 639 tables."""

import logging
import re
from functools import cache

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
