"""The jobs that are still to run. Snakemake decides that, so this reads its dry run."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from shortmt.errors import UserError
from shortmt.study.stages import registry

# The rules that are not named after their stage.
STAGES = {stage.rule: name for name, stage in registry.STAGES.items() if stage.rule != name}
RESCORING, REUSING = "rescore_model", ("reuse_model", "reuse_phrase_model")
JOB = re.compile(r"^ *(local)?rule (\w+):\n((?: +\w+: .*\n)+)", re.MULTILINE)


@dataclass(frozen=True)
class Pending:
    stage: str
    wildcards: dict[str, str]
    log: Path

    @classmethod
    def of(cls, rule: str, wildcards: dict[str, str], log: Path) -> "Pending":
        """A job that stands in for a training has its rule's name as its `stage`."""
        return cls(STAGES.get(rule, rule), wildcards, log)

    @property
    def run(self) -> tuple[str, str, str]:
        pair, system, seed = (self.wildcards.get(key, "") for key in ("pair", "system", "seed"))
        return pair, system, seed


def pending_jobs(snakemake: list[str]) -> list[Pending]:
    done = subprocess.run(
        [*snakemake, "--dry-run", "--nocolor"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode:
        said = done.stdout.splitlines()
        ours = [line.removeprefix("shortmt: ") for line in said if line.startswith("shortmt: ")]
        raise UserError("\n".join(ours or ["Snakemake cannot plan this study:", *said[-10:]]))
    jobs = []
    for _, rule, body in JOB.findall(done.stdout):
        facts = dict(line.strip().split(": ", 1) for line in body.splitlines())
        if "log" in facts:  # A rule without a log only names a target.
            named = re.findall(r"(\w+)=([^,]*)", facts.get("wildcards", ""))
            jobs.append(Pending.of(rule, dict(named), Path(facts["log"])))
    return jobs
