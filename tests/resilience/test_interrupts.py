"""A plain `verigrad train`, on the private cluster that it starts for itself."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.chaos.testbed import JOB_PROCESS, command_lines, until, write_recipe
from verigrad.storage.checkpoints import newest_intact
from verigrad.storage.run import RunReader


@contextmanager
def training(folder):
    """Yields the driver, and afterwards waits until all processes that it had at its first step are gone."""
    environment = os.environ | {"XDG_CACHE_HOME": str(folder), "PYTHONUNBUFFERED": "1"}
    environment.pop("RAY_ADDRESS", None)
    command = [Path(sys.executable).parent / "verigrad", "train", "recipe.yaml", "run.dir=run", "train.max_staleness=1"]
    with (folder / "log").open("w") as log:
        driver = subprocess.Popen(
            [*command, "train.steps=1000"],
            cwd=folder,
            env=environment,
            stdout=log,
            stderr=log,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background jobs ignore it
        )
    try:
        wait_for_line(folder, driver, "grpo step")
        processes = psutil.Process(driver.pid).children(recursive=True)
        assert sum(bool(JOB_PROCESS.search(line)) for line in command_lines(processes)) >= 4
        yield driver
        driver.wait(300)
        until(lambda: not command_lines(processes), "the run's processes to end")
    finally:
        driver.kill()
    assert "Traceback" not in (folder / "log").read_text()


def wait_for_line(folder, driver, text):
    until(lambda: text in (folder / "log").read_text() or driver.poll() is not None, text)
    assert driver.poll() is None, (folder / "log").read_text()


def listening_addresses(driver):
    found = set()
    for process in [psutil.Process(driver.pid), *psutil.Process(driver.pid).children(recursive=True)]:
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):  # a sandboxed child may not be inspected
            found |= {each.laddr.ip for each in process.net_connections() if each.status == psutil.CONN_LISTEN}
    return {address.removeprefix("::ffff:") for address in found}


def saved_step(folder):
    return newest_intact(RunReader(folder / "run").store).state["step"]


def test_ctrl_c_sigkill_and_sigterm_leave_no_process_and_a_checkpoint_to_resume_from(tmp_path):
    write_recipe(tmp_path)
    with training(tmp_path) as driver:
        assert listening_addresses(driver) == {"127.0.0.1"}
        wait_for_line(tmp_path, driver, "grpo step 5/")
        os.killpg(driver.pid, signal.SIGINT)
    assert driver.returncode == 130
    assert "The same command resumes the run" in (tmp_path / "log").read_text()
    interrupted = saved_step(tmp_path)
    assert interrupted == (tmp_path / "log").read_text().count("grpo step ") >= 5  # Ctrl-C loses no finished step

    with training(tmp_path) as driver:
        wait_for_line(tmp_path, driver, f"grpo step {interrupted + 5}/")
        driver.kill()
    assert f"Resuming grpo after step {interrupted}." in (tmp_path / "log").read_text()
    killed = saved_step(tmp_path)
    assert killed > interrupted

    with training(tmp_path) as driver:
        wait_for_line(tmp_path, driver, f"grpo step {killed + 3}/")
        driver.terminate()
    log, finished = (tmp_path / "log").read_text(), saved_step(tmp_path)
    assert driver.returncode == 143 and f"Resuming grpo after step {killed}." in log
    assert log.count("grpo step ") == finished - killed  # SIGTERM loses no finished step
    assert [row["step"] for row in RunReader(tmp_path / "run").metrics()] == list(range(1, finished + 1))
