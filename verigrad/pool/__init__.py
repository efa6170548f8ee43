"""A pool of warm checkers. The same pool runs them in this process or, through `actors.verifiers`, on a cluster."""

from verigrad.pool.jobs import PoolStats
from verigrad.pool.pool import VerifierPool
from verigrad.pool.worker import CannotCheck

__all__ = ["CannotCheck", "PoolStats", "VerifierPool"]
