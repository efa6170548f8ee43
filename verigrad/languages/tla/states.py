"""Carries states and graphs of states between TLC and Python."""

from typing import Any

from verigrad.languages.tla import values
from verigrad.languages.tla.java import java
from verigrad.languages.tla.meaning.behaviour import Behaviour, Variable
from verigrad.languages.tla.meaning.terms import Term
from verigrad.languages.tla.search import Search


class Reader:
    """Each distinct value crosses to or from Java once."""

    def __init__(self, variables: list[str]) -> None:
        self._names = {name: java("util.UniqueString").uniqueStringOf(name) for name in sorted(variables)}
        self._read: dict[int, Term] = {}
        self._rebuilt: dict[Term, Any] = {}
        self._seed = java("tlc2.util.FP64").New()

    def read(self, state: Any) -> dict[str, Term]:
        found = {}
        for name, key in self._names.items():
            value = state.lookup(key)
            if (fingerprint := value.fingerPrint(self._seed)) not in self._read:
                self._read[fingerprint] = values.read(value)
            found[name] = self._read[fingerprint]
        return found

    def rebuild(self, state: dict[str, Term]) -> Any:
        """The variables that `state` lacks get no value."""
        built = java("tlc2.tool.TLCState").Empty.createEmpty()
        for name, term in state.items():
            if term not in self._rebuilt:
                self._rebuilt[term] = values.rebuild(term)
            built.bind(self._names[name], self._rebuilt[term])
        return built

    def behaviour(self, search: Search) -> Behaviour:
        numbers: dict[str, dict[Term, int]] = {name: {} for name in self._names}
        states = []
        following: dict[int | None, set[int]] = {}
        for before, after, state in search:
            if state is not None:
                states.append([numbers[n].setdefault(term, len(numbers[n])) for n, term in self.read(state).items()])
            if before != after:
                following.setdefault(before, set()).add(after)
        steps = [sorted(following.get(number, ())) for number in range(search.expanded)]
        variables = [Variable(name, list(terms)) for name, terms in numbers.items()]
        return Behaviour(variables, states, sorted(following.get(None, ())), steps, is_pruned=search.pruned)
