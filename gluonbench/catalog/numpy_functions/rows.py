"""Turns a line of a table into a benchmark of `mx.np` or `npx`.

A row's `call(f, *tensors, ...)` gets the function itself. Unless a row has a reference of its own, the
same call is made with NumPy's function of that name.
"""

from __future__ import annotations

import dataclasses
import functools
import importlib
import types
from typing import Any, Callable, Mapping

import numpy as np

from gluonbench.catalog import row_scripts
from gluonbench.catalog.row import Row, Tensor
from gluonbench.catalog.row_benchmarks import Operator
from gluonbench.catalog.row_hooks import RowHooks
from gluonbench.catalog.table import define
from gluonbench.common.sizes import size
from gluonbench.worker.arrays import members
from gluonbench.worker.benchmarks.benchmark import Benchmark
from gluonbench.worker.runtimes import compat, numpy_mode
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.runtimes.refusals import Refusal
from gluonbench.worker.scripts.script import Script

_NUMPY = types.SimpleNamespace(np=np)
_FALLS_BACK = "MXNet falls back to NumPy on the host for it"
_REFUSALS = [
    Refusal("^$|[Nn]ot (yet )?(implemented|supported)", "this MXNet does not implement it in this mode")
]


def by_numpy(*_arrays: Any) -> None:
    """Stands for NumPy's function of the row's name."""


def function(
    name: str, tensors: Mapping[str, Tensor], call: Any = None, more: Any = None, **attributes: Any
) -> type[Benchmark]:
    """`np.NAME`. `more` has other fields of its Row."""
    full_name = name if name.startswith("npx.") else f"np.{name}"
    fields = {"call": call, "reference": by_numpy, "hybrid": bool(tensors), **(more or {})}
    return _define(Row(full_name, tensors, attributes, **fields))


def like(name: str, nd_name: str, call: Any = None, more: Any = None, **attributes: Any) -> type[Benchmark]:
    """`np.NAME` on the tensors of an `nd` operator, with its cost, so that `check` can pair the two."""
    row = _nd_rows()[nd_name]
    costs = ("flops", "backward_flops", "bytes", "backward_bytes")
    shared = {key: getattr(row, key) for key in (*costs, "backward", "comparable", "multiplies_matrices")}
    # What its shapes and its cost may ask for.
    unused = {key: value for key, value in {**row.attributes, **row.options}.items() if key not in attributes}
    smoke = {key: value for key, value in row.smoke.items() if key in attributes}
    fields = {**shared, "fixed": unused, "smoke": smoke, "one_initializer": row.one_initializer}
    return function(name, row.tensors, call, {**fields, **(more or {})}, **attributes)


def sharing(name: str, nd_name: str, **changes: Any) -> type[Benchmark]:
    """`npx.NAME`, which is an `nd` operator under another name."""
    row = _nd_rows()[nd_name]
    own = row.call
    call = own and functools.wraps(own)(lambda f, *args, **kwargs: own(_Only(f), *args, **kwargs))
    return _define(
        dataclasses.replace(row, **{"name": f"npx.{name}", "aliases": (), "call": call, **changes})
    )


def per_input(count: int = 1) -> dict[str, Any]:
    return dict(flops=lambda shapes: count * size(next(iter(shapes.values()))))


@functools.lru_cache(maxsize=None)
def _nd_rows() -> dict[str, Row]:
    families = "binary convolutions copies creation detection indexing layers linalg norms products"
    families += " reductions resampling scans sequences shapes softmax sorting unary"
    modules = [importlib.import_module(f"gluonbench.catalog.operators.{name}") for name in families.split()]
    return {cls._row.name: cls._row for each in modules for cls in each.BENCHMARKS if hasattr(cls, "_row")}


class _Only:
    """A namespace in which every name is one function."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __getattr__(self, name: str) -> _Only:
        return self

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._function(*arguments, **named)


def _define(row: Row) -> type[Benchmark]:
    if numpy_mode.falls_back(row.name):
        row = dataclasses.replace(
            row, hybrid=False, backward=False, multiplies_matrices=False, remark=_FALLS_BACK
        )
    return define(_Function, _Hooks(dataclasses.replace(row, refusals=[*row.refusals, *_REFUSALS])))


class _Function(Operator):
    array_interface = "np"
    _imperative = mx

    def _function(self, namespace: Any) -> Callable[..., Any]:
        """`namespace` has `np` and `npx`."""
        found = self._with_further(compat.find_operator(namespace, self._row.name))
        if self._row.call is None:
            return functools.partial(found, **self._attributes())
        return self._calling(found)

    def _expected(self, arrays: dict[str, Any]) -> Any:
        if self._row.reference is not by_numpy:
            return super()._expected(arrays)
        # On copies, since a few work in place.
        return self._function(_NUMPY)(*(arrays[name].copy() for name in members.arguments(self)))


class _Hooks(RowHooks):
    def target(self) -> Any:
        return compat.find_operator(mx, self.row.name)

    def trace(self, benchmark: _Function) -> None:
        return None

    def hybridize(self, benchmark: _Function, mode: str) -> str | None:
        if mode == "imperative":
            benchmark.block = benchmark._function(mx)
        elif self.row.hybrid:
            benchmark.block = numpy_mode.hybridized(benchmark._function, mode)
        return mode if self.row.hybrid else None

    def write_out(self, benchmark: _Function, script: Script) -> None:
        if not self.row.in_plain_mxnet:
            super().write_out(benchmark, script)
        row_scripts.write_numpy_function(script, benchmark._function)
