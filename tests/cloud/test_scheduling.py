from types import SimpleNamespace

import pytest
from ray.exceptions import ActorAlreadyExistsError

from actors import scheduling


def test_a_replacement_waits_for_its_name_until_a_deadline(monkeypatch):
    """Ray's own delay cannot be staged, so a stand-in refuses the name twice."""
    refusals = []

    def remote(argument):
        if len(refusals) < 2:
            refusals.append(argument)
            raise ActorAlreadyExistsError("taken")
        return argument

    kind = SimpleNamespace(options=lambda name: SimpleNamespace(remote=remote))
    monkeypatch.setattr(scheduling, "POLL_SECONDS", 0)
    monkeypatch.setattr(scheduling.ray, "is_initialized", lambda: False)
    with pytest.raises(ActorAlreadyExistsError):
        scheduling.start_actor(kind, {"name": "engine"}, "started")
    refusals.clear()
    monkeypatch.setattr(scheduling.ray, "is_initialized", lambda: True)
    assert scheduling.start_actor(kind, {"name": "engine"}, "started") == "started"
    refusals.clear()
    monkeypatch.setattr(scheduling, "NAME_SECONDS", -1)
    with pytest.raises(ActorAlreadyExistsError):
        scheduling.start_actor(kind, {"name": "engine"}, "started")
