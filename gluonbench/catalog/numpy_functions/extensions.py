"""`npx`: what neural networks need beyond NumPy. Most of it is an `nd` operator under another name."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog.builders.numpy_function import extension, same_operator
from gluonbench.catalog.costs import per_input
from gluonbench.catalog.inputs import FEW_VALUES, IMAGES, POSITIVE, SMALL_IMAGES, integers, matrix
from gluonbench.catalog.operators.shapes import reshape
from gluonbench.catalog.operators.softmax import LOGITS
from gluonbench.catalog.operators.unary import ABOVE_ONE, SEVERAL_UNITS
from gluonbench.catalog.references import boxes, norms
from gluonbench.catalog.references.activations import activate, relu
from gluonbench.catalog.references.elementwise import gammaln
from gluonbench.catalog.references.losses import log_softmax
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import (
    BLOCKED,
    CUBE,
    vary,
)

_SAME_NAME = (
    "add_n batch_dot broadcast_greater broadcast_like cast erf erfinv gamma gammaln gather_nd log_softmax "
    "norm one_hot pad pick relu reshape_like shape_array sigmoid slice slice_like smooth_l1 softmax softsign "
    "stop_gradient topk"
)
_FROM_CONTRIB = (
    "box_iou box_nms interleaved_matmul_selfatt_qk interleaved_matmul_selfatt_valatt "
    "interleaved_matmul_encdec_qk interleaved_matmul_encdec_valatt"
)
# Each is the name in npx, a colon, and the name in nd.
_RENAMED = (
    "activation:Activation batch_flatten:flatten batch_norm:BatchNorm convolution:Convolution "
    "ctc_loss:CTCLoss deconvolution:Deconvolution dropout:Dropout embedding:Embedding "
    "fully_connected:FullyConnected group_norm:GroupNorm instance_norm:InstanceNorm layer_norm:LayerNorm "
    "leaky_relu:LeakyReLU pooling:Pooling rnn:RNN roi_pooling:ROIPooling sequence_last:SequenceLast "
    "sequence_mask:SequenceMask sequence_reverse:SequenceReverse slice_channel:split "
    "deformable_convolution:contrib.DeformableConvolution "
    "modulated_deformable_convolution:contrib.ModulatedDeformableConvolution "
    "multibox_detection:contrib.MultiBoxDetection multibox_prior:contrib.MultiBoxPrior "
    "multibox_target:contrib.MultiBoxTarget"
)


def _masked_softmax(data: Any, mask: Any, axis: int = -1, temperature: float = 1.0) -> Any:
    return np.where(mask, np.exp(log_softmax(np.where(mask, data / temperature, -1e30), axis)), 0)


def _masked_log_softmax(data: Any, mask: Any, axis: int = -1, temperature: float = 1.0) -> Any:
    return np.log(_masked_softmax(data, mask, axis, temperature))


def _arange_like(data: Any, start: float = 0.0, step: float = 1.0, repeat: int = 1, axis: Any = None) -> Any:
    shape = data.shape if axis is None else data.shape[axis]
    return float(start) + step * (np.arange(np.prod(shape)) // repeat).reshape(shape)


def _reshape(data: Any, newshape: Any, reverse: bool = False) -> Any:
    """Translates the codes into those of nd.reshape. Here -3 drops a side of 1, which is not covered."""
    codes = {-2: 0, -4: -2, -5: -3, -6: -4}
    return (
        None
        if {0, -3} & set(np.ravel(newshape))
        else reshape(data, tuple(codes.get(n, n) for n in np.ravel(newshape)), reverse)
    )


def _index_update(a: Any, ind: Any, val: Any) -> Any:
    updated = a.copy()
    updated[ind[0]] = val
    return updated


def _batch_norm(activation: str | None) -> Any:
    def reference(
        data: Any,
        gamma: Any,
        beta: Any,
        mean: Any,
        var: Any,
        fix_gamma: bool,
        train_mode: bool,
        eps: float = 1e-3,
        use_global_stats: bool = False,
        momentum: float = 0.9,
        axis: int = 1,
    ) -> Any:
        normal = norms.batch_norm(
            data, gamma, beta, mean, var, eps, fix_gamma, use_global_stats, train_mode, axis
        )
        return activate(normal, activation)

    return reference


def _call_sync_batch_norm(f: Any, *arrays: Any, attributes: Any, data: Any, key: str) -> Any:
    """Adds the channels to the key, since MXNet keeps the buffers of a key for the life of the process."""
    return f(*arrays, **{**attributes, "key": f"{key}{data[1]}"})


def _box_decode(
    data: Any,
    anchors: Any,
    std0: float = 1,
    std1: float = 1,
    std2: float = 1,
    std3: float = 1,
    clip: float = -1,
    format: str = "center",
) -> Any:
    moves, anchors = (
        data * (std0, std1, std2, std3),
        anchors if format == "center" else boxes.centered(anchors),
    )
    middles = moves[..., :2] * anchors[..., 2:] + anchors[..., :2]
    sides = np.exp(np.minimum(moves[..., 2:], clip if clip > 0 else np.inf)) * anchors[..., 2:]
    return boxes.corners(np.concatenate([middles, sides], -1))


def _bipartite_matching(data: Any, threshold: float, is_ascend: bool = False, topk: int = -1) -> Any:
    """Matches rows and columns greedily, from the best score on."""
    rows, columns = np.full(data.shape[0], -1.0), np.full(data.shape[1], -1.0)
    costs, limit = (data, threshold) if is_ascend else (-data, -threshold)
    for row, column in zip(*np.unravel_index(np.argsort(costs, None), data.shape)):
        is_full = 0 < topk <= np.count_nonzero(rows >= 0)
        if costs[row, column] < limit and rows[row] < 0 and columns[column] < 0 and not is_full:
            rows[row], columns[column] = column, row
    return [rows, columns]


def _to_int8(data: Any, largest: Any) -> Any:
    return np.clip(np.rint(data * 127 / largest), -127, 127).astype("int8")


def _quantize_v2(data: Any, max_calib_range: float) -> Any:
    return [_to_int8(data, max_calib_range), -max_calib_range, max_calib_range]


def _constant(value: float) -> Tensor:
    return Tensor((1,), domain={"constant": value}, grad=False, dtype="float32")


def _int8_operator(name: str, reference: Any, variants: Any = (), **attributes: Any) -> Any:
    """Returns the row of an operator that only moves or picks int8 values, and so keeps their range.

    `reference` holds only for the default attributes.
    """

    def with_range(data: Any, low: Any, high: Any, parameters: dict[str, Any]) -> Any:
        return [reference(data), low, high] if attributes.items() <= parameters.items() else None

    return extension(
        name, _INT8, attributes, reference=with_range, backward=False, is_quantized=True, variants=variants
    )


_MASK = Tensor(lambda data: data, dtype="bool", transform=lambda v: v | (np.arange(v.shape[-1]) == 0))
# A masked element's logarithm is minus infinity, which --verify takes for a fault.
_NO_MASK = Tensor(lambda data: data, domain={"constant": 1}, dtype="bool")
_INDEXED = {
    "a": Tensor((8192, 256), (8, 4)),
    "ind": Tensor(lambda a: (1, a[0] // 2), domain={"distribution": "distinct"}, dtype="int32"),
    "val": Tensor(lambda a: (a[0] // 2, a[1])),
}
_NORMED = {
    "data": Tensor((8, 64, 56, 56), (4, 8, 5, 6)),
    **{name: Tensor(lambda data: data[1:2], domain=POSITIVE) for name in ("gamma", "beta")},
    **{name: Tensor(lambda data: data[1:2], domain=POSITIVE, grad=False) for name in ("mean", "var")},
}
_BOXES = {
    "data": Tensor((8, 8732, 4), (2, 8, 4)),
    "anchors": Tensor(lambda data: (1, *data[1:]), domain=POSITIVE),
}
_SCORES = {"data": Tensor((512, 64), (8, 6), {"distribution": "distinct"}, grad=False)}
_INT8 = {
    "data": Tensor((8, 64, 56, 56), SMALL_IMAGES, integers(-127, 128), dtype="int8"),
    "low": _constant(-1),
    "high": _constant(1),
}
# Small whole numbers round alike whether the range of int8 counts as 127 or, as in oneDNN, as 127.5.
_WHOLE = {"data": Tensor((1024, 1024), (8, 64), integers(-100, 101), grad=False)}

_MASKED = vary(data=CUBE, axis=[1, -1], temperature=0.5) + vary(data=CUBE, mask=(1, 4, 5))
_INT8_POOLING = vary(global_pool=False, kernel=(3, 3), stride=(2, 2), pad=(1, 1), pool_type=["max", "avg"])
_NORMINGS = vary(eps=0.1, momentum=0.5, use_global_stats=[False, True]) + vary(data=BLOCKED)

# fmt: off
BENCHMARKS = [
    *(same_operator(name, name) for name in _SAME_NAME.split()),
    *(same_operator(name, f"contrib.{name}") for name in _FROM_CONTRIB.split()),
    *(same_operator(*pair.split(":")) for pair in _RENAMED.split()),
    extension("reshape", {"data": Tensor(IMAGES, SMALL_IMAGES)}, dict(newshape=(-2, -1)),
              reference=_reshape,
              variants=vary(newshape=[(-5, -4), (-2, -6, 2, -1, -4)])
              + vary(newshape=(-1, -2), reverse=True)),
    extension("arange_like", matrix(grad=False), backward=False, reference=_arange_like,
              variants=vary(start=2.0, step=-0.5, axis=[None, 0, -1]) + vary(repeat=2)),
    extension("nonzero", matrix(FEW_VALUES), reference=lambda data: np.argwhere(data), backward=False,
              variants=vary(data=[(7,), CUBE])),
    extension("constraint_check", {"data": Tensor((1024, 1024), (8, 16), {"constant": 1}, dtype="bool")},
              call=lambda f, data: f(data, "it must hold"), reference=lambda data: data.all(),
              backward=False),
    extension("digamma", matrix(ABOVE_ONE), backward=False,
              reference=lambda data: (gammaln(data + 1e-3) - gammaln(data - 1e-3)) / 2e-3),
    # These two run only forward, since their gradient is by design not the true one.
    extension("round_ste", matrix(SEVERAL_UNITS), reference=np.round, backward=False),
    extension("sign_ste", matrix(SEVERAL_UNITS), reference=np.sign, backward=False),
    extension("masked_softmax", {"data": LOGITS, "mask": _MASK}, flops=per_input(5),
              reference=_masked_softmax, variants=_MASKED),
    extension("masked_log_softmax", {"data": LOGITS, "mask": _NO_MASK}, flops=per_input(5),
              reference=_masked_log_softmax, variants=_MASKED),
    extension("index_add", _INDEXED, reference=lambda a, ind, val: _index_update(a, ind, a[ind[0]] + val)),
    extension("index_update", _INDEXED, reference=_index_update),
    extension("batch_norm_with_relu", _NORMED, dict(fix_gamma=False), flops=per_input(8),
              reference=_batch_norm("relu"), variants=_NORMINGS + vary(data=(4, 8, 5, 8), axis=-1)),
    extension("sync_batch_norm", _NORMED, dict(fix_gamma=False, key="norm"), flops=per_input(8),
              call=_call_sync_batch_norm, reference=_batch_norm(None), variants=_NORMINGS),
    extension("box_decode", _BOXES, reference=_box_decode, backward=False,
              variants=vary(std0=0.1, std1=0.2, std2=0.3, std3=0.4, clip=0.2, format=["center", "corner"])),
    extension("bipartite_matching", _SCORES, dict(threshold=0.1), reference=_bipartite_matching,
              backward=False, variants=vary(threshold=0.8) + vary(is_ascend=True) + vary(topk=2)),

    extension("contrib_quantize", {**_WHOLE, "low": _constant(-127), "high": _constant(127)},
              dict(out_type="int8"), backward=False,
              reference=lambda data, low, high: [_to_int8(data, high), low, high]),
    extension("contrib_quantize_v2", _WHOLE,
              dict(out_type="int8", min_calib_range=-127.0, max_calib_range=127.0),
              reference=_quantize_v2, backward=False,
              variants=vary(min_calib_range=-42.0, max_calib_range=42.0, data_initializer=integers(-9, 10))),
    extension("intgemm_maxabsolute", _WHOLE, reference=lambda data: np.abs(data).max(), backward=False),
    extension("intgemm_prepare_data", {**_WHOLE, "maxabs": _constant(127)}, reference=_to_int8,
              backward=False),
    _int8_operator("quantized_act", relu, act_type="relu"),
    _int8_operator("quantized_flatten", lambda data: data.reshape(len(data), -1)),
    _int8_operator("quantized_reshape", lambda data: data.reshape(-1, 8), newshape=(-1, 8),
                   variants=vary(newshape=(-1, -2), reverse=True)),
    _int8_operator("quantized_transpose", lambda data: data.T, variants=vary(axes=(0, 2, 3, 1))),
    _int8_operator("quantized_pooling", lambda data: data.max((2, 3), keepdims=True),
                   pool_type="max", global_pool=True, kernel=(1, 1), variants=_INT8_POOLING),
]
# fmt: on
