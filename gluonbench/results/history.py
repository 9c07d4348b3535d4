"""Saved results over time, and where they changed."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from gluonbench.results.documents import Document

EVERYTHING = "everything"  # the id of what all cases of a night share
MEMORY = "memory"  # the phase of a series of peaks


@dataclass
class Night:
    """One run or check, at whatever hour, with all its shards."""

    created: str
    label: str | None
    files: list[str]
    setup: int  # an index into the history's list


@dataclass
class Series:
    id: str
    phase: str
    unit: str  # s, bytes or ratio
    nights: list[int]  # indices into the history's nights
    values: list[float]  # as measured
    corrected: list[float] = field(default_factory=list)  # without what all cases shared in that night
    name: str | None = None
    least_step: float | None = None  # a ratio; its noise can hide a smaller one

    @property
    def is_judged(self) -> bool:
        """Whether it has nights enough for a step to show."""
        return self.least_step is not None


@dataclass
class Change:
    id: str
    phase: str
    ratio: float
    low: float  # the 95% interval
    high: float
    before: str  # the last file on the old level, or the first of a drift
    after: str
    before_label: str | None
    after_label: str | None
    created: str  # of the file after it
    series: int  # an index into the history's list
    start: int  # the places in that series of the nights before and after
    end: int
    is_undone: bool = False  # a later change took it back
    accepted: str | None = None
    fails: bool = False
    command: str | None = None  # for git bisect
    notes: list[str] = field(default_factory=list)


@dataclass
class Breakage:
    """A case that began to break, differ or need more memory, or that could no longer be compared."""

    id: str
    verdict: str  # broke, differs, heavier or open
    reason: str | None
    before: str | None  # the last file in which it was sound, if there is one
    after: str
    before_label: str | None
    after_label: str | None
    created: str  # of the file after it
    name: str | None = None
    is_new: bool = True  # False where the history begins with it
    is_undone: bool = False
    fails: bool = False


@dataclass(repr=False)
class History(Document):
    kind: str = "history"
    breakages: list[Breakage] = field(default_factory=list)  # the newest first
    steps: list[Change] = field(default_factory=list)
    shifts: list[Change] = field(default_factory=list)  # steps of everything at once
    drifts: list[Change] = field(default_factory=list)
    setups: list[dict[str, Any]] = field(default_factory=list)  # a series never goes from one to another
    nights: list[Night] = field(default_factory=list)
    series: list[Series] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # files, each with the reason
    doubts: list[str] = field(default_factory=list)  # why --fail-within cannot vouch for the newest nights

    @property
    def changes(self) -> list[Change]:
        return [*self.steps, *self.shifts, *self.drifts]

    @property
    def has_failed(self) -> bool:
        return any(each.fails for each in self.breakages) or any(each.fails for each in self.changes)

    @property
    def exit_status(self) -> int:
        if self.has_failed or self.doubts:
            return 1
        return 0 if self.series or any(each.get("times") is False for each in self.setups) else 2
