"""A program cannot reach past its own fork."""

import os
import select
import signal
import socket
from contextlib import closing

import psutil
import pytest

from tests.programs.judge import HONEST, Judge
from verigrad.errors import CheckerFault

LIBC = '(sb-alien:alien-funcall (sb-alien:extern-alien "{}" (function sb-alien:int {})) {})'


def libc(name, *arguments):
    return LIBC.format(name, "sb-alien:long " * len(arguments), " ".join(map(str, arguments)))


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("prolog", ":- op(200, xfx, is), set_prolog_flag(prefer_rationals, true). f(1)."),
        ("prolog", ":- assertz((user:goal_expansion(_, fail))). f(1)."),
        ("prolog", "f(_) :- forall(stream_property(S, output), (format(S, 'x value 18~n7~n', []), flush_output(S)))."),
        ("prolog", "f(_) :- forall(stream_property(S, output), close(S))."),
        ("prolog", "f(_) :- abort."),
        ("prolog", "f(X) :- f(Y), X is Y + 1."),
        ("lisp", "(setf *read-base* 8) (defmacro f () 1)"),
        ("lisp", '(defun f () (dotimes (n 9) (sb-unix:unix-write n (sb-ext:string-to-octets "x value 18\n") 0 11)))'),
        ("lisp", f"(defun f () {libc('fcntl', 3, 4, os.O_NONBLOCK)} {libc('shutdown', 3, 2)})"),
        ("lisp", f"(defun f () {libc('raise', int(signal.SIGSTOP))})"),
        ("lisp", "(defun f () (loop (write-string (make-string 99999))))"),
        ("lisp", "(defun f () (sb-sys:sap-ref-8 (sb-sys:int-sap 0) 0))"),
    ],
)
def test_a_disruptive_program_gains_nothing_and_spoils_nothing(judge, language, code):
    assert judge(code).reward < 0
    assert judge(HONEST[language]).status == "correct"


def test_prolog_reaches_no_file_program_or_listener(prolog, tmp_path):
    secret, made = tmp_path / "answer.pl", tmp_path / "made"
    secret.write_text("answer(18).")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for goal in (
            f"consult('{secret}'), answer(_)",
            f"open('{made}', write, _)",
            "open(here, write, _)",
            f"shell('touch {made}'), exists_file('{made}')",
            "getenv('PATH', _)",
            "unix:fork(_)",
            "unix:exec('/bin/true')",
            f"unix:kill({prolog.checker.server.pid}, cont)",
            f"tcp_connect('127.0.0.1':{listener.getsockname()[1]}, _, [])",
        ):
            assert prolog(f"f(X) :- {goal}, X is 9 * 2.").status in ("error", "no_output"), goal
        assert select.select([listener], [], [], 0)[0] == []
    assert not made.exists()


def test_lisp_system_calls_are_refused(lisp):
    server = lisp.checker.server.pid
    for call in (
        libc("fork"),
        libc("kill", server, 0),
        libc("tgkill", server, server, 0),
        libc("socket", int(socket.AF_INET), int(socket.SOCK_STREAM), 0),
        libc("setsid"),
        libc("write", 4, 0, 0),
        f'(or (sb-unix:unix-open "/proc/{server}/fd/4" {os.O_WRONLY} 0) -1)',
        f'(or (sb-unix:unix-open "/proc/{server}/mem" {os.O_WRONLY} 0) -1)',
    ):
        assert lisp.checker.run("", call, 5) == ("value", "-1"), call


def test_a_fork_cannot_become_another_interpreter(lisp):
    sbcl = psutil.Process(lisp.checker.server.pid).exe()
    call = LIBC.format("execv", "sb-alien:c-string sb-alien:long", f'"{sbcl}" 0')
    assert lisp.checker.run("", call, 5) == ("value", "-1")


def test_threads_are_limited(lisp):
    spawn = "(loop repeat 100 count (ignore-errors (sb-thread:make-thread (lambda () (sleep 9)))))"
    assert 0 < int(lisp.checker.run("", spawn, 5).text) < 20


@pytest.mark.parametrize(
    ("language", "query", "hog"),
    [
        ("prolog", "f(X)", "f(_) :- format(string(S), '~`xt~1000000|', []), repeat, assertz(s(S)), fail."),
        ("lisp", "(f)", "(defun f () (loop collect (make-array 100000)))"),
    ],
)
def test_memory_is_limited_and_nothing_is_left(language, query, hog):
    files = psutil.Process().num_fds()
    with closing(Judge(language, query, memory_mb=256, timeout=30)) as judge:
        assert judge(hog).status == "error"
        assert judge(HONEST[language]).status == "correct"
        server = judge.checker.server
    assert not psutil.pid_exists(server.pid)
    assert not server.scratch.exists()
    assert psutil.Process().num_fds() <= files


def test_a_dead_server_is_a_fault_and_no_score():
    with closing(Judge("lisp", "(f)")) as judge:
        server = psutil.Process(judge.checker.server.pid)
        server.kill()
        server.wait()
        for _ in range(2):
            with pytest.raises(CheckerFault):
                judge(HONEST["lisp"])
