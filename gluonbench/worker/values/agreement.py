"""The candidate's half of comparing values: the same step from the baseline's inputs and weights."""

from __future__ import annotations

import functools
import math
from typing import Any, Mapping

import numpy as np

from gluonbench.common.tolerance import largest_error, rms
from gluonbench.results.comparison import ValueComparison
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.runtimes import compat
from gluonbench.worker.timing.workload import Workload
from gluonbench.worker.values import distributions, probe
from gluonbench.worker.values.departure import where
from gluonbench.worker.values.exported import Effect, Exported
from gluonbench.worker.values.exporting import load
from gluonbench.worker.values.layouts import Layout
from gluonbench.worker.values.steps import CHANGE, GRADIENT, OUTPUT, Effects, Key, Opaque, Stepper, title

_SUM_SLACK = 10  # a weight's gradient is a sum over the whole batch, in each build's own order
_DOUBT_MARGIN = 2
_ROUNDINGS = 4  # that a build may add when it writes a change back
_TELLING_SIZE = 100  # fewer random elements may match by chance
_NOUNS = {OUTPUT: "outputs", GRADIENT: "gradients", CHANGE: "state"}


class _Misfit(Exception):
    """The sides' arrays do not pair up."""


def compare_values(
    work: Workload, exported: Exported, is_same_work: bool, same_dtype: bool
) -> ValueComparison:
    """Unless `is_same_work`, the sides are two benchmarks or sizes, whose arrays need not correspond."""
    if exported.obstacle:
        return ValueComparison("not compared", exported.obstacle)
    before = {name: load(path) for name, path in {**exported.arrays, **exported.weights}.items()}
    theirs = {(effect.kind, effect.name): effect for effect in exported.effects}
    stepper = Stepper(work, Layout(work.shapes(), exported.shapes))
    with probe.probing(work) as drawn:
        own = stepper.layout.shared(drawn)
        try:
            partners = _partners(own, work.arrays, before, exported)
        except _Misfit as misfit:
            # Between 1.x and 2.0 that may be one more layout, and so is no proof of a fault.
            is_fault = is_same_work and exported.is_gluon_2 == compat.GLUON_2
            return ValueComparison("differ" if is_fault else "not compared", str(misfit))
        if any(is_float(own[a].dtype) != is_float(before[b].dtype) for a, b in partners.items()):
            return ValueComparison("not compared", "one side computes with integers, the other with floats")
        state = {name: np.asarray(before[other], own[name].dtype) for name, other in partners.items()}
        step = functools.partial(_renamed_effects, stepper, state, partners)
        try:
            ours = step(0)
            if exported.has_backward != work.has_backward:  # which has a verdict of its own
                ours = {key: values for key, values in ours.items() if key[0] != GRADIENT}
                theirs = {key: effect for key, effect in theirs.items() if key[0] != GRADIENT}
            _require_same_outputs(ours, theirs)
        except (_Misfit, Opaque) as misfit:
            return ValueComparison("differ" if is_same_work else "not compared", str(misfit))
        random = {key: load(effect.file) for key, effect in theirs.items() if effect.draws_file}
        if _is_one_draw(ours, random, exported.tolerance):  # then all else must follow from it, exactly
            random = {key: values for key, values in random.items() if key[0] == OUTPUT}
        draws = distributions.draws(step, random)
    judge = _Judge(max(exported.tolerance, work.hooks.tolerance), theirs, before, same_dtype)
    coarsest = {other: min(own[a].dtype, before[other].dtype, key=_width) for a, other in partners.items()}
    found = [judge.of(key, ours.get(key), draws.get(key), coarsest.get(key[1])) for key in {**theirs, **ours}]
    return _worst(found)


def _is_one_draw(ours: Effects, random: Effects, tolerance: float) -> bool:
    """Whether one seed gave both sides the same random outputs."""
    outputs = [(ours[key], values) for key, values in random.items() if key[0] == OUTPUT]
    return sum(values.size for _, values in outputs) >= _TELLING_SIZE and all(
        own.shape == values.shape and largest_error(own, values) <= tolerance for own, values in outputs
    )


def _width(dtype: Any) -> int:
    return int(dtype.itemsize)


def _renamed_effects(stepper: Stepper, state: Any, partners: Mapping[str, str], seed: int) -> Effects:
    effects = stepper.effects(state, seed)
    return {
        (kind, name if kind == OUTPUT else partners.get(name, name)): v for (kind, name), v in effects.items()
    }


def _partners(
    own: Mapping[str, Any], arrays: Any, before: Mapping[str, Any], exported: Exported
) -> dict[str, str]:
    """Matches shapes by name, or else in order."""
    partners: dict[str, str] = {}
    for noun, names in (("inputs", exported.arrays), ("weights", exported.weights)):
        ours = {name: values.shape for name, values in own.items() if (name in arrays) == (noun == "inputs")}
        theirs = {name: before[name].shape for name in names}
        order = list(ours) if set(ours) == set(theirs) else list(theirs)
        if list(ours.values()) != [theirs[name] for name in order]:
            lacking = [name for name in theirs if name not in ours] if set(ours) < set(theirs) else []
            detail = f": the candidate has no {lacking[0]}" if lacking else ""
            raise _Misfit(f"the two sides' {noun} do not correspond{detail}")
        partners.update(zip(ours, order))
    return partners


def _require_same_outputs(ours: Effects, theirs: Mapping[Key, Effect]) -> None:
    counts = [sum(kind == OUTPUT for kind, _ in keys) for keys in (ours, theirs)]
    if counts[0] != counts[1]:
        raise _Misfit(f"the candidate has {counts[0]} outputs, and the baseline {counts[1]}")
    for key in (key for key in theirs if key in ours):
        shape, expected = ours[key].shape, load(theirs[key].file).shape
        # MXNet 1.x has no scalars: a full reduction has the shape (1,).
        is_alike = (shape or (1,)) == (expected or (1,))
        if not (is_alike if theirs[key].has_fixed_shape else len(shape) == len(expected)):
            raise _Misfit(f"{title(key)} has the shape {shape}, and in the baseline {expected}")


class _Judge:
    def __init__(
        self, tolerance: float, theirs: Mapping[Key, Effect], before: Mapping[str, Any], same_dtype: bool
    ) -> None:
        self._tolerance, self._theirs, self._before, self._same_dtype = tolerance, theirs, before, same_dtype

    def of(self, key: Key, actual: Any, draws: Any, dtype: Any) -> ValueComparison:
        """`actual` is None where only the baseline has this effect. `dtype` is that of a changed array."""
        kind, effect = key[0], self._theirs.get(key)
        if kind != CHANGE and (actual is None or effect is None):
            return ValueComparison(
                "differ", f"the {'baseline' if effect is None else 'candidate'} lacks {title(key)}"
            )
        expected = np.zeros(actual.shape) if effect is None else load(effect.file)
        actual = np.zeros(expected.shape) if actual is None else actual
        if kind == OUTPUT and self._same_dtype and actual.dtype != expected.dtype:
            said = f"{title(key)} has the dtype {actual.dtype}, and in the baseline {expected.dtype}"
            return ValueComparison("differ", said)
        if effect and not effect.is_repeatable:
            return ValueComparison(
                "not compared", f"{title(key)} changes from call to call, even with one seed"
            )
        allowed = self._tolerance if is_float(actual.dtype) or is_float(expected.dtype) else 0.0
        if kind != OUTPUT:
            allowed = max(min(_SUM_SLACK * self._tolerance, 0.1), self._tolerance)
        if effect and effect.draws_file and draws is not None:
            departure = distributions.departure(draws, load(effect.draws_file), allowed)
            if departure:
                return ValueComparison("differ", f"{title(key)} is random, but {departure}")
            return ValueComparison("agree", compared=["distributions"])
        error = largest_error(actual, expected)
        if math.isinf(error):
            said = f"{title(key)} has NaN or infinite values on one side only"
            return ValueComparison("differ", said, where=where(title(key), actual, expected, allowed))
        forgiven: tuple[Any, ...] = ()
        if error > allowed > 0 or (effect and effect.doubt_file):
            forgiven = self._noise(kind), self._granted(key, expected, dtype)
            error = largest_error(actual, expected, *forgiven)
        if not error and actual.dtype.kind == expected.dtype.kind == "i":
            is_sure = load(effect.doubt_file).ravel() == 0 if effect and effect.doubt_file else True
            if np.any((actual.ravel() != expected.ravel()) & is_sure):
                error = float(np.finfo(np.float64).eps)  # too small a difference for a float to hold
        if error <= allowed:
            return ValueComparison("agree", None, error, allowed, [_NOUNS.get(kind, "state")])
        said = (
            f"{title(key)} is off by {error:.2g} relative to the baseline, and the tolerance is {allowed:.2g}"
        )
        place = where(title(key), actual, expected, allowed, *forgiven)
        return ValueComparison("differ", said, error, allowed, where=place if place.count else None)

    def _noise(self, kind: str) -> float:
        """A true gradient of zero (a bias before a norm) is rounding noise the size of its neighbours'."""
        neighbours = [effect for effect in self._theirs.values() if effect.kind == kind != OUTPUT]
        return 1e-2 * max((rms(load(effect.file)) for effect in neighbours), default=0.0)

    def _granted(self, key: Key, expected: Any, dtype: Any) -> Any:
        """For each element, what the baseline itself is unsure of."""
        effect, before = self._theirs.get(key), self._before.get(key[1])
        granted = _DOUBT_MARGIN * load(effect.doubt_file) if effect and effect.doubt_file else None
        if key[0] != CHANGE or before is None or before.shape != expected.shape or not is_float(dtype):
            return granted
        rounding = _ROUNDINGS * float(np.finfo(dtype).eps) * np.abs(np.nan_to_num(before, True, 0, 0, 0))
        return rounding if granted is None else rounding + granted


def _worst(found: list[ValueComparison]) -> ValueComparison:
    if not found:
        return ValueComparison("not compared", "forward() returns nothing, and changes no array")
    differing = [each for each in found if each.status == "differ"]
    if differing:
        return max(differing, key=lambda each: math.inf if each.error is None else each.error)
    worst = max(found, key=lambda each: (each.status != "agree", each.error is not None, each.error or 0.0))
    worst.compared = list(dict.fromkeys(noun for each in found for noun in each.compared))
    return worst
