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

if TYPE_CHECKING:
    from shortmt.study.systems import System

_ADDING = (one for one in REMEDIES.values() if "data" in one.hooks)
MIX_KEYS = {"sampling", "temperature", "thin"}.union(*(one.system_keys() for one in _ADDING))


def control_keys(keys: Mapping[str, Any]) -> dict[str, Any] | None:
    """The keys of a system's control. None unless the system is fine-tuned on a changed mix."""
    if not (keys.get("finetune") and keys.keys() & MIX_KEYS):
        return None
    return {key: value for key, value in keys.items() if key not in MIX_KEYS}


def _lacks_control(system: System, systems: Sequence[System]) -> bool:
    wanted = control_keys(system.own_keys)
    return wanted is not None and all(one.own_keys != wanted for one in systems)


def _control_of(system: System) -> System:
    natural = {key: type(system).model_fields[key].default for key in MIX_KEYS}
    return system.model_copy(update=natural | {"name": f"{system.name[:56]}-control"})


def with_controls(systems: Sequence[System]) -> list[System]:
    """Append the controls that are missing, after the systems have inherited their keys.

    A system that earlier releases could run gets none, or a finished study would train again.
    `missing_controls` warns of those.
    """
    found = list(systems)
    for index, system in enumerate(systems):
        if (system.pretrained or "case" in system.own_keys) and _lacks_control(system, found):
            control = _control_of(system)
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
