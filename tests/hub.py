"""A mock of the Hugging Face hub, on loopback, with its commits, large files, gates, rate limits and outages."""

import hashlib
import re
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

from tests.data.servers import serving

API = re.compile(
    r"/api/(?:models|datasets)/(?P<repo>[^/]+/[^/]+)(?:/(?P<call>revision|tree)/(?P<revision>[^/]+))?/?",
)
FILE = re.compile(r"/(?:datasets/)?(?P<repo>[^/]+/[^/]+)/resolve/(?P<revision>[^/]+)/(?P<name>.+)")
UNAVAILABLE = (503, b"<html><body>Service Temporarily Unavailable</body></html>", {"Content-Type": "text/html"})
RATE_LIMITED = (
    429,
    {"error": "You have exceeded our rate limit."},
    {"RateLimit": '"api";r=0;t=1', "RateLimit-Policy": '"fixed window";"api";q=500;w=300'},
)


class Hub:
    """`failure(request)` may give a reply in place of the right one. With a `token`, all repositories are gated."""

    def __init__(self):
        self.commits, self.heads, self.asked = {}, {}, []
        self.failure = lambda request: None
        self.token = None

    @contextmanager
    def open(self):
        """Yields the variables that send clients here."""
        with serving(self._answer) as url:
            yield {"HF_ENDPOINT": url, "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_TELEMETRY": "1"}

    def push(self, repo, folder):
        """Moves the main branch, and returns the new commit."""
        commit = self.heads[repo] = hashlib.sha1(f"{repo} {len(self.commits)}".encode()).hexdigest()
        self.commits[commit] = {path.name: path.read_bytes() for path in folder.iterdir()}
        return commit

    def _answer(self, request):
        path = unquote(urlsplit(request.path).path)
        self.asked.append(path)
        if failure := self.failure(request):
            return failure
        asked = API.fullmatch(path) or FILE.fullmatch(path)
        if not asked or asked["repo"] not in self.heads:
            return _error(401, "RepoNotFound")
        commit = self.heads[asked["repo"]] if asked["revision"] in (None, "main") else asked["revision"]
        if not (files := self.commits.get(commit)):
            return _error(404, "RevisionNotFound")
        if asked.re is API and asked["call"] == "tree":
            return 200, [_entry(name, content) for name, content in files.items()]
        if asked.re is API:
            return 200, {"id": asked["repo"], "sha": commit, "siblings": [{"rfilename": name} for name in files]}
        if self.token and request.headers["Authorization"] != f"Bearer {self.token}":
            return _error(401, "GatedRepo")
        if (content := files.get(asked["name"])) is None:
            return _error(404, "EntryNotFound")
        entry = _entry(asked["name"], content)
        return 200, content, {"X-Repo-Commit": commit, "ETag": f'"{entry.get("lfs", entry)["oid"]}"'}


def _entry(name, content):
    blob = hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()
    large = {"oid": hashlib.sha256(content).hexdigest(), "size": len(content), "pointerSize": 134}
    entry = {"type": "file", "path": name, "size": len(content), "oid": blob}
    return entry | {"lfs": large} if name.endswith(".safetensors") else entry


def _error(status, code):
    return status, {"error": code}, {"X-Error-Code": code}
