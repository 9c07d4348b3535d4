"""Autograd's own functions. A call returns the gradient of the second of two equal steps."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from gluonbench.catalog.builders.routine import routine
from gluonbench.catalog.inputs import matrix
from gluonbench.worker.runtimes.compat import mx


def _gradient(name: str, step: Callable[[Any], None], reference: Callable[[Any], Any]) -> Any:
    def twice(_: None, data: Any) -> Any:
        variable = data.copy()
        variable.attach_grad()
        for _step in range(2):
            step(variable)
        return variable.grad

    return routine(f"autograd.{name}", matrix(), call=twice, reference=reference)


def _backward(x: Any) -> None:
    with mx.autograd.record():
        y = x * x
    y.backward(retain_graph=True)
    y.backward(x.detach() * 3)


def _detach(x: Any) -> None:
    with mx.autograd.record():
        y = x * (x * 3).detach()
    y.backward()


def _pause(x: Any) -> None:
    with mx.autograd.record():
        with mx.autograd.pause():
            constant = x * 3
        y = x * constant * x
    y.backward()


def _grad(x: Any) -> None:
    with mx.autograd.record():
        y = mx.nd.sin(x)
        y = y + 2 * mx.autograd.grad(y, [x], create_graph=True)[0]
    y.backward()


class _Square(mx.autograd.Function):
    def forward(self, x: Any) -> Any:
        self.save_for_backward(x)
        return x * x

    def backward(self, head: Any) -> Any:
        return head * self.saved_tensors[0] * 5  # not the true slope, so that it shows if this is skipped


def _function(x: Any) -> None:
    with mx.autograd.record():
        y = _Square()(x) * 2
    y.backward()


def _modes(_: None, ctx: Any) -> Any:
    """Returns whether autograd records and trains within each scope, and after them all."""
    autograd, seen = mx.autograd, []
    for outer in (autograd.record, autograd.pause):
        for inner in (autograd.record, autograd.pause, autograd.train_mode, autograd.predict_mode):
            with outer():
                with inner():
                    seen.append([autograd.is_recording(), autograd.is_training()])
                seen.append([autograd.is_recording(), autograd.is_training()])
    return mx.nd.array(seen, ctx)


def _expected_modes() -> Any:
    return np.array(
        [each for on in (1, 0) for inner in ([1, 1], [0, 0], [on, 1], [on, 0]) for each in (inner, [on, on])]
    )


BENCHMARKS = [
    _gradient("backward", _backward, lambda data: 6 * data**2),
    _gradient("detach", _detach, lambda data: 3 * data),
    _gradient("pause", _pause, lambda data: 6 * data**2),
    _gradient("grad", _grad, lambda data: np.cos(data) - 2 * np.sin(data)),
    _gradient("Function", _function, lambda data: 10 * data),
    routine("autograd.record", {}, call=_modes, reference=_expected_modes),
]
