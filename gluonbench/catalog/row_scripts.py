"""How the rows of the catalog's tables are written out as plain MXNet code."""

from __future__ import annotations

from typing import Any, Callable, Mapping

from gluonbench.common.errors import Unsupported
from gluonbench.worker.arrays import members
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


def write_operator(script: Script, function: Callable[[Any], Callable[..., Any]]) -> None:
    """`function` gives the operator for a namespace, as a function of the arrays."""
    script.arguments()
    trace, work = Trace(), script.work
    if work.mode == "imperative":
        script.forward(trace, lambda: function(trace.named(mx.nd, "mx.nd"))(*script.stand_ins(trace)))
        return
    arrays = {script.sources[id(each)]: each for each in members.flatten(members.arguments(work.benchmark))}
    symbolic = trace.named(mx.sym, "mx.sym")
    symbol = function(symbolic)(*(symbolic.var(name) for name in arrays))
    if isinstance(value_of(symbol), (list, tuple)):
        symbol = symbolic.Group(list(symbol))
    flags = list(compat.hybridize_flags(work.mode).items()) if work.mode == "static" else []
    graph = trace.named(mx.nd, "mx.nd").CachedOp(symbol, flags)
    made = trace.statements(f"graph = {source_of(graph)}")
    script.statements.append("\n".join(["# What a hybridized block calls.", *made]))
    trace = Trace()
    inputs = [trace.named(arrays[name], name) for name in value_of(symbol).list_inputs()]
    script.forward(trace, lambda: trace.named(value_of(graph), "graph")(*inputs))


def write_numpy_function(script: Script, function: Callable[[Any], Callable[..., Any]]) -> None:
    """As write_operator, with a namespace that has `np` and `npx`."""
    names, trace, work = script.arguments(), Trace(), script.work
    if work.mode == "imperative":
        script.forward(trace, lambda: function(trace.named(mx, "mx"))(*script.stand_ins(trace)))
        return
    outputs = function(trace.named(mx, "mx" if compat.GLUON_2 else "F"))(*script.stand_ins(trace))
    head = ", ".join(["forward(self" if compat.GLUON_2 else "hybrid_forward(self, F", *names])
    body = "\n        ".join([f"def {head}):", *trace.statements(f"return {source_of(outputs)}")])
    script.statements += [f"class Function(mx.gluon.HybridBlock):\n    {body}", "graph = Function()"]
    script.statements.append(f"graph.hybridize({_flags(work.mode)})")
    trace = Trace()
    script.forward(trace, lambda: trace.named(work.benchmark.block, "graph")(*script.stand_ins(trace)))


def _flags(mode: str) -> str:
    return f"static_alloc=True,{BREAK}static_shape=True" * (mode == "static")


def write_block(
    script: Script,
    make: Callable[[Callable[[str], Any]], Any],
    call: Callable[..., Any],
    weights: Mapping[str, Any],
    takes_weight_gradients: bool,
) -> None:
    """`make` gets the function that finds a Gluon class. `weights` are those with values of their own."""
    script.has_block = True
    script.arguments()
    trace, work = Trace(), script.work
    block = make(lambda name: trace.named(compat.find_block(name), f"mx.gluon.{compat.block_path(name)}"))
    if value_of(block) is block:
        raise Unsupported("its block is not made of Gluon's own classes alone")
    script.statements.append("\n".join(trace.statements(f"block = {source_of(block)}", prefix="layer")))
    if work.benchmark.inputs["dtype"] != "float32":
        script.statements.append(f"block.cast({source_of(work.benchmark.inputs['dtype'])})")
    if not takes_weight_gradients:
        script.statements.append(
            "for weight in block.collect_params().values():\n    weight.grad_req = 'null'"
        )
    script.statements += [_SEEDED] * script.shows_values
    script.statements.append(
        f"block.initialize({'Seeded' if script.shows_values else 'mx.init.Uniform'}(), ctx)"
    )
    for name, values in weights.items():
        script.statements.append(script.with_values(f"block.{name}.set_data(array({{}}))", values))
    if work.mode != "imperative":
        script.statements.append(f"block.hybridize({_flags(work.mode)})")
    trace = Trace()
    script.forward(trace, lambda: call(trace.named(work.benchmark.block, "block"), *script.stand_ins(trace)))
