"""Prolog, on SWI-Prolog."""

import re
from pathlib import Path

from verigrad.languages.programs.interpreter import ask_interpreter, installed_files
from verigrad.languages.programs.language import ProgramLanguage
from verigrad.languages.programs.template import Parts
from verigrad.languages.prolog.checker import PrologChecker
from verigrad.languages.prolog.queries import hidden_queries
from verigrad.records import Task
from verigrad.sandbox import Policy

HARNESS = Path(__file__).with_name("harness.pl")
TOP_LEVEL_QUERY = re.compile(r"^[ \t]*\?-", re.MULTILINE)


class Prolog(ProgramLanguage):
    name = "prolog"
    program = "swipl"
    packages = "`apt-get install swi-prolog-nox`, or `conda install -c conda-forge swi-prolog`"
    checker = PrologChecker
    instructions = (
        "Solve the problem with a SWI-Prolog program. Reply in this form:\n"
        "<reasoning>your steps</reasoning>\n<code>the program</code>\n"
        "<query>one query, whose last variable is the answer</query>"
    )

    def server(self, interpreter: Path) -> tuple[list[str], Policy]:
        home = Path(ask_interpreter(interpreter, "--home"))
        memory = self.options.memory_mb
        flags = ["-q", "-f", "none", "--no-packs", "--no-tty", "--no-signals", f"--stack-limit={memory // 4}m"]
        readable = (HARNESS, *installed_files(home))
        policy = Policy(readable, writes_scratch=False, memory_mb=memory, address_space_mb=2 * memory)
        return [str(interpreter), *flags, "-g", "verigrad:serve", "-t", "halt(1)", str(HARNESS)], policy

    def validate(self, task: Task) -> None:
        if not hidden_queries(task):
            super().validate(task)

    def has_query_in_code(self, parts: Parts) -> bool:
        return parts.query_in_code or bool(TOP_LEVEL_QUERY.search(parts.code))
