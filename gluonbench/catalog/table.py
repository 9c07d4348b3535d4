"""Turns one line of a family's table into a benchmark class.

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

import contextlib
import functools
import inspect
import types
from dataclasses import dataclass, field
from typing import Any, Callable, Mapping, Optional, Sequence

import numpy as np

from gluonbench.catalog import row_scripts
from gluonbench.common.errors import Unsupported, UsageError, unknown
from gluonbench.common.parameters import GRADIENTS, is_array
from gluonbench.common.sizes import size_in_bytes
from gluonbench.common.tensor_spec import parse_spec
from gluonbench.worker.arrays import members
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.arrays.weights import write
from gluonbench.worker.benchmarks.benchmark import Benchmark
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.runtimes.refusals import NOT_FLOAT32, Refusal
from gluonbench.worker.scripts.script import Script
from gluonbench.worker.timing.hooks import Hooks
from gluonbench.worker.timing.workload import Workload

Function = Optional[Callable[..., Any]]
PROBABILITY = {"low": 0.01, "high": 0.99}  # a domain that several families share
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


@dataclass(frozen=True)
class Row:
    name: str
    tensors: Mapping[str, Tensor]
    attributes: Mapping[str, Any] = field(default_factory=dict)  # passed to MXNet, unless None
    options: Mapping[str, Any] = field(default_factory=dict)  # parameters that MXNet does not get
    smoke: Mapping[str, Any] = field(default_factory=dict)
    # `call(F, *tensors, ...)` for an operator, F being mx.nd or mx.sym; `call(block, *tensors, ...)`.
    call: Function = None
    make: Function = None  # returns the block, where its class and attributes are not enough
    reference: Function = None
    comparable: Function = None  # comparable(outputs, *tensors, ...); see Hooks.comparable
    loss: Function = None  # see Hooks.loss
    tolerance: float = 0.0  # only for work that is inexact by design, such as int8
    flops: Function = None
    backward_flops: Function = None
    bytes: Function = None  # default: every tensor and weight read once, every output written once
    backward_bytes: Function = None  # default: the head gradients read, the gradients written
    refuses: Function = None  # returns why this build cannot run the case, or None
    refusals: Sequence[Refusal] = ()  # the errors of MXNet that mean the same
    backward: bool = True  # the default of run_backward
    train_mode: bool | None = None
    hybrid: bool = True
    imperative: bool = True  # false for an operator that only a graph can call
    one_initializer: bool = False  # `initializer` for all tensors, in place of `NAME_initializer`
    in_plain_mxnet: bool = True  # false where it needs code of ours, which a script would lack
    composite: str | None = None  # what it is composed of, where MXNet has no such operator
    aliases: Sequence[str] = ()
    counts: tuple[int, int] = (Benchmark.warmup, Benchmark.runs)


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
    return _define(base or Operator, _OperatorHooks(Row(name, tensors, attributes or {}, **more), "nd."))


def block(
    name: str,
    tensors: Mapping[str, Tensor],
    attributes: Any = None,
    base: type[Block] | None = None,
    **more: Any,
) -> type[Benchmark]:
    """A Gluon class such as `nn.Dense`, made from its attributes and called on its tensors."""
    return _define(base or Block, _BlockHooks(Row(name, tensors, attributes or {}, **more)))


def _define(base: type[_Tabled], hooks: _RowHooks) -> type[Benchmark]:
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
        "__doc__": f"A composite of {row.composite}." if row.composite else None,
        "_row": row,
        "__gluonbench_hooks__": hooks,
        "default_parameters": defaults,
        "smoke_parameters": {**smoke, **row.smoke},
        "train_mode": row.train_mode,
        "warmup": row.counts[0],
        "runs": row.counts[1],
    }
    return types.new_class(hooks.name, (base,), exec_body=lambda body: body.update(namespace))


def _bind(
    function: Callable[..., Any], offered: Mapping[str, Any], positional: int = 0
) -> Callable[..., Any]:
    """`function` with the offered values that it names, after its first `positional` arguments."""
    try:
        declared = list(inspect.signature(function).parameters.values())
    except ValueError:  # a NumPy ufunc, which needs nothing but its arrays
        return function
    by_position = [p.name for p in declared if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    named = [p.name for p in declared if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    wanted = [name for name in named if name in offered and name not in by_position[:positional]]
    return functools.partial(function, **{name: offered[name] for name in wanted})


class _Tabled(Benchmark):
    _row: Row

    def build(self) -> None:
        if self._row.composite:
            self.__gluonbench__.notes = [f"a composite of {self._row.composite}"]
        self._shapes: dict[str, Any] = {}
        self._cost: dict[str, dict[str, float | None]] = {}
        self._wanted = self.inputs.get("gradients", "all")
        if self._wanted not in GRADIENTS:
            raise unknown("choice of gradients", self._wanted, GRADIENTS)
        for index, (name, tensor) in enumerate(self._row.tensors.items()):
            self._add_tensor(name, tensor, wanted=self._wanted in ("all", "weights" if index else "data"))
        reason = self._ask(self._row.refuses)
        if reason:
            raise Unsupported(reason)

    def _add_tensor(self, name: str, tensor: Tensor, wanted: bool) -> None:
        shape = self._ask(tensor.shape) if callable(tensor.shape) else tensor.shape
        if shape is None and (self.inputs[name] is None or callable(tensor.shape)):
            self._shapes[name] = None
            return
        self._shapes[name] = _given_shape(self.inputs[name]) or shape  # for its own domain to ask for
        array = self.tensor(
            name,
            shape,
            tensor.dtype,
            initializer=self._ask(tensor.domain) if callable(tensor.domain) else None,
            grad=tensor.grad and wanted,
            transform=tensor.transform and _bind(tensor.transform, self._offered(), positional=1),
        )
        if tensor.stype != "default":
            takes_gradient, array = array.grad is not None, array.tostype(tensor.stype)
            if takes_gradient:
                array.attach_grad()
        self._shapes[name] = array.shape
        # Under a prefix, since an operator's tensor may be called `inputs` or `block`.
        setattr(self, name if name not in ("inputs", "block", "ctx") else f"{name}_", array)

    def _offered(self) -> dict[str, Any]:
        train_mode = self.inputs["run_backward"] if self.train_mode is None else self.train_mode
        shapes = {name: shape for name, shape in self._shapes.items() if shape is not None}
        together = {"parameters": self.inputs, "shapes": shapes}
        return {**together, **self.inputs, "ctx": self.ctx, "train_mode": train_mode, **self._shapes}

    def _ask(self, function: Function, **more: Any) -> Any:
        return function and _bind(function, {**self._offered(), **more})()

    def _attributes(self) -> dict[str, Any]:
        return {key: self.inputs[key] for key in self._row.attributes if self.inputs[key] is not None}

    def _on_values(self, function: Function, arrays: dict[str, Any], *first: Any) -> Any:
        if function is None:
            return None
        names = list(members.arguments(self))
        weights = {name: values for name, values in arrays.items() if name not in names}
        leading = [*first, *(arrays[name] for name in names)]
        return _bind(function, {**self._offered(), **weights, "weights": weights}, len(leading))(*leading)

    def reference(self, arrays: dict[str, Any]) -> Any:
        expected = self._on_values(self._row.reference, arrays)
        if is_float(self.inputs["dtype"]):
            return expected
        # On integers, MXNet truncates at points of its own choosing.
        found = [values for _, values in members.walk(expected, (np.ndarray, np.generic))]
        return None if any(is_float(values.dtype) and np.any(values % 1) for values in found) else expected

    def _count_cost(self, work: Workload) -> None:
        row, gradients = self._row, work.gradients()
        known = {
            **{name: weight.shape for name, weight in work.weights().items()},
            "weights": {name: weight.shape for name, weight in work.weights().items()},
            "out": work.output_shapes[0] if work.output_shapes else None,
            "outs": work.output_shapes,
            "grads": set(gradients),
            "itemsize": np.dtype(self.inputs["dtype"]).itemsize,
        }
        flops = self._ask(row.flops, **known)
        written = sum(map(size_in_bytes, work.output_shapes, work.output_dtypes))
        moved = self._ask(row.bytes, **known) if row.bytes else _bytes(work.state()) + written
        self._cost = {"forward": {"flops": flops, "bytes": moved}}
        if work.has_backward:
            least = _bytes(work.heads or {}) + _bytes(gradients)
            self._cost["backward"] = {
                "flops": self._ask(row.backward_flops, forward_flops=flops, **known),
                "bytes": self._ask(row.backward_bytes, **known) if row.backward_bytes else least,
            }

    def cost(self) -> Mapping[str, Mapping[str, float | None]]:
        return self._cost


def _given_shape(parameter: Any) -> tuple[int, ...] | None:
    """None also for a bad spec, which making the tensor reports with its name."""
    if is_array(parameter):
        return parameter.shape
    with contextlib.suppress(UsageError):
        return None if parameter is None else parse_spec(parameter).shape
    return None


def _bytes(arrays: Mapping[Any, Any]) -> int:
    stored = [array if array.stype == "default" else array.data for array in arrays.values()]
    return sum(size_in_bytes(array.shape, array.dtype) for array in stored)


class Operator(_Tabled):
    """The base class of `operator`'s rows."""

    def build(self) -> None:
        super().build()
        self.block = self._function(mx.nd)

    def _function(self, namespace: Any) -> Callable[..., Any]:
        if self._row.call is None:
            return functools.partial(compat.find_operator(namespace, self._row.name), **self._attributes())
        offered = {**self._offered(), "attributes": self._attributes()}
        return functools.partial(_bind(self._row.call, offered, 1 + len(members.arguments(self))), namespace)


class Block(_Tabled):
    """The base class of `block`'s rows."""

    def build(self) -> None:
        super().build()
        self.block = self._make(compat.find_block)
        if self._wanted == "data":
            for parameter in self.block.collect_params().values():
                parameter.grad_req = "null"
        for name, parameter in compat.named_parameters(self.block).items():
            if self._has_own_values(name):
                parameter.initialize(mx.init.Zero(), self.ctx)
                write(parameter.data(self.ctx), self.tensor(name, parameter.shape, grad=False).asnumpy())

    def _has_own_values(self, weight: str) -> bool:
        return (
            f"{weight}_initializer" in self._row.options and self.inputs[f"{weight}_initializer"] is not None
        )

    def _make(self, find_block: Callable[[str], Any]) -> Any:
        if self._row.make is None:
            return find_block(self._row.name)(**self._attributes())
        return self._ask(self._row.make, attributes=self._attributes(), find_block=find_block)

    def _call(self) -> Callable[..., Any]:
        """Of the block and the arrays."""
        if self._row.call is None:
            return lambda block, *arrays: block(*arrays)
        return _bind(self._row.call, self._offered(), 1 + len(members.arguments(self)))


class _RowHooks(Hooks):
    def __init__(self, row: Row, namespace: str = "") -> None:
        self.row, self.name = row, namespace + row.name
        self.aliases = [namespace + alias for alias in row.aliases]
        self.refusals, self.tolerance = row.refusals, row.tolerance

    def after_first_call(self, benchmark: _Tabled, work: Workload) -> None:
        benchmark._count_cost(work)

    def has_reference(self, benchmark: _Tabled) -> bool:
        return self.row.reference is not None

    def comparable(self, benchmark: _Tabled, outputs: list[Any], arrays: dict[str, Any]) -> list[Any]:
        return benchmark._on_values(self.row.comparable, arrays, outputs) or outputs

    def loss(self, benchmark: _Tabled, arrays: dict[str, Any]) -> Any:
        return benchmark._on_values(self.row.loss, arrays)


class _OperatorHooks(_RowHooks):
    def write_out(self, benchmark: Operator, script: Script) -> None:
        if type(benchmark).build is not Operator.build or not self.row.in_plain_mxnet:
            super().write_out(benchmark, script)
        row_scripts.write_operator(script, benchmark._function)

    def trace(self, benchmark: Operator) -> Any:
        symbols = members.arguments(benchmark).values()
        return benchmark._function(mx.sym)(*symbols) if self.row.hybrid else None

    def hybridize(self, benchmark: Operator, mode: str) -> str | None:
        if not self.row.hybrid:
            return None
        if mode == "imperative" and self.row.imperative:
            benchmark.block = benchmark._function(mx.nd)
            return mode
        mode = "hybrid" if mode == "imperative" else mode
        arrays = list(members.arguments(benchmark).values())
        benchmark.block = compat.cached_graph(benchmark._function(mx.sym), arrays, mode)
        return mode


class _BlockHooks(_RowHooks):
    def block_call(self, benchmark: Block) -> Callable[[], Any]:
        if self.row.call is None:
            return super().block_call(benchmark)
        return functools.partial(benchmark._call(), benchmark.block, *members.arguments(benchmark).values())

    def write_out(self, benchmark: Block, script: Script) -> None:
        if type(benchmark).build is not Block.build:
            super().write_out(benchmark, script)
        own = {n: w.asnumpy() for n, w in script.work.weights().items() if benchmark._has_own_values(n)}
        row_scripts.write_block(script, benchmark._make, benchmark._call(), own, benchmark._wanted != "data")

    def trace(self, benchmark: Block) -> Any:
        return super().trace(benchmark) if self.row.hybrid else None

    def hybridize(self, benchmark: Block, mode: str) -> str | None:
        return super().hybridize(benchmark, mode) if self.row.hybrid else None
