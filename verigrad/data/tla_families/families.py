"""The families. In each template, `$x` and `$y` are the variables and the other names are its numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Family:
    description: str
    definitions: str
    variable_names: Sequence[str]
    """The choices of names, each with as many words as there are variables."""
    sizes: Mapping[str, Sequence[int]]
    extends: str = "Naturals"


FAMILIES = {
    "counter": Family(
        "$x starts at $low and goes up by one until it is $high. It stays between the two.",
        r"""
        Init == $x = $low
        Next == $x < $high /\ $x' = $x + 1
        TypeOK == $x \in $low..$high
        """,
        ("count", "n", "total", "level", "score"),
        {"low": range(5), "high": range(6, 31)},
    ),
    "countdown": Family(
        "$x starts at $high and goes down by one. From $low it returns to its start. It stays between the two.",
        r"""
        Init == $x = $high
        Next == $x' = IF $x = $low THEN $high ELSE $x - 1
        TypeOK == $x \in $low..$high
        """,
        ("timer", "t", "left", "fuel", "lease"),
        {"low": range(5), "high": range(6, 31)},
    ),
    "clock": Family(
        "$x starts at $start and advances by $step modulo $size. It is a natural number below the modulus.",
        r"""
        Init == $x = $start
        Next == $x' = ($x + $step) % $size
        TypeOK == $x \in Nat /\ $x < $size
        """,
        ("hour", "phase", "slot", "pos", "tick"),
        {"start": range(4), "step": range(1, 5), "size": range(5, 17)},
    ),
    "token_ring": Family(
        "In a ring of nodes 1 to $size, $x is the node with the token, at first $start. It passes to the next node.",
        r"""
        Init == $x = $start
        Next == $x' = ($x % $size) + 1
        TypeOK == $x \in 1..$size
        """,
        ("token", "holder", "turn", "leader", "node"),
        {"start": range(1, 6), "size": range(5, 25)},
    ),
    "semaphore": Family(
        "$x counts free permits, from 0 to $high, and starts at $start. A step takes one or gives one back.",
        r"""
        Init == $x = $start
        Next == $x' \in {$x - 1, $x + 1} \cap 0..$high
        TypeOK == $x \in 0..$high
        """,
        ("free", "permits", "slots", "seats", "s"),
        {"start": range(6), "high": range(5, 25)},
        extends="Integers",
    ),
    "backoff": Family(
        "$x starts at $start and is multiplied by $factor, but is capped at $high. It stays between start and cap.",
        r"""
        Init == $x = $start
        Next == $x' = IF $x * $factor > $high THEN $high ELSE $x * $factor
        TypeOK == $x \in $start..$high
        """,
        ("delay", "wait", "window", "size", "d"),
        {"start": range(1, 4), "factor": range(2, 4), "high": range(10, 61, 2)},
    ),
    "lock": Family(
        "$x is 0 while a lock is free, as at first. One of the processes $low to $high takes it by storing its "
        "number, and frees it later. $x is always 0 or a process.",
        r"""
        Init == $x = 0
        Next == IF $x = 0 THEN $x' \in $low..$high ELSE $x' = 0
        TypeOK == $x = 0 \/ $x \in $low..$high
        """,
        ("owner", "lock", "holder", "user", "m"),
        {"low": range(1, 6), "high": range(6, 26)},
    ),
    "queue": Family(
        "$x is a queue, at first empty, of the values 1 to $values. A step appends a value if it holds fewer than "
        "$size, or removes its head. It never holds more, nor other values.",
        r"""
        Init == $x = <<>>
        Put == Len($x) < $size /\ \E v \in 1..$values : $x' = Append($x, v)
        Take == $x # <<>> /\ $x' = Tail($x)
        Next == Put \/ Take
        TypeOK == $x \in Seq(1..$values) /\ Len($x) <= $size
        """,
        ("queue", "q", "inbox", "buffer", "jobs"),
        {"values": range(1, 5), "size": range(1, 5)},
        extends="Naturals, Sequences",
    ),
    "stack": Family(
        "$x is a stack, at first empty, of the values 1 to $values. A step pushes a value at its front if it holds "
        "fewer than $size, or pops the front one. It never holds more, nor other values.",
        r"""
        Init == $x = <<>>
        Push == Len($x) < $size /\ \E v \in 1..$values : $x' = <<v>> \o $x
        Pop == $x # <<>> /\ $x' = Tail($x)
        Next == Push \/ Pop
        TypeOK == $x \in Seq(1..$values) /\ Len($x) <= $size
        """,
        ("stack", "s", "calls", "undo", "frames"),
        {"values": range(1, 5), "size": range(1, 5)},
        extends="Naturals, Sequences",
    ),
    "pool": Family(
        "$x is the set of the clients 1 to $clients that hold a connection, at first none. A step admits one if "
        "fewer than $size are in, or lets one go. It holds only clients, and never more than that.",
        r"""
        Init == $x = {}
        Admit == Cardinality($x) < $size /\ \E c \in (1..$clients) \ $x : $x' = $x \cup {c}
        Leave == \E c \in $x : $x' = $x \ {c}
        Next == Admit \/ Leave
        TypeOK == $x \subseteq 1..$clients /\ Cardinality($x) <= $size
        """,
        ("active", "users", "inside", "open", "held"),
        {"clients": range(4, 10), "size": range(1, 4)},
        extends="Naturals, FiniteSets",
    ),
    "transfer": Family(
        "The accounts $x and $y start with $first and $second. A step moves $amount from either to the other, if it "
        "has that much. Neither is ever negative, and their sum never changes.",
        r"""
        Init == $x = $first /\ $y = $second
        Pay == $x >= $amount /\ $x' = $x - $amount /\ $y' = $y + $amount
        Refund == $y >= $amount /\ $y' = $y - $amount /\ $x' = $x + $amount
        Next == Pay \/ Refund
        TypeOK == $x \in Nat /\ $y \in Nat
        Conserved == $x + $y = $first + $second
        """,
        ("a b", "alice bob", "checking savings", "buyer seller"),
        {"first": range(3, 12), "second": range(5), "amount": range(1, 4)},
    ),
    "sliding_window": Family(
        "$x counts messages sent and $y those acknowledged, both from 0. A step sends one, if fewer than $window "
        "are outstanding and fewer than $high are sent, or acknowledges one. Both stay from 0 to $high, and from 0 "
        "to $window messages are outstanding.",
        r"""
        Init == $x = 0 /\ $y = 0
        Send == $x < $high /\ $x - $y < $window /\ $x' = $x + 1 /\ UNCHANGED $y
        Ack == $y < $x /\ $y' = $y + 1 /\ UNCHANGED $x
        Next == Send \/ Ack
        TypeOK == $x \in 0..$high /\ $y \in 0..$high
        InWindow == $y <= $x /\ $x <= $y + $window
        """,
        ("sent acked", "head tail", "produced consumed", "next base"),
        {"window": range(1, 6), "high": range(6, 18)},
    ),
    "readers_writer": Family(
        "$x counts readers, at first $start and at most $high. $y is TRUE while the writer works, and at first FALSE. "
        "A reader may enter if the writer does not work, or leave. The writer may start if there are no readers, or "
        "stop. It never works while there are readers.",
        r"""
        Init == $x = $start /\ $y = FALSE
        Enter == ~$y /\ $x < $high /\ $x' = $x + 1 /\ UNCHANGED $y
        Leave == $x > 0 /\ $x' = $x - 1 /\ UNCHANGED $y
        Switch == $x = 0 /\ $y' = ~$y /\ UNCHANGED $x
        Next == Enter \/ Leave \/ Switch
        TypeOK == $x \in 0..$high /\ $y \in BOOLEAN
        Exclusive == $y => $x = 0
        """,
        ("readers writing", "r w", "shared exclusive", "viewers editing"),
        {"start": range(3), "high": range(2, 16)},
    ),
    "mutex": Family(
        '$x maps each of the processes $low to $high to "idle", as at first, or "busy". A process may become busy '
        "if all are idle, and a busy one may become idle. Two are never busy at once.",
        r"""
        Procs == $low..$high
        Init == $x = [p \in Procs |-> "idle"]
        Enter(p) == (\A o \in Procs : $x[o] = "idle") /\ $x' = [$x EXCEPT ![p] = "busy"]
        Exit(p) == $x[p] = "busy" /\ $x' = [$x EXCEPT ![p] = "idle"]
        Next == \E p \in Procs : Enter(p) \/ Exit(p)
        TypeOK == $x \in [Procs -> {"idle", "busy"}]
        Exclusive == \A p, o \in Procs : p # o => $x[p] = "idle" \/ $x[o] = "idle"
        """,
        ("pc", "state", "status", "mode"),
        {"low": range(3), "high": range(3, 9)},
    ),
}
