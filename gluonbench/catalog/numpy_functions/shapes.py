"""The functions of `mx.np` that make, move and select elements."""

from __future__ import annotations

from typing import Any

from gluonbench.catalog.numpy_functions.elementwise import FORWARD, known_as
from gluonbench.catalog.numpy_functions.rows import function, like
from gluonbench.catalog.operators.array_rows import SMALL_MATRIX, matrix
from gluonbench.catalog.row import Tensor
from gluonbench.common.sizes import size

_CUBE = {"data": Tensor((64, 128, 128), (4, 6, 8))}
_VECTOR = {"data": Tensor((1024,), (8,))}
_SQUARE = {"data": Tensor((1024, 1024), (8, 8), grad=False)}
_TWO = {"data": Tensor((512, 1024), SMALL_MATRIX), "data1": Tensor(lambda data: data)}
_VECTORS = {"data": Tensor((1024,), (8,), grad=False), "data1": Tensor(lambda data: data, grad=False)}


def _joining(f: Any, *arrays: Any, attributes: Any) -> Any:
    return f(list(arrays), **attributes)


def _in_order(f: Any, *arrays: Any, attributes: Any) -> Any:
    """For a function whose arguments have other names in NumPy, or in another MXNet."""
    return f(*arrays, *attributes.values())


def _listing(f: Any, *arrays: Any, attributes: Any) -> Any:
    return list(_in_order(f, *arrays, attributes=attributes))


def _made(name: str, smoke: dict[str, Any], is_typed: bool = True, **attributes: Any) -> Any:
    def call(f: Any, attributes: Any, dtype: str) -> Any:
        return f(*attributes.values(), **({"dtype": dtype} if is_typed else {}))

    return function(name, {}, call, dict(FORWARD, smoke=smoke), **attributes)


def _filling_diagonal(f: Any, data: Any, val: float) -> Any:
    f(data, val)
    return data


def _window(name: str) -> Any:
    return function(name, {}, lambda f, M: f(M), dict(FORWARD, smoke=dict(M=16)), M=2**20)


_SHAPE, _SMALL_SHAPE = dict(shape=(1024, 1024)), dict(shape=SMALL_MATRIX)

# fmt: off
BENCHMARKS = [
    function("reshape", {"data": Tensor((32, 64, 28, 28), (2, 8, 4, 6))}, _in_order, newshape=(-1, 8)),
    like("transpose", "transpose", more=known_as("permute_dims"), axes=None),
    like("expand_dims", "expand_dims", axis=0),
    like("squeeze", "squeeze", axis=None),
    like("swapaxes", "swapaxes", _in_order, axis1=0, axis2=1),
    like("flip", "flip", axis=0),
    like("tile", "tile", _in_order, reps=(2, 2)),
    like("repeat", "repeat", repeats=2, axis=-1),
    *(function(name, matrix()) for name in ["ravel", "copy", "fliplr", "flipud", "rot90", "atleast_1d",
        "atleast_2d", "atleast_3d"]),
    *(function(name, matrix(), k=0) for name in ("tril", "triu", "diag")),
    function("diagflat", _VECTOR, k=0),
    function("diagonal", _CUBE, offset=0, axis1=0, axis2=1),
    function("trace", _CUBE, offset=0, axis1=0, axis2=1),
    function("moveaxis", _CUBE, _in_order, source=0, destination=-1),
    function("rollaxis", _CUBE, _in_order, axis=2, start=0),
    function("roll", matrix(), shift=3, axis=0),
    function("resize", matrix(), _in_order, dict(FORWARD, smoke=dict(new_shape=(5, 40))),
        new_shape=(2048, 1000)),
    function("broadcast_to", {"data": Tensor((32, 1, 1024), (2, 1, 8))}, _in_order,
             dict(smoke=dict(shape=(2, 3, 8))), shape=(32, 32, 1024)),
    function("broadcast_arrays", {"data": Tensor((1024, 1), (8, 1)), "data1": Tensor((1, 1024), (1, 6))},
        _listing),
    function("meshgrid", _VECTORS, _listing, FORWARD),
    function("pad", matrix(), lambda f, data, pad_width, mode: f(data, ((pad_width,) * 2,) * 2, mode),
             pad_width=1, mode="constant"),

    function("concatenate", _TWO, _joining, known_as("concat"), axis=1),
    function("stack", _TWO, _joining, axis=0),
    function("vstack", _TWO, _joining, known_as("row_stack")),
    *(function(name, _TWO, _joining) for name in ("hstack", "dstack", "column_stack")),
    function("append", _TWO, axis=0),
    *(function(name, matrix(), _listing, indices_or_sections=4, axis=-1) for name in ("split",
        "array_split")),
    *(function(name, _CUBE, _listing, indices_or_sections=2) for name in ("hsplit", "vsplit", "dsplit")),
    function("delete", matrix(), _in_order, FORWARD, obj=1, axis=0),
    function("insert", {**matrix(), "values": Tensor(lambda data: data[1:])},
             lambda f, data, values, obj: f(data, obj, values, 0), FORWARD, obj=1),

    like("take", "take", axis=0, mode="clip"),
    like("where", "where"),
    function("fill_diagonal", _SQUARE, _filling_diagonal, dict(FORWARD, hybrid=False), val=0.5),
    function("unravel_index", {"indices": Tensor((2**18,), (16,),
        dict(distribution="randint", low=0, high=600), dtype="int64")},
             lambda f, indices, shape: list(f(indices, shape)), dict(FORWARD, hybrid=False), shape=(20, 30)),
    *(function(name, _SQUARE, _listing,
               dict(FORWARD, hybrid=False, bytes=lambda outs: 8 * sum(map(size, outs))))
      for name in ("diag_indices_from", "triu_indices_from")),

    *(function(name, matrix(grad=False), more=dict(FORWARD, bytes=lambda out, itemsize: size(out) * itemsize))
      for name in ("zeros_like", "ones_like")),
    function("full_like", matrix(grad=False), _in_order, FORWARD, fill_value=0.5),
    function("array", matrix(grad=False), more=known_as("asarray", **FORWARD, hybrid=False)),
    *(_made(name, _SMALL_SHAPE, True, **_SHAPE) for name in ("zeros", "ones")),
    _made("full", _SMALL_SHAPE, True, **_SHAPE, fill_value=0.5),
    *(_made(name, dict(N=8), N=1024) for name in ("eye", "tri")),
    _made("identity", dict(n=8), n=1024),
    _made("arange", dict(stop=16), start=0, stop=2**20),
    *(_made(name, dict(num=16), start=0.0, stop=1.0, num=2**20) for name in ("linspace", "logspace")),
    _made("indices", dict(dimensions=(3, 4)), False, dimensions=(512, 512)),
    *(_made(name, dict(n=6), False, n=1024) for name in ("tril_indices", "triu_indices")),
    *(_window(name) for name in ("blackman", "hamming", "hanning")),
]
# fmt: on
