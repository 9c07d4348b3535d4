"""The functions of `mx.np` that make, move and select elements."""

from __future__ import annotations

from typing import Any

from gluonbench.catalog.builders.numpy_function import function, in_order, like, listed
from gluonbench.catalog.costs import output_bytes
from gluonbench.catalog.inputs import IMAGES, MATRIX, SMALL_IMAGES, SMALL_MATRIX, integers, matrix
from gluonbench.catalog.row import Tensor
from gluonbench.common.sizes import size


def _call_on_list(f: Any, *arrays: Any, attributes: Any) -> Any:
    return f(list(arrays), **attributes)


def _call_fill_diagonal(f: Any, data: Any, val: float) -> Any:
    f(data, val)
    return data


def _creation(name: str, attributes: dict[str, Any], smoke: dict[str, Any], takes_dtype: bool = True) -> Any:
    def with_dtype(f: Any, attributes: Any, dtype: str) -> Any:
        return f(*attributes.values(), dtype=dtype)

    call = with_dtype if takes_dtype else in_order
    return function(name, {}, attributes, call=call, backward=False, smoke=smoke)


_CUBE = {"data": Tensor((64, 128, 128), (4, 6, 8))}
_SQUARE = {"data": Tensor((1024, 1024), (8, 8), grad=False)}
_TWO = {"data": Tensor((512, 1024), SMALL_MATRIX), "data1": Tensor(lambda data: data)}
_VECTORS = {"data": Tensor((1024,), (8,), grad=False), "data1": Tensor(lambda data: data, grad=False)}
_WITHOUT_ARGUMENTS = "ravel copy fliplr flipud rot90 atleast_1d atleast_2d atleast_3d"
_WINDOWS = ("blackman", "hamming", "hanning")

# fmt: off
BENCHMARKS = [
    function("reshape", {"data": Tensor(IMAGES, SMALL_IMAGES)}, dict(newshape=(-1, 8)), call=in_order),
    like("transpose", "transpose", dict(axes=None), aliases=["permute_dims"]),
    like("expand_dims", "expand_dims", dict(axis=0)),
    like("squeeze", "squeeze", dict(axis=None)),
    like("swapaxes", "swapaxes", dict(axis1=0, axis2=1), call=in_order),
    like("flip", "flip", dict(axis=0)),
    like("tile", "tile", dict(reps=(2, 2)), call=in_order),
    like("repeat", "repeat", dict(repeats=2, axis=-1)),
    *(function(name, matrix()) for name in _WITHOUT_ARGUMENTS.split()),
    *(function(name, matrix(), dict(k=0)) for name in ("tril", "triu", "diag")),
    function("diagflat", {"data": Tensor((1024,), (8,))}, dict(k=0)),
    *(function(name, _CUBE, dict(offset=0, axis1=0, axis2=1)) for name in ("diagonal", "trace")),
    function("moveaxis", _CUBE, dict(source=0, destination=-1), call=in_order),
    function("rollaxis", _CUBE, dict(axis=2, start=0), call=in_order),
    function("roll", matrix(), dict(shift=3, axis=0)),
    function("resize", matrix(), dict(new_shape=(2048, 1000)), smoke=dict(new_shape=(5, 40)), call=in_order,
             backward=False),
    function("broadcast_to", {"data": Tensor((32, 1, 1024), (2, 1, 8))}, dict(shape=(32, 32, 1024)),
             smoke=dict(shape=(2, 3, 8)), call=in_order),
    function("broadcast_arrays", {"data": Tensor((1024, 1), (8, 1)), "data1": Tensor((1, 1024), (1, 6))},
             call=listed),
    function("meshgrid", _VECTORS, call=listed, backward=False),
    function("pad", matrix(), dict(pad_width=1, mode="constant"),
             call=lambda f, data, pad_width, mode: f(data, ((pad_width,) * 2,) * 2, mode)),

    function("concatenate", _TWO, dict(axis=1), call=_call_on_list, aliases=["concat"]),
    function("stack", _TWO, dict(axis=0), call=_call_on_list),
    function("vstack", _TWO, call=_call_on_list, aliases=["row_stack"]),
    *(function(name, _TWO, call=_call_on_list) for name in ("hstack", "dstack", "column_stack")),
    function("append", _TWO, dict(axis=0)),
    function("split", matrix(), dict(indices_or_sections=4, axis=-1), call=listed),
    function("array_split", matrix(), dict(indices_or_sections=4, axis=-1), call=listed),
    *(function(f"{axis}split", _CUBE, dict(indices_or_sections=2), call=listed) for axis in "hvd"),
    function("delete", matrix(), dict(obj=1, axis=0), call=in_order, backward=False),
    function("insert", {**matrix(), "values": Tensor(lambda data: data[1:])}, dict(obj=1),
             call=lambda f, data, values, obj: f(data, obj, values, 0), backward=False),

    like("take", "take", dict(axis=0, mode="clip")),
    like("where", "where"),
    function("fill_diagonal", _SQUARE, dict(val=0.5), call=_call_fill_diagonal, backward=False, hybrid=False),
    function("unravel_index", {"indices": Tensor((2**18,), (16,), integers(0, 600), dtype="int64")},
             dict(shape=(20, 30)), call=listed, backward=False, hybrid=False),
    *(function(name, _SQUARE, call=listed, backward=False, hybrid=False,
               bytes=lambda outs: 8 * sum(map(size, outs)))
      for name in ("diag_indices_from", "triu_indices_from")),

    function("zeros_like", matrix(grad=False), backward=False, bytes=output_bytes(1)),
    function("ones_like", matrix(grad=False), backward=False, bytes=output_bytes(1)),
    function("full_like", matrix(grad=False), dict(fill_value=0.5), call=in_order, backward=False),
    function("array", matrix(grad=False), backward=False, hybrid=False, aliases=["asarray"]),
    *(_creation(name, dict(shape=MATRIX), dict(shape=SMALL_MATRIX)) for name in ("zeros", "ones")),
    _creation("full", dict(shape=MATRIX, fill_value=0.5), dict(shape=SMALL_MATRIX)),
    *(_creation(name, dict(N=1024), dict(N=8)) for name in ("eye", "tri")),
    _creation("identity", dict(n=1024), dict(n=8)),
    _creation("arange", dict(start=0, stop=2**20), dict(stop=16)),
    _creation("linspace", dict(start=0.0, stop=1.0, num=2**20), dict(num=16)),
    _creation("logspace", dict(start=0.0, stop=1.0, num=2**20), dict(num=16)),
    _creation("indices", dict(dimensions=(512, 512)), dict(dimensions=(3, 4)), takes_dtype=False),
    _creation("tril_indices", dict(n=1024), dict(n=6), takes_dtype=False),
    _creation("triu_indices", dict(n=1024), dict(n=6), takes_dtype=False),
    *(_creation(name, dict(M=2**20), dict(M=16), takes_dtype=False) for name in _WINDOWS),
]
# fmt: on
