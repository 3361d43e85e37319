"""How COMET's environment is found, and what is said where it is missing or broken."""

import sys
import venv

import pytest

from shortmt import UserError
from shortmt.metrics.comet import CometModel
from shortmt.metrics.comet_process import PYTHON_VARIABLE, CometProcess, comet_process, comet_python


@pytest.fixture
def environment(tmp_path, monkeypatch):
    """An environment with no package in it, on a machine with nothing on PATH."""
    venv.create(tmp_path / "own", symlinks=True)
    monkeypatch.delenv(PYTHON_VARIABLE, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    return tmp_path / "own"


@pytest.fixture
def broken(environment):
    """As after a plain `pip install unbabel-comet`, which leaves out pkg_resources."""
    (site,) = environment.glob("lib/*/site-packages")
    (site / "comet.py").write_text("print('Some chatter')\nimport pkg_resources\n")
    (site / "unbabel_comet-2.2.7.dist-info").mkdir()
    (site / "unbabel_comet-2.2.7.dist-info" / "METADATA").write_text("Version: 2.2.7\n")
    process = CometProcess(str(environment / "bin" / "python"))
    yield process
    process.close()


def test_without_comet_the_message_says_how_to_install_it(environment, monkeypatch):
    with pytest.raises(UserError, match=r"(?s)was not found.*pip install unbabel-comet"):
        comet_process()
    monkeypatch.setenv(PYTHON_VARIABLE, str(environment / "bin" / "python"))
    with pytest.raises(UserError, match=r"(?s)lacks the package.*pip install unbabel-comet"):
        comet_process()
    monkeypatch.setenv(PYTHON_VARIABLE, str(environment))
    with pytest.raises(UserError, match="which is not a program"):
        comet_process()


def test_a_link_to_comet_score_leads_to_its_python(environment, tmp_path, monkeypatch):
    (environment / "bin" / "comet-score").touch(0o755)
    (tmp_path / "comet-score").symlink_to(environment / "bin" / "comet-score")
    assert comet_python() == str(environment.resolve() / "bin" / "python")
    monkeypatch.setenv(PYTHON_VARIABLE, sys.executable)
    assert comet_python() == sys.executable


def test_a_package_that_cannot_be_imported_gets_its_cure(broken, tmp_path):
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "checkpoints" / "model.ckpt").touch()
    (tmp_path / "hparams.yaml").touch()
    with pytest.raises(UserError, match=r"No module named 'pkg_resources'.*'setuptools<82'"):
        CometModel("comet", str(tmp_path), True, broken).scores([("a", "b", "c")])


def test_a_killed_process_is_reported(broken):
    broken._process.kill()
    with pytest.raises(UserError, match="ended without an answer"):
        broken.ask("release")
    assert not broken.running
