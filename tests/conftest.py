import logging
import os
from pathlib import Path

import pytest
from hypothesis import settings

from cluster.local import LOOPBACK_ENVIRONMENT, local_cluster
from jobs.console import PACKAGES

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ.update(LOOPBACK_ENVIRONMENT)


@pytest.fixture(autouse=True)
def _logs_reach_pytest():
    """A command that ran in this process has taken them for its console."""
    yield
    for logger in map(logging.getLogger, PACKAGES):
        logger.setLevel(logging.NOTSET)
        logger.handlers, logger.propagate = [], True


@pytest.fixture(scope="session", autouse=True)
def _own_user_data(tmp_path_factory):
    """Training notes there which runs are the user's own."""
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("user-data"))


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("VERIGRAD_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no test data at {folder}; set VERIGRAD_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def ray_cluster():
    """A private head with eight logical CPUs, with this process connected to it."""
    with local_cluster("--num-cpus=8") as head:
        yield head
