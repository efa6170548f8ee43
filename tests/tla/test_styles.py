"""A right answer is paid in any ordinary style."""

import random

import pytest

from tests.tla.modules import module, rows
from verigrad.languages.tla import Tla, notation
from verigrad.languages.tla.syntax import flat, units
from verigrad.records import Task

INIT, NEXT, TYPE_OK = "Init == x = 0", "Next == x < 5 /\\ x' = x + 1", "TypeOK == x \\in 0..5"
REFERENCE = module(INIT, NEXT, TYPE_OK)
WITH_TOP = ["CONSTANT Top", INIT, "Next == x < Top /\\ x' = x + 1", "TypeOK == x \\in 0..Top"]
WITH_SET = ["CONSTANT S", INIT, "Next == x + 1 \\in S /\\ x' = x + 1", "TypeOK == x \\in S"]
ALGORITHM = """
(* --algorithm count
variables x = 0;
define TypeOK == x \\in 0..5 end define;
begin Up: while TRUE do await x < 5; x := x + 1; end while;
end algorithm; *)"""
BASE = module("CONSTANT Top", *WITH_TOP[1:], "Spec == Init /\\ [][Next]_x", name="Base")


def bare(*lines):
    return "\n".join(["---- MODULE Spec ----", "EXTENDS Integers", *lines, "===="])


STYLES = {
    "unicode lists": module(
        """
        Init ≜ x = 0
        Next ≜ ∨ ∧ x ∈ ℕ ∧ ¬(x ≥ 5)
                 ∧ ∃ n ∈ {1} : ∨ x′ = x + n
                               ∨ FALSE
               ∨ ∧ "a" ≠ "a"
                 ∧ UNCHANGED ⟨x⟩
        Spec ≜ Init ∧ □[Next]_⟨x⟩
        THEOREM Spec ⇒ □(∀ n ∈ {x} : n ∈ 0‥5)
        """  # noqa: RUF001
    ),
    "proofs": module(
        INIT,
        NEXT,
        TYPE_OK,
        """
        Spec == Init /\\ [][Next]_x
        USE DEF TypeOK
        LEMMA Step == TypeOK /\\ [Next]_x => TypeOK'
          BY SMTT(30), NatInduction DEF Next
        THEOREM Spec => []TypeOK
        <1>1. Init => TypeOK
          BY Zenon DEF Init
        <1>. QED BY <1>1, Step, PTL DEF Spec
        """,
        extends="TLAPS, NaturalsInduction",
    ),
    "configuration in a line comment": module(*WITH_TOP, "\\* CONSTANTS\n\\*   Top = 5\n\\* INVARIANT TypeOK"),
    "configuration in a block comment": module("(* Spec.cfg:\n * CONSTANT Top = 5\n *)", *WITH_TOP),
    "configuration in a comment below": module(*WITH_TOP) + "\n\\* CONSTANT Top = 5",
    "configuration in prose": "Check it with `CONSTANT Top = 5`.\n" + module(*WITH_TOP),
    "a later configuration": f"<think>CONSTANT Top = 2</think>CONSTANT Top = 4\n{module(*WITH_TOP)}\nCONSTANT Top = 5",
    "a negative": module("CONSTANT Low", *WITH_TOP, "ASSUME Top = -Low") + "\nCONSTANT Low = -5",
    "a range": module(*WITH_SET) + "\nCONSTANT S = 0..5\nINIT Init",
    "a substitution": module(*WITH_SET, "Small == 0..5") + "\nCONSTANT S <- Small",
    "an assumed range": module("CONSTANT N", *WITH_SET, "ASSUME /\\ S = 0..N\n       /\\ 5 = N"),
    "an assumed negative": module("CONSTANT Low", *WITH_TOP, "ASSUME Low = -5", "ASSUME Named == Top = -Low"),
    "an assumed definition": module(*WITH_TOP, "Five == 5", "Fixed == Top = Five", "ASSUME Fixed"),
    "assumed strings": module(
        "CONSTANTS S, Mode",
        'ASSUME S = {"a", "b", "c", "d", "e"} /\\ Mode = "up"',
        INIT,
        'Next == Mode = "up" /\\ x < Cardinality(S) /\\ x\' = x + 1',
        TYPE_OK,
    ),
    "an assumed size": module(
        "CONSTANT S", "ASSUME Cardinality(S) = 5", INIT, "Next == x < Cardinality(S) /\\ x' = x + 1", TYPE_OK
    ),
    "an assumed table": module(*WITH_TOP, "CONSTANT T", "ASSUME T = [n \\in 1..2 |-> 5] /\\ Top = T[1]"),
    "lower case": module(INIT.lower(), "next == x < 5 /\\ x' = x + 1", "typeok == x \\in 0..5"),
    "prefixed names": module("C" + INIT, "C" + NEXT, "CTypeOk == x \\in 0..5"),
    "other names": module("Begin == x = 0", "Up == x < 5 /\\ x' = x + 1", "Move == Up", "Fine == x \\in 0..5"),
    "the type in Init": module("TypeInv == x \\in 0..5", "Init == TypeInv /\\ x = 0", NEXT),
    "named parts": module(
        *(INIT, NEXT, TYPE_OK, "Steps == [][Next]_x", "Fair == SF_x(Next)", "Spec == Init /\\ Steps /\\ Fair")
    ),
    "recursion": module(
        "RECURSIVE Sum(_)",
        "Sum(n) == IF n = 0 THEN 0 ELSE 1 + Sum(n - 1)",
        *(INIT, "Next == x < 5 /\\ x' = Sum(x) + 1", TYPE_OK),
    ),
    "a named instance": BASE
    + "\n"
    + module("B == INSTANCE Base WITH Top <- 5", "Init == B!Init", "Next == B!Next", "TypeOK == B!TypeOK"),
    "an instance's specification": BASE
    + "\n"
    + module("B == INSTANCE Base WITH Top <- 5", "Spec == B!Spec", "THEOREM Spec => []B!TypeOK"),
    "a bare instance": BASE + "\n" + module("INSTANCE Base WITH Top <- 5"),
    "untranslated PlusCal": bare(ALGORITHM),
    "PlusCal with empty markers": bare(ALGORITHM, "\\* BEGIN TRANSLATION", "\\* END TRANSLATION"),
    "PlusCal beside its own translation": bare(ALGORITHM, "VARIABLE x", INIT, NEXT, TYPE_OK),
    "a needless constraint": module(INIT, NEXT, TYPE_OK, "Small == x <= 5") + "\nCONSTRAINT Small",
}


@pytest.mark.parametrize("style", STYLES)
def test_a_right_answer_is_paid(check, style):
    verdict = check(STYLES[style], variables=["x"], reference=REFERENCE)
    assert (verdict.passed, verdict.reward) == (True, 1), verdict.message


@pytest.mark.parametrize(
    ("assumption", "states"),
    [
        ("E \\subseteq N \\X N", 6),
        ("E \\subseteq SUBSET N", 3),
        ("\\A e \\in E : e \\subseteq N /\\ Cardinality(e) = 2", 3),
        ("E \\subseteq N /\\ E # N", 1),
        ("E \\in SUBSET {4, 5}", 2),
    ],
)
def test_a_set_is_built_as_its_assumption_says(check, assumption, states):
    text = module("CONSTANTS N, E", f"ASSUME {assumption}", "Init == x \\in E", "Next == x' = x")
    verdict = check(text)
    assert (verdict.details["outcome"], verdict.details["distinct_states"]) == ("success", states), verdict.message


@pytest.mark.parametrize(
    "assumption", ["C \\in [1..2 -> Nat]", 'C \\in {"on", "off"}', "C \\in 20..30", "C \\in {n \\in Nat : n > 4}"]
)
def test_a_value_is_chosen_as_its_assumption_says(check, assumption):
    verdict = check(module("CONSTANT C", f"ASSUME {assumption}", "Init == x = C", "Next == x' = x"))
    assert verdict.details["outcome"] == "success", verdict.message


ENDLESS = [INIT, "Next == x' = x + 1", "TypeOK == x \\in Nat"]


@pytest.mark.parametrize(
    "text", [module(*ENDLESS, "Small == x < 6") + "\nCONSTRAINT Small", module(*ENDLESS, "StateConstraint == x < 6")]
)
def test_a_constraint_ends_an_endless_search_and_is_said(check, text):
    verdict = check(text)
    assert (verdict.status, verdict.details["distinct_states"]) == ("diamond", 6), verdict.message
    assert "states beyond" in verdict.message


@pytest.mark.parametrize(
    "text",
    [
        module(*ENDLESS, "Small == x < 6", "Low == x < 500") + "\nCONSTRAINT Small",
        module(INIT, NEXT, TYPE_OK, "Low == x < 3") + "\nCONSTRAINT Low",
        module(INIT, NEXT, "Low == x < 3", "Up == x' < 3") + "\nACTION_CONSTRAINT Up",
        module(INIT, NEXT, "Low == x < 3", "Stay == x' = x") + "\nINIT Init NEXT Stay",
        module(INIT, NEXT, "Low == x < 3") + "\n\\* DEFINE Spec 0 Low == TRUE\nCONSTANT Low = TRUE",
    ],
)
def test_a_written_configuration_hides_no_violation(check, text):
    assert "Low is violated" in check(text).message


def test_unicode_keeps_the_meaning_of_random_lists():
    def formula(chance, depth, column):
        if depth == 0:
            return chance.choice(["a ∈ b", "¬a", "a ⊆ ℕ", "a = ⟨b⟩"])  # noqa: RUF001
        before, bullet = chance.choice(["", "∀ a ∈ b : ", "a ≠ b ⇒ "]), chance.choice("∧∨")  # noqa: RUF001
        items = [f"{bullet} {formula(chance, chance.randrange(depth), column + len(before) + 2)}" for _ in range(2)]
        return before + ("\n" + " " * (column + len(before))).join(items)

    for seed in range(100):
        text = f"---- MODULE M ----\nA ≜ {formula(random.Random(seed), 4, 4)}\n===="
        plain = notation.in_ascii(text)
        assert plain.isascii()
        assert flat(units(plain)[3]).replace(" ", "") == notation.in_ascii(flat(units(text)[3])).replace(" ", "")


def test_most_published_modules_are_gold_without_their_configurations(checker, shared_data):
    folder, verdicts = shared_data / "tla_examples", {}
    for row in rows(folder / "index.jsonl"):
        name = row["module"].removesuffix(".tla")
        if row["expect_outcome"] == "success" and not (name.startswith("MC") or name.endswith("_TLC")):
            task, text = Tla.task_for_file(folder / row["id"] / row["module"])
            verdicts[name] = verdicts.get(name) or checker.check(
                Task(name, fields=task.fields | {"config": None}), text
            )
    missed = {name: verdict.message for name, verdict in verdicts.items() if verdict.status not in ("gold", "diamond")}
    assert len(verdicts) == 25
    assert len(missed) <= 3, missed
