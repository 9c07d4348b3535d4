"""Measures one case in one worker, and turns whatever happens into its result."""

from __future__ import annotations

from gluonbench.cases.case import Case
from gluonbench.common.errors import CaseError
from gluonbench.common.messages import Progress
from gluonbench.measure.environments.nvml import ClockWatch
from gluonbench.measure.processes import cores, gpus
from gluonbench.measure.processes.deadline import Deadline
from gluonbench.measure.processes.target import Target
from gluonbench.measure.processes.workers import Worker
from gluonbench.measure.stopping import StoppingRule
from gluonbench.options.settings import DEFAULT_MAX_TIME_S, Settings
from gluonbench.results.result import NEAR_FLOOR, NOT_VERIFIED, WHOLE_CALL, Result, Verification
from gluonbench.results.samples import Batch, Prepared
from gluonbench.worker.rpc import protocol

_BATCH_S = 0.5  # how often the worker comes up for air, so that progress can be shown


def measure(target: Target, case: Case, settings: Settings, progress: Progress) -> Result:
    if case.skip_reason:
        return case.blank_result()
    result = _attempt(target, case, settings, progress)
    if result.status == "skipped" and target.is_on_gpu:  # an earlier case may still hold the memory
        target.retire()
        return _attempt(target, case, settings, progress)
    if result.status == "crashed":
        # An earlier case may have damaged the heap. The worker is gone, so this one starts clean.
        first, result = result, _attempt(target, case, settings, progress)
        crashed_again = result.status == "crashed"
        result.is_intermittent = (result.status, result.reason) != (first.status, first.reason)
        result.notes.append(
            "crashed again in a fresh worker"
            if crashed_again
            else f"tried again after a crash: {first.reason}"
        )
    return result


def _attempt(target: Target, case: Case, settings: Settings, progress: Progress) -> Result:
    result = case.blank_result()
    deadline = None
    try:
        worker = target.worker(case.work.env)
        deadline = Deadline(settings.timeout)
        request = target.preparing(case.work, settings)
        request.counts = {key: n for key in ("warmup", "runs") if (n := getattr(settings, key)) is not None}
        prepared = worker.ask(request, deadline.left())
        result.threads = worker.facts().threads
        pinnable = target.ctx if settings.pin else None
        watch = gpus.clock_watch(worker.facts(), target.ctx)
        sampling = _Sampling(worker, _rule(case, settings), deadline, progress, pinnable, watch)
        sampling.fill(result, prepared)
        result.uses_tf32 = gpus.uses_tf32(worker.facts(), target.ctx, case.work)
        if target.is_on_gpu:
            _add_reach(result, watch, worker.ask(protocol.MeasureFloor(), deadline.left()))
        if target.leftovers.may_have_slowed(case.id, prepared, sampling.batches):
            target.retire()
            return _attempt(target, case, settings, progress)
        if settings.verify:
            progress.detail("verifying")
            result.verification = _verify(
                worker,
                deadline,
                {**gpus.tolerances([result.uses_tf32]), **case.expectations.tolerance, **settings.tolerance},
            )
    except CaseError as error:
        result = case.blank_result()
        result.status = error.status
        result.reason = deadline.reason if deadline and error.status == "timeout" else error.reason
    target.release()
    return result


def _add_reach(result: Result, watch: ClockWatch, floor_s: float | None) -> None:
    """Says what a GPU's times cannot show."""
    result.floor_s, result.clock_mhz = floor_s, watch.range_mhz
    result.notes += watch.notes()
    if floor_s and all(phase.median_s <= NEAR_FLOOR * floor_s for phase in result.phases.values()):
        result.notes.append("most of this time is the launch, which even a call that does nothing pays")


def _rule(case: Case, settings: Settings) -> StoppingRule:
    return StoppingRule(
        case.work.description.warmup if settings.warmup is None else settings.warmup,
        settings.runs or case.work.description.runs,
        settings.max_time or DEFAULT_MAX_TIME_S,
        exact_warmup=settings.warmup is not None,
        exact_runs=settings.runs is not None,
    )


def _verify(worker: Worker, deadline: Deadline, tolerances: dict[str, float]) -> Verification:
    try:
        return worker.ask(protocol.Verify(tolerances), deadline.left())
    except CaseError as error:  # the times are still good
        return Verification(NOT_VERIFIED, error.reason)


class _Sampling:
    def __init__(
        self,
        worker: Worker,
        rule: StoppingRule,
        deadline: Deadline,
        progress: Progress,
        pin_on: str | None,
        watch: ClockWatch,
    ) -> None:
        """`pin_on` is the device, where the case is to be held to one core."""
        self._pin_on, self._watch = pin_on, watch
        self._worker, self._rule, self._deadline, self._progress = worker, rule, deadline, progress
        self._elapsed_s = 0.0
        self.batches: list[Batch] = []

    def fill(self, result: Result, prepared: Prepared) -> None:
        rule, first_call = self._rule, prepared.first_call_s
        if WHOLE_CALL in first_call:  # which has done its own warming up and repeating
            result.record(prepared, {WHOLE_CALL: [first_call[WHOLE_CALL]]})
            return
        is_cold = rule.exact_warmup and rule.warmup == 0
        samples = {phase: [elapsed] if is_cold else [] for phase, elapsed in first_call.items()}
        result.warmup = 0 if is_cold else self._warm_up()
        if self._pin_on:
            result.is_pinned = cores.fits_one_core(self._worker.facts(), self._pin_on, self.batches)
            if result.is_pinned:
                self._worker.ask(protocol.Pin(), self._deadline.left())
            else:
                result.notes.append("not held to one core, which takes a CPU case with one thread, on Linux")
        cpu_s = wall_s = 0.0
        while wanted := rule.samples_wanted(samples, self._elapsed_s):
            self._progress.detail(f"sample {len(samples['forward']) + 1}")
            batch = self._batch(wanted, rule.max_time_s)
            self._watch.read()
            for phase, times in batch.samples.items():
                samples[phase] += times
            cpu_s, wall_s = cpu_s + batch.cpu_s, wall_s + batch.wall_s
        result.record(prepared, samples)
        result.cut_short = rule.was_cut_short(samples)
        # Some kernels count processor time in ticks of up to 10 ms.
        result.cores_used = round(cpu_s / wall_s, 2) if wall_s >= 0.05 else None

    def _warm_up(self) -> int:
        steps_s: list[float] = []
        while wanted := self._rule.warmups_wanted(steps_s):
            self._progress.detail(f"warm-up {len(steps_s) + 2}")
            steps_s += self._batch(wanted, self._rule.warmup_s).steps_s
        self._elapsed_s = min(self._elapsed_s, self._rule.warmup_s)  # slow early calls must not cost samples
        return 1 + len(steps_s)

    def _batch(self, count: int, until_s: float) -> Batch:
        left_s = until_s - self._elapsed_s
        seconds = min(left_s, _BATCH_S) if left_s > 0 else _BATCH_S
        batch = self._worker.ask(protocol.Sample(count, seconds), self._deadline.left())
        self._elapsed_s += batch.wall_s
        self.batches.append(batch)
        return batch
