"""Which of a folder's files make up a model, and digests of their content."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from verigrad.cache import cache_path
from verigrad.errors import UserError

WEIGHTS, WEIGHT_INDEX = "model.safetensors", "model.safetensors.index.json"
CONFIGURATION = (
    *("config.json", "generation_config.json", "chat_template.jinja"),
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
)
OLDER_TOKENIZERS = ("tokenizer.model", "vocab.json", "merges.txt")
"""Read only where there is no tokenizer.json."""
REMEMBERED_BYTES = 64 * 2**20


def weight_names(folder: Path) -> list[str]:
    """The files that it should have, whether or not it does."""
    index = folder / WEIGHT_INDEX
    try:
        names = set(json.loads(index.read_bytes())["weight_map"].values()) if index.exists() else set()
    except (OSError, ValueError, KeyError) as error:
        raise UserError(f"model.name: {index} is damaged ({error}). Copy the model again.") from error
    names |= {path.name for path in folder.glob(WEIGHTS)}
    others = (path.name for pattern in ("*.safetensors", "pytorch_model*.bin") for path in folder.glob(pattern))
    return sorted(names or others) or [WEIGHTS]


def whole_weight_paths(folder: Path) -> list[Path]:
    """The model's own safetensors files, without any others that are kept beside them."""
    names = set(weight_names(folder))
    return [path for path in sorted(folder.glob("*.safetensors")) if path.name in names]


def configuration_digest(folder: Path) -> str:
    names = CONFIGURATION if (folder / "tokenizer.json").exists() else CONFIGURATION + OLDER_TOKENIZERS
    return digest(checksums(folder, [name for name in names if (folder / name).exists()]))


def checksums(folder: Path, names: Sequence[str]) -> dict[str, str]:
    try:
        with ThreadPoolExecutor(4) as pool:
            return dict(zip(names, pool.map(_sha256, (folder / name for name in names)), strict=True))
    except OSError as error:
        raise UserError(f"model.name: cannot read {error.filename}: {error.strerror}. Copy the whole model.") from error


def digest(checksums: Mapping[str, str]) -> str:
    """What `sha256sum FILE... | sha256sum` prints."""
    return hashlib.sha256("".join(f"{checksums[name]}  {name}\n" for name in sorted(checksums)).encode()).hexdigest()


def _sha256(path: Path) -> str:
    """A large file is read once on a machine. Any change to it moves its ctime, which no program can set back."""
    status = path.stat()
    state = (str(path.resolve()), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    note = cache_path("checksums", hashlib.sha256(repr(state).encode()).hexdigest())
    with suppress(OSError):
        if len(known := note.read_text()) == 64:
            return known
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    if status.st_size >= REMEMBERED_BYTES:
        with suppress(OSError):
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(checksum)
    return checksum
