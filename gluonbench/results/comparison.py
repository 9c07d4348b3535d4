"""One case, judged across two sides. A ratio is the candidate's time over the baseline's."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

# Worst first. A case takes the worst of its phases' and its values'.
VERDICTS = ("broke", "differs", "slower", "inconclusive", "fixed", "faster", "same", "not comparable")
FAILING = ("broke", "differs", "slower")
DEFAULT_THRESHOLD = 5.0  # percent


@dataclass
class PhaseComparison:
    ratio: float
    low: float  # the 95% interval, before the correction for many cases
    high: float
    verdict: str
    baseline_s: float | None = None
    candidate_s: float | None = None
    p_value: float | None = None
    pair_ratios: list[float] = field(default_factory=list)


@dataclass
class ValueComparison:
    status: str  # agree, differ or "not compared"
    reason: str | None = None
    error: float | None = None
    tolerance: float | None = None


@dataclass
class Comparison:
    id: str
    benchmark: str
    verdict: str
    reason: str | None = None  # for `inconclusive`, what would settle it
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


def seeming(phase: PhaseComparison, threshold: float) -> str | None:
    """`slower` or `faster` where the whole interval is past the threshold. That is not yet a verdict."""
    limit = 1 + threshold / 100
    return "slower" if phase.low > limit else "faster" if phase.high < 1 / limit else None


def worst(verdicts: list[str]) -> str:
    return min(verdicts, key=VERDICTS.index, default="not comparable")
