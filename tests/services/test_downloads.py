"""Data from the hub and from GitHub, under the same policy as models."""

import hashlib
import socket
from dataclasses import replace

import pytest

from tests.data.servers import serving
from tests.hub import RATE_LIMITED, UNAVAILABLE
from verigrad.data import catalog, files
from verigrad.errors import UserError

ROWS = b'{"question": "What is 1 plus 2?", "answer": 3}\n'
ORIGIN = replace(catalog.TLA_BENCHMARK, blob=hashlib.sha1(b"blob %d\0%b" % (len(ROWS), ROWS)).hexdigest())


@pytest.mark.parametrize("call", ["/api/", "/tree/", "test.jsonl"])
@pytest.mark.parametrize("failure", [UNAVAILABLE, RATE_LIMITED], ids=["503", "429"])
def test_a_data_set_arrives_through_failures_of_any_call(hub, tmp_path, call, failure):
    (tmp_path / "test.jsonl").write_bytes(ROWS)
    (tmp_path / "README.md").write_text("Sums.")
    hub.push("me/sums", tmp_path)
    hub.failure = lambda request: call in request.path and len(hub.pauses) < 9 and failure
    [path] = files.hub_files("hf://me/sums", None, "test")
    assert path.read_bytes() == ROWS and len(hub.pauses) == 9


@pytest.mark.parametrize(
    ("failure", "pauses"),
    [
        (UNAVAILABLE, [1, 2, 4]),
        ((429, b"", {"Retry-After": 30}), [31, 31, 31]),
        ((200, ROWS[:5], {"Content-Length": len(ROWS)}), []),
    ],
    ids=["outage", "rate limit", "cut short"],
)
def test_a_published_file_arrives_through_failures(hub, monkeypatch, failure, pauses):
    replies = [failure] * 4
    with serving(lambda _: replies.pop() if replies else (200, ROWS)) as url:
        monkeypatch.setenv("VERIGRAD_DATA_MIRROR", url)
        assert files.download(ORIGIN).read_bytes() == ROWS
    assert hub.pauses == pauses


def test_without_a_network_the_refusal_is_quick(hub, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("VERIGRAD_DATA_MIRROR", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(UserError, match="Check the network"):
            files.download(ORIGIN)
    assert hub.pauses == [1]
