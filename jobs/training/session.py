"""What the stages share: the run's state, its actors, and the ways to move weights between them and storage.

The driver owns all state. A checkpoint always holds the state at the end of a step, whenever it is made.
"""

import logging
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, InvalidStateError, wait
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from typing import Any, TypeVar

from rich.console import Console

from actors.common import LearnerLost, Weights
from actors.fleet import RolloutFleet
from actors.learner_group import FileReferences, LearnerGroup, fetch_files
from actors.verifiers import RayVerifierPool
from cluster.nodes import live_nodes
from cluster.placement import Node, Plan, grown_plan
from cluster.spot import SpotWatchers
from jobs.codec import Codec
from jobs.evaluation_display import EvaluationDisplay
from jobs.fleet_sampler import FleetSampler
from jobs.training.datasets import Datasets
from jobs.training.journal import Journal
from jobs.training.saved_results import SavedResults
from learners.batches import Unit
from learners.objectives import Objective
from learners.schedule import continued_rate
from verigrad.errors import UserError
from verigrad.evaluation.chat import build_chat
from verigrad.evaluation.flow import TICK_SECONDS
from verigrad.evaluation.folder import code_digest, tasks_digest
from verigrad.evaluation.phase import Phase
from verigrad.evaluation.run import Evaluation, evaluate
from verigrad.languages.base import Language
from verigrad.records import Message, Task
from verigrad.settings import Settings
from verigrad.storage.layout import label_of
from verigrad.storage.run import Fenced, Run
from verigrad.storage.store import Unreachable

log = logging.getLogger(__name__)
Result = TypeVar("Result")
NOTICE_SECONDS = 0.2
MAX_FAILED_BROADCASTS = 2


class RoomForMoreRanks(Exception):
    """The learner is to be rebuilt on more nodes. Its last step is in a checkpoint."""


@dataclass
class Progress:
    """The driver's part of a checkpoint. All randomness derives from the seed and these counters."""

    stage: str
    step: int = 0
    version: int = 0
    """Counts the weights that the run has had, over all stages."""
    closed: bool = False
    """Whether the stage's model is evaluated and published at this step."""
    validated: int = 0
    """The last step whose validation is complete."""
    best_score: float | None = None
    curriculum: dict[str, Any] = field(default_factory=dict)
    review_memory: dict[str, Any] = field(default_factory=dict)


@dataclass
class Session:
    settings: Settings
    first_plan: Plan
    language: Language
    codec: Codec
    data: Datasets
    run: Run
    journal: Journal
    fleet: RolloutFleet
    verifiers: RayVerifierPool
    spot: SpotWatchers
    console: Console = field(default_factory=Console)
    foundation: dict[str, Any] = field(default_factory=dict)
    """The base model and the tools that it runs on, as the run records them."""
    retired_nodes: set[str] = field(default_factory=set)
    learner_restarts: int = 0
    stop_signal: signal.Signals | None = None
    held_rate: float | None = None
    """The stage's learning rate when it was resumed, which it will not exceed."""
    plan: Plan = field(init=False)
    """The first, with as many more actors as the cluster had room for at the last look."""
    learners: LearnerGroup = field(init=False)
    progress: Progress = field(init=False)
    _settled: dict[str, Any] = field(init=False)
    _saved: dict[str, Any] | None = field(init=False, default=None)
    _kept_version: int = field(init=False, default=0)
    _in_mid_step: bool = field(init=False, default=False)
    _weight_files: FileReferences | None = field(init=False, default=None)
    _failed_broadcasts: int = field(init=False, default=0)

    def __post_init__(self) -> None:
        self.plan = self.first_plan

    def replan(self) -> list[Node]:
        """Returns the nodes that it planned for."""
        nodes = live_nodes(self.retired_nodes)
        self.plan = grown_plan(self.first_plan, self.settings, nodes)
        return nodes

    def chat(self, task: Task) -> list[Message]:
        return build_chat(self.language, task, self.data.examples[: self.settings.data.shots])

    def prompt_ids(self, task: Task) -> list[int]:
        return self.codec.prompt_ids(self.chat(task))

    def while_learner_starts(self, lacks_room: bool) -> None:
        if self.stop_signal:
            self._stop(self.stop_signal)  # with no learner, there is nothing to save
        if lacks_room and self.plan.engines_compete_with_learner:
            self.fleet.give_way()

    def begin(self, learners: LearnerGroup, progress: Progress) -> None:
        self.learners, self.progress, self._weight_files, self._saved = learners, progress, None, None
        self._kept_version = progress.version
        self.fleet.take_room()
        self.settle()
        self.sync()

    def update(self, units: Sequence[Unit], objective: Objective, passes: int = 1) -> dict[str, float]:
        """One step of the learner. With no units the weights stay as they are, but the step and the version count."""
        rate = continued_rate(self.settings.stages[self.progress.stage], self.progress.step, self.held_rate)
        statistics = {}
        if units and self.plan.shares_gpu:
            self.fleet.run(self.fleet.sleep()).result()
        self._in_mid_step = True
        if units:
            statistics = self.learners.update(units, objective, rate, passes)
            self._weight_files = None
        self.progress.step += 1
        self.progress.version += 1
        self.progress.closed = False
        return statistics | {"learning_rate": rate}

    def sync(self) -> None:
        """Send the weights to every engine. Later requests are served with them."""
        if self.plan.broadcasts and self._failed_broadcasts < MAX_FAILED_BROADCASTS:
            failure = self.fleet.broadcast(self.progress.version, self.learners.broadcast)
            if failure is None:
                self._failed_broadcasts = 0
                return
            self._failed_broadcasts += 1
            until = "from now on" if self._failed_broadcasts == MAX_FAILED_BROADCASTS else "for this step"
            log.warning("Weight sync over NCCL failed (%s). It goes through the object store %s.", failure, until)
        self.fleet.publish(Weights(self.progress.version, self._current_weights()))

    def settle(self) -> None:
        """Mark the end of a step: what is logged and learnt up to here is what a checkpoint may hold."""
        self._settled, self._in_mid_step = asdict(self.progress), False

    def checkpoint(self, keep_as: str | None = None) -> None:
        """The upload goes on in the background."""
        if self._saved == self._settled and not keep_as:
            return
        if tools := dict(self.verifiers.other_tools):
            self.run.record(tools)
        files = self._current_weights() | self.learners.optimizer_files()
        label = label_of(self._settled["stage"], self._settled["step"])
        self.run.save_checkpoint(
            label, self._settled, fetch_files(files, self.settings.placement.wait_seconds), keep_as
        )
        self._saved, self._kept_version = self._settled, self._settled["version"]

    @contextmanager
    def keeping_steps(self) -> Iterator[None]:
        """An error costs no finished step, unless the learner has gone on into one that may be unsound."""
        try:
            yield
        except (LearnerLost, Fenced, Unreachable):
            raise
        except Exception:
            if not self._in_mid_step and self._settled["version"] != self._kept_version:
                try:
                    self.checkpoint()
                except (LearnerLost, UserError) as error:
                    log.warning("The steps since the last checkpoint could not be kept: %s", error)
            raise

    def evaluate(self, split: str, stage: str, step: int, files: FileReferences | None = None) -> float | None:
        """Scores the engines' weights: the learner's, or else `files`.

        That takes a thread, so that this one heeds notices while checkers work.
        """
        saved = self._saved_results(split, label_of(stage, step), self._current_weights() if files is None else files)
        if saved.earlier:
            log.info("%s on the %s tasks goes on after %d saved completions.", stage, split, len(saved.earlier))
        finished: Future[Evaluation] = Future()
        display = EvaluationDisplay(self.console, f"{stage} {split}")

        def show(phase: Phase) -> None:
            if finished.cancelled():
                raise CancelledError
            display.show(phase)

        def work() -> None:
            sampler = FleetSampler(self.fleet, self.codec, self.settings)
            given = self.language, self.data.held_out[split], self.settings.eval, self.data.examples
            with suppress(InvalidStateError):
                try:
                    # A resumed run cannot raise its limit on prompts, so long ones must not end it.
                    finished.set_result(
                        evaluate(sampler, self.verifiers, *given, folder=saved, progress=show, bears_unanswered=True)
                    )
                except Exception as error:
                    finished.set_exception(error)

        with display:
            worker = threading.Thread(target=work, name="evaluation", daemon=True)
            worker.start()
            try:
                self.wait_for_any([finished], saved.save_if_due)
            finally:
                finished.cancel()
                worker.join(2 * TICK_SECONDS)  # on its way out, it hands over the samples that await their check
                saved.save()
        result = finished.result()
        self.journal.evaluation(stage, split, step, self.progress.version, self.settings.eval, result)
        return result.summary.get("pass_at_1")

    def wait(self, future: Future[Result]) -> Result:
        self.wait_for_any([future])
        return future.result()

    def wait_for_any(self, futures: Iterable[Future[Any]], meanwhile: Callable[[], None] = lambda: None) -> None:
        if self.stop_signal:
            self.heed_notices()
        while not wait(futures, NOTICE_SECONDS, FIRST_COMPLETED).done:
            self.heed_notices()
            meanwhile()
            if self.fleet.lacks_files:
                self.fleet.supply_files(self._current_weights())

    def heed_notices(self) -> None:
        """On a stop signal or a spot notice, checkpoint at once and stop using the node."""
        doomed, stop_signal = self.spot.doomed_nodes() - self.retired_nodes, self.stop_signal
        if not (doomed or stop_signal):
            return
        self.retired_nodes |= doomed
        for node in doomed:
            self.fleet.retire_node(node)
            self.verifiers.retire_node(node)
        if self._settled["version"]:
            self.checkpoint()
        if stop_signal:
            self._stop(stop_signal)
        if doomed & self.learners.nodes:
            self.run.wait()
            raise LearnerLost("its node is being taken away")

    def use_new_nodes(self) -> None:
        """Call it between steps. The fleet adds its engines by itself, at any time."""
        nodes = self.replan()
        self.verifiers.grow(self.plan.verifier.count)
        if self.learners.could_grow(self.plan, nodes):
            self.checkpoint()
            self.run.wait()
            raise RoomForMoreRanks

    def _saved_results(self, split: str, label: str, files: FileReferences) -> SavedResults:
        language, settings = self.language, self.settings
        setup = {
            "of": [split, label],
            "foundation": self.foundation,
            "language": [code_digest(language), language.options.model_dump(mode="json")],
            "plan": settings.eval.model_dump(mode="json"),
            "tasks": tasks_digest(language, self.data.held_out[split], self.data.examples[: settings.eval.shots]),
        }
        # What the JSON files say follows from the settings and the foundation.
        tensors = {name: file for name, file in files.items() if not name.endswith(".json")}
        return SavedResults(self.run, setup, fetch_files(tensors, settings.placement.wait_seconds))

    def _stop(self, cause: signal.Signals) -> None:
        self.run.wait()
        log.warning("Stopped by %s. The same command resumes the run.", cause.name)
        raise SystemExit(128 + cause)

    def _current_weights(self) -> FileReferences:
        if self._weight_files is None:
            self._weight_files = self.learners.weight_files()
        return self._weight_files
