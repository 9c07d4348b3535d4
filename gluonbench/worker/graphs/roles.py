"""Tells what a graph's variables are for, by the operators that read them, and chooses suitable values."""

from __future__ import annotations

import math
from typing import Container, Iterator, Sequence

from gluonbench.common.sizes import size
from gluonbench.common.tensor_spec import TensorSpec
from gluonbench.worker.graphs.costs import CONVOLUTIONS, DECONVOLUTIONS, DENSE, NORMS
from gluonbench.worker.graphs.graph import Graph, Node, Shapes

# The positions of an operator's inputs that hold weights.
_WEIGHTS = {
    **dict.fromkeys((*CONVOLUTIONS, *DECONVOLUTIONS, *DENSE), (1, 2)),
    **dict.fromkeys(NORMS, (1, 2, 3, 4)),
    **dict.fromkeys(("Embedding", "_contrib_SparseEmbedding", "RNN", "LeakyReLU"), (1,)),
    "_contrib_DeformableConvolution": (2, 3),
}
_WEIGHT_ENDINGS: tuple[str, ...] = ("weight", "bias", "gamma", "beta", "_mean", "_var", "_parameters")
_WEIGHT_ENDINGS += ("_quantize", "_quantize_min", "_quantize_max")  # an int8 weight, and its range
# These move values about without changing them, so an index is still an index after them.
_MOVERS = {
    *("Reshape", "Flatten", "expand_dims", "squeeze", "transpose", "SwapAxis", "Cast", "amp_cast", "Concat"),
    *("slice", "slice_axis", "SliceChannel", "_split_v2", "BlockGrad", "_copy", "stack", "tile", "repeat"),
    *("reverse", "broadcast_axis", "broadcast_to", "_np_reshape", "_npi_reshape", "_npx_reshape"),
    *("_np_transpose", "_npi_transpose", "_np_squeeze", "_npi_squeeze", "_npi_concatenate", "_npi_copy"),
}
_RANGES = ("_arange", "_npi_arange", "_contrib_arange_like")


def weight_names(graph: Graph, given: Container[str] = ()) -> set[str]:
    """Guesses which variables are weights, for a graph without its .params file."""
    readers = graph.readers()
    return {
        name
        for name, index in graph.variables().items()
        if (name.endswith(_WEIGHT_ENDINGS) and name not in given)  # an input may be called sample_weight
        or "__lr_mult__" in graph.nodes[index].attributes  # Gluon marks its parameters
        or any(place in _WEIGHTS.get(graph.nodes[reader].op, ()) for reader, place in readers[index])
    }


def input_names(graph: Graph) -> list[str]:
    weights = weight_names(graph)
    return [name for name in graph.variables() if name not in weights]


class Roles:
    def __init__(self, graph: Graph, shapes: Shapes) -> None:
        self._graph, self._shapes, self._readers = graph, shapes, graph.readers()

    def whole_numbers(self, variable: int) -> TensorSpec | None:
        """Returns a spec that every reader accepts if the variable is a length or an index, and else None.

        A length is always the full one.
        """
        uses = list(self._uses(variable))
        lengths = [found for found in (self._length(*use) for use in uses) if found]
        if lengths:
            return TensorSpec(constant=min(lengths))
        ranges = [found for found in (self._indices(*use) for use in uses) if found]
        if not ranges:
            return None
        low, high = max(low for low, _ in ranges), min(high for _, high in ranges)
        return TensorSpec(distribution="randint", low=min(low, high - 1), high=high)

    def weight(self, variable: int, positive: bool) -> TensorSpec:
        """Returns a spec that keeps activations near 1 at any depth, far from both overflow and denormals."""
        name, shape = self._graph.nodes[variable].name, self._shapes[variable, 0]
        reader, place = next(self._uses(variable), (Node("null", ""), 0))
        if name.endswith(("_quantize_min", "_quantize_max")):
            return TensorSpec(constant=0.1 if name.endswith("max") else -0.1)
        if name.endswith(("gamma", "_var")) or (reader.op in NORMS and place in (1, 4)):
            return TensorSpec(distribution="uniform", low=0.8, high=1.2)
        if reader.op == "RNN":
            fan_in = 3 * reader.number("state_size", 1)
        elif "Embedding" in reader.op:
            fan_in = 1
        elif len(shape) < 2:
            fan_in = 300  # a bias, within 0.1 of zero
        elif reader.op in DECONVOLUTIONS or "dot" in reader.op:
            fan_in = size(shape) // shape[1]
        else:
            fan_in = size(shape[1:])
        if positive:
            return TensorSpec(distribution="uniform", low=0.5 / fan_in, high=1.5 / fan_in)
        return TensorSpec(distribution="uniform", scale=math.sqrt(3 / fan_in))

    def _uses(self, variable: int) -> Iterator[tuple[Node, int]]:
        """Yields each operator that reads the variable, also through _MOVERS, and the input's position."""
        waiting, seen = [variable], {variable}
        while waiting:
            for reader, place in self._readers[waiting.pop()]:
                if self._graph.nodes[reader].op not in _MOVERS:
                    yield self._graph.nodes[reader], place
                elif reader not in seen:
                    seen.add(reader)
                    waiting.append(reader)

    def _shape(self, node: Node, place: int) -> Sequence[int]:
        return self._shapes.get(node.inputs[place]) or ()

    def _side(self, node: Node, axis: int, place: int = 0) -> int | None:
        shape = self._shape(node, place)
        return shape[axis] if -len(shape) <= axis < len(shape) else None

    def _length(self, node: Node, place: int) -> int | None:
        if node.op.startswith("Sequence") and place == 1:
            return self._side(node, node.number("axis"))
        if node.op in ("softmax", "log_softmax") and place == 1:
            return self._side(node, node.number("axis", -1))
        if node.op == "RNN" and node.flag("use_sequence_length") and place == len(node.inputs) - 1:
            return self._side(node, 0)
        if node.op == "CTCLoss" and place >= 2:
            is_of_data = place == 2 and node.flag("use_data_lengths")
            return self._side(node, 0) if is_of_data else self._side(node, 1, place=1)
        if any(word in node.op for word in ("less", "greater")) and len(node.inputs) == 2:
            other = self._graph.nodes[node.inputs[1 - place][0]]
            while other.op in _MOVERS:
                other = self._graph.nodes[other.inputs[0][0]]
            if other.op in _RANGES:  # a mask, as in `arange(steps) < length`
                return max(self._shape(node, 1 - place), default=None)
        return None

    def _indices(self, node: Node, place: int) -> tuple[int, int] | None:
        count = None
        if place == 0 and "Embedding" in node.op:
            count = node.number("input_dim")
        elif place == 0 and node.op == "one_hot":
            count = node.number("depth")
        elif place == 1 and node.op in ("take", "_npi_take", "pick"):
            count = self._side(node, node.number("axis", -1 if node.op == "pick" else 0))
        elif place == 1 and node.op in ("SoftmaxOutput", "Softmax"):
            count = self._side(node, 1 if node.flag("multi_output") else -1)
        elif place == 1 and node.op in ("batch_take", "SVMOutput", "softmax_cross_entropy"):
            count = self._side(node, 1)
        elif place == 1 and node.op == "gather_nd":
            count = min(self._shape(node, 0)[: self._side(node, 0, place=1)], default=None)
        elif place == 1 and node.op == "CTCLoss":  # the blank is the first class or the last
            return 1, max(2, (self._side(node, 2) or 0) - 1)
        return (0, count) if count else None
