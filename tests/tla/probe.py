"""The TLA+ worker, with a way to do from Java what a module's Java operators could."""

from verigrad.languages.tla.java import JavaError, java
from verigrad.languages.tla.worker import Worker

ATTEMPTS = {
    "read": lambda path: java("java.io.FileInputStream")(path).close(),
    "write": lambda path: java("java.io.FileOutputStream")(path).close(),
    "run": lambda path: java("java.lang.ProcessBuilder")(["/usr/bin/touch", path]).start().waitFor(),
    "connect": lambda port: java("java.net.Socket")("127.0.0.1", port).close(),
    "getenv": lambda name: java("java.util.Objects").requireNonNull(java("java.lang.System").getenv(name)),
}


class Probe(Worker):
    def succeeds(self, attempt, target):
        try:
            ATTEMPTS[attempt](target)
        except JavaError:
            return False
        return True
