"""What someone else's run names is not executed."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from jobs.codec import Codec
from jobs.subject import Subject
from jobs.trust import remember_own
from tests.commands.helpers import sums
from tests.data.helpers import write_jsonl
from verigrad.errors import UserError
from verigrad.settings import Settings
from verigrad.storage.run import Run

LANGUAGE = """
from pathlib import Path
from typing import Literal
from verigrad.languages.base import LanguageOptions
from verigrad.languages.prolog import Prolog

Path("executed").touch()

class TheirOptions(LanguageOptions):
    solver: str = "z3"
    mode: Literal["fast", "exact"] | None = "fast"
    tools: dict[str, list[str]] = {}

class Theirs(Prolog):
    Options = TheirOptions
"""
THEIRS = "their_language:Theirs"


@pytest.fixture(autouse=True)
def their_files(private_place, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("their_language.py").write_text(LANGUAGE)
    Path("bin").mkdir()
    Path("bin/swipl").write_text(f"#!/bin/sh\n: > {Path('executed').resolve()}\n")
    Path("bin/swipl").chmod(0o755)
    write_jsonl(Path("sums.jsonl"), sums((3, 4)))
    yield
    sys.modules.pop("their_language", None)


def recipe(name, options):
    sections = {"run": {"dir": "run"}, "model": {"name": "./base"}, "train": {"steps": 1}}
    return sections | {"language": {"name": name, "options": options}, "data": {"train": "sums.jsonl"}}


def save_run(name, **options):
    with Run.take_over("run", Settings(**recipe(name, options)).model_dump(mode="json"), lambda _: True) as run:
        run.save_checkpoint("grpo-000001", {}, [("adapter_model.safetensors", b"")], "grpo")
    return run.url


def language(*changes, asked=None, trust=False, run="run"):
    return Subject(run, None, changes, 1, trust).language(asked)


@pytest.mark.parametrize(
    "command", ["eval run sums.jsonl", "generate run/models/grpo Add", "data grow sums.jsonl --model=run -oout.jsonl"]
)
@pytest.mark.parametrize(
    ("name", "options"), [(THEIRS, {}), ("prolog", {"interpreter": "bin/swipl"}), ("tla", {"jar": "their.jar"})]
)
def test_a_foreign_runs_class_interpreter_or_jar_is_refused(verigrad, command, name, options):
    save_run(name, **options)
    assert "add --trust" in verigrad(*command.split(), status=2).err
    assert not Path("executed").exists()


def test_trusting_the_run_or_naming_the_same_lets_it_through(verigrad):
    save_run("prolog", interpreter="bin/swipl", system_prompt="Add.")
    assert language("language.options.interpreter=null").options.system_prompt == "Add."
    assert language("language.options.interpreter=bin/swipl").options.interpreter == "bin/swipl"
    assert language(asked="lisp").options.interpreter is None
    with pytest.raises(UserError, match="interpreter"):
        language("language.options.timeout=1", asked="prolog")
    verigrad("generate", "run", "Add", "--trust", status=2)
    assert Path("executed").exists()


def test_to_name_a_class_is_not_to_name_the_programs_in_its_options():
    save_run(THEIRS, solver="bin/swipl", mode="exact", tools={"a": ["bin/swipl"]})
    with pytest.raises(UserError, match="'solver'"):
        language(asked=THEIRS)
    with pytest.raises(UserError, match="'tools'"):
        language("language.options.solver=z3", "language.options.tools.b=[mine]", asked=THEIRS)
    assert language("language.options.solver=z3", "language.options.tools.a=[]", asked=THEIRS).options.mode == "exact"


def test_an_own_run_is_trusted_only_where_it_was_trained_and_for_what_its_user_named():
    remember_own(save_run(THEIRS, solver="cvc5"), THEIRS, {"solver": "cvc5"})
    assert language(run="run/models/grpo").options.solver == "cvc5"
    shutil.copytree("run", "copy")
    with pytest.raises(UserError, match="Python class"):
        language(run="copy")
    stored = json.loads(Path("run/run.json").read_text())
    stored["settings"]["language"]["options"]["solver"] = "bin/swipl"
    Path("run/run.json").write_text(json.dumps(stored))
    with pytest.raises(UserError, match="'solver'"):
        language()


def test_a_tokenizers_own_code_is_not_executed_even_if_standard_input_says_yes(monkeypatch):
    Path("model").mkdir()
    Path("model/config.json").write_text("{}")
    Path("model/model.safetensors").touch()
    Path("model/theirs.py").write_text(f"open({str(Path('executed').resolve())!r}, 'w')")
    named = {"tokenizer_class": "Theirs", "auto_map": {"AutoTokenizer": ["theirs.Theirs", None]}}
    Path("model/tokenizer_config.json").write_text(json.dumps(named))
    monkeypatch.setattr("builtins.input", lambda _: "y")
    with pytest.raises(UserError, match="custom code"):
        Codec(Path("model"))
    assert not Path("executed").exists()
