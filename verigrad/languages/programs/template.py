"""Reads `<reasoning>…</reasoning><code>…</code><query>…</query>`, in time linear in the text."""

import re
from dataclasses import dataclass

TAGS = ("<reasoning>", "</reasoning>", "<code>", "</code>", "<query>", "</query>")
FENCE = re.compile(r"^[ \t]*```[\w+-]*[ \t\r]*$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Parts:
    """A part that is missing is empty. One that was cut off holds what there is of it."""

    reasoning: str
    code: str
    query: str
    query_in_code: bool


def render(reasoning: str, code: str, query: str) -> str:
    """A completion in the template."""
    return f"<reasoning>\n{reasoning}\n</reasoning>\n<code>\n{code}\n</code>\n<query>\n{query}\n</query>"


def parse(completion: str) -> Parts:
    """The first program after the reasoning, which may itself mention the tags."""
    text = _without_thinking(completion)
    before, _, after = text.partition("</reasoning>")
    if "<code>" not in after:
        after = text
    reasoning = before.partition("<reasoning>")[2]
    if after is text:
        reasoning = reasoning.partition("<code>")[0]
    block, closed, rest = after.partition("<code>")[2].partition("</code>")
    code, inner_tag, inner = block.partition("<query>")
    query, _, code_after = inner.partition("</query>")
    if closed:
        code += code_after
    query = _query(rest) or query or _query(after)
    return Parts(reasoning.strip(), _unfenced(code), _unfenced(query).strip("`"), bool(inner_tag and closed))


def tags_in_place(completion: str) -> int:
    """How many tags appear once, and after the tags that belong before them."""
    text = _without_thinking(completion)
    count, reached = 0, -1
    for tag in TAGS:
        if text.count(tag) == 1 and (position := text.find(tag)) > reached:
            count, reached = count + 1, position
    return count


def follows_template(completion: str) -> bool:
    """Whether it is three blocks that each hold something, and nothing else."""
    pieces = re.split("|".join(TAGS), _without_thinking(completion))
    filled = [bool(piece.strip()) for piece in pieces]
    return tags_in_place(completion) == len(TAGS) and filled == [False, True, False, True, False, True, False]


def _without_thinking(completion: str) -> str:
    return completion.rpartition("</think>")[2]


def _query(text: str) -> str:
    return text.partition("<query>")[2].partition("</query>")[0]


def _unfenced(text: str) -> str:
    return FENCE.sub("", text).strip()
