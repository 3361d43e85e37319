"""Reads settings that an earlier release stored, whatever today's defaults are.

Stored settings lack the keys that were added later, and up to results format 2 they also lacked
each key that had its default. first_defaults.json says what such a key stood for. A new key gets
an entry there, with the value that does what shortmt did without it. No entry ever changes.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict

from shortmt.extensions import Configured
from shortmt.files import read_json
from shortmt.sections import Section

TABLE = Path(__file__).with_suffix(".json")
Values = dict[str, Any]
Registries = Sequence[Mapping[str, Any]]


class StoredSettings(Section):
    """Settings that are written down whole, for a later release to read."""

    # A command starts sooner if only the classes that it uses get a validator.
    model_config = ConfigDict(defer_build=True)

    version: ClassVar[int]
    """Raised when a change to the code changes what these settings give."""
    registries: ClassVar[Registries]
    """Where the extensions that it names are found."""

    def unused(self) -> dict[str, Any]:
        """The keys of its sections that play no part here, as pydantic's `exclude`."""
        return {}

    def resolved(self) -> Values:
        """Every setting that the results depend on, whether or not it has its default."""
        return self.model_dump(mode="json", exclude=self.unused())


S = TypeVar("S", bound=StoredSettings)


@cache
def _table() -> dict[str, Values]:
    return dict(read_json(TABLE))


def _extension(stored: Configured, registries: Registries) -> BaseModel | None:
    """None if it is a plug-in's that is missing here."""
    return next((stored.load(kind) for kind in registries if stored.name in kind), None)


def _fill(value: Any, stored: Any, whole: Any, registries: Registries) -> None:
    """In `whole`, which is the dump of `value`, correct each key that `stored` lacks."""
    if isinstance(value, Configured):
        if extension := _extension(value, registries):
            whole["values"] = extension.model_dump(mode="json")
            _fill(extension, value.values, whole["values"], registries)
    elif isinstance(value, BaseModel) and isinstance(stored, dict):
        known = _table().get(type(value).__name__, {}) | stored
        for key in whole.keys() & known.keys():
            own = getattr(value, key, None)
            if key in stored or (isinstance(own, BaseModel) and known[key] is not None):
                _fill(own, known[key], whole[key], registries)
            else:
                whole[key] = known[key]
    elif isinstance(value, list | tuple) and isinstance(stored, list):
        for item, own, dump in zip(value, stored, whole, strict=False):
            _fill(item, own, dump, registries)
    elif isinstance(value, dict) and isinstance(stored, dict):
        for key in value.keys() & stored.keys() & whole.keys():
            _fill(value[key], stored[key], whole[key], registries)


def resolved(kind: type[StoredSettings], stored: Values) -> Values:
    """A stored job's settings with every key. Raises `ValidationError` if they are damaged."""
    job = kind.model_validate(stored)
    _fill(job, stored, whole := job.resolved(), kind.registries)
    return whole


def stored_job(kind: type[S], stored: Values) -> S:
    """The job that `stored` stood for when it was written."""
    return kind.model_validate(resolved(kind, stored))


def _left_out(value: Any, whole: Any, registries: Registries) -> Any:
    if isinstance(value, Configured) and (extension := _extension(value, registries)):
        return whole | {"values": _left_out(extension, whole["values"], registries)}
    if isinstance(value, BaseModel):
        first = _table().get(type(value).__name__, {})
        short = {key: _left_out(getattr(value, key), own, registries) for key, own in whole.items()}
        return {key: own for key, own in short.items() if key not in first or own != first[key]}
    if isinstance(value, list | tuple):
        return [_left_out(*both, registries) for both in zip(value, whole, strict=False)]
    return whole


def left_out(job: StoredSettings, whole: Values) -> Any:
    """`whole`, which is the dump of `job`, without the keys that format 2 left out."""
    return _left_out(job, whole, job.registries)
