"""Which errors leave a checkpoint."""

from unittest.mock import MagicMock

import pytest

from actors.common import LearnerLost
from jobs.recipe import load_recipe
from jobs.training.session import Progress, Session
from verigrad.errors import UserError
from verigrad.storage.store import Unreachable


@pytest.mark.parametrize(
    ("finished", "place", "error", "kept"),
    [
        (2, "between steps", UserError("No node had room for an engine"), ["grpo-000002"]),
        (2, "between steps", KeyError("a bug in a reward"), ["grpo-000002"]),
        (0, "between steps", UserError("No node had room for an engine"), []),
        (2, "between steps", LearnerLost(), []),
        (2, "between steps", Unreachable("S3 does not answer"), []),
        (2, "in the update", UserError("The loss is not finite"), []),
        (2, "after the update", UserError("The log-probs differ"), []),
    ],
)
def test_only_a_sound_learner_with_new_steps_is_kept(finished, place, error, kept):
    session, learners = Session(load_recipe("smoke", []), *(MagicMock() for _ in range(9))), MagicMock()
    session.plan.broadcasts = False
    session.begin(learners, Progress("grpo"))
    for _ in range(finished):
        session.update(["unit"], None)
        session.settle()
    learners.update.side_effect = error if place == "in the update" else None
    with pytest.raises(type(error)), session.keeping_steps():
        if place != "between steps":
            session.update(["unit"], None)
        raise error
    assert [call.args[0] for call in session.run.save_checkpoint.call_args_list] == kept
