"""Benchmarks and release checks for Apache MXNet.

The names in `__all__` are the public API. Every submodule is private and may change.
"""

from __future__ import annotations

import importlib
from typing import Any

from gluonbench.worker.runtimes.importing import prepare_on_import as _prepare_on_import

__version__ = "2.0.0"

# Imported on first use: the driver may have no MXNet, and a worker has none of the driver's packages.
# Editors and type checkers read __init__.pyi.
_MODULES = {
    "Benchmark": "worker.benchmarks.benchmark",
    "Unsupported": "common.errors",
    "UsageError": "common.errors",
    "capacity": "commands.capacity.command",
    "check": "commands.check",
    "compare": "commands.compare",
    "get_mx_ndarray": "worker.arrays.tensors",
    "history": "commands.history",
    "model": "commands.model.command",
    "profile": "commands.profile",
    "report": "commands.report",
    "run": "commands.run",
}
__all__ = list(_MODULES)

_prepare_on_import()  # so that the user's own `import mxnet` works too


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'gluonbench' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gluonbench.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
