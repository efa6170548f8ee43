"""No text makes extraction, mutation or the checker crash or hang."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tla.modules import COUNTER, MUTEX, cases
from verigrad.data.tla_families import FAMILIES, generate
from verigrad.languages.tla import behaviour, config, constants, notation, predicates, repair
from verigrad.languages.tla.extract import clean, extract, whole_file
from verigrad.languages.tla.mutants import of_behaviour, of_invariants
from verigrad.languages.tla.syntax import PARSER, Syntax
from verigrad.records import Task

CLAIMS = COUNTER.replace("====", "Safe ==/\\ [](x < 3)\nTHEOREM Init /\\ [][Next]_x => LET n == 3 IN [](x < n)\n====")
MODULES = [COUNTER, MUTEX, CLAIMS, *(task.solution for task in generate("test", count=len(FAMILIES)))]
PIECES = [
    *("---- MODULE A ----\n", "\n====\n", "----", "(*", "*)", "\\*", "```", "<think>", "</think>", "EXTENDS Spec"),
    *("INSTANCE ", "LOCAL ", "CONSTANT N ", "ASSUME ", "RECURSIVE ", "LET a == ", " IN ", "IF ", "CHOOSE v : "),
    *("\nInit == ", "\nSpec == ", "\nInv == ", " /\\ ", "\n  \\/ ", "[]", "<<", ">>", "ENABLED ", "TRUE", "{}", "x'"),
    *("\nTHEOREM ", " => ", "<>", "\\A v \\in {1} : ", " ≜ ", "(* --algorithm a ", "CONSTRAINT ", "TLAPS"),
    *("INVARIANT ", " <- ", "9" * 30, "\ud800", "∧", "é", *"()[]{}\"'~=,!@-\n\r\t\0"),
]
SCRAPS = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=4).map("".join)
TEXTS = st.lists(SCRAPS, max_size=10).map("".join)


@st.composite
def damaged_modules(draw):
    tokens = re.findall(r"\w+|\s+|[^\w\s]+", draw(st.sampled_from(MODULES)))
    for _ in range(draw(st.integers(1, 3))):
        tokens[draw(st.integers(6, len(tokens) - 2))] = draw(st.sampled_from(tokens) | SCRAPS)
    return "".join(tokens)


def read_as_text(text):
    """What runs on any completion."""
    for answer in filter(None, (extract(text), whole_file(text))):
        assert answer.text.lstrip("\n") in clean(text)
    config.for_any_tlc(str(config.read(clean(text))))
    repair.unread_outline(clean(text))
    assert notation.in_ascii(clean(text)).count("\n") == clean(text).count("\n")


def mutants_of(answer):
    syntax = Syntax(answer.root, answer.modules)
    chosen = config.Config(behaviour.choose(syntax, config.Config()))
    constants.guess(syntax)
    repair.filters_steps(syntax, chosen, [])
    return of_behaviour(syntax, chosen) + of_invariants(syntax, list(predicates.candidates(syntax, chosen)))


@settings(max_examples=300)
@given(TEXTS | damaged_modules())
def test_any_text_can_be_read(text):
    read_as_text(text)


@pytest.mark.parametrize(
    "piece", ["-", "=", "(*", '"', '"\\', "---- MODULE A ", "---- MODULE A ----\n====\n", "</think>", "EXTENDS a,", " "]
)
def test_long_repetitions_can_be_read(piece):
    read_as_text("---- MODULE Long ----\n" + piece * (200_000 // len(piece)))


@given(st.sampled_from(MODULES), st.text("ab .`\n-=*"), TEXTS.filter(lambda text: not re.search("MODULE|</", text)))
def test_prose_around_a_module_changes_nothing(text, before, after):
    assert extract(f"{before}\n{text}\n{after}").text == text


@settings(max_examples=300)
@given(damaged_modules())
def test_any_module_can_be_mutated(text):
    if answer := extract(text):
        for mutant in mutants_of(answer):
            assert mutant.apply(answer.modules[mutant.module]) != answer.modules[mutant.module]
            assert 1 <= mutant.describe()["line"] <= clean(text).count("\n") + 1


def test_mutants_of_real_modules_still_parse(shared_data):
    for text in [*MODULES, *(row["completion"] for _, row in cases(shared_data, "references")[::3])]:
        answer = extract(text)
        mutated = [mutant.apply(answer.text) for mutant in mutants_of(answer)[:40]]
        assert mutated
        assert [source for source in mutated if PARSER.parse(source.encode()).root_node.has_error] == []


def test_any_completion_gets_a_verdict_and_spoils_no_other(checker):
    before = checker.check(Task("task"), MUTEX)

    @settings(max_examples=200)
    @given(damaged_modules(), SCRAPS, st.none() | damaged_modules(), st.sampled_from([{}, {"reference": MUTEX}]))
    def check(text, after, broken, fields):
        verdict = checker.check(Task("task", fields=fields, broken=broken), text + after)
        assert verdict.status in ("bronze", "silver", "gold", "diamond")
        assert -1 <= verdict.reward <= 1
        assert 0 < len(verdict.message) < 1600

    check()
    assert checker.check(Task("task"), MUTEX) == before
