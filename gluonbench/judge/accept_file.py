"""A file of accepted changes: known findings that do not fail a check while they stay within a limit."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import pydantic

from gluonbench.cases.lookup.names import is_like
from gluonbench.cases.suites.syntax.problems import Problems
from gluonbench.cases.suites.syntax.text_file import read_text
from gluonbench.cases.suites.syntax.tree import parse_yaml
from gluonbench.cases.suites.syntax.validation import validated
from gluonbench.results.comparison import CLEARED, FAULTS, FINDING, OPEN, TIME, WAIVERS, Comparison
from gluonbench.results.documents import Check
from gluonbench.results.result import Result

Text = Annotated[str, pydantic.StringConstraints(strip_whitespace=True, min_length=1)]


class Accepted(pydantic.BaseModel, extra="forbid", allow_inf_nan=False):
    case: Text  # an id, a name or a benchmark; globs work
    reason: Text
    max_ratio: Annotated[float, pydantic.Field(gt=1)] | None = None
    max_error: Annotated[float, pydantic.Field(gt=0)] | None = None
    max_peak_ratio: Annotated[float, pydantic.Field(gt=1)] | None = None
    max_growth: Annotated[pydantic.ByteSize, pydantic.Field(gt=0)] | None = None  # in each call
    broke: bool = False
    # False waives what could not be compared, and never a finding.
    values: bool = True
    memory: bool = True
    comparable: bool = True

    @pydantic.model_validator(mode="after")
    def _has_limit(self) -> Accepted:
        limits = self.max_ratio, self.max_error, self.max_peak_ratio, self.max_growth
        if not any(limits) and not self.broke and all(getattr(self, key) for key in WAIVERS.values()):
            raise ValueError(
                "it needs a limit: max_ratio, max_error, max_peak_ratio, max_growth, "
                "`broke: true`, `values: false`, `memory: false` or `comparable: false`."
            )
        return self

    def is_about(self, comparison: Comparison | Result) -> bool:
        benchmark = comparison.benchmark
        names = [comparison.id, comparison.name or "", benchmark, benchmark.rpartition(".")[2]]
        return any(is_like(name, self.case) for name in names if name)


def read(path: str | os.PathLike[str] | None) -> list[Accepted]:
    if path is None:
        return []
    problems = Problems(os.fspath(path))
    data = parse_yaml(read_text(Path(path)), problems) or []
    if not isinstance(data, list | tuple):
        raise problems.stop(
            (), "it must be a list, such as `- {case: nn.Dense, reason: WHY, max_ratio: 1.2}`."
        )
    entries = [validated(Accepted, entry, (index,), problems) for index, entry in enumerate(data)]
    problems.refuse_if_any()
    return [entry for entry in entries if entry is not None]


def apply(accepted: Sequence[Accepted], comparison: Comparison, threshold: float) -> None:
    entries = [entry for entry in accepted if entry.is_about(comparison)]
    if not entries or comparison.gate == CLEARED:
        return
    excess = _excess(comparison, entries, 1 + threshold / 100) if comparison.gate == FINDING else None
    if excess:
        comparison.notes.append(f"not accepted: {excess}")
        return
    waived = [kind for kind in comparison.doubts if any(_waives(each, kind, comparison) for each in entries)]
    if waived or comparison.gate == FINDING:
        comparison.accepted = "; ".join(dict.fromkeys(entry.reason for entry in entries))
    for kind in waived:
        del comparison.doubts[kind]


def _waives(entry: Accepted, doubt: str, comparison: Comparison) -> bool:
    if doubt == TIME:
        highs = [phase.worst.high for phase in comparison.phases.values() if phase.gate == OPEN]
        return entry.max_ratio is not None and all(high <= entry.max_ratio for high in highs)
    return not getattr(entry, WAIVERS[doubt]) or (doubt == FAULTS and entry.broke)


def unneeded(accepted: Sequence[Accepted], check: Check) -> list[str]:
    """An entry that is no longer needed would hide the next regression of its case."""
    warnings = []
    for entry in accepted if check.shard is None else ():
        cases = [case for case in check.comparisons if entry.is_about(case)]
        is_used = any(case.accepted or case.gate != CLEARED for case in cases)
        if not is_used and any(case.verdict != "not comparable" for case in cases):
            warnings.append(f"the accepted change {entry.case!r} was not needed")
    return warnings


def _excess(comparison: Comparison, entries: Sequence[Accepted], least_ratio: float) -> str | None:
    """What the entries do not cover. Each kind of finding needs its own limit."""

    def limit(name: str, otherwise: float) -> float:
        return max(getattr(entry, name) or otherwise for entry in entries)

    is_broke_accepted, values = any(entry.broke for entry in entries), comparison.values
    if comparison.verdict == "broke" and not is_broke_accepted:
        return "it broke, and no entry says `broke: true`"
    # Another shape, another top class or a NaN has no size, so only `broke` can cover it.
    if values is not None and values.status == "differ":
        if (values.error is None or values.loses_top_class) and not is_broke_accepted:
            return "its values differ by no size that max_error could hold, and no entry says `broke: true`"
        if values.error is not None and values.error > max(limit("max_error", 0), values.tolerance or 0):
            return f"its values differ by more than max_error ({limit('max_error', 0):g})"
    heavier = comparison.memory.heavier if comparison.memory else {}
    if (peak := heavier.get("peak")) and peak.candidate_bytes > limit(
        "max_peak_ratio", 1
    ) * peak.baseline_bytes:
        return f"its peak memory is past max_peak_ratio ({limit('max_peak_ratio', 1):g})"
    if "growth" in heavier and heavier["growth"].candidate_bytes > limit("max_growth", 0):
        return f"its memory grows by more than max_growth ({limit('max_growth', 0):,} bytes)"
    for name, phase in comparison.phases.items():
        sure = {FINDING: phase.worst.ratio, OPEN: phase.worst.low}.get(phase.gate, 0)
        if sure > max(limit("max_ratio", 1), least_ratio):
            return f"{name} is past max_ratio ({limit('max_ratio', 1):g})"
    return None
