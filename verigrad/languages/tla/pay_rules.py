"""Judges one model under the recipe's rule: its tier, and the limits on what it is paid."""

from dataclasses import replace

from verigrad.languages.tla.judgement import Judgement
from verigrad.languages.tla.model import Model
from verigrad.languages.tla.options import Fields
from verigrad.languages.tla.reference import Reference
from verigrad.languages.tla.tiers import NO_STEP, Tiers

COMPARED = ("success", "safety failure", "liveness failure", "deadlock failure")
OWN_VARIABLES = 4


def by_the_paper(tiers: Tiers, model: Model, seconds: float) -> Judgement:
    found, model = _run(tiers, model, seconds)
    if found.status == "gold":
        shortfalls = tiers.test_invariants(found, model, seconds)
        if not found.details["invariant_mutant_killed"]:
            found.limits += [("gold", reason) for _, reason in shortfalls]
    return found


def by_the_task(tiers: Tiers, model: Model, seconds: float, wanted: Fields, reference: Reference | None) -> Judgement:
    found, model = _run(tiers, model, seconds)
    run = found.run
    if run["outcome"] == "error" and not run["distinct_states"] and not tiers.defines_behaviour(model):
        found.limits.append(("bronze", ""))
    elif found.status == "gold" and not {*(wanted.variables or ())} <= {*run["variables"]}:
        found.details["faithful"] = False
        found.limits.append(
            ("silver", f"The module must declare these variables: {', '.join(wanted.variables or ())}.")
        )
    elif reference and run["outcome"] in COMPARED and not run.get("steering"):
        # A violation is compared too. Else a wrong behaviour would earn more by leaving its invariants out.
        _compare(found, model, reference, wanted)
    if found.status != "gold":
        return found
    if reference and found.details.get("faithful") and not found.limits:
        # It does all that its reference does, so no further test may cost it anything.
        tiers.test_invariants(found, model, seconds, known_to_kill=bool(reference.bad_states))
        return found
    for tier, reason in tiers.test_invariants(found, model, seconds):
        if tier != "gold":
            found.agreement = 0.0
        if tier != "gold" or not found.limits:
            found.limits.append((tier, reason))
    return found


def _run(tiers: Tiers, model: Model, seconds: float) -> tuple[Judgement, Model]:
    run = tiers.run(model, seconds)
    model = replace(model, config=run.get("config", model.config))
    if run["outcome"] == "success":
        details = {"invariants": run["invariants"], "unchecked_claims": run["unchecked_claims"]}
        return Judgement("gold", run, model, details, notes=[run["message"]]), model
    return Judgement("bronze" if run["outcome"] == "parse error" else "silver", run, model), model


def _compare(found: Judgement, model: Model, reference: Reference, wanted: Fields) -> None:
    for_person = wanted.trusted
    likeness = reference.likeness(model, found.run, for_person=for_person)
    faithful, is_gold = likeness["faithful"], found.status == "gold"
    found.details |= {"faithful": faithful, "agreement": round(likeness["agreement"], 4)}
    if faithful:
        found.details["mapping"] = likeness["mapping"]
    if for_person:
        found.notes.append(likeness["message"])
    most = len(reference.graph["values"]) + max(len(reference.graph["values"]), OWN_VARIABLES)
    if not likeness["moves"]:
        found.limits.append(("bronze", NO_STEP))
    elif likeness["variables"] > most and not (for_person or wanted.variables):
        # Else a module could set many guesses side by side, and the checker would pick the right one.
        found.limits.append(
            ("silver", f"Specify just the system that the task describes, in at most {most} variables.")
        )
    elif not (faithful and is_gold):
        # After a violation the search is short, and being undecided is then nothing to mend.
        is_told = not for_person and (is_gold or faithful is not None)
        found.limits.append(("silver", likeness["message"] if is_told else ""))
        found.agreement = likeness["agreement"]
    elif weakness := reference.weakness(model, found.run):
        found.limits.append(("gold", weakness))
