"""A model's modules as SANY gets them."""

from functools import cached_property

from verigrad.languages.tla import explain, notation, pluscal
from verigrad.languages.tla.model import Model
from verigrad.languages.tla.syntax import Syntax
from verigrad.languages.tla.tlc import Failure, Tlc


class Source:
    """Line numbers are those of the model's own text."""

    def __init__(self, tlc: Tlc, model: Model) -> None:
        self._tlc, self._model = tlc, model
        self.unchecked: dict[str, str] = {}
        self.remarks: list[str] = []
        self._failure: Failure | None = None
        """Why an algorithm could not be translated."""
        plain = {n: notation.in_ascii(m) if notation.has_unicode(m) else m for n, m in model.modules.items()}
        self.modules = notation.without_proofs(plain)
        for name in [name for name, module in self.modules.items() if pluscal.has_algorithm(module)]:
            if pluscal.is_untranslated(self.modules[name]):
                try:
                    self.modules[name] = pluscal.translated(tlc, self.modules[name])
                except Failure as failure:
                    if model.is_file:
                        self._failure = failure
                    else:  # Whether a completion parses is for SANY alone to say.
                        self.remarks.append(explain.parse_error(failure.output, model))
            elif pluscal.translation(self.modules[name]):
                self._renew_translation(name)
            else:
                self.unchecked[self._algorithm(name)] = "the module has a behaviour of its own"

    @cached_property
    def syntax(self) -> Syntax:
        return Syntax(self._model.root, self.modules)

    def readable(self) -> dict[str, str]:
        """The modules. May raise Failure."""
        if self._failure:
            raise self._failure
        return self.modules

    def _algorithm(self, name: str) -> str:
        return "the PlusCal algorithm" + ("" if name == self._model.root else f" of {name}")

    def _renew_translation(self, name: str) -> None:
        """In a user's file the algorithm is the source. A completion's translation is as much its answer."""
        algorithm = self._algorithm(name)
        try:
            fresh = pluscal.translated(self._tlc, self.modules[name])
        except Failure as failure:
            fresh, self._failure = "", failure if self._model.is_file else self._failure
        if fresh == self.modules[name] or self._failure:
            return
        if self._model.is_file:
            self.modules[name] = fresh
            self.remarks.append(f"The translation differs from {algorithm}, so the algorithm was translated anew.")
        else:
            self.unchecked[algorithm] = "its translation, which differs, was checked"
