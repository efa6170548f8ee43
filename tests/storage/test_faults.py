import itertools
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from tests.s3 import BUCKET
from tests.storage.driver import assert_logs_tell, assert_run_tells, files, log_step, take_over, train
from verigrad.errors import UserError
from verigrad.storage.checkpoints import DRIVER_FILE, MANIFEST
from verigrad.storage.run import Fenced, RunReader
from verigrad.storage.store import open_store

ROOT = Path(__file__).parents[2]


def interrupt_before_change(store, number, interruption):
    """Call `interruption` just before the store's change of that number, with its other changes held up."""
    counter, lock = itertools.count(), threading.Lock()

    def counted(change):
        def call(*arguments):
            with lock:
                if next(counter) == number:
                    interruption()
            return change(*arguments)

        return call

    for name in ("write", "move", "delete"):
        setattr(store, name, counted(getattr(store, name)))


def die_at(url, number):
    run = take_over(url, keep=1)
    interrupt_before_change(run._fence.store, number, lambda: os.kill(os.getpid(), signal.SIGKILL))
    train(run, 2, "b")


def run_with_one_step(url):
    with take_over(url) as run:
        train(run, 1)
        log_step(run, 2)
    return url


def change_numbers(url):
    """Every change in a folder. On S3, where the code is the same and each round is slower, a sample."""
    return itertools.count(5, 11) if url.startswith("s3:") else itertools.count()


def test_sigkill_before_any_change_leaves_a_run_that_resumes(url):
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([__name__, "verigrad.storage.s3"])
    histories = set()
    for number in change_numbers(url):
        place = run_with_one_step(f"{url}/{number}")
        child = processes.Process(target=_with_environment, args=(dict(os.environ), die_at, place, number))
        child.start()
        child.join()
        with take_over(place) as run:
            history = train(run, 2, "c")
        assert_run_tells(place, history)
        assert open_store(place).keys(".staging") == []
        histories.add(history)
        if child.exitcode == 0:
            break
        assert child.exitcode == -signal.SIGKILL
    assert histories == {"ac", "ab"}


def _with_environment(environment, function, *arguments):
    os.environ.update(environment)
    function(*arguments)


def test_an_older_driver_paused_before_any_change_cannot_harm_the_newer_ones_run(url):
    def takes_over_at(number):
        place, histories = run_with_one_step(f"{url}/{number}"), []

        def newer_driver():
            with take_over(place, keep=1) as newer:
                histories.append(train(newer, 3, "c"))

        with suppress(Fenced), take_over(place, keep=1) as older:
            interrupt_before_change(older._fence.store, number, newer_driver)
            train(older, 2, "b")
        for history in histories:
            assert_run_tells(place, history)
        return histories

    rounds = itertools.takewhile(bool, map(takes_over_at, change_numbers(url)))
    assert {history for [history] in rounds} == {"acc", "abc"}


def test_an_older_driver_is_stopped_at_its_next_write(url):
    with pytest.raises(Fenced), take_over(url) as older:
        train(older, 1)
        with take_over(url) as newer:
            for write in (
                lambda: older.log_metrics({"step": 2}),
                lambda: older.log_samples([{"step": 2}]),
                lambda: older.record({"late": True}),
                lambda: older.save_checkpoint("late", {}, files(2)),
            ):
                with pytest.raises(Fenced):
                    write()
            train(newer, 2, "b")
        older.restore()
    assert_run_tells(url, "ab")


def test_of_drivers_that_start_together_exactly_one_may_write(url):
    together = threading.Barrier(4)

    def drive(who):
        together.wait()
        try:
            run = take_over(url)
        except Fenced:
            run = None
        together.wait()
        with suppress(Fenced):
            return run and train(run, 2, who)

    with ThreadPoolExecutor(4) as pool:
        [history] = filter(None, pool.map(drive, "abcd"))
    assert_run_tells(url, history)


def test_a_multipart_upload_cut_by_sigkill_is_not_a_checkpoint_and_is_cleared(s3):
    url = run_with_one_step(s3.new_url())
    program = f"""
import os
from tests.storage.driver import *
run = take_over({url!r})
run._fence.store._client.meta.events.register("after-call.s3.UploadPart", lambda **_: os.kill(os.getpid(), 9))
run.save_checkpoint("grpo-000002", {{}}, [("small", b"1"), ("large", bytes(20 * 2**20))])
run.wait()
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == -signal.SIGKILL

    def uploads():
        """SeaweedFS lists one with no key for a part that it was still storing when its upload was aborted."""
        return [each for each in s3.client.list_multipart_uploads(Bucket=BUCKET).get("Uploads", []) if each["Key"]]

    assert uploads()
    with take_over(url) as run:
        train(run, 2, "b")
    assert_run_tells(url, "ab")
    assert not uploads()
    assert not [key for key in open_store(url).keys("checkpoints") if key.endswith("small")]


@pytest.mark.parametrize("name", ["optimizer/moments.safetensors", DRIVER_FILE, MANIFEST])
@pytest.mark.parametrize("damage", ["flipped", "truncated", "missing"])
def test_a_damaged_checkpoint_is_skipped_loudly_for_the_one_before(tmp_path, name, damage, caplog):
    with take_over(tmp_path) as run:
        train(run, 2)
    path = Path(RunReader(tmp_path).checkpoints()[-1].url) / name
    data = bytearray(path.read_bytes())
    data[-9] ^= 1
    path.unlink() if damage == "missing" else path.write_bytes(data[:5] if damage == "truncated" else data)
    with take_over(tmp_path) as run:
        train(run, 2, "b")
    assert "Skipping" in caplog.text and "grpo-000002" in caplog.text
    assert_run_tells(tmp_path, "ab")


@pytest.mark.parametrize("damage", ["overwritten", "removed"])
def test_a_run_with_no_intact_checkpoint_is_refused_and_keeps_its_logs(url, damage):
    with take_over(url) as run:
        train(run, 2)
    store = open_store(url)
    for key in store.keys("checkpoints"):
        store.delete([key]) if damage == "removed" else store.write(key, b"junk")
    with pytest.raises(UserError, match="no intact checkpoint"), take_over(url) as run:
        run.restore()
    assert_logs_tell(url, "aa")


def test_a_torn_line_and_a_damaged_sample_file_do_not_hide_the_rest(tmp_path, caplog):
    run_with_one_step(tmp_path)
    with (tmp_path / "metrics.jsonl").open("a") as log:
        log.write('{"step": 3, "wh')
    min((tmp_path / "samples").iterdir()).write_bytes(b"junk")
    reader = RunReader(tmp_path)
    assert ([row["step"] for row in reader.metrics()], [row["step"] for row in reader.samples()]) == ([1, 2], [2])
    assert "DAMAGED" in caplog.text


def test_training_goes_on_through_an_outage(s3, caplog):
    url = s3.new_url()
    with take_over(url) as run:
        train(run, 1)
        with s3.outage():
            log_step(run, 2)
            run.save_checkpoint("grpo-000002", {"history": "aa"}, files(2), "best")
            log_step(run, 3)
            while "does not answer" not in caplog.text:
                assert run.saving
                time.sleep(0.01)
        run.save_checkpoint("grpo-000003", {"history": "aaa"}, files(3), "best")
    assert_run_tells(url, "aaa")


def test_a_lasting_outage_is_explained_and_no_checkpoint_covers_the_lost_rows(s3):
    url = s3.new_url()
    with take_over(url) as run:
        train(run, 1)
        run._fence.store.patience = 0.2
        with s3.outage(), pytest.raises(UserError, match="did not answer"):
            log_step(run, 2)
            run.wait()
        with pytest.raises(UserError, match="did not answer"):
            run.save_checkpoint("grpo-000002", {}, files(2))
        run._fence.store.patience = 60
        train(run, 2, "b")
    assert_run_tells(url, "ab")


def test_s3_mistakes_are_explained(s3, monkeypatch):
    with pytest.raises(UserError, match="aws s3 mb s3://absent"):
        take_over("s3://absent/run")
    with pytest.raises(UserError, match="Invalid bucket name"):
        take_over("s3://")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(UserError, match=r"refused .*AWS_ACCESS_KEY_ID"):
        take_over(s3.new_url())
    with s3.outage(), pytest.raises(UserError, match="AWS_ENDPOINT_URL"):
        take_over(s3.new_url(), patience=0.1)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(UserError, match="no AWS credentials"):
        take_over(s3.new_url())


FULL_DISK = """
import sys
from contextlib import suppress
from pathlib import Path
import pytest
from tests.storage.driver import *
from verigrad.errors import UserError

disk = Path(sys.argv[1])
url = disk / "run"
with take_over(url) as run:
    train(run, 1)
with pytest.raises(UserError, match="no room"), take_over(url) as run:
    run.save_checkpoint("grpo-000002", {}, [("large", bytes(2**21))])
with pytest.raises(UserError, match="no room"), take_over(url) as run:
    train(run, 2, "b")
    with suppress(OSError):
        (disk / "filler").write_bytes(bytes(2**21))
    run.log_metrics({"step": 3, "long": "x" * 10_000})
with pytest.raises(UserError, match="no room"):
    take_over(url)
(disk / "filler").unlink()
with take_over(url) as run:
    train(run, 3, "c")
assert_run_tells(url, "abc")
"""


def test_a_full_disk_is_explained_and_loses_no_checkpoint(tmp_path):
    script = 'mount -t tmpfs -o size=1m small "$0" && exec "$@"'
    on_a_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    if not shutil.which("unshare") or subprocess.run([*on_a_small_disk, "true"]).returncode:
        pytest.skip("cannot mount a private tmpfs here")
    subprocess.run([*on_a_small_disk, sys.executable, "-c", FULL_DISK, tmp_path], cwd=ROOT, check=True)
