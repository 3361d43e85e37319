"""Finds the column for a role, such as source or reference, from the columns' names."""

import re
from collections.abc import Collection
from typing import Literal

from shortmt.formats.language_columns import closest, denoted
from shortmt.text.language_codes import Names, is_member, short_code, standard

Languages = tuple[str, str]
Role = Literal["source", "reference", "hypothesis", "document", "origin", "value"]
TEXT_ROLES: tuple[Role, ...] = ("source", "reference", "hypothesis")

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
# Kept for compatibility only. A column may now be named after any language.
LANGUAGE_NAMES = Names("cs de en es fr it nl pl pt ru ja ko zh".split(), lower=True)  # noqa: SIM905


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


def differs(declared: str | None, code: str) -> bool:
    """Whether the language that a file names is clearly not the one that is wanted."""
    primary, code = (re.split("[-_]", one or "")[0].lower() for one in (declared, code))
    if len(primary) == len(code) == 2:
        return primary != code and standard(primary) != standard(code)
    # A longer code may denote a language family or nothing, so only well-known ones are compared.
    both = [short_code(one) if len(one) <= 3 else None for one in (primary, code)]
    return None not in both and both[0] != both[1] and not is_member(code, primary)


def is_header(cells: Collection[str], languages: Languages | None) -> bool:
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


def matching(names: Collection[str], role: Role, languages: Languages) -> list[str]:
    """Return the columns that could have `role`. There are several if the names are ambiguous."""
    by_language = _of_language(names, languages[role != "source"]) if role in TEXT_ROLES else []
    for wanted in NAMES[role]:
        found = [name for name in names if name.lower().partition(":")[0] == wanted]
        if found := found or [name for name in names if _plain(name) == wanted]:
            # Next to a column `en`, `source` may mean the text's provenance, so both count.
            return found if role == "hypothesis" else found + by_language
    plain = [name for name in names if name.lower() == "text"]
    return by_language or ([] if role in ("document", "origin") else plain)


def labelled(names: Collection[str], role: Role, languages: Languages) -> list[str]:
    """The columns such as `ref:A` and `ref:B`, each of which is one reference or one system."""
    return [name for name in matching(names, role, languages) if ":" in name]
