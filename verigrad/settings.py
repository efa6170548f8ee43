"""Everything that a recipe can set."""

import re
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationInfo, field_validator, model_validator

from verigrad.data.sources import TaskSource
from verigrad.evaluation.plan import EvalPlan
from verigrad.model_settings import LearnerSettings, LossSettings, ModelSettings
from verigrad.strict import StrictModel

STAGES = ("sft", "dpo", "grpo")


def section_of(stage: str) -> str:
    """Where a recipe sets it."""
    return "train" if stage == "grpo" else stage


class RunSettings(StrictModel):
    dir: str = Field(min_length=1)
    """A folder or an `s3://` URL; if left out, `runs/` and the recipe's name.
    The same command resumes the run that is there."""
    seed: NonNegativeInt = 0
    """Seeds the adapter, the order of tasks and the sampling."""
    checkpoint_every: PositiveInt = 10
    """Steps between checkpoints."""
    keep_checkpoints: PositiveInt = 3
    """How many checkpoints are kept. The models of finished stages are always kept."""
    tensorboard: bool = True
    """Write TensorBoard files under the run."""
    wandb_project: str | None = None
    """Also log to this Weights & Biases project."""


class LanguageSettings(StrictModel):
    name: str
    """`tla`, `prolog`, `lisp`, or your own as `module:Class`."""
    options: dict[str, Any] = {}
    """The language's own settings: time-outs, rewards and the prompt."""


class DataSettings(StrictModel):
    train: TaskSource
    """Tasks for GRPO and DPO."""
    sft: TaskSource | None = None
    """Tasks with solutions, for SFT and for examples in prompts. By default, the training tasks."""
    validation: TaskSource | None = None
    """Evaluated during GRPO, to pick the best checkpoint."""
    test: TaskSource | None = None
    """Evaluated before training and after each stage. Only reported."""
    shots: NonNegativeInt = 0
    """Solved examples in each prompt."""
    max_prompt_tokens: PositiveInt = 1024
    """Tasks with a longer prompt are dropped and reported, never cut."""


class RolloutSettings(StrictModel):
    engine: Literal["auto", "vllm", "transformers"] = "auto"
    """`auto` is vLLM where it is installed."""
    temperature: PositiveFloat = 1.0
    """The sampling temperature in training. The learner uses the same one."""
    max_tokens: PositiveInt = 1024
    """The longest completion."""
    ignore_stop: bool = False
    """Always sample `max_tokens` tokens. For benchmarks."""
    max_sequences: PositiveInt = 256
    """Completions that one engine decodes at once."""
    lora_sync: Literal["auto", "adapter", "merged"] = "auto"
    """Whether vLLM serves the adapter as it is, or merged into the weights. `auto` merges on CPUs only."""
    cpu_cache_gib: PositiveFloat = 1.0
    """The size of vLLM's attention cache on CPUs."""
    gpu_memory_share: float = Field(0.85, gt=0, lt=1)
    """The share of a GPU's memory for vLLM. Halved where it shares the GPU with the learner."""


class StageSettings(StrictModel):
    steps: NonNegativeInt = 0
    """The stage's length. At 0 it is skipped."""
    start: str | None = None
    """`base`, an earlier stage, or the path of a run, model or checkpoint. By default, SFT's result if there is one."""
    learning_rate: PositiveFloat = 1e-5
    """AdamW's peak rate."""
    schedule: Literal["constant", "linear", "cosine"] = "constant"
    """How the rate falls after the warm-up."""
    warmup_share: float = Field(0.0, ge=0, lt=1)
    """The share of the steps over which the rate rises."""


class SftSettings(StageSettings):
    batch_size: PositiveInt = 8
    """Solutions in a step."""


class SamplingSettings(StageSettings):
    groups: PositiveInt = 8
    """Tasks in a step."""
    group_size: int = Field(8, ge=2)
    """Completions sampled for each task."""
    refill_groups: NonNegativeInt = 0
    """How many groups with equal rewards a step may replace by fresh ones."""
    max_idle_steps: NonNegativeInt = 10
    """So many steps in a row with no update stop the run, as does a whole stage without one. At 0 nothing does."""
    max_fault_share: float = Field(0.1, ge=0, le=1)
    """The run stops if the checker fails on more than this share of the samples of the last 10 steps."""
    max_logprob_gap: PositiveFloat = 0.15
    """A larger mean gap between engine and learner, for each step of staleness allowed, stops the run."""


class DpoSettings(SamplingSettings):
    beta: PositiveFloat = 0.1
    """How strongly the policy is held to the stage's starting model."""


class GrpoSettings(SamplingSettings):
    loss: LossSettings = LossSettings()
    updates_per_batch: PositiveInt = 1
    """Optimiser updates on each batch."""
    max_staleness: NonNegativeInt | None = None
    """How many steps behind a sample's weights may be. By default 1 where engines have their own GPUs, else 0."""
    repair_share: float = Field(0.0, ge=0, le=1)
    """The share of tasks that ask the model to mend one of its own failed samples."""
    repair_buffer: PositiveInt = 256
    """Failed samples that wait to be repaired. The oldest go first."""
    mask_cut_off: bool = False
    """Leave completions that hit `rollout.max_tokens` out of the loss."""
    validate_every: NonNegativeInt = 0
    """Steps between evaluations on `data.validation`. At 0 there are none."""
    shuffle_rewards: bool = False
    """Shuffle the rewards within each group. A control: such a run should not learn."""


class RoleResources(StrictModel):
    engine: dict[str, PositiveFloat] = {}
    learner: dict[str, PositiveFloat] = {}
    verifier: dict[str, PositiveFloat] = {}


class PlacementSettings(StrictModel):
    device: Literal["auto", "cpu", "gpu"] = "auto"
    """`auto` uses GPUs if the cluster has any, or can start any."""
    engines: PositiveInt | None = None
    """Rollout engines. By default one a node on CPUs, else as many as the GPUs that the learner leaves can hold."""
    tensor_parallel: PositiveInt = 1
    """GPUs for each engine, on one node."""
    learners: PositiveInt | None = None
    """Learner ranks. By default one on CPUs, and a quarter of the GPUs."""
    verifiers: PositiveInt | None = None
    """Verifier actors. By default one for each free CPU; without GPUs, one for two cores, up to four a node."""
    threads: PositiveInt | None = None
    """CPU threads of each engine and rank. By default the cores are divided among those that run at once."""
    resources: RoleResources = RoleResources()
    """Custom Ray resources that each `engine`, `learner` or `verifier` asks for, to pin a role to some nodes."""
    wait_seconds: PositiveFloat = 1800
    """How long to wait for a node or for one call to an actor, before giving it up."""
    straggler_seconds: PositiveFloat = 120
    """How long the learner's first rank waits for nodes for the others, before it trains with fewer."""
    max_restarts: NonNegativeInt = 10
    """How often in a row the learner or an engine may be lost, with no progress in between."""


class Settings(StrictModel):
    run: RunSettings
    model: ModelSettings
    language: LanguageSettings
    data: DataSettings
    rollout: RolloutSettings = RolloutSettings()
    learner: LearnerSettings = LearnerSettings()
    placement: PlacementSettings = PlacementSettings()
    sft: SftSettings = SftSettings()
    dpo: DpoSettings = DpoSettings()
    train: GrpoSettings = GrpoSettings()
    eval: EvalPlan = Field(default_factory=dict, validate_default=True)

    @field_validator("eval", mode="before")
    @classmethod
    def _evaluates_as_it_trains(cls, given: Any, info: ValidationInfo) -> Any:
        if isinstance(given, dict) and {"rollout", "data"} <= set(info.data):
            return {"max_tokens": info.data["rollout"].max_tokens, "shots": info.data["data"].shots} | given
        return given

    @property
    def stages(self) -> dict[str, StageSettings]:
        """The stages that run, in order."""
        every = {"sft": self.sft, "dpo": self.dpo, "grpo": self.train}
        return {name: stage for name, stage in every.items() if stage.steps}

    def start_of(self, name: str) -> str:
        return self.stages[name].start or ("sft" if name != "sft" and "sft" in self.stages else "base")

    def has_reference(self, stage: str) -> bool:
        """Whether the stage's loss holds the policy to the model that it started from."""
        return stage == "dpo" or (stage == "grpo" and self.train.loss.kl_weight > 0)

    @property
    def max_sequence_tokens(self) -> int:
        return self.data.max_prompt_tokens + max(self.rollout.max_tokens, self.eval.max_tokens)

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        order = list(self.stages)
        for position, name in enumerate(order):
            start = self.start_of(name)
            if start in STAGES and start not in order[:position]:
                raise ValueError(f"{section_of(name)}.start: no {start} stage runs before this one")
        if self.train.validate_every and self.data.validation is None:
            raise ValueError("train.validate_every needs data.validation")
        if self.placement.tensor_parallel > 1 and (
            self.placement.device == "cpu" or self.rollout.engine == "transformers"
        ):
            raise ValueError("placement.tensor_parallel above 1 needs vLLM on GPUs")
        return self


_FREE_ON_RESUME = re.compile(
    r"run\.(?!seed)|placement\.|eval\.|learner\.(?!max_grad_norm|weight_decay)|rollout\.(?!temperature|max_tokens)"
    r"|language\.options\.timeout|train\.(steps|max_staleness|validate_every)"
    r"|(train|dpo)\.max_(idle_steps|fault_share|logprob_gap)"
)


def is_fixed(key: str) -> bool:
    """Whether another value of this dotted setting would make a resumed run a different experiment."""
    return not _FREE_ON_RESUME.match(key)
