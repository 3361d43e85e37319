"""What is compared with what: the systems of a pair, their seeds, controls and grids."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, Literal, Self

from pydantic import Field

from shortmt.extensions import Architecture, Kind
from shortmt.formats.prepared import HeldOut
from shortmt.sections import Section

Criterion = Literal["advice", "short_ter", "short_chrf", "ter", "chrf"]
LONGEST_NAME = 64


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def as_word(value: Any) -> str:
    """A grid's value, as a name or a table shows it."""
    if isinstance(value, list):
        return "_".join(map(as_word, value))
    text = "none" if value is None else value if isinstance(value, str) else json.dumps(value)
    return text.removesuffix(".0") if isinstance(value, float) else text


class GridPoint(Section):
    """A system's place in a grid."""

    grid: str
    """The name of the system that has the grid."""
    values: dict[str, Any] = Field(default={})
    """The point's value for each of the grid's keys."""
    is_candidate: bool = True
    """False for a system that only serves the points: a model that they share, or a control."""
    shares: bool = False
    """Whether the point only decodes, with a model that its grid makes for several points."""
    choose_by: Criterion = "advice"
    """As in the system that has the grid."""

    @property
    def label(self) -> str:
        return ", ".join(f"{key}={as_word(value)}" for key, value in sorted(self.values.items()))

    def name(self, suffix: str = "") -> str:
        """A system's name, which depends on neither the order of keys nor the other points."""
        ends = Counter(key.rpartition(".")[2] for key in self.values)
        parts = []
        for key, value in sorted(self.values.items()):
            end = key.rpartition(".")[2]
            parts.append(f"{end if ends[end] == 1 else key}-{as_word(value)}")
        whole = ".".join([self.grid + suffix, *parts])
        safe = re.sub(r"[^A-Za-z0-9._-]+", "_", whole)
        if safe == whole and len(whole) <= LONGEST_NAME:
            return whole
        return f"{safe[: LONGEST_NAME - 9]}-{digest(whole)}"

    def serving(self, keys: Iterable[str]) -> "GridPoint":
        """The place of a system that serves all points with the same values for `keys`."""
        values = {key: self.values[key] for key in keys}
        return GridPoint(grid=self.grid, values=values, is_candidate=False)


BASELINE = "baseline"
READS_REFERENCES = "its context holds other segments' references"


class SystemPlan(Section):
    """A system as it is run on one pair."""

    name: str
    seeds: list[int]
    splits: list[HeldOut]
    kind: Kind = "neural"
    sampling: str = "natural"
    context: str | None = None
    view: str = "plain"
    analyses: tuple[str, ...] = ()
    architecture: Architecture = "transformer"
    base: str | None = None
    borrows: bool = False
    pretrained: bool = False
    rewarded: bool = False
    candidates: int = 0
    """The beam size of the n-best list that a remedy reranks, or 0 without reranking."""
    thin: float | None = None
    recipe: dict[str, Any] = Field(default={})
    """Every key that the study sets for the system, so that any two systems can be compared."""
    control: str | None = None
    """The system that is fine-tuned for as long, with no other remedy in training."""
    point: GridPoint | None = None
    folder: str | None = None
    """In a table, where a chosen point goes by its grid's name: the point's own name."""
    model_folder: str | None = None
    """In a table: the system of the same grid whose model the chosen point decodes with."""

    @property
    def listed_as(self) -> str:
        return self.point.grid if self.point else self.name

    @property
    def aliases(self) -> set[str]:
        """The names by which a `base` may mean this system."""
        return {self.folder or self.name, *filter(None, [self.model_folder])}

    def differences(self, other: "SystemPlan") -> list[str]:
        """The keys in which two systems differ, ignoring `base` if one is the other's base."""
        keys = {*self.recipe, *other.recipe}
        if {self.base, other.base} <= {None, *self.aliases, *other.aliases}:
            keys.discard("base")
        return sorted(key for key in keys if self.recipe.get(key) != other.recipe.get(key))

    def with_analyses(self, wanted: Collection[str]) -> Self:
        """The system with only those of its analyses that are `wanted`."""
        return self.model_copy(update={"analyses": tuple(a for a in self.analyses if a in wanted)})

    @property
    def trains(self) -> bool:
        as_it_is = self.borrows or (self.pretrained and not self.base)
        return self.kind in ("neural", "phrase-based") and not as_it_is

    @property
    def is_experiment(self) -> bool:
        return self.thin is not None or self.view.endswith("-random")

    @property
    def looks_up(self) -> bool:
        """Whether some outputs are copied from a memory or a glossary, and not the model's."""
        return bool(self.recipe.get("lookup"))

    @property
    def misnamed(self) -> bool:
        return (self.name, self.kind, self.architecture) == ("lstm", "neural", "transformer")


class PairPlan(Section):
    name: str
    systems: list[SystemPlan]
    combined: dict[str, list[HeldOut]] = Field(default={})
    beam: int = 0
    alpha: float = 0
    baseline_name: str = BASELINE
    toy_seeds: tuple[int, ...] = ()
    unlisted: tuple[SystemPlan, ...] = ()
    """The systems that a table does not show, from which those that it shows may still derive."""

    @property
    def names(self) -> list[str]:
        """The names by which a user may ask for a system: its own, or its grid's."""
        return list(dict.fromkeys(n for one in self.systems for n in (one.listed_as, one.name)))

    @property
    def runs(self) -> list[tuple[SystemPlan, int]]:
        return [(system, seed) for system in self.systems for seed in system.seeds]

    @property
    def grids(self) -> dict[str, list[SystemPlan]]:
        """The points of each grid."""
        found: dict[str, list[SystemPlan]] = {}
        for system in self.systems:
            if system.point and system.point.is_candidate:
                found.setdefault(system.listed_as, []).append(system)
        return found

    def default_cell(self, system: SystemPlan) -> tuple[int, float]:
        """The beam size and the exponent of the length penalty that a system decodes with."""
        own = system.recipe
        return own.get("decoding.beam", self.beam), own.get("decoding.alpha", self.alpha)

    def system(self, name: str) -> SystemPlan | None:
        return next((system for system in self.systems if system.name == name), None)

    def lineage(self, system: SystemPlan) -> list[SystemPlan]:
        """The system, its base, that one's base, and so on."""
        every = (*self.systems, *self.unlisted)
        base = next((one for one in every if system.base in one.aliases), None)
        return [system, *(self.lineage(base) if base else [])]

    def control(self, system: SystemPlan) -> SystemPlan | None:
        named = (one for one in self.systems if (one.folder or one.name) == system.control)
        return next(named, None)

    def against(self, system: SystemPlan) -> SystemPlan:
        """What a system is judged against: its control if it has one, or else the baseline."""
        return self.control(system) or self.baseline

    @property
    def baseline(self) -> SystemPlan:
        every = (*self.systems, *self.unlisted)
        return next((one for one in every if one.listed_as == self.baseline_name), every[0])

    def only(self, names: Collection[str]) -> Self:
        """The pair with only the systems of these names. A grid's name keeps all its points."""
        rest = (one for one in self.systems if one.listed_as not in names)
        changes = {
            "systems": [one for one in self.systems if one.listed_as in names],
            "unlisted": (*self.unlisted, *rest),
            "baseline_name": self.baseline.listed_as,
        }
        return self.model_copy(update=changes)

    def on_splits(self, splits: Collection[str]) -> Self:
        """The pair as if its systems had translated no other splits."""
        systems = [
            one.model_copy(update={"splits": [split for split in one.splits if split in splits]})
            for one in self.systems
        ]
        return self.model_copy(update={"systems": systems})
