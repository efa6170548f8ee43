"""The operating-system sandbox in which all model output runs. See docs/sandbox.md.

- `SandboxedFunction(function)` runs a Python function in a warm, confined child, and replaces the child as needed.
- `PythonChild(factory)` is one such child, for a checker that holds state (a JVM, say) and decides when to restart.
- `ForkServer(command)` runs an interpreter that forks for each program.
- `confine(policy)` confines the calling process, and `require_isolation()` says whether this machine can.
"""

from verigrad.sandbox.child import ChildDied, LimitExceeded, TimedOut, TooMuchOutput
from verigrad.sandbox.confinement import Policy, confine, require_isolation
from verigrad.sandbox.forkserver import ForkServer, require_fork_gate
from verigrad.sandbox.python import FunctionError, PythonChild, SandboxedFunction

__all__ = [
    "ChildDied",
    "ForkServer",
    "FunctionError",
    "LimitExceeded",
    "Policy",
    "PythonChild",
    "SandboxedFunction",
    "TimedOut",
    "TooMuchOutput",
    "confine",
    "require_fork_gate",
    "require_isolation",
]
