"""A user's own module is checked as it is written, or the message says why not."""

from contextlib import closing

import pytest

from tests.tla.modules import INIT, NEXT, TYPE_OK, module
from verigrad.languages.tla import Tla, config

BASIC = "INIT Init\nNEXT Next\nINVARIANT TypeOK\n"
ALGORITHM = """---- MODULE Spec ----
EXTENDS Naturals
(* --algorithm stock
variables items = 0;
begin Add: while items < TOP do items := items + 1; end while;
end algorithm; *)
TRANSLATION
TypeOK == items <= 2
===="""
C_SYNTAX = """---- MODULE Spec ----
EXTENDS Naturals
(* --fair algorithm Two {
  variables items = 0;
  process (P \\in 1..TOP) { Add: items ≔ items + 1 }
} *) \\* The translation would come here.
TypeOK == items ≤ 2
===="""
TRANSLATION = """\\* BEGIN TRANSLATION
VARIABLES pc, items
vars == << items, pc >>
Init == /\\ items = 0
        /\\ pc = "Add"
Add == /\\ pc = "Add"
       /\\ IF items < 2
             THEN /\\ items' = items + 1
                  /\\ pc' = "Add"
             ELSE /\\ pc' = "Done"
                  /\\ items' = items
Terminating == pc = "Done" /\\ UNCHANGED vars
Next == Add \\/ Terminating
Spec == Init /\\ [][Next]_vars
Termination == <>(pc = "Done")
\\* END TRANSLATION"""


@pytest.fixture
def verify(checker, tmp_path):
    def check(text, settings=None, using=checker):
        (tmp_path / "Spec.tla").write_text(text)
        if settings:
            (tmp_path / "Spec.cfg").write_text(settings)
        return using.check(*Tla.task_for_file(tmp_path / "Spec.tla"))

    return check


@pytest.mark.parametrize("settings", [None, BASIC])
@pytest.mark.parametrize(
    "text", [ALGORITHM.replace("TRANSLATION", TRANSLATION), ALGORITHM.replace("TRANSLATION", ""), C_SYNTAX]
)
def test_pluscal_is_checked_as_it_is_written(verify, text, settings):
    right, wrong = (verify(text.replace("TOP", top), settings) for top in "23")
    assert right.status == "diamond", right.message
    assert "translated anew" not in right.message
    assert "TypeOK is violated" in wrong.message
    assert ("translated anew" in wrong.message) == ("BEGIN" in text)


@pytest.mark.parametrize("translation", ["", TRANSLATION])
def test_a_translation_moves_no_line(verify, translation):
    text = ALGORITHM.replace("TRANSLATION", translation).replace("TOP", "1").replace("<= 2", "<= nothing")
    assert f"Line {len(text.splitlines()) - 1}: TypeOK == items <= nothing" in verify(text).message


@pytest.mark.parametrize("translation", ["", TRANSLATION])
@pytest.mark.parametrize(("fault", "says"), [("2 do do", "PlusCal"), ("nothing", "nothing")])
def test_an_algorithm_that_cannot_be_translated_is_no_pass(verify, translation, fault, says):
    verdict = verify(ALGORITHM.replace("TRANSLATION", translation).replace("TOP", fault))
    assert (verdict.status, says in verdict.message) == ("bronze", True), verdict.message


def test_a_completion_whose_algorithm_cannot_be_translated_still_parses_and_earns_nothing(check):
    verdict = check(module("(* --algorithm Unwritten *)"))
    assert (verdict.status, verdict.reward, "PlusCal" in verdict.message) == ("silver", 0, True), verdict.message


def test_a_completions_stale_translation_is_said(check):
    verdict = check(ALGORITHM.replace("TRANSLATION", TRANSLATION).replace("TOP", "3"))
    assert "the PlusCal algorithm" in verdict.details["unchecked_claims"]


SPEC = "Spec == Init /\\ [][Next]_x"


def test_a_person_may_list_claims_as_false(verify):
    lines = [INIT, NEXT, TYPE_OK, SPEC, "(* Non-properties *)", "A == x = 0", "B == [](x < 2)"]
    assert verify(module(*lines)).details["unchecked_claims"] == dict.fromkeys("AB", "the module lists it as false")
    for more in ("\\* What must hold\nLow == x < 2", "THEOREM Spec => []A"):
        assert verify(module(*lines, more)).details["outcome"] == "safety failure"


@pytest.mark.parametrize("settings", [None, "CONSTANT N = 3\n" + BASIC])
@pytest.mark.parametrize(
    ("theorem", "holds"),
    [
        ("THEOREM Fair => <>(x = N - 1)", True),
        ("Live == x = 1 ~> x = 0\nTHEOREM ASSUME Spec, WF_x(Next) PROVE Live", True),
        ("THEOREM Spec => <>(x = 2)", False),
        ("THEOREM Fair => <>(x = 2)\nTHEOREM Fair => <>[](x = N - 1)", False),
    ],
)
def test_a_files_liveness_theorem_is_checked_under_its_own_fairness(verify, settings, theorem, holds):
    lines = ["CONSTANT N", "ASSUME N = 3", INIT, NEXT, TYPE_OK, SPEC, "Fair == Spec /\\ WF_x(Next)", theorem]
    verdict = verify(text := module(*lines), settings)
    if holds:
        assert (verdict.status, verdict.details["unchecked_claims"]) == ("diamond", {}), verdict.message
    else:
        assert (verdict.status, verdict.details["outcome"]) == ("silver", "liveness failure")
        assert verdict.message.startswith(f"The theorem on line {text.count(chr(10))} is violated.\n1. ")


@pytest.mark.parametrize(
    ("theorem", "settings"),
    [
        ("Spec => <>(x = 9)", BASIC + "CONSTRAINT TypeOK"),
        ("Spec => \\A n \\in Nat : <>(x = n)", BASIC),
        ("Init => <>(x = 9)", BASIC),
    ],
)
def test_a_liveness_theorem_that_tlc_cannot_decide_is_listed(verify, theorem, settings):
    verdict = verify(module(INIT, NEXT, TYPE_OK, SPEC, f"THEOREM T == {theorem}"), settings)
    assert (verdict.details["outcome"], verdict.details["unchecked_claims"]) == ("success", {"T": "liveness"})


def test_a_deadlock_names_the_switch_that_allows_it(verify):
    text = module(INIT, "Next == x < 2 /\\ x' = x + 1", TYPE_OK)
    assert "--allow-deadlock" in verify(text, BASIC).message
    with closing(Tla(allow_deadlock=True).start_checker()) as lenient:
        assert verify(text, BASIC + "CHECK_DEADLOCK TRUE", lenient).status == "diamond"


@pytest.mark.parametrize(
    ("line", "outcome", "says"),
    [
        ("After == 1 < 2", "success", "no error"),
        ('After == TLCGet("distinct") = 3', "success", "TLCGet"),
        ('After == TLCGet("distinct") = 4', "assumption failure", "POSTCONDITION After is false"),
        ('After == TLCGet("nothing") = 4', "error", "cannot evaluate the POSTCONDITION After"),
        ("Other == 1", "error", "POSTCONDITION After must be defined"),
    ],
)
def test_a_postcondition_is_evaluated(verify, line, outcome, says):
    verdict = verify(module(INIT, NEXT, TYPE_OK, "Yes == TRUE", line), "POSTCONDITION Yes\n  After\n" + BASIC)
    assert (verdict.details["outcome"], says in verdict.message) == (outcome, True), verdict.message


def test_only_the_newer_settings_are_taken_out():
    text = config.for_any_tlc('ALIAS A\nCONSTANT S = "ALIAS B"\nPOSTCONDITIONS P Q\nINVARIANTS I')[0]
    assert text.split() == ["CONSTANT", "S", "=", '"ALIAS', 'B"', "INVARIANTS", "I"]


DEPTH = ["RECURSIVE Depth(_)", "Depth(n) == IF n = 0 THEN 0 ELSE 1 + Depth(n - 1)"]


@pytest.mark.parametrize(
    "lines",
    [
        ["Init == x = Depth(N) - N", NEXT, TYPE_OK],
        [INIT, NEXT, "TypeOK == x < 3 /\\ (x = 2 => Depth(N + x) > 0)"],
        ["ASSUME Depth(N) > 0", INIT, NEXT, TYPE_OK],
    ],
)
def test_deep_recursion_works_and_endless_recursion_is_named(verify, lines):
    deep, endless = (verify(module(*DEPTH, f"N == {depth}", *lines)) for depth in (5000, -5))
    assert deep.status == "diamond", deep.message
    assert (endless.status, "recursion overflowed" in endless.message) == ("silver", True), endless.message


def test_mutants_of_a_long_behaviour_are_followed_to_the_end(verify, monkeypatch):
    monkeypatch.setattr("verigrad.languages.tla.tiers.steps_for_mutants", lambda run, mutants: 100)
    text = module(INIT, "Next == x < 999 /\\ x' = x + 1", "TypeOK == x < 1000")
    with closing(Tla(all_mutants=True).start_checker()) as thorough:
        verdict = verify(text, using=thorough)
        assert (verdict.status, verdict.details["kill_rate"] > 0) == ("diamond", True)
        assert {"line": 5, "original": "x < 999", "mutated": "x <= 999"} not in verdict.details["surviving_mutants"]
        monkeypatch.setattr("verigrad.languages.tla.tiers.STEPS_A_SECOND", 1)
        verdict = verify(text, using=thorough)
    assert (verdict.status, "could not be followed" in verdict.message) == ("gold", True)
    unfinished = {"line": 5, "original": "x < 999", "mutated": "x <= 999", "reason": "search limit"}
    assert unfinished in verdict.details["undecided_mutants"]
    assert all(mutant["mutated"] != "x <= 999" for mutant in verdict.details["surviving_mutants"])
