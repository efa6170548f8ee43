# A small model learns short TLA+ tasks on a laptop: a brief SFT warm start, then GRPO against TLC.
model:
  name: HuggingFaceTB/SmolLM2-135M-Instruct
language:
  name: tla
data:
  train:
    source: tla-generated
    families: [counter, countdown, clock, token_ring, semaphore, lock]
  test:
    source: tla-generated
    families: [counter, countdown, clock, token_ring, semaphore, lock]
    limit: 128
  max_prompt_tokens: 384
rollout:
  max_tokens: 112
sft:
  steps: 30
  batch_size: 6
  learning_rate: 2.0e-3
  warmup_share: 0.1
train:
  steps: 24
  groups: 6
  group_size: 8
  learning_rate: 3.0e-4
  schedule: linear
  repair_share: 0.1
