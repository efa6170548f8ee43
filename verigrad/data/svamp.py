"""Reads SVAMP's problems."""

import re
from fractions import Fraction
from typing import Any

from verigrad.languages.programs.formula import parse_term, value_of


def adapt(row: dict[str, Any], split: str) -> dict[str, Any]:
    formula = re.sub(r"\.0\b", "", row["equation"]).replace("( ", "(").replace(" )", ")")
    formula = formula[1:-1] if formula.startswith("(") else formula
    # One published answer is not its equation's. It stays, so that scores compare with those of papers.
    agrees = value_of(parse_term(formula)) == Fraction(str(row["answer"]))
    prompt = f"{row['body'].strip()} {row['question'].strip()}"
    return {
        "id": f"svamp-{row['id']}",
        "prompt": prompt,
        "answer": row["answer"],
        "formula": formula if agrees else None,
    }
