"""Common Lisp, on SBCL."""

from pathlib import Path

from pydantic import Field

from verigrad.languages.lisp.plain import tape_of
from verigrad.languages.lisp.syntax import SYNTAX
from verigrad.languages.programs import interpreter
from verigrad.languages.programs.checker import ProgramChecker
from verigrad.languages.programs.interpreter import Outcome, ask_interpreter, installed_files
from verigrad.languages.programs.language import ProgramLanguage
from verigrad.languages.programs.options import ProgramOptions
from verigrad.sandbox import Policy

HARNESS = Path(__file__).with_name("harness.lisp")
INTERPRETED_SECONDS = 0.03
RUNTIME_MB = 384
"""What SBCL maps beside its heap."""


class LispOptions(ProgramOptions):
    tolerance: float = Field(1e-5, ge=0, lt=1)
    """The relative error allowed in a result that is not an integer. `float` and `sqrt` give only seven digits."""


class LispChecker(ProgramChecker):
    syntax = SYNTAX
    tape_of = staticmethod(tape_of)
    float_rounding = 3e-7

    def run(self, code: str, query: str, timeout: float) -> Outcome:
        """Compiling takes longer than most programs run, so it is kept for those that the interpreter gives up on."""
        quick = interpreter.run(self.server, ("interpret", code, query), INTERPRETED_SECONDS)
        if quick.kind in ("value", "no_output"):
            return quick
        compiled = interpreter.run(self.server, ("compile", code, query), timeout)
        return quick if quick.kind == compiled.kind == "error" else compiled  # The interpreter's messages are clearer.


class Lisp(ProgramLanguage):
    name = "lisp"
    Options = LispOptions
    program = "sbcl"
    packages = "`apt-get install sbcl`, or `conda install -c conda-forge sbcl`"
    checker = LispChecker
    instructions = (
        "Solve the problem with a Common Lisp program. Reply in this form:\n"
        "<reasoning>your steps</reasoning>\n<code>the program</code>\n"
        "<query>one form, whose value is the answer</query>"
    )

    def server(self, interpreter: Path) -> tuple[list[str], Policy]:
        bare = ["--no-sysinit", "--no-userinit", "--non-interactive"]
        core = Path(ask_interpreter(interpreter, "--noinform", *bare, "--eval", "(princ sb-ext:*core-pathname*)"))
        heap = self.options.memory_mb
        runtime = ["--core", str(core), "--noinform", "--disable-ldb", "--dynamic-space-size", f"{heap}MB"]
        policy = Policy(
            (HARNESS, *installed_files(core.parent)),
            writes_scratch=False,
            memory_mb=heap + RUNTIME_MB,
            address_space_mb=heap + 2 * RUNTIME_MB,
            environment={"SBCL_HOME": str(core.parent)},
        )
        return [str(interpreter), *runtime, *bare, "--load", str(HARNESS), "--eval", "(verigrad::serve)"], policy
