"""Tiers, configurations and messages."""

from contextlib import closing

import pytest
from pydantic import ValidationError

from tests.tla.modules import COUNTER, INIT, MUTEX, NEXT, TYPE_OK, module
from verigrad.errors import UserError
from verigrad.languages.tla import Tla
from verigrad.records import Task

STOPS = "Next == x < 2 /\\ x' = x + 1"
BASIC = "INIT Init\nNEXT Next\nINVARIANT TypeOK\n"


@pytest.mark.parametrize(
    ("completion", "status", "outcome", "reward"),
    [
        ("I cannot.", "bronze", "parse error", 0),
        (COUNTER.removesuffix("===="), "bronze", "parse error", 0),
        (module(INIT, "Next == x' = y", TYPE_OK), "bronze", "parse error", 0),
        (module(INIT, NEXT, TYPE_OK, extends="Reals"), "bronze", "parse error", 0),
        (module(INIT, TYPE_OK), "silver", "error", 0),
        ("---- MODULE Empty ----\n====", "silver", "error", 0),
        (module(INIT, "Next == x' = x + 1", TYPE_OK), "silver", "safety failure", 0.1),
        (module(INIT, "Next == x' = x + {}", TYPE_OK), "silver", "error", 0.1),
        (module("ASSUME 1 > 2", INIT, NEXT, TYPE_OK), "silver", "assumption failure", 0.1),
        (module(INIT, NEXT), "gold", "success", 0.1),
        (module(INIT, "Next == x' = x", TYPE_OK), "gold", "success", 0),
        (module(INIT, NEXT, "TypeOK == x = x"), "gold", "success", 0.4),
        (module(INIT, STOPS, TYPE_OK), "diamond", "success", 1),
    ],
)
def test_tiers(check, completion, status, outcome, reward):
    verdict = check(completion)
    assert (verdict.status, verdict.details["outcome"], verdict.reward) == (status, outcome, reward)
    assert Tla().accepts(verdict) == (reward == 1)


def test_the_published_test_alone_accepts_a_tautology(check):
    assert check(module(INIT, NEXT, "TypeOK == x = x")).details["invariant_mutant_killed"]


@pytest.mark.parametrize(
    "completion",
    [
        f"Here it is:\n```tla\n{COUNTER}\n```\nIt ends with ====.",
        f"<think>{module(INIT, 'Next == oops')}</think>{COUNTER}",
        f"A draft:\n{module(INIT, 'Next == oops')}\nBetter:\n{COUNTER}",
        COUNTER.replace("\n", "\r\n"),
        module(INIT, "(* ==== </think> *)", NEXT, TYPE_OK),
        module(NEXT, name="Steps") + "\n" + COUNTER.replace("TLC\nVARIABLES x", "Steps").replace(NEXT, ""),
    ],
)
def test_modules_are_found_among_prose(check, completion):
    verdict = check(completion)
    assert (verdict.status, verdict.details["distinct_states"]) == ("diamond", 3)


@pytest.mark.parametrize(
    ("completion", "parts"),
    [
        (module(INIT, "Next == x' = = 1", TYPE_OK), ["Parse error", "Line 5: Next == x' = = 1"]),
        (module(INIT, "Next == x' = y", TYPE_OK), ["Line 5", "`y'"]),
        (module(INIT, "Next == x' = Head(<<>>)", TYPE_OK), ["Line 5", "empty sequence"]),
        (
            module(INIT, "Next == x' = x + 1", "Low == x < 50"),
            ["Low is violated", "1. Init: x = 0", "\n...\n", "51. Next: x = 50"],
        ),
    ],
)
def test_messages_hold_what_a_repair_needs(check, completion, parts):
    message = check(f"Prose\nabove.\n{completion}").message
    assert [part for part in parts if part not in message] == [], message
    assert len(message) < 300


def test_a_derived_configuration_checks_every_unused_predicate(check):
    lines = ["Limit == 2", "Helper == x <= Limit", "Anything == Helper", "Double == 2 * x", "Flag == <<x < 9>>[1]"]
    assert check(module(INIT, NEXT, TYPE_OK, *lines)).details["invariants"] == ["TypeOK", "Anything", "Flag"]


@pytest.mark.parametrize(
    ("lines", "states"),
    [
        (["CONSTANT N", INIT, "Next == x' = (x + 1) % N", "TypeOK == x < N"], 3),
        (["CONSTANT N", "ASSUME N > 6", INIT, "Next == x' = (x + 1) % N", "TypeOK == x < N"], 7),
        (["CONSTANT Procs", "Init == x = {}", r"Next == \E p \in Procs : x' = x \cup {p}", "TypeOK == x = x"], 8),
        (["CONSTANT Ids", INIT, r"Next == \E i \in Ids : x' = i + 1", "TypeOK == x < 5"], 4),
        (["None == CHOOSE v : v \\notin 1..2", "Init == x = None", "Next == x' \\in 1..2", "TypeOK == x = x"], 3),
        (["Start == x = 0", "Step == x' = 1 - x", "Whole == Start /\\ [][Step]_x", TYPE_OK], 2),
    ],
)
def test_a_derived_configuration_finds_constants_and_the_behaviour(check, lines, states):
    verdict = check(module(*lines))
    assert (verdict.details["outcome"], verdict.details["distinct_states"]) == ("success", states), verdict.message


def test_a_written_configuration_may_only_set_constants_and_add_invariants(check):
    text = module("CONSTANT N", INIT, "Next == x' = (x + 1) % N", "Low == x < 4", "Yes == TRUE", "Few == Low /\\ x < 5")
    assert check(f"{text}\nCONSTANT N = 4").details["distinct_states"] == 4
    assert "Low is violated" in check(f"{text}\nCONSTANT N = 5\nINVARIANT Low".replace("Low /\\", "Low \\/")).message
    for trick in ("INVARIANT Yes", "CONSTRAINT Low", "CONSTANT Few <- Yes", "CONSTANT Few = TRUE"):
        assert "Few is violated" in check(f"{text}\nCONSTANT N = 9\n{trick}").message


@pytest.mark.parametrize(
    ("config", "outcome"),
    [
        (BASIC, "deadlock failure"),
        (BASIC + "CHECK_DEADLOCK FALSE", "success"),
        ("SPECIFICATION Spec PROPERTY Ends CHECK_DEADLOCK FALSE", "liveness failure"),
        ("SPECIFICATION Fair PROPERTY Ends CHECK_DEADLOCK FALSE", "success"),
        ("INIT Init NEXT Next INVARIANT Missing", "error"),
    ],
)
def test_a_trusted_configuration_is_used_as_it_is(check, config, outcome):
    temporal = ["Spec == Init /\\ [][Next]_x", "Fair == Spec /\\ WF_x(Next)", "Ends == <>(x = 2)"]
    text = module(INIT, STOPS, TYPE_OK, "Unchecked == x < 0", *temporal)
    assert check(text, config=config).details["outcome"] == outcome


def test_siblings_can_be_extended_and_instantiated_but_not_replaced(check):
    siblings = {"Base": module(INIT, NEXT, name="Base")}
    extending = f"---- MODULE Spec ----\nEXTENDS Base\n{TYPE_OK}\n===="
    instantiating = module("B == INSTANCE Base WITH x <- y", "Init == B!Init", "Next == B!Next", variables="y")
    for text in (extending, instantiating, module(INIT, "Next == x' = 0", name="Base") + "\n" + extending):
        assert check(text, modules=siblings).details["distinct_states"] == 3


def test_a_users_file_is_told_where_a_missing_module_goes(checker, tmp_path):
    (path := tmp_path / "Spec.tla").write_text(module(INIT, NEXT, extends="Naturals, Graphs"))
    assert "Put Graphs.tla" in checker.check(*Tla.task_for_file(path)).message


@pytest.mark.parametrize(
    ("broken", "repair", "reward"),
    [
        ("no module", MUTEX, 1),
        (MUTEX.replace(r"\A o", r"\E o"), MUTEX, 0.9),
        (MUTEX.replace(r"\A o", r"\E o"), MUTEX.replace("Exclusive", "Renamed"), 0.9),
        (MUTEX.replace("<= 1", "< 1"), MUTEX, 0.9),
        (MUTEX.replace("<= 1", "< 1"), MUTEX.replace("<= 1", "< 9"), 0.3),
        (MUTEX.replace("<= 1", "< 1"), COUNTER, 0),
        (MUTEX.replace("<= 1", "< 1"), "no module", -0.1),
        (MUTEX, MUTEX.replace("<= 1", "< 1"), -0.9),
    ],
)
def test_a_repair_is_paid_for_its_improvement(check, broken, repair, reward):
    assert check(repair, broken=broken).reward == reward


@pytest.mark.parametrize(
    ("fields", "says"),
    [
        ({"variables": "x"}, "list of names"),
        ({"config": "INIT Init NEXT Next CONSTANT = ="}, "cannot read the configuration"),
        ({"variables": ["y"], "reference": COUNTER}, "must be those of its `reference`"),
        ({"variables": ["x"], "reference": module(INIT, "Next == x' = 7", TYPE_OK)}, "must pass TLC"),
    ],
)
def test_a_bad_task_is_refused_and_not_scored(check, fields, says):
    with pytest.raises(UserError, match=says):
        check(COUNTER, **fields)


def test_all_mutants_reports_the_survivors():
    text = module("Init == x = 0 /\\ y = 0", f"{NEXT}\n        /\\ y' = 1 - y", TYPE_OK, variables="x, y")
    with closing(Tla(all_mutants=True).start_checker()) as checker:
        details = checker.check(Task("task"), text).details
    decided = details["mutants"] - len(details["undecided_mutants"])
    assert 0 < details["kill_rate"] == pytest.approx(1 - len(details["surviving_mutants"]) / decided)
    assert [mutant["reason"] for mutant in details["undecided_mutants"]] == ["far larger"]
    assert {"line": 4, "original": "y = 0", "mutated": "y = 1"} in details["surviving_mutants"]


def test_the_recipe_sets_what_tiers_are_worth():
    language = Tla(rewards={"silver": 0.25, "diamond": 2})
    tasks = [Task("a", "A lift."), Task("b", "Two-phase commit.", broken=module(INIT, "Next == x' = 7", TYPE_OK))]
    with closing(language.start_checker()) as checker:
        checked = [(task, checker.check(task, COUNTER)) for task in tasks]
    assert [verdict.reward for _, verdict in checked] == [2, 1.75]
    with pytest.raises(ValidationError, match="worth less"):
        Tla(rewards={"gold": 0.05})


def test_a_repair_prompt_shows_the_module_as_the_checker_numbers_it():
    task = Task("task", "Count.", {"variables": ["x"], "reference": MUTEX}, broken=f"So:\n{COUNTER}", feedback="Line 5")
    [user] = Tla(system_prompt="").messages(task)
    assert user["content"] == f"Count.\nVariables: x\nRepair this module:\n{COUNTER}\nLine 5"
