"""The built-in benchmarks.

Each family is a module under blocks/, operators/ or numpy_functions/, with a table named BENCHMARKS.
row.py says what a row of a table may hold, and builders/ turns a row into a benchmark class.
"""

from __future__ import annotations

import functools
import importlib
import pkgutil
from typing import Iterator

from gluonbench.worker.benchmarks.benchmark import Benchmark
from gluonbench.worker.timing.hooks import name_of


@functools.lru_cache(maxsize=None)
def benchmarks() -> dict[str, type[Benchmark]]:
    """Returns every built-in benchmark by name, in alphabetical order."""
    found = {}
    for benchmark in benchmarks_in(__name__):
        if name_of(benchmark) in found:
            raise RuntimeError(f"the catalog has {name_of(benchmark)} twice")
        found[name_of(benchmark)] = benchmark
    return dict(sorted(found.items(), key=lambda item: (item[0].lower(), item[0])))


def benchmarks_in(package: str) -> Iterator[type[Benchmark]]:
    for module in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
        yield from getattr(importlib.import_module(module.name), "BENCHMARKS", ())
