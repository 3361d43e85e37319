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

# If the test has started `tests/warm.py`, the command runs there, and this process only waits.
address = os.getenv("SHORTMT_TEST_WARM")
if address and sys.orig_argv[1:3] in (["-m", "shortmt"], ["-m", "snakemake"]):
    import json
    import socket

    files = [number for number in range(32) if os.path.exists(f"/dev/fd/{number}")]  # noqa: PTH110
    request = [sys.orig_argv[2:], files, os.getcwd(), dict(os.environ)]  # noqa: PTH109
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"."], files)
        server.sendall(f"{json.dumps(request)}\n".encode())
        os._exit(ord(server.recv(1) or b"\1"))
