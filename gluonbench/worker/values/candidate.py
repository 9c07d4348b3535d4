"""The candidate's half of a check of values: takes the step from the baseline's arrays, and compares."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Mapping

import numpy as np

from gluonbench.results.comparison import ValueComparison
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.runtimes import compat
from gluonbench.worker.timing.workload import Workload
from gluonbench.worker.values import comparison, distributions, probe
from gluonbench.worker.values.comparison import Mismatch, Slack
from gluonbench.worker.values.exported import Effect, Exported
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
_ROUNDINGS = 4  # that a build may add when it writes a change back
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
    before = {name: _load(path) for name, path in {**exported.arrays, **exported.weights}.items()}
    theirs = {(effect.kind, effect.name): effect for effect in exported.effects}
    stepper = Stepper(work, Layout(work.shapes(), exported.shapes))
    with probe.probing(work) as drawn:
        own = stepper.layout.shared(drawn)
        try:
            partners = _pair_arrays(own, work.arrays, before, exported)
        except Mismatch as mismatch:
            # Between 1.x and 2.0 the cause may be a layout that we do not know, so it proves no fault.
            is_fault = is_same_work and exported.is_gluon_2 == compat.GLUON_2
            return ValueComparison("differ" if is_fault else "not compared", str(mismatch))
        if any(is_float(own[a].dtype) != is_float(before[b].dtype) for a, b in partners.items()):
            return ValueComparison("not compared", "one side computes with integers, the other with floats")
        state = {name: np.asarray(before[other], own[name].dtype) for name, other in partners.items()}

        def step(seed: int) -> Effects:
            return _with_baseline_names(stepper.effects(state, seed), partners)

        try:
            ours = step(0)
            if exported.has_backward != work.has_backward:  # the driver judges a lost backward pass
                ours = {key: values for key, values in ours.items() if key[0] != GRADIENT}
                theirs = {key: effect for key, effect in theirs.items() if key[0] != GRADIENT}
            _require_same_shapes(ours, theirs)
        except (Mismatch, NonNumericOutput) as mismatch:
            return ValueComparison("differ" if is_same_work else "not compared", str(mismatch))
        random = {key: _load(effect.file) for key, effect in theirs.items() if effect.statistics_file}
        if _drew_the_same(ours, random, exported.tolerance):  # then gradients and state must match exactly
            random = {key: values for key, values in random.items() if key[0] == OUTPUT}
        statistics = distributions.summarize(step, random)
    coarser = {
        other: min(own[name].dtype, before[other].dtype, key=lambda dtype: dtype.itemsize)
        for name, other in partners.items()
    }
    baseline = _Baseline(theirs, before, coarser, max(exported.tolerance, work.hooks.tolerance), same_dtype)
    found = []
    for key in {**theirs, **ours}:
        try:
            found.append(baseline.compare(key, ours.get(key), statistics.get(key)))
        except Mismatch as mismatch:
            found.append(ValueComparison("differ", str(mismatch)))
    return _worst(found)


def _load(path: str) -> Any:
    return np.load(path, mmap_mode="r", allow_pickle=False)


def _drew_the_same(ours: Effects, random: Effects, tolerance: float) -> bool:
    """Returns whether one seed gave both sides the same random outputs."""
    outputs = [(ours[key], values) for key, values in random.items() if key[0] == OUTPUT]
    is_enough = sum(values.size for _, values in outputs) >= _FEWEST_TO_MATCH
    return is_enough and all(comparison.is_close(own, values, tolerance) for own, values in outputs)


def _with_baseline_names(effects: Effects, partners: Mapping[str, str]) -> Effects:
    return {
        (kind, name if kind == OUTPUT else partners.get(name, name)): values
        for (kind, name), values in effects.items()
    }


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
        shape, expected = ours[key].shape, _load(theirs[key].file).shape
        if theirs[key].has_fixed_shape or len(shape) != len(expected):
            comparison.require_same_shape(title(key), shape, expected)


@dataclass
class _Baseline:
    """The baseline's step, with which each of the candidate's effects is compared."""

    effects: Mapping[Key, Effect]
    before: Mapping[str, Any]  # its inputs and weights before the step
    dtypes: Mapping[str, Any]  # for each of those, the less precise of the two sides' dtypes
    tolerance: float
    same_dtype: bool

    def compare(self, key: Key, actual: Any, statistics: Any) -> ValueComparison:
        """Compares one effect, or raises Mismatch. `actual` is None if the candidate lacks the effect."""
        kind, name, effect = key[0], title(key), self.effects.get(key)
        if kind != CHANGE and (actual is None or effect is None):
            raise Mismatch(f"the {'baseline' if effect is None else 'candidate'} lacks {name}")
        expected = np.zeros(actual.shape) if effect is None else _load(effect.file)
        actual = np.zeros(expected.shape) if actual is None else actual
        if kind == OUTPUT and self.same_dtype:
            comparison.require_same_dtype(name, actual.dtype, expected.dtype)
        if effect and not effect.is_repeatable:
            return ValueComparison("not compared", f"{name} changes from call to call, even with one seed")
        allowed = comparison.allowed_error(actual, expected, self.tolerance)
        if kind != OUTPUT:
            allowed = max(min(_GRADIENT_FACTOR * allowed, 0.1), allowed)
        if effect and effect.statistics_file and statistics is not None:
            distributions.require_same_distribution(name, statistics, _load(effect.statistics_file), allowed)
            return ValueComparison("agree", compared=["distributions"])
        found = comparison.compare(name, actual, expected, allowed)
        if found.error and (found.error > allowed > 0 or (effect and effect.sensitivity_file)):
            slack = Slack(self._noise_level(kind), self._uncertainty(key, expected))
            found = comparison.compare(name, actual, expected, allowed, slack)
        if found.status == "agree":
            found.compared = [_NOUNS.get(kind, "state")]
        return found

    def _noise_level(self, kind: str) -> float:
        """Returns the size below which an array of this kind may be mere rounding noise.

        A gradient that is truly zero, as for a bias before a norm, comes out as noise on the scale of the
        other gradients.
        """
        others = [effect for effect in self.effects.values() if effect.kind == kind != OUTPUT]
        return 1e-2 * max((typical_size(_load(effect.file)) for effect in others), default=0.0)

    def _uncertainty(self, key: Key, expected: Any) -> Any:
        """Returns how far each of the baseline's own elements may be off, through near ties or rounding."""
        (kind, name), effect = key, self.effects.get(key)
        ties = None
        if effect and effect.sensitivity_file:
            ties = _SENSITIVITY_MARGIN * _load(effect.sensitivity_file)
        if kind != CHANGE or name not in self.before:
            return ties
        before, dtype = self.before[name], self.dtypes[name]
        if before.shape != expected.shape or not is_float(dtype):
            return ties
        rounding = _ROUNDINGS * float(np.finfo(dtype).eps) * np.where(np.isfinite(before), np.abs(before), 0)
        return rounding if ties is None else rounding + ties


def _worst(found: list[ValueComparison]) -> ValueComparison:
    if not found:
        return ValueComparison("not compared", "forward() returns nothing, and changes no array")
    differing = [each for each in found if each.status == "differ"]
    if differing:
        return max(differing, key=lambda each: math.inf if each.error is None else each.error)
    worst = max(found, key=lambda each: (each.status != "agree", each.error is not None, each.error or 0.0))
    worst.compared = list(dict.fromkeys(noun for each in found for noun in each.compared))
    return worst
