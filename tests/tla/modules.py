"""Small modules, and the shared cases."""

import json
from textwrap import dedent

from verigrad.records import Task

INIT = "Init == x = 0"
NEXT = "Next == x' = (x + 1) % 3"
TYPE_OK = r"TypeOK == x \in 0..2"


def module(*lines, name="Spec", extends="Integers, Sequences, FiniteSets, TLC", variables="x"):
    """Its own lines are numbered from 4."""
    body = [dedent(line).strip("\n") for line in lines]
    return "\n".join([f"---- MODULE {name} ----", f"EXTENDS {extends}", f"VARIABLES {variables}", *body, "===="])


COUNTER = module(INIT, NEXT, TYPE_OK)
MUTEX = module(
    r"""
    Procs == 1..3
    Init == pc = [p \in Procs |-> "idle"]
    Enter(p) == (\A o \in Procs : pc[o] = "idle") /\ pc' = [pc EXCEPT ![p] = "busy"]
    Exit(p) == pc[p] = "busy" /\ pc' = [pc EXCEPT ![p] = "idle"]
    Next == \E p \in Procs : Enter(p) \/ Exit(p)
    TypeOK == pc \in [Procs -> {"idle", "busy"}]
    Exclusive == Cardinality({p \in Procs : pc[p] = "busy"}) <= 1
    """,
    variables="pc",
)


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def cases(shared_data, name):
    return [
        (Task(row["id"], fields={key: row[key] for key in ("config", "variables", "reference") if key in row}), row)
        for row in rows(shared_data / "cases" / f"tla_{name}.jsonl")
    ]
