"""Tells whether a column's name, or the language that a file declares, is a wanted language."""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache

from langcodes import Language
from langcodes.data_dicts import LIKELY_SUBTAGS

from shortmt.text.language_codes import is_member, script_of, short_code, standard, tag_of

CODE = re.compile(r"([a-z]{2,3})([-_@][\w@.-]+)?")
GETTEXT_SCRIPTS = {"@latin": "_Latn", "@cyrillic": "_Cyrl"}
# Words that stand beside a language in a header, as in `German text` or `Target (de)`.
FILLERS = {"text", "source", "src", "target", "tgt", "translation", "sentence", "string", "value"}
ADJECTIVES = {"brazilian": "BR", "european": "PT", "british": "GB", "american": "US", "uk": "GB"}
ADJECTIVES |= {"canadian": "CA", "mexican": "MX", "swiss": "CH", "austrian": "AT"}
MOST_WORDS = 4


def locale_tag(code: str) -> Language:
    """Parse a code that may be written in gettext's way, such as `sr@latin` or `de_DE.UTF-8`."""
    for modifier, script in GETTEXT_SCRIPTS.items():
        code = code.replace(modifier, script)
    return tag_of(re.sub(r"[.@][^_]*", "", code))


def _is_spelling(word: str, code: str) -> bool:
    """Whether `word` is the language of `code` under any of its codes or its English name."""
    language = re.split("[-_]", code)[0].lower()
    if word == language:
        return True
    if named := short_code(word):
        return standard(named) == standard(code) or (named == "zh" and is_member(code, named))
    return len(word) == 3 and standard(word) == standard(code)


def _qualifier(words: list[str], code: str) -> Language | None:
    """The script or region that `words` give, such as `simplified`, `brazil` or `pt br`."""
    text = " ".join(word for word in words if not _is_spelling(word, code))
    if not text:
        return Language.make()
    if (tag := tag_of(f"und-{ADJECTIVES.get(text, text)}")).script or tag.territory:
        return tag
    for kind in ("script", "territory"):
        with suppress(LookupError):
            return Language.find_name(kind, text, "en")
    return None


@lru_cache(4096)
def denoted(name: str, code: str) -> Language | None:
    """The variety of the language `code` that a name stands for, or None for any other name.

    `pt-BR`, `translation.por` and `Portuguese (Brazil)` are all Portuguese.
    """
    name = re.sub(r"^\w+\.", "", name.lower())
    if (written := CODE.fullmatch(name)) and _is_spelling(written[1], code):
        return locale_tag(name)
    words = [word for word in re.split(r"[\s_()\[\],:/-]+", name) if word and word not in FILLERS]
    if not 0 < len(words) <= MOST_WORDS or (len(words) == 1 and re.fullmatch(r"\w{1,3}", name)):
        return None
    bare = Language.make(language=standard(code))
    own = {bare.language_name().lower(), bare.autonym().lower()} if bare.language else set()
    for size in range(1, len(words) + 1):  # The fewest words, so that `Brazilian` is left over.
        for start, end in enumerate(range(size, len(words) + 1)):
            part = " ".join(words[start:end])
            if part in own or _is_spelling(part, code):
                rest = _qualifier(words[:start] + words[end:], code)
                if rest is not None:
                    return bare.update_dict({"script": rest.script, "territory": rest.territory})
    return None


def _other_script(offered: Language, wanted: Language) -> bool:
    """Whether both state a script, or a region that implies one, and the scripts differ."""
    stated = all(tag.script or tag.territory for tag in (offered, wanted))
    if stated and not (offered.script and wanted.script) and standard(str(wanted)) != "zh":
        return False  # Only in Chinese does the region settle the script.
    return stated and len({script_of(str(offered)), script_of(str(wanted))} - {None}) > 1


def _varieties(names: Collection[str], code: str) -> dict[str, Language]:
    found = ((name, denoted(name, code)) for name in names)
    return {name: tag for name, tag in found if tag is not None}


def acceptable(names: Collection[str], code: str) -> list[str]:
    """The names of the language, less those in another script or, given a choice, region."""
    wanted = tag_of(code)
    tags = {n: tag for n, tag in _varieties(names, code).items() if not _other_script(tag, wanted)}
    tags = {n: tag for n, tag in tags.items() if script_of(str(tag)) == script_of(code)} or tags
    regions = (wanted.territory, None)
    if wanted.territory and any(tag.territory in regions for tag in tags.values()):
        return [name for name, tag in tags.items() if tag.territory in regions]
    return list(tags)


def closest(names: Collection[str], code: str) -> list[str]:
    """The names that fit the language best. There are several if that leaves a doubt."""
    wanted, tags = tag_of(code), _varieties(acceptable(names, code), code)
    tags = {n: tag for n, tag in tags.items() if tag.language == wanted.language} or tags
    return [name for name, tag in tags.items() if tag.territory == wanted.territory] or list(tags)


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
    return _other_script(offered, tag_of(code))


def other_region(declared: str, code: str) -> bool:
    regions = {locale_tag(declared).territory, tag_of(code).territory}
    return len(regions - {None}) > 1
