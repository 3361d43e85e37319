"""What rules/generated.smk needs to know of a stage that describes its own files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shortmt.study.job_files import JobFiles
from shortmt.study.jobs import Names
from shortmt.study.layout import Layout
from shortmt.study.schema import Study
from shortmt.study.stages.registry import NAMING_KEYS, RUN, STAGES


@dataclass(frozen=True)
class GeneratedRule:
    stage: str
    study: Study
    layout: Layout

    @property
    def name(self) -> str:
        return STAGES[self.stage].rule

    def inputs(self, wildcards: Any) -> list[Path]:
        return STAGES[self.stage].inputs(JobFiles(self.study, self.layout, wildcards))

    @property
    def outputs(self) -> list[Path]:
        patterns, outputs = (
            Names({key: f"{{{key}}}" for key in NAMING_KEYS}),
            STAGES[self.stage].outputs,
        )
        return outputs(JobFiles(self.study, self.layout, patterns)) if outputs else []

    @property
    def log(self) -> Path:
        by_split = ".{split}" * ("{split}" in str(self.outputs[0]))
        return self.layout.log(STAGES[self.stage].log or f"{self.name}/{RUN}{by_split}")

    @property
    def constraints(self) -> dict[str, str]:
        return STAGES[self.stage].constraints(self.study)

    @property
    def threads(self) -> int:
        return self.study.resources.model_threads if STAGES[self.stage].runs_on == "gpu" else 1
