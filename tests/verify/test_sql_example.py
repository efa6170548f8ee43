import json
from contextlib import closing
from pathlib import Path

import pytest

from actors.verifiers import RayVerifierPool
from examples.sql_language import Sql
from jobs.recipe import language_of, load_recipe
from verigrad.errors import UserError
from verigrad.records import Task
from verigrad.verify import Verifier

TASKS = Path(__file__).parents[2] / "examples" / "sql_tasks.jsonl"
COUNT = json.loads(TASKS.read_text().splitlines()[0])


def test_wrong_endless_and_escaping_queries_are_scored_and_the_checker_goes_on(tmp_path):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
    expected = {
        "SELECT 5": "wrong",
        "SELECT x'00'": "wrong",
        "SELEKT": "error",
        "SELECT '\0\ud800'": "error",
        endless: "error",
        "SELECT hex(zeroblob(2000000))": "error",
        f"VACUUM INTO '{tmp_path}/escaped.db'": "error",
        "SELECT count(*) * 1.0 FROM books": "correct",
    }
    with Verifier("examples.sql_language:Sql", workers=1, timeout=0.3) as verifier:
        results = verifier.rows(COUNT | {"completion": f"Here:\n```sql\n{query}\n```"} for query in expected)
        assert [result.verdict.status for result in results] == list(expected.values())
    assert not list(tmp_path.iterdir())


def test_it_runs_on_ray_actors(ray_cluster):
    with RayVerifierPool(Sql(), 1, "sql-") as pool:
        assert pool.submit(Task("count", COUNT["question"], COUNT), COUNT["completion"]).result(120).passed


def test_the_recipe_sets_its_reward_and_its_prompt(monkeypatch):
    monkeypatch.chdir(TASKS.parents[1])
    language = language_of(load_recipe("examples/sql.yaml", ["language.options.system_prompt=Be brief."]))
    task = Task("count", COUNT["question"], COUNT)
    system, user = (message["content"] for message in language.messages(task))
    assert (system, user) == ("Be brief.", f"{COUNT['schema']}\n\n{COUNT['question']}\nWrite only the query.")
    with closing(language.start_checker()) as checker:
        assert checker.check(task, "SELECT 5").reward == 0.2
    with pytest.raises(UserError, match=r"prompt_template: it must hold \{request\}"):
        load_recipe("examples/sql.yaml", ["language.options.prompt_template=Answer."])
