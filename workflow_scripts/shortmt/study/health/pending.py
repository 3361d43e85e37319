"""The jobs that are still to run. Snakemake decides that, so a dry run is asked for them."""

from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from shortmt.errors import UserError, reported_in
from shortmt.study.cluster import launches
from shortmt.study.stages.registry import LIGHTER_RULES, STAGES

STAGE_OF_RULE = {stage.rule: name for name, stage in STAGES.items()}
RESCORING = LIGHTER_RULES["train", "rescore"]
REUSING = [rule for (_, left), rule in LIGHTER_RULES.items() if left == "reuse"]


@dataclass(frozen=True)
class Pending:
    stage: str
    """A job that stands in for a training has its rule's name here."""
    wildcards: dict[str, str]
    log: Path

    @property
    def run(self) -> tuple[str, str, str]:
        pair, system, seed = (self.wildcards.get(key, "") for key in ("pair", "system", "seed"))
        return pair, system, seed


def pending_jobs(snakemake: list[str]) -> list[Pending]:
    try:
        jobs = launches.ask([*snakemake, "--dry-run"], launches.PENDING)
    except launches.Unanswered as error:
        said = str(error).splitlines()
        lines = reported_in(said) or ["Snakemake cannot plan this study:", *said[-10:]]
        raise UserError("\n".join(lines)) from None
    return [Pending(stage, wildcards, Path(log)) for stage, wildcards, log in jobs]


def answer_pending(jobs: list[Pending]) -> NoReturn:
    """The other end of `pending_jobs`, in the launch that it has started."""
    launches.answer(launches.PENDING, [(job.stage, job.wildcards, str(job.log)) for job in jobs])
