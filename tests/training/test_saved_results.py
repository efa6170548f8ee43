from jobs.training.saved_results import SavedResults
from tests.storage.driver import take_over
from verigrad.evaluation import Completion
from verigrad.evaluation.attempts import Attempt
from verigrad.records import Task, Verdict


def test_results_belong_to_the_weights_and_the_setup_that_gave_them(tmp_path):
    attempt = Attempt(0, Task("a", "Go."), Completion("Gone.", "stop"), verdict=Verdict("right", 1.0, True))
    with take_over(str(tmp_path / "run")) as run:
        saved = SavedResults(run, {"samples": 1}, [("weights", b"1")])
        saved.add(attempt, 2.5)
        saved.save()
        run.restore()
        again = SavedResults(run, {"samples": 1}, [("weights", b"1")])
        assert (again.earlier, again.earlier_seconds) == ({attempt.key: attempt}, 2.5)
        assert SavedResults(run, {"samples": 1}, [("weights", b"2")]).earlier == {}
        assert SavedResults(run, {"samples": 2}, [("weights", b"1")]).earlier == {}
