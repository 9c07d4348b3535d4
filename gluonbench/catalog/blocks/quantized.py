"""An int8 convolution. MXNet's quantizer makes it from a float block, since `quantized_conv` has no groups.

Left to itself the quantizer is 10% to 20% off, for two reasons that the defaults here avoid:

- Without VNNI, oneDNN adds pairs of uint8 x int8 products in 16 bits, which saturate. For int8 data it halves
  the weights, so that they cannot. Hence `quantized_dtype="int8"`, where MXNet would choose "auto".
- MXNet gives each filter its own scale, but with groups it quantizes the weights by the wrong filter's.
  That is harmless where all filters have the same largest magnitude. Hence `equal_filter_ranges`.
"""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from gluonbench.catalog import costs, limits
from gluonbench.catalog.builders.block import Block, block
from gluonbench.catalog.references.activations import activate
from gluonbench.catalog.references.convolution import convolution
from gluonbench.catalog.references.windows import per_axis
from gluonbench.catalog.row import Shape, Tensor
from gluonbench.common.errors import Unsupported, unknown
from gluonbench.common.sizes import size
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.runtimes.refusals import Refusal

_QUANTIZED_DTYPES = ("int8", "uint8", "auto")


def _filters(data: Shape, channels: int, kernel_size: Any, groups: int) -> Shape:
    limits.per_group(channels, groups)
    return (channels, limits.per_group(data[1], groups), *per_axis(kernel_size, 2))


def _equalize(values: Any, equal_filter_ranges: bool) -> Any:
    ranges = np.abs(values).max(axis=(1, 2, 3), keepdims=True)
    return values * (ranges.max() / np.where(ranges > 0, ranges, 1)) if equal_filter_ranges else values


def _reference(
    data: Any, weight: Any, bias: Any, strides: Any, padding: Any, dilation: Any, groups: int, activation: Any
) -> Any:
    return activate(convolution(data, weight, bias, strides, padding, dilation, groups), activation)


def _refusal(ctx: Any, dtype: str, quantized_dtype: str) -> str | None:
    if quantized_dtype not in _QUANTIZED_DTYPES:
        raise unknown("quantized_dtype", quantized_dtype, _QUANTIZED_DTYPES)
    if dtype != "float32":
        return "MXNet's quantizer takes only float32 blocks"
    if not compat.uses_onednn(ctx):
        return "a grouped int8 convolution needs the CPU and a build with oneDNN"
    return None


def has_int8_convolution(network: Any) -> bool:
    nodes = json.loads(network._cached_graph[1].tojson())["nodes"]
    flags = [node.get("attrs", {}).get("quantized", "") for node in nodes if "conv" in node["op"].lower()]
    return bool(flags) and all(flag.lower() == "true" for flag in flags)


class _Quantized(Block):
    block: Any
    data: Any

    def build(self) -> None:
        """Quantizes the block here, since the quantizer needs values, and a row's `make` sees only shapes."""
        super().build()
        # The quantizer fuses and calibrates only on the first CPU context.
        with mx.cpu() as host:
            self.block.initialize(mx.init.Zero(), host)
            for name, parameter in compat.named_parameters(self.block).items():
                parameter.set_data(compat.for_blocks(getattr(self, name).as_in_context(host)))
            self.block = compat.quantize(
                self.block, self.data.as_in_context(host), self.inputs["quantized_dtype"]
            )
        if not has_int8_convolution(self.block):
            raise Unsupported("MXNet's quantizer left the convolution in float32")
        for parameter in self.block.collect_params().values():
            parameter.grad_req = "null"
            parameter.reset_ctx(self.ctx)


_QUANTIZED = block(
    "nn.QuantizedConv2D",
    {
        "data": Tensor((1, 128, 56, 56), (1, 16, 8, 8), "uniform", grad=False),
        "weight": Tensor(_filters, domain="uniform", grad=False, transform=_equalize),
        "bias": Tensor(
            lambda channels, use_bias: (channels,) if use_bias else None, domain="uniform", grad=False
        ),
    },
    dict(
        channels=128,
        kernel_size=(3, 3),
        strides=(1, 1),
        padding=(1, 1),
        dilation=(1, 1),
        groups=32,
        activation=None,
        use_bias=False,
    ),
    options=dict(quantized_dtype="int8", equal_filter_ranges=True),
    smoke=dict(channels=16, groups=4),
    variants=[
        dict(groups=1, kernel_size=(2, 3), strides=(2, 1), padding=(0, 2), dilation=(1, 2), channels=8),
        dict(groups=16, activation="relu"),
    ],
    make=lambda attributes, data: mx.gluon.nn.Conv2D(in_channels=data[1], **attributes),
    call=lambda network, data, *weights_in_network: network(data),
    reference=_reference,
    tolerance=0.02,
    is_quantized=True,
    cudnn_settings=limits.CUDNN_VARIABLES,
    flops=costs.CONVOLUTION["flops"],
    bytes=lambda data, weight, out: 4 * (size(data) + size(out)) + size(weight),
    refuses=_refusal,
    refusals=[
        Refusal(
            "primitive descriptor for a reorder", "this build's oneDNN cannot lay out these int8 weights"
        ),
        Refusal("x2APIC is not supported", "this build's oneDNN cannot read the processor's layout"),
    ],
    backward=False,
    train_mode=False,
    base=_Quantized,
    in_plain_mxnet=False,
    composite="quantize, an int8 convolution and dequantize",
)
BENCHMARKS = [_QUANTIZED]
