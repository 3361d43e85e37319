"""Language pairs, as people write them."""

import re
from functools import lru_cache
from typing import NamedTuple

from langcodes.data_dicts import LIKELY_SUBTAGS

from shortmt.text.language_codes import Names, tag_of

# Languages written without spaces between words, for which shortmt has no word segmenter.
UNSPLIT = Names(["bo", "dz", "km", "lo", "my"])
# Languages whose two- and three-letter codes are tokenised alike. Adding a language would change
# the tokens of stored studies that use its three-letter code, and break their models.
_TREATED_ALIKE = [*UNSPLIT, "cs", "de", "en", "fr", "it", "ja", "ko", "th", "zh"]
SHORT_CODES = {tag_of(code).to_alpha3(): code for code in _TREATED_ALIKE}
# Mandarin and Cantonese are split into words in the same way.
SHORT_CODES |= dict.fromkeys([tag_of("zh").to_alpha3("B"), "cmn", "yue"], "zh")

_CODE = r"([A-Za-z]{2,3}(?:_[A-Za-z0-9]+)*)"
_SUBTAGS = r"(-[A-Za-z]{4})?(-[A-Za-z]{2}|-\d{3})?"
# Even in lower case these are regions, and not pairs into Breton, Twi and Chamorro.
_LOCALES = {"pt-br", "zh-tw", "de-ch"}


class Languages(NamedTuple):
    source: str
    target: str


def _is_language(word: str) -> bool:
    return tag_of(word).is_valid() and tag_of(word).language in LIKELY_SUBTAGS


def _code(parts: list[str]) -> str | None:
    """`pt` and `br` as `pt_BR`, or None unless a language is followed by a script and a region."""
    first, *rest = parts
    if not re.fullmatch(_CODE, first) or not re.fullmatch(_SUBTAGS, "".join(f"-{p}" for p in rest)):
        return None
    if not all(tag_of(f"und-{part}").script or tag_of(f"und-{part}").territory for part in rest):
        return None
    language, mark, label = first.partition("_")
    subtags = (part.title() if len(part) == 4 else part.upper() for part in rest)
    return "_".join([language.lower() + mark + label, *subtags])


def code_in(text: str) -> str | None:
    """One language's full code, such as `pt_BR` for `pt-br`. None if `text` is not one."""
    return _code(text.split("-"))


def _likelihood(parts: list[str], codes: Languages) -> tuple[bool, bool, int]:
    """How well `codes` explain a pair such as `en-pt-br`, which might be en_PT into Breton."""
    tags = list(map(tag_of, codes))
    at_home = (tag_of(f"und-{tag.territory}").maximize().language == tag.language for tag in tags)
    return (
        all(_is_language(code.partition("_")[0]) for code in codes),
        "_".join(parts) == "_".join(codes),  # Languages are in lower case, and regions in capitals.
        sum(home for tag, home in zip(tags, at_home, strict=True) if tag.territory),
    )


def _is_one_locale(language: str, region: str) -> bool:
    """Whether two words, such as `pt` and `BR`, are a language and a region that speaks it."""
    if f"{language}-{region}".lower() in _LOCALES:
        return True
    looks_like_region = region.isupper() and not language.isupper()
    if len(region) != 2 or (_is_language(region) and not looks_like_region):
        return False
    from babel.languages import get_territory_language_info

    spoken = get_territory_language_info(region).items()
    return any(
        tag_of(code).language == tag_of(language).language and about["official_status"]
        for code, about in spoken
    )


@lru_cache(1024)
def codes_of(pair: str) -> Languages:
    """A pair's full language codes, such as `zh_TW`, which select a model's language or data."""
    parts = pair.split("-")
    if len(parts) == 2 and _is_one_locale(*parts):
        locale = f"{parts[0].lower()}-{parts[1].upper()}"
        raise ValueError(
            f"{pair!r} is one language and its region, not a pair. Put the source language first, "
            f"as in '{'de' if locale.startswith('en') else 'en'}-{locale}'. If you do mean two "
            "languages, write their three-letter codes."
        )
    cuts = ((_code(parts[:cut]), _code(parts[cut:])) for cut in range(1, len(parts)))
    found = [Languages(source, target) for source, target in cuts if source and target]
    if not found:
        raise ValueError(
            f"{pair!r} is not a language pair. Write two codes and a hyphen, such as 'en-de' or "
            "'en-pt-BR'."
        )
    if len(found) > 1:
        best = max(_likelihood(parts, codes) for codes in found)
        found = [codes for codes in found if _likelihood(parts, codes) == best]
    if len(found) > 1:
        readings = " or ".join(repr("-".join(codes)) for codes in found)
        raise ValueError(f"{pair!r} could be {readings}. Write one of those.")
    return found[0]


def languages_of(pair: str) -> Languages:
    """The bare codes by which text is tokenised: `en-de`, `EN-DE` and `en_US-deu` are the same."""
    return without_varieties(codes_of(pair))


def without_varieties(codes: Languages) -> Languages:
    bare = (code.partition("_")[0] for code in codes)
    return Languages(*(SHORT_CODES.get(code, code) for code in bare))
