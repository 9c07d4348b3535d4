"""On the CPU, cases that differ only in a setting of cuDNN are the same work, so one of them is timed."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from gluonbench.common import identity
from gluonbench.plan.case import Case

REASON = "differs from another case only in a cuDNN setting, which the CPU ignores"
_VARIABLES = ("MXNET_CUDNN_AUTOTUNE_DEFAULT", "MXNET_CUDA_ALLOW_TENSOR_CORE", "MXNET_ENFORCE_DETERMINISM")


def timed_once(cases: Sequence[Case]) -> list[Case]:
    """The case with the fewest settings stands for the others, whatever their order."""
    works = [_without_settings(case) for case in cases]
    chosen: dict[str, Case] = {}
    for work, case in sorted(zip(works, cases), key=lambda pair: _plainness(pair[1])):
        chosen.setdefault(work, case)
    return [
        case if chosen[work] is case else dataclasses.replace(case, skip_reason=REASON)
        for work, case in zip(works, cases)
    ]


def _plainness(case: Case) -> tuple[int, int, str, str]:
    return len(case.env), len(case.parameters), str(case.parameters.get("cudnn_tune")), case.id


def _without_settings(case: Case) -> str:
    if case.description.source is not None:
        return case.id  # a user's class may read anything
    # Deconvolution's own kernel sizes its batches by `workspace`, so there it counts on the CPU too.
    ignored = ("cudnn_tune", "cudnn_off", *(["workspace"] if case.benchmark == "nd.Convolution" else []))
    parameters = {key: value for key, value in case.parameters.items() if key not in ignored}
    is_convolution = "conv" in case.benchmark.lower()
    env = {key: value for key, value in case.env.items() if not (is_convolution and key in _VARIABLES)}
    if len(parameters) == len(case.parameters) and len(env) == len(case.env):
        return case.id
    return identity.case_id(case.benchmark, parameters, {"mode": case.mode, "env": env})
