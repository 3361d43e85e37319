"""Interprets language codes and names with langcodes, whose data comes from CLDR.

Only names need the large package language_data, which langcodes loads when one is asked for.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache

from langcodes import Language
from langcodes.data_dicts import LIKELY_SUBTAGS, MACROLANGUAGES
from langcodes.tag_parser import LanguageTagError

# NLLB calls Korean's script `Hang` (Hangul), and CLDR calls it `Kore` (Hangul and Han).
SAME_SCRIPT: dict[str | None, str] = {"Hang": "Kore"}


@lru_cache(1024)
def tag_of(code: str) -> Language:
    """Parse the language, script and region in `zh_TW`, `zho_Hant` or `pt-br`.

    Any other part is a user's label, as in `de_formal`, and is ignored.
    """
    first, *rest = re.split("[-_]", code)
    try:
        tag = Language.get(first)
    except LanguageTagError:
        return Language.make()
    for part in rest:
        with suppress(LanguageTagError):
            more = Language.get(f"und-{part}")
            if more.is_valid() and (more.script or more.territory):
                tag = tag.update(more)
    return tag


def standard(code: str) -> str | None:
    """Return the language's usual code: `de` for `deu_Latn` or `ger`, and `ar` for `arb`."""
    return tag_of(code).prefer_macrolanguage().language


def is_member(code: str, group: str) -> bool:
    """Return whether `code` belongs to the macrolanguage `group`, as `nb` belongs to `no`."""
    macrolanguage = MACROLANGUAGES.get(tag_of(code).language or "")
    # Whole tags are compared, because CLDR writes Serbo-Croatian as `sr-Latn`.
    return macrolanguage is not None and tag_of(macrolanguage) == tag_of(group.partition("_")[0])


def script_of(code: str) -> str | None:
    """Return the script in `code`, or else the usual one for its language and region, if known."""
    tag = tag_of(code).prefer_macrolanguage()
    script = tag.maximize().script if tag.language in LIKELY_SUBTAGS else tag.script
    return SAME_SCRIPT.get(script, script)


def fits(wanted: str, offered: str) -> bool:
    """Return whether two codes have the same language and script. Their regions may differ."""
    scripts = {script_of(wanted), script_of(offered)} - {None}
    return standard(wanted) == standard(offered) and len(scripts) < 2


@lru_cache(1024)
def short_code(word: str) -> str | None:
    """Return the two-letter code for a code or name, such as `de` for `deu_Latn` or `German`.

    Other languages give None: there are so many that most short words would match one of them.
    """
    word = re.sub(r"[-_][a-z]{2,4}$", "", word.strip().lower())
    if re.fullmatch("[a-z]{2,3}", word):
        code = tag_of(word).language or ""
        # Deprecated codes, such as `in` for Indonesian, are ignored, except the common `tl`.
        if word in ("tl", "tgl"):
            return "tl"
        is_known = len(code) == 2 and tag_of(code).is_valid()
        spellings = (code, *map(tag_of(code).to_alpha3, "TB")) if is_known else ()
        return code if word in spellings else None
    if not re.fullmatch(r"[^\W\d_]{3,20}( [^\W\d_]{3,20})?", word):
        return None
    # langcodes also accepts a word that only starts with a name, such as `Thailand`.
    named = _named(word)
    return short_code(named) if named and named != _named(word[:-1]) else None


def _named(name: str) -> str | None:
    try:
        return Language.find_name("language", name, "en").language
    except LookupError:
        return None


class Names(Mapping[str, str]):
    """The English names of some languages, by code. None is looked up until it is asked for."""

    def __init__(self, codes: Iterable[str], lower: bool = False) -> None:
        self._codes, self._lower = list(codes), lower

    def __getitem__(self, code: str) -> str:
        if code not in self:
            raise KeyError(code)
        name = tag_of(code).language_name()
        return name.lower() if self._lower else name

    def __contains__(self, code: object) -> bool:
        return code in self._codes

    def __iter__(self) -> Iterator[str]:
        return iter(self._codes)

    def __len__(self) -> int:
        return len(self._codes)
