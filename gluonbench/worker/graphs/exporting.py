"""Writes a Gluon block, or a model of Gluon's zoo, to the files that `export` would write."""

from __future__ import annotations

import contextlib
import inspect
import os
import re
from dataclasses import replace
from typing import Any, Iterator, Mapping, Sequence

from gluonbench.common.errors import NoGraph, UsageError, did_you_mean
from gluonbench.common.tensor_spec import parse_spec
from gluonbench.worker.arrays import members
from gluonbench.worker.benchmarks import discovery
from gluonbench.worker.graphs import loading
from gluonbench.worker.graphs.graph import VERSION_1, Graph
from gluonbench.worker.runtimes import compat, failures, numpy_mode
from gluonbench.worker.runtimes.compat import mx


def named_block(name: str, sources: Sequence[str]) -> Any:
    """Returns a block from the user's files, or without those a model of the zoo. Nothing is downloaded."""
    if not sources:
        return _of_zoo(name)
    offered = {key: item for source in sources for key, item in vars(discovery.module_of(source)).items()}
    if name not in offered:
        raise UsageError(f"there is no {name} in {', '.join(sources)}.{did_you_mean(name, offered)}")
    numpy_mode.switch(discovery.mode_of_file(sources[-1]))
    with mx.name.NameManager():
        block = offered[name]
        is_maker = inspect.isclass(block) or inspect.isfunction(block)
        block = block() if is_maker else block
    if not isinstance(block, mx.gluon.Block):
        raise UsageError(f"{name} must be a block, or a class or function that makes one without arguments.")
    return block


def _of_zoo(name: str) -> Any:
    try:
        with mx.name.NameManager():  # so that the layers' names do not depend on what was built before
            return mx.gluon.model_zoo.vision.get_model(name)
    except ValueError as error:
        if os.path.isfile(f"{name}-symbol.json"):
            raise UsageError(f"{name} is no file. Did you mean {name}-symbol.json?") from None
        known = re.findall(r"\t(\S+)", str(error))
        one_a_family = {re.split(r"\d", each)[0]: each for each in reversed(known)}
        raise UsageError(
            f"{name} is neither a file nor in Gluon's model zoo.{did_you_mean(name, known)} "
            f"The zoo has {', '.join(sorted(one_a_family.values()))}, most also in other sizes."
        ) from None


def export_named_block(
    name: str,
    sources: Sequence[str],
    inputs: Mapping[str, Any],
    params_file: str | None,
    symbol_file: str,
    own_params_file: str,
    train: bool,
) -> str | None:
    """Writes the graph of a `named_block`, and returns the file of its weights, if any."""
    block = named_block(name, sources)
    if not sources and list(inputs) != ["data"]:
        raise UsageError(f"{name} has one input, data. Give its shape, such as --input data=1,3,224,224.")
    # `save_parameters` names the weights by their place in the block, and `export` as the graph does.
    is_by_place = params_file and set(loading.read_weights(params_file)) & set(compat.named_parameters(block))
    if not is_by_place or compat.WEIGHTS_ARE_NAMED_BY_PLACE:
        return (
            export_block(block, inputs, symbol_file, None if params_file else own_params_file, train)
            or params_file
        )
    try:
        block.load_parameters(params_file)
    except AssertionError as error:
        raise UsageError(f"{params_file} does not fit {name}: {failures.one_line(error)}") from None
    return export_block(block, inputs, symbol_file, own_params_file, train)


def export_block(
    block: Any, inputs: Mapping[str, Any], symbol_file: str, params_file: str | None, train: bool
) -> str | None:
    """Writes the block's graph, and its weights if it has any. Returns `params_file` if it wrote that.

    `inputs` are in the order of the block's arguments. `train` matters because a block may ask autograd
    whether it is being trained, and then give another graph.
    """
    if not isinstance(block, mx.gluon.Block):
        raise UsageError(f"expected a name, a symbol file or a block, not a {type(block).__name__}.")
    if not inputs:
        raise UsageError("a block needs its inputs, in order, such as input={'data': (1, 3, 224, 224)}.")
    if not isinstance(block, mx.gluon.HybridBlock):
        raise NoGraph(f"{type(block).__name__} is not a HybridBlock, and so has no graph.")
    parameters = block.collect_params()
    try:
        text = graph_text(block, inputs, train)
    except UsageError:
        raise
    except Exception as error:  # the user's code, which may raise anything
        failures.drain()
        raise NoGraph(
            f"{type(block).__name__} cannot be hybridized on the inputs {', '.join(inputs)}: "
            f"{failures.explain(error)[1]}"
        ) from error
    with open(symbol_file, "w", encoding="utf-8") as file:
        file.write(text)
    weights = {f"arg:{name}": p._reduce() for name, p in parameters.items() if compat.has_data(p)}
    if params_file is None or not weights:
        return None
    loading.save_weights(params_file, weights)
    return params_file


def graph_text(block: Any, inputs: Mapping[str, Any], train: bool) -> str:
    trace = _traced_with_symbols if compat.BLOCKS_TAKE_SYMBOLS else _traced_by_running
    return trace(block, inputs, train)


def _traced_with_symbols(block: Any, inputs: Mapping[str, Any], train: bool) -> str:
    variables = [mx.sym.var(name) for name in inputs]
    with mx.name.NameManager(), mx.autograd.record() if train else mx.autograd.pause():
        outputs = block(*(each.as_np_ndarray() if mx.is_np_array() else each for each in variables))
    symbols = [output.as_nd_ndarray() for _, output in members.walk(outputs, mx.sym.Symbol)]
    graph = Graph.parse(mx.sym.Group(symbols).tojson())
    # A fixed version gives one network the same file, and digest, in each MXNet 1.x.
    return replace(graph, header={**graph.header, **VERSION_1}).text()


def _traced_by_running(block: Any, inputs: Mapping[str, Any], train: bool) -> str:
    """Traces a block of Gluon 2, which records a call on real arrays, and so needs its weights."""
    arrays = []
    for given in inputs.values():
        spec = parse_spec(given)
        arrays.append(mx.np.ones(spec.shape, dtype=spec.dtype or "float32"))
    for parameter in block.collect_params().values():
        if not compat.is_initialized(parameter):
            parameter.initialize()
    with _without_side_effects(block), mx.autograd.pause(
        train_mode=train
    ):  # it cannot trace while it records
        block(*arrays)
        # _get_graph turns train mode off before it calls the block.
        hook = block.register_forward_pre_hook(lambda *_: mx.autograd.set_training(train))
        with hook, mx.name.NameManager():
            traced, outputs = block._get_graph(*arrays)
    names = {parameter.var().name: name for name, parameter in block.collect_params().items()}
    names.update({variable.name: name for variable, name in zip(traced, inputs)})
    with loading.shape_convention(True):
        graph = Graph.parse(outputs.tojson())
    nodes = [replace(n, name=names.get(n.name, n.name)) if n.is_variable else n for n in graph.nodes]
    return replace(graph, nodes=tuple(nodes)).text()


@contextlib.contextmanager
def _without_side_effects(block: Any) -> Iterator[None]:
    """Hides the block's cached graphs, which may be of the other mode, and restores its statistics after."""
    blocks: list[Any] = []
    block.apply(blocks.append)
    caches = [
        (each, each._cached_graph, each._cached_op, each._active)
        for each in blocks
        if isinstance(each, mx.gluon.HybridBlock) and not isinstance(each, mx.gluon.SymbolBlock)
    ]
    fixed = [each for each in block.collect_params().values() if each.grad_req == "null"]
    statistics = [(each, each._reduce()) for each in fixed if compat.has_data(each)]
    for each, *_ in caches:
        each._cached_graph, each._cached_op, each._active = (), None, False
    try:
        yield
    finally:
        for each, *cache in caches:
            each._cached_graph, each._cached_op, each._active = cache
        for parameter, values in statistics:
            parameter.set_data(values)
