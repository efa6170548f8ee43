"""Turns a row into a task: which column is what. Training, evaluation and `verify` all read rows through it."""

import json
import re
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

from verigrad.data.catalog import ARITHMETIC, GSM8K_PROLOG_INSTRUCTION, GSM_SYMBOLIC_COLUMNS
from verigrad.data.cells import MISSING, cell, is_blank, structure_of, text_of, unpacked
from verigrad.data.chats import is_chat, last_exchange, reply_in
from verigrad.data.programs import formula_of, from_formula, from_worked_solution, in_template
from verigrad.data.rows import Row, column_name
from verigrad.errors import UserError
from verigrad.languages.programs.numbers import parse_answer
from verigrad.languages.tla.extract import HEADER
from verigrad.records import Task

Columns = Mapping[str, str | list[str]]
"""For a part of a task, or a field, the column that holds it. A prompt may be made of several."""

ALIASES = {
    "id": ("id", "task_id", "repair_id", "spec_id", "module", "name"),
    "prompt": ("prompt", "question", "topic_desc", "nl", "description", "problem", "input", "instruction"),
    "solution": ("solution", "repaired_spec", "spec", "completion", "output"),
    "broken": ("broken", "broken_spec"),
    "feedback": ("feedback",),
}
"""For each part of a task, the columns that give it. The first that a row has is taken."""
LEADS = ("context", "passage")
CHATS = ("messages", "conversations", "conversation")
_NUMERIC = {"answer": ("answer", "reward_model.ground_truth"), "formula": ("formula",)}
FIELDS: dict[str, dict[str, tuple[str, ...]]] = {
    "tla": {
        "config": ("config", "cfg"),
        "variables": ("variables",),
        "reference": ("reference", "repaired_spec", "spec", "reward_model.ground_truth"),
        "modules": ("modules", "aux_modules"),
    },
    "prolog": _NUMERIC | {"queries": ("queries",)},
    "lisp": _NUMERIC,
}
"""The same for a built-in language's fields. Any other language gets all columns as fields."""
JSON_FIELDS = ("variables", "modules", "queries")
WRITTEN_TASK = {"id", "prompt", "fields"}
"""The columns by which the output of `data show --json` is known."""
POINT_GROUPED = re.compile(r"[^\d.,]*[1-9]\d{0,2}\.\d{3}\D*")
SEVERAL_WORDS = re.compile(r"\S\s+\S+\s+\S")


def plain_answer(value: Any) -> str:
    """`1,250`, `$18` and 18.0 as 1250, 18 and 18, so that a task is the same however its file was saved."""
    number = parse_answer(value)
    decimal = f"{Decimal(number.numerator) / number.denominator:f}"
    return decimal if Fraction(decimal) == number else str(number)


def template_of(task: Task) -> str | None:
    """For a task of GSM-Symbolic, whose id names it, the template that it is an instance of."""
    return task.id.rpartition("-")[0] if task.id.startswith("gsm-symbolic-") else None


class TaskBuilder:
    """With `checking`, a row's `completion` is what is checked, and its task needs neither a prompt nor a solution."""

    def __init__(self, language: str, columns: Columns, checking: bool = False) -> None:
        self.language, self.checking = language, checking
        aliases = ALIASES | FIELDS.get(language, {}) | ({"completion": ("completion",)} if checking else {})
        self.mapped = _mapping(columns)
        if language in FIELDS and (unknown := self.mapped.keys() - aliases.keys()):
            raise UserError(
                f"`columns` maps {min(unknown)!r}, which is no part of a {language} task. "
                f"Write PART: YOUR_COLUMN, where PART is one of {', '.join(aliases)}."
            )
        self._pieces = re.split(r"_?\+_?", self.mapped["prompt"]) if "prompt" in self.mapped else []
        self._unseen = {name for part, name in self.mapped.items() if part != "prompt"}
        """The mapped columns that no row has had so far."""
        self.unread: dict[str, str] = {}
        """The text that has been left out of the tasks so far, and why."""
        taken = {*self.mapped.values(), *self._pieces, *["completion"] * checking}
        self.aliases = {part: tuple(name for name in names if name not in taken) for part, names in aliases.items()}
        self.aliases |= {"completion": ("completion",)} if checking else {}
        self.aliases |= {part: (name,) for part, name in self.mapped.items()}
        names = taken.union(*self.aliases.values())
        self.expected = names | {name.partition(".")[0] for name in names}
        self._not_for_prompts = self.expected.difference(ALIASES["prompt"]).union(taken, ["fields"])

    def read(self, row: Row, default_id: str) -> Task:
        """Raises UserError with the cause alone; the caller adds the file and line."""
        answer = self.first(row.values, "answer") if row.separator == ";" and self.language in ARITHMETIC else None
        if POINT_GROUPED.fullmatch(str(answer)):
            raise UserError(
                f"the answer {answer!r} is ambiguous in a file with semicolons. "
                "Leave the point out if it groups digits, or add a 0 at the end if it is a decimal point"
            )
        return self.build(row.values, default_id)

    def build(self, values: dict[str, Any], default_id: str) -> Task:
        values, written_fields = self._flattened(values)
        self._look_for_mapped(values)
        found = self._parts(values)
        found.pop("completion", None)
        if self.checking and self.language in FIELDS:
            found.pop("solution", None)
        text = {part: text_of(part, found.pop(part, None)) for part in ALIASES}
        if not (text["prompt"] or text["broken"] or self.checking):
            raise UserError(
                f"the prompt is missing or empty. The row has {', '.join(values)}; fill it in, or set `columns.prompt`"
            )
        if text["id"] and values.keys() >= GSM_SYMBOLIC_COLUMNS:
            text["id"] = f"gsm-symbolic-{text['id']}-{values.get('instance')}"
        prompt, solution = text["prompt"] or "", text["solution"]
        if "numbers" in values and "number0" in prompt and self.language in ARITHMETIC:
            raise UserError("the prompt has placeholders for its numbers. Give the file as the `path` of `mawps`")
        if self.language not in FIELDS:
            fields = self._own_fields(values, written_fields) | found
            fields = json.loads(json.dumps(fields, default=str))
        else:
            fields = {name: (structure_of if name in JSON_FIELDS else text_of)(name, v) for name, v in found.items()}
            if self.language in ARITHMETIC:
                fields["question"] = self._question(values) or prompt
                solution = self._program(fields, solution, derive=not self.checking and written_fields is None)
            else:
                solution = self._if_program(solution, bool(HEADER.search(solution or ""))) or fields.get("reference")
            if not self.checking:
                self._note_unread(values, prompt)
        return Task(text["id"] or default_id, prompt, fields, solution, text["broken"], text["feedback"])

    def first(self, values: dict[str, Any], part: str) -> Any:
        """The first of a part's columns that is filled in, or None."""
        for name in self.aliases[part]:
            if (name in values or "." in name) and not is_blank(value := cell(values, name)):
                return value
        return None

    def completion(self, values: dict[str, Any]) -> str:
        """What a row gives to check. Its solution stands in only where no unknown column could be meant."""
        text = cell(values, self.aliases["completion"][0])
        if text is MISSING and "completion" not in self.mapped and values.keys() <= {*self.expected, *CHATS, "fields"}:
            text = self._parts(values).get("solution")
        if not isinstance(text := reply_in(text), str):
            raise UserError(
                "the `completion` is missing or is not text; put what to check in a column of that name, "
                "or name yours with --column completion=NAME"
            )
        return text

    def require_mapped_columns(self, where: object = "The input") -> None:
        """For after the last row, since a column may be absent from some."""
        if self._unseen:
            raise UserError(f"{where} has no column {min(self._unseen)!r}, which `columns` names. Check its name.")

    def lacks_answer_column(self, values: dict[str, Any]) -> bool:
        values, _ = self._flattened(values)
        names = (*self.aliases.get("answer", ()), *self.aliases.get("queries", ()))
        return self.language in ARITHMETIC and all(cell(values, name) is MISSING for name in names)

    def _flattened(self, values: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any] | None]:
        """The row with a written task's `fields` as columns, and those fields."""
        is_written = "fields" in values and (self.language in FIELDS or values.keys() >= WRITTEN_TASK)
        if not (is_written and isinstance(fields := unpacked(values["fields"]), dict)):
            return values, None
        filled = {name: value for name, value in values.items() if not is_blank(value)}
        return values | fields | filled, fields

    def _own_fields(self, values: dict[str, Any], written: dict[str, Any] | None) -> dict[str, Any]:
        left_out = {"id", *self.aliases["completion"]} if self.checking else set()
        if written is not None:
            left_out |= {"fields", *ALIASES} - written.keys()
        return {name: value for name, value in (values | (written or {})).items() if name not in left_out}

    def _look_for_mapped(self, values: dict[str, Any]) -> None:
        for name in filter(None, [*self._prompt_columns(values), self.mapped.get("answer")]):
            if cell(values, name) is MISSING:
                raise UserError(f"there is no column {name!r}. The row has {', '.join(values)}")
        if self._unseen:
            self._unseen = {name for name in self._unseen if cell(values, name) is MISSING}

    def _prompt_columns(self, values: dict[str, Any]) -> list[str]:
        """Those that are mapped. A column's own name may hold a plus, as `TLA+ task` does."""
        return [self.mapped["prompt"]] if self._pieces and self.mapped["prompt"] in values else self._pieces

    def _parts(self, values: dict[str, Any]) -> dict[str, Any]:
        found = {part: value for part in self.aliases if (value := self.first(values, part)) is not None}
        for part in ("solution", "reference") if self.language in FIELDS else ("solution",):
            if part in found:
                found[part] = reply_in(found[part])
        if len(names := self._prompt_columns(values)) > 1:
            cells = (cell(values, name) for name in names)
            found["prompt"] = _joined(*(text_of("prompt", value) or "" for value in cells if not is_blank(value)))
        chat_column = next((name for name in CHATS if is_chat(values.get(name))), "")
        prompt = found.get("prompt") or values.get(chat_column)
        if chat_column and not names and prompt is not values[chat_column]:
            self.unread[chat_column] = "the row has a prompt too; to read the chat, map `prompt` to it"
        if is_chat(prompt):
            exchange = last_exchange(prompt)
            if exchange.follows_others:
                self.unread["the earlier turns of chats"] = "the last question alone is the prompt"
            if exchange.has_system_turn:
                self.unread["the system turns of chats"] = "the language's `system_prompt` takes their place"
            return {"solution": exchange.reply} | found | {"prompt": exchange.question}
        if self.language in FIELDS and not names and isinstance(prompt, str):
            found["prompt"] = self._with_lead(values, prompt)
        return found

    def _with_lead(self, values: dict[str, Any], prompt: str) -> str:
        """Alpaca's `input`, and a question beside its passage, are only the end of a problem."""
        instruction = values.get("instruction")
        if prompt == values.get("input") and isinstance(instruction, str) and instruction != GSM8K_PROLOG_INSTRUCTION:
            prompt = f"{instruction}\n\n{prompt}"
        return _joined(*leads, prompt.strip()) if (leads := self._leads(values, prompt)) else prompt

    def _leads(self, values: dict[str, Any], prompt: str) -> list[str]:
        """The text that a question is about. Beside any other column, a `body` may as well be the answer."""
        names = (*LEADS, "body") if prompt == values.get("question") else LEADS
        given = {name: values[name] for name in names if name not in self.expected and not is_blank(values.get(name))}
        if nested := [name for name in LEADS if isinstance(unpacked(given.get(name)), list | dict)]:
            raise UserError(
                f"the {nested[0]} is not text. Map `columns.prompt`, as in `prompt: {nested[0]}.0+question`"
            )
        texts = (text_of(name, value) or "" for name, value in given.items() if isinstance(value, str))
        return [text for text in dict.fromkeys(texts) if text not in prompt.replace("\r\n", "\n")]

    def _question(self, values: dict[str, Any]) -> str | None:
        """The problem alone, where a `prompt` beside it may add instructions and examples with numbers of their own."""
        if "prompt" in self.mapped or is_blank(values.get("prompt")):
            return None
        asked = (cell(values, name) for name in ("question", "extra_info.question"))
        question = next((q for q in asked if isinstance(q, str) and SEVERAL_WORDS.search(q)), None)
        return question and text_of("question", _joined(*self._leads(values, question), question))

    def _program(self, fields: dict[str, Any], solution: str | None, derive: bool) -> str | None:
        """Makes the answer plain and finds its formula. Returns the solution in the template, or one derived."""
        question, worked = fields["question"], fields.get("answer", "")
        working = worked.rpartition("####")[0]
        if "answer" in fields:
            fields["answer"] = plain_answer(worked)
        if working and "formula" not in fields and (formula := formula_of(question, worked)):
            fields["formula"] = formula
        if solution:
            solution = in_template(self.language, solution, working)
            solution = self._if_program(solution, "<code>" in solution)
        if solution or not derive:
            return solution
        if working:
            return from_worked_solution(self.language, question, working, fields["answer"])
        has_both = fields.keys() >= {"formula", "answer"}
        return from_formula(self.language, question, fields["formula"], fields["answer"]) if has_both else None

    def _if_program(self, solution: str | None, is_program: bool) -> str | None:
        """Many data sets have a `solution` in prose. Their tasks are good, but a model must not imitate that."""
        if not solution or is_program:
            return solution
        wanted = "a module" if self.language == "tla" else "<code> and <query>, or a program that defines `solve`"
        if "solution" in self.mapped:
            hint = "" if self.language == "tla" else ", and map an equation to `formula`"
            raise UserError(f"the solution {solution[:40]!r} is no program. Give {wanted}{hint}")
        self.unread["solutions that are no program"] = f"a solution holds {wanted}"
        return None

    def _note_unread(self, values: dict[str, Any], prompt: str) -> None:
        for name in values.keys() - self._not_for_prompts - self.unread.keys():
            is_prose = isinstance(value := values[name], str) and SEVERAL_WORDS.search(value) and not is_chat(value)
            if is_prose and value.replace("\r\n", "\n").strip() not in prompt:
                is_formula = name == "equation" and self.language in ARITHMETIC  # in a prompt, it would tell the answer
                joining = "a prompt can be made of several columns, as in `prompt: story+question`"
                self.unread[name] = "map `formula` to it" if is_formula else joining


def _mapping(columns: Columns) -> dict[str, str]:
    if columns.keys() >= {"prompt", "question"}:
        raise UserError("`columns` maps both `prompt` and `question`, which are one part. Join two columns as A+B.")
    mapped = {"prompt" if part == "question" else part: names for part, names in columns.items()}
    if several := [part for part, names in mapped.items() if part != "prompt" and not isinstance(names, str)]:
        raise UserError(f"`columns` must map {several[0]!r} to one column. Only the prompt can be made of several.")
    return {part: column_name(names if isinstance(names, str) else "+".join(names)) for part, names in mapped.items()}


def _joined(*texts: str) -> str:
    return ("\n\n" if any("\n" in text for text in texts) else " ").join(texts)
