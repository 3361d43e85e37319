"""What CLDR knows of a locale: how it writes and spells numbers, and its names for things."""

import math
import re
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from shortmt.text import scripts
from shortmt.text.cleaning import visible
from shortmt.text.languages import WITHOUT_SPACES, script_of, standard, tag_of

if TYPE_CHECKING:
    from babel import Locale
    from unicode_rbnf import RbnfEngine


class Scale(NamedTuple):
    """A word that multiplies the number before it."""

    factor: int
    is_sure: bool
    """False for a word with other meanings, as `m` and 千 have in `5 m` and `5千米`."""


# These are recognised in every locale, since CLDR knows one word for each power, and people more.
EAST_ASIAN = {
    **dict.fromkeys("十십", Scale(10, False)),
    **dict.fromkeys("百백", Scale(10**2, False)),
    **dict.fromkeys("千천", Scale(10**3, False)),
    **dict.fromkeys("万萬만", Scale(10**4, True)),
    **dict.fromkeys("亿億억", Scale(10**8, True)),
    **dict.fromkeys("兆조", Scale(10**12, False)),
}
BORROWED = {
    r"thousands?": Scale(10**3, True),
    r"la(?:kh|c)s?": Scale(10**5, True),
    r"mil+[ij]?[oóõ]+e?n\w*|मिलियन|মিলিয়ন": Scale(10**6, True),
    r"crores?": Scale(10**7, True),
    r"mil+[ijy]+ard\w*|bn|बिलियन|বিলিয়ন": Scale(10**9, True),
    "k": Scale(10**3, False),
    "m|mn|mln|mio|mill": Scale(10**6, False),
}
EAST_ASIAN_SCALE = re.compile(rf" ?[多余餘]?([{''.join(EAST_ASIAN)}]+)")
LETTER = r"[^\W\d_]"
NUMERALS = "一二三四五六七八九十百千万萬"
LARGEST_SPELT = 10**9


class NumberLocale:
    """With an empty or unknown `code`, either separator may be the decimal one."""

    def __init__(self, code: str) -> None:
        from babel import Locale, localedata

        self.language, tag = (standard(code) or "", tag_of(code)) if code else ("", None)
        script = script_of(code) if tag else None  # CLDR has `zh_Hant_TW`, but no `zh_TW`.
        parts = [(script, tag.territory), (script,), (tag.territory,), ()] if tag else []
        self._names = ["_".join([self.language, *filter(None, rest)]) for rest in parts]
        known = next(filter(localedata.exists, self._names), None) if self.language else None
        self.cldr: Locale | None = Locale.parse(known) if known else None
        self._english: Locale = Locale("en")
        symbols = self.cldr.number_symbols["latn"] if self.cldr else {}
        self.decimal: str = symbols.get("decimal", "")
        self.group: str = symbols.get("group", "")

    @cached_property
    def knows_scales(self) -> bool:
        return self.cldr is not None and any(one.is_sure for one in _scales(self.cldr).values())

    @cached_property
    def _scale_words(self) -> list[tuple[re.Pattern[str], Scale]]:
        own = _scales(self.cldr or self._english)
        end = "" if self.language in WITHOUT_SPACES else rf"(?!{LETTER})"
        patterns = {
            # A long word may be inflected. An abbreviation may have a full stop.
            re.escape(word[:-1]) + r"\w{0,4}" if len(word) > 5 and end else re.escape(word): scale
            for word, scale in sorted(own.items(), key=lambda item: -len(item[0]))
            if word[0] not in EAST_ASIAN
        }
        if self.cldr is None:  # `Billion` is a thousand times more in German than in English.
            patterns = {word: scale._replace(is_sure=False) for word, scale in patterns.items()}
        return [
            *((re.compile(rf"[ -]?(?:{word}){end}"), scale) for word, scale in patterns.items()),
            *((re.compile(rf"[ -]?(?:{w})(?![a-z])"), scale) for w, scale in BORROWED.items()),
        ]

    @cached_property
    def _any_scale_word(self) -> re.Pattern[str]:
        return re.compile("|".join(pattern.pattern for pattern, _ in self._scale_words))

    def scale_at(self, text: str, at: int) -> tuple[Scale, int] | None:
        """The scale word that starts at `at` of a text in lower case, and where it ends."""
        if found := EAST_ASIAN_SCALE.match(text, at):
            factor = math.prod(EAST_ASIAN[character].factor for character in found[1])
            is_sure = any(EAST_ASIAN[character].is_sure for character in found[1])
            return Scale(factor, is_sure), found.end()
        for pattern, scale in self._scale_words if self._any_scale_word.match(text, at) else ():
            if found := pattern.match(text, at):
                return scale, found.end()
        return None

    @cached_property
    def _speller(self) -> "RbnfEngine | None":
        from unicode_rbnf import RbnfEngine

        known = RbnfEngine.get_supported_languages()
        names = ["no"] if self.language == "nb" else self._names
        return next((RbnfEngine.for_language(name) for name in names if name in known), None)

    def is_spelt(self, value: int, text: str) -> bool:
        """Whether `text`, in lower case, has `value` as a cardinal or an ordinal word."""
        if self._speller is None or not 0 <= value <= LARGEST_SPELT:
            return False
        words = _spellings(self._speller, value)
        edge = f"[{NUMERALS}]" if self.language in WITHOUT_SPACES else LETTER
        return any(re.search(f"(?<!{edge}){re.escape(word)}(?!{edge})", text) for word in words)

    def names_month(self, month: int, text: str) -> bool:
        """Whether `text`, in lower case, has the name of the month with this number."""
        forms = (self.cldr or self._english).months.values()
        names = {form[width].get(month, "") for form in forms for width in ("wide", "abbreviated")}
        stems = {name.lower().rstrip(".") for name in names if name and not name[0].isdigit()}
        return any(re.search(f"(?<!{LETTER}){re.escape(stem)}", text) for stem in stems)


@cache
def _scales(locale: "Locale") -> dict[str, Scale]:
    """The words in a locale's compact patterns, such as `00 Millionen` for ten million."""
    found = {}
    for width in ("short", "long"):
        for patterns in locale.compact_decimal_formats.get(width, {}).values():
            for power, pattern in patterns.items():
                written = " ".join(visible(pattern.pattern).replace("'", "").lower().split())
                if match := re.fullmatch(r"(0+) ?([^0;]+?)[.॰]?", written):
                    factor = int(power) // 10 ** (len(match[1]) - 1)
                    found[match[2]] = Scale(factor, len(match[2]) > 2)
    return found


@lru_cache(1024)
def _spellings(speller: "RbnfEngine", value: int) -> frozenset[str]:
    from unicode_rbnf import FormatPurpose
    from unicode_rbnf.engine import RbnfError

    found: set[str] = set()
    for purpose in (FormatPurpose.CARDINAL, FormatPurpose.ORDINAL):
        with suppress(RbnfError, ValueError):  # Many languages have no rules for ordinals.
            found.update(speller.format_number(value, purpose).text_by_ruleset.values())
    return frozenset(visible(word).lower() for word in found if word)


@cache
def number_locale(code: str) -> NumberLocale:
    return NumberLocale(code)


def _names(code: str) -> set[tuple[str, str]]:
    """Each language, country, month and weekday, with its name in the locale `code`."""
    locale = number_locale(code).cldr
    if locale is None:
        return set()
    named = [*locale.languages.items(), *locale.territories.items()]
    for kind, forms in (("month", locale.months), ("day", locale.days)):
        for width in ("wide", "abbreviated"):
            named += [(f"{kind} {n}", name) for n, name in forms["stand-alone"][width].items()]
    return {(key, " ".join(scripts.words(name.casefold()))) for key, name in named}


@cache
def shared_names(first: str, second: str) -> frozenset[str]:
    """In lower case, such as `april` for English and German."""
    return frozenset(name for _, name in _names(first) & _names(second))
