"""The benchmarks that a selection can choose from. Each file is described by a worker, once."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from gluonbench.common.description import Description
from gluonbench.common.errors import UsageError
from gluonbench.suites.lookup import sources
from gluonbench.suites.lookup.names import Names

Describe = Callable[[str | None], list[Description]]


class Library:
    def __init__(self, describe: Describe, loaded: Sequence[Description] = ()) -> None:
        self.describe, self.loaded = describe, loaded

    @classmethod
    def of(cls, describe: Describe, files: Sequence[str] = ()) -> Library:
        library = cls(functools.cache(describe)).with_files(files)
        if files and not library.loaded:
            raise UsageError(f"there is no subclass of gluonbench.Benchmark in {', '.join(files)}.")
        return library

    def with_files(self, files: Sequence[str]) -> Library:
        return Library(self.describe, [*(d for file in files for d in self.describe(file)), *self.loaded])

    @functools.cached_property
    def names(self) -> Names:
        return Names([*self.loaded, *self.describe(None)])

    def matching(self, wanted: str | type) -> list[Description]:
        """`wanted` is a name, a glob or a class."""
        if isinstance(wanted, str):
            return self.names.matching(wanted)
        if not isinstance(wanted, type):
            raise UsageError(f"expected a benchmark's name or class, not {wanted!r}.")
        found = [found for found in self.describe(sources.source_of(wanted)) if found.name == wanted.__name__]
        if not found:
            raise UsageError(f"{wanted.__name__} has nothing to run. Give it a build or a forward method.")
        return found
