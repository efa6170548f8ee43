"""Rewrites the notations that this SANY cannot read: Unicode operators, and proofs that need TLAPS's modules.

Every token stays on its line.
"""

import re
from collections import Counter
from itertools import accumulate

from verigrad.languages.tla.extract import STRING, imports, without_comments
from verigrad.languages.tla.syntax import PARSER, walk

BULLETS = {"∧": "/\\", "∨": "\\/"}  # noqa: RUF001
SYMBOLS = r"""
    ≜ ==   ≔ :=   ¬ ~   ⇒ =>   ⟹ =>   ⇔ <=>   ⟺ <=>   ≡ \equiv   ∀ \A   ∃ \E   ≠ #   ≤ <=   ⩽ <=   ≥ >=   ⩾ >=
    ∈ \in   ∉ \notin   ⊆ \subseteq   ⊂ \subset   ⊇ \supseteq   ⊃ \supset   ∪ \cup   ∩ \cap   ∖ \   × \X
    ÷ \div   − -   ‥ ..   … ...   ∘ \o   ⋅ \cdot   → ->   ⟶ ->   ← <-   ⟵ <-   ↦ |->   ⟼ |->   ∷ ::   ‖ ||
    □ []   ◻ []   ◇ <>   ⋄ <>   ◊ <>   ↝ ~>   ⇝ ~>   ⇸ -+->   ⟨ <<   〈 <<   ℕ Nat   ℤ Int   ℝ Real   ∅ {}
    ⊕ (+)   ⊖ (-)   ⊙ (.)   ⊘ (/)   ⊗ (\X)   ≺ \prec   ≻ \succ   ⪯ \preceq   ⪰ \succeq   ≪ \ll   ≫ \gg
    ⊏ \sqsubset   ⊐ \sqsupset   ⊑ \sqsubseteq   ⊒ \sqsupseteq   ⊓ \sqcap   ⊔ \sqcup   ⊎ \uplus   ≈ \approx
    ≅ \cong   ∼ \sim   ≃ \simeq   ≐ \doteq   ≍ \asymp   ∝ \propto   ⊢ |-   ⊣ -|   ⊨ |=   ⋆ \star   ● \bullet
    ◯ \bigcirc   ≀ \wr
""".split()  # noqa: RUF001, SIM905
ASCII = {symbol: f" {word} " for symbol, word in zip(SYMBOLS[::2], SYMBOLS[1::2], strict=True)}
ASCII |= BULLETS | {"⟩": " >>", "\u3009": " >>", "\u2032": "'", "∀∀": " \\AA ", "∃∃": " \\EE ", "\xa0": " "}
SYMBOL = re.compile("|".join(sorted(ASCII, key=len, reverse=True)))
PIECE = re.compile(rf"{STRING}|{SYMBOL.pattern}|/\\|\\/|^\s*+")

PROOF_MODULES = {
    "TLAPS": "",
    "NaturalsInduction": "EXTENDS Integers",
    "WellFoundedInduction": "EXTENDS Integers",
    "FiniteSetTheorems": "EXTENDS Integers, FiniteSets, Sequences",
    "SequenceTheorems": "EXTENDS Integers, Sequences",
    "FunctionTheorems": "EXTENDS Integers",
    "BagsTheorems": "EXTENDS Bags",
}
"""TLAPS's modules, which only proofs use, each with the standard modules that it brings along."""
PROOFS = {"terminal_proof", "non_terminal_proof", "use_or_hide"}


def in_ascii(module: str) -> str:
    """Bulleted lists depend on columns, so each column moves right by as much as any line grows before it."""
    if module.isascii():
        return module
    lines = module.expandtabs().split("\n")
    growth: Counter[int] = Counter()
    for piece in (piece for line in lines for piece in PIECE.finditer(line) if piece[0] in ASCII):
        growth[piece.start() + 1] = max(growth[piece.start() + 1], len(ASCII[piece[0]]) - len(piece[0]))
    shifts = list(accumulate(growth[column] for column in range(max(map(len, lines)) + 1)))
    return "\n".join(_line_in_ascii(line, shifts) for line in lines) if growth else module


def has_unicode(module: str) -> bool:
    """Outside comments."""
    return not module.isascii() and bool(SYMBOL.search(re.sub(STRING, "", without_comments(module))))


def without_proofs(modules: dict[str, str]) -> dict[str, str]:
    """TLC reads no proof, so where one of TLAPS's modules is missing, the proofs go and an empty module stands in."""
    suspects = [source for source in modules.values() if any(name in source for name in PROOF_MODULES)]
    missing = {name for source in suspects for name in imports(source)} & PROOF_MODULES.keys() - modules.keys()
    if not missing:
        return modules
    empty = {name: f"---- MODULE {name} ----\n{PROOF_MODULES[name]}\n====" for name in sorted(missing)}
    return {name: _blanked(source) for name, source in modules.items()} | empty


def _line_in_ascii(line: str, shifts: list[int]) -> str:
    pieces, position, width = [], 0, 0
    for piece in PIECE.finditer(line.replace("\xa0", " ")):
        width += piece.start() - position
        new = ASCII.get(piece[0], piece[0])
        if not piece[0].strip():
            new += " " * shifts[piece.end()] * (piece.end() < len(line))
        elif new in BULLETS.values():
            new = " " * (piece.start() + shifts[piece.start()] - width) + new
        pieces += [line[position : piece.start()].replace("\xa0", " "), new]
        position, width = piece.end(), width + len(new)
    return "".join(pieces) + line[position:].replace("\xa0", " ")


def _blanked(source: str) -> str:
    data = bytearray(source.encode())
    for node in walk(PARSER.parse(source.encode()).root_node):
        if node.type in PROOFS and not node.has_error:
            data[node.start_byte : node.end_byte] = re.sub(rb"[^\n]", b" ", node.text or b"")
    return data.decode(errors="replace")
