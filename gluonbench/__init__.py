"""Benchmarks and release checks for Apache MXNet.

The names in `__all__` are the public API. Every submodule is private and may change.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "1.1.0"
__all__ = ["Benchmark", "Unsupported", "UsageError", "capacity", "check", "get_mx_ndarray", "model", "run"]

if TYPE_CHECKING:
    from gluonbench.commands.capacity.command import capacity
    from gluonbench.commands.check import check
    from gluonbench.commands.model.command import model
    from gluonbench.commands.run import run
    from gluonbench.common.errors import Unsupported, UsageError
    from gluonbench.worker.arrays.tensors import get_mx_ndarray
    from gluonbench.worker.benchmarks.benchmark import Benchmark

# Imported on first use: the driver may have no MXNet, and a worker has none of the driver's packages.
_HOMES = {
    "Benchmark": "worker.benchmarks.benchmark",
    "Unsupported": "common.errors",
    "UsageError": "common.errors",
    "capacity": "commands.capacity.command",
    "check": "commands.check",
    "get_mx_ndarray": "worker.arrays.tensors",
    "model": "commands.model.command",
    "run": "commands.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gluonbench' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gluonbench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
