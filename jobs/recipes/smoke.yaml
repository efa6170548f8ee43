# The demo's whole path in a few small steps, to check an installation.
extends: demo
data:
  test:
    limit: 6
sft:
  steps: 16
  batch_size: 4
train:
  steps: 2
  groups: 2
  group_size: 4
  repair_share: 0.5
