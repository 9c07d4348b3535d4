"""Turns one line of a family's table into a benchmark class. row.py says what a line may hold."""

from __future__ import annotations

import types
from typing import Any, Mapping

from gluonbench.catalog.row import Row, Tensor
from gluonbench.catalog.row_benchmarks import Block, Operator, RowBenchmark
from gluonbench.catalog.row_hooks import BlockHooks, OperatorHooks, RowHooks
from gluonbench.worker.benchmarks.benchmark import Benchmark


def operator(
    name: str,
    tensors: Mapping[str, Tensor],
    attributes: Any = None,
    base: type[Operator] | None = None,
    **more: Any,
) -> type[Benchmark]:
    """`nd.NAME`. Its tensors go to the operator by position, and its attributes by name.

    `base` is for a family that needs more than a row can say.
    """
    return define(base or Operator, OperatorHooks(Row(name, tensors, attributes or {}, **more), "nd."))


def block(
    name: str,
    tensors: Mapping[str, Tensor],
    attributes: Any = None,
    base: type[Block] | None = None,
    **more: Any,
) -> type[Benchmark]:
    """A Gluon class such as `nn.Dense`, made from its attributes and called on its tensors."""
    return define(base or Block, BlockHooks(Row(name, tensors, attributes or {}, **more)))


def define(base: type[RowBenchmark], hooks: RowHooks) -> type[Benchmark]:
    row = hooks.row
    defaults: dict[str, Any] = {}
    for key, tensor in row.tensors.items():
        defaults[key] = None if callable(tensor.shape) else tensor.shape
        if not row.one_initializer:
            defaults[f"{key}_initializer"] = None if callable(tensor.domain) else tensor.domain or "normal"
    if row.one_initializer:
        defaults["initializer"] = "normal"
    defaults.update({**row.attributes, **row.options, "run_backward": row.backward})
    smoke = {key: tensor.smoke for key, tensor in row.tensors.items() if tensor.smoke is not None}
    namespace = {
        "__module__": __name__,
        "__doc__": f"A composite of {row.composite}." if row.composite else row.remark and f"{row.remark}.",
        "_row": row,
        "__gluonbench_hooks__": hooks,
        "default_parameters": defaults,
        "smoke_parameters": {**smoke, **row.smoke},
        "train_mode": row.train_mode,
        "warmup": row.counts[0],
        "runs": row.counts[1],
    }
    return types.new_class(hooks.name, (base,), exec_body=lambda body: body.update(namespace))
