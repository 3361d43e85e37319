"""A stage whose results change must raise its version, or stored studies keep the old ones."""

import pytest

from shortmt.study.stages.registry import STAGES, job_class
from stored import replay
from stored.archives import unpack

pytestmark = pytest.mark.xdist_group("stages")  # One process loads the libraries, once.

REWRITE = "run tests/stored/write_stages.py"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    unpack("stages", folder := tmp_path_factory.mktemp("stages"))
    return folder


@pytest.fixture(scope="module")
def jobs(folder):
    receipts = [one for one in replay.receipts_in(folder) if replay.replayable(folder, one)]
    return {stage: [one for one in receipts if one.stage == stage] for stage in STAGES}


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_gives_what_its_version_gave(folder, jobs, stage, tmp_path):
    assert {one.version for one in jobs[stage]} == {job_class(stage).version}, REWRITE
    changed = list(replay.differences(folder, tmp_path, jobs[stage]))
    assert not changed, f"If that is meant, raise {job_class(stage).__name__}.version and {REWRITE}"


def test_a_change_in_the_code_is_noticed(folder, jobs, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "shortmt.study.stages.held_out.write_lines", lambda file, _: file.write_text("")
    )
    assert "test.hyp.txt" in next(replay.differences(folder, tmp_path, jobs["adopt"]))
