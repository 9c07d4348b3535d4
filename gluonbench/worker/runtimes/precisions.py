"""Converts a symbol and its weights to int8 or to 16-bit floats, with the tools of any MXNet version."""

from __future__ import annotations

import importlib
import inspect
import warnings
from typing import Any, Callable, Mapping, Sequence

import numpy as np

from gluonbench.common.errors import Unsupported
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx


def in_int8(
    symbol: Any, weights: Mapping[str, Any], batches: Sequence[Mapping[str, Any]]
) -> tuple[Any, dict[str, Any]]:
    """Returns the fused int8 symbol and its weights, calibrated on each layer's range over `batches`."""
    quantization, backend = mx.contrib.quantization, f"{compat.onednn_name()}_QUANTIZE"
    arguments, states = _split(symbol, weights)
    fused = symbol.get_backend_symbol(backend)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        quantized, _, _, collector = quantization.quantize_graph(
            fused,
            arguments,
            states,
            mx.cpu(),
            calib_mode="naive",
            quantized_dtype="auto",
            **_supported_keywords(quantization.quantize_graph, quantize_mode="smart"),  # since 1.7
        )[:4]
        _collect_ranges(fused, weights, batches, collector)
        quantized, arguments, states = quantization.calib_graph(
            quantized, arguments, states, collector, "naive"
        )
    return quantized.get_backend_symbol(backend), {**arguments, **states}


def _collect_ranges(
    symbol: Any, weights: Mapping[str, Any], batches: Sequence[Mapping[str, Any]], collector: Any
) -> None:
    """Fills in the collector's ranges directly, since it takes a handle in 1.x and an array in 2.0."""
    wanted = getattr(collector, "include_layers", None) or collector.include_layer
    internals = symbol.get_internals()
    watched = {name: place for place, name in enumerate(internals.list_outputs()) if name in wanted}
    graph = mx.sym.Group([internals[place] for place in watched.values()])
    call = mx.nd.CachedOp(graph)
    for batch in batches:
        arrays = {**weights, **{name: mx.nd.array(each, dtype=each.dtype) for name, each in batch.items()}}
        outputs = call(*(arrays[name] for name in graph.list_inputs()))
        for name, output in zip(watched, outputs if isinstance(outputs, list) else [outputs]):
            values = np.append(output.asnumpy(), collector.min_max_dict.get(name, ()))
            collector.min_max_dict[name] = float(values.min()), float(values.max())


def in_16_bits(
    symbol: Any, weights: Mapping[str, Any], dtype: str, inputs: Mapping[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """Returns the symbol in mixed precision, and its weights. The weights and the outputs stay float32."""
    if dtype == "bfloat16" and compat.VERSION < (1, 7):
        raise Unsupported("it came with MXNet 1.7")
    amp = importlib.import_module("mxnet.amp" if compat.GLUON_2 else "mxnet.contrib.amp")
    dtypes = _supported_keywords(
        amp.convert_model, input_dtypes={name: each.dtype for name, each in inputs.items()}
    )
    symbol, arguments, states = amp.convert_model(
        symbol, *_split(symbol, weights), target_dtype=dtype, **dtypes
    )
    outputs = [mx.sym.amp_cast(output, dtype="float32") for output in symbol]
    return mx.sym.Group(outputs), {**arguments, **states}


def _supported_keywords(function: Callable[..., Any], **keywords: Any) -> dict[str, Any]:
    """Returns the keywords that `function` takes, since builds with one version number can differ."""
    return {name: value for name, value in keywords.items() if name in inspect.signature(function).parameters}


def _split(symbol: Any, weights: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    states = set(symbol.list_auxiliary_states())
    return {n: w for n, w in weights.items() if n not in states}, {n: weights[n] for n in states}
