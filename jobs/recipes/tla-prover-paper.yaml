# TLA-Prover as published: its prompts, and its Diamond test as the reward. Hardware: as tla-prover.
# It exists to compare with the paper's figures. A counter that never reads the task passes, as the audit shows.
extends: tla-prover
language:
  options: {rule: paper}
data:
  train: tla-prove-diamond
  validation: tla-prove-ralph
  test: tla-prove-benchmark
