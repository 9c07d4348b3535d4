"""Builds, hybridizes and writes out the benchmark of a function of `mx.np` or `npx`.

A row's `call(f, *tensors, ...)` gets the function itself. Unless a row has a reference of its own, its
reference is the same call with NumPy's function of that name.
"""

from __future__ import annotations

import dataclasses
import functools
import types
from typing import Any, Callable, Mapping

import numpy as np

from gluonbench import catalog
from gluonbench.catalog.builders import further_arguments
from gluonbench.catalog.builders.base import RowBenchmark, RowHooks, define
from gluonbench.catalog.builders.block import hybridize_statement
from gluonbench.catalog.limits import host_refusal
from gluonbench.catalog.row import Row, Tensor
from gluonbench.catalog.variants import is_dense
from gluonbench.worker.arrays import members
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.benchmarks.benchmark import Benchmark
from gluonbench.worker.runtimes import compat, numpy_mode
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.runtimes.refusals import NOT_FLOAT32, Refusal
from gluonbench.worker.scripts.script import Script
from gluonbench.worker.scripts.tracing import Trace, source_of

_ONLY_VALUE = 0.75  # of an array without axes
_NUMPY = types.SimpleNamespace(np=np)
_FALLS_BACK = "MXNet falls back to NumPy on the host for it"
_NOT_IMPLEMENTED = Refusal(
    "^$|[Nn]ot (yet )?(implemented|supported)(?! between instances)",
    "this MXNet does not implement it in this mode",
)
_FALLBACK_REFUSALS = [
    Refusal("Unknown DLDataType", "NumPy returns a dtype that MXNet lacks", NOT_FLOAT32),
    Refusal(
        r"Result.__new__\(\) missing", "MXNet cannot take the named tuple that NumPy returns from 1.25 on"
    ),
]
_NOT_IN_NUMPY = {"rtol", "upper", "retstep"}  # NumPy lacks these, or returns no array for them
# The fields that a function takes over from the operator that it is like.
_INHERITED = (
    *("flops", "backward_flops", "bytes", "backward_bytes"),
    *("backward", "comparable", "one_initializer", "multiplies_matrices"),
)


def function(
    name: str,
    tensors: Mapping[str, Tensor],
    attributes: Any = None,
    namespace: str = "np",
    **fields: Any,
) -> type[Benchmark]:
    """Returns the benchmark `np.NAME`, or that in another namespace. `fields` are the others of its Row."""
    aliases = [f"{namespace}.{alias}" for alias in fields.pop("aliases", ())]
    fields = {"reference": _same_call_in_numpy, "hybrid": bool(tensors), **fields}
    return _define(Row(f"{namespace}.{name}", tensors, attributes or {}, aliases=aliases, **fields))


extension = functools.partial(function, namespace="npx")


def like(name: str, operator: str, attributes: Any = None, **fields: Any) -> type[Benchmark]:
    """Returns `np.NAME` with the tensors and the cost of an `nd` operator, so that `check` can pair them."""
    row, attributes = _operator_rows()[operator], attributes or {}
    inherited = {key: getattr(row, key) for key in _INHERITED}
    # The operator's shapes and cost may ask for parameters that the function does not have.
    fixed = {key: value for key, value in {**row.attributes, **row.options}.items() if key not in attributes}
    smoke = {key: value for key, value in row.smoke.items() if key in attributes}
    # It takes over the variants for which it has the parameters. `mx.np` has no sparse arrays.
    shared = {*attributes, *row.tensors, *(f"{key}_initializer" for key in row.tensors)}
    usable = [each for each in row.variants if shared.issuperset(each) and is_dense(each)]
    fields["variants"] = [] if numpy_mode.falls_back(f"np.{name}") else [*usable, *fields.get("variants", ())]
    return function(name, row.tensors, attributes, **{**inherited, "fixed": fixed, "smoke": smoke, **fields})


def same_operator(name: str, operator: str) -> type[Benchmark]:
    """Returns `npx.NAME`, which is an `nd` operator under another name."""
    row = _operator_rows()[operator]
    own = row.call
    call = own and functools.wraps(own)(lambda f, *args, **kwargs: own(_OneFunction(f), *args, **kwargs))
    dense = list(filter(is_dense, row.variants))
    return _define(dataclasses.replace(row, name=f"npx.{name}", aliases=(), call=call, variants=dense))


def in_order(f: Any, *arrays: Any, attributes: Mapping[str, Any]) -> Any:
    """A `call` that passes the attributes by position, where their names differ in NumPy or another MXNet."""
    return f(*arrays, *attributes.values())


def listed(f: Any, *arrays: Any, attributes: Mapping[str, Any]) -> list[Any]:
    """The same `call` for a function with several outputs."""
    return list(in_order(f, *arrays, attributes=attributes))


def _same_call_in_numpy(*_arrays: Any) -> None:
    """Marks a row whose reference is NumPy's function of the same name. It is never called."""


@functools.lru_cache(maxsize=None)
def _operator_rows() -> dict[str, Row]:
    found = catalog.benchmarks_in(f"{catalog.__name__}.operators")
    return {cls._row.name: cls._row for cls in found if issubclass(cls, RowBenchmark)}


class _OneFunction:
    """Stands in for mx.nd in an operator's `call`: whichever name is looked up, it is this function."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __getattr__(self, name: str) -> _OneFunction:
        return self

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._function(*arguments, **named)


def _define(row: Row) -> type[Benchmark]:
    if numpy_mode.falls_back(row.name):
        row = dataclasses.replace(
            row,
            hybrid=False,
            backward=False,
            multiplies_matrices=False,
            remark=_FALLS_BACK,
            refuses=host_refusal,
            refusals=[*row.refusals, *_FALLBACK_REFUSALS],
        )
    return define(_Function, _Hooks(dataclasses.replace(row, refusals=[*row.refusals, _NOT_IMPLEMENTED])))


class _Function(RowBenchmark):
    array_interface = "np"

    def build(self) -> None:
        super().build()
        self.block = self._function(mx)

    def tensor(self, name: str, shape: Any = None, dtype: Any = None, **how: Any) -> Any:
        """Also takes the shapes that only `mx.np` has: `()`, and one with a side of 0."""
        sides = shape if self.inputs.get(name) is None else self.inputs[name]
        if not isinstance(sides, tuple) or (sides and all(sides)):
            return super().tensor(name, sides if isinstance(sides, tuple) else shape, dtype, **how)
        array = mx.np.full(sides, _ONLY_VALUE, dtype or self.inputs["dtype"], ctx=self.ctx)
        if how["grad"] and self.inputs["run_backward"] and is_float(array.dtype):
            array.attach_grad()
        return array

    def _function(self, namespace: Any) -> Callable[..., Any]:
        """Returns the function, of the tensors alone, from a namespace that has `np` and `npx`."""
        found = self._with_further(compat.find_operator(namespace, self._row.name))
        if self._row.call is None:
            return functools.partial(found, **self._attributes())
        return self._bound_call(found)

    def _keeps_reference(self) -> bool:
        return self._row.reference is _same_call_in_numpy and not self._further.keys() & _NOT_IN_NUMPY

    def _expected(self, arrays: dict[str, Any]) -> Any:
        if self._row.reference is not _same_call_in_numpy:
            return super()._expected(arrays)
        # On copies, since a few functions work in place.
        return self._function(_NUMPY)(*(arrays[name].copy() for name in members.arguments(self)))


class _Hooks(RowHooks):
    has_blocks = False

    def mxnet_arguments(self) -> list[str]:
        return further_arguments.arguments_of(compat.find_operator(mx, self.row.name), len(self.row.tensors))

    def trace(self, benchmark: _Function) -> None:
        return None

    def hybridize(self, benchmark: _Function, mode: str) -> str | None:
        if mode == "imperative":
            benchmark.block = benchmark._function(mx)
        elif self.row.hybrid:
            benchmark.block = numpy_mode.hybridized(benchmark._function, mode)
        return mode if self.row.hybrid else None

    def graph_with(self, benchmark: _Function, mode: str, around: Callable[..., Any]) -> Callable[..., Any]:
        return numpy_mode.hybridized(lambda space: around(benchmark._function(space), space.np.copy), mode)

    def write_out(self, benchmark: _Function, script: Script) -> None:
        names, trace, function = script.arguments(), Trace(), benchmark._function
        if script.work.mode == "imperative":
            script.forward(trace, lambda: function(trace.named(mx, "mx"))(*script.stand_ins(trace)))
            return
        space = trace.named(mx, "mx" if compat.GLUON_2 else "F")
        outputs = script.in_graph(function(space), script.stand_ins(trace), space.np.copy)
        head = ", ".join(["forward(self" if compat.GLUON_2 else "hybrid_forward(self, F", *names])
        body = "\n        ".join([f"def {head}):", *trace.statements(f"return {source_of(outputs)}")])
        script.statements += [f"class Function(mx.gluon.HybridBlock):\n    {body}", "graph = Function()"]
        script.statements.append(hybridize_statement("graph", script.work.mode))
        trace = Trace()
        script.forward(trace, lambda: trace.named(benchmark.block, "graph")(*script.stand_ins(trace)))
