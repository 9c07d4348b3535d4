"""A file of accepted changes: known findings that do not fail a check while they stay within a limit."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gluonbench.cases.lookup.names import is_like
from gluonbench.cases.situations import is_wanted
from gluonbench.cases.suites.syntax import schema
from gluonbench.cases.suites.syntax.problems import Problems, brief
from gluonbench.cases.suites.syntax.text_file import read_text
from gluonbench.cases.suites.syntax.yaml_json import parse_yaml
from gluonbench.common.errors import UsageError
from gluonbench.judge import failures
from gluonbench.options.values import parse_number
from gluonbench.results.comparison import (
    CLEARED,
    FAULTS,
    FINDING,
    OPEN,
    PLAIN,
    TIME,
    VALUES,
    WAIVERS,
    Comparison,
    SituationOutcome,
    ValueComparison,
)
from gluonbench.results.documents import Check
from gluonbench.results.result import Result


@dataclass
class Accepted:
    case: str  # an id, a name or a benchmark; globs work
    reason: str
    max_ratio: float | None = None
    max_error: float | None = None
    max_peak_ratio: float | None = None
    max_growth: int | None = None  # bytes in each call, which may be given as text such as 64KiB
    broke: bool = False
    # False waives what could not be compared, and never a finding.
    values: bool = True
    memory: bool = True
    comparable: bool = True
    situation: list[str] | None = None  # names or globs, to which the entry is then limited

    def __post_init__(self) -> None:
        if self.max_growth is not None:
            self.max_growth = _byte_count(self.max_growth)
        limits = self.max_ratio, self.max_error, self.max_peak_ratio, self.max_growth
        if not any(limits) and not self.broke and all(getattr(self, key) for key in WAIVERS.values()):
            raise UsageError(
                "it needs a limit: max_ratio, max_error, max_peak_ratio, max_growth, "
                "`broke: true`, `values: false`, `memory: false` or `comparable: false`."
            )
        is_of_whole_case = self.max_ratio or self.max_peak_ratio or self.max_growth
        if self.situation and (is_of_whole_case or not (self.memory and self.comparable)):
            raise UsageError(
                "`situation` goes only with max_error, `broke: true` and `values: false`. "
                "Give the other limits an entry of their own."
            )

    def covers(self, situation: str) -> bool:
        return self.situation is None or is_wanted(situation, self.situation)

    def bears_on(self, comparison: Comparison) -> bool:
        """Whether it is about the case, and about a situation that is amiss there if it names any."""
        if not self.is_about(comparison):
            return False
        amiss = failures.of_case(comparison, "broke", "differs", OPEN)
        return self.situation is None or any(self.covers(each.situation) for each in amiss)

    def is_about(self, comparison: Comparison | Result) -> bool:
        benchmark = comparison.benchmark
        names = [comparison.id, comparison.name or "", benchmark, benchmark.rpartition(".")[2]]
        return any(is_like(name, self.case) for name in names if name)


def _filled_text(value: Any) -> str:
    if not (text := schema.text(value).strip()):
        raise UsageError("this may not be empty.")
    return text


def _patterns(value: Any) -> list[str]:
    return [
        _filled_text(each) for each in (schema.filled_list(value) if isinstance(value, list) else [value])
    ]


def _byte_count(value: Any) -> int:
    """Returns the bytes of 65536, 64KiB or 1.5 MB. A kB has 1000 bytes, and a KiB 1024."""
    found = re.fullmatch(r"(.*\d)\s*(?:([kmgt])(i?))?b?", str(value).strip().lower())
    unit = (1024 if found[3] else 1000) ** ("kmgt".index(found[2]) + 1) if found and found[2] else 1
    if not found or not 1 <= (size := parse_number(found[1], is_whole=unit == 1) * unit) < 2**63:
        raise UsageError(f"expected a positive size such as 65536 or 64KiB, not {brief(value)}.")
    return int(size)


_ENTRY = schema.Keys(
    {
        "case": _filled_text,
        "reason": _filled_text,
        "situation": _patterns,
        "max_ratio": schema.number_above(1),
        "max_error": schema.number_above(0),
        "max_peak_ratio": schema.number_above(1),
        "max_growth": _byte_count,
        **dict.fromkeys(("broke", "values", "memory", "comparable"), schema.truth),
    },
    required=("case", "reason"),
)


def read(path: str | os.PathLike[str] | None) -> list[Accepted]:
    if path is None:
        return []
    problems = Problems(os.fspath(path))
    data = parse_yaml(read_text(Path(path)), problems) or []
    if not isinstance(data, list):
        raise problems.stop(
            (), "it must be a list, such as `- {case: nn.Dense, reason: WHY, max_ratio: 1.2}`."
        )
    entries = []
    for index, written in enumerate(data):
        if (entry := schema.checked(_ENTRY, written, (index,), problems)) is not schema.INVALID:
            with problems.at((index,)):
                entries.append(Accepted(**entry))
    problems.refuse_if_any()
    return entries


def apply(accepted: Sequence[Accepted], comparison: Comparison, threshold: float) -> None:
    """Marks a finding as accepted if the entries cover all of it, and removes the doubts that they waive."""
    entries = [entry for entry in accepted if entry.bears_on(comparison)]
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
        phases = [phase for phase in comparison.phases.values() if phase.gate == OPEN]
        if any(phase.is_disturbed and not phase.pair_ratios for phase in phases):
            return False  # the interval of saved runs does not allow for other programs
        return entry.max_ratio is not None and all(phase.highest <= entry.max_ratio for phase in phases)
    if entry.situation is not None:
        still_open = failures.of_case(comparison, OPEN) if doubt == VALUES and not entry.values else []
        return bool(still_open) and all(entry.covers(each.situation) for each in still_open)
    return not getattr(entry, WAIVERS[doubt]) or (doubt == FAULTS and entry.broke)


def unneeded(accepted: Sequence[Accepted], check: Check) -> list[str]:
    """Returns a warning for each entry that was not needed, as it would hide its case's next regression."""
    warnings = []
    for entry in accepted if check.shard is None else ():
        cases = [case for case in check.comparisons if entry.is_about(case)]
        is_used = any(case.accepted or case.gate != CLEARED for case in cases if entry.bears_on(case))
        if not is_used and any(case.verdict != "not comparable" for case in cases):
            where = f" in {', '.join(entry.situation)}" if entry.situation else ""
            warnings.append(f"the accepted change {entry.case!r}{where} was not needed")
    return warnings


def _excess(comparison: Comparison, entries: Sequence[Accepted], least_ratio: float) -> str | None:
    """Returns what the entries do not cover, or None. Each kind of finding needs its own limit."""

    def limit(name: str, otherwise: float) -> float:
        return max(getattr(entry, name) or otherwise for entry in entries)

    for failure in failures.of_case(comparison, "broke", "differs"):
        covering = [entry for entry in entries if entry.covers(failure.situation)]
        if excess := _excess_in(failure, comparison.values, covering):
            return excess if failure.situation == PLAIN else f"in {failure.situation}, {excess}"
    heavier = comparison.memory.heavier if comparison.memory else {}
    peak = heavier.get("peak")
    if peak and peak.candidate_bytes > limit("max_peak_ratio", 1) * peak.baseline_bytes:
        return f"its peak memory is past max_peak_ratio ({limit('max_peak_ratio', 1):g})"
    if any(each.candidate_bytes > limit("max_growth", 0) for each in heavier.values() if each is not peak):
        return f"its memory grows by more than max_growth ({limit('max_growth', 0):,} bytes)"
    for name, phase in comparison.phases.items():
        sure = {FINDING: phase.worst.ratio, OPEN: phase.worst.low}.get(phase.gate, 0)
        if sure > max(limit("max_ratio", 1), least_ratio):
            return f"{name} is past max_ratio ({limit('max_ratio', 1):g})"
    return None


def _excess_in(
    failure: SituationOutcome, values: ValueComparison | None, entries: Sequence[Accepted]
) -> str | None:
    """Returns what the entries for one situation do not cover, or None."""
    is_broke_accepted = any(entry.broke for entry in entries)
    if failure.verdict == "broke" or values is None:
        return None if is_broke_accepted else "it broke, and no entry says `broke: true`"
    # Another shape, another top class or a NaN has no size, so only `broke` can cover it.
    if (failure.error is None or values.loses_top_class) and not is_broke_accepted:
        return "its values differ by no size that max_error could hold, and no entry says `broke: true`"
    limit = max((entry.max_error or 0 for entry in entries), default=0)
    tolerance = values.tolerance if failure.error == values.error else None  # only the worst has it recorded
    if failure.error is not None and failure.error > max(limit, tolerance or 0):
        return f"its values differ by more than max_error ({limit:g})"
    return None
