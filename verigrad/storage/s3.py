"""A store on S3, or on any compatible server named by AWS_ENDPOINT_URL.

botocore retries each request, so one failed part does not restart its file. What outlasts that is an outage, and the
store waits it out.
"""

import io
import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

import botocore.session
from botocore import exceptions as boto
from botocore.config import Config
from botocore.loaders import create_loader
from s3transfer.manager import TransferConfig, TransferManager
from urllib3.exceptions import HTTPError

from verigrad.errors import UserError
from verigrad.storage.store import Store, Unreachable

log = logging.getLogger(__name__)
T = TypeVar("T")

FIRST_CONTACT_S = 10.0
"""A server that has never answered is more likely misspelt than down, so it gets less patience."""
ATTEMPTS = 5
_AMAZON = (".amazonaws.com", ".amazonaws.com.cn", ".api.aws")
_WHOLE = TransferConfig(multipart_threshold=5 * 2**30, multipart_chunksize=2**30)  # S3 copies up to 5 GiB at once.
_API_MODELS = create_loader()  # Shared, since each session would otherwise parse them again.
_TRANSIENT = (boto.ConnectionError, boto.HTTPClientError, boto.IncompleteReadError, HTTPError, boto.ClientError)
_TRANSIENT_CODES = {
    *("RequestTimeout", "SlowDown", "BadDigest", "IncompleteBody", "NoSuchUpload"),
    *("OperationAborted", "ConditionalRequestConflict"),  # 409: another request for the key is under way
}
_CREDENTIALS_FIX = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give the machine an IAM role."


class S3Store(Store):
    def __init__(self, url: str, patience: float) -> None:
        self.bucket, _, prefix = url[len("s3://") :].partition("/")
        self.prefix = "".join(f"{part}/" for part in prefix.split("/") if part)
        self.url = f"s3://{self.bucket}/{self.prefix}".removesuffix("/")
        self.patience = patience
        self._answered = False
        retries = {"mode": "standard", "total_max_attempts": ATTEMPTS}
        config = Config(connect_timeout=5, read_timeout=60 if patience else 5, retries=retries)
        try:
            session = botocore.session.get_session()
            session.register_component("data_loader", _API_MODELS)
            self._client = session.create_client("s3", config=config)
        except (boto.BotoCoreError, ValueError) as error:
            raise UserError(f"Cannot open {self.url}: {error}. Check the AWS_* variables and ~/.aws.") from error
        client = self._client.meta
        client.events.register_first("needs-retry.s3", _unless_silent)
        is_amazon = (urlsplit(client.endpoint_url).hostname or "").endswith(_AMAZON)
        if not is_amazon and "AWS_REQUEST_CHECKSUM_CALCULATION" not in os.environ:
            # Google's and other servers refuse Amazon's CRC headers. Without them, the signature covers the content.
            client.config.request_checksum_calculation = "when_required"

    def read(self, key: str) -> bytes:
        return self._retried(lambda: self._client.get_object(**self._at(key))["Body"].read(), key)

    def write(self, key: str, data: bytes) -> None:
        def upload() -> None:
            with TransferManager(self._client) as transfers:
                transfers.upload(io.BytesIO(data), self.bucket, self.prefix + key).result()

        self._retried(upload, key)

    def move(self, source: str, target: str) -> None:
        def copy() -> None:
            with TransferManager(self._client, _WHOLE) as transfers:
                transfers.copy(self._at(source), self.bucket, self.prefix + target).result()

        self._retried(copy, source)
        self.delete([source])

    def delete(self, keys: list[str]) -> None:
        def delete_one(key: str) -> None:
            with suppress(FileNotFoundError):
                self._retried(lambda: self._client.delete_object(**self._at(key)), key)

        for key in keys:
            delete_one(key)

    def keys(self, folder: str = "") -> list[str]:
        found = (item["Key"] for page in self._pages("list_objects_v2", folder) for item in page.get("Contents", []))
        return sorted(key.removeprefix(self.prefix) for key in found if not key.endswith("/"))

    def children(self, folder: str = "") -> list[str]:
        found = []
        for page in self._pages("list_objects_v2", folder, Delimiter="/"):
            found += [item["Prefix"].removesuffix("/") for item in page.get("CommonPrefixes", [])]
            found += [item["Key"] for item in page.get("Contents", [])]
        return sorted({key.rpartition("/")[2] for key in found} - {""})

    def abort_uploads(self, folder: str) -> None:
        try:
            for page in self._pages("list_multipart_uploads", folder):
                for upload in page.get("Uploads", []):
                    self._client.abort_multipart_upload(
                        Bucket=self.bucket, Key=upload["Key"], UploadId=upload["UploadId"]
                    )
        except (UserError, boto.ClientError, boto.BotoCoreError) as error:
            log.warning("Parts of an interrupted upload may remain in %s: %s", self.url, error)

    def _at(self, key: str) -> dict[str, str]:
        return {"Bucket": self.bucket, "Key": self.prefix + key}

    def _pages(self, operation: str, folder: str, **options: str) -> list[dict[str, Any]]:
        prefix = self.prefix + (f"{folder}/" if folder else "")
        paginator = self._client.get_paginator(operation)
        return self._retried(lambda: list(paginator.paginate(Bucket=self.bucket, Prefix=prefix, **options)), folder)

    def _retried(self, request: Callable[[], T], key: str) -> T:
        failing_since = None
        pause = 0.1
        while True:
            try:
                result = request()
            except (boto.BotoCoreError, *_TRANSIENT) as error:
                self._raise_unless_transient(error, key)
                if failing_since is None and self.patience and self._answered:
                    log.warning("%s does not answer (%s); retrying for %.0f s", self.url, error, self.patience)
                failing_since = failing_since or time.monotonic()
                waited = time.monotonic() - failing_since
                if waited >= (self.patience if self._answered else min(self.patience, FIRST_CONTACT_S)):
                    raise Unreachable(
                        f"{self.url} did not answer for {waited:.0f} s ({error}). Complete checkpoints are intact: "
                        "check the server, the network and AWS_ENDPOINT_URL, then run the same command again."
                    ) from error
                time.sleep(pause)
                pause = min(pause * 1.5, 3)
            else:
                self._answered = True
                return result

    def _raise_unless_transient(self, error: Exception, key: str) -> None:
        if isinstance(error, boto.NoCredentialsError):
            raise UserError(f"There are no AWS credentials for {self.url}. {_CREDENTIALS_FIX}") from error
        if not isinstance(error, _TRANSIENT):
            raise UserError(f"Cannot use {self.url}: {error}") from error
        if not isinstance(error, boto.ClientError):
            return
        code, status = error.response["Error"].get("Code"), error.response["ResponseMetadata"]["HTTPStatusCode"]
        if code in _TRANSIENT_CODES or status == 429 or (status >= 500 and status not in (501, 507)):
            return
        if code == "NoSuchBucket":
            raise UserError(
                f"There is no bucket {self.bucket!r} at {self._client.meta.endpoint_url}. "
                f"Correct the name, or create it: aws s3 mb s3://{self.bucket}"
            ) from error
        if status == 404:
            raise FileNotFoundError(f"{self.url}/{key}") from error
        if code in ("ExpiredToken", "InvalidToken") or (status == 403 and not self._answered):
            raise UserError(f"Access to {self.url} was refused ({code}). {_CREDENTIALS_FIX}") from error
        hint = " The same keys worked before: check what they are allowed to do." if code == "AccessDenied" else ""
        raise UserError(f"{self.url} refused a request for {key!r}: {error}{hint}") from error


def _unless_silent(caught_exception: Exception | None, operation: Any, **_: object) -> None:
    """A server that is down counts against the store's patience at once, not after several time-outs."""
    silences = (boto.EndpointConnectionError, boto.ConnectTimeoutError, boto.ReadTimeoutError)
    if isinstance(caught_exception, silences) and operation.name != "UploadPart":
        raise caught_exception
