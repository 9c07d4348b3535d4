"""One case, judged across two sides. A ratio is the candidate's time over the baseline's."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from gluonbench.results.explanation import Explanation

# Worst first. A case takes the worst of its phases', its values' and its memory's.
FAILING = ("broke", "differs", "heavier", "slower")
VERDICTS = (*FAILING, "inconclusive", "fixed", "faster", "same", "not comparable")
FINDING, CLEARED, OPEN = "finding", "cleared", "open"
# What a case can be open about.
TIME, VALUES, MEMORY, FAULTS, WORK = "time", "values", "memory", "faults", "work"
# The key that waives each in a file of accepted changes, when it is false. The time takes a limit instead.
WAIVERS = {VALUES: "values", MEMORY: "memory", FAULTS: "comparable", WORK: "comparable"}
FIRST_CALL = "first_call"
PLAIN = "plain"  # the situation in which a case is timed
ROUNDING = "they differ only where ties or rounding decide"
BOTH = "both"  # the verdict of a situation in which both builds are at fault


@dataclass
class Tail:
    """The ratio of the total times, where the candidate has slow calls that its median does not show."""

    ratio: float
    low: float
    high: float
    gate: str
    slow_share: float  # of the candidate's calls


@dataclass
class PhaseComparison:
    ratio: float
    low: float  # the 95% interval, before the correction for many cases
    high: float
    verdict: str
    baseline_s: float | None = None
    candidate_s: float | None = None  # the baseline's time times the ratio
    p_value: float | None = None
    pair_ratios: list[float] = field(default_factory=list)
    gate: str = OPEN
    candidate_measured_s: float | None = None
    tail: Tail | None = None
    is_disturbed: bool = False  # by other programs; the interval allows for their time

    @property
    def highest(self) -> float:
        """The upper end of the interval, with or without the slow calls."""
        return max(self.high, self.tail.high if self.tail else 0.0)

    @property
    def worst(self) -> PhaseComparison | Tail:
        return self.tail if self.tail and self.tail.ratio > self.ratio else self


@dataclass
class Departure:
    """Where one tensor differs."""

    tensor: str
    count: int  # of the elements that are past the tolerance
    size: int
    index: list[int]  # of the worst
    baseline: str  # its values, as text, since JSON has no NaN
    candidate: str
    factor: float | None = None  # where the candidate's tensor is the baseline's times this


@dataclass
class SituationOutcome:
    """A situation in which the sides did not simply agree."""

    situation: str
    verdict: str  # broke, differs, fixed, open or both
    reason: str
    error: float | None = None  # where it differs by a size


@dataclass
class ValueComparison:
    status: str  # agree, differ or "not compared"
    reason: str | None = None
    error: float | None = None  # relative to the baseline's element, or to its array's RMS if that is larger
    tolerance: float | None = None
    compared: list[str] = field(default_factory=list)  # of outputs, gradients, state and distributions
    advice: str | None = None
    is_own_failure: bool = False  # gluonbench could not compare them, as with a full TMPDIR
    is_unsteady: bool = False  # the baseline does not repeat its own values
    is_transient: bool = False  # the sides differed in one call, and not in the next ones
    where: Departure | None = None
    differing: list[str] = field(default_factory=list)  # of outputs, gradients and state
    situations: list[str] = field(default_factory=list)  # in which they were compared
    outcomes: list[SituationOutcome] = field(default_factory=list)
    operators: list[str] = field(default_factory=list)  # that its forward pass runs, if it is a finding

    # Of a whole model.
    samples: int | None = None
    top1_agreement: float | None = None  # the share of them with the same top class, where it gives scores
    loses_top_class: bool = False  # more often than is allowed
    first_layer: str | None = None  # whose output departs

    @property
    def failed_situations(self) -> list[str]:
        """Those that differ, and then those that broke."""
        return [
            each.situation
            for verdict in ("differs", "broke")
            for each in self.outcomes
            if each.verdict == verdict
        ]


@dataclass
class Amounts:
    baseline_bytes: int
    candidate_bytes: int
    verdict: str  # heavier, lighter or same


@dataclass
class MemoryComparison:
    """None stands for what was not measured on both sides."""

    peak: Amounts | None
    growth: Amounts | None  # from one call to the next, on the same shape
    new_shapes: Amounts | None = None  # the growth where each call has a new shape
    new_threads: Amounts | None = None  # and where each comes from a new thread

    @property
    def heavier(self) -> dict[str, Amounts]:
        return {name: each for name, each in vars(self).items() if each and each.verdict == "heavier"}


@dataclass
class Comparison:
    id: str
    benchmark: str
    verdict: str
    reason: str | None = None
    phases: dict[str, PhaseComparison] = field(default_factory=dict)
    values: ValueComparison | None = None
    accepted: str | None = None  # the reason given for accepting this finding
    command: str | None = None  # reproduces this one case; quoted for the shell
    parameters: dict[str, Any] = field(default_factory=dict)
    changed: list[str] = field(default_factory=list)
    mode: str | None = None
    name: str | None = None
    replaced: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    count: int = 1
    notes: list[str] = field(default_factory=list)
    memory: MemoryComparison | None = None
    doubts: dict[str, str] = field(default_factory=dict)  # what was not established, each with the reason
    floor_s: float | None = None  # the time of a call that does nothing
    near_floor: bool = False
    too_few_calls: bool = False  # for slow ones among them to show
    explanation: Explanation | None = None
    only_in: str | None = None  # "old" or "new", where only one of two saved runs has the case
    baseline_id: str | None = None  # where several candidates are held against one case

    DERIVED = ("gate",)

    @property
    def gate(self) -> str:
        if self.verdict in FAILING and self.accepted is None:
            return FINDING
        return OPEN if self.doubts else CLEARED

    @property
    def is_checked(self) -> bool:
        """Whether anything was established about it, or the user has answered for it."""
        values = self.values
        has_values = values is not None and (values.status == "agree" or bool(values.situations))
        return bool(self.phases or self.accepted or has_values or (self.memory and values is None))


def seeming(phase: PhaseComparison, threshold: float) -> str | None:
    """Returns `slower` or `faster` if the whole interval is past the threshold. That is not yet a verdict."""
    limit = 1 + threshold / 100
    return "slower" if phase.low > limit else "faster" if phase.high < 1 / limit else None


def worst(verdicts: list[str]) -> str:
    return min(verdicts, key=VERDICTS.index, default="not comparable")
