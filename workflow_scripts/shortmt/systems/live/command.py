"""Calls a shell command that reads lines and writes lines."""

import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress

from shortmt.files import checksum
from shortmt.processes import descendants, kill
from shortmt.systems.live.client import Client, Reply
from shortmt.systems.live.named_files import files_of
from shortmt.text.languages import codes_of

SECONDS = 600


class Command(Client):
    batch_size = 200  # Each batch starts the command again, and so loads its model again.

    def identity(self) -> object:
        files = list(map(checksum, files_of(self.spec)))
        return [os.path.expandvars(self.spec.target), os.path.realpath("."), files]

    def _run(self, given: bytes) -> tuple[int, bytes, bytes]:
        source, target = codes_of(self.pair)
        variables = {
            "SHORTMT_SOURCE": source,
            "SHORTMT_TARGET": target,
            "PYTHONIOENCODING": "utf-8",
        }
        pipe, seconds = subprocess.PIPE, self.spec.timeout or SECONDS
        with subprocess.Popen(
            self.spec.target,
            shell=True,  # The strings go to standard input, so the shell never sees them.
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=os.environ | variables,
            process_group=0,
        ) as process:
            try:
                written, said = process.communicate(given, seconds)
            except BaseException as error:
                kill(descendants(process.pid))
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                if not isinstance(error, subprocess.TimeoutExpired):
                    raise
                raise self.error(
                    f"did not finish in {seconds:g} s. It must end when its input does. If it is "
                    "only slow, raise the timeout or lower the batch size."
                ) from None
        return process.returncode, written, said

    def call(self, texts: Sequence[str]) -> Iterator[Reply]:
        status, written, said = self._run("".join(f"{text}\n" for text in texts).encode())
        if status:
            ended = f"failed with status {status}" if status > 0 else f"got signal {-status}"
            last = " ".join(said.decode(errors="replace").strip().splitlines()[-2:])
            raise self.error(f"{ended}: {self.quote(last) or 'it said nothing'}. Mend the command.")
        try:
            lines = written.decode("utf-8-sig").split("\n")
        except UnicodeDecodeError:
            raise self.error("wrote text that is not UTF-8. Make it write UTF-8.") from None
        lines = [line.removesuffix("\r") for line in (lines if lines[-1] else lines[:-1])]
        if len(lines) != len(texts):
            raise self.error(
                f"wrote {len(lines):,} lines for {len(texts):,}, so none of them can be trusted. "
                "It must write one line for each that it reads, and its messages to standard "
                "error. A batch size of 1 shows which string it fails on."
                if len(texts) > 1
                else f"wrote {len(lines):,} lines for the one line {texts[0][:80]!r}. It must "
                "write one, and its messages to standard error."
            )
        yield self.paired(texts, lines)
