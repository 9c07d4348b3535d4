"""Optimizer updates, called as an optimizer calls them: in place. The states count as outputs."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from types import SimpleNamespace
from typing import Any, Callable, Mapping

import numpy as np

from gluonbench.catalog import limits
from gluonbench.catalog.builders.operator import Operator, operator
from gluonbench.catalog.costs import per_input
from gluonbench.catalog.inputs import POSITIVE
from gluonbench.catalog.references import updates
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import (
    Variants,
    is_dense,
    row_sparse,
    vary,
)
from gluonbench.common.errors import UsageError
from gluonbench.common.sizes import size
from gluonbench.common.validation import require_count
from gluonbench.worker.arrays import members
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.refusals import ANY_DTYPE, Refusal

_MOST_WEIGHTS = 60  # MXNet's kernels hold their pointers in arrays of this length, unchecked
_DOMAINS = {
    "var": POSITIVE,
    "n": POSITIVE,
    "d": POSITIVE,
    "v": POSITIVE,
    "g": {"scale": 0.3, "distribution": "uniform"},
}
_WEIGHT = Tensor((1024, 512), (8, 16), grad=False)
_ONE_OF_SEVERAL = Tensor((512, 512), (8, 16), grad=False)
_OTHER_VALUES = dict(
    lr=0.3, wd=0.2, lrs=(0.1, 0.3), wds=(0.2, 0.0), num_weights=2, rescale_grad=0.5, momentum=0.5, wd_lh=0.1,
    beta1=0.7, beta2=0.8, gamma1=0.7, gamma2=0.5, epsilon=0.1, lamda1=0.5, beta=0.3, t=2,
)  # fmt: skip
_CLIPPED = dict(rescale_grad=2.0, clip_gradient=0.5, clip_grad=0.5, clip_weights=0.8)


def _variants(attributes: Mapping[str, Any]) -> Variants:
    """Returns one variant with other values for all settings, one that clips, and one without decay."""
    tables = _OTHER_VALUES, _CLIPPED, dict(wd=0.0, wds=0.0)
    found = [{key: table[key] for key in table if key in attributes} for table in tables]
    return [variant for variant in found if variant]


def _settings(parameters: Mapping[str, Any], **more: float) -> SimpleNamespace:
    """Returns the parameters for an update rule, rounded to float32 as MXNet keeps them for every dtype."""
    rounded = {key: float(np.float32(v)) if isinstance(v, float) else v for key, v in parameters.items()}
    return SimpleNamespace(**rounded, **more)


class _Several(Operator):
    """An operator on several weights. Each tensor but `lrs` and `wds` is a list of arrays of its shape."""

    def _add_tensor(self, name: str, tensor: Tensor, wants_gradient: bool) -> None:
        key = "num_weights" if "num_weights" in self.inputs else "num_arrays"
        count = self.inputs[key]
        require_count(key, count, least=1, optional=False)
        if key == "num_weights" and count > _MOST_WEIGHTS:
            raise UsageError(f"MXNet updates at most {_MOST_WEIGHTS} weights in a call. Lower num_weights.")
        if name in ("lrs", "wds"):
            return super()._add_tensor(name, tensor, wants_gradient)
        arrays = []
        for index in range(count):
            rolled = dataclasses.replace(tensor, transform=functools.partial(np.roll, shift=index))
            super()._add_tensor(name, rolled, wants_gradient)
            arrays.append(getattr(self, name))
        setattr(self, name, arrays)

    def _ask_with_values(self, function: Any, arrays: dict[str, Any], *first: Any) -> Any:
        lists = {
            name: [arrays[f"{name}.{index}"] for index in range(len(held))]
            for name, held in members.arguments(self).items()
            if isinstance(held, list)
        }
        return super()._ask_with_values(function, {**arrays, **lists}, *first)


_row = functools.partial(operator, backward=False, hybrid=False)


def _find(F: Any, name: str) -> Any:
    return getattr(F, name, None) or compat.find_operator(F, name)


def _like_weight(domain: Any = None, dtype: str | None = None) -> Tensor:
    return Tensor(lambda weight: weight, domain=domain, grad=False, dtype=dtype)


def _tensors(weight: Tensor, states: str, mixed: bool) -> dict[str, Tensor]:
    precise = "float32" if mixed else None
    kept = {name: _like_weight(_DOMAINS.get(name), precise) for name in states.split()}
    master = {"weight32": _like_weight(dtype=precise)} if mixed else {}
    return {"weight": weight, "grad": _like_weight(), **kept, **master}


def _step(rule: Callable[..., Any], settings: Any, arrays: Any, mixed: bool) -> list[Any]:
    """Applies an update rule. In mixed precision it updates the last array, the master copy of the weight."""
    if not mixed:
        return rule(settings, *arrays)
    weight, *states = rule(settings, arrays[-1], *arrays[1:-1])
    return [weight, *states, weight]


def _costs(flops: int, states: str, mixed: bool) -> dict[str, Any]:
    """Returns the cost fields. `flops` is for one element, with weight decay and without clipping."""

    def moved(weight: Any, itemsize: int, num_weights: int = 1) -> int:
        count = len(states.split())
        each = 2 * itemsize + 8 * (count + 1) if mixed else itemsize * (3 + 2 * count)
        return num_weights * size(weight) * each

    return dict(flops=lambda weight, num_weights=1: flops * num_weights * size(weight), bytes=moved)


def _update(
    name: str,
    rule: Any,
    states: str,
    flops: int,
    attributes: dict[str, Any],
    mixed: bool = False,
    variants: Any = (),
) -> Any:
    def call(F: Any, *arrays: Any, attributes: dict[str, Any]) -> list[Any]:
        given = arrays
        if rule is updates.rmspropalex and compat.RMSPROPALEX_TAKES_G_FIRST:
            given = (*arrays[:2], arrays[3], arrays[2], arrays[4])
        attributes = {compat.UPDATE_ARGUMENTS.get(key, key): value for key, value in attributes.items()}
        _find(F, name)(*given, out=arrays[0], **attributes)
        return [arrays[0], *arrays[2:]]

    def reference(*arrays: Any, parameters: Any, lazy_update: bool = True) -> list[Any]:
        """A lazy update leaves the rows alone that a sparse gradient does not store."""
        stepped = _step(rule, _settings(parameters), arrays, mixed)
        if not lazy_update or is_dense(dict(grad=parameters["grad"])):
            return stepped
        stored = arrays[1].any(tuple(range(1, arrays[1].ndim)), keepdims=True)
        return [np.where(stored, new, old) for new, old in zip(stepped, [arrays[0], *arrays[2:]])]

    return _row(
        name,
        _tensors(_WEIGHT, states, mixed),
        attributes,
        options=dict(dtype="float16") if mixed else {},
        call=call,
        reference=reference,
        variants=[*_variants(attributes), *variants],
        **_costs(flops, states, mixed),
    )


def _for_each(name: str, value: Any, count: int) -> tuple[float, ...]:
    if isinstance(value, tuple) and len(value) != count:
        raise UsageError(
            f"{name} needs one number, or one for each of num_weights={count}, not {len(value)}."
        )
    return value if isinstance(value, tuple) else (value,) * count


def _multi(preloaded: bool, mixed: bool, momentum: bool) -> Any:
    """Returns the row of SGD on several weights at once. The preloaded kinds take lrs and wds as arrays."""
    name = "multi_mp_sgd" if mixed else "multi_sgd"
    name = f"{name}_mom_update" if momentum else f"{name}_update"
    name = f"preloaded_{name}" if preloaded else name
    rule: Any
    rule, states, flops, extra = (
        (updates.sgd_mom, "mom", 7, _MOMENTUM) if momentum else (updates.sgd, "", 4, {})
    )
    tensors = _tensors(_ONE_OF_SEVERAL, states, mixed)
    lists = len(tensors)
    if preloaded:
        for key, low, high in (("lrs", 0.05, 0.2), ("wds", 0.0, 0.01)):
            tensors[key] = Tensor(
                lambda num_weights: (num_weights,), None, {"low": low, "high": high}, False, "float32"
            )

    def call(F: Any, *arrays: Any, attributes: dict[str, Any]) -> list[Any]:
        if not preloaded:
            rates = {key: _for_each(key, attributes[key], len(arrays[0])) for key in ("lrs", "wds")}
            attributes = {**attributes, **rates}
        groups = list(zip(*arrays[:lists]))
        interleaved = [array for group in groups for array in group]
        _find(F, name)(*interleaved, *arrays[lists:], out=arrays[0], **attributes)
        return [(group[0], *group[2:]) for group in groups]

    def reference(*arrays: Any, parameters: Any) -> list[Any]:
        count = len(arrays[0])
        rates = arrays[lists:] or [
            np.array(_for_each(k, parameters[k], count), "float32") for k in ("lrs", "wds")
        ]
        return [
            _step(rule, _settings(parameters, lr=float(lr), wd=float(wd)), group, mixed)
            for lr, wd, group in zip(rates[0], rates[1], zip(*arrays[:lists]))
        ]

    attributes = dict({} if preloaded else dict(lrs=0.1, wds=0.01), **extra, **_GRADIENT, num_weights=4)
    return _row(
        name,
        tensors,
        attributes,
        variants=_variants(attributes),
        base=_Several,
        options=dict(dtype="float16") if mixed else {},
        call=call,
        reference=reference,
        **_costs(flops, states, mixed),
    )


def _lamb_phase1(name: str, mixed: bool = False) -> Any:
    attributes = dict(_BETAS, epsilon=1e-6, t=100, bias_correction=True, wd=0.01, **_GRADIENT)
    return _row(
        name,
        _tensors(_WEIGHT, "mean var", mixed),
        attributes,
        variants=_variants(attributes),
        options=dict(dtype="float16") if mixed else {},
        call=lambda F, *arrays, attributes: [_find(F, name)(*arrays, **attributes), *arrays[2:4]],
        reference=lambda *arrays, parameters: _step(
            updates.lamb_phase1, _settings(parameters), arrays, mixed
        )[:3],
        refusals=[
            Refusal("inferred type = float16", "it takes only float16 weights", ANY_DTYPE - {"float16"})
        ],
        flops=per_input(15),
        bytes=lambda weight, itemsize: size(weight) * (itemsize + 24 if mixed else 7 * itemsize),
    )


def _lamb_phase2(name: str, mixed: bool = False) -> Any:
    """MXNet leaves the master copy as it is here, so only the weight is an output."""
    precise = "float32" if mixed else None
    norm = Tensor((1,), domain=POSITIVE, grad=False, dtype=precise)
    master = {"weight32": _like_weight(dtype=precise)} if mixed else {}
    return _row(
        name,
        {"weight": _WEIGHT, "g": _like_weight(dtype=precise), "r1": norm, "r2": norm, **master},
        dict(lr=0.1, lower_bound=-1.0, upper_bound=-1.0),
        variants=vary(lr=0.3, lower_bound=2.0) + vary(upper_bound=0.25) + vary(r1_initializer="zeros"),
        options=dict(dtype="float16") if mixed else {},
        call=lambda F, *arrays, attributes: _find(F, name)(*arrays, out=arrays[0], **attributes),
        reference=lambda *arrays, parameters: _step(
            updates.lamb_phase2, _settings(parameters), arrays, mixed
        )[:1],
        flops=per_input(2),
        bytes=lambda weight, itemsize: size(weight) * (itemsize + 8 if mixed else 3 * itemsize),
    )


def _reset_arrays(F: Any, data: list[Any], attributes: dict[str, Any]) -> list[Any]:
    _find(F, "reset_arrays")(*data, **attributes)
    return data


def _with_sparse_gradient(states: str, **more: Any) -> Variants:
    """Returns variants in which the gradient is row-sparse, and so are the weight and its states."""
    every_row = {name: row_sparse(sparsity=0) for name in ["weight", *states.split()]}
    return vary(grad=row_sparse(), **every_row, **more, wd=0.2, rescale_grad=2.0, clip_gradient=[-1.0, 0.5])


def _like_lrs(domain: Any) -> Tensor:
    return Tensor(lambda lrs: lrs, domain=domain, grad=False)


# Steps large enough that a wrong one stands out from the rounding of the weight.
_GRADIENT = dict(rescale_grad=1.0, clip_gradient=-1.0)
_SGD = dict(lr=0.1, wd=0.01, **_GRADIENT)
_MOMENTUM = dict(momentum=0.9)
_BETAS = dict(beta1=0.9, beta2=0.999)
_RMS = dict(_SGD, gamma1=0.95, epsilon=1e-8, clip_weights=-1.0)
_LAZY = dict(lazy_update=[True, False])
_FTML = dict(lr=0.1, wd=0.01, beta1=0.6, beta2=0.999, epsilon=1e-8, t=100, rescale_grad=1.0, clip_grad=-1.0)

BENCHMARKS = [
    _update(
        "sgd_update",
        updates.sgd,
        "",
        4,
        _SGD,
        variants=_with_sparse_gradient("", **_LAZY) + vary(grad=row_sparse(), **_LAZY),
    ),
    _update("mp_sgd_update", updates.sgd, "", 4, _SGD, mixed=True),
    _update(
        "sgd_mom_update",
        updates.sgd_mom,
        "mom",
        7,
        dict(_SGD, **_MOMENTUM),
        variants=_with_sparse_gradient("mom", **_LAZY) + vary(grad=row_sparse(), **_LAZY),
    ),
    _update("mp_sgd_mom_update", updates.sgd_mom, "mom", 7, dict(_SGD, **_MOMENTUM), mixed=True),
    _update("nag_mom_update", updates.nag_mom, "mom", 9, dict(_SGD, **_MOMENTUM)),
    _update("mp_nag_mom_update", updates.nag_mom, "mom", 9, dict(_SGD, **_MOMENTUM), mixed=True),
    _update("signsgd_update", updates.signsgd, "", 4, _SGD),
    _update("signum_update", updates.signum, "mom", 10, dict(_SGD, **_MOMENTUM, wd_lh=0.0)),
    _update(
        "adam_update",
        updates.adam,
        "mean var",
        15,
        dict(_SGD, **_BETAS, epsilon=1e-8),
        variants=_with_sparse_gradient("mean var", **_LAZY) + vary(grad=row_sparse(), **_LAZY),
    ),
    _update("rmsprop_update", updates.rmsprop, "n", 12, _RMS),
    _update("rmspropalex_update", updates.rmspropalex, "n g delta", 19, dict(_RMS, gamma2=0.9)),
    _update(
        "ftrl_update",
        updates.ftrl,
        "z n",
        17,
        dict(_SGD, lamda1=0.01, beta=1.0),
        variants=_with_sparse_gradient("z n"),
    ),
    _update("ftml_update", updates.ftml, "d v z", 19, _FTML),
    *(_multi(*kind) for kind in itertools.product((False, True), repeat=3)),
    _lamb_phase1("lamb_update_phase1"),
    _lamb_phase1("mp_lamb_update_phase1", mixed=True),
    _lamb_phase2("lamb_update_phase2"),
    _lamb_phase2("mp_lamb_update_phase2", mixed=True),
    _row(
        "multi_lars",
        {
            "lrs": Tensor((161,), (16,), "uniform", grad=False),  # the parameters of ResNet-50
            "weights_sum_sq": _like_lrs(POSITIVE),
            "grads_sum_sq": _like_lrs(POSITIVE),
            "wds": _like_lrs({"low": 0.0, "high": 0.01}),
        },
        dict(eta=0.001, eps=1e-8, rescale_grad=1.0),
        reference=lambda *arrays, parameters: updates.lars(_settings(parameters), *arrays),
        refusals=limits.ONLY_FLOAT32,
        variants=vary(eta=0.1, eps=0.1, rescale_grad=0.5) + vary(grads_sum_sq_initializer="zeros"),
    ),
    _row(
        "multi_sum_sq",
        {"data": _ONE_OF_SEVERAL},
        dict(num_arrays=4),
        base=_Several,
        call=lambda F, data, attributes: _find(F, "multi_sum_sq")(*data, **attributes),
        reference=lambda data: np.array([np.square(array).sum() for array in data]),
        flops=lambda data, num_arrays: 2 * num_arrays * size(data),
        variants=vary(data=(7, 9), num_arrays=[1, 9]),
    ),
    _row(
        "reset_arrays",
        {"data": _ONE_OF_SEVERAL},
        dict(num_arrays=16),
        base=_Several,
        call=_reset_arrays,
        reference=lambda data: [np.zeros_like(array) for array in data],
        bytes=lambda data, num_arrays, itemsize: num_arrays * size(data) * itemsize,
        variants=vary(num_arrays=1),
    ),
]
