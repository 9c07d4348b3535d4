"""From the flags that select to the list of cases."""

from __future__ import annotations

import hashlib
import itertools
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gluonbench.common.errors import UsageError, did_you_mean, unknown
from gluonbench.plan import cudnn
from gluonbench.plan.case import Case
from gluonbench.plan.filters import each_once, each_once_overridden, named, of_preset, tagged
from gluonbench.suites.lookup.library import Library
from gluonbench.suites.lookup.names import Description
from gluonbench.suites.syntax.limits import MOST_CASES


@dataclass(frozen=True)
class Selection:
    op: Sequence[str | type] = ()
    suite: str | os.PathLike[str] | None = None
    case: Sequence[str] = ()
    tag: Sequence[str] = ()
    load: Sequence[str | os.PathLike[str]] = ()
    set: Mapping[str, Any] = field(default_factory=dict)  # `--dtype` is among these
    sweep: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    preset: str | None = None


def select(selection: Selection, library: Library, ctx: str, warn: Callable[[str], None]) -> list[Case]:
    """Every case of the selection, once, before any sharding."""
    if selection.suite is not None:
        cases = _from_suite(selection, library, warn)
        return cudnn.timed_once(cases) if ctx.startswith("cpu") else cases
    if selection.tag:
        raise UsageError("--tag picks among the cases of a suite. Pass --suite too.")
    descriptions = _benchmarks(selection, library)
    if selection.preset not in (None, "smoke"):
        raise unknown("preset", selection.preset, ["smoke"])
    _check_overrides(selection, descriptions, len(descriptions), warn)
    cases = [
        Case.of(description, {**(description.smoke_parameters if selection.preset else {}), **overrides})
        for description in descriptions
        for overrides in _overrides(selection, description)
    ]
    return named(list({case.id: case for case in cases}.values()), selection.case)


def _from_suite(selection: Selection, library: Library, warn: Callable[[str], None]) -> list[Case]:
    from gluonbench.suites.suite import SuiteFile  # brings PyYAML and pydantic

    file = SuiteFile(selection.suite or "", library, selection.op)
    cases = tagged(of_preset(file.cases(), selection.preset), selection.tag)
    cases = each_once(cases, file.problems, warn, selection.case)
    if not selection.set and not selection.sweep:
        return named(cases, selection.case)
    _check_overrides(selection, list({c.benchmark: c.description for c in cases}.values()), len(cases), warn)
    pairs = [(case, variant) for case in cases for variant in _variants(case, selection)]
    if any(before.expectations != after.expectations for before, after in pairs):
        warn("some of the suite's expectations and metrics are left out, as they are for other parameters")
    return each_once_overridden(named([after for _, after in pairs], selection.case), warn)


def _variants(case: Case, selection: Selection) -> list[Case]:
    """A value that is swept twice gives one."""
    found = (case.overridden(values) for values in _overrides(selection, case.description))
    return list({each.id: each for each in found}.values())


def _benchmarks(selection: Selection, library: Library) -> list[Description]:
    found = [description for wanted in selection.op for description in library.matching(wanted)]
    unique = list({(each.source, each.name): each for each in found or library.loaded}.values())
    if not unique:
        raise UsageError("nothing is selected. Pass --op NAME, --suite NAME or --load FILE; see --help.")
    names = [description.name for description in unique]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise UsageError(f"two loaded benchmarks are named {twice}. Rename one, or load one at a time.")
    return unique


def _check_overrides(
    selection: Selection, descriptions: list[Description], cases: int, warn: Callable[[str], None]
) -> None:
    for key in [*selection.set, *selection.sweep]:
        if key in selection.set and key in selection.sweep:
            raise UsageError(f"{key!r} is both set and swept. Choose one.")
        lacking = [d.name for d in descriptions if key not in d.default_parameters]
        if len(lacking) == len(descriptions):
            known = dict.fromkeys(name for d in descriptions for name in d.default_parameters)
            if len(descriptions) == 1:
                raise unknown(f"{descriptions[0].name} parameter", key, known)
            raise UsageError(f"no selected benchmark has a parameter {key!r}.{did_you_mean(key, known)}")
        if lacking:
            warn(f"{key!r} is no parameter of {', '.join(lacking[:3])}{' and others' * (len(lacking) > 3)}")
    count = cases * math.prod(len(values) for values in selection.sweep.values())
    if count > MOST_CASES:
        raise UsageError(f"that makes {count:,} cases, and the limit is {MOST_CASES:,}. Sweep less.")


def _overrides(selection: Selection, description: Description) -> Iterator[dict[str, Any]]:
    axes = {**{key: [value] for key, value in selection.set.items()}, **selection.sweep}
    axes = {key: values for key, values in axes.items() if key in description.default_parameters}
    return (dict(zip(axes, values)) for values in itertools.product(*axes.values()))


def parse_shard(shard: str | None) -> tuple[int, int] | None:
    if shard is None:
        return None
    found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", str(shard))
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise UsageError(f"a shard is K/N with K from 1 to N, such as 2/4, not {shard!r}.")
    return int(found[1]), int(found[2])


def take_shard(cases: list[Case], shard: tuple[int, int] | None) -> list[Case]:
    """Dealt out in the order of the ids, so that shards are even and agree whatever the file's order."""
    if shard is None:
        return cases
    ours = set(sorted(case.id for case in cases)[shard[0] - 1 :: shard[1]])
    return [case for case in cases if case.id in ours]


def digest(cases: Sequence[Case]) -> str:
    return hashlib.sha256(ascii(sorted(case.id for case in cases)).encode()).hexdigest()[:16]
