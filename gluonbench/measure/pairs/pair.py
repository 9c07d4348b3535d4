"""Turns whatever happens to a case in one pair of processes into an observation."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from gluonbench.cases.pairing import CasePair
from gluonbench.common.errors import CaseError
from gluonbench.common.sides import SIDES
from gluonbench.judge.slow_calls import SLOW_CALL, TELLING_TAIL, TailBudget
from gluonbench.judge.stats.turns import mean_over_median, ratio_of_pair
from gluonbench.measure.pairs import turns
from gluonbench.measure.pairs.turns import SideSession
from gluonbench.measure.pairs.values import compare_values
from gluonbench.measure.processes import gpus
from gluonbench.measure.processes.target import Target
from gluonbench.options.settings import Settings
from gluonbench.results.comparison import FIRST_CALL, ValueComparison
from gluonbench.results.observation import Fault, Observation, PairTimes
from gluonbench.results.result import NOT_VERIFIED, Verification
from gluonbench.results.samples import Fingerprint
from gluonbench.worker.rpc import protocol


@dataclass(frozen=True)
class PairBudget:
    """What one pair is to do."""

    seconds: float  # of turns, both sides together
    earlier: Sequence[Observation] = ()  # of this case
    watch: TailBudget = dataclasses.field(default_factory=TailBudget)


def observe(
    targets: Sequence[Target], match: CasePair, settings: Settings, budget: PairBudget
) -> Observation:
    if match.case.skip_reason:
        skipped = Fault("skipped", match.case.skip_reason, expected=True)
        return Observation(match.case.id, faults=dict.fromkeys(SIDES, skipped))
    if any(seen.retried for seen in budget.earlier):  # from now on, a fault is the case's own
        _retire(targets)
    first = _attempt(targets, match, settings, budget)
    statuses = [fault.status for fault in first.faults.values()]
    lacks_memory = "skipped" in statuses and targets[0].is_on_gpu
    if "crashed" not in statuses and statuses != ["failed"] and not lacks_memory:
        return first
    # An earlier case may have damaged the process, and this one must not take the blame.
    _retire(targets)
    return dataclasses.replace(_attempt(targets, match, settings, budget), retried=first.faults)


def _retire(targets: Sequence[Target]) -> None:
    """Always both, so that the two processes have the same past."""
    for target in targets:
        target.retire()


def _attempt(
    targets: Sequence[Target], match: CasePair, settings: Settings, budget: PairBudget
) -> Observation:
    baseline, candidate = sides = [
        SideSession(name, target, case, settings)
        for name, target, case in zip(SIDES, targets, (match.baseline, match.candidate))
    ]
    order = sides[::-1] if len(budget.earlier) % 2 else sides
    with turns.prepared(order):
        is_pinned = settings.pin and turns.pin(order, next((seen.is_pinned for seen in budget.earlier), None))
        turns.take_turns(order, budget.seconds)
        slowed = [s for s in order if s.target.leftovers.may_have_slowed(s.case.id, s.prepared, s.batches)]
        # A process's very first case also starts MXNet's libraries.
        is_uneven = settings.first_call and baseline.is_fresh != candidate.is_fresh
        if not (slowed or is_uneven) or baseline.fault or candidate.fault:
            _watch_for_slow_calls(baseline, candidate, budget.watch)
            return dataclasses.replace(_observation(baseline, candidate, match, budget), is_pinned=is_pinned)
    _retire(targets)
    return _attempt(targets, match, settings, budget)


def _watch_for_slow_calls(baseline: SideSession, candidate: SideSession, watch: TailBudget) -> None:
    """The baseline makes as many only if the candidate has slow ones."""
    if baseline.fault or baseline.settings.runs:
        return
    candidate.watch_for_slow_calls(watch)
    if any(mean_over_median(each) > TELLING_TAIL for each in candidate.samples.values()):
        baseline.watch_for_slow_calls(TailBudget(min(watch.calls, candidate.calls), math.inf))


def _observation(
    baseline: SideSession, candidate: SideSession, match: CasePair, budget: PairBudget
) -> Observation:
    seen = Observation(match.case.id)
    if not (baseline.fault or candidate.fault):
        seen.floor_s = baseline.measure_floor()
    if baseline.settings.values and match.compares_values and not (baseline.fault or candidate.fault):
        _add_values(seen, baseline, candidate, match, budget.earlier)
    faults = {side.name: fault for side in (baseline, candidate) if (fault := _fault(side))}
    if faults:
        may_be_fixed = list(faults) == ["baseline"] and faults["baseline"].status not in (
            "timeout",
            "skipped",
        )
        verification = _verify(candidate, match) if may_be_fixed else None
        return Observation(match.case.id, faults=faults, verification=verification)
    seen.mode, seen.notes = candidate.prepared.mode, _notes(baseline, candidate)
    seen.phases = {
        name: _times(baseline, candidate, name) for name in baseline.turns if name in candidate.turns
    }
    if baseline.settings.first_call:
        was_s, now_s = (max(sum(side.prepared.first_call_s.values()), 1e-9) for side in (baseline, candidate))
        seen.phases[FIRST_CALL] = PairTimes(now_s / was_s, was_s, now_s)
    if set(baseline.turns) != set(candidate.turns) and "run_backward" not in match.differing_parameters:
        seen.lacks_backward = min(baseline, candidate, key=lambda side: len(side.turns)).name
    return seen


def _verify(candidate: SideSession, match: CasePair) -> Verification:
    candidate.restart_timeout()
    try:
        return candidate.ask(protocol.Verify(_tolerances(match, candidate)))
    except CaseError as error:
        return Verification(NOT_VERIFIED, error.reason)


def _tolerances(match: CasePair, *sides: SideSession) -> dict[str, float]:
    usual = gpus.tolerances([side.uses_tf32 for side in sides])
    return {**usual, **match.case.expectations.tolerance, **sides[0].settings.tolerance}


def _times(baseline: SideSession, candidate: SideSession, phase: str) -> PairTimes:
    ours, theirs, calls = baseline.turns[phase], candidate.turns[phase], candidate.samples[phase]
    baseline_tail = mean_over_median(baseline.samples[phase])
    tail = mean_over_median(calls) / baseline_tail
    slow_s = SLOW_CALL * median(calls)
    slow = sum(call > slow_s for call in calls)
    return PairTimes(
        ratio_of_pair(ours, theirs), median(ours), median(theirs), len(calls), tail, slow, baseline_tail
    )


def _add_values(
    seen: Observation,
    baseline: SideSession,
    candidate: SideSession,
    match: CasePair,
    earlier: Sequence[Observation],
) -> None:
    """Compares in full unless the candidate's fingerprint is that of a process that was compared before."""
    compared = [each for each in earlier if each.values and not each.values.is_own_failure]
    for side in (baseline, candidate):
        side.restart_timeout()
    if baseline.case.work.description.source is not None:
        seen.baseline_fingerprint = _fingerprint_of(baseline)
    if any(each.values and each.values.status == "differ" for each in compared):
        return
    with candidate.noting_fault():
        seen.fingerprint = candidate.ask(protocol.TakeFingerprint())
        if any(each.fingerprint == seen.fingerprint for each in compared):
            return
        is_telling = not seen.fingerprint.is_finite and match.outputs is None  # a model's names the layer
        usual = None if not is_telling else seen.baseline_fingerprint or _fingerprint_of(baseline)
        if usual and usual.is_finite:
            said = "the timed step gives NaN or infinite values on the candidate alone"
            seen.values = ValueComparison("differ", said)
            return
        tolerances = _tolerances(match, baseline, candidate)
        if match.outputs is None:
            seen.values = compare_values(
                baseline, candidate, match, dataclasses.replace(baseline.settings, tolerance=tolerances)
            )
        else:
            from gluonbench.measure.pairs import model_outputs  # brings NumPy

            seen.values = model_outputs.compare(baseline, candidate, match.outputs, tolerances)
        if compared and seen.values.status == "differ":
            seen.values.reason = f"{seen.values.reason}, though not in every process"


def _fingerprint_of(baseline: SideSession) -> Fingerprint | None:
    try:
        return baseline.ask(protocol.TakeFingerprint(with_inputs=True))
    except CaseError:  # comparing the values will say why
        return None


def _fault(side: SideSession) -> Fault | None:
    # A failure that the suite expects and that did not come is no fault here: the verdict is `fixed`.
    result = side.case.blank_result()
    if side.fault:
        result.status, result.reason = side.fault.status, side.fault.reason
    else:
        result.record(side.prepared, {})
        dataclasses.replace(side.case.expectations, failure=False, metrics={}).apply(result)
    if result.status == "ok":
        return None
    is_expected = result.status != "skipped" and side.case.expectations.foresees(
        f"{result.status}: {result.reason}"
    )
    return Fault(result.status, result.reason, is_expected, side.is_fresh)


def _notes(baseline: SideSession, candidate: SideSession) -> list[str]:
    shared = [note for note in baseline.prepared.notes if note in candidate.prepared.notes]
    own = [
        f"{side.name}: {note}"
        for side in (baseline, candidate)
        for note in side.prepared.notes
        if note not in shared
    ]
    return [*shared, *own, *dict.fromkeys([*baseline.watch.notes(), *candidate.watch.notes()])]
