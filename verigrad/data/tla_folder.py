"""Reads tasks from a user's own `.tla` and `.cfg` files."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from verigrad.data.rows import read_text
from verigrad.data.similarity import program_text
from verigrad.data.splits import report_unread
from verigrad.data.table import with_unique_ids
from verigrad.errors import UserError
from verigrad.languages.base import Language
from verigrad.languages.tla.extract import HEADER, imports, needed
from verigrad.languages.tla.files import read_config, read_source
from verigrad.records import Task

log = logging.getLogger(__name__)

NAMES = r"(\w+(?:\s*,\s*\w+)*)"
VARIABLES = re.compile(rf"\bVARIABLES?\s+{NAMES}")
COMMENTS = re.compile(r"(?:\s*+(?:\(\*.*?\*\)|\\\*[^\n]*))*", re.S)
ERROR_TRACE = re.compile(r"_TTrace(_\d+)?$")
"""TLC writes such files beside a module that fails."""
TOOLBOX_COMMENT = re.compile(r"\\\* [A-Z][^\n@]* @model.*")
EXTENDS = re.compile(rf"\s*EXTENDS\s+{NAMES}")


def read_tla_folder(root: Path, names: list[str], language: Language) -> list[Task]:
    """A task for each configuration, and for each module that has none and that no other module imports."""
    folders: dict[Path, list[Path]] = defaultdict(list)
    for path in sorted(root / name for name in names):
        folders[path.parent].append(path)
    return _validated((found for paths in folders.values() for found in _folder_tasks(paths, root)), language)


def read_tla_module(module: Path, language: Language) -> list[Task]:
    found = _folder_tasks(sorted(module.parent.glob("[!.]*")), module.parent, module.stem)
    return _validated(((path, task) for path, task in found if path == module), language)


def _validated(found: Iterable[tuple[Path, Task]], language: Language) -> list[Task]:
    tasks = []
    for module, task in found:
        try:
            language.validate(task)
        except UserError as error:
            raise UserError(f"{module}: {error}") from error
        tasks.append(task)
    return list(with_unique_ids(tasks))


def _folder_tasks(paths: list[Path], base: Path, named_module: str = "") -> Iterator[tuple[Path, Task]]:
    def having(*suffixes: str) -> dict[str, Path]:
        found = {path.stem: path for path in paths if path.suffix.lower() in suffixes and path.is_file()}
        return {stem: path for stem, path in found.items() if not ERROR_TRACE.search(stem)}

    files, descriptions = having(".tla"), having(".md", ".txt")
    if not files:
        configs_alone = [str(path.relative_to(base)) for path in having(".cfg").values()]
        report_unread(base, configs_alone, "a configuration must be in its module's folder")
        return
    texts = {name: _trimmed(read_source(path)) for name, path in files.items()}
    if headless := [files[name] for name, text in texts.items() if not HEADER.search(text)]:
        raise UserError(f"{headless[0]} has no line such as ---- MODULE {headless[0].stem} ----. Add one.")
    imported = set[str]().union(*map(imports, texts.values()))
    roots = [name for name in texts if name not in imported]
    by_lower_case = {name.lower(): name for name in reversed(texts)}
    configs = [(_owner(path, by_lower_case, roots), path) for path in having(".cfg").values()]
    tops = [name for name in texts if name not in imported or name == named_module]
    owners = {owner for owner, _ in configs}
    unconfigured = [(name, None) for name in tops if name not in owners]
    for name, config in [*configs, *unconfigured]:
        used = needed(name, texts)
        named = config or files[name]
        described = descriptions.get(named.stem) or descriptions.get(name)
        prompt = read_text(described) if described else _description(name, used)
        if not prompt:
            log.warning("%s has no description. Add an opening comment, or a file %s.md.", files[name], name)
            prompt = f"The module {name}."
        elif "\ufffd" in prompt:
            log.warning("The opening comment of %s is not UTF-8, so its prompt lacks some letters.", files[name])
        fields = {
            "reference": texts[name],
            "config": _trimmed(read_config(config)) if config else None,
            "modules": {other: text for other, text in used.items() if other != name},
            # Imported modules may declare more variables than this one shows.
            "variables": None if len(used) > 1 else _variables(texts[name]),
        }
        task_id = named.relative_to(base).with_suffix("").as_posix()
        yield files[name], Task(task_id, prompt, {key: value for key, value in fields.items() if value}, texts[name])


def _trimmed(text: str) -> str:
    return "\n".join(map(str.rstrip, text.split("\n"))).strip()


def _description(name: str, modules: dict[str, str]) -> str:
    """A module that only wraps a specification takes its comment. A helper's comment describes no specification."""
    own, is_specification = _opening_comment(modules[name]), bool(_variables(modules[name]))
    imported = [text for other, text in modules.items() if other != name]
    specifications = list(filter(_variables, imported))
    if own and (is_specification or not specifications):
        return own
    wrapped = specifications if specifications or is_specification else imported
    return max([own, *map(_opening_comment, wrapped)], key=len)


def _variables(text: str) -> list[str]:
    return re.findall(r"\w+", " ".join(VARIABLES.findall(program_text(text))))


def _owner(config: Path, modules: dict[str, str], roots: list[str]) -> str:
    """The module with the configuration's name, else the only top module, else the one whose name begins it."""
    stem = config.stem.lower()
    begins = [modules[stem[:end]] for end in range(len(stem), 0, -1) if stem[:end] in modules]
    for name in [name for name in begins if name.lower() == stem] or (roots if len(roots) == 1 else begins):
        return name
    raise UserError(
        f"Cannot tell which module {config} is for. Name it after one of {', '.join(sorted(modules.values()))}."
    )


def _opening_comment(text: str) -> str:
    """The comments before the first declaration, else the text above the module, without their frames."""
    above, _, body = HEADER.split(text, maxsplit=1)
    body = body.partition("\n")[2]
    if extends := EXTENDS.match(body):
        body = body[extends.end() :]
    comments = COMMENTS.match(body)[0]  # type: ignore[index]
    comments = TOOLBOX_COMMENT.sub("", comments)
    words = re.sub(r"\(\*++\)?|(?<!\*)\*++\)|\\\*+|^[ \t]*\*++", "", comments.strip() or above, flags=re.M)
    # A PlusCal algorithm is the answer, not the question.
    return " ".join(re.split(r"--(?:fair\s+)?algorithm", words)[0].split())
