"""TLA+ as a language to train on."""

from pathlib import Path

from verigrad.errors import UserError
from verigrad.languages.base import Checker, Language
from verigrad.languages.tla import cheats, jar, stock
from verigrad.languages.tla.extract import extract
from verigrad.languages.tla.files import with_its_files
from verigrad.languages.tla.options import TlaOptions, fields
from verigrad.languages.tla.payment import TIERS
from verigrad.records import Message, Task, Verdict

NO_REFERENCE = (
    "The task has no `reference`, so a module that ignores it would pass. Give it a reference, use `tla-exact`, "
    "or set language.options.rule=tiers to pay any Diamond module."
)


class Tla(Language):
    name = "tla"
    statuses = TIERS
    instructions = "Answer with one TLA+ module that defines Init, Next and invariants."
    Options = TlaOptions
    options: TlaOptions
    _jar: jar.Jar | None = None

    def messages(self, task: Task) -> list[Message]:
        wanted = fields(task)
        lines = [task.prompt.strip()]
        if wanted.variables:
            lines.append(f"Variables: {', '.join(wanted.variables)}")
        if wanted.config:
            lines.append(f"TLC configuration:\n{wanted.config.strip()}")
        if wanted.modules:
            lines.append(f"Modules you may extend: {', '.join(wanted.modules)}")
        if task.broken is not None:
            # The checker's line numbers count from the module's header.
            answer = extract(task.broken)
            lines.append(f"Repair this module:\n{answer.text if answer else task.broken.strip()}")
            lines.append(task.feedback or "")
        return self.chat("\n".join(filter(None, lines)))

    def prepare(self) -> dict[str, str]:
        pinned = self._pinned_jar()
        return {"tlc": pinned.version, "tlc_jar": pinned.origin, "tlc_sha256": pinned.sha256}

    def start_checker(self) -> Checker:
        from verigrad.languages.tla.checker import TlaChecker  # A driver that only builds prompts needs no JPype.

        return TlaChecker(self.options, self._pinned_jar())

    def validate(self, task: Task) -> None:
        wanted = fields(task)
        if wanted.variables and wanted.reference and not extract(wanted.reference):
            raise UserError(f"The `reference` of task {task.id} must be a whole module, from its header to ====.")

    def unchecked(self, task: Task) -> str | None:
        if self.options.rule != "meaning":
            return None
        return NO_REFERENCE if not fields(task).reference else stock.REASON if stock.is_stock(task) else None

    def accepts(self, verdict: Verdict) -> bool:
        return verdict.details.get("paid_as") == "diamond"

    def cheats(self, task: Task) -> dict[str, str]:
        return cheats.cheats(task)

    def failed_attempt(self, task: Task) -> str | None:
        return cheats.failed_attempt(task)

    def blind_answer(self, task: Task) -> str | None:
        is_open = self.options.rule != "meaning" and not fields(task).is_compared(self.options.rule)
        return cheats.counter(task) if is_open else None

    @staticmethod
    def task_for_file(
        path: str | Path, config_path: str | Path | None = None, against: str | Path | None = None
    ) -> tuple[Task, str]:
        """A user's own module as a task and a completion. The module `against` becomes its reference."""
        text, files = with_its_files(Path(path), config_path)
        if against is not None:
            reference, reference_files = with_its_files(Path(against), None)
            files |= {"reference": reference, "reference_files": reference_files}
        return Task(Path(path).name, fields=files | {"trusted": True}), text

    def _pinned_jar(self) -> jar.Jar:
        self._jar = self._jar or jar.choose(self.options.jar)
        return self._jar
