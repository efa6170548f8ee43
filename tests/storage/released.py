"""What the runs in format-1-real/ stand on. Verigrad 0.1.0 wrote them by COMMANDS, until SIGTERM came in GRPO."""

import json

from tests.tiny import save_tiny, spell_phrases

_TINY = [
    *("model.name=model", "model.dtype=float32", "model.lora={rank: 1, alpha: 2, targets: [o_proj]}"),
    *("rollout.engine=transformers", "rollout.max_tokens=4", "placement.threads=1", "placement.verifiers=1"),
    *("run.tensorboard=false", "run.keep_checkpoints=1", "data.test.limit=2", "data.max_prompt_tokens=1000"),
    *("sft.steps=1", "sft.batch_size=1", "train.steps=5", "train.groups=2", "train.max_staleness=1"),
]
COMMANDS = {
    "smoke": ["smoke", *_TINY, "data.sft=tla-generated", "data.train=tasks.jsonl"],
    "prolog-laptop": ["prolog-laptop", *_TINY],
}
_MODULE = (
    "\n---- MODULE M ----\nEXTENDS Naturals\nVARIABLE x\nInit == x = 0\nNext == x' = {}\nTypeOK == x \\in 0..3\n====\n"
)
_PHRASES = [_MODULE.format("(x + 1) % 4"), _MODULE.format("x + 1"), "<reasoning>\n", "<code>\n"]


def save_inputs(folder):
    """TLA+ tasks with no reference, and a random model whose spare tokens are whole phrases, so that rewards differ."""
    prompts = ["Model a dial.", "Describe a lift with four floors.", "Specify the seasons of the year."]
    (folder / "tasks.jsonl").write_text("\n".join(json.dumps({"prompt": prompt}) for prompt in prompts))
    spell_phrases(save_tiny(folder / "model"), [_PHRASES[n % 4] + " " * (n // 4) for n in range(60)])
