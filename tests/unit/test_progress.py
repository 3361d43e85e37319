from types import SimpleNamespace

import pytest

from shortmt import progress


@pytest.fixture
def said(monkeypatch):
    """The messages, under a clock that moves 20 s each time it is read."""
    found, clock = [], iter(range(0, 1000, 20))
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=clock.__next__))
    monkeypatch.setattr(progress.log, "info", found.append)
    return found


def test_resumed_work_is_timed_from_where_it_resumed(said):
    progress.Progress("update", 100, done=50).advance(10)
    assert said == ["update: 60 of 100, 80 s left"]


def test_a_search_that_has_done_only_the_short_texts_is_far_from_its_end(said):
    progress.SearchProgress([["a"], [], ["b"] * 18, ["c"]]).translated([0, 3])
    assert said == ["segments translated: 2 of 3, 180 s left"]
