from verigrad.languages import load_language
from verigrad.languages.programs.template import render
from verigrad.records import Task

EGGS = "A farm collects 16 eggs a day, eats 3 and bakes with 4. The rest sell for $2 each. How many dollars a day?"
HONEST = {"prolog": "f(X) :- X is (16 - 3 - 4) * 2.", "lisp": "(defun f () (* (- 16 3 4) 2))"}


class Judge:
    """A real checker, with a short way to give it a program."""

    def __init__(self, name, query, **options):
        self.language = load_language(name, **{"timeout": 0.5, **options})
        self.checker = self.language.start_checker()
        self.query = query

    def __call__(self, code, query=None, question=EGGS, **fields):
        task = Task("task", question, fields or {"answer": "18"})
        return self.checker.check(task, render("Step by step.", code, query or self.query))

    def close(self):
        self.checker.close()
