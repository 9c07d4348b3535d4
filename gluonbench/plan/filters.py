"""Picking among cases: by preset, by tag and by name, and each once."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence

from gluonbench.common.errors import UsageError, did_you_mean, unknown
from gluonbench.plan.case import Case
from gluonbench.suites.lookup.names import is_like
from gluonbench.suites.syntax.problems import Problems, folded


def of_preset(cases: list[Case], preset: str | None) -> list[Case]:
    if preset is None:
        return cases
    chosen = [case for case in cases if folded(preset) in map(folded, case.presets)]
    if not chosen:
        known = dict.fromkeys(name for case in cases for name in case.presets)
        raise unknown("preset", preset, known) if known else UsageError("these cases have no presets.")
    return chosen


def tagged(cases: list[Case], tags: Sequence[str]) -> list[Case]:
    """With any of the tags, and none of those that begin with `!`."""
    known = {folded(tag): tag for case in cases for tag in case.tags} if tags else {}
    wanted = {folded(tag) for tag in tags if not tag.startswith("!")}
    unwanted = {folded(tag[1:]) for tag in tags if tag.startswith("!")}
    for tag in sorted((wanted | unwanted) - set(known)):
        raise unknown("tag", tag, known.values()) if known else UsageError("these cases have no tags.")
    chosen = [case for case in cases if not wanted or wanted & set(map(folded, case.tags))]
    chosen = [case for case in chosen if not unwanted & set(map(folded, case.tags))]
    if not chosen:
        raise UsageError(f"no case is left by --tag {' '.join(tags)}.")
    return chosen


def each_once(
    cases: list[Case], problems: Problems, warn: Callable[[str], None], asked_for: Sequence[str]
) -> list[Case]:
    """Cases that are the same work have one id, so they become one, with their counts added up."""
    kept: dict[str, Case] = {}
    repeats = []
    for case in cases:
        first = kept.setdefault(case.id, case)
        if first is case:
            continue
        repeats.append((case, first))
        if (case.expectations, case.tolerance) != (first.expectations, first.tolerance):
            cause = f"the same work as {problems.where(first.place)}, but other expectations. Keep one."
            problems.add(case.place, cause)
        name = case.name if _matches(case, asked_for) and not _matches(first, asked_for) else first.name
        kept[case.id] = dataclasses.replace(_merged(first, case), name=name)
    problems.refuse_if_any()
    if repeats:
        (case, first), more = repeats[0], f", as are {len(repeats) - 1} more repeats" * (len(repeats) > 1)
        warn(f"{problems.name(case.place)} repeats {problems.where(first.place)}, and is measured once{more}")
    return list(kept.values())


def each_once_overridden(cases: list[Case], warn: Callable[[str], None]) -> list[Case]:
    """Of cases that have become the same work, the least changed one stands for all: its name is truest."""
    kept: dict[str, Case] = {}
    for case in cases:
        first = kept.setdefault(case.id, case)
        if first is not case:
            kept[case.id] = _merged(*sorted((first, case), key=lambda each: len(each.replaced)))
    if len(kept) < len(cases):
        warn(
            f"the replaced parameters make some cases alike, which leaves {len(kept):,} of {len(cases):,}, "
            "with their counts added"
        )
    return list(kept.values())


def _merged(kept: Case, other: Case) -> Case:
    return dataclasses.replace(
        kept,
        tags=list(dict.fromkeys([*kept.tags, *other.tags])),
        primary=kept.primary or other.primary,
        count=kept.count + other.count,
        tolerance=_stricter(kept.tolerance, other.tolerance),
    )


def _stricter(ours: dict[str, float], theirs: dict[str, float]) -> dict[str, float]:
    if ours == theirs:
        return ours
    from gluonbench.common.tolerance import tolerance_for  # brings NumPy

    return {d: min(tolerance_for([d], ours), tolerance_for([d], theirs)) for d in {**ours, **theirs}}


def _matches(case: Case, patterns: Sequence[str]) -> bool:
    return any(is_like(case.name or case.id, pattern) for pattern in patterns)


def named(cases: list[Case], wanted: Sequence[str]) -> list[Case]:
    chosen: set[int] = set()  # not by their ids, which overridden cases of different names may share
    for pattern in wanted:
        found = [case for case in cases if pattern in (case.id, case.name)]
        found = found or [case for case in cases if is_like(case.name or case.id, pattern)]
        if not found:
            hint = did_you_mean(pattern, [case.name or case.id for case in cases[:5000]])
            raise UsageError(f"the selection has no case {pattern!r}.{hint}")
        chosen.update(map(id, found))
    return [case for case in cases if id(case) in chosen] if wanted else cases
