"""`np.random`. Each draw is checked against the mean and the variance of its distribution."""

from __future__ import annotations

import math
from typing import Any, Callable

import numpy as np

from gluonbench.catalog.builders.numpy_function import extension, function
from gluonbench.catalog.limits import host_refusal
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import (
    CUBE,
    vary,
)
from gluonbench.worker.runtimes import compat
from gluonbench.worker.values.verification import Moments


def _draw(
    name: str,
    moments: Callable[..., Any],
    call: Any = None,
    namespace: str = "np",
    variants: Any = (),
    is_on_host: bool = False,
    **defaults: Any,
) -> Any:
    """Returns the row of a distribution. `moments` maps its parameters, in order, to mean and variance."""

    def in_order(f: Any, attributes: dict[str, Any], size: Any) -> Any:
        return f(*(attributes[key] for key in defaults), size=size)

    return function(
        name,
        {},
        dict(defaults, size=(1024, 1024)),
        namespace,
        smoke=dict(size=(64, 64)),
        # Each parameter is doubled, and a 0 becomes -2.
        variants=[
            {**{key: 2 * value or -2 for key, value in defaults.items()}, "size": (15, 16, 17)},
            *variants,
        ],
        call=call or in_order,
        reference=lambda parameters: Moments(*moments(*(parameters[key] for key in defaults))),
        backward=False,
        refuses=host_refusal if is_on_host else None,
    )


def _from_raw_moments(first: float, second: float) -> tuple[float, float]:
    return first, second - first**2


def _f_moments(m: float, n: float) -> tuple[float, float]:
    return n / (n - 2), 2 * n**2 * (m + n - 2) / (m * (n - 2) ** 2 * (n - 4))


def _lognormal_moments(mean: float, sigma: float) -> tuple[float, float]:
    return _from_raw_moments(*(math.exp(n * mean + (n * sigma) ** 2 / 2) for n in (1, 2)))


def _multinomial(n: int, pvals: Any) -> Moments:
    return Moments(n * np.array(pvals), n * np.array(pvals) * (1 - np.array(pvals)), is_vector=True)


def _call_shuffle(f: Any, data: Any) -> Any:
    f(data)
    return data


_MEAN_AND_COVARIANCE = {
    "mean": Tensor((64,), (4,)),
    "cov": Tensor(lambda mean: mean * 2, domain="uniform", transform=lambda values: np.diag(1 + values[0])),
}

# fmt: off
BENCHMARKS = [
    _draw("random.normal", lambda loc, scale: (loc, scale**2), loc=0.0, scale=1.0),
    _draw("random.uniform", lambda low, high: ((low + high) / 2, (high - low) ** 2 / 12), low=0.0, high=1.0),
    _draw("random.rand", lambda: (1 / 2, 1 / 12), call=lambda f, size: f(*size)),
    _draw("random.randn", lambda: (0, 1), call=lambda f, size: f(*size)),
    _draw("random.randint", lambda low, high: ((low + high - 1) / 2, ((high - low) ** 2 - 1) / 12),
          low=0, high=100),
    _draw("random.choice", lambda a: ((a - 1) / 2, (a**2 - 1) / 12), a=100,
          variants=vary(a=5000, replace=False)),
    _draw("random.beta", lambda a, b: (a / (a + b), a * b / (a + b) ** 2 / (a + b + 1)), a=2.0, b=3.0),
    _draw("random.chisquare", lambda df: (df, 2 * df), df=4.0),
    _draw("random.exponential", lambda scale: (scale, scale**2), scale=1.0),
    _draw("random.f", _f_moments, dfnum=5.0, dfden=30.0),
    _draw("random.gamma", lambda shape, scale: (shape * scale, shape * scale**2), shape=2.0, scale=1.0),
    _draw("random.gumbel", lambda loc, scale: (loc + np.euler_gamma * scale, (math.pi * scale) ** 2 / 6),
          loc=0.0, scale=1.0),
    _draw("random.laplace", lambda loc, scale: (loc, 2 * scale**2), loc=0.0, scale=1.0),
    _draw("random.logistic", lambda loc, scale: (loc, (math.pi * scale) ** 2 / 3), loc=0.0, scale=1.0),
    _draw("random.lognormal", _lognormal_moments, mean=0.0, sigma=0.25),
    _draw("random.pareto", lambda a: (1 / (a - 1), a / (a - 1) ** 2 / (a - 2)), a=12.0),
    _draw("random.power", lambda a: _from_raw_moments(a / (a + 1), a / (a + 2)), a=3.0,
          is_on_host=compat.POWER_DRAWS_ON_HOST),
    _draw("random.rayleigh", lambda scale: _from_raw_moments(scale * math.sqrt(math.pi / 2), 2 * scale**2),
          scale=1.0),
    _draw("random.weibull", lambda a: _from_raw_moments(math.gamma(1 + 1 / a), math.gamma(1 + 2 / a)), a=2.0),
    _draw("random.bernoulli", lambda prob: (prob, prob * (1 - prob)), namespace="npx", prob=0.3),
    _draw("scalar_poisson", lambda lam: (lam, lam), call=lambda f, lam, size: f(lam=lam, shape=size),
          namespace="npx", lam=4.0),
    extension("tensor_poisson", {"lam": Tensor((1024, 1024), (64, 64), {"low": 1, "high": 8}, grad=False)},
              reference=lambda lam: Moments(lam, lam), backward=False),
    function("random.multinomial", {}, dict(n=20, pvals=(0.1, 0.2, 0.3, 0.4), size=(2**14,)),
             smoke=dict(size=(256,)), call=lambda f, n, pvals, size: f(n, list(pvals), size),
             reference=_multinomial, backward=False, refuses=host_refusal,
             variants=vary(n=3, pvals=(0.7, 0.0, 0.3), size=(15, 17))),
    function("random.multivariate_normal", _MEAN_AND_COVARIANCE, dict(size=(4096,)), smoke=dict(size=(512,)),
             reference=lambda mean, cov: Moments(mean, np.diag(cov), is_vector=True), backward=False,
             variants=vary(size=(15, 17))),
    function("random.shuffle", {"data": Tensor((2**18,), (64,), grad=False)}, call=_call_shuffle,
             reference=lambda data: data, comparable=lambda outputs, data: [np.sort(outputs[0], 0)],
             backward=False, hybrid=False, variants=vary(data=CUBE)),
]
# fmt: on
