"""Saves the calls of a step as graphs, which run without the script and its libraries."""

from __future__ import annotations

import json
import os
from dataclasses import replace
from typing import Any, Sequence

import numpy as np

from gluonbench.common.archives import save_arrays
from gluonbench.common.errors import Unsupported
from gluonbench.common.sizes import dtype_name
from gluonbench.results.blocks import Breakdown, SavedGraph
from gluonbench.worker.blocks import breakdown, tracing
from gluonbench.worker.blocks.calls import Call
from gluonbench.worker.blocks.tracing import Traced
from gluonbench.worker.graphs import execution, loading
from gluonbench.worker.graphs.graph import Graph
from gluonbench.worker.graphs.network import LoadedGraph
from gluonbench.worker.runtimes import compat, failures

_NOTED_AT_MOST = 5


def add_graphs(found: Breakdown, roots: Sequence[Call], folder: str, with_data: bool) -> None:
    """Saves the outermost calls that have a graph in `folder`. Calls that do the same work share a case."""
    saved: dict[str, SavedGraph] = {}
    obstacles: dict[str, str] = {}

    def save(call: Call, count: int) -> None:
        try:
            traced = tracing.traced(call)
            graph = _self_contained(traced)
            parameters = _parameters(call, traced, graph)
        except Exception as error:  # the user's code, which may raise anything
            failures.drain()
            obstacles[call.name] = failures.explain(error)[1]
            for child in call.children:
                save(child, count * child.count)
            return
        key = f"{call.name if with_data else ''} {call.mode} {_work(graph, parameters)}"
        if key not in saved:
            files = _written(os.path.join(folder, str(len(saved) + 1)), call, traced, graph, with_data)
            mode = "static" if call.mode == "static" else "hybrid"
            saved[key] = SavedGraph(call.name, type(call.block).__name__, mode, {**files, **parameters})
        saved[key].count += count
        saved[key].seconds += count * sum(call.seconds.values())

    with breakdown.undisturbed(roots):
        for root in roots:
            save(root, root.count)
    found.graphs = list(saved.values())
    for name, reason in list(obstacles.items())[:_NOTED_AT_MOST]:
        found.notes.append(f"{name} has no graph, so the suite has only the blocks within it: {reason}")


def _self_contained(traced: Traced) -> Graph:
    """Returns the graph with its weights' shapes and dtypes, which Gluon leaves open until the first call."""
    graph = traced.graph
    if any(node.op == "Custom" for node in graph.nodes):
        raise Unsupported("it has an operator that is written in Python")
    for name, index in graph.variables().items():
        if name in traced.weights:
            array, node = traced.weights[name].list_data()[0], graph.nodes[index]
            own = {"__shape__": str(array.shape), "__lr_mult__": "1"}  # the latter marks a weight
            kept = {
                key: value for key, value in node.attributes.items() if key != "__init__"
            }  # has constants
            graph = graph.with_node(index, replace(node, attributes={**kept, **own}))
    return graph


def _parameters(call: Call, traced: Traced, graph: Graph) -> dict[str, Any]:
    """Returns the case's parameters, less its files. Raises if the graph does not run on random values."""
    arrays = call.arrays
    inputs: dict[str, dict[str, Any]] = {}
    for name, place in traced.inputs.items():
        if arrays[place].stype != "default":
            raise Unsupported("it takes a sparse input")
        inputs[name] = {"shape": list(arrays[place].shape), "dtype": dtype_name(arrays[place].dtype)}
        if call.wants_gradient[place] and call.has_backward:
            inputs[name]["grad"] = True
    network = LoadedGraph(graph, inputs)
    for name, place in traced.inputs.items():
        if not network.holds_indices(name):
            inputs[name].update(_distribution(compat.to_host(arrays[place])))
    fixed = {name for name, each in traced.weights.items() if each.grad_req == "null"}
    found = {
        "inputs": inputs,
        "run_backward": call.has_backward,
        "positive_weights": not _is_finite(call, graph, inputs, False)
        and _is_finite(call, graph, inputs, True),
        "frozen": sorted(fixed - execution.moving_statistics(graph)) if call.has_backward else [],
    }
    found = {key: value for key, value in found.items() if value}
    return found if call.is_training == call.has_backward else {**found, "train_mode": call.is_training}


def _distribution(values: Any) -> dict[str, Any]:
    """Returns a spec for values like these. Whole numbers keep their range, as they may be indices."""
    finite = values[np.isfinite(values)].astype(np.float64)
    if not finite.size:
        return {}
    low, high = float(finite.min()), float(finite.max())
    if (finite == np.round(finite)).all() and high - low < 2**31:
        return {"distribution": "randint", "low": int(low), "high": int(high) + 1}
    # One digit, so that the spec does not give a sample away.
    mean, scale = (float(f"{each:.0e}") for each in (finite.mean(), finite.std() or abs(low)))
    if low < 0:
        return {"distribution": "normal", "mean": mean, "scale": scale}
    top = min(2 * mean, 1.0) if high <= 1 else 2 * mean  # they may be probabilities
    return {"distribution": "uniform", "low": top / 100, "high": top}


def _is_finite(call: Call, graph: Graph, inputs: dict[str, Any], positive: bool) -> bool:
    network = LoadedGraph(graph, inputs, positive=positive)
    outputs = execution.evaluate(network, network.graph, compat.context_of(call.arrays[0]), seed=0)
    return all(np.isfinite(compat.to_host(output)).all() for output in outputs)


def _work(graph: Graph, parameters: dict[str, Any]) -> str:
    """Returns text that is the same for two cases that differ only in their names."""
    frozen = parameters.get("frozen", ())
    nodes = [
        (
            node.op,
            node.settings,
            node.attributes.get("__shape__"),
            node.inputs,
            node.subgraphs,
            node.name in frozen,
        )
        for node in graph.nodes
    ]
    return json.dumps([nodes, graph.heads, {**parameters, "frozen": None}])


def _written(stem: str, call: Call, traced: Traced, graph: Graph, with_data: bool) -> dict[str, str]:
    files = {"symbol_file": f"{stem}.graph.json"}
    with open(files["symbol_file"], "w", encoding="utf-8") as file:
        file.write(graph.text(indent=1))
    if with_data and traced.inputs:
        files["inputs_file"] = f"{stem}.inputs.npz"
        save_arrays(
            files["inputs_file"], {n: compat.to_host(call.arrays[p]) for n, p in traced.inputs.items()}
        )
    if with_data and traced.weights:
        files["params_file"] = f"{stem}.params"
        loading.save_weights(files["params_file"], {n: each._reduce() for n, each in traced.weights.items()})
    return files
