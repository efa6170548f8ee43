"""Takes a run through its stages, from wherever its last checkpoint left it."""

import logging
from contextlib import ExitStack, closing
from time import perf_counter
from typing import Any

from rich.console import Console

from actors.common import LearnerLost
from actors.learner_group import LearnerGroup
from jobs.fleet_sampler import seed_of
from jobs.training import stages
from jobs.training.curriculum import Curriculum
from jobs.training.display import StageDisplay
from jobs.training.guards import IdleGuard, rate_to_hold
from jobs.training.measures import sample_measures
from jobs.training.rescoring import Rescoring
from jobs.training.resuming import stages_left
from jobs.training.session import Progress, RoomForMoreRanks, Session
from jobs.training.starting_model import starting_files
from verigrad.errors import UserError
from verigrad.settings import SamplingSettings
from verigrad.storage.layout import BEST
from verigrad.storage.run import Checkpoint, RunReader

log = logging.getLogger(__name__)


class Trainer:
    def __init__(self, session: Session, prefix: str, console: Console) -> None:
        self._session, self._prefix, self._console = session, prefix, console
        self._engine = ""

    def run(self, checkpoint: Checkpoint | None) -> None:
        """A lost learner is handled like a lost driver: build it again, and go on from the last checkpoint."""
        session, losses_in_a_row = self._session, 0
        while True:
            started_from = checkpoint and checkpoint.state["version"]
            try:
                return self._run_from(checkpoint)
            except RoomForMoreRanks:
                log.info("A node has joined. The learner is rebuilt with up to %d ranks.", session.plan.learner.count)
                checkpoint = self._rewind()
            except LearnerLost as lost:
                log.warning("Lost the learner (%s). It is rebuilt from the last checkpoint.", lost)
                checkpoint = self._rewind()
                made_progress = (checkpoint and checkpoint.state["version"]) != started_from
                losses_in_a_row = 1 if made_progress else losses_in_a_row + 1
                if losses_in_a_row > session.settings.placement.max_restarts:
                    raise UserError(f"The learner keeps failing. The last cause: {lost}") from None
                session.learner_restarts += 1

    def _rewind(self) -> Checkpoint | None:
        self._session.fleet.abandon_requests()
        return self._session.run.restore()

    def _run_from(self, checkpoint: Checkpoint | None) -> None:
        session, settings = self._session, self._session.settings
        progress = Progress(**checkpoint.state) if checkpoint else None
        rescoring = Rescoring(session)
        with ExitStack() as stack:
            learners = None
            for name in stages_left(settings, checkpoint):
                start = settings.start_of(name)
                if learners is None or start == "base":
                    stack.close()
                    session.replan()
                    group = LearnerGroup(
                        settings, session.plan, self._prefix, session.retired_nodes, session.while_learner_starts
                    )
                    learners = stack.enter_context(group)
                    rescoring.note_untrained(learners)
                if start != "base":
                    learners.load(starting_files(start, session.run.url, settings.model))
                learners.begin_stage(settings.has_reference(name))

                is_new_run = progress is None
                if checkpoint and progress and progress.stage == name:
                    log.info("Resuming %s after step %d.", name, progress.step)
                    learners.load((file, checkpoint.read(file)) for file in checkpoint.names if "optimizer/" in file)
                else:
                    progress = Progress(name, version=progress.version + 1 if progress else 0)
                session.begin(learners, progress)
                self._record_engine()
                if is_new_run and "test" in session.data.held_out:
                    session.evaluate("test", "base" if start == "base" else "start", 0)
                rescoring.run()
                with session.keeping_steps():
                    self._train_stage()
                    self._close_stage()

    def _record_engine(self) -> None:
        session = self._session
        engine = session.wait(session.fleet.run(session.fleet.description()))
        if engine != self._engine:
            self._engine = engine
            session.run.record({"engine": engine})
            log.info("Rollout engine: %s.", engine)

    def _train_stage(self) -> None:
        session, settings, progress = self._session, self._session.settings, self._session.progress
        stage, is_grpo = settings.stages[progress.stage], progress.stage == "grpo"
        total, earlier = stage.steps, RunReader(session.run.url).metrics(progress.stage) if progress.step else []
        session.held_rate = rate_to_hold(stage, progress.step, earlier, session.run.url)
        idle = IdleGuard(progress.stage, stage, progress.step, earlier) if isinstance(stage, SamplingSettings) else None
        curriculum = Curriculum(
            session.data.solved if progress.stage == "sft" else session.data.train,
            seed_of(settings.run.seed, progress.stage),
            progress.curriculum,
            settings.train.repair_share if is_grpo else 0.0,
            settings.train.repair_buffer,
        )
        steps = {"sft": stages.sft, "dpo": stages.dpo, "grpo": stages.grpo}[progress.stage](session, curriculum)
        checkpoint_seconds = 0.0
        if progress.step == total:
            self._require_learning(idle)
        self._validate()  # a notice may have cut one short
        with closing(StageDisplay(self._console, progress.stage, progress.step, total)) as display:
            while progress.step < total:
                started = perf_counter()
                step = next(steps)
                row = self._describe(step, perf_counter() - started, checkpoint_seconds)
                session.journal.step(row, step.groups, step.outcomes)
                for draw, _ in step.outcomes:
                    curriculum.finish(draw)
                progress.curriculum = curriculum.state()
                session.settle()
                display.show(row)
                if idle:
                    idle.note(row)
                self._require_learning(idle)

                self._validate()
                started = perf_counter()
                if progress.step % settings.run.checkpoint_every == 0 and progress.step < total:
                    session.checkpoint()
                checkpoint_seconds = perf_counter() - started
                session.heed_notices()
                if progress.step < total:
                    session.use_new_nodes()

    def _require_learning(self, idle: IdleGuard | None) -> None:
        if idle and (complaint := idle.complaint()):
            raise UserError(complaint)

    def _describe(self, step: stages.Step, seconds: float, checkpoint_seconds: float) -> dict[str, Any]:
        session, progress = self._session, self._session.progress
        row: dict[str, Any] = {"step": progress.step, "stage": progress.stage}
        if step.groups:
            pool = session.verifiers.stats()
            row |= sample_measures(step.groups, session.language.statuses, progress.version - 1, seconds)
            row |= {"rollout_queue": session.fleet.queued, "verifier_queue": pool.queue_depth}
            restarts = {"engine": session.fleet.restarts, "learner": session.learner_restarts}
            row["restarts"] = restarts | {"verifier": pool.restarts}
            row["actors"] = {"engine": session.fleet.engines, "learner": session.learners.size}
            row["actors"]["verifier"] = pool.ready_workers
        row |= step.statistics
        row["seconds"] = row.get("seconds", {}) | {"checkpoint": checkpoint_seconds}
        return row

    def _validate(self) -> None:
        """Evaluate on the validation tasks if that is due, and keep the model if it is the best so far."""
        session, progress, train = self._session, self._session.progress, self._session.settings.train
        if progress.stage != "grpo" or not train.validate_every or progress.validated == progress.step:
            return
        if progress.step % train.validate_every and progress.step < train.steps:
            return
        score = session.evaluate("validation", progress.stage, progress.step)
        # Without a pass rate nothing is best, and the run's model is its last.
        is_best = score is not None and (progress.best_score is None or score > progress.best_score)
        progress.validated = progress.step
        if is_best:
            progress.best_score = score
        session.settle()
        if is_best:
            session.checkpoint(BEST)

    def _close_stage(self) -> None:
        session = self._session
        session.journal.report_drops()
        if "test" in session.data.held_out:
            session.sync()
            session.checkpoint()  # an evaluation can be long
            session.evaluate("test", session.progress.stage, session.progress.step)
        session.progress.closed = True
        session.settle()
        session.checkpoint(keep_as=session.progress.stage)
        session.run.wait()
        session.run.drop_results()
