#!/usr/bin/env python
"""Train a model to write Prolog, with SWI-Prolog as the reward: `grpo_prolog.py [RECIPE] [key=value ...]`."""

from jobs.cli import run_job

if __name__ == "__main__":
    run_job(default_recipe="prolog-laptop", language="prolog")
