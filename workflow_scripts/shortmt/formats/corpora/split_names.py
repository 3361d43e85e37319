"""The usual spellings of train, dev and test, in a file's name or in a `split` column."""

import re
from functools import lru_cache

from shortmt.errors import UserError
from shortmt.formats.columns import Cell
from shortmt.formats.streams import Input

SPLIT_WORDS = {
    "train": "train|training",
    "dev": "dev|development|news[a-z]*dev|val|valid|validation|tune|tuning",
    "test": "tests?|testing|devtest|news[a-z]*test|tst|eval|evaluation|h[eo]ld[- ]?out",
}
SPLIT = "|".join(f"(?P<{split}>(?:{words})(?:set|data)?)" for split, words in SPLIT_WORDS.items())


@lru_cache(maxsize=100)
def split_named(word: str) -> str | None:
    """The split that the whole of `word` names: `dev` for `Validation set` or `dev2010`."""
    found = re.fullmatch(rf"(?:{SPLIT})(?:[-_ ]?(?:set|data|\d+))?", word.lower())
    return found.lastgroup if found else None


def split_in(file: Input, cell: Cell) -> str:
    """The split that a cell of a `split` column names."""
    if split := split_named(cell.text):
        return split
    found = f"has '{cell.text[:40]}'" if cell.text else "is empty"
    raise UserError(
        f"{file}, line {cell.line}: the column '{cell.column}' {found}. Write train, dev or test."
    )
