"""Cases that are the same work are measured once."""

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
_CUDNN_VARIABLES = (
    "MXNET_CUDNN_AUTOTUNE_DEFAULT",
    "MXNET_CUDA_ALLOW_TENSOR_CORE",
    "MXNET_ENFORCE_DETERMINISM",
)


def merged(variants: Sequence[Variant], problems: Problems, warn: Callable[[str], None]) -> list[Case]:
    """Cases with one id become one, with their counts added up."""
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
        more = f", as are {len(others)} more repeats" * bool(others)
        warn(f"{problems.name(place)} repeats {problems.where(earlier)}, and is measured once{more}")
    if len(groups) < len(firsts):
        warn(
            "the replaced parameters make some cases alike, which leaves "
            f"{len(groups):,} of {len(firsts):,}, with their counts added"
        )
    # The least changed one stands for all, as its name is truest.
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
    return dataclasses.replace(
        kept, labels=labels, expectations=dataclasses.replace(kept.expectations, tolerance=tolerance)
    )


def _stricter(ours: dict[str, float], theirs: dict[str, float]) -> dict[str, float]:
    if ours == theirs:
        return ours
    from gluonbench.common.tolerance import tolerance_for  # brings NumPy

    return {d: min(tolerance_for([d], ours), tolerance_for([d], theirs)) for d in {**ours, **theirs}}


def without_cudnn_repeats(cases: Sequence[Case]) -> list[Case]:
    """For the CPU. The case with the fewest cuDNN settings stands for the others, whatever their order."""
    keys = [_without_cudnn_settings(case.work) for case in cases]
    chosen: dict[str, Case] = {}
    for key, case in sorted(zip(keys, cases), key=lambda pair: _plainness(pair[1].work)):
        chosen.setdefault(key, case)
    return [
        case if chosen[key] is case else dataclasses.replace(case, skip_reason=CUDNN_REASON)
        for key, case in zip(keys, cases)
    ]


def _plainness(work: Work) -> tuple[int, int, str, str]:
    return len(work.env), len(work.changed), str(work.changed.get("cudnn_tune")), work.id


def _without_cudnn_settings(work: Work) -> str:
    if work.description.source is not None:
        return work.id  # a user's class may read anything
    # Deconvolution's own kernel sizes its batches by `workspace`, so there it counts on the CPU too.
    ignored = ("cudnn_tune", "cudnn_off", *(["workspace"] if work.benchmark == "nd.Convolution" else []))
    parameters = {key: value for key, value in work.changed.items() if key not in ignored}
    is_convolution = "conv" in work.benchmark.lower()
    env = {key: value for key, value in work.env.items() if not (is_convolution and key in _CUDNN_VARIABLES)}
    if len(parameters) == len(work.changed) and len(env) == len(work.env):
        return work.id
    return identity.case_id(work.benchmark, parameters, {"mode": work.mode, "env": env})
