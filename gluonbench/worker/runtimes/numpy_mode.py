"""MXNet's NumPy mode, in which arrays may have no axes and blocks take `mx.np` arrays. 2.0 starts in it."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterator, Tuple

from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx

Mode = Tuple[bool, bool]  # whether shapes, and whether arrays, follow NumPy
ON: Mode = (True, True)


def current() -> Mode:
    return bool(mx.is_np_shape()), bool(mx.is_np_array())


def switch(mode: Mode) -> None:
    if mode != current():
        mx.util.set_np(*mode)


@contextlib.contextmanager
def kept(mode: Mode | None = None) -> Iterator[None]:
    """Switches to `mode` if one is given, and restores the former mode afterwards in any case."""
    before = current()
    switch(mode or before)
    try:
        yield
    finally:
        switch(before)


def falls_back(name: str) -> bool:
    """Returns whether a function such as `np.argpartition` copies its arrays to the host and calls NumPy."""
    home, _, short = name.rpartition(".")
    fallbacks = {"np": "fallback", "np.linalg": "fallback_linalg"}.get(home, "")
    return short in getattr(getattr(mx.np, fallbacks, None), "__all__", ())


def hybridized(function: Callable[[Any], Callable[..., Any]], mode: str) -> Any:
    """Returns a hybridized block of one function. `function` finds it in a namespace with `np` and `npx`."""

    def forward(_block: Any, *arrays: Any) -> Any:
        return function(mx)(*arrays)

    def hybrid_forward(_block: Any, namespace: Any, *arrays: Any) -> Any:
        return function(namespace)(*arrays)

    method = forward if compat.GLUON_2 else hybrid_forward
    block = type("Function", (mx.gluon.HybridBlock,), {method.__name__: method})()
    block.hybridize(**compat.hybridize_flags(mode))
    return block
