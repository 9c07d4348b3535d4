"""Checks gradients against finite differences of a benchmark's NumPy reference."""

from __future__ import annotations

import functools
import itertools
import math
from typing import Any, Callable, Iterator

import numpy as np

from gluonbench.worker.arrays.random_values import generator
from gluonbench.worker.runtimes.compat import to_host
from gluonbench.worker.timing.workload import Workload
from gluonbench.worker.values.comparison import Mismatch
from gluonbench.worker.values.magnitudes import chunks, find_masks, rms

# One sign that rounding flips at a kink (ReLU, max) already moves a projected gradient by 1/sqrt(size).
GRADIENT_SLACK = 20
_FINITE_DIFFERENCE_ERROR = 1e-5
# Relative to the array. A longer one is tried if the outputs are too large to show the shorter one.
_STEPS = (1e-7, 1e-5, 1e-3)
_ROUNDING = 1e-15  # of the reference's outputs
_NOISE_MARGIN = 10
_SMALL_CASE = 100_000  # elements
_DIRECTIONS_FOR_THE_SIZE = 6


class GradientCheck:
    """`reference` gives the outputs for arrays by name. `arrays` are the step's inputs and weights."""

    def __init__(
        self, work: Workload, reference: Callable[[Any], list[Any]], arrays: dict[str, Any], tolerance: float
    ) -> None:
        self._reference, self._arrays = reference, arrays
        self._loss = functools.partial(work.hooks.loss, work.benchmark)
        self._has_loss = self._loss(arrays) is not None
        work.reset()  # a backward pass may have overwritten its head gradient
        self._heads = {index: to_host(head) for index, head in (work.heads or {}).items()}
        self.allowed = min(max(tolerance * GRADIENT_SLACK, _FINITE_DIFFERENCE_ERROR), max(0.1, tolerance))
        self.error = 0.0  # the largest so far

    def require_right(self, gradients: dict[str, Any], noise_of: Callable[[str], float]) -> None:
        """Raises Mismatch unless each gradient predicts how the reference changes along a few directions.

        `noise_of` gives the norm by which a gradient moves when the inputs move by a few roundings. A
        gradient that is truly zero, as for a bias before a norm, is nothing but such noise.
        """
        largest = max(map(_norm, [*gradients.values(), *self._heads.values()]))
        for name, gradient in ((name, each) for name, each in gradients.items() if each.size):
            error = self._error(name, gradient, _STEPS[0])
            if error > self.allowed:
                noise = _NOISE_MARGIN * noise_of(name)
                retries = (
                    self._error(name, gradient, step, noise, self.allowed * largest) for step in _STEPS
                )
                error = next((each for each in retries if each <= self.allowed), error)
            if error > self.allowed:
                self.error = max(error, self._size_of_error(name, gradient))
                raise Mismatch(
                    f"the gradient of {name} is off by {self.error:.2g} relative to the reference, "
                    f"and the tolerance is {self.allowed:.2g}"
                )
            self.error = max(self.error, error)

    def require_flat(self, gradients: dict[str, Any]) -> None:
        """Checks a backward pass that writes only zeros, which is right only for a step function."""
        for name, gradient in gradients.items():
            direction = _direction(name, 0, gradient.shape)
            # Twice the step gives twice the change along a slope, and not across a jump.
            once, twice = (self._slope(name, length * direction, _STEPS[0])[0] for length in (1, 2))
            if once and math.isclose(2 * once, twice, rel_tol=1e-4):
                raise Mismatch(f"the gradient of {name} is all zeros, but the reference has a slope")

    def _error(
        self, name: str, gradient: Any, step: float, noise: float = 0.0, most_slack: float = 0.0
    ) -> float:
        """Returns the largest error over the directions, beyond what noise and rounding explain."""
        norm, errors = _norm(gradient), [0.0]
        for direction in self._directions(name, gradient):
            slope, rounding = self._slope(name, direction, step)
            predicted = float(np.sum(gradient * direction))
            if not math.isfinite(slope):
                raise Mismatch(f"the reference has no finite slope along {name}")
            # Along the gradient itself, its noise adds up, and does not average out.
            slack = min(noise + rounding, most_slack) * max(1.0, abs(predicted) / (norm or 1.0))
            if abs(predicted - slope) > slack:
                is_own = abs(predicted) > 0.999 * norm * _norm(direction)
                scale = (abs(slope) if is_own else 0.0) or max(norm, abs(slope))
                errors.append((abs(predicted - slope) - slack) / scale)
        return max(errors)

    def _directions(self, name: str, gradient: Any) -> Iterator[Any]:
        """Yields random directions, and the gradient's own, along which a wrong factor cannot hide."""
        is_small = sum(values.size for values in self._arrays.values()) < _SMALL_CASE
        for number in range(2 if is_small else 1):
            yield _direction(name, number, gradient.shape)
        if gradient.any():
            yield gradient.astype(np.float64) / rms(gradient)

    def _size_of_error(self, name: str, gradient: Any) -> float:
        """Estimates the norm of the error over that of the right gradient. For a wrong factor it is exact."""
        directions = (_direction(name, number, gradient.shape) for number in range(_DIRECTIONS_FOR_THE_SIZE))
        pairs = np.array([(np.sum(gradient * d), self._slope(name, d, _STEPS[0])[0]) for d in directions])
        return _norm(pairs[:, 0] - pairs[:, 1]) / (_norm(pairs[:, 1]) or _norm(pairs[:, 0]) or 1.0)

    def _slope(self, name: str, direction: Any, step: float) -> tuple[float, float]:
        """Returns the reference's slope along a direction in one array, and its error through rounding."""
        values = self._arrays[name]
        is_mask = find_masks(values)
        if is_mask.all() or not is_mask.any():
            return self._central_difference(name, direction, step * _mean_size(values))
        # A step that can move a mask is far too long for the other values, so each part gets its own.
        slopes, roundings = zip(
            *(
                self._central_difference(name, direction * part, step * _mean_size(values[part]))
                for part in (is_mask, ~is_mask)
            )
        )
        return sum(slopes), sum(roundings)

    def _central_difference(self, name: str, direction: Any, step: float) -> tuple[float, float]:
        """Differentiates the same sum that the backward pass does."""
        values = self._arrays[name]
        moved = ({**self._arrays, name: np.asarray(values + sign * step * direction)} for sign in (1, -1))
        if self._has_loss:
            high, low = map(self._loss, moved)
            pieces: Any = [(np.ravel(high), np.ravel(low), np.ones(np.size(high)))]
        else:
            up, down = map(self._reference, moved)
            by_output = (zip(*map(chunks, (up[i], down[i], head))) for i, head in self._heads.items())
            pieces = itertools.chain(*by_output)
        change = size = 0.0
        for high, low, head in pieces:
            change += float((high - low) @ head)  # subtracted before summing, for precision
            size = math.hypot(size, _norm(high))
        return change / (2 * step), _ROUNDING * size / step


def _direction(name: str, number: int, shape: tuple[int, ...]) -> Any:
    return generator("direction", name, number).standard_normal(shape)


def _mean_size(values: Any) -> float:
    return float(np.abs(values).mean()) if values.any() else 1.0


def _norm(values: Any) -> float:
    return float(np.linalg.norm(np.asarray(values, np.float64).ravel()))
