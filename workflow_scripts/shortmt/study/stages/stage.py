"""How a stage is described to the workflow, by `registry.py` or by an analysis."""

from collections.abc import Callable, Iterable
from pathlib import Path
from re import escape
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from shortmt.study.job_files import JobFiles
    from shortmt.study.schema.study import Study

RUN = "{pair}.{system}.seed{seed}"


def one_of(names: Iterable[str]) -> str:
    """A wildcard constraint, which matches nothing if there are no names."""
    return "|".join(map(escape, names)) or "(?!)"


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
    inputs: "Callable[[JobFiles], list[Path]]" = lambda files: []
    outputs: "Callable[[JobFiles], list[Path]] | None" = None
    log: str = ""
    """The name of a job's log, with wildcards. By default it names the stage and the run."""
    constraints: "Callable[[Study], dict[str, str]]" = lambda study: {}
