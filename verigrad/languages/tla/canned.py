"""Pays less for a behaviour that answers unrelated tasks, where nothing else can tell whether it answers its own."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from verigrad.languages.tla import payment
from verigrad.records import Task, Verdict

VERSION = 1
MAX_BEHAVIOURS = 2000
MAX_PROMPTS = 2
MAX_PROMPT_LENGTH = 2000
RELATED = 0.5
"""The share of the shorter prompt's words that the other must have."""
COMMON_WORDS = {"and", "are", "can", "each", "for", "from", "has", "its", "that", "the", "when", "where", "with"}
COMMON_WORDS |= {"following", "model", "module", "spec", "specification", "specify", "tla", "write"}
MESSAGE = "The same behaviour also answers unrelated tasks. Specify what this task describes."


def review(
    checked: Sequence[tuple[Task, Verdict]], memory: dict[str, Any], rewards: payment.TierRewards
) -> list[Verdict]:
    """The whole batch is recorded before any of it is judged, so its order does not matter."""
    if memory.get("version") != VERSION:
        memory.clear()
        memory.update(version=VERSION, batches=0, behaviours={})
    memory["batches"] += 1
    known = memory["behaviours"]
    answered = defaultdict(set)
    for task, verdict in checked:
        for behaviour in verdict.details.get("behaviour", ()) if task.prompt.strip() else ():
            answered[behaviour].add(task.prompt[-MAX_PROMPT_LENGTH:])
    for behaviour, prompts in answered.items():
        entry = known.get(behaviour, {"canned": False, "prompts": []})
        seen = list(dict.fromkeys(entry["prompts"] + sorted(prompts)))
        is_canned = entry["canned"] or not all(related(*pair) for pair in combinations(seen, 2))
        known[behaviour] = {
            "canned": is_canned,
            "prompts": seen[: 0 if is_canned else MAX_PROMPTS],
            "last": memory["batches"],
        }
    canned = {behaviour for behaviour, entry in known.items() if entry["canned"]}
    by_worth = sorted(known, key=lambda name: (known[name]["last"] + 1000 * known[name]["canned"], name))
    for behaviour in by_worth[:-MAX_BEHAVIOURS]:
        del known[behaviour]
    return [_revise(verdict, canned, rewards) for _, verdict in checked]


def related(first: str, second: str) -> bool:
    """Whether two prompts ask for much the same. Sentences that both hold, such as a template's, say nothing."""
    sentences = [set(re.split(r"[.:!?]\s|\n", f"{prompt.lower()} ")) for prompt in (first, second)]
    shared = sentences[0] & sentences[1]
    a, b = (set(re.findall(r"[^\W\d_]{3,}", " ".join(own - shared))) - COMMON_WORDS for own in sentences)
    return len(a & b) >= RELATED * min(len(a), len(b))


def _revise(verdict: Verdict, canned: set[str], rewards: payment.TierRewards) -> Verdict:
    details, message = dict(verdict.details), verdict.message
    if not canned.isdisjoint(details.get("start_behaviour", ())):
        details["start"] = payment.lowest(details["start"], "silver")
    if not canned.isdisjoint(details.get("behaviour", ())):
        details["paid_as"], details["canned"], message = payment.lowest(details["paid_as"], "silver"), True, MESSAGE
    if details == verdict.details:
        return verdict
    reward = rewards.between(details.get("start", "bronze"), details["paid_as"])
    return replace(verdict, reward=reward, passed=details["paid_as"] == "diamond", message=message, details=details)
