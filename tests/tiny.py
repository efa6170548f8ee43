"""Tiny random-weight models, with a byte-level tokenizer, that need no download."""

import json

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

SPECIAL = ["<|start|>", "<|stop|>"]
VOCABULARY = 320
STOP = 1
TEMPLATE = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|stop|>{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)
EXTRAS = {
    "llama": {"tie_word_embeddings": True},
    "mistral": {"sliding_window": 7},
    "qwen2": {"use_sliding_window": True, "sliding_window": 7, "max_window_layers": 1},
    "qwen3": {},
    "gpt_oss": {"sliding_window": 7, "num_local_experts": 4, "num_experts_per_tok": 2},
}


def tiny_model(architecture="llama", seed=0, dtype=torch.float32, **changes):
    shape = {
        "vocab_size": VOCABULARY,
        "hidden_size": 64,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 64,
        "initializer_range": 0.1,
        "bos_token_id": 0,
        "eos_token_id": STOP,
        "pad_token_id": None,
    }
    config = transformers.AutoConfig.for_model(architecture, **shape | EXTRAS[architecture] | changes)
    torch.manual_seed(seed)
    return transformers.AutoModelForCausalLM.from_config(config, dtype=dtype, attn_implementation="eager").eval()


def tiny_tokenizer(special=SPECIAL, template=TEMPLATE):
    tokens = [*special, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokens += [f"w{number}" for number in range(VOCABULARY - len(tokens))]
    tokenizer = Tokenizer(models.BPE({token: number for number, token in enumerate(tokens)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(special)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token=special[1], chat_template=template
    )


def save_tiny(folder, architecture="llama", **changes):
    tiny_model(architecture, **changes).save_pretrained(folder)
    tiny_tokenizer().save_pretrained(folder)
    return folder


def spell_phrases(folder, phrases):
    """Turns up to 60 spare tokens of a saved model into whole phrases."""
    path = folder / "tokenizer.json"
    tokenizer, bytewise = (
        json.loads(path.read_text()),
        pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
    )
    vocabulary = tokenizer["model"]["vocab"]
    for number, phrase in enumerate(phrases):
        [(token, _)] = bytewise.pre_tokenize_str(phrase)
        vocabulary[token] = vocabulary.pop(f"w{number}")
    path.write_text(json.dumps(tokenizer))
    return folder


def plain_logprobs(model, prompt_ids, completion_ids, temperature=1.0):
    """The textbook way: one unpacked row, and all its logits."""
    logits = model(torch.tensor([prompt_ids + completion_ids])).logits[0, len(prompt_ids) - 1 : -1].float()
    return (logits / temperature).log_softmax(-1)[range(len(completion_ids)), completion_ids]
