"""How the worker hybridizes, traces and writes out the benchmark of a row."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable

from gluonbench.catalog import further_arguments, row_scripts
from gluonbench.catalog.row import Row
from gluonbench.catalog.row_benchmarks import Block, Operator, RowBenchmark
from gluonbench.common.errors import Unsupported
from gluonbench.worker.arrays import members
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.scripts.script import Script
from gluonbench.worker.timing.hooks import Hooks
from gluonbench.worker.timing.workload import Workload


class RowHooks(Hooks):
    def __init__(self, row: Row, namespace: str = "") -> None:
        self.row, self.name = row, namespace + row.name
        self.aliases = [namespace + alias for alias in row.aliases]
        self.refusals, self.tolerance = row.refusals, row.tolerance
        self.is_quantized = row.is_quantized
        self.multiplies_matrices = row.multiplies_matrices
        self.cudnn_settings = row.cudnn_settings

    def after_first_call(self, benchmark: RowBenchmark, work: Workload) -> None:
        benchmark._count_cost(work)

    def has_reference(self, benchmark: RowBenchmark) -> bool:
        return self.row.reference is not None and not benchmark._unknown

    def why_no_reference(self, benchmark: RowBenchmark) -> str | None:
        return benchmark._unknown or None

    def further_parameters(self) -> list[str]:
        row = self.row
        try:
            target = None if row.composite else self.target()
        except Unsupported:
            return []
        known = {*row.tensors, *row.attributes, *row.options}
        return further_arguments.names(target, known, self.arrays_in_signature) if target else []

    @property
    def arrays_in_signature(self) -> int:
        return len(self.row.tensors)

    def target(self) -> Any:
        """The function or class that the row stands for, or None where it passes no arguments on."""
        raise NotImplementedError

    def comparable(self, benchmark: RowBenchmark, outputs: list[Any], arrays: dict[str, Any]) -> list[Any]:
        return benchmark._on_values(self.row.comparable, arrays, outputs) or outputs

    def loss(self, benchmark: RowBenchmark, arrays: dict[str, Any]) -> Any:
        return benchmark._on_values(self.row.loss, arrays)


class OperatorHooks(RowHooks):
    def target(self) -> Any:
        return compat.find_operator(mx.nd, self.row.name)

    def write_out(self, benchmark: Operator, script: Script) -> None:
        if type(benchmark).build is not Operator.build or not self.row.in_plain_mxnet:
            super().write_out(benchmark, script)
        row_scripts.write_operator(script, benchmark._function)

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


class BlockHooks(RowHooks):
    arrays_in_signature = 0

    def target(self) -> Any:
        is_found = self.row.make is None or "find_block" in inspect.signature(self.row.make).parameters
        return compat.find_block(self.row.name) if is_found else None

    def block_call(self, benchmark: Block) -> Callable[[], Any]:
        if self.row.call is None:
            return super().block_call(benchmark)
        return functools.partial(benchmark._call(), benchmark.block, *members.arguments(benchmark).values())

    def write_out(self, benchmark: Block, script: Script) -> None:
        if type(benchmark).build is not Block.build:
            super().write_out(benchmark, script)
        own = {n: w.asnumpy() for n, w in script.work.weights().items() if benchmark._has_own_values(n)}
        row_scripts.write_block(script, benchmark._make, benchmark._call(), own, benchmark._wanted != "data")

    def trace(self, benchmark: Block) -> Any:
        return super().trace(benchmark) if self.row.hybrid else None

    def hybridize(self, benchmark: Block, mode: str) -> str | None:
        return super().hybridize(benchmark, mode) if self.row.hybrid else None
