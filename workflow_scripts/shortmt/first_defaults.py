"""Reads settings that an earlier release stored, whatever today's defaults are.

Stored settings lack the keys that were added later, and up to results format 2 they also lacked
each key that had its default. first_defaults.json says what such a key stood for. A new key gets
an entry there, with the value that does what shortmt did without it. No entry ever changes.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from shortmt.extensions import Configured
from shortmt.files import read_json
from shortmt.remedies.registry import REMEDIES
from shortmt.study.jobs import Job
from shortmt.systems.registry import BACKENDS

TABLE = Path(__file__).with_suffix(".json")
Values = dict[str, Any]
J = TypeVar("J", bound=Job)


@cache
def _table() -> dict[str, Values]:
    return dict(read_json(TABLE))


def _extension(stored: Configured) -> BaseModel | None:
    """None if it is a plug-in's that is missing here."""
    kinds: list[Any] = [BACKENDS, REMEDIES]
    return next((stored.load(kind) for kind in kinds if stored.name in kind), None)


def _members(value: Any, *dumps: Any) -> Iterator[tuple[Any, ...]]:
    """Each item of a list or a mapping, with its counterpart in each of `dumps`."""
    if isinstance(value, list | tuple):
        yield from zip(value, *dumps, strict=False)
    elif isinstance(value, dict):
        for key, item in value.items():
            if all(key in dump for dump in dumps):
                yield item, *(dump[key] for dump in dumps)


def _fill(value: Any, stored: Any, whole: Any) -> None:
    """In `whole`, which is the dump of `value`, correct each key that `stored` lacks."""
    if isinstance(value, Configured):
        if extension := _extension(value):
            whole["values"] = extension.model_dump(mode="json")
            _fill(extension, value.values, whole["values"])
    elif isinstance(value, BaseModel) and isinstance(stored, dict):
        known = _table().get(type(value).__name__, {}) | stored
        for key in whole.keys() & known.keys():
            own = getattr(value, key, None)
            if key in stored or (isinstance(own, BaseModel) and known[key] is not None):
                _fill(own, known[key], whole[key])
            else:
                whole[key] = known[key]
    elif isinstance(stored, list | dict):
        for members in _members(value, stored, whole):
            _fill(*members)


def resolved(kind: type[Job], stored: Values) -> Values:
    """A stored job's settings with every key. Raises `ValidationError` if they are damaged."""
    job = kind.model_validate(stored)
    _fill(job, stored, whole := job.resolved())
    return whole


def stored_job(kind: type[J], stored: Values) -> J:
    """The job that `stored` stood for when it was written."""
    return kind.model_validate(resolved(kind, stored))


def left_out(value: Any, whole: Any) -> Any:
    """`whole`, which is the dump of `value`, without the keys that format 2 left out."""
    if isinstance(value, Configured) and (extension := _extension(value)):
        return whole | {"values": left_out(extension, whole["values"])}
    if isinstance(value, BaseModel):
        first = _table().get(type(value).__name__, {})
        short = {key: left_out(getattr(value, key), own) for key, own in whole.items()}
        return {key: own for key, own in short.items() if key not in first or own != first[key]}
    if isinstance(value, list | tuple):
        return [left_out(*members) for members in _members(value, whole)]
    return whole
