"""Sends full weights from the learner's GPUs to the engines' over NCCL, through vLLM's weight transfer interface.

The first rank and every engine's workers form one NCCL group, which is made anew when the engines change.
A failure spoils the engines, but not the learner.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from ray.exceptions import RayError
from vllm.distributed.weight_transfer import ParamMeta, WeightSource, WeightTransferTrainerFactory
from vllm.distributed.weight_transfer.nccl_engine import NCCLTrainerInitInfo

from actors.common import last_line
from actors.scheduling import gather, listening_socket
from learners import zero
from learners.weight_files import SHARD_BYTES


class LearnerWeights(WeightSource):
    """Under ZeRO-3 reading a weight takes all ranks, so each rank must go through `unread` to its end."""

    def __init__(self, parameters: dict[str, torch.nn.Parameter]) -> None:
        self._parameters = parameters
        self.rewind()

    def rewind(self) -> None:
        self.unread = ((name, zero.read_weight(parameter)) for name, parameter in self._parameters.items())

    def metadata(self) -> list[ParamMeta]:
        return [
            ParamMeta(name, parameter.dtype, tuple(getattr(parameter, "ds_shape", parameter.shape)))
            for name, parameter in self._parameters.items()
        ]

    def __iter__(self) -> Iterator[tuple[str, torch.Tensor]]:
        return self.unread


class Broadcaster:
    """One for each rank. It is also vLLM's client, since vLLM's own for Ray serves one engine and has no deadline."""

    def __init__(self, parameters: dict[str, torch.nn.Parameter], rank: int, width: int, timeout: float) -> None:
        """`width` is the number of GPUs of an engine, and `timeout` limits each call to the engines."""
        self._weights = LearnerWeights(parameters)
        self._rank, self._width, self._timeout = rank, width, timeout
        self._engines: Sequence[Any] = ()
        self._link: Any = None
        self._version = 0

    def send(self, engines: Sequence[Any], version: int) -> str | None:
        """Every rank calls it. Returns why the engines did not get the weights, if they did not."""
        torch.cuda.synchronize()  # vLLM reads on streams of its own
        self._weights.rewind()
        self._version = version
        try:
            if self._rank == 0:
                if self._link is None or engines != self._engines:
                    self._connect(engines)
                self._link.send_weights()
        except (RayError, OSError, RuntimeError) as error:
            self._disconnect()
            return last_line(error)
        finally:
            deque(self._weights.unread, maxlen=0)
        return None

    def _connect(self, engines: Sequence[Any]) -> None:
        self._disconnect()
        self._engines = engines
        with listening_socket() as probe:
            address, port = probe.getsockname()
        size = 1 + len(engines) * self._width
        group = NCCLTrainerInitInfo(address, port, size, packed_buffer_size_bytes=SHARD_BYTES, rank=0)
        self._link = WeightTransferTrainerFactory.trainer_init(group, client=self, source=self._weights)

    def _disconnect(self) -> None:
        link, self._link = self._link, None
        if link is not None:
            link.shutdown()

    def init_weight_transfer_engine(self, init_info: dict[str, Any]) -> None:
        places = [init_info | {"rank_offset": 1 + index * self._width} for index in range(len(self._engines))]
        self._wait([engine.join_broadcast.remote(place) for engine, place in zip(self._engines, places, strict=True)])

    def start_weight_update(self) -> None:
        self._wait([engine.begin_broadcast.remote() for engine in self._engines])

    def update_weights(self, update_info: Any) -> None:
        self._wait([engine.receive_broadcast.remote(update_info) for engine in self._engines])

    def finish_weight_update(self, weight_version: str | None = None) -> None:
        self._wait([engine.end_broadcast.remote(self._version) for engine in self._engines])

    def _wait(self, calls: list[Any]) -> None:
        try:
            gather(calls, self._timeout)
        except (RayError, TimeoutError):
            self._disconnect()  # this aborts the broadcast, in which another thread would wait for ever
            raise
