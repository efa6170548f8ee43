# From Reasoning to Code: GRPO on GSM8K with SWI-Prolog as the reward, with no KL term and no length reward.
# It pays for computing the answer. prolog-paper has the paper's own rewards.
#
# Hardware: 2 GPUs of 40 GB, or one of 80 GB. Learner and engine each hold 7.6e9 x 2 bytes = 15 GB of weights.
# The adapter has 81e6 parameters, and with its optimiser takes 16 bytes for each: 1.3 GB. A micro-batch of 4,096
# tokens, recomputed, adds 28 layers x 4,096 x 3,584 x 2 bytes = 0.8 GB, plus one layer's activations.
model:
  name: Qwen/Qwen2.5-Coder-7B-Instruct
  lora: {rank: 32, alpha: 32}
language:
  name: prolog
data:
  train: gsm8k
  validation: gsm8k
  test: gsm8k
  shots: 1
  max_prompt_tokens: 2048
rollout:
  max_tokens: 1024
learner:
  max_grad_norm: 0.1
placement:
  device: gpu
train:
  steps: 1500
  group_size: 8
  learning_rate: 5.0e-6
  schedule: cosine
  warmup_share: 0.1
  loss: {variant: grpo}
  validate_every: 250
eval: {samples: 4, k: [4], temperature: 0.1}
