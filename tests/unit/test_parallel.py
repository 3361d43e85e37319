"""Work that is shared among processes gives the same results, and leaves no process behind."""

import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

import shortmt
from helpers import run, toy_lines, write
from shortmt import UserError, parallel
from shortmt.parallel import cores, mapped, workers_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks workers.")


@pytest.fixture
def no_worker_left():
    before = psutil.Process().children()
    yield
    assert psutil.Process().children() == before


def test_results_come_in_order_from_other_processes(no_worker_left):
    def work(item):
        time.sleep(0.05 * (item == 0))
        return item, os.getpid()

    here = []
    items, pids = zip(*mapped(work, range(30), 3, lambda: here.append(1)), strict=True)
    assert items == tuple(range(30)) and here == [1]
    assert len(set(pids)) == 3 and os.getpid() not in pids


def test_the_first_error_keeps_its_message(no_worker_left):
    def work(item):
        time.sleep({1: 0.05, 2: 0}.get(item, 60 * item))
        if item:
            raise UserError(f"Line {item} is wrong.")

    with pytest.raises(UserError) as raised:
        list(mapped(work, range(4), 4))
    assert str(raised.value) == "Line 1 is wrong."


def test_a_workers_death_is_reported(no_worker_left):
    with pytest.raises(UserError, match="want of memory"):
        list(mapped(lambda item: os.kill(os.getpid(), signal.SIGKILL), range(4), 2))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_workers_end_with_their_parent_and_in_silence(number):
    code = """if True:
        import os, time
        from shortmt.parallel import mapped
        try:
            for pid in mapped(lambda wait: time.sleep(wait) or os.getpid(), [0.2, 90], 2):
                print(pid, flush=True)
        except KeyboardInterrupt:
            pass"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        (os.killpg if number == signal.SIGINT else os.kill)(parent.pid, number)
        assert parent.communicate(timeout=60)[1] == b""  # The workers hold the pipes open too.


def test_only_the_cores_that_are_given_are_used(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(6))
    for threads, cpus, wanted in (("", "", 6), ("4", "", 4), ("4", "3", 3), ("0", "9", 6)):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        monkeypatch.setenv("SLURM_CPUS_PER_TASK", cpus)
        assert cores() == wanted
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    monkeypatch.setattr(threading, "active_count", lambda: 1)
    assert (workers_for(10), workers_for(10**6)) == (1, 6)
    monkeypatch.setattr(threading, "active_count", lambda: 2)
    assert workers_for(10**6) == 1


def sharing(monkeypatch):
    """Share any work among three processes. Return a list that grows with each fork."""
    forks, fork = [], os.fork
    monkeypatch.setattr(parallel, "FEWEST_TEXTS", 0)
    monkeypatch.setattr(parallel, "cores", lambda: 3)
    monkeypatch.setattr(parallel, "_can_fork", lambda: True)
    monkeypatch.setattr(os, "fork", lambda: forks.append(1) or fork())
    return forks


def test_the_number_of_processes_changes_no_byte(tmp_path, monkeypatch, no_worker_left):
    sentences = [[(line * step) % 14 for step in range(1, 3 + line % 12)] for line in range(60)]
    source, first = toy_lines("en", sentences), toy_lines("de", sentences)
    second = ["" if n == 7 else f"{text} ja" for n, text in enumerate(first)]
    systems = {"a": [text.rpartition(" ")[0] for text in first], "b": first}

    def files(name):
        options = {"resamples": 100, "out": tmp_path / name, "overrule": ["language", "alignment"]}
        shortmt.diagnose("en-de", source, systems, [first, second], **options)
        return {file.name: file.read_bytes() for file in (tmp_path / name).rglob("*.*v*")} | {
            "page": (tmp_path / name / "report.html").read_bytes()
        }

    alone, forks = files("alone"), sharing(monkeypatch)
    assert files("shared") == alone and {"human.tsv", "en-de.gaps.svg"} < alone.keys()
    assert len(forks) == 3 + 3 + 3 + 3  # To check the files, to score, for the tables and to draw.


def test_nor_does_it_change_a_check(monkeypatch, no_worker_left):
    def checked():
        systems = {"a": list, "b": lambda texts: [text[:9] for text in texts]}
        return shortmt.check("en-de", systems, sample=12, resamples=100, overrule=["language"])

    alone, forks = checked(), sharing(monkeypatch)
    shared = checked()
    assert forks and shared.summary.equals(alone.summary)
    assert shared.comparisons.equals(alone.comparisons)


def test_locales_are_shared_out_and_come_back_whole(tmp_path, monkeypatch, no_worker_left):
    for locale, text in (("de", "Datei"), ("fr", "Fichier %s"), ("nl", "Bestand %d")):
        write(tmp_path / "in" / f"{locale}.po", ['msgid "File %s"', f'msgstr "{text}"'])
    alone = shortmt.diagnose_locales(tmp_path / "in", tmp_path / "in", resamples=100)
    forks = sharing(monkeypatch)
    shared = shortmt.diagnose_locales(tmp_path / "in", tmp_path / "in", resamples=100)
    assert len(forks) == 3 * 3 and shared.as_json() == alone.as_json()
    assert shared.inputs == alone.inputs == shared.locales["de"].inputs
    assert shared.gate(forbid=["placeholder"]).forbidden["locale"].tolist() == ["de", "nl"]


def test_a_few_lines_load_no_compiler_and_get_the_same_counts(tmp_path):
    code = """if True:
        import sys
        from shortmt.metrics.registry import Scoring
        from shortmt.metrics.scorer import Scorer, load_tools
        from shortmt.text.languages import Languages
        import shortmt.evaluation.diagnosis.run
        references = [["a b c d e f g", "ü 猫"], ["g a b x", ""]]
        scorer = Scorer(["s", "t"], references, Languages("en", "de"), Scoring(), True)
        (interpreted,) = scorer.records([["e f g a b c x", "猫 ü ü"]])
        assert not {"numba", "scipy.stats", "scipy.optimize", "matplotlib"} & set(sys.modules)
        load_tools(None, True)
        assert "numba" in sys.modules and interpreted["misorder"].all()
        assert scorer.records([["e f g a b c x", "猫 ü ü"]])[0].equals(interpreted)"""
    done = run([sys.executable, "-W", "error::RuntimeWarning", "-c", code], tmp_path)
    assert done.returncode == 0, done.stdout
