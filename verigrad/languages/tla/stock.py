"""The published tasks whose behaviour many others have too, such as a counter from 0 to 3 and back.

One fixed answer solves them all, so solving one shows nothing. scripts/stock_tasks.py finds them.
"""

import hashlib
from functools import cache
from pathlib import Path

from verigrad.records import Task

LIST = Path(__file__).with_name("stock_tasks.txt")
REASON = (
    "So many published tasks have this one's behaviour that one fixed module solves them all. "
    "Use `tla-exact`, or set language.options.rule=tiers to keep it."
)


def key(task: Task) -> str:
    """By its text, so that a task is known in any copy of its file."""
    words = f"{task.prompt} {task.fields.get('reference')}".split()
    return hashlib.blake2b(" ".join(words).encode(errors="replace"), digest_size=5).hexdigest()


def is_stock(task: Task) -> bool:
    return key(task) in _keys()


@cache
def _keys() -> frozenset[str]:
    return frozenset(LIST.read_text().split())
