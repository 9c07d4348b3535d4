"""The base classes of the benchmarks that rows describe."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, Mapping

import numpy as np

from gluonbench.catalog import further_arguments
from gluonbench.catalog.further_arguments import Passing
from gluonbench.catalog.row import Function, Row, Tensor, bind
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
from gluonbench.worker.timing.hooks import hooks_of
from gluonbench.worker.timing.workload import Workload


class RowBenchmark(Benchmark):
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


class Operator(RowBenchmark):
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


class Block(RowBenchmark):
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
