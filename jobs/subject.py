"""The model that `eval`, `generate` or `data grow` samples, wherever it is. An endpoint needs no Ray or PyTorch."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from cluster.local import prepare_to_join
from jobs.console import require_training_packages
from jobs.recipe import named_language, validated, with_overrides
from jobs.saved_model import SavedModel, find_model
from jobs.trust import require_trusted
from verigrad.data.sources import TaskSource, load_training_tasks
from verigrad.endpoint import Endpoint
from verigrad.errors import UserError
from verigrad.evaluation.chat import Sampler, pick_examples
from verigrad.languages.base import Language
from verigrad.model_files import checksums, digest
from verigrad.records import Task
from verigrad.storage.layout import EXAMPLES
from verigrad.storage.reader import RunReader

ALWAYS_SETTABLE = ("language.options.*",)
ENGINE_SETTINGS = (
    *("model.name", "model.revision", "model.dtype", "data.max_prompt_tokens", "run.seed", "placement.*"),
    *(f"rollout.{name}" for name in ("engine", "max_sequences", "lora_sync", "cpu_cache_gib", "gpu_memory_share")),
)


def require_settable(overrides: Sequence[str], settable: Sequence[str]) -> None:
    """Refuses a `--set key=value` that would have no effect."""
    for key in (override.partition("=")[0] for override in overrides):
        if not any(fnmatchcase(key, pattern) for pattern in settable):
            raise UserError(f"--set cannot change {key} here. It can change {', '.join(settable)}.")


class Subject:
    """With `endpoint`, `model` is the server's name for it. A URL alone stands for a server's only model."""

    def __init__(
        self, model: str | None, endpoint: str | None, overrides: Sequence[str], concurrency: int, trust: bool = False
    ) -> None:
        if model and not endpoint and model.lower().startswith(("http://", "https://")):
            model, endpoint = None, model
        require_settable(overrides, ALWAYS_SETTABLE + (() if endpoint else ENGINE_SETTINGS))
        self._overrides, self._trust = overrides, trust
        self._source: Endpoint | SavedModel
        self._run: RunReader | None = None
        self.recipe: dict[str, Any] = {}
        """The settings of the run that trained it, if it is still there."""
        self.facts: dict[str, Any] = {}
        """What was sampled, and on which engine, once `sampler` has run."""
        if endpoint:
            self._source = Endpoint(endpoint, model, concurrency=concurrency)
        elif model:
            self._source = saved = find_model(model)
            self._run, self.recipe = saved.run, saved.run.settings if saved.run else {}
            require_training_packages()
        else:
            raise UserError("Name a model with --model, or a server with --endpoint.")

    def language(self, asked: str | None, implied: str | None = None) -> Language:
        """The one asked for, else the run's, else the implied one. The run's language keeps its options."""
        trained = self.recipe.get("language", {})
        if not (name := asked or trained.get("name") or implied):
            raise UserError("Say what the model should write: --language tla, prolog, lisp, or module:Class.")
        options = trained["options"] if name.lower() == trained.get("name", "").lower() else {}
        changed = with_overrides({"language": {"options": options}}, self._overrides)["language"]["options"]
        if self._run and not self._trust:
            own = with_overrides({}, self._overrides).get("language", {}).get("options", {})
            replaced = [key for key in own if own[key] == changed[key]]  # to set a part is not to name the rest
            require_trusted(self._run.url, name, options, bool(asked), replaced)
        return named_language(name, changed)

    def identity(self) -> dict[str, Any]:
        """What decides its samples, as JSON. A model is known by its content, since a name can move."""
        if isinstance(source := self._source, Endpoint):
            return {"name": source.model_name(), "server": source.url}
        changes = with_overrides({}, self._overrides)
        base = source.base_settings(changes.get("model", {}))
        return {
            "base": base.pin.model_dump(exclude={"commit"}),
            "weights": source.weights and _digest(source.weights),
            "dtype": base.dtype,
            "seed": changes.get("run", {}).get("seed", 0),
        }

    def examples(self, language: Language) -> Sequence[Task]:
        """The worked examples that its run's prompts had."""
        if not ((run := self._run) and (shots := run.settings["data"]["shots"])):
            return ()
        try:
            return [Task(**task) for task in json.loads(run.store.read(EXAMPLES))[:shots]]
        except FileNotFoundError:  # runs of 0.1.0 have none stored
            source = validated(TaskSource, run.settings["data"]["sft"] or run.settings["data"]["train"])
            return pick_examples(load_training_tasks(source, language)[0], shots)

    @contextmanager
    def sampler(self, max_tokens: int, engines: int | None = None) -> Iterator[Sampler]:
        """While it is open, whatever an engine prints goes to standard error."""
        with redirect_stdout(sys.stderr):
            if isinstance(source := self._source, Endpoint):
                yield source
                self.facts = {"model": source.model, "engine": source.url, "not_sent": sorted(source.refused)}
                return
            prepare_to_join()
            from jobs.serving import served

            changes = with_overrides({"placement": {"engines": engines}}, self._overrides)
            with served(source, changes, max_tokens) as (sampler, engine):
                self.facts = {"model": source.location, "checkpoint": source.label, "engine": engine}
                yield sampler


def _digest(folder: Path) -> str:
    names = [path.name for pattern in ("*.safetensors", "*config.json") for path in sorted(folder.glob(pattern))]
    return digest(checksums(folder, names))


def judge_at(endpoint: str | None, model: str | None, beside: str | None, concurrency: int) -> Endpoint | None:
    """The judge, on its own server or else on the one `beside`."""
    if not (endpoint or model):
        return None
    if not (url := endpoint or beside):
        raise UserError("A judge is reached through a server. Add --judge-endpoint URL.")
    key_variable = "VERIGRAD_API_KEY" if url == beside else "VERIGRAD_JUDGE_API_KEY"
    return Endpoint(url, model, concurrency=concurrency, key_variable=key_variable)
