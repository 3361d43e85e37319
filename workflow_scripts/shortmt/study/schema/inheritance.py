"""What a system takes over from its `base`, and the settings that would have no effect on it."""

from collections.abc import Mapping

from shortmt.errors import suggest
from shortmt.extensions import keys_of, sections_of
from shortmt.remedies.registry import REMEDIES
from shortmt.sections import BadKey
from shortmt.study.schema.overrides import DECODING_SECTIONS, EXTENSIONS, OF_A_PAIR, joined
from shortmt.study.schema.systems import System
from shortmt.systems.registry import BACKENDS
from shortmt.systems.settings import HuggingFace

# A model must be fed as it was trained, so a system takes over its parent's remedy for that.
_FEEDING = [one for one in REMEDIES.values() if "prefix" in one.hooks]
_NOT_NEURAL = [one for one in BACKENDS.values() if one.kind != "neural"]
INHERITED_KEYS = {"architecture", *keys_of(_FEEDING), *keys_of(_NOT_NEURAL)}
FED_SECTIONS = sections_of(_FEEDING)
# The keys of `model` that leave the shape of the weights as it is.
DROPOUTS = ("dropout", "attention_dropout", "activation_dropout")


def _misfit(system: System, parent: System | None, section: str, key: str) -> str | None:
    """Why a setting would have no effect on the system, with the cure. None if it has one."""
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
        if parent and section in FED_SECTIONS:
            return f"this is taken over from '{parent.name}'. Remove it."
        if section == "finetune" and (key == "pretrained") != bool(system.pretrained):
            ours = "a model that the study trains"
            if system.pretrained:
                return f"this is for fine-tuning {ours}, and the base is pretrained. Remove this."
            return f"this is for fine-tuning a pretrained one, and the base is {ours}. Remove this."
        return None
    if section == "decoding":
        return None
    if not system.trains:
        return "a pretrained model is used as it is. Remove this."
    if (section, key) == ("training", "max_repeats"):  # It belongs to upsampling.
        return None
    if system.pretrained:
        return f"a pretrained base ignores `{section}`. Use the keys of `finetune.pretrained`."
    if system.architecture == "lstm" and section != "lstm":
        return f"an LSTM ignores `{section}`. Use the keys of `lstm`."
    if system.architecture != "lstm" and section == "lstm":
        return "this system is a Transformer. Add `architecture: lstm`, or remove this."
    if parent and section == "model" and key not in DROPOUTS:
        return f"a fine-tuned model keeps the architecture of '{parent.name}'. Remove this."
    return None


def _check_base(system: System, base: System, *key: str) -> None:
    """Raise `BadKey` at `key` if `system` cannot fine-tune `base`."""
    if base.pretrained is None:
        if base.architecture != "transformer":
            raise BadKey("only a Transformer can be fine-tuned.", *key)
        if system.lora:
            cause = f"LoRA needs a `pretrained` base, and the study trains '{base.name}'"
            raise BadKey(f"{cause}. Remove this.", "lora")
        return
    if not all(isinstance(model, HuggingFace) for model in base.pretrained.values()):
        raise BadKey(
            f"'{base.name}' is a fairseq checkpoint from outside the study, which cannot be "
            "fine-tuned. Start from a Hugging Face model, or from one that the study trains.",
            *key,
        )
    for remedy in system.using("start", "training"):
        if remedy is not REMEDIES["finetune"]:
            message = f"this sets options of fairseq, which does not train '{base.name}'."
            raise BadKey(f"{message} Remove it.", system.key_of(remedy))


def _parent_of(system: System, done: Mapping[str, System], every: list[System]) -> System | None:
    if (name := system.parent) is None:
        return None
    key = ("base",) if system.base else ()
    if name not in done:
        if point := next((one for one in done.values() if one.listed_as == name), None):
            cure = f"one of its points, such as '{point.name}'"
            if point.borrows and (point.chooses or system.continues):
                cure = f"'{point.base}', whose model its points share"
            raise BadKey(
                f"it starts from '{name}', a grid whose point is chosen only when it has run. Set "
                f"`base` to {cure}.",
                *key,
            )
        is_later = any(name in (one.name, one.listed_as) for one in every)
        cure = "Put that first." if is_later else f"Add it. {suggest(name, done)}"
        raise BadKey(f"it starts from '{name}', which is not before it. {cure}", *key)
    parent = done[name]
    is_unfit = parent.kind == "ready-made" or (system.continues and parent.kind != "neural")
    if is_unfit or (parent.borrows and (parent.chooses or system.continues)):
        raise BadKey(f"'{name}' has no neural model of its own. Set another `base`.", *key)
    if system.continues:
        _check_base(system, parent, *key)
    if parent.using("prefix") and system.translates_text:
        raise BadKey(f"'{name}' is fed context, which this system's remedies cannot be.", *key)
    if parent.keeps_remedies:
        message = f"'{name}' has remedies that this would not inherit. Set another `base`."
        raise BadKey(message, *key)
    return parent


def _inheriting(system: System, parent: System) -> System:
    fixed = INHERITED_KEYS | ({"pretrained"} if system.continues else set())
    for key in system.own_keys.keys() & fixed:
        if getattr(system, key) != getattr(parent, key):
            raise BadKey(f"this is taken over from '{parent.name}'. Remove it.", key)
    wrapping = keys_of(parent.using("around"))
    keys = {key: getattr(parent, key) for key in fixed | (wrapping - system.model_fields_set)}
    # A parent that itself borrows has no model, so the two share its base.
    base = parent.base if parent.borrows else parent.name
    system = system.model_copy(update={"base": base, **keys})
    sections = {"decoding", *FED_SECTIONS, *sections_of(system.using("around"))}
    sections |= {"candidates"} if system.chooses else set()
    sections |= {"model", "training"} if system.continues else set()
    settings = {
        key: joined(own, system.settings.get(key, {}))
        for key, own in parent.settings.items()
        if key in sections
    }
    system = system.model_copy(update={"settings": system.settings | settings})
    system.check_keys()
    return system


def with_inherited(system: System, done: Mapping[str, System], every: list[System]) -> System:
    """Fill in what a system inherits from its parent, which must be among those `done`."""
    if system.name.lower() in map(str.lower, done):
        raise BadKey(f"'{system.name}' is listed twice. Remove one.")
    if parent := _parent_of(system, done, every):
        system = _inheriting(system, parent)
    for section, own in system.settings.items():
        inherited = parent.settings.get(section, {}) if parent else {}
        for key in (key for key in own if key not in inherited or own[key] != inherited[key]):
            if problem := _misfit(system, parent, section, key):
                raise BadKey(problem, section, key)
    return system
