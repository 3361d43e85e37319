"""Runs a workflow's jobs in forks of a process that has loaded the large libraries.

Loading them is most of a toy job's time. Snakemake starts each job's command as usual, and
`startup/sitecustomize.py` hands it on. A test that kills a job, or measures one, must not use this.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import socket
import socketserver
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import cache

SLOW = (
    *("shortmt.systems.fairseq.compat", "fairseq", "ctranslate2", "numba", "pandas", "pydantic"),
    *("scipy.special", "matplotlib.figure", "sacrebleu", "sacremoses", "langcodes", "jinja2"),
)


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
    return {"SHORTMT_TEST_WARM_JOBS": _address(os.getenv("PYTHONPATH"))}


class _Job(socketserver.StreamRequestHandler):
    def handle(self):
        for number, stream in enumerate(socket.recv_fds(self.request, 1, 3)[1]):
            os.dup2(stream, number)
        sys.argv[1:], sys.path[0], variables = json.loads(self.rfile.readline())
        os.chdir(sys.path[0])
        os.environ.clear()
        os.environ.update(variables)
        importlib.invalidate_caches()
        try:
            runpy.run_module("shortmt", run_name="__main__", alter_sys=True)
        except SystemExit as end:
            sys.stdout.flush()
            self.wfile.write(bytes([end.code or 0]))


class _Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    parent = os.getppid()

    def service_actions(self):
        super().service_actions()
        if os.getppid() != self.parent:  # The tests were killed.
            sys.exit()


if __name__ == "__main__":
    for module in SLOW:
        importlib.import_module(module)
    gc.freeze()  # Or each fork's first collection would copy all of their memory.
    with _Server(sys.argv[1], _Job) as listening:
        print("ready", flush=True)
        listening.serve_forever()
