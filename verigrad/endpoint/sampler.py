"""Asks a server for the same distribution that a local engine samples from, as far as the server allows."""

import asyncio
import logging
import re
import threading
from collections.abc import Coroutine, Sequence
from concurrent.futures import Future
from functools import cache
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx2

from verigrad.endpoint.client import OPENAI, Client, NotFound, Refused, Unanswered
from verigrad.endpoint.replies import chat_completion, ollama_completion
from verigrad.errors import UserError
from verigrad.evaluation.chat import Completion
from verigrad.evaluation.flow import Ask, StreamingSampler
from verigrad.records import Message

log = logging.getLogger(__name__)
Result = TypeVar("Result")

NEUTRAL = {"top_p": 1.0, "top_k": 0, "min_p": 0.0, "presence_penalty": 0.0, "frequency_penalty": 0.0}
"""Left unsaid, vLLM takes these from the model's generation_config.json. Ollama and llama.cpp have their own."""
NEUTRAL_BY_ANY_NAME = NEUTRAL | {"repetition_penalty": 1.0, "repeat_penalty": 1.0}
OLLAMA_CONTEXT = 4096
"""Its default on a GPU of under 24 GiB. What does not fit is dropped from the prompt, without a word."""
GIVE_UP_AFTER_FAILURES = 16


class Endpoint(StreamingSampler):
    """The key is in `key_variable`, or OPENAI_API_KEY for OpenAI itself and for OPENAI_BASE_URL.

    Without `model`, it uses the only one that the server lists. A failed request gets `retries` more tries, and a
    server that is limiting its rate or restarting gets `patience` seconds.
    """

    draws_groups = False  # some servers ignore `n`

    def __init__(
        self,
        url: str,
        model: str | None = None,
        *,
        concurrency: int = 8,
        timeout: float = 600.0,
        retries: int = 4,
        patience: float = 120.0,
        key_variable: str = "VERIGRAD_API_KEY",
    ) -> None:
        try:
            parts = httpx2.URL(url)
        except httpx2.InvalidURL as error:
            raise UserError(f"The endpoint is no valid URL: {error}.") from error
        if parts.scheme not in ("http", "https") or not parts.host or parts.userinfo or parts.query:
            raise UserError(f"Give the endpoint as in http://localhost:11434/v1, and any key in {key_variable}.")
        base = url.rstrip("/").removesuffix("/chat/completions")
        self.url = base if urlsplit(base).path else f"{base}/v1"
        self.model, self.concurrency = model, concurrency
        self.refused: set[str] = set()
        """The parameters that the server has refused, and that are no longer sent."""
        if self.url == OPENAI:
            self.refused = {"max_tokens", "top_k", "min_p", "repetition_penalty", "repeat_penalty"}
        self._client = Client(self.url, key_variable, timeout, retries, patience)
        self._failures_in_a_row = 0
        self._is_ollama, self._has_ollama_api, self._ollama_context = False, True, OLLAMA_CONTEXT

    @property
    def capacity(self) -> int:
        return self.concurrency

    def model_name(self) -> str:
        self.model = self.model or _start(self._only_model()).result()
        return self.model

    def submit(self, ask: Ask) -> Future[list[Completion]]:
        """Cancelling the future closes its connection."""
        self.model_name()
        return _start(self._complete(ask))

    def sample(
        self, chats: Sequence[list[Message]], n: int, temperature: float, max_tokens: int
    ) -> list[list[Completion]]:
        """Raises UserError if none is answered."""
        groups = super().sample(chats, n, temperature, max_tokens)
        if groups and all(completion.finish_reason == "error" for group in groups for completion in group):
            raise self._no_completion(groups[0][0].text)
        return groups

    async def _only_model(self) -> str:
        try:
            models = [str(model["id"]) for model in (await self._client.request("/models"))["data"]]
        except (Unanswered, LookupError, TypeError) as error:
            raise UserError(f"Cannot list the models of {self.url}: {error}. Check the URL and the server.") from error
        if len(models) != 1:
            raise UserError(f"{self.url} serves {len(models)} models. Name one, such as {', '.join(models[:10])}.")
        return models[0]

    async def _complete(self, ask: Ask) -> list[Completion]:
        try:
            completion = await self._from_ollama(ask) if self._is_ollama else await self._from_any_server(ask)
        except Refused as error:
            return [Completion(str(error), "error")]
        except Unanswered as error:
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= GIVE_UP_AFTER_FAILURES:
                self._failures_in_a_row = 0
                raise self._no_completion(str(error)) from error
            return [Completion(str(error), "error")]
        self._failures_in_a_row = 0
        return [completion]

    def _no_completion(self, problem: str) -> UserError:
        return UserError(f"{self.url} gave no completion: {problem}. Check the URL, the model and the server.")

    async def _from_any_server(self, ask: Ask) -> Completion:
        reply = await self._chat(ask)
        if isinstance(reply, dict) and reply.get("system_fingerprint") == "fp_ollama":
            self._is_ollama = True
            return await self._from_ollama(ask)
        return chat_completion(reply)

    async def _chat(self, ask: Ask) -> Any:
        """Leaves out each parameter that the server objects to. That is remembered only if it helps."""
        left_out = set(self.refused)
        while True:
            limit = "max_completion_tokens" if "max_tokens" in left_out else "max_tokens"
            sampling = NEUTRAL_BY_ANY_NAME | {"temperature": ask.temperature, limit: ask.max_tokens}
            sent = {name: value for name, value in sampling.items() if name not in left_out}
            if "temperature" in left_out and ask.temperature != 1 and not ask.any_temperature:
                sent["temperature"] = ask.temperature
            try:
                reply = await self._client.request(
                    "/chat/completions", {"model": self.model, "messages": ask.chat} | sent
                )
                break
            except Refused as refusal:
                if not (objections := self._objections(refusal, ask) & sent.keys()):
                    raise
                left_out |= objections
        if "temperature" in left_out - self.refused and ask.temperature != 1:
            log.warning("%s takes no temperature, so it samples at its own.", self.model)
        self.refused |= left_out
        return reply

    def _objections(self, refusal: Refused, ask: Ask) -> set[str]:
        words = set(re.findall(r"\w+", refusal.said))
        if neutral := words & NEUTRAL_BY_ANY_NAME.keys():
            return neutral
        if "max_completion_tokens" in words and re.search("supported|instead", refusal.said, re.I):
            return {"max_tokens"}
        if "temperature" not in words or not re.search("support|deprecated|only", refusal.said, re.I):
            return set()
        if ask.temperature != 1 and not ask.any_temperature:
            raise UserError(
                f"{self.model} cannot be measured at temperature {ask.temperature:g}. {refusal} "
                "Use temperature 1, without a greedy sample."
            )
        return {"temperature"}

    async def _from_ollama(self, ask: Ask) -> Completion:
        """Only its own API can set the context, and forbid cutting the prompt."""
        prompt_tokens = sum(len(message["content"].encode(errors="replace")) // 2 + 16 for message in ask.chat)  # ample
        if self._has_ollama_api:
            while self._ollama_context < prompt_tokens + ask.max_tokens:
                self._ollama_context *= 2  # and never less again, since each change reloads the model
            options = NEUTRAL | {"repeat_penalty": 1.0, "temperature": ask.temperature}
            options |= {"num_predict": ask.max_tokens, "num_ctx": self._ollama_context}
            body: dict[str, Any] = {"model": self.model, "messages": ask.chat, "options": options}
            body |= {"stream": False, "truncate": False, "shift": False}
            try:
                return ollama_completion(await self._client.request(f"{self.url.removesuffix('/v1')}/api/chat", body))
            except NotFound:
                self._has_ollama_api = False
        completion = chat_completion(await self._chat(ask))
        if prompt_tokens + (completion.tokens or ask.max_tokens) > OLLAMA_CONTEXT:
            return Completion("Ollama may have cut this prompt. Give its own address, not a proxy's.", "error")
        return completion


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """On a daemon thread, so that no request in flight delays the end of the process."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="endpoints", daemon=True).start()
    return loop


def _start(coroutine: Coroutine[Any, Any, Result]) -> Future[Result]:
    return asyncio.run_coroutine_threadsafe(coroutine, _loop())
