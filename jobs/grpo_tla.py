#!/usr/bin/env python
"""Train a model to write TLA+, with TLC as the reward: `grpo_tla.py [RECIPE] [key=value ...]`."""

from jobs.cli import run_job

if __name__ == "__main__":
    run_job(default_recipe="demo", language="tla")
