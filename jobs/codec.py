"""Between text and token ids. Sampled ids are decoded for the checker, and never encoded again."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import transformers

from verigrad.errors import UserError
from verigrad.models import read_config
from verigrad.records import Message

HARMONY_FINAL = "<|channel|>final<|message|>"


class Codec:
    def __init__(self, folder: Path) -> None:
        try:
            self._tokenizer = tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0].removesuffix(" from one of: ")
            raise UserError(f"Cannot load the tokenizer in {folder} ({cause}). Save it beside the model.") from None
        if not tokenizer.chat_template:
            raise UserError("model.name: this model has no chat template. Use its instruction-tuned version.")
        generation = folder / "generation_config.json"
        configured = (json.loads(generation.read_text()) if generation.exists() else read_config(folder)).get(
            "eos_token_id"
        )
        stop_ids = [tokenizer.eos_token_id, *(configured if isinstance(configured, list) else [configured])]
        self.stop_ids = tuple(dict.fromkeys(token for token in stop_ids if token is not None))
        special = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
        self._special = re.compile("|".join(map(re.escape, special)))
        self._harmony_final = self._encode(HARMONY_FINAL) if "<|channel|>" in special else None

    def prompt_ids(self, chat: Sequence[Message]) -> list[int]:
        return self._encode(self._render(chat, add_generation_prompt=True))

    def solution_ids(self, chat: Sequence[Message], solution: str) -> list[int]:
        """What the model should say after the chat's prompt, up to and with its stop token."""
        prompt = self._render(chat, add_generation_prompt=True)
        whole = self._render([*chat, Message(role="assistant", content=solution)], add_generation_prompt=False)
        ids = self._encode(whole.removeprefix(prompt) if whole.startswith(prompt) else self._as_text(solution))
        end = next((index for index, token in enumerate(ids) if token in self.stop_ids), None)
        return [*ids, self.stop_ids[0]] if end is None else ids[: end + 1]

    def text(self, token_ids: list[int]) -> str:
        """What the checker judges. In the harmony format, that is the final channel alone."""
        if marker := self._harmony_final:
            ends = (end for end in range(len(token_ids), 0, -1) if token_ids[end - len(marker) : end] == marker)
            token_ids = token_ids[next(ends, len(token_ids)) :]
        return str(self._tokenizer.decode(token_ids, skip_special_tokens=True, clean_up_tokenization_spaces=False))

    def _render(self, chat: Sequence[Message], add_generation_prompt: bool) -> str:
        messages = [{**message, "content": self._as_text(message["content"])} for message in chat]
        return str(
            self._tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=add_generation_prompt)
        )

    def _as_text(self, content: str) -> str:
        """Breaks up any special token that is spelt out, so that a task or a sample cannot end its own turn."""
        return self._special.sub(lambda match: f"{match[0][:1]} {match[0][1:]}", content)

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))
