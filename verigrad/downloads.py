"""Takes a download from the Hugging Face hub or GitHub through an outage or a rate limit.

The hub's library has a policy for this, which heeds `Retry-After` and the hub's own rate-limit headers. It applies it
to some of its requests alone, and for 23 seconds. Here it is applied to whichever request failed.
"""

import errno
import urllib.error
from collections.abc import Callable, Iterator
from contextlib import suppress
from http.client import IncompleteRead
from typing import TypeVar

import httpx2
from huggingface_hub import constants
from huggingface_hub.errors import OfflineModeIsEnabled
from huggingface_hub.utils import http_stream_backoff

from verigrad.errors import UserError

Result = TypeVar("Result")

PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
FIRST_PAUSE_S, LONGEST_PAUSE_S = 1.0, 15.0
RETRIES = 12
"""Over two minutes."""
RETRIES_IN_MID_RUN = 45
"""Over ten minutes."""
RETRIES_WITHOUT_NETWORK = 1
ROUNDS = 5
_CUT_SHORT = (httpx2.TransportError, IncompleteRead, ConnectionError, TimeoutError)  # Xet raises the last two
_DISK_ERRORS = (errno.EROFS, errno.EACCES, errno.EPERM, errno.ENOTDIR, errno.ENOSPC, errno.EDQUOT)
_NO_NETWORK = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, httpx2.UnsupportedProtocol)


def patiently(download: Callable[[], Result], *, url: str | None = None, in_mid_run: bool = False) -> Result:
    """`url` is what the download asks for, unless it uses the hub's library.

    A server that cannot be reached at all gets patience only `in_mid_run`, when it is known to have answered before.
    """
    for _ in range(ROUNDS - 1):
        try:
            return download()
        except Exception as error:
            cause = next(filter(_may_pass, _causes(error)), None)
            if cause is None:
                raise
            is_offline = isinstance(cause, _NO_NETWORK) or type(cause) is urllib.error.URLError
            retries = RETRIES_IN_MID_RUN if in_mid_run else RETRIES_WITHOUT_NETWORK if is_offline else RETRIES
            if not _answers_again(_request(cause, url), retries):
                raise
    return download()


def blame_hub_cache(error: Exception) -> None:
    """Raises UserError if a download from the hub failed on this machine's disk."""
    for cause in _causes(error):
        if isinstance(cause, OSError) and cause.errno in _DISK_ERRORS:
            raise UserError(
                f"Cannot write in {constants.HF_HUB_CACHE}: {cause.strerror}. "
                "Make room, or set HF_HOME to a folder that you may write in."
            ) from error


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, urllib.error.HTTPError):
        return error.code in PASSING_STATUSES
    if isinstance(response := getattr(error, "response", None), httpx2.Response):
        return response.status_code in PASSING_STATUSES
    return isinstance(error, (*_CUT_SHORT, urllib.error.URLError)) and not isinstance(error, OfflineModeIsEnabled)


def _request(error: BaseException, url: str | None) -> httpx2.Request | None:
    if url:
        return httpx2.Request("GET", url)
    with suppress(AttributeError, RuntimeError):
        return getattr(error, "response", error).request  # type: ignore[union-attr]
    return None


def _answers_again(request: httpx2.Request | None, retries: int) -> bool:
    """Repeats the request until it gets a lasting answer, whose body is left unread."""
    if request is None:
        return True
    policy = {"max_retries": retries, "base_wait_time": FIRST_PAUSE_S, "max_wait_time": LONGEST_PAUSE_S}
    try:
        with http_stream_backoff(
            request.method,  # type: ignore[arg-type]
            str(request.url),
            headers=request.headers,
            timeout=30,
            follow_redirects=False,
            retry_on_status_codes=PASSING_STATUSES,
            **policy,  # type: ignore[arg-type]
        ):
            return True
    except (OSError, httpx2.HTTPError):
        return False
