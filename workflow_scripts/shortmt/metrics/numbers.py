"""Whether a translation keeps its source's numbers, in any way that its locale writes them."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import NamedTuple

from shortmt.text.cleaning import visible
from shortmt.text.locales import NumberLocale, number_locale

# Groups of three digits, or India's groups of two before the last three.
GROUPED = re.compile(r"[1-9]\d{0,2}(?:([,.' ٬])(?:\d{3}\1)*|([, ٬])(?:\d\d\2)+)\d{3}")
NUMBER = re.compile(
    r"(?=[-−.\d])(?P<sign>(?<![^\s(])[-−])?"
    r"(?P<digits>(?:\d{1,3}(?:[' ]\d{3}(?!\d))+|\d+|(?<![^\s($€£])(?=\.\d))(?:[.,:٫٬]\d+)*)"
)
LONGEST = 100  # Digits. A longer run is a code, and is compared by its start.
CHINESE_SCALES = re.compile("[十百千万萬亿億兆십백천만억조]")
RANGE = re.compile(r" ?(?:[-–—~～]|\w{1,5}) ?[$€£]?")
# Chinese, Japanese and Korean number their months.
MONTH = re.compile(r"\d(?<!\d\d)\d*(\s*[至到-]\s*\d+)?\s*[月월]")
BUDDHIST_ERA = 543
HALF_DAY = re.compile(r"\d ?[ap]\.?m\b|[下晚][午上]|午後|오후", re.IGNORECASE)
# Words for 0 to 12 that count in any locale, with those that CLDR lacks, such as `twice`.
SPELT = (
    "zero one|once|first|an? two|twice|second|both three|third four(th)? five|fifth six(th)? "
    "seven(th)? eighth? nine|ninth ten(th)? eleven(th)? twelve|twelfth|dozen",
    "null ein(s|e[mnrs]?|mal)?|erste. zwei.*|beide.? drei.*|dritte.? vier.* fünf.* sechs.* "
    "sieb(en|te).* acht(e.?)? neun.* zehn.* elf(te.?)? zwölf.*",
    "zéro une?|premi.* deux.* trois.* quatr.* cinq.* six.* sept huit.* neuf dix onze douze",
    "cero un[oa]? dos tres cuatro cinco seis siete ocho nueve diez once doce",
)
SPELT_CHINESE = "零 一 [二两] 三 四 五 六 七 八 九 十 十一 十二"
NUMBER_WORDS = {
    str(value): re.compile(rf"\b(?:{'|'.join(words).replace('.', '[a-zäöüè]')})\b|{chinese}")
    for value, (chinese, *words) in enumerate(
        zip(*map(str.split, (SPELT_CHINESE, *SPELT)), strict=True)
    )
}


class _Number(NamedTuple):
    values: frozenset[Decimal]
    """What it may mean. `1.500` has two values if the locale is unknown, and a date has none."""
    bare: frozenset[Decimal]
    """The same without a scale word, such as `million`."""
    parts: tuple[int, ...]
    """Its runs of digits."""
    written: str


@lru_cache(16)  # One source comes with the output of each system.
def _normalised(text: str) -> str:
    """`text` in lower case, with ASCII digits, and with `²` and `½` written out."""
    if text.isascii():
        return text.lower()
    text = re.sub(r"[¼-¾⅐-⅞²³¹⁰-⁹](?<=\d.)", r" \g<0>", visible(text))
    text = re.sub("，(?<![０-９]，)", "、", text)  # After an ASCII digit, it parts two numbers.
    text = unicodedata.normalize("NFKC", text).lower()
    return re.sub(r"[^\D0-9]", lambda digit: str(int(digit[0])), text)


@lru_cache(1024)
def _values(digits: str, locale: NumberLocale) -> set[Decimal]:
    def whole(text: str) -> str | None:
        return re.sub(r"\D", "", text) if text.isdigit() or GROUPED.fullmatch(text) else None

    as_whole, as_fraction = whole(digits), None
    if found := re.fullmatch(r"(.*)([.,٫])(\d+)", digits):
        before = None if found[2] in found[1] else whole(found[1] or "0")
        as_fraction = before and f"{before}.{found[3]}"
        if as_whole and as_fraction and found[2] in (locale.decimal, locale.group):
            return {Decimal(as_fraction if found[2] == locale.decimal else as_whole)}
    return {Decimal(value) for value in (as_whole, as_fraction) if value}


def _scanned(text: str, locale: NumberLocale) -> Iterator[tuple[_Number, int, int, int]]:
    """Each number, with its span and the factor of its scale word."""
    for found in NUMBER.finditer(text):
        digits, sign = found["digits"][:LONGEST], -1 if found["sign"] else 1
        bare = frozenset(sign * value for value in _values(digits, locale))
        values, factor, end = bare, 1, found.end()
        if scaled := locale.scale_at(text, end):
            (factor, is_sure), end = scaled
            values = frozenset(value * factor for value in bare).union(() if is_sure else bare)
        parts = tuple(map(int, re.findall(r"\d+", digits)))
        yield _Number(values, bare, parts, digits), found.start(), end, factor


def _numbers(text: str, locale: NumberLocale) -> tuple[_Number, ...]:
    found: list[_Number] = []
    last_end, last_factor = 0, 1
    for number, start, end, factor in _scanned(text, locale):
        last, gap = found[-1] if found else None, text[last_end:start]
        if last and last.values and number.values:
            goes_on = gap in ("", " ") and CHINESE_SCALES.match(text, last_end - 1)
            # 1億2千万 and 3천5백만 are one number each.
            if goes_on and (gap == "" or factor > 1) and len(last.parts) < LONGEST:
                high, low = max(found.pop().values), max(number.values)
                unit = factor // 10 ** ((len(str(factor)) - 1) % 4)
                total = high + low if low < last_factor else (high * unit + low)
                number = number._replace(values=frozenset([total]), parts=last.parts + number.parts)
            elif last_factor == 1 and factor > 1 and RANGE.fullmatch(gap):  # `5 to 6 million`
                found[-1] = last._replace(values=last.values | {v * factor for v in last.values})
        found.append(number)
        last_end, last_factor = end, factor
    return tuple(found)


class _Output:
    """What a translation says of numbers."""

    def __init__(self, text: str, locale: NumberLocale, source: str) -> None:
        self.text, self.locale, self.numbers = text, locale, _numbers(text, locale)
        self._both = f"{source} {text}"
        self._has_time = ":" in self._both
        # Dates, times and lists are compared part by part, and `10 100` may be two numbers.
        self.unused: list[set[Decimal]] = []
        for one in self.numbers:
            if one.values:
                self.unused.append(set(one.values))
            else:
                self.unused += [{Decimal(part)} for part in one.parts if part]
        self.values = set[Decimal]().union(*self.unused)

    @cached_property
    def _has_half_day(self) -> bool:
        return bool(HALF_DAY.search(self._both))

    @property
    def may_imply(self) -> bool:
        """A number may be implied only if the output has no new one in its place."""
        return not self.unused or bool(MONTH.search(self._both))

    def take(self, values: frozenset[Decimal]) -> bool:
        """Use up a number of the output that has one of `values`, if there is one."""
        at = next((at for at, own in enumerate(self.unused) if own & values), None)
        return at is not None and bool(self.unused.pop(at))

    def implies(self, values: frozenset[Decimal]) -> bool:
        """Whether it has the number once for several times in the source, or spells it out."""
        for value in (int(value) for value in values if value == int(value)):
            words = NUMBER_WORDS.get(str(value))
            if (words and words.search(self.text)) or self.locale.is_spelt(value, self.text):
                return True
        return not self.values.isdisjoint(values)

    def rewrites(self, number: _Number, is_part: bool) -> bool:
        """Whether it has the number in another convention."""
        if self.values & number.values:
            return False
        scaled = number.values != number.bare
        if scaled and not self.locale.knows_scales and self.values & number.bare:
            return True
        value = number.parts[0]
        if len(number.parts) > 1:
            # 10.30 is 10:30, and `10 100` is two numbers.
            own = {part for one in self.numbers if not one.values for part in one.parts}
            own |= {int(v) for v in self.values if v == int(v)} if " " in number.written else set()
            is_time = re.fullmatch(r"\d\d?\.\d\d", number.written)
            hours = {value, value + 12, value - 12} if self._has_half_day else {value}
            if is_time and (self._has_time or self._has_half_day):
                own |= {part for one in self.numbers for part in one.parts}
                return bool(hours & own) and number.parts[1] in own | {0}
            return own.issuperset(number.parts)
        if scaled and not number.values & number.bare:
            return False
        loose = self._has_time or self._has_half_day or is_part
        parts = {p for one in self.numbers if loose or " " in one.written for p in one.parts}
        wanted = {value}
        if self._has_half_day and value <= 24:  # 5 pm is 17 Uhr.
            wanted |= {value + 12, value - 12}
        if self.locale.language == "th" and Decimal(value + BUDDHIST_ERA) in self.values:
            return True
        names_month = is_part and 1 <= value <= 12 and self.locale.names_month(value, self.text)
        return bool(wanted & parts) or names_month


@lru_cache(16)
def _wanted(source: str, locale: NumberLocale) -> list[tuple[_Number, bool]]:
    """The source's numbers, and whether each is a part of a date, a time or a version."""
    is_dated = bool(re.search(r"\d([-/])\d\d?\1\d", source))
    found = []
    for number in _numbers(MONTH.sub(" ", source), locale):
        if number.values:
            found.append((number, is_dated))
            continue
        for part in filter(None, number.parts):
            values = frozenset([Decimal(part)])
            found.append((_Number(values, values, (part,), str(part)), True))
    return found


def loses_a_number(
    source: str, output: str, source_locale: str = "", target_locale: str = ""
) -> bool:
    """Without the locales, such as `en` and `de_CH`, every usual separator is accepted."""
    source, output = _normalised(source), _normalised(output)
    if not re.search(r"\d", source):
        return False
    given = _Output(output, number_locale(target_locale), source)
    wanted = _wanted(source, number_locale(source_locale))
    missing = [(number, is_part) for number, is_part in wanted if not given.take(number.values)]
    may_imply = bool(missing) and given.may_imply
    return not all(
        (may_imply and given.implies(number.values)) or given.rewrites(number, is_part)
        for number, is_part in missing
    )
