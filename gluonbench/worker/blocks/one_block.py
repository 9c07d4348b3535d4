"""Breaks down one call of a block that the user gave to `model`."""

from __future__ import annotations

from typing import Any, Mapping

from gluonbench.common.archives import load_arrays
from gluonbench.common.errors import UsageError
from gluonbench.common.tensor_spec import TensorSpec
from gluonbench.results.blocks import BlockOrder, Breakdown
from gluonbench.worker.arrays import tensors, weights
from gluonbench.worker.blocks import breakdown, calls, saving
from gluonbench.worker.graphs import loading
from gluonbench.worker.graphs.network import LoadedGraph
from gluonbench.worker.runtimes import compat, failures
from gluonbench.worker.runtimes.compat import mx

_ABOVE_ZERO = {"distribution": "uniform", "low": 0.01, "high": 1.0}  # as for a graph, and valid as an index


def break_down(block: Any, order: BlockOrder) -> Breakdown:
    """Works on a copy of the block.

    One with a graph is hybridized, and gets the values that its graph is timed with. Any other runs as it is.
    """
    name, parameters, seed = order.name, order.parameters, order.seed
    device, train = compat.parse_context(order.ctx), bool(parameters.get("run_backward"))
    block, network = compat.copy_of(block, device), None
    weights.initialize(compat.named_parameters(block), device, seed)
    if "symbol_file" in parameters:
        network = LoadedGraph(
            loading.read_graph(parameters["symbol_file"]),
            parameters["inputs"],
            parameters.get("params_file"),
            parameters.get("inputs_file"),
            bool(parameters.get("positive_weights")),
        )
        block.hybridize(**compat.hybridize_flags(order.mode))
    log = calls.CallLog()

    def called(each: Any, arguments: Any, method: Any) -> Any:
        if each is block and not log.calls:
            log.add(each, arguments, method, name)
        return method(each, *arguments)

    inputs, end = _inputs(parameters, network, device, seed), calls.intercept(called)
    try:
        with device, mx.autograd.record() if train else mx.autograd.pause():
            block(*inputs)
        mx.nd.waitall()
    except Exception as error:  # the user's code, which may raise anything
        failures.drain()
        said = f"{name} cannot run on the inputs {', '.join(parameters['inputs'])}"
        raise UsageError(f"{said}: {failures.explain(error)[1]}") from error
    finally:
        end()
    for key, parameter in block.collect_params().items():
        if network and key in network.weight_names:
            weights.write(parameter.data(device), network.values(key, seed))
    learning = {id(each) for each in block.collect_params().values()}
    log.calls[0].reached = int(train)
    found = breakdown.of_step(log.calls, learning, order.seconds)
    if order.folder:
        saving.add_graphs(found, log.calls, order.folder, with_data=False)
    return found


def _inputs(parameters: Mapping[str, Any], network: LoadedGraph | None, ctx: Any, seed: int) -> list[Any]:
    real = load_arrays(parameters["inputs_file"]) if parameters.get("inputs_file") else {}
    found = []
    for name, spec in parameters["inputs"].items():
        source = network.values(name, seed) if network else real.get(name, spec)
        is_asked = isinstance(spec, Mapping) and bool(spec.get("grad"))
        base = TensorSpec(dtype=network.dtype_of(name) if network else "float32")
        array = tensors.make_tensor(source, base, _ABOVE_ZERO, ctx=ctx, key=(seed, name), backward=is_asked)
        found.append(compat.for_blocks(array))
    return found
