"""The candidate's half of a check of values: takes the step from the baseline's arrays, and compares."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, Callable, Mapping

import numpy as np

from gluonbench.common.conditions import LARGE, NON_FINITE, SMALL
from gluonbench.results.comparison import ROUNDING, ValueComparison
from gluonbench.worker.arrays import seeding, weights
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.runtimes import compat
from gluonbench.worker.timing.workload import Workload
from gluonbench.worker.values import array_file, comparison, distributions, probe
from gluonbench.worker.values.comparison import Mismatch, Slack
from gluonbench.worker.values.exported import UNSEEDED, Effect, Exported, Stored
from gluonbench.worker.values.layouts import Layout
from gluonbench.worker.values.magnitudes import typical_size
from gluonbench.worker.values.steps import (
    CHANGE,
    GRADIENT,
    OUTPUT,
    Effects,
    Key,
    NonNumericOutput,
    Stepper,
    title,
)

_GRADIENT_FACTOR = 10  # a weight's gradient is a sum over the whole batch, in each build's own order
_SENSITIVITY_MARGIN = 2
_NOISE_MARGIN = 30
_ROUNDINGS = 4  # that a build may add when it writes a change back
# What extreme inputs leave open. Kernels underflow at different sizes, and a saturated function's gradient
# is what rounding leaves of the head gradient.
_UNDERFLOW = 1e-35
_FLOORS = {LARGE: {OUTPUT: _UNDERFLOW, GRADIENT: 5e-7}, SMALL: {OUTPUT: _UNDERFLOW, GRADIENT: _UNDERFLOW}}
_NAMED_AT_MOST = 3
_FEWEST_TO_MATCH = 100  # fewer random elements than this may be equal by chance
_NOUNS = {OUTPUT: "outputs", GRADIENT: "gradients"}  # every other kind is "state"


def compare_values(
    work: Workload, exported: Exported, is_same_work: bool, same_dtype: bool
) -> ValueComparison:
    """Compares one step with the baseline's, and returns the worst of its effects.

    Unless `is_same_work`, the sides are two benchmarks or two sizes, whose arrays need not correspond.
    """
    if exported.obstacle:
        return ValueComparison("not compared", exported.obstacle)
    load = array_file.reader(exported.file)
    before = {name: load(stored) for name, stored in {**exported.arrays, **exported.weights}.items()}
    theirs = {(effect.kind, effect.name): effect for effect in exported.effects}
    stepper = Stepper(work, Layout(work.shapes(), exported.shapes), exported.calls, exported.is_slow)
    work.order_heads_like(exported.output_names)
    with probe.probing(work) as drawn:
        own = stepper.layout.shared(drawn)
        try:
            partners = _pair_arrays(own, work.arrays, before, exported)
            if is_same_work and work.hooks.is_built_in and exported.is_gluon_2 == compat.GLUON_2:
                _require_same_names(partners)
                _require_same_constants(weights.initial_constants(work.parameters), exported.constants)
        except Mismatch as mismatch:
            # Between 1.x and 2.0 the cause may be a layout that we do not know, so it proves no fault.
            is_fault = is_same_work and exported.is_gluon_2 == compat.GLUON_2
            return ValueComparison("differ" if is_fault else "not compared", str(mismatch))
        if any(is_float(own[a].dtype) != is_float(before[b].dtype) for a, b in partners.items()):
            return ValueComparison("not compared", "one side computes with integers, the other with floats")
        state = {name: np.asarray(before[other], own[name].dtype) for name, other in partners.items()}

        def renamed(by_key: Mapping[Key, Any]) -> Effects:
            return {names.get(key, key): value for key, value in by_key.items()}

        try:
            with seeding.skipped(exported.method == UNSEEDED):
                own_effects = stepper.effects(state)
            names = _baseline_keys(own_effects, theirs, partners, is_same_work)
            ours, storages = renamed(own_effects), renamed(stepper.storages)
            if exported.has_backward != work.has_backward:  # the driver judges a lost backward pass
                ours = {key: values for key, values in ours.items() if key[0] != GRADIENT}
                theirs = {key: effect for key, effect in theirs.items() if key[0] != GRADIENT}
            _require_same_shapes(ours, theirs)
        except (Mismatch, NonNumericOutput) as mismatch:
            return ValueComparison("differ" if is_same_work else "not compared", str(mismatch))
        random = {key: load(effect.values) for key, effect in theirs.items() if effect.statistics}
        if _drew_the_same(ours, random, exported.tolerance):  # then gradients and state must match exactly
            random = {key: values for key, values in random.items() if key[0] == OUTPUT}
        statistics = stepper.statistics(state, random, names)
        has_noise = exported.is_thorough and any(kind != OUTPUT for kind, _ in ours)
        noise = renamed(stepper.noise(state, own_effects, exported.tolerance)) if has_noise else {}
    coarser = {
        other: min(own[name].dtype, before[other].dtype, key=lambda dtype: dtype.itemsize)
        for name, other in partners.items()
    }
    tolerance = max(exported.tolerance, work.hooks.tolerance)
    floors = _FLOORS.get(work.conditions.values or "", {})
    baseline = _Baseline(load, theirs, before, coarser, tolerance, same_dtype, floors)
    if work.conditions.values and work.conditions.values not in NON_FINITE:
        ours = baseline.where_finite(ours, has_reference=work.hooks.has_reference(work.benchmark))
    found = {}
    for key in {**theirs, **ours}:
        try:
            if is_same_work and key in theirs:
                _require_same_storage(key, storages.get(key, "default"), theirs[key].storage)
            found[key] = baseline.compare(key, ours.get(key), statistics.get(key), noise.get(key, 0.0))
        except Mismatch as mismatch:
            found[key] = ValueComparison("differ", str(mismatch))
    return _worst(found)


def _drew_the_same(ours: Effects, random: Effects, tolerance: float) -> bool:
    """Returns whether one seed gave both sides the same random outputs."""
    outputs = [(ours[key], values) for key, values in random.items() if key[0] == OUTPUT]
    is_enough = sum(values.size for _, values in outputs) >= _FEWEST_TO_MATCH
    return is_enough and all(comparison.is_close(own, values, tolerance) for own, values in outputs)


def _baseline_keys(
    ours: Effects, theirs: Mapping[Key, Effect], partners: Mapping[str, str], is_same_work: bool
) -> dict[Key, Key]:
    """Returns the baseline's key for each of ours. Two benchmarks' outputs pair by key, or else in order."""
    found = {(kind, name): (kind, partners.get(name, name)) for kind, name in ours if kind != OUTPUT}
    own, other = ([key for key in keys if key[0] == OUTPUT] for keys in (ours, theirs))
    if not is_same_work and len(own) == len(other) and set(own) != set(other):
        found.update(zip(own, other))
    return found


def _require_same_names(partners: Mapping[str, str]) -> None:
    for ours, theirs in partners.items():
        if ours != theirs:
            raise Mismatch(f"{theirs} is now called {ours}, so files that the baseline saved do not load")


def _require_same_constants(ours: Mapping[str, float], theirs: Mapping[str, float]) -> None:
    """Compares how the weights start, which no step shows, since it takes the baseline's weights."""
    for name in (name for name in theirs if ours.get(name) != theirs[name]):
        start = f"{ours[name]:g}" if name in ours else "other values"
        raise Mismatch(f"{name} starts at {start}, and in the baseline at {theirs[name]:g}")


def _require_same_storage(key: Key, actual: str, expected: str) -> None:
    if actual != expected:
        raise Mismatch(f"{title(key)} has the storage {actual}, and in the baseline {expected}")


def _pair_arrays(
    own: Mapping[str, Any], inputs: Any, before: Mapping[str, Any], exported: Exported
) -> dict[str, str]:
    """Returns the baseline's name for each of our inputs and weights. They pair by name, or else in order."""
    partners: dict[str, str] = {}
    for noun, names in (("inputs", exported.arrays), ("weights", exported.weights)):
        ours = {name: values.shape for name, values in own.items() if (name in inputs) == (noun == "inputs")}
        theirs = {name: before[name].shape for name in names}
        order = list(ours) if set(ours) == set(theirs) else list(theirs)
        if list(ours.values()) != [theirs[name] for name in order]:
            lacking = [name for name in theirs if name not in ours] if set(ours) < set(theirs) else []
            detail = f": the candidate has no {lacking[0]}" if lacking else ""
            raise Mismatch(f"the two sides' {noun} do not correspond{detail}")
        partners.update(zip(ours, order))
    return partners


def _require_same_shapes(ours: Effects, theirs: Mapping[Key, Effect]) -> None:
    """Raises Mismatch. Where a shape depends on the seed, only the number of axes must be the same."""
    comparison.require_same_count(*(sum(kind == OUTPUT for kind, _ in keys) for keys in (ours, theirs)))
    for key in (key for key in theirs if key in ours):
        shape, expected = ours[key].shape, tuple(theirs[key].values.shape)
        if theirs[key].has_fixed_shape or (theirs[key].is_repeatable and len(shape) != len(expected)):
            comparison.require_same_shape(title(key), shape, expected)


@dataclass
class _Baseline:
    """The baseline's step, with which each of the candidate's effects is compared."""

    load: Callable[[Stored], Any]
    effects: Mapping[Key, Effect]
    before: Mapping[str, Any]  # its inputs and weights before the step
    dtypes: Mapping[str, Any]  # for each of those, the less precise of the two sides' dtypes
    tolerance: float
    same_dtype: bool
    floors: Mapping[str, float]  # by kind, the difference that means nothing

    def where_finite(self, ours: Effects, has_reference: bool) -> Effects:
        """Returns our effects with the baseline's NaNs and infinities, since doing better there is no fault.

        Outputs with a reference are left alone, as that shows which side is right.
        """
        found = dict(ours)
        for key in (key for key in ours if key in self.effects and not (has_reference and key[0] == OUTPUT)):
            expected = self.load(self.effects[key].values)
            if expected.shape == ours[key].shape and not np.isfinite(expected).all():
                found[key] = np.where(np.isfinite(expected), ours[key], expected).astype(ours[key].dtype)
        return found

    def compare(self, key: Key, actual: Any, statistics: Any, noise: float) -> ValueComparison:
        """Compares one effect, or raises Mismatch. `actual` is None if the candidate lacks the effect."""
        kind, name, effect = key[0], title(key), self.effects.get(key)
        if kind != CHANGE and (actual is None or effect is None):
            raise Mismatch(f"the {'baseline' if effect is None else 'candidate'} lacks {name}")
        expected = np.zeros(actual.shape) if effect is None else self.load(effect.values)
        actual = np.zeros(expected.shape) if actual is None else actual
        if kind == OUTPUT and self.same_dtype:
            comparison.require_same_dtype(name, actual.dtype, expected.dtype)
        if effect and not effect.is_repeatable:
            reason = f"{name} changes from call to call, even with one seed"
            return ValueComparison("not compared", reason, is_unsteady=True)
        allowed = comparison.allowed_error(actual, expected, self.tolerance)
        if kind != OUTPUT:
            allowed = max(min(_GRADIENT_FACTOR * allowed, 0.1), allowed)
        if effect and effect.statistics and statistics is not None:
            distributions.require_same_distribution(name, statistics, self.load(effect.statistics), allowed)
            return ValueComparison("agree", compared=["distributions"])
        found = comparison.compare(name, actual, expected, allowed)
        if found.error and (found.error > allowed > 0 or (effect and effect.sensitivity)):
            slack = Slack(0.0, self._uncertainty(key, expected))
            found = comparison.compare(name, actual, expected, allowed, slack)
            scale = self._noise_level(key, noise, allowed) if found.status == "differ" else 0.0
            if scale:
                found = comparison.compare(name, actual, expected, allowed, slack._replace(least_scale=scale))
                found.reason = found.reason or ROUNDING
        if found.status == "agree":
            found.compared = [_NOUNS.get(kind, "state")]
        return found

    def _noise_level(self, key: Key, own_noise: float, allowed: float) -> float:
        """Returns the size by which to measure an array that is mere rounding noise.

        A gradient that is truly zero, as for a bias before a norm, comes out as noise on the scale of the
        other gradients. Unlike a small real gradient, it changes wholly when the inputs move by a rounding.
        """
        if key[0] == OUTPUT or not allowed:
            return 0.0
        noise = own_noise + (self.effects[key].noise if key in self.effects else 0.0)
        others = [effect for effect in self.effects.values() if effect.kind == key[0]]
        largest = max((typical_size(self.load(effect.values)) for effect in others), default=0.0)
        return min(_NOISE_MARGIN * noise / allowed, 1e-2 * largest)

    def _uncertainty(self, key: Key, expected: Any) -> Any:
        """Returns how far each of the baseline's own elements may be off, through near ties or rounding."""
        (kind, name), effect = key, self.effects.get(key)
        ties = np.full(expected.shape, self.floors[kind]) if kind in self.floors else None
        if effect and effect.sensitivity:
            ties = self.floors.get(kind, 0.0) + _SENSITIVITY_MARGIN * self.load(effect.sensitivity)
        if kind != CHANGE or name not in self.before:
            return ties
        before, dtype = self.before[name], self.dtypes[name]
        if before.shape != expected.shape or not is_float(dtype):
            return ties
        rounding = _ROUNDINGS * float(np.finfo(dtype).eps) * np.where(np.isfinite(before), np.abs(before), 0)
        return rounding if ties is None else rounding + ties


def _worst(found: Mapping[Key, ValueComparison]) -> ValueComparison:
    """Sums the effects up. Of those that differ, it describes an output first, and names all."""
    if not found:
        return ValueComparison("not compared", "forward() returns nothing, and changes no array")

    def size(key: Key) -> float:
        error = found[key].error
        return math.inf if error is None else error

    differing = [key for key, each in found.items() if each.status == "differ"]
    if differing:
        first = max(differing, key=lambda key: (key[0] == OUTPUT, size(key)))
        others = [title(key) for key in differing if key != first]
        if others[_NAMED_AT_MOST:]:
            others[_NAMED_AT_MOST:] = [f"{len(others) - _NAMED_AT_MOST} more"]
        return dataclasses.replace(
            found[first],
            reason=f"{found[first].reason}; also wrong: {', '.join(others)}"
            if others
            else found[first].reason,
            error=found[max(differing, key=size)].error,
            differing=list(dict.fromkeys(_NOUNS.get(kind, "state") for kind, _ in differing)),
        )
    each_one = found.values()
    worst = max(
        each_one, key=lambda each: (each.status != "agree", each.error is not None, each.error or 0.0)
    )
    worst.compared = list(dict.fromkeys(noun for each in each_one for noun in each.compared))
    worst.reason = worst.reason or next((each.reason for each in each_one if each.reason), None)
    return worst
