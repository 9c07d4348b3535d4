"""`npx`: what neural networks need beyond NumPy. Most of it is an `nd` operator under another name."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog.numpy_functions.elementwise import FORWARD
from gluonbench.catalog.numpy_functions.rows import function, per_input, sharing
from gluonbench.catalog.operators.array_rows import FEW_VALUES, POSITIVE, matrix
from gluonbench.catalog.operators.softmax import LOGITS
from gluonbench.catalog.operators.unary import ABOVE_ONE, SEVERAL_UNITS, gammaln
from gluonbench.catalog.references import norms
from gluonbench.catalog.references.losses import log_softmax
from gluonbench.catalog.row import Tensor

_SAME_NAME = (
    "add_n batch_dot broadcast_greater broadcast_like cast erf erfinv "
    "gamma gammaln gather_nd log_softmax norm "
    "one_hot pad pick relu reshape_like shape_array sigmoid slice slice_like smooth_l1 softmax softsign "
    "stop_gradient topk"
)
_RENAMED = (
    "activation:Activation batch_flatten:flatten batch_norm:BatchNorm "
    "convolution:Convolution ctc_loss:CTCLoss "
    "deconvolution:Deconvolution dropout:Dropout embedding:Embedding fully_connected:FullyConnected "
    "group_norm:GroupNorm instance_norm:InstanceNorm layer_norm:LayerNorm "
    "leaky_relu:LeakyReLU pooling:Pooling "
    "rnn:RNN roi_pooling:ROIPooling sequence_last:SequenceLast sequence_mask:SequenceMask "
    "sequence_reverse:SequenceReverse slice_channel:split "
    "deformable_convolution:contrib.DeformableConvolution "
    "modulated_deformable_convolution:contrib.ModulatedDeformableConvolution "
    "multibox_detection:contrib.MultiBoxDetection multibox_prior:contrib.MultiBoxPrior "
    "multibox_target:contrib.MultiBoxTarget"
)
_OF_CONTRIB = ["box_iou", "box_nms"]
_OF_CONTRIB += [
    f"interleaved_matmul_{kind}_{step}" for kind in ("selfatt", "encdec") for step in ("qk", "valatt")
]


def _own(
    name: str, tensors: Any, reference: Any, call: Any = None, more: Any = None, **attributes: Any
) -> Any:
    return function(f"npx.{name}", tensors, call, {"reference": reference, **(more or {})}, **attributes)


def _masked(data: Any, mask: Any) -> Any:
    return np.where(mask, np.exp(log_softmax(np.where(mask, data, -1e30), -1)), 0)


def _indexed(update: Any) -> Any:
    def reference(a: Any, ind: Any, val: Any) -> Any:
        found = a.copy()
        found[ind[0]] = update(found[ind[0]], val)
        return found

    return reference


def _normalized(activation: Any) -> Any:
    def reference(data: Any, gamma: Any, beta: Any, mean: Any, var: Any, train_mode: bool) -> Any:
        return activation(norms.batch_norm(data, gamma, beta, mean, var, 1e-3, False, False, train_mode, 1))

    return reference


def _decoded(data: Any, anchors: Any) -> Any:
    centre, half = (
        data[..., :2] * anchors[..., 2:] + anchors[..., :2],
        np.exp(data[..., 2:]) * anchors[..., 2:] / 2,
    )
    return np.concatenate([centre - half, centre + half], -1)


def _matched(data: Any, threshold: float) -> Any:
    """Greedily, the highest score first."""
    rows, columns = np.full(data.shape[0], -1.0), np.full(data.shape[1], -1.0)
    for row, column in zip(*np.unravel_index(np.argsort(-data, None), data.shape)):
        if data[row, column] > threshold and rows[row] < 0 and columns[column] < 0:
            rows[row], columns[column] = column, row
    return [rows, columns]


def _to_int8(data: Any, reach: Any) -> Any:
    return np.clip(np.rint(data * 127 / reach), -127, 127).astype("int8")


def _constant(value: float) -> Tensor:
    return Tensor((1,), domain={"constant": value}, grad=False, dtype="float32")


def _keeping_range(name: str, reference: Any, **attributes: Any) -> Any:
    """An int8 operator that only moves or picks values. `reference` is for these attributes alone."""

    def checked(data: Any, low: Any, high: Any, parameters: dict[str, Any]) -> Any:
        return [reference(data), low, high] if attributes.items() <= parameters.items() else None

    return _own(name, _INT8, checked, more=dict(FORWARD, is_quantized=True), **attributes)


_MASKED = {
    "data": LOGITS,
    "mask": Tensor(lambda data: data, dtype="bool", transform=lambda v: v | (np.arange(v.shape[-1]) == 0)),
}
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
_INT8 = {
    "data": Tensor(
        (8, 64, 56, 56), (2, 8, 4, 6), dict(distribution="randint", low=-127, high=128), dtype="int8"
    ),
    "low": _constant(-1),
    "high": _constant(1),
}
# Small whole steps of int8, which round alike whether its range counts as 127 or, in oneDNN, as 127.5.
_STEPS = {"data": Tensor((1024, 1024), (8, 64), dict(distribution="randint", low=-100, high=101), grad=False)}

# fmt: off
BENCHMARKS = [
    *(sharing(name, name) for name in _SAME_NAME.split()),
    *(sharing(*pair.split(":")) for pair in _RENAMED.split()),
    *(sharing(name, f"contrib.{name}") for name in _OF_CONTRIB),
    _own("reshape", {"data": Tensor((32, 64, 28, 28), (2, 8, 4, 6))},
         lambda data, newshape: data.reshape(len(data), -1) if newshape == (-2, -1) else None,
         newshape=(-2, -1)),
    _own("arange_like", matrix(grad=False),
        lambda data: np.arange(data.size, dtype=float).reshape(data.shape), more=FORWARD),
    _own("nonzero", matrix(FEW_VALUES), lambda data: np.argwhere(data), more=FORWARD),
    _own("constraint_check", {"data": Tensor((1024, 1024), (8, 16), {"constant": 1}, dtype="bool")},
        lambda data: data.all(),
         lambda f, data: f(data, "it must hold"), FORWARD),
    _own("digamma", matrix(ABOVE_ONE), lambda data: (gammaln(data + 1e-3) - gammaln(data - 1e-3)) / 2e-3,
        more=FORWARD),
    # Forward alone, since their gradient is by design not the true one.
    *(_own(f"{name}_ste", matrix(SEVERAL_UNITS), getattr(np, name), more=FORWARD) for name in ("round",
        "sign")),
    _own("masked_softmax", _MASKED, _masked, more=per_input(5)),
    # What it masks is minus infinity, which --verify takes for a fault. So by default nothing is masked.
    _own("masked_log_softmax", {"data": LOGITS,
        "mask": Tensor(lambda data: data, domain={"constant": 1}, dtype="bool")},
         lambda data, mask: np.log(_masked(data, mask)), more=per_input(5)),
    _own("index_add", _INDEXED, _indexed(np.add)),
    _own("index_update", _INDEXED, _indexed(lambda old, new: new)),
    _own("batch_norm_with_relu", _NORMED, _normalized(lambda x: np.maximum(x, 0)), more=per_input(8),
        fix_gamma=False),
    _own("sync_batch_norm", _NORMED, _normalized(lambda x: x), more=per_input(8), fix_gamma=False,
        key="norm"),
    _own("box_decode", {"data": Tensor((8, 8732, 4), (2, 8, 4)),
        "anchors": Tensor(lambda data: (1, *data[1:]), domain=POSITIVE)},
         _decoded, more=FORWARD),
    _own("bipartite_matching", {"data": Tensor((512, 64), (8, 6), {"distribution": "distinct"}, grad=False)},
        _matched,
         more=FORWARD, threshold=0.1),

    _own("contrib_quantize", {**_STEPS, "low": _constant(-127), "high": _constant(127)},
         lambda data, low, high: [_to_int8(data, high), low, high], more=FORWARD, out_type="int8"),
    _own("contrib_quantize_v2", _STEPS,
         lambda data, max_calib_range: [_to_int8(data, max_calib_range), -max_calib_range, max_calib_range],
         more=FORWARD,
         out_type="int8", min_calib_range=-127.0, max_calib_range=127.0),
    _own("intgemm_maxabsolute", _STEPS, lambda data: np.abs(data).max(), more=FORWARD),
    _own("intgemm_prepare_data", {**_STEPS, "maxabs": _constant(127)}, _to_int8, more=FORWARD),
    _keeping_range("quantized_act", lambda data: np.maximum(data, 0), act_type="relu"),
    _keeping_range("quantized_flatten", lambda data: data.reshape(len(data), -1)),
    _keeping_range("quantized_reshape", lambda data: data.reshape(-1, 8), newshape=(-1, 8)),
    _keeping_range("quantized_transpose", lambda data: data.T),
    _keeping_range("quantized_pooling", lambda data: data.max((2, 3), keepdims=True), pool_type="max",
        global_pool=True, kernel=(1, 1)),
]
# fmt: on
