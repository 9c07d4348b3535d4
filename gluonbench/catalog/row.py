"""One line of a family's table.

Every function in a table (a shape, a domain, a reference, a cost) asks for what it needs by naming
it as an argument. On offer are:

- each parameter of the benchmark, all of them at once as `parameters`, and `ctx` and `train_mode`;
- each tensor and weight: in a reference its NumPy values, and elsewhere its shape. A reference gets
  the tensors by position, and all weights at once as `weights`. `shapes` has the tensors' by name;
- in `make`, `find_block`, which gives a Gluon class by name. Only a block made with it gets a script;
- in a cost, `out` (the first output's shape), `outs`, `grads` (the names that get a gradient), `itemsize`,
  and for the backward pass `forward_flops`.
"""

from __future__ import annotations

import functools
import inspect
from dataclasses import dataclass, field
from typing import Any, Callable, Mapping, Optional, Sequence

from gluonbench.worker.benchmarks.benchmark import Benchmark
from gluonbench.worker.runtimes.refusals import NOT_FLOAT32, Refusal

Function = Optional[Callable[..., Any]]
PROBABILITY = {"low": 0.01, "high": 0.99}  # a domain that several families share
IN_BACKWARD = {"run_backward": True}  # for `multiplies_matrices`, where only the gradient needs a product
# A refusal that several families meet.
ONLY_FLOAT32 = [
    Refusal(
        "Only FP32 is supported|only support float|Other DTypes are not supported|Unsupported data type"
        "|data type do not match specified type",
        "this build has it only for float32",
        NOT_FLOAT32,
    )
]


@dataclass(frozen=True)
class Tensor:
    """An input. A `shape` that is a function follows the other parameters; giving None leaves it out."""

    shape: Any
    smoke: tuple[int, ...] | None = None
    domain: Any = None  # an initializer's name or spec, or a function that returns one
    grad: bool = True
    dtype: str | None = None
    transform: Function = None  # of the drawn values
    stype: str = "default"
    has_sparse_gradient: Function = None


@dataclass(frozen=True)
class Row:
    name: str
    tensors: Mapping[str, Tensor]
    attributes: Mapping[str, Any] = field(default_factory=dict)  # passed to MXNet, unless None
    options: Mapping[str, Any] = field(default_factory=dict)  # parameters that MXNet does not get
    fixed: Mapping[str, Any] = field(default_factory=dict)  # no parameters, but on offer to its functions
    smoke: Mapping[str, Any] = field(default_factory=dict)
    # `call(F, *tensors, ...)` for an operator, F being mx.nd or mx.sym; `call(block, *tensors, ...)`.
    call: Function = None
    make: Function = None  # returns the block, where its class and attributes are not enough
    reference: Function = None
    comparable: Function = None  # comparable(outputs, *tensors, ...); see Hooks.comparable
    loss: Function = None  # see Hooks.loss
    tolerance: float = 0.0  # only for work that is inexact by design, such as int8
    # These three are explained in Description.
    is_quantized: bool = False
    multiplies_matrices: bool | dict[str, Any] = False
    cudnn_settings: Sequence[str] = ()
    flops: Function = None
    backward_flops: Function = None
    bytes: Function = None  # default: every tensor and weight read once, every output written once
    backward_bytes: Function = None  # default: the head gradients read, the gradients written
    refuses: Function = None  # returns why this build cannot run the case, or None
    forward_only: Function = None  # returns why this build cannot even record the case, or None
    refusals: Sequence[Refusal] = ()  # the errors of MXNet that mean the same
    backward: bool = True  # the default of run_backward
    train_mode: bool | None = None
    hybrid: bool = True
    imperative: bool = True  # false for an operator that only a graph can call
    one_initializer: bool = False  # `initializer` for all tensors, in place of `NAME_initializer`
    in_plain_mxnet: bool = True  # false where it needs code of ours, which a script would lack
    composite: str | None = None  # what it is composed of, where MXNet has no such operator
    remark: str | None = None  # said in its summary and in its results
    aliases: Sequence[str] = ()
    counts: tuple[int, int] = (Benchmark.warmup, Benchmark.runs)


def bind(function: Callable[..., Any], offered: Mapping[str, Any], positional: int = 0) -> Callable[..., Any]:
    """`function` with the offered values that it names, after its first `positional` arguments."""
    try:
        declared = list(inspect.signature(function).parameters.values())
    except ValueError:  # a NumPy ufunc, which needs nothing but its arrays
        return function
    by_position = [p.name for p in declared if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    named = [p.name for p in declared if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    wanted = [name for name in named if name in offered and name not in by_position[:positional]]
    return functools.partial(function, **{name: offered[name] for name in wanted})
