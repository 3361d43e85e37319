"""The remedies by name: all of them, and those that a command or a function can be given."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from shortmt.errors import UserError, suggest
from shortmt.registry import Registry
from shortmt.remedies.base import ON_TEXT, Remedy
from shortmt.sections import explain

# A system that uses several remedies applies them in this order, and undoes them in reverse.
REMEDIES: Registry[Remedy] = Registry(
    "shortmt.remedies",
    {
        "upsample": "remedies.upsample:Upsampling",
        "memory": "remedies.memory:TranslationMemory",
        "fragments": "remedies.fragments:AddFragments",
        "case": "remedies.case:CaseCopies",
        "finetune": "remedies.finetune:FineTuning",
        "length_reward": "remedies.length_reward:LengthReward",
        "mbr": "remedies.mbr:MinimumBayesRisk",
        "thin": "remedies.thin:Thinning",
        "lookup": "remedies.lookup:Lookup",
        "guard": "remedies.guard:Guard",
        "protect": "remedies.protect:Protect",
        "normalise": "remedies.normalise:Normalise",
        "in_context": "remedies.in_context:InContext",
        "contrastive": "remedies.contrastive:Contrastive",
    },
)

Named = Iterable[str] | Mapping[str, Mapping[str, Any] | None]
"""Names, or for each name the keys of its section in a study."""
NONE = "none"
"""Named in the place of a remedy, it leaves out those that `translate` adds unasked."""


def _switches() -> dict[str, tuple[str, dict[str, Any]]]:
    """For each remedy that needs only a translator: its name in the registry, and its keys."""
    found: dict[str, tuple[str, dict[str, Any]]] = {}
    for name, remedy in REMEDIES.items():
        if remedy.hooks <= ON_TEXT:
            flags = [k for k, field in remedy.system_keys().items() if field.annotation is bool]
            own = remedy.systems or ({name: dict.fromkeys(flags, True)} if flags else {})
            found |= {system: (name, keys) for system, keys in own.items()}
    return found


def _settings_by_name(named: Named) -> Mapping[str, Mapping[str, Any] | None]:
    named = [named] if isinstance(named, str) else named
    return named if isinstance(named, Mapping) else dict.fromkeys(named)


def for_translating(named: Named, has_contexts: bool) -> Named:
    """Add `protect` unless `none` is named, and `context` if the user gives contexts."""
    wanted = dict(_settings_by_name(named))
    if NONE not in wanted:
        wanted.setdefault("protect", None)
    if has_contexts:
        wanted.setdefault("context", None)
    return wanted


def remedies_named(named: Named) -> list[Remedy]:
    """The remedies in the order in which they apply, whatever the order of `named`."""
    wanted, found = dict(_settings_by_name(named)), {}
    if wanted.pop(NONE, None):
        raise UserError(f"The remedy '{NONE}' has no settings. Remove them.")
    switches = _switches() if wanted else {}
    for name, settings in wanted.items():
        if name not in switches:
            if any(name in remedy.systems for remedy in REMEDIES.values()):
                raise UserError(f"The remedy '{name}' needs a study. List it under `systems`.")
            raise UserError(f"There is no remedy '{name}'. {suggest(name, [*switches, NONE])}")
        registered, keys = switches[name]
        try:
            values = keys | ({"settings": settings} if settings else {})
            found[registered] = REMEDIES[registered].model_validate(values)
        except ValidationError as invalid:
            problems = map(explain, invalid.errors())
            lines = (f"{'.'.join(map(str, [name, *key[1:2]]))}: {text}" for key, text in problems)
            raise UserError("\n".join(lines)) from None
    return [found[name] for name in REMEDIES if name in found]
