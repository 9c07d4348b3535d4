"""Collects the effects of one step as NumPy arrays: its outputs, its gradients, and its changes of state."""

from __future__ import annotations

import numbers
import zlib
from dataclasses import dataclass
from typing import Any, Callable, Dict, Iterator, Mapping, Tuple

import numpy as np

from gluonbench.results.samples import Fingerprint
from gluonbench.worker.arrays import members, sparse
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.runtimes import failures
from gluonbench.worker.runtimes.compat import mx, to_host
from gluonbench.worker.timing.workload import Workload
from gluonbench.worker.values import comparison, probe
from gluonbench.worker.values.checksums import checksum
from gluonbench.worker.values.layouts import Layout

OUTPUT, GRADIENT, CHANGE, OPTIMIZER = "output", "gradient", "change", "optimizer state"
Key = Tuple[str, str]  # one of those kinds, and an output's position or an array's name
Effects = Dict[Key, Any]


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

    def effects(self, state: Mapping[str, Any], seed: int = 0) -> Effects:
        work, own = self.work, self.layout.own(state)
        try:
            with work.trainers.restarted():
                # A momentum shows only in the second step.
                for _ in range(2 if work.trainers.all else 1):
                    outputs = probe.evaluate(work, own, seed, _numeric_outputs, with_update=True)
                kept = work.trainers.states(work.parameters)
            gradients = _gradients(work)
            if work.train_mode and not (work.recorded or gradients):
                _update_running_statistics(work)
            after = {**members.arrays(work.benchmark), **work.weights()}
            after = {name: to_host(array) for name, array in after.items() if name in own}
        except NonNumericOutput:
            raise
        except (Exception, SystemExit) as error:
            raise StepError from error
        outputs = work.hooks.comparable(work.benchmark, outputs, own)
        found = {(OUTPUT, str(index)): np.asarray(values) for index, values in enumerate(outputs)}
        for name, values in self.layout.shared(gradients, are_gradients=True).items():
            found[GRADIENT, name] = values
        for name, values in self.layout.shared(after).items():
            if not comparison.is_identical(values, state[name]):
                found[CHANGE, name] = _change(state[name], values)
        for place, arrays in enumerate(kept):
            kind = f"{OPTIMIZER} {place}"
            found.update({(kind, name): values for name, values in self.layout.shared(arrays).items()})
        return found


def fingerprint(work: Workload, with_inputs: bool) -> Fingerprint:
    """Returns checksums of one more step on the timed arrays, by which processes can be compared."""
    work.reset()
    inputs = checksum(map(sparse.stored, work.state().values())) if with_inputs else None
    try:
        outputs = probe.evaluate(work, None, 0, _numeric_outputs)
    except NonNumericOutput:
        outputs = []
    others = [*_gradients(work, sparse.stored).values(), *map(sparse.stored, work.overwritten())]
    floats = [values for values in [*outputs, *others] if is_float(values.dtype)]
    is_finite = all(np.isfinite(values).all() for values in floats)
    return Fingerprint(checksum(outputs), checksum(others), is_finite, inputs)


def _gradients(work: Workload, read: Callable[[Any], Any] = to_host) -> dict[str, Any]:
    """Returns the gradients that the step wrote, also where forward() ran the backward pass itself."""
    if work.recorded and not work.has_backward:
        return {}
    found = {name: read(gradient) for name, gradient in work.gradients().items()}
    return found if work.recorded or any(values.any() for values in found.values()) else {}


def _update_running_statistics(work: Workload) -> None:
    """Runs a backward pass, since on the CPU BatchNorm updates its running statistics only there."""
    if not any("running_" in name for name in work.parameters):
        return
    try:
        with work.ctx, mx.autograd.record():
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
    return list(_arrays_in(returned))


def _arrays_in(value: Any) -> Iterator[Any]:
    """Yields the numbers in whatever forward() returned. Text becomes a checksum."""
    items = list(value.values()) if isinstance(value, Mapping) else value
    is_sequence = isinstance(items, (list, tuple))
    if isinstance(value, mx.nd.NDArray):
        yield to_host(value)
    elif isinstance(value, (str, bytes)):
        yield np.array([zlib.crc32(ascii(value).encode())])
    elif is_sequence and not (items and all(isinstance(item, numbers.Number) for item in items)):
        for item in items:
            yield from _arrays_in(item)
    elif value is not None:
        is_numeric = is_sequence or isinstance(items, (numbers.Number, np.ndarray, np.generic))
        array = np.array(items) if is_numeric else None
        if array is None or array.dtype.kind not in "biufc":
            raise NonNumericOutput(
                f"forward() returns something that is not made of numbers: a {type(value).__name__}"
            )
        yield np.stack([array.real, array.imag], axis=-1) if array.dtype.kind == "c" else array
