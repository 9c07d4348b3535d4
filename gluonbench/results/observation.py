"""What one pair of processes showed about one case. A check's journal holds these."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Sequence

from gluonbench.results.comparison import NOT_ACCEPTED, Comparison, ValueComparison


@dataclass
class PairTimes:
    ratio: float  # from the turns, and so not quite candidate_s / baseline_s
    baseline_s: float
    candidate_s: float


@dataclass
class Fault:
    status: str  # any of a result's but ok
    reason: str | None = None


@dataclass
class Observation:
    id: str
    phases: dict[str, PairTimes] = field(default_factory=dict)  # those that both sides have
    faults: dict[str, Fault] = field(default_factory=dict)  # by side
    lacks_backward: str | None = None  # the side without the backward pass that the other has
    values: ValueComparison | None = None
    mode: str | None = None  # the candidate's
    notes: list[str] = field(default_factory=list)


def observations_of(comparisons: Sequence[Comparison]) -> list[Observation]:
    """Those that would give the same comparisons again. Cases without times are left to be tried anew."""
    found = []
    for case in comparisons:
        if case.verdict in ("broke", "fixed"):
            continue
        notes = [note for note in case.notes if not note.startswith(NOT_ACCEPTED)]  # that is judged anew
        for pair in range(min((len(phase.pair_ratios) for phase in case.phases.values()), default=0)):
            phases = {
                name: PairTimes(phase.pair_ratios[pair], phase.baseline_s or 0.0, phase.candidate_s or 0.0)
                for name, phase in case.phases.items()
            }
            found.append(Observation(case.id, phases, values=case.values, mode=case.mode, notes=notes))
    return found
