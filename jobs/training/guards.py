"""Stops a stage that is going wrong, and names the cause."""

import logging
from collections import Counter, deque
from collections.abc import Sequence
from statistics import fmean

from learners.schedule import held_rate, learning_rate
from verigrad.errors import UserError
from verigrad.records import FAULT, Group
from verigrad.settings import SamplingSettings, StageSettings, section_of
from verigrad.storage.logs import Row

log = logging.getLogger(__name__)

FAULT_WINDOW_STEPS = 10
FEW_FAULTS = 8
"""Fewer than this may be chance, however small the steps are."""
MASTERED = 0.9
"""A model that has learnt to pass this share of its samples has equal rewards for a good reason."""
SPENT_RATE = 0.001
"""Steps at less than this share of the peak learning rate cost as much as any, and change next to nothing."""


def rate_to_hold(stage: StageSettings, steps_done: int, rows: Sequence[Row], run_url: str) -> float | None:
    """For a resumed stage, with the rows of its steps. Refuses to add steps to a schedule that has run out."""
    held = held_rate(stage, (row["learning_rate"] for row in rows))
    if held is not None and steps_done < stage.steps and held < learning_rate(stage, steps_done) * 0.99:
        fallen = f"The learning rate had fallen to {held:.3g}, and does not rise again for the added steps."
        way_out = f"For a new schedule, start another run.dir with train.start={run_url}."
        if held < SPENT_RATE * stage.learning_rate:
            raise UserError(f"{fallen} They would teach next to nothing. {way_out}")
        log.warning("%s %s", fallen, way_out)
    return held


class FaultGuard:
    """Samples that break the checker get no score, so many of them bend what the others teach."""

    def __init__(self, stage: str, settings: SamplingSettings) -> None:
        self._setting, self._limit = f"{section_of(stage)}.max_fault_share", settings.max_fault_share
        self._steps: deque[tuple[int, list[str]]] = deque(maxlen=FAULT_WINDOW_STEPS)

    def admit(self, groups: Sequence[Group]) -> None:
        verdicts = [sample.verdict for group in groups for sample in group.samples if sample.verdict]
        self._steps.append((len(verdicts), [verdict.message for verdict in verdicts if verdict.status == FAULT]))
        samples, faults = sum(count for count, _ in self._steps), [text for _, each in self._steps for text in each]
        if len(self._steps[-1][1]) == len(verdicts) or (
            len(faults) >= FEW_FAULTS and len(faults) > self._limit * samples
        ):
            raise UserError(
                f"The checker failed on {len(faults)} of the last {samples} samples, and {self._setting} allows "
                f"{self._limit:.0%}. The commonest message: {Counter(faults).most_common(1)[0][0]}\n"
                "The run stopped without training on this step. Mend the checker, and the same command resumes it."
            )


class IdleGuard:
    """Reads the rows of a stage's steps, from its first. A step that made no update has no `grad_norm`."""

    def __init__(self, stage: str, settings: SamplingSettings, steps_done: int, rows: Sequence[Row]) -> None:
        self._stage, self._settings = stage, settings
        self._idle: deque[Row] = deque(maxlen=settings.max_idle_steps)
        self._has_learnt = len(rows) < steps_done  # a step without a row has the benefit of the doubt
        for row in rows:
            self.note(row)

    def note(self, row: Row) -> None:
        if row.get("grad_norm") is None:
            self._idle.append(row)
        else:
            self._has_learnt = True
            self._idle.clear()

    def complaint(self) -> str | None:
        if not self._idle:
            return None
        is_long, is_over = len(self._idle) == self._idle.maxlen, self._idle[-1]["step"] >= self._settings.steps
        if self._has_learnt:
            stops = is_long and not is_over and self._mean("pass_rate") < MASTERED
        else:
            stops = is_long or is_over
        if not stops:
            return None
        when = f"in its last {len(self._idle)} steps" if self._has_learnt else f"in {self._idle[-1]['step']} steps"
        return (
            f"{self._stage.upper()} has made no update {when}. {self._cause()}\n`verigrad report` shows the samples. "
            f"To go on from this step all the same, add {section_of(self._stage)}.max_idle_steps=0."
        )

    def _cause(self) -> str:
        cut_off = f"{self._mean('cut_off_share'):.0%} of the completions were cut off at rollout.max_tokens"
        if self._mean("masked_groups") > self._mean("skipped_groups") / 2:
            return f"{cut_off}, and train.mask_cut_off leaves those out. Raise that limit in a new run."
        shares: Counter[str] = Counter()
        for row in self._idle:
            shares.update(row["status_shares"])
        statuses = ", ".join(f"{share / len(self._idle):.0%} {name}" for name, share in shares.most_common() if share)
        if self._mean("pass_rate") >= MASTERED:
            advice = "The model already solves these tasks: give it harder ones."
        elif self._mean("cut_off_share") > 0.5:
            advice = f"{cut_off}: raise that limit in a new run."
        else:
            advice = "Warm the model up with SFT, or use easier tasks, larger groups or a higher temperature."
        return f"In every group, the samples earned equal rewards ({statuses}). {advice}"

    def _mean(self, measure: str) -> float:
        return fmean(row.get(measure) or 0 for row in self._idle)
