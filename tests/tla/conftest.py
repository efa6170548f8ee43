from contextlib import closing

import pytest

from verigrad.languages import load_language
from verigrad.records import Task


@pytest.fixture(scope="session")
def checker():
    with closing(load_language("tla").start_checker()) as started:
        yield started


@pytest.fixture
def check(checker):
    return lambda completion, broken=None, **fields: checker.check(Task("task", "", fields, broken=broken), completion)
