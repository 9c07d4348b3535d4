"""The documents that result files hold: their shared header, a run and a check. Driver's side only."""

from __future__ import annotations

import dataclasses
import datetime
from dataclasses import dataclass, field
from typing import Any

from gluonbench.results.ceilings import Ceilings
from gluonbench.results.comparison import CLEARED, FINDING, OPEN, Comparison
from gluonbench.results.observation import Observation
from gluonbench.results.result import Result

FORMAT = 1
TIMING = 3  # the way of timing; raise it when a change to the loop moves the figures
UNKNOWN = "unknown"  # the digest of what is in no file
UNRECORDED = "unrecorded"  # the digest of work that release 1.0.0 measured
SAMPLES = "the samples"  # the key in `sources` of a checked model's samples


def _now() -> str:
    return datetime.datetime.now(datetime.timezone.utc).isoformat(timespec="seconds")


@dataclass(repr=False)
class Document:
    format: int = FORMAT
    kind: str = ""
    created: str = field(default_factory=_now)
    label: str | None = None  # the user's, such as a commit
    environment: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    timing: list[int] = field(default_factory=lambda: [TIMING])  # several, where a file mixes them
    selection: str | None = None  # a digest of the ids of all cases, the same in every shard
    sources: dict[str, str] = field(default_factory=dict)  # digests of the files that define the cases
    work: dict[str, str] = field(default_factory=dict)  # by id, for all shards: a digest of what it runs
    expectations: dict[str, str] = field(default_factory=dict)  # likewise, of what its suite expects
    shard: tuple[int, int] | None = None
    complete: bool = True
    awaits_other_shards: bool = False  # it is incomplete for that reason alone
    warnings: list[str] = field(default_factory=list)

    @property
    def exit_status(self) -> int:
        """0 if all is well, 1 for a finding or no verdict, and 2 if it is unfinished or measured nothing."""
        raise NotImplementedError


@dataclass(repr=False)
class Run(Document):
    kind: str = "run"
    results: list[Result] = field(default_factory=list)
    ceilings: Ceilings | None = None  # of this machine, for the roofline

    @property
    def verified_nothing(self) -> bool:
        """Whether --verify was asked for in vain. One shard of several need not have a reference."""
        if not self.settings.get("verify") or (self.shard is not None and self.shard[1] > 1):
            return False
        return not any(r.verification and r.verification.status in ("passed", "failed") for r in self.results)

    @property
    def exit_status(self) -> int:
        if any(result.is_finding for result in self.results):
            return 1
        is_empty_shard = self.shard is not None and not self.results
        has_answer = any(result.status == "ok" or result.expected_failure for result in self.results)
        if not (self.complete and (is_empty_shard or has_answer)):
            return 2
        return 1 if self.verified_nothing else 0


@dataclass
class CheckedModel:
    """What the result file of `check --model` keeps of the network."""

    name: str
    inputs: dict[str, list[int]]
    notes: list[str] = field(default_factory=list)
    samples: dict[str, Any] = field(default_factory=dict)  # the shape and digest of those beyond one batch
    has_random_weights: bool = False


@dataclass(repr=False)
class Check(Document):
    """The result of `check` or `compare`. `environment` is the candidate's, and `settings` has both sides."""

    kind: str = "check"
    method: str = "paired"  # or "saved", from two files
    baseline_environment: dict[str, Any] = field(default_factory=dict)
    comparisons: list[Comparison] = field(default_factory=list)
    observations: list[Observation] = field(default_factory=list)  # from which those follow
    model: CheckedModel | None = None  # of --model, whose whole is the first comparison
    has_equal_sides: bool = False  # the same build, with the same settings and work

    DERIVED = ("outcome",)

    @property
    def is_strict(self) -> bool:
        return bool(self.settings.get("strict", True))

    def fails(self, comparison: Comparison) -> bool:
        return comparison.gate == FINDING or (comparison.gate == OPEN and self.is_strict)

    @property
    def outcome(self) -> str:
        gates = {case.gate for case in self.comparisons}
        if FINDING in gates:
            return "failed"
        is_compared = any(case.is_checked for case in self.comparisons)
        return "passed" if gates == {CLEARED} and is_compared and self.complete else "undecided"

    @property
    def exit_status(self) -> int:
        if self.outcome == "failed":
            return 1
        if not self.complete:
            return 2
        if self.shard is not None and not self.comparisons:
            return 0
        has_failed_here = any(case.values and case.values.is_own_failure for case in self.comparisons)
        has_run = any(case.verdict != "not comparable" or case.accepted for case in self.comparisons)
        if has_failed_here or not has_run:
            return 2
        if not self.is_strict:
            return 0
        # A shard need not have compared anything itself.
        is_compared = self.shard is not None or any(case.is_checked for case in self.comparisons)
        return 0 if is_compared and not any(map(self.fails, self.comparisons)) else 1


def as_data(record: Any) -> Any:
    """Returns a record as plain data, like dataclasses.asdict, but without copying every sample."""
    if dataclasses.is_dataclass(record):
        names = [*getattr(record, "DERIVED", ()), *(each.name for each in dataclasses.fields(record))]
        return {name: as_data(getattr(record, name)) for name in names}
    if isinstance(record, dict):
        return {key: as_data(value) for key, value in record.items()}
    if isinstance(record, list) and record and not isinstance(record[0], (int, float, str)):
        return [as_data(item) for item in record]
    return record
