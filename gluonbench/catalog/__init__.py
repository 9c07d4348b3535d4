"""The built-in benchmarks. Each family is a module with a list named BENCHMARKS; see table.py."""

from __future__ import annotations

import functools
import importlib
import pkgutil

from gluonbench.worker.benchmarks.benchmark import Benchmark
from gluonbench.worker.timing.hooks import name_of


@functools.lru_cache(maxsize=None)
def benchmarks() -> dict[str, type[Benchmark]]:
    """Every built-in benchmark by name, in alphabetical order."""
    found = {}
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        for benchmark in getattr(importlib.import_module(module.name), "BENCHMARKS", ()):
            if name_of(benchmark) in found:
                raise RuntimeError(f"the catalog has {name_of(benchmark)} twice")
            found[name_of(benchmark)] = benchmark
    return dict(sorted(found.items(), key=lambda item: (item[0].lower(), item[0])))
