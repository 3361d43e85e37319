"""Controls: a remedy that is fine-tuned, or has updates of its own, is judged against none.

A system's control has the same updates and all the same keys, but no remedy in any step of its
training other than fine-tuning itself. If the system only decodes with such a model, its
control decodes in the same way with that model's control.
"""

from collections.abc import Sequence
from itertools import count
from typing import Any

from shortmt.extensions import keys_of, sections_of
from shortmt.remedies.base import IN_TRAINING, Remedy
from shortmt.remedies.registry import REMEDIES
from shortmt.statistics.plans import LONGEST_NAME
from shortmt.study.schema.overrides import dotted
from shortmt.study.schema.systems import System

_IN_TRAINING = [
    one for one in REMEDIES.values() if one.hooks & IN_TRAINING and "start" not in one.hooks
]
_KEYS = keys_of(_IN_TRAINING)
_OF_UPSAMPLING = "training.max_repeats"
_LENGTHS = {"training.updates", "lstm.epochs"}


def _is_of_a_remedy(key: str) -> bool:
    return key.partition(".")[0] in _KEYS | sections_of(_IN_TRAINING) or key == _OF_UPSAMPLING


def _keys(system: System) -> dict[str, Any]:
    return system.own_keys | dict(dotted(system.settings))


def _without(system: System, remedies: Sequence[type[Remedy]], *settings: str) -> System:
    """The system without these remedies' keys and sections, nor these dotted `settings`."""
    changes = {key: default for one in remedies for key, default in one.defaults().items()}
    kept = {
        section: {key: value for key, value in own.items() if f"{section}.{key}" not in settings}
        for section, own in system.settings.items()
        if section not in sections_of(remedies)
    }
    changes["settings"] = {section: own for section, own in kept.items() if own}
    return system.model_copy(update=changes)


def _without_remedies(system: System) -> System:
    """The system with no remedy in its own step of training."""
    has_some = system.own_keys.keys() & _KEYS
    return _without(system, _IN_TRAINING, _OF_UPSAMPLING) if has_some else system


class Controls:
    """Finds each system's control, and adds those that are missing.

    The systems must have inherited their keys.
    """

    def __init__(self, systems: Sequence[System]) -> None:
        self.systems = {system.name: system for system in systems}
        self.names: dict[str, str] = {}
        """The name of each system's control, for those that have one."""
        self._keys = {system.name: _keys(system) for system in systems}
        listed = (one for one in systems if one.listed_as == "baseline")
        self._baseline = next(listed, systems[0]).listed_as if systems else ""
        # Grids come last, so that a control which a listed system needs is listed too.
        for system in sorted(systems, key=lambda one: bool(one.point)):
            self._natural(system)

    def _like(self, wanted: System) -> str | None:
        keys = _keys(wanted)
        return next((name for name, own in self._keys.items() if own == keys), None)

    def _natural(self, system: System) -> str:
        """The name of the system that is like this one without remedies. It may be this one."""
        if not system.base:
            return self._from_scratch(system)
        base = self.systems[system.base]
        if not base.base:
            self._from_scratch(base)
        if not (system.continues or base.continues or base.name in self.names):
            return system.name
        wanted = _without_remedies(system).model_copy(update={"base": self._natural(base)})
        if system.using("prefix") and not self.systems[str(wanted.base)].using("prefix"):
            wanted = _without(wanted, wanted.using("prefix"))
        if _keys(wanted) == self._keys[system.name]:
            return system.name
        is_chain = system.continues and wanted.base != system.base
        name = self._like(wanted) or self._add(wanted, "-chain-control" if is_chain else "-control")
        self.names[system.name] = name
        return name

    def _from_scratch(self, system: System) -> str:
        plain = _without_remedies(system)
        if not self._keys[system.name].keys() & _LENGTHS or system.listed_as == self._baseline:
            # It trains as long as the baseline, so it is worth no second training.
            return system.name if plain is system else self._like(plain) or system.name
        plain = _without(plain, plain.using("prefix"))
        if _keys(plain) == self._keys[system.name]:
            return system.name
        name = self._like(plain) or self._add(plain, "-control")
        if self.systems[name].listed_as != self._baseline:
            self.names[system.name] = name
        return name

    def _add(self, control: System, suffix: str) -> str:
        point = control.point
        if point:  # Points that differ only in a remedy share a control.
            point = point.serving(key for key in point.values if not _is_of_a_remedy(key))
        every = self.systems.values()
        taken = {name.lower() for one in every for name in (one.name, one.listed_as)}
        suffixes = (suffix if n == 1 else f"{suffix}{n}" for n in count(1))
        names = (
            point.name(end) if point else control.name[: LONGEST_NAME - len(end)] + end
            for end in suffixes
        )
        name = next(name for name in names if name.lower() not in taken)
        changes = {"name": name, "point": point if point and point.values else None}
        self.systems[name], self._keys[name] = control.model_copy(update=changes), _keys(control)
        return name
