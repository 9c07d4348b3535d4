"""Measures one case in one worker, and turns whatever happens into its result."""

from __future__ import annotations

from gluonbench.cases.case import Case
from gluonbench.common.errors import CaseError
from gluonbench.common.messages import Progress
from gluonbench.measure.processes.target import Target
from gluonbench.measure.session import CaseSession
from gluonbench.measure.stopping import StoppingRule, batch_seconds
from gluonbench.options.settings import DEFAULT_MAX_TIME_S, Settings
from gluonbench.results.result import NEAR_FLOOR, WHOLE_CALL, Result
from gluonbench.worker.rpc import protocol

_LEAST_S_FOR_CORES_USED = 0.05  # some kernels count processor time in ticks of up to 10 ms


def measure(target: Target, case: Case, settings: Settings, progress: Progress) -> Result:
    """Returns the case's result. A fault that an earlier case may have caused gets a second try."""
    if case.skip_reason:
        return case.blank_result()
    result = _attempt(target, case, settings, progress)
    if result.status in ("skipped", "failed") and target.is_on_gpu:
        # An earlier case may still hold the memory, or have left a CUDA error that nothing has read.
        target.retire()
        return _attempt(target, case, settings, progress)
    if result.status == "crashed":
        # An earlier case may have damaged the heap. That worker is dead, so the second try gets a fresh one.
        first, result = result, _attempt(target, case, settings, progress)
        result.is_intermittent = (result.status, result.reason) != (first.status, first.reason)
        if result.status == "crashed":
            result.notes.append("crashed again in a fresh worker")
        else:
            result.notes.append(f"tried again after a crash: {first.reason}")
    return result


def _attempt(target: Target, case: Case, settings: Settings, progress: Progress) -> Result:
    session, result = CaseSession(target, case, settings), case.blank_result()
    counts = {"warmup": settings.warmup, "runs": settings.runs}
    try:
        session.start()
        session.prepare(counts={name: count for name, count in counts.items() if count is not None})
        result.threads, result.uses_tf32 = session.worker.facts().threads, session.uses_tf32
        _add_times(result, session, progress)
        if target.is_on_gpu:
            _add_gpu_caveats(result, session)
        batches = [*session.warmup_batches, *session.batches]
        if target.stale_heap.needs_fresh_worker(case.id, session.prepared, batches):
            target.retire()
            return _attempt(target, case, settings, progress)
        if settings.verify:
            progress.detail("verifying")
            result.verification = session.verify()
    except CaseError as error:
        result = case.blank_result()
        result.status, result.reason = error.status, error.reason
    session.release()
    return result


def _add_times(result: Result, session: CaseSession, progress: Progress) -> None:
    """Warms the case up, pins it if that was asked for, and samples it until the stopping rule is met."""
    prepared = session.prepared
    if WHOLE_CALL in prepared.first_call_s:  # the benchmark has a loop of its own, which warms up and repeats
        result.record_batches(prepared, [], with_first_call=True)
        return
    rule, is_cold = _stopping_rule(session.case, session.settings), session.settings.warmup == 0
    progress.expect(rule.seconds_left(sum(prepared.first_call_s.values()), samples=None))
    result.warmup = 0 if is_cold else 1 + session.warm_up(rule.warmup_rule, progress)
    if session.settings.pin:
        result.is_pinned = session.fits_one_core()
        if result.is_pinned:
            session.pin()
        else:
            result.notes.append("not held to one core, which takes a CPU case with one thread, on Linux")

    def samples() -> dict[str, list[float]]:
        found = session.samples
        return (
            {name: [s, *found.get(name, [])] for name, s in prepared.first_call_s.items()}
            if is_cold
            else found
        )

    # A warm-up that overran its share of the time must not cost samples.
    elapsed_s = min(sum(batch.wall_s for batch in session.warmup_batches), rule.warmup_s)
    while wanted := rule.samples_wanted(so_far := samples(), elapsed_s):
        done = len(so_far.get("forward", ()))
        if batches := session.batches or session.warmup_batches:
            progress.expect(rule.seconds_left(batches[-1].wall_s / len(batches[-1].steps_s), done))
        progress.detail(f"sample {done + 1}")
        elapsed_s += session.sample(wanted, batch_seconds(rule.max_time_s - elapsed_s)).wall_s
    result.record_batches(prepared, session.batches, with_first_call=is_cold)
    result.cut_short = rule.was_cut_short(so_far)
    own_s = sum(batch.own_s for batch in session.batches)
    if own_s >= _LEAST_S_FOR_CORES_USED:
        result.cores_used = round(sum(batch.cpu_s for batch in session.batches) / own_s, 2)


def _stopping_rule(case: Case, settings: Settings) -> StoppingRule:
    return StoppingRule(
        case.work.description.warmup if settings.warmup is None else settings.warmup,
        settings.runs or case.work.description.runs,
        settings.max_time or DEFAULT_MAX_TIME_S,
        exact_warmup=settings.warmup is not None,
        exact_runs=settings.runs is not None,
    )


def _add_gpu_caveats(result: Result, session: CaseSession) -> None:
    """Records the card's clock and the time of an empty call, with a note where either blurs the times."""
    result.floor_s = floor_s = session.ask(protocol.MeasureFloor())
    result.clock_mhz = session.clock_watch.range_mhz
    result.notes += [*session.clock_watch.notes(), *session.notes_on_host_work()]
    if floor_s and all(phase.median_s <= NEAR_FLOOR * floor_s for phase in result.phases.values()):
        result.notes.append("most of this time is the launch, which even a call that does nothing pays")
