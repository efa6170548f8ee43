# TLA-Prover's comparison: DPO in place of GRPO, after the same SFT. Hardware: as tla-prover.
extends: tla-prover
dpo:
  steps: 20 # 1 epoch of 155 tasks
  group_size: 8
  learning_rate: 5.0e-6
  beta: 0.1
train:
  steps: 0
