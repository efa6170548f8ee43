"""Ways in which a module allows more than the graph that TLC explores, so that an equal graph would prove nothing."""

from collections.abc import Collection

from verigrad.languages.tla.config import Config
from verigrad.languages.tla.syntax import TEMPORAL, Syntax, parts, walk

CUT_SHORT = (
    "Undecided: a constraint cuts the behaviour short, so what follows it cannot be compared. "
    "Bound every variable in the actions themselves."
)


def left_free(syntax: Syntax, config: Config) -> set[str]:
    """The variables that the subscript of `[][Next]_v` omits. TLC ignores it, but any step may then change them."""
    formulas = [each for each in syntax.reach(config.behaviour) if syntax.level(each.name) == TEMPORAL]
    steps = [node for each in formulas for node in each.nodes if node.type == "step_expr_or_stutter"]
    if len(steps) != 1 or syntax.substitutions:
        return set()
    subscript = parts(steps[0])[-1]
    named = [] if syntax.is_boolean(subscript) else syntax.names(walk(subscript))
    used = {*named, *(name for definition in syntax.reach(named) for name in definition.uses)}
    return set(syntax.state_variables) - used


def free_message(variables: Collection[str]) -> str:
    return f"The subscript of [][Next]_vars leaves out {', '.join(sorted(variables))}, so any step may change that."
