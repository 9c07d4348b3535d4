"""Checks a benchmark's outputs and gradients against its NumPy reference."""

from __future__ import annotations

import functools
import itertools
import math
from typing import Any, Callable, Mapping

import numpy as np

from gluonbench.common.errors import unknown
from gluonbench.common.tensor_spec import BFLOAT16
from gluonbench.common.tolerance import tolerance_for
from gluonbench.results.result import Verification
from gluonbench.worker.arrays import members
from gluonbench.worker.arrays.random_values import generator, is_float
from gluonbench.worker.runtimes.compat import to_host
from gluonbench.worker.timing.workload import Workload
from gluonbench.worker.values import comparison, probe
from gluonbench.worker.values.comparison import Mismatch
from gluonbench.worker.values.distributions import Moments, require_moments
from gluonbench.worker.values.magnitudes import chunks, find_masks

# One sign that rounding flips at a kink (ReLU, max) already moves a projected gradient by 1/sqrt(size).
GRADIENT_SLACK = 20
_FINITE_DIFFERENCE_ERROR = 1e-5
_STEP = 1e-7


class _Arrays(dict):
    """The argument of a reference. An unknown name gets an error that lists the known ones."""

    def __missing__(self, name: str) -> Any:
        raise KeyError(str(unknown("array", name, self)))


def verify(work: Workload, tolerances: Mapping[str, float] | None = None) -> Verification:
    with probe.probing(work) as state:
        outputs = probe.evaluate(work, state)
        gradients = {name: to_host(each) for name, each in work.gradients().items() if work.has_backward}
    floats = [array.dtype.name for array in [*outputs, *state.values()] if is_float(array.dtype)]
    floats += [name for name in [*work.output_dtypes, work.benchmark.inputs["dtype"]] if name == BFLOAT16]
    arrays = {
        name: values.astype(np.float64) if is_float(values.dtype) else values
        for name, values in state.items()
    }
    tolerance = max(tolerance_for(floats, tolerances), work.hooks.tolerance)
    report = Verification("passed", tolerance=tolerance)
    try:
        _check_finite(outputs, gradients)
        expected = _reference(work, arrays)
        if not expected:
            return Verification("no reference", work.hooks.why_no_reference(work.benchmark))
        _check_outputs(work, arrays, outputs, expected, report)
        is_random = any(isinstance(item, Moments) for item in expected)
        del outputs, expected  # the finite differences need the memory
        if gradients and not is_random:
            _check_gradients(work, arrays, gradients, report)
        elif not is_random and work.backward_writes_only_zeros:
            _check_zero_gradients(work, arrays)
    except Mismatch as mismatch:
        report.status, report.reason = "failed", str(mismatch)
    return report


def _check_finite(outputs: list[Any], gradients: dict[str, Any]) -> None:
    for index, values in enumerate(outputs):
        comparison.require_finite(f"output {index}", values)
    for name, values in gradients.items():
        comparison.require_finite(f"the gradient of {name}", values)


def _reference(work: Workload, arrays: dict[str, Any]) -> list[Any]:
    # Read-only, so that a reference that works in place fails loudly and does not spoil the next call.
    views = _Arrays((name, values.view()) for name, values in arrays.items())
    for view in views.values():
        view.flags.writeable = False
    returned = work.benchmark.reference(views)
    found = members.walk(returned, (np.ndarray, np.generic, float, int, Moments))
    expected = [item if isinstance(item, Moments) else np.asarray(item) for _, item in found]
    if returned is not None and not expected:
        raise Mismatch(f"reference() must return NumPy arrays, not {type(returned).__name__}")
    return expected


def _check_outputs(
    work: Workload, arrays: dict[str, Any], outputs: list[Any], expected: list[Any], report: Verification
) -> None:
    if len(outputs) != len(expected):
        raise Mismatch(f"there are {len(outputs)} outputs, but the reference has {len(expected)}")
    for index, (actual, wanted) in enumerate(zip(outputs, expected)):
        if not isinstance(wanted, Moments):
            comparison.require_same_shape(f"output {index}", actual.shape, wanted.shape, "reference")
    comparable = functools.partial(work.hooks.comparable, work.benchmark)
    for index, (actual, wanted) in enumerate(zip(comparable(outputs, arrays), comparable(expected, arrays))):
        if isinstance(wanted, Moments):
            require_moments(f"output {index}", actual, wanted)
            continue
        # An output of integers must be exact, even if the reference gives floats.
        allowed = (report.tolerance or 0.0) if is_float(actual.dtype) else 0.0
        found = comparison.compare(f"output {index}", actual, wanted, allowed, against="reference")
        if found.error is None:  # the output itself is finite
            raise Mismatch(f"the reference of output {index} holds NaN or infinite values")
        report.error = max(report.error or 0.0, found.error)
        if found.status == "differ":
            raise Mismatch(found.reason)


def _check_gradients(
    work: Workload, arrays: dict[str, Any], gradients: dict[str, Any], report: Verification
) -> None:
    """Checks that each gradient predicts how the reference changes along a random direction."""
    slope_along = _slopes(work, arrays)
    allowed = max((report.tolerance or 0.0) * GRADIENT_SLACK, _FINITE_DIFFERENCE_ERROR)
    allowed = min(allowed, max(0.1, report.tolerance or 0.0))
    norms = {name: float(np.linalg.norm(g.astype(np.float64).ravel())) for name, g in gradients.items()}
    # A wrong gradient can hide from one direction by chance; small cases can afford more.
    directions = 3 if sum(values.size for values in arrays.values()) < 100_000 else 1
    for name, gradient in gradients.items():
        for attempt in range(directions):
            direction = generator("direction", name, attempt).standard_normal(gradient.shape)
            slope = slope_along(name, direction)
            predicted = float(np.sum(gradient * direction))
            # A gradient that is truly zero (a bias before a norm) is noise on the scale of the others.
            scale = max(norms[name], abs(slope), 1e-2 * max(norms.values()))
            error = abs(predicted - slope) / scale if scale else 0.0
            if not math.isfinite(error):
                raise Mismatch(f"the reference has no finite slope along {name}")
            report.gradient_error = max(report.gradient_error or 0.0, error)
            if error > allowed:
                raise Mismatch(
                    f"the gradient of {name} is off by {error:.2g} relative to its norm, "
                    f"and the tolerance is {allowed:.2g}"
                )


def _check_zero_gradients(work: Workload, arrays: dict[str, Any]) -> None:
    """Checks a backward pass that writes only zeros, which is right only for a step function like `round`."""
    slope_along = _slopes(work, arrays)
    for name, gradient in work.gradients().items():
        direction = generator("direction", name, 0).standard_normal(gradient.shape)
        # Twice the step gives twice the change along a slope, and not across a jump.
        once, twice = slope_along(name, direction), slope_along(name, 2 * direction)
        if once and math.isclose(2 * once, twice, rel_tol=1e-4):
            raise Mismatch(f"the gradient of {name} is all zeros, but the reference has a slope")


def _slopes(work: Workload, arrays: dict[str, Any]) -> Callable[[str, Any], float]:
    """Returns a function that gives the reference's slope along a direction in one array.

    It takes central differences of the same sum that the backward pass differentiates.
    """
    loss = functools.partial(work.hooks.loss, work.benchmark)
    has_loss = loss(arrays) is not None
    heads = {} if has_loss else {index: to_host(head) for index, head in (work.heads or {}).items()}

    def slope_along(name: str, direction: Any) -> float:
        is_mask = find_masks(arrays[name])
        if is_mask.all() or not is_mask.any():
            return central_difference(name, direction, arrays[name])
        # A step that can move a mask is far too long for the other values, so each part gets its own.
        return sum(
            central_difference(name, direction * part, arrays[name][part]) for part in (is_mask, ~is_mask)
        )

    def central_difference(name: str, direction: Any, moving: Any) -> float:
        step = _STEP * (float(np.abs(moving).mean()) or 1.0)
        moved = ({**arrays, name: arrays[name] + sign * step * direction} for sign in (1, -1))
        # Subtracted before summing, for precision.
        if has_loss:
            high, low = map(loss, moved)
            return float(np.sum(high - low)) / (2 * step)
        up, down = (_reference(work, values) for values in moved)
        pieces = (zip(chunks(up[index]), chunks(down[index]), chunks(head)) for index, head in heads.items())
        return sum(float((high - low) @ head) for high, low, head in itertools.chain(*pieces)) / (2 * step)

    return slope_along
