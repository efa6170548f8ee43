"""Requests to one server. OpenAI's client repeats those that fail, and picks the pauses. This says when to give up."""

import ipaddress
import logging
import os
import time
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai

from verigrad.endpoint.replies import was_aborted
from verigrad.errors import UserError

log = logging.getLogger(__name__)

OPENAI = "https://api.openai.com/v1"
ABOUT_ONE_PROMPT = {400, 413, 422}
"""Such as a prompt that is too long. Other prompts may still be answered."""
UNAVAILABLE = {429, 502, 503, 529}
"""About the server, whatever the prompt. Such a time is waited out, and is never a sample's fault."""
PLAIN_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-type", "content-length", "user-agent"}
NOTICE_SECONDS = 60.0


class Unanswered(openai.OpenAIError):
    """One request failed, and others may succeed. As one of the client's own errors, it ends the retries."""


class Refused(Unanswered):
    """The server objects to something in this request."""

    def __init__(self, problem: str, said: str) -> None:
        super().__init__(problem)
        self.said = said


class NotFound(UserError):
    """The server has no such path or model."""


class _Unavailable(openai.OpenAIError):
    """It has been for too long."""


@dataclass
class _Call:
    failures: int = 0
    waiting_since: float | None = None


_CALL: ContextVar[_Call] = ContextVar("call")


class Client:
    def __init__(self, url: str, key_variable: str, timeout: float, retries: int, patience: float) -> None:
        self._url, self._key_variable, self._retries, self._patience = url, key_variable, retries, patience
        known = (OPENAI, os.environ.get("OPENAI_BASE_URL", ""))
        self._is_openais = urlsplit(url)[:2] in [urlsplit(base)[:2] for base in known]
        self._key = (os.environ.get(key_variable) or self._is_openais * os.environ.get("OPENAI_API_KEY", "")).strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise UserError("The API key holds a character that no key has. Set it again.")
        self._reached = False
        self._next_notice = 0.0
        self._openai = openai.AsyncOpenAI(
            base_url=url,
            api_key=self._key or "none",
            max_retries=10_000,
            timeout=httpx2.Timeout(timeout, connect=min(timeout, 10.0)),
            http_client=_Watched(self, _is_loopback(url)),
        )

    async def request(self, url: str, body: dict[str, Any] | None = None) -> Any:
        """The reply's JSON. Raises Unanswered, or UserError where no other request would fare better."""
        _CALL.set(_Call())
        try:
            if body is None:
                return (await self._openai.get(url, cast_to=httpx2.Response)).json()
            return (await self._openai.post(url, body=body, cast_to=httpx2.Response)).json()
        except _Unavailable as error:
            raise UserError(f"{self._url} gave no answer: {error}. Check the URL and the server.") from error
        except openai.APIStatusError as error:
            status, problem = error.status_code, self._problem(error.response)
            if status in ABOUT_ONE_PROMPT:
                raise Refused(problem, error.response.text) from None
            if status in UNAVAILABLE:  # it asks for a longer pause than the client grants
                fix = "Try again later."
            else:
                fix = f"Set {self._key_variable}." if status in (401, 403) else "Check the URL and the model's name."
            raise (NotFound if status in (404, 405) else UserError)(f"{self._url} answered {problem}. {fix}") from None
        except openai.APIError as error:
            raise Unanswered(f"{type(error).__name__}: {error.__cause__ or error}") from error

    def restrict(self, headers: httpx2.Headers) -> None:
        """The client adds an organisation and other headers from the environment, which are meant for OpenAI."""
        for name in () if self._is_openais else set(headers) - PLAIN_HEADERS:
            del headers[name]
        headers.pop("Authorization", None)
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"

    def note_error(self, error: httpx2.RequestError) -> None:
        problem = f"{type(error).__name__}: {error}".removesuffix(": ")
        if not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
            self._count_failure(Unanswered(problem))
        elif self._reached:
            self._wait_out(problem)
        else:  # most likely a wrong URL
            self._count_failure(_Unavailable(problem))

    def note_response(self, response: httpx2.Response) -> None:
        self._reached = True
        if response.is_success and _is_broken(response):
            self._count_failure(Unanswered(f"the server broke off its answer. {self._problem(response)}"))
            response.status_code = 500  # so that the client repeats it
        elif response.status_code in UNAVAILABLE:
            if "insufficient_quota" in response.text:
                raise _Unavailable(self._problem(response))
            self._wait_out(self._problem(response))
        elif response.status_code >= 500 or response.status_code in (408, 409):
            self._count_failure(Unanswered(self._problem(response)))

    def _count_failure(self, error: Exception) -> None:
        call = _CALL.get()
        call.failures += 1
        if call.failures > self._retries:
            raise error

    def _wait_out(self, problem: str) -> None:
        call, now = _CALL.get(), time.monotonic()
        call.waiting_since = call.waiting_since or now
        if now - call.waiting_since >= self._patience:
            raise _Unavailable(f"{problem}, for {self._patience:.0f} s")
        if now >= self._next_notice:
            self._next_notice = now + NOTICE_SECONDS
            log.warning("Waiting for %s: %s", self._url, problem)

    def _problem(self, response: httpx2.Response) -> str:
        said = response.text.replace(self._key, "***") if self._key else response.text  # some quote a refused key
        return f"HTTP {response.status_code}: {''.join(filter(str.isprintable, ' '.join(said.split())[:300]))}"


class _Watched(httpx2.AsyncClient):
    """Shows each try to its owner. It follows no redirect, and reaches this machine without a proxy."""

    def __init__(self, owner: Client, is_loopback: bool) -> None:
        direct = dict.fromkeys(("http://", "https://", "all://")) if is_loopback else None
        super().__init__(mounts=direct, limits=httpx2.Limits(max_connections=None))
        self._owner = owner

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        self._owner.restrict(request.headers)
        try:
            response = await super().send(request, **options)
            await response.aread()
        except httpx2.RequestError as error:
            self._owner.note_error(error)
            raise
        self._owner.note_response(response)
        return response


def _is_broken(response: httpx2.Response) -> bool:
    try:
        return was_aborted(response.json())
    except ValueError:
        return True


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
