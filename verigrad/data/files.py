"""Brings a source's files to this machine: from their pinned origin, a folder, Hugging Face or S3."""

import fnmatch
import hashlib
import os
import re
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPException
from pathlib import Path, PurePosixPath

from verigrad.cache import CACHE_FIX, cache_path
from verigrad.data.catalog import Origin
from verigrad.data.rows import SUFFIXES
from verigrad.data.splits import pick_files
from verigrad.errors import UserError

GITHUB = "https://raw.githubusercontent.com"
HUB_URL = re.compile(r"hf://(?:datasets/)?(?P<repo>[\w.-]+/[\w.-]+)(?:@(?P<revision>[^/]+))?(?:/(?P<inside>.*))?")
S3_PATIENCE_S = 30


def cache_folder() -> Path:
    return cache_path("data")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = CACHE_FIX if path.is_relative_to(cache_path()) else "Make room, or use another place."
        raise UserError(f"Cannot write {path}: {error.strerror or error}. {fix}") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft, file or folder, that becomes `path` if the block succeeds, so that nobody ever reads half of it."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft-") as folder:
            draft = Path(folder, path.name)
            yield draft
            draft.replace(path)


def blob_id(path: Path) -> str:
    """What `git hash-object` gives for the file."""
    try:
        with path.open("rb") as file:
            prefix = b"blob %d\0" % path.stat().st_size
            return hashlib.file_digest(file, lambda: hashlib.sha1(prefix, usedforsecurity=False)).hexdigest()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def downloaded_path(origin: Origin) -> Path:
    return cache_folder() / "origins" / origin.blob / origin.name


def download(origin: Origin) -> Path:
    path = downloaded_path(origin)
    if path.exists():
        return path
    from verigrad.downloads import patiently

    def fetch() -> bytes:
        with urllib.request.urlopen(url, timeout=30) as response:
            return bytes(response.read())

    url = f"{os.environ.get('VERIGRAD_DATA_MIRROR', GITHUB).rstrip('/')}/{origin.commit}/{origin.path}"
    fix = f"Check the network, or set `path` to a local copy of {origin.name}."
    with replacing(path) as draft:
        try:
            content = patiently(fetch, url=url)
        except (OSError, HTTPException, ValueError) as error:
            raise UserError(f"Cannot download {url}: {error}. {fix}") from error
        draft.write_bytes(content)
        if blob_id(draft) != origin.blob:
            raise UserError(f"{url} is not the pinned file: its checksum differs. {fix}")
    return path


def find_copy(origin: Origin, folder: Path) -> Path | None:
    """The origin's file in a folder of copies or a clone of its repository."""
    return next(
        (path for name in (origin.path, *origin.other_names, origin.name) if (path := folder / name).is_file()), None
    )


def parse_hub_url(url: str) -> tuple[str, str | None, str]:
    if not (match := HUB_URL.fullmatch(url.rstrip("/"))):
        raise UserError(f"Cannot understand {url}. Write hf://OWNER/NAME[@REVISION][/FOLDER_OR_FILE].")
    return match["repo"], match["revision"], match["inside"] or ""


def hub_files(url: str, split: str | None, purpose: str | None) -> list[Path]:
    """Downloads the chosen split only. Without a network, what an earlier run downloaded is used."""
    import httpx2
    import huggingface_hub as hub
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    from verigrad.downloads import blame_hub_cache, patiently

    repo, revision, inside = parse_hub_url(url)

    def fetch() -> list[Path]:
        # This resolves the revision and stores its list of files, and falls back on the cache where it must.
        snapshot = Path(hub.snapshot_download(repo, repo_type="dataset", revision=revision, allow_patterns="README.md"))
        commit = snapshot.name
        names = [file.path for file in hub.get_cached_repo_tree(repo, repo_type="dataset", revision=commit)]
        if inside not in names:
            names = [name for name in names if not inside or name.startswith(f"{inside}/")]
            names = pick_files(names, url, split, purpose, _declared_splits(snapshot / "README.md", names))
            if len(folders := sorted({str(PurePosixPath(name).parent) for name in names})) > 1:
                raise UserError(
                    f"{url} has several parts: {', '.join(folders)}. Name one, as in hf://{repo}/{folders[0]}."
                )
        wanted = [inside] if inside in names else names
        return [Path(hub.hf_hub_download(repo, name, repo_type="dataset", revision=commit)) for name in wanted]

    try:
        return patiently(fetch)
    except (OSError, ValueError, httpx2.HTTPError, CachedRepoTreeNotFoundError) as error:
        blame_hub_cache(error)
        cause = str(error).strip().splitlines()[0]
        raise UserError(
            f"Cannot get {url}: {cause} Check its name and the network, and HF_TOKEN if private."
        ) from error


def _declared_splits(card: Path, names: list[str]) -> dict[str, str]:
    """Each file's split, where the data set's card lists them."""
    import yaml
    from huggingface_hub import metadata_load

    declared: dict[str, str] = {}
    with suppress(OSError, ValueError, TypeError, LookupError, yaml.YAMLError):  # most cards list none
        for config in (metadata_load(card) or {})["configs"]:
            for entry in config["data_files"]:
                patterns = [entry["path"]] if isinstance(entry["path"], str) else entry["path"]
                for pattern in (PurePosixPath(config.get("data_dir", ""), each) for each in patterns):
                    declared |= dict.fromkeys(
                        fnmatch.filter(names, str(pattern).replace("**/", "*")), str(entry["split"])
                    )
        return declared
    return {}


def copy_from_s3(url: str, split: str | None, purpose: str | None, scratch: Path) -> Path:
    """Copies an object, or what is needed from under a prefix, to the same place under `scratch`."""
    from verigrad.storage.store import open_store

    place = PurePosixPath(url.removeprefix("s3://").strip("/"))
    if ".." in place.parts:
        raise UserError(f"{url} holds `..`. Write the key in full.")
    if place.suffix.lower() in (*SUFFIXES, ".tla") and len(place.parts) > 1:
        root, keys = place.parent, [place.name]
    else:
        root, listed = place, open_store(f"s3://{place}", S3_PATIENCE_S).keys()
        listed = [key for key in listed if not key.startswith("/") and ".." not in key.split("/")]
        keys = [key for key in listed if key.lower().endswith((".tla", ".cfg", ".md", ".txt"))]
        if not any(key.lower().endswith(".tla") for key in keys):
            keys = pick_files(listed, url, split, purpose)
    store = open_store(f"s3://{root}", S3_PATIENCE_S)
    for key in keys:
        (scratch / root / key).parent.mkdir(parents=True, exist_ok=True)
        try:
            (scratch / root / key).write_bytes(store.read(key))
        except FileNotFoundError as error:
            raise UserError(f"There is no {store.url}/{key}. Check the key.") from error
    return scratch / place
