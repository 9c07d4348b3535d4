"""Finds the batch axis, which is the only one that can be doubled without changing what a sample is."""

from __future__ import annotations

import itertools
from typing import Iterator, Mapping, Sequence

from gluonbench.common.errors import UsageError
from gluonbench.common.sizes import size
from gluonbench.results.samples import BatchAxes
from gluonbench.worker.graphs import inference
from gluonbench.worker.graphs.costs import CONVOLUTIONS, DECONVOLUTIONS
from gluonbench.worker.graphs.graph import Entry, Graph, Shapes
from gluonbench.worker.graphs.network import LoadedGraph, without_declared_shapes

_SAMPLES_FIRST = (*CONVOLUTIONS, *DECONVOLUTIONS, "Pooling", "_sg_mkldnn_conv", "_sg_onednn_conv")
_TIME_FIRST = ("RNN", "_foreach")
_MOST_TRIES = 32  # of the other inputs' axes, for each axis of the first


def find(network: LoadedGraph, given: Sequence[str], asked: int | None) -> BatchAxes | None:
    """Returns the batch axis of each input and output, or None if it is not certain.

    `given` are the inputs that have a shape, and `asked` is the axis that the user gave for the first.
    """
    shapes = {name: network.shape_of(name) for name in given}
    first = next(iter(shapes.values()), ())
    if asked is not None and asked >= len(first):
        raise UsageError(f"--batch-axis is {asked}, but the first input has the shape {first}. Count from 0.")
    if not first:
        return BatchAxes(1, {}, [None] * len(network.graph.heads))
    if len(first) == 1:
        asked = 0
    weights = {name: network.shape_of(name) for name in network.weight_names}
    whole = without_declared_shapes(network.open_graph, dict.fromkeys(network.input_names, False))
    for graph in _whole_and_prefixes(whole, network.weight_names):
        before = inference.infer_shapes(graph, {**weights, **shapes})
        fitting = []
        for axis in range(len(first)) if asked is None else [asked]:
            tries = ((axes, _doubled(graph, weights, shapes, axes)) for axes in _choices(shapes, axis))
            for axes, after in itertools.islice(tries, _MOST_TRIES):
                if after and (asked is not None or _has_twice_the_samples(graph, before, after)):
                    fitting.append((axis, axes, after))
                    break
        if len(fitting) > 1:
            return None
        for axis, axes, after in fitting:
            if graph is whole:
                return BatchAxes(
                    first[axis], axes, [_doubled_axis(h, before, after, first[axis]) for h in graph.heads]
                )
            return _by_sizes(network, shapes, axis)
    return None if asked is None else _by_sizes(network, shapes, asked)


def _whole_and_prefixes(graph: Graph, weights: set[str]) -> Iterator[Graph]:
    """Yields the graph and then its first parts, since its end may fix the batch size or average over it."""
    yield graph
    weighted = [
        node.name for node in graph.nodes if any(graph.nodes[i].name in weights for i, _ in node.inputs)
    ]
    with_fixed_axes = [node.name for node in graph.nodes if node.op in (*_SAMPLES_FIRST, *_TIME_FIRST)]
    for name in dict.fromkeys([*weighted[-1:], *weighted[:1], *with_fixed_axes[:1]]):
        yield graph.cut_at(name)


def _axes_of_size(shape: Sequence[int], side: int, axis: int) -> list[int]:
    """Returns the axes whose size is `side`, with `axis` first."""
    return sorted(
        (place for place, each in enumerate(shape) if each == side), key=lambda place: place != axis
    )


def _choices(shapes: Mapping[str, tuple[int, ...]], axis: int) -> Iterator[dict[str, int]]:
    """Yields the ways in which the other inputs could grow with the first. Inputs of one shape grow alike."""
    first, *others = shapes
    distinct = list(dict.fromkeys(shapes[name] for name in others))
    for places in itertools.product(
        *([*_axes_of_size(each, shapes[first][axis], axis), -1] for each in distinct)
    ):
        chosen = dict(zip(distinct, places))
        yield {first: axis, **{name: chosen[shapes[name]] for name in others if chosen[shapes[name]] >= 0}}


def _doubled(
    graph: Graph,
    weights: Mapping[str, tuple[int, ...]],
    shapes: Mapping[str, tuple[int, ...]],
    axes: Mapping[str, int],
) -> Shapes | None:
    """Returns all shapes with these axes of the inputs doubled, or None if the graph does not allow that."""
    larger = {
        name: tuple(2 * side if place == axes.get(name) else side for place, side in enumerate(shape))
        for name, shape in shapes.items()
    }
    try:
        return inference.infer_shapes(graph, {**weights, **larger})
    except UsageError:
        return None


def _has_twice_the_samples(graph: Graph, before: Shapes, after: Shapes) -> bool:
    known = {entry: (was, after[entry]) for entry, was in before.items() if was and after[entry]}
    if any(size(now) not in (size(was), 2 * size(was)) for was, now in known.values()):
        return False  # it grew faster, as attention does with a longer sequence
    for node in graph.nodes:
        was, now = known.get(node.inputs[0], ((), ())) if node.inputs else ((), ())
        if node.op in _SAMPLES_FIRST and was[1:] != now[1:]:
            return False
        if node.op in _TIME_FIRST and was[:1] != now[:1]:
            return False
    return any(known[head][0] != known[head][1] for head in graph.heads if head in known)


def _doubled_axis(head: Entry, before: Shapes, after: Shapes, batch: int) -> int | None:
    sides = zip(before[head] or (), after[head] or ())
    return next((place for place, both in enumerate(sides) if both == (batch, 2 * batch)), None)


def _by_sizes(network: LoadedGraph, shapes: Mapping[str, tuple[int, ...]], axis: int) -> BatchAxes:
    """Guesses the other batch axes from their sizes, for a graph that takes no other batch size."""
    batch = next(iter(shapes.values()))[axis]
    outputs = [_axes_of_size(network.shapes[head] or (), batch, axis) for head in network.graph.heads]
    return BatchAxes(batch, next(_choices(shapes, axis)), [next(iter(each), None) for each in outputs])
