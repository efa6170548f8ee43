"""Reads a source's files into tasks, once: the result is cached under a hash of everything that it depends on."""

import hashlib
import importlib
import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from verigrad.data import catalog, files, splits
from verigrad.data.catalog import BUILT_IN, BuiltIn, Origin
from verigrad.data.columns import Columns, TaskBuilder
from verigrad.data.rows import BadRow, Row, read_rows
from verigrad.data.similarity import fingerprint
from verigrad.data.sources import Purpose, TaskSource, evaluate_only
from verigrad.data.table import FORMAT_VERSION, Selection, TaskTable, with_unique_ids, write_table
from verigrad.data.tla_folder import read_tla_folder, read_tla_module
from verigrad.errors import UserError
from verigrad.languages.base import Language
from verigrad.records import Task

READERS = (Path(__file__).parent, Path(__file__).parents[1] / "languages" / "programs")
KNOWN_FILES = {
    split.origin.blob: (source, split)
    for source in BUILT_IN.values()
    for split in source.splits.values()
    if split.origin
}


@dataclass(frozen=True)
class Loaded:
    tasks: Sequence[Task]
    benchmark: str | None = None
    folder: Path | None = None
    """Where the user's own copy lies. None where the files came from their origin."""


def load(source: TaskSource, language: Language, purpose: Purpose | None) -> Loaded:
    source.check(language, purpose)
    built_in = source.built_in
    loaded = _load_built_in(source, built_in, language, purpose) if built_in else _load_own(source, language, purpose)
    total = len(loaded.tasks)
    if not total:
        raise UserError(f"{source.path or source} holds no tasks.")
    if source.limit is None or source.limit >= total:
        return loaded
    if built_in and built_in.sorted_by_template:
        return replace(loaded, tasks=Selection(loaded.tasks, [i * total // source.limit for i in range(source.limit)]))
    return replace(loaded, tasks=loaded.tasks[: source.limit])


def benchmark_of(source: TaskSource, loaded: Loaded, language: Language) -> Sequence[Task]:
    """The problems of a training set's benchmark, as far as they are at hand. Its sketch stands in for the rest."""
    if not loaded.benchmark or not (origin := BUILT_IN[loaded.benchmark].splits["test"].origin):
        return []
    # Beside a user's own file, a `test.jsonl` may be anything.
    if (path := _companion(origin, loaded.folder)) and (source.built_in or files.blob_id(path) == origin.blob):
        return load(TaskSource(source=loaded.benchmark, path=str(path)), language, "test").tasks
    return [Task(name) for name in catalog.TLA_BENCHMARK_MODULES.split()] if origin == catalog.TLA_BENCHMARK else []


def _companion(origin: Origin, folder: Path | None) -> Path | None:
    """A second file that a source needs. Whoever works from a local copy has asked for no download."""
    if folder is None or files.downloaded_path(origin).exists():
        return files.download(origin)
    return files.find_copy(origin, folder)


def _load_built_in(source: TaskSource, built_in: BuiltIn, language: Language, purpose: Purpose | None) -> Loaded:
    name = source.split_name(purpose)
    split = built_in.splits[name]
    if built_in.generator:
        options = {"language": language.name} if len(built_in.languages) > 1 else {}
        generate = importlib.import_module(built_in.generator).generate
        tasks = generate(name, families=source.families, count=source.limit, **options)
        prefix = source.source
        return Loaded(
            [task if task.id.startswith(prefix) else replace(task, id=f"{prefix}-{task.id}") for task in tasks]
        )
    if not split.origin:
        from verigrad.data.rosetta import rosetta_tasks

        return Loaded(rosetta_tasks())
    path = source.local_copy(split.origin) if source.path else files.download(split.origin)
    if purpose == "train":
        _admit_to_training(path)
    folder = None
    if source.path:
        folder = given if (given := Path(source.path).expanduser()).is_dir() else given.parent
    answers = _companion(built_in.answers, folder) if built_in.answers else None
    stem = f"{source.source}-{'train' if split.start else name}"
    if built_in.adapter:
        return Loaded(_adapted(path, language, stem, built_in.adapter, name), built_in.benchmark, folder)
    table = _table([path], language, built_in.columns, stem, built_in.required, answers)
    return Loaded(table[split.start : split.stop] if split.start or split.stop else table, built_in.benchmark, folder)


def _adapted(path: Path, language: Language, stem: str, adapter: str, split: str) -> list[Task]:
    adapt, builder, tasks = importlib.import_module(adapter).adapt, TaskBuilder(language.name, {}), []
    for position, row in enumerate(read_rows(path), 1):
        try:
            if isinstance(row, BadRow):
                raise UserError(f"{path}, line {row.line}: {row.problem}.")
            if values := adapt(row.values, split):
                tasks.append(builder.build(values, f"{stem}-{position}"))
        except (LookupError, ValueError, SyntaxError) as error:
            raise UserError(f"{path}, line {row.line}: this is no row of {stem}. Check `path`.") from error
    return list(with_unique_ids(tasks))


def _load_own(source: TaskSource, language: Language, purpose: Purpose | None) -> Loaded:
    url = source.source
    if url.startswith("hf://"):
        return _load_files(files.hub_files(url, source.split, purpose), source, language, purpose)
    if not url.startswith("s3://"):
        return _load_path(Path(url).expanduser(), source, language, purpose)
    with tempfile.TemporaryDirectory(prefix="verigrad-data-") as scratch:
        try:
            return _load_path(files.copy_from_s3(url, source.split, purpose, Path(scratch)), source, language, purpose)
        except UserError as error:
            raise UserError(str(error).replace(f"{scratch}/", "s3://")) from error


def _load_path(path: Path, source: TaskSource, language: Language, purpose: Purpose | None) -> Loaded:
    def is_module(name: str) -> bool:
        return language.name == "tla" and name.lower().endswith(".tla")

    if path.is_file():
        if is_module(path.name):
            return Loaded(read_tla_module(path, language))
        return _load_files([path], source, language, purpose)
    names = splits.names_under(path)
    if modules := list(filter(is_module, names)):
        if part := splits.split_folder(modules, source.source, source.split, purpose):
            return _load_path(path / part, source.model_copy(update={"split": None}), language, purpose)
        splits.report_unread(source.source, splits.data_files(names), "its modules are the tasks; or name that file")
        return Loaded(read_tla_folder(path, names, language))
    copied = splits.data_files(names) if source.source.startswith("s3://") else []  # picked as they were copied
    names = copied or splits.pick_files(names, source.source, source.split, purpose)
    return _load_files([path / name for name in names], source, language, purpose)


def _load_files(paths: list[Path], source: TaskSource, language: Language, purpose: Purpose | None) -> Loaded:
    benchmarks = [_admit_to_training(path) for path in paths if purpose == "train"]
    table = _table(paths, language, source.columns)
    for why in dict.fromkeys(table.unread.values()):
        splits.report_unread(source.source, sorted(what for what in table.unread if table.unread[what] == why), why)
    return Loaded(table, next(filter(None, benchmarks), None), paths[0].parent)


def _admit_to_training(path: Path) -> str | None:
    """Knows a published file by its contents or columns. Refuses it if it is a test set, or gives its benchmark."""
    rows = [row.values for row in islice(read_rows(path), 100) if isinstance(row, Row)]
    columns = {name for row in rows for name in row}
    source, split = KNOWN_FILES.get(files.blob_id(path), (None, None))
    if (split and split.evaluate_only) or columns >= catalog.GSM_SYMBOLIC_COLUMNS:
        raise evaluate_only(path)
    if any(columns >= known for known in catalog.TLA_PROVE_COLUMNS):
        return "tla-prove-benchmark"
    if any("####" in str(row.get("answer")) for row in rows):
        return "gsm8k"
    return source.benchmark if source else None


def _table(
    paths: Sequence[Path],
    language: Language,
    columns: Columns,
    stem: str | None = None,
    required: Sequence[str] = (),
    answers: Path | None = None,
) -> TaskTable:
    contents = [(stem or path.stem, path.suffix, files.blob_id(path)) for path in [*paths, *filter(None, [answers])]]
    kind = f"{type(language).__module__}.{type(language).__qualname__}"
    key = hashlib.sha256(json.dumps([kind, columns, contents, _reader_digest()], sort_keys=True).encode()).hexdigest()[
        :32
    ]
    cached = files.cache_folder() / f"tasks-v{FORMAT_VERSION}-{key}.parquet"
    with suppress(OSError, pa.ArrowInvalid):
        return TaskTable(cached)
    builder, worked = TaskBuilder(language.name, columns), _worked_answers(answers)

    def tasks() -> Iterator[Task]:
        for path in paths:
            yield from _read(path, language, builder, stem or path.stem, required, worked)
        builder.require_mapped_columns(paths[0])

    write_table(cached, with_unique_ids(tasks()), builder.unread)
    return TaskTable(cached)


@cache
def _reader_digest() -> list[str]:
    """Tasks that another version of these readers made are made again."""
    return [files.blob_id(path) for path in sorted(p for folder in READERS for p in folder.glob("*.py"))]


def _worked_answers(path: Path | None) -> dict[bytes, Any]:
    rows = [row.values for row in read_rows(path) if isinstance(row, Row)] if path else []
    return {fingerprint(row["question"]): row["answer"] for row in rows if row.keys() >= {"question", "answer"}}


def _read(
    path: Path, language: Language, builder: TaskBuilder, stem: str, required: Sequence[str], answers: dict[bytes, Any]
) -> Iterator[Task]:
    for position, row in enumerate(read_rows(path, builder.expected), 1):
        try:
            if isinstance(row, BadRow):
                raise UserError(row.problem)
            values = row.values
            if not all(values.get(column) for column in required):
                continue
            if answers:
                if not (answer := answers.get(fingerprint(str(values.get("input"))))):
                    continue
                values["answer"] = answer
            task = builder.read(row, f"{stem}-{position}")
            # Programs without an answer column cannot be checked, but they can be imitated.
            if not (builder.lacks_answer_column(values) and "<code>" in (task.solution or "")):
                language.validate(task)
        except UserError as error:
            place = "row" if path.suffix.lower() == ".parquet" else "line"
            raise UserError(f"{path}, {place} {row.line}: {str(error).rstrip('.')}.") from error
        yield task
