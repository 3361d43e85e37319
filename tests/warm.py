"""Runs `python -m snakemake` and `python -m shortmt` in forks of a process that has loaded them.

Loading is most of the time of a dry run or a toy job. A command that is given `environment()`
starts as usual, and so do those that it starts. `startup/sitecustomize.py` then hands each to this
server, and waits. A test that signals a process, measures one or hides a library must not use this.
"""

import atexit
import fcntl
import gc
import importlib
import json
import logging
import os
import runpy
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import traceback
from contextlib import ExitStack, suppress
from functools import cache

LOADED = (
    *("snakemake.cli", "snakemake.report.html_reporter", "smart_open"),
    *("shortmt.cli.workflow.launch", "shortmt.cli.workflow.wiring"),
    *("shortmt.systems.fairseq.compat", "shortmt.study.stages.registry", "ctranslate2", "numba"),
    *("scipy.linalg", "scipy.special", "matplotlib.figure", "sacrebleu", "sacremoses"),
    *("matplotlib.backends.backend_pdf", "matplotlib.backends.backend_svg", "fontTools.subset"),
)
MOST_FILES = 32  # As many as `startup/sitecustomize.py` looks for.


@cache
def _address(python_path):
    """One server for each PYTHONPATH, which Python reads only as it starts."""
    stack = ExitStack()
    atexit.register(stack.close)
    address = f"{stack.enter_context(tempfile.TemporaryDirectory())}/socket"
    server = subprocess.Popen([sys.executable, __file__, address], stdout=subprocess.PIPE)
    stack.enter_context(server)
    stack.callback(server.kill)
    assert server.stdout.readline() == b"ready\n"
    return address


def environment():
    return {"SHORTMT_TEST_WARM": _address(os.getenv("PYTHONPATH"))}


def _take_over(files, numbers, folder, variables):
    """Give this process the caller's open files, folder and variables."""
    aside = [fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, 2 * MOST_FILES) for file in files]
    for file in files:
        os.close(file)
    for file, number in zip(aside, numbers, strict=True):
        os.dup2(file, number)
        os.close(file)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    sys.path[0] = sys.modules["snakemake.workflow"].Workflow._rundir = folder
    importlib.invalidate_caches()


def _run(module, *arguments):
    """As `python -m`, but for the long work of taking every module apart at the end."""
    sys.argv[1:], status = arguments, 0
    try:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    except SystemExit as end:
        status = end.code or 0
    except BaseException:
        traceback.print_exc()
        status = 1
    if not isinstance(status, int):
        print(status, file=sys.stderr)
        status = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    os._exit(status)


class _Command(socketserver.StreamRequestHandler):
    def handle(self):
        files = socket.recv_fds(self.request, 1, MOST_FILES)[1]
        words, *setting = json.loads(self.rfile.readline())
        if not (child := os.fork()):
            _take_over(files, *setting)
            _run(*words)

        def end_with_the_caller():
            self.request.recv(1)
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)

        for file in files:
            os.close(file)
        threading.Thread(target=end_with_the_caller, daemon=True).start()
        self.wfile.write(bytes([os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) % 256]))
        os._exit(0)


class _Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    parent = os.getppid()

    def service_actions(self):
        super().service_actions()
        if os.getppid() != self.parent:  # The tests were killed.
            sys.exit()


if __name__ == "__main__":
    for module in LOADED:
        importlib.import_module(module)
    logging.basicConfig(handlers=[], level=logging.WARNING, force=True)  # Undoes fairseq's.
    gc.freeze()  # Or each fork's first collection would copy all of their memory.
    with _Server(sys.argv[1], _Command) as listening:
        print("ready", flush=True)
        listening.serve_forever()
