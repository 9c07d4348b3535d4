"""Casts, copies, and conversion from and to NumPy. `dtype` is the input's, so a cast's is `out_dtype`."""

from __future__ import annotations

import types
from typing import Any

import numpy as np

from gluonbench.catalog import limits
from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.costs import output_bytes
from gluonbench.catalog.inputs import MATRIX, SMALL_MATRIX, matrix
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import (
    SPARSE,
    vary,
)
from gluonbench.common.errors import Unsupported
from gluonbench.common.sizes import size_in_bytes
from gluonbench.common.tensor_spec import parse_dtype
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.benchmarks.benchmark import Benchmark
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.hooks import Hooks


def unchanged(data: Any) -> Any:
    return data


def cast(data: Any, out_dtype: str) -> Any:
    if is_float(out_dtype):
        return data
    if out_dtype == "bool":
        return data != 0
    whole, limits = np.trunc(data.astype(np.float64)), np.iinfo(out_dtype)
    # C leaves a cast out of range undefined.
    return whole if limits.min <= whole.min() and whole.max() <= limits.max else None


def _onednn_refusal(ctx: Any) -> str | None:
    """Refuses the case before oneDNN does, whose error leaves work behind that kills a later operator."""
    return "oneDNN's kernel for it lacks these dtypes" if compat.uses_onednn(ctx) else None


def _amp_cast_refusal(ctx: Any, dtype: str, out_dtype: str) -> str | None:
    return None if compat.onednn_can_cast(dtype, out_dtype) else _onednn_refusal(ctx)


def casting(name: str, convert: Any, **more: Any) -> Any:
    return operator(
        name,
        matrix(),
        options=dict(out_dtype="float16"),
        call=lambda F, data, out_dtype: convert(F, data, parse_dtype(out_dtype)),
        reference=cast,
        **{"variants": vary(out_dtype=["float32", "float64", "int8", "int32", "int64"]), **more},
    )


class _HostCopyHooks(Hooks):
    multiplies_matrices = False


class _HostCopy(Benchmark):
    """A copy from or to a NumPy array, which a row cannot describe."""

    __gluonbench_hooks__ = _HostCopyHooks()
    default_parameters = {"data": MATRIX, "data_initializer": "normal", "run_backward": False}
    smoke_parameters = {"data": SMALL_MATRIX}

    def build(self) -> None:
        if self.inputs["run_backward"]:
            raise Unsupported("a copy from or to NumPy has no backward pass")
        self.data = self.tensor("data", grad=False)

    def cost(self) -> dict[str, dict[str, float | None]]:
        return {"forward": {"bytes": 2 * size_in_bytes(self.data.shape, self.data.dtype)}}


class _FromNumpy(_HostCopy):
    def build(self) -> None:
        super().build()
        self._host = self.data.asnumpy()

    def forward(self) -> Any:
        return mx.nd.array(self._host, ctx=self.ctx, dtype=self._host.dtype)

    def reference(self, arrays: dict[str, Any]) -> Any:
        return self._host


class _ToNumpy(_HostCopy):
    def forward(self) -> Any:
        return self.data.asnumpy()


BENCHMARKS = [
    casting("cast", lambda F, data, dtype: F.cast(data, dtype=dtype), aliases=["Cast"]),
    casting(
        "amp_cast",
        lambda F, data, dtype: F.amp_cast(data, dtype=dtype),
        refuses=_amp_cast_refusal,
        variants=vary(out_dtype=["float32", "float64"]),
    ),
    casting("astype", lambda F, data, dtype: data.astype(dtype), hybrid=False),
    operator(
        "amp_multicast",
        {**matrix(), "data1": Tensor(lambda data: data, dtype="float16")},
        dict(cast_narrow=False),
        call=lambda F, data, data1, attributes: F.amp_multicast(data, data1, num_outputs=2, **attributes),
        reference=lambda data, data1: [data, data1],
        refuses=_onednn_refusal,
    ),
    operator("identity", matrix(), reference=unchanged, variants=vary(data=SPARSE, run_backward=False)),
    operator(
        "stop_gradient",
        matrix(),
        reference=unchanged,
        loss=lambda data: 0 * data,
        backward=False,
        aliases=["BlockGrad"],
    ),
    operator(
        "copy",
        matrix(),
        call=lambda F, data: data.copy(),
        reference=unchanged,
        hybrid=False,
        variants=vary(data=SPARSE, run_backward=False),
    ),
    operator(
        "copyto",
        {**matrix(), "other": Tensor(lambda data: data, grad=False)},
        call=lambda F, data, other: data.copyto(other),
        reference=lambda data, other: data,
        bytes=output_bytes(2),
        refuses=limits.backward_refusal("a copy into a given array has no backward pass"),
        backward=False,
        hybrid=False,
        variants=vary(data=SPARSE) + vary(other=SPARSE),
    ),
    types.new_class("nd.array", (_FromNumpy,)),
    types.new_class("nd.asnumpy", (_ToNumpy,)),
]
