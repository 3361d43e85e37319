"""The systems that a study compares."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from shortmt.errors import suggest
from shortmt.study.base import BadKey, Name, Section
from shortmt.study.pretrained import Pretrained
from shortmt.study.remedies import RewardGoal, Utility
from shortmt.study.sources import File, as_list

Sampling = Literal["natural", "sentences", "tokens"]
Context = Literal["source", "pair", "train"]
Architecture = Literal["transformer", "lstm"]
Kind = Literal["neural", "phrase-based", "ready-made"]

BASELINE = "baseline"
BUILT_IN: dict[str, dict[str, Any]] = {
    BASELINE: {},
    "upsample": {"sampling": "sentences"},
    "upsample-tokens": {"sampling": "tokens"},
    "tm": {"context": "source"},
    "tm-pair": {"context": "pair"},
    "tm-train": {"context": "train"},
    "pbsmt": {"phrase_based": True},
    "lstm": {"architecture": "lstm"},
    "temperature": {"sampling": "sentences", "temperature": 2},
    "fragments": {"fragments": True},
    "finetune": {"finetune": True, "sampling": "sentences"},
    "length-reward": {"length_reward": "length"},
    "mbr": {"mbr": "chrf"},
    "thin": {"thin": 0.1},
    "thin-30": {"thin": 0.3},
    "thin-1": {"thin": 0.01},
}
# The names that mean nothing else. A study may give any other to a system of its own.
RESERVED = (BASELINE, "upsample", "upsample-tokens", "tm", "tm-pair", "tm-train", "pbsmt")
# The keys that shape a training, and those that a system takes over from its `base`.
TRAINING_KEYS = ("sampling", "temperature", "thin", "fragments", "finetune")
INHERITED_KEYS = ("architecture", "context", "random_context")

Files = Annotated[list[File], BeforeValidator(as_list)]


class ReadyMade(Section):
    """One run's output, as plain detokenised text with a line for each segment."""

    test: Files = Field(min_length=1)
    """Its translation of test: one file, or several that are joined in order."""
    dev: Files = Field(default=[])
    """Its translation of dev, likewise."""


class System(Section):
    """A system. A bare string is the name of a built-in one."""

    name: Name
    """Names the system in folders and tables."""
    architecture: Architecture = "transformer"
    """The `transformer` of `model` and `training`, or the `lstm` of the section of that name."""
    sampling: Sampling = "natural"
    """Train on the `natural` mix, or on equal `sentences` or `tokens` from every bucket."""
    temperature: float | None = Field(default=None, ge=1)
    """Balance only in part: 1 keeps the natural mix, and higher values near the even one."""
    thin: float | None = Field(default=None, gt=0, le=1)
    """As an experiment, keep only this share of the short training pairs."""
    fragments: bool = False
    """Add short training pairs that are cut from long ones."""
    finetune: bool = False
    """Train for a short spell from the checkpoint of `base`, in place of from scratch."""
    base: Name | None = None
    """The system whose model it fine-tunes, or else uses as it is. By default, `baseline`."""
    length_reward: RewardGoal | None = None
    """Fit a reward a word for each bucket: to the references' `length`, or for the lowest `ter`."""
    mbr: Utility | None = None
    """Choose among candidates by their expected `chrf`, `ter`, or `both`."""
    pretrained: dict[str, Pretrained] | None = None
    """A model that exists already, in place of training, by pair."""
    context: Context | None = None
    """Feed a memory match: the `source` or `pair` from the document, or a target from `train`."""
    random_context: bool = False
    """As a control, feed a random segment wherever there would be a match."""
    phrase_based: bool = False
    """Train a phrase-based system in place of a neural one."""
    hypotheses: dict[str, Annotated[list[ReadyMade], BeforeValidator(as_list)]] | None = None
    """Ready-made output in place of training, by pair. Several runs in a list count as seeds."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        values = {"name": written} if isinstance(written, str) else written
        if isinstance(values, dict) and values.get("temperature") is not None:
            return {"sampling": "sentences", **values}
        if not isinstance(values, dict) or list(values) != ["name"]:
            return values
        name = str(values["name"])
        if name not in BUILT_IN:
            raise ValueError(f"no built-in system is called {name!r}. {suggest(name, BUILT_IN)}")
        return {"name": name, **BUILT_IN[name]}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.name.lower() == "data":
            raise BadKey("'data' is the folder of the prepared corpus. Rename it.", "name")
        if self.random_context and not self.context:
            raise BadKey("this needs `context` too.", "random_context")
        if self.architecture == "lstm" and self.context:
            raise BadKey("an LSTM takes no context. Remove this.", "context")
        if self.temperature and self.sampling == "natural":
            raise BadKey("this needs `sampling: sentences` or `tokens`.", "temperature")
        own = self.own_keys
        neural = bool(own.keys() - {"phrase_based", "hypotheses"})
        if neural + self.phrase_based + (self.hypotheses is not None) > 1:
            raise ValueError(
                "a system is neural (`sampling`, `context`), `phrase_based`, or made of "
                "`hypotheses`. Keep one of the three."
            )
        if self.pretrained is not None:
            for key in own.keys() - {"pretrained", "length_reward", "mbr"}:
                raise BadKey("a pretrained model is used as it is. Remove this.", key)
        if self.base and not self.finetune:
            for key in own.keys() & set(TRAINING_KEYS):
                raise BadKey("with `base`, this needs `finetune: true`.", key)
            if not self.chooses:
                raise BadKey(
                    "say what to do with it: `finetune`, `length_reward` or `mbr`.", "base"
                )
        # Claims and readers rely on these names. Another phrase-based system may stand as `pbsmt`.
        stands_in = self.hypotheses is not None or (self.name, *own) == (BASELINE, "pretrained")
        if self.name in RESERVED and BUILT_IN[self.name] != own and not stands_in:
            raise BadKey(f"'{self.name}' is built in, with other settings. Rename this.", "name")
        return self

    @property
    def own_keys(self) -> dict[str, Any]:
        return self.model_dump(exclude={"name"}, exclude_defaults=True)

    @property
    def chooses(self) -> bool:
        """Whether a remedy chooses its output, in place of beam search alone."""
        return bool(self.length_reward or self.mbr)

    @property
    def parent(self) -> str | None:
        """The system whose model it starts from."""
        only_chooses = self.chooses and not self.own_keys.keys() - {"length_reward", "mbr"}
        return self.base or (BASELINE if self.finetune or only_chooses else None)

    @property
    def borrows(self) -> bool:
        """Whether it uses its parent's model as it is."""
        return self.parent is not None and not self.finetune

    @property
    def trains(self) -> bool:
        return self.hypotheses is None and self.pretrained is None and not self.borrows

    def allows(self, analysis: str) -> bool:
        only = {"uncertainty": "transformer", "remaining": "transformer", "probe": "lstm"}
        fits = only.get(analysis, self.architecture) == self.architecture
        # The others describe a model and its beam search, which another system shows.
        if self.borrows or (self.chooses and analysis == "sweep"):
            fits = analysis == "calibration"
        if self.pretrained is not None and analysis == "remaining":
            fits = False
        return self.kind == "neural" and fits and analysis != "toy"

    def covers(self, pair: str) -> bool:
        by_pair = self.pretrained if self.hypotheses is None else self.hypotheses
        return by_pair is None or bool(by_pair.get(pair))

    @property
    def kind(self) -> Kind:
        if self.hypotheses is not None:
            return "ready-made"
        return "phrase-based" if self.phrase_based else "neural"

    @property
    def view(self) -> str:
        """Names the form of the input. Systems with the same view share their binary data."""
        if self.context is None:
            return "plain"
        return f"context-{self.context}" + ("-random" if self.random_context else "")

    @property
    def training_view(self) -> str:
        return self.view + "-fragments" * self.fragments


def lacks_its_remedy(system: Mapping[str, Any]) -> str | None:
    """The key that a system's name promises, if it is not set. Other keys replace a built-in's."""
    key = system["name"].replace("-", "_")
    is_remedy = key in ("temperature", "fragments", "finetune", "length_reward", "mbr", "thin")
    return key if is_remedy and not (system.get(key) or system.get("hypotheses")) else None


def with_inherited(systems: list[System]) -> list[System]:
    """The systems, each with what it takes over from its parent, which must come before it."""
    done: dict[str, System] = {}
    names = [system.name for system in systems]
    for index, system in enumerate(systems):
        if system.name.lower() in map(str.lower, done):
            raise BadKey(f"'{system.name}' is listed twice. Remove one.", index)
        if (name := system.parent) is not None:
            key = (index, "base") if system.base else (index,)
            if name not in done:
                cure = "Put that first." if name in names else f"Add it. {suggest(name, done)}"
                raise BadKey(f"it starts from '{name}', which is not before it. {cure}", *key)
            parent = done[name]
            if parent.kind != "neural" or parent.borrows:
                raise BadKey(f"'{name}' has no neural model of its own. Set another `base`.", *key)
            if system.finetune and (parent.pretrained or parent.architecture != "transformer"):
                raise BadKey("only a Transformer that the study trains can be fine-tuned.", *key)
            inherited = {one: getattr(parent, one) for one in INHERITED_KEYS}
            for one in system.own_keys.keys() & inherited.keys():
                if getattr(system, one) != inherited[one]:
                    raise BadKey(f"this is taken over from '{name}'. Remove it.", index, one)
            system = system.model_copy(update={"base": name, **inherited})
        done[system.name] = system
    return list(done.values())
