"""Builds, hybridizes and writes out the benchmark of an operator of `mx.nd`."""

from __future__ import annotations

import functools
from typing import Any, Callable, Mapping, Sequence

from gluonbench.catalog.builders import further_arguments
from gluonbench.catalog.builders.base import RowBenchmark, RowHooks, define
from gluonbench.catalog.row import Row, Shape, Tensor
from gluonbench.worker.arrays import members
from gluonbench.worker.benchmarks.benchmark import Benchmark
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.scripts.script import Script
from gluonbench.worker.scripts.tracing import Trace, source_of, value_of


class Operator(RowBenchmark):
    def build(self) -> None:
        super().build()
        self.block = self._function(mx.nd)

    def _function(self, namespace: Any) -> Callable[..., Any]:
        """Returns the operator in mx.nd or mx.sym, as a function of the tensors alone."""
        if self._further:
            names = {name.rpartition(".")[2] for name in (self._row.name, *self._row.aliases)}
            namespace = further_arguments.Adding(namespace, self._further, names.__contains__)
        if self._row.call is None:
            return functools.partial(compat.find_operator(namespace, self._row.name), **self._attributes())
        return self._bound_call(namespace)


def operator(
    name: str,
    tensors: Mapping[str, Tensor],
    attributes: Any = None,
    base: type[Operator] = Operator,
    **fields: Any,
) -> type[Benchmark]:
    """Returns the benchmark `nd.NAME`, which passes its tensors by position and its attributes by name.

    `fields` are the other fields of its Row. `base` is for a family that needs more than a row can say.
    """
    return define(base, _Hooks(Row(name, tensors, attributes or {}, **fields), "nd."))


def windowed(name: str, keys: Sequence[str]) -> Callable[..., Any]:
    """Returns a `call` of an operator, in which one number for any of `keys` holds for all spatial axes."""

    def call(F: Any, *tensors: Any, attributes: Mapping[str, Any], data: Shape) -> Any:
        numbers = [key for key in keys if type(attributes.get(key)) is int]
        spread = {key: (attributes[key],) * (len(data) - 2) for key in numbers}
        return compat.find_operator(F, name)(*tensors, **{**attributes, **spread})

    return call


class _Hooks(RowHooks):
    has_blocks = False

    def mxnet_arguments(self) -> list[str]:
        found = compat.find_operator(mx.nd, self.row.name)
        return further_arguments.arguments_of(found, len(self.row.tensors))

    def trace(self, benchmark: Operator) -> Any:
        symbols = members.arguments(benchmark).values()
        return benchmark._function(mx.sym)(*symbols) if self.row.hybrid else None

    def hybridize(self, benchmark: Operator, mode: str) -> str | None:
        if not self.row.hybrid:
            return None
        if mode == "imperative" and self.row.imperative:
            benchmark.block = benchmark._function(mx.nd)
            return mode
        mode = "hybrid" if mode == "imperative" else mode
        arrays = list(members.arguments(benchmark).values())
        benchmark.block = compat.cached_graph(benchmark._function(mx.sym), arrays, mode)
        return mode

    def graph_with(self, benchmark: Operator, mode: str, around: Callable[..., Any]) -> Callable[..., Any]:
        arrays = list(members.arguments(benchmark).values())
        return compat.cached_graph(around(benchmark._function(mx.sym), mx.sym.identity), arrays, mode)

    def write_out(self, benchmark: Operator, script: Script) -> None:
        if not self.row.in_plain_mxnet:
            return super().write_out(benchmark, script)
        script.arguments()
        if script.work.mode != "imperative":
            return _write_graph(benchmark, script)
        trace = Trace()
        function = benchmark._function
        script.forward(trace, lambda: function(trace.named(mx.nd, "mx.nd"))(*script.stand_ins(trace)))


def _write_graph(benchmark: Operator, script: Script) -> None:
    trace, mode = Trace(), script.work.mode
    arrays = {script.sources[id(each)]: each for each in members.flatten(members.arguments(benchmark))}
    symbolic = trace.named(mx.sym, "mx.sym")
    symbol = script.in_graph(benchmark._function(symbolic), map(symbolic.var, arrays), symbolic.identity)
    if isinstance(value_of(symbol), (list, tuple)):
        symbol = symbolic.Group(list(symbol))
    flags = list(compat.hybridize_flags(mode).items()) if mode == "static" else []
    graph = trace.named(mx.nd, "mx.nd").CachedOp(symbol, flags)
    made = trace.statements(f"graph = {source_of(graph)}")
    script.statements.append("\n".join(["# What a hybridized block calls.", *made]))
    trace = Trace()
    inputs = [trace.named(arrays[name], name) for name in value_of(symbol).list_inputs()]
    script.forward(trace, lambda: trace.named(value_of(graph), "graph")(*inputs))
