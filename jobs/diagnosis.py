"""The checks of `verigrad doctor` on one machine. Each tries the real thing, and only `model` imports PyTorch.

A check returns what it found, or raises UserError (a fault) or Caution with the cause and the fix.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from jobs import machine
from jobs.console import require_training_packages
from verigrad.cache import CACHE_FIX, cache_path
from verigrad.errors import UserError
from verigrad.languages.base import Language
from verigrad.languages.programs.template import render
from verigrad.model_settings import ModelSettings
from verigrad.models import local_folder, model_folder, read_config, require_trainable
from verigrad.records import Task
from verigrad.sandbox import SandboxedFunction, require_fork_gate, require_isolation
from verigrad.storage.store import open_store

GIB = 2**30
LEAST_MEMORY = 4 * GIB
"""Before any model: Ray's object store takes 2 GiB, vLLM's cache on CPUs 1, and TLC's heap 1."""
LEAST_SHARED_MEMORY = LEAST_DISK = 2 * GIB
ENGINE_SECONDS = 300
GENERAL_FIX = "Install or mend what it names. If that is a part of Verigrad, run `make setup`."
SUM = Task("doctor", "What is 19 plus 23?", {"answer": "42"})
COUNTER = r"""---- MODULE Counter ----
EXTENDS Naturals
VARIABLE x
Init == x = 0
Next == x' = (x + 1) % {}
TypeOK == x \in 0..2
===="""
PROLOG = render("", "solve(X) :- X is 19 {} 23.", "solve(X).")
LISP = render("", "(defun solve () ({} 19 23))", "(solve)")
RIGHT_AND_WRONG = {
    "tla": (Task("doctor"), COUNTER.format(3), COUNTER.format(4)),
    "prolog": (SUM, PROLOG.format("+"), PROLOG.format("-")),
    "lisp": (SUM, LISP.format("+"), LISP.format("-")),
}
ENGINE_PROBE = """
import importlib.util, json, torch, transformers, peft
found = {"gpus": torch.cuda.device_count(), "vllm": None}
if importlib.util.find_spec("vllm"):
    from vllm.platforms import current_platform
    current_platform.import_kernels()
    found["vllm"] = hasattr(torch.ops._C, "rms_norm") and current_platform.device_type
print(json.dumps(found))
"""


class Caution(Exception):
    """Verigrad works here, but not all of it, or not well."""


@dataclass(frozen=True)
class Finding:
    node: str
    check: str
    status: str
    """`ok`, `warning` or `fault`."""
    message: str


def run_checks(node: str, checks: dict[str, Callable[[], str]]) -> list[Finding]:
    findings = []
    for name, check in checks.items():
        try:
            status, message = "ok", check()
        except Caution as caution:
            status, message = "warning", str(caution)
        except UserError as error:
            status, message = "fault", str(error)
        except Exception as error:  # One broken part must not hide the state of the others.
            status, message = "fault", f"{type(error).__name__}: {error}. {GENERAL_FIX}"
        findings.append(Finding(node, name, status, message))
    return findings


def sandbox(runs_programs: bool) -> str:
    require_isolation()
    with (
        tempfile.NamedTemporaryFile() as file,
        socket.create_server(("127.0.0.1", 0)) as listener,
        closing(SandboxedFunction(_what_succeeds)) as run,
    ):
        if allowed := run(file.name, listener.getsockname()[1], timeout=30):
            raise UserError(f"Code in the sandbox could {' and '.join(allowed)}. Run no model's code on this kernel.")
    if runs_programs:
        require_fork_gate()
    return "It refused a file outside it and a connection."


def _what_succeeds(path: str, port: int) -> list[str]:
    allowed = []
    with suppress(OSError):
        Path(path).read_bytes()
        allowed.append("read a file")
    with suppress(OSError), socket.socket() as client:
        client.connect(("127.0.0.1", port))
        allowed.append("open a connection")
    return allowed


def checker(language: Language) -> str:
    tools = ", ".join(f"{tool} {said}" for tool, said in language.prepare().items() if "sha256" not in tool)
    with closing(language.start_checker()) as started:
        if language.name not in RIGHT_AND_WRONG:
            return f"It starts. {tools}".strip()
        task, right, wrong = RIGHT_AND_WRONG[language.name]
        if not language.accepts(verdict := started.check(task, right)) or language.accepts(started.check(task, wrong)):
            raise UserError(
                f"It misjudges a simple program ({verdict.status}: {verdict.message}) with {tools}. "
                "Check the language's options, or install its checker again: `make setup`."
            )
    return tools


def engine(required: bool) -> str:
    """In a process of its own, since a library that does not fit the machine may crash as it loads."""
    try:
        require_training_packages()
    except UserError as error:
        if required:
            raise
        raise Caution(
            f"Only checkers and endpoints work here. {str(error).replace('This command', 'Training')}"
        ) from None
    environment = os.environ | {"VLLM_NO_USAGE_STATS": "1"}
    probe = subprocess.run(
        [sys.executable, "-c", ENGINE_PROBE], capture_output=True, text=True, timeout=ENGINE_SECONDS, env=environment
    )
    if probe.returncode:
        cause = (probe.stderr.strip().splitlines() or [f"exit status {probe.returncode}"])[-1]
        raise UserError(f"PyTorch or vLLM does not load ({cause}). Install them again: `make setup`.")
    found = json.loads(probe.stdout.splitlines()[-1])
    packages = ", ".join(f"{name} {version(name)}" for name in ("verigrad", "ray", "torch", "deepspeed"))
    with suppress(UserError):  # A broken driver is the fault of another check.
        found["present"] = len(machine.gpus())
    return judge_engine(packages, found["vllm"], found["gpus"], found.get("present", 0))


def judge_engine(packages: str, vllm_device: str | bool | None, usable_gpus: int, present_gpus: int) -> str:
    """`vllm_device` is None without vLLM, and false where its kernels do not load."""
    wanted, build = ("cuda", "gpu") if usable_gpus else ("cpu", "cpu")
    if present_gpus and not usable_gpus:
        raise UserError(
            f"PyTorch sees none of the {present_gpus} GPUs ({packages}). Check CUDA_VISIBLE_DEVICES, update the "
            "NVIDIA driver, or install the GPU build: `make setup DEVICE=gpu`."
        )
    if vllm_device is None:
        raise Caution(f"Without vLLM, sampling uses the slower transformers engine. Run `make setup DEVICE={build}`.")
    if vllm_device != wanted:
        raise UserError(
            f"This build of vLLM does not run on this machine's {build.upper()}. "
            f"Run `make setup DEVICE={build}`, or set rollout.engine=transformers."
        )
    return f"vLLM's {build.upper()} kernels load; {packages}"


def model(settings: ModelSettings) -> str:
    """Fetches the model's small files, but not its weights."""
    require_training_packages()
    from jobs.codec import Codec

    folder = model_folder(settings, weights=False)
    require_trainable(read_config(folder))
    Codec(folder)  # refuses a model without a tokenizer or a chat template
    if local_folder(settings) and not any(folder.glob("*.safetensors")):
        raise UserError(f"{folder} has no safetensors weights. Copy the whole model.")
    return str(folder)


def gpus() -> str:
    return "; ".join(machine.gpus()) or "None: models run on the CPU."


def memory() -> str:
    total, free = machine.memory()
    found = f"{free / GIB:.1f} of {total / GIB:.1f} GiB free"
    if free < LEAST_MEMORY:
        raise Caution(f"{found}, and training takes over {LEAST_MEMORY // GIB}. Close other programs, or add memory.")
    if sys.platform == "linux" and (shared := shutil.disk_usage("/dev/shm").free) < LEAST_SHARED_MEMORY:
        raise Caution(
            f"{found}, but only {shared / GIB:.1f} in /dev/shm, so weights pass through the disk. "
            "Start the container with --shm-size=8g."
        )
    return found


def cache() -> str:
    return storage(str(cache_path()), CACHE_FIX)


def storage(url: str, fix: str = "Name another folder.") -> str:
    """Writes, moves, lists, reads and removes one small object, as a run does."""
    if "://" in url:
        return _round_trip(url, f".doctor-{uuid.uuid4().hex}")
    path = Path(url).expanduser().resolve()
    try:
        existing = next(folder for folder in (path, *path.parents) if folder.exists())
        with tempfile.TemporaryDirectory(prefix=".doctor-", dir=existing) as scratch:
            _round_trip(scratch, "probe")
    except OSError as error:
        raise UserError(f"Cannot write in {path}: {error.strerror}. {fix}") from error
    if (free := shutil.disk_usage(existing).free) < LEAST_DISK:
        raise Caution(f"{path} has only {free / GIB:.1f} GiB free, and models and checkpoints need more. {fix}")
    return f"{path} can be written; {free / GIB:,.0f} GiB free"


def _round_trip(url: str, key: str) -> str:
    store, draft = open_store(url, patience=0), f"{key}.draft"
    store.children()  # First, since some servers make a missing bucket on a write.
    store.write(draft, key.encode())
    try:
        store.move(draft, key)
        if key not in store.children() or store.read(key) != key.encode():
            raise UserError(f"{store.url} does not give back at once what was written. Use another store.")
    finally:
        store.delete([draft, key])
    return f"{store.url} can be written, listed and read"
