"""The names under which free software keeps the translations into a language."""

import re
from collections.abc import Collection

from shortmt.text.language_codes import fits, tag_of
from shortmt.text.languages import codes_of, languages_of

# In order of preference: one wheel may use several of these.
SIMPLIFIED_CHINESE = ["zh_Hans", "zh_CN", "zh_Hans_CN", "zh"]


def _is_locale_of(code: str, locale: str) -> bool:
    """Whether a gettext `locale` matches `code`: `zh_TW` for `zh_Hant`, but not `pt_BR` for `pt`.

    `sr@latin` matches `sr_Latn`.
    """
    locale = locale.replace("@latin", "_Latn")
    if not re.fullmatch(r"[\w-]+", locale) or not fits(code, locale):
        return False
    ours, theirs = tag_of(code), tag_of(locale)
    if len(re.split("[-_]", locale)) > 1 + bool(theirs.script) + bool(theirs.territory):
        return False  # It is a variant, such as `de_formal`.
    by_script = any(tag.script and not tag.territory for tag in (ours, theirs))
    regions = [(tag.maximize() if by_script else tag).territory for tag in (ours, theirs)]
    return regions[0] == regions[1]


def _usual_locales(code: str, bare: str) -> list[str]:
    written, _, region = code.partition("_")
    language = bare if fits(written, bare) else written  # `yue` is only tokenised as `zh`.
    if region and f"{language}_{region}" not in SIMPLIFIED_CHINESE:
        home = [language] if region.lower() == language else []  # `de` is `de_DE`.
        return [f"{language}_{region}", *home]
    if language == "zh":
        return SIMPLIFIED_CHINESE
    return [language, f"{language}_{language.upper()}"]


def locales_of(pair: str, side: int, present: Collection[str]) -> list[str]:
    """The locales that stand for a pair's source (side 0) or target (side 1), best first."""
    code = codes_of(pair)[side]
    usual = _usual_locales(code, languages_of(pair)[side])
    if set(usual) & set(present):
        return usual
    return [*usual, *(locale for locale in present if _is_locale_of(code, locale))]
