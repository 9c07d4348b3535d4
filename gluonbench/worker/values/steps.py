"""Collects the effects of one step as NumPy arrays: its outputs, its gradients, and its changes of state."""

from __future__ import annotations

import numbers
import time
import zlib
from dataclasses import dataclass, field
from typing import Any, Callable, Dict, Iterator, Mapping, Tuple

import numpy as np

from gluonbench.common.conditions import Conditions
from gluonbench.results.samples import Fingerprint
from gluonbench.worker.arrays import members, seeding, sparse
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.runtimes import compat, failures
from gluonbench.worker.runtimes.compat import mx, to_host
from gluonbench.worker.timing.workload import Workload
from gluonbench.worker.values import comparison, distributions, probe, states
from gluonbench.worker.values.checksums import checksum
from gluonbench.worker.values.layouts import Layout
from gluonbench.worker.values.magnitudes import typical_size

OUTPUT, GRADIENT, CHANGE, OPTIMIZER = "output", "gradient", "change", "optimizer state"
Key = Tuple[str, str]  # one of those kinds, and an output's position or key, or an array's name
Effects = Dict[Key, Any]
_SEED_OF_DRAWS = 100
_SLOW_STEP_S = 0.05


class StepError(Exception):
    """Wraps an error of the benchmark or of MXNet. Any other error while comparing is gluonbench's own."""


class NonNumericOutput(Exception):
    """Raised for an output that is not made of numbers."""


def title(key: Key) -> str:
    kind, name = key
    return f"output {name}" if kind == OUTPUT else f"the {kind} of {name}"


@dataclass
class Stepper:
    """Takes steps from a given state. States and effects are in the layout that both sides share."""

    work: Workload
    layout: Layout
    calls: int | None = None  # the baseline chooses how many of those in the conditions there is time for
    is_slow: bool = False  # likewise by the baseline's time for a step
    storages: dict[Key, str] = field(default_factory=dict)  # of the last step's sparse outputs and gradients

    def effects(self, state: Mapping[str, Any], seed: int = 0) -> Effects:
        """Of several calls, returns the effects of the first that departs from the one before."""
        started = time.process_time()
        first = self._effects(state, seed)
        if self.calls is None:
            step_s = time.process_time() - started
            self.calls, self.is_slow = probe.affordable_calls(self.work, step_s), step_s > _SLOW_STEP_S
        for _ in range(1, self.calls):
            later = self._effects(state, seed)
            if not _are_steady(later, first):
                return later
        return first

    def is_random(self, state: Mapping[str, Any], effects: Effects) -> bool:
        """Returns whether another seed gives other effects."""
        return not _are_steady(self.effects(state, 1), effects)

    def statistics(self, state: Mapping[str, Any], examples: Effects, names: Mapping[Key, Key]) -> Effects:
        """Summarizes many draws of the effects in `examples`. `names` gives their keys there.

        That takes up to 256 steps, which a slow case gets only once, in its plain situation.
        """

        def draw(seed: int) -> Effects:
            return {names.get(key, key): values for key, values in self._effects(state, seed).items()}

        if examples:
            seeding.seed_mxnet(_SEED_OF_DRAWS)
        with seeding.skipped():
            return distributions.summarize(
                draw, examples, self.is_slow and self.work.conditions != Conditions()
            )

    def noise(self, state: Mapping[str, Any], effects: Effects, tolerance: float) -> dict[Key, float]:
        """Returns how far the effects move when the state changes by little more than its rounding."""
        smooth, found = states.smooth_names(self.work, dict(state)), dict.fromkeys(effects, 0.0)
        for sign in (1, -1):
            moved = self._effects(states.nudged(dict(state), smooth, sign * states.NOISE_STEP * tolerance), 0)
            for key in (key for key in effects if key in moved and moved[key].shape == effects[key].shape):
                found[key] = max(found[key], typical_size(_change(effects[key], moved[key])))
        return found

    def _outputs(self, returned: Any) -> dict[str, Any]:
        named = dict(_named_values(returned))
        self.storages = {(OUTPUT, name): v.stype for name, v in named.items() if sparse.is_sparse(v)}
        return {name: _as_array(value) for name, value in named.items()}

    def _effects(self, state: Mapping[str, Any], seed: int) -> Effects:
        work, own = self.work, self.layout.own(state)
        try:
            with work.trainers.restarted():
                # A momentum shows only in the second step.
                for _ in range(2 if work.trainers.all else 1):
                    outputs = probe.evaluate(work, own, seed, self._outputs, with_update=True)
                kept = work.trainers.states(work.parameters)
            gradients = _of_one_step(work, _gradients(work))
            held = {name: each for name, each in work.gradients().items() if name in gradients}
            self.storages.update({(GRADIENT, n): v.stype for n, v in held.items() if sparse.is_sparse(v)})
            if work.train_mode and not (work.recorded or gradients):
                _update_running_statistics(work)
            after = {**members.arrays(work.benchmark), **work.weights()}
            after = {name: to_host(array) for name, array in after.items() if name in own}
        except NonNumericOutput:
            raise
        except (Exception, SystemExit) as error:
            raise StepError from error
        canonical = work.hooks.comparable(work.benchmark, list(outputs.values()), own)
        names = outputs if len(canonical) == len(outputs) else map(str, range(len(canonical)))
        found = {(OUTPUT, name): np.asarray(values) for name, values in zip(names, canonical)}
        for name, values in self.layout.shared(gradients, are_gradients=True).items():
            found[GRADIENT, name] = values
        for name, values in self.layout.shared(after).items():
            if not comparison.is_identical(values, state[name]):
                found[CHANGE, name] = _change(state[name], values)
        for place, arrays in enumerate(kept):
            kind = f"{OPTIMIZER} {place}"
            found.update({(kind, name): values for name, values in self.layout.shared(arrays).items()})
        return found


def _are_steady(later: Effects, first: Effects) -> bool:
    return later.keys() == first.keys() and all(comparison.is_steady(later[key], first[key]) for key in first)


def fingerprint(work: Workload) -> Fingerprint:
    """Returns checksums of one more step on the timed arrays, by which processes can be compared."""
    try:
        outputs = probe.evaluate(work, None, 0, _numeric_outputs)
    except NonNumericOutput:
        outputs = []
    others = [*_gradients(work, sparse.stored).values(), *map(sparse.stored, work.overwritten())]
    floats = [values for values in [*outputs, *others] if is_float(values.dtype)]
    is_finite = all(np.isfinite(values).all() for values in floats)
    return Fingerprint(checksum(outputs), checksum(others), is_finite)


def _gradients(work: Workload, read: Callable[[Any], Any] = to_host) -> dict[str, Any]:
    """Returns the gradients that the step wrote, also where forward() ran the backward pass itself."""
    if work.recorded and not work.has_backward:
        return {}
    found = {name: read(gradient) for name, gradient in work.gradients().items()}
    return found if work.recorded or any(values.any() for values in found.values()) else {}


def _of_one_step(work: Workload, gradients: dict[str, Any]) -> dict[str, Any]:
    """Halves what the situation `add` has doubled, so that it can be compared with a step that writes."""
    doubled = probe.added_twice(work) if work.conditions.adds else []
    return {
        name: values / 2 if name in doubled and is_float(values.dtype) else values
        for name, values in gradients.items()
    }


def _update_running_statistics(work: Workload) -> None:
    """Runs a backward pass, since on the CPU BatchNorm updates its running statistics only there."""
    if not any("running_" in name for name in work.parameters):
        return
    try:
        with compat.default_context(work.ctx), mx.autograd.record():
            outputs = members.flatten(work.forward())
        mx.autograd.backward(outputs)
        work.wait()
    except mx.base.MXNetError:  # it has no backward pass, and so they never change
        failures.drain()


def _change(before: Any, after: Any) -> Any:
    """Returns the difference, since an update can be far smaller than the tolerance of its weight."""
    if before.shape != after.shape:
        return after
    with np.errstate(invalid="ignore"):
        return np.where(after == before, 0, after.astype(np.float64) - before)


def _numeric_outputs(returned: Any) -> list[Any]:
    return [_as_array(value) for _, value in sorted(_named_values(returned), key=lambda pair: pair[0])]


def _named_values(returned: Any) -> list[tuple[str, Any]]:
    """Returns the parts of whatever forward() returned, each under its key, or else its position."""
    return [(key or str(place), value) for place, (key, value) in enumerate(_parts(returned))]


def _parts(value: Any, path: str = "", has_key: bool = False) -> Iterator[tuple[str, Any]]:
    is_sequence = isinstance(value, (list, tuple))
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _parts(item, f"{path}[{key!r}]", True)
    elif is_sequence and not (value and all(isinstance(item, numbers.Number) for item in value)):
        for place, item in enumerate(value):
            yield from _parts(item, f"{path}[{place}]", has_key)
    elif value is not None:
        yield path if has_key else "", value


def _as_array(value: Any) -> Any:
    """Text becomes a checksum, and a complex number a pair."""
    if isinstance(value, mx.nd.NDArray):
        return to_host(value)
    if isinstance(value, (str, bytes)):
        return np.array([zlib.crc32(ascii(value).encode())])
    is_numeric = isinstance(value, (list, tuple, numbers.Number, np.ndarray, np.generic))
    array = np.array(value) if is_numeric else None
    if array is None or array.dtype.kind not in "biufc":
        raise NonNumericOutput(
            f"forward() returns something that is not made of numbers: a {type(value).__name__}"
        )
    return np.stack([array.real, array.imag], axis=-1) if array.dtype.kind == "c" else array
