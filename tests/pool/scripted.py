"""A language whose completions say what its checker should do, so that tests can stage what real ones rarely do."""

import os
import threading
import time
import uuid
from pathlib import Path

from verigrad.errors import CheckerFault, UserError
from verigrad.languages.base import Language, LanguageOptions
from verigrad.records import Verdict


class Scripted(Language):
    name = "scripted"
    statuses = ("ok",)

    class Options(LanguageOptions):
        start_error: str = ""

    def messages(self, task):
        return [{"role": "user", "content": task.prompt}]

    def start_checker(self):
        if self.options.start_error:
            raise {"user": UserError, "fault": CheckerFault}[self.options.start_error]("install the interpreter")
        return ScriptedChecker()


class ScriptedChecker:
    def __init__(self):
        self.id = uuid.uuid4().hex
        self.closed = threading.Event()

    def check(self, task, completion):
        match completion.split():
            case ["wait", path]:
                Path(path + ".started").write_text(str(os.getpid()))
                while not Path(path).exists():
                    if self.closed.wait(0.01):
                        raise CheckerFault("killed")
            case ["sleep", seconds]:
                time.sleep(float(seconds))
            case ["break-once", path] if not Path(path).exists():
                Path(path).touch()
                raise CheckerFault("broken pipe")
            case ["break"]:
                raise CheckerFault("broken pipe")
            case ["bug"]:
                raise KeyError("oops")
            case ["verdict", status, reward]:
                return Verdict(status, float(reward))
            case ["nothing"]:
                return None
            case ["bad-task"]:
                raise UserError("no answer")
        details = {"checker": self.id, "pid": os.getpid(), "fields": task.fields}
        return Verdict("ok", 1.0, message=completion, details=details)

    def close(self):
        self.closed.set()


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.01)
    return value
