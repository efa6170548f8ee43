"""Lets CPUs run the weight broadcast: vLLM's transfer code and ours are real, and NCCL and CUDA's streams are not."""

import os
import pickle
import signal
import time
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import ray

from actors import fleet, learner_group, rollout
from cluster import placement
from jobs.training import job

FUSE = "die-in-broadcast"
"""An engine that finds this file among the gates takes it, and dies before it has received the weights."""


class Communicator:
    """Like NCCL's, it waits for a dead peer until it is destroyed."""

    def __init__(self, gates: Path, address: str, port: int, rank: int, size: int) -> None:
        from vllm.distributed.utils import StatelessProcessGroup

        self._store = StatelessProcessGroup.create(address, port, rank, size).store
        self._gates, self._rank, self._size = gates, rank, size
        self._count, self._destroyed = 0, False

    def broadcast(self, tensor: Any, src: int) -> None:
        self._count += 1
        receipts = [f"{self._count}/{rank}" for rank in range(self._size)]
        if self._rank == src:
            self._store.set(str(self._count), pickle.dumps(tensor))
        else:
            with suppress(FileNotFoundError):
                (self._gates / FUSE).unlink()
                os.kill(os.getpid(), signal.SIGKILL)
            tensor.copy_(pickle.loads(self._store.get(str(self._count))))
        self._store.set(receipts[self._rank], "")
        while not (self._destroyed or self._store.check(receipts)):
            time.sleep(0.01)
        if self._rank == src:
            self._store.delete_key(str(self._count))

    def destroy(self) -> None:
        self._destroyed = True


def replace_nccl(gates: Path) -> None:
    import torch
    from vllm.distributed.weight_transfer import nccl_common, packed_tensor

    nccl_common.stateless_init_process_group = lambda *place, device=None: Communicator(gates, *place[:4])
    packed_tensor._get_streams = lambda device, count: [SimpleNamespace(synchronize=lambda: None)] * count
    torch.cuda.stream = nullcontext
    torch.cuda.synchronize = torch.accelerator.synchronize = torch.accelerator.current_device_index = lambda: 0


def install(gates: Path) -> None:
    """Call it in the driver."""

    class RolloutEngine(rollout.RolloutEngine.__ray_actor_class__):
        async def start(self) -> str:
            description = await super().start()
            replace_nccl(gates)
            return description

    class LearnerRank(learner_group.LearnerRank.__ray_actor_class__):
        def start(self, *arguments: Any) -> list[str]:
            names = super().start(*arguments)
            replace_nccl(gates)
            return names

    fleet.RolloutEngine = ray.remote(RolloutEngine)
    learner_group.LearnerRank = ray.remote(LearnerRank)
    job.plan_placement = lambda *given, **named: replace(placement.plan_placement(*given, **named), broadcasts=True)
