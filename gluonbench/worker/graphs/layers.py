"""Finds a network's distinct layers, and builds graphs that time one as it runs within the network."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Mapping, Sequence

from gluonbench.common.sizes import size_in_bytes
from gluonbench.worker.graphs import costs
from gluonbench.worker.graphs.graph import Entry, Graph, Node
from gluonbench.worker.graphs.network import LoadedGraph

_MAKE_BLOCKED = (*costs.CONVOLUTIONS, *costs.DECONVOLUTIONS)  # oneDNN stores their outputs in channel blocks
_KEEP_LAYOUT = (
    *costs.BATCH_NORMS,
    "Activation",
    "LeakyReLU",
    "Pooling",
    "LRN",
    "Concat",
    "elemwise_add",
    "add_n",
)
_ANY_LAYOUT = (*_MAKE_BLOCKED, *costs.DENSE, "Activation")
_VIEWS = (
    "Reshape",
    "Flatten",
    "expand_dims",
    "squeeze",
    "_copy",
    "BlockGrad",
    "_npx_reshape",
    "_np_reshape",
    "_npi_reshape",
)
_MOST_COPIES, _CHAIN = 15, 64  # MXNet hands the engine 15 operators at a time
_BYTES_A_CALL, _FLOPS_A_CALL = 2_000_000, 400_000_000


@dataclass
class GraphLayer:
    name: str  # of the first of the equal layers
    op: str
    count: int
    repeats: int  # how many copies one timed call runs
    attributes: dict[str, str]
    input_shapes: list[Any]  # without the weights'
    weight_shapes: list[Any]
    flops: int | None


def distinct_layers(network: LoadedGraph, train: bool) -> list[GraphLayer]:
    """Groups the layers that are equal in attributes, shapes, dtypes and all else that affects their time."""
    graph, blocked, learning = network.graph, _blocked(network.graph), needing_gradients(network)
    in_place = set() if train else views_in_place(graph)
    groups: dict[str, list[int]] = {}
    for index in graph.operators().values():
        node = graph.nodes[index]
        shapes = [network.shapes[entry] for entry in node.inputs]
        traits = [
            (node.op, sorted(node.settings.items()), node.subgraphs, index if None in shapes else shapes),
            [(network.dtypes[entry], node.inputs.index(entry)) for entry in node.inputs],
            node.op not in _ANY_LAYOUT and [source in blocked for source, _ in node.inputs],
            train and [source in learning for source, _ in node.inputs],
            index in in_place,
        ]
        groups.setdefault(repr(traits), []).append(index)
    return [
        _describe(network, found[0], len(found), train, found[0] in in_place) for found in groups.values()
    ]


def _describe(network: LoadedGraph, index: int, count: int, train: bool, in_place: bool) -> GraphLayer:
    graph, node = network.graph, network.graph.nodes[index]
    weights = [
        e
        for e in node.inputs
        if graph.nodes[e[0]].is_variable and graph.nodes[e[0]].name in network.weight_names
    ]
    inputs = [entry for entry in node.inputs if entry not in weights]
    outputs = [(index, output) for output in graph.used_outputs(index)]
    shapes = [network.shapes[entry] for entry in (*node.inputs, outputs[0])]
    flops, repeats = None, 1
    if all(network.shapes[entry] is not None for entry in (*node.inputs, *outputs)):
        flops = costs.flops(node, shapes[:-1], shapes[-1], train)
        # Enough copies to hide the cost of a call, and few enough that their outputs stay in the cache.
        moved = max(_bytes(network, outputs), _bytes(network, inputs) // 4, 1)
        copies = min(_MOST_COPIES, _BYTES_A_CALL // moved, _FLOPS_A_CALL // (flops or 1))
        repeats = 1 if train else _CHAIN if in_place else max(1, copies)
    listed = [[network.shapes[entry] for entry in entries] for entries in (inputs, weights)]
    return GraphLayer(node.name, node.op, count, repeats, node.settings, listed[0], listed[1], flops)


def _bytes(network: LoadedGraph, entries: Sequence[Entry]) -> int:
    return sum(size_in_bytes(network.shapes[e], network.dtypes[e]) for e in entries)


def _blocked(graph: Graph) -> set[int]:
    """Returns the nodes whose output oneDNN is likely to leave in its blocked layout."""
    found: set[int] = set()
    for index, node in enumerate(graph.nodes):
        if node.op in _MAKE_BLOCKED or (node.op in _KEEP_LAYOUT and any(s in found for s, _ in node.inputs)):
            found.add(index)
    return found


def views_in_place(graph: Graph) -> set[int]:
    """Returns the operators that in inference only reuse their input's memory. Alone, they would copy it."""
    blocked, readers, heads = _blocked(graph), graph.readers(), {source for source, _ in graph.heads}
    found = set()
    for index, node in enumerate(graph.nodes):
        if len(node.inputs) == 1 and index not in heads:
            source = node.inputs[0][0]
            is_idle = node.op == "Dropout" and node.attributes.get("mode") != "always"
            is_view = node.op in _VIEWS or (is_idle and len(readers[source]) == 1)
            if is_view and not graph.nodes[source].is_variable and source not in blocked:
                found.add(index)
    return found


def needing_gradients(network: LoadedGraph) -> set[int]:
    """Returns the nodes through which the backward pass of a training step goes."""
    found: set[int] = set()
    for index, node in enumerate(network.graph.nodes):
        if node.is_variable:
            is_needed = network.takes_gradient(node.name)
        else:
            is_needed = node.op != "BlockGrad" and any(source in found for source, _ in node.inputs)
        if is_needed:
            found.add(index)
    return found


def side_by_side(alone: Graph, arrays: Mapping[str, Any], copies: int) -> tuple[Graph, dict[str, Any]]:
    """Returns a graph of independent copies of one operator, and its arrays.

    Each copy reads the same arrays under names of its own, since MXNet would merge identical nodes.
    """
    nodes: list[Node] = []
    heads: list[Entry] = []
    bound = {}
    for copy in range(copies):
        start = len(nodes)
        for node in alone.nodes:
            inputs = tuple((start + source, output) for source, output in node.inputs)
            mark = {} if node.inputs or node.is_variable or node.op == "Custom" else {"__copy__": str(copy)}
            nodes.append(
                replace(
                    node, name=f"{node.name}_{copy}", inputs=inputs, attributes={**node.attributes, **mark}
                )
            )
            if node.is_variable:
                bound[nodes[-1].name] = arrays[node.name]
        heads += [(start + source, output) for source, output in alone.heads]
    return Graph(tuple(nodes), tuple(heads), alone.header), bound


def in_a_chain(alone: Graph, shape: Sequence[int], length: int) -> Graph:
    """Returns a graph that applies a view many times, so that all but the first and last work in place."""
    variable, view = alone.nodes
    nodes = [variable]
    for link in range(length):
        if link and view.op not in ("Dropout", "_copy", "BlockGrad"):
            nodes.append(
                Node("Reshape", f"back_{link}", {"shape": str(tuple(shape))}, ((len(nodes) - 1, 0),))
            )
        nodes.append(replace(view, name=f"{view.name}_{link}", inputs=((len(nodes) - 1, 0),)))
    return Graph(tuple(nodes), ((len(nodes) - 1, 0),), alone.header)
