"""vLLM, stepped by its owner, so that weights can change between any two decoding steps."""

import itertools
import os
import warnings
from pathlib import Path
from typing import Any

import torch

from actors.engines.base import Request
from cluster.placement import Plan
from learners.weight_files import is_adapter, whole_weights
from verigrad.records import Sample
from verigrad.settings import Settings

LORA_RANKS = (8, 16, 32, 64, 128, 256)


class WeightLoader:
    """Mixed into each of vLLM's workers."""

    model_runner: Any

    def load_whole_weights(self, base: str, update: str) -> None:
        self.model_runner.reload_weights(weights_iterator=whole_weights(Path(base), Path(update)))
        # On CPUs the output layer keeps a packed copy, which a reload leaves stale when it is tied to the embedding.
        head = self.model_runner.get_model().lm_head
        if hasattr(head, "cpu_linear"):
            head.quant_method.process_weights_after_loading(head)


class VllmEngine:
    def __init__(self, base: Path, dtype: torch.dtype, settings: Settings, plan: Plan) -> None:
        os.environ.update(VLLM_NO_USAGE_STATS="1", VLLM_ENABLE_V1_MULTIPROCESSING="0")
        os.environ.setdefault("VLLM_LOGGING_LEVEL", "ERROR")
        warnings.filterwarnings("ignore", category=FutureWarning, module="vllm")
        rollout, lora = settings.rollout, settings.model.lora
        options: dict[str, Any]
        if plan.on_gpus:
            options = {
                "gpu_memory_utilization": rollout.gpu_memory_share / (2 if plan.shares_gpu else 1),
                "enable_sleep_mode": plan.shares_gpu,
            }
        else:
            os.environ["VLLM_CPU_OMP_THREADS_BIND"] = "nobind"
            torch._dynamo.config.disable = True  # one tiny sampling function would take seconds to compile
            cache_bytes = int(rollout.cpu_cache_gib * 2**30)
            options = {"enforce_eager": True, "kv_cache_memory_bytes": cache_bytes, "block_size": 32}
            # On a CPU, a seeded request crashes vLLM if its prompt is read in two parts.
            options |= {
                "enable_chunked_prefill": False,
                "max_num_batched_tokens": max(4096, settings.max_sequence_tokens),
            }
        self._serves_adapter = rollout.lora_sync == "adapter" or (rollout.lora_sync == "auto" and plan.on_gpus)
        if lora is not None and self._serves_adapter:
            rank = next(rank for rank in LORA_RANKS if rank >= lora.rank)
            options |= {"enable_lora": True, "max_lora_rank": rank, "max_loras": plan.max_staleness + 1}

        import vllm

        self._vllm = vllm
        self._engine = vllm.LLM(
            str(base),
            dtype=dtype,
            max_model_len=settings.max_sequence_tokens,
            max_num_seqs=rollout.max_sequences,
            tensor_parallel_size=settings.placement.tensor_parallel,
            distributed_executor_backend="uni" if settings.placement.tensor_parallel == 1 else "mp",
            worker_extension_cls=f"{__name__}.{WeightLoader.__name__}",
            weight_transfer_config={"backend": "nccl"} if plan.broadcasts else None,
            enable_prefix_caching=True,
            logprobs_mode="processed_logprobs",  # the default ignores the temperature
            generation_config="vllm",  # not the model's own top-p or penalties, which the learner knows nothing of
            skip_tokenizer_init=True,
            use_tqdm_on_load=False,
            **options,
        ).llm_engine
        self._base, self._version, self._asleep = base, 0, False
        self._adapter: Any = None
        self._adapter_ids = itertools.count(1)
        self._versions: dict[str, int] = {}

    def add(self, key: str, request: Request) -> None:
        self._wake()
        parameters = self._vllm.SamplingParams(
            n=request.count,
            temperature=request.temperature,
            max_tokens=request.max_tokens,
            stop_token_ids=list(request.stop_ids),
            ignore_eos=True,
            seed=request.seed,
            logprobs=0,
            detokenize=False,
            output_kind=self._vllm.sampling_params.RequestOutputKind.FINAL_ONLY,
        )
        self._versions[key] = self._version
        prompt = {"type": "token", "prompt_token_ids": request.prompt_ids}
        self._engine.add_request(key, prompt, parameters, lora_request=self._adapter)

    def step(self) -> dict[str, list[Sample]]:
        finished = {}
        for result in self._engine.step():
            if result.finished:
                version = self._versions.pop(result.request_id)
                finished[result.request_id] = [_sample(output, version) for output in result.outputs]
        return finished

    def load(self, folder: Path, version: int) -> None:
        self._wake()
        if self._serves_adapter and is_adapter(folder):
            from vllm.lora.request import LoRARequest

            number = next(self._adapter_ids)  # the prefix cache knows an adapter only by its name
            self._adapter = LoRARequest(f"adapter-{number}", number, str(folder))
        else:
            self._engine.collective_rpc("load_whole_weights", args=(str(self._base), str(folder)))
            self._forget_prefixes()
        self._version = version

    def join_broadcast(self, place: dict[str, Any]) -> None:
        """Leave any NCCL group, and join the learner's. For this and the next three, see `actors.broadcast`."""
        self._engine.collective_rpc("shutdown_weight_transfer_engine")
        self._engine.collective_rpc("init_weight_transfer_engine", args=(place,))

    def begin_broadcast(self) -> None:
        self._engine.collective_rpc("start_weight_update")

    def receive_broadcast(self, tensors: dict[str, Any]) -> None:
        self._engine.collective_rpc("update_weights", args=(tensors,))

    def end_broadcast(self, version: int) -> None:
        self._engine.collective_rpc("finish_weight_update")
        self._forget_prefixes()
        self._version = version

    def sleep(self) -> None:
        if not self._asleep:
            self._engine.sleep(level=1)
            self._asleep = True

    def _forget_prefixes(self) -> None:
        if not self._engine.reset_prefix_cache(reset_running_requests=True):
            raise RuntimeError("vLLM kept its prefix cache through a weight update")

    def _wake(self) -> None:
        if self._asleep:
            self._engine.wake_up()
            self._asleep = False


def _sample(output: Any, version: int) -> Sample:
    token_ids = list(output.token_ids)
    logprobs = [step[token].logprob for token, step in zip(token_ids, output.logprobs, strict=True)]
    return Sample(token_ids, logprobs, "stop" if output.finish_reason == "stop" else "length", version)
