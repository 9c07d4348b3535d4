"""The baseline's half of a check of values: saves its inputs and weights, and the effects of one step."""

from __future__ import annotations

import dataclasses
import functools
import math
from typing import Any, Callable, Iterable, Mapping, Sequence

import numpy as np

from gluonbench.common.errors import Unsupported
from gluonbench.common.sizes import on_host
from gluonbench.common.tensor_spec import BFLOAT16
from gluonbench.common.tolerance import tolerance_for
from gluonbench.worker.arrays import seeding, sparse, weights
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.runtimes import compat
from gluonbench.worker.timing.workload import Workload
from gluonbench.worker.values import array_file, comparison, probe, states
from gluonbench.worker.values.exported import SEEDED, SHIFTED, UNSEEDED, UNTIED, Effect, Exported, Stored
from gluonbench.worker.values.layouts import Layout, Shapes
from gluonbench.worker.values.states import State
from gluonbench.worker.values.steps import OUTPUT, Effects, Key, NonNumericOutput, Stepper

_TIE_BREAKING_STEP = 1e-3
_SENSITIVITY_STEP = 0.25  # of the tolerance: far above rounding, so it tips every tie that rounding could
_SMALL_OUTPUT = 10_000  # elements


def export_values(
    work: Workload,
    file: str,
    dtypes: Sequence[str],
    tolerances: Mapping[str, float],
    other_shapes: Shapes,
    method: str,
) -> Exported:
    """Takes one step, and saves its arrays in `file`.

    `dtypes` are those of both sides, and `other_shapes` those of the candidate's arrays and weights.

    exported.py explains the methods. Where a maximum, a rank or a ReLU hinges on a tie, several answers are
    right. UNTIED ends the exact ties, and records how sensitive each element is to the near ones.
    """
    found = Exported(file, work.shapes(), compat.GLUON_2, work.has_backward, work.output_names, method)
    found.constants = weights.initial_constants(work.parameters)
    try:
        sparse.require_small_when_dense(work.state())
    except Unsupported as error:
        return dataclasses.replace(found, obstacle=str(error))
    stepper = Stepper(work, Layout(found.shapes, other_shapes))
    with probe.probing(work) as own, open(file, "wb") as opened:
        saved = functools.partial(array_file.append, opened)
        drawn = stepper.layout.shared(states.for_conditions(work, own))
        smooth = states.smooth_names(work, drawn) if found.is_thorough else set()
        step = max(_TIE_BREAKING_STEP, tolerance_for(dtypes))
        if method == UNTIED:
            found.has_exact_values = any(states.has_exact_values(drawn[name]) for name in work.arrays)
            moved = [states.nudged(drawn, smooth, sign * step) for sign in (1, -1)]
            found.tie_error = _largest_change(stepper.effects(drawn), map(stepper.effects, moved))
            drawn = moved[0]
        elif method == SHIFTED:
            drawn = {**drawn, **states.shifted({name: drawn[name] for name in work.arrays}, step)}
        state = {name: _rounded_for(values, dtypes) for name, values in drawn.items()}
        try:
            with seeding.skipped(method == UNSEEDED):
                effects = stepper.effects(state)
            found.is_random = method == SEEDED and stepper.is_random(state, effects)
        except NonNumericOutput as error:
            return dataclasses.replace(found, obstacle=str(error))
        outputs = [values for (kind, _), values in effects.items() if kind == OUTPUT]
        floats = [array.dtype.name for array in [*outputs, *state.values()] if is_float(array.dtype)]
        found.tolerance = max(tolerance_for([*floats, *dtypes], tolerances), work.hooks.tolerance)
        records = {
            key: Effect(*key, saved(values), storage=stepper.storages.get(key, "default"))
            for key, values in effects.items()
        }
        if found.is_thorough:
            _add_variation(records, stepper, state, effects, found.tolerance, saved)
        if method == UNTIED:
            nudge = _SENSITIVITY_STEP * found.tolerance
            for key, values in _sensitivity(stepper, state, effects, smooth, nudge).items():
                records[key].sensitivity = saved(values)
        for name, values in state.items():
            (found.arrays if name in work.arrays else found.weights)[name] = saved(values)
    found.calls, found.is_slow = stepper.calls, stepper.is_slow
    found.effects = list(records.values())
    return found


def _add_variation(
    records: Mapping[Key, Effect],
    stepper: Stepper,
    state: State,
    effects: Effects,
    tolerance: float,
    saved: Callable[[Any], Stored],
) -> None:
    """Records how each effect changes with the seed, from call to call, and through rounding."""
    step_with = functools.partial(stepper.effects, state)
    drifting = _varying(effects, [step_with(0)], tolerance)[0]
    # A small random output may come out the same twice by chance.
    is_small = any(values.size < _SMALL_OUTPUT for (kind, _), values in effects.items() if kind == OUTPUT)
    varying, reshaped = _varying(effects, map(step_with, range(1, 5 if is_small else 2)), tolerance)
    if varying:
        drifting |= _varying(effects, [step_with(0)], tolerance)[0]
    statistics = stepper.statistics(state, {key: effects[key] for key in varying - drifting}, {})
    noise = stepper.noise(state, effects, tolerance) if any(key[0] != OUTPUT for key in effects) else {}
    for key, record in records.items():
        record.statistics = saved(statistics[key]) if key in statistics else None
        record.has_fixed_shape = key not in reshaped | drifting
        record.is_repeatable, record.noise = key not in drifting, noise.get(key, 0.0)


def _varying(first: Effects, others: Iterable[Effects], tolerance: float) -> tuple[set[Key], set[Key]]:
    """Returns the effects that differ in another step, and those of them whose shape differs too."""
    varying, reshaped = set(), set()
    for other in others:
        for key, values in first.items():
            again = other.get(key, np.zeros(values.shape))  # a change that did not happen
            if again.shape != values.shape:
                reshaped.add(key)
            elif not comparison.is_close(again, values, comparison.allowed_error(again, values, tolerance)):
                varying.add(key)
    return varying | reshaped, reshaped


def _largest_change(tied: Effects, others: Iterable[Effects]) -> float:
    pairs = [(other[key], values) for other in others for key, values in tied.items() if key in other]
    errors = (
        comparison.largest_error(moved, values) for moved, values in pairs if moved.shape == values.shape
    )
    return max((error for error in errors if math.isfinite(error)), default=0.0)


def _sensitivity(stepper: Stepper, state: State, effects: Effects, smooth: set[str], step: float) -> Effects:
    """Returns how far each element of the effects moves, in all, under four small changes of the state."""
    total = {key: np.zeros(values.shape, np.float32) for key, values in effects.items()}
    for direction, sign in ((0, 1), (0, -1), (1, 1), (1, -1)):
        nudged = states.nudged(state, smooth, sign * step, 1 + direction)
        for key, values in stepper.effects(nudged).items():
            if key in effects and values.shape == effects[key].shape:
                with np.errstate(invalid="ignore", over="ignore"):
                    moved = np.abs(values.astype(np.float64) - effects[key])
                total[key] += np.where(np.isfinite(moved), moved, 0)
    return total


def _rounded_for(values: Any, dtypes: Sequence[str]) -> Any:
    """Rounds `values` so that the less precise side can hold exactly the same numbers."""
    if BFLOAT16 in dtypes and values.dtype == np.float32:  # a bfloat16 is a float32's first 16 bits
        return (values.view(np.uint32) & np.uint32(0xFFFF0000)).view(np.float32)
    coarsest = min((on_host(d) for d in dtypes if is_float(d)), key=lambda d: d.itemsize, default=None)
    if coarsest is None or values.dtype.name not in dtypes or not is_float(values.dtype):
        return values
    return values.astype(coarsest, copy=False).astype(values.dtype, copy=False)
