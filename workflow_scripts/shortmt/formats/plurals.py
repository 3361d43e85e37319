"""Plural forms, and the numbers that each stands for, from CLDR or a gettext header."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from gettext import c2py
from typing import NamedTuple

from shortmt.text.languages import standard, tag_of

CATEGORIES = ("zero", "one", "two", "few", "many", "other")
WHOLE_NUMBERS = range(1001)
# Some CLDR categories hold only millions, or only fractions.
NUMBERS = (*WHOLE_NUMBERS, 10**6, 1.5)
# msgfmt lets a form leave its number out if it stands for fewer numbers than this.
OFTEN = 5
EXPRESSION = re.compile(r"\bplural\s*=\s*([^;]+)")
COUNT = re.compile(r"\bnplurals\s*=\s*(\d)\b")


SIMPLE_RULES = {"0": 1, "(n != 1)": 2, "(n > 1)": 2}
EVERYDAY_NUMBERS = range(200)


class Form(NamedTuple):
    """One plural form of a message."""

    name: str
    """A CLDR category, a number that is matched exactly, or gettext's `msgstr[N]`."""
    numbers: tuple[float, ...] = ()
    """Those of `NUMBERS` that select it."""
    is_default: bool = False
    """Whether it is shown for a number that has no form of its own."""

    @property
    def is_rare(self) -> bool:
        """Whether it stands for so few numbers that it may spell the number out."""
        return 0 < sum(number in WHOLE_NUMBERS for number in self.numbers[:OFTEN]) < OFTEN

    @property
    def example(self) -> float:
        """A typical number. It is 21 for the Russian form of 1, 21, 31, which is no singular."""
        if self.is_rare and 1 in self.numbers:
            return 1
        return next((n for n in self.numbers if n > 1), self.numbers[0] if self.numbers else 2)

    @property
    def syntax(self) -> str:
        return "plural few-numbers" if self.is_rare else "plural"


def named(name: str) -> Form:
    """The form of a CLDR category, whose numbers are unknown until its language is."""
    return Form(name, is_default=name == "other")


@lru_cache(1024)
def _categories(code: str) -> dict[str, tuple[float, ...]]:
    from babel import Locale, localedata

    language = standard(code) or ""
    # Portuguese has one rule in Brazil and another in Portugal.
    names = (f"{language}_{tag_of(code).territory}", language, "en")
    rule = Locale.parse(next(filter(localedata.exists, names))).plural_form
    chosen = [rule(number) for number in NUMBERS]
    found = {
        name: tuple(n for n, its in zip(NUMBERS, chosen, strict=True) if its == name)
        for name in CATEGORIES
    }
    # Apple and i18next allow `zero` in any language.
    return found | {"zero": found["zero"] or (0,)}


def in_language(form: Form, code: str) -> Form:
    if form.numbers:
        return form
    exact = (int(form.name),) if form.name.isdecimal() else ()
    return form._replace(numbers=exact or _categories(code).get(form.name, ()))


def _usual_rule(language: str, count: int) -> str:
    from babel import UnknownLocaleError
    from babel.messages.plurals import get_plural

    with suppress(UnknownLocaleError, ValueError):
        if (usual := get_plural(standard(language) or "en")).num_plurals == count:
            return usual.plural_expr
    return "0" if count == 1 else "n != 1"


@lru_cache(1024)
def gettext_forms(header: str, language: str, count: int) -> list[Form]:
    """The forms of a message with `count` translations, under a `Plural-Forms` header.

    A template has no rule yet, and gets the language's usual one.
    """
    expression, stated = EXPRESSION.search(header), COUNT.search(header)
    try:
        chosen = list(map(c2py(expression[1].strip() if expression else ""), WHOLE_NUMBERS))
    except (ValueError, ZeroDivisionError):
        chosen = list(map(c2py(_usual_rule(language, count)), WHOLE_NUMBERS))
    return [
        Form(f"msgstr[{index}]", tuple(n for n, its in enumerate(chosen) if its == index))
        for index in range(max(count, int(stated[1]) if stated else 0))
    ]


def choose(forms: Sequence[Form | None], wanted: Form | None, translated: bool) -> int | None:
    """The index of the form that is shown in place of `wanted`, if there is one.

    Args:
        forms: The forms of one message. A message without plurals has the single form None.
        wanted: A form in the target language, or None for the most general one.
        translated: Whether `forms` are in the target language too.
    """
    own = {index: form for index, form in enumerate(forms) if form}
    if not own:
        return 0 if forms else None
    if wanted:
        for index, form in own.items():
            if translated and (form.name, form.numbers) == (wanted.name, wanted.numbers):
                return index
        if fitting := [index for index, form in own.items() if wanted.example in form.numbers]:
            return min(fitting, key=lambda index: len(own[index].numbers))
    last = None if translated and wanted else len(forms) - 1
    return next((index for index, form in own.items() if form.is_default), last)


def _simple(choose: Callable[[int], object]) -> str | None:
    """The simple rule that divides everyday numbers as `choose` does, if there is one."""
    forms = list(map(choose, EVERYDAY_NUMBERS))
    for rule, count in SIMPLE_RULES.items():
        pairs = set(zip(map(c2py(rule), EVERYDAY_NUMBERS), forms, strict=True))
        if len(pairs) == len(set(forms)) == count:
            return f"nplurals={count}; plural={rule};"
    return None


def usual_header(code: str) -> str | None:
    """A new PO file's `Plural-Forms`: Babel's rule, or else a simple one that CLDR confirms."""
    from babel import Locale, localedata
    from babel.messages.plurals import PLURALS

    language = standard(code) or ""
    for name in (f"{language}_{tag_of(code).territory}", language):
        if name in PLURALS:
            count, rule = PLURALS[name]
            # Most catalogues do without the form for millions that CLDR gives French or Spanish.
            return _simple(c2py(rule)) or f"nplurals={count}; plural={rule};"
    is_known = language and localedata.exists(language)
    return _simple(Locale.parse(language).plural_form) if is_known else None
