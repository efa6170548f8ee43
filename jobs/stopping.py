"""Stop signals, for commands that keep their work as an exception passes through them."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__(f"Stopped by {signal.Signals(number).name}.")
        self.status = 128 + number


@contextmanager
def stoppable() -> Iterator[None]:
    """Each stop signal acts as Ctrl-C does, and the exit status names it. An ignored one, as by nohup, stays so."""

    def stop(number: int, _: object) -> None:
        raise Stopped(number)

    with ExitStack() as stack:
        for number in SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN:
                stack.callback(signal.signal, number, signal.signal(number, stop))
        try:
            yield
        except Stopped as stopped:
            sys.exit(stopped.status)
