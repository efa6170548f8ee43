"""python -m benchmarks.chaos [SCENARIO ...] [--seed N]"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.chaos.scenarios import SCENARIOS, Runner
from benchmarks.chaos.testbed import s3_and_environment


def main() -> None:
    parser = argparse.ArgumentParser(description="Break real training jobs, and check what they leave.")
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=f"{', '.join(SCENARIOS)}; by default all")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    names = list(dict.fromkeys(arguments.scenarios or SCENARIOS))
    if unknown := set(names) - set(SCENARIOS):
        parser.error(f"there is no scenario {min(unknown)}. There are: {', '.join(SCENARIOS)}")

    folder, failed = Path(tempfile.mkdtemp(prefix="verigrad-chaos-")), []
    with s3_and_environment(folder) as s3:
        runner = Runner(folder, s3)
        for name in names:
            try:
                for line in runner.run(name, SCENARIOS[name], arguments.seed):
                    print(f"{name:10} {line}", flush=True)
            except AssertionError as error:
                print(f"{name:10} FAILED: {error}. The job's output is in {folder / name / 'log'}", flush=True)
                failed.append(name)
    if failed:
        sys.exit(f"Failed with seed {arguments.seed}: {', '.join(failed)}")
    shutil.rmtree(folder)
    print(f"All {sum(len(SCENARIOS[name].faults) for name in names)} faults survived, with seed {arguments.seed}.")


if __name__ == "__main__":
    main()
