"""Gathers the facts about a network that the driver needs before anything is timed."""

from __future__ import annotations

import dataclasses
from typing import Any, Mapping

import numpy as np

from gluonbench.common import resources, units
from gluonbench.common.errors import UsageError
from gluonbench.common.sizes import size, size_in_bytes
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.graphs import batch_axes, execution, layers, loading
from gluonbench.worker.graphs.network import LoadedGraph, first_few, require_inputs
from gluonbench.worker.runtimes import compat, failures
from gluonbench.worker.runtimes.compat import mx

_NAMED_AT_MOST = 3


def read(
    symbol_file: str,
    params_file: str | None,
    inputs_file: str | None,
    inputs: Mapping[str, Any],
    cut: str | None,
    train: bool,
    ctx: str,
    seed: int,
    batch_axis: int | None = None,
) -> dict[str, Any]:
    """Loads the network and runs it once. Returns the fields of `protocol.GraphFacts`."""
    graph = loading.read_graph(symbol_file)
    require_inputs(graph, list(inputs))
    if cut is not None:
        graph = graph.cut_at(cut)
    network = LoadedGraph(graph, inputs, params_file, inputs_file)
    if not network.graph.operators():
        raise UsageError(f"{symbol_file} has no operator to time.")
    warnings = _check_weights(network, params_file)
    unnamed = [name for name in network.input_names if name not in inputs and not name.endswith("label")]
    if params_file and inputs and unnamed:
        listed = first_few(unnamed, _NAMED_AT_MOST)
        warnings.append(f"random values stand in for what neither --input nor the weights have: {listed}")
    _require_memory(network, ctx)

    positive, is_finite = False, _is_finite(network, ctx, seed)
    if not is_finite and network.random_weights:
        positive = is_finite = _is_finite(
            LoadedGraph(graph, inputs, params_file, inputs_file, positive=True), ctx, seed
        )
    if not is_finite:
        warnings.append(
            "the outputs hold NaN or infinite values, which may change the times. "
            "Give real weights with --params, and real inputs with --input NAME=FILE.npy"
        )
    names = _in_order(network, list(inputs))
    return {
        "graph": graph.text(indent=1),
        "inputs": {name: network.shape_of(name) for name in names},
        "given": [name for name in inputs if name in graph.variables()],
        "layers": [dataclasses.asdict(layer) for layer in layers.distinct_layers(network, train)],
        "parameter_count": sum(size(network.shape_of(name)) for name in network.weight_names),
        "axes": batch_axes.find(network, [name for name in names if name in inputs] or names, batch_axis),
        "random_weights": network.random_weights,
        "precisions": _precisions(network),
        "layer_names": list(network.graph.operators()),
        "positive_weights": positive,
        "fusion_backend": compat.onednn_name(),
        "warnings": warnings,
        "notes": network.notes,
    }


def _check_weights(network: LoadedGraph, params_file: str | None) -> list[str]:
    """Returns warnings about the weights. Raises UsageError if the file has none that the graph uses."""
    lacking = network.random_weights
    if params_file and lacking and not network.real_weights:
        raise UsageError(
            f"{params_file} has none of the graph's weights, such as {lacking[0]}. Give the file that "
            "`export` wrote with the symbol: `save_parameters` uses other names."
        )
    warnings = []
    denormals = {name: _denormals(values) for name, values in network.real_weights.items()}
    affected = sorted((name for name in denormals if denormals[name]), key=lambda name: -denormals[name])
    if affected:
        warnings.append(
            f"the weights hold {units.counted(sum(denormals.values()), 'denormal value')}, in "
            f"{first_few(affected, _NAMED_AT_MOST)}. "
            "Many processors are several times slower on those; set them to zero and measure again"
        )
    return warnings


def _denormals(values: Any) -> int:
    if not is_float(values.dtype) or values.dtype == np.float16:  # float16 is computed in float32
        return 0
    # By their bits, as a process that flushes denormals to zero would not see them by value.
    magnitudes = values.view(f"u{values.itemsize}") << 1 >> 1
    return int(np.count_nonzero((magnitudes > 0) & (magnitudes < 1 << np.finfo(values.dtype).nmant)))


def _require_memory(network: LoadedGraph, ctx: str) -> None:
    sizes = {
        entry: size_in_bytes(shape, network.dtypes[entry])
        for entry, shape in network.shapes.items()
        if shape is not None
    }
    held = sum(sizes[index, 0] for index in network.graph.variables().values())
    computed = [amount for (index, _), amount in sizes.items() if not network.graph.nodes[index].is_variable]
    needed = held + (max(computed, default=0) if ctx.startswith("cpu") else 0)
    room = resources.available_memory()
    if needed > room:
        raise UsageError(
            f"it needs at least {units.memory(needed)} of memory, and {units.memory(room)} is available. "
            "Give a smaller --input."
        )


def _is_finite(network: LoadedGraph, ctx: str, seed: int) -> bool:
    """Returns whether all outputs are finite.

    It is true for a graph that fails, since that fails again as a case, whose layers then show where.
    """
    try:
        outputs = execution.evaluate(network, network.graph, compat.parse_context(ctx), seed)
        return all(np.isfinite(output.asnumpy()).all() for output in outputs)
    except mx.base.MXNetError:
        failures.drain()
        return True


def _in_order(network: LoadedGraph, given: list[str]) -> list[str]:
    """Returns the inputs: first those that were given, then those that were inferred."""
    return [name for name in dict.fromkeys([*given, *network.input_names]) if name in network.input_names]


def _precisions(network: LoadedGraph) -> list[str]:
    """Returns the lower precisions that the graph computes in, if it was converted before it was saved."""
    nodes = network.graph.nodes
    dtypes = {
        *network.dtypes.values(),
        *(node.attributes.get("dtype") for node in nodes if node.op == "amp_cast"),
    }
    if any(node.inputs and ("quantize" in node.op or node.flag("quantized")) for node in nodes):
        return ["int8"]
    return [dtype for dtype in ("bfloat16", "float16") if dtype in dtypes]
