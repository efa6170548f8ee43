"""Tasks that ask for a predicate, and judge it by queries that the model never sees."""

import re
from itertools import zip_longest

from pydantic import Field, TypeAdapter, ValidationError, field_validator, model_validator

from verigrad.errors import UserError
from verigrad.languages.programs.numbers import Tolerance, parse_number
from verigrad.records import Task
from verigrad.strict import StrictModel

TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|-?\d+(?:r\d+|\.\d+(?:e[+-]?\d+)?)?|\w+|\S""")


class HiddenQuery(StrictModel):
    query: str = Field(min_length=1)
    answer: str | None = Field(None, min_length=1)
    """A ground term. For a query without variables, `true` or `false`."""
    property: str | None = Field(None, min_length=1)
    """Clauses that define holds/1, or a goal about the query's last variable."""

    @field_validator("answer", mode="before")
    @classmethod
    def _json_as_text(cls, answer: object) -> object:
        return str(answer).lower() if isinstance(answer, int | float) else answer

    @model_validator(mode="after")
    def _has_one_judge(self) -> "HiddenQuery":
        if (self.answer is None) == (self.property is None):
            raise ValueError("give either `answer` or `property`")
        return self


QUERIES = TypeAdapter(list[HiddenQuery])


def hidden_queries(task: Task) -> list[HiddenQuery]:
    """Empty for a word problem. A table's cell may hold the list as JSON text."""
    queries = task.fields.get("queries") or []
    try:
        return QUERIES.validate_json(queries) if isinstance(queries, str) else QUERIES.validate_python(queries)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, ("queries", *problem["loc"])))
        raise UserError(
            f"The task {task.id} has a bad `{place}`: {problem['msg']}. "
            'Write it like [{"query": "fib(10, X)", "answer": "55"}].'
        ) from error


def same_term(result: str, answer: str, tolerance: Tolerance) -> bool:
    """Compare two terms in the harness's canonical text, with numbers by value."""
    for ours, theirs in zip_longest(TOKEN.findall(result), TOKEN.findall(answer), fillvalue=""):
        if ours != theirs and ((number := parse_number(theirs)) is None or not tolerance.accepts(ours, number)):
            return False
    return True
