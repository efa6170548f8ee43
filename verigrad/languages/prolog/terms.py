"""Reads the part of Prolog's syntax that plain arithmetic programs use."""

import re

from verigrad.languages.programs.tape import NotPlain, Tape

Term = int | str | tuple["str | Term", ...]
"""A number's place on the tape, a variable's name, or a functor with its arguments. An atom has none."""

TOKEN = re.compile(r"""\d+\.\d+|\w+|[(),]|'[^'\\]*'|"(?:[^"\\]|\\.)*+"|:-|\?-|[#=<>\\]+|\*\*|//|\S""")
LEVELS = {
    1200: ":-",
    1000: ",",
    700: "= is #=",
    500: "+ -",
    400: "* / // mod div rdiv",
    200: "** ^",
}
INFIX = {name: level for level, names in LEVELS.items() for name in names.split()}
ARGUMENT = 999
CLOSERS = {"(": ")", "{": "}", "[": "]"}


class Reader:
    """Raises NotPlain, ValueError or IndexError on any other text."""

    def __init__(self, source: str, tape: Tape) -> None:
        self._tokens: list[str] = [".", *TOKEN.findall(source)[::-1]]
        self._tape = tape

    def clauses(self) -> list[Term]:
        """Without directives. The last dot is optional."""
        tokens, clauses = self._tokens, []
        while len(tokens) > 1:
            if tokens[-1] == ":-":
                while tokens.pop() != ".":
                    pass
                continue
            clauses.append(self._term(1200))
            if tokens.pop() != ".":
                raise NotPlain
        return clauses

    def _term(self, loosest: int) -> Term:
        tokens = self._tokens
        token = tokens.pop()
        first = token[0]
        left: Term
        if first.isupper() or first == "_":
            left = token
        elif first.islower() or first in "'\"!":
            left = (token, *self._arguments(tokens.pop())) if tokens[-1] == "(" else (token,)
        elif first.isdigit():
            left = self._tape.literal(float(token))
        elif token in CLOSERS:
            inner = self._arguments(token)
            left = inner[0] if token == "(" and len(inner) == 1 else ("[" if token == "[" else ",", *inner)
        elif token == "-":
            left = ("-", self._tape.fixed(0), self._term(200))
        elif token == "?-":
            left = self._term(loosest)
        else:
            raise NotPlain
        while (level := INFIX.get(tokens[-1], 9999)) <= loosest:
            left = (tokens.pop(), left, self._term(level if level in (200, 1000) else level - 1))
        return left

    def _arguments(self, opener: str) -> list[Term]:
        arguments = [self._term(ARGUMENT)]
        while (token := self._tokens.pop()) == ",":
            arguments.append(self._term(ARGUMENT))
        if token != CLOSERS[opener]:
            raise NotPlain
        return arguments
