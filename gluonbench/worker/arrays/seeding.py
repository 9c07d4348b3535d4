"""Seeds MXNet's generators. That takes milliseconds, many times as long as a small case's whole step."""

from __future__ import annotations

import contextlib
import contextvars
from typing import Iterator

from gluonbench.worker.runtimes.compat import mx

_IS_SKIPPED: contextvars.ContextVar[bool] = contextvars.ContextVar("is_skipped", default=False)


def seed_mxnet(seed: int) -> None:
    if not _IS_SKIPPED.get():
        mx.random.seed(seed)


@contextlib.contextmanager
def skipped(is_skipped: bool = True) -> Iterator[None]:
    """Inside `with`, `seed_mxnet` does nothing, and MXNet's streams run on."""
    token = _IS_SKIPPED.set(is_skipped)
    try:
        yield
    finally:
        _IS_SKIPPED.reset(token)
