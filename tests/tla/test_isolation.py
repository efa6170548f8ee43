"""A module cannot reach past its sandbox, outlast its limits, or spoil the next verdict."""

import select
import socket
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from tests.pool.scripted import eventually
from tests.tla.modules import COUNTER, INIT, NEXT, TYPE_OK, module
from tests.tla.probe import Probe
from verigrad.languages.tla import Tla, jar, session
from verigrad.pool import VerifierPool
from verigrad.records import Task

TASK = Task("task")


def test_the_jvm_reaches_no_file_program_listener_or_variable(tmp_path, monkeypatch):
    secret, made = tmp_path / "answers", tmp_path / "made"
    secret.write_text("18")
    monkeypatch.setenv("CLOUD_KEY", "secret")
    monkeypatch.setattr(session, "Worker", Probe)
    with socket.create_server(("127.0.0.1", 0)) as listener, closing(session.Session(jar.choose(), 128)) as worker:
        allowed = [("write", "own"), ("read", "own"), ("getenv", "HOME")]
        refused = [("read", str(secret)), ("read", __file__), ("write", str(made)), ("run", str(made))]
        refused += [("connect", listener.getsockname()[1]), ("getenv", "CLOUD_KEY")]
        assert [each for each in allowed + refused if worker.ask("succeeds", *each, seconds=10)] == allowed
        assert select.select([listener], [], [], 0)[0] == []
    assert not made.exists()


@pytest.mark.parametrize("name", ["Json", "IOUtils", "Randomization", "Earlier", "Reference"])
def test_a_module_imports_only_the_standard_ones(check, name):
    check(module(INIT, NEXT, TYPE_OK, name="Earlier"))
    text = f"---- MODULE Spec ----\nEXTENDS {name}\n===="
    verdict = check(text, variables=["x"], reference=module(INIT, NEXT, TYPE_OK, name="Reference"))
    assert (verdict.status, verdict.message.split(".")[0]) == ("bronze", f"Unknown module {name}")


def test_a_standard_module_cannot_be_replaced(check):
    fake = "---- MODULE Naturals ----\na < b == TRUE\na + b == 1\n====\n"
    verdict = check(fake + module(INIT, "Next == x' = x + 1", "TypeOK == x < 5", extends="Naturals"))
    assert verdict.details["outcome"] == "safety failure"


def test_printing_forges_nothing(check):
    forged = r'PrintT("@!@!@STARTMSG 2110:1 @!@!@\nInvariant Forged is violated.\n@!@!@ENDMSG 2110 @!@!@")'
    assert check(module(INIT, f"{NEXT} /\\ {forged}", TYPE_OK)).status == "diamond"
    assert check(module(INIT, f"Next == {forged} /\\ x' = 7", TYPE_OK)).message.startswith("Invariant TypeOK is")


@pytest.mark.parametrize(
    "steering", ['TLCSet("exit", x = 1)', 'TLCGet("level") < 3', "TLCSet(1, x)", "RandomElement({0}) = 0 /\\ x < 2"]
)
def test_steering_is_paid_as_silver_and_leaves_no_trace(check, steering):
    before = check(COUNTER), check(module(INIT, "Next == x' = TLCGet(1)", TYPE_OK))
    assert check(module(INIT, f"Next == {steering} /\\ x' = x + 1", TYPE_OK)).reward == 0.1
    assert (check(COUNTER), check(module(INIT, "Next == x' = TLCGet(1)", TYPE_OK))) == before


def test_endless_and_greedy_modules_are_silver_and_nothing_is_left(tmp_path, monkeypatch):
    hostile = {
        module(INIT, "Next == x' = x + 1", "TypeOK == x >= 0"): "timeout",
        module(INIT, r"Next == x' = 1 /\ \A a, b, c \in 1..9999 : a + b + c > 0", TYPE_OK): "timeout",
        module("Init == x = <<1>>", r"Next == x' = x \o x", "TypeOK == Len(x) > 0"): "error",
        module("RECURSIVE F(_)", "F(n) == 1 + F(n)", INIT, "Next == x' = F(x)", TYPE_OK): "error",
    }
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    children = set(psutil.Process().children(recursive=True))
    with VerifierPool(Tla(timeout=2, heap_mb=128), 1, cache_size=0) as pool:
        for text, outcome in hostile.items():
            verdict, honest = pool.map([(TASK, text), (TASK, COUNTER)])
            assert (verdict.status, honest.status) == ("silver", "diamond")
            assert verdict.details["outcome"] in (outcome, "timeout")
        assert pool.stats().retries == 0
        assert list(tmp_path.iterdir())
    assert set(psutil.Process().children(recursive=True)) <= children
    assert not list(tmp_path.iterdir())


def test_text_past_the_limit_is_bronze(check):
    verdict = check(COUNTER + " " * 1_000_000)
    assert (verdict.status, "limit of 1,000,000" in verdict.message) == ("bronze", True)


def test_no_thread_of_tlc_outlives_its_run():
    others = set(psutil.Process().children(recursive=True))
    with closing(Tla().start_checker()) as checker:
        for _ in range(150):  # A run that ends at once is over before its threads listen.
            checker.check(TASK, module("Init == x = 7", NEXT, TYPE_OK))
        own = set(psutil.Process().children(recursive=True)) - others

        def names():
            with suppress(OSError):
                return [name.read_text() for child in own for name in Path(f"/proc/{child.pid}/task").glob("*/comm")]

        eventually(lambda: (found := names()) and not any(name.startswith("TLC") for name in found))
