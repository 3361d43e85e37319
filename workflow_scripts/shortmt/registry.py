"""Classes by name: the form of the registries of back ends, remedies, analyses and metrics.

Another package adds a class through an entry point in the registry's group.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any, TypeVar, cast

from shortmt.errors import UserError

T = TypeVar("T")


def load(reference: Any) -> Any:
    """Import the object that `module:name` names inside shortmt. Return a non-string as it is."""
    if not isinstance(reference, str):
        return reference
    module, _, name = reference.partition(":")
    return getattr(import_module(f"shortmt.{module}"), name)


def merged(what: str, parts: Iterable[Mapping[str, T]]) -> dict[str, T]:
    """Merge the definitions of several extensions. A name defined twice raises `UserError`."""
    found: dict[str, T] = {}
    for part in parts:
        if twice := part.keys() & found.keys():
            raise UserError(
                f"The {what} '{min(twice)}' is defined twice. Rename it in the plug-in that adds "
                "it, or uninstall that plug-in."
            )
        found |= part
    return found


_entry_points = cache(entry_points)  # Finding them scans every package.


class Registry(Mapping[str, type[T]]):
    """Classes by name. Each is imported when it is first asked for."""

    def __init__(self, group: str, built_in: dict[str, str]) -> None:
        self.group, self.built_in = group, built_in
        self._loaded: dict[str, type[T]] = {}

    @cached_property
    def _references(self) -> dict[str, Any]:
        added = sorted(_entry_points().select(group=self.group), key=lambda one: one.name)
        for one in added:
            if not re.fullmatch(r"[a-z][a-z0-9_]*", one.name):
                raise UserError(
                    f"The entry point '{one.name}' in {self.group} needs another name. Use small "
                    "letters, digits and '_'."
                )
        return merged("entry point", [self.built_in, *({one.name: one} for one in added)])

    def __getitem__(self, name: str) -> type[T]:
        if name not in self._loaded:
            self._loaded[name] = self._load(name)
        return self._loaded[name]

    def _load(self, name: str) -> type[T]:
        if name in self.built_in:
            found = load(self.built_in[name])
        else:
            entry_point = self._references[name]
            try:
                found = entry_point.load()
            except Exception as error:  # Another package's code can raise anything.
                raise UserError(
                    f"The plug-in {entry_point.value} cannot be loaded ({error!r}). Mend it, or "
                    "uninstall its package."
                ) from error
        found.name = name
        return cast(type[T], found)

    def __iter__(self) -> Iterator[str]:
        return iter(self._references)

    def __len__(self) -> int:
        return len(self._references)
