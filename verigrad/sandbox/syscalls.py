"""The system calls that a confined process may make. Any other fails, so a kernel's new calls are refused too."""

import errno
import fcntl
import mmap
import os
import struct
import termios
from contextlib import suppress
from pathlib import Path

import pyseccomp as seccomp
from pyseccomp import EQ, MASKED_EQ, Arg

CLONE_THREAD = 0x10000
CLONE_NAMESPACES = 0x7E020000
CLONE_SHARING = 0x8F00  # Memory, folder, descriptors, signal handlers, parent.
MAP_GROWSDOWN = 0x100
PR_SET_NAME, PR_GET_NAME = 15, 16
MAX_THREADS = 16

# Landlock decides which paths these reach. It misses changes of mode, owner and time, so those calls are left out.
FILES = """read readv pread64 preadv write writev pwrite64 pwritev lseek close dup dup2 dup3 pipe pipe2 sendfile
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat getdents getdents64
    getcwd chdir fchdir umask mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 ftruncate fsync fdatasync
    fadvise64"""
MEMORY = "brk munmap mremap mprotect madvise mincore msync membarrier"
WAITING = """futex poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2 nanosleep
    clock_nanosleep pause sched_yield wait4 waitid restart_syscall"""
ITSELF = """exit exit_group getpid getppid gettid getuid geteuid getgid getegid getresuid getresgid getgroups getrlimit
    setrlimit getrusage times sched_getaffinity getcpu set_tid_address set_robust_list rseq arch_prctl rt_sigaction
    rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigpending rt_sigtimedwait sigaltstack alarm setitimer getitimer
    clock_gettime clock_getres gettimeofday time uname sysinfo getrandom"""
GATED = ("execve", "clone", "tgkill")


def restrict(*, gated: bool) -> None:
    """Load the filter. With `gated`, the calls in GATED are left to a `Gate`, which must be loaded already."""
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

    def allow(name: str, *conditions: Arg) -> None:
        rules.add_rule(seccomp.ALLOW, name, *conditions)

    for name in f"{FILES} {MEMORY} {WAITING} {ITSELF}".split():
        allow(name)
    for name, flags in (("open", 1), ("openat", 2)):
        # Before Linux 6.2, Landlock lets O_TRUNC empty a file that is not opened for writing.
        allow(name, Arg(flags, MASKED_EQ, os.O_TRUNC, 0))
        allow(name, Arg(flags, MASKED_EQ, os.O_ACCMODE, os.O_WRONLY))
        allow(name, Arg(flags, MASKED_EQ, os.O_ACCMODE, os.O_RDWR))
    # Shared anonymous memory and stacks would escape the memory limit.
    allow("mmap", Arg(3, MASKED_EQ, mmap.MAP_SHARED | MAP_GROWSDOWN, 0))
    allow("mmap", Arg(3, MASKED_EQ, mmap.MAP_ANONYMOUS | MAP_GROWSDOWN, 0))
    # F_SETOWN would send signals. Forks share their server's open files, so they may not set flags or locks either.
    commands = [fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL]
    for command in commands if gated else [*commands, fcntl.F_SETFL, fcntl.F_GETLK, fcntl.F_SETLK]:
        allow("fcntl", Arg(1, EQ, command))
    for request in (termios.TCGETS, termios.FIONREAD, termios.FIOCLEX, termios.FIONCLEX):
        allow("ioctl", Arg(1, EQ, request))
    for option in (PR_SET_NAME, PR_GET_NAME):
        allow("prctl", Arg(0, EQ, option))
    allow("prlimit64", Arg(0, EQ, 0))
    if gated:
        for name in GATED:
            allow(name)
    else:
        allow("clone", Arg(0, MASKED_EQ, CLONE_THREAD | CLONE_NAMESPACES, CLONE_THREAD))
        allow("tgkill", Arg(0, EQ, os.getpid()))
    # A filter cannot read their arguments. On ENOSYS, the C library falls back to clone and openat.
    for name in ("clone3", "openat2"):
        rules.add_rule(seccomp.ERRNO(errno.ENOSYS), name)
    rules.load()


class Gate:
    """Lets an interpreter start once and fork, while its forks can do neither. A filter alone cannot tell them apart.

    It judges only by who calls and by arguments in registers, which the caller cannot change after the decision.
    """

    NOTIFICATION = "=QIIiIQ6Q"  # struct seccomp_notif
    RECEIVE, SEND, CONTINUE = 0xC0502100, 0xC0182101, 1

    def __init__(self, listener: int, server: int) -> None:
        self.listener = listener
        self._server = server
        self._started = False
        self._names = {seccomp.resolve_syscall(seccomp.Arch.NATIVE, name): name for name in GATED}

    @staticmethod
    def install() -> int:
        """In the server: make the gated calls wait for a decision. Returns the listener, for the warden."""
        rules = seccomp.SyscallFilter(seccomp.ALLOW)
        for name in GATED:
            rules.add_rule(seccomp.NOTIFY, name)
        rules.load()
        return int(seccomp._libseccomp.seccomp_notify_fd(rules._filter))

    def decide(self) -> None:
        """In the warden: answer one waiting call."""
        with suppress(FileNotFoundError, ProcessLookupError, InterruptedError):  # The caller died meanwhile.
            notice = fcntl.ioctl(self.listener, self.RECEIVE, bytes(struct.calcsize(self.NOTIFICATION)))
            key, caller, _, number, _, _, argument, *_ = struct.unpack(self.NOTIFICATION, notice)
            answer = (0, self.CONTINUE) if self._allows(self._names[number], caller, argument) else (-errno.EPERM, 0)
            fcntl.ioctl(self.listener, self.SEND, struct.pack("=QqiI", key, 0, *answer))

    def _allows(self, name: str, caller: int, argument: int) -> bool:
        if name == "execve":
            first, self._started = not self._started, True
            return first
        if name == "tgkill":
            return Path(f"/proc/{caller}/task/{argument}").exists()
        if argument & CLONE_NAMESPACES:
            return False
        if argument & CLONE_THREAD:
            return len(list(Path(f"/proc/{caller}/task").iterdir())) < MAX_THREADS
        return caller == self._server and not argument & CLONE_SHARING
