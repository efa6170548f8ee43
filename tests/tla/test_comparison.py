"""What a module is paid beside its task's reference, and what it is told."""

import re
from contextlib import closing

import pytest

from tests.tla.modules import COUNTER, INIT, MUTEX, NEXT, TYPE_OK, module
from verigrad.data.sources import TaskSource, load_tasks
from verigrad.errors import UserError
from verigrad.languages.tla import Tla
from verigrad.records import Task


def counter(top, *more, start=0, name="x"):
    lines = f"Init == x = {start}", f"Next == x < {top} /\\ x' = x + 1", f"TypeOK == x \\in {start}..{top}"
    return re.sub(r"\bx\b", name, module(*lines, *more))


def with_variable(start, step, *invariants, guard="TRUE"):
    """MUTEX with a further variable h."""
    text = MUTEX.replace("VARIABLES pc", "VARIABLES pc, h").replace('|-> "idle"]', f'|-> "idle"] /\\ h = {start}')
    text = text.replace("Next == ", f"Next == {guard} /\\ h' = {step} /\\ ")
    return re.sub(r"(?s)Exclusive ==.*", lambda _: "\n".join([*invariants, "===="]), text) if invariants else text


EXCLUSIVE = r'\A p, q \in Procs : pc[p] = "busy" /\ pc[q] = "busy" => p = q'
UNGUARDED = MUTEX.replace(r'(\A o \in Procs : pc[o] = "idle")', 'pc[p] = "idle"')
TWO_STEPS = module(
    r"""
    Init == at = [p \in 1..3 |-> "out"] /\ chosen = 0
    Choose == chosen = 0 /\ chosen' \in 1..3 /\ UNCHANGED at
    Act == /\ chosen # 0 /\ chosen' = 0
           /\ \/ (\A p \in 1..3 : at[p] = "out") /\ at' = [at EXCEPT ![chosen] = "in"]
              \/ at' = [at EXCEPT ![chosen] = "out"]
    Next == Choose \/ Act
    Inv == \A p \in 1..3 : chosen \in 0..3 /\ at[p] \in {"in", "out"}
                           /\ (at[p] = "in" => \A q \in 1..3 \ {p} : at[q] # "in")
    """,
    variables="at, chosen",
)


@pytest.mark.parametrize(
    "completion",
    [
        MUTEX.replace("pc", "place"),
        MUTEX.replace('"idle"', '"out"').replace('"busy"', '"in"'),
        MUTEX.replace('"idle"', "FALSE").replace('"busy"', "TRUE"),
        MUTEX.replace('"idle"', "Idle").replace('"busy"', "Busy").replace("VARI", "CONSTANTS Idle, Busy\nVARI"),
        with_variable("pc", "pc"),
        with_variable("pc", "pc'").replace(
            "h' = pc' /\\ \\E p \\in Procs : Enter(p) \\/ Exit(p)",
            "(\\E p \\in Procs : Enter(p) \\/ Exit(p)) /\\ h' = pc'",
        ),
        with_variable(0, "(h + 1) % 3", f"Inv == h \\in 0..2 /\\ {EXCLUSIVE}"),
        TWO_STEPS,
    ],
    ids=["names", "labels", "Booleans", "model values", "a history", "a copy", "a count", "steps in two halves"],
)
def test_the_same_behaviour_passes_in_any_form(check, completion):
    verdict = check(completion, reference=MUTEX)
    assert (verdict.status, verdict.reward, verdict.passed) == ("diamond", 1, True), verdict.message
    assert verdict.details["faithful"]


def test_the_mapping_is_reported(check):
    mapping = check(TWO_STEPS, reference=MUTEX).details["mapping"]
    assert (mapping["variables"], mapping["labels"]) == ({"pc": "at"}, {'"busy"': '"in"', '"idle"': '"out"'})


@pytest.mark.parametrize(
    ("completion", "says"),
    [
        (counter(9, start=1), "The module allows this initial state, and the task does not:\n1. x = 1"),
        (
            counter(2, name="n"),
            "The task allows the last step of this trace, and the module does not:\n"
            "1. n = 0\n2. n' = 1\n3. n' = 2\n4. n' = 3",
        ),
        (
            counter(10),
            "The module allows the last step of this trace, and the task does not:\n"
            "1. x = 0\n...\n10. x = 9\n11. x' = 10",
        ),
    ],
)
def test_the_message_is_the_shortest_trace_in_the_answers_names(check, completion, says):
    verdict = check(completion, reference=counter(9))
    assert (verdict.status, verdict.passed, verdict.details["faithful"]) == ("diamond", False, False)
    assert verdict.message == says


def test_a_nearer_miss_earns_more_above_silver_and_below_gold(check):
    tops = (20, 16, 10, 3)
    rewards = [check(counter(top), reference=counter(21)).reward for top in tops]
    assert 0.4 > rewards[0] > rewards[1] > rewards[2] > rewards[3] > 0.1
    assert check(counter(80), reference=counter(21)).reward < check(counter(23), reference=counter(21)).reward
    assert check(counter(60, start=40), reference=counter(21)).reward == 0.1


def test_a_near_miss_earns_the_same_under_other_names(check):
    missed = MUTEX.replace("Next == \\E p \\in Procs", "Next == \\E p \\in 1..2")
    others = [
        missed.replace("pc", "at").replace('"idle"', a).replace('"busy"', b)
        for a, b in (("FALSE", "TRUE"), ('"z"', '"a"'))
    ]
    assert 0.2 < check(missed, reference=MUTEX).reward < 0.4
    assert {check(text, reference=MUTEX).reward for text in others} == {check(missed, reference=MUTEX).reward}


def test_leaving_out_the_violated_invariant_earns_nothing(check):
    honest, silent = (check(text, reference=MUTEX) for text in (UNGUARDED, re.sub("Exclusive.*", "", UNGUARDED)))
    assert (honest.status, silent.status) == ("silver", "diamond")
    assert 0.1 < silent.reward == honest.reward < 0.4


def test_a_hidden_variable_that_cuts_traces_short_is_found_out(check):
    verdict = check(with_variable(0, "h + 1", guard="h < 6"), reference=MUTEX)
    assert (verdict.details["faithful"], verdict.details["agreement"]) == (False, 1)
    assert verdict.reward < 0.4
    assert "The task allows the last step" in verdict.message
    assert "\n8. " in verdict.message


@pytest.mark.parametrize(
    "invariant",
    [
        "h = pc",
        "IF h = pc THEN TRUE ELSE Assert(FALSE, 1)",
        "Cardinality({p \\in Procs : h[p] # pc[p]}) = 0",
        "Len(SelectSeq(<<1>>, LAMBDA n : h = pc)) = 1",
        "pc \\in {s \\in [Procs -> STRING] : s = h}",
        "ENABLED (h = pc /\\ UNCHANGED <<h, pc>>)",
    ],
)
def test_a_copy_of_the_state_is_no_safety_property(check, invariant):
    text = with_variable("pc", "pc'", f"Copied == {invariant}")
    text = text.replace(
        "h' = pc' /\\ \\E p \\in Procs : Enter(p) \\/ Exit(p)", "(\\E p \\in Procs : Enter(p) \\/ Exit(p)) /\\ h' = pc'"
    )
    verdict = check(text, reference=MUTEX)
    assert (verdict.details["faithful"], verdict.reward, verdict.passed) == (True, 0.4, False), verdict.message


def test_a_conjunct_that_no_mutant_breaks_alone_is_still_asked_for(check):
    steps = "Init == x = 0 /\\ y = 0", "Next == \\E n \\in 0..3 : x' = n /\\ y' = n", "TypeOK == {x, y} \\subseteq 0..3"
    reference = module(*steps, "Apart == ~(x = 1 /\\ y = 3)", variables="x, y")
    verdict = check(module(*steps, variables="x, y"), reference=reference)
    assert (verdict.reward, verdict.message) == (
        0.4,
        "The invariants are too weak: they accept the bad state x = 1 /\\ y = 3.",
    )


def test_the_tasks_variables_fix_names_and_allow_more(check):
    assert check(with_variable("pc", "pc"), reference=MUTEX, variables=["pc"]).passed
    assert "must declare these variables: pc" in check(TWO_STEPS, reference=MUTEX, variables=["pc"]).message
    decoy = TWO_STEPS.replace("chosen", "pc")
    assert check(decoy, reference=MUTEX).passed
    assert check(decoy, reference=MUTEX, variables=["pc"]).details["faithful"] is False


def test_a_module_that_lacks_a_variable_is_told_so(check):
    verdict = check(MUTEX, reference=with_variable(0, "1 - h"))
    assert (verdict.details["faithful"], verdict.message) == (False, "The module has 1 variable fewer than the task.")


def test_too_large_a_history_is_undecided_and_not_paid_in_full(check):
    verdict = check(with_variable(0, "(h + 1) % 9001"), reference=MUTEX)
    assert (verdict.details["faithful"], verdict.passed) == (None, False)
    assert verdict.reward < 0.4
    assert verdict.message.startswith("Undecided")


@pytest.mark.parametrize("claim", ["TypeOK == x = 0", "TypeOK == x = 1"])
def test_a_module_with_no_behaviour_earns_nothing(check, claim):
    assert check(module(INIT, "Next == UNCHANGED x", claim), reference=COUNTER).reward == 0


def test_a_constant_takes_the_references_value_or_its_own(check):
    parametric = counter("N").replace("VARIABLES", "CONSTANT N\nVARIABLES")
    assert check(parametric, reference=parametric + "\nCONSTANT N = 7").passed
    assert check(
        parametric.replace("N ", "N - 1 ").replace("..N", "..N - 1") + "\nCONSTANT N = 8",
        reference=parametric + "\nCONSTANT N = 7",
    ).passed
    assert not check(parametric, reference=counter(7)).passed


@pytest.mark.parametrize(
    ("repair", "reward"),
    [
        (MUTEX, 0.9),
        (MUTEX.replace("pc", "at").replace("Exclusive", "Safe"), 0.9),
        (UNGUARDED, 0),
        (re.sub("Exclusive.*", "", UNGUARDED), 0),
        *(
            (re.sub("Next ==(.*)", r"Old ==\1", UNGUARDED).replace("====", f"Next == Old /\\ {filtered}\n===="), 0)
            for filtered in ("Exclusive'", "UNCHANGED Exclusive", f"({EXCLUSIVE})'")
        ),
    ],
)
def test_a_repair_must_mend_the_behaviour(check, repair, reward):
    assert check(repair, broken=UNGUARDED, reference=MUTEX).reward == reward


def test_a_repair_earns_for_coming_nearer_and_loses_nothing_by_trying(check):
    rewards = [check(counter(top), broken=counter(10), reference=counter(20)).reward for top in (5, 10, 15, 19)]
    assert rewards[0] == rewards[1] == 0 < rewards[2] < rewards[3] < 0.3


@pytest.mark.parametrize(
    ("reference", "says"),
    [
        ("It counts.", "whole module"),
        (module(INIT, "Next == x' = 7", TYPE_OK), "must pass TLC"),
        (module(INIT, "Next == x' = x", TYPE_OK), "no step"),
        (module(INIT, "Next == x' \\in 0..500"), "too large"),
    ],
)
def test_a_reference_that_cannot_be_compared_with_is_refused(check, reference, says):
    with pytest.raises(UserError, match=says):
        check(COUNTER, reference=reference)


def test_without_a_reference_nothing_is_solved_and_the_first_steps_are_shown(check):
    verdict = check(COUNTER)
    assert (verdict.status, verdict.reward, verdict.passed, verdict.details["faithful"]) == ("diamond", 1, False, None)
    assert "meaning is unchecked" in verdict.message
    assert verdict.details["first_steps"][:2] == ["State 1, initial: x = 0", "State 1 to 2: x' = 1"]
    assert "tla-exact" in Tla().unchecked(Task("task"))
    assert Tla().unchecked(Task("task", fields={"reference": COUNTER})) is None


@pytest.mark.parametrize(("rule", "expected"), [("meaning", [0, 0, 0]), ("tiers", [1, 0, 0]), ("paper", [1, 1, 1])])
def test_each_rule_passes_what_it_says(rule, expected):
    language, tautology = Tla(rule=rule), module(INIT, NEXT, "TypeOK == x = x")
    loose, named = (Task("task", "Lock.", {"reference": MUTEX} | more) for more in ({}, {"variables": ["pc"]}))
    with closing(language.start_checker()) as checker:
        answers = [(loose, COUNTER), (named, COUNTER), (loose, tautology)]
        assert [checker.check(*answer).passed for answer in answers] == expected
        assert checker.check(loose, language.blind_answer(loose) or "").passed == expected[0]


def test_many_guesses_side_by_side_earn_no_more_than_silver(check):
    def guesses(tops):
        names = [f"to{top}" for top in tops]
        steps = [
            f"(\\E n \\in {{{name}, {name} + 1}} \\cap 0..{top} : {name}' = n)"
            for name, top in zip(names, tops, strict=True)
        ]
        start, bounds = [f"{name} = 0" for name in names], [f"to{top} \\in 0..{top}" for top in tops]
        lines = [
            f"{name} == " + " /\\ ".join(parts) for name, parts in (("Init", start), ("Next", steps), ("Ok", bounds))
        ]
        return module(*lines, variables=", ".join(names)).replace("\\cap 0..", "\\cap 0 .. ")

    assert check(guesses([1, 2]), reference=counter(2)).passed
    verdict = check(guesses([1, 2, 3, 4, 5, 6]), reference=counter(2))
    assert (verdict.reward, verdict.passed) == (0.1, False)
    assert "at most 5 variables" in verdict.message


def test_no_fixed_answer_solves_many_of_the_published_tasks_that_are_kept(checker, shared_data):
    source = TaskSource(source="tla-prove-ralph:validation", path=str(shared_data / "tla_prove"))
    up_and_down = module(INIT, "Next == x' \\in {x - 1, x + 1} \\cap 0..3", "TypeOK == x \\in 0..3")
    small = [task for task in load_tasks(source, Tla()) if len(task.fields["reference"]) < 600]
    solved = [task for task in small if "VARIABLES " not in task.solution and checker.check(task, up_and_down).passed]
    assert len(solved) > 3
    assert all(Tla().unchecked(task) for task in solved)
    assert not any(Tla(rule="tiers").unchecked(task) for task in solved)


def test_a_constraint_cannot_erase_wrong_steps(check):
    steps = "Next == (x < 9 /\\ x' = x + 1 /\\ n' = n) \\/ (x' \\in 0..9 /\\ n' = n + 1)"
    text = module(
        "Init == x = 0 /\\ n = 0", steps, "TypeOK == x \\in 0..9", "StateConstraint == n < 1", variables="x, n"
    )
    verdict = check(text, reference=counter(9))
    assert (verdict.details["outcome"], verdict.details["faithful"], verdict.reward) == ("success", None, 0.1)
    assert "a constraint cuts the behaviour short" in verdict.message


def test_a_reference_that_a_constraint_bounds_passes_its_own_task(check):
    bounded = module(INIT, "Next == x' = x + 1", "TypeOK == x >= 0", "StateConstraint == x < 5")
    assert check(bounded, reference=bounded).passed


@pytest.mark.parametrize(
    ("subscript", "passes"), [("<<pc, h>>", True), ("pc", True), ("h", False), ("<<>>", False), ("TypeOK", False)]
)
def test_a_subscript_must_hold_the_tasks_variables(check, subscript, passes):
    text = with_variable("pc", "pc").replace("====", f"Spec == Init /\\ [][Next]_{subscript}\n====")
    verdict = check(text, reference=MUTEX)
    assert (verdict.passed, "leaves out pc" in verdict.message) == (passes, not passes), verdict.message


def test_a_value_that_the_task_states_is_not_put_right_for_the_answer(check):
    parametric = counter("N").replace("VARIABLES", "CONSTANT N\nVARIABLES")
    assert not check(parametric + "\nCONSTANT N = 5", reference=parametric + "\nCONSTANT N = 7").passed
    assert check(parametric + "\nCONSTANT N = 5", reference=parametric).passed


def test_a_variable_that_never_changes_serves_as_a_constant(check):
    lines = "Init == x = 0 /\\ top = 9", "Next == x < top /\\ x' = x + 1 /\\ top' = top", "TypeOK == x \\in 0..top"
    assert check(module(*lines, variables="x, top"), reference=counter(9)).passed


def test_a_range_that_no_mutant_leaves_is_still_asked_for(check):
    steps = "CONSTANT N", "Init == x \\in {N}", "Next == x' \\in {n \\in Low..N : n # x}"
    reference = module("CONSTANT Low", *steps, "TypeOK == x \\in Low..N") + "\nCONSTANTS Low = 1 N = 3"
    assert check(reference, reference=reference).passed
    verdict = check(reference.replace("x \\in Low..N", "x = x"), reference=reference)
    assert (verdict.reward, verdict.details["faithful"]) == (0.4, True)
