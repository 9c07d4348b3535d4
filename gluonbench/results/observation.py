"""What one pair of processes showed about one case. A check's journal holds these."""

from __future__ import annotations

from dataclasses import dataclass, field

from gluonbench.results.comparison import ValueComparison

SIDES = ("baseline", "candidate")


@dataclass
class PairTimes:
    ratio: float  # from the turns, and so not quite candidate_s / baseline_s
    baseline_s: float
    candidate_s: float


@dataclass
class Fault:
    status: str  # any of a result's but ok
    reason: str | None = None
    expected: bool = False  # by its suite


@dataclass
class Observation:
    id: str
    phases: dict[str, PairTimes] = field(default_factory=dict)  # those that both sides have
    faults: dict[str, Fault] = field(default_factory=dict)  # by side
    lacks_backward: str | None = None  # the side without the backward pass that the other has
    values: ValueComparison | None = None
    mode: str | None = None  # the candidate's
    notes: list[str] = field(default_factory=list)

    @property
    def fell_short(self) -> bool:
        """Whether more time might mend it."""
        return any(fault.status == "timeout" for fault in self.faults.values())
