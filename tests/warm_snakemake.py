"""Runs Snakemake in a fork of a process that has loaded it, which is most of a dry run's time.

Nothing of shortmt is loaded before the fork, so each run reads the Snakefile and plug-ins afresh.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path

SLOW = ("snakemake.cli", "snakemake.report.html_reporter", "smart_open")


@cache
def _server(python_path):
    """One for each PYTHONPATH, which Python reads only as it starts. It ends with its input."""
    stack = ExitStack()
    atexit.register(stack.close)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return stack.enter_context(subprocess.Popen([sys.executable, __file__], **pipes))


def run(arguments, folder, timeout):
    """As `python -m snakemake` in `folder`, with standard error joined to standard output."""
    server = _server(os.getenv("PYTHONPATH"))
    with tempfile.NamedTemporaryFile("r") as output:
        request = [arguments, str(folder), dict(os.environ), output.name, timeout]
        print(json.dumps(request), file=server.stdin, flush=True)
        status = int(server.stdout.readline())
        return subprocess.CompletedProcess(arguments, status, output.read())


def _become_snakemake(arguments, folder, environment, output, timeout):
    signal.alarm(timeout)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    with Path(os.devnull).open() as nothing, Path(output).open("a") as written:
        for number, file in enumerate((nothing, written, written)):
            os.dup2(file.fileno(), number)
    sys.path[0], sys.argv[1:] = folder, arguments
    sys.modules["snakemake.workflow"].Workflow._rundir = folder  # It was noted at the import.
    importlib.invalidate_caches()
    runpy.run_module("snakemake", run_name="__main__", alter_sys=True)


def _serve():
    for module in SLOW:
        importlib.import_module(module)
    gc.freeze()  # Or each fork's first collection would copy all of their memory.
    for line in sys.stdin:
        if not (child := os.fork()):
            return _become_snakemake(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve()
