import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil
import pytest

from verigrad.sandbox import (
    ChildDied,
    FunctionError,
    Policy,
    PythonChild,
    SandboxedFunction,
    TimedOut,
    TooMuchOutput,
    budget,
)

EVALUATOR = partial(partial, eval)
SLEEPING_OWNER = """
from verigrad.languages import load_language
checker = load_language("prolog").start_checker()
print(checker.server.scratch, flush=True)
checker.run("", "sleep(600)", 600)
"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(scope="module")
def run():
    with closing(SandboxedFunction(eval, Policy(memory_mb=200, file_mb=1), max_reply=10_000)) as function:
        yield partial(function, timeout=30)


def test_honest_work_is_possible(run):
    assert run("__import__('sqlite3').connect('a.db').execute('create table t as select 1').fetchall()") == []
    assert run("__import__('os').listdir()") == ["a.db"]
    threads = "__import__('concurrent.futures').futures.ThreadPoolExecutor(4)"
    assert run(f"list({threads}.map(abs, [-1, -2]))") == [1, 2]
    assert run(f"len({'x' * 3_000_000!r})") == 3_000_000
    assert run("print('x' * 1_000_000)") is None


@pytest.mark.parametrize(
    ("code", "error", "says"),
    [
        ("1 / 0", FunctionError, "ZeroDivisionError"),
        ("bytearray(300 << 20)", FunctionError, "MemoryError"),
        ("__import__('pathlib').Path('big').write_bytes(bytes(2 << 20))", FunctionError, "File too large"),
        ("(r := __import__('resource')).setrlimit(r.RLIMIT_DATA, (-1, -1))", FunctionError, "not allowed"),
        ("'x' * 20_000", TooMuchOutput, None),
        ("[print('last words', flush=True), __import__('os')._exit(7)]", ChildDied, "code 7. last words"),
    ],
)
def test_limits_hold_and_the_next_call_works(run, code, error, says):
    with pytest.raises(error, match=says):
        run(code)
    assert run("6 * 7") == 42


@pytest.mark.parametrize("code", ["sum(iter(int, 1))", "__import__('time').sleep(600)"])
def test_computing_and_sleeping_both_time_out(code):
    with PythonChild(EVALUATOR) as child:
        with pytest.raises(TimedOut):
            child.call(code, timeout=0.1)
        assert not child.alive
        assert not psutil.pid_exists(child.pid)
        assert not child.scratch.exists()


def test_waiting_for_a_core_is_free():
    core = min(os.sched_getaffinity(0))
    with PythonChild(EVALUATOR) as child, subprocess.Popen(["sh", "-c", "while :; do :; done"]) as rival:
        try:
            for pid in (child.pid, rival.pid):
                os.sched_setaffinity(pid, {core})
            before = budget.cpu_seconds(child.pid)
            clock = "__import__('time').process_time"
            # It needs 0.3 s of its own, which takes at least 0.6 s beside the rival.
            assert child.call(f"next(t for t in iter({clock}, 0) if t > {before + 0.3})", timeout=0.45)
        finally:
            rival.kill()


def test_a_child_outlives_the_thread_that_started_it():
    with ThreadPoolExecutor(1) as pool:
        child = pool.submit(PythonChild, EVALUATOR).result()
    with child:
        assert child.call("__import__('time').sleep(0.1) or 1", timeout=30) == 1


def test_closing_from_another_thread_ends_a_call():
    with ThreadPoolExecutor(1) as pool, PythonChild(EVALUATOR) as child:
        call = pool.submit(child.call, "[open('busy', 'w'), __import__('time').sleep(600)]", timeout=600)
        wait_until((child.scratch / "busy").exists)
        child.close()
        assert isinstance(call.exception(), ChildDied)


def test_nothing_outlives_a_killed_owner():
    with subprocess.Popen([sys.executable, "-c", SLEEPING_OWNER], stdout=subprocess.PIPE, text=True) as owner:
        scratch = Path(owner.stdout.readline().strip())
        family = psutil.Process(owner.pid).children(recursive=True)
        owner.send_signal(signal.SIGKILL)
    assert len(family) == 3  # The warden, the server and its fork.
    wait_until(lambda: all(map(is_gone, family)) and not scratch.exists())


def test_abandoned_scratch_folders_are_swept_and_used_ones_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    abandoned = tmp_path / f"verigrad-sandbox-{os.getuid()}-old"
    abandoned.mkdir()
    with PythonChild(EVALUATOR) as first:
        for folder in (abandoned, first.scratch):
            os.utime(folder, (0, 0))
        with PythonChild(EVALUATOR) as second:
            assert set(tmp_path.iterdir()) == {first.scratch, second.scratch}
    assert not list(tmp_path.iterdir())


def test_many_small_files_cannot_fill_the_disk():
    write = "[open(f'{n}', 'wb').write(bytes(2**20)) for n in range(%d)] and __import__('time').sleep(%d)"
    with closing(SandboxedFunction(eval, Policy(file_mb=1))) as run:
        assert run(write % (15, 1), timeout=60) is None
        with pytest.raises(TooMuchOutput):
            run(write % (17, 60), timeout=120)
        assert run("__import__('os').listdir()", timeout=60) == []


def test_after_close_the_next_call_gets_a_fresh_process():
    with closing(SandboxedFunction(eval)) as run:
        run("setattr(__import__('math'), 'pi', 3)", timeout=60)
        run.close()
        assert run("__import__('math').pi", timeout=60) > 3
