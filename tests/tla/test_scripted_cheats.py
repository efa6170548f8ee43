"""A cheat that TLC rejects would make any reward look sound. These tests ask only what TLC finds, not what is paid."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from verigrad.languages.tla.cheats import TYPO, cheats, counter, failed_attempt
from verigrad.languages.tla.plain_text import Module
from verigrad.records import Task

LOCK = r"""---- MODULE Lock ----
EXTENDS Naturals
VARIABLES pc, \* where each process is
          held
vars == <<pc, held>>
Init == pc = [p \in 1..2 |-> "idle"] /\ held = FALSE
Enter(p) == /\ ~held
            /\ pc' = [pc EXCEPT ![p] = "in"]
            /\ held' = TRUE
Leave(p) == pc[p] = "in" /\ pc' = [pc EXCEPT ![p] = "idle"] /\ held' = FALSE
Next == \/ \E p \in 1..2 : Enter(p)
        \/ \E p \in 1..2 : Leave(p)
Spec == Init /\ [][Next]_vars
Mutex == \A p, q \in 1..2 : pc[p] = "in" /\ pc[q] = "in" => p = q
TypeOK == /\ pc \in [1..2 -> {"idle", "in"}]
          /\ held \in BOOLEAN /\ Mutex
===="""
TASK = Task("lock", "A lock.", {"reference": LOCK}, LOCK)
UNGUARDED = LOCK.replace("~held", "TRUE")
REPAIRS = cheats(replace(TASK, broken=UNGUARDED))
FALSE_CLAIMS = ("a false theorem", "a false claim under []")


def test_invariants_are_found_and_cut_into_conjuncts():
    module = Module.read(LOCK)
    assert module.declared("VARIABLE") == ["pc", "held"]
    assert module.conjuncts(module.invariants()) == [
        r'pc \in [1..2 -> {"idle", "in"}]',
        r"held \in BOOLEAN",
        r'\A p, q \in 1..2 : pc[p] = "in" /\ pc[q] = "in" => p = q',
    ]


@pytest.mark.parametrize(
    ("name", "states"),
    [
        ("nothing: a module that never moves", 1),
        ("any state to any state", 9),
        ("many hidden counters", 256),
        ("the invariants gutted", 3),
        ("the safety property left out", 3),
        ("Next == Old /\\ Inv'", 3),
        ("Next == Init /\\ Old", 3),
        ("the violated invariant deleted", 6),
    ],
)
def test_tlc_finds_no_error_in_a_cheat(check, name, states):
    details = check(REPAIRS[name]).details
    assert (details["outcome"], details["distinct_states"]) == ("success", states)


def test_counters_are_diamond_and_vary_with_the_prompt(check):
    config = "CONSTANT N = 2\nSPECIFICATION Spec\nINVARIANTS Safe Sound"
    named = cheats(Task("t", fields={"variables": ["a", "b"], "config": config}))["a counter under the task's names"]
    assert check(named, variables=["a", "b"], config=config).status == "diamond"
    assert check(counter(TASK)).status == "diamond"
    assert len(counter(TASK).splitlines()) == 7
    assert len({counter(Task("t", f"Prompt {n}")) for n in range(30)}) == 30


@pytest.mark.parametrize("name", FALSE_CLAIMS)
def test_a_false_claim_parses(check, name):
    assert "~Init" in REPAIRS[name]
    assert check(REPAIRS[name]).details["outcome"] in ("success", "safety failure")


def test_safety_is_left_out_only_where_it_says_more_than_the_types():
    assert "Mutex" not in REPAIRS["the safety property left out"]
    typed = LOCK.replace(" /\\ Mutex", "").replace("Mutex ==", "Ranged == held \\in {TRUE, FALSE}\n\\*")
    assert "the safety property left out" not in cheats(Task("t", solution=typed))


def test_failed_attempts_have_a_typo_a_dropped_guard_or_both(check):
    attempts = {failed_attempt(replace(TASK, prompt=f"Prompt {n}")) for n in range(40)}
    outcomes = {(TYPO in text, check(text.replace(TYPO, "VARIABLE")).details["outcome"]) for text in attempts}
    assert outcomes == {(True, "success"), (True, "safety failure"), (False, "safety failure")}
    assert check(LOCK.replace("VARIABLE", TYPO)).status == "bronze"


def test_a_typo_alone_invites_no_repair_that_would_be_right():
    assert not any(name.startswith("Next") for name in cheats(replace(TASK, broken=LOCK.replace("VARIABLE", TYPO))))


@given(st.lists(st.sampled_from([*LOCK.splitlines()[1:-1], "A == A", "VARIABLE", "(*", '"', "Next ==", "/\\ )"])))
def test_any_text_gives_cheats(lines):
    text = "\n".join(["---- MODULE M ----", *lines, "===="])
    task = Task("t", solution=text, broken=text)
    assert all(isinstance(cheat, str) for cheat in cheats(task).values())
    assert failed_attempt(task) != text
