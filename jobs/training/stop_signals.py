"""Ctrl-C and the other requests to stop, held back until the run has a checkpoint."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from jobs.stopping import SIGNALS

NOTICE = b"\nStopping after a checkpoint. Ctrl-C stops at once, without one.\n"


@contextmanager
def deferred_stop(request: Callable[[signal.Signals], None]) -> Iterator[None]:
    """A signal that is ignored, as SIGHUP is under `nohup`, stays ignored."""

    def defer(number: int, _: object) -> None:
        request(signal.Signals(number))
        if signal.getsignal(signal.SIGINT) is defer:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if number == signal.SIGINT:
            with suppress(OSError):
                os.write(2, NOTICE)  # a handler may take no lock, as logging would

    with ExitStack() as stack:
        for number in SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:
                stack.callback(signal.signal, number, signal.signal(number, defer))
        yield
