"""This machine's memory and GPUs, without Ray or PyTorch."""

import shutil
import subprocess
from typing import NamedTuple

import psutil

from verigrad.allowance import memory_limit
from verigrad.errors import UserError


class Memory(NamedTuple):
    total: int
    free: int


def memory() -> Memory:
    """In bytes, and no more than a container's limit."""
    machine = psutil.virtual_memory()
    total = int(min(machine.total, memory_limit()))
    return Memory(total, min(total, machine.available))


def gpus() -> list[str]:
    """Each NVIDIA GPU's name and free memory. Raises UserError if the driver is there but does not work."""
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=name,memory.free,memory.total", "--format=csv,noheader,nounits"]
    try:
        lines = subprocess.run(query, capture_output=True, text=True, check=True, timeout=60).stdout.splitlines()
    except (OSError, subprocess.SubprocessError) as error:
        said = " ".join(str(getattr(error, "stdout", "") or error).split()).rstrip(".")
        raise UserError(
            f"nvidia-smi fails: {said}. Install the NVIDIA driver again and reboot; start a container with --gpus all."
        ) from error
    return ["{} ({} of {} MiB free)".format(*line.rsplit(", ", 2)) for line in lines if line.count(", ") >= 2]
