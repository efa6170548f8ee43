"""A real S3 server for tests: SeaweedFS, on loopback only and with its telemetry off.

with S3Server(folder) as server:
    os.environ.update(server.environment)
    url = server.new_url()
    with server.outage():
        ...
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
import uuid
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.data.servers import serving

WEED = shutil.which(
    "weed", path=os.pathsep.join([str(Path(__file__).parents[1] / ".venv/tools/bin"), *os.get_exec_path()])
)
BUCKET = "runs"
KEY, SECRET = "test-key", "test-secret"
# Kills the server when its input closes, which also happens when the tests are killed.
TETHER = "import subprocess, sys; child = subprocess.Popen(sys.argv[1:]); sys.stdin.read(); child.kill(); child.wait()"


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Weed:
    """One SeaweedFS process."""

    def __init__(self, folder, command, flags):
        with (folder / f"{command}.log").open("a") as log:
            self.tether = subprocess.Popen(
                [
                    sys.executable,
                    "-S",
                    "-c",
                    TETHER,
                    WEED,
                    command,
                    *(f"-{name}={value}" for name, value in flags.items()),
                ],
                cwd=folder,
                env={"HOME": str(folder), "TMPDIR": str(folder), "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def kill(self):
        self.tether.communicate()


class S3Server:
    """The S3 gateway is a process apart from the storage behind it, so that `stop` and `start` are quick."""

    def __init__(self, folder):
        if not WEED:
            pytest.skip("SeaweedFS is not installed; run scripts/install-test-tools.sh")
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        names = [f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
        self.port, self._grpc_port, *ports = free_ports(len(names) + 2)
        self._ports = dict(zip(names, ports, strict=True))
        self._storage = self._gateway = None
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "127.0.0.1",
        }
        self.client = boto3.Session(KEY, SECRET, region_name="us-east-1").client(
            "s3",
            endpoint_url=self.environment["AWS_ENDPOINT_URL"],
            config=Config(retries={"total_max_attempts": 1}, proxies={}),
        )

    def __enter__(self):
        identity = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
        (self.folder / "identities.json").write_text(json.dumps({"identities": [identity]}))
        flags = {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": ".",
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 32,
            "volume.minFreeSpace": "64MiB",
            "filer": "true",
            "filer.localSocket": "filer.sock",
        }
        self._storage = Weed(self.folder, "server", flags | self._ports)
        with ExitStack() as on_failure:
            on_failure.push(self)
            self._until_it_works(lambda: socket.create_connection(("127.0.0.1", self._ports["filer.port"])).close())
            self.start()
            self._until_it_works(lambda: self.client.create_bucket(Bucket=BUCKET))
            self._until_it_works(lambda: self.client.put_object(Bucket=BUCKET, Key="ready", Body=b"yes"))
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        self.stop()
        self._storage.kill()

    def start(self):
        flags = {
            "filer": f"127.0.0.1:{self._ports['filer.port']}.{self._ports['filer.port.grpc']}",
            "ip.bind": "127.0.0.1",
            "port": self.port,
            "port.grpc": self._grpc_port,
            "port.iceberg": 0,
            "iam": "false",
            "config": "identities.json",
            "localSocket": "s3.sock",
        }
        self._gateway = Weed(self.folder, "s3", flags)
        self._until_it_works(self.client.list_buckets)

    def stop(self):
        """SIGKILL the gateway: requests under way break, and new ones are refused."""
        if self._gateway:
            self._gateway.kill()
            self._gateway = None

    @contextmanager
    def outage(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @property
    def pids(self):
        return [process.tether.pid for process in (self._storage, self._gateway)]

    def new_url(self):
        return f"s3://{BUCKET}/{uuid.uuid4().hex[:8]}"

    def _until_it_works(self, action):
        deadline = time.monotonic() + 120
        while True:
            try:
                return action()
            except (BotoCoreError, ClientError, OSError) as error:
                if time.monotonic() > deadline:
                    raise RuntimeError(f"SeaweedFS did not start; its logs are in {self.folder}") from error
                time.sleep(0.05)


class Gateway:
    """Stands before an S3Server, and refuses what `refusal(kind, request)` gives a status and an error code for.

    A request's kind is `part` for a part of an upload, and otherwise its method.
    """

    def __init__(self, server):
        self._port = server.port
        self._counting = threading.Lock()
        self.refusal = lambda kind, request: None
        self.seen, self.refused = Counter(), Counter()

    @contextmanager
    def open(self):
        """Yields the variables that send clients here."""
        with serving(self._answer) as url:
            yield {"AWS_ENDPOINT_URL": url, "AWS_ENDPOINT_URL_S3": url}

    def fail_one_part_in(self, count, status=500, code="InternalError"):
        self.refusal = lambda kind, _: (status, code) if kind == "part" and self.seen[kind] % count == 0 else None

    def _answer(self, request):
        kind = "part" if "partNumber=" in request.path else request.command
        with self._counting:
            self.seen[kind] += 1
            if refusal := self.refusal(kind, request):
                self.refused[kind] += 1
                return refusal[0], f"<Error><Code>{refusal[1]}</Code><Message>Refused.</Message></Error>".encode()
        with closing(HTTPConnection("127.0.0.1", self._port)) as server:
            server.request(request.command, request.path, request.body, dict(request.headers))
            reply = server.getresponse()
            kept = {name: value for name, value in reply.getheaders() if name != "Transfer-Encoding"}
            return reply.status, reply.read(), kept
