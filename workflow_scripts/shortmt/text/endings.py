"""The punctuation that ends a text, by the marks and conventions of each script."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

import regex

from shortmt.text import messages
from shortmt.text.cleaning import visible
from shortmt.text.locales import number_locale
from shortmt.text.marks import COLONS, KINDS, STOPS

NONE, STOP, QUESTION, COLON, ELLIPSIS, COMMA = "", ".", "?", ":", "…", ","
ANY = frozenset([NONE, STOP, QUESTION, COLON, ELLIPSIS, COMMA])
# An exclamation mark counts as a full stop, since languages differ in where they use it.
MARKS = {mark: STOP if kind == "!" else kind for mark, kind in KINDS.items()}
DOTS = ("...", ". . .", "。。。", "・・・")
CLOSERS = regex.compile(r"(?r)[\s\p{Pe}\p{Pf}\p{Pi}\p{So}\p{Sk}\uFE0F\"'*_„]*\Z")
VALUE = "\ue000"  # Stands for a placeholder.
# Thai and Lao end a sentence with a space, and Tibetan ends even a single word with a mark.
UNMARKED = regex.compile(r"[\p{Thai}\p{Lao}\p{Tibetan}]")
GREEK, ARMENIAN = regex.compile(r"\p{Greek}"), regex.compile(r"\p{Armenian}")
# Informal Chinese leaves the stop off a sentence. A label is seldom as long as seven characters.
CHINESE_SENTENCE = regex.compile(r"(?:\p{Han}\P{Han}*+){7}")
# A remark of some words that stands wholly in brackets has a stop in German, but not in English.
BRACKETED_REMARK = re.compile(r"\((?:[^()\s]+\s+){2,}[^()\s]+\)\.?")
LAST_WORD = regex.compile(r"(?r)[\p{L}\p{M}.]*\Z")
# Initials, a dotted abbreviation such as `a.m`, or one without a vowel such as `Mr` and `ggf`.
SHORTENED = regex.compile(
    r"[\p{Latin}\p{Cyrillic}\p{Greek}]|(?:(?:\p{L}\p{M}*){1,4}\.)+(?:\p{L}\p{M}*){1,3}"
    r"|[b-df-hj-np-tv-xz]{2,4}|[бвгджзклмнпрстфхцчшщ]{2,4}"
)
COMMON = (
    "am pm etc usw inc ltd corp co approx ca dept misc max min avg qty num vol fig ref tel incl "
    "inkl excl evtl sept"
)
ORDINAL = re.compile(rf"[\d{VALUE}](?:st|nd|rd|th|e|er|[ºª])\Z")
NUMBERED = re.compile(rf"[\d{VALUE}]\.\Z")


FINAL_MARK = regex.compile(rf"\s*[.:…．{''.join({*STOPS.values(), *COLONS.values()})}]+\Z")
CAN_TAKE_A_MARK = regex.compile(r"[\p{L}\p{N}\p{M}\p{Sc}%][)\]）”\"»」]?\Z")


@cache
def abbreviations(language: str) -> frozenset[str]:
    """The words after which Moses takes a dot for no full stop."""
    from shortmt.text.moses_library import NonbreakingPrefixes

    return frozenset(NonbreakingPrefixes().words(language))


@cache
def _listed(language: str) -> frozenset[str]:
    """With those that are abbreviations only before a number, such as `No`."""
    return frozenset([*(line.split()[0] for line in abbreviations(language)), "etc", "Sept"])


@cache
def _short_forms(code: str) -> frozenset[str]:
    """The short forms of a locale's months, weekdays and units, and of `million`, in lower case."""
    locale = number_locale(code).cldr or number_locale("en").cldr
    assert locale is not None
    found = set(COMMON.split())
    for names in (*locale.months.values(), *locale.days.values()):
        whole = {name.casefold() for name in names["wide"].values()}
        found |= {name.casefold().rstrip(".") for name in names["abbreviated"].values()} - whole
    patterns = [
        *locale.unit_display_names.values(),
        *locale.compact_decimal_formats.get("short", {}).values(),
    ]
    for form in (str(getattr(one, "pattern", one)) for own in patterns for one in own.values()):
        found.update(re.findall(r"([^\W\d_]+)\.", form.replace("'", "").casefold()))
    return frozenset(found)


@lru_cache(16)  # One source comes with the output of each system.
def _end(text: str, syntax: str) -> str:
    """What a person reads, without the tags, quotation marks and brackets that close it."""
    if messages.codes(text, syntax):
        parts = messages.parts(text, syntax)
        text = "".join(part for part, code in parts if not (code and code.kind == "tag"))
        text = messages.plain(text, syntax, VALUE)
    text = visible(text)
    closers = CLOSERS.search(text)
    return text[: closers.start()] if closers else text


def _is_shortened(end: str, locale: str) -> bool:
    found = LAST_WORD.search(end.removesuffix(".")[-12:].casefold())
    word = found[0] if found else ""
    return bool(SHORTENED.fullmatch(word)) or word in _short_forms(locale)


def _kinds(end: str) -> frozenset[str]:
    """What the final mark may be. A script's conventions can leave several readings."""
    kind = ELLIPSIS if end.endswith(DOTS) else MARKS.get(end[-1:], NONE)
    if end.isascii():
        return frozenset([kind])
    if UNMARKED.search(end):
        return ANY if kind in (NONE, STOP) else frozenset([kind])
    if end[-1] == ";" and GREEK.search(end):
        return frozenset([QUESTION, COMMA])
    if ARMENIAN.search(end):  # Its question mark stands on a vowel, and `:` is typed for `։`.
        alike = {STOP, COLON} if kind in (STOP, COLON) else set()
        return frozenset({kind, *alike, QUESTION} if "՞" in end else {kind, *alike})
    if end.endswith(("か。", "か")):  # Japanese marks a question with a particle.
        return frozenset([kind, QUESTION])
    return frozenset([kind])


def ending(text: str, syntax: str = "") -> frozenset[str]:
    """The kinds of mark that a text may end in: one of `ANY`, or several if it is ambiguous."""
    return _kinds(_end(text, syntax))


def _dot_is_no_stop(dotted: str, other: str, locales: Sequence[str]) -> bool:
    """Whether the dot that ends `dotted` may be that of an abbreviation or an ordinal."""
    if not dotted.endswith(".") or dotted.endswith(".."):
        return False
    if NUMBERED.search(dotted):
        return bool(ORDINAL.search(other))
    if _is_shortened(dotted, locales[0]):
        return True
    # `Qty` may become `Anz.`, which no list has.
    return len(dotted.split()[-1]) <= 5 and _is_shortened(other, locales[1])


def changes_the_ending(
    source: str, output: str, syntax: str, locales: Sequence[str], references: Sequence[str]
) -> bool:
    """Whether the output adds, drops or changes a final mark, and no reference ends alike."""
    ends = source[-2:], output[-2:]
    if ends[0][1:] == ends[1][1:] == ".":
        ends = ends[0][0], ends[1][0]
    if ends[0].isalpha() and ends[1].isalpha():
        return False  # Most pairs, at no cost.
    before, after = _end(source, syntax), _end(output, syntax)
    wanted, given = _kinds(before), _kinds(after)
    if not (before and after) or wanted & given:
        return False
    if COMMA in wanted and NONE not in given:
        return False  # Half a sentence may be translated as a whole one.
    if NONE in wanted and given <= {STOP, QUESTION} and CHINESE_SENTENCE.search(before):
        return False
    if wanted | given == {NONE, STOP} and BRACKETED_REMARK.fullmatch(source):
        return False
    if NONE in given and _dot_is_no_stop(before, after, locales):
        return False
    if NONE in wanted and _dot_is_no_stop(after, before, locales[::-1]):
        return False
    return not any(text and ending(text, syntax) & given for text in references)


def stem_of(text: str, syntax: str, language: str) -> str | None:
    """The text before its final mark. None if another mark would change it, as after `?`."""
    stem = FINAL_MARK.sub("", text)
    last = stem.rpartition(" ")[2]
    is_abbreviation = last in _listed(language) or regex.search(r"\p{L}\.\p{L}\Z", last)
    if text == f"{stem}." and is_abbreviation:
        return None
    for piece, code in reversed(messages.parts(stem, syntax)):
        if code and code.kind == "tag":
            continue
        if code and code.kind != "escape":
            return None if code.kind == "selector" else stem
        return stem if CAN_TAKE_A_MARK.search(code.name if code else piece) else None
    return None


def split_ending(text: str, syntax: str = "", language: str = "") -> tuple[str, str]:
    """The text before its final full stop, colon or ellipsis, and that mark, which may be empty."""
    stem = stem_of(text, syntax, language) or text
    return stem, text[len(stem) :]
