"""The learning rate of the steps that are added to a stage."""

import pytest

from jobs.recipe import load_recipe
from jobs.training.guards import rate_to_hold
from learners.schedule import learning_rate
from verigrad.errors import UserError


def resume(recipe, steps_left, added):
    stage = load_recipe(recipe).train
    rows = [{"learning_rate": learning_rate(stage, step)} for step in range(stage.steps - steps_left)]
    longer = stage.model_copy(update={"steps": stage.steps + added})
    return rate_to_hold(longer, len(rows), rows, "runs/first") / rows[-1]["learning_rate"]


def test_no_step_is_added_to_a_schedule_that_has_run_out():
    with pytest.raises(UserError, match=r"fallen to 6\.77e-12.*train\.start=runs/first"):
        resume("prolog-7b", steps_left=0, added=500)


@pytest.mark.parametrize("steps_left", [0, 1, 700])
def test_it_resumes_to_its_own_end_at_any_rate(steps_left, caplog):
    assert resume("prolog-7b", steps_left, added=0) == 1 and not caplog.records


@pytest.mark.parametrize(("recipe", "steps_left"), [("prolog-7b", 700), ("demo", 0), ("prolog-laptop", 0)])
def test_a_rate_that_still_teaches_is_held(recipe, steps_left, caplog):
    assert resume(recipe, steps_left, added=500) == 1 and "does not rise again" in caplog.text
