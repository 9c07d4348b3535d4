"""Saving and loading. A call writes to a temporary folder, reads that back, and returns what it has read."""

from __future__ import annotations

import contextlib
import os
import tempfile
from typing import Any, Iterator, Mapping

import numpy as np

from gluonbench.catalog.builders.routine import routine
from gluonbench.catalog.inputs import POSITIVE, matrix
from gluonbench.catalog.row import Tensor
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.runtimes.refusals import Refusal

# Its rows are BatchNorm's gamma, beta, running mean and running variance.
_STATISTICS = Tensor(lambda weight: (4, weight[0]), domain=POSITIVE)


@contextlib.contextmanager
def _temporary_path() -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="gluonbench-") as folder:
        yield os.path.join(folder, "saved")


def _network(shape: tuple[int, ...], dtype: Any) -> Any:
    """Returns Dense, BatchNorm and Dense, without values. The two dense layers share their weight."""
    nn, sizes = mx.gluon.nn, {"units": shape[0], "in_units": shape[1], "use_bias": False}
    first = nn.Dense(**sizes)
    if compat.GLUON_2:
        last = nn.Dense(**sizes).share_parameters(first.collect_params())
    else:
        last = nn.Dense(**sizes, params=first.collect_params())
    network = nn.HybridSequential()
    network.add(first, nn.BatchNorm(in_channels=shape[0]), last)
    network.cast(dtype)
    return network


def _weights_of(network: Any) -> list[Any]:
    first, norm, last = network
    return [first.weight, norm.gamma, norm.beta, norm.running_mean, norm.running_var, last.weight]


def _filled_network(weight: Any, statistics: Any, ctx: Any) -> Any:
    network = _network(weight.shape, weight.dtype)
    network.initialize(mx.init.Zero(), ctx)
    for parameter, values in zip(_weights_of(network), [weight, *statistics]):
        parameter.set_data(compat.for_blocks(values.astype(parameter.dtype, copy=False)))
    return network


def _save_parameters(
    _: None, weight: Any, statistics: Any, attributes: Mapping[str, Any], load_as: Any, ctx: Any
) -> list[Any]:
    saving = {key: value for key, value in attributes.items() if key == "deduplicate"}
    loading = {key: value for key, value in attributes.items() if key not in saving}
    loaded = _network(weight.shape, load_as or weight.dtype)
    with _temporary_path() as path:
        _filled_network(weight, statistics, ctx).save_parameters(path, **saving)
        loaded.load_parameters(path, ctx, **loading)
    return [parameter.data() for parameter in _weights_of(loaded)]


def _export(
    _: None, data: Any, weight: Any, statistics: Any, epoch: int, load_as: Any, with_unused: Any, ctx: Any
) -> Any:
    """Returns what the imported network predicts."""
    network, data = _filled_network(weight, statistics, ctx), compat.for_blocks(data)
    if with_unused:
        network[0].unused = mx.gluon.nn.Dense(1, in_units=1)
        network[0].unused.initialize(mx.init.Zero(), ctx)
    network.hybridize()
    network(data)
    with _temporary_path() as path:
        network.export(path, epoch)
        imported = mx.gluon.SymbolBlock.imports(
            f"{path}-symbol.json", "data", f"{path}-{epoch:04}.params", ctx
        )
        if not mx.model.load_checkpoint(path, epoch)[2]:
            raise ValueError("the exported file does not mark the running statistics as auxiliary")
    if load_as:
        imported.cast(load_as)
    return imported(data.astype(load_as) if load_as else data)


def _imported(_: None, data: Any, other: Any, ctx: Any) -> Any:
    """The graph's inputs are given in neither its own order nor that of the alphabet."""
    first, second = (mx.sym.var(name) for name in ("a", "b"))
    with _temporary_path() as path:
        (first - second).save(path)
        imported = mx.gluon.SymbolBlock.imports(path, ["b", "a"], None, ctx)
    return imported(compat.for_blocks(other), compat.for_blocks(data))


def _is_refused(_: None, weight: Any, statistics: Any, ctx: Any) -> Any:
    """Returns whether a network refuses a file that lacks weights, has others too, or has other shapes."""
    whole = _filled_network(weight, statistics, ctx)
    larger = _network((len(weight), weight.shape[1] + 1), weight.dtype)
    refused = []
    for saved, loading in ((whole[:1], whole), (whole, whole[:1]), (whole, larger)):
        with _temporary_path() as path:
            saved.save_parameters(path)
            try:
                loading.load_parameters(path, ctx)
                refused.append(0)
            except (AssertionError, ValueError):
                refused.append(1)
    return mx.nd.array(refused, ctx)


def _predicted(data: Any, weight: Any, statistics: Any) -> Any:
    gamma, beta, mean, variance = statistics
    return ((data @ weight.T - mean) / np.sqrt(variance + 1e-5) * gamma + beta) @ weight.T


def _save(_: None, data: Any, indices: Any, named: bool, stype: str) -> list[Any]:
    arrays = [data if stype == "default" else data.tostype(stype), indices]
    with _temporary_path() as path:
        mx.nd.save(path, dict(zip(("data", "indices"), arrays)) if named else arrays)
        loaded = mx.nd.load(path)
    return [loaded["data"], loaded["indices"]] if named else loaded


BENCHMARKS = [
    routine(
        "checkpoint.save_parameters",
        {"weight": Tensor((1024, 1024), (6, 5)), "statistics": _STATISTICS},
        dict.fromkeys(["deduplicate", "cast_dtype", "dtype_source"]),
        options={"load_as": None},  # the dtype of the network that loads them
        variants=[
            {"deduplicate": True},
            {"dtype": "float16"},
            {"load_as": "float64", "cast_dtype": True},
            {"load_as": "float16", "cast_dtype": True, "dtype_source": "saved"},
        ],
        call=_save_parameters,
        reference=lambda weight, statistics: [weight, *statistics, weight],
        aliases=["checkpoint.load_parameters"],
        remark="It makes two networks, saves the one, and loads the other",
    ),
    routine(
        "checkpoint.export",
        {
            "data": Tensor((4, 1024), (4, 6)),
            "weight": Tensor(lambda data: (data[1], data[1])),
            "statistics": _STATISTICS,
        },
        options={"epoch": 0},
        optional=["load_as", "with_unused"],  # a dtype for the imported network; a layer that is never called
        variants=[{"epoch": 12}, {"dtype": "float64"}, {"load_as": "float64"}, {"with_unused": True}],
        call=_export,
        reference=_predicted,
        multiplies_matrices=True,
        aliases=["checkpoint.imports"],
        remark="It makes a network, exports it, imports it as a SymbolBlock, and calls that",
    ),
    routine(
        "checkpoint.input_names",
        {**matrix(), "other": Tensor(lambda data: data)},
        call=_imported,
        reference=lambda data, other: data - other,
        remark="It imports a graph with two inputs as a SymbolBlock, and calls that",
    ),
    routine(
        "checkpoint.mismatch",
        {"weight": Tensor((1024, 1024), (6, 5)), "statistics": _STATISTICS},
        call=_is_refused,
        reference=lambda weight, statistics: np.ones(3),
        remark="It loads files that do not fit their network, which must raise",
    ),
    routine(
        "checkpoint.save",
        {
            "data": Tensor((1024, 1024), (6, 5), {"distribution": "normal", "sparsity": 0.5}),
            "indices": Tensor(
                (1024,), (7,), {"distribution": "randint", "low": 0, "high": 2**40}, dtype="int64"
            ),
        },
        options={"named": True, "stype": "default"},
        variants=[{"stype": "csr"}, {"stype": "row_sparse"}, {"dtype": "float16"}, {"dtype": "float64"}],
        call=_save,
        refusals=[Refusal("only allow serializing ndarray of default storage", "it saves only dense arrays")],
        reference=lambda data, indices: [data, indices],
        aliases=["checkpoint.load"],
        remark="It calls nd.save and then nd.load",
    ),
]
