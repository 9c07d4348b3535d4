"""Writes a network, or one layer of it, into a script of plain MXNet code."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any, Mapping, Sequence

from gluonbench.worker.graphs import execution, loading
from gluonbench.worker.graphs.graph import Graph
from gluonbench.worker.graphs.network import LoadedGraph
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.scripts.script import Script
from gluonbench.worker.scripts.tracing import BREAK, source_of

_AS_LIST = "def as_list(outputs):\n    return outputs if isinstance(outputs, list) else [outputs]"


def write_whole(script: Script, network: LoadedGraph, variables: Mapping[str, Any], fusion: bool) -> None:
    """Writes the whole network. `variables` are those of its arrays that the benchmark holds."""
    _load_arrays(script, network)
    fused = f".get_backend_symbol({compat.onednn_name()!r})" if fusion else ""
    script.statements.append(f"symbol = {_symbol(script, network.graph)}{fused}")
    _run(script, variables, network.input_names)


def write_layer(
    script: Script, network: LoadedGraph, layer: Graph, before: Graph, operands: Mapping[str, Any]
) -> None:
    """Writes one layer. `before` is the network up to it, whose outputs are the layer's operands."""
    _load_arrays(script, network)
    lines = [
        "# The layers before it leave its inputs in the layout that they have in the model.",
        f"before, operands = {_symbol(script, before)}, []",
        "for part in (before[place] for place in range(len(before.list_outputs()))):",
        "    inputs = [arrays[name] for name in part.list_inputs()]",
        "    operands.append(inputs[0] if part.name in arrays else mx.nd.CachedOp(part)(*inputs))",
        f"arrays = dict(zip({source_of(list(operands))}, operands))",
    ]
    script.statements += ["\n".join(lines), f"symbol = {_symbol(script, layer)}"]
    _run(script, operands, list(operands))


def _load_arrays(script: Script, network: LoadedGraph) -> None:
    def write(path: str) -> None:
        shown = network if script.with_real_data else network.with_random_values()
        seed = script.work.benchmark.__gluonbench__.seed
        loading.save_weights(path, execution.arrays_for(shown, network.graph, mx.cpu(), seed))

    what = "the weights and the inputs" if script.with_real_data else "random weights and inputs"
    script.statements += [
        "mx.util.set_np(shape=False, array=False)",
        f"arrays = mx.nd.load({script.file('.params', write)})  # {what}",
        "arrays = {name: each.as_in_context(ctx) for name, each in arrays.items()}",
    ]
    if network.graph.has_numpy_shapes:
        script.statements.append("mx.util.set_np(shape=True, array=False)")


def _symbol(script: Script, graph: Graph) -> str:
    def write(path: str) -> None:
        # The script needs no initializers, and an mx.init.Constant would reveal the real weights.
        nodes = [
            replace(node, attributes={k: v for k, v in node.attributes.items() if k != "__init__"})
            for node in graph.nodes
        ]
        Path(path).write_text(replace(graph, nodes=tuple(nodes)).text(indent=1), encoding="utf-8")

    return f"mx.sym.load({script.file('-symbol.json', write)})"


def _run(script: Script, held: Mapping[str, Any], inputs: Sequence[str]) -> None:
    script.sources.update({id(array): f"arrays[{source_of(name)}]" for name, array in held.items()})
    learning = [name for name, array in held.items() if array.grad is not None]
    if learning:
        script.statements.append(f"for name in {source_of(learning)}:\n    arrays[name].attach_grad()")
    flags = [*compat.hybridize_flags(script.work.mode).items()]
    lines = [
        "# What a hybridized block calls.",
        "names = symbol.list_inputs()",
        f"data = [place for place, name in enumerate(names) if name in {source_of(list(inputs))}]",
        "weights = [place for place in range(len(names)) if place not in data]",
        f"flags = [('data_indices', data),{BREAK}('param_indices', weights),{BREAK}{source_of(flags)[1:]}",
        "graph, inputs = mx.nd.CachedOp(symbol, flags), [arrays[name] for name in names]",
    ]
    script.statements += ["\n".join(lines), _AS_LIST, "def forward():\n    return as_list(graph(*inputs))"]
