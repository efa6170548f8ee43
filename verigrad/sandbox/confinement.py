"""Confines the calling process for good: Landlock for files, seccomp for system calls, rlimits for sizes.

None of them needs privileges or a user namespace. Only Landlock's first version is relied on.
"""

import ctypes
import os
import resource
import sys
from dataclasses import dataclass, field
from pathlib import Path

from landlock import FSAccess, LandlockError, Ruleset, landlock_abi_version

from verigrad.errors import UserError

MB = 1 << 20
# Not all of /usr or /etc: projects live in /usr/src, and secrets in /etc.
SYSTEM_FILES = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/share/zoneinfo", "/etc/ld.so.cache", "/etc/localtime"),
    *("/dev/random", "/dev/urandom", "/proc/cpuinfo", "/proc/meminfo", "/proc/self", "/sys/devices/system/cpu"),
)
ENVIRONMENT = {"LANG": "C.UTF-8", "MALLOC_ARENA_MAX": "2", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Policy:
    """What a confined process may use. The network, other programs and other processes are never among it."""

    read: tuple[str | Path, ...] = ()
    """Files and folders that it may read, beside the system's libraries and its scratch folder."""
    writes_scratch: bool = True
    """Whether it may write in its scratch folder. It can write nowhere else."""
    memory_mb: int = 1024
    """Writable memory, thread stacks included. Address space that is only reserved, as by a JVM, does not count."""
    address_space_mb: int | None = None
    """All mappings. Set it where the model's code can make system calls of its own."""
    file_mb: int = 64
    """The size of each file that it writes. Its scratch folder may hold 16 times as much."""
    open_files: int = 256
    environment: dict[str, str] = field(default_factory=dict)
    """Variables that it gets. None of the user's own pass."""

    def variables(self, scratch: Path) -> dict[str, str]:
        return {**ENVIRONMENT, "HOME": str(scratch), "TMPDIR": str(scratch), **self.environment}


def require_isolation() -> None:
    """Raise UserError, with the cause and the fix, unless this machine can confine a process."""
    refusal = "Verigrad runs model-written code only in its sandbox, which"
    if sys.platform != "linux":
        raise UserError(
            f"{refusal} needs Linux, and this is {sys.platform}. Run Verigrad in a Linux container or virtual machine."
        )
    try:
        ctypes.set_errno(0)  # The library would take an error that an earlier call left for its own.
        landlock_abi_version()
    except (LandlockError, OSError, ValueError) as error:  # ValueError: it cannot parse a kernel name like 6.1.1+
        raise UserError(
            f"{refusal} needs Landlock, and this kernel or container does not offer it. Use Linux 5.13 or newer with "
            "`landlock` in its `lsm=` boot option, and Docker 23 or newer (not gVisor)."
        ) from error
    try:
        import pyseccomp
    except (RuntimeError, OSError, AttributeError) as error:
        raise UserError(
            f"{refusal} needs libseccomp 2.5 or newer. Install it: `apt-get install libseccomp2`, or "
            "`dnf install libseccomp`."
        ) from error
    if pyseccomp.get_api() < 5:
        raise UserError(f"{refusal} needs seccomp filters. Use a kernel built with CONFIG_SECCOMP_FILTER.")


def confine(policy: Policy, scratch: Path, *, program: Path | None = None) -> None:
    """Confine this process and all its later threads. Call it before any thread starts.

    Open descriptors stay usable and memory stays readable, so the process should be a fresh one that holds no secret.
    `program` is for the warden alone, whose gate then decides about each exec, fork and signal.
    """
    require_isolation()
    from verigrad.sandbox import syscalls  # Loads libseccomp, which is now known to be there.

    if len(list(Path("/proc/self/task").iterdir())) > 1:
        raise UserError("Cannot confine a process that has threads. Start them later than at import time.")
    os.environ.clear()
    os.environ.update(policy.variables(scratch))
    os.chdir(scratch)
    _restrict_files(policy, scratch, program)
    _drop_capabilities()
    syscalls.restrict(gated=program is not None)
    _limit_resources(policy)


def _restrict_files(policy: Policy, scratch: Path, program: Path | None) -> None:
    read = FSAccess.READ_FILE | FSAccess.READ_DIR
    special = FSAccess.EXECUTE | FSAccess.MAKE_CHAR | FSAccess.MAKE_BLOCK | FSAccess.MAKE_SOCK | FSAccess.MAKE_SYM
    grants = dict.fromkeys(map(Path, (*SYSTEM_FILES, *policy.read)), read)
    if program:  # The kernel also executes the dynamic loader, which is among the libraries.
        grants = dict.fromkeys((*grants, program), read | FSAccess.EXECUTE)
    grants[Path(os.devnull)] = FSAccess.READ_FILE | FSAccess.WRITE_FILE
    grants[scratch] = FSAccess.all() & ~special if policy.writes_scratch else read
    ruleset = Ruleset()
    for path, access in grants.items():
        if path.exists():
            ruleset.allow(path, rules=access if path.is_dir() else access & FSAccess.all_file())
    ruleset.apply()
    os.close(ruleset._fd)


def _drop_capabilities() -> None:
    """Root keeps only its right to pass file modes, since its tools may be another user's. Landlock overrules that."""
    libc = ctypes.CDLL(None, use_errno=True)
    header = (ctypes.c_uint32 * 2)(0x20080522, 0)  # _LINUX_CAPABILITY_VERSION_3, this process
    held = (ctypes.c_uint32 * 6)()
    libc.capget(header, held)
    kept = held[0] & 0b110  # CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH
    if libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept)):
        raise OSError(ctypes.get_errno(), "cannot drop capabilities")


def _limit_resources(policy: Policy) -> None:
    limits = {
        resource.RLIMIT_CORE: 1,  # Unlike 0, this also stops dumps that are piped to a crash reporter.
        resource.RLIMIT_DATA: policy.memory_mb * MB,
        resource.RLIMIT_FSIZE: policy.file_mb * MB,
        resource.RLIMIT_NOFILE: policy.open_files,
        resource.RLIMIT_STACK: 8 * MB,
    }
    if policy.address_space_mb:
        limits[resource.RLIMIT_AS] = policy.address_space_mb * MB
    for kind, wanted in limits.items():
        hard = resource.getrlimit(kind)[1]
        limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(kind, (limit, limit))
