"""What shortmt knows of languages: how they are written, their codes and names, and pairs.

Codes and names are interpreted by langcodes, whose data comes from CLDR. Only names need the large
package language_data, which langcodes loads when one is asked for.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any, NamedTuple

from langcodes import Language, tag_distance
from langcodes.data_dicts import LIKELY_SUBTAGS, MACROLANGUAGES
from langcodes.tag_parser import LanguageTagError

# The Unicode scripts of the languages that are not written in Latin letters, as far as known here.
SCRIPTS = {
    "zh": "Han",
    "ja": "Han Hiragana Katakana",
    "ko": "Han Hangul",
    "th": "Thai",
    "el": "Greek",
    "he": "Hebrew",
    **dict.fromkeys(("ar", "fa", "ur"), "Arabic"),
    **dict.fromkeys(("hi", "mr", "ne"), "Devanagari"),
    **dict.fromkeys(("be", "bg", "mk", "ru", "uk"), "Cyrillic"),
}
HAN = "\u3400-\u9fff"
# The code points of the languages without spaces between words, other than Chinese.
BLOCKS = {
    "ja": f"{HAN}\u3040-\u30ff",
    "th": "\u0e00-\u0e7f",
    "lo": "\u0e80-\u0eff",
    **dict.fromkeys(("bo", "dz"), "\u0f00-\u0fff"),
    "my": "\u1000-\u109f",
    "km": "\u1780-\u17ff",
}
# Those for which shortmt has no word segmenter. Their lengths are counted in syllables.
UNSPLIT = ("bo", "dz", "km", "lo", "my")
# The languages and the scripts in which nothing parts two words. Tibetan has a dot for that.
WITHOUT_SPACES = ("ja", "km", "lo", "my", "th", "yue", "zh")
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNCASED = ("ja", "th", "zh")  # These are never truecased.
NOUNS_IN_CAPITALS = ("de", "lb")
DOTTED_I = ("tr", "az")  # Their capital of `i` is `İ`.
# NLLB calls Korean's script `Hang` (Hangul), and CLDR calls it `Kore` (Hangul and Han).
SAME_SCRIPT: dict[str | None, str] = {"Hang": "Kore"}
# In these languages an apostrophe is a letter, and does not end a word.
APOSTROPHE_IS_A_LETTER = ("be", "uk", "uz")
# The words that run on into the next one after an apostrophe.
ELIDED = {
    "fr": re.compile("(?i)(.*-)?([cdjlmnst]|.*qu|aujourd|entr|prud)"),
    "it": re.compile("(?i).*[b-df-hj-np-tv-z]"),
    "ca": re.compile("(?i)[dlmnst]"),
    **dict.fromkeys(("be", "tr", "uk", "uz"), re.compile(".+")),
}
# The words that may end with an apostrophe.
CUT_AT_THE_END = {"en": re.compile("(?i).*(s|in)"), "de": re.compile("(?i).*[sxzß]")}
# These open a quotation with `”`.
OPENS_WITH_CLOSING_MARK = ("fi", "sv")
# The row of `marks.FINAL_MARKS` that a language uses, if it is not the Latin one.
PUNCTUATION = {
    **dict.fromkeys(("zh", "ja"), "wide"),
    **dict.fromkeys(("hi", "bn", "ne", "pa", "as", "or"), "indic"),
    **dict.fromkeys(("am", "ti"), "ethiopic"),
    **dict.fromkeys(("bo", "dz"), "tibetan"),
    **{"hy": "armenian", "ur": "arabic", "my": "burmese", "km": "khmer"},
}
# CLDR assumes that Serbian is in Cyrillic, but Serbian corpora are as often in Latin script.
TWO_SCRIPTS = {"sr"}
# Without a script or a region, `zh` always means Simplified Chinese.
ONE_USUAL_SCRIPT = {"zh"}
GETTEXT_SCRIPTS = {"latin": "Latn", "cyrillic": "Cyrl"}  # As in `sr@latin`.
NO_LANGUAGE = "zxx"
SAME_LANGUAGE = 5  # CLDR's distance from Bokmål to Norwegian, or Filipino to Tagalog, is less.
# Short texts cannot tell the languages of a group apart.
KIN = [
    {"zh", "wuu", "yue"},
    {"ar", "ary", "arz"},
    {"he", "hbo"},
    {"en", "pcm"},
    {"bs", "hr", "sr"},
    {"id", "ms"},
    {"nb", "nn", "no"},
]
# Its names in free software, in order of preference. One project may use several.
SIMPLIFIED_CHINESE = ["zh_Hans", "zh_CN", "zh_Hans_CN", "zh"]
# A sentence that can carry a short string. Reported speech is translated, whereas a quoted label
# may rightly be left as it is.
CARRIERS = {
    "en": 'Then she said "{}" and left the room.',
    "cs": "Potom řekla „{}“ a odešla z místnosti.",
    "de": "Dann sagte sie „{}“ und verließ das Zimmer.",
    "es": "Entonces dijo «{}» y salió de la habitación.",
    "fr": "Puis elle a dit « {} » et a quitté la pièce.",
    "it": "Poi ha detto «{}» ed è uscita dalla stanza.",
    "ja": "それから彼女は「{}」と言って部屋を出た。",
    "nl": 'Toen zei ze "{}" en verliet de kamer.',
    "pl": "Potem powiedziała „{}” i wyszła z pokoju.",
    "pt": 'Então ela disse "{}" e saiu da sala.',
    "ru": "Потом она сказала «{}» и вышла из комнаты.",
    "uk": "Потім вона сказала «{}» і вийшла з кімнати.",
    "zh": "然后她说了一句“{}”，就离开了房间。",
}
CODE = re.compile(r"([a-z]{2,3})([-_@][\w@.-]+)?")
_CODE = r"([A-Za-z]{2,3}(?:_[A-Za-z0-9]+)*)"
_SUBTAGS = r"(-[A-Za-z]{4})?(-[A-Za-z]{2}|-\d{3})?"
# Even in lower case these are regions, and not pairs into Breton, Twi and Chamorro.
_LOCALES = {"pt-br", "zh-tw", "de-ch"}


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


def name_of(code: str) -> str:
    """The language's name in English."""
    return tag_of(code).language_name()


# Languages whose two- and three-letter codes are tokenised alike. Adding a language would change
# the tokens of stored studies that use its three-letter code, and break their models.
_TREATED_ALIKE = [*UNSPLIT, "cs", "de", "en", "fr", "it", "ja", "ko", "th", "zh"]
SHORT_CODES = {tag_of(code).to_alpha3(): code for code in _TREATED_ALIKE}
# Mandarin and Cantonese are split into words in the same way.
SHORT_CODES |= dict.fromkeys([tag_of("zh").to_alpha3("B"), "cmn", "yue"], "zh")


def code_of(word: str) -> str | None:
    """Return a language's short code: `de` for `deu`, `ger`, `de-DE`, `deu_Latn` or `German`."""
    return SHORT_CODES.get(re.sub(r"[-_][a-z]{2,4}$", "", word.strip().lower())) or short_code(word)


def locale_tag(code: str) -> Language:
    """Parse a code that may be written in gettext's way, such as `sr@latin` or `de_DE.UTF-8`."""
    for modifier, script in GETTEXT_SCRIPTS.items():
        code = code.replace(f"@{modifier}", f"_{script}")
    return tag_of(re.sub(r"[.@][^_]*", "", code))


def other_script(offered: Language, wanted: Language) -> bool:
    """Whether both state a script, or a region that implies one, and the scripts differ."""
    stated = all(tag.script or tag.territory for tag in (offered, wanted))
    if stated and not (offered.script and wanted.script) and standard(str(wanted)) != "zh":
        return False  # Only in Chinese does the region settle the script.
    return stated and len({script_of(str(offered)), script_of(str(wanted))} - {None}) > 1


@lru_cache(1024)
def contradicts(declared: str | None, code: str) -> bool:
    """Whether a catalogue that declares this language is in another language or script."""
    name = (declared or "").strip()
    is_code = CODE.fullmatch(name.lower())
    offered = locale_tag(name if is_code else short_code(re.sub(r"\s*\(.*", "", name)) or "und")
    ours, theirs = standard(code), standard(str(offered))
    if not (ours and theirs) or not all(one in LIKELY_SUBTAGS for one in (ours, theirs)):
        return False  # It may be a family of languages, or a template's `LL`.
    if ours != theirs:
        return not is_member(ours, theirs) and not is_member(theirs, ours)
    return other_script(offered, tag_of(code))


def other_region(declared: str, code: str) -> bool:
    regions = {locale_tag(declared).territory, tag_of(code).territory}
    return len(regions - {None}) > 1


def differs(declared: str | None, code: str) -> bool:
    """Whether the language that a file names is clearly not the one that is wanted."""
    primary, code = (re.split("[-_]", one or "")[0].lower() for one in (declared, code))
    if len(primary) == len(code) == 2:
        return primary != code and standard(primary) != standard(code)
    # A longer code may denote a language family or nothing, so only well-known ones are compared.
    both = [short_code(one) if len(one) <= 3 else None for one in (primary, code)]
    return None not in both and both[0] != both[1] and not is_member(code, primary)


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


def same_pair(first: str, second: str) -> bool:
    """Whether two names, such as `en-de` and `EN-de_DE`, mean the same languages."""
    try:
        return languages_of(first) == languages_of(second)
    except ValueError:
        return first == second


@cache
def identifier() -> Any:
    """py3langid's language identifier."""
    from shortmt.text.identifying import load

    return load()


@cache
def labels_of(language: str) -> frozenset[str]:
    """The identifier's labels that count as `language`. Empty if it does not know the language."""
    known = identifier().labels
    same = {one for one in known if tag_distance(one, language or "zxx") < SAME_LANGUAGE}
    kin = (one for group in KIN if same and language in group for one in group if one in known)
    return frozenset(same.union(kin))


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
