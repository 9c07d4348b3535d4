"""Turns a tensor parameter (a shape, a spec or an array) into an NDArray on the device."""

from __future__ import annotations

import itertools
import threading
from typing import Any, Callable, Mapping, NamedTuple

import numpy as np

from gluonbench.common.archives import mapped_array
from gluonbench.common.errors import UsageError, did_you_mean
from gluonbench.common.parameters import as_numpy, is_array, mxnet_function_name
from gluonbench.common.sizes import dtype_name, on_host
from gluonbench.common.tensor_spec import BFLOAT16, DISTRIBUTIONS, TensorSpec, parse_dtype, parse_spec
from gluonbench.worker.arrays import memory_estimate, seeding, sparse
from gluonbench.worker.arrays.random_values import draw, generator, is_float
from gluonbench.worker.runtimes.compat import as_ndarray, dtype_for, mx

_INITIALIZERS = {
    **{name: TensorSpec(distribution=name) for name in DISTRIBUTIONS},
    "randn": TensorSpec(distribution="normal"),
    "zeros": TensorSpec(constant=0),
    "ones": TensorSpec(constant=1),
}


class Drawing(NamedTuple):
    """How a tensor's values were drawn, so that a script can draw them again, and a check can draw others."""

    spec: TensorSpec
    key: tuple[object, ...]
    transform: Callable[[Any], Any] | None
    function: Any = None  # draws in place of NumPy
    beginning: bytes = b""  # of the values

    def is_of(self, values: Any) -> bool:
        return self.spec.shape == values.shape and self.beginning == _beginning(values)

    def again(self) -> Any:
        """Returns other values of the same kind."""
        return _generate(self.spec, self.function, generator(*self.key, "again"), self.transform)


def _beginning(values: Any) -> bytes:
    return bytes(values.flat[:64].tobytes())


class _Unnamed(threading.local):
    """The seeds for get_mx_ndarray. Its tensors have no names, so each is seeded by its position."""

    def __init__(self) -> None:
        self.seed = 0
        self.counter = itertools.count()


_unnamed = _Unnamed()


def restart_random_streams(seed: int) -> None:
    _unnamed.seed, _unnamed.counter = seed, itertools.count()
    seeding.seed_mxnet(seed)


def get_mx_ndarray(
    ctx: Any = None,
    in_tensor: Any = None,
    dtype: Any = "float32",
    initializer: Any = "normal",
    attach_grad: bool = False,
) -> Any:
    """Returns a seeded NDArray on `ctx` from a shape, a spec, a NumPy array or an NDArray (which is copied).

    `initializer` is a callable such as `nd.normal`, its name, or a spec without a shape.
    """
    return make_tensor(
        in_tensor,
        TensorSpec(dtype=parse_dtype(dtype)),
        initializer,
        ctx=ctx or mx.current_context(),
        key=(_unnamed.seed, next(_unnamed.counter)),
        backward=attach_grad,
    )


def make_tensor(
    source: Any,
    base: TensorSpec,
    initializer: Any,
    *,
    ctx: Any,
    key: tuple[object, ...],
    backward: bool,
    transform: Callable[[Any], Any] | None = None,
    note: Callable[[Drawing], None] = lambda drawing: None,
) -> Any:
    """Returns an NDArray on `ctx`. `source` overrides `initializer`, and both override `base`.

    `key` seeds the values, and `note` is told how they were drawn.
    """
    if is_array(source):
        spec, values = base, _as_given(as_numpy(source), base.dtype)
    else:
        given = TensorSpec() if source is None else parse_spec(source)
        function = None if given.says_values else _resolve(initializer)
        spec = given.over(function.over(base) if isinstance(function, TensorSpec) else base)
        if spec.values is not None:
            values = np.array(spec.values).reshape(spec.shape or -1).astype(on_host(spec.dtype))
        elif spec.file is not None:
            values = _load(spec.file, given)
            values = values.astype(on_host(given.dtype)) if given.dtype else _as_given(values, base.dtype)
        else:
            drawing = Drawing(spec, key if spec.seed is None else (int(spec.seed),), transform, function)
            takes_gradient = backward and spec.grad is not False and is_float(spec.dtype)
            if spec.stype not in (None, "default") and spec.shape and not (transform or callable(function)):
                memory_estimate.count(sparse.expected_bytes(spec), takes_gradient)
                return _finished(sparse.drawn(spec, generator(*drawing.key), ctx), spec, backward)
            empty = spec.shape and memory_estimate.placeholder(spec.shape, spec.dtype, takes_gradient)
            if empty is not None:
                return empty
            values = _generate(spec, function, generator(*drawing.key), transform)
            note(drawing._replace(beginning=_beginning(values)))
    return _finished(to_device(values, ctx, spec.dtype if is_float(values.dtype) else None), spec, backward)


def _finished(tensor: Any, spec: TensorSpec, backward: bool) -> Any:
    if spec.stype not in (None, tensor.stype):
        tensor = tensor.tostype(spec.stype)
    if backward and spec.grad is not False and is_float(tensor.dtype):
        tensor.attach_grad()
    return tensor


def to_device(values: Any, ctx: Any, dtype: Any = None) -> Any:
    """Returns an NDArray with the dtype of `values`, or in bfloat16 if `dtype` is that, which NumPy lacks."""
    if values.ndim and values.size:  # what nd.array does, in half the time
        array = mx.nd.empty(values.shape, ctx, values.dtype)
        array._sync_copyfrom(values)
    else:
        array = mx.nd.array(values, ctx=ctx, dtype=values.dtype)
    is_lowered = dtype is not None and dtype_name(dtype) == BFLOAT16
    return mx.nd.amp_cast(array, dtype=dtype_for(BFLOAT16)) if is_lowered else array


def _as_given(values: Any, dtype: str | None) -> Any:
    """Casts floats to the benchmark's dtype, since NumPy's float64 is rarely meant. Integers are kept."""
    return values.astype(on_host(dtype), copy=False) if is_float(values.dtype) else values


def _load(path: str, given: TensorSpec) -> Any:
    values = np.array(mapped_array(path))
    if given.shape not in (None, values.shape):
        raise UsageError(f"{path} holds the shape {values.shape}, not {given.shape}.")
    return values


def _generate(spec: TensorSpec, function: Any, random: Any, transform: Callable[[Any], Any] | None) -> Any:
    if spec.shape is None or spec.dtype is None:
        raise UsageError("no shape is given. Pass a shape, a spec with one, or an array.")
    if callable(function):
        mx.random.seed(int(random.randint(2**31 - 1)))
        made = function(shape=spec.shape)
        values = as_ndarray(made).asnumpy() if hasattr(made, "asnumpy") else np.asarray(made)
    else:
        values = draw(spec, spec.shape, spec.dtype, random)
    return np.asarray(transform(values) if transform else values).astype(on_host(spec.dtype), copy=False)


def _resolve(initializer: Any) -> Any:
    """Returns a spec if NumPy can draw the initializer's values, and otherwise a function of `shape`."""
    if initializer is None:
        return _INITIALIZERS["normal"]
    if isinstance(initializer, Mapping):
        return parse_spec(initializer).over(_INITIALIZERS["normal"])
    name = mxnet_function_name(initializer) if callable(initializer) else str(initializer)
    if name is None:
        return initializer
    short = name.rpartition(".")[2].lower().replace("random_", "")
    if short in _INITIALIZERS:
        return _INITIALIZERS[short]
    if callable(initializer):
        return initializer
    known = [*_INITIALIZERS, *(name for name in mx.nd.random.__all__ if name not in _INITIALIZERS)]
    if short not in known:
        raise UsageError(
            f"unknown initializer {name!r}.{did_you_mean(short, known)} Known: {', '.join(known)}."
        )
    return getattr(mx.nd.random, short)
