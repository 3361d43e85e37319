"""Makes every Python that the tests start spend less time starting and ending.

The tests start about a thousand processes, most of which import large libraries, work for a moment
and end. Looking for garbage among those libraries, while they load and again at exit, takes about a
quarter of that time. `tests/conftest.py` puts this folder on PYTHONPATH.
"""

import atexit
import gc
import os
import sys

gc.set_threshold(100_000)  # As `shortmt` does, but before Snakemake's own imports too.
atexit.register(gc.freeze)

# A job whose test has started `tests/warm_jobs.py` runs there, and this process only waits for it.
address = os.getenv("SHORTMT_TEST_WARM_JOBS")
if address and sys.orig_argv[1:4] == ["-m", "shortmt", "stage"]:
    import json
    import socket

    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"."], [0, 1, 2])
        request = [sys.orig_argv[3:], os.getcwd(), dict(os.environ)]  # noqa: PTH109
        server.sendall(f"{json.dumps(request)}\n".encode())
        os._exit(ord(server.recv(1) or b"\1"))
