"""The test cluster's own guards, which need no root."""

import os
import subprocess

import pytest
import slurm_node


@pytest.fixture(autouse=True)
def outside_slurm(monkeypatch):
    for variable in ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JOB_ID"):
        monkeypatch.delenv(variable, raising=False)


@pytest.mark.parametrize("name", ["slurm.conf", "gres.conf", "fetched.conf"])
def test_another_slurms_files_are_refused_and_kept(tmp_path, name):
    (tmp_path / name).write_text("ClusterName=theirs\n")
    with pytest.raises(slurm_node.Refused, match=f"{name} belongs to another SLURM"):
        slurm_node.refuse_a_strangers_slurm(tmp_path, tmp_path / "fetched.conf")
    slurm_node.clear_up(tmp_path, tmp_path / "home")
    assert (tmp_path / name).exists()


def test_a_slurm_that_the_environment_names_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", "/opt/slurm.conf")
    with pytest.raises(slurm_node.Refused, match="SLURM_CONF is set"):
        slurm_node.refuse_a_strangers_slurm(tmp_path)


def test_what_a_killed_run_left_is_cleared_and_nothing_else(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    (tmp_path / "slurm.conf").write_text(f"{slurm_node.MARK}\n")
    ours = subprocess.Popen(["sleep", "60"], env=os.environ | {slurm_node.TAG: str(home)})
    with subprocess.Popen(["sleep", "60"]) as other:
        slurm_node.clear_up(tmp_path, home)
        assert ours.wait(5) < 0 and other.poll() is None and not list(tmp_path.iterdir())
        other.kill()
