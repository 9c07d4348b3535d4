"""Writes the steps of one situation, as worker/values takes them, and leaves the results in `found`."""

from __future__ import annotations

from typing import Any, Callable, Iterator

from gluonbench.common.conditions import NON_FINITE, TIES, WEIGHTS
from gluonbench.worker.arrays import members
from gluonbench.worker.arrays.random_values import seed_of
from gluonbench.worker.arrays.tensors import Drawing
from gluonbench.worker.benchmarks import discovery
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.scripts.script import Script
from gluonbench.worker.scripts.tracing import BREAK, source_of
from gluonbench.worker.values import arrangement, probe, states

_CONVOLVED = """\
def convolved(data):  # the same values, in the layout in which oneDNN leaves its outputs
    channels, kernel = data.shape[1], (1,) * (data.ndim - 2)
    identity = mx.nd.array(np.eye(channels).reshape(channels, channels, *kernel), ctx, 'float32')
    return mx.nd.Convolution(data, identity, kernel=kernel, num_filter=channels, no_bias=True)"""
_WRITE = """\
def write(target, values):  # unlike copyto, identity takes a target that oneDNN has laid out
    source = mx.nd.array(values, ctx, target.dtype).tostype(target.stype)
    mx.nd.identity(source, out=target.as_nd_ndarray())"""
_FUSED = """\
def fused(*inputs):
    block.hybridize()
    block(*inputs)
    block.optimize_for(*inputs, backend={!r})
    return block(*inputs)"""


def add_steps(script: Script) -> None:
    """Adds them to a script that has its arrays and `forward`."""
    work = script.work
    usual, work.conditions = work.conditions, script.conditions
    try:
        _Steps(script).add()
    finally:
        work.conditions = usual


class _Steps:
    def __init__(self, script: Script) -> None:
        self._script, self._add = script, script.statements.append
        self._work, self._conditions = work, conditions = script.work, script.conditions
        self._sources = {name: script.sources[id(array)] for name, array in work.arrays.items()}
        self._has_backward = work.has_backward and conditions.has_backward
        self._has_weights = script.has_block and bool(work.weights())
        self._is_np = any(isinstance(array, mx.np.ndarray) for array in work.arrays.values())
        is_training = work.train_mode and conditions.has_backward and conditions.is_training
        is_training = is_training or bool(work.benchmark.train_mode)
        self._mode = "" if is_training else "train_mode=False"
        unrecorded = "train_mode()" if is_training else "predict_mode()"
        scope = f"record({self._mode})" if work.recorded and conditions.has_backward else unrecorded
        self._scope = f"with mx.autograd.{scope}:"
        learning = [n for n, array in work.arrays.items() if array.grad is not None and self._has_backward]
        self._learning = [name for name in learning if conditions.gradient_of in (None, name)]
        self._detached = [name for name in learning if name not in self._learning]

    def add(self) -> None:
        conditions, adds = self._conditions, self._script.grad_req == "add"
        if conditions.convolved or conditions.feeds_convolution:
            self._add(_CONVOLVED)
        if conditions.is_fused:
            self._add(_FUSED.format(compat.onednn_name()))
        if self._has_weights:
            self._add("parameters = block._collect_params_with_prefix()")
        if conditions.gradient_of not in (None, WEIGHTS):
            self._for_weights("each.grad_req = 'null'", f"name != {conditions.gradient_of!a}")
        self._define_step()
        if conditions.earlier_shapes is not None:
            self._call_on_other_shapes(conditions.earlier_shapes)
        self._add("step()")
        self._change_values()
        if self._has_backward and (adds or not conditions.is_second_step):
            self._clear_gradients()
        self._add("mx.random.seed(0)")
        if conditions.calls > 1:
            self._add(f"for _ in range({conditions.calls - 1}):\n    step()")
        if adds and conditions.is_second_step:
            self._add("step()  # the next step should double each gradient")
        self._collect()
        statements = self._script.statements
        if any("write(" in each for each in statements):
            statements.insert(0, _WRITE)

    def _for_weights(self, statement: str, condition: str = "") -> None:
        body = f"if {condition}:\n        {statement}" if condition else statement
        if self._has_weights:
            self._add(f"for name, each in sorted(parameters.items()):\n    {body}")

    def _define_step(self) -> None:
        work, uses = self._work, self._conditions.uses
        call = f"forward({f',{BREAK}'.join(self._arguments())})"
        body = [self._scope, f"    outputs = {call}"]
        if self._conditions.feeds_convolution:
            for place, (shape, dtype) in enumerate(zip(work.output_shapes, work.output_dtypes)):
                if 3 <= len(shape) <= 5 and dtype == "float32":
                    body.append(f"    outputs[{place}] = {self._as_nd('convolved(%s)', f'outputs[{place}]')}")
        if self._has_backward:
            heads = [
                f"mx.nd.array(np.random.RandomState({seed_of('head', place)}).uniform(-1, 1,{BREAK}"
                f"{source_of(work.output_shapes[place])}),{BREAK}ctx, {work.output_dtypes[place]!r})"
                for place in work.fed_outputs
            ]
            self._add(f"heads = [{f',{BREAK}'.join(heads)}]")
            are_all_fed = len(heads) == len(work.output_shapes)
            fed = "outputs" if are_all_fed else f"[outputs[place] for place in {work.fed_outputs}]"
            arguments = [fed, "heads"]
            if uses > 1:
                body.append(f"    calls = [outputs] + [{call} for _ in range({uses - 1})]")
                arguments = [f"[each[place] for each in calls for place in {work.fed_outputs}]"]
                arguments.append(f"heads * {uses}")
            body.append(f"mx.autograd.backward({', '.join(filter(None, [*arguments, self._mode]))})")
        self._script.function("step()", [*body, "mx.nd.waitall()", "return outputs"])

    def _arguments(self) -> Iterator[str]:
        """Yields an expression for each argument of `forward`."""
        work, conditions = self._work, self._conditions
        changed = {id(work.arrays[name]): f"{self._sources[name]}.detach()" for name in self._detached}
        if conditions.shares_input:
            first, second = arrangement.inputs_of_one_kind(work)
            changed[id(work.arrays[second])] = self._sources[first]
        laid_out = arrangement.layout_changes(work) if conditions.convolved or conditions.is_view else {}
        for name, array in self._script.inputs.items():
            if id(array) in laid_out:
                made = "mx.nd.concat(%s, %s, dim=0)" if conditions.is_view else "%s"
                made = f"convolved({made})" if conditions.convolved else made
                name = self._as_nd(f"{made}[{len(array)}:]" if conditions.is_view else made, name)
            yield changed.get(id(array), name)

    def _as_nd(self, template: str, source: str) -> str:
        """Fills a template of `mx.nd` operators, which take no array of `mx.np`."""
        if self._is_np:
            return template.replace("%s", f"{source}.as_nd_ndarray()") + ".as_np_ndarray()"
        return template.replace("%s", source)

    def _call_on_other_shapes(self, parameters: dict[str, Any]) -> None:
        script, benchmark = self._script, self._work.benchmark
        other = discovery.construct(type(benchmark), benchmark.ctx, parameters, benchmark.__gluonbench__.seed)
        script.drawings += other.__gluonbench__.drawings
        names = [f"earlier_{name}" for name in script.inputs]
        for name, array in zip(names, members.flatten(members.arguments(other))):
            script.add_array(name, array)
        lines = ["# A call on other shapes.", self._scope, f"    outputs = forward({', '.join(names)})"]
        if self._has_backward:
            fed = f"[outputs[place] for place in {self._work.fed_outputs}]"
            lines.append(f"mx.autograd.backward({', '.join(filter(None, [fed, self._mode]))})")
        self._add("\n".join(lines))

    def _change_values(self) -> None:
        """Gives the inputs their values for the step that is shown, also where the first overwrote them."""
        work, script = self._work, self._script
        if not script.inputs:
            return
        with probe.probing(work) as first:
            state = states.for_conditions(work, first)
        script.drawings += [each._replace(key=(*each.key, "again")) for each in script.drawings]
        for name, array in work.arrays.items():
            if state[name] is not first[name] or work.overwrites(array):
                change = self._change(name) if state[name] is not first[name] else None
                self._add(script.with_values(f"write({self._sources[name]}, {{}})", state[name], change))
        if self._conditions.is_second_step:
            self._for_weights("write(each.data(), each.data().asnumpy() * 1.1)")

    def _change(self, name: str) -> Callable[[Any, Drawing], Any] | None:
        kind = self._conditions.values
        if kind in NON_FINITE:
            return lambda values, _: states.with_non_finite(values, float(NON_FINITE[kind]), name)
        if kind is None or kind == TIES:
            return states.tied if kind else None
        return lambda values, _: values * states.FACTORS[kind]

    def _clear_gradients(self) -> None:
        for source in (self._sources[name] for name in self._learning):
            self._add(f"write({source}.grad, np.zeros({source}.shape))")
        self._for_weights("write(each.grad(), np.zeros(each.shape))", "each.grad_req != 'null'")

    def _collect(self) -> None:
        self._add("found = {'output %d' % place: each for place, each in enumerate(step())}")
        for name, source in self._sources.items():
            if name in self._learning:
                self._add(f"found[{f'the gradient of {name}'!a}] = {source}.grad")
            if self._work.overwrites(self._work.arrays[name]):
                self._add(f"found[{name!a}] = {source}")
        if self._has_backward:
            self._for_weights("found['the gradient of ' + name] = each.grad()", "each.grad_req != 'null'")
        if any(name not in self._work.gradients() for name in self._work.weights()) and not self._mode:
            self._for_weights("found[name] = each.data()", "each.grad_req == 'null'")  # running statistics
