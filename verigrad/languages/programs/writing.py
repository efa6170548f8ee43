"""Writes arithmetic as a Prolog or Lisp program that defines `solve`."""

from collections.abc import Sequence

from verigrad.languages.programs.formula import Term, infix, prefix

STEP_NAMES = "ABCDEFGHIJKLMNOPQRS"
QUERIES = {"prolog": "solve(X).", "lisp": "(solve)"}


def code_of(language: str, steps: Sequence[Term]) -> str:
    """Its result is the last step's value. A step may use the names of earlier ones."""
    earlier = list(zip(STEP_NAMES, steps[:-1], strict=False))
    if language == "prolog":
        goals = (f"{name} is {infix(step)}" for name, step in [*earlier, ("X", steps[-1])])
        return f"solve(X) :- {', '.join(goals)}."
    body = prefix(steps[-1])
    if earlier:
        body = f"(let* ({' '.join(f'({name.lower()} {prefix(step)})' for name, step in earlier)}) {body})"
    return f"(defun solve () {body})"
