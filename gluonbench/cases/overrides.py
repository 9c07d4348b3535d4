"""Applies --set, --sweep and --dtype to the selected cases."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gluonbench.cases.case import Case, SuiteCase
from gluonbench.cases.limits import MOST_CASES
from gluonbench.common.errors import UsageError, did_you_mean, unknown
from gluonbench.options.selection import Selection

_FLAGS = {
    "threads": "--threads 1 2 4, which gives a row to each count",
    "mode": "--mode, or compare two modes with `check --candidate-mode`",
    "ctx": "--ctx",
}


@dataclass(frozen=True)
class Variant:
    """A case of the selection, with one combination of the overridden parameters."""

    origin: SuiteCase
    case: Case


def variants(
    origins: Sequence[SuiteCase], selection: Selection, warn: Callable[[str], None]
) -> list[Variant]:
    _require_sound(origins, selection, warn)
    return [variant for origin in origins for variant in _variants_of(origin, selection)]


def _variants_of(origin: SuiteCase, selection: Selection) -> list[Variant]:
    """Returns a variant for each combination of values. A value that is swept twice counts once."""
    axes = {**{key: [value] for key, value in selection.set.items()}, **selection.sweep}
    before = origin.case.work
    axes = {key: values for key, values in axes.items() if key in before.description.accepted}
    if not axes:
        return [Variant(origin, origin.case)]
    found = {}
    for values in itertools.product(*axes.values()):
        overrides = dict(zip(axes, values))
        case = origin.case.with_work(before.overridden(overrides))
        if selection.suite is not None:
            labels = dataclasses.replace(case.labels, replaced=before.departures(case.work))
            case = dataclasses.replace(case, labels=labels)
        found[case.id] = Variant(origin, case)
    return list(found.values())


def _require_sound(origins: Sequence[SuiteCase], selection: Selection, warn: Callable[[str], None]) -> None:
    parameters = {each.case.work.benchmark: each.case.work.description.accepted for each in origins}
    for key in [*selection.set, *selection.sweep]:
        if key in selection.set and key in selection.sweep:
            raise UsageError(f"{key!r} is both set and swept. Choose one.")
        lacking = [benchmark for benchmark, defaults in parameters.items() if key not in defaults]
        if len(lacking) == len(parameters):
            known = dict.fromkeys(name for defaults in parameters.values() for name in defaults)
            if key in _FLAGS:
                raise UsageError(f"{key!r} is no parameter of a benchmark. Use {_FLAGS[key]}.")
            if len(lacking) == 1:
                raise unknown(f"{lacking[0]} parameter", key, known)
            raise UsageError(f"no selected benchmark has a parameter {key!r}.{did_you_mean(key, known)}")
        if lacking:
            others = " and others" if len(lacking) > 3 else ""
            warn(f"{key!r} is no parameter of {', '.join(lacking[:3])}{others}")
    count = len(origins) * math.prod(len(values) for values in selection.sweep.values())
    if count > MOST_CASES:
        raise UsageError(f"that makes {count:,} cases, and the limit is {MOST_CASES:,}. Sweep less.")
