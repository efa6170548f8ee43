"""The numbers that a word problem gives, in every form that an honest program may write them."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import accumulate, chain, permutations
from operator import add, mul, sub, truediv

MAX_NUMBERS = 24
MAX_QUESTION = 20_000
DIGITS = re.compile(
    r"(?=[\d.])(\d{1,3}(?:,\d{3}){1,9}(?:\.\d{1,30})?|\d{1,30}(?:\.\d{1,30})?|\.\d{1,30})( ?%| percent)?"
)
SPACED = re.compile(r"\d{1,3}(?:(?:,? |\.)\d{3}){1,9}")
PAIR = re.compile(r"(?:(\d{1,9})[ -])?(\d{1,9})([/:])(\d{1,9})")
AFTERNOON = re.compile(r"(\d{1,2})(?::\d\d)? ?p\.?m\b")
CENTS = re.compile(r"\bcent|¢")
COUNTING = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"""
CARDINALS = dict(zip(COUNTING.split(), [*range(20), *range(20, 100, 10)], strict=True))
SCALES = {"dozen": 12, "hundred": 100, "thousand": 1e3, "k": 1e3, "million": 1e6, "billion": 1e9}
PARTS = {"half": 2, "halve": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "seventh": 7}
PARTS |= {"eighth": 8, "ninth": 9, "tenth": 10, "¼": 4, "½": 2, "¾": 4}
MULTIPLES = {"twice": 2, "double": 2, "doubled": 2, "thrice": 3, "triple": 3, "tripled": 3, "quadruple": 4}
# The numbers that a word calls for, by the word's stem.
IMPLIED: dict[str, tuple[float, ...]] = {
    "twice|doubl|pair|couple|both|twin|other|round|averag|back|wing|bicycle": (2,),
    "thrice|tripl|tricycle": (3,),
    "quadrupl|square|leg|wheel|tire|paw": (2, 4, 6, 8),
    "second|minute|hour|mph|noon": (2, 12, 24, 60, 3600),
    "[a-z]{0,6}day|daily|week|fortnight|night": (2, 4, 5, 7, 14, 24),
    "month|year|annual|decade|centur": (4, 10, 12, 30, 31, 52, 100, 365),
    "cent|penn|nickel|dime|quarter": (0.01, 0.05, 0.1, 0.25, 5, 10, 25, 100),
    "percent|probab": (100,),
    "inch|feet|foot|yard|mile": (3, 12, 36, 1760, 5280),
    "ounce|pound|ton|cup|pint|quart|gallon": (2, 4, 8, 16, 128, 2000),
    "kilo|milli|meter|metre|gram|liter|litre|kg|km|cm|ml": (10, 100, 1000),
}


def key(value: float) -> float:
    """A number's size, rounded so that equal numbers meet in a set."""
    return round(abs(float(value)), 6)


def digits_in(question: str) -> set[float]:
    """The numbers that are written in digits: the part of `given_numbers` that is quick to find."""
    return {key(float(digits.replace(",", ""))) for digits, _ in DIGITS.findall(question)}


Form = Callable[[float], float]
"""Another way to write a stated number."""
PERCENT_FORMS: tuple[Form, ...] = (
    lambda p: p / 100,
    lambda p: 1 + p / 100,
    lambda p: abs(1 - p / 100),
    lambda p: 100 + p,
    lambda p: abs(100 - p),
)


@dataclass(frozen=True)
class Numbers:
    """What a question gives, each number by its `key`."""

    stated: Counter[float]
    """In digits or in words, with how often."""
    forms: dict[float, dict[float, Form]]
    """For a stated number, the other ways to write it: 25% as 0.25 or 1.25, and 5 million as 5000000."""
    named: frozenset[float]
    """By words such as "half", "twice" and "dozen"."""
    constants: frozenset[float]
    """Those of its units, such as 60 for minutes."""
    percentages: int

    @cached_property
    def own(self) -> frozenset[float]:
        """All but the constants."""
        return self.named.union(self.stated, *self.forms.values())

    @cached_property
    def explained(self) -> frozenset[float]:
        """Any problem may call for 0, 1 and 2."""
        return self.own | self.constants | {0, 1, 2}

    def is_ambiguous(self, value: float) -> bool:
        """Whether a stated number, or a form of it, could also stand for something else."""
        others = (forms for number, forms in self.forms.items() if number != value)
        is_common = value <= 4 or value in self.constants or value in self.named
        return is_common or self.stated[value] > 1 or value in self.forms or any(value in forms for forms in others)

    def is_only_a_form(self, value: float) -> bool:
        return not (value in (0, 1, 2) or value in self.stated or value in self.named or value in self.constants)

    def unused(self, used: Collection[float]) -> set[float]:
        """The stated numbers that are used in no form. "One" and "two" are too often no quantities to count."""
        unused = (n for n in self.stated if n not in (0, 1, 2) and n not in used)
        return {n for n in unused if not any(form in used for form in self.forms.get(n, ()))}


@lru_cache(maxsize=1024)
def numbers_of(question: str) -> Numbers:
    text = question[:MAX_QUESTION].lower()
    words = {word.removesuffix("s") for word in re.findall(r"[a-z]+|[¼½¾]", text)}
    stated = Counter(map(key, _stated(text)))
    forms: dict[float, dict[float, Form]] = {}
    for value, form in chain(_forms_of_digits(text), _forms_of_words(text, words, stated)):
        with suppress(ZeroDivisionError):
            forms.setdefault(key(value), {}).setdefault(key(form(value)), form)
    named: set[float] = {SCALES[word] for word in words & SCALES.keys()}
    for parts in (PARTS[word] for word in words & PARTS.keys()):
        named |= {parts, 1 / parts, 2 / parts, 3 / parts, 1 + 1 / parts}
    if 0.5 in forms.get(50, ()):
        named.add(50)  # Half: nothing tells whether 0.5 is the part or the rest.
    multiples = {MULTIPLES[word] for word in words & MULTIPLES.keys()}
    constants = {number for word in words for number in _implied(word)}
    constants |= {multiple + 1 for multiple in multiples}  # A thing and twice as much are three of it.
    if percentages := text.count("%") + text.count(" percent"):
        constants |= {100, 0.01}
    return Numbers(stated, forms, frozenset(map(key, named | multiples)), frozenset(constants), percentages)


def _forms_of_digits(text: str) -> Iterator[tuple[float, Form]]:
    in_cents = CENTS.search(text)
    for digits, percent in DIGITS.findall(text):
        value = float(digits.replace(",", ""))
        if percent:
            yield from ((value, form) for form in PERCENT_FORMS)
            if value and 100 % value == 0:
                yield value, partial(truediv, 100)
        if "." in digits or in_cents:
            yield from ((value, partial(mul, factor)) for factor in (100, 0.01))
    for digits in SPACED.findall(text):
        whole = float(re.sub(r"\D", "", digits))
        yield from ((part, partial(add, whole - part)) for part in digits_in(digits) - {whole})
    for units, top, mark, bottom in PAIR.findall(text):
        if mark == ":":
            for hours in (0, 12):
                yield int(top), partial(add, hours + int(bottom) / 60)
                yield int(bottom), partial(_mixed, int(top) + hours, 60)
        elif int(bottom):
            for whole in {0, int(units or 0)}:
                yield int(top), partial(_mixed, whole, int(bottom))
                yield int(bottom), partial(_over, whole, int(top))
            if units:
                yield int(units), partial(add, int(top) / int(bottom))
    for hour in AFTERNOON.findall(text):
        yield int(hour), partial(add, 12)


def _forms_of_words(text: str, words: set[str], stated: Collection[float]) -> Iterator[tuple[float, Form]]:
    for word in sorted(words & SCALES.keys()):
        yield from ((value, partial(mul, SCALES[word])) for value in stated)
    for word in sorted(words & PARTS.keys()):
        if f"and a {word}" in text or word in "¼½¾":
            yield from ((value, partial(add, 1 / PARTS[word])) for value in stated)
        for top in CARDINALS.keys() & re.findall(rf"\b([a-z]+)[- ]{word}", text):
            yield CARDINALS[top], partial(_mixed, 0, PARTS[word])
    for *parts, whole in _spelled(text):
        yield from ((part, partial(add, whole - part)) for part in parts if part != whole)


def _mixed(whole: float, bottom: float, top: float) -> float:
    return whole + top / bottom


def _over(whole: float, top: float, bottom: float) -> float:
    return _mixed(whole, bottom, top)


def given_numbers(question: str) -> frozenset[float]:
    """Empty if the question states no number."""
    numbers = numbers_of(question)
    return numbers.own | numbers.constants if numbers.stated else frozenset()


def one_step_away(question: str) -> set[float]:
    """What a solver may do in its head: one operation, on two of the question's numbers or along a run of them."""
    stated = [value for value in _stated(question.lower())[:MAX_NUMBERS] if value]
    steps = {operation(a, b) for a, b in permutations(stated, 2) for operation in (add, sub, mul, truediv)}
    for start in range(len(stated)):
        for operation in (add, sub, mul):
            steps.update(accumulate(stated[start:], operation))
    return set(map(key, steps))


def _stated(text: str) -> list[float]:
    numbers = [float(digits.replace(",", "")) for digits, _ in DIGITS.findall(text)]
    return numbers + [number for spelled in _spelled(text) for number in dict.fromkeys(spelled)]


def _spelled(text: str) -> Iterator[list[float]]:
    """For each number in words, such as "one hundred and forty-four", its parts and then its value."""
    parts: list[float] = []
    running = 0.0
    for word in re.findall(r"[a-z]+|$", text):
        if word in CARDINALS:
            running += CARDINALS[word]
            parts.append(CARDINALS[word])
        elif word == "hundred" and 0 < running < 100:
            running *= 100
        elif parts and (word != "and" or running < 100):
            yield [*parts, running]
            parts, running = [], 0


@lru_cache(maxsize=8192)
def _implied(word: str) -> list[float]:
    return [number for stems, numbers in IMPLIED.items() if re.match(stems, word) for number in numbers]
