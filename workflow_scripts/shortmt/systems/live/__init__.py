"""The back end for systems that a SPEC names: commands, servers, hub models and functions."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from shortmt import facts
from shortmt.systems.base import Backend, Task
from shortmt.systems.live.keys import check_written_in_a_file
from shortmt.systems.spec import Spec
from shortmt.systems.translator import Side

if TYPE_CHECKING:
    from shortmt.systems.live.system import LiveSystem


class Live(Backend):
    version = 2
    system: Spec | None = None
    """A command, server, hub model or Python function that translates, as a SPEC with options."""

    def local_files(self) -> list[Path]:
        from shortmt.systems.live.named_files import files_of

        assert self.system
        return files_of(self.system)

    def _opened(self, task: Task) -> "LiveSystem":
        from shortmt.systems.live.system import open_system

        assert self.system
        check_written_in_a_file(self.system)
        if "system" not in task.opened:
            threads = task.place.threads
            task.opened["system"] = open_system(self.system, task.job.pair, threads=threads)
        system: LiveSystem = task.opened["system"]
        return system

    def lacking(self, characters: Sequence[str], side: Side, task: Task) -> list[str]:
        return self._opened(task).translator.lacking(characters, side)

    def word_starts(self, task: Task) -> list[str]:
        return self._opened(task).translator.word_starts()

    def translate(self, sources: Sequence[str], task: Task) -> list[str]:
        system = self._opened(task)
        if task.scored:
            # An answer that was cut off is scored as it stands, as a trained model's would be.
            answers = system.answers(sources)
            texts = system.translations_in([one._replace(whole=True) for one in answers], sources)
            outputs = list(map(task.output, sources, texts, (one.whole for one in answers)))
        else:
            outputs = system.translate(sources)
        system.log_usage()
        facts.note(usage=json.dumps(system.usage.counts()))
        facts.warn(*system.warnings)
        return outputs
