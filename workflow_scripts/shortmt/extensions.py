"""What back ends, remedies and analyses have in common: each adds its own keys to the schema."""

from collections.abc import Iterable, Mapping
from copy import copy
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeVar, get_args, get_origin

from pydantic import create_model
from pydantic.fields import FieldInfo

from shortmt.errors import UserError
from shortmt.registry import merged
from shortmt.sections import Section

Ability = Literal["text", "n-best", "probabilities", "dropout", "states", "cells", "training"]
Kind = Literal["neural", "phrase-based", "ready-made", "external"]
Architecture = Literal["transformer", "lstm"]
ABILITIES: dict[Ability, str] = {
    "text": "translation of new text",
    "n-best": "n-best lists",
    "probabilities": "token probabilities",
    "dropout": "attention dropout",
    "states": "Transformer decoder states",
    "cells": "LSTM cell states",
    "training": "neural training",
}


class Keys(Section):
    """A system's keys. Each installed extension adds its own, so no class can list them."""

    if TYPE_CHECKING:

        def __getattr__(self, key: str) -> Any: ...


class Extension(Section):
    """A back end, remedy or analysis.

    Its field `settings` becomes a section of the study file. Every other field becomes a key
    of a system.
    """

    name: ClassVar[str]
    """The extension's name in its registry."""
    version: ClassVar[int] = 1
    """Raise this when a code change alters results, so that the extension's jobs run again."""
    section: ClassVar[str | None] = None
    """The key of `settings` in the study file: `name` by default, and no key if this is ""."""

    @classmethod
    def system_keys(cls) -> dict[str, FieldInfo]:
        return {key: field for key, field in cls.model_fields.items() if key != "settings"}

    @classmethod
    def study_keys(cls) -> dict[str, FieldInfo]:
        key = cls.name if cls.section is None else cls.section
        return {key: cls.model_fields["settings"]} if key and "settings" in cls.model_fields else {}

    @classmethod
    @cache  # A plan asks thousands of times which extensions a system has chosen.
    def defaults(cls) -> dict[str, Any]:
        """The keys of a system that does not use the extension."""
        fields = cls.system_keys().items()
        return {key: field.get_default(call_default_factory=True) for key, field in fields}

    @classmethod
    def is_chosen_by(cls, system: Keys) -> bool:
        return any(getattr(system, key) != default for key, default in cls.defaults().items())

    @classmethod
    def of(cls, sections: Section, system: Keys | None = None) -> Self:
        """Build the extension from its section among `sections` and, if given, a system's keys."""
        values = {key: getattr(system, key) for key in cls.system_keys() if system}
        for key in cls.study_keys():
            values["settings"] = getattr(sections, key)
        return cls.model_construct(**values)

    @classmethod
    def check(cls, system: Keys) -> None:
        """Raise `BadKey` if a system that chooses this extension cannot use it."""

    def local_files(self) -> list[Path]:
        """The user's files that the extension reads. If one changes, its jobs run again."""
        return []

    def configured(self) -> "Configured":
        return Configured(name=self.name, version=self.version, values=self.model_dump(mode="json"))


_E = TypeVar("_E", bound=Extension)


class Configured(Section):
    """An extension with its keys and settings, in the form in which a job stores it."""

    name: str
    """The extension's name in its registry."""
    version: int
    """The extension's version when the job was planned."""
    values: dict[str, Any]
    """Its keys and settings."""

    def load(self, registry: Mapping[str, type[_E]]) -> _E:
        if self.name not in registry:
            raise UserError(f"The plug-in that adds '{self.name}' is missing here. Install it.")
        return registry[self.name].model_validate(self.values)


def keys_of(extensions: Iterable[type[Extension]]) -> set[str]:
    return {key for one in extensions for key in one.system_keys()}


def sections_of(extensions: Iterable[type[Extension]]) -> set[str]:
    return {key for one in extensions for key in one.study_keys()}


def _holds_a_set(annotation: Any) -> bool:
    inner = [field.annotation for field in getattr(annotation, "model_fields", {}).values()]
    is_set = (get_origin(annotation) or annotation) in (set, frozenset)
    return is_set or any(map(_holds_a_set, [*get_args(annotation), *inner]))


def keys_added(level: Literal["system", "study"], *registries: Mapping[str, Any]) -> type[Section]:
    """A base class with all the keys that extensions add to a system, or to a study."""
    every = [one for registry in registries for one in registry.values()]
    fields = merged("key", (getattr(one, f"{level}_keys")() for one in every))
    # A set has another order in each process, so its jobs would never be up to date.
    for key, field in fields.items():
        if _holds_a_set(field.annotation):
            raise UserError(f"A plug-in's key `{key}` holds a set. Make it a list.")
    definitions: Any = {key: (field.annotation, copy(field)) for key, field in fields.items()}
    base = Keys if level == "system" else Section
    added: type[Section] = create_model(f"{level.title()}Keys", __base__=base, **definitions)
    return added


def refuse_taken_keys(section: type[Section]) -> None:
    """Raise `UserError` if a plug-in's key has the name of a key or method of `section`."""
    own = dict.fromkeys([*vars(section), *section.__annotations__])
    merged("key", [own, dict.fromkeys(section.__mro__[1].model_fields)])  # type: ignore[attr-defined]
