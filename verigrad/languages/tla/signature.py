"""Digests of a behaviour that no renaming of variables, definitions or values changes."""

import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from verigrad.languages.tla.config import Config
from verigrad.languages.tla.model import Graph
from verigrad.languages.tla.syntax import ACTION, Syntax, conjuncts, digest, kind, parts, text

MAX_STEPS = 5000
"""A larger graph is known by its size alone."""
ROUNDS = 4
NAME = re.compile(r'"(?:[^"\\]|\\.)*"|\b(?!TRUE\b|FALSE\b)\d*[A-Za-z_]\w*')
TOKEN = re.compile(r"\w+|\S")


def of_states(graph: Graph) -> str:
    """By colour refinement of a graph whose states are lists of values. Rewriting the module does not change it."""
    # Variables that never change are padding.
    columns = [column for column in zip(*graph["states"], strict=True) if len(set(column)) > 1]
    labels = [
        sorted(sorted(TOKEN.findall(NAME.sub("_", value))) for value in state) for state in zip(*columns, strict=True)
    ]
    labels = labels or [[] for _ in graph["states"]]
    initial = set(graph["initial"])
    # Refinement alone cannot see that a step can be undone, which is all that tells a stack from a queue.
    steps = {(number, other) for number, following in enumerate(graph["steps"]) for other in following}
    undone = Counter(number for number, other in steps if (other, number) in steps)
    colours = [int(digest(label, n in initial, undone[n]), 16) for n, label in enumerate(labels)]
    for _ in range(ROUNDS):
        before: list[list[int]] = [[] for _ in colours]
        for number, following in enumerate(graph["steps"]):
            for other in following:
                before[other].append(colours[number])
        after = (sorted(colours[other] for other in following) for following in graph["steps"])
        colours = [hash((own, *out, -2, *sorted(into))) for own, out, into in zip(colours, after, before, strict=False)]
    return digest(sorted(colours))


def of_syntax(syntax: Syntax, config: Config) -> str:
    """The tree of the actions without names and numbers. Another bound, or an idle variable, does not change it."""
    actions = [d for d in syntax.reach(config.behaviour, config.overrides) if syntax.level(d.name) == ACTION]
    leaves = {"nat_number": "value", "string": "value", "identifier_ref": "value"}
    trees = ([leaves.get(node.type, node.type) for node in _working_nodes(action.body)] for action in actions)
    return digest(sorted(trees) or [d.name for d in syntax.definitions.values()])


def _working_nodes(action: Node) -> Iterator[Node]:
    """All but the conjuncts that leave variables as they are, and the conjunctions that join those to the rest."""
    waiting = [action]
    while waiting:
        for node in conjuncts(waiting.pop()):
            operands = parts(node)
            keeps = kind(node) == "eq" and bool(operands) and text(operands[0]) == f"{text(operands[-1])}'"
            if kind(node) != "unchanged" and not keeps:
                yield node
                waiting += reversed(operands)
