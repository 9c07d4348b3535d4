"""The arguments that MXNet takes for an operator or a block, but that its row does not know."""

from __future__ import annotations

import inspect
import re
from typing import Any, Callable, Collection, Mapping

# These are gluonbench's to give.
_NOT_OFFERED = {"self", "out", "name", "prefix", "params", "ctx", "device", "dtype", "run_backward"}
# These state a size that would be inferred, choose initial weights, or concern only cuDNN.
_HARMLESS = re.compile(r"in_channels|in_units|input_size|\w+_initializer|cudnn_off|cudnn_tune|workspace")


def names(target: Any, known: Collection[str], tensors: int) -> list[str]:
    """From the signature, which MXNet generates from its registry. Arrays are left out."""
    try:
        declared = list(inspect.signature(target).parameters.values())
    except (TypeError, ValueError):  # a NumPy ufunc
        return []
    arrays = set(re.findall(r"^\s*(\w+) ?: NDArray(?:\[\])?$", target.__doc__ or "", re.MULTILINE))
    return [
        each.name
        for each in declared[0 if arrays else tensors :]
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        and (arrays or each.default is not each.empty)
        if each.name not in {*known, *arrays, *_NOT_OFFERED}
    ]


def telling(given: Collection[str]) -> list[str]:
    """Those that may change the result or the work."""
    return [name for name in given if not _HARMLESS.fullmatch(name)]


class Passing:
    """A namespace or a function. Whatever is called through it that is `target` gets `given` too."""

    def __init__(
        self, held: Any, given: Mapping[str, Any], is_target: Callable[[str], bool], name: str = ""
    ) -> None:
        self._held, self._given, self._is_target, self._name = held, given, is_target, name

    def __getattr__(self, name: str) -> Any:
        return Passing(getattr(self._held, name), self._given, self._is_target, name)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._held(*arguments, **{**named, **(self._given if self._is_target(self._name) else {})})
