"""A file of accepted changes: known findings that do not fail a check while they stay within a limit."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import pydantic

from gluonbench.results.comparison import Comparison
from gluonbench.results.documents import Check
from gluonbench.suites.lookup.names import is_like
from gluonbench.suites.syntax.problems import Problems
from gluonbench.suites.syntax.text_file import read_text
from gluonbench.suites.syntax.tree import parse_yaml
from gluonbench.suites.syntax.validation import validated

Text = Annotated[str, pydantic.StringConstraints(strip_whitespace=True, min_length=1)]


class Accepted(pydantic.BaseModel, extra="forbid", allow_inf_nan=False):
    case: Text  # an id, a name or a benchmark; globs work
    reason: Text
    max_ratio: Annotated[float, pydantic.Field(gt=1)] | None = None
    max_error: Annotated[float, pydantic.Field(gt=0)] | None = None
    broke: bool = False

    @pydantic.model_validator(mode="after")
    def _has_limit(self) -> Accepted:
        if self.max_ratio is None and self.max_error is None and not self.broke:
            raise ValueError("it needs a limit: max_ratio, max_error or `broke: true`.")
        return self

    def is_about(self, comparison: Comparison) -> bool:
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


def apply(accepted: Sequence[Accepted], check: Check) -> None:
    used: set[int] = set()
    # An inconclusive case within its limit is cleared for --bisect too, and not only for --strict.
    for comparison in (
        case for case in check.comparisons if check.fails(case) or case.verdict == "inconclusive"
    ):
        entries = {index: entry for index, entry in enumerate(accepted) if entry.is_about(comparison)}
        if not entries:
            continue
        used.update(entries)
        excess = _excess(comparison, list(entries.values()), 1 + check.settings["threshold"] / 100)
        if excess is None:
            comparison.accepted = "; ".join(dict.fromkeys(entry.reason for entry in entries.values()))
        elif check.fails(comparison):
            comparison.notes.append(f"not accepted: {excess}")
    # An entry that is no longer needed would hide the next regression of its case.
    decided = [case for case in check.comparisons if case.verdict in ("same", "faster", "fixed")]
    for index, entry in enumerate(accepted):
        if index not in used and check.shard is None and any(map(entry.is_about, decided)):
            check.warnings.append(f"the accepted change {entry.case!r} was not needed")


def _excess(comparison: Comparison, entries: Sequence[Accepted], least_ratio: float) -> str | None:
    """What the entries do not cover. Each kind of finding needs its own limit."""
    if comparison.verdict == "broke" and not any(entry.broke for entry in entries):
        return "it broke, and no entry says `broke: true`"
    values = comparison.values
    if values is not None and values.status == "differ":
        limit = max(entry.max_error or 0.0 for entry in entries)
        # Another shape or a NaN has no size, so only `broke` can cover it.
        if values.error > limit if values.error is not None else not any(entry.broke for entry in entries):
            return f"its values differ by more than max_error ({limit:g})"
    limit = max(entry.max_ratio or 1.0 for entry in entries)
    for name, phase in comparison.phases.items():
        is_open = phase.verdict == comparison.verdict == "inconclusive"
        sure = phase.ratio if phase.verdict == "slower" else phase.high if is_open else phase.low
        if sure > max(limit, least_ratio):
            return f"{name} is past max_ratio ({limit:g})"
    return None
