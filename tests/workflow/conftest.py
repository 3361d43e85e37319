import pytest

from helpers import Workspace, toy_study


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a trained study run in one process, so that it is trained once."""
    for item in items:
        if item.path.parent.name == "workflow":
            shares = "finished" in item.fixturenames
            item.add_marker(pytest.mark.xdist_group("finished" if shares else item.path.stem))


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A whole study of two pairs: one with the paper's post-norm model, and one with pre-norm."""
    folder = tmp_path_factory.mktemp("a study")  # A space in the path, as people have.
    study = toy_study(
        folder,
        pairs=("en-de", "zh-en"),
        systems=["baseline", "upsample"],
        analyses=["calibration", "uncertainty"],
    )
    study["pairs"]["en-de"]["combined"] = {"test-paper": ["dev", "test"]}
    study["pairs"]["zh-en"] |= {"prepare": {"joint": False}, "model": {"norm": "pre"}}
    space = Workspace(folder, study)
    space.snakemake()
    return space


@pytest.fixture
def copied(finished, tmp_path):
    """The finished study, to change at will."""
    return finished.copy(tmp_path / "copy")
