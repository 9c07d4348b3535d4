"""Names the blocks that a script calls itself, and tells its networks from the transforms of its data."""

from __future__ import annotations

import inspect
import weakref
from typing import Any, Iterator

from gluonbench.worker.blocks.unfolding import descendants
from gluonbench.worker.recording.loop_head import stack
from gluonbench.worker.runtimes.compat import mx

_LOADING = ("__next__", "__getitem__")


class Roots:
    def __init__(self) -> None:
        self._names: weakref.WeakKeyDictionary[Any, str | None] = weakref.WeakKeyDictionary()

    def name_of(self, block: Any) -> str | None:
        """Returns the script's own name for a block that it is calling, or None for a transform."""
        if block not in self._names:
            self._names[block] = None if _is_transform(block) else self._new_name(block)
        return self._names[block]

    def _new_name(self, block: Any) -> str:
        name = next(_variables_holding(block), type(block).__name__)
        if not block.collect_params().keys():  # such as a loss that is made anew in each step
            return name
        taken = set(self._names.values())
        numbered = (f"{name}#{number}" for number in range(2, len(taken) + 3))
        return next(each for each in (name, *numbered) if each not in taken)


def _is_transform(block: Any) -> bool:
    if mx.autograd.is_recording() or block.collect_params().keys():
        return False
    codes = (frame.f_code for frame in stack() if frame.f_code.co_name != "<genexpr>")
    is_loading = any(code.co_name in _LOADING or code.co_flags & inspect.CO_GENERATOR for code in codes)
    return is_loading or type(block).__module__.startswith("mxnet.gluon.data")


def _variables_holding(block: Any) -> Iterator[str]:
    """Yields names such as `net` or `net.encoder`. An outer caller's come first, as they mean the most."""
    frames = [frame for frame in stack() if not str(frame.f_globals.get("__name__")).startswith("gluonbench")]
    variables = [named for frame in reversed(frames) for named in frame.f_locals.items()]
    yield from (name for name, value in variables if value is block and name != "self")
    for name, value in variables:
        if issubclass(type(value), mx.gluon.Block):  # isinstance would run a proxy's code
            owner = type(value).__name__ if name == "self" else name
            yield from (f"{owner}.{path}" for path, each in descendants(value) if each is block)
