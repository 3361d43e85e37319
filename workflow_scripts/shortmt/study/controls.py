"""Controls: fine-tuning trains for longer, so a new mix of pairs is judged against the natural one.

A system's control is fine-tuned from the same base for the same updates, and has all the same keys
but those that change the mix.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from shortmt.registry import REMEDIES
from shortmt.study.base import BadKey
from shortmt.study.overrides import dotted

if TYPE_CHECKING:
    from shortmt.study.systems import System

_ADDING = [one for one in REMEDIES.values() if "data" in one.hooks]
MIX_KEYS = {"sampling", "temperature", "thin"}.union(*(one.system_keys() for one in _ADDING))
_MIX_SECTIONS = {key for one in _ADDING for key in one.study_keys()}


def _changes_the_mix(key: str) -> bool:
    return key.partition(".")[0] in MIX_KEYS | _MIX_SECTIONS or key == "training.max_repeats"


def control_keys(keys: Mapping[str, Any]) -> dict[str, Any] | None:
    """The keys of a system's control. None unless the system is fine-tuned on a changed mix."""
    if not (keys.get("finetune") and keys.keys() & MIX_KEYS):
        return None
    return {key: value for key, value in keys.items() if not _changes_the_mix(key)}


def _keys(system: System) -> dict[str, Any]:
    return system.own_keys | dict(dotted(system.settings))


def _having(keys: Mapping[str, Any] | None, systems: Sequence[System]) -> System | None:
    return next((one for one in systems if _keys(one) == keys), None)


def _lacks_control(system: System, systems: Sequence[System]) -> bool:
    wanted = control_keys(_keys(system))
    return wanted is not None and not _having(wanted, systems)


def _control_of(system: System) -> System:
    changes = {key: type(system).model_fields[key].default for key in MIX_KEYS}
    kept = {
        section: {key: v for key, v in own.items() if not _changes_the_mix(f"{section}.{key}")}
        for section, own in system.settings.items()
    }
    changes["settings"] = {section: own for section, own in kept.items() if own}
    changes["name"] = f"{system.name[:56]}-control"
    if system.point:  # Points that differ only in the mix share a control.
        point = system.point.serving(k for k in system.point.values if not _changes_the_mix(k))
        changes |= {"name": point.name("-control"), "point": point if point.values else None}
    return system.model_copy(update=changes)


def _missing_control(system: System, systems: Sequence[System]) -> System | None:
    if not (system.point and system.borrows):
        is_new = system.pretrained or system.point or "case" in system.own_keys
        return _control_of(system) if is_new and _lacks_control(system, systems) else None
    # A point's control decodes as the point does, with the control of the model that it uses.
    model = next(one for one in systems if one.name == system.base)
    if model.listed_as != system.listed_as:
        return None
    base = _having(control_keys(_keys(model)), systems)
    control = base and _control_of(system).model_copy(update={"base": base.name})
    return control if control and not _having(_keys(control), systems) else None


def with_controls(systems: Sequence[System]) -> list[System]:
    """Append the controls that are missing, after the systems have inherited their keys.

    A system that earlier releases could run gets none, or a finished study would train again.
    `missing_controls` warns of those.
    """
    found = list(systems)
    # Grids come last, so that a control which a listed system needs is listed too.
    for index, system in sorted(enumerate(systems), key=lambda one: bool(one[1].point)):
        if control := _missing_control(system, found):
            if any(one.name.lower() == control.name.lower() for one in found):
                raise BadKey(
                    f"its control is to be called '{control.name}', but that is a system with "
                    "other keys. Rename one of the two.",
                    index,
                )
            found.append(control)
    return found


def missing_controls(systems: Sequence[System]) -> Iterator[str]:
    """A warning for each control that the study lacks, with the line that adds it."""
    found = list(systems)
    for system in systems:
        if _lacks_control(system, found):
            found.append(control := _control_of(system))
            keys = control.model_dump(mode="json", exclude={"name"}, exclude_defaults=True)
            written = "".join(f", {key}: {json.dumps(value)}" for key, value in keys.items())
            yield (
                f"{system.name} is trained for longer than {system.base}, which alone may explain "
                f"a gain. Add its control to `systems`: {{name: {control.name}{written}}}"
            )
