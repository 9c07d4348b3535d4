"""Builds, hybridizes and writes out the benchmark of a Gluon block."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable, Mapping

from gluonbench.catalog.builders import further_arguments
from gluonbench.catalog.builders.base import RowBenchmark, RowHooks, define
from gluonbench.catalog.row import Row, Tensor
from gluonbench.common.errors import Unsupported
from gluonbench.worker.arrays import members
from gluonbench.worker.arrays.weights import write
from gluonbench.worker.benchmarks.benchmark import Benchmark
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.scripts.script import Script
from gluonbench.worker.scripts.tracing import BREAK, Trace, source_of, value_of

_SEEDED = """\
# The same weights in every version, and none of them 0 or 1, which could hide a fault.
class Seeded(mx.init.Initializer):
    def __call__(self, name, weight):
        low, high = (0.5, 1.5) if name.endswith(('gamma', 'var')) else (-0.1, 0.1)
        weight[:] = array(np.random.RandomState(0).uniform(low, high, weight.shape).astype(weight.dtype))"""


class Block(RowBenchmark):
    def build(self) -> None:
        super().build()
        self.block = self._make(compat.find_block)
        if self._gradients == "data":
            for parameter in self.block.collect_params().values():
                parameter.grad_req = "null"
        for name, parameter in compat.named_parameters(self.block).items():
            if self._has_given_values(name):
                values = compat.to_host(self.tensor(name, parameter.shape, grad=False))
                parameter.initialize(mx.init.Zero(), self.ctx)
                write(parameter.data(self.ctx), values)

    def _has_given_values(self, weight: str) -> bool:
        key = f"{weight}_initializer"
        return key in self._row.options and self.inputs[key] is not None and not is_gluons(self.inputs[key])

    def _attributes(self) -> dict[str, Any]:
        """With `omit_defaults`, leaves out those that are Gluon's defaults, so that a changed one shows."""
        attributes, row = super()._attributes(), self._row
        if row.composite:
            return attributes
        omissible = further_arguments.arguments_of(compat.find_block(row.name))
        for key in attributes:
            if row.attributes[key] is None and key not in omissible:
                raise Unsupported(f"in MXNet {mx.__version__}, {row.name} takes no {key}")
        if not self.inputs.get("omit_defaults"):
            return attributes
        defaults = {**row.attributes, **row.gluon_defaults}
        return {k: value for k, value in attributes.items() if k not in omissible or value != defaults[k]}

    def _make(self, find_block: Callable[[str], Any]) -> Any:
        """Returns a new block, whose classes come from `find_block`."""

        def find(name: str) -> Any:
            return self._with_further(find_block(name)) if name == self._row.name else find_block(name)

        if self._row.make is None:
            return find(self._row.name)(**self._attributes())
        return self._ask(self._row.make, attributes=self._attributes(), find_block=find)

    def _function(self, block: Any) -> Callable[..., Any]:
        """Returns a call of `block`, as a function of the tensors alone."""
        return block if self._row.call is None else self._bound_call(block)


def block(
    name: str,
    tensors: Mapping[str, Tensor],
    attributes: Any = None,
    base: type[Block] = Block,
    **fields: Any,
) -> type[Benchmark]:
    """Returns the benchmark of a Gluon class, which is made from its attributes and called on its tensors.

    `fields` are the other fields of its Row. `base` is for a family that needs more than a row can say.
    """
    if attributes and "composite" not in fields:
        fields["optional"] = [*fields.get("optional", ()), "omit_defaults"]
        fields["variants"] = [
            *fields.get("variants", ()),
            {**fields.get("gluon_defaults", {}), "omit_defaults": True},
        ]
    return define(base, _Hooks(Row(name, tensors, attributes or {}, **fields)))


def is_gluons(initializer: Any) -> bool:
    """Returns whether Gluon gives a weight the same values under this name as a tensor spec does."""
    return isinstance(initializer, str) and initializer in ("ones", "zeros")


def hybridize_statement(name: str, mode: str) -> str:
    flags = f"static_alloc=True,{BREAK}static_shape=True" if mode == "static" else ""
    return f"{name}.hybridize({flags})"


class _Hooks(RowHooks):
    def mxnet_arguments(self) -> list[str]:
        if self.row.make and "find_block" not in inspect.signature(self.row.make).parameters:
            return []  # it makes its block by itself, so nothing can be passed on
        return further_arguments.arguments_of(compat.find_block(self.row.name))

    def block_call(self, benchmark: Block) -> Callable[[], Any]:
        return functools.partial(benchmark._function(benchmark.block), *members.arguments(benchmark).values())

    def trace(self, benchmark: Block) -> Any:
        return super().trace(benchmark) if self.row.hybrid else None

    def hybridize(self, benchmark: Block, mode: str) -> str | None:
        return super().hybridize(benchmark, mode) if self.row.hybrid else None

    def write_out(self, benchmark: Block, script: Script) -> None:
        if not self.row.in_plain_mxnet:
            return super().write_out(benchmark, script)
        script.has_block = True
        script.arguments()
        _write_construction(benchmark, script)
        trace = Trace()
        called = trace.named(benchmark.block, "fused" if script.conditions.is_fused else "block")
        script.forward(trace, lambda: benchmark._function(called)(*script.stand_ins(trace)))


def _write_construction(benchmark: Block, script: Script) -> None:
    """Adds the statements that make, initialize and hybridize the block."""
    trace, add, dtype = Trace(), script.statements.append, benchmark.inputs["dtype"]
    made = benchmark._make(
        lambda name: trace.named(compat.find_block(name), f"mx.gluon.{compat.block_path(name)}")
    )
    if value_of(made) is made:
        raise Unsupported("its block is not made of Gluon's own classes alone")
    add("\n".join(trace.statements(f"block = {source_of(made)}", prefix="layer")))
    if dtype != "float32":
        add(f"block.cast({source_of(dtype)})")
    if benchmark._gradients == "data":
        add("for weight in block.collect_params().values():\n    weight.grad_req = 'null'")
    elif script.grad_req != "write":
        add(
            "for each in block.collect_params().values():\n    if each.grad_req != 'null':\n"
            f"        each.grad_req = {script.grad_req!r}"
        )
    if script.shows_values:
        add(_SEEDED)
    add(f"block.initialize({'Seeded' if script.shows_values else 'mx.init.Uniform'}(), ctx)")
    for name, weight in script.work.weights().items():
        if benchmark._has_given_values(name):
            add(script.with_values(f"block.{name}.set_data(array({{}}))", weight.asnumpy()))
    if script.work.mode != "imperative":
        add(hybridize_statement("block", script.work.mode))
