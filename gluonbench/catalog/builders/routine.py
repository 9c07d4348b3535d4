"""Builds the benchmark of a routine: Python code that uses MXNet, and is neither an operator nor a block."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Iterable, Mapping

from gluonbench.catalog.builders.base import RowBenchmark, RowHooks, define
from gluonbench.catalog.row import Row, Tensor
from gluonbench.common.errors import Unsupported
from gluonbench.worker.benchmarks.benchmark import Benchmark
from gluonbench.worker.runtimes.compat import mx


class Routine(RowBenchmark):
    def build(self) -> None:
        super().build()
        self.block = self._bound_call(self._ask(self._row.make, attributes=self._attributes()))


def routine(
    name: str, tensors: Mapping[str, Tensor], attributes: Any = None, **fields: Any
) -> type[Benchmark]:
    """Returns the benchmark of the row's `call`, whose first argument is what its `make` returns, or None.

    A call must keep nothing for the next, so that it gives the same result however often it is timed.
    """
    fields.update(backward=False, forward_only=lambda: "it has no backward pass")
    fields.update(hybrid=False, in_plain_mxnet=False, bytes=lambda: None)
    return define(Routine, _Hooks(Row(name, tensors, attributes or {}, **fields)))


def find_class(path: str, arguments: Iterable[str] = ()) -> Any:
    """Returns a class such as `optimizer.Adam`. Raises Unsupported if it or an argument is missing."""
    try:
        found: Any = functools.reduce(getattr, path.split("."), mx)
    except AttributeError:
        raise Unsupported(f"MXNet {mx.__version__} has no {path}") from None
    known = {name for each in found.__mro__ for name in inspect.signature(each.__init__).parameters}
    for name in arguments:
        if name not in known:
            raise Unsupported(f"{path} of MXNet {mx.__version__} has no argument {name}")
    return found


class _Hooks(RowHooks):
    is_routine = True

    def mxnet_arguments(self) -> list[str]:
        return []  # its row lists them all
