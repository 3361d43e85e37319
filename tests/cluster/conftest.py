from contextlib import ExitStack

import pytest
import slurm_node
from on_cluster import OnCluster

from helpers import Workspace, made_once, run


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # pytest-xdist's workers share their controller's.
        stack = ExitStack()
        config.add_cleanup(stack.close)
        try:
            stack.enter_context(slurm_node.running())
        except slurm_node.Refused as reason:
            raise pytest.UsageError(f"The cluster tests will not run here: {reason}") from None


def pytest_collection_modifyitems(items):
    """The trials are long, and would leave the cores idle if they came last."""
    items.sort(key=lambda item: item.path.name != "test_trial.py")


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    """Gives the weights of a run in so many processes that nothing disturbs, off the cluster."""

    def weights(processes):
        def train(folder):
            space = OnCluster(folder).ready_to_train()
            done = run(space.train_here("--processes", str(processes)), folder)
            assert done.returncode == 0, done.stdout
            return space.values

        made = made_once(tmp_path_factory, f"unbroken in {processes}-", train)
        return Workspace(*made).weights("upsample")

    return weights


@pytest.fixture
def cluster(tmp_path):
    """Makes studies on the cluster, and stops whatever they leave running."""
    with ExitStack() as stack:

        def make(**keys):
            space = OnCluster(tmp_path / "a study", **keys)
            stack.callback(space.close)
            return space

        yield make
