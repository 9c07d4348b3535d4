"""The baseline's half of comparing values: its inputs and weights, and what a step makes of them."""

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
from gluonbench.common.tolerance import largest_error, tolerance_for
from gluonbench.worker.arrays import sparse
from gluonbench.worker.arrays.random_values import generator, is_float
from gluonbench.worker.runtimes import compat
from gluonbench.worker.timing.workload import Workload
from gluonbench.worker.values import distributions, probe
from gluonbench.worker.values.exported import Effect, Exported
from gluonbench.worker.values.layouts import Layout, Shapes
from gluonbench.worker.values.steps import OUTPUT, Effects, Key, Opaque, Stepper

_UNTYING = 1e-3
_NUDGE = 0.25  # of the tolerance: far above rounding, so that it tips every tie that rounding could
_SMALL = 10_000


def export_values(
    work: Workload,
    folder: str,
    dtypes: Sequence[str],
    tolerances: Mapping[str, float],
    other_shapes: Shapes,
    untied: bool,
) -> Exported:
    """`dtypes` are those of both sides, and `other_shapes` those of the candidate's arrays and weights.

    Where a maximum, a rank or a ReLU hinges on a tie, several answers are right. `untied` moves the
    inputs and weights a little, which parts the exact ties, and records the doubt that near ones leave.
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
        if untied:
            step = max(_UNTYING, tolerance_for(dtypes))
            moved = [
                {name: _nudged(values, name in smooth, name, sign * step) for name, values in drawn.items()}
                for sign in (1, -1)
            ]
            found.jump, drawn = _jump(stepper.effects(drawn), map(stepper.effects, moved)), moved[0]
        state = {name: _shared_by(values, dtypes) for name, values in drawn.items()}
        try:
            effects = stepper.effects(state)
        except Opaque as error:
            return dataclasses.replace(found, obstacle=str(error))
        outputs = [values for (kind, _), values in effects.items() if kind == OUTPUT]
        floats = [array.dtype.name for array in [*outputs, *state.values()] if is_float(array.dtype)]
        found.tolerance = max(tolerance_for([*floats, *dtypes], tolerances), work.hooks.tolerance)
        step_with = functools.partial(stepper.effects, state)
        # A small random output may come out the same twice by chance.
        seeds = range(1, 5 if any(values.size < _SMALL for values in outputs) else 2)
        varying, reshaped = _varying(effects, map(step_with, seeds), found.tolerance)
        drifting = _varying(effects, [step_with(0)], found.tolerance)[0] if varying else set()
        draws = distributions.draws(step_with, {key: effects[key] for key in varying - drifting})
        doubt = _doubt(stepper, state, effects, smooth, _NUDGE * found.tolerance) if untied else {}
    for name, values in state.items():
        (found.arrays if name in work.arrays else found.weights)[name] = saved(values)
    for key, values in effects.items():
        doubt_file, draws_file = (saved(each[key]) if key in each else None for each in (doubt, draws))
        found.effects.append(
            Effect(*key, saved(values), doubt_file, draws_file, key not in reshaped, key not in drifting)
        )
    return found


def _varying(first: Effects, others: Iterable[Effects], tolerance: float) -> tuple[set[Key], set[Key]]:
    """Those that come out differently in another step, and those of them that even change their shape."""
    varying, reshaped = set(), set()
    for other in others:
        for key, values in first.items():
            again = other.get(key, np.zeros(values.shape))  # a change that did not happen
            if again.shape != values.shape:
                reshaped.add(key)
            elif not probe.is_same(again, values) and largest_error(again, values) > tolerance:
                varying.add(key)
    return varying | reshaped, reshaped


def _jump(tied: Effects, others: Iterable[Effects]) -> float:
    pairs = [(other[key], values) for other in others for key, values in tied.items() if key in other]
    errors = (largest_error(moved, values) for moved, values in pairs if moved.shape == values.shape)
    return max((error for error in errors if math.isfinite(error)), default=0.0)


def _doubt(
    stepper: Stepper, state: dict[str, Any], effects: Effects, smooth: set[str], step: float
) -> Effects:
    """How far each element of the effects moves when the state is nudged to and fro."""
    doubt = {key: np.zeros(values.shape, np.float32) for key, values in effects.items()}
    for direction, sign in ((0, 1), (0, -1), (1, 1), (1, -1)):
        nudged = {
            name: _nudged(values, name in smooth, f"{name} {direction}", sign * step)
            for name, values in state.items()
        }
        for key, values in stepper.effects(nudged).items():
            if key in effects and values.shape == effects[key].shape:
                with np.errstate(invalid="ignore", over="ignore"):
                    moved = np.abs(values.astype(np.float64) - effects[key])
                doubt[key] += np.where(np.isfinite(moved), moved, 0)
    return doubt


def load(path: str) -> Any:
    return np.load(path, mmap_mode="r", allow_pickle=False)


def _shared_by(values: Any, dtypes: Sequence[str]) -> Any:
    """Rounded so that the coarser side holds the very same numbers."""
    if BFLOAT16 in dtypes and values.dtype == np.float32:  # which is its first 16 bits
        return (values.view(np.uint32) & np.uint32(0xFFFF0000)).view(np.float32)
    coarsest = min((on_host(d) for d in dtypes if is_float(d)), key=lambda d: d.itemsize, default=None)
    if coarsest is None or values.dtype.name not in dtypes or not is_float(values.dtype):
        return values
    return values.astype(coarsest, copy=False).astype(values.dtype, copy=False)


def _nudged(values: Any, is_smooth: bool, key: str, step: float) -> Any:
    if not is_float(values.dtype) or not values.size:
        return values
    noise = step * generator("nudge", key).uniform(-1, 1, values.shape)
    if is_smooth:  # zeros move too
        moved = values + noise * np.maximum(np.abs(values), np.abs(values).mean(dtype=np.float64))
    elif np.abs(values - np.trunc(values)).max() < 0.1:  # perhaps indices, which must truncate as before
        moved = values * (1 + (abs(step) + noise) / max(1.0, float(np.abs(values).max())))
    else:
        moved = values * (1 + noise)
    return moved.astype(values.dtype)
