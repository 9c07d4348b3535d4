"""The arguments that MXNet takes for an operator or a block, but that its row does not know."""

from __future__ import annotations

import inspect
import re
from typing import Any, Callable, Collection, Mapping

_SET_BY_GLUONBENCH = {"self", "out", "name", "prefix", "params", "ctx", "device", "dtype", "run_backward"}
# These state a size that would be inferred, choose initial weights, or change only the speed.
_HARMLESS = re.compile(
    r"in_channels|in_units|input_size|\w+_initializer|cudnn_off|cudnn_tune|workspace|im2col_step"
)


def arguments_of(target: Any, leading_arrays: int = 0) -> list[str]:
    """Returns the arguments of a function or class of MXNet's, without its arrays.

    An operator's docstring says which arguments are arrays. Without such a docstring, the first
    `leading_arrays` are taken for arrays, and only arguments with a default are returned.
    """
    try:
        declared = list(inspect.signature(target).parameters.values())
    except (TypeError, ValueError):  # a NumPy ufunc
        return []
    arrays = set(re.findall(r"^\s*(\w+) ?: NDArray(?:\[\])?$", target.__doc__ or "", re.MULTILINE))
    if not arrays:
        declared = [each for each in declared[leading_arrays:] if each.default is not each.empty]
    named = [each.name for each in declared if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
    return [name for name in named if name not in arrays | _SET_BY_GLUONBENCH]


def changing_the_work(given: Collection[str]) -> list[str]:
    """Returns those of the given arguments that may change the result or the cost."""
    return [name for name in given if not _HARMLESS.fullmatch(name)]


class Adding:
    """A proxy for a function, which adds the `given` arguments to each call.

    As a proxy for a namespace such as mx.nd, it adds them to the functions whose name `is_target`.
    """

    def __init__(
        self,
        held: Any,
        given: Mapping[str, Any],
        is_target: Callable[[str], bool] = lambda name: True,
        name: str = "",
    ) -> None:
        self._held, self._given, self._is_target, self._name = held, given, is_target, name

    def __getattr__(self, name: str) -> Any:
        return Adding(getattr(self._held, name), self._given, self._is_target, name)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if self._is_target(self._name):
            named.update(self._given)
        return self._held(*arguments, **named)
