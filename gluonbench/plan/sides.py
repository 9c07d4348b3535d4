"""What one side of a check sets for itself, and the cases as each side then runs them."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gluonbench.common import secrets
from gluonbench.common.checks import require_among
from gluonbench.common.errors import UsageError, did_you_mean
from gluonbench.common.parameters import MODES, plain
from gluonbench.plan.case import Case
from gluonbench.plan.match import Match
from gluonbench.plan.selection import Selection
from gluonbench.suites.lookup.library import Library
from gluonbench.suites.lookup.names import Description


@dataclass(frozen=True)
class SideChoice:
    name: str  # baseline or candidate
    python: str | os.PathLike[str] = "current"
    op: str | type | None = None
    set: Mapping[str, Any] = field(default_factory=dict)
    env: Mapping[str, Any] = field(default_factory=dict)
    mode: str | None = None
    threads: int | None = None

    def __post_init__(self) -> None:
        require_among("mode", self.mode, MODES)

    def record(self) -> dict[str, Any]:
        """For the result file."""
        env = secrets.masked({name: str(value) for name, value in self.env.items()})
        return {"op": plain(self.op), "set": plain(self.set), "env": env, "mode": self.mode}


def match_cases(
    cases: Sequence[Case],
    sides: Sequence[SideChoice],
    selection: Selection,
    library: Library,
    warn: Callable[[str], None],
) -> list[Match]:
    baseline, candidate = (_on_side(cases, side, selection, library) for side in sides)
    matches = [Match(*three) for three in zip(cases, baseline, candidate)]
    chosen = {key for side in sides for key in side.set}
    unasked = dict.fromkeys(
        key for match in matches for key in match.differing_parameters if key not in chosen
    )
    if unasked:
        warn(
            f"the two benchmarks have different defaults for {', '.join(unasked)}; --set gives both the same"
        )
    return matches


def _on_side(cases: Sequence[Case], side: SideChoice, selection: Selection, library: Library) -> list[Case]:
    other = None if side.op is None else _only_benchmark(cases, side, library)
    known = dict.fromkeys(key for case in cases for key in (other or case.description).default_parameters)
    for key in side.set:
        if key not in known:
            raise UsageError(f"the {side.name} has no parameter {key!r}.{did_you_mean(key, known)}")
    found = []
    for case in cases:
        description = other or case.description
        parameters = (
            case.parameters if description == case.description else _carried(case, description, selection)
        )
        own = {key: value for key, value in side.set.items() if key in description.default_parameters}
        moved = case.on_one_side(description, {**parameters, **own})
        found.append(dataclasses.replace(moved, mode=side.mode or case.mode))
    return found


def _only_benchmark(cases: Sequence[Case], side: SideChoice, library: Library) -> Description:
    assert side.op is not None
    found = library.matching(side.op)
    if len(found) > 1:
        raise UsageError(f"--{side.name}-op {side.op} matches {len(found)} benchmarks. Name one.")
    selected = list(dict.fromkeys(case.benchmark for case in cases))
    if len(selected) > 1:
        raise UsageError(
            f"--{side.name}-op stands in for one benchmark, but the selection has {len(selected)}, such as "
            f"{selected[0]} and {selected[1]}. Narrow it with --op."
        )
    return found[0]


def _carried(case: Case, other: Description, selection: Selection) -> dict[str, Any]:
    """The case's parameters for another benchmark, also those asked for that equal its own defaults."""
    of_suite = () if selection.suite is None else case.stated
    asked = [key for key in (*selection.set, *selection.sweep, *of_suite) if key in case.all_parameters]
    for key in asked:
        if key not in other.default_parameters:
            raise UsageError(
                f"{other.name} has no parameter {key!r}.{did_you_mean(key, other.default_parameters)} "
                "--baseline-set and --candidate-set give one to one side alone."
            )
    small = other.smoke_parameters if selection.preset == "smoke" and selection.suite is None else {}
    given = {**{key: case.all_parameters[key] for key in asked}, **case.parameters}
    return {**small, **{key: value for key, value in given.items() if key in other.default_parameters}}
