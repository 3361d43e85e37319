"""Who may read what shortmt writes, and what is left of a command that cannot finish."""

import os
import resource
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from shortmt import open_system
from shortmt.cli import main
from shortmt.files import whole, whole_folder

SHORTMT = [sys.executable, "-m", "shortmt"]
TRANSLATE = ["translate", "--pair", "en-de", "--input", "in.txt", "--output", "out.txt"]
DIAGNOSE = ["diagnose", "--pair", "en-de", "--source", "in.txt", "--system", "a=de.txt"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHORTMT_CACHE", str(tmp_path / "cache"))
    Path("in.txt").write_text("".join(f"Open the file {n}\n" for n in range(500)))
    Path("de.txt").write_text("".join(f"Die Datei {n} öffnen\n" for n in range(500)))
    before = os.umask(0o022)
    yield
    os.umask(before)


def limit_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def test_the_cache_is_its_owners_alone():
    open_system("command:cat", "en-de", revision="1").translate(["My diagnosis"])
    (file,) = Path("cache").iterdir()
    assert (mode("cache"), mode(file)) == (0o700, 0o600)


def test_the_usual_folder_of_an_earlier_cache_is_closed(monkeypatch):
    monkeypatch.delenv("SHORTMT_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path.cwd()))
    Path("shortmt").mkdir()
    open_system("command:cat", "en-de").translate(["a"])
    assert mode("shortmt") == 0o700


@pytest.mark.parametrize("wanted", [0o600, 0o640, 0o664])
def test_a_replaced_output_keeps_its_mode(wanted):
    Path("out.txt").touch()
    Path("out.txt").chmod(wanted)
    assert main([*TRANSLATE, "--system", "command:cat"]) == 0
    assert mode("out.txt") == wanted and Path("out.txt").read_text() == Path("in.txt").read_text()


def test_a_draft_is_as_private_as_what_it_replaces():
    Path("file").touch(0o600)
    Path("folder").mkdir(0o700)
    with whole(Path("file")) as file, whole_folder(Path("folder")) as folder:
        file.write_text("secret")
        assert (mode(file), mode(folder)) == (0o600, 0o700)
    assert (mode("file"), mode("folder")) == (0o600, 0o700)


def ended_by(number, words, is_ready):
    with subprocess.Popen([*SHORTMT, *words], stdout=subprocess.DEVNULL) as shortmt:
        while not is_ready():
            assert shortmt.poll() is None
            time.sleep(0.01)
        family = psutil.Process(shortmt.pid).children(recursive=True)
        shortmt.send_signal(number)
        assert shortmt.wait(60) == 128 + number
    return family


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP], ids=["TERM", "HUP"])
def test_a_signal_ends_the_commands_children(number):
    if signal.getsignal(number) == signal.SIG_IGN:
        pytest.skip("The tests run under nohup.")
    words = [
        *TRANSLATE,
        "--system",
        "command:sleep 60 & timeout 60 sh -c 'touch started; sleep 60'",
    ]
    family = ended_by(number, words, Path("started").exists)
    _, alive = psutil.wait_procs(family, timeout=2)
    assert len(family) > 1 and all(one.status() == psutil.STATUS_ZOMBIE for one in alive)


def test_sigterm_leaves_no_draft():
    ended_by(signal.SIGTERM, [*DIAGNOSE, "--out", "out"], lambda: any(Path().glob("out/*.part")))
    assert not any(Path().rglob("*.part"))


@pytest.mark.parametrize(
    "words",
    [[*TRANSLATE, "--system", "command:cat", "--no-cache"], [*DIAGNOSE, "--out", "out"]],
    ids=["translate", "diagnose"],
)
def test_a_limit_on_a_files_size_is_named_and_nothing_is_written(words):
    done = subprocess.run(
        [*SHORTMT, *words], preexec_fn=limit_files, capture_output=True, text=True
    )
    assert done.returncode == 2 and "ulimit -f" in done.stderr and "Traceback" not in done.stderr
    assert {file.name for file in Path().rglob("*") if file.is_file()} == {"in.txt", "de.txt"}


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_standard_output_is_not_cut_in_silence(unbuffered, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    words = [*SHORTMT, *TRANSLATE[:-2], "--system", "command:cat", "--no-cache"]
    with Path("out.txt").open("wb") as out:
        done = subprocess.run(words, preexec_fn=limit_files, stdout=out, stderr=subprocess.PIPE)
    assert done.returncode == 2 and b"ulimit -f" in done.stderr
