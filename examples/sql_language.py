"""A language of your own: SQL on SQLite. Name it in a recipe as `examples.sql_language:Sql`."""

import sqlite3
from collections import Counter
from contextlib import closing

from verigrad.errors import UserError
from verigrad.languages.base import Language, LanguageOptions
from verigrad.records import Message, Task, Verdict
from verigrad.sandbox import LimitExceeded, SandboxedFunction


def run_query(setup: str, query: str) -> dict:
    """Runs in the sandbox, and never sees the expected rows."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(setup)
        try:
            rows = database.execute(query)
            if not rows.description:  # SQLite runs an empty text, which would earn more than a query with a typo
                return {"error": "The answer holds no query."}
            return {"rows": [[c.hex() if isinstance(c, bytes) else c for c in row] for row in rows]}
        except (sqlite3.Error, MemoryError, ValueError) as error:
            return {"error": str(error)[:400] or "Out of memory."}


class SqlOptions(LanguageOptions):
    wrong_reward: float = 0.1


class SqlChecker:
    def __init__(self, options: SqlOptions) -> None:
        self.options = options
        self.run = SandboxedFunction(run_query)

    def check(self, task: Task, completion: str) -> Verdict:
        query = completion.rpartition("```sql")[2].partition("```")[0]
        try:
            reply = self.run(f"{task.fields['schema']};{task.fields['data']}", query, timeout=self.options.timeout)
        except LimitExceeded:
            reply = {"error": "The query ran too long, or returned too much."}
        if "error" in reply:
            return Verdict("error", 0.0, message=reply["error"])
        if Counter(map(tuple, reply["rows"])) != Counter(map(tuple, task.fields["rows"])):
            return Verdict("wrong", self.options.wrong_reward, message="The query runs, but returns other rows.")
        return Verdict("correct", 1.0, passed=True)

    def close(self) -> None:
        self.run.close()


class Sql(Language):
    name = "sql"
    statuses = ("error", "wrong", "correct")
    instructions = "Answer with one SQLite query in a ```sql block."
    Options = SqlOptions

    def messages(self, task: Task) -> list[Message]:
        text = f"{task.fields['schema']}\n\n{task.prompt}"
        if task.broken is not None:
            text += f"\n\nThis attempt failed:\n{task.broken}\n{task.feedback}"
        return self.chat(text)

    def validate(self, task: Task) -> None:
        if not (task.fields.keys() >= {"schema", "data", "rows"} and isinstance(task.fields["rows"], list)):
            raise UserError(f"The task {task.id} needs `schema`, `data` and a list of expected `rows`.")

    def start_checker(self) -> SqlChecker:
        return SqlChecker(self.options)
