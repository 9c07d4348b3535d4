"""The loss and the optimizer that make a benchmark a training step."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any, Callable, Mapping

from gluonbench.common.errors import UsageError, unknown
from gluonbench.worker.arrays import members
from gluonbench.worker.arrays.arguments import first_fitting
from gluonbench.worker.runtimes.compat import mx

LABEL = "label"
# These are attributes of the benchmark, so they are cast, hybridized and restarted like the author's own.
LOSS, _TRAINER = "__gluonbench_loss__", "__gluonbench_trainer__"


@dataclass(frozen=True)
class Training:
    optimizer: Any  # a name, an Optimizer or a Trainer
    parameters: Mapping[str, Any]

    def with_loss(self, forward: Callable[[], Any], benchmark: Any) -> Callable[[], Any]:
        loss, labels = getattr(benchmark, LOSS), members.flatten(getattr(benchmark, LABEL, None))
        if isinstance(loss, mx.gluon.loss.Loss) and not labels:
            raise UsageError(f"{type(loss).__name__} needs a label. Keep one in self.{LABEL}.")
        _, *given = first_fitting(loss, [None, *labels], [None, getattr(benchmark, LABEL, None)])
        return lambda: loss(forward(), *given)

    def update_call(self, benchmark: Any) -> Callable[[], Any]:
        if _TRAINER not in vars(benchmark):
            setattr(benchmark, _TRAINER, self._trainer(benchmark))
        batch = next((len(array) for array in members.arrays(benchmark).values() if array.ndim), 1)
        # A layer that forward() never calls has a stale gradient.
        return functools.partial(getattr(benchmark, _TRAINER).step, batch, ignore_stale_grad=True)

    def _trainer(self, benchmark: Any) -> Any:
        if isinstance(self.optimizer, mx.gluon.Trainer):
            return self.optimizer
        learning = [each for each in members.parameters(benchmark).values() if each.grad_req != "null"]
        if not learning:
            raise UsageError(
                "it has no weights to update. Keep the block in an attribute, such as self.block."
            )
        return mx.gluon.Trainer(learning, make_optimizer(self.optimizer, **self.parameters))


def make_optimizer(optimizer: Any, **parameters: Any) -> Any:
    if not isinstance(optimizer, str):
        return optimizer
    known = sorted(mx.optimizer.Optimizer.opt_registry)
    if optimizer.lower() not in known:
        raise unknown("optimizer", optimizer, known)
    return mx.optimizer.create(optimizer, **parameters)


def update_of_arrays(optimizer: str, arrays: list[Any]) -> Callable[[], None]:
    """Returns the update for a graph, whose weights are plain arrays. It is one call, as in a Trainer."""
    updater = mx.optimizer.get_updater(make_optimizer(optimizer))
    return functools.partial(updater, list(range(len(arrays))), [array.grad for array in arrays], arrays)
