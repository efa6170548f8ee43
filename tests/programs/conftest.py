from contextlib import closing

import pytest

from tests.programs.judge import Judge


@pytest.fixture(scope="package")
def prolog():
    with closing(Judge("prolog", "f(X).")) as judge:
        yield judge


@pytest.fixture(scope="package")
def lisp():
    with closing(Judge("lisp", "(f)")) as judge:
        yield judge


@pytest.fixture
def judge(request, language):
    return request.getfixturevalue(language)
