"""The optimizers. A call takes a few steps through a new Trainer, with another gradient in each.

`weight` is cut by rows into `num_weights` weights, and `grad` holds a gradient for each step and device.
The arguments have the names of MXNet 2. Only those that are given are passed, so MXNet's defaults count.
"""

from __future__ import annotations

import os
import tempfile
from typing import Any, Mapping, Sequence

import numpy as np

from gluonbench.catalog import limits
from gluonbench.catalog.builders.routine import find_class, routine
from gluonbench.catalog.references import training
from gluonbench.catalog.row import Shape, Tensor
from gluonbench.common.errors import UsageError
from gluonbench.common.tolerance import TOLERANCES
from gluonbench.common.validation import require_count
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.runtimes.refusals import NOT_FLOAT32, Refusal

_OPTIONS = {
    "steps": 4,
    "num_weights": 8,
    "batch_size": 1,
    "lr_mult": 1.0,  # one number, or several that the weights take in turn
    "wd_mult": 1.0,
    "lr_factor": None,  # set_learning_rate() multiplies the rate by this after each step
    "sparse_grad": None,
    "devices": 1,
    "update_on_kvstore": None,
    "separate_update": None,  # allreduce_grads() and update() in place of step()
    "reload_after": None,  # after so many steps, a new Trainer goes on from the saved states
}
_HALF = {"dtype": "float16", "multi_precision": True, "learning_rate": 0.05}
_NAMES_IN_1 = {
    **{name: {"epsilon": "eps"} for name in ("AdaGrad", "GroupAdaGrad", "LARS")},
    "RMSProp": {"rho": "gamma1", "momentum": "gamma2"},
}
_REFUSALS = [
    Refusal("not supported in NumPy interface", "Gluon 2 has no sparse gradients"),
    Refusal(
        "Incompatible attr in node|must have the same type",
        "it keeps arrays in float32, whatever the weight's dtype",
        NOT_FLOAT32,
    ),
]


def _gradients_shape(weight: Shape, steps: int, devices: int, num_weights: int) -> Shape:
    for name, count in (("steps", steps), ("devices", devices), ("num_weights", num_weights)):
        require_count(name, count, least=1, optional=False)
    if len(weight) < 2 or num_weights > weight[0]:
        raise UsageError(f"weight needs two axes or more, and a row for each of the {num_weights} weights.")
    return (steps * devices, *weight)


def _with_empty_rows(values: Any, sparse_grad: bool) -> Any:
    """Clears a third of the rows, and others in each step, for a lazy update to skip."""
    if sparse_grad:
        for step, gradient in enumerate(values):
            gradient[step % 3 :: 3] = 0
    return values


class _Training:
    """Keeps its Parameters between calls, since making them takes longer than several steps."""

    def __init__(
        self, name: str, attributes: Mapping[str, Any], parameters: Mapping[str, Any], ctx: Any
    ) -> None:
        renamed = {} if compat.GLUON_2 else _NAMES_IN_1.get(name, {})
        given = {renamed.get(key, key): value for key, value in attributes.items()}
        self._group = None if compat.GLUON_2 else given.pop("aggregate_num", None)  # only an attribute in 1.x
        find_class(f"optimizer.contrib.{name}" if name == "GroupAdaGrad" else f"optimizer.{name}", given)
        schedule = given.get("lr_scheduler")
        is_complete = isinstance(schedule, Mapping) and "name" in schedule and "learning_rate" in given
        if schedule is not None and not is_complete:
            example = "{name: CosineScheduler, max_update: 4}"
            raise UsageError(f"lr_scheduler takes a mapping such as {example}, and needs a learning_rate.")
        self._name, self._given, self._parameters = name, given, parameters
        self._contexts = [ctx, *(mx.cpu(ctx.device_id + index) for index in range(1, parameters["devices"]))]
        self._stype = "row_sparse" if parameters["sparse_grad"] else "default"
        self._shape = None

    def _load(self, weight: Any) -> list[slice]:
        """Sets the Parameters to their first values, and returns the rows that each has."""
        parts = training.parts(len(weight), self._parameters)
        if weight.shape != self._shape:
            self._shape, self._weights = weight.shape, []
            for index, (rows, lr_mult, wd_mult) in enumerate(parts):
                sizes = {"shape": weight[rows].shape, "dtype": weight.dtype, "grad_stype": self._stype}
                self._weights.append(
                    mx.gluon.Parameter(f"w{index}", lr_mult=lr_mult, wd_mult=wd_mult, **sizes)
                )
                self._weights[-1].initialize(mx.init.Zero(), self._contexts)
        for parameter, (rows, _, _) in zip(self._weights, parts):
            parameter.set_data(compat.for_blocks(weight[rows]))
        return [rows for rows, _, _ in parts]

    def _new_trainer(self) -> Any:
        given, on_kvstore = dict(self._given), self._parameters["update_on_kvstore"]
        if "lr_scheduler" in given:
            given["lr_scheduler"] = _scheduler(given["learning_rate"], **given["lr_scheduler"])
        trainer = mx.gluon.Trainer(self._weights, self._name, given, update_on_kvstore=on_kvstore)
        if self._group is not None:
            trainer.optimizer.aggregate_num = self._group
        return trainer

    def run(
        self, weight: Any, grad: Any, steps: int, batch_size: int, parameters: Mapping[str, Any]
    ) -> list[Any]:
        """Returns the trained weights, with each device's copy."""
        parts, contexts = self._load(weight), self._contexts
        trainer, trained = self._new_trainer(), [each.data(ctx) for ctx in contexts for each in self._weights]
        for step in range(steps):
            if step == parameters["reload_after"]:
                trainer = _reloaded(trainer, self._new_trainer())
            gradients = [grad[step * len(contexts) + i].as_in_context(ctx) for i, ctx in enumerate(contexts)]
            heads = [gradient[rows] for gradient in gradients for rows in parts]
            if parameters["sparse_grad"]:
                heads = [head.tostype(self._stype) for head in heads]
            # A backward pass from the weights themselves only copies the heads into their gradients.
            mx.autograd.backward(trained, heads)
            if parameters["separate_update"]:
                trainer.allreduce_grads()
                trainer.update(batch_size)
            else:
                trainer.step(batch_size)
            if parameters["lr_factor"]:
                trainer.set_learning_rate(trainer.learning_rate * parameters["lr_factor"])
        mx.nd.waitall()  # a KVStore must outlive its work
        return trained


def _scheduler(learning_rate: float, name: str, **arguments: Any) -> Any:
    listed = {key: list(value) if isinstance(value, tuple) else value for key, value in arguments.items()}
    return find_class(f"lr_scheduler.{name}", listed)(base_lr=learning_rate, **listed)


def _reloaded(old: Any, new: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        old.save_states(os.path.join(folder, "states"))
        new.load_states(os.path.join(folder, "states"))
    return new


def _changes(outputs: list[Any], weight: Any, grad: Any, parameters: Mapping[str, Any]) -> list[Any]:
    """Returns how far the weights moved, since that can be far less than a weight's tolerance.

    A small share of each weight is left in, so that its rounding in the last few bits is no error.
    """
    share = 0.2 if parameters["dtype"] == "float16" else 0.01
    starts = [weight[rows].astype(np.float64) for rows, _, _ in training.parts(len(weight), parameters)]
    pairs = zip(outputs, starts * parameters["devices"])
    return [(end - (1 - share) * start).astype(end.dtype) for end, start in pairs]


def _schedule(name: str, **arguments: Any) -> dict[str, Any]:
    return {"learning_rate": 0.05, "lr_scheduler": {"name": f"{name}Scheduler", **arguments}}


def _optimizer(
    name: str,
    own: Mapping[str, Any],
    more: Sequence[Mapping[str, Any]] = (),
    lr_mult: float = 1.0,
    wd: float | None = 0.3,
    comparable: Any = _changes,
) -> Any:
    """Returns an optimizer's benchmark. `own` has a value other than the default for its own arguments.

    `more` are further variants. `lr_mult` lifts steps that would drown in rounding at the default rate.
    """
    unusual = {**own, **({"wd": wd} if wd else {}), "clip_gradient": 0.3, "batch_size": 4}
    unusual.update(lr_mult=(lr_mult, lr_mult / 2), wd_mult=(1.0, 2.0, 0.0))
    variants = [
        {**unusual, **_schedule("Factor", step=1, factor=0.7)},
        # Only tiny gradients show the default epsilon, and only weights near 0 show their steps.
        {"weight_initializer": "zeros", "rescale_grad": 1e-7, "begin_num_update": 100},
        {**own, **_HALF},
        {**unusual, "use_fused_step": False},
        *more,
    ]
    named = [key for variant in variants for key in variant]
    arguments = [key for key in named if key not in (*_OPTIONS, "dtype", "weight_initializer")]
    return routine(
        f"optimizer.{name}",
        {
            "weight": Tensor((2048, 256), (13, 8), {"distribution": "normal", "scale": 0.1}),
            "grad": Tensor(_gradients_shape, transform=_with_empty_rows),
        },
        dict.fromkeys(arguments),
        options={**_OPTIONS, "lr_mult": lr_mult},
        fixed={"name": name},
        smoke={"steps": 3, "num_weights": 2},
        variants=variants,
        make=_Training,
        call=_Training.run,
        refuses=limits.several_devices_refusal,
        refusals=_REFUSALS,
        reference=training.trained,
        comparable=comparable,
        tolerance=TOLERANCES["float32"],  # MXNet's kernels take their settings in float32, whatever the dtype
    )


_MOMENTUM = {"momentum": 0.8}
_BETAS = {"beta1": 0.7, "beta2": 0.9}
_MOMENTS = {**_BETAS, "epsilon": 0.01}
_BOUNDS: list[dict[str, Any]] = [{"lower_bound": 2.0}, {"upper_bound": 0.3}]
_SPARSE = {"sparse_grad": True, "clip_gradient": 0.3, "batch_size": 4}
_LAZY: list[dict[str, Any]] = [{**_SPARSE, "wd": 0.3}, {**_SPARSE, "wd": 0.3, "lazy_update": False}]
_GROUPS: list[dict[str, Any]] = [
    {"num_weights": 5, "aggregate_num": size, "wd": 0.3, "wd_mult": (1.0, 2.0)} for size in (1, 3)
]
_UNGROUPED = [
    {**bound, **precision, "aggregate_num": 1, "clip_gradient": 0.3}
    for bound in _BOUNDS
    for precision in ({}, _HALF)
]
_WARM_UP = {"warmup_steps": 3, "warmup_begin_lr": 0.01}
_SCHEDULES = [
    {**schedule, "steps": 9, "num_weights": 1}
    for schedule in (
        _schedule("Factor", step=2, factor=0.5, stop_factor_lr=0.01, **_WARM_UP),
        _schedule("MultiFactor", step=(4, 7), factor=0.5, warmup_mode="constant", **_WARM_UP),
        _schedule("Poly", max_update=7, pwr=3, final_lr=0.005, **_WARM_UP),
        {**_schedule("Factor", step=2, factor=0.9), "begin_num_update": 20},
        _schedule("Poly", max_update=7),
        _schedule("Cosine", max_update=7, final_lr=0.005, **_WARM_UP),
        _schedule("Cosine", max_update=7, warmup_steps=2),
    )
]
# What the Trainer does is the same for all optimizers, so one with a state and a count of steps shows it.
_TRAINER: list[dict[str, Any]] = [
    {"devices": 2, "update_on_kvstore": True, "batch_size": 4, "epsilon": 0.1},
    {"devices": 2, "update_on_kvstore": False, "lr_factor": 0.5},
    {"devices": 2, "update_on_kvstore": False, "separate_update": True, "batch_size": 4, "epsilon": 0.1},
    {"devices": 2, "sparse_grad": True},
    {"reload_after": 2, "lr_mult": (1.0, 0.5)},
    {"reload_after": 2, "devices": 2, "update_on_kvstore": True},
]
_SGD: list[dict[str, Any]] = [*_LAZY, *({**each, **_MOMENTUM} for each in (*_LAZY, *_GROUPS)), _HALF]
_LARGE_BATCHES = [
    {"batch_scale": 2, "warmup_strategy": strategy, "warmup_epochs": 2, "updates_per_epoch": 3, "steps": 6}
    for strategy in ("linear", "power2", "sqrt", "lars")
]

BENCHMARKS = [
    _optimizer("SGD", _MOMENTUM, [*_SGD, *_SCHEDULES]),
    _optimizer("ccSGD", _MOMENTUM),
    _optimizer("NAG", _MOMENTUM, [_MOMENTUM, {"momentum": 0.0, "wd": 0.3}, _HALF]),
    _optimizer("Signum", {**_MOMENTUM, "wd_lh": 0.2}, [{"momentum": 0.0, "wd": 0.3}]),
    _optimizer("SGLD", {}, [{"rescale_grad": 100.0}, {"wd": 50.0}], comparable=None),
    _optimizer("DCASGD", {"lamda": 20.0}, [_MOMENTUM], lr_mult=10.0),
    _optimizer(
        "LARS",
        {**_MOMENTUM, "eta": 0.002, "epsilon": 0.1},
        [*_SGD, {**_SPARSE, "epsilon": 0.1}, {**_MOMENTUM, **_SCHEDULES[0], "momentum_correction": False}],
        lr_mult=1000.0,
    ),
    _optimizer("LBSGD", _MOMENTUM, [*_LARGE_BATCHES, {"batch_scale": 2, "begin_epoch": 1, "num_epochs": 9}]),
    _optimizer("Adam", _MOMENTS, [*_LAZY, *_TRAINER]),
    _optimizer("AdamW", _MOMENTS, [{"correct_bias": False}]),
    _optimizer("AdaBelief", _MOMENTS, [{"correct_bias": False}]),
    _optimizer("Adamax", _BETAS, [{"epsilon": 0.01}]),
    _optimizer("Nadam", {**_MOMENTS, "schedule_decay": 0.5}, [{"num_weights": 1}]),
    _optimizer("FTML", _MOMENTS),
    _optimizer("LAMB", _MOMENTS, [*_BOUNDS, *_GROUPS, *_UNGROUPED, {"bias_correction": False}], lr_mult=20.0),
    _optimizer("LANS", _MOMENTS, [*_BOUNDS, *_GROUPS], lr_mult=20.0),
    _optimizer("AdaGrad", {"epsilon": 0.01}, [_SPARSE]),
    _optimizer("GroupAdaGrad", {"epsilon": 0.01}, [_SPARSE], wd=None),
    _optimizer("AdaDelta", {"rho": 0.7, "epsilon": 0.01}),
    _optimizer(
        "RMSProp",
        {"rho": 0.7, "epsilon": 0.01, "clip_weights": 0.15},
        [{"centered": True}, {"centered": True, "rho": 0.7, **_MOMENTUM, "wd": 0.3, "clip_weights": 0.15}],
    ),
    _optimizer("Ftrl", {"lamda1": 0.1, "beta": 0.5}),
]
