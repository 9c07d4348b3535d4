"""Judges one case of a check from what its pairs of processes observed."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from statistics import median

from gluonbench.common import units
from gluonbench.common.sides import SIDES
from gluonbench.judge import memory, outcomes, situations, slow_calls, times
from gluonbench.judge.stats import paired
from gluonbench.judge.times import DecisionRule
from gluonbench.results.comparison import (
    FAULTS,
    FINDING,
    FIRST_CALL,
    MEMORY,
    OPEN,
    PLAIN,
    TIME,
    Comparison,
    ValueComparison,
)
from gluonbench.results.observation import Fault, Observation
from gluonbench.results.result import NEAR_FLOOR, Result


def judge(
    case: Result | Comparison,
    observations: Sequence[Observation],
    decision: DecisionRule,
    limit: str = "--max-time",
    accept: Callable[[Comparison], None] = lambda comparison: None,
) -> Comparison:
    """Returns the comparison of a case, of which `case` gives only the id, parameters and labels.

    `limit` names the option that ended the check, for a case that needed more pairs. `accept` marks the
    changes that an accept file allows.
    """
    found = _compared(case, observations, decision, limit)
    accept(found)
    if TIME in found.doubts and found.gate == FINDING:
        found.doubts[TIME] = _why_open(found, "its finding")
    return found


def _compared(
    case: Result | Comparison, observations: Sequence[Observation], decision: DecisionRule, limit: str
) -> Comparison:
    untimed = [seen for seen in observations if not seen.is_timed]
    everything, observations = observations, [seen for seen in observations if seen.is_timed] or untimed
    found, first = outcomes.blank_comparison(case), observations[0]
    found.mode = first.mode or found.mode
    found.notes = list(dict.fromkeys(note for seen in everything for note in seen.notes))
    failures = {side: _failures_of(observations, side) for side in SIDES}
    processes = len(observations) + sum(bool(seen.retried) for seen in observations)
    counts = {side: _count_text(side, each, processes) for side, each in failures.items() if each}
    faults = [seen.faults for seen in everything if seen.faults]
    breaking = [each for each in faults if outcomes.of_faults(each)[0] == "broke"]
    if breaking or all(seen.faults for seen in observations):
        if processes > 1:
            found.notes += counts.values()
        outcomes.conclude_from_faults(found, (breaking or faults)[0])
        if found.verdict == "fixed":
            verifications = [seen.verification for seen in observations]
            outcomes.confirm_fix(found, first.faults["baseline"], _fails_alike(observations), verifications)
        return found

    found.phases = times.phases_of(observations, decision)
    found.values = _values(everything)
    _add_memory(found, everything)
    _note_limits(found, observations)
    if any(phase.gate == OPEN for phase in found.phases.values()):
        stop = "a fault" if faults else "--max-pairs" if len(observations) >= decision.most_pairs else limit
        found.doubts[TIME] = _why_open(found, stop)
    outcomes.conclude(
        found, next((seen.lacks_backward for seen in observations if seen.lacks_backward), None)
    )
    if faults:  # the other pairs' verdict still stands
        said = f"in one pair {outcomes.of_faults(faults[0])[1]}"
        if found.gate == FINDING:
            found.notes.append(said)
        found.doubts[FAULTS] = said
    _judge_intermittent_failures(found, failures, counts)
    return found


def _fails_alike(observations: Sequence[Observation]) -> bool:
    """Returns whether only the baseline failed, and in the same way each time, apart from addresses."""
    tries = [each for seen in observations for each in (seen.retried, seen.faults) if each]
    ways = {
        (side, fault.status, re.sub(r"0x[0-9a-f]+", "", fault.reason or ""))
        for each in tries
        for side, fault in each.items()
    }
    return len(ways) == 1


def _values(observations: Sequence[Observation]) -> ValueComparison | None:
    """Returns the worst of the timed pairs' comparisons of values, together with those of the situations."""
    timed, untimed = (
        _worst_values([seen.values for seen in observations if seen.values and seen.is_timed == is_timed])
        for is_timed in (True, False)
    )
    parts = [situations.named(PLAIN, each) for each in (timed, untimed) if each]
    found = situations.combined(parts) if parts else None
    variation = next((seen.baseline_variation for seen in observations if seen.baseline_variation), None)
    if found and variation:
        others = [each for each in found.outcomes if each.verdict != "differs"]
        return ValueComparison("not compared", variation, outcomes=others)
    return found


def _worst_values(tried: Sequence[ValueComparison]) -> ValueComparison | None:
    """Our own failure counts only in the last try."""
    counting = [each for each in tried if not each.is_own_failure or each is tried[-1]]
    order = ("agree", "not compared", "differ")
    return max(counting, key=lambda each: (order.index(each.status), each.error or 0.0), default=None)


def _failures_of(observations: Sequence[Observation], side: str) -> list[Fault]:
    found = (each.get(side) for seen in observations for each in (seen.retried, seen.faults))
    return [fault for fault in found if fault and fault.status in ("crashed", "failed")]


def _count_text(side: str, faults: list[Fault], processes: int) -> str:
    statuses = " or ".join(dict.fromkeys(fault.status for fault in faults))
    return f"the {side} {statuses} in {len(faults)} of {units.counted(processes, 'process')}"


def _judge_intermittent_failures(
    found: Comparison, failures: dict[str, list[Fault]], counts: dict[str, str]
) -> None:
    """Judges the failures of a case that ran in other processes: as a note, a doubt, or `broke`."""
    said = {side: f"{text}: {failures[side][-1].reason}" for side, text in counts.items()}
    if any(fault.in_fresh_process for fault in failures["baseline"]):  # so no earlier case is to blame
        found.doubts[FAULTS] = said["baseline"]
    elif "baseline" in said:
        found.notes.append(said["baseline"])
    if len(failures["candidate"]) <= len(failures["baseline"]):
        if "candidate" in said:
            found.notes.append(said["candidate"])
    elif sum(fault.in_fresh_process for fault in failures["candidate"]) > 1 and not failures["baseline"]:
        outcomes.conclude_from_faults(found, {"candidate": failures["candidate"][-1]})
        found.reason = said["candidate"]
    else:
        found.doubts[FAULTS] = said["candidate"]


def _add_memory(found: Comparison, observations: Sequence[Observation]) -> None:
    for seen in observations:
        notes = list(seen.memory_gaps)
        if seen.memory:
            found.memory = memory.of_sides(*(seen.memory[side] for side in SIDES))
            notes += memory.shared_leaks(found.memory)
        elif seen.memory_obstacle:
            found.doubts[MEMORY] = f"memory not compared: {seen.memory_obstacle}"
        found.notes += [note for note in notes if note not in found.notes]


def _note_limits(found: Comparison, observations: Sequence[Observation]) -> None:
    """Notes where the times are mostly the engine's overhead, or too few to show slow calls."""
    floors = [seen.floor_s for seen in observations if seen.floor_s]
    steady = [phase for name, phase in found.phases.items() if name != FIRST_CALL]
    if floors and steady:
        found.floor_s = median(floors)
        slowest_s = max(max(phase.baseline_s or 0, phase.candidate_s or 0) for phase in steady)
        found.near_floor = slowest_s <= NEAR_FLOOR * found.floor_s
    if found.near_floor:
        found.notes.append("most of this time is MXNet's engine, which even a call that does nothing pays")
    found.too_few_calls = bool(steady) and slow_calls.are_too_few(observations)
    if found.too_few_calls:
        found.notes.append("there were too few calls to rule out that one call in 20 is slow")


def _why_open(case: Comparison, stop: str) -> str:
    undecided = {name: phase for name, phase in case.phases.items() if phase.gate == OPEN}
    name, phase = max(undecided.items(), key=lambda item: item[1].highest)
    pairs, what = len(phase.pair_ratios), "the first call" if name == FIRST_CALL else name
    ended = f"{stop} ended it after {units.counted(pairs, 'pair')} of processes"
    if pairs < paired.LEAST_PAIRS:
        return f"a verdict needs {paired.LEAST_PAIRS} pairs of processes, and {stop} ended it sooner"
    if phase.is_disturbed:
        return f"other programs held the cores during {what}, and their time could not be taken out"
    if phase.highest <= 1:
        return f"{what} seems no slower, but {ended}"
    with_tail = " with its slow calls" if phase.highest > phase.high else ""
    return f"{what} could be {units.slowdown(phase.highest)}{with_tail}, but {ended}"
