"""Checks a benchmark's outputs and gradients against its NumPy reference."""

from __future__ import annotations

import functools
import time
from typing import Any, Mapping

import numpy as np

from gluonbench.common.conditions import SECOND_STEP, TIES, Conditions
from gluonbench.common.errors import unknown
from gluonbench.common.tensor_spec import BFLOAT16
from gluonbench.common.tolerance import tolerance_for
from gluonbench.results.comparison import PLAIN
from gluonbench.results.result import NO_REFERENCE, Verification
from gluonbench.worker.arrays import members, seeding
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.runtimes.compat import to_host
from gluonbench.worker.timing.workload import Workload
from gluonbench.worker.values import comparison, probe, states
from gluonbench.worker.values.comparison import Mismatch, Slack
from gluonbench.worker.values.distributions import Moments, require_moments
from gluonbench.worker.values.gradient_check import GradientCheck
from gluonbench.worker.values.states import NOISE_STEP, State


class _Arrays(dict):
    """The argument of a reference. An unknown name gets an error that lists the known ones."""

    def __missing__(self, name: str) -> Any:
        raise KeyError(str(unknown("array", name, self)))


def verify(work: Workload, tolerances: Mapping[str, float] | None = None) -> Verification:
    seeding.seed_mxnet(0)
    with probe.probing(work) as own, seeding.skipped(), np.errstate(all="ignore"):
        return _Verifier(work, states.for_conditions(work, own)).verify(tolerances)


def verify_two_steps(work: Workload, tolerances: Mapping[str, float] | None = None) -> Verification:
    """Verifies the plain step and a second one, which are the situations that need no other instance."""
    found = verify(work, tolerances)
    if found.status != "passed" or work.hooks.is_quantized:
        return found
    work.conditions = Conditions(is_second_step=True)
    try:
        second = verify(work, tolerances)
    finally:
        work.conditions = Conditions()
    if second.status == "failed":
        found, second.reason = second, f"{second.reason} (in {SECOND_STEP})"
        found.failed_situations = [SECOND_STEP]
    found.situations = [PLAIN, SECOND_STEP]
    return found


class _Verifier:
    """Outside the plain situation the inputs are ours, so it forgives where they are ill-conditioned."""

    def __init__(self, work: Workload, state: State) -> None:
        self._work, self._state, self._arrays = work, state, _precise(state)
        self._is_plain = work.conditions == Conditions()
        self._report = Verification("passed")
        self._tolerance = 0.0
        self._is_finite = True  # whether the reference is

    def verify(self, tolerances: Mapping[str, float] | None) -> Verification:
        work, report = self._work, self._report
        outputs, gradients = self._steady_step()
        floats = [array.dtype.name for array in [*outputs, *self._state.values()] if is_float(array.dtype)]
        floats += [name for name in [*work.output_dtypes, work.benchmark.inputs["dtype"]] if name == BFLOAT16]
        report.tolerance = self._tolerance = max(tolerance_for(floats, tolerances), work.hooks.tolerance)
        try:
            if self._is_plain:
                _require_finite({f"output {index}": values for index, values in enumerate(outputs)})
                _require_finite({f"the gradient of {name}": values for name, values in gradients.items()})
            expected = self._reference(self._arrays)
            if not expected:
                return Verification(NO_REFERENCE, work.hooks.why_no_reference(work.benchmark))
            self._check_outputs(outputs, expected)
            is_random = any(isinstance(item, Moments) for item in expected)
            del outputs, expected  # the finite differences need the memory
            if self._is_finite and not is_random and work.conditions.values != TIES:  # a kink has no slope
                self._check_gradients(gradients)
        except Mismatch as mismatch:
            report.status, report.reason = "failed", str(mismatch)
        return report

    def _step(self, state: State, seed: int = 0) -> tuple[list[Any], dict[str, Any]]:
        work = self._work
        counts = probe.gradient_counts(work) if work.has_backward else {}
        outputs, gradients = probe.evaluate(work, state, seed), work.gradients()
        return outputs, {name: to_host(gradients[name]) / count for name, count in counts.items()}

    def _steady_step(self) -> tuple[list[Any], dict[str, Any]]:
        """Of several calls, returns the first that departs from the one before."""
        started = time.process_time()
        first = self._step(self._state)
        for _ in range(1, probe.affordable_calls(self._work, time.process_time() - started)):
            later = self._step(self._state)
            arrays = ([*outputs, *gradients.values()] for outputs, gradients in (later, first))
            if not all(map(comparison.is_steady, *arrays)):
                return later
        return first

    def _nudged(self, sign: int) -> State:
        smooth = states.smooth_names(self._work, self._state)
        return states.nudged(self._state, smooth, sign * NOISE_STEP * self._tolerance)

    def _reference(self, arrays: Mapping[str, Any]) -> list[Any]:
        # Read-only, so that a reference that works in place fails loudly and does not spoil the next call.
        views = _Arrays((name, np.asarray(values).view()) for name, values in arrays.items())
        for view in views.values():
            view.flags.writeable = False
        returned = self._work.reference(views)
        found = dict(members.walk(returned, (np.ndarray, np.generic, float, int, Moments)))
        if returned is not None and not found:
            raise Mismatch(f"reference() must return NumPy arrays, not {type(returned).__name__}")
        names = self._work.output_names if set(found) == set(self._work.output_names) else found
        return [
            found[name] if isinstance(found[name], Moments) else np.asarray(found[name]) for name in names
        ]

    def _comparable(self, outputs: list[Any], arrays: dict[str, Any]) -> list[Any]:
        return self._work.hooks.comparable(self._work.benchmark, outputs, arrays)

    def _check_outputs(self, outputs: list[Any], expected: list[Any]) -> None:
        if len(outputs) != len(expected):
            raise Mismatch(f"there are {len(outputs)} outputs, but the reference has {len(expected)}")
        for index, (actual, wanted) in enumerate(zip(outputs, expected)):
            if not isinstance(wanted, Moments):
                comparison.require_same_shape(f"output {index}", actual.shape, wanted.shape, "reference")
        pairs = zip(self._comparable(outputs, self._arrays), self._comparable(expected, self._arrays))
        for index, (actual, wanted) in enumerate(pairs):
            if not isinstance(wanted, Moments):
                self._check_output(index, actual, wanted)
            elif np.isfinite(wanted.mean).all() and np.isfinite(wanted.variance).all():
                again = self._comparable(self._step(self._state, seed=1)[0], self._arrays)[index]
                require_moments(f"output {index}", actual, again, wanted)
            else:
                self._set_aside(f"output {index}")

    def _check_output(self, index: int, actual: Any, wanted: Any) -> None:
        name, report = f"output {index}", self._report
        if is_float(actual.dtype) and not self._is_plain:
            actual, wanted = self._where_defined(name, actual, wanted)
        # An output of integers must be exact, even if the reference gives floats.
        allowed = self._tolerance if is_float(actual.dtype) else 0.0
        found = comparison.compare(name, actual, wanted, allowed, against="reference")
        if found.error is None and self._is_plain:  # the output itself is finite
            raise Mismatch(f"the reference of {name} holds NaN or infinite values")
        if found.status == "differ" and not self._is_plain and self._work.conditions.values != TIES:
            slack = self._sensitivity(index, wanted, actual.dtype)
            found = comparison.compare(name, actual, wanted, allowed, slack, "reference")
        report.error = max(report.error or 0.0, found.error or 0.0)
        if found.status == "differ":
            raise Mismatch(found.reason)

    def _where_defined(self, name: str, actual: Any, wanted: Any) -> tuple[Any, Any]:
        """Returns both with zeros where the reference is NaN, infinite or too large for the dtype."""
        rounded = wanted.astype(actual.dtype).reshape(actual.shape)
        is_defined = np.isfinite(rounded)
        if is_defined.all():
            return actual, wanted
        self._is_finite = False
        if not comparison.is_identical(actual[~is_defined], rounded[~is_defined]):
            self._set_aside(name)
        return np.where(is_defined, actual, 0), np.where(is_defined, wanted.reshape(actual.shape), 0)

    def _set_aside(self, name: str) -> None:
        """NumPy's NaN or infinity is a convention, so another answer is neither right nor wrong."""
        self._is_finite, self._report.status = False, NO_REFERENCE
        self._report.reason = f"the reference of {name} is NaN or infinite where MXNet's is not"

    def _sensitivity(self, index: int, wanted: Any, dtype: Any) -> Slack:
        """Returns how far the reference moves when the inputs move by a few roundings."""
        total = np.full(wanted.shape, float(np.finfo(dtype).tiny) if is_float(dtype) else 0.0)
        for arrays in (_precise(self._nudged(sign)) for sign in (1, -1)):
            moved = self._comparable(self._reference(arrays), arrays)[index]
            if moved.size == wanted.size:
                change = np.abs(moved.reshape(wanted.shape).astype(np.float64) - wanted)
                total += np.where(np.isfinite(change), change, 0)
        return Slack(per_element=total)

    def _check_gradients(self, gradients: dict[str, Any]) -> None:
        work = self._work
        if not (gradients or (work.backward_writes_only_zeros and self._is_plain)):
            return
        check = GradientCheck(work, self._reference, self._arrays, self._tolerance)
        if not gradients:
            return check.require_flat(work.gradients())
        _require_finite({f"the gradient of {name}": values for name, values in gradients.items()})
        nudged = functools.lru_cache(maxsize=None)(lambda sign: self._step(self._nudged(sign))[1])

        def noise_of(name: str) -> float:
            return max(
                float(np.linalg.norm((nudged(sign)[name] - gradients[name]).ravel())) for sign in (1, -1)
            )

        try:
            check.require_right(gradients, noise_of)
        finally:
            self._report.gradient_error = check.error


def _precise(state: State) -> dict[str, Any]:
    return {
        name: values.astype(np.float64) if is_float(values.dtype) else values
        for name, values in state.items()
    }


def _require_finite(arrays: Mapping[str, Any]) -> None:
    for name, values in arrays.items():
        comparison.require_finite(name, values)
