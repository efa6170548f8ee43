import json
import os
import subprocess
import sys
from pathlib import Path

from verigrad.languages.programs.template import render

ROOT = Path(__file__).parents[2]
HEAVY = ("ray", "torch", "transformers", "peft", "vllm", "deepspeed")


def program(expression):
    return render("Work it out.", f"solve(X) :- X is {expression}.", "solve(X).")


def sums(*pairs):
    return [
        {"question": f"What is {a} plus {b}?", "answer": a + b, "solution": program(f"{a} + {b}")} for a, b in pairs
    ]


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


def in_new_process(*arguments, without=(), **environment):
    """The command as a shell runs it, as if the packages named in `without` were not installed."""
    script = f"import sys; sys.modules.update(dict.fromkeys({without!r})); from jobs.cli import main; main()"
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": str(ROOT)} | environment
    )
