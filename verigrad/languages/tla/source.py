"""A model's modules as SANY gets them."""

from dataclasses import replace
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
        """Why an algorithm without a translation could not get one."""
        plain = {n: notation.in_ascii(m) if notation.has_unicode(m) else m for n, m in model.modules.items()}
        self.modules = notation.without_proofs(plain)
        for name in [name for name, module in self.modules.items() if pluscal.has_algorithm(module)]:
            if pluscal.is_untranslated(self.modules[name]):
                try:
                    self.modules[name] = pluscal.translated(tlc, self.modules[name])
                except Failure as failure:
                    self._failure = failure
            elif pluscal.translation(self.modules[name]):
                self._renew_translation(name)

    @cached_property
    def syntax(self) -> Syntax:
        return Syntax(self._model.root, self.modules)

    def readable(self) -> dict[str, str]:
        """The modules. May raise Failure."""
        if self._failure:
            raise self._failure
        return self.modules

    def _renew_translation(self, name: str) -> None:
        """In a user's file the algorithm is the source. A completion's translation is as much its answer."""
        algorithm = "the PlusCal algorithm" + ("" if name == self._model.root else f" of {name}")
        try:
            if (fresh := pluscal.translated(self._tlc, self.modules[name])) == self.modules[name]:
                return
            if not self._model.is_file:
                self.unchecked[algorithm] = "its translation, which differs, was checked"
                return
            self._tlc.reset()
            self._tlc.parse(replace(self._model, modules=self.modules | {name: fresh}))
        except Failure as failure:
            reason = explain.shorten(explain.parse_error(failure.output, self._model))
            self.unchecked[algorithm] = f"its old translation was checked, since a new one fails. {reason.rstrip('.')}"
        else:
            self.modules[name] = fresh
            self.remarks.append(f"The translation differs from {algorithm}, so the algorithm was translated anew.")
