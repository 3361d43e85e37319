import functools
import http.server
import os
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

# The test processes, and the jobs that they start, share the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Each Python that starts from here on runs startup/sitecustomize.py.
paths = [str(Path(__file__).with_name("startup")), *os.getenv("PYTHONPATH", "").split(os.pathsep)]
os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(filter(None, paths)))

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_mirror(monkeypatch):
    monkeypatch.delenv("SHORTMT_MIRROR", raising=False)


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    os.environ["SHORTMT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "cut":
            self.send_response(200)
            self.send_header("Content-Length", "1000")
            self.end_headers()
            self.wfile.write(b"only the start")
        elif fault == "labelled gzip":
            self.send_response(200)
            self.send_header("Content-Encoding", "gzip")
            self.end_headers()
            self.wfile.write((self.server.folder / self.path.lstrip("/")).read_bytes())
        elif fault == "moved":
            self.send_response(302)
            self.send_header("Location", self.path)
            self.end_headers()
        elif fault == "silent":
            self.close_connection = True
        elif fault:
            self.send_error(fault)
        else:
            super().do_GET()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves `server.folder` on the loopback. Each of `server.faults` spoils one request."""
    monkeypatch.setattr("shortmt.formats.corpora.download.RETRIES", 2)
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = tmp_path / "served"
    folder.mkdir()
    with http.server.HTTPServer(
        ("127.0.0.1", 0), functools.partial(Handler, directory=folder)
    ) as web:
        web.folder, web.requests, web.faults = folder, [], []
        web.url = f"http://127.0.0.1:{web.server_port}"
        threading.Thread(target=web.serve_forever, args=(0.01,), daemon=True).start()
        yield web
        web.shutdown()


@pytest.fixture
def with_bfloat16(monkeypatch):
    """Even a tiny model trains in bfloat16, which torch emulates if the CPU has none."""
    monkeypatch.setattr("shortmt.devices.has_bfloat16", lambda: True)
    monkeypatch.setattr("shortmt.training.bfloat16.NARROWEST", 1)
