"""Turns whatever happens to a case in one pair of processes into an observation."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from gluonbench.checks import turns
from gluonbench.checks.turns import Player
from gluonbench.checks.values import CandidateCrashed, compare_values
from gluonbench.plan.matches import Match
from gluonbench.plan.settings import Settings
from gluonbench.processes.target import Target
from gluonbench.results.observation import SIDES, Fault, Observation, PairTimes
from gluonbench.stats import paired


@dataclass(frozen=True)
class Errand:
    """What one pair is to do."""

    seconds: float  # of sampling, both sides together
    candidate_first: bool
    with_values: bool


def observe(targets: Sequence[Target], match: Match, settings: Settings, errand: Errand) -> Observation:
    if match.case.skip_reason:
        return Observation(
            match.case.id, faults=dict.fromkeys(SIDES, Fault("skipped", match.case.skip_reason))
        )
    first = _attempt(targets, match, settings, errand)
    statuses = [fault.status for fault in first.faults.values()]
    if "crashed" not in statuses and statuses != ["failed"]:
        return first
    # An earlier case may have damaged the process, and this one must not take the blame.
    for name in first.faults:
        targets[SIDES.index(name)].retire()
    second = _attempt(targets, match, settings, errand)
    for name, fault in first.faults.items():
        again = name in second.faults
        second.notes.append(
            f"the {name} {fault.status} " + ("again in a fresh worker" if again else f"once: {fault.reason}")
        )
    return second


def _attempt(targets: Sequence[Target], match: Match, settings: Settings, errand: Errand) -> Observation:
    baseline = Player("baseline", targets[0], match.baseline, settings)
    candidate = Player("candidate", targets[1], match.candidate, settings)
    order = [candidate, baseline] if errand.candidate_first else [baseline, candidate]
    with turns.prepared(order):
        turns.take_turns(order, errand.seconds)
        slowed = [s for s in order if s.target.leftovers.may_have_slowed(s.case.id, s.prepared, s.batches)]
        if not slowed:
            return _observation(baseline, candidate, match, errand)
    for side in slowed:
        side.target.retire()
    return _attempt(targets, match, settings, errand)


def _observation(baseline: Player, candidate: Player, match: Match, errand: Errand) -> Observation:
    faults = {side.name: fault for side in (baseline, candidate) if (fault := _fault(side))}
    if faults:
        return Observation(match.case.id, faults=faults)
    seen = Observation(match.case.id, mode=candidate.prepared.mode, notes=_notes(baseline, candidate))
    for phase in (name for name in baseline.turns if name in candidate.turns):
        ours, theirs = baseline.turns[phase], candidate.turns[phase]
        seen.phases[phase] = PairTimes(paired.ratio_of_pair(ours, theirs), median(ours), median(theirs))
    if set(baseline.turns) != set(candidate.turns) and "run_backward" not in match.differing_parameters:
        seen.lacks_backward = min(baseline, candidate, key=lambda side: len(side.turns)).name
    if errand.with_values:
        try:
            seen.values = compare_values(baseline.ask, candidate.ask, match, baseline.settings)
        except CandidateCrashed as crash:
            return Observation(
                match.case.id,
                faults={
                    "candidate": Fault(
                        "crashed", str(crash), match.candidate.expectations.foresees(f"crashed: {crash}")
                    )
                },
            )
    return seen


def _fault(side: Player) -> Fault | None:
    if side.fault:
        status, reason = side.fault.status, side.fault.reason
        return Fault(status, reason, side.case.expectations.foresees(f"{status}: {reason}"))
    # A failure that the suite expects and that did not come is no fault here: the verdict is `fixed`.
    expectations = dataclasses.replace(side.case.expectations, failure=False, metrics={})
    result = side.case.blank_result()
    result.record(side.prepared, {})
    expectations.apply(result)
    return (
        None
        if result.status == "ok"
        else Fault(result.status, result.reason, side.case.expectations.foresees(f"failed: {result.reason}"))
    )


def _notes(baseline: Player, candidate: Player) -> list[str]:
    shared = [note for note in baseline.prepared.notes if note in candidate.prepared.notes]
    own = [
        f"{side.name}: {note}"
        for side in (baseline, candidate)
        for note in side.prepared.notes
        if note not in shared
    ]
    return [*shared, *own]
