import itertools
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait

import pytest

from tests.pool.scripted import Scripted, eventually
from verigrad.errors import UserError
from verigrad.pool import VerifierPool
from verigrad.pool.worker import LocalWorker, Report, WorkerLost
from verigrad.records import FAULT, Task

TASK = Task("t")


def check(pool, completion, task=TASK):
    return pool.submit(task, completion).result(60)


def test_map_keeps_order_and_reads_a_bounded_way_ahead():
    numbers = itertools.count()
    with VerifierPool(Scripted(), 3, queue_size=50) as pool:
        verdicts = pool.map((TASK, str(n)) for n in numbers)
        assert [next(verdicts).message for _ in range(500)] == [str(n) for n in range(500)]
    assert next(numbers) <= 550


def test_many_threads_each_get_their_own_verdict():
    texts = [str(n % 300) for n in range(2000)]
    with VerifierPool(Scripted(), 3, queue_size=4) as pool, ThreadPoolExecutor(8) as callers:
        assert [verdict.message for verdict in callers.map(lambda text: check(pool, text), texts)] == texts
        assert (pool.stats().checks, pool.stats().cache_hits) == (300, 1700)


def test_an_identical_completion_in_flight_is_checked_once_and_one_caller_may_cancel(tmp_path):
    with VerifierPool(Scripted(), 2) as pool:
        first, *others = [pool.submit(Task(str(n)), f"wait {tmp_path}/go") for n in range(4)]
        assert first.cancel()
        (tmp_path / "go").touch()
        assert [future.result(60).status for future in others] == ["ok"] * 3
        assert pool.stats().checks == 1


@pytest.mark.parametrize("change", [{"fields": {"answer": 2}}, {"prompt": "other"}, {"broken": "old"}])
def test_another_task_is_checked_anew(change):
    with VerifierPool(Scripted(), 1) as pool:
        check(pool, "x")
        check(pool, "x", Task("t", **change))
        assert pool.stats().checks == 2


@pytest.mark.parametrize(("cache_size", "checks"), [(0, 6), (2, 4), (3, 3)])
def test_the_cache_is_bounded_and_keeps_what_was_used_last(cache_size, checks):
    with VerifierPool(Scripted(), 1, cache_size=cache_size) as pool:
        for text in "abacab":
            check(pool, text)
        assert pool.stats().checks == checks


@pytest.mark.parametrize(
    ("completion", "cause"),
    [("verdict ok nan", "not a finite"), ("verdict fine 1", "'fine' is not among"), ("nothing", "return a Verdict")],
)
def test_an_unusable_verdict_is_a_fault_that_names_the_mistake(completion, cause):
    with VerifierPool(Scripted(), 1) as pool:
        verdict = check(pool, completion)
    assert (verdict.status, verdict.reward) == (FAULT, None) and cause in verdict.message


def test_a_check_that_neared_its_time_limit_is_not_cached():
    with VerifierPool(Scripted(timeout=0.02), 1) as pool:
        check(pool, "sleep 0.02")
        check(pool, "sleep 0.02")
        assert pool.stats().checks == 2


def test_submit_blocks_while_the_queue_is_full(tmp_path):
    with VerifierPool(Scripted(), 1, queue_size=2) as pool, ThreadPoolExecutor() as caller:
        pool.submit(TASK, f"wait {tmp_path}/go")
        pool.submit(TASK, "second")
        third = caller.submit(pool.submit, TASK, "third")
        eventually(lambda: pool.stats().running == pool.stats().queue_depth == 1)
        assert not wait([third], 0.1).done
        (tmp_path / "go").touch()
        assert third.result(60).result(60).message == "third"


def test_an_endless_check_does_not_hold_up_its_batch(tmp_path):
    with VerifierPool(Scripted(), 2) as pool:
        eventually(lambda: pool.stats().ready_workers == 2)
        futures = [pool.submit(TASK, f"wait {tmp_path}/go" if n == 700 else str(n)) for n in range(1500)]
        endless = futures.pop(700)
        assert not wait(futures, 60).not_done
        assert not endless.done()
        assert pool.stats().checks == 1499


def test_a_fault_is_retried_on_a_new_checker(tmp_path):
    with VerifierPool(Scripted(), 1) as pool:
        before = check(pool, "x")
        after = check(pool, f"break-once {tmp_path}/broke")
        assert after.status == "ok"
        assert after.details["checker"] != before.details["checker"]
        assert (pool.stats().retries, pool.stats().restarts, pool.stats().faults) == (1, 1, 0)


@pytest.mark.parametrize(("completion", "cause"), [("break", "broken pipe"), ("bug", "KeyError: 'oops'")])
def test_a_lasting_fault_is_no_score_and_is_not_cached(completion, cause):
    with VerifierPool(Scripted(), 1) as pool:
        for _ in range(2):
            verdict = check(pool, completion)
            assert (verdict.status, verdict.reward) == (FAULT, None)
            assert cause in verdict.message
        assert (pool.stats().checks, pool.stats().faults) == (6, 2)
        assert check(pool, "x").status == "ok"


def test_a_bad_task_reaches_its_caller_alone():
    with VerifierPool(Scripted(), 1) as pool:
        bad, good = pool.submit(TASK, "bad-task"), pool.submit(TASK, "x")
        with pytest.raises(UserError, match="no answer"):
            bad.result(60)
        assert good.result(60).status == "ok"


def test_a_checker_that_cannot_run_here_is_reported_to_every_caller():
    with VerifierPool(Scripted(start_error="user"), 2) as pool:
        for text in "ab":
            with pytest.raises(UserError, match="install the interpreter"):
                check(pool, text)


def test_a_checker_that_breaks_at_every_start_gives_faults():
    with VerifierPool(Scripted(start_error="fault"), 1) as pool:
        assert check(pool, "x").status == FAULT


def test_checkers_are_recycled():
    language = Scripted()
    with VerifierPool(language, 1, new_worker=lambda _: LocalWorker(language, recycle_after=10)) as pool:
        assert len({verdict.details["checker"] for verdict in pool.map((TASK, str(n)) for n in range(50))}) == 5


class Fragile(LocalWorker):
    def exchange(self, items):
        if any(completion == "poison" for _, completion in items):
            raise WorkerLost("killed")
        return super().exchange(items)


def test_a_completion_that_brings_down_every_worker_ends_as_a_fault_alone():
    texts = [*map(str, range(100)), "poison", *map(str, range(100, 200))]
    with VerifierPool(Scripted(), 2, new_worker=lambda _: Fragile(Scripted())) as pool:
        verdicts = list(pool.map((TASK, text) for text in texts))
    assert [text for text, verdict in zip(texts, verdicts, strict=True) if verdict.status == FAULT] == ["poison"]


def test_losing_many_workers_at_once_does_not_count_against_a_completion():
    doomed = []

    class Doomed(LocalWorker):
        def exchange(self, items):
            if items and self in doomed:
                raise WorkerLost("its node is gone")
            return super().exchange(items)

    def new_worker(slot):
        if len(doomed) < 12:
            doomed.append(worker := Doomed(Scripted()))
            return worker
        eventually(lambda: pool.stats().restarts == 12)
        return LocalWorker(Scripted())

    with VerifierPool(Scripted(), 12, new_worker=new_worker) as pool:
        eventually(lambda: pool.stats().ready_workers == 12)
        assert check(pool, "x").status == "ok"


def test_a_stuck_checker_is_replaced(tmp_path):
    with VerifierPool(Scripted(timeout=0.001), 1, patience=1) as pool:
        future = pool.submit(TASK, f"wait {tmp_path}/go")
        eventually(lambda: pool.stats().restarts)
        (tmp_path / "go").touch()
        assert future.result(60).status == "ok"


def test_the_wait_for_a_first_worker_has_a_deadline():
    class Unplaced:
        def exchange(self, items):
            assert not items
            threading.Event().wait(0.01)
            return Report()

        def close(self):
            pass

    with VerifierPool(Scripted(), 1, patience=0.1, new_worker=lambda _: Unplaced()) as pool:
        assert "No verifier could start" in str(pool.submit(TASK, "x").exception(60))


def test_close_ends_a_running_check_and_leaves_no_thread(tmp_path):
    before = set(threading.enumerate())
    with VerifierPool(Scripted(), 1) as pool:
        futures = [pool.submit(TASK, f"wait {tmp_path}/go"), pool.submit(TASK, "x")]
        eventually((tmp_path / "go.started").exists)
    assert not wait(futures, 60).not_done
    with pytest.raises(CancelledError):
        futures[0].result()
    with pytest.raises(RuntimeError, match="closed"):
        pool.submit(TASK, "x")
    assert set(threading.enumerate()) <= before
