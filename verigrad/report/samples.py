"""One pass over a run's samples, in bounded memory: its commonest errors, and a fair few to browse."""

import difflib
import heapq
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from verigrad.storage.logs import Row

MAX_TEXT = 20_000
MAX_DIFF_LINES = 600
MAX_ERROR_KINDS = 20_000
ERRORS_SHOWN = 12
_QUOTED_SOURCE = re.compile(r"\bLine \d+(?: of \w+)?: .*\n")
_DETAIL = re.compile(r"(?<=.{30}): .*")
_PARTICULARS = re.compile(r"""(?<!\w)(["'`])[^"'`\n]{1,80}["'`]|(?<=module )[A-Z]\w*|(?<![A-Za-z\d])-?\d+(?:\.\d+)?""")


@dataclass
class Survey:
    total: int
    errors: list[Row]
    shown: list[Row]


def survey(tables: Iterable[pa.Table], limit: int, steps: range | None = None) -> Survey:
    """Each kind of sample (stage, status, fresh or repair) gets an equal part of `limit`, so that rare ones show."""
    chance = random.Random(0)
    kept: dict[tuple[str, str, bool], list[tuple[float, int, Row]]] = defaultdict(list)
    errors: Counter[tuple[str, str]] = Counter()
    total = 0
    for table in tables:
        if steps is not None:
            table = table.filter((pc.field("step") >= steps.start) & (pc.field("step") < steps.stop))
        columns = [table["stage"], table["status"], table["broken"].is_valid(), table["passed"], table["message"]]
        rows = zip(*(column.to_pylist() for column in columns), strict=True)
        for index, (stage, status, repair, passed, message) in enumerate(rows):
            total += 1
            if message and not passed:
                errors[status, error_kind(message[:400])] += 1
            heap, luck = kept[stage, status, repair], chance.random()
            if len(heap) < limit or (heap and luck > heap[0][0]):
                add = heapq.heappush if len(heap) < limit else heapq.heappushpop
                add(heap, (luck, total, table.slice(index, 1).to_pylist()[0]))
        if len(errors) > MAX_ERROR_KINDS:
            errors = Counter(dict(errors.most_common(MAX_ERROR_KINDS // 2)))
    ranked = [(rank, *entry) for heap in kept.values() for rank, entry in enumerate(sorted(heap, reverse=True))]
    chosen = sorted((order, row) for _, _, order, row in heapq.nsmallest(limit, ranked))
    commonest = errors.most_common(ERRORS_SHOWN)
    return Survey(
        total,
        [{"status": status, "kind": kind, "count": count} for (status, kind), count in commonest],
        [_for_display(row) for _, row in chosen],
    )


@lru_cache(4096)
def error_kind(message: str) -> str:
    """A message's first clause without quoted source, names or numbers, so that like errors count together."""
    first_line = _QUOTED_SOURCE.sub("", message).strip().partition("\n")[0]
    return _PARTICULARS.sub("…", _DETAIL.sub("", " ".join(first_line.split())))[:200]


def _for_display(row: Row) -> Row:
    shown = {name: _clipped(value) if isinstance(value, str) else value for name, value in row.items()}
    shown["reward"] = None if row["reward"] is None else f"{row['reward']:.3g}"
    shown["details"] = _clipped(json.dumps(json.loads(row["details"] or "{}"), indent=1, ensure_ascii=False))
    shown["error"] = error_kind(row["message"][:400]) if row["message"] and not row["passed"] else None
    if (broken := shown.pop("broken")) is not None:
        shown["diff"] = _diff(broken.splitlines(), (shown["completion"] or "").splitlines())
    return shown


def _diff(before: list[str], after: list[str]) -> list[str]:
    lines = list(difflib.unified_diff(before[:MAX_DIFF_LINES], after[:MAX_DIFF_LINES], lineterm=""))[2:]
    if max(len(before), len(after)) > MAX_DIFF_LINES:
        lines.append(f"@@ only the first {MAX_DIFF_LINES} lines are compared @@")
    return lines


def _clipped(text: str) -> str:
    return (
        text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}\n[{len(text) - MAX_TEXT:,} more characters in the run]"
    )
