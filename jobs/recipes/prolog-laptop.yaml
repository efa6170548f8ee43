# A small model learns to answer generated word problems in Prolog: a brief SFT warm start, then GRPO.
model:
  name: HuggingFaceTB/SmolLM2-135M-Instruct
language:
  name: prolog
  options:
    system_prompt: Write a program.
data:
  train:
    source: word-problems
    families: [gain, loss, groups, sharing, three-amounts, gain-then-loss, two-losses, groups-and-extra]
  test:
    source: word-problems
    families: [gain, loss, groups, sharing, three-amounts, gain-then-loss, two-losses, groups-and-extra]
  max_prompt_tokens: 256
rollout:
  max_tokens: 72
sft:
  steps: 30
  batch_size: 6
  learning_rate: 2.0e-3
  warmup_share: 0.1
train:
  steps: 30
  groups: 8
  group_size: 6
  learning_rate: 4.0e-4
  schedule: linear
