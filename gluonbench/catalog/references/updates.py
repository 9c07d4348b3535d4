"""One step of each optimizer. A rule returns the new weight, and then the new states in their order."""

from __future__ import annotations

from types import SimpleNamespace as Settings
from typing import Any

import numpy as np

from gluonbench.worker.runtimes import compat


def _clipped(values: Any, bound: float) -> Any:
    return values if bound < 0 else np.clip(values, -bound, bound)


def scaled(s: Settings, grad: Any) -> Any:
    return _clipped(s.rescale_grad * grad, s.clip_gradient)


def decayed(s: Settings, weight: Any, grad: Any, bound: float) -> Any:
    if compat.UPDATES_CLIP_WEIGHT_DECAY:
        return _clipped(s.rescale_grad * grad + s.wd * weight, bound)
    return _clipped(s.rescale_grad * grad, bound) + s.wd * weight


def average(old: Any, new: Any, keep: float) -> Any:
    return keep * old + (1 - keep) * new


def sgd(s: Settings, weight: Any, grad: Any) -> list[Any]:
    return [weight - s.lr * (scaled(s, grad) + s.wd * weight)]


def sgd_mom(s: Settings, weight: Any, grad: Any, mom: Any) -> list[Any]:
    mom = s.momentum * mom - s.lr * (scaled(s, grad) + s.wd * weight)
    return [weight + mom, mom]


def nag_mom(s: Settings, weight: Any, grad: Any, mom: Any) -> list[Any]:
    step = s.lr * (scaled(s, grad) + s.wd * weight)
    mom = s.momentum * mom - step
    return [weight + s.momentum * mom - step, mom]


def signsgd(s: Settings, weight: Any, grad: Any) -> list[Any]:
    return [weight - s.lr * (np.sign(grad) + s.wd * weight)]


def signum(s: Settings, weight: Any, grad: Any, mom: Any) -> list[Any]:
    mom = average(mom, -scaled(s, grad) - s.wd * weight, s.momentum)
    return [weight + s.lr * (np.sign(mom) - s.wd_lh * weight), mom]


def adam(s: Settings, weight: Any, grad: Any, mean: Any, var: Any) -> list[Any]:
    """Has no bias correction, which the optimizer folds into lr."""
    grad = decayed(s, weight, grad, s.clip_gradient)
    mean, var = average(mean, grad, s.beta1), average(var, grad**2, s.beta2)
    return [weight - s.lr * mean / (np.sqrt(var) + s.epsilon), mean, var]


def rmsprop(s: Settings, weight: Any, grad: Any, n: Any) -> list[Any]:
    grad = decayed(s, weight, grad, s.clip_gradient)
    n = average(n, grad**2, s.gamma1)
    root = np.sqrt(n + s.epsilon) if compat.RMSPROP_EPSILON_IS_UNDER_ROOT else np.sqrt(n) + s.epsilon
    return [_clipped(weight - s.lr * grad / root, s.clip_weights), n]


def rmspropalex(s: Settings, weight: Any, grad: Any, n: Any, g: Any, delta: Any) -> list[Any]:
    grad = decayed(s, weight, grad, s.clip_gradient)
    n, g = average(n, grad**2, s.gamma1), average(g, grad, s.gamma1)
    delta = s.gamma2 * delta - s.lr * grad / np.sqrt(n - g**2 + s.epsilon)
    return [_clipped(weight + delta, s.clip_weights), n, g, delta]


def ftrl(s: Settings, weight: Any, grad: Any, z: Any, n: Any) -> list[Any]:
    grad = scaled(s, grad)
    total = n + grad**2
    z = z + grad - (np.sqrt(total) - np.sqrt(n)) * weight / s.lr
    shrunk = np.sign(z) * np.maximum(np.abs(z) - s.lamda1, 0)
    return [-shrunk / ((s.beta + np.sqrt(total)) / s.lr + s.wd), z, total]


def ftml(s: Settings, weight: Any, grad: Any, d: Any, v: Any, z: Any) -> list[Any]:
    grad = decayed(s, weight, grad, s.clip_grad)
    v = average(v, grad**2, s.beta2)
    next_d = (1 - s.beta1**s.t) / s.lr * (np.sqrt(v / (1 - s.beta2**s.t)) + s.epsilon)
    z = average(z, grad, s.beta1) - (next_d - s.beta1 * d) * weight
    return [-z / next_d, next_d, v, z]


def lamb_phase1(s: Settings, weight: Any, grad: Any, mean: Any, var: Any) -> list[Any]:
    """Returns the direction of the step in place of a new weight."""
    grad = scaled(s, grad)
    mean, var = average(mean, grad, s.beta1), average(var, grad**2, s.beta2)
    first, second = (1 - s.beta1**s.t, 1 - s.beta2**s.t) if s.bias_correction else (1, 1)
    return [mean / first / (np.sqrt(var / second) + s.epsilon) + s.wd * weight, mean, var]


def lamb_phase2(s: Settings, weight: Any, g: Any, r1: Any, r2: Any) -> list[Any]:
    norm = max(r1.item(), s.lower_bound) if s.lower_bound >= 0 else r1.item()
    norm = min(norm, s.upper_bound) if s.upper_bound >= 0 else norm
    return [weight - s.lr * (norm / r2.item() if norm and r2.item() else 1) * g]


def lars(s: Settings, lrs: Any, weights_sum_sq: Any, grads_sum_sq: Any, wds: Any) -> Any:
    weight_norms, grad_norms = np.sqrt(weights_sum_sq), np.sqrt(grads_sum_sq)
    trust = s.eta * weight_norms / (s.rescale_grad * grad_norms + wds * weight_norms + s.eps)
    return lrs * np.where((weight_norms > 0) & (grad_norms > 0), trust, 1)
