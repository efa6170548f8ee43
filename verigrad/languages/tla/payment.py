"""Turns what the checkers found into a reward."""

from verigrad.languages.tla.model import Outline

WORTH = {"bronze": 0.0, "silver": 0.1, "gold": 0.4, "diamond": 1.0}


def reward(paid_as: str, start: str) -> float:
    """Steps up add, and a step down costs the same. A completion written from scratch starts at Bronze."""
    return round(WORTH[paid_as] - WORTH[start], 6)


def lowest(*tiers: str) -> str:
    return min(tiers, key=WORTH.__getitem__)


def dropped(broken: Outline, repaired: Outline, wanted: list[str] | None) -> list[str]:
    """The variables and invariants that a repair lost. Those that the task's variables rule out may go."""
    unwanted = set(broken["variables"]) - set(wanted or broken["variables"])
    lost = [name for name in broken["variables"] if name not in repaired["variables"] and name not in unwanted]
    kept = {invariant["digest"] for invariant in repaired["invariants"].values()}
    for name, invariant in broken["invariants"].items():
        is_kept = name in repaired["invariants"] or invariant["digest"] in kept
        if not is_kept and unwanted.isdisjoint(invariant["variables"]):
            lost.append(name)
    return lost


def changed(broken: Outline, repaired: Outline) -> list[str]:
    """The invariants that a repair rewrote, or whose helpers it rewrote."""
    before = broken["digests"]
    return [name for name, now in repaired["invariants"].items() if before.get(name, now["digest"]) != now["digest"]]


def copies_another(name: str, broken: Outline, repaired: Outline) -> bool:
    """Whether a changed invariant now only repeats one that was distinct from it, as in `Safe == TypeOK`."""
    now = repaired["invariants"]
    twins = [other for other in now if other != name and now[other]["digest"] == now[name]["digest"]]
    return any(broken["digests"].get(other, broken["digests"][name]) != broken["digests"][name] for other in twins)
