"""What a translation model and a language model share when an `hf:` SPEC names them."""

from functools import cached_property
from pathlib import Path

from shortmt.files import checksum
from shortmt.systems.live.client import Client
from shortmt.systems.settings import HuggingFace
from shortmt.systems.spec import Spec


def section_of(spec: Spec) -> HuggingFace:
    keys = spec.model_dump(include={"revision", "prefix", "source_code", "target_code"})
    return HuggingFace(huggingface=spec.target, **keys)


class HubClient(Client):
    """Its weights are loaded only when the cache lacks an answer."""

    def __init__(self, spec: Spec, pair: str, threads: int, files: dict[str, Path]) -> None:
        super().__init__(spec, pair, threads)
        self.files, self.folder = files, files["config.json"].parent

    def found_out(self) -> dict[str, str]:
        return {} if section_of(self.spec).folder else {"commit": self.folder.name}

    def identity(self) -> object:
        return self._contents

    @cached_property
    def _contents(self) -> dict[str, str]:
        return self.found_out() or {name: checksum(file) for name, file in self.files.items()}

    def in_order(self, texts: list[str]) -> list[str]:
        return sorted(texts, key=len)  # Texts of like length need little padding.

    def refuse_options(self, reason: str, *keys: str) -> None:
        for key in (key for key in keys if getattr(self.spec, key) is not None):
            raise self.error(f"{reason}, so it takes no `{key}`. Remove that.")
