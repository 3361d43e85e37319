"""The sections of a study that one system can set for itself, and the systems that each fits."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import ValidationError

from shortmt.errors import suggest
from shortmt.extensions import Extension
from shortmt.remedies.registry import REMEDIES
from shortmt.remedies.settings import Candidates
from shortmt.sections import BadKey, Section, explain
from shortmt.systems.registry import BACKENDS
from shortmt.systems.settings import Decoding
from shortmt.training.settings import Lstm, Model, Training

if TYPE_CHECKING:
    from shortmt.study.systems import System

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
# The sections that act on a finished model.
DECODING_SECTIONS = {"decoding", "candidates"} | {
    key for one in REMEDIES.values() if "training" not in one.needs for key in one.study_keys()
}
SHARED = ("prepare", "buckets", "scoring", "statistics", "seeds", "resources")
# The keys of `model` that leave the shape of the weights as it is.
DROPOUTS = ("dropout", "attention_dropout", "activation_dropout")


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


def _keys_of(section: Any, above: str) -> Iterator[str]:
    """The dotted keys of a section, and of the sections inside it."""
    for key, field in section.model_fields.items():
        is_section = hasattr(field.annotation, "model_fields")
        yield from (
            _keys_of(field.annotation, f"{above}.{key}") if is_section else [f"{above}.{key}"]
        )


DOTTED_KEYS = [key for name, section in SECTIONS.items() for key in _keys_of(section, name)]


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


def misfits(system: "System", parent: "System | None") -> Iterator[BadKey]:
    """The settings of a system that would have no effect on it, each with the cure."""
    for section, own in system.settings.items():
        inherited = parent.settings.get(section, {}) if parent else {}
        for key in (key for key in own if key not in inherited or own[key] != inherited[key]):
            if problem := _misfit(system, parent, section, key):
                yield BadKey(problem, section, key)


def _misfit(system: "System", parent: "System | None", section: str, key: str) -> str | None:
    if (section, key) == ("candidates", "sharpness"):
        return None if system.mbr else "only `mbr` reads this. Add that, or remove this."
    if section == "candidates":
        return None if system.chooses else "nothing reranks. Add `mbr` or `length_reward`."
    if section in OF_A_PAIR and system.kind != "neural":
        return f"the back end `{system.backend.name}` does not read `{section}`. Remove this."
    if parent and system.borrows and section not in DECODING_SECTIONS:
        return (
            f"this system uses the model of '{parent.name}' as it is. Remove this, or remove "
            "`base` so that it trains its own."
        )
    if section in EXTENSIONS:
        if not EXTENSIONS[section].is_chosen_by(system):
            keys = " or ".join(f"`{one}`" for one in list(EXTENSIONS[section].system_keys())[:1])
            return f"this configures something that the system does not use. Set {keys} too."
        if parent and section == "memory":
            return f"this is taken over from '{parent.name}'. Remove it."
        if section == "finetune" and (key == "pretrained") != bool(system.pretrained):
            ours = "a model that the study trains"
            wanted, found = (
                (ours, "pretrained") if system.pretrained else ("a pretrained one", ours)
            )
            return f"this is for fine-tuning {wanted}, and the base is {found}. Remove this."
        return None
    if section == "decoding":
        return None
    if not system.trains:
        return "a pretrained model is used as it is. Remove this."
    if (section, key) == ("training", "max_repeats"):  # It belongs to upsampling.
        return None
    if system.pretrained:
        return f"a pretrained base ignores `{section}`. Use the keys of `finetune.pretrained`."
    if system.architecture == "lstm":
        return (
            None if section == "lstm" else f"an LSTM ignores `{section}`. Use the keys of `lstm`."
        )
    if section == "lstm":
        return "this system is a Transformer. Add `architecture: lstm`, or remove this."
    if parent and section == "model" and key not in DROPOUTS:
        return f"a fine-tuned model keeps the architecture of '{parent.name}'. Remove this."
    return None
