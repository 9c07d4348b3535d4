"""The functions of `mx.np` that make, move and select elements."""

from __future__ import annotations

from typing import Any

from gluonbench.catalog.builders.numpy_function import function, in_order, like, listed
from gluonbench.catalog.costs import output_bytes
from gluonbench.catalog.inputs import IMAGES, MATRIX, SMALL_IMAGES, SMALL_MATRIX, integers, matrix
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import (
    BLOCKED,
    CUBE,
    EMPTY,
    vary,
)
from gluonbench.common.sizes import size


def _call_on_list(f: Any, *arrays: Any, attributes: Any) -> Any:
    return f(list(arrays), **attributes)


def _call_where(
    f: Any, condition: Any, x: Any, y: Any, *, scalar: float | None, scalar_first: bool | None
) -> Any:
    """With `scalar`, a Python number takes the place of x or y."""
    if scalar is None:
        return f(condition, x, y)
    return f(condition, scalar, y) if scalar_first else f(condition, x, scalar)


def _call_fill_diagonal(f: Any, data: Any, val: float) -> Any:
    f(data, val)
    return data


def _creation(
    name: str, attributes: dict[str, Any], smoke: dict[str, Any], takes_dtype: bool = True, variants: Any = ()
) -> Any:
    def with_dtype(f: Any, attributes: Any, dtype: str) -> Any:
        return f(*attributes.values(), dtype=dtype)

    call = with_dtype if takes_dtype else in_order
    return function(name, {}, attributes, call=call, backward=False, smoke=smoke, variants=variants)


_CUBE = {"data": Tensor((64, 128, 128), (4, 6, 8))}
_SQUARE = {"data": Tensor((1024, 1024), (8, 8), grad=False)}
_TWO = {"data": Tensor((512, 1024), SMALL_MATRIX), "data1": Tensor(lambda data: data)}
_THREE_MORE = {f"data{index}": Tensor(None) for index in (2, 3, 4)}
_VECTORS = {"data": Tensor((1024,), (8,), grad=False), "data1": Tensor(lambda data: data, grad=False)}
_WITHOUT_ARGUMENTS = "ravel copy fliplr flipud atleast_1d atleast_2d atleast_3d"
_WINDOWS = ("blackman", "hamming", "hanning")
_OFF_DIAGONAL = vary(k=[2, -3])
_OTHER_PLANES = vary(offset=[1, -2], axis1=-1, axis2=[0, 1])
_DEGENERATE = vary(data=[(), EMPTY], run_backward=False)
_OTHER_RANKS = vary(data=[(7,), CUBE])
_CUTS = vary(data=(4, 6, 8), indices_or_sections=[2, (1, 3)], axis=[0, 1])
_RANGES = vary(start=2.0, stop=-1.0, num=[1, 7]) + vary(endpoint=False)
_FORWARD_ONLY_MODES = ["edge", "reflect", "symmetric", "minimum", "maximum"]
_PADDINGS = vary(pad_width=3) + vary(pad_width=3, mode=_FORWARD_ONLY_MODES, run_backward=False)
_OTHER_SHAPES = vary(shape=[(), EMPTY])

# fmt: off
BENCHMARKS = [
    function("reshape", {"data": Tensor(IMAGES, SMALL_IMAGES)}, dict(newshape=(-1, 8)), call=in_order,
             variants=vary(newshape=[(-1,), (4, -1, 3)])),
    like("transpose", "transpose", dict(axes=None), aliases=["permute_dims"], variants=_DEGENERATE),
    like("expand_dims", "expand_dims", dict(axis=0), variants=_DEGENERATE),
    like("squeeze", "squeeze", dict(axis=None), variants=_DEGENERATE),
    like("swapaxes", "swapaxes", dict(axis1=0, axis2=1), call=in_order,
         variants=vary(data=CUBE, axis1=[1, -1], axis2=[0, 2])),
    like("flip", "flip", dict(axis=0), variants=vary(data=CUBE, axis=[-1, None])),
    like("tile", "tile", dict(reps=(2, 2)), call=in_order, variants=_DEGENERATE),
    like("repeat", "repeat", dict(repeats=2, axis=-1)),
    *(function(name, matrix(), variants=vary(data=CUBE)) for name in _WITHOUT_ARGUMENTS.split()),
    function("rot90", matrix(), variants=vary(data=CUBE, k=[0, 2, -1], axes=(2, 0))),
    *(function(name, matrix(), dict(k=0), variants=_OFF_DIAGONAL + _OTHER_RANKS)
      for name in ("tril", "triu")),
    function("diag", matrix(), dict(k=0), variants=_OFF_DIAGONAL + vary(data=(5,), k=[0, -2])),
    function("diagflat", {"data": Tensor((1024,), (8,))}, dict(k=0), variants=vary(data=(2, 3), k=[2, -1])),
    *(function(name, _CUBE, dict(offset=0, axis1=0, axis2=1), variants=_OTHER_PLANES)
      for name in ("diagonal", "trace")),
    function("moveaxis", _CUBE, dict(source=0, destination=-1), call=in_order,
             variants=vary(source=-1, destination=1) + vary(source=(0, 1), destination=(2, 0))),
    function("rollaxis", _CUBE, dict(axis=2, start=0), call=in_order,
             variants=vary(axis=[0, -2], start=[-1, 3])),
    function("roll", matrix(), dict(shift=3, axis=0),
             variants=vary(shift=[-2, 19], axis=[-1, None]) + vary(shift=(1, -2), axis=(1, 0))),
    function("resize", matrix(), dict(new_shape=(2048, 1000)), smoke=dict(new_shape=(5, 40)), call=in_order,
             backward=False, variants=vary(new_shape=(3, 2))),
    function("broadcast_to", {"data": Tensor((32, 1, 1024), (2, 1, 8))}, dict(shape=(32, 32, 1024)),
             smoke=dict(shape=(2, 3, 8)), call=in_order, variants=vary(data=[(1,), (3, 1)], shape=(4, 3, 5))),
    function("broadcast_arrays", {"data": Tensor((1024, 1), (8, 1)), "data1": Tensor((1, 1024), (1, 6))},
             call=listed, variants=vary(data=(3, 1, 1), data1=(5,))),
    function("meshgrid", _VECTORS, call=listed, backward=False),
    function("pad", matrix(), dict(pad_width=1, mode="constant"),
             call=lambda f, data, pad_width, mode: f(data, ((pad_width,) * 2,) * 2, mode),
             variants=_PADDINGS),

    function("concatenate", {**_TWO, **_THREE_MORE}, dict(axis=1), optional=list(_THREE_MORE),
             call=lambda f, *arrays, axis: f(list(arrays), axis=axis), aliases=["concat"],
             variants=vary(data=[CUBE, BLOCKED], axis=[0, -1, None])
             + vary(data1=(8, 3), data2=(8, 1), data3=(8, 16), data4=(8, 5))
             + vary(data1=(8, 0), run_backward=False)),
    function("stack", _TWO, dict(axis=0), call=_call_on_list, variants=vary(axis=[1, -1]) + _DEGENERATE),
    function("vstack", _TWO, call=_call_on_list, aliases=["row_stack"], variants=_OTHER_RANKS),
    *(function(name, _TWO, call=_call_on_list, variants=_OTHER_RANKS)
      for name in ("hstack", "dstack", "column_stack")),
    function("append", _TWO, dict(axis=0), variants=vary(data1=(8, 3), axis=[-1, None])),
    function("split", matrix(), dict(indices_or_sections=4, axis=-1), call=listed, variants=_CUTS),
    function("array_split", matrix(), dict(indices_or_sections=4, axis=-1), call=listed,
             variants=_CUTS + vary(indices_or_sections=5)),
    *(function(f"{axis}split", _CUBE, dict(indices_or_sections=2), call=listed,
               variants=vary(indices_or_sections=(1, 3))) for axis in "hvd"),
    function("delete", matrix(), dict(obj=1, axis=0), call=in_order, backward=False,
             variants=vary(obj=[0, -1], axis=[1, None])),
    function("insert", {**matrix(), "values": Tensor(lambda data: data[1:])}, dict(obj=1),
             call=lambda f, data, values, obj: f(data, obj, values, axis=0), backward=False,
             variants=vary(obj=[0, -1, 8]) + vary(values=(8,), axis=1)),

    like("take", "take", dict(axis=0, mode="clip")),
    like("where", "where", optional=("scalar", "scalar_first"), call=_call_where,
         variants=vary(scalar=-1.0, scalar_first=[False, True])
         + vary(condition=(4, 1), x=CUBE, y=(5,)) + vary(condition=CUBE, x=(1,), y=(3, 1, 5))),
    function("fill_diagonal", _SQUARE, dict(val=0.5), call=_call_fill_diagonal, backward=False, hybrid=False,
             variants=vary(data=(3, 3, 3), val=-2.0) + vary(data=(8, 3), wrap=[False, True])),
    function("unravel_index", {"indices": Tensor((2**18,), (16,), integers(0, 600), dtype="int64")},
             dict(shape=(20, 30)), call=listed, backward=False, hybrid=False,
             variants=vary(shape=(5, 10, 12))),
    *(function(name, _SQUARE, call=listed, backward=False, hybrid=False,
               bytes=lambda outs: 8 * sum(map(size, outs)), variants=variants)
      for name, variants in (("diag_indices_from", ()), ("triu_indices_from", _OFF_DIAGONAL))),

    function("zeros_like", matrix(grad=False), backward=False, bytes=output_bytes(1)),
    function("ones_like", matrix(grad=False), backward=False, bytes=output_bytes(1)),
    function("full_like", matrix(grad=False), dict(fill_value=0.5), call=in_order, backward=False,
             variants=vary(fill_value=-3.0)),
    function("array", matrix(grad=False), backward=False, hybrid=False, aliases=["asarray"]),
    *(_creation(name, dict(shape=MATRIX), dict(shape=SMALL_MATRIX), variants=_OTHER_SHAPES)
      for name in ("zeros", "ones")),
    _creation("full", dict(shape=MATRIX, fill_value=0.5), dict(shape=SMALL_MATRIX),
              variants=_OTHER_SHAPES + vary(fill_value=-3.0)),
    *(_creation(name, dict(N=1024), dict(N=8), variants=vary(N=4, M=[3, 6], k=[1, -2]))
      for name in ("eye", "tri")),
    _creation("identity", dict(n=1024), dict(n=8), variants=vary(n=[0, 1])),
    _creation("arange", dict(start=0, stop=2**20), dict(stop=16),
              variants=vary(start=5, stop=[-4, 5], step=-2)),
    _creation("linspace", dict(start=0.0, stop=1.0, num=2**20), dict(num=16), variants=_RANGES),
    _creation("logspace", dict(start=0.0, stop=1.0, num=2**20), dict(num=16),
              variants=_RANGES + vary(base=3.0)),
    _creation("indices", dict(dimensions=(512, 512)), dict(dimensions=(3, 4)), takes_dtype=False,
              variants=vary(dimensions=[(5,), CUBE])),
    _creation("tril_indices", dict(n=1024), dict(n=6), takes_dtype=False,
              variants=vary(n=4, m=[3, 6], k=[1, -2])),
    _creation("triu_indices", dict(n=1024), dict(n=6), takes_dtype=False,
              variants=vary(n=4, m=[3, 6], k=[1, -2])),
    *(_creation(name, dict(M=2**20), dict(M=16), takes_dtype=False, variants=vary(M=[1, 7]))
      for name in _WINDOWS),
]
# fmt: on
