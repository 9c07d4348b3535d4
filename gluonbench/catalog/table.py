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

from gluonbench.catalog import further_arguments, row_scripts
from gluonbench.catalog.further_arguments import Passing
from gluonbench.common.errors import Unsupported, UsageError, unknown
from gluonbench.common.parameters import GRADIENTS, is_array
from gluonbench.common.sizes import size_in_bytes
from gluonbench.common.tensor_spec import parse_spec
from gluonbench.worker.arrays import members, sparse
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.arrays.weights import write
from gluonbench.worker.benchmarks.benchmark import Benchmark
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.runtimes.refusals import NOT_FLOAT32, Refusal
from gluonbench.worker.scripts.script import Script
from gluonbench.worker.timing.hooks import Hooks, hooks_of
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
    return define(base or Operator, _OperatorHooks(Row(name, tensors, attributes or {}, **more), "nd."))


def block(
    name: str,
    tensors: Mapping[str, Tensor],
    attributes: Any = None,
    base: type[Block] | None = None,
    **more: Any,
) -> type[Benchmark]:
    """A Gluon class such as `nn.Dense`, made from its attributes and called on its tensors."""
    return define(base or Block, _BlockHooks(Row(name, tensors, attributes or {}, **more)))


def define(base: type[_Tabled], hooks: RowHooks) -> type[Benchmark]:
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


class _Tabled(Benchmark):
    _row: Row

    def build(self) -> None:
        further = (
            hooks_of(self).further_parameters()
            if self.inputs.keys() - self.default_parameters.keys() - {"dtype"}
            else []
        )
        self._further = {key: self.inputs[key] for key in further if self.inputs.get(key) is not None}
        telling = " and ".join(further_arguments.telling(self._further))
        self._unknown = telling and f"the reference and the cost are unknown with {telling}"
        composite = self._row.composite and f"a composite of {self._row.composite}"
        self.__gluonbench__.notes = [note for note in (composite, self._row.remark, self._unknown) if note]
        self._shapes: dict[str, Any] = {}
        reason = self.inputs["run_backward"] and self._ask(self._row.forward_only)
        if reason:
            self.inputs["run_backward"] = False
            self.__gluonbench__.notes = [*self.__gluonbench__.notes, f"forward only: {reason}"]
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
            stype=tensor.stype,
            transform=tensor.transform and bind(tensor.transform, self._offered(), positional=1),
        )
        if array.grad is not None and self._ask(tensor.has_sparse_gradient):
            # Not attach_grad, which makes a sparse gradient float32 whatever the dtype.
            mx.autograd.mark_variables(
                [array], [mx.nd.sparse.zeros("row_sparse", array.shape, self.ctx, array.dtype)]
            )
        self._shapes[name] = array.shape
        # Under a prefix, since an operator's tensor may be called `inputs` or `block`.
        setattr(self, name if name not in ("inputs", "block", "ctx") else f"{name}_", array)

    def _offered(self) -> dict[str, Any]:
        train_mode = self.inputs["run_backward"] if self.train_mode is None else self.train_mode
        shapes = {name: shape for name, shape in self._shapes.items() if shape is not None}
        together = {"parameters": self.inputs, "shapes": shapes}
        return {
            **together,
            **self._row.fixed,
            **self.inputs,
            "ctx": self.ctx,
            "train_mode": train_mode,
            **self._shapes,
        }

    def _ask(self, function: Function, **more: Any) -> Any:
        return function and bind(function, {**self._offered(), **more})()

    def _attributes(self) -> dict[str, Any]:
        return {key: self.inputs[key] for key in self._row.attributes if self.inputs[key] is not None}

    def _on_values(self, function: Function, arrays: dict[str, Any], *first: Any) -> Any:
        if function is None:
            return None
        names = list(members.arguments(self))
        weights = {name: values for name, values in arrays.items() if name not in names}
        leading = [*first, *(arrays[name] for name in names)]
        return bind(function, {**self._offered(), **weights, "weights": weights}, len(leading))(*leading)

    def _with_further(self, target: Callable[..., Any]) -> Callable[..., Any]:
        return Passing(target, self._further, lambda name: True) if self._further else target

    def _expected(self, arrays: dict[str, Any]) -> Any:
        return self._on_values(self._row.reference, arrays)

    def reference(self, arrays: dict[str, Any]) -> Any:
        expected = None if self._unknown else self._expected(arrays)
        if is_float(self.inputs["dtype"]):
            return expected
        # On integers, MXNet truncates at points of its own choosing.
        found = [values for _, values in members.walk(expected, (np.ndarray, np.generic))]
        return None if any(is_float(values.dtype) and np.any(values % 1) for values in found) else expected

    def _count_cost(self, work: Workload) -> None:
        row, gradients = self._row, work.gradients()
        if self._unknown:
            return
        known = {
            **{name: weight.shape for name, weight in work.weights().items()},
            "weights": {name: weight.shape for name, weight in work.weights().items()},
            "out": work.output_shapes[0] if work.output_shapes else None,
            "outs": work.output_shapes,
            "grads": set(gradients),
            "itemsize": size_in_bytes((1,), self.inputs["dtype"]),
        }
        flops = self._ask(row.flops, **known)
        written = sum(map(size_in_bytes, work.output_shapes, work.output_dtypes))
        moved = self._ask(row.bytes, **known) if row.bytes else _bytes(work.state()) + written
        # A row counts its work for the storage that it declares.
        is_as_declared = all(
            a.stype == row.tensors[n].stype for n, a in work.arrays.items() if n in row.tensors
        )
        if not is_as_declared:
            self._cost = {"forward": {"bytes": _bytes(work.state()) + written}}
            return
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
    return sum(map(sparse.stored_bytes, arrays.values()))


class Operator(_Tabled):
    """The base class of `operator`'s rows."""

    _imperative = mx.nd

    def build(self) -> None:
        super().build()
        self.block = self._function(self._imperative)

    def _function(self, namespace: Any) -> Callable[..., Any]:
        if self._further:
            names = {name.rpartition(".")[2] for name in (self._row.name, *self._row.aliases)}
            namespace = Passing(namespace, self._further, names.__contains__)
        if self._row.call is None:
            return functools.partial(compat.find_operator(namespace, self._row.name), **self._attributes())
        return self._calling(namespace)

    def _calling(self, first: Any) -> Callable[..., Any]:
        """The row's `call`, which then lacks only the arrays."""
        assert self._row.call is not None
        offered = {
            **self._offered(),
            "attributes": self._attributes(),
            "dtype": compat.dtype_for(self.inputs["dtype"]),
        }
        return functools.partial(bind(self._row.call, offered, 1 + len(members.arguments(self))), first)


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
                write(
                    parameter.data(self.ctx), compat.to_host(self.tensor(name, parameter.shape, grad=False))
                )

    def _has_own_values(self, weight: str) -> bool:
        return (
            f"{weight}_initializer" in self._row.options and self.inputs[f"{weight}_initializer"] is not None
        )

    def _make(self, find_block: Callable[[str], Any]) -> Any:
        def find(name: str) -> Any:
            return self._with_further(find_block(name)) if name == self._row.name else find_block(name)

        if self._row.make is None:
            return find(self._row.name)(**self._attributes())
        return self._ask(self._row.make, attributes=self._attributes(), find_block=find)

    def _call(self) -> Callable[..., Any]:
        """Of the block and the arrays."""
        if self._row.call is None:
            return lambda block, *arrays: block(*arrays)
        return bind(self._row.call, self._offered(), 1 + len(members.arguments(self)))


class RowHooks(Hooks):
    def __init__(self, row: Row, namespace: str = "") -> None:
        self.row, self.name = row, namespace + row.name
        self.aliases = [namespace + alias for alias in row.aliases]
        self.refusals, self.tolerance = row.refusals, row.tolerance

    def after_first_call(self, benchmark: _Tabled, work: Workload) -> None:
        benchmark._count_cost(work)

    def has_reference(self, benchmark: _Tabled) -> bool:
        return self.row.reference is not None and not benchmark._unknown

    def why_no_reference(self, benchmark: _Tabled) -> str | None:
        return benchmark._unknown or None

    def further_parameters(self) -> list[str]:
        row = self.row
        try:
            target = None if row.composite else self.target()
        except Unsupported:
            return []
        known = {*row.tensors, *row.attributes, *row.options}
        return further_arguments.names(target, known, self.arrays_in_signature) if target else []

    @property
    def arrays_in_signature(self) -> int:
        return len(self.row.tensors)

    def target(self) -> Any:
        """The function or class that the row stands for, or None where it passes no arguments on."""
        raise NotImplementedError

    def comparable(self, benchmark: _Tabled, outputs: list[Any], arrays: dict[str, Any]) -> list[Any]:
        return benchmark._on_values(self.row.comparable, arrays, outputs) or outputs

    def loss(self, benchmark: _Tabled, arrays: dict[str, Any]) -> Any:
        return benchmark._on_values(self.row.loss, arrays)


class _OperatorHooks(RowHooks):
    def target(self) -> Any:
        return compat.find_operator(mx.nd, self.row.name)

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


class _BlockHooks(RowHooks):
    arrays_in_signature = 0

    def target(self) -> Any:
        is_found = self.row.make is None or "find_block" in inspect.signature(self.row.make).parameters
        return compat.find_block(self.row.name) if is_found else None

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
