"""The settings that the learner reads. They stand apart, so that it needs none of the data layer."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from verigrad.strict import StrictModel

Projection = Literal["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]
ATTENTION: tuple[Projection, ...] = ("q_proj", "k_proj", "v_proj", "o_proj")
FEED_FORWARD: tuple[Projection, ...] = ("gate_proj", "up_proj", "down_proj")


class LoraSettings(StrictModel):
    rank: int = Field(8, ge=1, le=256)
    """The adapter's rank."""
    alpha: PositiveFloat = 16
    """The adapter is scaled by `alpha / rank`."""
    targets: tuple[Projection, ...] = Field(ATTENTION + FEED_FORWARD, min_length=1)
    """The projections that get an adapter."""


class ModelSettings(StrictModel):
    name: str = Field(min_length=1)
    """A model on the Hugging Face hub, or a folder that every node has."""
    revision: str | None = None
    """A commit, tag or branch on the hub."""
    dtype: Literal["auto", "bfloat16", "float32"] = "auto"
    """`auto` is bfloat16, except on CPUs that lack instructions for it."""
    lora: LoraSettings | None = LoraSettings()
    """`null` trains all weights."""

    @property
    def exact_revision(self) -> str | None:
        return self.revision


class ModelPin(StrictModel):
    """Which base model exactly. The digests are the same for a model on the hub and for a copy of it in a folder."""

    commit: str | None = Field(None, pattern=r"^[0-9a-f]{40}$")
    weights_sha256: str
    configuration_sha256: str
    """Of config.json, the tokenizer and the chat template."""


class PinnedModel(ModelSettings):
    """A model as the driver has resolved it. No user sets these fields, and they are not stored among the settings."""

    pin: ModelPin = Field(exclude=True)
    folder: str | None = Field(exclude=True)
    """The full path of a local model, since a node may have another working folder."""

    @property
    def exact_revision(self) -> str | None:
        return self.pin.commit


class LearnerSettings(StrictModel):
    zero_stage: Literal[1, 2, 3] = 1
    """What DeepSpeed shards across ranks: the optimiser (1), also gradients (2), also weights (3)."""
    micro_batch_tokens: PositiveInt | None = None
    """Tokens in one forward pass, after shared prefixes are merged: by default 4,096 on GPUs and 1,024 on CPUs.
    One longer sequence or pair goes alone."""
    activation_checkpointing: bool | Literal["auto"] = "auto"
    """Recompute activations to save memory. `auto` does where a micro-batch would not fit otherwise."""
    max_grad_norm: PositiveFloat = 1.0
    """Gradients are clipped to this norm."""
    weight_decay: NonNegativeFloat = 0.0
    """AdamW's weight decay."""

    def token_budget(self, on_gpus: bool) -> int:
        return self.micro_batch_tokens or (4096 if on_gpus else 1024)  # a CPU is fastest while it stays in its cache


class LossSettings(StrictModel):
    variant: Literal["grpo", "dr_grpo", "dapo", "gspo", "cispo"] = "dapo"
    """How ratios are clipped and tokens are averaged."""
    clip_low: float = Field(0.2, gt=0, lt=1)
    """Ratios are clipped below `1 - clip_low`."""
    clip_high: PositiveFloat = 0.2
    """Ratios are clipped above `1 + clip_high`."""
    kl_weight: NonNegativeFloat = 0.0
    """The weight of the KL term against the stage's starting model. At 0 it is not computed."""
    max_importance_weight: float = Field(2.0, ge=1)
    """The cap on a token's weight, which corrects for the gap between engine and learner, and for staleness."""
