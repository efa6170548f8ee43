"""The S3 server behind a gateway that fails as Amazon's and Google's do."""

import hashlib
import random

import pytest

from tests.s3 import Gateway
from verigrad.errors import UserError
from verigrad.storage.store import open_store


@pytest.fixture
def gateway(s3, monkeypatch):
    gateway = Gateway(s3)
    with gateway.open() as variables:
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield gateway


@pytest.mark.parametrize("failure", [(500, "InternalError"), (503, "SlowDown"), (400, "RequestTimeout")])
def test_only_a_part_that_fails_is_sent_again(s3, gateway, failure):
    gateway.fail_one_part_in(15, *failure)
    store, data = open_store(s3.new_url(), patience=0), random.Random(0).randbytes(2**20 + 1) * 159
    store.write("weights", data)
    assert (gateway.seen["part"], gateway.refused["part"]) == (21, 1)
    assert store.read("weights") == data


@pytest.mark.parametrize("failure", [(409, "OperationAborted"), (409, "ConditionalRequestConflict"), (429, "Busy")])
def test_a_passing_refusal_of_any_request_is_waited_out(s3, gateway, failure):
    gateway.refusal = lambda kind, _: failure if kind != "HEAD" and gateway.seen[kind] % 2 else None
    store = open_store(s3.new_url())
    store.write("draft", b"data")
    store.move("draft", "file")
    assert (store.keys(), store.read("file")) == (["file"], b"data")
    assert set(gateway.refused) == {"PUT", "GET", "DELETE"}


def refuse_checksums(kind, request):
    if kind != "GET" and any("checksum-" in name.lower() and "mode" not in name for name in request.headers):
        return 403, "SignatureDoesNotMatch"
    if request.body and request.headers["X-Amz-Content-SHA256"] != hashlib.sha256(request.body).hexdigest():
        return 400, "UnsignedContent"
    return None


@pytest.mark.parametrize("size", [10, 9 * 2**20])
def test_a_server_that_refuses_amazons_checksums_gets_signed_content(s3, gateway, size):
    gateway.refusal = refuse_checksums
    store = open_store(s3.new_url())
    store.write("draft", bytes(size))
    store.move("draft", "file")
    assert store.read("file") == bytes(size) and not gateway.refused


def test_keys_that_have_worked_are_not_blamed(s3, gateway, monkeypatch):
    monkeypatch.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_supported")
    gateway.refusal = refuse_checksums
    store = open_store(s3.new_url())
    assert store.keys() == []
    with pytest.raises(UserError, match="SignatureDoesNotMatch") as refusal:
        store.write("file", b"data")
    assert "AWS_ACCESS_KEY_ID" not in str(refusal.value)


def test_amazon_keeps_its_checksums(s3, monkeypatch):
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    monkeypatch.delenv("AWS_ENDPOINT_URL_S3")
    unused = open_store("s3://bucket/run")
    assert unused._client.meta.config.request_checksum_calculation == "when_supported"
