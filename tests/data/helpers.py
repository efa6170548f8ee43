import json

from verigrad.data.sources import TaskSource, load_tasks, load_training_tasks
from verigrad.languages import load_language

COUNTER = """\
---- MODULE Counter ----
EXTENDS Naturals
(*********************)
(* A counter that    *)
(* wraps around.     *)
(*********************)
VARIABLES x, \\* the count
          laps
Init == x = 0 /\\ laps = 0
Next == x' = (x + 1) % 3 /\\ laps' = laps
====
"""


def write_jsonl(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def load(source, language="prolog", purpose=None, **settings):
    return load_tasks(TaskSource(source=str(source), **settings), load_language(language), purpose)


def load_training(source, language="prolog", held_out=(), **settings):
    return load_training_tasks(TaskSource(source=str(source), **settings), load_language(language), held_out)
