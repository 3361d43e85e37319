"""The systems that a study compares."""

import json
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, model_validator

from shortmt.errors import suggest
from shortmt.extensions import (
    ABILITIES,
    Ability,
    Architecture,
    Keys,
    Kind,
    keys_added,
    keys_of,
    refuse_taken_keys,
    sections_of,
)
from shortmt.formats.prepared import ADDED_PAIRS
from shortmt.registry import merged
from shortmt.remedies.base import IN_TRAINING, Hook, Remedy
from shortmt.remedies.registry import REMEDIES
from shortmt.sections import MISPLACED_SPEC, BadKey, Name, holds_a_spec
from shortmt.statistics.plans import BASELINE, Criterion, GridPoint, digest
from shortmt.study.analyses import DECLARED
from shortmt.study.schema import overrides
from shortmt.study.schema.overrides import DECODING_KEYS, EXTENSIONS, SECTIONS, Settings, switch_of
from shortmt.systems.registry import BACKENDS
from shortmt.systems.settings import Pretrained

BUILT_IN: dict[str, dict[str, Any]] = merged(
    "system",
    [
        {BASELINE: {}, "pbsmt": {"phrase_based": True}, "lstm": {"architecture": "lstm"}},
        *(remedy.systems for remedy in REMEDIES.values()),
    ],
)
# Names that keep their built-in meaning. A study may redefine any other built-in name.
RESERVED = (BASELINE, "upsample", "upsample-tokens", "tm", "tm-pair", "tm-train", "pbsmt")
# The keys that tune a built-in system and leave its meaning as it is.
KNOBS = {"temperature"}
# The keys that affect training.
TRAINING_KEYS = keys_of(one for one in REMEDIES.values() if one.hooks & IN_TRAINING)
# The keys of a system that choose neither a back end nor a remedy.
NOT_REMEDIES = ("name", "settings", "grid", "choose_by", "point")

if TYPE_CHECKING:
    from shortmt.systems.backends import ReadyMade
    from shortmt.systems.base import Backend
    from shortmt.systems.spec import Spec

    class _AddedKeys(Keys):
        """For the type checker: the back ends' keys that other code reads as attributes."""

        architecture: Architecture = "transformer"
        hypotheses: dict[str, list[ReadyMade]] | None = None
        system: Spec | None = None

else:
    _AddedKeys = keys_added("system", BACKENDS, REMEDIES)


class System(_AddedKeys):
    """A back end, and any remedies. A bare string is the name of a built-in system."""

    name: Name
    """The system's name in folders and tables."""
    base: Name | None = None
    """The system whose model this one fine-tunes or reuses unchanged. By default, `baseline`."""
    pretrained: dict[str, Pretrained] | None = None
    """For each pair, a pretrained model to use instead of training one."""
    settings: Settings = Field(default={})
    """Sections in which this system differs. Write them directly, as in `decoding: {beam: 8}`."""
    grid: dict[str, Any] = Field(default={})
    """Lists of values to try, by key or `section.key`. The best combination on dev is chosen."""
    choose_by: Criterion = "advice"
    """How a grid is chosen: by the `advice`'s rule, `short_ter`, `short_chrf`, `ter` or `chrf`."""
    point: GridPoint | None = None
    """Not for study files: shortmt records here which point of a grid a system is."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        values = {"name": written} if isinstance(written, str) else written
        if not isinstance(values, dict):
            return values
        values, switches = cls._with_settings(values)
        if isinstance(values.get("grid"), dict):
            values["grid"] = dict(overrides.dotted(values["grid"]))
        if values.get("temperature") is not None:
            return {"sampling": "sentences", **values}
        if holds_a_spec(name := str(values.get("name"))):
            raise ValueError(MISPLACED_SPEC)
        others = values.keys() - {"name", "settings", "grid", "choose_by"}
        if name in BUILT_IN and others <= switches & BUILT_IN[name].keys():
            return BUILT_IN[name] | values
        if "name" in values and not (others or values.get("settings") or values.get("grid")):
            raise ValueError(f"no built-in system is called {name!r}. {suggest(name, BUILT_IN)}")
        return values

    @classmethod
    def _with_settings(cls, written: dict[Any, Any]) -> tuple[dict[Any, Any], set[str]]:
        """Gather the system's sections under `settings`. Also name the switches that they set."""
        values, switches = dict(written), set()
        settings = values.pop("settings", {})
        if not isinstance(settings, dict):
            raise BadKey(f"this should be a mapping of sections, not {settings!r}.", "settings")
        for key in settings.keys() - SECTIONS.keys():
            raise BadKey(f"unknown section. {suggest(key, SECTIONS)}", "settings", str(key))
        for key, value in written.items():
            if key in cls.model_fields and not (switch_of(key) and isinstance(value, dict)):
                continue
            if key in overrides.SHARED:
                raise BadKey("all systems share this. Set it at the top of the study.", key)
            if key not in SECTIONS:
                cure = overrides.meant(str(key), dict.fromkeys([*cls.model_fields, *SECTIONS]))
                raise BadKey(f"unknown key. {cure}", str(key))
            if key in settings:
                raise BadKey("this is also given under `settings`. Keep one.", key)
            settings = settings | {key: values.pop(key)}
            if switch_of(key):
                # The extension's other keys may stand among its settings: `finetune: {lora: 8}`.
                keys = EXTENSIONS[key].system_keys().keys() - SECTIONS[key].model_fields.keys()
                settings[key] = {name: own for name, own in value.items() if name not in keys}
                values |= {name: own for name, own in value.items() if name in keys} | {key: True}
                switches.add(key)
        valid = {key: overrides.checked(key, settings[key]) for key in sorted(settings)}
        settings = {key: own for key, own in valid.items() if own}
        return values | ({"settings": settings} if settings else {}), switches

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.name.lower() == "data":
            raise BadKey("'data' is the folder of the prepared corpus. Rename it.", "name")
        own = self.own_keys
        if not self.grid:  # Each point of a grid is checked instead.
            self.check_keys()
        # Claims and readers rely on these names. Another phrase-based system may stand as `pbsmt`.
        is_users_own = (self.name, *own) in ((BASELINE, "pretrained"), (BASELINE, "system"))
        stands_in = self.hypotheses is not None or is_users_own
        if self.name in RESERVED and BUILT_IN[self.name] != own and not stands_in:
            raise BadKey(f"'{self.name}' is built in, with other settings. Rename this.", "name")
        return self

    def check_keys(self) -> None:
        own = self.own_keys
        if self.choose_by != "advice":
            raise BadKey("this needs a `grid` to choose from. Add one, or remove it.", "choose_by")
        self._check_backend(own)
        for extension in (self.backend, *self.remedies):
            extension.check(self)
        self._check_hooks()
        if self.base and not self.continues:
            for key in own.keys() & TRAINING_KEYS:
                raise BadKey("with `base`, this needs `finetune: true`.", key)
            if not (own.keys() & DECODING_KEYS or self.settings or self.point):
                keys = ", ".join(f"`{key}`" for key in sorted(DECODING_KEYS))
                raise BadKey(f"say what to do with it: `finetune`, `decoding`, {keys}.", "base")

    def _check_hooks(self) -> None:
        feeding, fitting = self.using("prefix"), self.using("fit")
        for first, second in (some[:2] for some in (feeding, fitting) if len(some) > 1):
            message = f"this cannot be joined with `{self.key_of(first)}`. Keep one."
            raise BadKey(message, self.key_of(second))
        if feeding and self.architecture == "lstm":
            raise BadKey("an LSTM takes no context. Remove this.", self.key_of(feeding[0]))
        if feeding and self.translates_text and self.kind == "neural":
            message = "a plug-in's remedy for inputs or outputs takes no context. Remove this."
            raise BadKey(message, self.key_of(feeding[0]))
        if fitting and self.translates_text:
            raise BadKey(
                "this is fitted to a neural model's own n-best lists, so it cannot be joined with "
                "a plug-in's back end, or its remedy for inputs or outputs. Remove it.",
                self.key_of(fitting[0]),
            )

    def _check_backend(self, own: Mapping[str, Any]) -> None:
        others = [
            one for one in BACKENDS.values() if one.kind != "neural" and one.is_chosen_by(self)
        ]
        neural = own.keys() - keys_of(others) - DECODING_KEYS - {"base"}
        if len(others) + bool(neural) > 1:
            raise ValueError(
                "a system is neural (`sampling`, `context`), `phrase_based`, or made of "
                "`hypotheses`. Keep one of the three."
                if all(one.kind != "external" for one in others)
                else f"the back end `{others[-1].name}` trains nothing, and cannot be joined with "
                f"another. Keep one of {', '.join(f'`{key}`' for key in own)}."
            )
        if self.pretrained is not None and not (self.finetune and self.base):
            for key in own.keys() - {"pretrained", *DECODING_KEYS}:
                raise BadKey(
                    "a pretrained model is used as it is. Remove this, or move it to a second "
                    f"system that has `base: {self.name}` and `finetune: true`.",
                    key,
                )
        for remedy in self.remedies:
            if lack := self.lacks(remedy.needs):
                raise BadKey(f"{lack}. Remove this.", self.key_of(remedy))

    def backend_for(self, pair: str | None) -> "type[Backend]":
        """The back end for a pair. With `pretrained`, it may differ from pair to pair."""
        serving = (one for one in BACKENDS.values() if one.serves(self, pair))
        return max(serving, key=lambda one: one.kind != "neural", default=BACKENDS["fairseq"])

    @property
    def backend(self) -> "type[Backend]":
        return self.backend_for(None)

    @property
    def remedies(self) -> list[type[Remedy]]:
        return [remedy for remedy in REMEDIES.values() if remedy.is_chosen_by(self)]

    def using(self, *hooks: Hook) -> list[type[Remedy]]:
        """Its remedies that have any of these hooks."""
        return [remedy for remedy in self.remedies if not remedy.hooks.isdisjoint(hooks)]

    def key_of(self, remedy: type[Remedy]) -> str:
        """The key by which it has chosen one of its remedies, for an error to point at."""
        return min(remedy.system_keys().keys() & self.own_keys.keys())

    def lacks(self, needs: Collection[Ability]) -> str | None:
        """A message naming the `needs` that the system's back end cannot meet, or None."""
        offered = self.backend.abilities_for(self)
        missing = [text for one, text in ABILITIES.items() if one in needs and one not in offered]
        if not missing:
            return None
        return f"the back end `{self.backend.name}` offers no {' or '.join(missing)}"

    @property
    def runs_a_model(self) -> bool:
        """Whether translating runs a neural model in shortmt's own process, and so wants a GPU."""
        return self.kind == "neural" or bool(self.system and self.system.kind == "hf")

    @property
    def translates_text(self) -> bool:
        """Whether the system translates raw text to raw text, keeping no subwords for analyses."""
        return self.kind == "external" or any(one.works_on_text() for one in self.remedies)

    @property
    def is_decoded_plainly(self) -> bool:
        """Whether the stage `decode` writes its output, if its model is a neural one."""
        return not (self.chooses or self.translates_text)

    @property
    def own_keys(self) -> dict[str, Any]:
        return self.model_dump(exclude=set(NOT_REMEDIES), exclude_defaults=True)

    @property
    def listed_as(self) -> str:
        """The name of the system's entry in the study file, which for a point is its grid's."""
        return self.point.grid if self.point else self.name

    @property
    def only_serves(self) -> bool:
        """Whether a grid made it for its points, as their shared model or their control."""
        return self.point is not None and not self.point.is_candidate

    @property
    def keeps_remedies(self) -> bool:
        """Whether it has remedies for inputs or outputs that a system based on it would lack.

        Only those that work around a translator are inherited.
        """
        return any(one.works_on_text() and "around" not in one.hooks for one in self.remedies)

    @property
    def training_remedies(self) -> set[str]:
        """The keys and sections of the remedies around it that change the pairs it is tuned on."""
        shown = [one for one in self.using("around") if self.finetune and one.presents()]
        return keys_of(shown) | sections_of(shown)

    @property
    def chooses(self) -> bool:
        """Whether a remedy reranks the system's n-best list."""
        return bool(self.using("choice"))

    @property
    def continues(self) -> bool:
        """Whether its training starts from another system's model."""
        return bool(self.using("start"))

    @property
    def parent(self) -> str | None:
        """The system whose model this one fine-tunes or reuses, if any."""
        own = {*self.own_keys, *self.settings}
        only_decodes = bool(own) and own <= DECODING_KEYS | overrides.DECODING_SECTIONS
        only_decodes &= self.listed_as != BASELINE
        return self.base or (BASELINE if self.continues or only_decodes else None)

    @property
    def borrows(self) -> bool:
        """Whether the system reuses its parent's model unchanged."""
        return self.parent is not None and not self.continues

    @property
    def trains(self) -> bool:
        as_it_is = self.borrows or (self.pretrained is not None and not self.continues)
        return self.kind in ("neural", "phrase-based") and not as_it_is

    @property
    def has_model(self) -> bool:
        """Whether the study trains or downloads a model for this system."""
        return self.trains or self.pretrained is not None

    def obstacle(self, analysis: str) -> str | None:
        """Why an analysis is skipped for this system, or None if it runs."""
        kind, shares = DECLARED[analysis], self.point and self.point.shares
        if self.only_serves or (shares and kind.of_the_model):
            return "a model that only serves the points of a grid is not analysed"
        if not kind.of_a_system:
            return f"the {analysis} belongs to no system"
        if lack := self.lacks(kind.needs):
            return lack
        if set(kind.needs) - {"text"} and self.translates_text:
            return "its back end or remedies keep no subwords"
        if kind.of_the_model and self.borrows:
            return f"it uses the model of '{self.parent}', which is analysed there"
        return "a remedy reranks its output" if kind.of_the_search and self.chooses else None

    def allows(self, analysis: str) -> bool:
        return self.obstacle(analysis) is None

    def covers(self, pair: str) -> bool:
        by_pair = self.pretrained if self.hypotheses is None else self.hypotheses
        return by_pair is None or bool(by_pair.get(pair))

    @property
    def kind(self) -> Kind:
        return self.backend.kind

    @property
    def view(self) -> str:
        """The name of the input form: plain, or with context. Equal views share binary data."""
        if not (feeding := self.using("prefix")):
            return "plain"
        if self.context is None:
            return f"context-{self._digest(feeding)}"
        view = f"context-{self.context}{self.variant('memory')}"
        return f"{view}-random" if self.random_context else view

    def _digest(self, remedies: list[type[Remedy]]) -> str:
        """A short name for the keys and settings that it gives these remedies."""
        keys = self.model_dump_json(include=keys_of(remedies))
        return digest(keys + "".join(self.variant(k) for one in remedies for k in one.study_keys()))

    def variant(self, section: str) -> str:
        """A suffix for the names of data that the system's own settings of `section` change."""
        own = self.settings.get(section)
        return f"-{digest(json.dumps(own, sort_keys=True))}" if own else ""

    @property
    def training_view(self) -> str:
        """The name of the training data, shared by systems whose remedies add the same pairs."""
        view = self.view
        if self.fragments:
            view += f"-fragments{self.variant('fragments')}"
        adding = [one for one in self.using("data") if one is not REMEDIES["fragments"]]
        return view + ADDED_PAIRS + self._digest(adding) if adding else view


refuse_taken_keys(System)


def lacks_its_remedy(system: Mapping[str, Any]) -> str | None:
    """The remedy's key, if a system is named after a remedy but does not set that key.

    A built-in name brings its keys only when the system has no other key.
    """
    key = system["name"].replace("-", "_")
    is_remedy = any(key in keys for name, keys in BUILT_IN.items() if name.replace("-", "_") == key)
    return key if is_remedy and not (system.get(key) or system.get("hypotheses")) else None
