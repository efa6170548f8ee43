"""The numbers that a word problem gives, in every form that an honest program may write them."""

import re
from functools import lru_cache
from itertools import accumulate, permutations
from operator import add, mul, sub, truediv

MAX_NUMBERS = 24
DIGITS = re.compile(
    r"(?=[\d.])(\d{1,3}(?:,\d{3}){1,9}(?:\.\d{1,30})?|\d{1,30}(?:\.\d{1,30})?|\.\d{1,30})( ?%| percent)?"
)
SPACED = re.compile(r"\d{1,3}(?:(?:,? |\.)\d{3}){1,9}")
PAIR = re.compile(r"(?:(\d{1,9})[ -])?(\d{1,9})([/:])(\d{1,9})")
COUNTING = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"""
CARDINALS = dict(zip(COUNTING.split(), [*range(20), *range(20, 100, 10)], strict=True))
SCALES = {"dozen": 12, "hundred": 100, "thousand": 1e3, "k": 1e3, "million": 1e6, "billion": 1e9}
PARTS = {"half": 2, "halve": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "seventh": 7}
PARTS |= {"eighth": 8, "ninth": 9, "tenth": 10, "¼": 4, "½": 2, "¾": 4}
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


@lru_cache(maxsize=1024)
def given_numbers(question: str) -> frozenset[float]:
    """Empty if the question states no number."""
    text = question.lower()
    stated = _stated(text) + [float(re.sub(r"\D", "", digits)) for digits in SPACED.findall(text)]
    found = set(stated)
    for digits, percent in DIGITS.findall(text):
        value = float(digits.replace(",", ""))
        if percent:
            found |= {100, value / 100, 1 + value / 100, 1 - value / 100, 100 + value, 100 - value}
        if "." in digits or "cent" in text:
            found |= {value * 100, value / 100}
    for whole, top, mark, bottom in PAIR.findall(text):
        if mark == ":":
            found |= {int(top) + int(bottom) / 60 + afternoon for afternoon in (0, 12)}
        elif int(bottom):
            found |= {int(top) / int(bottom), int(whole or 0) + int(top) / int(bottom)}
    for word in {word.removesuffix("s") for word in re.findall(r"[a-z]+|[¼½¾]", text)}:
        if word in SCALES:
            found |= {SCALES[word], *(value * SCALES[word] for value in stated)}
        if word in PARTS:
            share = 1 / PARTS[word]
            found |= {PARTS[word], share, 2 * share, 3 * share, 1 + share, *(value + share for value in stated)}
        found.update(_implied(word))
    return frozenset(map(key, found)) if stated else frozenset()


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
    running = 0.0  # The value so far of words such as "one hundred and forty-four".
    for word in re.findall(r"[a-z]+", text):
        if word in CARDINALS:
            running += CARDINALS[word]
            numbers += {CARDINALS[word], running}
        elif word == "hundred" and 0 < running < 100:
            running *= 100
        elif word != "and" or running < 100:
            running = 0
    return numbers


@lru_cache(maxsize=8192)
def _implied(word: str) -> list[float]:
    return [number for stems, numbers in IMPLIED.items() if re.match(stems, word) for number in numbers]
