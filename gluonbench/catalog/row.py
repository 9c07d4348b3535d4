"""A row of a family's table: all that the catalog knows about one operator, block or function.

The functions in a row (for a shape, a domain, a reference or a cost) get their arguments by name, as tests
get their fixtures in pytest. They may ask for:

- each parameter of the benchmark, or all of them as `parameters`, and for `ctx` and `train_mode`;
- each tensor and weight, which is a NumPy array in a reference and a shape elsewhere. A reference gets the
  tensors by position. `shapes` holds the tensors' shapes by name, and `weights` holds all weights;
- in `call` and `make`, `attributes`: those of the row's attributes that are not None;
- in `make`, `find_block`, which returns a Gluon class by name. Only a block made with it gets a script;
- in a cost, `out` (the first output's shape), `outs`, `grads` (the names that get a gradient), `itemsize`,
  `arrays` (the tensors themselves), and for the backward pass `forward_flops`.
"""

from __future__ import annotations

import functools
import inspect
from dataclasses import dataclass, field
from typing import Any, Callable, Mapping, Optional, Sequence

from gluonbench.worker.benchmarks.benchmark import Benchmark
from gluonbench.worker.runtimes.refusals import Refusal

Function = Optional[Callable[..., Any]]
Shape = Sequence[int]
IN_BACKWARD = {"run_backward": True}  # for `multiplies_matrices`, where only the gradient needs a product


@dataclass(frozen=True)
class Tensor:
    """An input of a row."""

    shape: Any  # the default, or a function of the other parameters. None leaves the tensor out.
    smoke: tuple[int, ...] | None = None  # its shape under --preset smoke
    domain: Any = None  # an initializer's name or spec, or a function that returns one
    grad: bool = True
    dtype: str | None = None
    transform: Function = None  # is applied to the random values
    stype: str = "default"
    has_sparse_gradient: Function = None


@dataclass(frozen=True)
class Row:
    name: str
    tensors: Mapping[str, Tensor]

    # Parameters, with their defaults.
    attributes: Mapping[str, Any] = field(default_factory=dict)  # passed to MXNet, unless they are None
    options: Mapping[str, Any] = field(default_factory=dict)  # not passed to MXNet
    fixed: Mapping[str, Any] = field(default_factory=dict)  # no user can set these, but a function may ask
    # Parameters that are None, and are recorded only where given. Adding one keeps the digests of stored
    # results. A name may be that of a tensor or an attribute, and is otherwise an option.
    optional: Sequence[str] = ()
    gluon_defaults: Mapping[str, Any] = field(default_factory=dict)  # where a block's differ from ours
    smoke: Mapping[str, Any] = field(default_factory=dict)  # their values under --preset smoke
    # Other values for its arguments, each laid over the smoke preset, with which its values are checked too.
    # A switch that none of them names is flipped by itself.
    variants: Sequence[Mapping[str, Any]] = ()
    one_initializer: bool = False  # one `initializer` for all tensors, in place of each `NAME_initializer`
    backward: bool = True  # the default of run_backward
    counts: tuple[int, int] = (Benchmark.warmup, Benchmark.runs)

    # How to run it. `call(first, *tensors, ...)` gets mx.nd or mx.sym, the block, or the NumPy function.
    call: Function = None
    make: Function = None  # returns the block, where its class and attributes are not enough
    train_mode: bool | None = None
    hybrid: bool = True  # whether a graph can hold it
    imperative: bool = True  # false for an operator that only a graph can call
    in_plain_mxnet: bool = True  # false where it needs code of ours, which a script would lack

    # Where it cannot run.
    refuses: Function = None  # returns why this build cannot run the case, or None
    forward_only: Function = None  # returns why this build cannot even record it for backward, or None
    refusals: Sequence[Refusal] = ()  # the errors of MXNet that make a case unsupported and not failed

    # How to check its values.
    reference: Function = None
    comparable: Function = None  # comparable(outputs, *tensors, ...); see Hooks.comparable
    loss: Function = None  # see Hooks.loss
    tolerance: float = 0.0  # only for work that is inexact by design, such as int8

    # Its cost.
    flops: Function = None
    backward_flops: Function = None
    bytes: Function = None  # default: every tensor and weight read once, every output written once
    backward_bytes: Function = None  # default: the head gradients read, the gradients written

    # What it computes with. Description explains these.
    is_quantized: bool = False
    multiplies_matrices: bool | dict[str, Any] = False
    cudnn_settings: Sequence[str] = ()

    # What users are told.
    aliases: Sequence[str] = ()
    composite: str | None = None  # what it is composed of, where MXNet has no such operator
    remark: str | None = None  # shown in its summary and in its results


def bind(function: Callable[..., Any], offered: Mapping[str, Any], positional: int = 0) -> Callable[..., Any]:
    """Returns `function` with the offered values that it names, apart from its first `positional` ones."""
    declared = _parameters_of(function)
    if not declared:
        return function
    by_position = [p.name for p in declared if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    named = [p.name for p in declared if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    wanted = [name for name in named if name in offered and name not in by_position[:positional]]
    return functools.partial(function, **{name: offered[name] for name in wanted})


@functools.lru_cache(maxsize=4096)
def _parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # a NumPy ufunc, which needs nothing but its arrays
        return []
