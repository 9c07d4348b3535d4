"""A graph with everything it needs to run: the shape, the dtype and the values of each variable."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any, Mapping, Sequence

import numpy as np

from gluonbench.common.archives import load_arrays
from gluonbench.common.errors import UsageError, unknown
from gluonbench.common.sizes import size
from gluonbench.common.tensor_spec import TensorSpec, parse_spec
from gluonbench.worker.arrays.random_values import draw, generator, is_float
from gluonbench.worker.graphs import inference, loading
from gluonbench.worker.graphs.graph import Graph, Node
from gluonbench.worker.graphs.roles import Roles, input_names, weight_names

_DRAWN_AT_MOST = 65537  # a prime: a large weight repeats this many values, which is as good for timing
_NAMED_AT_MOST = 4  # in a message


class LoadedGraph:
    def __init__(
        self,
        graph: Graph,
        inputs: Mapping[str, Any],
        params_file: str | None = None,
        inputs_file: str | None = None,
        positive: bool = False,
    ) -> None:
        """`inputs` are shapes or tensor specs by name. `positive` keeps random weights above zero."""
        self._specs = {name: _spec(name, given_spec) for name, given_spec in inputs.items()}
        self._real_inputs = load_arrays(inputs_file) if inputs_file else {}
        weights = loading.read_weights(params_file) if params_file else {}
        self._positive = positive
        self.notes: list[str] = []
        self.real_weights = {n: w for n, w in weights.items() if n in graph.variables() and n not in inputs}
        self.weight_names = weight_names(graph, given=inputs) | set(self.real_weights)

        has_dtype = {name: bool(spec.dtype) for name, spec in self._specs.items()}
        graph = self._without_lacking_heads(without_declared_shapes(graph, has_dtype))
        loading.require_operators(graph)
        arrays = {**self.real_weights, **self._real_inputs}
        given = {
            **{n: s.shape for n, s in self._specs.items() if s.shape},
            **{n: a.shape for n, a in arrays.items()},
        }
        for name, spec in self._specs.items():
            if spec.shape not in (None, given.get(name)):
                raise UsageError(
                    f"input {name} has the shape {given[name]} in {inputs_file}, not {spec.shape}."
                )
        self.shapes = inference.infer_shapes(graph, given)
        self.graph = self._with_inferable_labels(graph)
        if self.graph is not graph:
            self.shapes = inference.infer_shapes(self.graph, given)
        self._variables = self.graph.variables()
        self.weight_names &= set(self._variables)
        self.input_names = [name for name in self._variables if name not in self.weight_names]
        self._require_shapes()
        dtypes = {name: values.dtype.name for name, values in self.real_weights.items()}
        dtypes.update({name: spec.dtype for name, spec in self._specs.items() if spec.dtype})
        self.dtypes = inference.infer_dtypes(self.graph, dtypes, self.input_names)
        self.open_graph = self.graph  # in which the batch size can still change
        self.graph = replace(
            self.graph, nodes=tuple(map(self._with_full_shape, range(len(self.graph.nodes))))
        )
        self._roles = Roles(self.graph, self.shapes)

    @property
    def random_weights(self) -> list[str]:
        """The weights for which there are no real values."""
        return sorted(self.weight_names - set(self.real_weights))

    def shape_of(self, name: str) -> tuple[int, ...]:
        return tuple(self.shapes[self._variables[name], 0])

    def dtype_of(self, name: str) -> str:
        return self.dtypes[self._variables[name], 0]

    def values(self, name: str, seed: int) -> Any:
        """Returns a variable's real values, or seeded ones that are the same in every process and version."""
        index, shape, dtype = self._variables[name], self.shape_of(name), self.dtype_of(name)
        if name in self.real_weights:
            return self.real_weights[name]
        if name in self._real_inputs:
            return self._real_inputs[name].astype(dtype)
        random, given_spec = generator(seed, name), self._specs.get(name, TensorSpec())
        usual = self._roles.whole_numbers(index)
        if usual is None and not is_float(dtype):
            usual = TensorSpec(distribution="randint", low=1, high=10) if dtype != "bool" else TensorSpec()
        if name in self.weight_names and not given_spec.says_values:
            spec = usual or self._roles.weight(index, self._positive)
            return np.resize(draw(spec, (min(size(shape), _DRAWN_AT_MOST),), dtype, random), shape)
        # Above zero, which suits images, masks, logarithms and divisions alike.
        spec = given_spec.over(usual or TensorSpec(distribution="uniform", low=0.01, high=1.0))
        return draw(spec, shape, dtype, random if spec.seed is None else generator(int(spec.seed)))

    def holds_indices(self, name: str) -> bool:
        """Returns whether the graph shows that a variable has indices or lengths, and so their range."""
        return self._roles.whole_numbers(self._variables[name]) is not None

    def with_random_values(self) -> LoadedGraph:
        """Returns a copy with the same shapes and dtypes, and none of the values in the user's files."""
        twin = copy.copy(self)
        twin.real_weights, twin._real_inputs = {}, {}
        return twin

    def takes_gradient(self, name: str) -> bool:
        """Returns whether it would in training: a weight does, and an input only if its spec asks for it."""
        asked = self._specs.get(name, TensorSpec()).grad
        return is_float(self.dtype_of(name)) and (name in self.weight_names if asked is None else asked)

    def _without_lacking_heads(self, graph: Graph) -> Graph:
        """Replaces the loss heads, which MXNet 2.0 lacks, by operators with the same outputs."""
        for index in loading.loss_heads(graph):
            head = graph.nodes[index]
            if not loading.has_operator(head.op):
                graph = graph.with_node(index, loading.without_label(head))
                self.notes.append(f"this build has no {head.op}, so {graph.nodes[index].op} stands in for it")
        return graph.ending_at(graph.heads)

    def _with_inferable_labels(self, graph: Graph) -> Graph:
        """Gives a loss head a new label if the shape of its own cannot be inferred, as through a Reshape."""
        heads = [graph.nodes[index] for index in loading.loss_heads(graph)]
        for head in [head for head in heads if self._lacks_label(graph, head)]:
            graph = graph.with_own_input(graph.find(head.name), 1, f"{head.name}_inferred_label")
            self.notes.append(f"the shape of its label is not known, so {head.name} gets one that fits it")
        return graph

    def _lacks_label(self, graph: Graph, head: Node) -> bool:
        sources = graph.ancestors(head.inputs[1:]) - graph.ancestors(head.inputs[:1])
        return any(graph.nodes[i].is_variable and self.shapes[i, 0] is None for i in sources)

    def _require_shapes(self) -> None:
        missing = [name for name, index in self._variables.items() if self.shapes[index, 0] is None]
        missing = [name for name in missing if name in self.input_names] or missing
        if missing:
            flags = " ".join(f"--input {name}=SHAPE" for name in missing[:_NAMED_AT_MOST])
            raise UsageError(
                f"the shape of {first_few(missing, _NAMED_AT_MOST)} cannot be inferred. "
                f"Give {flags}, where a SHAPE is like 1,3,224,224."
            )

    def _with_full_shape(self, index: int) -> Node:
        """Writes the inferred shape into a node without inputs, so that the node can run alone.

        The first state of an RNN is such a `_zeros`, whose batch size is left open.
        """
        node, shape = self.graph.nodes[index], self.shapes.get((index, 0))
        if node.is_variable or node.inputs or "shape" not in node.attributes or not shape:
            return node
        return replace(node, attributes={**node.attributes, "shape": str(shape)})


def require_inputs(graph: Graph, names: list[str]) -> None:
    for name in names:
        if name not in graph.variables():
            raise unknown("input", name, input_names(graph))


def first_few(names: Sequence[str], count: int) -> str:
    """Returns text such as "a, b and 5 more"."""
    return ", ".join(names[:count]) + (f" and {len(names) - count} more" if len(names) > count else "")


def _spec(name: str, given_spec: Any) -> TensorSpec:
    try:
        spec = parse_spec(given_spec)
    except UsageError as error:
        raise UsageError(f"input {name}: {error}") from None
    if spec.file:
        raise UsageError(
            f"input {name}: a graph takes its arrays from inputs_file, as numpy.savez writes it."
        )
    return spec


def without_declared_shapes(graph: Graph, inputs: Mapping[str, bool]) -> Graph:
    """Drops the shapes that the file declares for its inputs, which hold the batch size of the export.

    `inputs` says for each input whether to drop its dtype too.
    """
    for name, index in graph.variables().items():
        if name in inputs:
            node = graph.nodes[index]
            stale = ("__shape__", "__dtype__") if inputs[name] else ("__shape__",)
            kept = {key: value for key, value in node.attributes.items() if key not in stale}
            graph = graph.with_node(index, replace(node, attributes=kept))
    return graph
