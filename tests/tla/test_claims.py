"""Whatever a module says always holds is checked, or the verdict says that it was not."""

import random
import re

import pytest

from tests.tla.modules import INIT, NEXT, TYPE_OK, module
from verigrad.languages.tla import Tla

SPEC = "Spec == Init /\\ [][Next]_x"
CLAIMS = [
    "Safe == [](x < TOP)",
    "Low == x < TOP\nSafe == [](TypeOK /\\ Low)",
    "Low == x < TOP\nSafe == /\\ []TypeOK \\* a comment\n        /\\ []Low (* another *)\n\n",
    "Safe == [](\\/ x = 7\n           \\/ /\\ x < TOP\n              /\\ x >= 0)",
    "Safe == \\A n \\in {TOP, 9}, m \\in {0} : [](x + m < n)",
    "Safe == [](\\A n \\in {TOP} : [](x < n))",
    "Safe == LET top == TOP IN [](x < top)",
    "Safe == LET Under(n) == [](x < n) IN Under(9) /\\ Under(TOP)",
    "Under(n) == [](x < n)\nSafe == \\A m \\in {TOP} : Under(m)",
    "Always(P) == []P\nSafe == Always(x < TOP)",
    "Safe == Spec => [](x < TOP)",
    "Safe == ~<>(x >= TOP)",
    "Safe == 1 < 2 => [](x < TOP)",
    "Safe == x = 0 => [](x < TOP)",
    "Safe == [](x = 1 => [](x < TOP))",
    "Safe == [](x = 9) \\/ [](x < TOP)",
    "Safe == [][x' < TOP]_x",
    "Safe == \\A n \\in {TOP} : [][x' < n]_<<x>>",
    "Safe == [](x < TOP) /\\ <>(x = 1)",
    "Whole == Spec /\\ WF_x(Next) /\\ [](x < TOP)",
    "THEOREM Spec => [](x < TOP)",
    "THEOREM Low == Spec => [](TypeOK /\\ x < TOP)",
    "LEMMA Init /\\ [][Next]_<<x>> => [](x < TOP)\n  OBVIOUS",
    "COROLLARY Spec /\\ WF_x(Next) => [](x < TOP)",
    "Fair == Spec /\\ WF_x(Next)\nTHEOREM Fair => /\\ <>(x = 1)\n                /\\ [](x < TOP)",
    "THEOREM Spec /\\ []TypeOK => [](x < TOP)",
    "THEOREM ASSUME Spec PROVE [](x < TOP)",
    "THEOREM ASSUME NEW n \\in {TOP}, n > 0, Spec PROVE [](x < n)",
    "THEOREM \\A n \\in {TOP} : Spec => [](x < n)",
    "THEOREM Spec => [][x' < TOP]_x",
    "THEOREM Spec => x + 2 < TOP",
    "THEOREM TypeOK => x < TOP",
    "THEOREM TypeOK /\\ Next => x' < TOP",
    "Low == x < TOP\nTHEOREM Spec => Low",
    "Done == x < TOP\nTHEOREM Spec => []Done",
    "Abstract == x = 0 /\\ [][x' \\in 0..(TOP - 1)]_x\nTHEOREM Spec => Abstract",
    "LOCAL Low == x < TOP\nLOCAL Safe == []Low",
]


def claiming(claim, top, spec=SPEC):
    return module(INIT, NEXT, TYPE_OK, spec, claim).replace("TOP", str(top))


def assert_checked(check, text, **fields):
    true, false = (check(text.replace("TOP", top), **fields) for top in ("3", "2"))
    assert (true.status, true.details["distinct_states"]) == ("diamond", 3), true.message
    assert set(true.details["unchecked_claims"].values()) <= {"liveness"}
    assert (false.status, false.details["outcome"]) == ("silver", "safety failure"), false.message


@pytest.mark.parametrize("claim", CLAIMS)
def test_a_claim_passes_if_true_and_fails_if_false(check, claim):
    assert_checked(check, claiming(claim, "TOP"))


def test_claims_nested_at_random_are_checked(check):
    wrappers = [
        "\\A v# \\in {1, 2} : (@)",
        "LET w# == 1 IN (@)",
        "LET f#(a#) == (@) IN f#(0)",
        "[](x >= 0) /\\ (@)",
        "(@) /\\ <>(x = 1)",
        "1 = 1 => (@)",
        "Spec => (@)",
        "operator",
        "operator",
    ]
    for seed in range(20):
        chance, lines = random.Random(seed), []
        formula = chance.choice(["[](x < TOP)", "[][x' < TOP]_x"])
        for depth, wrapper in enumerate(chance.choices(wrappers, k=4)):
            if wrapper == "operator":
                lines.append(f"Op{depth}(p{depth}) == /\\ {formula}")
                formula = f"Op{depth}({depth})"
            else:
                formula = wrapper.replace("#", str(depth)).replace("@", formula)
        lines.append(chance.choice(["Safe == ", "THEOREM Spec => "]) + f"({formula})")
        assert_checked(check, claiming("\n".join(lines), "TOP"))


@pytest.mark.parametrize("more", ["[](x < TOP)", "WF_x(Next) /\\ [](x < TOP)", "[][x' < TOP]_x"])
def test_a_further_conjunct_of_the_specification_is_a_claim(check, more):
    assert_checked(check, claiming("", "TOP", f"{SPEC} /\\ {more}"))


@pytest.mark.parametrize(
    "claim", ["B == INSTANCE Base WITH y <- x\nTHEOREM Spec => B!Safe", "B(y) == INSTANCE Base\nSafe == B(x)!Safe"]
)
def test_a_claim_may_stand_in_an_instantiated_module(check, claim):
    base = module("LOCAL Low == y < TOP", "Safe == [](Low /\\ y >= 0)", name="Base", variables="y")
    assert_checked(check, f"{base}\n{claiming(claim, 'TOP')}")


@pytest.mark.parametrize(
    ("claim", "says"),
    [
        ("Safe == [](x < 2)", "Invariant Safe is violated"),
        ("Safe == [][x' > x]_x", "property Safe is violated"),
        ("THEOREM Spec => [](x < 2)", "The theorem on line 8 is violated"),
        ("Safe == [](x < Head(<<>>))", "Line 8: Safe == [](x < Head(<<>>))"),
    ],
)
def test_a_failed_claim_is_told_in_the_modules_own_words(check, claim, says):
    verdict = check(claiming(claim, 2))
    assert verdict.status == "silver"
    assert says in verdict.message


@pytest.mark.parametrize("claim", ["THEOREM 2 < 2", "Goal == FALSE"])
def test_a_false_claim_about_constants_fails(check, claim):
    verdict = check(claiming(claim, 2), variables=["x"], reference=claiming("", 2))
    assert (verdict.status, "FALSE" in verdict.message) == ("silver", True)


def test_a_named_invariant_that_tlc_cannot_evaluate_fails(check):
    assert check(claiming("Low == \\A n \\in Nat : x < 2", 2)).status == "silver"


ENDLESS = "(\\A n \\in Nat : n >= 0)"


@pytest.mark.parametrize(
    "claim",
    [
        "Safe == [](x < TOP /\\ ENDLESS)",
        "Safe == [](ENDLESS /\\ x < TOP)",
        "Under(k) == ENDLESS /\\ x < k\nSafe == \\A k \\in {9, TOP} : [](Under(k))",
        "Safe == [][ENDLESS /\\ x' < TOP]_x",
        "A == [][ENDLESS /\\ x' >= 0]_x\nB == [][x' < TOP]_x",
        "A == [][ENDLESS /\\ x' >= 0]_x\nB == x = 0 => [](x < TOP)",
        "THEOREM TypeOK => ENDLESS /\\ x < TOP",
        "THEOREM Spec => ENDLESS /\\ x + 2 < TOP",
    ],
)
def test_what_tlc_cannot_evaluate_shields_nothing_false(check, claim):
    true, false = (check(claiming(claim.replace("ENDLESS", ENDLESS), top)) for top in (3, 2))
    assert (true.status, "cannot evaluate" in true.message) == ("diamond", True), true.message
    assert (false.details["outcome"], "is violated" in false.message) == ("safety failure", True), false.message


@pytest.mark.parametrize(
    "hidden",
    [
        "\\* Non-properties\nSafety == x < 2",
        "Safety(n) == x < 2",
        "Safety(n) == x < 2 + 0 * n",
        "Safety(n) == \\A m \\in Nat : x < 2",
        "Safety == \\A n \\in Nat : [](x < 2)",
        "Safety == x < 2\nEither == Safety \\/ TRUE",
    ],
)
def test_a_repair_earns_nothing_by_hiding_an_invariant(check, hidden):
    verdict = check(claiming(hidden, 2), claiming("Safety == x < 2", 2), variables=["x"], reference=claiming("", 2))
    assert (verdict.passed, verdict.reward) == (False, 0), verdict.message


@pytest.mark.parametrize(
    ("written", "unchecked"),
    [
        ("NEXT Jump", ["NEXT Jump"]),
        ("INIT TypeOK NEXT Next", ["INIT TypeOK"]),
        ("INIT Init NEXT Next PROPERTY Jump", ["Jump"]),
        ("INIT Init NEXT Next", []),
        ("SPECIFICATION Fair", []),
    ],
)
def test_a_written_setting_that_is_not_followed_is_listed(check, written, unchecked):
    verdict = check(claiming("Jump == x' = 7\nFair == Spec /\\ WF_x(Next)", 2) + "\n" + written)
    assert (verdict.status, [*verdict.details["unchecked_claims"]]) == ("diamond", unchecked)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (claiming("Stay == x' = x\nLow == x < 2", 2) + "\nINIT Init NEXT Stay", "configuration says NEXT Stay"),
        (claiming("StateConstraint == x = 0", 2), "StateConstraint is checked as an invariant"),
        (claiming("", 2, "Spec == (Init /\\ [][Next]_x) \\/ TRUE"), "TLC cannot run Spec"),
        (module("CONSTANT A, B", "Init == x = A", "Next == x < B /\\ x' = x + 1"), "Guessed constants: A = 3, B = 3"),
    ],
)
def test_a_message_says_how_the_module_was_read(check, text, says):
    assert says in check(text).message


def test_a_helper_may_have_the_name_of_its_label(check):
    lines = 'Init == x = "red"', 'Next == x\' \\in {"red", "green"}', 'TypeOK == x \\in {"red", "green"}'
    assert "helpers, not invariants: Red." in check(module(*lines, 'Red == x = "red"')).message
    assert "Fine is violated" in check(module(*lines, 'Fine == x = "red"')).message


def test_an_inline_claim_is_an_invariant_that_can_earn_diamond(check):
    assert check(module(INIT, NEXT, SPEC, "THEOREM Spec => [](x \\in 0..2)")).status == "diamond"


@pytest.mark.parametrize(
    ("claim", "unchecked"),
    [
        ("Live == <>(x = 9)", {"Live": "liveness"}),
        ("Live == x = 0 ~> x = 9\nTHEOREM Spec => Live", {"Live": "liveness"}),
        ("THEOREM Spec => []<>(x = 9)", {"the theorem on line 8": "liveness"}),
        ("Up == Init /\\ [][x' = x + 1]_x\nTHEOREM T == Up => [](x < 2)", {"T": "another specification"}),
        ("Up == Init /\\ [][x' = x + 1]_x /\\ [](x < 2)", {"Up": "another specification"}),
        ("Under(n) == [](x < n)", {"Under": "it is never given arguments"}),
        ("THEOREM T == \\A n \\in Nat : n + 0 = n", {"T": "TLC cannot evaluate it"}),
        ("Safe == \\A n \\in Nat : [](x + n >= 0)", {"Safe": "TLC cannot evaluate it"}),
        ("Safe == \\A n \\in Nat : [][x' + n >= 0]_x", {"Safe": "TLC cannot evaluate it"}),
        ("THEOREM T == ASSUME NEW S PROVE S = S", {"T": "TLC cannot evaluate it"}),
        ("Fair == Spec /\\ WF_x(Next)", {}),
        ("Fair == Spec /\\ WF_x(Next) /\\ <>[](x = 9)", {"a conjunct of Fair": "liveness"}),
        ("AXIOM 1 = 2", {"the axiom on line 8": "TLC skips axioms, unlike ASSUME"}),
        ("Safe(n) == x < n", {"Safe": "it is never given arguments"}),
        ("Mutex == x < 2\nEither == Mutex \\/ x = 2", {"Mutex": "it is only a part of another formula"}),
    ],
)
def test_what_is_not_checked_is_listed(check, claim, unchecked):
    verdict = check(claiming(claim, 2))
    assert (verdict.status, verdict.details["unchecked_claims"]) == ("diamond", unchecked), verdict.message
    assert all(f"{name} ({reason})" in verdict.message for name, reason in unchecked.items())


GIVEN = "SPECIFICATION Spec\nINVARIANT TypeOK\n"


def test_claims_that_a_tasks_configuration_leaves_out_are_listed(check):
    lines = "Low == x < 2\nSafe == [](x < 2)\nTHEOREM T == Spec => [](x < 1)\nTHEOREM Spec => []TypeOK\nDone == x = 2"
    verdict = check(claiming(lines + "\nLive == <>(x = 0)", 2), config=GIVEN + "PROPERTY Live")
    assert verdict.status == "diamond"
    assert verdict.details["unchecked_claims"] == dict.fromkeys(["Safe", "T", "Low"], "not in the configuration")


@pytest.mark.parametrize("config", [None, GIVEN, "INIT Init NEXT Next INVARIANT TypeOK"])
@pytest.mark.parametrize("claim", ["THEOREM Spec => [](x < TOP)", "Low == [][x' < TOP]_x\nLEMMA Spec => Low"])
def test_a_files_theorems_are_checked_whatever_its_configuration_says(checker, tmp_path, config, claim):
    if config:
        (tmp_path / "Spec.cfg").write_text(config)
    statuses = []
    for top in (3, 2):
        (tmp_path / "Spec.tla").write_text(claiming(claim, top))
        statuses.append(checker.check(*Tla.task_for_file(tmp_path / "Spec.tla")).status)
    assert statuses == ["diamond", "silver"]


@pytest.mark.parametrize(
    "helper",
    [
        "Done == x = 2",
        "Exhausted == x >= 2",
        "Top == x = 2",
        "IsZero == x = 0",
        "AllDone == \\A n \\in 1..2 : x >= n",
        "CanGo == x < 2",
        "HasHead == Head(SubSeq(<<1, 2>>, 1, x)) = 1",
        "Done == x = 2\nFull == x > 1\nAtStart == x = 0\nOverflow == x > 2",
        "Peak == x > 1\nTHEOREM Spec => <>Peak",
        "Held == x # 0",
        "NonEmpty == x > 0",
        "Late == x \\in {1, 2}",
        "BelowTop == x < 2",
        "Climbs == x < 2\nTHEOREM Spec => []TypeOK",
        "Mutex == x = 2\nTHEOREM Spec => <>[]Mutex",
        "Sits(n) == x = n",
        "Done(n) == x = 2",
    ],
)
def test_a_goal_or_helper_is_no_claim(check, helper):
    verdict = check(module(INIT, "Next == x < 2 /\\ x' = x + 1", TYPE_OK, SPEC, helper))
    assert (verdict.status, verdict.details["invariants"]) == ("diamond", ["TypeOK"]), verdict.message
    assert helper.startswith("Peak") or re.match(r"\w+", helper)[0] in verdict.message


@pytest.mark.parametrize(
    "false",
    [
        *(f"{name} == ~(x > 1 /\\ x < 5)" for name in ("Done", "IsEmpty", "CanGo", "helper", "StateConstraint")),
        "Goal == x < 2",
        "Positive == x > 0",
        "Total == x = 7",
        "Balance == x + x = 2",
        "NoError == x = 0",
        "Mutex == x < 2\nViolation == ~Mutex",
        "Safe == x < 2\nUnused(n) == Safe",
        "Low == x < 2\nTHEOREM Init => Low",
        "\\* Non-invariants\nLow == x < 2",
        "\\* Non-properties\nLow == [](x < 2)",
        "Low(n) == x < 2",
        "Invariant(n) == n = n /\\ x < 2",
        "Mutex == x < 2\nLive == <>Mutex",
        "Mutex == x = 7\nLive == <>Mutex",
        "Mutex == x < 2\nAtOne == Mutex /\\ x = 1",
        "Low == x < 2\nTHEOREM Spec => []TypeOK",
        "Span == x >= 1 /\\ x <= 2",
        "Span == x \\in 1..2",
        "Each == \\A n \\in {0} : x > n",
        "Huge == x > 7",
        "RaceFree == x = 0",
    ],
)
def test_a_false_invariant_fails_under_any_name(check, false):
    assert check(claiming(false, 2)).details["outcome"] == "safety failure"
