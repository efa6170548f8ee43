"""Digests of a behaviour that no renaming of variables, definitions or values changes."""

from verigrad.languages.tla.config import Config
from verigrad.languages.tla.model import Graph, Run
from verigrad.languages.tla.syntax import ACTION, Syntax, digest

MAX_STEPS = 5000
"""A larger graph is known by its size alone."""
ROUNDS = 4


def of_states(graph: Graph | None, run: Run) -> str:
    """The state graph without its values, by colour refinement. Rewriting the module does not change it."""
    if graph is None:
        return digest(run["distinct_states"], run["steps"])
    initial = set(graph["initial"])
    colours = [int(number in initial) for number in range(len(graph["states"]))]
    for _ in range(ROUNDS):
        before: list[list[int]] = [[] for _ in colours]
        for number, following in enumerate(graph["steps"]):
            for other in following:
                before[other].append(colours[number])
        after = (sorted(colours[other] for other in following) for following in graph["steps"])
        colours = [hash((own, *out, -2, *sorted(into))) for own, out, into in zip(colours, after, before, strict=False)]
    return digest(sorted(colours))


def of_syntax(syntax: Syntax, config: Config) -> str:
    """The tree of the actions without names and numbers. Changing a bound does not change it."""
    actions = [d for d in syntax.reach(config.behaviour, config.overrides) if syntax.level(d.name) == ACTION]
    leaves = {"nat_number": "value", "string": "value", "identifier_ref": "value"}
    trees = ([leaves.get(node.type, node.type) for node in action.nodes] for action in actions)
    return digest(sorted(trees) or [d.name for d in syntax.definitions.values()])
