"""The names that two languages spell alike, according to CLDR."""

from functools import cache

from shortmt.text import scripts
from shortmt.text.number_locales import number_locale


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
