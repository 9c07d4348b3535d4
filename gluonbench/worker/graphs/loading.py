"""Reads symbol and weight files of any MXNet version into what this build can run, and saves weights."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
from typing import Any, Iterator, Mapping

from gluonbench.common.errors import Unsupported, UsageError
from gluonbench.worker.graphs.graph import Graph, Node
from gluonbench.worker.runtimes import compat, failures
from gluonbench.worker.runtimes.compat import mx

# What each loss head computes in its forward pass, where it ignores its label.
_WITHOUT_LABEL = {
    "SoftmaxOutput": "softmax",
    "Softmax": "softmax",
    "LogisticRegressionOutput": "sigmoid",
    "LinearRegressionOutput": "_copy",
    "MAERegressionOutput": "_copy",
    "SVMOutput": "_copy",
}


@contextlib.contextmanager
def shape_convention(is_numpy: bool) -> Iterator[None]:
    """Inside `with`, arrays are plain NDArrays, and a side of 0 means empty if `is_numpy`, else unknown."""
    with mx.util.np_array(False), mx.np_shape(is_numpy):
        yield


def read_graph(path: str) -> Graph:
    try:
        with open(path, "rb") as file:
            graph = Graph.parse(file.read())
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not text, and so no -symbol.json. Weights go to --params.") from None
    except ValueError as error:
        raise UsageError(f"{path} is not an exported -symbol.json: {error}.") from None
    return graph.with_moving_statistics().with_unique_names()


def has_operator(name: str) -> bool:
    return bool(
        mx.base._LIB.NNGetOpHandle(name.encode(errors="replace"), ctypes.byref(ctypes.c_void_p())) == 0
    )


def require_operators(graph: Graph) -> None:
    lacking = graph.unknown_operators(has_operator)
    if lacking:
        raise Unsupported(f"MXNet {mx.__version__} has no operator {lacking}")


def loss_heads(graph: Graph) -> list[int]:
    return [
        index for index, node in enumerate(graph.nodes) if node.op in _WITHOUT_LABEL and len(node.inputs) == 2
    ]


def without_label(head: Node) -> Node:
    """Returns an operator that gives the same outputs as a loss head, and takes no label."""
    op = _WITHOUT_LABEL[head.op]
    if op != "softmax":
        return Node(op, head.name, {}, head.inputs[:1])
    if head.flag("preserve_shape"):
        return Node(op, head.name, {"axis": "-1"}, head.inputs[:1])
    mode = "channel" if head.flag("multi_output") else "instance"
    return Node("SoftmaxActivation", head.name, {"mode": mode}, head.inputs[:1])


def to_symbol(graph: Graph) -> Any:
    """Returns the graph as a Symbol. Call it within `shape_convention(graph.has_numpy_shapes)`."""
    try:
        return compat.symbol_from_json(graph.text())
    except mx.base.MXNetError as error:
        raise UsageError(
            f"MXNet {mx.__version__} cannot load the graph: {failures.one_line(error)}"
        ) from None


def save_weights(path: str, arrays: Mapping[str, Any]) -> None:
    """Writes a .params file in the format that every version of MXNet reads."""
    with shape_convention(False):
        mx.nd.save(path, {name: compat.as_ndarray(array) for name, array in arrays.items()})


def read_weights(path: str) -> dict[str, Any]:
    """Returns NumPy arrays by name. They are cached for later callers, so do not change them."""
    try:
        status = os.stat(path)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}.") from None
    return _read_weights(path, status.st_size, status.st_mtime_ns)


@functools.lru_cache(maxsize=1)  # every layer of a model asks
def _read_weights(path: str, *_version: int) -> dict[str, Any]:
    reason = ""
    for numpy_shapes in (False, True):  # a file loads only in the convention that it was saved in
        try:
            with shape_convention(numpy_shapes):
                found = mx.nd.load(path)
                if not isinstance(found, dict):
                    raise UsageError(f"the arrays in {path} have no names. Save it with `export`.")
                return {
                    _without_prefix(name): compat.as_ndarray(array).asnumpy() for name, array in found.items()
                }
        except mx.base.MXNetError as error:
            reason = reason or failures.one_line(error)
    raise UsageError(f"{path} is not a .params file that MXNet {mx.__version__} can read: {reason}")


def _without_prefix(name: str) -> str:
    return name[4:] if name.startswith(("arg:", "aux:")) else name
