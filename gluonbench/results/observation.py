"""What one pair of processes showed about one case. A check's verdicts follow from these alone."""

from __future__ import annotations

from dataclasses import dataclass, field

from gluonbench.results.comparison import ValueComparison
from gluonbench.results.result import Verification
from gluonbench.results.samples import Fingerprint, MemoryUse


@dataclass
class PairTimes:
    """The times of one phase in one pair of processes."""

    ratio: float  # from the turns, and so not quite candidate_s / baseline_s
    baseline_s: float
    candidate_s: float
    calls: int = 0  # how many the candidate made in this process
    tail: float = 1.0  # its mean over its median, divided by the baseline's
    slow_calls: int = 0  # how many of them took several times their median
    baseline_tail: float = 1.0  # the baseline's mean over its median
    # Other programs may have made each side's time this many times too long.
    baseline_leeway: float = 1.0
    candidate_leeway: float = 1.0


@dataclass
class Fault:
    """Why one side could not run a case."""

    status: str  # any of a result's but ok
    reason: str | None = None
    expected: bool = False  # by its suite, or as a repeat of another case's work
    in_fresh_process: bool = False  # so that no earlier case can be the cause


@dataclass
class Observation:
    id: str
    phases: dict[str, PairTimes] = field(default_factory=dict)  # those that both sides have
    faults: dict[str, Fault] = field(default_factory=dict)  # by side
    lacks_backward: str | None = None  # the side without the backward pass that the other has
    values: ValueComparison | None = None
    is_timed: bool = True  # False for one that only compared values or memory
    mode: str | None = None  # the candidate's
    notes: list[str] = field(default_factory=list)
    retried: dict[str, Fault] = field(default_factory=dict)  # by side: the faults that led to a second try
    fingerprint: Fingerprint | None = None  # the candidate's
    baseline_fingerprint: Fingerprint | None = None  # only release 1.1.0 recorded it
    baseline_variation: str | None = None  # how its own results change from process to process
    floor_s: float | None = None  # the time of a call that does nothing, on the baseline
    was_busy: bool = False  # other programs used its cores
    is_pinned: bool = False  # both sides were held to one core
    memory: dict[str, MemoryUse] = field(default_factory=dict)  # by side
    memory_obstacle: str | None = None  # a fault, which leaves the case open
    memory_gaps: list[str] = field(default_factory=list)  # what cannot be measured here, as notes
    verification: Verification | None = None  # the candidate's, where the baseline could not run the case

    @property
    def is_of_memory(self) -> bool:
        return bool(self.memory or self.memory_obstacle or self.memory_gaps)

    @property
    def fell_short(self) -> bool:
        """Whether it ran out of time, so that a longer --timeout might mend it."""
        return any(fault.status == "timeout" for fault in self.faults.values())
