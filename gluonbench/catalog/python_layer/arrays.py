"""What Python's syntax does to an array: indexing, operators and methods. Each output has a name."""

from __future__ import annotations

import operator
from typing import Any, Callable, Mapping

import numpy as np

from gluonbench.catalog.builders.routine import routine
from gluonbench.catalog.inputs import POSITIVE
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import vary
from gluonbench.common.errors import unknown
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.runtimes import compat, numpy_mode
from gluonbench.worker.runtimes.compat import mx

_S = np.s_
# Each kind is a variant of its own, so that a key which both builds refuse hides few others.
_KEYS: dict[str, list[Any]] = {
    "slices": [_S[1:], _S[:-1], _S[-3:-1], _S[:, 1:3], _S[-2:, :, :-2]],
    "beyond-the-end": [_S[1:99], _S[:, -99:2]],
    "numbers": [1, -1, _S[:, -1], _S[:, 1:3, 2], _S[-2, :, :-2]],
    "steps": [_S[::2], _S[::-1], _S[:, 3:0:-2], _S[1::3, :, ::-2]],
    "axes": [_S[..., 1], _S[1, ..., -2:], _S[None], _S[:, None, 1:]],
    "lists": [[2, 0], _S[:, [3, 1]], _S[[0, 2], [1, 3]], _S[[2, 1], :, [0, 4]], _S[1:, [[0], [2]], 1]],
}
_ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.truediv, operator.mod, operator.pow]
_IN_PLACE = [operator.iadd, operator.isub, operator.imul, operator.itruediv]
_COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
_NUMBER = 0.75
_ELEMENTWISE = (
    "abs sign ceil floor rint fix trunc round square sqrt rsqrt cbrt rcbrt reciprocal exp expm1 log log2 "
    "log10 log1p sin cos tan arctan sinh cosh tanh arcsinh degrees radians relu sigmoid zeros_like "
    "ones_like flatten transpose"
)
_ALONG_AN_AXIS = (
    "sum nansum prod nanprod mean max min norm argmax argmin sort argsort topk flip expand_dims softmax "
    "log_softmax softmin"
)
_METHODS: dict[str, dict[str, int]] = {
    **{name: {} for name in _ELEMENTWISE.split()},
    **{name: {"axis": 1} for name in _ALONG_AN_AXIS.split()},
}
_DATA = {"data": Tensor((32, 64, 64), (4, 5, 6), POSITIVE)}


def _text(key: Any) -> str:
    if isinstance(key, tuple):
        return ", ".join(map(_text, key))
    if isinstance(key, slice):
        parts = [key.start, key.stop, *([key.step] if key.step else [])]
        return ":".join("" if part is None else str(part) for part in parts)
    return "..." if key is Ellipsis else str(key)


def _keys(kind: str) -> dict[str, Any]:
    if kind not in _KEYS:
        raise unknown("kind of keys", kind, _KEYS)
    return {_text(key): key for key in _KEYS[kind]}


def _read(data: Any, keys: str) -> dict[str, Any]:
    return {text: data[key] for text, key in _keys(keys).items()}


def _read_in_graph(data: Any, keys: str) -> dict[str, Any]:
    graph = numpy_mode.hybridized(lambda _: lambda x: list(_read(x, keys).values()), "hybrid")
    return dict(zip(_keys(keys), graph(data)))


def _written(data: Any, keys: str) -> dict[str, Any]:
    found = {}
    for text, key in _keys(keys).items():
        for name, value in (("a number", 7), ("an array", data[key] * -2)):
            changed = found[f"{text} = {name}"] = data.copy()
            changed[key] = value
    return found


def _calculated(data: Any) -> dict[str, Any]:
    other, found = data[:1] * 1.3, {"neg": -data}
    for function in (*_ARITHMETIC, *_COMPARISONS):
        for name, operands in {
            "x, y": (data, other),
            "x, n": (data, _NUMBER),
            "n, x": (_NUMBER, data),
        }.items():
            found[f"{function.__name__}({name})"] = function(*operands)
    for function in _IN_PLACE:
        for name, operand in (("y", other), ("n", _NUMBER)):
            changed = found[f"{function.__name__}(x, {name})"] = data.copy()
            function(changed, operand)
    return found


def _integers_refusal(dtype: str) -> str | None:
    return None if is_float(dtype) else f"{_NUMBER} is 0 as {dtype}, and dividing by it kills the process"


def _syntax(name: str, function: Callable[..., Any], options: Mapping[str, Any], **fields: Any) -> Any:
    """Returns the benchmark of a function that is its own reference, on an array of NumPy."""

    def call(_: None, data: Any, parameters: Mapping[str, Any]) -> Any:
        arguments = [parameters[key] for key in options]
        if not parameters["numpy_mode"]:
            return function(data, *arguments)
        with numpy_mode.kept(numpy_mode.ON):
            chosen = _read_in_graph if parameters.get("hybridize") else function
            return {key: compat.as_ndarray(v) for key, v in chosen(data.as_np_ndarray(), *arguments).items()}

    return routine(
        f"array.{name}",
        _DATA,
        options={**options, "numpy_mode": False},
        call=call,
        reference=lambda data, parameters: function(data, *(parameters[key] for key in options)),
        **fields,
    )


def _by_functions(data: Any) -> dict[str, Any]:
    """Each function has a benchmark of its own, so it may be the reference of its method."""
    array = mx.nd.array(data, dtype=data.dtype)
    return {name: getattr(mx.nd, name)(array, **given).asnumpy() for name, given in _METHODS.items()}


_EACH_KIND = vary(keys=list(_KEYS), numpy_mode=[False, True])[1:]

BENCHMARKS = [
    _syntax(
        "getitem",
        _read,
        {"keys": "slices"},
        optional=["hybridize"],
        variants=_EACH_KIND + vary(keys=["slices", "steps"], numpy_mode=True, hybridize=True),
    ),
    _syntax("setitem", _written, {"keys": "slices"}, variants=_EACH_KIND),
    _syntax("arithmetic", _calculated, {}, refuses=_integers_refusal),
    routine(
        "array.methods",
        _DATA,
        call=lambda _, data: {name: getattr(data, name)(**given) for name, given in _METHODS.items()},
        reference=_by_functions,
    ),
]
