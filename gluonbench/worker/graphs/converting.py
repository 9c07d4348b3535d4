"""Converts a network with MXNet's own tools: to ONNX, to int8, or to 16-bit floats."""

from __future__ import annotations

import functools
import importlib
import os
from dataclasses import replace
from typing import Any, Mapping

import numpy as np

from gluonbench.common.archives import load_arrays, save_arrays
from gluonbench.common.errors import Unsupported
from gluonbench.common.resources import processor_has
from gluonbench.worker.graphs import execution, loading
from gluonbench.worker.graphs.graph import Graph, Node
from gluonbench.worker.graphs.network import LoadedGraph
from gluonbench.worker.runtimes import compat, precisions
from gluonbench.worker.runtimes.compat import mx

_OPSET, _IR_VERSION = 13, 7  # the newest that MXNet's exporter has translations for
_ONE_TO_ONE = {"erf": "Erf", "sign": "Sign"}  # translations that the exporter lacks; GELU needs erf


def convert(
    network: LoadedGraph,
    form: str | None,
    calibration_file: str | None,
    batch_axes: Mapping[str, int],
    folder: str,
    ctx: Any,
    seed: int,
) -> dict[str, str]:
    """Writes the network in `form`, which is `onnx` or a dtype, or only its inputs if that is None.

    Returns the files that it wrote, each by the name of the parameter that takes it.
    """
    graph = _for_inference(network)
    arrays = execution.arrays_for(network, graph, mx.cpu(), seed)
    inputs = {name: arrays.pop(name).asnumpy() for name in list(arrays) if name in network.input_names}
    files = {"inputs_file": os.path.join(folder, "inputs.npz")}
    save_arrays(files["inputs_file"], inputs)  # the converted graph may no longer show what values suit them
    if form is None:
        return files
    with loading.shape_convention(graph.has_numpy_shapes):
        symbol = loading.to_symbol(graph)
        if form == "onnx":
            files["model_file"] = os.path.join(folder, "model.onnx")
            _export_onnx(graph, symbol, arrays, inputs, files["model_file"])
            return files
        _require_support(form, ctx)
        if form == "int8":
            samples = {**inputs, **(load_arrays(calibration_file) if calibration_file else {})}
            symbol, arrays = precisions.in_int8(symbol, arrays, _batches(inputs, samples, batch_axes))
        else:
            symbol, arrays = precisions.in_16_bits(symbol, arrays, form, inputs)
    converted = Graph.parse(symbol.tojson())
    if not any("quantize" in node.op or node.op == "amp_cast" for node in converted.nodes if node.inputs):
        raise Unsupported("MXNet left every operator in float32")
    files.update(
        symbol_file=os.path.join(folder, "symbol.json"), params_file=os.path.join(folder, "weights.params")
    )
    symbol.save(files["symbol_file"], remove_amp_cast=False)
    kinds = dict.fromkeys(symbol.list_auxiliary_states(), "aux")
    weights = {f"{kinds.get(name, 'arg')}:{name}": array for name, array in sorted(arrays.items())}
    loading.save_weights(files["params_file"], weights)
    return files


def _for_inference(network: LoadedGraph) -> Graph:
    """Returns the graph without labels, and with operators and attributes that every converter accepts."""
    graph = network.graph
    for index in loading.loss_heads(graph):
        graph = graph.with_node(index, loading.without_label(graph.nodes[index]))
    for index, node in enumerate(graph.nodes):
        is_flat = len(network.shapes.get((index, 0)) or ()) == 2
        if node.op == "SoftmaxActivation" and (is_flat or node.attributes.get("mode") == "channel"):
            graph = graph.with_node(index, Node("softmax", node.name, {"axis": "1"}, node.inputs))
        if node.op == "FullyConnected":  # the exporter has another default than the operator
            graph = graph.with_node(index, replace(node, attributes={"flatten": "True", **node.attributes}))
        if node.op == "RNN":  # the exporter takes it only with state outputs
            graph = graph.with_node(
                index, replace(node, attributes={**node.attributes, "state_outputs": "True"})
            )
    return graph.ending_at(graph.heads)


def _require_support(precision: str, ctx: Any) -> None:
    is_on_cpu = ctx.device_type == "cpu"
    if precision == "float16" and is_on_cpu:
        raise Unsupported("MXNet has float16 convolutions and matrix products only on a GPU")
    if precision != "float16" and not (is_on_cpu and compat.uses_onednn(mx.cpu())):
        raise Unsupported("that takes the CPU, and a build with oneDNN switched on")
    if precision == "bfloat16" and not processor_has("avx512bw"):
        raise Unsupported("oneDNN's kernels for it need AVX-512, which this processor lacks")


def _batches(
    inputs: Mapping[str, Any], samples: Mapping[str, Any], axes: Mapping[str, int]
) -> list[dict[str, Any]]:
    """Splits the samples into batches of the inputs' shapes. The last is padded from the start."""

    def part(name: str, number: int) -> Any:
        axis = axes.get(name, 0)
        size = inputs[name].shape[axis]
        return (
            samples[name].take(np.arange(size) + number * size, axis, mode="wrap").astype(inputs[name].dtype)
        )

    count = max(-(-samples[name].size // each.size) for name, each in inputs.items())
    return [{name: part(name, number) for name in inputs} for number in range(count)]


def _export_onnx(
    graph: Graph, symbol: Any, weights: dict[str, Any], inputs: Mapping[str, Any], path: str
) -> None:
    """Writes an ONNX file.

    `mx.onnx.export_model` is no use, since it labels its file with onnx's newest opset, whatever it wrote.
    """
    onnx = importlib.import_module("onnx")
    exporter = importlib.import_module("mxnet.onnx.mx2onnx._export_onnx").MXNetGraph
    for op, translation in _ONE_TO_ONE.items():
        exporter.register(op, _OPSET)(functools.partial(_translated, onnx, translation))
    known = {op for translations in exporter.registry_.values() for op in translations}
    lacking = graph.unknown_operators(lambda op: op in known)
    if lacking:
        raise Unsupported(f"MXNet's exporter has no translation for {lacking}")
    arrays = [inputs[name] for name in symbol.list_inputs() if name in inputs]
    shapes = [each.shape for each in arrays]
    types = [onnx.helper.np_dtype_to_tensor_dtype(each.dtype) for each in arrays]
    onnx.checker.DEFAULT_CONTEXT.opset_imports = {"": _OPSET}
    try:
        made = exporter().create_onnx_graph_proto(symbol, weights, shapes, types, False, _OPSET, False)
    except Exception as error:
        node = _failing_node(error)
        if node is None:
            raise
        raise Unsupported(f"MXNet's exporter fails on {node['op']} (layer {node['name']}): {error}") from None
    order = list(exporter.get_outputs(symbol, weights, shapes, "", types)[1])
    made.output.sort(key=lambda output: order.index(output.name))  # it lists them as they are computed
    opsets = [onnx.helper.make_opsetid("", _OPSET)]
    onnx.save(onnx.helper.make_model(made, opset_imports=opsets, ir_version=_IR_VERSION), path)


def _translated(onnx: Any, op: str, node: dict[str, Any], **state: Any) -> list[Any]:
    inputs = [state["outputs_lookup"][source][output].name for source, output, *_ in node["inputs"]]
    return [onnx.helper.make_node(op, inputs, [node["name"]], node["name"])]


def _failing_node(error: BaseException) -> dict[str, Any] | None:
    """Returns the node that the exporter was translating, which its errors do not name."""
    trace = error.__traceback__
    while trace is not None and trace.tb_frame.f_code.co_name != "convert_layer":
        trace = trace.tb_next
    return None if trace is None else trace.tb_frame.f_locals["node"]
