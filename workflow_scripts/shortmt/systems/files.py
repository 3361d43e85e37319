"""The back end for ready-made output: translations that another system has already written."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from shortmt.formats.corpora.settings import File, as_list
from shortmt.sections import Section
from shortmt.systems.base import Backend

Files = Annotated[list[File], BeforeValidator(as_list)]


class ReadyMade(Section):
    """One run's output, as plain detokenised text with a line for each segment."""

    test: Files = Field(min_length=1)
    """The translation of the test set: one file, or several that are concatenated in order."""
    dev: Files = Field(default=[])
    """The translation of the dev set: one file, or several that are concatenated in order."""


class ReadyMadeFiles(Backend):
    kind = "ready-made"
    abilities = ()

    hypotheses: dict[str, Annotated[list[ReadyMade], BeforeValidator(as_list)]] | None = None
    """Existing translations to score, by language pair. Each run in a list counts as a seed."""
