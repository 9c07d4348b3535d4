"""Runs a graph as a hybridized block does."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import Any, Callable, Container, Mapping

from gluonbench.common.errors import Unsupported
from gluonbench.worker.arrays import members
from gluonbench.worker.arrays.tensors import to_device
from gluonbench.worker.graphs.graph import Graph, Node
from gluonbench.worker.graphs.loading import shape_convention, to_symbol
from gluonbench.worker.graphs.network import LoadedGraph
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx

_DUMMY_INPUT = "idle_input"


def arrays_for(network: LoadedGraph, graph: Graph, ctx: Any, seed: int) -> dict[str, Any]:
    """Returns an array for each variable of `graph`, which is the network's graph or a part of it."""
    with shape_convention(graph.has_numpy_shapes):
        return {name: to_device(network.values(name, seed), ctx) for name in graph.variables()}


def bind(
    graph: Graph,
    arrays: Mapping[str, Any],
    ctx: Any,
    mode: str = "hybrid",
    weights: Container[str] = (),
    fusion: bool = False,
) -> Callable[[], Any]:
    """Returns a call, without arguments, that runs the graph on `arrays`.

    A graph without variables gets a dummy input, which is also an extra last output.
    """
    if not graph.variables():  # MXNet takes the device from the first input
        graph = replace(
            graph,
            nodes=(*graph.nodes, Node("null", _DUMMY_INPUT)),
            heads=(*graph.heads, (len(graph.nodes), 0)),
        )
        arrays = {_DUMMY_INPUT: mx.nd.zeros(1, ctx=ctx)}
    with shape_convention(graph.has_numpy_shapes):
        symbol = _fused(to_symbol(graph)) if fusion else to_symbol(graph)
        names = symbol.list_inputs()
        flags = {
            **compat.hybridize_flags(mode),
            "data_indices": [place for place, name in enumerate(names) if name not in weights],
            "param_indices": [place for place, name in enumerate(names) if name in weights],
        }
        call = functools.partial(
            mx.nd.CachedOp(symbol, list(flags.items())), *(arrays[name] for name in names)
        )
    is_usual = graph.has_numpy_shapes == mx.is_np_shape()
    return call if is_usual else shape_convention(graph.has_numpy_shapes)(call)


def evaluate(network: LoadedGraph, graph: Graph, ctx: Any, seed: int) -> list[Any]:
    """Runs a part of the network, and returns its outputs in the layout that their operators leave."""
    outputs = members.flatten(bind(graph, arrays_for(network, graph, ctx, seed), ctx)())
    mx.nd.waitall()
    return outputs[: len(graph.heads)]


def moving_statistics(graph: Graph) -> set[str]:
    """Returns the variables that operators update themselves, and that take no gradient."""
    with shape_convention(graph.has_numpy_shapes):
        return set(to_symbol(graph).list_auxiliary_states())


def _fused(symbol: Any) -> Any:
    backend = compat.onednn_name()
    if backend is None:
        raise Unsupported("fusion needs a build with oneDNN")
    return symbol.get_backend_symbol(backend)
