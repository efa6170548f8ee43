"""Keeps a run from running code on this machine, unless the user names that code too or trusts the run.

`train` notes, among the user's own files, what they named for the run at that place. Nothing in a run can add to that.
"""

import hashlib
import json
import logging
import shlex
import typing
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, Literal

import platformdirs
from pydantic_core import to_jsonable_python

from verigrad.data.files import replacing
from verigrad.errors import UserError
from verigrad.languages import BUILT_IN, language_class

log = logging.getLogger(__name__)

FORMAT = 1
PROMPT_OPTIONS = ("system_prompt", "prompt_template")


def remember_own(run_url: str, name: str, options: dict[str, Any]) -> None:
    """Call it with what the user's own recipe says, never with what a run has stored."""
    options = _may_name_code(name, to_jsonable_python(options))
    if name.lower() in BUILT_IN and not options:
        return
    try:
        with replacing(_note_path(run_url)) as draft:
            draft.write_text(json.dumps({"format": FORMAT, "run": run_url, "name": name, "options": options}))
    except UserError as error:
        log.warning("%s Until then, `eval` and `generate` need --trust for this run.", error)


def require_trusted(run_url: str, name: str, options: dict[str, Any], named: bool, changed: Collection[str]) -> None:
    """`name` and `options` are the run's. The user has `named` that language or not, and has `changed` some options."""
    if not (named or name.lower() in BUILT_IN or _read_note(run_url).get("name") == name):
        raise _refusal(run_url, f"the Python class {name!r}", f"--language {shlex.quote(name)}")
    for key, value in untrusted_options(run_url, name, options).items():
        if key not in changed:
            setting = shlex.quote(f"language.options.{key}={json.dumps(value)}")
            raise _refusal(run_url, f"{value!r} as the option {key!r}", f"--set {setting}, or your own value")


def untrusted_options(run_url: str, name: str, options: dict[str, Any]) -> dict[str, Any]:
    """Those of a run's options that may name code, and that the user never gave it. It imports the language."""
    note = _read_note(run_url)
    own = note.get("options", {}) if note.get("name") == name else {}
    return {key: value for key, value in _may_name_code(name, options).items() if own.get(key) != value}


def _refusal(run_url: str, what: str, how: str) -> UserError:
    how = "".join(filter(str.isprintable, how))
    return UserError(
        f"The run at {run_url} names {what}, which may run code on this machine, and this account did not train it "
        f"there. If you trust the run, add --trust. Or name that yourself, with {how}."
    )


def _may_name_code(name: str, options: dict[str, Any]) -> dict[str, Any]:
    """Any free text may be a program's path or a command. Prompts, fixed choices and defaults are not."""
    fields = {field.alias or key: field for key, field in language_class(name).Options.model_fields.items()}

    def is_harmless(key: str, value: Any) -> bool:
        if key in PROMPT_OPTIONS or not (texts := set(_texts(value))):
            return True
        if (field := fields.get(key)) is None:
            return False
        default = to_jsonable_python(field.get_default(call_default_factory=True, validated_data={}), fallback=repr)
        return value == default or texts <= set(_choices(field.annotation))

    return {key: value for key, value in options.items() if not is_harmless(key, value)}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)


def _choices(annotation: Any) -> Iterator[object]:
    for argument in typing.get_args(annotation):
        yield from [argument] if typing.get_origin(annotation) is Literal else _choices(argument)


def _note_path(run_url: str) -> Path:
    place = run_url if "://" in run_url else str(Path(run_url).resolve())
    name = hashlib.sha256(place.encode(errors="surrogateescape")).hexdigest()
    return platformdirs.user_data_path("verigrad") / "own-runs" / f"{name}.json"


def _read_note(run_url: str) -> dict[str, Any]:
    try:
        note = dict(json.loads(_note_path(run_url).read_text()))
    except (OSError, ValueError, TypeError):
        return {}
    return note if note.get("format") == FORMAT else {}
