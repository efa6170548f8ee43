"""Tells a model's answer from a reply that only looks like one."""

from typing import Any

from verigrad.evaluation.chat import Completion

FINISHED = {None, "stop", "eos", "eos_token", "end_turn", "stop_sequence", "tool_calls", "function_call", "repetition"}
CUT_OFF = {"length", "max_tokens", "model_length"}
ABORTED = ("abort", "error")
"""As when vLLM is paused or shuts down. The next try may succeed."""


def was_aborted(reply: Any) -> bool:
    try:
        return reply["choices"][0]["finish_reason"] in ABORTED
    except (LookupError, TypeError):
        return False


def chat_completion(reply: Any) -> Completion:
    try:
        choice, usage = reply["choices"][0], reply.get("usage") or {}
        counts = usage.get("completion_tokens"), usage.get("prompt_tokens")
        return _completion(choice["message"].get("content"), choice.get("finish_reason"), *counts)
    except (LookupError, TypeError, AttributeError):
        return _garbled(reply)


def ollama_completion(reply: Any) -> Completion:
    try:
        reason = reply.get("done_reason") if reply["done"] else "unfinished"
        return _completion(
            reply["message"].get("content"), reason, reply.get("eval_count"), reply.get("prompt_eval_count")
        )
    except (LookupError, TypeError, AttributeError):
        return _garbled(reply)


def _completion(content: Any, reason: Any, *counts: Any) -> Completion:
    tokens = [count if isinstance(count, int) else None for count in counts]
    if reason not in FINISHED | CUT_OFF:
        return Completion(f"The server withheld the answer: its finish reason is {reason!r:.100}.", "error", *tokens)
    # Null where a reasoning model spent all its tokens on thinking.
    text = (content or "").encode(errors="replace").decode()
    return Completion(text, "length" if reason in CUT_OFF else "stop", *tokens)


def _garbled(reply: Any) -> Completion:
    return Completion(f"The reply is no chat completion: {reply!r:.200}", "error")
