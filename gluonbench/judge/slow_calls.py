"""Decides how many calls a pair must make to reveal occasional slow ones, and how long it may take."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from gluonbench.results.comparison import FIRST_CALL, OPEN, Comparison
from gluonbench.results.observation import Observation

CALLS_IN_A_ROW = 20  # since a slow call may come every 20th time
CALLS_IN_ALL = 60  # if one call in 20 is slow at random, this many show one with a chance of 95%
# The mean over the median from which slow calls count. A doubled total time gives at least 1.5.
TELLING_TAIL = 1.4
SLOW_CALL = 2  # times the median
_LEAST_S = 2.0
_CALLS_ON_SUSPICION, _LEAST_S_ON_SUSPICION = 100, 10.0


@dataclass(frozen=True)
class TailBudget:
    """The candidate makes up to `calls` within `seconds`. It makes none unless CALLS_IN_A_ROW would fit."""

    calls: int = 0
    seconds: float = 0.0


def watch_for(earlier: Sequence[Observation], case: Comparison | None, share_s: float) -> TailBudget:
    """Returns the budget of a case's next pair. `share_s` is the case's share of the check's time."""
    if case and any(phase.tail and phase.tail.gate == OPEN for phase in case.phases.values()):
        return TailBudget(_CALLS_ON_SUSPICION, max(_LEAST_S_ON_SUSPICION, 1.5 * row_s(case)))
    return TailBudget(CALLS_IN_A_ROW, max(_LEAST_S, share_s)) if are_too_few(earlier) else TailBudget()


def are_too_few(observations: Sequence[Observation]) -> bool:
    """Returns whether the candidate has yet to make enough calls for slow ones to show."""
    calls = [max(pair.calls for pair in seen.phases.values()) for seen in observations if seen.phases]
    return sum(calls) < CALLS_IN_ALL or max(calls) < CALLS_IN_A_ROW


def row_s(case: Comparison) -> float:
    """Returns the time that the candidate takes for CALLS_IN_A_ROW typical calls."""
    steady = [phase for name, phase in case.phases.items() if name != FIRST_CALL]
    return CALLS_IN_A_ROW * sum(phase.candidate_measured_s or 0.0 for phase in steady)
