"""Short arithmetic word problems with Prolog or Lisp solutions, easy enough for a very small model to learn."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from zlib import crc32

from verigrad.data.programs import write_solution
from verigrad.errors import UserError
from verigrad.languages.programs.formula import parse_term, value_of
from verigrad.records import Task

SIZES = {"train": 4000, "validation": 128, "test": 256}
SPLIT_BY_HASH = ["train"] * 8 + ["validation", "test"]
GIVE_UP_AFTER_DRAWS = 20_000
PEOPLE = ("Ann", "Ben", "Carla", "David", "Emma", "Frank", "Grace", "Hugo", "Ivy", "Jack", "Lena", "Max", "Nora", "Sam")
THINGS = ("apples", "books", "cards", "coins", "cookies", "eggs", "marbles", "pencils", "shells", "stamps", "stickers")


@dataclass(frozen=True)
class Template:
    """`a`, `b`, `c` and `d` are the numbers, `p` and `q` two people, and `t` the things that they count."""

    formula: str
    reasoning: str
    wordings: tuple[str, ...]


def _template(formula: str, reasoning: str, *wordings: str) -> Template:
    return Template(formula, reasoning, wordings)


FAMILIES = {
    "gain": _template(
        "a + b",
        "Add the two amounts.",
        "{p} has {a} {t} and finds {b} more. How many {t} does {p} have now?",
        "{p} has {a} {t} and {q} has {b}. How many {t} do they have together?",
    ),
    "loss": _template(
        "a - b",
        "Subtract what is gone.",
        "{p} has {a} {t} and gives {b} to {q}. How many {t} does {p} have left?",
        "{p} lost {b} of the {a} {t} in a bag. How many {t} are left?",
    ),
    "difference": _template(
        "a - b",
        "Subtract the smaller amount.",
        "{p} has {a} {t} and {q} has {b}. How many more {t} does {p} have than {q}?",
        "{p} has {b} {t} but needs {a}. How many more {t} does {p} need?",
    ),
    "groups": _template(
        "a * b",
        "Multiply the two amounts.",
        "{p} has {a} boxes with {b} {t} in each. How many {t} are there in all?",
        "{p} collects {a} {t} a day for {b} days. How many {t} is that?",
    ),
    "sharing": _template(
        "a / b",
        "Divide into equal parts.",
        "{p} shares {a} {t} equally among {b} friends. How many {t} does each friend get?",
        "A box holds {b} {t}. How many boxes does {p} need for {a} {t}?",
    ),
    "three-amounts": _template(
        "a + b + c",
        "Add all three amounts.",
        "{p} gets {a} {t} on Monday, {b} on Tuesday and {c} on Friday. How many {t} is that in all?",
        "There are {a} {t} in a box, {b} in a bag and {c} on a shelf. How many {t} are there?",
    ),
    "gain-then-loss": _template(
        "a + b - c",
        "Add, then subtract.",
        "{p} has {a} {t}, buys {b} more and then loses {c}. How many {t} does {p} have now?",
        "{p} has {a} {t}. {q} brings {b} more and takes {c} away. How many {t} are left?",
    ),
    "two-losses": _template(
        "a - b - c",
        "Subtract both amounts.",
        "{p} has {a} {t}, sells {b} and gives {c} to {q}. How many {t} are left?",
        "Of {a} {t}, {p} takes {b} and {q} takes {c}. How many {t} remain?",
    ),
    "groups-and-extra": _template(
        "a * b + c",
        "Multiply, then add.",
        "{p} has {a} bags of {b} {t} and {c} loose {t}. How many {t} does {p} have?",
        "{p} buys {a} {t} at ${b} each and a bag for ${c}. How many dollars does {p} spend?",
    ),
    "groups-then-loss": _template(
        "a * b - c",
        "Multiply, then subtract.",
        "{p} buys {a} packs of {b} {t} and gives {c} away. How many {t} are left?",
        "{p} earns ${a} an hour for {b} hours and spends ${c}. How many dollars are left?",
    ),
    "change": _template(
        "a - b * c",
        "Subtract the product.",
        "{p} has ${a} and buys {b} {t} at ${c} each. How many dollars are left?",
        "{p} has {a} {t} and gives {b} friends {c} each. How many {t} does {p} keep?",
    ),
    "pool-and-share": _template(
        "(a + b) / c",
        "Add, then divide.",
        "{p} has {a} {t} and {q} has {b}. They pack them equally into {c} boxes. How many go in each box?",
        "{a} red {t} and {b} blue {t} are shared equally by {c} children. How many does each child get?",
    ),
    "keep-and-share": _template(
        "(a - b) / c",
        "Subtract, then divide.",
        "{p} has {a} {t}, keeps {b} and shares the rest among {c} friends. How many does each friend get?",
        "{p} has ${a} and saves ${b}. How many {t} at ${c} each does the rest buy?",
    ),
    "daily-total": _template(
        "(a + b) * c",
        "Add, then multiply.",
        "{p} sells {a} {t} each morning and {b} each evening. How many {t} is that in {c} days?",
        "Each box holds {a} big {t} and {b} small ones. How many {t} are in {c} boxes?",
    ),
    "two-purchases": _template(
        "a * b + c * d",
        "Add the two products.",
        "{p} buys {a} {t} at ${b} each and {c} pens at ${d} each. How many dollars does {p} spend?",
        "{p} has {a} boxes of {b} {t} and {c} bags of {d} {t}. How many {t} are there in all?",
    ),
    "groups-loss-share": _template(
        "(a * b - c) / d",
        "Multiply, subtract, divide.",
        "{p} has {a} packs of {b} {t}, keeps {c} and shares the rest among {d} friends. How many does each get?",
        "{a} crates hold {b} {t} each. {c} are lost and the rest fill {d} equal boxes. How many are in a box?",
    ),
}


def generate(
    split: str, *, language: str, families: Sequence[str] | None = None, count: int | None = None
) -> list[Task]:
    """Always the same tasks, the families in turn. A formula with its numbers belongs to one split only."""
    names, tasks, seen = list(families or FAMILIES), list[Task](), set[str]()
    streams = {name: random.Random(f"{split}/{name}") for name in names}
    while len(tasks) < (count or SIZES[split]):
        name = names[len(tasks) % len(names)]
        tasks.append(
            _draw(f"word-problems-{split}-{name}-{len(tasks)}", FAMILIES[name], streams[name], split, language, seen)
        )
    return tasks


def _draw(task_id: str, template: Template, rng: random.Random, split: str, language: str, seen: set[str]) -> Task:
    letters = re.findall("[a-d]", template.formula)
    for _ in range(GIVE_UP_AFTER_DRAWS):
        drawn = [rng.randint(2, rng.choice((12, 30, 99))) for _ in letters]
        numbers = dict(zip(letters, drawn, strict=True))
        formula = re.sub("[a-d]", r"{\g<0>}", template.formula).format(**numbers)
        if SPLIT_BY_HASH[crc32(formula.encode()) % len(SPLIT_BY_HASH)] != split:
            continue
        term = parse_term(formula)
        answer = value_of(term)
        if not _is_telling(answer, drawn):
            continue
        p, q = rng.sample(PEOPLE, 2)
        question = rng.choice(template.wordings).format(**numbers, p=p, q=q, t=rng.choice(THINGS))
        if question not in seen:
            seen.add(question)
            solution = write_solution(language, template.reasoning, [term])
            return Task(task_id, question, {"question": question, "answer": str(answer), "formula": formula}, solution)
    raise UserError(f"word-problems ran out of different {split} problems. Lower `limit`, or allow more `families`.")


def _is_telling(answer: Fraction, numbers: list[int]) -> bool:
    """A whole, plausible answer that copying a number, or mixing two up, would not give."""
    return answer.denominator == 1 and 1 < answer < 1000 and len({answer, *numbers}) == len(numbers) + 1
