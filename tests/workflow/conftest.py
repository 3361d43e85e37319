import subprocess

import pytest

from helpers import Workspace, made_once, toy_study


def whole_study(folder):
    study = toy_study(
        folder,
        pairs=("en-de", "zh-en"),
        systems=["baseline", "upsample"],
        analyses=["calibration", "uncertainty"],
    )
    study["pairs"]["en-de"]["combined"] = {"test-paper": ["dev", "test"]}
    study["pairs"]["zh-en"] |= {"prepare": {"joint": False}, "model": {"norm": "pre"}}
    Workspace(folder, study).snakemake()
    return study


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A whole study of two pairs: one with the paper's post-norm model, and one with pre-norm.

    Each process takes a copy, so none sees another's writes.
    """
    # A space in the path, as people have.
    original, study = made_once(tmp_path_factory, "a study", whole_study)
    folder = tmp_path_factory.mktemp("finished") / original.name
    # shutil would make two files of a hard link.
    subprocess.run(["cp", "-a", original, folder], check=True)
    return Workspace(folder, study)


@pytest.fixture
def copied(finished, tmp_path):
    """The finished study, to change at will."""
    return finished.copy(tmp_path / "copy")
