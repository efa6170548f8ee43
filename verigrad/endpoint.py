"""Samples from any server that speaks OpenAI's chat API, such as vLLM, Ollama or llama.cpp."""

import os
import random
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlsplit

import httpx2

from verigrad.errors import UserError
from verigrad.evaluation.chat import Completion
from verigrad.records import Message

OPENAI = "https://api.openai.com/v1"
TRANSIENT = {408, 409, 425, 429}
ABOUT_ONE_PROMPT = {400, 413, 422}
"""Such as a prompt that is too long. Other prompts may still be answered."""
LONGEST_PAUSE_S = 60.0
GIVE_UP_AFTER_FAILURES = 16


class RequestFailed(Exception):
    """One request got no answer."""


class Endpoint:
    """A Sampler. The key is in `key_variable`, or OPENAI_API_KEY for OpenAI itself and for OPENAI_BASE_URL.

    Without `model`, it uses the only one that the server lists.
    """

    def __init__(
        self,
        url: str,
        model: str | None = None,
        *,
        concurrency: int = 8,
        timeout: float = 600.0,
        retries: int = 4,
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
        self.model, self.concurrency, self.timeout, self.retries = model, concurrency, timeout, retries
        self.progress: Callable[[int], None] = lambda _: None
        """Told how many completions have just arrived."""
        self._key_variable, self._key = key_variable, _key_for(self.url, key_variable)

    def sample(
        self, chats: Sequence[list[Message]], n: int, temperature: float, max_tokens: int
    ) -> list[list[Completion]]:
        """One request for each completion, since some servers ignore `n`. Raises UserError if none is answered."""
        stop, failures, answered = threading.Event(), list[str](), threading.Event()
        limit = "max_completion_tokens" if self.url == OPENAI else "max_tokens"

        def complete(chat: list[Message]) -> Completion:
            body = {"model": self.model, "messages": chat, "temperature": temperature, limit: max_tokens}
            try:
                completion = _completion(self._request(client, "/chat/completions", body, stop))
            except RequestFailed as error:
                failures.append(str(error))
                if len(failures) >= GIVE_UP_AFTER_FAILURES and not answered.is_set():
                    stop.set()
                return Completion(str(error), "error")
            answered.set()
            self.progress(1)
            return completion

        threads = ThreadPoolExecutor(self.concurrency)
        with self._client() as client:
            try:
                self.model = self.model or self._only_model(client)
                flat = list(threads.map(complete, (chat for chat in chats for _ in range(n))))
            finally:
                stop.set()
                threads.shutdown(wait=False, cancel_futures=True)
        if failures and not answered.is_set():
            raise UserError(f"{self.url} gave no completion: {failures[0]}. Check the URL, the model and the server.")
        return [flat[start : start + n] for start in range(0, len(flat), n)]

    def _client(self) -> httpx2.Client:
        return httpx2.Client(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=httpx2.Timeout(self.timeout, connect=min(self.timeout, 10.0)),
            limits=httpx2.Limits(max_connections=self.concurrency),
        )

    def _only_model(self, client: httpx2.Client) -> str:
        try:
            models = [model["id"] for model in self._request(client, "/models", None, threading.Event())["data"]]
        except (RequestFailed, LookupError, TypeError) as error:
            raise UserError(f"Cannot list the models of {self.url}: {error}. Check the URL and the server.") from error
        if len(models) != 1:
            raise UserError(f"{self.url} serves {len(models)} models. Name one, such as {', '.join(models[:10])}.")
        return models[0]

    def _request(self, client: httpx2.Client, path: str, body: Any, stop: threading.Event) -> Any:
        problem, pause = "not sent, since earlier requests failed", 0.0
        for attempt in range(self.retries + 1):
            if stop.wait(pause):
                break
            pause = min(0.5 * 2**attempt * random.uniform(0.5, 1), LONGEST_PAUSE_S)
            try:
                response = client.request("POST" if body else "GET", self.url + path, json=body)
                if response.is_success:
                    return response.json()
            except (httpx2.RequestError, ValueError) as error:
                problem = f"{type(error).__name__}: {error}"
                continue
            status = response.status_code
            # Some servers quote the key that they refuse.
            said = response.text.replace(self._key, "***") if self._key else response.text
            problem = f"HTTP {status}: {' '.join(said.split())[:300]}"
            if status in ABOUT_ONE_PROMPT:
                break
            if status < 500 and status not in TRANSIENT:
                fix = f"Set {self._key_variable}." if status in (401, 403) else "Check the URL and the model's name."
                raise UserError(f"{self.url} answered {problem}. {fix}")
            if (asked := response.headers.get("Retry-After", "")).isdecimal():
                pause = min(float(asked), LONGEST_PAUSE_S)
        raise RequestFailed(problem)


def _key_for(url: str, variable: str) -> str:
    """OpenAI's key goes only where its owner has said that it may."""
    trusted = urlsplit(url)[:2] in [urlsplit(base)[:2] for base in (OPENAI, os.environ.get("OPENAI_BASE_URL", ""))]
    key = (os.environ.get(variable) or (os.environ.get("OPENAI_API_KEY", "") if trusted else "")).strip()
    if not (key.isascii() and key.isprintable()):
        raise UserError("The API key holds a character that no key has. Set it again.")
    return key


def _completion(reply: Any) -> Completion:
    try:
        choice = reply["choices"][0]
        # Null where a reasoning model spent all its tokens on thinking.
        text = (choice["message"].get("content") or "").encode(errors="replace").decode()
        return Completion(text, "length" if choice.get("finish_reason") == "length" else "stop")
    except (LookupError, TypeError, AttributeError) as error:
        raise RequestFailed(f"the reply is no chat completion: {str(reply)[:200]}") from error
