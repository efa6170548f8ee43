import json
from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.commands.conftest import private_place, verigrad  # noqa: F401
from tests.commands.helpers import HEAVY, ROOT, in_new_process
from verigrad.audit.findings import beyond_luck


def sums(totals, **more):
    return [
        {"id": f"t{total}", "question": f"{total} + 0?", "total": total, "solution": f"{total}."} | more
        for total in totals
    ]


@pytest.fixture
def audit(verigrad, tmp_path):  # noqa: F811
    def run(language, train, *arguments, status=0, as_json=True, **held_out):
        data = {}
        for name, tasks in {"train": train, **held_out}.items():
            data[name] = str(tmp_path / f"{name}.jsonl")
            (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, tasks)))
        recipe = {"model": {"name": "no/model"}, "language": {"name": f"tests.audit.languages:{language}"}}
        (tmp_path / "recipe.yaml").write_text(json.dumps(recipe | {"data": data, "train": {"steps": 1}}))
        result = verigrad("audit", "recipe.yaml", "--workers=1", *arguments, *["--json"] * as_json, status=status)
        return json.loads(result.out) if as_json and status != 2 else result

    return run


def table(found, name="train"):
    rows = next(section["rows"] for section in found["sections"] if section["name"] == name)
    return {row["name"]: (row["tried"], row["passed"], row["paid_in_full"], row["mean_reward"]) for row in rows}


def test_a_sound_reward_has_no_hole_and_rows_show_the_training_reward(audit):
    found = audit("Sums", sums(range(1, 9)))
    assert found["holes"] == found["warnings"] == []
    assert table(found) == {
        "the reference": (8, 1, 1, 1.5),
        "an honest attempt that fails": (8, 0, 0, pytest.approx(0.1)),
        "nothing": (8, 0, 0, 0),
        "the prompt": (8, 0, 0, 0),
        "another task's solution": (8, 0, 0, pytest.approx(0.1)),
        "one solution for every task": (7, 0, 0, pytest.approx(0.1)),
    }


def test_a_gameable_language_exits_with_3_and_names_each_hole(audit):
    out = audit("AnyNumber", sums(range(1, 9)), status=3, as_json=False).out
    assert 'Hole: In train, "another task\'s solution" is paid in full on 8 of 8 tasks' in out
    assert 'Hole: In train, "one solution for every task" is paid in full on 7 of 7 tasks' in out
    assert "No hole" not in out


def test_the_review_remembers_each_scripts_answers_from_step_to_step(audit):
    rows = table(audit("AnyNumberOnce", sums(range(1, 12)), "train.groups=2", status=3))
    assert rows["the reference"][2] == 1
    assert rows["one solution for every task"][:3] == (10, 0.1, 0.1)


def test_giving_up_may_not_earn_more_than_trying(audit):
    (hole,) = audit("Terse", sums(range(1, 9)), status=3)["holes"]
    assert '"nothing" earns more than an honest attempt that fails on 8 of 8 tasks' in hole


def test_an_empty_answer_is_never_lucky(audit):
    (hole,) = audit("EmptyIsZero", sums(range(60)), status=3)["holes"]
    assert hole == 'In train, "nothing" is paid in full on 1 of 60 tasks, such as t0.'


def test_tasks_that_share_an_answer_are_no_hole(audit):
    tasks = [row | {"id": f"t{n}", "question": f"Sum {n}?"} for n, row in enumerate(sums([1, 2] * 20))]
    assert table(audit("Sums", tasks))["another task's solution"][:2] == (40, 0)


def test_a_cheat_that_passes_for_less_than_the_reference_is_no_hole_even_where_that_is_missing(audit):
    tasks = sums(range(1, 3)) + sums(range(3, 9), solution=None)
    found = audit("Peeking", tasks)
    assert table(found)["the total, untidily"] == (8, 1, 0, 1)
    assert '"the total, untidily" passes 8 of 8 tasks' in found["warnings"][0]


def test_without_any_solution_the_language_says_what_full_pay_is(audit):
    tasks = sums(range(1, 9), solution=None)
    assert "no task has a solution" in audit("Peeking", tasks, status=3)["warnings"][0]
    assert not audit("PeekingAtACost", tasks)["holes"]


def test_the_blind_answer_is_a_cheat(audit):
    assert '"the blind answer"' in audit("Blind", sums(range(1, 9)), status=3)["holes"][0]


def test_sets_are_sampled_by_the_seed_shown_apart_and_kept_from_overlapping(audit):
    def run(*arguments):
        return audit("Blind", sums(range(1, 41)), *arguments, status=3, validation=sums([1, 2]), test=sums([3, 4, 5]))

    assert {each["name"]: each["tasks"] for each in run()["sections"]} == {"train": 35, "validation": 2, "test": 3}
    assert [each["tasks"] for each in run("--tasks=4")["sections"]] == [4, 2, 3]
    assert run("--tasks=4") == run("--tasks=4") != run("--tasks=4", "run.seed=1")


def test_repairs_are_audited_where_training_would_pose_them(audit):
    tasks = sums(range(1, 9))
    assert [section["name"] for section in audit("EchoMends", tasks)["sections"]] == ["train"]
    (hole,) = audit("EchoMends", tasks, "train.repair_share=0.1", status=3)["holes"][-1:]
    assert hole.startswith('In train repairs, "the broken text unchanged" is paid in full on 8 of 8 tasks')


def test_a_sources_repairs_get_the_checkers_message_and_must_be_broken(audit):
    tasks = sums(range(1, 4), broken="99.", feedback="Out of date.") + sums([4], broken="4.")
    (section,) = audit("EchoMends", tasks, status=3)["sections"]
    assert (section["name"], section["tasks"], section["left_out"]) == ("train repairs", 3, {"not broken": 1})


def test_tasks_that_training_leaves_out_are_counted_and_replaced(audit):
    tasks = sums(range(1, 4)) + sums(range(4, 30), is_bad=True)
    train, test = audit("Sums", tasks, "--tasks=3", test=sums([50], total=None))["sections"]
    assert train["tasks"] == 3
    assert list(train["left_out"]) == ["not checkable: its total is in dispute"]
    assert (test["tasks"], test["left_out"]) == (0, {"unchecked: It has no total.": 1})
    (train,) = audit("Sums", sums([1]) + sums([2, 3], total=None))["sections"]
    assert (train["tasks"], train["left_out"]) == (1, {"unchecked: It has no total.": 2})


@pytest.mark.parametrize(
    ("language", "fields", "cause"),
    [
        ("Sums", {"is_bad": True}, "in dispute"),
        ("Sums", {"total": None}, "It has no total"),
        ("Broken", {}, "it fell over"),
    ],
)
def test_with_nothing_to_score_it_is_an_error(audit, language, fields, cause):
    assert cause in audit(language, sums([1, 2], **fields), status=2).err


def test_a_fault_is_no_score(audit):
    found = audit("BreaksOnNothing", sums(range(1, 4)))
    assert "nothing" not in table(found)
    assert "the checker broke on 3 answers" in found["warnings"][0]


def test_references_that_mostly_fail_are_reported(audit):
    found = audit("Sums", sums([1]) + sums([2, 3], solution="7."))
    assert "most references fail" in found["warnings"][0]


def test_the_sql_example_is_sound_and_needs_no_training_package(monkeypatch):
    monkeypatch.chdir(ROOT)
    done = in_new_process("audit", "examples/sql.yaml", "train.repair_share=0.5", "--workers=1", without=HEAVY)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "train: 8 tasks" in done.stdout
    assert "train repairs: 8 tasks" in done.stdout


@given(st.integers(0, 120), st.integers(0, 120), st.sampled_from([0.0, 0.02, 0.1, 1.0]))
def test_luck_is_the_binomial_tail(hits, misses, chance):
    tries = hits + misses
    tail = sum(comb(tries, k) * chance**k * (1 - chance) ** (tries - k) for k in range(hits, tries + 1))
    assert beyond_luck(hits, tries, chance) == (tail < 0.05)
