"""Several steps of each optimizer, with its documented defaults and a schedule for the learning rate.

As in updates.py, a rule returns the new weight and then the new states, which begin at zero.
"""

from __future__ import annotations

import inspect
import itertools
import math
from types import SimpleNamespace as Settings
from typing import Any, Mapping

import numpy as np

from gluonbench.catalog.references import updates
from gluonbench.catalog.references.updates import average, decayed, scaled
from gluonbench.worker.runtimes.compat import GLUON_2
from gluonbench.worker.values.distributions import Moments


def parts(length: int, parameters: Mapping[str, Any]) -> list[tuple[slice, float, float]]:
    """Returns each weight's rows, with its lr_mult and wd_mult."""
    count = parameters["num_weights"]
    rows = [slice(length * index // count, length * (index + 1) // count) for index in range(count)]
    factors = (itertools.cycle(np.ravel(parameters[key]).tolist()) for key in ("lr_mult", "wd_mult"))
    return list(zip(rows, *factors))


def trained(weight: Any, grad: Any, name: str, parameters: Mapping[str, Any]) -> list[Any] | None:
    """Returns the weights after all steps, once for each device."""
    if name == "LBSGD" and (parameters["batch_scale"] or parameters["warmup_strategy"]):
        return None  # MXNet documents no rule for these
    rule, defaults = _OPTIMIZERS[name]
    states = len(inspect.signature(rule).parameters) - 3
    given = {key: value for key, value in parameters.items() if value is not None}
    s = Settings(**{**_DEFAULTS, **defaults, **given})
    s.rescale_grad /= s.batch_size
    gradients, wd, found = grad.reshape(s.steps, s.devices, *weight.shape).sum(axis=1), s.wd, []
    for rows, lr_mult, wd_mult in parts(len(weight), parameters):
        arrays = [weight[rows], *np.zeros((states, *weight[rows].shape))]
        s.wd, s.lr = wd * wd_mult, None
        for t, gradient in enumerate(gradients[:, rows], s.begin_num_update + 1):
            rate = _scheduled(t, s.learning_rate, **s.lr_scheduler) if s.lr_scheduler else s.learning_rate
            rate *= s.lr_factor ** (t - s.begin_num_update - 1)
            s.t, s.last_lr, s.lr = t, s.lr, lr_mult * rate
            stepped = rule(s, arrays[0], gradient, *arrays[1:])
            if s.sparse_grad and s.lazy_update:
                has_gradient = gradient.any(axis=tuple(range(1, gradient.ndim)), keepdims=True)
                stepped = [np.where(has_gradient, new, old) for new, old in zip(stepped, arrays)]
            arrays = stepped
        found.append(Moments(*arrays) if rule is _sgld else arrays[0])
    return found * s.devices


def _scheduled(t: int, base: float, name: str, warmup_steps: int = 0, **given: Any) -> float:
    if t < warmup_steps:
        first = given.get("warmup_begin_lr", 0)
        return first if given.get("warmup_mode") == "constant" else first + (base - first) * t / warmup_steps
    factor, last = given.get("factor", 1), given.get("final_lr", 0)
    if name == "FactorScheduler":
        return max(base * factor ** ((t - 1) // given["step"]), given.get("stop_factor_lr", 1e-8))
    if name == "MultiFactorScheduler":
        return base * factor ** sum(t > step for step in given["step"])
    done = min(1, (t - warmup_steps) / (given["max_update"] - warmup_steps))
    left = (
        (1 - done) ** given.get("pwr", 2) if name == "PolyScheduler" else (1 + math.cos(math.pi * done)) / 2
    )
    return last + (base - last) * left


def _with(s: Settings, **changes: Any) -> Settings:
    return Settings(**{**vars(s), **changes})


def _corrected_rate(s: Settings) -> float:
    return s.lr * math.sqrt(1 - s.beta2**s.t) / (1 - s.beta1**s.t) if s.correct_bias else s.lr


def _root(s: Settings, squares: Any) -> Any:
    return np.sqrt(squares) + s.epsilon if GLUON_2 else np.sqrt(squares + s.epsilon)


def _trusted(s: Settings, weight: Any, direction: Any) -> Any:
    """Returns the direction at the length of the weight."""
    length, own = np.clip(np.linalg.norm(weight), s.lower_bound, s.upper_bound), np.linalg.norm(direction)
    return direction * (length / own if length and own else 1)


def _signum(s: Settings, weight: Any, grad: Any, mom: Any) -> list[Any]:
    return updates.signum(s, weight, grad, mom) if s.momentum else [*updates.signsgd(s, weight, grad), mom]


def _sgld(s: Settings, weight: Any, grad: Any, variance: Any) -> list[Any]:
    """Returns the mean and the variance of the new weight."""
    kept = 1 - s.lr / 2 * s.wd
    return [kept * weight - s.lr / 2 * scaled(s, grad), kept**2 * variance + s.lr]


def _dcasgd(s: Settings, weight: Any, grad: Any, mom: Any) -> list[Any]:
    """The momentum is also the weight's last move, for which the gradient is compensated."""
    plain = scaled(s, grad)
    grad = plain + s.wd * weight
    mom = s.momentum * mom - s.lr * (grad + s.lamda * (grad if GLUON_2 else plain) ** 2 * mom)
    return [weight + mom, mom]


def _lars(s: Settings, weight: Any, grad: Any, mom: Any) -> list[Any]:
    rate = updates.lars(_with(s, eps=s.epsilon), s.lr, np.sum(weight**2), np.sum(grad**2), s.wd)
    correction = s.lr / s.last_lr if s.momentum_correction and s.last_lr else 1
    return updates.sgd_mom(_with(s, lr=rate, momentum=s.momentum * correction), weight, grad, mom)


def _adam(s: Settings, weight: Any, grad: Any, mean: Any, var: Any) -> list[Any]:
    return updates.adam(_with(s, lr=_corrected_rate(s)), weight, grad, mean, var)


def _adamw(s: Settings, weight: Any, grad: Any, mean: Any, var: Any) -> list[Any]:
    moved, mean, var = _adam(_with(s, wd=0), weight, grad, mean, var)
    return [moved - _corrected_rate(s) * s.wd * weight, mean, var]


def _adabelief(s: Settings, weight: Any, grad: Any, mean: Any, var: Any) -> list[Any]:
    grad = decayed(s, weight, grad, s.clip_gradient)
    mean = average(mean, grad, s.beta1)
    var = average(var, (grad - mean) ** 2, s.beta2) + s.epsilon
    return [weight - _corrected_rate(s) * mean / _root(s, var), mean, var]


def _adamax(s: Settings, weight: Any, grad: Any, mean: Any, largest: Any) -> list[Any]:
    grad = decayed(s, weight, grad, s.clip_gradient)
    mean, largest = average(mean, grad, s.beta1), np.maximum(s.beta2 * largest, np.abs(grad))
    divisor = np.where(largest > 0, largest + s.epsilon, 1)
    return [weight - s.lr / (1 - s.beta1**s.t) * mean / divisor, mean, largest]


def _nadam(s: Settings, weight: Any, grad: Any, mean: Any, var: Any) -> list[Any]:
    grad = decayed(s, weight, grad, s.clip_gradient)
    mean, var = average(mean, grad, s.beta1), average(var, grad**2, s.beta2)
    momenta = s.beta1 * (1 - 0.96 ** (np.arange(s.begin_num_update + 1, s.t + 2) * s.schedule_decay) / 2)
    ahead = (1 - momenta[-2]) * grad / (1 - momenta[:-1].prod()) + momenta[-1] * mean / (1 - momenta.prod())
    return [weight - s.lr * ahead / (np.sqrt(var / (1 - s.beta2**s.t)) + s.epsilon), mean, var]


def _ftml(s: Settings, weight: Any, grad: Any, d: Any, v: Any, z: Any) -> list[Any]:
    return updates.ftml(_with(s, clip_grad=s.clip_gradient), weight, grad, d, v, z)


def _lamb(s: Settings, weight: Any, grad: Any, mean: Any, var: Any) -> list[Any]:
    direction, mean, var = updates.lamb_phase1(s, weight, grad, mean, var)
    return [weight - s.lr * _trusted(s, weight, direction), mean, var]


def _lans(s: Settings, weight: Any, grad: Any, mean: Any, var: Any) -> list[Any]:
    unit = _with(s, rescale_grad=1 / (np.linalg.norm(grad) or 1))
    with_momentum, mean, var = updates.lamb_phase1(unit, weight, grad, mean, var)
    without = scaled(unit, grad) / _root(s, var / (1 - s.beta2**s.t)) + s.wd * weight
    step = average(_trusted(s, weight, with_momentum), _trusted(s, weight, without), s.beta1)
    return [weight - s.lr * step, mean, var]


def _adagrad(s: Settings, weight: Any, grad: Any, history: Any) -> list[Any]:
    inside, outside = (s.wd, 0) if GLUON_2 else (0, s.wd)
    grad = scaled(s, grad) + inside * weight
    history = history + grad**2
    return [weight - s.lr * (grad / _root(s, history) + outside * weight), history]


def _group_adagrad(s: Settings, weight: Any, grad: Any, history: Any) -> list[Any]:
    history = history + np.mean(scaled(s, grad) ** 2, axis=1, keepdims=True)
    return [weight - s.lr * scaled(s, grad) / _root(s, history), history]


def _adadelta(s: Settings, weight: Any, grad: Any, squares: Any, moves: Any) -> list[Any]:
    """Has no learning rate in 1.x."""
    grad = scaled(s, grad) + (s.wd * weight if GLUON_2 else 0)
    squares = average(squares, grad**2, s.rho)
    move = np.sqrt((moves + s.epsilon) / (squares + s.epsilon)) * grad
    step = s.lr * move if GLUON_2 else move + s.wd * weight
    return [weight - step, squares, average(moves, move**2, s.rho)]


def _rmsprop(s: Settings, weight: Any, grad: Any, n: Any, g: Any, delta: Any) -> list[Any]:
    s = _with(s, gamma1=s.rho, gamma2=s.momentum)
    if s.centered:
        return updates.rmspropalex(s, weight, grad, n, g, delta)
    return [*updates.rmsprop(s, weight, grad, n), g, delta]


def _by_release(in_1: Any, in_2: Any) -> Any:
    return in_2 if GLUON_2 else in_1


_DEFAULTS = {
    **dict(learning_rate=0.01, lr_scheduler=None, begin_num_update=0, wd=0, rescale_grad=1, momentum=0),
    **dict(clip_gradient=-1, clip_weights=-1, lower_bound=0, upper_bound=np.inf, centered=False),
    **dict(beta1=0.9, beta2=0.999, epsilon=1e-8, rho=0.9, correct_bias=True, bias_correction=True),
    **dict(lr_factor=1, sparse_grad=False, lazy_update=not GLUON_2, momentum_correction=not GLUON_2),
}
_SGD = {"learning_rate": _by_release(0.01, 0.1)}
_LIKE_LAMB = {"learning_rate": 0.001, "epsilon": 1e-6}
_OPTIMIZERS: dict[str, tuple[Any, dict[str, Any]]] = {
    "SGD": (updates.sgd_mom, _SGD),
    "ccSGD": (updates.sgd_mom, {}),
    "LBSGD": (updates.sgd_mom, {}),
    "NAG": (updates.nag_mom, {**_SGD, "momentum": _by_release(0, 0.9)}),
    "Signum": (_signum, {"momentum": 0.9, "wd_lh": 0}),
    "SGLD": (_sgld, _SGD),
    "DCASGD": (_dcasgd, {**_SGD, "lamda": 0.04}),
    "LARS": (_lars, {**_SGD, "eta": 0.001, "epsilon": _by_release(0, 1e-8)}),
    "Adam": (_adam, {"learning_rate": 0.001}),
    "AdamW": (_adamw, _LIKE_LAMB),
    "AdaBelief": (_adabelief, _LIKE_LAMB),
    "Adamax": (_adamax, {"learning_rate": 0.002, "epsilon": _by_release(0, 1e-8)}),
    "Nadam": (_nadam, {"learning_rate": 0.001, "schedule_decay": 0.004}),
    "FTML": (_ftml, {"learning_rate": _by_release(0.01, 0.0025), "beta1": 0.6}),
    "LAMB": (_lamb, _LIKE_LAMB),
    "LANS": (_lans, _LIKE_LAMB),
    "AdaGrad": (_adagrad, {"epsilon": _by_release(1e-7, 1e-6)}),
    "GroupAdaGrad": (_group_adagrad, {"epsilon": _by_release(1e-5, 1e-6)}),
    "AdaDelta": (_adadelta, {"learning_rate": 1, "epsilon": _by_release(1e-5, 1e-6)}),
    "RMSProp": (_rmsprop, {"learning_rate": 0.001, "momentum": 0.9}),
    "Ftrl": (updates.ftrl, {"learning_rate": 0.1, "lamda1": 0.01, "beta": 1, "lazy_update": False}),
}
