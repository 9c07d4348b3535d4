"""The benchmarks of an exported network, whole or one layer of it. `gluonbench model` makes cases of them."""

from __future__ import annotations

import functools
import json
import os
import types
from typing import Any, Callable, Mapping, Sequence

from gluonbench.common.errors import Unsupported, UsageError
from gluonbench.worker.arrays import members, training, weights
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.benchmarks.benchmark import Benchmark
from gluonbench.worker.graphs import costs, execution, layers, loading, scripts
from gluonbench.worker.graphs.graph import Graph, Node
from gluonbench.worker.graphs.network import LoadedGraph, require_inputs
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.runtimes.refusals import ANY_DTYPE
from gluonbench.worker.scripts.script import Script
from gluonbench.worker.timing.hooks import Hooks
from gluonbench.worker.timing.workload import Workload

# What runs where no file is named, so that these two have working defaults like every other benchmark.
_EXAMPLE = Graph(
    (
        Node("null", "data", {"__shape__": "(32, 256)"}),
        Node("null", "dense_weight"),
        Node("FullyConnected", "dense", {"num_hidden": "128", "no_bias": "True"}, ((0, 0), (1, 0))),
        Node("Activation", "tanh", {"act_type": "tanh"}, ((2, 0),)),
    ),
    ((3, 0),),
)
_SHARED: dict[str, Any] = {
    "symbol_file": None,
    "params_file": None,
    "inputs": {},
    "inputs_file": None,
    "positive_weights": False,
    "run_backward": False,
}


class _GraphHooks(Hooks):
    prefix = "graph."
    dtypes = ANY_DTYPE
    cached_files = ("params_file", "inputs_file")

    def hybridize(self, benchmark: _GraphBenchmark, mode: str) -> str:
        mode = "hybrid" if mode == "imperative" else mode
        benchmark.block = benchmark._bind(mode)
        return mode

    def block_call(self, benchmark: _GraphBenchmark) -> Callable[[], Any]:
        return benchmark.block

    def after_first_call(self, benchmark: _GraphBenchmark, work: Workload) -> None:
        benchmark._count_cost(work)

    def write_out(self, benchmark: _GraphBenchmark, script: Script) -> None:
        benchmark._write_out(script)


class _LayerHooks(_GraphHooks):
    shares_memory = True


class _ModelHooks(_GraphHooks):
    def further_parameters(self) -> list[str]:
        return ["optimizer", "frozen", "train_mode"]

    def update_call(self, benchmark: Model) -> Callable[[], Any] | None:
        optimizer, inputs = benchmark.inputs.get("optimizer"), benchmark._whole.input_names
        learning = [a for name, a in benchmark.variables.items() if a.grad is not None and name not in inputs]
        return training.update_of_arrays(str(optimizer), learning) if optimizer else None


class _GraphBenchmark(Benchmark):
    __gluonbench_hooks__ = _GraphHooks()
    block: Callable[[], Any]
    warmup, runs = 3, 20

    def _network(self, until: str | None = None) -> LoadedGraph:
        """Returns the loaded network. If this build cannot run all of it, it ends at the layer `until`."""
        if self.inputs["dtype"] != "float32":
            raise Unsupported("a graph has its own dtypes, which --dtype cannot change")
        if not isinstance(self.inputs["inputs"], Mapping):
            raise UsageError("`inputs` maps each input's name to its shape, as in {data: [1, 3, 224, 224]}.")
        parameters = json.dumps({key: self.inputs[key] for key in _SHARED})
        files = [self.inputs[key] for key in _SHARED if key.endswith("_file")]
        versions = [os.stat(file).st_mtime_ns for file in files if file and os.path.exists(file)]
        try:
            return _load_network(parameters, None, *versions)
        except Unsupported:
            if until is None:
                raise
            return _load_network(parameters, until, *versions)

    def _bind(self, mode: str) -> Callable[[], Any]:
        raise NotImplementedError

    def _write_out(self, script: Script) -> None:
        raise NotImplementedError

    def _count_cost(self, work: Workload) -> None:
        """Called after the first step, for a cost that depends on the outputs' shapes."""


@functools.lru_cache(maxsize=1)  # every layer of a model asks
def _load_network(parameters: str, until: str | None, *_versions: int) -> LoadedGraph:
    """`parameters` is JSON, and `_versions` are the files' times, so that both can key the cache."""
    found = json.loads(parameters)
    graph = loading.read_graph(str(found["symbol_file"])) if found["symbol_file"] else _EXAMPLE
    require_inputs(graph, list(found["inputs"]))
    return LoadedGraph(
        graph.cut_at(until) if until else graph,
        found["inputs"],
        found["params_file"],
        found["inputs_file"],
        found["positive_weights"],
    )


class Model(_GraphBenchmark):
    """An exported network as a whole."""

    __gluonbench_hooks__ = _ModelHooks()
    default_parameters = {**_SHARED, "fusion": False}
    runs = 50  # enough for a 99th percentile over three processes

    def build(self) -> None:
        self._whole = network = self._network()
        self.__gluonbench__.notes = tuple(network.notes)
        train = self.inputs["run_backward"]
        if train and self.inputs["fusion"]:
            raise Unsupported("fused operators have no backward pass")
        arrays = execution.arrays_for(network, network.graph, self.ctx, self.__gluonbench__.seed)
        self.train_mode = self.inputs.get("train_mode")
        fixed = {*execution.moving_statistics(network.graph), *(self.inputs.get("frozen") or ())}
        for name, array in arrays.items():
            if train and name not in fixed and network.takes_gradient(name):
                array.attach_grad()
        # Weights that no step changes are the same on both sides of a check, and need not be sent across.
        self.variables = {n: a for n, a in arrays.items() if train or n in network.input_names}
        self._all_arrays = types.MappingProxyType(arrays)  # not a dict, so not found as inputs

    def _bind(self, mode: str) -> Callable[[], Any]:
        network = self._whole
        return execution.bind(
            network.graph, dict(self._all_arrays), self.ctx, mode, network.weight_names, self.inputs["fusion"]
        )

    def _infer(self, inputs: Mapping[str, Any], layers: Sequence[str], seed: int) -> list[Any]:
        """Returns the outputs, or those of `layers`, for these inputs. The timed inputs are restored."""
        graph, call = self._whole.graph, self.block
        if layers:
            places = [graph.operators()[name] for name in layers]
            part = graph.ending_at([(place, graph.used_outputs(place)[0]) for place in places])
            call = execution.bind(part, self._all_arrays, self.ctx)
        timed = {name: self.variables[name].asnumpy() for name in inputs if name in self.variables}
        try:
            for name in timed:
                weights.write(self.variables[name], inputs[name])
            mx.random.seed(seed)
            outputs = [output.asnumpy() for output in members.flatten(call())]
            return [
                values if values.ndim else values.reshape(1)
                for values in outputs[: len(layers or graph.heads)]
            ]
        finally:
            for name, values in timed.items():
                weights.write(self.variables[name], values)

    def _write_out(self, script: Script) -> None:
        scripts.write_whole(script, self._whole, self.variables, self.inputs["fusion"])

    def cost(self) -> Mapping[str, Mapping[str, float | None]]:
        found = layers.distinct_layers(self._whole, self.inputs["run_backward"])
        return {"forward": {"flops": sum(layer.count * (layer.flops or 0) for layer in found)}}


class _Outputs(list):
    """The outputs of one copy of a layer. It also holds the others', so that none is freed on the clock."""

    others: Any


class Layer(_GraphBenchmark):
    """One operator of an exported network, on the arrays that the layers before it really produce."""

    __gluonbench_hooks__ = _LayerHooks()
    default_parameters = {**_SHARED, "layer": None, "repeats": 1}

    def build(self) -> None:
        name, repeats = self.inputs["layer"], self.inputs["repeats"]
        if not isinstance(repeats, int) or not 1 <= repeats <= 1000:
            raise UsageError(f"repeats must be a whole number from 1 to 1000, not {repeats!r}.")
        network = self._network(until=name and str(name))
        graph = network.graph
        index = min(graph.operators().values()) if name is None else graph.find(str(name))
        self._alone, sources = graph.alone(index)
        self._whole, self._before = network, graph.ending_at(sources)
        self._is_view = index in layers.views_in_place(graph)
        self.operands = {}
        for variable, entry in zip(self._alone.variables(), sources):
            source = graph.ending_at([entry])
            if graph.nodes[entry[0]].is_variable:
                [array] = execution.arrays_for(network, source, self.ctx, self.__gluonbench__.seed).values()
            else:
                [array] = execution.evaluate(network, source, self.ctx, self.__gluonbench__.seed)
            self.operands[variable] = array
        # Copies would add up their gradients.
        self.__gluonbench__.repeats = 1 if self.inputs["run_backward"] else repeats
        if self.inputs["run_backward"]:
            learning, fixed = layers.needing_gradients(network), execution.moving_statistics(self._alone)
            for (variable, array), entry in zip(self.operands.items(), sources):
                if entry[0] in learning and variable not in fixed and is_float(array.dtype):
                    array.attach_grad()

    def _bind(self, mode: str) -> Callable[[], Any]:
        graph, arrays, wanted = self._alone, self.operands, len(self._alone.heads)
        repeats = self.__gluonbench__.repeats
        if self._is_view and repeats > 1:
            graph = layers.in_a_chain(graph, arrays["input0"].shape, repeats)
        else:
            graph, arrays = layers.side_by_side(graph, arrays, repeats)
        call = execution.bind(graph, arrays, self.ctx, mode)

        def run_copies() -> _Outputs:
            returned = call()
            outputs = _Outputs(returned[:wanted] if isinstance(returned, list) else [returned])
            outputs.others = returned
            return outputs

        return run_copies

    def _write_out(self, script: Script) -> None:
        scripts.write_layer(script, self._whole, self._alone, self._before, self.operands)

    def _count_cost(self, work: Workload) -> None:
        node, operands = self._alone.nodes[-1], list(self.operands.values())
        inputs, out = [operands[source].shape for source, _ in node.inputs], work.output_shapes[0]
        gradients = [operands[source].grad is not None for source, _ in node.inputs]
        self._cost = {"forward": {"flops": costs.flops(node, inputs, out, work.train_mode)}}
        if work.has_backward:
            self._cost["backward"] = {"flops": costs.backward_flops(node, inputs, out, gradients)}

    def cost(self) -> Mapping[str, Mapping[str, float | None]]:
        return self._cost


BENCHMARKS = [Model, Layer]
