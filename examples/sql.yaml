# Trains on a language of your own. Run it from the project's root: verigrad train examples/sql.yaml
model:
  name: HuggingFaceTB/SmolLM2-135M-Instruct
language:
  name: examples.sql_language:Sql
  options:
    timeout: 2
    wrong_reward: 0.2
    prompt_template: "{request}\nWrite only the query."
data:
  train: examples/sql_tasks.jsonl
rollout:
  max_tokens: 48
sft:
  steps: 4
  batch_size: 4
  learning_rate: 2.0e-3
train:
  steps: 2
  groups: 2
  group_size: 4
