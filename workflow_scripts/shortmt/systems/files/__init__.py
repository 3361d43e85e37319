"""The back end for ready-made output: translations that another system has already written."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field

from shortmt.formats.corpora.settings import File, as_list
from shortmt.formats.doubts import OfTexts
from shortmt.sections import Section
from shortmt.study.jobs import SplitJob, existing_files
from shortmt.systems.base import Backend

if TYPE_CHECKING:
    from shortmt.study.schema.study import Study


Files = Annotated[list[File], BeforeValidator(as_list)]


class ReadyMade(Section):
    """One run's output, as plain detokenised text with a line for each segment."""

    test: Files = Field(min_length=1)
    """The translation of the test set: one file, or several that are concatenated in order."""
    dev: Files = Field(default=[])
    """The translation of the dev set: one file, or several that are concatenated in order."""


class AdoptJob(SplitJob):
    version = 1
    files: list[File]
    overrule: list[OfTexts] = Field(default=[])

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        runs = (study.system(wildcards.system).hypotheses or {})[wildcards.pair]
        files = getattr(runs[int(wildcards.seed) - 1], wildcards.split)
        return {"files": files, "overrule": study.pairs[wildcards.pair].overrule}

    def local_files(self) -> list[Path]:
        return existing_files(self.files)


class ReadyMadeFiles(Backend):
    kind = "ready-made"
    abilities = ()

    hypotheses: dict[str, Annotated[list[ReadyMade], BeforeValidator(as_list)]] | None = None
    """Existing translations to score, by language pair. Each run in a list counts as a seed."""
