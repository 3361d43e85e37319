"""The files that one job reads and writes, by the wildcards that name the job."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortmt.formats.prepared import HELD_OUT, DataFiles
from shortmt.study.layout import Layout, RunFiles

if TYPE_CHECKING:
    from shortmt.study.schema.study import Study
    from shortmt.study.schema.systems import System


@dataclass(frozen=True)
class JobFiles:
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
        remedies = (
            remedy.of(self.study.for_system(system.name), system) for remedy in system.remedies
        )
        has_text = self.study.pair(self.names.pair).has_training_text
        own = [file for remedy in remedies for file in remedy.needed_files(self.data, has_text)]
        match self.owner.backend_for(self.names.pair).kind:
            case "neural":
                return [self.model, self.data.prepared, *own]
            case "phrase-based":
                return [self.owners_run.phrase_model, self.data.prepared, *own]
        return own
