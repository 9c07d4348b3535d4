"""A training loop as users write it, with Gluon's public calls and their defaults, and none of ours."""

from __future__ import annotations

import os
import tempfile
from typing import Any, Mapping, Sequence

from gluonbench.catalog import limits
from gluonbench.catalog.builders.routine import routine
from gluonbench.catalog.references import fitting
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import vary
from gluonbench.common.tolerance import TOLERANCES
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx

_HIDDEN = 5  # dense layers after the first, which gives the network more than ten children


def _network(width: int, contexts: Sequence[Any], hybridize: bool) -> Any:
    """Returns Dense and BatchNorm, and then tanh and Dense in turns. The first call fixes its shapes."""
    nn = mx.gluon.nn
    network = nn.HybridSequential()
    network.add(nn.Dense(width, use_bias=False), nn.BatchNorm())
    for _ in range(_HIDDEN):
        network.add(nn.Activation("tanh"), nn.Dense(width))
    network.initialize(mx.init.Constant(1 / width), contexts)
    network.hybridize(hybridize)
    return network


def _dense_layers(network: Any) -> list[Any]:
    return [layer for layer in network if isinstance(layer, mx.gluon.nn.Dense)]


def _set_grad_req(network: Any, pattern: str, grad_req: str) -> None:
    chosen = network.collect_params(pattern)
    if not compat.GLUON_2:
        return chosen.setattr("grad_req", grad_req)
    for parameter in chosen.values():
        parameter.grad_req = grad_req


def _new_trainer(network: Any, parameters: Mapping[str, Any]) -> Any:
    """Also sets what a checkpoint does not hold."""
    _dense_layers(network)[0].weight.lr_mult = fitting.FIRST_LR_MULT
    if parameters["accumulate"]:
        _set_grad_req(network, ".*(weight|bias|gamma|beta)", "add")
    if parameters["freeze_biases"]:
        _set_grad_req(network, ".*bias", "null")
    schedule = mx.lr_scheduler.FactorScheduler(1, fitting.DECAY, base_lr=fitting.RATE)
    optimizer = mx.optimizer.SGD(learning_rate=fitting.RATE, momentum=fitting.MOMENTUM, lr_scheduler=schedule)
    weights = list(network.collect_params().values())  # up to 1.7, a Trainer would sort them by name
    return mx.gluon.Trainer(weights, optimizer, update_on_kvstore=False)


def _backward(network: Any, data: Any, label: Any, contexts: Sequence[Any]) -> None:
    loss = mx.gluon.loss.L2Loss()
    parts = [mx.gluon.utils.split_and_load(each, contexts) for each in (data, label)]
    with mx.autograd.record():
        losses = [loss(network(samples), labels) for samples, labels in zip(*parts)]
    for each in losses:
        each.backward()
    mx.nd.waitall()  # BatchNorm's backward pass writes its statistics, and a KVStore would not wait for that


def _resume(old: Any, old_trainer: Any, new: Any, new_trainer: Any, contexts: Sequence[Any]) -> None:
    with tempfile.TemporaryDirectory(prefix="gluonbench-") as folder:
        weights, states = (os.path.join(folder, name) for name in ("weights", "states"))
        old.save_parameters(weights)
        old_trainer.save_states(states)
        new.load_parameters(weights, contexts)
        new_trainer.load_states(states)


def _fit(_: None, data: Any, label: Any, weights: Any, parameters: Mapping[str, Any], ctx: Any) -> list[Any]:
    """Returns what each device predicts after the training, and its first and last weights."""
    contexts = [ctx, *(mx.cpu(ctx.device_id + index) for index in range(1, parameters["devices"]))]
    data, label, weights = map(compat.for_blocks, (data, label, weights))
    network = _network(data.shape[1], contexts, parameters["hybridize"])
    network.cast(data.dtype)
    for layer, values in zip(_dense_layers(network), weights):  # the last keeps the initializer's values
        layer.weight.set_data(values)
    if parameters["cast"]:
        network(data)
        network.cast(parameters["cast"])
        data, label = (each.astype(parameters["cast"]) for each in (data, label))
    trainer = _new_trainer(network, parameters)
    for step, rows in enumerate(fitting.batches(len(data), parameters)):
        if step == parameters["resume_after"]:
            old = network, trainer
            network = _network(data.shape[1], contexts, parameters["hybridize"])
            network(data)
            trainer = _new_trainer(network, parameters)
            _resume(*old, network, trainer, contexts)
        for _pass in range(2 if parameters["accumulate"] else 1):
            _backward(network, data[rows], label[rows], contexts)
        trainer.step(rows.stop - rows.start)
        if parameters["accumulate"]:
            (network if compat.GLUON_2 else network.collect_params()).zero_grad()
        if parameters["idle_step"]:
            trainer.step(1, ignore_stale_grad=True)
    first, *_others, last = _dense_layers(network)
    return [
        array
        for each in contexts
        for array in (network(data.copyto(each)), first.weight.data(each), last.weight.data(each))
    ]


BENCHMARKS = [
    routine(
        "training.fit",
        {
            "data": Tensor((80, 256), (20, 4), {"low": -1.0, "high": 1.0}),
            "label": Tensor(lambda data: data, domain={"low": -1.0, "high": 1.0}),
            "weights": Tensor(
                lambda data: (_HIDDEN, data[1], data[1]),
                domain=lambda data: {"low": -2 * data[1] ** -0.5, "high": 2 * data[1] ** -0.5},
            ),
        },
        options={
            "batch_size": 32,
            "devices": 1,
            "hybridize": False,
            "accumulate": False,  # two backward passes for each step
            "freeze_biases": False,
            "idle_step": False,  # a step without new gradients follows each one
            "cast": None,  # a dtype that the network gets after its first call
            "resume_after": None,  # after so many steps, another network goes on from a checkpoint
        },
        smoke={"batch_size": 8},
        variants=[
            {"cast": "float64"},
            {"devices": 2, "hybridize": True},
            *vary(resume_after=2, devices=[1, 2]),
        ],
        call=_fit,
        refuses=limits.several_devices_refusal,
        reference=fitting.fitted,
        tolerance=TOLERANCES["float32"],  # MXNet's kernels take their settings in float32
        multiplies_matrices=True,
        remark="It makes a network, and trains it for one epoch",
    )
]
