"""Pairs each case of a check with what the baseline and the candidate run for it."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gluonbench.cases.case import Case
from gluonbench.cases.lookup.library import Library
from gluonbench.cases.work import Work
from gluonbench.common.description import Description
from gluonbench.common.errors import UsageError, did_you_mean
from gluonbench.common.sides import SIDES
from gluonbench.options.selection import Selection
from gluonbench.options.sides import Side
from gluonbench.results.samples import BatchAxes


@dataclass(frozen=True)
class ModelOutputs:
    """How the outputs of a whole model are compared."""

    samples: Mapping[str, Any]  # of each input that has values of its own and a batch axis
    axes: BatchAxes
    precisions: Sequence[str | None]  # to which each side converts it
    own_precisions: Sequence[str]  # the lower ones that the graph has already
    min_top1: float | None  # percent
    layers: Sequence[str]  # in order, where both sides have them
    operators: Sequence[str]  # that the model uses

    @property
    def lower_precisions(self) -> list[str]:
        return [*self.own_precisions, *filter(None, self.precisions)]


@dataclass(frozen=True)
class CasePair:
    """One case of a check, and the case that each side runs in its name."""

    case: Case  # as it was selected, which gives the id
    baseline: Case
    candidate: Case
    outputs: ModelOutputs | None = None
    origin: Case | None = None  # the one that was selected, where several candidates give it a case each
    compares_values: bool = True  # False for a layer in a lower precision; the whole model is compared

    @property
    def differing_parameters(self) -> list[str]:
        return self.baseline.work.departures(self.candidate.work)

    @property
    def is_same_work(self) -> bool:
        same_class = self.baseline.work.description == self.candidate.work.description
        return same_class and set(self.differing_parameters) <= {"dtype"}


def pair(
    cases: Sequence[Case], sides: Sequence[Side], selection: Selection, library: Library
) -> list[CasePair]:
    """Returns a pair for each case, or one for each case and candidate where there are several."""
    baselines = _on_side(cases, SIDES[0], sides[0], selection, library)
    if len(sides[1].ops) <= 1:
        return [
            CasePair(*three)
            for three in zip(cases, baselines, _on_side(cases, SIDES[1], sides[1], selection, library))
        ]
    found = {}
    for op in sides[1].ops:
        own = _on_side(cases, SIDES[1], dataclasses.replace(sides[1], op=op), selection, library)
        for origin, baseline, candidate in zip(cases, baselines, own):
            shown = _for_candidate(origin, _only_benchmark(cases, "--candidate-op", op, library), selection)
            found[shown.id] = CasePair(shown, baseline, candidate, origin=origin)
    if len(found) < len(cases) * len(sides[1].ops):
        raise UsageError("two of the candidates have the same name. Rename one, or leave it out.")
    return list(found.values())


def _for_candidate(case: Case, other: Description, selection: Selection) -> Case:
    name = case.labels.name and f"{case.labels.name}, {other.name}"
    named = dataclasses.replace(case, labels=dataclasses.replace(case.labels, name=name))
    return named.with_work(_transferred(case.work, other, selection))


def with_counterparts(cases: Sequence[Case], selection: Selection) -> list[Case]:
    """Adds the benchmark that a suite holds against a case, since a run has a row for each of the two."""
    found = {}
    for case in cases:
        for each in (case, _counterpart_of(case, selection)) if case.counterpart else (case,):
            found[each.id] = each
    return list(found.values())


def _counterpart_of(case: Case, selection: Selection) -> Case:
    assert case.counterpart is not None
    return dataclasses.replace(
        case.with_work(_transferred(case.work, case.counterpart, selection)), counterpart=None
    )


def cautions(matches: Sequence[CasePair], sides: Sequence[Side]) -> list[str]:
    """Warns of parameters in which the sides differ, although nobody asked for that."""
    chosen = {key for side in sides for key in side.set}
    unasked = dict.fromkeys(key for each in matches for key in each.differing_parameters if key not in chosen)
    said = f"the two benchmarks have different defaults for {', '.join(unasked)}; --set gives both the same"
    return [said] if unasked else []


def _on_side(
    cases: Sequence[Case], name: str, side: Side, selection: Selection, library: Library
) -> list[Case]:
    if side.op is not None:
        other = _only_benchmark(cases, f"--{name}-op", side.op, library)
        cases = [case.with_work(_transferred(case.work, other, selection)) for case in cases]
    elif name == SIDES[1]:
        cases = [_counterpart_of(case, selection) if case.counterpart else case for case in cases]
    known = dict.fromkeys(key for case in cases for key in case.work.description.accepted)
    for key in side.set:
        if key not in known:
            raise UsageError(f"the {name} has no parameter {key!r}.{did_you_mean(key, known)}")
    return [case.on_side(side) for case in cases]


def _only_benchmark(cases: Sequence[Case], flag: str, op: Any, library: Library) -> Description:
    found = library.matching(op)
    if len(found) > 1:
        raise UsageError(f"{flag} {op} matches {len(found)} benchmarks. Name one.")
    selected = list(dict.fromkeys(case.work.benchmark for case in cases))
    if len(selected) > 1:
        raise UsageError(
            f"{flag} stands in for one benchmark, but the selection has {len(selected)}, such as "
            f"{selected[0]} and {selected[1]}. Narrow it with --op."
        )
    return found[0]


def _transferred(work: Work, other: Description, selection: Selection) -> Work:
    """Returns the work for another benchmark. What was asked for goes along, even if it is a default here."""
    if other == work.description:
        return work
    of_suite, known = selection.suite is not None, other.accepted
    asked = [key for key in work.given if of_suite or key in selection.set or key in selection.sweep]
    for key in asked:
        if key not in known:
            raise UsageError(
                f"{other.name} has no parameter {key!r}.{did_you_mean(key, known)} "
                "--baseline-set and --candidate-set give one to one side alone."
            )
    small = other.smoke_parameters if selection.preset == "smoke" and not of_suite else {}
    shared = {k: v for k, v in work.given.items() if k in asked or (k in known and k in work.changed)}
    return Work(other, {**small, **shared}, work.mode, work.env, work.located)
