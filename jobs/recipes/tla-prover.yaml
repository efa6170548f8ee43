# TLA-Prover's method, paid for meaning: SFT on Diamond specifications, then repair GRPO on tasks whose descriptions
# determine their references, judged on the benchmark's 30 modules described in the same way.
#
# Hardware: 2 GPUs of 80 GB. The learner holds the MXFP4 weights as bfloat16: 20.9e9 x 2 bytes = 42 GB. A micro-batch
# of 8,192 tokens, recomputed, adds 24 layers x 8,192 x 2,880 x 2 bytes = 1.1 GB, plus one layer's activations.
# The engine keeps the quantised weights, 13 GB, and has the rest of its GPU for the cache.
model:
  name: openai/gpt-oss-20b
  lora: {rank: 8, alpha: 16, targets: [q_proj, k_proj, v_proj, o_proj]}
language:
  name: tla
  options: {timeout: 60}
data:
  sft: tla-prove-sft
  train: tla-exact
  validation: tla-exact
  test: tla-exact
  max_prompt_tokens: 4096
rollout:
  temperature: 0.5
  max_tokens: 4096
learner:
  micro_batch_tokens: 8192
placement:
  device: gpu
  learners: 1
sft:
  steps: 660 # 5 epochs
  batch_size: 8
  learning_rate: 1.0e-4
  schedule: cosine
train:
  steps: 300
  group_size: 4
  learning_rate: 3.0e-6
  loss: {variant: grpo, kl_weight: 0.02}
  repair_share: 0.5
  validate_every: 50
eval: {samples: 8, temperature: 0.5, greedy: true, corrections: 3}
