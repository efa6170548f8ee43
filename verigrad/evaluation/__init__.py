"""Measures a model on a set of tasks. It needs only something that samples, and a pool of checkers."""

from verigrad.evaluation.chat import Completion, Sampler, build_chat, pick_examples
from verigrad.evaluation.plan import EvalPlan
from verigrad.evaluation.run import Evaluation, evaluate
from verigrad.evaluation.table import summary_table

__all__ = [
    "Completion",
    "EvalPlan",
    "Evaluation",
    "Sampler",
    "build_chat",
    "evaluate",
    "pick_examples",
    "summary_table",
]
