"""Wraps a plain function, or an existing block, in a benchmark class."""

from __future__ import annotations

import functools
import inspect
import re
import types
from typing import Any, Callable, Mapping

from gluonbench.common.errors import UsageError
from gluonbench.common.parameters import is_array
from gluonbench.worker.arrays import members
from gluonbench.worker.benchmarks.benchmark import Benchmark
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.hooks import Hooks

# MXNet's own names for the tuples of whole numbers that are not the shapes of tensors.
_SETTING = re.compile(
    r"(^|_)(kernel|strides?|pad|padding|pad_width|dilate|dilation|shape|newshape|size|axis|axes|reps|begin|end)$"
)
_KEYWORDS = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


def is_adaptable(item: Any) -> bool:
    return inspect.isfunction(item) or isinstance(item, mx.gluon.Block)


def benchmark_of(target: Any, name: str) -> type[Benchmark]:
    hooks = _Adapter(target)
    namespace = {
        "__doc__": inspect.getdoc(target) if inspect.isfunction(target) else None,
        "__gluonbench_hooks__": hooks,
        "default_parameters": {
            key: None if each.default is each.empty else each.default
            for key, each in hooks.arguments.items()
            if key != "ctx"
        },
        "build": lambda benchmark: hooks.build(benchmark),
    }
    return types.new_class(name, (Benchmark,), exec_body=lambda body: body.update(namespace))


class _Adapter(Hooks):
    is_adapted = True

    def __init__(self, target: Any) -> None:
        self._target, self._is_block = target, isinstance(target, mx.gluon.Block)
        self.arguments = _block_arguments(target) if self._is_block else _function_arguments(target)

    def build(self, benchmark: Benchmark) -> None:
        for key, declared in self.arguments.items():
            value = benchmark.ctx if key == "ctx" else benchmark.inputs[key]
            if value is None and declared.default is declared.empty:
                raise UsageError(f"{key!r} has no value. Give it one, as in --set {key}=8x16.")
            if _is_tensor(key, declared, value):
                setattr(benchmark, _attribute(key), benchmark.tensor(key))
        if self._is_block:  # a copy, so that the caller's block does not change
            benchmark.block = compat.copy_of(self._target, benchmark.ctx)

    def block_call(self, benchmark: Benchmark) -> Callable[[], Any]:
        tensors = members.arguments(benchmark)
        given = {**benchmark.inputs, "ctx": benchmark.ctx}
        values = {key: tensors.get(_attribute(key), given[key]) for key in self.arguments}
        if self._is_block:  # a block takes no keywords
            leading = list(values.values())
            while leading[-1] is None:
                leading.pop()
            return functools.partial(benchmark.block, *leading)
        leading = [values.pop(key) for key, each in self.arguments.items() if each.kind not in _KEYWORDS]
        return functools.partial(self._target, *leading, **values)


def _attribute(key: str) -> str:
    """Returns the name of the attribute that holds an argument's tensor, avoiding Benchmark's own names."""
    return f"{key}_" if hasattr(Benchmark, key) or key in ("inputs", "block") else key.lstrip("_")


def _function_arguments(function: Any) -> dict[str, inspect.Parameter]:
    found = inspect.signature(function).parameters
    return {
        key: each for key, each in found.items() if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }


def _block_arguments(block: Any) -> dict[str, inspect.Parameter]:
    """Returns the arguments of a block's forward pass. The first is always called `data`."""
    if not compat.GLUON_2 and type(block).forward is mx.gluon.HybridBlock.forward:
        found = list(_function_arguments(block.hybrid_forward).values())[2:]  # after F and the data
    else:
        found = list(_function_arguments(block.forward).values())[1:]
    others = {each.name: each for each in found if each.name not in vars(block)}  # without its weights
    return {"data": inspect.Parameter("data", inspect.Parameter.POSITIONAL_ONLY), **others}


def _is_tensor(key: str, declared: inspect.Parameter, value: Any) -> bool:
    if is_array(value) or (isinstance(value, Mapping) and {"shape", "values", "file"} & set(value)):
        return True
    is_shape = isinstance(value, (tuple, list)) and bool(value) and all(type(side) is int for side in value)
    annotation = "" if declared.annotation is declared.empty else str(declared.annotation).lower()
    is_setting = re.search("tuple|list|sequence", annotation) if annotation else _SETTING.search(key)
    return is_shape and not is_setting
