"""Infers the shape and dtype of every entry of a graph, as far as MXNet can."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import Any, Mapping

from gluonbench.common.errors import UsageError
from gluonbench.common.sizes import dtype_name
from gluonbench.worker.graphs.graph import Entry, Graph, Shapes
from gluonbench.worker.graphs.loading import shape_convention, to_symbol
from gluonbench.worker.runtimes import failures
from gluonbench.worker.runtimes.compat import mx


def infer_shapes(graph: Graph, given: Mapping[str, tuple[int, ...]]) -> Shapes:
    """Returns the shape of each entry, or None where it is unknown."""
    entries = _entries(graph)
    with shape_convention(graph.has_numpy_shapes), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        symbol = to_symbol(replace(graph, heads=entries))
        try:
            found = symbol.infer_shape_partial(**{n: given[n] for n in graph.variables() if n in given})[1]
        except mx.base.MXNetError as error:
            raise UsageError(f"the shapes do not fit the graph. {failures.one_line(error)}") from None
    least = 0 if graph.has_numpy_shapes else 1

    def is_known(shape: Any) -> bool:
        return shape is not None and len(shape) >= least and all(side >= least for side in shape)

    return {e: tuple(map(int, shape)) if is_known(shape) else None for e, shape in zip(entries, found)}


def infer_dtypes(graph: Graph, given: Mapping[str, str], inputs: list[str]) -> dict[Entry, str]:
    """Returns the dtype of each entry. An input that nothing decides is float32, as in MXNet's executors.

    Some operators raise an error on an input without a dtype, and others require one, such as int32 for a
    length. So the inputs are made float32 one after the other, until the rest follows.
    """
    entries, variables = _entries(graph), graph.variables()
    known = {name: dtype for name, dtype in given.items() if name in variables}
    declared = {n for n in inputs if graph.nodes[variables[n]].attributes.get("__dtype__", "-1") != "-1"}
    undecided = [name for name in inputs if name not in known and name not in declared]
    with shape_convention(graph.has_numpy_shapes):
        symbol = to_symbol(replace(graph, heads=entries))
        while True:
            try:
                found = dict(zip(entries, symbol.infer_type_partial(**known)[1] or [None] * len(entries)))
                undecided = [name for name in undecided if found[variables[name], 0] is None]
                if not undecided:
                    return {entry: dtype_name(dtype or "float32") for entry, dtype in found.items()}
            except mx.base.MXNetError as error:
                if not undecided:
                    raise UsageError(
                        f"the dtypes do not fit the graph. {failures.one_line(error)}. An input takes "
                        "another dtype as in --input 'data={shape: 1x8, dtype: int32}'."
                    ) from None
            known[undecided.pop(0)] = "float32"


def _entries(graph: Graph) -> tuple[Entry, ...]:
    return tuple(dict.fromkeys([*(entry for node in graph.nodes for entry in node.inputs), *graph.heads]))
