"""Fans a system with a `grid` out into its points: one system for each combination of values."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from itertools import product
from math import prod
from typing import Any

from pydantic import ValidationError

from shortmt.sections import BadKey, Key, below, explain
from shortmt.statistics.plans import BASELINE, GridPoint
from shortmt.study.schema import overrides
from shortmt.study.schema.controls import Controls
from shortmt.study.schema.inheritance import with_inherited
from shortmt.study.schema.overrides import DECODING_KEYS, DECODING_SECTIONS, DOTTED_KEYS, SECTIONS
from shortmt.study.schema.systems import BUILT_IN, KNOBS, NOT_REMEDIES, RESERVED, System

MOST_POINTS = 64
Written = dict[str, Any]


def _path(key: str) -> list[str]:
    """Where a grid's key lies in a system."""
    head, *rest = key.split(".")
    return ["settings", head, *rest] if rest and head in SECTIONS else [head, *rest]


def _value(written: Any, key: str) -> Any:
    for part in _path(key):
        written = written.get(part) if isinstance(written, dict) else None
    return written


def _check_grid(system: System, written: Written) -> None:
    own = [key for key in System.model_fields if key not in (*NOT_REMEDIES, "base")]
    valid = [*own, *DOTTED_KEYS]
    for key, values in system.grid.items():
        head = _head(key)
        if key not in valid and (head in SECTIONS or not isinstance(written.get(head), dict)):
            raise BadKey(f"a grid cannot vary this. {overrides.meant(key, valid)}", "grid", key)
        if not isinstance(values, list) or not values:
            raise BadKey("give a list of the values to try, such as `[2, 5]`.", "grid", key)
        for index, value in enumerate(values):
            if isinstance(value, dict):
                message = f"vary the keys of a mapping one by one, as in `{key}.KEY: [...]`."
                raise BadKey(message, "grid", key, index)
        fixed = _value(written, key)
        is_implied = fixed == BUILT_IN.get(system.name, {}).get(key) or key in system.settings
        if fixed is not None and not is_implied:
            raise BadKey("the system also sets this outside `grid`. Keep one.", "grid", key)
    if (size := prod(map(len, system.grid.values()))) > MOST_POINTS:
        message = f"this has {size:,} points, and the limit is {MOST_POINTS}. Try fewer values."
        raise BadKey(message, "grid")


def _with_values(written: Written, values: Mapping[str, Any]) -> Written:
    point = deepcopy(written)
    for key, value in values.items():
        *above, end = _path(key)
        inner = point
        for part in above:
            inner = inner.setdefault(part, {})
        inner[end] = value
    for section in filter(overrides.switch_of, list(point.get("settings", ()))):
        if not point.setdefault(section, True) and section in values:  # The grid turns it off.
            del point["settings"][section]
    return point


def _in_grid(key: Key, varied: Collection[str]) -> Key:
    """The place of a point's key in the study file: under `grid`, if the grid varies it."""
    start = ".".join(map(str, key))
    return next((("grid", one) for one in varied if f"{one}.".startswith(f"{start}.")), key)


def _validated(written: Written, grid: System) -> System:
    try:
        return System.model_validate(written)
    except ValidationError as invalid:
        key, problem = explain(invalid.errors()[0])
        raise BadKey(problem, *_in_grid(key, grid.grid)) from None


def _check_meaning(point: System, grid: System) -> None:
    """Claims and readers rely on the reserved names, so their grids may only tune them."""
    keys, built_in = point.own_keys, BUILT_IN[grid.name]
    added = keys.keys() - grid.own_keys.keys() - KNOBS
    if added or any(keys.get(key) != value for key, value in built_in.items()):
        message = f"'{grid.name}' is built in, and this grid makes it something else. Rename it."
        raise BadKey(message, "grid")


def _split(written: Written, late: set[str]) -> tuple[Written, Written]:
    """A system's keys and settings that make its model, and those in `late`, which only use it."""
    settings = written.get("settings", {})
    early, rest = (
        {key: value for key, value in written.items() if (key in late) == side}
        | {"settings": {key: own for key, own in settings.items() if (key in late) == side}}
        for side in (False, True)
    )
    return early, rest


def _head(key: str) -> str:
    return key.partition(".")[0]


def _as_validated(point: System, keys: Iterable[str]) -> Written:
    """A point's values, so that 2 and 2.0 are one. A remedy that is off has no settings."""
    dump = point.model_dump(mode="json", by_alias=True)
    kept = (key for key in keys if key == _head(key) or dump.get(_head(key)) is not False)
    return {key: _value(dump, key) for key in kept}


def _points(system: System) -> Iterator[System]:
    """A grid's points. Those that differ only in decoding follow the model that they share."""
    written = system.model_dump(exclude_unset=True, by_alias=True, exclude={"grid", "choose_by"})
    _check_grid(system, written)
    keys, late = list(system.grid), DECODING_KEYS | DECODING_SECTIONS
    heads = set(map(_head, keys))
    only_decodes = {*heads, *system.own_keys, *system.settings} <= {*late, "base"}
    if only_decodes and system.name != BASELINE:
        written["base"] = system.base or BASELINE
    names: set[str] = set()
    for combination in product(*system.grid.values()):
        given = dict(zip(keys, combination, strict=True))
        mark = GridPoint(grid=system.name, values=given, choose_by=system.choose_by)
        own = _with_values(written, given) | {"point": mark}
        point = _validated(own | {"name": mark.name()}, system)
        if system.name in RESERVED:
            _check_meaning(point, system)
        values = _as_validated(point, keys)
        mark = mark.model_copy(update={"values": values})
        if (name := mark.name()) in names:
            if len(values) < len(keys):
                continue
            raise BadKey(f"two points would be '{name}'. Remove the repeated value.", "grid")
        names.add(name)
        after = late - point.training_remedies
        if point.has_model and after & heads and not point.keeps_remedies:
            early, own = _split(own, after)
            shared = mark.serving(key for key in values if _head(key) not in after)
            own["base"] = model = shared.name()
            mark = mark.model_copy(update={"shares": True})
            if model not in names:
                names.add(model)
                yield _validated(early | {"name": model, "point": shared}, system)
        yield _validated(own | {"name": name, "point": mark}, system)


def place_of(systems: Sequence[System], index: int, *key: str | int) -> Key:
    """The place in the study's list of a key of `systems[index]`, which may be a grid's point."""
    listed, name = list(dict.fromkeys(one.listed_as for one in systems)), systems[index].listed_as
    own = (one.point for one in systems if one.point and one.listed_as == name)
    return (listed.index(name), *_in_grid(key, [k for point in own for k in point.values]))


def fanned_out(written: list[System]) -> list[System]:
    """The systems that a study runs: grids are replaced by their points, and all keys inherited."""
    systems: list[System] = []
    for index, system in enumerate(written):
        taken = {one.listed_as.lower() for one in systems}
        if not system.point and system.name.lower() in taken:
            raise BadKey(f"'{system.name}' is listed twice. Remove one.", index)
        with below(index):
            systems += _points(system) if system.grid else [system]
    done: dict[str, System] = {}
    for index, system in enumerate(systems):
        try:
            done[system.name] = with_inherited(system, done, systems)
        except BadKey as error:
            raise BadKey(str(error), *place_of(systems, index, *error.key)) from None
    return list(Controls(list(done.values())).systems.values())
