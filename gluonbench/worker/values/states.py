"""Changes the inputs and weights of a step, as NumPy arrays by name, without leaving their domains."""

from __future__ import annotations

from typing import Any, Dict, Iterator

import numpy as np

from gluonbench.common.conditions import LARGE, NON_FINITE, SMALL, TIES
from gluonbench.common.errors import DoesNotApply
from gluonbench.common.tensor_spec import value_range
from gluonbench.worker.arrays.random_values import generator, is_float
from gluonbench.worker.arrays.tensors import Drawing
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.workload import Workload
from gluonbench.worker.values import magnitudes

State = Dict[str, Any]
FIRST, _SECOND = "first", "second"  # in `Workload.states`
NOISE_STEP = 0.05  # of the tolerance, which is a few dozen roundings of a float32
FACTORS = {LARGE: 100.0, SMALL: 0.01}  # exp overflows from 89 on, and a norm's epsilon is about 1e-5
_WEIGHT_CHANGE = 0.1  # more could make a trained network overflow
_LEAST_EXACT_SHARE = 0.1


def for_conditions(work: Workload, state: State) -> State:
    """Returns the state for the step that is compared. Raises DoesNotApply if no input takes its values."""
    kind = work.conditions.values
    if kind is None:
        if work.conditions.is_second_step and _SECOND not in work.states:
            work.states[_SECOND] = _renewed(work, state)
        return work.states[_SECOND] if work.conditions.is_second_step else state
    if kind in NON_FINITE:
        names = [name for name, drawing in drawn_inputs(work, state) if _is_any_number(drawing)]
        # A weight, which is smaller than its data, would spread one such value over the whole output.
        names = [name for name in names if state[name].size >= state[names[0]].size]
        changed = {name: with_non_finite(state[name], float(NON_FINITE[kind]), name) for name in names[:2]}
    else:
        changed = {
            name: tied(state[name], drawing) if kind == TIES else state[name] * FACTORS[kind]
            for name, drawing in drawn_inputs(work, state)
            if _is_any_number(drawing) or _may_change(work, name, drawing, kind)
        }
    if not changed:
        raise DoesNotApply("no input may take such values")
    return {**state, **{name: values.astype(state[name].dtype) for name, values in changed.items()}}


def drawn_inputs(work: Workload, state: State) -> Iterator[tuple[str, Drawing]]:
    """Yields the inputs that still hold the random values that `tensor()` gave them."""
    drawings = work.benchmark.__gluonbench__.drawings
    for name in work.arrays:
        yield from [(name, each) for each in drawings if each.is_of(state[name])][:1]


def _renewed(work: Workload, state: State) -> State:
    changed = {name: drawing.again() for name, drawing in drawn_inputs(work, state)}
    for index, (name, parameter) in enumerate(work.parameters.items()):
        if name in state and is_float(state[name].dtype) and not isinstance(parameter, mx.gluon.Constant):
            noise = generator("renewed", index).uniform(-_WEIGHT_CHANGE, _WEIGHT_CHANGE, state[name].shape)
            changed[name] = (state[name] * (1 + noise)).astype(state[name].dtype)
    return {**state, **changed}


def _is_continuous(drawing: Drawing) -> bool:
    spec = drawing.spec
    is_plain = not (drawing.transform or callable(drawing.function))
    return is_plain and spec.distribution in ("normal", "uniform", "distinct") and is_float(spec.dtype)


def _is_any_number(drawing: Drawing) -> bool:
    """A normal distribution around 0 says that the input has no bounds."""
    return _is_continuous(drawing) and drawing.spec.distribution == "normal" and not drawing.spec.mean


def _may_change(work: Workload, name: str, drawing: Drawing, kind: str) -> bool:
    """A built-in benchmark's bounded input may tie, and one that is merely positive may be scaled."""
    if not (work.hooks.is_built_in and _is_continuous(drawing)) or drawing.spec.distribution == "normal":
        return False
    low, high = value_range(drawing.spec)
    return kind == TIES or (0 < low < 1 < high and work.arrays[name].grad is not None)


def tied(values: Any, drawing: Drawing) -> Any:
    """Rounds to halves, which repeat, and lie where rounding and activations switch. One row gets zeros."""
    if not _is_any_number(drawing):
        low, high = value_range(drawing.spec)
        quarters = np.round(values * 4) / 4
        return np.where((low <= quarters) & (quarters < high), quarters, values)
    halves = np.round(values * 2) / 2 + 0.0  # without -0.0
    if len(halves) > 1:
        halves[0] = 0
    return halves


def with_non_finite(values: Any, number: float, key: str) -> Any:
    """Puts `number` at up to three places, so that most of a result stays finite."""
    changed = values.copy()
    changed.flat[generator("non-finite", key).randint(0, values.size or 1, min(3, values.size // 4))] = number
    return changed


def nudged(state: State, smooth: set[str], step: float, direction: int = 0) -> State:
    """Returns the state with its floats moved at random by about `step`, relative to their size.

    The arrays in `smooth` take a gradient or are weights, and so hold no indices.
    """
    return {
        name: _moved(
            values, name in smooth, step, generator("nudge", name, direction).uniform(-1, 1, values.shape)
        )
        for name, values in state.items()
    }


def shifted(state: State, step: float) -> State:
    """Returns the state with each array of exact values raised a little, all its elements alike.

    Elements that were equal stay equal, but none lies on a threshold or equals one of another array.
    """
    return {
        name: (values + step * (1 + place) * _mean_size(values)).astype(values.dtype)
        if has_exact_values(values)
        else values
        for place, (name, values) in enumerate(state.items())
    }


def has_exact_values(values: Any) -> bool:
    """Returns whether floats were chosen and not drawn, as 0, 2.5 or 0.1 are."""
    if not is_float(values.dtype) or not values.size:
        return False
    with np.errstate(all="ignore"):
        precise = values.astype(np.float64)
        is_exact = precise * 8 % 1 == 0
        if values.dtype != np.float16:  # in which too many numbers look like that
            is_exact |= np.round(precise, 2).astype(values.dtype) == values
    return bool(is_exact.mean() >= _LEAST_EXACT_SHARE)


def _mean_size(values: Any) -> float:
    sizes = np.where(np.isfinite(values) & ~magnitudes.find_masks(values), np.abs(values), 0)
    return float(sizes.mean(dtype=np.float64))


def _moved(values: Any, is_smooth: bool, step: float, directions: Any) -> Any:
    if not is_float(values.dtype) or not values.size:
        return values
    noise, finite = step * directions, np.where(np.isfinite(values), values, 0)
    if is_smooth:  # zeros move too, by the mean size of the ordinary values
        moved = finite + noise * np.maximum(np.abs(finite), _mean_size(values))
    elif np.abs(finite - np.trunc(finite)).max() < 0.1:  # perhaps indices, which must truncate as before
        moved = finite * (1 + (abs(step) + noise) / max(1.0, float(np.abs(finite).max())))
    else:
        moved = finite * (1 + noise)
    limit = np.finfo(values.dtype).max  # a mask at the limit must not become infinite
    return np.where(np.isfinite(values), np.clip(moved, -limit, limit), values).astype(values.dtype)


def smooth_names(work: Workload, state: State) -> set[str]:
    """Returns the arrays that hold no indices: those with a gradient, weights, and continuous inputs."""
    own = work.state()
    drawn = drawn_inputs(work, work.states[FIRST])
    continuous = [name for name, drawing in drawn if _is_any_number(drawing)]
    return {*work.gradients(), *continuous, *(name for name in state if name not in own)}
