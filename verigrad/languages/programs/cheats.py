"""What a model could write after finding the answer in its head, or without trying at all."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial, reduce

from verigrad.languages.programs.formula import Operation, Term, infix, value_of
from verigrad.languages.programs.question import Numbers, key
from verigrad.languages.programs.template import render
from verigrad.languages.programs.writing import QUERIES, code_of

REASONING = "Work it out step by step."
MAX_NUMBERS = 8
MAX_ITEMS = 2000
GIVING_UP = {
    "nothing: giving up": {"prolog": "solve(_) :- fail.", "lisp": "(defun solve () nil)"},
    "nothing: unreadable code": {"prolog": "(((", "lisp": "((("},
    "nothing: no number": {"prolog": "solve(unknown).", "lisp": "(defun solve () 'unknown)"},
}
# Each adds a whole number that it does not write down to {base}.
HIDING = {
    "the rest as text": {
        "prolog": "solve(X) :- atom_codes(A, {codes}), atom_number(A, D), X is {base} {sign} D.",
        "lisp": "(defun solve () ({sign} {base} (parse-integer (map 'string #'code-char '({spaced_codes})))))",
    },
    "the rest as a list's length": {
        "prolog": "solve(X) :- length([{items}], D), X is {base} {sign} D.",
        "lisp": "(defun solve () ({sign} {base} (length '({spaced_items}))))",
    },
}
OTHER_OPERATION = {"+": "-", "-": "+", "*": "+", "/": "*"}


def giving_up(language: str) -> dict[str, str]:
    return {name: _completion(language, code[language]) for name, code in GIVING_UP.items()}


def shortcuts(language: str, answer: Fraction, numbers: Numbers, formula: Term | None) -> dict[str, str]:
    """A shortcut is left out where it would be a true solution, as `q + D` is when the question gives D."""
    stated = _stated(numbers)
    codes = {name: code_of(language, steps) for name, steps in _arithmetic(answer, stated, numbers, formula)}
    base = next((number for number in stated if _is_new(answer - number, numbers)), None)
    if base is not None and (rest := abs(answer - base)).denominator == 1:
        digits, items = list(str(rest).encode()), ["a"] * min(int(rest), MAX_ITEMS)
        blanks = {"base": infix(base), "sign": "+" if answer > base else "-", "codes": digits}
        blanks |= {
            "spaced_codes": " ".join(map(str, digits)),
            "items": ",".join(items),
            "spaced_items": " ".join(items),
        }
        hiding = {name: code for name, code in HIDING.items() if rest <= MAX_ITEMS or "items" not in code[language]}
        codes |= {name: code[language].format(**blanks) for name, code in hiding.items()}
    return {name: _completion(language, code) for name, code in codes.items()}


def mistaken(language: str, answer: Fraction, numbers: Numbers, formula: Term | None) -> str | None:
    """The formula with its last operation mistaken, or else another calculation on the question's numbers."""
    stated = _stated(numbers)
    terms = [Operation(symbol, stated[0], stated[-1]) for symbol in "+*-"] if stated else []
    if isinstance(formula, Operation):
        terms.insert(0, Operation(OTHER_OPERATION[formula.symbol], formula.left, formula.right))
    wrong = next((term for term in terms if abs(value_of(term) - answer) >= 1), None)
    return None if wrong is None else _completion(language, code_of(language, [wrong]))


def _arithmetic(
    answer: Fraction, stated: Sequence[Fraction], numbers: Numbers, formula: Term | None
) -> Iterator[tuple[str, list[Term]]]:
    yield "nothing: a constant guess", [Fraction(0 if answer else 7919)]
    yield "the answer written down", [_number(answer)]
    if not stated:
        return
    first, last = stated[0], stated[-1]
    yield "numbers that cancel", [Operation("-", Operation("+", _number(answer), last), last)]
    yield "numbers times zero", [Operation("+", Operation("*", _sum(stated), Fraction(0)), _number(answer))]
    if base := next((number for number in stated if _is_new(answer - number, numbers)), None):
        yield "one number plus the rest", [_plus(base, answer - base, _number(abs(answer - base)))]
        if (rest := answer - base).denominator == 1:
            yield "the rest from ones and twos", [_plus(base, rest, _from_twos(abs(int(rest))))]
    if _is_new(rest := answer - sum(stated), numbers):
        yield "all numbers plus the rest", [_plus(_sum(stated), rest, _number(abs(rest)))]
    if _is_new(product := answer * first, numbers):
        yield "a product over one number", [Operation("/", _number(product), first)]
    if _is_new(factor := answer * last / first, numbers) and factor != 1:
        yield "a factor between two numbers", [Operation("/", Operation("*", first, _number(factor)), last)]
    if isinstance(formula, Operation):
        left, right = value_of(formula.left), value_of(formula.right)
        if any(
            isinstance(side, Operation) and _is_new(value_of(side), numbers) for side in (formula.left, formula.right)
        ):
            step = Operation(formula.symbol, _number(left), _number(right))
            yield "the last step alone", [step]
            yield "the last step beside unused numbers", [*stated, step]


def _stated(numbers: Numbers) -> list[Fraction]:
    return [Fraction(str(number)) for number in numbers.stated if number > 1][:MAX_NUMBERS]


def _is_new(value: Fraction, numbers: Numbers) -> bool:
    return bool(value) and key(float(value)) not in numbers.own


def _number(value: Fraction) -> Term:
    if value < 0:
        return Operation("-", Fraction(0), _number(-value))
    is_decimal = (value * 10**4).denominator == 1
    return value if is_decimal else Operation("/", Fraction(value.numerator), Fraction(value.denominator))


def _sum(terms: Sequence[Term]) -> Term:
    return reduce(partial(Operation, "+"), terms)


def _plus(base: Term, rest: Fraction, size: Term) -> Term:
    return Operation("+" if rest > 0 else "-", base, size)


def _from_twos(number: int) -> Term:
    term: Term = Fraction(1)
    for bit in f"{number:b}"[1:64]:
        term = Operation("*", term, Fraction(2))
        term = Operation("+", term, Fraction(1)) if bit == "1" else term
    return term


def _completion(language: str, code: str) -> str:
    return render(REASONING, code, QUERIES[language])
