import json
import subprocess
import sys

from benchmarks.soak import SLACK, growth


def test_a_short_soak_leaks_nothing_and_repeats_its_verdicts(shared_data):
    arguments = ["--checks", "200", "--workers", "1", "2", "--languages", "prolog", "--data", str(shared_data)]
    run = subprocess.run([sys.executable, "-m", "benchmarks.soak", *arguments], capture_output=True, text=True)
    summary = json.loads(run.stdout.splitlines()[-1])
    assert (summary["checks"], summary["failures"], run.returncode) == (200, [], 0)


def test_a_steady_leak_shows_as_growth_and_a_spike_does_not():
    assert growth([dict.fromkeys(SLACK, 100 + 10 * n) for n in range(10)])["open_files"] == 40
    assert growth([dict.fromkeys(SLACK, 500 if n == 9 else 100) for n in range(10)])["open_files"] == 0
