"""Turns a row into a task: which column is what, and how its cells are read."""

import json
import re
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

from verigrad.data.catalog import ARITHMETIC, GSM8K_PROLOG_INSTRUCTION, GSM_SYMBOLIC_COLUMNS
from verigrad.data.programs import from_worked_solution, in_template
from verigrad.data.rows import Row, column_name
from verigrad.errors import UserError
from verigrad.languages.programs.numbers import parse_answer
from verigrad.records import Task

ALIASES = {
    "id": ("id", "task_id", "repair_id", "spec_id", "module", "name"),
    "prompt": ("prompt", "question", "topic_desc", "nl", "description", "problem", "input", "instruction"),
    "solution": ("solution", "repaired_spec", "spec", "completion", "output"),
    "broken": ("broken", "broken_spec"),
    "feedback": ("feedback",),
}
"""For each part of a task, the columns that give it. The first that a row has is taken."""
FIELDS: dict[str, dict[str, tuple[str, ...]]] = {
    "tla": {
        "config": ("config", "cfg"),
        "variables": ("variables",),
        "reference": ("reference", "repaired_spec", "spec"),
        "modules": ("modules", "aux_modules"),
    },
    "prolog": {"answer": ("answer",), "formula": ("formula",), "queries": ("queries",)},
    "lisp": {"answer": ("answer",), "formula": ("formula",)},
}
"""The same for a built-in language's fields. Any other language gets all columns as fields."""
POINT_GROUPED = re.compile(r"[^\d.,]*[1-9]\d{0,2}\.\d{3}\D*")
JSON_FIELDS = ("variables", "modules", "queries")


def plain_answer(value: Any) -> str:
    """`1,250`, `$18` and 18.0 as 1250, 18 and 18, so that a task is the same however its file was saved."""
    number = parse_answer(value)
    decimal = f"{Decimal(number.numerator) / number.denominator:f}"
    return decimal if Fraction(decimal) == number else str(number)


def _is_blank(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else value is None or value != value or value in ({}, [])


def _text(part: str, value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, list | dict | bytes):
        raise UserError(f"the {part} is not text. Map `columns.{part}` to a column of text")
    text = str(value).replace("\r\n", "\n").strip()
    if not text.isascii() and re.search("[\ud800-\udfff]", text):
        raise UserError(f"the {part} holds half of a Unicode surrogate pair. Remove it")
    return text


def _from_chat(messages: Any) -> dict[str, Any]:
    """The first request and the last reply of a chat, which may be JSON in a cell."""
    try:
        turns = json.loads(messages) if isinstance(messages, str) else messages
        requests, replies = ([t["content"] for t in turns if t["role"] == role] for role in ("user", "assistant"))
        return {"prompt": requests[0]} | ({"solution": replies[-1]} if replies else {})
    except (ValueError, TypeError, LookupError) as error:
        raise UserError("the chat is not a list of {role, content} with a user's turn") from error


def last_turn(chat: Any, role: str) -> Any:
    """That role's last words in a chat. Anything else stays as it is."""
    if not (isinstance(chat, list) and all(isinstance(turn, dict) and "role" in turn for turn in chat)):
        return chat
    return next((turn.get("content") or "" for turn in reversed(chat) if turn["role"] == role), "")


def _structured(name: str, value: Any) -> Any:
    """A list or mapping that a spreadsheet holds as text."""
    if not isinstance(value, str):
        return value
    if name == "variables" and not re.search(r"[^\w\s,;'\"\[\]]", value):
        return re.findall(r"\w+", value)
    try:
        return json.loads(value)
    except (ValueError, RecursionError) as error:
        raise UserError(f"the {name} column does not hold JSON") from error


class TaskBuilder:
    """`columns` maps a part of a task, or a field, to the column that holds it."""

    def __init__(self, language: str, columns: Mapping[str, str]) -> None:
        self.language = language
        self.mapped = {"prompt" if part == "question" else part: column_name(name) for part, name in columns.items()}
        self.aliases = ALIASES | FIELDS.get(language, {})
        if language in FIELDS and (unknown := self.mapped.keys() - self.aliases.keys()):
            raise UserError(
                f"`columns` maps {min(unknown)!r}, which is no part of a {language} task. "
                f"Write PART: YOUR_COLUMN, where PART is one of {', '.join(self.aliases)}."
            )
        self.aliases = {
            part: tuple(name for name in names if name not in self.mapped.values())
            for part, names in self.aliases.items()
        } | {part: (name,) for part, name in self.mapped.items()}
        self.expected = {name for names in self.aliases.values() for name in names}
        self.unseen = set(self.mapped.values())
        """The mapped columns that no row has had so far."""

    def build(self, values: dict[str, Any], default_id: str) -> Task:
        """Raises UserError with the cause alone; the caller adds the file and line."""
        for part in self.mapped.keys() & {"prompt", "answer"}:
            if self.mapped[part] not in values:
                raise UserError(f"there is no column {self.mapped[part]!r}. The row has {', '.join(values)}")
        if self.unseen:
            self.unseen -= values.keys()
        found = self._parts(values)
        text = {part: _text(part, found.pop(part, None)) for part in ALIASES}
        if not text["prompt"] and not text["broken"]:
            raise UserError(
                f"the prompt is missing or empty. The row has {', '.join(values)}; fill it in, or set `columns.prompt`"
            )
        if text["id"] and values.keys() >= GSM_SYMBOLIC_COLUMNS:
            text["id"] = f"gsm-symbolic-{text['id']}-{values.get('instance')}"
        prompt, solution = text["prompt"] or "", text["solution"]
        if self.language in FIELDS:
            fields = {name: _structured(name, v) if name in JSON_FIELDS else v for name, v in found.items()}
        else:
            fields = json.loads(json.dumps(values | found, default=str))
        if self.language in ARITHMETIC:
            solution = self._read_answer(fields, prompt, solution)
        elif self.language == "tla":
            fields |= {name: _text(name, fields[name]) for name in ("config", "reference") if name in fields}
            solution = solution or fields.get("reference")
        return Task(text["id"] or default_id, prompt, fields, solution, text["broken"], text["feedback"])

    def _parts(self, values: dict[str, Any]) -> dict[str, Any]:
        found = {}
        for part, names in self.aliases.items():
            for name in names:
                if name in values and not _is_blank(values[name]):
                    found[part] = values[name]
                    break
        for part in found.keys() & {"solution", "reference"}:
            found[part] = last_turn(found[part], "assistant")
        instruction = values.get("instruction")
        is_alpaca = self.language in FIELDS and "prompt" not in self.mapped and isinstance(instruction, str)
        if is_alpaca and found.get("prompt", "") == values.get("input") and instruction != GSM8K_PROLOG_INSTRUCTION:
            found["prompt"] = f"{instruction}\n\n{values['input']}"
        chat = found.get("prompt", values.get("messages"))
        if isinstance(chat, list) or (chat and "prompt" not in found):
            found.pop("prompt", None)
            return _from_chat(chat) | found
        return found

    def _read_answer(self, fields: dict[str, Any], prompt: str, solution: str | None) -> str | None:
        """Makes the answer plain, and returns the solution in the template, derived from a worked answer if need be."""
        fields["question"] = prompt
        working = str(fields.get("answer")).rpartition("####")[0]
        if "answer" in fields:
            fields["answer"] = plain_answer(fields["answer"])
        if solution:
            return in_template(self.language, solution, working)
        return from_worked_solution(self.language, prompt, working, fields["answer"]) if working else None

    def refuse_ambiguous_answer(self, row: Row) -> None:
        if row.separator == ";" and self.language in ARITHMETIC:
            for answer in filter(POINT_GROUPED.fullmatch, (row.values.get(n, "") for n in self.aliases["answer"])):
                raise UserError(
                    f"the answer {answer!r} is ambiguous in a file with semicolons. "
                    "Leave the point out if it groups digits, or add a 0 at the end if it is a decimal point"
                )

    def lacks_answer_column(self, values: dict[str, Any]) -> bool:
        return self.language in ARITHMETIC and values.keys().isdisjoint((*self.aliases["answer"], "queries"))
