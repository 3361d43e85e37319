"""Finds a pair's language among the codes that a pretrained model has.

A model that is asked for a neighbouring language or script translates without complaint, so any
doubt is an error.
"""

from collections.abc import Callable, Collection
from functools import cache

from langcodes.registry_parser import parse_registry

from shortmt.errors import UserError, suggest
from shortmt.text.languages import (
    ONE_USUAL_SCRIPT,
    TWO_SCRIPTS,
    fits,
    is_member,
    script_of,
    standard,
    tag_of,
)

# Codes of OPUS and of M2M-100 that ISO 639 lacks, or gives to another language.
OWN_CODES = {"pob": "pt_BR", "zhs": "zh_Hans", "zht": "zh_Hant", "ns": "nso"}
# CLDR writes Serbo-Croatian as Serbian in Latin script, but a model may write Croatian for it.
SERBO_CROATIAN = {"sh", "hbs"}
# The larger members of the groups that OPUS-MT's models are most often named after.
GROUPS = {
    "gem gmw": "af de en fy lb nl yi",
    "gem gmq": "da fo is nb nn no sv",
    "itc roa": "ca es fr gl it oc pt ro",
    "sla zle": "be ru uk",
    "sla zls": "bg bs hr mk sl sr",
    "sla zlw": "cs pl sk",
    "bat": "lt lv",
    "cel": "br cy ga gd",
    "fiu urj": "et fi hu",
    "sem": "am ar he mt",
    "trk": "az kk ky tk tr tt uz",
}


def _usual_meaning(code: str) -> str:
    return OWN_CODES.get(code, code)


@cache
def _collections() -> set[str]:
    """The codes of groups of languages, such as `roa` for the Romance ones."""
    registry = parse_registry()  # type: ignore[no-untyped-call]
    return {one["Subtag"] for one in registry if one.get("Scope") == "collection"}


def covers(declared: str, wanted: str) -> bool | None:
    """Whether the languages that a model declares, such as `es+pt`, include `wanted`.

    None means that they may: they name a group, a macrolanguage or another script, or are no codes.
    """
    doubt = False
    for code in map(_usual_meaning, declared.split("+")):
        members = " ".join(some for names, some in GROUPS.items() if code in names.split())
        if (
            code == "mul"
            or fits(_usual_meaning(wanted), code)
            or standard(wanted) in members.split()
        ):
            return True
        is_kin = standard(code) == standard(wanted) or is_member(wanted, code)
        is_language = standard(code) and tag_of(code).is_valid() and code not in _collections()
        doubt |= is_kin or is_member(code, wanted) or code in SERBO_CROATIAN or not is_language
    return None if doubt else False


def _names_script(code: str) -> bool:
    return bool(tag_of(code).script or tag_of(code).territory)


def _region_allows(wanted: str, code: str) -> bool:
    """A code for one region serves only that region. CLDR writes Dari, `prs`, as `fa-AF`."""
    regions = tag_of(wanted).territory, tag_of(code).territory
    is_own_language = tag_of(wanted.partition("_")[0]).territory is not None
    return regions[0] == regions[1] or (regions[1] is None and not is_own_language)


def candidates(wanted: str, codes: Collection[str]) -> list[str]:
    """Return the `codes` that best match `wanted`. More than one means that it is ambiguous."""
    if wanted in codes:
        return [wanted]
    tag = tag_of(wanted)
    own = [code for code in codes if standard(code) == standard(wanted)]
    own = [code for code in own if _region_allows(wanted, code) and code not in SERBO_CROATIAN]
    if not _names_script(wanted) and standard(wanted) not in ONE_USUAL_SCRIPT:
        scripts = {script_of(code) for code in own}
        if len(scripts) > 1 and all(map(_names_script, own)):
            return own
        if standard(wanted) in TWO_SCRIPTS and all(map(_names_script, own)):
            return []

    def closeness(code: str) -> tuple[bool, ...]:
        other = tag_of(code)
        is_same = other.language == tag.language
        return is_same, other.territory == tag.territory, other.script is not None

    own = [code for code in own if fits(wanted, code)]
    return [code for code in own if closeness(code) == max(map(closeness, own))]


def choose(
    wanted: str,
    codes: Collection[str],
    key: str,
    form: str = "{}",
    meaning: Callable[[str], str] = _usual_meaning,
) -> str:
    """Return the model's code for the language `wanted`, or raise an error if it is unclear.

    The error message names the setting `key`, and suggests values formatted with `form`.
    `meaning` gives the standard code for one of the model's.
    """
    if wanted in codes:
        return wanted
    meant = {code: meaning(code) for code in codes}
    fitting = candidates(_usual_meaning(wanted), set(meant.values()))
    found = [code for code in codes if meant[code] in fitting]
    if len(found) == 1:
        return found[0]
    near = found or [
        code
        for code, one in meant.items()
        if standard(one) == standard(wanted) or is_member(one, wanted) or is_member(wanted, one)
    ]
    if not near:
        raise UserError(
            f"The model has no language '{wanted}'. Choose another model, or set `{key}` if it "
            f"has another code for it. {suggest(wanted, map(form.format, codes))}"
        )
    listed = " or ".join(f"'{form.format(code)}'" for code in sorted(near))
    raise UserError(
        f"The model has no code that is surely '{wanted}'. If your text is {listed}, set `{key}` "
        "to that. Otherwise choose another model."
    )
