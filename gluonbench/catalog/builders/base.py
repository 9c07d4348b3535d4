"""What the benchmarks of all rows share: their parameters, tensors, reference and cost."""

from __future__ import annotations

import contextlib
import functools
import types
from typing import Any, Callable, Mapping

import numpy as np

from gluonbench.catalog.builders import further_arguments
from gluonbench.catalog.row import Function, Row, Tensor, bind
from gluonbench.common.errors import Unsupported, UsageError, unknown
from gluonbench.common.parameters import GRADIENTS, UNIVERSAL, is_array
from gluonbench.common.sizes import size_in_bytes
from gluonbench.common.tensor_spec import parse_spec
from gluonbench.worker.arrays import members, sparse
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.benchmarks.benchmark import Benchmark
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.hooks import Hooks, hooks_of
from gluonbench.worker.timing.workload import Workload


def define(base: type[RowBenchmark], hooks: RowHooks) -> type[Benchmark]:
    """Returns the subclass of `base` for the row that `hooks` holds."""
    row = hooks.row
    defaults: dict[str, Any] = {}
    for key, tensor in row.tensors.items():
        defaults[key] = None if callable(tensor.shape) else tensor.shape
        if not row.one_initializer:
            defaults[f"{key}_initializer"] = None if callable(tensor.domain) else tensor.domain or "normal"
    if row.one_initializer:
        defaults["initializer"] = "normal"
    defaults.update({**row.attributes, **row.options, "run_backward": row.backward})
    for key in row.optional:
        defaults.pop(key, None)
        defaults.pop(f"{key}_initializer", None)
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


class RowBenchmark(Benchmark):
    """The base class of every row's benchmark. Its members are private, since tensors become attributes."""

    _row: Row

    def build(self) -> None:
        row = self._row
        self._shapes: dict[str, Any] = {}
        self._cost: dict[str, dict[str, float | None]] = {}
        self._further = self._given_further_arguments()
        # A row knows a further argument that its reference asks for by name.
        asked = getattr(bind(row.reference, self._further), "keywords", ()) if row.reference else ()
        changing = " and ".join(
            further_arguments.changing_the_work([k for k in self._further if k not in asked])
        )
        unknowns = "the cost is" if self._keeps_reference() else "the reference and the cost are"
        self._why_unknown = f"{unknowns} unknown with {changing}" if changing else None
        self._why_no_reference = None if self._keeps_reference() else self._why_unknown
        notes = [row.composite and f"a composite of {row.composite}", row.remark, self._why_unknown]
        reason = self.inputs["run_backward"] and self._ask(row.forward_only)
        if reason:
            self.inputs["run_backward"] = False
            notes.append(f"forward only: {reason}")
        self.__gluonbench__.notes = [note for note in notes if note]
        self._gradients = self.inputs.get("gradients", "all")
        if self._gradients not in GRADIENTS:
            raise unknown("choice of gradients", self._gradients, GRADIENTS)
        for index, (name, tensor) in enumerate(row.tensors.items()):
            role = "weights" if index else "data"
            self._add_tensor(name, tensor, wants_gradient=self._gradients in ("all", role))
        reason = self._ask(row.refuses)
        if reason:
            raise Unsupported(reason)

    def _keeps_reference(self) -> bool:
        """Returns whether the reference takes the further arguments without naming them."""
        return False

    def _given_further_arguments(self) -> dict[str, Any]:
        if not self.inputs.keys() - self.default_parameters.keys() - {"dtype"}:
            return {}  # the usual case, which need not read MXNet's signature
        names = [name for name in hooks_of(self).further_parameters() if name not in self._row.optional]
        return {name: self.inputs[name] for name in names if self.inputs.get(name) is not None}

    def _add_tensor(self, name: str, tensor: Tensor, wants_gradient: bool) -> None:
        shape = self._ask(tensor.shape) if callable(tensor.shape) else tensor.shape
        if shape is None and (self.inputs.get(name) is None or callable(tensor.shape)):
            self._shapes[name] = None
            return
        self._shapes[name] = _given_shape(self.inputs.get(name)) or shape  # its own domain may ask for it
        undeclared_domain = tensor.domain if name in self._row.optional else None
        array = self.tensor(
            name,
            shape,
            tensor.dtype,
            initializer=self._ask(tensor.domain) if callable(tensor.domain) else undeclared_domain,
            grad=tensor.grad and wants_gradient,
            stype=tensor.stype,
            transform=tensor.transform and bind(tensor.transform, self._offered(), positional=1),
        )
        if array.grad is not None and self._ask(tensor.has_sparse_gradient):
            # attach_grad would make a sparse gradient float32 whatever the dtype.
            mx.autograd.mark_variables(
                [array], [mx.nd.sparse.zeros("row_sparse", array.shape, self.ctx, array.dtype)]
            )
        self._shapes[name] = array.shape
        # An operator's tensor may have the name of one of Benchmark's own attributes.
        setattr(self, f"{name}_" if name in ("inputs", "block", "ctx") else name, array)

    def _offered(self) -> dict[str, Any]:
        """Returns what every function of the row may ask for by name."""
        return {
            "parameters": self.inputs,
            "shapes": {name: shape for name, shape in self._shapes.items() if shape is not None},
            **self._row.fixed,
            **dict.fromkeys(self._row.optional),
            **self.inputs,
            "ctx": self.ctx,
            "train_mode": self.inputs["run_backward"] if self.train_mode is None else self.train_mode,
            **self._shapes,
        }

    def _ask(self, function: Function, **more: Any) -> Any:
        """Calls a function of the row on shapes. Returns None where the row has no such function."""
        return function and bind(function, {**self._offered(), **more})()

    def _ask_with_values(self, function: Function, arrays: dict[str, Any], *first: Any) -> Any:
        """Calls a function of the row on `first` and the tensors' NumPy values, as a reference is called."""
        if function is None:
            return None
        names = list(members.arguments(self))
        weights = {name: values for name, values in arrays.items() if name not in names}
        leading = [*first, *(arrays[name] for name in names)]
        return bind(function, {**self._offered(), **weights, "weights": weights}, len(leading))(*leading)

    def _attributes(self) -> dict[str, Any]:
        return {key: self.inputs[key] for key in self._row.attributes if self.inputs.get(key) is not None}

    def _bound_call(self, first: Any) -> Callable[..., Any]:
        """Returns the row's `call` with every argument but the tensors."""
        assert self._row.call is not None
        dtype = compat.dtype_for(self.inputs["dtype"])
        offered = {**self._offered(), "attributes": self._attributes(), "dtype": dtype}
        return functools.partial(bind(self._row.call, offered, 1 + len(members.arguments(self))), first)

    def _with_further(self, target: Callable[..., Any]) -> Callable[..., Any]:
        return further_arguments.Adding(target, self._further) if self._further else target

    def _expected(self, arrays: dict[str, Any]) -> Any:
        return self._ask_with_values(self._row.reference, arrays)

    def reference(self, arrays: dict[str, Any]) -> Any:
        expected = None if self._why_no_reference else self._expected(arrays)
        if is_float(self.inputs["dtype"]):
            return expected
        # On integers MXNet truncates intermediate results, so a fractional answer cannot be checked.
        found = [values for _, values in members.walk(expected, (np.ndarray, np.generic))]
        return None if any(is_float(values.dtype) and np.any(values % 1) for values in found) else expected

    def _count_cost(self, work: Workload) -> None:
        if self._why_unknown:
            return
        row, gradients = self._row, work.gradients()
        every_byte = _bytes(work.state()) + sum(map(size_in_bytes, work.output_shapes, work.output_dtypes))
        # A row's formulas hold only for the storage types that it declares.
        if any(a.stype != row.tensors[name].stype for name, a in work.arrays.items() if name in row.tensors):
            self._cost = {"forward": {"bytes": every_byte}}
            return
        weights = {name: weight.shape for name, weight in work.weights().items()}
        known = dict(
            weights,
            weights=weights,
            arrays=members.arguments(self),
            out=work.output_shapes[0] if work.output_shapes else None,
            outs=work.output_shapes,
            grads=set(gradients),
            itemsize=size_in_bytes((1,), self.inputs["dtype"]),
        )
        flops = self._ask(row.flops, **known)
        moved = self._ask(row.bytes, **known) if row.bytes else every_byte
        self._cost = {"forward": {"flops": flops, "bytes": moved}}
        if work.has_backward:
            least = _bytes(work.heads or {}) + _bytes(gradients)
            self._cost["backward"] = {
                "flops": self._ask(row.backward_flops, forward_flops=flops, **known),
                "bytes": self._ask(row.backward_bytes, **known) if row.backward_bytes else least,
            }

    def cost(self) -> Mapping[str, Mapping[str, float | None]]:
        return self._cost


class RowHooks(Hooks):
    """Answers the worker's questions about a benchmark from its row."""

    is_built_in = True

    def __init__(self, row: Row, namespace: str = "") -> None:
        self.row, self.name = row, namespace + row.name
        self.aliases = [namespace + alias for alias in row.aliases]
        self.refusals, self.tolerance = row.refusals, row.tolerance
        self.is_quantized = row.is_quantized
        self.multiplies_matrices = row.multiplies_matrices
        self.cudnn_settings = row.cudnn_settings

    def after_first_call(self, benchmark: RowBenchmark, work: Workload) -> None:
        benchmark._count_cost(work)

    def has_reference(self, benchmark: RowBenchmark) -> bool:
        return self.row.reference is not None and not benchmark._why_no_reference

    def why_no_reference(self, benchmark: RowBenchmark) -> str | None:
        return benchmark._why_no_reference

    def comparable(self, benchmark: RowBenchmark, outputs: list[Any], arrays: dict[str, Any]) -> list[Any]:
        return benchmark._ask_with_values(self.row.comparable, arrays, outputs) or outputs

    def loss(self, benchmark: RowBenchmark, arrays: dict[str, Any]) -> Any:
        return benchmark._ask_with_values(self.row.loss, arrays)

    def further_parameters(self) -> list[str]:
        row = self.row
        known = {*row.tensors, *row.attributes, *row.options, *row.optional}
        try:
            arguments = [] if row.composite else self.mxnet_arguments()
        except Unsupported:  # this build lacks it, so its variants are unsupported and not mistyped
            ours = {*UNIVERSAL, *(f"{name}_initializer" for name in row.tensors)}
            arguments = sorted({key for variant in row.variants for key in variant} - ours)
        return [*row.optional, *(name for name in arguments if name not in known)]

    def variants(self) -> list[dict[str, Any]]:
        row = self.row
        named = {key for variant in row.variants for key in variant}
        usual = {**row.attributes, **row.options, **row.smoke}
        flipped = [
            {key: not value} for key, value in usual.items() if isinstance(value, bool) and key not in named
        ]
        return [*map(dict, row.variants), *flipped]

    def mxnet_arguments(self) -> list[str]:
        """Returns the arguments that users may give to the function or class that the row stands for."""
        raise NotImplementedError


def _given_shape(parameter: Any) -> tuple[int, ...] | None:
    """Returns the shape that a tensor's parameter states. A bad spec is reported later, with its name."""
    if is_array(parameter):
        return parameter.shape
    with contextlib.suppress(UsageError):
        return None if parameter is None else parse_spec(parameter).shape
    return None


def _bytes(arrays: Mapping[Any, Any]) -> int:
    return sum(map(sparse.stored_bytes, arrays.values()))
