"""The baseline's half of comparing values: its inputs, weights, outputs and gradients, as files."""

from __future__ import annotations

import os
from typing import Any, Mapping, Sequence

import numpy as np

from gluonbench.common.tolerance import largest_error, tolerance_for
from gluonbench.worker.arrays.random_values import generator, is_float
from gluonbench.worker.timing.workload import Workload
from gluonbench.worker.values import probe

_UNTYING = 1e-3
_NUDGE = 0.25  # of the tolerance: far above rounding, so that it tips every tie that rounding could
_SMALL = 10_000


def export_values(
    work: Workload, folder: str, dtypes: Sequence[str], tolerances: Mapping[str, float], untied: bool
) -> dict[str, Any]:
    """Returns what the files hold. `dtypes` are those of both sides.

    Where a maximum, a rank or a ReLU hinges on a tie, several answers are right. `untied` moves the
    inputs and weights a little, which parts the exact ties, and records the doubt that near ones leave.
    """
    with probe.probing(work) as drawn:
        smooth = set(work.gradients())
        if untied:
            step = max(_UNTYING, tolerance_for(dtypes))
            drawn = {name: _nudged(values, name in smooth, name, step) for name, values in drawn.items()}
        state = {name: _shared_by(values, dtypes) for name, values in drawn.items()}
        results = results_of(work, state)
        floats = [array.dtype.name for array in [*results.values(), *state.values()] if is_float(array.dtype)]
        tolerance = max(tolerance_for([*floats, *dtypes], tolerances), work.hooks.tolerance)
        random: set[str] = set()
        # A small random output may come out the same twice by chance.
        for seed in range(1, 5 if any(values.size < _SMALL for values in results.values()) else 2):
            again = results_of(work, state, seed)
            random.update(name for name in results if _changed(results[name], again[name], tolerance))
        doubt = _doubt(work, state, results, smooth, _NUDGE * tolerance) if untied else {}
    return {
        "arrays": _save(folder, "array", {name: state[name] for name in work.arrays}),
        "weights": _save(folder, "weight", {name: v for name, v in state.items() if name not in work.arrays}),
        "results": _save(folder, "result", results),
        "doubt": _save(folder, "doubt", doubt),
        "random": sorted(random),
        "tolerance": tolerance,
    }


def _doubt(
    work: Workload, state: dict[str, Any], results: dict[str, Any], smooth: set[str], step: float
) -> dict[str, Any]:
    """How far each element of the results moves when the state is nudged to and fro."""
    doubt = {name: np.zeros(values.shape, np.float32) for name, values in results.items()}
    for direction, sign in ((0, 1), (0, -1), (1, 1), (1, -1)):
        nudged = {
            name: _nudged(values, name in smooth, f"{name} {direction}", sign * step)
            for name, values in state.items()
        }
        for name, values in results_of(work, nudged).items():
            if values.shape == results[name].shape:
                with np.errstate(invalid="ignore", over="ignore"):
                    moved = np.abs(values.astype(np.float64) - results[name])
                doubt[name] += np.where(np.isfinite(moved), moved, 0)
    return doubt


def results_of(work: Workload, state: Mapping[str, Any], seed: int = 0) -> dict[str, Any]:
    """One step's outputs, each in its unique form, and gradients."""
    outputs, gradients = probe.evaluate(work, state, seed)
    return probe.named(work.hooks.comparable(work.benchmark, outputs, dict(state)), gradients)


def load(path: str) -> Any:
    return np.load(path, mmap_mode="r", allow_pickle=False)


def _shared_by(values: Any, dtypes: Sequence[str]) -> Any:
    """Rounded so that the coarser side holds the very same numbers."""
    coarsest = min((np.dtype(d) for d in dtypes if is_float(d)), key=lambda d: d.itemsize, default=None)
    if coarsest is None or values.dtype.name not in dtypes or not is_float(values.dtype):
        return values
    return values.astype(coarsest, copy=False).astype(values.dtype, copy=False)


def _changed(first: Any, again: Any, tolerance: float) -> bool:
    return first.shape != again.shape or largest_error(again, first) > tolerance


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


def _save(folder: str, kind: str, arrays: Mapping[str, Any]) -> dict[str, str]:
    paths = {name: os.path.join(folder, f"{kind}{index}.npy") for index, name in enumerate(arrays)}
    for name, path in paths.items():
        np.save(path, arrays[name])
    return paths
