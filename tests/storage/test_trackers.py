import struct
import sys

import pytest
from tensorboardX.proto.event_pb2 import Event

from jobs.trackers import Trackers
from tests.storage.driver import take_over
from verigrad.errors import UserError
from verigrad.storage.store import open_store


def scalars(data):
    while data:
        [length] = struct.unpack_from("<Q", data)
        event, data = Event.FromString(data[12 : 12 + length]), data[16 + length :]
        yield from ((event.step, value.tag, value.simple_value) for value in event.summary.value)


def test_tensorboard_files_of_each_driver_end_up_in_the_run_in_order(url):
    for step in (1, 2):
        with take_over(url) as run:
            trackers = Trackers(run, "demo", tensorboard=True, wandb_project=None)
            trackers.log({"step": step, "kl": None, "status_shares": {"gold": 0.25}})
            trackers.log({"stage": "sft", "step": step, "split": "test", "pass_at_1": 0.5})
            trackers.close()
    store = open_store(url)
    assert [list(scalars(store.read(key))) for key in store.keys("tensorboard")] == [
        [(step, "grpo/status_shares.gold", 0.25), (step, "eval_sft_test/pass_at_1", 0.5)] for step in (1, 2)
    ]


def test_a_missing_wandb_is_explained(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    with take_over(tmp_path) as run, pytest.raises(UserError, match="pip install wandb"):
        Trackers(run, "demo", tensorboard=False, wandb_project="project")
