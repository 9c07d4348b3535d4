"""The baseline's half of a check of values: saves its inputs and weights, and the effects of one step."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import math
import os
from typing import Any, Iterable, Mapping, Sequence

import numpy as np

from gluonbench.common.errors import Unsupported
from gluonbench.common.sizes import on_host
from gluonbench.common.tensor_spec import BFLOAT16
from gluonbench.common.tolerance import tolerance_for
from gluonbench.worker.arrays import sparse
from gluonbench.worker.arrays.random_values import generator, is_float
from gluonbench.worker.runtimes import compat
from gluonbench.worker.timing.workload import Workload
from gluonbench.worker.values import comparison, distributions, magnitudes, probe
from gluonbench.worker.values.exported import Effect, Exported
from gluonbench.worker.values.layouts import Layout, Shapes
from gluonbench.worker.values.steps import OUTPUT, Effects, Key, NonNumericOutput, Stepper

_TIE_BREAKING_STEP = 1e-3
_SENSITIVITY_STEP = 0.25  # of the tolerance: far above rounding, so it tips every tie that rounding could
_SMALL_OUTPUT = 10_000  # elements


def export_values(
    work: Workload,
    folder: str,
    dtypes: Sequence[str],
    tolerances: Mapping[str, float],
    other_shapes: Shapes,
    break_ties: bool,
) -> Exported:
    """Takes one step, and saves its arrays in `folder`.

    `dtypes` are those of both sides, and `other_shapes` those of the candidate's arrays and weights.

    Where a maximum, a rank or a ReLU hinges on a tie, several answers are right. `break_ties` moves the
    inputs and weights a little, which ends the exact ties, and records how sensitive each element is to the
    near ones.
    """
    found = Exported(work.shapes(), compat.GLUON_2, work.has_backward)
    try:
        sparse.require_small_when_dense(work.state())
    except Unsupported as error:
        return dataclasses.replace(found, obstacle=str(error))
    stepper, numbers = Stepper(work, Layout(found.shapes, other_shapes)), itertools.count()

    def saved(array: Any) -> str:
        path = os.path.join(folder, f"{next(numbers)}.npy")
        np.save(path, array)
        return path

    with probe.probing(work) as own:
        drawn = stepper.layout.shared(own)
        smooth = {*work.gradients(), *(name for name in drawn if name not in own)}
        if break_ties:
            step = max(_TIE_BREAKING_STEP, tolerance_for(dtypes))
            moved = [
                {name: _nudged(values, name in smooth, name, sign * step) for name, values in drawn.items()}
                for sign in (1, -1)
            ]
            found.tie_error = _largest_change(stepper.effects(drawn), map(stepper.effects, moved))
            drawn = moved[0]
        state = {name: _rounded_for(values, dtypes) for name, values in drawn.items()}
        try:
            effects = stepper.effects(state)
        except NonNumericOutput as error:
            return dataclasses.replace(found, obstacle=str(error))
        outputs = [values for (kind, _), values in effects.items() if kind == OUTPUT]
        floats = [array.dtype.name for array in [*outputs, *state.values()] if is_float(array.dtype)]
        found.tolerance = max(tolerance_for([*floats, *dtypes], tolerances), work.hooks.tolerance)
        step_with = functools.partial(stepper.effects, state)
        # A small random output may come out the same twice by chance.
        seeds = range(1, 5 if any(values.size < _SMALL_OUTPUT for values in outputs) else 2)
        varying, reshaped = _varying(effects, map(step_with, seeds), found.tolerance)
        drifting = _varying(effects, [step_with(0)], found.tolerance)[0] if varying else set()
        statistics = distributions.summarize(step_with, {key: effects[key] for key in varying - drifting})
        nudge = _SENSITIVITY_STEP * found.tolerance
        sensitivity = _sensitivity(stepper, state, effects, smooth, nudge) if break_ties else {}
    for name, values in state.items():
        (found.arrays if name in work.arrays else found.weights)[name] = saved(values)
    for key, values in effects.items():
        effect = Effect(*key, saved(values))
        effect.sensitivity_file = saved(sensitivity[key]) if key in sensitivity else None
        effect.statistics_file = saved(statistics[key]) if key in statistics else None
        effect.has_fixed_shape, effect.is_repeatable = key not in reshaped, key not in drifting
        found.effects.append(effect)
    return found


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


def _sensitivity(
    stepper: Stepper, state: dict[str, Any], effects: Effects, smooth: set[str], step: float
) -> Effects:
    """Returns how far each element of the effects moves, in all, under four small changes of the state."""
    total = {key: np.zeros(values.shape, np.float32) for key, values in effects.items()}
    for direction, sign in ((0, 1), (0, -1), (1, 1), (1, -1)):
        nudged = {
            name: _nudged(values, name in smooth, f"{name} {direction}", sign * step)
            for name, values in state.items()
        }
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


def _nudged(values: Any, is_smooth: bool, key: str, step: float) -> Any:
    """Returns floats moved at random by about `step`, relative to their size.

    `is_smooth` says that the array takes a gradient, and so holds no indices.
    """
    if not is_float(values.dtype) or not values.size:
        return values
    noise = step * generator("nudge", key).uniform(-1, 1, values.shape)
    if is_smooth:  # zeros move too, by the mean size of the ordinary values
        sizes = np.where(np.isfinite(values), np.abs(values), 0)
        mean_size = np.where(magnitudes.find_masks(values), 0, sizes).mean(dtype=np.float64)
        moved = values + noise * np.maximum(sizes, mean_size)
    elif np.abs(values - np.trunc(values)).max() < 0.1:  # perhaps indices, which must truncate as before
        moved = values * (1 + (abs(step) + noise) / max(1.0, float(np.abs(values).max())))
    else:
        moved = values * (1 + noise)
    limit = np.finfo(values.dtype).max  # a mask at the limit must not become infinite
    return np.where(np.isfinite(values), np.clip(moved, -limit, limit), values).astype(values.dtype)
