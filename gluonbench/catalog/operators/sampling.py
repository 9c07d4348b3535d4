"""Random draws, checked by their moments, and the densities of the same distributions."""

from __future__ import annotations

import math
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np

from gluonbench.catalog import costs
from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.costs import output_bytes
from gluonbench.catalog.inputs import integers
from gluonbench.catalog.references.elementwise import gammaln
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import (
    CUBE,
    vary,
)
from gluonbench.common.errors import UsageError
from gluonbench.worker.runtimes import compat
from gluonbench.worker.values.verification import Moments


class _Distribution(NamedTuple):
    name: str
    scalars: dict[str, Any]  # the parameters of nd.random.NAME
    ranges: dict[str, tuple[float, float]]  # those of nd.sample_NAME, with the range of their values
    moments: Callable[..., Any]
    log_density: Callable[..., Any]
    support: dict[str, Any]  # where densities are asked for
    positive: str = ""  # the parameters that must be positive
    aliases: tuple[str, ...] = ()
    variants: Sequence[dict[str, Any]] = ()  # where its sampler takes another algorithm


def _log_negative_binomial(x: Any, k: Any, p: Any) -> Any:
    return gammaln(x + k) - gammaln(x + 1) - gammaln(k) + k * np.log(p) + x * np.log1p(-p)


_COUNTS = integers(0, 10)
_POSITIVE = {"low": 0.1, "high": 4.0}
_OTHER_VALUES = dict(
    low=-3.0,
    high=2.0,
    loc=-3.0,
    scale=2.5,
    lam=2.5,
    alpha=0.5,
    beta=2.5,
    k=2,
    p=0.3,
    mu=2.5,
    shape=(15, 16, 17),
)
_DISTRIBUTIONS = [
    _Distribution(
        "uniform",
        dict(low=0.0, high=1.0),
        dict(low=(-2, -1), high=(1, 3)),
        lambda low, high: ((low + high) / 2, (high - low) ** 2 / 12),
        lambda x, low, high: np.where((low <= x) & (x <= high), -np.log(high - low), -np.inf),
        {"low": -0.9, "high": 0.9},
        aliases=("uniform",),
    ),
    _Distribution(
        "normal",
        dict(loc=0.0, scale=1.0),
        dict(mu=(-1, 1), sigma=(0.5, 2)),
        lambda mean, spread: (mean, spread**2),
        lambda x, mu, sigma: -(((x - mu) / sigma) ** 2) / 2 - np.log(sigma * math.sqrt(2 * math.pi)),
        {"distribution": "normal"},
        aliases=("normal", "random.randn"),
    ),
    _Distribution(
        "exponential",
        dict(scale=1.0),
        dict(lam=(0.5, 2)),
        lambda lam: (1 / lam, 1 / lam**2),
        lambda x, lam: np.log(lam) - lam * x,
        _POSITIVE,
        "scale lam",
    ),
    # beta is a scale in the draws, and a rate in the density.
    _Distribution(
        "gamma",
        dict(alpha=2.0, beta=1.0),
        dict(alpha=(1.5, 4), beta=(0.5, 2)),
        lambda alpha, beta: (alpha * beta, alpha * beta**2),
        lambda x, alpha, beta: alpha * np.log(beta) + (alpha - 1) * np.log(x) - beta * x - gammaln(alpha),
        _POSITIVE,
        "alpha beta",
    ),
    _Distribution(
        "poisson",
        dict(lam=4.0),
        dict(lam=(1, 8)),
        lambda lam: (lam, lam),
        lambda x, lam: x * np.log(lam) - lam - gammaln(x + 1),
        _COUNTS,
        variants=vary(lam=40.0),
    ),
    _Distribution(
        "negative_binomial",
        dict(k=4, p=0.5),
        dict(k=(2, 6), p=(0.3, 0.7)),
        lambda k, p: (k * (1 - p) / p, k * (1 - p) / p**2),
        _log_negative_binomial,
        _COUNTS,
        "k p",
    ),
    _Distribution(
        "generalized_negative_binomial",
        dict(mu=4.0, alpha=0.25),
        dict(mu=(2, 6), alpha=(0.2, 0.6)),
        lambda mu, alpha: (mu, mu + alpha * mu**2),
        lambda x, mu, alpha: _log_negative_binomial(x, 1 / alpha, 1 / (1 + mu * alpha)),
        _COUNTS,
        "mu alpha",
    ),
]


def _require_positive(name: str, values: Any) -> Any:
    """Raises UsageError unless all values are positive. MXNet's rejection samplers could hang otherwise."""
    if not np.all(np.asarray(values) > 0):
        raise UsageError(f"{name} must be positive, but {np.min(values)} is not.")
    return values


def _scalar_row(distribution: _Distribution, name: str, scalars: Any, tensors: Any, **more: Any) -> Any:
    def check(parameters: dict[str, Any]) -> None:
        for key in distribution.positive.split():
            if key in scalars:
                _require_positive(key, parameters[key])

    def reference(*arrays: Any, parameters: dict[str, Any]) -> Moments:
        if distribution.name == "exponential" and "scale" in scalars:
            return Moments(*distribution.moments(1 / parameters["scale"]))
        return Moments(*distribution.moments(*(parameters[key] for key in scalars if key != "shape")))

    return operator(
        f"random.{name}",
        tensors,
        scalars,
        backward=False,
        refuses=check,
        reference=reference,
        bytes=output_bytes(1),
        variants=[{key: _OTHER_VALUES[key] for key in scalars}, *distribution.variants],
        **more,
    )


def _call_with_dtype(name: str) -> Callable[..., Any]:
    return lambda F, attributes, dtype: compat.find_operator(F, f"random.{name}")(dtype=dtype, **attributes)


def _random(distribution: _Distribution) -> Any:
    name = distribution.name
    aliases = [f"random_{name}", *distribution.aliases]
    scalars = dict(distribution.scalars, shape=(512, 256))
    return _scalar_row(
        distribution,
        name,
        scalars,
        {},
        smoke=dict(shape=(64, 64)),
        call=_call_with_dtype(name),
        aliases=aliases,
    )


def _random_like(distribution: _Distribution) -> Any:
    scalars = dict(lam=1.0) if distribution.name == "exponential" else distribution.scalars
    tensors = {"data": Tensor((512, 256), (64, 64), grad=False)}
    name = f"{distribution.name}_like"
    return _scalar_row(
        distribution,
        name,
        scalars,
        tensors,
        call=lambda F, data, attributes: compat.find_operator(F, f"random.{name}")(data=data, **attributes),
    )


def _parameter(distribution: _Distribution, name: str, shape: Any, smoke: Any, grad: bool) -> Tensor:
    low, high = distribution.ranges[name]
    checked = (
        (lambda values: _require_positive(name, values)) if name in distribution.positive.split() else None
    )
    return Tensor(shape, smoke, {"low": low, "high": high}, grad, transform=checked)


def _sample(distribution: _Distribution) -> Any:
    """Returns the row of nd.sample_NAME, which makes `shape` draws from each of many distributions."""
    name = f"sample_{distribution.name}"
    first, *others = distribution.ranges
    tensors = {first: _parameter(distribution, first, (512,), (16,), False)}
    for other in others:
        tensors[other] = _parameter(distribution, other, lambda shapes: shapes[first], None, False)

    def reference(*arrays: Any, shape: Any) -> Moments:
        return Moments(*distribution.moments(*(_for_draws(array, shape) for array in arrays)))

    return operator(
        name,
        tensors,
        dict(shape=(256,)),
        backward=False,
        call=lambda F, *arrays, shape, dtype: getattr(F, name)(*arrays, shape=shape, dtype=dtype),
        reference=reference,
        variants=[{first: (3, 4), "shape": (15, 17)}],
    )


def _for_draws(array: Any, shape: Any) -> Any:
    return array.reshape(array.shape + (1,) * np.size(shape))


def _density_row(name: str, tensors: dict[str, Tensor], log_density: Callable[..., Any]) -> Any:
    def reference(sample: Any, *arrays: Any, is_log: bool) -> Any:
        logs = log_density(sample, *arrays)
        return logs if is_log else np.exp(logs)

    return operator(
        f"random_pdf_{name}",
        tensors,
        dict(is_log=False),
        reference=reference,
        backward_bytes=costs.rereading_inputs,
    )


def _density(distribution: _Distribution) -> Any:
    # A count has no gradient.
    tensors = {"sample": Tensor((512, 256), (6, 8), distribution.support, distribution.support != _COUNTS)}
    for name in distribution.ranges:
        tensors[name] = _parameter(distribution, name, lambda sample: sample[:-1] or (1,), None, True)
    return _density_row(
        distribution.name,
        tensors,
        lambda sample, *arrays: distribution.log_density(
            sample, *(_broadcastable(array, sample) for array in arrays)
        ),
    )


def _broadcastable(parameter: Any, sample: Any) -> Any:
    return parameter.reshape(parameter.shape + (1,) * (sample.ndim - parameter.ndim))


def _log_dirichlet(sample: Any, alpha: Any) -> Any:
    alpha = alpha[..., None, :] if alpha.ndim < sample.ndim else alpha
    return ((alpha - 1) * np.log(sample) - gammaln(alpha)).sum(-1) + gammaln(alpha.sum(-1))


def _normalized(values: Any) -> Any:
    return values / values.sum(-1, keepdims=True, dtype=np.float64)


def _multinomial(data: Any, shape: Any, get_prob: bool) -> Moments | None:
    if get_prob:
        return None
    classes = np.arange(data.shape[-1])
    mean = data @ classes
    return Moments(_for_draws(mean, shape), _for_draws(data @ classes**2 - mean**2, shape))


def _check_randint(low: int, high: int, dtype: str) -> str | None:
    if low >= high:  # MXNet would divide by zero, and the process die
        raise UsageError(f"the range from low={low} up to high={high} is empty. Raise high.")
    return None if dtype in ("int32", "int64") else "it draws only int32 and int64"


def _rows_in_order(outputs: list[Any], data: Any) -> list[Any]:
    rows = outputs[0].reshape(len(data), -1)
    return [rows[np.lexsort(rows.T)]]


BENCHMARKS = [
    *(row(each) for each in _DISTRIBUTIONS for row in (_random, _random_like, _sample, _density)),
    _density_row(
        "dirichlet",
        {
            "sample": Tensor((128, 128, 8), (3, 5, 4), _POSITIVE, transform=_normalized),
            "alpha": Tensor(lambda sample: (*sample[:-2], sample[-1]), domain={"low": 1, "high": 3}),
        },
        _log_dirichlet,
    ),
    operator(
        "random.randint",
        {},
        dict(low=0, high=1000, shape=(512, 256)),
        options=dict(dtype="int32"),
        smoke=dict(shape=(64, 64)),
        backward=False,
        call=_call_with_dtype("randint"),
        refuses=_check_randint,
        reference=lambda low, high: Moments((low + high - 1) / 2, ((high - low) ** 2 - 1) / 12),
        aliases=["random_randint"],
        variants=vary(low=-7, high=-2, shape=(15, 16, 17)),
    ),
    operator(
        "random.multinomial",
        {"data": Tensor((256, 1000), (16, 10), "uniform", grad=False, transform=_normalized)},
        dict(shape=(16,), get_prob=False),
        smoke=dict(shape=(256,)),
        backward=False,
        call=lambda F, data, attributes: getattr(F.random, compat.CATEGORICAL_SAMPLER)(data, **attributes),
        reference=_multinomial,
        aliases=["sample_multinomial"],
        variants=vary(data=[(10,), CUBE], shape=(32, 33)),
    ),
    operator(
        "random.shuffle",
        {"data": Tensor((4096, 256), (64, 8), grad=False)},
        backward=False,
        reference=lambda data: data,
        comparable=_rows_in_order,
        hybrid=False,  # a graph needs a gradient
        aliases=["shuffle"],
        variants=vary(data=[(64,), CUBE]),
    ),
]
