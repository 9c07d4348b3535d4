"""An operator written in Python. It does little work, so it shows what the call itself costs."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.costs import output_bytes, per_output
from gluonbench.catalog.row import Tensor
from gluonbench.worker.runtimes.compat import mx


class _Square(mx.operator.CustomOp):
    def forward(self, is_train: bool, req: Any, in_data: Any, out_data: Any, aux: Any) -> None:
        self.assign(out_data[0], req[0], in_data[0] * in_data[0])

    def backward(self, req: Any, out_grad: Any, in_data: Any, out_data: Any, in_grad: Any, aux: Any) -> None:
        self.assign(in_grad[0], req[0], 2 * in_data[0] * out_grad[0])


class _SquareProperties(mx.operator.CustomOpProp):
    def create_operator(self, ctx: Any, in_shapes: Any, in_dtypes: Any) -> _Square:
        return _Square()


@functools.lru_cache(maxsize=None)
def _op_type() -> str:
    """Registers on first use, so that listing the catalog leaves MXNet as it was."""
    name = "gluonbench_square"
    mx.operator.register(name)(_SquareProperties)
    return name


BENCHMARKS = [
    operator(
        "Custom",
        {"data": Tensor((512, 512), (8, 16))},
        call=lambda F, data: F.Custom(data, op_type=_op_type()),
        in_plain_mxnet=False,
        reference=np.square,
        flops=per_output(1),
        backward_flops=per_output(2),
        backward_bytes=output_bytes(3),
    ),
]
