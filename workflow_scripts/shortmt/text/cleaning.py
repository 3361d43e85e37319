"""The forms in which texts are stored and compared, and the fillers that are no text at all."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

# Unicode's default-ignorable characters: marks of direction, joiners, soft hyphens and the like.
INVISIBLE = (
    "\u00ad\u034f\u061c\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef"
)
APOSTROPHES = "’‘ʼʻ＇׳´`"
HYPHENS = "\u2010\u2011"
IS_INVISIBLE = re.compile(f"[{INVISIBLE}]")
HAS_PLAINER_FORM = re.compile(f"[{INVISIBLE}{APOSTROPHES}{HYPHENS}]")
PLAIN_FORMS = str.maketrans(dict.fromkeys(APOSTROPHES, "'") | dict.fromkeys(HYPHENS, "-"))
# What a spreadsheet, a database or a person puts in a cell that has no value.
FILLER = re.compile(r"#?[Nn]/[Aa]|#(NV|NAME\?|(REF|VALUE|NUM|NULL|DIV/0)!)|<NA>|nan|NaN|\\N|TBD|")
MEANS_FILLER = re.compile(r"(?i)\W*(not (applicable|available|a number)|unavailable|[nk]\W*a)\W*")
# These may translate a label, as `None` does `Keine`, but nothing longer.
FILLER_OR_WORD = re.compile(r"None|null|NULL|NA|TODO|[-\u2013\u2014?]+")
LONGEST_LABEL = 2  # Words.


def clean(text: str) -> str:
    """Normalise text to NFC, remove byte-order marks and collapse white space to one space."""
    if "  " in (text := text.strip()) or not text.isprintable():
        text = " ".join(text.replace("\ufeff", "").split())
    return unicodedata.normalize("NFC", text)


def one_line(text: str) -> str:
    """Like `clean`, but tabs, no-break spaces and runs of spaces stay. Only line breaks go."""
    lines = text.replace("\ufeff", "").splitlines()
    return unicodedata.normalize("NFC", " ".join(filter(str.strip, lines)))


@lru_cache(16)  # Several flags read the same text.
def visible(text: str) -> str:
    """`text` in NFC, without invisible marks, and with plain apostrophes and hyphens."""
    if text.isascii():
        return text
    if HAS_PLAINER_FORM.search(text):
        text = IS_INVISIBLE.sub("", text).translate(PLAIN_FORMS)
    return unicodedata.normalize("NFC", text)


def unless_filler(reference: str, source: str) -> str:
    """The reference, or a blank if it only says that there is none, as `#N/A` does."""
    text = visible(reference).strip()
    if FILLER.fullmatch(text):
        is_meant = FILLER.fullmatch(visible(source).strip()) or MEANS_FILLER.fullmatch(source)
        return reference if is_meant else ""
    is_filler = FILLER_OR_WORD.fullmatch(text) and len(re.findall(r"\w+", source)) > LONGEST_LABEL
    return "" if is_filler else reference


def real_ones(references: Sequence[str], source: str) -> tuple[str, ...]:
    return tuple(filter(None, (unless_filler(text, source) for text in references)))
