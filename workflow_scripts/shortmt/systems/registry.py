"""The back ends by name, and the stored settings from which one is opened."""

from pathlib import Path
from typing import Any, Self

from shortmt.extensions import Configured, Extension
from shortmt.first_defaults import StoredSettings
from shortmt.formats.prepared import DataFiles
from shortmt.registry import Registry
from shortmt.systems.base import Backend, Task
from shortmt.systems.settings import Decoding
from shortmt.systems.spec import Spec

BACKENDS: Registry[Backend] = Registry(
    "shortmt.backends",
    {
        "fairseq": "systems.backends:Fairseq",
        "fairseq_checkpoint": "systems.backends:PretrainedFairseq",
        "huggingface": "systems.backends:Transformers",
        "thot": "systems.backends:Thot",
        "files": "systems.backends:ReadyMadeFiles",
        "live": "systems.backends:Live",
    },
)


class Setup(StoredSettings):
    """All that opens a bare system, but for the places of its files."""

    pair: str
    """The languages, such as en-de."""
    view: str
    """The form of the training text that a trained model has learnt from."""
    pretrained: bool = False
    """Whether the model came from outside the study, and so has a tokeniser of its own."""
    decoding: Decoding
    """How a neural model searches."""
    backend: Configured
    """The back end, with its keys."""
    candidates: int = 0
    """The size of the n-best list, if a remedy reranks one."""
    joint: bool | None = None
    """Whether the pair's BPE is joint. None if the pair has no training text, and so no BPE."""

    @property
    def spec(self) -> Spec | None:
        """The SPEC that it calls, if its back end is one."""
        is_live = self.backend.name == "live"
        return Spec.model_validate(self.backend.values["system"]) if is_live else None

    def with_spec(self, spec: Spec) -> Self:
        """With the SPEC in full, as an exported folder needs it."""
        values = {"system": spec.model_dump(mode="json") | spec.in_full()}
        backend = self.backend.model_copy(update={"values": values})
        return self.model_copy(update={"backend": backend})

    def extensions(self) -> list[tuple[Configured, Extension]]:
        """Each extension that it names, as it is stored and as this release has it."""
        return [(self.backend, self.backend.load(BACKENDS))]

    def task(self, data: DataFiles, folder: Path, threads: int, **more: Any) -> Task:
        own = {key: getattr(self, key) for key in Setup.model_fields if key != "backend"}
        return Task(**own, data=data, folder=folder, threads=threads, **more)
