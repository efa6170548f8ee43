"""One warm TLC, in this process. Each model gets the answer that a newly started TLC would give.

TLC keeps state in static fields. The largest part is its table of names, which holds each variable's position and
also fixes the order of strings, and so what CHOOSE picks. `reset` puts all of it back.
"""

import re
import shutil
import threading
import time
import zipfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import jpype

from verigrad.languages.tla import java as jvm
from verigrad.languages.tla.extract import without_comments
from verigrad.languages.tla.java import JavaError, java, private
from verigrad.languages.tla.model import Model

HOLD_NAMES = (
    *("tla2sany.semantic.ASTConstants", "tla2sany.semantic.Generator", "tla2sany.st.Location"),
    *("tla2sany.parser.SyntaxTreeNode", "tlc2.tool.ToolGlobals", "tlc2.tool.BuiltInOPs", "tlc2.tool.Action"),
    "tlc2.module.TLC",
)
"""Classes whose static fields hold entries of the table of names, which must therefore outlive each reset."""
HOLD_NAMES_ON_MAIN = (
    *("tla2sany.parser.Operators", "tla2sany.parser.TLAplusParser", "tla2sany.semantic.Context"),
    *("tlc2.value.impl.RecordValue", "tlc2.value.impl.CounterExample", "tlc2.module.TLCGetSet"),
)
OUTCOMES = {
    0: "success",
    10: "assumption failure",
    11: "deadlock failure",
    12: "safety failure",
    13: "liveness failure",
}
"""By TLC's exit status. Any other is an error."""


class Result(NamedTuple):
    outcome: str
    distinct_states: int
    steps: int
    output: str


@dataclass
class Failure(Exception):
    """TLC could not load a model."""

    outcome: str
    output: str


class Tlc:
    def __init__(self, jar: bytes, heap_mb: int) -> None:
        self._folder = Path.cwd()
        path = self._folder / "tla2tools.jar"
        path.write_bytes(jar)
        self._library = _unpack_library(path, self._folder / "library")
        self._written: dict[str, str] = {}
        self._visible: dict[str, Any] = {}
        self._watchdog = ThreadPoolExecutor(1)
        jvm.start(path, heap_mb)
        self._output = java("java.io.ByteArrayOutputStream")()
        java("util.ToolIO").out = java("util.ToolIO").err = java("java.io.PrintStream")(self._output)
        # What a module prints goes nowhere, so it can neither flood nor forge TLC's messages.
        java("tlc2.module.TLC").OUTPUT = java("java.io.BufferedWriter")(java("java.io.Writer").nullWriter())
        settings = java("tlc2.TLCGlobals")
        settings.tool, settings.warn, settings.lnCheck, settings.chkptDuration = True, False, "final", 0
        settings.livenessGraphSizeThreshold = inf  # Else it sizes a buffer by the free heap, which a warm JVM lacks.
        java("tlc2.util.FP64").Init(0)
        callbacks = {
            "resolve": lambda name, _: self._visible.get(name.removesuffix(".tla")),
            "isStandardModule": lambda name: name in self._library,
            "isLibraryModule": lambda name: name in self._library,
            "getFullPath": lambda: "",
        }
        self._resolver = jpype.JProxy("util.FilenameToStream", dict=callbacks)
        empty = self._spec("none")
        # TLC's main branch has dropped SANY's phase of initialization, with its arguments and its errors.
        self._phases = [name for name in ("initErrors", "parseErrors", "semanticErrors") if hasattr(empty, name)]
        is_main = "initErrors" not in self._phases
        for name in HOLD_NAMES + (HOLD_NAMES_ON_MAIN if is_main else ()):
            java("java.lang.Class").forName(name, True, java(name).class_.getClassLoader())
        java("tla2sany.drivers.SANY").frontEndInitialize(*(() if is_main else (empty, java("util.ToolIO").out)))
        self._names = java("util.UniqueString").internTbl
        self._lasting = private("util.InternTable", "table").get(self._names).clone()
        self._lasting_names = [name for name in self._lasting if name is not None]
        self._counters = {name: private("util.InternTable", name) for name in ("count", "length", "thresh", "tokenCnt")}
        self._counts = {name: field.getInt(self._names) for name, field in self._counters.items()}

    def reset(self) -> None:
        """Forget all models. Those loaded after this can be used together if they declare the same variables."""
        private("util.InternTable", "table").set(self._names, self._lasting.clone())
        for name, field in self._counters.items():
            field.setInt(self._names, self._counts[name])
        for entry in self._lasting_names:
            entry.setLoc(-1)
        private("tlc2.tool.liveness.LiveWorker", "errFoundByThread").setInt(None, -1)
        java("tlc2.value.RandomEnumerableValues").setSeed(0)

    def parse(self, model: Model) -> Any:
        """SANY alone. Returns its table of modules."""
        self._stage(model, "")
        spec = self._spec(model.root)
        try:
            java("tla2sany.drivers.SANY").frontEndMain(spec, model.root, java("util.ToolIO").out)
        except JavaError as error:
            raise Failure("parse error", f"{self._printed()}\n{error.getMessage() or error}") from None
        if not all(getattr(spec, phase).isSuccess() for phase in self._phases):
            raise Failure("parse error", self._printed())
        return spec.getExternalModuleTable()

    def load(self, model: Model, config: str) -> Any:
        """TLC's evaluator for a model."""
        self._stage(model, config)
        try:
            return java("tlc2.tool.impl.FastTool")(model.root, "model", self._resolver)
        except JavaError as error:
            codes = java("tlc2.output.EC")
            if getattr(error, "errorCode", None) == codes.TLC_PARSING_FAILED:
                raise Failure("parse error", self._printed()) from None
            self._print_error(error)
            is_config = isinstance(error, java("tlc2.tool.ConfigFileException"))
            failure = Failure("bad config" if is_config else "error", self._printed())
        self.parse(model)
        raise failure

    def check(self, tool: Any, deadlock: bool, deadline: float, postconditions: Sequence[str] = ()) -> Result:
        """Run TLC's model checker, at most until the process's CPU clock reads `deadline`."""
        states = self._folder / "states"
        states.mkdir()
        fingerprints, checker = _fingerprint_set(), None
        try:
            future = java("java.util.concurrent.CompletableFuture").completedFuture(fingerprints)
            writer = java("tlc2.util.NoopStateWriter")()
            checker = java("tlc2.tool.ModelChecker")(tool, str(states), writer, deadlock, None, future, 0)
            java("tlc2.TLCGlobals").mainChecker = checker
            with self._stopping(checker, deadline) as stopped:
                code = checker.modelCheck()
            outcome = OUTCOMES.get(java("tlc2.output.EC$ExitStatus").errorConstantToExitStatus(code), "error")
            if stopped.is_set():
                outcome = "timeout"
            elif outcome == "success" and not _exhausted(checker):
                outcome = "error"
            elif outcome == "success":
                outcome = self._conclude(tool, postconditions)
        except JavaError as error:
            self._print_error(error)
            outcome = "error"
        finally:
            if checker is not None:
                _release(checker)
            shutil.rmtree(states, ignore_errors=True)
        steps = int(checker.getStatesGenerated()) if checker else 0
        return Result(outcome, int(fingerprints.size()), steps, self._printed())

    def _conclude(self, tool: Any, postconditions: Sequence[str]) -> str:
        """Evaluate them as newer TLCs do: after the search, while TLCGet can still read its results."""
        printer, general = java("tlc2.output.MP"), java("tlc2.output.EC").GENERAL
        for name in postconditions:
            found = tool.getSpecProcessor().getRootModule().getOpDef(name)
            if found is None or found.getArity():
                printer.printError(general, f"The POSTCONDITION {name} must be defined, without parameters.")
                return "error"
            try:
                if not tool.isValid(found.getBody()):
                    printer.printError(general, f"The POSTCONDITION {name} is false.")
                    return "assumption failure"
            except JavaError as error:
                reason = f"This TLC cannot evaluate the POSTCONDITION {name}; a newer jar may. {error.getMessage()}"
                printer.printError(general, reason)
                return "error"
        return "success"

    def translate(self, module: str) -> str:
        """The module with the translation of its PlusCal algorithm."""
        self._output.reset()
        java("pcal.PcalParams").resetParams()
        try:
            lines = java("pcal.trans").performTranslation(java("java.util.Arrays").asList(*module.split("\n")))
        except JavaError as error:
            raise Failure("parse error", f"Unrecoverable error: {error.getMessage() or error}") from None
        if lines is None:
            raise Failure("parse error", self._printed())
        return "\n".join(map(str, lines))

    def collect_garbage(self) -> None:
        java("java.lang.System").gc()

    @contextmanager
    def _stopping(self, checker: Any, deadline: float) -> Iterator[threading.Event]:
        """Stopping from inside keeps the JVM warm. A run that does not heed it is killed from outside."""
        finished, stopped = threading.Event(), threading.Event()

        def watch() -> None:
            while not finished.wait(0.05):
                if time.process_time() > deadline:
                    stopped.set()
                    checker.stop()
                    return

        watching = self._watchdog.submit(watch)
        try:
            yield stopped
        finally:
            finished.set()
            watching.result()

    def _stage(self, model: Model, config: str) -> None:
        """Write the model's files, in place of the last one's. SANY can find nothing else."""
        files = {f"{name}.tla": text for name, text in model.modules.items()} | {"model.cfg": config}
        for name in self._written.keys() - files.keys():
            (self._folder / name).unlink()
        for name, text in files.items():
            if self._written.get(name) != text:
                (self._folder / name).unlink(missing_ok=True)  # Overwriting makes ext4 flush to disk.
                (self._folder / name).write_text(text, encoding="utf-8")
        self._written = files
        paths = {name: path for name, path in self._library.items() if model.library is None or name in model.library}
        paths |= {name.removesuffix(".tla"): self._folder / name for name in files}
        self._visible = {name: java("java.io.File")(str(path)) for name, path in paths.items()}
        self._output.reset()
        private("tla2sany.parser.TLAplusParserTokenManager", "bracketCount").setInt(None, 0)

    def _spec(self, root: str) -> Any:
        return java("tla2sany.modanalyzer.SpecObj")(root, self._resolver)

    def _print_error(self, error: Any) -> None:
        printer, codes = java("tlc2.output.MP"), java("tlc2.output.EC")
        if isinstance(error, java("util.Assert$TLCRuntimeException")):
            printer.printTLCRuntimeException(error)
        else:
            overflow = isinstance(error, java("java.lang.StackOverflowError"))
            printer.printError(codes.SYSTEM_STACK_OVERFLOW if overflow else codes.GENERAL, error)

    def _printed(self) -> str:
        return bytes(self._output.toByteArray()).decode(errors="replace")


def _unpack_library(jar: Path, folder: Path) -> dict[str, Path]:
    """The jar's standard modules, without the comments that SANY would read again for every model."""
    folder.mkdir()
    with zipfile.ZipFile(jar) as archive:
        entries = [name for name in archive.namelist() if re.fullmatch(r"(tla2sany/StandardModules/)?\w+\.tla", name)]
        for entry in entries:
            source = without_comments(archive.read(entry).decode(errors="replace"))
            (folder / Path(entry).name).write_text(re.sub(r"\s*\n", "\n", source), encoding="utf-8")
    return {Path(entry).stem: folder / Path(entry).name for entry in entries}


def _fingerprint_set() -> Any:
    """TLC's in-memory set, made without its constructor, which would open a network listener."""
    name = "tlc2.tool.fp.MemFPSet"
    fingerprints = private("sun.misc.Unsafe", "theUnsafe").get(None).allocateInstance(java(name).class_)
    private(name, "table").set(fingerprints, jpype.JLong[:, :](1024))
    private(name, "mask").setInt(fingerprints, 1023)
    private(name, "threshold").setLong(fingerprints, 1024 * 20)
    return fingerprints


def _exhausted(checker: Any) -> bool:
    """TLC can report success after it was told to stop, or after an error that it could not repeat."""
    unvisited = private("tlc2.tool.queue.StateQueue", "len").getLong(checker.theStateQueue)
    return unvisited == 0 and private("tlc2.tool.AbstractChecker", "errState").get(checker) is None


def _release(checker: Any) -> None:
    """End the threads and close the files that TLC leaves to the end of its process."""
    checker.stop()
    for worker in private("tlc2.tool.AbstractChecker", "workers").get(checker):
        worker.join()
        private("tlc2.tool.Worker", "raf").get(worker).close()
    for role in ("writer", "reader"):
        thread = private("tlc2.tool.queue.DiskStateQueue", role).get(checker.theStateQueue)
        while thread.isAlive():  # It misses the call to end if it had not begun to wait.
            checker.stop()
            thread.join(1)
    checker.trace.close()
    private("tlc2.tool.AbstractChecker", "liveCheck").get(checker).close()
    # A file that is closed twice returns its buffer to this pool twice, and two later files would share it.
    private("tlc2.util.BufferedRandomAccessFile", "numAvailBuffs").setInt(None, 0)
    java("tlc2.TLCGlobals").mainChecker = None
