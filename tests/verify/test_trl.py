import pytest

from verigrad.languages.programs.template import render
from verigrad.trl import RewardFunction

QUESTION = "Nine eggs sell for 2 dollars each. How many dollars?"
RIGHT, WRONG = (render("Multiply.", f"(defun f () ({operator} 9 2))", "(f)") for operator in "*+")
FORMAT_BONUS = 6 * 0.02 + 0.05


def test_plain_and_conversational_completions_are_paid_alike():
    logged = {}
    others = {"answer": ["Nine times two.\n#### 18", "18"], "completion_ids": [[1], [2]], "trainer_state": object()}
    chats = [[{"role": "assistant", "content": text}] for text in (RIGHT, WRONG)]
    turns = [("user", "What is 40 and 70?"), ("assistant", "110"), ("user", QUESTION)]
    one_shot = [{"role": role, "content": text} for role, text in turns]
    with RewardFunction("lisp", workers=1) as reward:
        plain = reward(prompts=[QUESTION] * 2, completions=[RIGHT, WRONG], log_metric=logged.__setitem__, **others)
        conversational = reward(prompts=[one_shot] * 2, completions=chats, **others)
    assert plain == conversational == pytest.approx([1 + FORMAT_BONUS, -1 + FORMAT_BONUS])
    assert (logged["verigrad_lisp/correct"], logged["verigrad_lisp/fault"]) == (0.5, 0)


def test_a_fault_is_no_score():
    with RewardFunction("tests.pool.scripted:Scripted", workers=1) as reward:
        assert reward(prompts=["p", "p"], completions=["break", "fine"]) == [None, 1.0]


def test_a_real_trainer_takes_a_step_with_it(tmp_path):
    trl = pytest.importorskip("trl")
    from datasets import Dataset
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    # Whole programs are single tokens, so that a random model writes right and wrong ones.
    words = ["<eos>", "?", RIGHT, WRONG]
    backend = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, unk_token="?"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    settings = {"max_steps": 1, "num_generations": 32, "per_device_train_batch_size": 32, "max_completion_length": 1}
    with RewardFunction("lisp", workers=1) as reward:
        trainer = trl.GRPOTrainer(
            LlamaForCausalLM(LlamaConfig(vocab_size=len(words), bos_token_id=None, eos_token_id=0, **sizes)),
            reward_funcs=reward,
            args=trl.GRPOConfig(
                tmp_path, use_cpu=True, bf16=False, report_to=[], logging_steps=1, save_strategy="no", **settings
            ),
            train_dataset=Dataset.from_dict({"prompt": [QUESTION], "answer": ["18"]}),
            processing_class=PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<eos>", pad_token="<eos>"),
        )
        trainer.train()
    step = trainer.state.log_history[0]
    right, wrong, error = (step[f"verigrad_lisp/{status}"] for status in ("correct", "wrong", "error"))
    assert min(right, wrong, step["grad_norm"]) > 0
    expected = right - wrong + FORMAT_BONUS * (right + wrong) - 1.5 * error
    assert step["rewards/verigrad_lisp/mean"] == pytest.approx(expected)
