"""The `Plural-Forms` header that a new PO file needs in a language."""

from collections.abc import Callable
from gettext import c2py

from shortmt.text.language_codes import standard, tag_of

SIMPLE_RULES = {"0": 1, "(n != 1)": 2, "(n > 1)": 2}
NUMBERS = range(200)


def _simple(choose: Callable[[int], object]) -> str | None:
    """The simple rule that divides everyday numbers as `choose` does, if there is one."""
    forms = list(map(choose, NUMBERS))
    for rule, count in SIMPLE_RULES.items():
        if len(set(zip(map(c2py(rule), NUMBERS), forms, strict=True))) == len(set(forms)) == count:
            return f"nplurals={count}; plural={rule};"
    return None


def usual_header(code: str) -> str | None:
    """The rule from Babel's table, or else a simple one that CLDR confirms. None if neither."""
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
