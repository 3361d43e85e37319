"""How a stage is described to the workflow, by `registry.py` or by an analysis."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from re import escape
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from shortmt.formats.prepared import HELD_OUT, DataFiles
from shortmt.study.layout import Layout, RunFiles

if TYPE_CHECKING:
    from shortmt.study.schema.study import Study
    from shortmt.study.schema.systems import System


RUN = "{pair}.{system}.seed{seed}"


def one_of(names: Iterable[str]) -> str:
    """A wildcard constraint, which matches nothing if there are no names."""
    return "|".join(map(escape, names)) or "(?!)"


@dataclass(frozen=True)
class JobFiles:
    """The files that one job reads and writes."""

    study: "Study"
    layout: Layout
    names: Any
    """The job's wildcards. For a rule's outputs, each is a pattern such as `{pair}`."""

    @property
    def data(self) -> DataFiles:
        return self.layout.data(self.names.pair)

    @property
    def run(self) -> RunFiles:
        return self.layout.run(self.names.pair, self.names.system, self.names.seed)

    @property
    def owner(self) -> "System":
        """The system in whose folder the job's model lies."""
        return self.study.owner(self.names.system)

    @property
    def owners_run(self) -> RunFiles:
        return self.layout.run(self.names.pair, self.owner.name, self.names.seed)

    @property
    def model(self) -> Path:
        return self.owners_run.model_or_record(bool(self.owner.pretrained))

    def model_inputs(self, *splits: str) -> list[Path]:
        """The model, and the text that it reads in these splits."""
        view = self.study.system(self.names.system).view
        return [self.model, *(self.data.inputs(view, one) for one in splits), self.data.prepared]

    @property
    def held_out_inputs(self) -> list[Path]:
        return self.model_inputs(*HELD_OUT)

    @property
    def backend_files(self) -> list[Path]:
        """All that the system's back end and remedies need in order to translate raw text."""
        system = self.study.system(self.names.system)
        remedies = (one.of(self.study.for_system(system.name), system) for one in system.remedies)
        has_text = self.study.pair(self.names.pair).has_training_text
        own = [file for remedy in remedies for file in remedy.needed_files(self.data, has_text)]
        match self.owner.backend_for(self.names.pair).kind:
            case "neural":
                return [self.model, self.data.prepared, *own]
            case "phrase-based":
                return [self.owners_run.phrase_model, self.data.prepared, *own]
        return own


class CostRate(NamedTuple):
    """A job's cost for each million training pairs, on top of its start-up cost."""

    megabytes: float = 0
    minutes: float = 0
    disk_megabytes: float = 0


class Stage(NamedTuple):
    job: Any
    """The class of its jobs' settings, or `module:name` inside shortmt."""
    run: Any = None
    """For an analysis: the function that takes a job and a `Place`."""
    rule: str = ""
    """The name of its Snakemake rule, if that is not the stage's."""
    runs_on: Literal["cpu", "gpu", "login"] = "cpu"
    """`gpu` requests a GPU if there is one. `login` needs the network, so never goes to SLURM."""
    batched: bool = False
    """Whether its jobs are short enough to share one SLURM job with the run's other short jobs."""
    rate: CostRate = CostRate()
    passes: "Callable[[Study], int]" = lambda study: 1
    """How often an analysis's job goes through its text. Each hypothesis in a beam counts."""
    # A stage that gives `outputs` gets its rule from rules/generated.smk.
    inputs: Callable[[JobFiles], list[Path]] = lambda files: []
    outputs: Callable[[JobFiles], list[Path]] | None = None
    log: str = ""
    """The name of a job's log, with wildcards. By default it names the stage and the run."""
    constraints: "Callable[[Study], dict[str, str]]" = lambda study: {}
