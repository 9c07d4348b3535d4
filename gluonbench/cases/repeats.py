"""Merges the cases that do the same work, so that each is measured once."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence

from gluonbench.cases.case import Case, SuiteCase
from gluonbench.cases.overrides import Variant
from gluonbench.cases.suites.syntax.problems import Problems
from gluonbench.cases.work import Work
from gluonbench.common import identity

CUDNN_REASON = "differs from another case only in a cuDNN setting, which the CPU ignores"
_CUDNN_PARAMETERS = ("cudnn_tune", "cudnn_off")


def merged(variants: Sequence[Variant], problems: Problems, warn: Callable[[str], None]) -> list[Case]:
    """Returns one case for each id, with the counts of its repeats added up."""
    groups: dict[str, list[Case]] = {}
    firsts: dict[tuple[str, str], SuiteCase] = {}
    repeats = {}
    for each in variants:
        groups.setdefault(each.case.id, []).append(each.case)
        first = firsts.setdefault((each.origin.case.id, each.case.id), each.origin)
        if first is not each.origin:
            repeats[id(each.origin)] = each.origin.place, first.place
            if first.case.expectations != each.origin.case.expectations:
                cause = f"the same work as {problems.where(first.place)}, but other expectations. Keep one."
                problems.add(each.origin.place, cause)
    problems.refuse_if_any()
    if repeats:
        (place, earlier), *others = repeats.values()
        more = f", as are {len(others)} more repeats" if others else ""
        warn(f"{problems.name(place)} repeats {problems.where(earlier)}, and is measured once{more}")
    if len(groups) < len(firsts):
        warn(
            "the replaced parameters make some cases alike, which leaves "
            f"{len(groups):,} of {len(firsts):,}, with their counts added"
        )
    # The case with the fewest replaced parameters is kept, since its name still describes it best.
    ordered = (sorted(group, key=lambda case: len(case.labels.replaced)) for group in groups.values())
    return [functools.reduce(_with_repeat, group) for group in ordered]


def _with_repeat(kept: Case, other: Case) -> Case:
    labels = dataclasses.replace(
        kept.labels,
        tags=list(dict.fromkeys([*kept.labels.tags, *other.labels.tags])),
        primary=kept.labels.primary or other.labels.primary,
        count=kept.labels.count + other.labels.count,
    )
    tolerance = _stricter(kept.expectations.tolerance, other.expectations.tolerance)
    expectations = dataclasses.replace(kept.expectations, tolerance=tolerance)
    is_timed = kept.is_timed or other.is_timed
    return dataclasses.replace(kept, labels=labels, expectations=expectations, is_timed=is_timed)


def _stricter(ours: dict[str, float], theirs: dict[str, float]) -> dict[str, float]:
    if ours == theirs:
        return ours
    from gluonbench.common.tolerance import tolerance_for  # brings NumPy

    return {d: min(tolerance_for([d], ours), tolerance_for([d], theirs)) for d in {**ours, **theirs}}


def without_cudnn_repeats(cases: Sequence[Case]) -> list[Case]:
    """Marks as skipped each case that differs from another only in settings that the CPU ignores.

    The case with the fewest cuDNN settings is the one that runs, whatever the order of `cases`.
    """
    keys = [_id_on_the_cpu(case.work) for case in cases]
    chosen: dict[str, Case] = {}
    for key, case in sorted(zip(keys, cases), key=lambda pair: _fewest_settings_first(pair[1].work)):
        chosen.setdefault(key, case)
    return [
        case if chosen[key] is case else dataclasses.replace(case, skip_reason=CUDNN_REASON)
        for key, case in zip(keys, cases)
    ]


def _fewest_settings_first(work: Work) -> tuple[int, int, str, str]:
    return len(work.env), len(work.changed), str(work.changed.get("cudnn_tune")), work.id


def _id_on_the_cpu(work: Work) -> str:
    if work.description.source is not None:
        return work.id  # a user's class may read anything
    ignored = {*_CUDNN_PARAMETERS, *work.description.cudnn_settings}
    parameters = {key: value for key, value in work.changed.items() if key not in ignored}
    env = {key: value for key, value in work.env.items() if key not in ignored}
    if len(parameters) == len(work.changed) and len(env) == len(work.env):
        return work.id
    return identity.case_id(work.benchmark, parameters, {"mode": work.mode, "env": env})
