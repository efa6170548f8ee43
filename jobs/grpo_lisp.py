#!/usr/bin/env python
"""Train a model to write Common Lisp, with SBCL as the reward: `grpo_lisp.py [RECIPE] [key=value ...]`."""

from jobs.cli import run_job

if __name__ == "__main__":
    run_job(default_recipe="lisp-laptop", language="lisp")
