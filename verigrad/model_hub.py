"""A model on the Hugging Face hub. The hub is asked only for what the cache lacks."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

import huggingface_hub as hub
from huggingface_hub.errors import CachedRepoTreeNotFoundError, RevisionNotFoundError

from verigrad.downloads import blame_hub_cache, patiently
from verigrad.errors import UserError
from verigrad.model_files import CONFIGURATION, OLDER_TOKENIZERS, WEIGHT_INDEX, checksums, weight_names

Result = TypeVar("Result")
SMALL_FILES = ("*.json", "*.jinja", "*.txt", "*.model")


class NoSuchRevision(UserError):
    """The hub has the model, but not this revision of it."""


class HubModel:
    def __init__(self, name: str, revision: str | None, in_mid_run: bool = False) -> None:
        """Fetches all but the weights."""
        self._name, self._in_mid_run = name, in_mid_run
        self.folder = self._ask(lambda: self._cached(revision) or self._download(revision))
        self.commit = self.folder.name

    def fetch_weights(self) -> None:
        fetch = partial(hub.hf_hub_download, self._name, revision=self.commit)

        def fetch_missing() -> None:
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(fetch, self._missing_weights()))

        self._ask(fetch_missing)

    def weight_checksums(self) -> dict[str, str]:
        """The hub knows those of large files, so a driver need not download them."""
        names = weight_names(self.folder)
        if self._missing_weights():
            files = self._ask(lambda: list(hub.list_repo_tree(self._name, revision=self.commit)))
            listed = {file.path: lfs.sha256 for file in files if (lfs := getattr(file, "lfs", None))}
            if listed.keys() >= set(names):
                return {name: listed[name] for name in names}
            self.fetch_weights()
        return checksums(self.folder, names)

    def _missing_weights(self) -> list[str]:
        return [name for name in weight_names(self.folder) if not (self.folder / name).exists()]

    def _cached(self, revision: str | None) -> Path | None:
        config = hub.try_to_load_from_cache(self._name, "config.json", revision=revision)
        return Path(config).parent if isinstance(config, str) and self._is_whole(Path(config).parent) else None

    def _is_whole(self, folder: Path) -> bool:
        """All but the weights. A download may have been cut short, or transformers may have cached a part."""
        try:
            listed = {file.path for file in hub.get_cached_repo_tree(self._name, revision=folder.name)}
            needed = listed & {*CONFIGURATION, WEIGHT_INDEX, *(() if "tokenizer.json" in listed else OLDER_TOKENIZERS)}
        except CachedRepoTreeNotFoundError:
            needed = {"config.json", "tokenizer.json", "tokenizer_config.json", *weight_names(folder)}
        return all((folder / name).exists() for name in needed)

    def _download(self, revision: str | None) -> Path:
        patterns = {"allow_patterns": list(SMALL_FILES), "ignore_patterns": "*/*"}
        folder = Path(hub.snapshot_download(self._name, revision=revision, **patterns))  # type: ignore[call-overload]
        if self._is_whole(folder) or hub.is_offline_mode():
            return folder
        # The hub failed, and the library fell back on a partial copy without a word. This call raises.
        hub.model_info(self._name, revision=revision)
        raise ConnectionError("it failed in mid-download")

    def _ask(self, request: Callable[[], Result]) -> Result:
        try:
            return patiently(request, in_mid_run=self._in_mid_run)
        except UserError:
            raise
        except Exception as error:
            blame_hub_cache(error)
            kind = NoSuchRevision if isinstance(error, RevisionNotFoundError) else UserError
            raise kind(
                f"model.name: {self._name!r} is no folder here, and the hub did not provide it "
                f"({(str(error).strip() or repr(error)).splitlines()[0]}). Check the name and the network; "
                "for a gated model, set HF_TOKEN on every node."
            ) from error
