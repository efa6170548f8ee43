import pytest

from benchmarks.chaos.testbed import s3_and_environment


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with s3_and_environment(tmp_path_factory.mktemp("testbed")) as server:
        yield server
