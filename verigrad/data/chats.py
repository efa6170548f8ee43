"""Finds the question and the reply in a chat: OpenAI's {role, content} or ShareGPT's {from, value}."""

import re
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from verigrad.data.cells import unpacked
from verigrad.errors import UserError

ROLES = {"human": "user", "gpt": "assistant", "chatgpt": "assistant", "model": "assistant", "bot": "assistant"}
SPEAKER, WORDS = {"role", "from"}, {"content", "value", "tool_calls"}
CHAT_AS_TEXT = re.compile(r"""\s*\[\s*\{\s*["'](role|content|from|value)["']\s*:""")


@dataclass(frozen=True, slots=True)
class Exchange:
    """How a chat ends."""

    question: str
    reply: str | None
    """The last words of the assistant, if they come after the question."""
    follows_others: bool
    has_system_turn: bool


def is_chat(value: Any) -> bool:
    if isinstance(value, str):
        return bool(CHAT_AS_TEXT.match(value))
    if not (isinstance(value, list) and all(isinstance(turn, dict) and turn.keys() & SPEAKER for turn in value)):
        return False
    # An answer in JSON may be a list too, such as `[]` or a graph's edges.
    return any(turn.keys() & WORDS and _role(turn) in ("system", "user", "assistant") for turn in value)


def last_exchange(chat: Any) -> Exchange:
    if not isinstance(turns := unpacked(chat), list) or not is_chat(turns):
        raise UserError("the chat is not a JSON list of {role, content}. Save the file as JSONL or Parquet")
    spoken = (turn for turn in turns if _role(turn) in ("user", "assistant"))
    runs = [(role, list(run)) for role, run in groupby(spoken, _role)]
    reply = _words(runs.pop()[1][-1]) if runs and runs[-1][0] == "assistant" else None
    question = "\n\n".join(map(_words, runs.pop()[1])) if runs else ""
    return Exchange(question, reply, bool(runs), any(_role(turn) in ("system", "developer") for turn in turns))


def reply_in(value: Any) -> Any:
    """A chat's last reply. Anything else stays as it is."""
    turns = unpacked(value)
    return (last_exchange(turns).reply or "") if isinstance(turns, list) and is_chat(turns) else value


def _role(turn: dict[str, Any]) -> str:
    role = str(turn.get("role") or turn.get("from")).lower()
    return ROLES.get(role, role)


def _words(turn: dict[str, Any]) -> str:
    content = turn.get("content") or turn.get("value") or ""
    parts = content if isinstance(content, list) else [content]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    if not all(isinstance(text, str) for text in texts):
        raise UserError("a turn of the chat holds something other than text, such as an image. Remove it")
    return "\n".join(map(str, texts))
