"""The systems that a study compares."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from shortmt.errors import suggest
from shortmt.study.base import BadKey, Name, Section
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
}
# The names that mean nothing else. A study may give any other to a system of its own.
RESERVED = (BASELINE, "upsample", "upsample-tokens", "tm", "tm-pair", "tm-train", "pbsmt")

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
        neural = self.sampling != "natural" or self.context is not None
        if self.architecture == "lstm":
            neural = True
            if self.context:
                raise BadKey("an LSTM takes no context. Remove this.", "context")
        if neural + self.phrase_based + (self.hypotheses is not None) > 1:
            raise ValueError(
                "a system is neural (`sampling`, `context`), `phrase_based`, or made of "
                "`hypotheses`. Keep one of the three."
            )
        # Claims and readers rely on these names. Another phrase-based system may stand as `pbsmt`.
        own = self.model_dump(exclude={"name"}, exclude_defaults=True)
        if self.name in RESERVED and BUILT_IN[self.name] != own and self.hypotheses is None:
            raise BadKey(f"'{self.name}' is built in, with other settings. Rename this.", "name")
        return self

    def allows(self, analysis: str) -> bool:
        only = {"uncertainty": "transformer", "remaining": "transformer", "probe": "lstm"}
        fits = only.get(analysis, self.architecture) == self.architecture
        return self.kind == "neural" and fits and analysis != "toy"

    def covers(self, pair: str) -> bool:
        return self.hypotheses is None or bool(self.hypotheses.get(pair))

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
