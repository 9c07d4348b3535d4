"""Measures one case in one pair of workers, and turns whatever happens into an observation."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

from gluonbench.cases.pairing import CasePair
from gluonbench.common.errors import CaseError
from gluonbench.common.sides import SIDES
from gluonbench.judge import situations as judging
from gluonbench.judge.slow_calls import SLOW_CALL, TELLING_TAIL, TailBudget
from gluonbench.judge.stats.turns import mean_over_median, ratio_of_pair
from gluonbench.measure.pairs import turns
from gluonbench.measure.pairs.turns import SideSession
from gluonbench.measure.pairs.values import BaselineError, compare_values
from gluonbench.measure.processes.target import Target, retire_all
from gluonbench.measure.session import tolerances_for
from gluonbench.options.settings import Settings
from gluonbench.results.comparison import FIRST_CALL, PLAIN, ValueComparison
from gluonbench.results.observation import Fault, Observation, PairTimes
from gluonbench.results.result import Verification
from gluonbench.results.samples import Fingerprint
from gluonbench.worker.rpc import protocol


@dataclass(frozen=True)
class PairBudget:
    """How long one pair may measure a case, and what the case's earlier pairs showed."""

    seconds: float  # for the turns of both sides together
    earlier: Sequence[Observation] = ()
    tail: TailBudget = field(default_factory=TailBudget)  # for further calls that look for slow ones


def observe(
    targets: Sequence[Target], case_pair: CasePair, settings: Settings, budget: PairBudget
) -> Observation:
    """Returns what one pair shows. A fault that an earlier case may have caused gets a second try."""
    if case_pair.case.skip_reason:
        return skipped(case_pair)
    if any(seen.retried for seen in budget.earlier):  # in fresh workers, a further fault is the case's own
        retire_all(targets)
    first = _attempt(targets, case_pair, settings, budget)
    statuses = [fault.status for fault in first.faults.values()]
    may_be_inherited = {"crashed", "skipped", "failed"} if targets[0].is_on_gpu else {"crashed"}
    if may_be_inherited.isdisjoint(statuses) and statuses != ["failed"]:
        return first
    retire_all(targets)
    return dataclasses.replace(_attempt(targets, case_pair, settings, budget), retried=first.faults)


def skipped(case_pair: CasePair) -> Observation:
    fault = Fault("skipped", case_pair.case.skip_reason, expected=True)
    return Observation(case_pair.case.id, faults=dict.fromkeys(SIDES, fault))


def untimed(baseline: SideSession, candidate: SideSession, case_pair: CasePair) -> Observation:
    """Returns what two prepared sides show without a further step: their faults, notes and phases."""
    seen = Observation(case_pair.case.id, is_timed=False)
    seen.faults = {side.name: fault for side in (baseline, candidate) if (fault := _fault_of(side))}
    if seen.faults:
        seen.verification = _verify_fix(seen.faults, candidate, case_pair)
        return seen
    seen.mode, seen.notes = candidate.prepared.mode, _notes(baseline, candidate)
    was, now = (set(side.prepared.first_call_s) for side in (baseline, candidate))
    if was != now and "run_backward" not in case_pair.differing_parameters:
        seen.lacks_backward = baseline.name if len(was) <= len(now) else candidate.name
    return seen


def _attempt(
    targets: Sequence[Target], case_pair: CasePair, settings: Settings, budget: PairBudget
) -> Observation:
    baseline, candidate = sides = turns.sessions_of(targets, case_pair, settings)
    order = sides[::-1] if len(budget.earlier) % 2 else sides  # the pairs alternate in who begins
    was_pinned = budget.earlier[0].is_pinned if budget.earlier else None
    with turns.prepared(order):
        is_pinned = settings.pin and turns.pin(order, was_pinned)
        turns.take_turns(order, budget.seconds)
        is_slowed = turns.needs_fresh_workers(order)
        # A worker's very first call also starts MXNet's libraries, so both or neither must be fresh.
        is_uneven = settings.first_call and baseline.is_fresh != candidate.is_fresh
        if not (is_slowed or is_uneven) or baseline.fault or candidate.fault:
            _watch_for_slow_calls(baseline, candidate, budget.tail)
            seen = _observation(baseline, candidate, case_pair, budget.earlier)
            return dataclasses.replace(seen, is_pinned=is_pinned, was_busy=turns.was_busy(sides))
    retire_all(targets)
    return _attempt(targets, case_pair, settings, budget)


def _watch_for_slow_calls(baseline: SideSession, candidate: SideSession, budget: TailBudget) -> None:
    """Makes further calls on the candidate, and as many on the baseline if some of those were slow."""
    if baseline.fault or baseline.settings.runs:
        return
    candidate.watch_for_slow_calls(budget)
    if any(mean_over_median(times) > TELLING_TAIL for times in candidate.samples.values()):
        baseline.watch_for_slow_calls(TailBudget(min(budget.calls, candidate.calls), math.inf))


def _observation(
    baseline: SideSession, candidate: SideSession, case_pair: CasePair, earlier: Sequence[Observation]
) -> Observation:
    seen, settings = Observation(case_pair.case.id), baseline.settings
    if not (baseline.fault or candidate.fault):
        with baseline.recording_fault():
            seen.floor_s = baseline.ask(protocol.MeasureFloor())
        for side in (baseline, candidate):
            with side.recording_fault():
                side.prepared.notes += side.notes_on_host_work()
    if settings.values and case_pair.compares_values and not (baseline.fault or candidate.fault):
        _add_values(seen, baseline, candidate, case_pair, earlier)
    rest = dataclasses.replace(untimed(baseline, candidate, case_pair), is_timed=True)
    if rest.faults:
        return rest
    seen.mode, seen.notes, seen.lacks_backward = rest.mode, rest.notes, rest.lacks_backward
    seen.phases = {
        name: _times(baseline, candidate, name) for name in baseline.turns if name in candidate.turns
    }
    if settings.first_call:
        was_s, now_s = (max(sum(side.prepared.first_call_s.values()), 1e-9) for side in (baseline, candidate))
        seen.phases[FIRST_CALL] = PairTimes(
            now_s / was_s,
            was_s,
            now_s,
            baseline_leeway=baseline.prepared.leeway,
            candidate_leeway=candidate.prepared.leeway,
        )
    return seen


def _verify_fix(faults: dict[str, Fault], candidate: SideSession, case_pair: CasePair) -> Verification | None:
    """Compares the candidate with the NumPy reference, where only the baseline fails to run the case."""
    if list(faults) != ["baseline"] or faults["baseline"].status in ("timeout", "skipped"):
        return None
    candidate.restart_timeout()
    return candidate.verify(tolerances_for(case_pair.case, candidate))


def _times(baseline: SideSession, candidate: SideSession, phase: str) -> PairTimes:
    baseline_turns, candidate_turns = baseline.turns[phase], candidate.turns[phase]
    calls_s, baseline_tail = candidate.samples[phase], mean_over_median(baseline.samples[phase])
    slow_s = SLOW_CALL * median(calls_s)
    return PairTimes(
        ratio_of_pair(baseline_turns, candidate_turns),
        median(baseline_turns),
        median(candidate_turns),
        calls=len(calls_s),
        tail=mean_over_median(calls_s) / baseline_tail,
        slow_calls=sum(call_s > slow_s for call_s in calls_s),
        baseline_tail=baseline_tail,
        baseline_leeway=baseline.leeway(phase),
        candidate_leeway=candidate.leeway(phase),
    )


def _add_values(
    seen: Observation,
    baseline: SideSession,
    candidate: SideSession,
    case_pair: CasePair,
    earlier: Sequence[Observation],
) -> None:
    """Compares the sides' values, unless an earlier pair did so for a candidate with the same fingerprint."""
    compared = [each for each in earlier if each.values and not each.values.is_own_failure]
    for side in (baseline, candidate):
        side.restart_timeout()
    if any(each.values and each.values.status == "differ" for each in compared):
        return
    with candidate.recording_fault():
        seen.fingerprint = candidate.ask(protocol.TakeFingerprint())
        if any(each.fingerprint == seen.fingerprint for each in compared):
            return
        # A model goes on to the full comparison, which names the layer where the NaN begins.
        if not seen.fingerprint.is_finite and case_pair.outputs is None:
            expected = _baseline_fingerprint(baseline)
            if expected and expected.is_finite:
                reason = "the timed step gives NaN or infinite values on the candidate alone"
                seen.values = ValueComparison("differ", reason)
                return
        seen.values = _compare_timed_step(baseline, candidate, case_pair)
        if compared and seen.values.status == "differ":
            seen.values.reason = f"{seen.values.reason}, though not in every process"


def _compare_timed_step(
    baseline: SideSession, candidate: SideSession, case_pair: CasePair
) -> ValueComparison:
    try:
        found = compare_in_full(baseline, candidate, case_pair)
    except BaselineError as error:  # the times are still good
        return ValueComparison("not compared", str(error))
    except CaseError as error:
        raise CaseError(error.status, f"{error.reason}, on the baseline's inputs and weights") from None
    if found.status != "differ" or not (case_pair.is_same_work and candidate.prepared.has_reference):
        return found
    return judging.settled_by_reference(PLAIN, found, baseline.verify(), candidate.verify()) or found


def compare_in_full(
    baseline: SideSession, candidate: SideSession, case_pair: CasePair, is_brief: bool = False
) -> ValueComparison:
    """Raises CaseError or BaselineError if a side cannot take the step."""
    tolerances = tolerances_for(case_pair.case, baseline, candidate)
    if case_pair.outputs is None:
        return compare_values(baseline, candidate, case_pair, tolerances, is_brief)
    from gluonbench.measure.pairs import model_outputs  # imported late, because it loads NumPy

    return model_outputs.compare(baseline, candidate, case_pair.outputs, tolerances)


def _baseline_fingerprint(baseline: SideSession) -> Fingerprint | None:
    try:
        return baseline.ask(protocol.TakeFingerprint())
    except CaseError:  # the full comparison will report the cause
        return None


def _fault_of(side: SideSession) -> Fault | None:
    """Returns the side's error, or the expectation of its suite that it misses, or None."""
    result = side.case.blank_result()
    if side.fault:
        result.status, result.reason = side.fault.status, side.fault.reason
    else:
        result.record(side.prepared, {})
        # An expected failure that does not come is no fault in a check, whose verdict is then `fixed`.
        dataclasses.replace(side.case.expectations, failure=False, metrics={}).apply(result)
    if result.status == "ok":
        return None
    is_foreseen = side.case.expectations.foresees(f"{result.status}: {result.reason}")
    return Fault(result.status, result.reason, is_foreseen and result.status != "skipped", side.is_fresh)


def _notes(baseline: SideSession, candidate: SideSession) -> list[str]:
    """Returns the notes of both sides. One that only one side has begins with the side's name."""
    shared = [note for note in baseline.prepared.notes if note in candidate.prepared.notes]
    own = [
        f"{side.name}: {note}"
        for side in (baseline, candidate)
        for note in side.prepared.notes
        if note not in shared
    ]
    return [*shared, *own, *dict.fromkeys([*baseline.clock_watch.notes(), *candidate.clock_watch.notes()])]
