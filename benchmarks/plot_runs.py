"""Draws runs' pass rates: `python -m benchmarks.plot_runs OUT.png LABEL=RUN...`."""

import sys

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from verigrad.storage.run import RunReader


def main(output: str, *labelled: str) -> None:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    training, held_out = figure.subplots(1, 2, sharey=True, width_ratios=(2, 1))
    for label, _, location in (argument.partition("=") for argument in labelled):
        run = RunReader(location)
        steps, scores = list(run.metrics()), [row["pass_at_1"] for row in run.evals() if row["split"] == "test"]
        training.plot([row["step"] for row in steps], [row["pass_rate"] for row in steps], label=label)
        held_out.plot(["before GRPO", "after GRPO"], scores[-2:], marker="o")
    training.set(title="Training samples that pass", xlabel="GRPO step", ylim=(0, 1.02))
    training.yaxis.set_major_formatter(PercentFormatter(1))
    training.legend(frameon=False)
    held_out.set(title="Held-out pass@1", xmargin=0.25)
    figure.savefig(output, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:])
