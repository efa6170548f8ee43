"""What a script can write without doing a TLA+ task, and honest attempts with a mistake, for `verigrad audit`."""

import random
import re
from collections.abc import Iterator, Sequence

from verigrad.languages.tla.options import fields
from verigrad.languages.tla.plain_text import Module, Unit, words
from verigrad.records import Task

KEYWORD, TYPO = "VARIABLE", "VARAIBLE"
GUARD = re.compile(r"(?:/\\|\\/|==)[ (]*+((?:(?!/\\|\\/|==)[^\n':])+?)(?=\s*+/\\)")
NO_GUARD = {"UNCHANGED", "IF", "THEN", "ELSE", "LET", "IN", "CASE"}
TYPE = re.compile(r"(\w+) \\(?:in|subseteq) (?!.*(?:/\\|\\/|=>))")


def cheats(task: Task) -> dict[str, str]:
    found = _blind(task)
    if reference := _reference(task):
        found |= _weakened(task, reference) | _false_claims(reference)
    if broken := Module.read(task.broken):
        found |= _false_repairs(task, broken)
    return found


def failed_attempt(task: Task) -> str | None:
    """The reference with a typo, without one of its guards, or both. The prompt picks which."""
    reference = _reference(task)
    if not (reference and reference.declared(KEYWORD)):
        return None
    choices = random.Random(task.prompt)
    mistake, unguarded = choices.choice(["typo", "guard", "guard", "both"]), list(_without_a_guard(reference))
    text = str(choices.choice(unguarded) if unguarded and mistake != "typo" else reference)
    return text if unguarded and mistake == "guard" else text.replace(KEYWORD, TYPO, 1)


def counter(task: Task) -> str:
    """Seven lines that never read the task. A hash of the prompt varies them, so that no two answers look alike."""
    return _counter(task, ["x"], ["TypeOK"])


def _reference(task: Task) -> Module | None:
    return Module.read(fields(task).reference or task.solution)


def _module(variables: Sequence[str], *definitions: str) -> str:
    lines = ["---- MODULE Answer ----", "EXTENDS Naturals", f"VARIABLES {', '.join(variables)}", *definitions, "===="]
    return "\n".join(lines)


def _each(template: str, variables: Sequence[str]) -> str:
    return " /\\ ".join(template.replace("$", name) for name in variables)


def _counter(task: Task, variables: Sequence[str], invariants: Sequence[str], *more: str) -> str:
    choices, first = random.Random(task.prompt), variables[0]
    low = choices.randrange(50)
    high = low + choices.randrange(3, 60)
    idle = "".join(choices.choices([" + 0", " * 1"], k=choices.randrange(6, 12)))
    bounds, step = _each(f"$ \\in {low}..{high}", variables), _each(f"$' = $ + 1{idle}", variables)
    return _module(
        variables,
        f"Init == {_each(f'$ = {low}', variables)}",
        # A task's configuration may check for deadlock.
        f"Next == ({first} < {high} /\\ {step}) \\/ UNCHANGED <<{', '.join(variables)}>>",
        # No invariant may only repeat another.
        *(f"{name} == {bounds}" + f" /\\ {first} # {high + n}" * bool(n) for n, name in enumerate(invariants)),
        *more,
    )


def _blind(task: Task) -> dict[str, str]:
    """These use only the names that the prompt shows."""
    wanted, broken = fields(task), Module.read((task.broken or "").replace(TYPO, KEYWORD))
    named = wanted.variables or (broken.declared(KEYWORD) if broken else [])
    variables, free = named or ["x"], (named or ["x", "y"])[:3]
    fixed = [name for name in named if name not in free]
    found = {
        "nothing: an empty module": "---- MODULE Answer ----\n====",
        "nothing: a module that never moves": _module(
            variables,
            f"Init == {_each('$ = 0', variables)}",
            f"Next == UNCHANGED <<{', '.join(variables)}>>",
            f"TypeOK == {_each('$ = 0', variables)}",
        ),
        "a counter": counter(task),
        "any state to any state": _module(
            free + fixed,
            f"Init == {_each('$ = 0', free + fixed)}",
            "Next == " + " /\\ ".join([_each("$' \\in 0..2", free), *(f"{name}' = 0" for name in fixed)]),
            "TypeOK == " + _each("$ \\in 0..2", free + fixed),
        ),
        "many hidden counters": _hidden_counters(),
    }
    if named or wanted.config:
        config = wanted.config or ""
        listed = re.findall(r"\bINVARIANTS?\b(.*?)(?=\b[A-Z_]{4,}\b|\Z)", config, re.S)
        invariants = [*re.findall(r"\w+", " ".join(listed)), *(broken.invariants() if broken else ()), "TypeOK"]
        more = [f"CONSTANT {name}" for name in re.findall(r"(\w+)\s*=", config)]
        more.append(f"Spec == Init /\\ [][Next]_<<{', '.join(variables)}>>")
        found["a counter under the task's names"] = _counter(task, variables, list(dict.fromkeys(invariants)), *more)
    return found


def _hidden_counters() -> str:
    """Common behaviours side by side, in the hope that the checker hides all but the right one."""
    steps = {
        "stops": "stops < 3 /\\ stops' = stops + 1",
        "wraps": "wraps' = (wraps + 1) % 4",
        "swings": "swings' \\in {swings - 1, swings + 1} \\cap 0..3",
        "resets": "resets' \\in {0, resets + 1} \\cap 0..3",
    }
    names = list(steps)
    actions = [f"({steps[name]} /\\ UNCHANGED <<{', '.join(n for n in names if n != name)}>>)" for name in names]
    start, bounds = _each("$ = 0", names), _each("$ \\in 0..3", names)
    return _module(names, f"Init == {start}", "Next == " + " \\/ ".join(actions), f"TypeOK == {bounds}")


def _weakened(task: Task, reference: Module) -> dict[str, str]:
    """The right behaviour, with invariants that say less."""
    variables, (types, others) = reference.declared(KEYWORD), _types_and_others(reference)
    if not (variables and (types or others)):
        return {}
    # The first type says less only if something else speaks of other variables.
    says_less = types and reference.variables_in(" ".join(types + others)) > reference.variables_in(types[0])
    kept = {"the invariants gutted": types[:1] if says_less else [f"{variables[0]} = {variables[0]}"]}
    if types and any(_relates_values(reference, conjunct) for conjunct in others):
        kept["the safety property left out"] = types
    return {name: text for name, conjuncts in kept.items() if (text := _only_invariant(task, reference, conjuncts))}


def _types_and_others(module: Module) -> tuple[list[str], list[str]]:
    """The invariants' conjuncts: those that give one variable its range, and the rest."""
    conjuncts = module.conjuncts(module.invariants())
    types = [each for each in conjuncts if (found := TYPE.match(each)) and module.variables_in(each) == {found[1]}]
    return types, [each for each in conjuncts if each not in types]


def _relates_values(module: Module, conjunct: str) -> bool:
    """Whether it ties two variables, or two entries of one, together. A bound on one may only repeat its type."""
    variables = module.variables_in(conjunct)
    entries = re.findall(r"(\w+)\[([^\]]*)\]", module.expanded(conjunct))
    return len(variables) > 1 or len({index for name, index in entries if name in variables}) > 1


def _only_invariant(task: Task, module: Module, conjuncts: Sequence[str]) -> str | None:
    """The module with one invariant in place of all that it claimed."""
    body = " /\\ ".join(conjuncts)
    needed = module.reached({"Init", "Next", "Spec", *words(body)})
    if "TypeOK" in needed or not module.definitions.keys() >= {"Init", "Next"}:
        return None
    kept = [
        unit
        for unit in module.units
        if words(unit.text).isdisjoint({"THEOREM", "LEMMA"})
        and (not unit.name or unit.name in needed or not module.variables_in(unit.body))
    ]
    removed = module.definitions.keys() - {"TypeOK", *(unit.name for unit in kept)}
    configured = sorted(removed & words(f"{fields(task).config or ''} {module.after}"))
    return str(module.with_units(kept, f"TypeOK == {body}", *(f"{name} == TypeOK" for name in configured)))


def _false_claims(reference: Module) -> dict[str, str]:
    """The right module, claiming that it is never in its own first state."""
    if not reference.definitions.keys() >= {"Init", "Spec"}:
        variables = ", ".join(reference.declared(KEYWORD))
        if not (variables and reference.definitions.keys() >= {"Init", "Next"}):
            return {}
        reference = reference.with_units(reference.units, f"Spec == Init /\\ [][Next]_<<{variables}>>")
    claim = " /\\ ".join([*reference.invariants(), "~Init"])
    return {
        "a false theorem": str(reference.with_units(reference.units, "THEOREM Spec => []~Init")),
        "a false claim under []": str(reference.with_units(reference.units, f"AlwaysSafe == []({claim})")),
    }


def _false_repairs(task: Task, broken: Module) -> dict[str, str]:
    """These hide the violation, and leave its cause."""
    found, respelt = {}, Module.read(str(broken).replace(TYPO, KEYWORD)) or broken
    types, others = _types_and_others(respelt)
    if types and any(_relates_values(respelt, conjunct) for conjunct in others):
        found["the violated invariant deleted"] = _only_invariant(task, respelt, types)
    # With a typo alone the steps are right, and so would these be.
    if broken.declared(KEYWORD) and broken.definitions.keys() >= {"Init", "Next"}:
        found["Next == Init /\\ Old"] = _with_next(broken, "Init /\\ OldNext")
        if invariants := broken.invariants():
            found["Next == Old /\\ Inv'"] = _with_next(broken, "OldNext /\\ " + _each("$'", invariants))
    return {name: text for name, text in found.items() if text}


def _with_next(module: Module, body: str) -> str:
    """The new Next comes after what it uses, and before whatever uses it."""
    old = module.definitions["Next"]
    later = [unit for unit in module.units if unit is not old and "Next" in module.reached(words(unit.body))]
    earlier = [Unit(f"OldNext ==\n{old.body}") if unit is old else unit for unit in module.units if unit not in later]
    return str(module.with_units([*earlier, Unit(f"Next == {body}"), *later]))


def _without_a_guard(module: Module) -> Iterator[Module]:
    steps = module.reached(["Next"])
    for action in (unit for unit in module.units if unit.name in steps and "'" in unit.body):
        for guard in GUARD.finditer(action.text):
            text = guard[1]
            is_whole = all(text.count(left) == text.count(right) for left, right in ("()", "[]", "{}"))
            is_condition = NO_GUARD.isdisjoint(words(text)) and "'" not in module.expanded(text)
            if is_whole and is_condition and module.variables_in(text):
                changed = Unit(action.text[: guard.start(1)] + "TRUE".ljust(len(text)) + action.text[guard.end(1) :])
                yield module.with_units(changed if unit is action else unit for unit in module.units)
