"""The TLA+ verifier. See docs/tla.md."""

from verigrad.languages.tla.language import Tla

__all__ = ["Tla"]
