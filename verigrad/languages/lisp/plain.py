"""Puts a plain Lisp program on a tape: functions, variables and arithmetic."""

import re
from functools import partial, reduce
from typing import Any

from verigrad.languages.programs.hardcoding import decimal_value
from verigrad.languages.programs.tape import ROUNDINGS, STEPS, NotPlain, Tape

MAX_FORMS = 2000
TOKEN = re.compile(r"""[()]|"(?:[^"\\]|\\.)*+"|[^\s()"]+""")
NUMBER = re.compile(r"-?\.?\d[\d./edf]*")
ASSIGNMENTS = {"defparameter", "defvar", "defconstant", "setq", "setf"}
WITHOUT_EFFECT = {"format", "declare", "terpri"}
SAME_VALUE = {"print", "princ", "float", "values", "rationalize"}
Scope = dict[str, int]


def tape_of(code: str, query: str) -> Tape:
    tape = Tape()
    tape.end_at(Evaluator(tape).last(_read(f"{code}\n{query}".lower(), tape), {}))
    return tape


def _read(source: str, tape: Tape) -> list[Any]:
    """A number becomes its place on the tape, and a ratio becomes a division."""
    forms: list[list[Any]] = [[]]
    for token in TOKEN.findall(source):
        if token == "(":
            forms.append([])
        elif token == ")":
            form = forms.pop()
            forms[-1].append(form)
        elif NUMBER.fullmatch(token):
            places = [tape.literal(decimal_value(part)) for part in token.removeprefix("-").split("/")]
            number = places[0] if len(places) == 1 else ["/", *places]
            forms[-1].append(["-", number] if token[0] == "-" else number)
        else:
            forms[-1].append(token)
    return forms[0]


class Evaluator:
    def __init__(self, tape: Tape) -> None:
        self._tape = tape
        self._functions: dict[str, list[Any]] = {}
        self._globals: Scope = {}
        self._nothing = tape.fixed(0)
        self._forms = 0

    def last(self, forms: list[Any], scope: Scope) -> int:
        return [self._value(form, scope) for form in forms][-1]

    def _value(self, form: Any, scope: Scope) -> int:
        self._forms += 1
        if self._forms > MAX_FORMS:
            raise NotPlain
        if isinstance(form, int):
            return form
        if isinstance(form, str):
            return self._nothing if form[0] == '"' else (scope if form in scope else self._globals)[form]
        name, *rest = form
        if name in ("let", "let*"):
            inner = dict(scope)
            for variable, value in rest[0]:
                inner[variable] = self._value(value, inner if name == "let*" else scope)
            return self.last(rest[1:], inner)
        if name in ASSIGNMENTS:
            (scope if rest[0] in scope else self._globals)[rest[0]] = place = self._value(rest[1], scope)
            return place
        if name == "defun":
            self._functions[rest[0]] = rest[1:]
        elif name not in WITHOUT_EFFECT:
            return self._apply(name, [self._value(argument, scope) for argument in rest])
        return self._nothing

    def _apply(self, name: str, places: list[int]) -> int:
        if name in STEPS:
            if len(places) == 1 and name in ("-", "/"):
                places = [self._tape.fixed(name == "/"), *places]
            return reduce(partial(self._tape.step, name), places)
        if name in ROUNDINGS:
            return self._tape.rounded(name, reduce(partial(self._tape.step, "/"), places))
        if name == "abs":
            return self._tape.size(*places)
        if name in SAME_VALUE:
            return places[0]
        parameters, *body = self._functions[name]
        return self.last(body, dict(zip(parameters, places, strict=True)))
