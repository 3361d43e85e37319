"""The systems that a SPEC names: commands, servers, hub models and functions."""

from pathlib import Path

from shortmt.registry import load
from shortmt.systems.base import Backend, Task
from shortmt.systems.live.keys import check_written_in_a_file
from shortmt.systems.live.named_files import files_of
from shortmt.systems.spec import Spec
from shortmt.systems.translator import Translator

# Each is imported when it is needed, since some bring requests or torch with them.
CLIENTS = {
    "command": "systems.live.command:Command",
    "openai": "systems.live.chat:Chat",
    "libretranslate": "systems.live.libretranslate:LibreTranslate",
    "hf": "systems.live.hub:open_model",
    "python": "systems.live.function:NamedFunction",
}


def open_client(spec: Spec, pair: str, threads: int) -> Translator:
    """The bare system that a SPEC names, unless that is an exported folder, which has remedies."""
    client: Translator = load(CLIENTS[spec.kind])(spec, pair, threads)
    return client


class Live(Backend):
    version = 2
    system: Spec | None = None
    """A command, server, hub model or Python function that translates, as a SPEC with options."""

    def local_files(self) -> list[Path]:
        assert self.system
        return files_of(self.system)

    def open(self, task: Task) -> Translator:
        assert self.system
        check_written_in_a_file(self.system)
        return open_client(self.system, task.pair, task.threads)
