"""Turns a call of a block into a graph."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from gluonbench.common.errors import Unsupported
from gluonbench.common.sizes import dtype_name
from gluonbench.worker.arrays import members
from gluonbench.worker.blocks import calls
from gluonbench.worker.blocks.calls import Call
from gluonbench.worker.graphs import exporting
from gluonbench.worker.graphs.graph import Graph
from gluonbench.worker.runtimes.compat import mx


@dataclass
class Traced:
    graph: Graph
    inputs: dict[str, int]  # the variables that are inputs, each with its place among the call's arrays
    weights: dict[str, Any]  # the other variables, each with its Parameter


def traced(call: Call) -> Traced:
    """Raises Unsupported for a plain Block, and whatever a HybridBlock raises if it has no graph."""
    if not isinstance(call.block, mx.gluon.HybridBlock):
        raise Unsupported("it is not a HybridBlock")
    specs = {
        f"input{place}": {"shape": array.shape or 1, "dtype": dtype_name(array.dtype)}
        for place, array in enumerate(call.arrays)
    }
    bound, reset = _Bound(call), calls.resetter(call.block)
    reset()
    try:
        graph = Graph.parse(exporting.graph_text(bound, specs, call.is_training)).with_unique_names()
    finally:
        reset()
    variables = graph.variables()
    inputs = {name: place for place, name in enumerate(specs) if name in variables}
    parameters = bound.collect_params()
    return Traced(graph, inputs, {name: parameters[name] for name in variables if name not in inputs})


class _Bound(mx.gluon.HybridBlock):
    """A call as a block that takes and returns only arrays, which is all that Gluon can hybridize."""

    def __init__(self, call: Call) -> None:
        super().__init__()
        self.block, self._call = call.block, call

    def _outputs(self, *inputs: Any) -> list[Any]:
        call = self._call
        returned = call.method(call.block, *call.arguments_with(inputs))
        return [each for _, each in members.walk(returned, (mx.sym.Symbol, mx.nd.NDArray))]

    forward = _outputs
