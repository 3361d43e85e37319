"""Finds the column for a role, such as source or reference, from the columns' names.

A name may say the role, as `src` does, or the language, as `pt-BR` and `Portuguese (Brazil)` do.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from typing import Literal

from langcodes import Language

from shortmt.text.languages import (
    CODE,
    is_member,
    locale_tag,
    other_script,
    script_of,
    short_code,
    standard,
    tag_of,
)

Codes = tuple[str, str]  # Of the source and the target language.
Role = Literal["source", "reference", "hypothesis", "document", "origin", "value"]
TEXT_ROLES: tuple[Role, ...] = ("source", "reference", "hypothesis")
ORIGIN_ROLES: tuple[Role, ...] = ("document", "origin")

# Column names for each role, in order of preference. A label may follow, as in `ref:A`.
NAMES: dict[Role, tuple[str, ...]] = {
    "source": ("source", "src"),
    "reference": ("reference", "ref", "target", "tgt"),
    "hypothesis": (
        "hypothesis",
        "hyp",
        "mt",
        "prediction",
        "pred",
        "output",
        "translation",
        "target",
    ),
    "document": ("document", "doc", "docid"),
    "origin": ("origin", "origlang"),
    "value": (),
}
KNOWN = {"id", "key", "text", *(name for names in NAMES.values() for name in names)}
# Columns that the readers add. Skipping them avoids loading the large table of language names.
OF_FORMATS = {"context", "domain", "fuzzy", "tokens"}


# The prefix of columns that hold per-segment scores from an external tool.
OUTSIDE = "score_"
# Words that stand beside a language in a header, as in `German text` or `Target (de)`.
FILLERS = {"text", "source", "src", "target", "tgt", "translation", "sentence", "string", "value"}
ADJECTIVES = {"brazilian": "BR", "european": "PT", "british": "GB", "american": "US", "uk": "GB"}
ADJECTIVES |= {"canadian": "CA", "mexican": "MX", "swiss": "CH", "austrian": "AT"}
MOST_WORDS = 4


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


def _varieties(names: Collection[str], code: str) -> dict[str, Language]:
    found = ((name, denoted(name, code)) for name in names)
    return {name: tag for name, tag in found if tag is not None}


def acceptable(names: Collection[str], code: str) -> list[str]:
    """The names of the language, less those in another script or, given a choice, region."""
    wanted = tag_of(code)
    tags = {n: tag for n, tag in _varieties(names, code).items() if not other_script(tag, wanted)}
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


def _plain(name: str) -> str:
    """A column's name in lower case, and `Source text` as `source`."""
    return re.sub(r"[ _-](text|string|sentence|segment)s?$", "", name.lower())


def without_term(name: str) -> str:
    """A glossary's column name as another table would have it: `Term` is the source."""
    return "source" if name.lower() == "term" else re.sub(r"(?i)[ _-]terms?$", "", name)


def _of_language(names: Collection[str], code: str) -> list[str]:
    """Return the names that denote the language, such as `de-DE`, `German` or `translation.de`."""
    language = re.split("[-_]", code)[0]
    others = (KNOWN | OF_FORMATS) - {language}  # `id` and `mt` are languages too.
    return closest([name for name in names if name.lower() not in others], code)


def is_header(cells: Collection[str], languages: Codes | None) -> bool:
    """Return whether a row has two known column names. One alone, such as `Source`, may be text."""
    names = {name for name in map(str.lower, cells) if name not in OF_FORMATS}
    known = {name for name in names if name == "original" or _plain(name) in KNOWN}
    references = {name for name in names if re.fullmatch(r"ref(erence)?:\w+", name)}
    known |= references if len(references) > 1 else set()
    if len(known) > 1 or len(names) < 2:
        return len(known) > 1
    # In any script, so that a table in the wrong one is refused, and not read without a header.
    sides = [{name for name in names - known if denoted(name, code)} for code in languages or ()]
    return len(known) + min(sum(map(bool, sides)), len(set().union(*sides))) > 1


def roles_of(name: str) -> list[Role]:
    return [role for role in TEXT_ROLES if _plain(name).partition(":")[0] in NAMES[role]]


def matching(names: Collection[str], role: Role, languages: Codes) -> list[str]:
    """Return the columns that could have `role`. There are several if the names are ambiguous."""
    by_language = _of_language(names, languages[role != "source"]) if role in TEXT_ROLES else []
    for wanted in NAMES[role]:
        found = [name for name in names if name.lower().partition(":")[0] == wanted]
        if found := found or [name for name in names if _plain(name) == wanted]:
            # Next to a column `en`, `source` may mean the text's provenance, so both count.
            return found if role == "hypothesis" else found + by_language
    plain = [name for name in names if name.lower() == "text"]
    return by_language or ([] if role in ORIGIN_ROLES else plain)


def labelled(names: Collection[str], role: Role, languages: Codes) -> list[str]:
    """The columns such as `ref:A` and `ref:B`, each of which is one reference or one system."""
    return [name for name in matching(names, role, languages) if ":" in name]
