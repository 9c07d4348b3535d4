"""`np.random`. Each draw is held to the mean and the variance of its distribution."""

from __future__ import annotations

import math
from typing import Any, Callable

import numpy as np

from gluonbench.catalog.numpy_functions.elementwise import FORWARD
from gluonbench.catalog.numpy_functions.rows import function
from gluonbench.catalog.row import Tensor
from gluonbench.worker.values.verification import Moments

_SIZE, _SMALL = (1024, 1024), dict(size=(64, 64))
_EULER = 0.5772156649015329


def _drawn(name: str, moments: Callable[..., Any], call: Any = None, **parameters: Any) -> Any:
    """`moments` gives the mean and the variance from the distribution's parameters, in their order."""

    def draw(f: Any, attributes: dict[str, Any], size: Any) -> Any:
        return f(*(attributes[key] for key in own), size=size)

    def reference(parameters: dict[str, Any]) -> Moments:
        return Moments(*moments(*(parameters[key] for key in own)))

    own = list(parameters)
    more = dict(FORWARD, reference=reference, smoke=_SMALL)
    return function(
        name if "." in name else f"random.{name}", {}, call or draw, more, **parameters, size=_SIZE
    )


def _of_powers(first: float, second: float) -> tuple[float, float]:
    """From the means of a draw and of its square."""
    return first, second - first**2


def _shuffle(f: Any, data: Any) -> Any:
    f(data)
    return data


def _multinomial(n: int, pvals: Any) -> Moments:
    return Moments(n * np.array(pvals), n * np.array(pvals) * (1 - np.array(pvals)))


def _scalar_poisson(f: Any, lam: float, size: Any) -> Any:
    return f(lam=lam, shape=size)


# fmt: off
BENCHMARKS = [
    _drawn("normal", lambda loc, scale: (loc, scale**2), loc=0.0, scale=1.0),
    _drawn("uniform", lambda low, high: ((low + high) / 2, (high - low) ** 2 / 12), low=0.0, high=1.0),
    _drawn("rand", lambda: (1 / 2, 1 / 12), lambda f, size: f(*size)),
    _drawn("randn", lambda: (0, 1), lambda f, size: f(*size)),
    _drawn("randint", lambda low, high: ((low + high - 1) / 2, ((high - low) ** 2 - 1) / 12), low=0,
        high=100),
    _drawn("choice", lambda a: ((a - 1) / 2, (a**2 - 1) / 12), a=100),
    _drawn("beta", lambda a, b: (a / (a + b), a * b / (a + b) ** 2 / (a + b + 1)), a=2.0, b=3.0),
    _drawn("chisquare", lambda df: (df, 2 * df), df=4.0),
    _drawn("exponential", lambda scale: (scale, scale**2), scale=1.0),
    _drawn("f", lambda m, n: (n / (n - 2), 2 * n**2 * (m + n - 2) / (m * (n - 2) ** 2 * (n - 4))), dfnum=5.0,
        dfden=30.0),
    _drawn("gamma", lambda shape, scale: (shape * scale, shape * scale**2), shape=2.0, scale=1.0),
    _drawn("gumbel", lambda loc, scale: (loc + _EULER * scale, (math.pi * scale) ** 2 / 6), loc=0.0,
        scale=1.0),
    _drawn("laplace", lambda loc, scale: (loc, 2 * scale**2), loc=0.0, scale=1.0),
    _drawn("logistic", lambda loc, scale: (loc, (math.pi * scale) ** 2 / 3), loc=0.0, scale=1.0),
    _drawn("lognormal",
           lambda mean, sigma: _of_powers(*(math.exp(n * mean + (n * sigma) ** 2 / 2) for n in (1, 2))),
           mean=0.0, sigma=0.25),
    _drawn("pareto", lambda a: (1 / (a - 1), a / (a - 1) ** 2 / (a - 2)), a=12.0),
    _drawn("power", lambda a: _of_powers(a / (a + 1), a / (a + 2)), a=3.0),
    _drawn("rayleigh", lambda scale: _of_powers(scale * math.sqrt(math.pi / 2), 2 * scale**2), scale=1.0),
    _drawn("weibull", lambda a: _of_powers(math.gamma(1 + 1 / a), math.gamma(1 + 2 / a)), a=2.0),
    _drawn("npx.random.bernoulli", lambda prob: (prob, prob * (1 - prob)), prob=0.3),
    _drawn("npx.scalar_poisson", lambda lam: (lam, lam), _scalar_poisson, lam=4.0),
    function("npx.tensor_poisson", {"lam": Tensor((1024, 1024), (64, 64), {"low": 1, "high": 8}, grad=False)},
             more=dict(FORWARD, reference=lambda lam: Moments(lam, lam))),
    function("random.multinomial", {}, lambda f, n, pvals, size: f(n, list(pvals), size),
             dict(FORWARD, reference=_multinomial, smoke=dict(size=(256,))), n=20,
             pvals=(0.1, 0.2, 0.3, 0.4), size=(2**14,)),
    function("random.multivariate_normal",
             {"mean": Tensor((64,), (4,)), "cov": Tensor(lambda mean: mean * 2, domain="uniform",
                 transform=lambda v: np.diag(1 + v[0]))},
             more=dict(FORWARD, reference=lambda mean, cov: Moments(mean, np.diag(cov)),
                 smoke=dict(size=(512,))), size=(4096,)),
    function("random.shuffle", {"data": Tensor((2**18,), (64,), grad=False)}, _shuffle,
             dict(FORWARD, hybrid=False, reference=lambda data: data, comparable=lambda outputs,
                 data: [np.sort(outputs[0], 0)])),
]
# fmt: on
