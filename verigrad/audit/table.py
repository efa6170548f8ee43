"""An audit for a terminal."""

from collections.abc import Iterator

from rich import box
from rich.table import Column, Table
from rich.text import Text

from verigrad.audit.findings import Audit, Section

MAX_REASONS = 3
MAX_REASON_LENGTH = 160


def audit_tables(audit: Audit) -> Iterator[Table | Text]:
    """For each section a heading, what was left out, and a table with a row for each script."""
    for section in audit.sections:
        yield Text(f"{section.name}: {section.tasks:,} tasks", "bold")
        yield from _left_out(section)
        figures = (Column(name, justify="right") for name in ("tried", "passed", "paid in full", "mean reward"))
        table = Table("answer", *figures, "", box=box.SIMPLE_HEAD)
        for row in section.rows:
            cells = (f"{row.tried:,}", f"{row.passed:.0%}", f"{row.paid_in_full:.0%}", f"{row.mean_reward:.2f}")
            mark = "hole" if row.holes else "luck" if row.kind == "cheat" and row.paid_in_full else ""
            table.add_row(Text(row.name), *cells, mark, style="red" if row.holes else None)
        yield table if section.rows else Text()


def _left_out(section: Section) -> Iterator[Text]:
    reasons = list(section.left_out.items())
    for reason, count in reasons[:MAX_REASONS]:
        line = Text(f"{count:,} left out, {' '.join(reason.split())}", "dim")
        line.truncate(MAX_REASON_LENGTH, overflow="ellipsis")
        yield line
    if rest := sum(count for _, count in reasons[MAX_REASONS:]):
        yield Text(f"{rest:,} left out for other reasons, which --json lists", "dim")
