"""The sections of a study that one system can set for itself."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from shortmt.errors import suggest
from shortmt.extensions import Extension, keys_of, sections_of
from shortmt.remedies.registry import REMEDIES
from shortmt.remedies.reranking import Candidates
from shortmt.sections import BadKey, Section, explain
from shortmt.systems.registry import BACKENDS
from shortmt.systems.settings import Decoding
from shortmt.training.settings import Lstm, Model, Training

S = TypeVar("S", bound=Section)
Settings = dict[str, dict[str, Any]]

OF_A_PAIR: dict[str, type[Section]] = {
    "model": Model,
    "training": Training,
    "decoding": Decoding,
    "lstm": Lstm,
}
# The back end or remedy that each further section configures.
EXTENSIONS: dict[str, type[Extension]] = {
    key: one for kind in (BACKENDS, REMEDIES) for one in kind.values() for key in one.study_keys()
}
SECTIONS: dict[str, Any] = {
    **OF_A_PAIR,
    "candidates": Candidates,
    **{key: one.model_fields["settings"].annotation for key, one in EXTENSIONS.items()},
}
# The keys and the sections that act on a finished model.
_AFTER_TRAINING = [one for one in REMEDIES.values() if "training" not in one.needs]
DECODING_KEYS = keys_of(_AFTER_TRAINING)
DECODING_SECTIONS = {"decoding", "candidates", *sections_of(_AFTER_TRAINING)}
SHARED = ("prepare", "buckets", "scoring", "statistics", "seeds", "resources")


def switch_of(section: str) -> str | None:
    """The system key that is named like this section and switches its extension on, if any."""
    field = EXTENSIONS[section].system_keys().get(section) if section in EXTENSIONS else None
    return section if field and field.annotation is bool else None


def dotted(nested: Mapping[Any, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    """The values in nested mappings, under keys such as `model.width`."""
    for key, value in nested.items():
        if isinstance(value, dict) and value:
            yield from dotted(value, f"{above}{key}.")
        else:
            yield f"{above}{key}", value


def _dotted_keys(section: Any, above: str) -> Iterator[str]:
    """The dotted keys of a section, and of the sections inside it."""
    for key, field in section.model_fields.items():
        if hasattr(field.annotation, "model_fields"):
            yield from _dotted_keys(field.annotation, f"{above}.{key}")
        else:
            yield f"{above}.{key}"


DOTTED_KEYS = [key for name, section in SECTIONS.items() for key in _dotted_keys(section, name)]


def meant(key: str, valid: Iterable[str]) -> str:
    """A guess at an unknown key, which is often a setting that lacks its section."""
    inside = " or ".join(f"'{one}'" for one in DOTTED_KEYS if one.endswith(f".{key}"))
    return f"Did you mean {inside}?" if inside else suggest(key, valid)


def joined(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    both = {**under, **over}
    for key in under.keys() & over.keys():
        if isinstance(under[key], dict) and isinstance(over[key], dict):
            both[key] = joined(under[key], over[key])
    return dict(sorted(both.items()))


def laid_over(base: S, own: Mapping[str, Any]) -> S:
    return type(base).model_validate(joined(base.model_dump(exclude_unset=True), own))


def checked(section: str, written: Any, base: Section | None = None) -> dict[str, Any]:
    """The keys that a system writes under `section`, validated and in the form of JSON."""
    try:
        whole = laid_over(base, written) if base else SECTIONS[section].model_validate(written)
    except ValidationError as invalid:
        key, problem = explain(invalid.errors()[0])
        raise BadKey(problem, section, *key) from None
    return joined({}, whole.model_dump(mode="json", exclude_unset=True))
