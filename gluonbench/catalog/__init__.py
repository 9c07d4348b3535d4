"""The built-in benchmarks. Each family is a module with a list named BENCHMARKS; see table.py."""

from __future__ import annotations

import functools
import importlib
import pkgutil

from gluonbench.worker.benchmarks.benchmark import Benchmark


@functools.lru_cache(maxsize=None)
def benchmarks() -> dict[str, type[Benchmark]]:
    """Every built-in benchmark by name, in alphabetical order."""
    found = {}
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        for benchmark in getattr(importlib.import_module(module.name), "BENCHMARKS", ()):
            if benchmark._name() in found:
                raise RuntimeError(f"the catalog has {benchmark._name()} twice")
            found[benchmark._name()] = benchmark
    return dict(sorted(found.items(), key=lambda item: (item[0].lower(), item[0])))
